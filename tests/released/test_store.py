"""A store that a release wrote, and its export, must answer today as the release answered."""

import json
from itertools import product

import pytest

from tests.memory.agents import (
    SHARED,
    fetch,
    history,
    maintain,
    recalled,
    remember,
    texts,
    verdict,
)
from tests.released.answers import ask, differences, pinned
from tests.released.store import FIRST, LATER, imported, not_rebuilt, opened, rebuilt, years_later
from tests.released.workspace import GUARD, RETRIED, send_once
from tests.support.events import inbox
from tests.support.marks import slow
from tests.support.team import ok

MOST_SHOWN = 40
#: Where a release answered wrongly: what differs now, and why that is right.
CORRECTED = {
    FIRST: {
        "answer.body.blocks[<shrike1>].updated_by was None, and is '<shrike2>'": (
            "Bob later gave another value, and the release served the earlier one with no mark."
        ),
    },
}


def named(value):
    return getattr(value, "__name__", str(value))


def without_profile(answer, released):
    """A context now also brings a profile. Of that, only what the release served is compared."""
    if "blocks" in (body := answer.get("body") or {}):
        served = {block["id"] for block in released["body"]["blocks"]}
        body["blocks"] = [b for b in body["blocks"] if not b["in_profile"] or b["id"] in served]
    return answer


@pytest.mark.parametrize(
    ("release", "start"),
    [
        (FIRST, rebuilt),
        *slow(*product([FIRST], [not_rebuilt, imported, years_later])),
        *slow(*product(LATER, [rebuilt, not_rebuilt, imported, years_later])),
    ],
    ids=named,
)
def test_reads_are_answered_as_the_release_answered_them(release, start, tmp_path):
    asked = [read for read in release.lines("answers") if read["exported"] or start is not imported]
    assert compare(release, start, tmp_path, asked) == CORRECTED.get(release, {}).keys()


@pytest.mark.parametrize("release", LATER, ids=named)
def test_reads_of_what_the_first_release_lacked_are_answered_as_before(release, tmp_path):
    asked = [read for read in release.lines("answers") if read["quick"]]
    assert asked
    compare(release, rebuilt, tmp_path, asked)


def compare(release, start, folder, asked):
    """Fails if an answer differs. Returns the differences that are known corrections."""
    failures, corrected, known = [], set(), CORRECTED.get(release, {})
    with start(release, folder) as server:
        for read in asked:
            answer = ask(server.clients, release.held["ids"], read["request"])
            changes = list(differences(read["answer"], without_profile(answer, read["answer"])))
            corrected |= known.keys() & changes
            if found := [each for each in changes if each not in known]:
                caller, method, path, body = read["request"]
                request = f"{caller}: {method} {path} {body or ''}"
                failures.append("\n    ".join([request, *found[:5]]))
    if failures:
        summary = f"{len(failures)} of {len(asked)} answers differ."
        pytest.fail("\n".join([summary, *failures[:MOST_SHOWN]]), pytrace=False)
    return corrected


@pytest.mark.parametrize(
    ("release", "start"),
    [*product(LATER, [imported]), *slow(*product(LATER, [rebuilt]))],
    ids=named,
)
def test_an_export_has_all_that_the_releases_export_had(release, start, tmp_path):
    with start(release, tmp_path) as server:
        exported = server.clients["app"].v1("GET", "/export").raise_for_status().content
    _, *was = release.lines("export")
    _, *now = map(json.loads, exported.splitlines())

    assert list(differences(was, now, "export")) == []


def test_an_answer_may_gain_fields_and_change_in_no_other_way():
    item = {"id": "a", "state": "folded"}
    was = {"items": [item]}

    def found(*items):
        return list(differences(was, {"items": list(items), "new": 1}))

    assert found(item | {"links": []}) == []
    assert found(item | {"state": None}) == ["answer.items[a].state was 'folded', and is None"]
    assert found({"id": "a"}) == ["answer.items[a].state is missing"]
    assert found(item, {"id": "b"}) == ["answer.items had ['a'], and has ['a', 'b']"]


@pytest.fixture(scope="module", params=[FIRST, *slow(*LATER)], ids=named)
def release(request):
    return request.param


