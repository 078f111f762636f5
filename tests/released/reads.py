"""The reads whose answers are recorded. Each is [caller, method, path, body]."""

from itertools import cycle

OTHERS = ("carol", "gus", "app", "alice in room", "alice in pair", "alice in lobby")
CALLERS = ("alice", "bob", *OTHERS)
EVERYTHING = "include_demoted=true&include_retired=true&size=100"
OVERRIDDEN = ("heron", "ibis", "jay", "朱鹮", "kestrel", "tern", "dunlin")
PARTLY_HIDDEN = ("ibis", "jay", "lark", "nightjar", "oriole", "petrel", "rook", "vireo", "falcon")
ROOMY = {"limit": 20, "tokens": 50_000}


#: The recorded answers leave out these fields, which change with the clock, with the background
#: work, with the receiver's port or with scores.
_CHANGING = {
    "v1 /keys": ("last_used_at",),
    "v1 /status": ("pending", "health"),
    "v1 /learning": ("blocked_by", "tokens_today"),
    "v1 /webhooks/failed": ("webhook_url",),
    "v1 /verify": ("evidence",),
}


def reads(workspace):
    """Each with whether an imported export answers it too, and whether the quick run asks it."""
    for exported, quick, requests in (
        (False, True, unexported_reads(workspace.cursor)),
        (True, True, additions(workspace)),
        (True, False, listings()),
        (True, False, reads_of_cases(workspace)),
    ):
        yield from ({"request": each, "exported": exported, "quick": quick} for each in requests)


def lasting(path, value):
    if isinstance(value, dict):
        left_out = _CHANGING.get(path, ())
        return {name: lasting(path, each) for name, each in value.items() if name not in left_out}
    return [lasting(path, each) for each in value] if isinstance(value, list) else value


def unexported_reads(cursor):
    """Of what an export leaves out. Context tells corrections first, so they are asked for here."""
    yield "olga", "GET", f"v1 /memories?{EVERYTHING}", None
    for path in ("/keys", "/status", "/learning"):
        yield "app", "GET", f"v1 {path}", None
    yield "hana", "GET", "v1 /webhooks/failed", None
    for action in ("corrected", "deleted", "access_changed", "transferred", "peer_erased"):
        yield "app", "GET", f"v1 /audit?action={action}", None
    yield "bob", "GET", f"v1 /inbox?after={cursor}", None
    yield "bob", "POST", "v1 /context", {"query": "zebra", "conversation": "standup", **ROOMY}
    for caller in CALLERS:
        yield caller, "GET", "v1 /inbox", None
        for _ in range(2):
            yield caller, "POST", "v1 /context", {"query": "zebra", **ROOMY}


def additions(workspace):
    """Of what the first release did not have."""
    for label in workspace.added:
        for caller in ("alice", "bob"):
            yield caller, "GET", f"v1 /records/<{label}>", None
    for caller in ("alice", "bob", "carol"):
        for path in ("/questions", "/documents", "/documents/pelican.md?owner=alice"):
            yield caller, "GET", f"v1 {path}", None
        yield caller, "POST", "v1 /recall", {"query": "pelican", "types": ["document"]}
        yield caller, "GET", "v1 /peers/carol/profile", None
    for caller in ("anna", "bob"):
        yield caller, "GET", "v1 /peers/anna/profile", None
    for caller in ("anna", "quinn"):
        yield caller, "GET", f"v1 /memories?{EVERYTHING}&owner={caller}", None
    for peer in ("gus", "quinn", "tess", "vera"):
        yield "app", "GET", f"v1 /peers/{peer}/access", None
    for path in ("/scopes/list", "/scopes/work/sessions/list"):
        yield "app", "POST", f"v3 {path}", {}
    yield "app", "POST", "v3 /search", {"query": "tide", "scope": "work"}
    yield "app", "GET", "v3 /sessions/quay/peers/bob/config", None


def listings():
    for path in ("/groups", "/settings"):
        yield "app", "GET", f"v1 {path}", None
    for caller in CALLERS:
        for path in (
            "/memories?size=100",
            f"/memories?{EVERYTHING}",
            "/records?type=memory&include_past=true&size=100",
            "/records?type=message&size=100",
            "/records?entity=Gateway&include_past=true",
            "/subscriptions",
            "/disputes",
        ):
            yield caller, "GET", f"v1 {path}", None
        yield caller, "POST", "v1 /maintain/stats", {}
        for path in ("peers", "sessions"):
            yield caller, "POST", f"v3 /{path}/list", {}
        for session in ("room", "lobby", "pair", "<clone1>", "<clone2>"):
            yield caller, "POST", f"v3 /sessions/{session}/messages/list", {}
        for query in ("ferry", "渡轮"):
            yield caller, "POST", "v3 /search", {"query": query, "limit": 100}
        for query in ("captain", "pays"):
            yield caller, "POST", "v1 /context", {"query": query, **ROOMY}


def reads_of_cases(workspace):
    """Alice owns most of the records and Bob reads them. The other callers take turns."""
    others = cycle(OTHERS)
    for position, label in enumerate(workspace.ids):
        if not label.startswith("clone"):
            for caller in ("alice", "bob" if position % 2 else next(others)):
                yield caller, "GET", f"v1 /records/<{label}>", None
    for bird, claims in workspace.claims.items():
        labels = [label for label in workspace.ids if label.startswith(bird)]
        for caller in ("alice", "bob"):
            for label in dict.fromkeys([labels[0], labels[-1]]):
                yield caller, "GET", f"v1 /records/<{label}>/chain", None
        search = {"query": bird, "limit": 100, "types": ["memory"], "reinforce": False}
        yield next(others), "POST", "v1 /recall", search
        yield "bob", "POST", "v1 /recall", search | {"include_demoted": True}
        yield "bob", "POST", "v1 /context", {"query": bird, **ROOMY}
        if bird in OVERRIDDEN:
            for caller in ("alice", "bob", "carol"):
                for label in labels:
                    yield caller, "POST", "v1 /maintain/history", {"id": f"<{label}>"}
        # In the month after each of the case's writes but the last.
        times = [f"2024-{2 * n:02}-01T00:00:00Z" for n in range(1, len(claims))]
        for caller in ("alice", "bob") if bird in PARTLY_HIDDEN else ("bob",):
            for as_of in times:
                yield caller, "POST", "v1 /recall", search | {"as_of": as_of}
            for position, (claim, scope) in enumerate(claims.items()):
                question = {"claim": claim, "scope": scope}
                yield caller, "POST", "v1 /verify", question
                if position == 0 and times:
                    yield caller, "POST", "v1 /verify", question | {"as_of": times[0]}
