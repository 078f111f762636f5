"""`sinan subscribe`, `subscriptions`, `unsubscribe` and `watch`."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from json import loads
from typing import Annotated, Any
from urllib.parse import quote

import typer

from sinan.cli.memory import owner_and_author
from sinan.cli.remote import Remote, path_segment, with_remote, without_none
from sinan.cli.terminal import Json, local_time, print_json, print_note, print_table, say
from sinan.errors import TooMany, Unavailable

app = typer.Typer()

Event = dict[str, Any]

# The server sends a comment every 15 s, so a connection this quiet is dead.
_SILENCE_SECONDS = 45
_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 10


@app.command()
@with_remote
def subscribe(
    remote: Remote,
    entities: Annotated[list[str], typer.Argument(help="A record that names any matches.")],
    webhook_url: Annotated[str | None, typer.Option(help="Post each event there too.")] = None,
    json: Json = False,
) -> None:
    """Get an event when another peer writes about something."""
    made, headers = remote.call_with_headers(
        "POST", "/subscriptions", without_none(entities=entities, webhook_url=webhook_url)
    )
    print_note(*headers.get_list("Sinan-Warning"))
    if json:
        print_json(made)
        return
    say(f"Subscription {made['id']}: {', '.join(made['entities'])}")
    if made["webhook_secret"]:
        say(f"Its webhook is signed with {made['webhook_secret']}")


@app.command()
@with_remote
def subscriptions(remote: Remote, json: Json = False) -> None:
    """List the peer's subscriptions."""
    found = remote.items("/subscriptions")
    if json:
        print_json(found)
        return
    print_table(
        ("ID", "CREATED", "WEBHOOK", "ENTITIES"),
        (
            (
                each["id"],
                local_time(each["created_at"]),
                each["webhook_url"],
                ", ".join(each["entities"]),
            )
            for each in found
        ),
    )


@app.command()
@with_remote
def unsubscribe(remote: Remote, subscription: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """End a subscription."""
    remote.call("DELETE", f"/subscriptions/{path_segment(subscription)}")
    print_note(f"Ended subscription {subscription}.")


@app.command()
@with_remote
def watch(
    remote: Remote,
    after: Annotated[
        str | None, typer.Option(help="The last event id seen.", show_default="the oldest kept")
    ] = None,
    follow: Annotated[bool, typer.Option(help="Whether to wait for new events.")] = True,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    json: Json = False,
) -> None:
    """Print the peer's inbox, a line for each event, and follow it through outages."""
    for event in islice((_followed_events if follow else _stored_events)(remote, after), count):
        if json:
            print_json(event)
        else:
            what = f"{owner_and_author(event)}: {event['text']}" if event["text"] else ""
            cells = (
                local_time(event["created_at"]),
                f"{event['type']:9}",
                event["record_id"],
                what,
            )
            say("  ".join(filter(None, cells)))


def _stored_events(remote: Remote, cursor: str | None) -> Iterator[Event]:
    more = True
    while more:
        page = remote.call("GET", "/inbox", params=without_none(after=cursor))
        yield from page["events"]
        cursor, more = page["cursor"], page["more"]


def _followed_events(remote: Remote, cursor: str | None) -> Iterator[Event]:
    """Yields each event once, in order. After a first connection, only a refusal ends it."""
    path, delay = f"{remote.base}/inbox/stream", _FIRST_RETRY_SECONDS
    has_connected = is_lost = False
    while True:
        headers = without_none(**{"Last-Event-ID": cursor and quote(cursor)})
        try:
            with remote.stream("GET", path, headers=headers, timeout=_SILENCE_SECONDS) as response:
                if is_lost:
                    print_note("Connected again.")
                has_connected, is_lost = True, False
                for event in _parse_events(response.iter_bytes()):
                    yield event
                    cursor, delay = event["id"], _FIRST_RETRY_SECONDS
        except (Unavailable, TooMany):
            if not has_connected:
                raise
            if not is_lost:
                print_note("The connection is lost. Trying again until it is back.")
            is_lost = True
        time.sleep(delay)
        delay = min(2 * delay, _LONGEST_RETRY_SECONDS)


def _parse_events(chunks: Iterable[bytes]) -> Iterator[Event]:
    """Splits the stream as bytes: httpx's lines also break at U+2028 or U+0085 in a text."""
    unfinished = b""
    for chunk in chunks:
        *frames, unfinished = (unfinished + chunk).split(b"\n\n")
        for frame in frames:
            if data := [line[5:] for line in frame.split(b"\n") if line.startswith(b"data:")]:
                yield loads(b"\n".join(data))
