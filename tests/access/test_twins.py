"""Two stores that differ only in records hidden from a caller give it the same answers."""

import re
from dataclasses import dataclass, field
from itertools import count

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.access.surfaces import Scene, probes
from tests.access.world import Note, World
from tests.support.team import Team, ok

SESSIONS = {"room": ["alice", "bob", "carol"], "pair": ["alice", "bob"], "far": ["alice", "carol"]}
BOB, APP, IN_ROOM, IN_PAIR, APP_IN_PAIR = CALLERS = (
    *("bob", "app"),
    *("bob in room", "bob in pair", "app in pair"),
)
PHRASES = [
    *("the deploy plan", "deploy", "budget", "salary review", "tea", "ok", "what about it?"),
    *("Project Heron", "project heron", "Heron", "Lin Wei", "Orion", "ORION", "orion", "OPS-42"),
    *("alice", "carol", "stranger", "on 3 March 2024", "用户身份", "核对身份", "张伟", "苍鹭项目"),
]
PRIVATE = {"visibility": "private"}
WORKSPACE = {"visibility": "workspace"}


@dataclass(frozen=True)
class Kind:
    session: str
    owner: str
    #: Who reads it in the end, stated here and not taken from the policy.
    readers: tuple
    rule: dict = field(default_factory=dict)
    later: dict | str | None = None


KINDS = [
    Kind("room", "alice", CALLERS),
    Kind("room", "carol", (), PRIVATE),
    Kind("room", "bob", CALLERS),
    Kind("room", "alice", (), {"allowed_peers": ["carol", "stranger"]}),
    Kind("room", "carol", (), later=PRIVATE),
    Kind("room", "alice", (), WORKSPACE, later="erase"),
    Kind("room", "carol", CALLERS, PRIVATE, later={"visibility": "session"}),
    Kind("room", "bob", (BOB,), PRIVATE),
    Kind("room", "alice", (BOB, IN_PAIR), {"allowed_groups": ["ops"]}),
    Kind("pair", "alice", (BOB, APP, IN_PAIR, APP_IN_PAIR)),
    Kind("pair", "alice", (), PRIVATE),
    Kind("far", "carol", (APP,)),
    Kind("far", "alice", CALLERS, WORKSPACE),
]

texts = st.lists(st.sampled_from(PHRASES), min_size=1, max_size=5).map(" ".join)
workspace_numbers = count()


@pytest.mark.parametrize(
    "caller", [BOB, *(pytest.param(caller, marks=pytest.mark.slow) for caller in CALLERS[1:])]
)
@settings(max_examples=3, phases=[Phase.generate])
@given(
    random=st.randoms(use_true_random=True),
    queries=st.lists(texts, min_size=4, max_size=4, unique=True),
    limit=st.sampled_from([3, 100]),
    tokens=st.sampled_from([150, 5000]),
)
def test_hidden_records_change_no_answer(stores, caller, random, queries, limit, tokens):
    posts = []
    for kind in random.sample(KINDS * 3, len(KINDS) * 3):
        text = " ".join(random.choices([*PHRASES, *queries * 3], k=random.randint(1, 4)))
        # A readable record is in both stores, and a hidden one in either.
        sides = (0, 1) if caller in kind.readers else random.choice([(0,), (0,), (1,)])
        at = f"2024-03-0{random.randint(2, 4)}T10:{len(posts):02}:00Z"
        posts.append((kind, text, at, sides))
    name = f"twin{next(workspace_numbers)}"
    asked = random.sample(range(len(posts)), 3)

    answers = []
    for side, store in enumerate(stores):
        world = World(Team(store.http, name))
        notes = fill(world, caller, posts, side)
        scene = Scene([notes[number] for number in asked], list(SESSIONS), queries, limit, tokens)
        readable = [note for note, post in zip(notes, posts, strict=True) if len(post[3]) == 2]
        asker = world.caller(caller)
        assert len(asker.client.search("tea", limit=100)) >= len(readable) > 0
        answers.append(list(answers_of(asker, scene, notes, readable)))
    for left, right in zip(*answers, strict=True):
        assert left == right


def fill(world, caller, posts, side):
    """Returns a note for each post. Those that this store lacks get an id that is missing."""
    for session, members in SESSIONS.items():
        world.session(session, members, closed=session == "pair")
    world.group("ops", ["bob"])
    world.subscribe("bob", "Project Heron", "deploy", "budget", "tea", "张伟")
    app = world.team.app
    ok(app.v1("PUT", "/entities/Project Heron", {"aliases": ["苍鹭项目"]}))
    ids = {}
    for numbers in (range(len(posts) // 2), range(len(posts) // 2, len(posts))):
        for session in SESSIONS:
            here = [n for n in numbers if side in posts[n][3] and posts[n][0].session == session]
            if here:
                body = {"messages": [message(*posts[number][:3]) for number in here]}
                made = ok(app.v3("POST", f"/sessions/{session}/messages", body))
                ids.update(zip(here, (each["id"] for each in made), strict=True))
        # So that later posts and changes have caches to catch up.
        world.caller(caller).client.context(" ".join(PHRASES))
    for number, id_ in ids.items():
        if (later := posts[number][0].later) == "erase":
            ok(app.v1("DELETE", f"/records/{id_}"))
        elif later:
            ok(app.v1("PUT", f"/records/{id_}/access", later))
    return [
        Note(f"<{number}>", ids.get(number, f"{number:m>21}"), kind.owner, kind.session, text, "")
        for number, (kind, text, _, _) in enumerate(posts)
    ]


def message(kind, text, at):
    return {"peer_id": kind.owner, "content": text, "metadata": kind.rule, "created_at": at}


def answers_of(asker, scene, notes, readable):
    for probe in probes(scene):
        # Managing by id is the workspace key's stated exception.
        if (probe.manages and asker.is_manager) or (probe.changes and probe.about in readable):
            continue
        if probe.needs_peer and asker.client.peer is None:
            continue
        answer = asker.send(probe)
        text = answer.text
        for note in notes:
            text = text.replace(note.id, note.label)
        if "inbox" in probe.route:  # an event's id is random too
            text = re.sub(r'"(id|cursor)":"\w{21}"', "", text)
        # Records have fixed times. Peers and sessions have the clock's.
        text = re.sub(r'"created_at":"(?!2024-03)[^"]*"', "", text)
        assert answer.status_code in ((200, 403, 404) if probe.about else (200,)), text
        asked = probe.about.label if probe.about else probe.body
        yield probe.route, asked, answer.status_code, text
