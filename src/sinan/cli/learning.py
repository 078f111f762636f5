"""`sinan learning status`, `on`, `off` and `backfill`."""

import time
from typing import Annotated, Any

import typer

from sinan.cli.remote import Remote, as_manager, without_none
from sinan.cli.terminal import Exit, Json, print_json, print_note, print_table, progress_bars, say

app = typer.Typer(help="Have the LLM turn messages into memories.", no_args_is_help=True)

_POLL_SECONDS = 1.0

_Wait = Annotated[bool, typer.Option("--wait", help="Until no message waits, or it cannot go on.")]


@app.command()
@as_manager
def status(remote: Remote, wait: _Wait = False, json: Json = False) -> None:
    """Show the queue and today's cost. Exits 7 if messages wait and cannot be learned from."""
    _show(_progress(remote, wait=wait), json=json)


@app.command()
@as_manager
def on(remote: Remote) -> None:
    """Learn from new messages. They are sent to the LLM, private ones too."""
    remote.call("PATCH", "/settings", {"learning": True})
    obstacle = remote.call("GET", "/learning")["blocked_by"]
    print_note("Learning is on.", obstacle or "`sinan learning backfill` adds past messages.")


@app.command()
@as_manager
def off(remote: Remote) -> None:
    """Stop learning. What has been learned stays."""
    remote.call("PATCH", "/settings", {"learning": False})
    print_note("Learning is off.")


@app.command()
@as_manager
def backfill(
    remote: Remote,
    session: Annotated[str | None, typer.Option(help="Only this session's.")] = None,
    speaker: Annotated[str | None, typer.Option(help="Only this peer's.")] = None,
    since: Annotated[str | None, typer.Option(help="Only from this ISO 8601 time on.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
    wait: _Wait = False,
    json: Json = False,
) -> None:
    """Queue the past messages that have not been learned from."""
    body = without_none(session=session, peer=speaker, since=since, dry_run=dry_run)
    queued = remote.call("POST", "/learning/backfill", body)
    if not json:
        done = "would be queued" if dry_run else "queued"
        say(f"{queued['messages']} {done}: about {queued['estimated_tokens']:,} tokens to read.")
    if wait and not dry_run:
        _show((queued if json else {}) | _progress(remote, wait=True), json=json)
    elif json:
        print_json(queued)


def _progress(remote: Remote, *, wait: bool) -> dict[str, Any]:
    found: dict[str, Any] = remote.call("GET", "/learning")
    most = 0
    with progress_bars() as show:
        while wait and found["waiting"] and not found["blocked_by"]:
            most = max(most, found["waiting"])
            show("Learning", most - found["waiting"], most)
            time.sleep(_POLL_SECONDS)
            found = remote.call("GET", "/learning")
    return found


def _show(progress: dict[str, Any], *, json: bool) -> None:
    if json:
        print_json(progress)
    else:
        print_table(("", ""), progress.items())
    if progress["waiting"] and progress["blocked_by"]:
        raise typer.Exit(Exit.UNHEALTHY)
