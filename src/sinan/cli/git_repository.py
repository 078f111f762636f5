"""The name of the repository that a folder is in, for the scope of its memories.

`sinan hook` imports this module, so it uses only the standard library.
"""

import hashlib
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import quote, unquote

# Whatever does not fit these is not used at all, since any part of it might be a credential.
_HOST, _PATH = r"(?P<host>[\w.-]+|\[[\da-f:]+\])", r"(?P<path>[^\s@?#:][^\s@?#]*)(?:[?#][^@]*)?"
_ADDRESSES = (
    re.compile(rf"[\w+.-]+://(?:[^/]*@)?{_HOST}(?::\d*)?/{_PATH}", re.IGNORECASE),
    re.compile(rf"(?:[^/]*@)?(?![a-z]:[/\\]){_HOST}:(?!//){_PATH}", re.IGNORECASE),
)
_LONGEST = 200


def repository_of(folder: Path) -> str:
    """`git config sinan.repository`, or else the remote's host and path, or else a name for the
    folder. It is the same in every worktree and clone, and is valid in a scope and a header."""
    seen = set()
    while (root := _root_of(folder)) not in seen:
        seen.add(root)
        folder = folder if os.path.isdir(folder) else root  # noqa: PTH112
        if chosen := _git(folder, "config", "--local", "--get", "sinan.repository"):
            return name_of(chosen)
        remotes = dict(re.findall(r"(?m)^(\S+)\t(.*) \(fetch\)", _git(folder, "remote", "-v")))
        remote = remotes.get("origin") or next(iter(remotes.values()), "")
        if _host_and_path(remote):
            return name_of(remote)
        source = root / unquote(remote.removeprefix("file://"))
        if os.path.isdir(source):  # noqa: PTH112 (`Path.is_dir` raises for a long name)
            folder = source  # a clone of a folder takes that folder's name
    return f"{_escaped(root.name)[:40]}-{_digest(str(root))}"


def name_of(stated: str) -> str:
    """A repository's address or name, as `github.com/acme/shop`: no user, password or port."""
    name = _host_and_path(stated) or stated.rpartition("@")[2].partition("?")[0]
    name = _escaped(name.strip("/").removesuffix(".git"))
    return name if len(name) <= _LONGEST else f"{name[:_LONGEST]}-{_digest(name)}"


def is_within(repository: str, owner: str) -> bool:
    """Whether it is `owner`, or below it. `github.com/acme` does not hold `github.com/acme2/x`."""
    return f"{repository}/".startswith(f"{owner}/")


def _host_and_path(address: str) -> str | None:
    found = next(filter(None, (form.fullmatch(address) for form in _ADDRESSES)), None)
    return found and f"{found['host']}/{found['path'].strip('/')}"


def _root_of(folder: Path) -> Path:
    """The main worktree. Outside git, or where git refuses to answer, what looks like one."""
    folder = folder.resolve()
    if common := _git(folder, "rev-parse", "--git-common-dir"):
        shared = (folder / common).resolve()
        return shared.parent if shared.name == ".git" else shared
    return next((each for each in (folder, *folder.parents) if _has_git(each)), folder)


def _has_git(folder: Path) -> bool:
    return os.path.exists(folder / ".git")  # noqa: PTH110 (`Path.exists` raises without access)


def _git(folder: Path, *arguments: str) -> str:
    """What it prints. Nothing if it fails, or is not installed."""
    try:
        result = subprocess.run(
            ["git", "-C", folder, *arguments], stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError:
        return ""
    return "" if result.returncode else os.fsdecode(result.stdout).strip()


def _escaped(text: str) -> str:
    return quote(os.fsencode(text.lower()), safe="/%+").lower()


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]
