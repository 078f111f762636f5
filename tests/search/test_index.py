"""The caches must give what a fresh index gives, and hidden records must change no bit of it."""

import random
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

from sinan.access.callers import Credentials, identify
from sinan.memory.memory_query import Candidates
from sinan.repository.index import Column
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES
from sinan.search.query import read_query
from sinan.search.ranking import rank
from sinan.search.view import Index
from sinan.store.columns import now
from tests.support.team import Team, ok

WORDS = ["tea", "kettle", "heron", "budget", "alice", "预算", "today", "it"]
TERMS = ["tea", "kettl", "budget", "预算", "@heron", "@alice", "~~asks"]
FORMS = "tea kettl heron"  # as those of one word
QUERIES = ["tea kettle", "When did alice set the budget?", "预算 in March 2024", "alice", "heron"]


def message(chance, **metadata):
    length = chance.randint(1, chance.choice([6, 6, 300]))  # so some have several passages
    return {
        "peer_id": chance.choice(["alice", "carol"]),
        "content": " ".join(chance.choices(WORDS, k=length)) + chance.choice(".?"),
        "created_at": f"2024-03-0{chance.choice('1111119')}T0{chance.randrange(3)}:00:00Z",
        "metadata": metadata,
    }


def post(team, session, messages):
    posted = ok(team.app.v3("POST", f"/sessions/{session}/messages", {"messages": messages}))
    return [item["id"] for item in posted]


def open_sessions(team):
    for session in ("one", "two"):
        team.session(session, "alice", "bob", "carol")


def view_of(db, team, index):
    return index.view(Reader(db, identify(db, Credentials(team["bob"].key), team.workspace)))


def seen(view, with_records=True):
    """All that a view gives, with records numbered as if there were no hidden ones."""
    numbers = np.flatnonzero(view.visible)
    place = {number: position for position, number in enumerate(numbers.tolist())}
    queries = [read_query(view.reader, text, now()) for text in QUERIES]
    postings = view.postings([*TERMS, FORMS])
    return (
        view.size,
        view.mean_passage_length,
        view.occurred_at.take(numbers).tolist(),
        [(term, place[n], *rest) for term, n, *rest in zip(*postings, strict=True)],
        view.load(numbers.tolist()) if with_records else None,
        [[h._replace(number=place[h.number]) for h in rank(view, q, 20)] for q in queries],
    )


def change_something(team, chance, ids):
    match chance.choice(["add", "add", "erase", "access", "alias"]) if ids else "add":
        case "add":
            ids += post(team, chance.choice(["one", "two"]), [message(chance) for _ in range(4)])
        case "erase":
            ok(team.app.v1("DELETE", f"/records/{ids.pop(chance.randrange(len(ids)))}"))
        case "access":
            rule = {"visibility": chance.choice(["private", "private", "workspace"])}
            ok(team.app.v1("PUT", f"/records/{chance.choice(ids)}/access", rule))
        case "alias":
            aliases = {"aliases": chance.sample(["tea", "kettle", "预算"], 1)}
            ok(team.app.v1("PUT", "/entities/Heron", aliases))


@pytest.mark.parametrize("seed", range(2))
def test_a_kept_index_agrees_with_a_fresh_one_after_every_change(server, team, seed):
    chance, ids, index = random.Random(seed), [], Index()
    open_sessions(team)
    team["bob"]
    for _ in range(25):
        change_something(team, chance, ids)
        with server.database.read() as db:
            assert seen(view_of(db, team, index)) == seen(view_of(db, team, Index()))


def test_of_a_words_forms_each_record_counts_its_commonest(server, team):
    open_sessions(team)
    texts = ["tea tea kettle", "heron", "budget", "kettle tea kettle kettle", "tea heron"]
    post(team, "one", [{"peer_id": "alice", "content": text} for text in texts])
    team["bob"]

    with server.database.read() as db:
        found = view_of(db, team, Index()).postings([f"{FORMS} absent"])

    assert (found.numbers.tolist(), found.counts.tolist()) == ([1, 2, 4, 5], [2, 1, 3, 1])


@pytest.mark.parametrize("seed", range(2))
def test_readers_on_older_snapshots_see_their_own_state(server, team, seed):
    chance, ids, index, snapshots = random.Random(seed), [], Index(), []
    open_sessions(team)
    team["bob"]
    with ExitStack() as stack:
        for _ in range(12):
            change_something(team, chance, ids)
            db = stack.enter_context(server.database.read())
            snapshots.append((db, seen(view_of(db, team, Index()))))
        for db, expected in [snapshots[0], snapshots[-1], *chance.sample(snapshots, 12)]:
            assert seen(view_of(db, team, index)) == expected


