"""One file of settings. Change its `data`, and `save` makes just that change to its text."""

import json
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from sinan.cli.setup import jsonc, toml
from sinan.errors import SetupError

#: The one key in the `data` of a script.
SCRIPT = "script"
_BOM = "\ufeff"
_REMOVED = object()


class SettingsFile:
    def __init__(self, path: Path) -> None:
        """Raises SetupError if it cannot be read. A missing file is an empty one."""
        self.path, self._found = path, _read(path)
        self._format = {".toml": toml, ".js": None}.get(path.suffix, jsonc)
        try:
            text = (self._found or b"").decode()
            self._bom = _BOM * text.startswith(_BOM)
            newlines = set(re.findall(r"\r\n?|\n", text))
            self._newline: str = newlines.pop() if len(newlines) == 1 else "\n"
            self._text = text.removeprefix(_BOM).replace(self._newline, "\n")
            if self._format is jsonc and jsonc.is_blank(self._text):
                self._text += "\n{}\n" if self._text.strip() else "{}\n"
            self._before = self._parse(self._text)
        except UnicodeDecodeError:
            raise SetupError(f"{path} is not UTF-8. Save it as that, and try again.") from None
        except (ValueError, RecursionError) as error:
            raise SetupError(f"Cannot read {path}: {error}. Mend it, and try again.") from None
        if not isinstance(self._before, dict):
            raise SetupError(f"{path} must hold an object. Mend it, and try again.")
        self.data: dict[str, Any] = deepcopy(self._before)

    @property
    def exists(self) -> bool:
        return self._found is not None

    @property
    def is_changed(self) -> bool:
        return not _same(self.data, self._before)

    def edited(self, *, keep_empty: bool) -> bytes | None:
        """Its new content, or None to remove it. Raises SetupError unless that can be saved, and
        reads back as exactly `data`."""
        target = self.path.resolve()
        if self.exists and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise SetupError(f"{self.path} is read-only.")
        text = self._text if self._format else self.data.get(SCRIPT, "")
        with suppress(ValueError, LookupError, TypeError):
            for path, value in _differences(self._before, self.data) if self._format else ():
                assert self._format
                edit = self._format
                text = edit.remove(text, path) if value is _REMOVED else edit.put(text, path, value)
            if _same(self._parse(text), self.data):
                if text.strip() in ("", "{}") and not (keep_empty or self.path.is_symlink()):
                    return None
                if self._text and not self._text.endswith("\n"):
                    text = text.removesuffix("\n")
                return (self._bom + text.replace("\n", self._newline)).encode()
        raise SetupError(
            f"{self.path} is laid out in a way that cannot be edited safely. Take Sinan's entries "
            "out of it by hand, and try again."
        )

    def save(self, content: bytes | None) -> None:
        if _read(self.path) != self._found:
            raise SetupError(f"{self.path} has just changed. Close its program, and try again.")
        write(self.path, content)

    def _parse(self, text: str) -> Any:
        return self._format.parse(text) if self._format else {SCRIPT: text} if text else {}


def write(path: Path, content: bytes | None) -> None:
    """All of it or nothing, through any link, with the old mode and owner. A new file is private.

    None removes the file.
    """
    try:
        if content is None:
            return path.unlink(missing_ok=True)
        target = path.resolve()
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
        draft = Path(name)
        try:
            with os.fdopen(handle, "wb") as output:
                output.write(content)
                output.flush()
                os.fsync(handle)
            if target.exists():
                old, new = target.stat(), draft.stat()
                if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                    os.chown(draft, old.st_uid, old.st_gid)
                draft.chmod(stat.S_IMODE(old.st_mode))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None


def _differences(
    old: Any, new: Any, path: tuple[str | int, ...] = ()
) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """The edits that turn one into the other, in order."""
    if _same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in new.items():
            yield from _differences(old.get(key, _REMOVED), value, (*path, key))
        yield from (((*path, key), _REMOVED) for key in old if key not in new)
    elif isinstance(old, list) and isinstance(new, list):
        left = list(old)
        for index, value in enumerate(new):
            while len(left) > len(new) and not _same(left[index], value):
                yield (*path, index), _REMOVED
                del left[index]
            was = left[index] if index < len(left) else _REMOVED
            yield from _differences(was, value, (*path, index))
        yield from (((*path, len(new)), _REMOVED) for _ in left[len(new) :])
    else:
        yield path, new


def _same(one: object, other: object) -> bool:
    """Unlike `==`, it tells true from 1, and takes NaN for itself."""
    return json.dumps(one, sort_keys=True, default=repr) == json.dumps(
        other, sort_keys=True, default=repr
    )
