"""Brings a peer's documents into line with files. The server says what it has, so nothing is kept
here between runs."""

import hashlib
import re
import stat
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sinan.cli.documents import path_of
from sinan.cli.folders import Entry, entries_in, names_for
from sinan.cli.remote import Remote
from sinan.cli.terminal import print_note, progress_bars
from sinan.errors import Conflict, Invalid, NotFound, TooMany
from sinan.text.documents import MAX_FILE_BYTES, is_binary
from sinan.text.sections import document_name

_READERS = ("allowed_peers", "allowed_groups")
_SNIFFED_BYTES = 8000
_EMPTY = "empty"


class Outcome(StrEnum):
    ADDED = "added"
    REPLACED = "replaced"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    #: Its file has been removed or emptied, and it is still stored.
    GONE = "gone"
    ERASED = "erased"
    FAILED = "failed"


class Result(NamedTuple):
    name: str
    outcome: Outcome
    notes: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Options:
    #: The fields that were stated.
    access: dict[str, Any]
    prefix: str
    prune: bool
    everything: bool
    encoding: str | None
    force: bool
    dry_run: bool


class Sync:
    def __init__(self, remote: Remote, options: Options) -> None:
        self._remote, self._options = remote, options
        self._prefix = options.prefix and document_name(options.prefix.strip("/")) + "/"
        self._stored: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.results: list[Result] = []

    def count(self, outcome: Outcome) -> int:
        return sum(each.outcome is outcome for each in self.results)

    def run(self, paths: Sequence[Path]) -> None:
        """A fault of one file is noted. One that every file would meet is raised."""
        self._load_stored()
        stored = (name.removeprefix(self._prefix) for name in self._stored)
        asked = {path: self._prefix + name for path, name in names_for(paths, stored).items()}
        entries = list(self._distinct(asked))
        with progress_bars() as show:
            for done, entry in enumerate(entries):
                show("Adding", done, len(entries))
                result = self._result_for(entry, by_name=entry.path in asked)
                if not (result.notes == [_EMPTY] and entry.name in self._stored):  # else it is gone
                    self._note(result)
        self._look_for_gone({name for path, name in asked.items() if _is_folder(path)})

    def _load_stored(self) -> None:
        owner = self._remote.peer or self._remote.me["peer"]
        if owner is None:
            raise Invalid("A document needs an owner. Name one with --peer (SINAN_PEER).")
        with suppress(NotFound):  # the admin's first write makes the workspace
            for each in self._remote.items("/documents", owner=owner, prefix=self._prefix):
                self._stored[each["name"]].append(each)

    def _distinct(self, asked: dict[Path, str]) -> Iterator[Entry]:
        """What was asked for by name comes first, so that its folder does not pass it over."""
        folders = {path: name for path, name in asked.items() if _is_folder(path)}
        entries = [Entry(path, name) for path, name in asked.items() if path not in folders]
        for folder, name in folders.items():
            entries += entries_in(folder, name, everything=self._options.everything)
        taken: dict[str, Entry] = {}
        for entry in entries:
            first = taken.setdefault(entry.name, entry)
            if first is entry:
                yield entry
            elif not entry.skipped and first.path.resolve() != entry.path.resolve():
                advice = "Add them from a folder that holds both, or one with --prefix."
                yield entry._replace(fault=f"{entry.path} and {first.path} have one name. {advice}")

    def _result_for(self, entry: Entry, *, by_name: bool) -> Result:
        name, skipped = entry.name, entry.skipped
        try:
            if entry.fault:
                raise Invalid(entry.fault)
            if skipped is None:
                content = _read(entry.path)
                if (skipped := _why_not(content)) is None:
                    return self._send(name, content)
                if by_name or (name in self._stored and skipped != _EMPTY):
                    raise Invalid(f"The file is {skipped}. Sinan reads text and PDF files.")
        except (Invalid, Conflict) as error:
            return Result(name, Outcome.FAILED, [_in_terms_of_flags(str(error))])
        return Result(name, Outcome.SKIPPED, [skipped])

    def _send(self, name: str, content: bytes) -> Result:
        path, options = path_of(name), self._options
        if len(content) > MAX_FILE_BYTES:
            raise Invalid(f"The file is larger than {MAX_FILE_BYTES >> 20} MiB. Add it in parts.")
        held, sha256 = self._stored.get(name, []), hashlib.sha256(content).hexdigest()
        if not options.force and any(_is_as_asked(each, sha256, options.access) for each in held):
            return Result(name, Outcome.UNCHANGED)
        if options.dry_run:
            return Result(name, Outcome.REPLACED if held else Outcome.ADDED)
        content_type = "application/octet-stream"
        if options.encoding and not _is_utf8(content):
            content_type += f"; charset={options.encoding}"
        file = {"file": ("file", content, content_type)}
        answer = self._patiently("PUT", path, data=options.access, files=file)
        outcome = Outcome.ADDED if answer["outcome"] == "created" else Outcome(answer["outcome"])
        return Result(name, outcome, answer["warnings"] + ([] if held else self._copies_of(name)))

    def _copies_of(self, name: str) -> list[str]:
        """Only the user knows whether that is this file, added from elsewhere, or another's."""
        parts = name.split("/")
        shorter = ("/".join(parts[start:]) for start in range(1, len(parts)))
        advice = "If that is the same file, delete it: it will not be kept up to date."
        return [f"{each} is stored too. {advice}" for each in shorter if each in self._stored]

    def _look_for_gone(self, folders: set[str]) -> None:
        """Nothing is taken for gone that lies in a folder which was passed over or unreadable."""
        passed_over = Outcome.SKIPPED, Outcome.FAILED
        met = {each.name: each for each in self.results}
        shut = {name for name, each in met.items() if each.outcome in passed_over}
        session = self._options.access.get("session") or self._remote.audience
        for name, held in self._stored.items():
            above = set(map(str, PurePosixPath(name).parents))
            if name in met or above.isdisjoint(folders) or not above.isdisjoint(shut):
                continue
            for document in (each for each in held if session in (None, each["session"])):
                if self._options.prune and not self._options.dry_run:
                    with suppress(NotFound):
                        self._patiently("DELETE", f"/records/{document['id']}")
                self._note(Result(name, Outcome.ERASED if self._options.prune else Outcome.GONE))

    def _patiently(self, method: str, path: str, **options: Any) -> Any:
        while True:
            with suppress(TooMany):
                return self._remote.call(method, path, **options)
            time.sleep(1)

    def _note(self, result: Result) -> None:
        self.results.append(result)
        if result.outcome is not Outcome.UNCHANGED or result.notes:
            print_note(": ".join([f"{result.outcome:9}{result.name}", *result.notes]))


def _is_folder(path: Path) -> bool:
    with suppress(OSError):
        return path.is_dir()
    return False


def _read(path: Path) -> bytes:
    """Up to a byte more than may be sent."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise Invalid("It is not a regular file.")
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None


def _why_not(content: bytes) -> str | None:
    if not content.strip(b"\xef\xbb\xbf \t\r\n"):
        return _EMPTY
    return "binary (it holds NUL bytes)" if is_binary(content[:_SNIFFED_BYTES]) else None


def _is_utf8(content: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        return "\0" not in content.decode()
    return False


def _is_as_asked(document: dict[str, Any], sha256: str, access: dict[str, Any]) -> bool:
    same = document["sha256"] == sha256 and access.get("session") in (None, document["session"])
    if not access.keys() - {"session"}:
        return same
    return (
        same
        and document["visibility"] == access.get("visibility", "private")
        and all(set(document[field]) == set(access.get(field, ())) for field in _READERS)
    )


def _in_terms_of_flags(refusal: str) -> str:
    return re.sub(r"in the content type, as in '.*charset=(.*)'", r"as in --encoding \1", refusal)
