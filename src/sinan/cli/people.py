"""`sinan profile` and `sinan erase-peer`."""

import re
from itertools import count
from typing import Annotated, Any

import typer

from sinan.cli.memory import in_scope, text_of
from sinan.cli.remote import Remote, as_manager, path_segment, with_remote, without_none
from sinan.cli.terminal import Json, Yes, local_time, print_json, print_note, print_table, say
from sinan.errors import Invalid

app = typer.Typer()
profile = typer.Typer(help="See and mend what is known about a person.", no_args_is_help=True)

_Peer = Annotated[str, typer.Argument(metavar="PEER")]
_Item = Annotated[str, typer.Argument(metavar="ID", help="From `sinan profile show`.")]

_COUNTS = {
    "messages": "its messages",
    "memories": "its memories",
    "documents": "its documents",
    "memories_about": "others' memories about it",
    "records_of_others": "others' records that name it, or were made from these",
    "cards_and_conclusions": "cards and conclusions",
    "keys": "keys",
    "sessions": "places in sessions",
    "groups": "places in groups",
    "aliases": "aliases",
    "subscriptions": "subscriptions",
    "honcho_sessions": "sessions in Honcho, which are replayed without it",
}


@profile.command()
@with_remote
def show(remote: Remote, name: _Peer, json: Json = False) -> None:
    """List what a peer said about itself that lasts, and the memories about it, latest first."""
    items: list[dict[str, Any]] = []
    for number in count(1):
        page = remote.call("GET", f"/peers/{path_segment(name)}/profile", params={"page": number})
        items += page["items"]
        if not page["more"]:
            break
    if json:
        print_json(items)
    elif items:
        print_table(
            ("ID", "DATE", "SOURCE", "TEXT"),
            (
                (i["id"], str(local_time(i["date"])).split()[0], _source(i), in_scope(i))
                for i in items
            ),
        )
    else:
        print_note(f"The profile of {name} has nothing that you may read.")


@profile.command()
@with_remote
def correct(
    remote: Remote,
    name: _Peer,
    item_id: _Item,
    text: Annotated[str, typer.Argument(help="What is so. `-` reads it from standard input.")],
    json: Json = False,
) -> None:
    """Put a memory in the place of an item."""
    answer = remote.call("PUT", _path(name, item_id), {"text": text_of(text)})
    if json:
        print_json(answer)
        return
    say(f"corrected: {answer['id']}")
    print_note(*answer["warnings"])


@profile.command()
@with_remote
def forget(
    remote: Remote, name: _Peer, item_id: _Item, yes: Yes = False, json: Json = False
) -> None:
    """Remove an item for good. A memory is erased; a message stays, and contexts omit that part."""
    path = _path(name, item_id)
    if not yes:
        typer.confirm(f"Forget {item_id} for good?", abort=True, err=True)
    remote.call("DELETE", path)
    if json:
        print_json({"forgotten": item_id})
        return
    message, is_statement, _ = item_id.partition(":")
    print_note(f"Forgot {item_id}.")
    if is_statement:
        print_note(f"Its message is still stored. To erase that: sinan erase {message}")


@app.command()
@as_manager
def erase_peer(
    remote: Remote,
    name: _Peer,
    mentions: Annotated[
        bool, typer.Option("--mentions", help="Also erase every record that names it.")
    ] = False,
    transfer_to: Annotated[
        str | None, typer.Option(metavar="PEER", help="The heir of what it shared.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Erase a person for good, with their records and the memories about them."""
    path = f"/peers/{path_segment(name)}/erase"
    body = without_none(mentions=mentions, transfer_to=transfer_to)
    if not (yes or dry_run):
        print_note(*_summary(name, transfer_to, remote.call("POST", path, body)))
        typer.confirm(f"Erase {name} for good?", abort=True, err=True)
    counts = remote.call("POST", path, body | {"dry_run": dry_run})
    if json:
        print_json(counts)
    else:
        say(*_summary(name, transfer_to, counts))


def _path(peer: str, item_id: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+(:[0-9]+)?", item_id):
        raise Invalid("Give an item's id as `sinan profile show` lists it.")
    return f"/peers/{path_segment(peer)}/profile/{item_id}"


def _source(item: dict[str, Any]) -> str:
    source = item["source"]
    where = f" in {source['session']}" if source["session"] else ""
    if item["learned"]:
        return f"learned from {source['id']}{where}"
    if item["type"] == "message":
        return f"said{where}"
    return f"noted by {item['author'] or source['owner_peer']}{where}"


def _summary(name: str, heir: str | None, counts: dict[str, Any]) -> list[str]:
    lines = [f"This would erase {name}." if counts["dry_run"] else f"Erased {name}."]
    lines += [f"  {words}: {counts[field]}" for field, words in _COUNTS.items() if counts[field]]
    return lines + [f"  kept, as {heir}'s: {counts['transferred']}"] * bool(heir)