def change_a_memory(team, chance, ids):
    alice = team["alice"]
    match chance.choice(["add", "add", "add", "erase", "access", "alias"]) if ids else "add":
        case "add":  # which may override an earlier one
            summary = f"{chance.choice(WORDS)} limit -> {' '.join(chance.choices(WORDS, k=2))}"
            body = {"summary": summary, "visibility": "workspace", "tags": [chance.choice(WORDS)]}
            if (id_ := ok(alice.v1("POST", "/memories", body))["id"]) not in ids:
                ids.append(id_)
        case "erase":
            ok(alice.v1("DELETE", f"/records/{ids.pop(chance.randrange(len(ids)))}"))
        case "access":
            rule = {"visibility": chance.choice(["private", "workspace"])}
            ok(alice.v1("PUT", f"/records/{chance.choice(ids)}/access", rule))
        case "alias":
            ok(team.app.v1("PUT", "/entities/Heron", {"aliases": chance.sample(WORDS[:2], 1)}))


@pytest.mark.parametrize("seed", range(2))
def test_kept_counts_of_memories_are_those_of_each_snapshot(server, team, seed):
    chance, ids, index, snapshots = random.Random(seed), [], Index(), []
    team["bob"]

    def check(db):
        kept, fresh = (view_of(db, team, each).on(MEMORIES) for each in (index, Index()))
        counts = kept.count_current_holders(TERMS)
        assert [counts[t] for t in TERMS] == fresh.count_holders(TERMS, fresh.holding_at(None))
        return sum(counts.values())

    with ExitStack() as stack:
        for _ in range(25):
            change_a_memory(team, chance, ids)
            snapshots.append(stack.enter_context(server.database.read()))
            check(snapshots[-1])
            if len(snapshots) > 6:
                snapshots.pop(0).close()
            if chance.random() < 0.3:
                check(chance.choice(snapshots))
        assert check(snapshots[-1]) > 0


@pytest.mark.parametrize("seed", range(20))
def test_other_authors_are_found_however_far_down_they_rank(seed):
    chance = np.random.default_rng(seed)
    size = int(chance.choice([3, 30, 400]))
    scores, within = chance.integers(0, 50, size).astype(float), chance.random(size) < 0.9
    authors = chance.choice(9, size, p=[0.9, 0.03, *[0.01] * 7]) + 1
    view = SimpleNamespace(author=Column(authors, np.ones(size, np.bool_)))
    candidates = Candidates(view, np.flatnonzero(scores).astype(np.int32), scores[scores > 0])

    left = sorted(np.flatnonzero(within * scores), key=lambda n: (-scores[n], -n))
    expected, count = [], 5
    for _ in range(5):
        best, left = left[:count], left[count:]
        expected += best
        taken = authors[best].tolist()
        prolific = {each for each in taken if 4 * taken.count(each) >= len(taken)}
        left, count = [n for n in left if prolific and authors[n] not in prolific], 4
    assert candidates.among(within).best_of_all_authors(5) == expected


def test_hidden_records_change_no_bit_of_a_ranking(server):
    chance, plain, padded = random.Random(0), Team(server.http), Team(server.http)
    for team in (plain, padded):
        open_sessions(team)
        team["bob"]
    for session in ["one", "two"] * 6:
        shared, mixed = [message(chance) for _ in range(25)], []
        for item in shared:
            hidden = [message(chance, visibility="private") for _ in range(chance.randrange(4))]
            mixed += [*hidden, item]
        post(plain, session, shared)
        post(padded, session, mixed)
    with server.database.read() as db:
        expected = seen(view_of(db, plain, Index()), with_records=False)
        assert all(expected[-1])
        assert seen(view_of(db, padded, Index()), with_records=False) == expected


@pytest.mark.parametrize(
    ("room", "size"),
    [
        ("catalog._RECENT_TERMS", 20),
        ("postings_cache._BYTES", 5000),
        ("postings_cache._TERMS_IN_A_SNAPSHOT", 1),
        ("record_cache._BYTES", 5000),
        ("index._VIEWS_BYTES", 1500),
        ("index._CATALOGS_BYTES", 1000),
    ],
)
def test_an_index_that_outgrows_its_room_still_agrees(server, team, monkeypatch, room, size):
    monkeypatch.setattr(f"sinan.repository.{room}", size)
    chance, index = random.Random(0), Index()
    open_sessions(team)
    team["bob"]
    for count in (1, 1, 12, 1, 1):
        post(team, "one", [message(chance) for _ in range(count)])
        with server.database.read() as db:
            assert seen(view_of(db, team, index)) == seen(view_of(db, team, Index()))


def test_a_workspace_that_grows_takes_the_room_of_another(server, team, monkeypatch):
    monkeypatch.setattr("sinan.repository.index._CATALOGS_BYTES", 50_000)
    chance, index, other = random.Random(0), Index(), Team(server.http)

    def read(each, count):
        post(each, "one", [message(chance) for _ in range(count)])
        each["bob"]
        with server.database.read() as db:
            view_of(db, each, index)
        return len(index.cache._catalogs)

    assert [read(other, 1), read(team, 1), read(team, 100)] == [1, 2, 1]
