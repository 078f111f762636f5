"""The command: works out every change, shows it, and only then writes."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from sinan.cli.connection import DEFAULT_PEER, DEFAULT_WORKSPACE
from sinan.cli.git_repository import name_of
from sinan.cli.remote import Remote, with_remote
from sinan.cli.setup import saved
from sinan.cli.setup.saved import Setup
from sinan.cli.terminal import DataDir, say
from sinan.errors import Invalid, SetupError, Unauthenticated

if TYPE_CHECKING:
    from sinan.cli.setup.places import Place


def _flag(name: str, meaning: str) -> Any:
    return typer.Option(name, help=meaning)


@with_remote
def setup(
    remote: Remote,
    context: typer.Context,
    host: Annotated[Literal["claude-code", "codex", "opencode"], typer.Argument()],
    team: Annotated[
        list[str] | None,
        typer.Option(help="Share the memories of repositories under this, as github.com/acme."),
    ] = None,
    store_conversation: Annotated[
        bool, _flag("--store-conversation", "Keep prompts and replies too, privately.")
    ] = False,
    data_dir: DataDir = None,
    replace: Annotated[bool, _flag("--replace", "Replace Sinan entries made by hand.")] = False,
    dry_run: Annotated[bool, _flag("--dry-run", "Show the change, and write nothing.")] = False,
    undo: Annotated[bool, _flag("--undo", "Take Sinan out again. Memories are kept.")] = False,
) -> None:
    """Give a coding agent the tools and the digest, with a memory for each repository."""
    from sinan.cli.setup import hosts
    from sinan.cli.setup.settings_file import write

    file = saved.file_for(host)
    before = saved.load(str(file)) if file.exists() else None
    chosen = Setup(host, team=_owners(team or []), store_conversation=store_conversation)
    if before:
        chosen = chosen._replace(replaced=before.replaced, empty=tuple(before.empty))
    if not undo:
        local = is_local(remote, context, data_dir)
        chosen = _on_this_machine(chosen, remote, data_dir) if local else _on_server(chosen, remote)
    places = hosts.places_of(chosen)
    found = [place.entries() for place in places]
    chosen = _take_out(places, chosen) if undo else _put_in(places, chosen, replace=replace)
    changed = [each for each in dict.fromkeys(place.file for place in places) if each.is_changed]
    contents = [
        each.edited(keep_empty=not undo or str(each.path) in chosen.empty) for each in changed
    ]
    content = None if undo else (json.dumps(chosen._asdict(), indent=2) + "\n").encode()
    saves = content != (file.read_bytes() if before else None)

    for place, old in zip(places, found, strict=True):
        _show_change(place, old)
    if saves or not undo:
        say(f"{file}", *(["  - removed"] if undo else _summary(chosen)))
    if dry_run or not (changed or saves):
        say("This is a dry run: nothing was written." if dry_run else "Nothing needs to change.")
        return
    # The setup file comes first and goes last, since it holds what an undo puts back.
    if content:
        write(file, content)
    for each, edited in zip(changed, contents, strict=True):
        each.save(edited)
    if undo:
        write(file, None)
    say("Undone. The memories are kept." if undo else f"Done. {hosts.NEXT_STEPS[host]}")


def is_local(remote: Remote, context: typer.Context, data_dir: Path | None) -> bool:
    """With no address and no key. An address alone never falls back to the local store."""
    source = context.get_parameter_source("url")
    local = remote.key is None and (source is None or source.name == "DEFAULT")
    if remote.key is None and not local:
        raise Unauthenticated("Give a key, in SINAN_KEY or with --key.")
    if data_dir is not None and not local:
        raise Invalid("--data-dir is for the local store, and a key (SINAN_KEY) for a server.")
    return local


def _owners(stated: list[str]) -> tuple[str, ...]:
    owners = tuple(dict.fromkeys(map(name_of, stated)))
    if not all("." in each or "/" in each for each in owners) or "%2a" in "".join(owners):
        raise Invalid("--team takes the start of its repositories' address: github.com/acme.")
    return owners


def _on_this_machine(chosen: Setup, remote: Remote, data_dir: Path | None) -> Setup:
    from sinan.config import load_settings

    settings = load_settings(data_dir=data_dir)
    if settings.database_url:
        raise SetupError("The store is in PostgreSQL: name its server with --url and --key.")
    return chosen._replace(
        data_dir=str(settings.data_dir.absolute()),
        workspace=remote.workspace or DEFAULT_WORKSPACE,
        peer=remote.peer or DEFAULT_PEER,
        audience=remote.audience,
    )


def _on_server(chosen: Setup, remote: Remote) -> Setup:
    """Tries the key now, since the hook would fail in silence."""
    me = remote.me
    if me["workspace"] is None:
        unset = " For the local store, unset SINAN_ADMIN_KEY." * ("SINAN_ADMIN_KEY" in os.environ)
        raise Invalid(f"A host is not given the admin key: use `sinan keys create PEER`.{unset}")
    peer = me["peer"] or remote.peer
    if peer is None:
        raise Invalid("A workspace key needs --peer (SINAN_PEER), to say whose memory this is.")
    if remote.workspace not in (None, me["workspace"]):
        raise Invalid(f"This key belongs to workspace {me['workspace']}, not {remote.workspace}.")
    may_store = not me.get("read_only") and (me["create_sessions"] or not me["peer"])
    if chosen.store_conversation and not may_store:
        raise Invalid("--store-conversation needs a key that was made with --create-sessions.")
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    if '"everywhere"' not in json.dumps(remote.request("POST", "/mcp", listing)):
        raise SetupError(f"Upgrade the Sinan at {remote.url}: it cannot keep repositories apart.")
    return chosen._replace(
        url=remote.url,
        key=remote.key,
        workspace=me["workspace"],
        peer=peer,
        audience=remote.audience,
    )


def _put_in(places: "list[Place]", chosen: Setup, *, replace: bool) -> Setup:
    replaced = dict(chosen.replaced or {})
    empty = {*chosen.empty, *(name for place in places for name in place.empty_levels())}
    chosen = chosen._replace(empty=tuple(sorted(empty)))
    for place in places:
        if by_hand := place.made_by_hand():
            if not replace:
                raise SetupError(
                    f"{place.name()} has an entry for Sinan that was made by hand. Give --replace "
                    "to set it aside until --undo. Its address, key and flags do not carry over."
                )
            replaced[place.name()] = _joined(by_hand, replaced.get(place.name(), []))
        place.put(place.updated(), chosen.empty)
    return chosen._replace(replaced=replaced)


def _take_out(places: "list[Place]", chosen: Setup) -> Setup:
    for place in places:
        set_aside = (chosen.replaced or {}).get(place.name(), [])
        place.put(_joined(place.made_by_hand(), set_aside), chosen.empty)
    return chosen


def _joined(first: list[Any], more: list[Any]) -> list[Any]:
    return first + [each for each in more if each not in first]


def _show_change(place: "Place", old: list[Any]) -> None:
    """Shows only what `sinan setup` wrote: anything else may hold a key."""
    new = place.entries()
    lines = [f"  - {place.shown(each, is_new=False)}" for each in old if each not in new]
    lines += [f"  + {place.shown(each, is_new=True)}" for each in new if each not in old]
    if lines:
        say(place.name(), *lines)


def _summary(chosen: Setup) -> list[str]:
    store = f"{chosen.url}, with its key" if chosen.key else chosen.data_dir
    heard = f", heard in {chosen.audience}" if chosen.audience else ""
    return [
        f"  store: {store}",
        f"  peer: {chosen.peer} in {chosen.workspace}{heard}",
        f"  shared with the workspace: {', '.join(chosen.team) or 'no repository'}",
        f"  conversation: {'stored privately' if chosen.store_conversation else 'not stored'}",
    ]
