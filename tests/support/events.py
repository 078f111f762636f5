"""Receiving events as an agent does."""

import json
from contextlib import contextmanager
from itertools import chain

from tests.support.team import ok


def subscribe(client, *entities, **fields):
    return ok(client.v1("POST", "/subscriptions", {"entities": entities, **fields}))


def inbox(client, **params):
    return ok(client.v1("GET", "/inbox", params=params))


def heard(client, **params):
    return [(event["type"], event["text"]) for event in inbox(client, **params)["events"]]


@contextmanager
def stream(client, last_event_id=None):
    """The events of an open stream, each as it arrives."""
    headers = {"Authorization": f"Bearer {client.key}"} | client.headers
    if last_event_id:
        headers["Last-Event-ID"] = last_event_id
    url = f"/v1/workspaces/{client.workspace}/inbox/stream"
    with client.http.stream("GET", url, headers=headers) as response:
        assert response.status_code == 200, response.read()
        assert response.headers["content-type"].startswith("text/event-stream")
        chunks = response.iter_bytes()
        first = next(chunks)  # a comment, which says that it is listening
        yield _parsed(chain([first], chunks))


def _parsed(chunks):
    pending = b""
    for chunk in chunks:
        *frames, pending = (pending + chunk).split(b"\n\n")
        for frame in frames:
            fields = dict(line.split(b": ", 1) for line in frame.splitlines())
            if b"data" in fields:
                event = json.loads(fields[b"data"])
                assert (fields[b"id"].decode(), fields[b"event"].decode()) == (
                    event["id"],
                    event["type"],
                )
                yield event
