"""The places in a host's settings that can hold an entry for Sinan."""

import json
import re
from dataclasses import dataclass
from typing import Any, ClassVar

from sinan.cli.setup.settings_file import SettingsFile
from sinan.errors import SetupError

_RUNS_THE_HOOK = re.compile(r"""(?:^|[\s/\\'"])sinan(?:\.exe)?['"]?\s+hook\b""")


@dataclass(frozen=True)
class Place:
    """One key of an object, such as `mcpServers.sinan`."""

    file: SettingsFile
    path: tuple[str, ...]
    #: What `sinan setup` puts here, if anything.
    wanted: Any = None

    _holds: ClassVar[type] = object

    def entries(self) -> list[Any]:
        found = self._walk()
        return found[-1:] if len(found) > len(self.path) else []

    def made_by_hand(self) -> list[Any]:
        return [each for each in self.entries() if not _is_from_setup(each)]

    def updated(self) -> list[Any]:
        """What belongs here. Keys that the user or the host added to Sinan's entry are kept."""
        if not isinstance(self.wanted, dict):
            return [] if self.wanted is None else [self.wanted]
        own = (each for each in self.entries() if isinstance(each, dict) and _is_from_setup(each))
        return [next(own, {}) | self.wanted]

    def put(self, entries: list[Any], kept: tuple[str, ...]) -> None:
        """In place of `entries()`. Whatever that leaves empty goes too, unless it is `kept`."""
        if entries == self.entries():
            return
        self._put(entries)
        found = self._walk()
        for depth in range(len(found) - 1, 0, -1):
            if found[depth] in ({}, []) and self.name(depth) not in kept:
                del found[depth - 1][self.path[depth - 1]]

    def shown(self, entry: object, *, is_new: bool) -> str:
        if not _is_from_setup(entry):
            return "an entry that was made by hand"
        if isinstance(entry, str):
            return "a plugin that runs `sinan hook`"
        return json.dumps(self.wanted, ensure_ascii=False) if is_new else "Sinan's entry"

    def empty_levels(self) -> list[str]:
        """The names of the file, objects and list on the way here that exist and hold nothing."""
        found = self._walk() if self.file.exists else []
        return [self.name(depth) for depth, each in enumerate(found) if each in ({}, [])]

    def name(self, depth: int | None = None) -> str:
        return f"{self.file.path}: {'.'.join(self.path[:depth])}".removesuffix(": ")

    def _put(self, entries: list[Any]) -> None:
        if entries:
            self._parent()[self.path[-1]] = entries[0]
        else:
            del self._parent()[self.path[-1]]

    def _parent(self) -> Any:
        parent = self.file.data
        for step in self.path[:-1]:
            parent = parent.setdefault(step, {})
        return parent

    def _walk(self) -> list[Any]:
        """The file's data, and each value on the way here, as far as they exist."""
        found = [self.file.data]
        for depth, step in enumerate(self.path, start=1):
            if step not in found[-1]:
                break
            found.append(found[-1][step])
            kind = self._holds if depth == len(self.path) else dict
            if not isinstance(found[-1], kind):
                what = "a list" if kind is list else "an object"
                raise SetupError(f"{self.name(depth)} must be {what}. Mend it, and try again.")
        return found


class Preference(Place):
    """A setting of the host's own, which `sinan setup` makes only if the user has not."""

    def is_the_users(self, once_empty: tuple[str, ...]) -> bool:
        is_ours = self.name() in once_empty and self.entries() == [self.wanted]
        return bool(self.entries()) and not is_ours

    def made_by_hand(self) -> list[Any]:
        return []

    def empty_levels(self) -> list[str]:
        return [*super().empty_levels(), self.name()]

    def shown(self, entry: object, *, is_new: bool) -> str:
        return json.dumps(entry)


class HookPlace(Place):
    """The handlers that run `sinan hook`, among one event's groups of handlers."""

    _holds = list

    def entries(self) -> list[Any]:
        return [each for group in self._groups() for each in group["hooks"] if _is_sinans(each)]

    def _put(self, entries: list[Any]) -> None:
        """Each takes an old one's position, since Codex knows a trusted hook by that."""
        left = list(entries)
        for group in self._groups():
            handlers = [
                (left.pop(0) if left else None) if _is_sinans(each) else each
                for each in group["hooks"]
            ]
            if handlers != group["hooks"]:
                group["hooks"] = [each for each in handlers if each is not None]
                if not group["hooks"]:
                    self._parent()[self.path[-1]].remove(group)
        if left:
            self._parent().setdefault(self.path[-1], []).append({"hooks": left})

    def _groups(self) -> list[dict[str, Any]]:
        (groups,) = super().entries() or [[]]
        return [g for g in groups if isinstance(g, dict) and isinstance(g.get("hooks"), list)]


def _is_from_setup(entry: object) -> bool:
    return re.search(r"--setup\b", json.dumps(entry, default=str)) is not None


def _is_sinans(handler: object) -> bool:
    if not isinstance(handler, dict):
        return False
    arguments = handler.get("args")
    words = [handler.get("command"), *(arguments if isinstance(arguments, list) else ())]
    return _RUNS_THE_HOOK.search(" ".join(map(str, words))) is not None
