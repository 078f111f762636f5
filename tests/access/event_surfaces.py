"""The surfaces on which events are received."""

from tests.access.surfaces import V1, Probe, surface


def told(events, notes):
    """Which events a peer gets is for tests.events. Here, each shows only what is readable."""
    for event in events:
        if event["type"] == "withdrawn":
            assert (event["text"], event["owner_peer"], event["entities"]) == (None, None, [])
        else:
            assert (event["record_id"], event["text"]) in {(n.id, n.text) for n in notes}


def _receiving(check):
    return Probe(check, scope=lambda note: True, needs_peer=True, withdraws=True)


@surface(f"GET {V1}/inbox")
def inbox(scene):
    yield _receiving(lambda found, notes: told(found["events"], notes))


@surface(f"GET {V1}/inbox/stream")
def stream(scene):
    yield _receiving(told)


@surface(f"GET {V1}/webhooks/failed")
def failed(scene):
    yield _receiving(lambda found, notes: told([each["event"] for each in found["items"]], notes))
