"""`sinan show`, `share`, `erase`, `restore` and `quarantine`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from sinan.cli.memory import in_scope, owner_and_author
from sinan.cli.remote import Remote, as_manager, path_segment, with_remote, without_none
from sinan.cli.terminal import Json, Yes, print_json, print_note, print_table, say

if TYPE_CHECKING:
    from httpx import Headers

app = typer.Typer()

_Id = Annotated[str, typer.Argument(metavar="ID")]
_IfMatch = Annotated[
    str | None,
    typer.Option(metavar="TAG", help="From `sinan show`. Exits 8 if the record has changed since."),
]
_LINEAGE = "what it replaced, what replaced it, and reasons for retractions"


@app.command()
@with_remote
def show(remote: Remote, record_id: _Id, json: Json = False) -> None:
    """Print a record with its rule and its tag, and a memory's versions and corrections."""
    path = f"/records/{path_segment(record_id)}"
    record, headers = remote.call_with_headers("GET", path)
    tag = headers["ETag"].removeprefix("W/").strip('"')
    chain = remote.call("GET", f"{path}/chain")["items"] if record["type"] == "memory" else []
    if json:
        print_json(record | {"etag": tag, "chain": chain})
        return
    facts = without_none(
        text=in_scope(record),
        owner=owner_and_author(record),
        access=rule_in_words(record),
        state=record.get("state"),
        version=record.get("version"),
        pinned="yes" if record.get("pinned") else None,
        tag=tag,
    )
    print_table(("", ""), facts.items())
    if len(chain) > 1:
        say("")
        print_table(
            ("ID", "VERSION", "STATE", "OWNER", "TEXT"),
            ((m["id"], m["version"], m["state"], owner_and_author(m), in_scope(m)) for m in chain),
        )


@app.command()
@with_remote
def share(
    remote: Remote,
    record_id: _Id,
    visibility: Annotated[Literal["private", "session", "workspace"], typer.Option()],
    allow_peer: Annotated[list[str] | None, typer.Option(help="A further reader.")] = None,
    allow_group: Annotated[list[str] | None, typer.Option(help="A group of readers.")] = None,
    lineage: Annotated[bool, typer.Option("--lineage", help=f"Also narrow {_LINEAGE}.")] = False,
    if_match: _IfMatch = None,
    json: Json = False,
) -> None:
    """Replace a record's whole access rule."""
    rule, headers = remote.call_with_headers(
        "PUT",
        f"/records/{path_segment(record_id)}/access",
        without_none(visibility=visibility, allowed_peers=allow_peer, allowed_groups=allow_group),
        params={"lineage": lineage},
        headers=_condition(if_match),
    )
    staying, warnings = _still_readable(headers), headers.get_list("Sinan-Warning")
    if json:
        print_json(rule | {"still_readable": staying, "warnings": warnings})
        return
    say(f"{record_id}: {rule_in_words(rule)}")
    _print_staying("Still readable more widely", staying)
    print_note(*warnings)


@app.command()
@with_remote
def erase(
    remote: Remote,
    record_id: _Id,
    lineage: Annotated[bool, typer.Option("--lineage", help=f"Also erase {_LINEAGE}.")] = False,
    if_match: _IfMatch = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Erase a record for good, with its versions, its duplicates and what was made from it."""
    path, condition = f"/records/{path_segment(record_id)}", _condition(if_match)
    if not yes:
        what = f"{record_id} and its lineage" if lineage else record_id
        typer.confirm(f"Erase {what} for good?", abort=True, err=True)
    _, headers = remote.call_with_headers(
        "DELETE", path, params={"lineage": lineage}, headers=condition
    )
    staying = _still_readable(headers)
    if json:
        print_json({"deleted": record_id, "still_readable": staying})
        return
    print_note(f"Erased {record_id}.")
    _print_staying("Still readable", staying)


@app.command()
@with_remote
def restore(
    remote: Remote,
    memory_id: _Id,
    version: Annotated[
        int | None,
        typer.Option(min=1, help="Of a current memory.", show_default="the one before"),
    ] = None,
    keep_successor: Annotated[
        bool, typer.Option("--keep-successor", help="What replaced it stays current beside it.")
    ] = False,
    if_match: _IfMatch = None,
    json: Json = False,
) -> None:
    """Undo the retraction, replacement, override or folding of a memory."""
    answer = remote.call(
        "POST",
        f"/memories/{path_segment(memory_id)}/restore",
        without_none(version=version, keep_successor=keep_successor),
        headers=_condition(if_match),
    )
    if json:
        print_json(answer)
        return
    say(
        f"restored: {answer['id']}, version {answer['version']}, was {answer['undone']}",
        *(f"superseded: {id_}" for id_ in answer["superseded"]),
    )


@app.command()
@as_manager
def quarantine(
    remote: Remote,
    name: Annotated[str, typer.Argument(metavar="PEER")],
    lift: Annotated[bool, typer.Option("--lift", help="Bring all of it back.")] = False,
    json: Json = False,
) -> None:
    """Hide a peer's records and corrections from everyone else. It still reads and writes."""
    path = f"/peers/{path_segment(name)}/access"
    remote.call("GET", path)  # for a mistyped name, the PUT would make a peer and succeed
    limits = remote.call("PUT", path, {"quarantined": not lift})
    if json:
        print_json(limits)
    elif lift:
        print_note(f"{name} is not quarantined. Its records and corrections count again.")
    else:
        print_note(
            f"{name} is quarantined. Its records and corrections are hidden from everyone else.",
            f"To undo that: sinan quarantine {name} --lift",
        )


def _condition(tag: str | None) -> dict[str, str]:
    """An empty tag is refused: an unset variable in a script must not drop the condition."""
    if tag is None:
        return {}
    if not ((bare := tag.strip('"')).isascii() and bare.isalnum()):
        raise typer.BadParameter("give a tag from `sinan show`.", param_hint="--if-match")
    return {"If-Match": f'"{bare}"'}


def rule_in_words(rule: dict[str, Any]) -> str:
    named = [*rule["allowed_peers"], *(f"@{group}" for group in rule["allowed_groups"])]
    return " + ".join([rule["visibility"], *named])


def _still_readable(headers: "Headers") -> list[str]:
    return headers.get_list("Sinan-Still-Readable", split_commas=True)


def _print_staying(label: str, ids: list[str]) -> None:
    if ids:
        print_note(f"{label}, of its lineage: {', '.join(ids)}")
