"""An index that another version of the analysis made is rebuilt while the server works."""

from contextlib import closing, contextmanager

import pytest
from sqlalchemy import select, update

from sinan import claims
from sinan.repository import index_version, reindexing, stale_records
from sinan.repository.tables import records
from sinan.store.tables import known_names, workspaces
from sinan.text import terms
from sinan.text.caching import TEXT_CACHES
from tests.memory.agents import SHARED, recall, remember
from tests.released import store as released
from tests.support.honcho_view import eventually
from tests.support.process import serve
from tests.support.rebuilds import rebuild_held_back, stale
from tests.support.stores import database_in, postgres_only
from tests.support.team import Team, ok, serving

NOTES = 60


def forget_analyses():
    for cache in TEXT_CACHES:
        cache.clear()


@contextmanager
def another_analysis(folder):
    """A server whose stemmer and synonyms are not today's. It keeps function words too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(terms, "_stem", lambda word: f"{word}x")
        patch.setattr(claims, "index_words", lambda _: ["outdated"])
        forget_analyses()
        try:
            with serving(folder) as server:
                yield server
        finally:
            forget_analyses()
    with closing(database_in(folder)) as database:
        database.write(lambda db: db.execute(update(workspaces).values(index_version="other")))
        database.write(lambda db: db.execute(update(known_names).values(head="other")))


def fill(team, notes=NOTES):
    for start in range(0, notes, NOTES):
        messages = [
            {"peer_id": "alice", "content": f"The ferry{n} of the harbour" + " is late" * (n % 4)}
            for n in range(start, start + NOTES)
        ]
        ok(team.app.v3("POST", "/sessions/room/messages", {"messages": messages}))
    team["alice"].say("room", "ask bob about the lighthouse")
    remember(team["bob"], "We purchased a crane", detail="From the shipyards.", **SHARED)
    team["alice"].say("room", "ask bob about the crane")
    return team


def index_of(folder, workspace):
    columns = records.c["text", "terms", "extra_terms", "term_count", "entities"]
    query = select(*columns).join(workspaces, workspaces.c.id == records.c.workspace_id)
    with closing(database_in(folder)) as database, database.read() as db:
        return sorted(map(str, db.execute(query.where(workspaces.c.name == workspace))))


def scores(client, query):
    return [(hit["text"], hit["score"]) for hit in recall(client, query)["hits"]]


def test_a_released_store_comes_to_hold_what_importing_its_export_gives(tmp_path_factory):
    old, new = tmp_path_factory.mktemp("old"), tmp_path_factory.mktemp("new")
    with released.rebuilt(released.FIRST, old), released.imported(released.FIRST, new):
        assert index_of(old, "harbour") == index_of(new, "harbour") != []


def test_a_rebuilt_workspace_is_as_a_new_one(tmp_path):
    with another_analysis(tmp_path) as server:
        old = fill(Team(server.http))
        remember(old["bob"], "The harbour dues are late", **SHARED)

    with rebuild_held_back(tmp_path) as database, serving(tmp_path) as server:
        new, bob = fill(Team(server.http)), old["bob"].on(server)
        remember(new["bob"], "The harbour dues are late", **SHARED)
        assert (stale(new.app), stale(old.app.on(server))) == (0, NOTES + 4)
        assert scores(bob, "shipyard") == []  # which also fills the caches

        def rebuild(db):
            (id_,) = stale_records.of_other_versions(db)
            index_version.adopt(db, id_)
            while stale_records.reindex_some(db, id_, claims.index_words):
                pass

        database.write(rebuild)

        assert index_of(tmp_path, old.workspace) == index_of(tmp_path, new.workspace)
        for query in ("shipyard", "late crane in the harbour"):
            assert scores(bob, query) == scores(new["bob"], query) != []


def test_it_goes_newest_first_and_leaves_new_records_alone(tmp_path):
    with another_analysis(tmp_path) as server:
        team = fill(Team(server.http))

    with rebuild_held_back(tmp_path) as database, serving(tmp_path) as server:
        app, alice = team.app.on(server), team["alice"].on(server)
        alice.say("room", "The tug is late")
        assert stale(app) == NOTES + 3
        assert alice.v1("GET", "/status").status_code == 403
        assert app.naming("alice").v1("GET", "/status").status_code == 403

        database.write(lambda db: stale_records.reindex_some(db, 1, claims.index_words))

        assert 0 < stale(app) < NOTES
        assert alice.search("lighthouse")[0] == "ask bob about the lighthouse"
        assert alice.search("tug")[0] == "The tug is late"

    with serving(tmp_path) as server:
        eventually(lambda: not stale(app.on(server)))
        assert alice.on(server).search("ferry0")[0] == "The ferry0 of the harbour"


def test_erasing_a_person_finds_mentions_that_are_not_yet_indexed_again(tmp_path):
    with another_analysis(tmp_path) as server:
        team = fill(Team(server.http))

    with rebuild_held_back(tmp_path), serving(tmp_path) as server:
        erased = ok(team.app.on(server).v1("POST", "/peers/bob/erase", {"mentions": True}))

    assert erased["records_of_others"] == 2


def test_a_workspace_that_fails_holds_up_no_other(tmp_path, monkeypatch):
    with another_analysis(tmp_path) as server:
        failing, other = fill(Team(server.http)), fill(Team(server.http))
    reindex = reindexing.reindex

    def fail_in_the_first(db, workspace_id, *rest, **options):
        assert workspace_id != 1
        reindex(db, workspace_id, *rest, **options)

    monkeypatch.setattr(reindexing, "reindex", fail_in_the_first)
    with serving(tmp_path) as server:
        eventually(lambda: not stale(other.app.on(server)))
        assert stale(failing.app.on(server)) == NOTES + 3


@pytest.mark.slow
def test_it_goes_on_after_kill_9(tmp_path):
    notes = 50 * NOTES
    with another_analysis(tmp_path) as server:
        old = fill(Team(server.http), notes)

    with serve(tmp_path) as process:
        eventually(lambda: stale(old.app.on(process)) < notes)
        left = stale(old.app.on(process))
    with rebuild_held_back(tmp_path), serving(tmp_path) as server:
        assert stale(old.app.on(server)) <= left
    with serving(tmp_path) as server:
        new = fill(Team(server.http), notes)
        eventually(lambda: not stale(old.app.on(server)))

    assert index_of(tmp_path, old.workspace) == index_of(tmp_path, new.workspace)


@postgres_only
def test_replicas_rebuild_a_store_once_while_both_take_writes(tmp_path):
    with another_analysis(tmp_path) as server:
        old = fill(Team(server.http), 5 * NOTES)

    with serving(tmp_path) as one, serving(tmp_path) as other:
        left = []

        def is_done():
            for server in (one, other):
                old["alice"].on(server).say("room", "The tug is late")
                left.append(stale(old.app.on(server)))
            return not left[-1]

        eventually(is_done)
        assert left == sorted(left, reverse=True)
        for server in (one, other):
            assert old["alice"].on(server).search("ferry0")[0] == "The ferry0 of the harbour"
