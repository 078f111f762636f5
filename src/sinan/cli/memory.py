"""`sinan remember`, `settle`, `recall`, `verify` and `context`."""

import re
import sys
from functools import partial
from typing import Annotated, Any, Literal

import typer

from sinan.cli.remote import Remote, path_segment, with_remote, without_none
from sinan.cli.terminal import (
    Exit,
    Json,
    Visibility,
    local_time,
    print_json,
    print_note,
    print_table,
    say,
)
from sinan.errors import Changed, Conflict, Invalid

app = typer.Typer()

_Text = Annotated[str, typer.Argument(help="`-` reads it from standard input.")]
_Scope = Annotated[str | None, typer.Option(help="Its premises, as `key=value; key=value`.")]
_Kind = Literal["episode", "semantic", "procedure"] | None
_Time = Annotated[str | None, typer.Option(help="A date or time, in UTC.")]
_about = partial(typer.Option, metavar="PEER")
_OTHER = "the other member of a direct chat"
_sharing = partial(typer.Option, rich_help_panel="Sharing")
_evidence = partial(typer.Option, rich_help_panel="Evidence and guard")
_Evidence = Annotated[str | None, _evidence()]

_NO_PEER = {"(operator)": "the operator", "(llm)": "the LLM", "(erased)": "a peer since erased"}
_VERDICTS = {
    "substantiated": Exit.DONE,
    "contradicted": Exit.CONTRADICTED,
    "out_of_scope": Exit.OUT_OF_SCOPE,
}


@app.command()
@with_remote
def remember(
    remote: Remote,
    summary: _Text,
    detail: Annotated[str | None, typer.Option(help="What the one sentence leaves out.")] = None,
    kind: _Kind = None,
    entity: Annotated[list[str] | None, typer.Option(help="Something that it is about.")] = None,
    tag: list[str] | None = None,
    scope: _Scope = None,
    source: str | None = None,
    confidence: Literal["high", "medium", "low", "speculative"] | None = None,
    importance: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    occurred_at: _Time = None,
    expires_at: _Time = None,
    about: Annotated[
        str | None, _about(help="The peer that it concerns, or '' for none.", show_default=_OTHER)
    ] = None,
    pin: Annotated[
        bool | None, typer.Option("--pin/--unpin", help="In every context of its readers.")
    ] = None,
    supersedes: Annotated[list[str] | None, typer.Option(help="A memory it replaces.")] = None,
    retracts: Annotated[list[str] | None, typer.Option(help="One that was never true.")] = None,
    if_version: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=N", help="A version that you read. Exits 8 if it has changed."),
    ] = None,
    visibility: Annotated[Visibility, _sharing(show_default="the key's, or private")] = None,
    session: Annotated[str | None, _sharing()] = None,
    allow_peer: Annotated[list[str] | None, _sharing(help="A further reader.")] = None,
    allow_group: Annotated[list[str] | None, _sharing(help="A group of readers.")] = None,
    editable_by: Annotated[Literal["owner", "readers"] | None, _sharing()] = None,
    verify_cmd: _Evidence = None,
    verify_expect: _Evidence = None,
    verify_artifact: _Evidence = None,
    verify_result: Annotated[Literal["pass", "fail"] | None, _evidence()] = None,
    guard_trigger: _Evidence = None,
    guard_action: _Evidence = None,
    json: Json = False,
) -> None:
    """Store a conclusion: one sentence, ideally `subject -> value`."""
    body = without_none(
        summary=text_of(summary),
        detail=detail,
        kind=kind,
        entities=entity,
        tags=tag,
        scope=scope,
        source=source,
        confidence=confidence,
        importance=importance,
        occurred_at=occurred_at,
        expires_at=expires_at,
        about=about,
        pinned=pin,
        supersedes=supersedes,
        retracts=retracts,
        if_versions=if_version and dict(map(_id_and_version, if_version)),
        visibility=visibility,
        session=session,
        allowed_peers=allow_peer,
        allowed_groups=allow_group,
        editable_by=editable_by,
        verify_cmd=verify_cmd,
        verify_expect=verify_expect,
        verify_artifact=verify_artifact,
        verify_result=verify_result,
        guard_trigger=guard_trigger,
        guard_action=guard_action,
    )
    try:
        answer = remote.call("POST", "/memories", body)
    except Conflict as error:
        # A workspace whose memory is off answers 409 too, and reading again would not help there.
        if if_version and remote.call("GET", "/settings")["memory_enabled"]:
            raise Changed(str(error)) from None
        raise
    if json:
        print_json(answer)
        return
    say(f"{answer['outcome']}: {answer['id']}, version {answer['version']}")
    related: list[tuple[object, ...]] = [
        (how, id_, None, None) for how in ("superseded", "retracted") for id_ in answer[how]
    ]
    asked = {earlier["id"]: earlier for earlier in answer["may_replace"]}
    related += [_row("may replace", earlier) for earlier in asked.values()]
    related += [
        _row("conflicts" if near["conflict"] else "similar", near)
        for near in answer["neighbours"]
        if near["conflict"] or near["id"] not in asked
    ]
    related += [_row("other scope", near) for near in answer["scope_only_matches"]]
    _print_related(related)
    if asked:
        print_note(f"Say which it replaces, if any: sinan settle {answer['id']} [--replaces ID]")
    print_note(*answer["warnings"])