@pytest.fixture(scope="module", params=[opened, imported])
def store(release, request, tmp_path_factory):
    """No read has renewed what its peers rely on. Each test writes to cases of its own."""
    with request.param(release, tmp_path_factory.mktemp("released")) as server:
        # Reading his old events would serve Bob their memories again.
        whole_inbox = ["bob", "GET", "v1 /inbox", None]
        last = next(r["answer"] for r in release.lines("answers") if r["request"] == whole_inbox)
        server.place = {"after": last["body"]["cursor"]} if request.param is opened else {}
        yield server


@pytest.fixture
def ids(release):
    return release.held["ids"]


@pytest.fixture
def alice(store):
    return store.clients["alice"]


@pytest.fixture
def bob(store):
    return store.clients["bob"]


@pytest.fixture
def news(store, bob, ids):
    """Gives Bob's events since it was last called, as (type, text or label)."""

    def read():
        page = inbox(bob, **store.place)
        store.place = {"after": page["cursor"]} if page["cursor"] else {}
        return [
            (each["type"], each["text"] or label_of(ids, each["record_id"]))
            for each in page["events"]
        ]

    read()
    return read


def label_of(ids, id_):
    return next((label for label in ids if ids[label] == id_), id_)


@pytest.fixture
def old(ids):
    return lambda label: {"id": ids[label]}


@pytest.fixture
def state(ids):
    """Gives a memory's state and its successor's label, or None if the client finds no such."""

    def read(client, label):
        response = client.v1("GET", f"/records/{ids[label]}")
        if response.status_code == 404:
            return None
        memory = ok(response)
        return memory["state"], label_of(ids, memory["successor"])

    return read


@pytest.fixture
def share(ids):
    def change(client, label, visibility):
        ok(client.v1("PUT", f"/records/{ids[label]}/access", {"visibility": visibility}))

    return change


def test_an_override_continues_the_versions_and_carries_the_fields_on(alice, bob, news, ids):
    written = remember(alice, "heron port -> 6666", scope="env=prod", **SHARED)

    assert (written["outcome"], written["id"], written["version"]) == ("override", ids["heron1"], 4)
    assert news() == [("corrected", "heron port -> 6666")]
    assert history(bob, written) == [f"heron port -> {digit * 4}" for digit in "12346"]
    carried = GUARD | {"tags": ["net", "checked"], "entities": ["Gateway"], "importance": 0.9}
    assert fetch(bob, written).items() >= carried.items()


def test_a_version_that_was_private_stays_hidden_and_uncounted(alice, bob, old):
    assert remember(alice, "ibis budget -> 40", **SHARED)["version"] == 4

    assert fetch(bob, old("ibis1"))["version"] == 3
    assert history(bob, old("ibis1")) == [f"ibis budget -> {n}" for n in (20, 30, 40)]


def test_only_the_end_of_a_chain_can_be_superseded(alice, bob, news, ids):
    for label in ("kestrel1", "kestrel2", "petrel1", "raven1", "robin2"):
        again = {"summary": "too late", "supersedes": ids[label]}
        assert alice.v1("POST", "/memories", again).status_code == 409, label

    remember(alice, "kestrel vendor -> echo", supersedes=ids["kestrel3"])

    assert news() == [("corrected", "kestrel vendor -> echo")]
    chain = texts(ok(bob.v1("GET", f"/records/{ids['kestrel1']}/chain"))["items"])
    assert [text.split()[-1] for text in chain] == ["acme", "bolt", "core", "dyne", "echo"]
    assert verdict(bob, "kestrel vendor -> acme") == "contradicted"


def test_a_reader_corrects_a_correction_whose_author_was_erased(bob, ids, state):
    written = fetch(bob, remember(bob, "quail branch -> next", supersedes=ids["quail2"]))

    assert (written["owner_peer"], written["author"]) == ("alice", "bob")
    assert state(bob, "quail2") == ("superseded", written["id"])


