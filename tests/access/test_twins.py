"""Two stores that differ only in records hidden from a caller give it the same answers."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count, product
from random import Random

import pytest

from tests.access.seeds import seeds
from tests.access.surfaces import TOOL, Scene, probes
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
#: It is quarantined once it has posted.
ROGUE = "mallory"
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
    is_document: bool = False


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
    Kind("room", ROGUE, (), WORKSPACE),
]
IN_SESSION = {"visibility": "session"}
DOCUMENTS = [
    replace(kind, is_document=True)
    for kind in (
        Kind("room", "alice", CALLERS, IN_SESSION),
        Kind("room", "bob", (BOB,), PRIVATE),
        Kind("pair", "bob", (BOB, APP, IN_PAIR, APP_IN_PAIR), IN_SESSION),
        Kind("far", "carol", (APP,), IN_SESSION),
        Kind("room", "carol", (), WORKSPACE, later=PRIVATE),
        Kind("room", "alice", (), WORKSPACE, later="erase"),
        Kind("room", ROGUE, (), WORKSPACE),
    )
]
#: Each owner's documents take these in turn, so hidden ones share them with readable ones.
NAMES = ["deploy plan.md", "budget/苍鹭项目.md"]

SEEDS = seeds(6)
#: Of the probes that ask by id or through a tool, how many an example sends. It sends all others.
SAMPLED = 8
workspace_numbers = count()


@pytest.mark.parametrize(
    ("caller", "seed"),
    [
        pytest.param(caller, seed, marks=[pytest.mark.slow] * (caller != BOB or seed > SEEDS[0]))
        for caller in CALLERS
        for seed in SEEDS
    ],
)
def test_hidden_records_change_no_answer(stores, caller, seed, monkeypatch):
    monkeypatch.setattr("sinan.repository.documents.now", lambda: datetime(2024, 3, 3, tzinfo=UTC))
    random = Random(f"{caller} {seed}")
    queries = [" ".join(random.sample(PHRASES, random.randint(1, 5))) for _ in range(4)]
    limit, tokens = [(100, 5000), (3, 150), (100, 150), (3, 5000)][seed % 4]
    posts = []
    for kind in random.sample(kinds := KINDS * 3 + DOCUMENTS, len(kinds)):
        text = " ".join(random.choices([*PHRASES, *queries * 3], k=random.randint(1, 4)))
        # A readable record is in both stores, and a hidden one in either.
        sides = (0, 1) if caller in kind.readers else random.choice([(0,), (0,), (1,)])
        at = f"2024-03-0{random.randint(2, 4)}T10:{len(posts):02}:00Z"
        posts.append((kind, text, at, sides))
    name = f"twin{next(workspace_numbers)}"
    asked = random.sample(range(len(posts)), 3)
    asked += random.sample([n for n, post in enumerate(posts) if post[0].is_document], 2)

    answers = []
    for side, store in enumerate(stores):
        world = World(Team(store.http, name))
        notes = fill(world, caller, posts, side)
        scene = Scene([notes[number] for number in asked], list(SESSIONS), queries, limit, tokens)
        readable = [note for note, post in zip(notes, posts, strict=True) if len(post[3]) == 2]
        asker = world.caller(caller)
        said = [note for note in readable if note.is_message]
        assert len(asker.client.search("tea", limit=100)) >= len(said) > 0
        answers.append(list(answers_of(asker, chosen(scene, f"{caller} {seed}"), notes, readable)))
        answers[-1] += answers_by_name(asker)
    for left, right in zip(*answers, strict=True):
        assert left == right


def fill(world, caller, posts, side):
    """Returns a note for each post. Those that this store lacks get an id that is missing."""
    for session, members in SESSIONS.items():
        world.session(session, members, closed=session == "pair")
    world.join("room", ROGUE)
    world.group("ops", ["bob"])
    world.subscribe("bob", "Project Heron", "deploy", "budget", "tea", "张伟")
    app = world.team.app
    ok(app.v1("PUT", "/entities/Project Heron", {"aliases": ["苍鹭项目"]}))
    ids, names, unused = {}, {}, defaultdict(lambda: list(NAMES))
    for number, (kind, *_) in enumerate(posts):
        if kind.is_document:
            names[number] = unused[kind.owner].pop(0)
    for numbers in (range(len(posts) // 2), range(len(posts) // 2, len(posts))):
        for session in SESSIONS:
            here = [n for n in numbers if side in posts[n][3] and posts[n][0].session == session]
            for number in (n for n in here if n in names):
                ids[number] = put(app, names[number], *posts[number][:2], len(posts[number][3]))
            if here := [n for n in here if n not in names]:
                body = {"messages": [message(*posts[number][:3]) for number in here]}
                made = ok(app.v3("POST", f"/sessions/{session}/messages", body))
                ids.update(zip(here, (each["id"] for each in made), strict=True))
        # So that later posts and changes have caches to catch up.
        world.caller(caller).client.context(" ".join(PHRASES))
    world.limit(ROGUE, quarantined=True)
    for number, id_ in ids.items():
        if (later := posts[number][0].later) == "erase":
            ok(app.v1("DELETE", f"/records/{id_}"))
        elif later:
            ok(app.v1("PUT", f"/records/{id_}/access", later))
    notes = [
        Note(f"<{number}>", ids.get(number, f"{number:m>21}"), kind.owner, kind.session, text, "")
        for number, (kind, text, _, _) in enumerate(posts)
    ]
    return [
        replace(note, type="document", name=names[number]) if number in names else note
        for number, note in enumerate(notes)
    ]


def put(app, name, kind, text, stores):
    """One that both stores have is a single section, so that a note has its only id."""
    text = f"# {text}\n\n{text}\n" * (1 if stores == 2 else 3)
    body = {"text": text, "session": kind.session, **kind.rule}
    return ok(app.naming(kind.owner).v1("PUT", f"/documents/{name}", body))["id"]


def answers_by_name(asker):
    """Of reading, replacing and deleting each name, which come last since they change the store."""
    client = asker.client.heard_in(asker.audience) if asker.audience else asker.client
    for name, method in product(NAMES, ("GET", "PUT", "GET", "DELETE", "GET")):
        answer = client.v1(
            method, f"/documents/{name}", {"text": "tea"} if method == "PUT" else None
        )
        yield method, name, answer.status_code, re.sub(r"\b[a-zA-Z0-9]{21}\b", "", answer.text)


def message(kind, text, at):
    return {"peer_id": kind.owner, "content": text, "metadata": kind.rule, "created_at": at}


def sinan_headers(answer):
    return {name: value for name, value in answer.headers.items() if name.startswith("sinan-")}


def chosen(scene, seed):
    every = probes(scene)
    rarer = [n for n, probe in enumerate(every) if probe.about or probe.route.startswith(TOOL)]
    left_out = set(Random(seed).sample(rarer, len(rarer) - SAMPLED))
    return [probe for number, probe in enumerate(every) if number not in left_out]


def answers_of(asker, asked_probes, notes, readable):
    for probe in asked_probes:
        # Managing by id is the workspace key's stated exception.
        if (probe.manages and asker.is_manager) or (probe.changes and probe.about in readable):
            continue
        if probe.changes and "name" in probe.path:  # another document may have that name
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
        assert answer.status_code in ((200, 403, 404, 409) if probe.about else (200,)), text
        asked = probe.about.label if probe.about else probe.body
        yield probe.route, asked, answer.status_code, text, sinan_headers(answer)