@app.command()
@with_remote
def settle(
    remote: Remote,
    memory_id: Annotated[str, typer.Argument(metavar="ID", help="A memory that you wrote.")],
    replaces: Annotated[list[str] | None, typer.Option(help="One that it makes untrue.")] = None,
    json: Json = False,
) -> None:
    """Say which earlier memories one of yours replaces. The others stand."""
    path = f"/memories/{path_segment(memory_id)}/settle"
    answer = remote.call("POST", path, {"replaces": replaces or []})
    if json:
        print_json(answer)
        return
    replaced = (f"{how}: {id_}" for how in ("superseded", "updated") for id_ in answer[how])
    say(f"settled: {answer['id']}", *replaced)
    print_note(*answer["warnings"])


@app.command()
@with_remote
def recall(
    remote: Remote,
    query: _Text,
    limit: Annotated[int | None, typer.Option(show_default="10")] = None,
    only: Annotated[
        Literal["memory", "message", "document"] | None, typer.Option("--type", show_default="all")
    ] = None,
    kind: _Kind = None,
    entity: Annotated[list[str] | None, typer.Option(help="Only what mentions it.")] = None,
    scope: _Scope = None,
    since: _Time = None,
    until: _Time = None,
    owner: Annotated[str | None, typer.Option(help="Only this peer's records.")] = None,
    session: Annotated[str | None, typer.Option(help="Only this session's records.")] = None,
    about: Annotated[str | None, _about(help="Only memories about it, and its messages.")] = None,
    as_of: _Time = None,
    include_demoted: Annotated[bool, typer.Option("--include-demoted")] = False,
    include_retired: Annotated[bool, typer.Option("--include-retired")] = False,
    pinned: Annotated[bool, typer.Option("--pinned", help="Only pinned memories.")] = False,
    reinforce: Annotated[bool, typer.Option(help="Whether it strengthens what it finds.")] = True,
    json: Json = False,
) -> None:
    """Find the memories, messages and documents that bear on a question."""
    body = without_none(
        query=text_of(query),
        limit=limit,
        types=only and [only],
        kind=kind,
        entities=entity,
        scope=scope,
        since=since,
        until=until,
        owner=owner,
        session=session,
        about=about,
        as_of=as_of,
        include_demoted=include_demoted,
        include_retired=include_retired or None,
        pinned=pinned or None,
        reinforce=reinforce,
    )
    answer = remote.call("POST", "/recall", body)
    if json:
        print_json(answer)
        return
    if hits := answer["hits"]:
        print_table(
            ("ID", "TYPE", "OWNER", "DATE", "TEXT"),
            ((h["id"], h["type"], owner_and_author(h), _day(h), _matched(h)) for h in hits),
        )
    else:
        print_note(f"No record ({answer['reason']}), among {answer['eligible']} that you may read.")
        print_note(*map(_nearest, answer["near_misses"]))
    print_note(*answer["warnings"])


@app.command()
@with_remote
def verify(
    remote: Remote,
    claim: _Text,
    scope: _Scope = None,
    about: Annotated[str | None, _about(help="Memories about other peers do not count.")] = None,
    as_of: _Time = None,
    json: Json = False,
) -> None:
    """Check a claim. Exits 0 if substantiated, 10 contradicted, 11 out of scope, 12 no record."""
    answer = remote.call(
        "POST", "/verify", without_none(claim=text_of(claim), scope=scope, about=about, as_of=as_of)
    )
    if json:
        print_json(answer)
    else:
        cautions = {"disputed": "disputed", "stale_support": "stale"}
        verdict = [answer["verdict"], *(word for name, word in cautions.items() if answer[name])]
        say(f"{', '.join(verdict)}: {answer['note']}")
        witnesses = {
            "supports": [answer["support"]],
            "contradicts": answer["contradicting"],
            "newer": answer["newer_related"],
            "superseded": answer["superseded_matches"],
            "mentions": answer["mentioned_in"],
        }
        rows = [_row(how, each) for how, found in witnesses.items() for each in found if each]
        if (closest := answer["closest"]) and closest["id"] not in [row[1] for row in rows]:
            rows.append(_row("closest", closest))
        shown = {row[1] for row in rows}
        rows += [_row("evidence", each) for each in answer["evidence"] if each["id"] not in shown]
        _print_related(rows)
    raise typer.Exit(_VERDICTS.get(answer["verdict"], Exit.UNSUBSTANTIATED))


