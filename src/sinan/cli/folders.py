"""Which files `sinan add` takes from a path, and what it calls them."""

import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from sinan.errors import Invalid

#: Each .gitignore with its folder, outermost first.
_Ignores = Sequence[tuple[Path, GitIgnoreSpec]]


class Entry(NamedTuple):
    """A file, or a folder that is not entered."""

    path: Path
    name: str
    #: Why it is passed over, if it is.
    skipped: str | None = None
    #: Why it cannot be read, if it cannot.
    fault: str | None = None


def names_for(paths: Iterable[Path], stored: Iterable[str]) -> dict[Path, str]:
    """Each one's path from the current folder. For that folder or one outside it, its last part.

    What was stored under a longer part of its path keeps that name, as does what is new beside it.
    So `a.md`, added from within `notes`, replaces `notes/a.md`.
    """
    known = {each for name in map(PurePosixPath, stored) for each in (name, *name.parents)}
    known.discard(PurePosixPath())
    return {path: _name_for(path, known) for path in paths}


def _name_for(path: Path, known: Collection[PurePosixPath]) -> str:
    path, here = _absolute(path), Path.cwd()
    parts = [_composed(part) for part in path.parts[1:]]
    depth = len(path.relative_to(here).parts) if here in path.parents else 1
    names = [PurePosixPath(*parts[-n:]) for n in range(max(len(parts), 1), depth - 1, -1)]
    fitting = [name for name in names if name in known] or [n for n in names if n.parent in known]
    return str((fitting or names[-1:])[0])


def entries_in(folder: Path, name: str, *, everything: bool) -> Iterator[Entry]:
    """In order. No symbolic link is followed, since it may lead to what was never meant to go."""
    if everything:
        return _walk(folder, name, None)
    above = _absolute(folder).parents
    root = next((n for n, each in enumerate(above) if os.path.lexists(each / ".git")), -1)
    within = [] if os.path.lexists(folder / ".git") else above[: root + 1]
    ignores = [each for parent in reversed(within) for each in _ignores_in(parent)]
    if _is_ignored(_absolute(folder), True, ignores):  # but it was asked for by name
        ignores = []
    return _walk(folder, name, ignores)


def _walk(folder: Path, name: str, ignores: _Ignores | None) -> Iterator[Entry]:
    try:
        with os.scandir(folder) as listing:
            found = sorted(listing, key=lambda each: each.name)
    except OSError as error:
        yield Entry(folder, name, fault=f"Cannot read the folder: {error.strerror}.")
        return
    if ignores is not None:
        ignores = [*ignores, *_ignores_in(_absolute(folder))]
    for each in found:
        entry = Entry(folder / each.name, f"{name}/{_composed(each.name)}")
        is_folder = each.is_dir(follow_symlinks=False)
        if each.name == ".git" or (ignores is not None and each.name.startswith(".")):
            yield entry._replace(skipped="hidden")
        elif ignores and _is_ignored(_absolute(entry.path), is_folder, ignores):
            yield entry._replace(skipped="in .gitignore")
        elif each.is_symlink():
            yield entry._replace(skipped="a symbolic link")
        elif is_folder:
            yield from _walk(entry.path, entry.name, ignores)
        else:
            yield entry._replace(skipped=None if each.is_file() else "not a regular file")


def _ignores_in(folder: Path) -> _Ignores:
    if not os.path.isfile(file := folder / ".gitignore"):  # noqa: PTH113 (it never raises)
        return []
    try:
        lines = os.fsdecode(file.read_bytes()).removeprefix("\ufeff").splitlines()
        return [(folder, GitIgnoreSpec.from_lines(lines))]
    except (OSError, ValueError) as error:
        raise Invalid(f"Cannot read {file}: {error}. Mend it, or pass --all.") from None


def _is_ignored(path: Path, is_folder: bool, ignores: _Ignores) -> bool:
    """The innermost file that has a word on it decides."""
    verdicts = (
        spec.check_file(path.relative_to(folder).as_posix() + "/" * is_folder).include
        for folder, spec in reversed(ignores)
    )
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _absolute(path: Path) -> Path:
    """A link keeps its own name."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _composed(name: str) -> str:
    """Under an ASCII locale, a name in UTF-8 comes as escaped bytes."""
    spelt = name.encode(errors="surrogateescape").decode(errors="surrogateescape")
    return unicodedata.normalize("NFC", spelt)