def test_who_may_read_a_successor_decides_what_is_withdrawn(alice, bob, state, share):
    assert state(bob, "nightjar1") == state(bob, "rook1") == ("withdrawn", None)
    share(alice, "nightjar2", "workspace")
    share(alice, "rook2", "workspace")
    share(alice, "sparrow3", "private")

    assert state(bob, "nightjar1") == ("superseded", "nightjar2")
    assert state(bob, "rook1") == ("retracted", "rook2")
    assert state(bob, "sparrow1") == state(bob, "sparrow2") == ("withdrawn", None)


def test_erasing_a_successor_revives_nothing(alice, bob, news, ids, state):
    ok(alice.v1("DELETE", f"/records/{ids['lark4']}"))

    assert news() == [("withdrawn", "lark1")]  # he never read of its successor
    assert state(bob, "lark1") == state(alice, "lark3") == ("withdrawn", None)
    assert recalled(alice, "lark") == []


def test_whoever_was_served_a_duplicate_hears_of_its_survivor(alice, news, ids):
    remember(alice, "swift floor -> 14", **SHARED)
    assert news() == [("corrected", "swift floor -> 14")]

    remember(alice, "avocet dock -> 14", supersedes=ids["avocet3"])  # merged twice
    assert news() == [("corrected", "avocet dock -> 14")]


def test_what_was_folded_or_forgotten_can_be_restored(alice, bob, ids, state, release):
    # Later releases narrowed and erased two of these duplicates with their survivors.
    labels = ("tern2", "vireo2", "wren2", "kite1") if release == FIRST else ("tern2", "kite1")
    maintain(alice, "undemote", ids=[ids[label] for label in labels])

    assert [state(bob, label) for label in labels] == [("current", None)] * len(labels)
    assert recalled(bob, "wren") == (["wren cabinet -> 12"] if release == FIRST else [])


def test_erasing_a_summary_restores_its_episodes(alice, bob, ids, state):
    ok(alice.v1("DELETE", f"/records/{ids['egret4']}"))

    assert [state(bob, f"egret{n}") for n in (1, 2, 3, 4)] == [*[("current", None)] * 3, None]


def test_a_summary_follows_its_sources(alice, bob, ids, state, share):
    assert state(bob, "falcon4") is None
    share(alice, "falcon2", "workspace")
    assert state(bob, "falcon4") == ("current", None)

    ok(alice.v1("DELETE", f"/records/{ids['falcon1']}"))
    assert state(alice, "falcon4") is None


def test_an_episode_is_consolidated_once_and_corrected_with_its_copy(alice, bob, news, ids, state):
    assert maintain(alice, "consolidate", dry_run=False)["items"] == []

    written = remember(alice, "gannet failed inspection", supersedes=ids["gannet1"])

    assert news() == [("corrected", "gannet failed inspection")]
    assert state(bob, "gannet2") == ("superseded", written["id"])


def test_erasing_a_message_erases_the_clones_of_its_clones(alice, bob, ids):
    assert bob.search("nine").count("the ferry leaves at nine") == 3

    ok(alice.v1("DELETE", f"/records/{ids['ferry1']}"))

    assert "the ferry leaves at nine" not in bob.search("nine")


def test_a_subscription_still_matches(alice, news):
    alice.say("room", "the ferry is back")

    assert news() == [("matched", "the ferry is back")]


def test_new_peers_sessions_and_groups_take_over_no_old_rule(store, old, state):
    app = store.clients["app"]
    ok(app.v3("POST", "/sessions", {"id": "gone", "peers": {"erin": {}}}))
    ok(app.v1("PUT", "/groups/late", {"members": ["erin"]}))
    erin = app.naming("erin")

    assert state(erin, "puffin1") is state(erin, "pipit1") is None
    assert fetch(erin, old("quail2"))["author"] is None


# An export has no idempotency keys or webhooks.
@pytest.mark.parametrize("store", [opened], indirect=True)
def test_a_write_sent_again_is_answered_as_before(store, alice, release):
    for path, body in RETRIED.items():
        before, again = release.held["retried"][path], send_once(alice, path, body)
        assert list(differences(pinned(before), again)) == []


@pytest.mark.parametrize("store", [opened], indirect=True)
def test_an_undelivered_event_reaches_its_webhook(store):
    event = store.posted.get(timeout=60)

    assert (event["type"], event["text"]) == ("matched", "skua perch -> lighthouse")