@app.command()
@with_remote
def context(
    remote: Remote,
    query: _Text,
    tokens: Annotated[int | None, typer.Option(show_default="2000")] = None,
    limit: Annotated[int | None, typer.Option(help="The most memories.")] = None,
    scope: _Scope = None,
    conversation: Annotated[
        str | None, typer.Option(help="Any name. Each is told a correction once.")
    ] = None,
    about: Annotated[
        str | None,
        _about(help="Whose profile it brings, or '' for none.", show_default=f"{_OTHER}, or you"),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="List the blocks, with why each may be read.")
    ] = False,
    json: Json = False,
) -> None:
    """Print what bears on a question, ready for a prompt."""
    body = without_none(
        query=text_of(query),
        tokens=tokens,
        limit=limit,
        scope=scope,
        conversation=conversation,
        about=about,
    )
    answer = remote.call("POST", "/context", body)
    if json:
        print_json(answer)
        return
    if explain:
        print_table(
            ("ID", "TYPE", "ACCESS", "TEXT"),
            ((b["id"], b["type"], b["access"], _explained(b)) for b in answer["blocks"]),
        )
    elif answer["text"]:
        say(*answer["text"].split("\n"))
    print_note(*answer["warnings"])


def text_of(argument: str) -> str:
    """`-` stands for standard input."""
    if argument != "-":
        return argument
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError as error:
        raise Invalid(f"Standard input is not UTF-8: see byte {error.start}.") from None


def _id_and_version(argument: str) -> tuple[str, int]:
    if not (found := re.fullmatch(r"([\w-]+)=(\d{1,9})", argument)):
        raise typer.BadParameter(
            "give a memory's id and version, as ID=N.", param_hint="--if-version"
        )
    return found[1], int(found[2])


def _written_by(record: dict[str, Any]) -> str | None:
    """None if its owner wrote it."""
    # A null author is an erased peer in a whole memory, and the owner in a block or an event.
    author = record.get("author") or ("(erased)" if "state" in record else None)
    if author in (None, record["owner_peer"]):
        return None
    return f"written by {_NO_PEER.get(author or '', author)}"


def owner_and_author(record: dict[str, Any]) -> str:
    """`alice`, or `alice (written by bob)`."""
    owner, by = record["owner_peer"], _written_by(record)
    return f"{owner} ({by})" if by else str(owner)


def _nearest(miss: dict[str, Any]) -> str:
    by = _written_by(miss)
    return f"Nearest: {in_scope(miss)}" + (f" ({by})" if by else "")


def _explained(block: dict[str, Any]) -> str:
    return f"{in_scope(block)} ({'; '.join(filter(None, [_written_by(block), block['reason']]))})"


def _matched(hit: dict[str, Any]) -> str:
    """A memory is given whole, since a part of one may say something else."""
    passage = hit.get("passage")
    if hit["type"] != "memory":
        return in_scope(hit | {"text": passage or hit["text"]})
    in_detail = passage and passage.strip("… ") not in hit["text"]
    return f"{in_scope(hit)} (detail: {passage})" if in_detail else in_scope(hit)


def in_scope(record: dict[str, Any]) -> str:
    text = f"{record['text']} [{record['scope']}]" if record.get("scope") else str(record["text"])
    if record.get("about"):
        text = f"{text} (about {record['about']})"
    if record.get("document"):
        text = f"[{' > '.join(filter(None, [record['document'], record['heading']]))}] {text}"
    later = record.get("updated_by")
    return f"{text} (may be outdated by {later})" if later else text


def _day(record: dict[str, Any]) -> str:
    return str(local_time(record.get("occurred_at") or record["created_at"])).split()[0]


def _row(relation: str, record: dict[str, Any]) -> tuple[object, ...]:
    return relation, record["id"], owner_and_author(record), in_scope(record)


def _print_related(rows: list[tuple[object, ...]]) -> None:
    if rows:
        print_table(("RELATION", "ID", "OWNER", "TEXT"), rows)
