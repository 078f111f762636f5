"""A store that the release wrote, and its export, must answer today as the release answered."""

import json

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
from tests.released.store import held, imported, not_rebuilt, opened, rebuilt, unpacked
from tests.released.workspace import GUARD, RETRIED, send_once
from tests.support.events import inbox
from tests.support.marks import slow
from tests.support.team import ok

IDS = held()["ids"]
LABELS = {id_: label for label, id_ in IDS.items()}
MOST_SHOWN = 40
#: Where the release answered wrongly: what differs now, and why that is right.
CORRECTED = {
    "answer.body.blocks[<shrike1>].updated_by was None, and is '<shrike2>'": (
        "Bob later gave another value, and the release served the earlier one with no mark."
    ),
}


def reads():
    return map(json.loads, unpacked("answers.jsonl").splitlines())


def without_profile(answer, released):
    """A context now also brings a profile. Of that, only what the release served is compared."""
    if "blocks" in (body := answer.get("body") or {}):
        served = {block["id"] for block in released["body"]["blocks"]}
        body["blocks"] = [b for b in body["blocks"] if not b["in_profile"] or b["id"] in served]
    return answer


@pytest.mark.parametrize("start", [rebuilt, not_rebuilt, *slow(imported)])
def test_reads_are_answered_as_the_release_answered_them(start, tmp_path):
    asked = [read for read in reads() if read["exported"] or start is not imported]
    failures, corrected = [], set()
    with start(tmp_path) as server:
        for read in asked:
            answer = ask(server.clients, IDS, read["request"])
            changes = list(differences(read["answer"], without_profile(answer, read["answer"])))
            corrected |= CORRECTED.keys() & changes
            if found := [each for each in changes if each not in CORRECTED]:
                caller, method, path, body = read["request"]
                request = f"{caller}: {method} {path} {body or ''}"
                failures.append("\n    ".join([request, *found[:5]]))
    if failures:
        summary = f"{len(failures)} of {len(asked)} answers differ."
        pytest.fail("\n".join([summary, *failures[:MOST_SHOWN]]), pytrace=False)
    assert corrected == CORRECTED.keys()


def test_an_answer_may_gain_fields_and_change_in_no_other_way():
    item = {"id": "a", "state": "folded"}
    was = {"items": [item]}

    def found(*items):
        return list(differences(was, {"items": list(items), "new": 1}))

    assert found(item | {"links": []}) == []
    assert found(item | {"state": None}) == ["answer.items[a].state was 'folded', and is None"]
    assert found({"id": "a"}) == ["answer.items[a].state is missing"]
    assert found(item, {"id": "b"}) == ["answer.items had ['a'], and has ['a', 'b']"]


@pytest.fixture(scope="module", params=[opened, imported])
def store(request, tmp_path_factory):
    """No read has renewed what its peers rely on. Each test writes to cases of its own."""
    with request.param(tmp_path_factory.mktemp("released")) as server:
        # Reading his old events would serve Bob their memories again.
        whole_inbox = ["bob", "GET", "v1 /inbox", None]
        last = next(read["answer"] for read in reads() if read["request"] == whole_inbox)
        server.place = {"after": last["body"]["cursor"]} if request.param is opened else {}
        yield server


@pytest.fixture
def alice(store):
    return store.clients["alice"]


@pytest.fixture
def bob(store):
    return store.clients["bob"]


@pytest.fixture
def news(store, bob):
    """Gives Bob's events since it was last called, as (type, text or label)."""

    def read():
        page = inbox(bob, **store.place)
        store.place = {"after": page["cursor"]} if page["cursor"] else {}
        return [
            (each["type"], each["text"] or LABELS[each["record_id"]]) for each in page["events"]
        ]

    read()
    return read


def old(label):
    return {"id": IDS[label]}


def state(client, label):
    """Its state and its successor's label, or None if the client finds no such memory."""
    response = client.v1("GET", f"/records/{IDS[label]}")
    if response.status_code == 404:
        return None
    memory = ok(response)
    return memory["state"], LABELS.get(memory["successor"], memory["successor"])


def share(client, label, visibility):
    ok(client.v1("PUT", f"/records/{IDS[label]}/access", {"visibility": visibility}))


def test_an_override_continues_the_versions_and_carries_the_fields_on(alice, bob, news):
    written = remember(alice, "heron port -> 6666", scope="env=prod", **SHARED)

    assert (written["outcome"], written["id"], written["version"]) == ("override", IDS["heron1"], 4)
    assert news() == [("corrected", "heron port -> 6666")]
    assert history(bob, written) == [f"heron port -> {digit * 4}" for digit in "12346"]
    carried = GUARD | {"tags": ["net", "checked"], "entities": ["Gateway"], "importance": 0.9}
    assert fetch(bob, written).items() >= carried.items()


def test_a_version_that_was_private_stays_hidden_and_uncounted(alice, bob):
    assert remember(alice, "ibis budget -> 40", **SHARED)["version"] == 4

    assert fetch(bob, old("ibis1"))["version"] == 3
    assert history(bob, old("ibis1")) == [f"ibis budget -> {n}" for n in (20, 30, 40)]


def test_only_the_end_of_a_chain_can_be_superseded(alice, bob, news):
    for label in ("kestrel1", "kestrel2", "petrel1", "raven1", "robin2"):
        again = {"summary": "too late", "supersedes": IDS[label]}
        assert alice.v1("POST", "/memories", again).status_code == 409, label

    remember(alice, "kestrel vendor -> echo", supersedes=IDS["kestrel3"])

    assert news() == [("corrected", "kestrel vendor -> echo")]
    chain = texts(ok(bob.v1("GET", f"/records/{IDS['kestrel1']}/chain"))["items"])
    assert [text.split()[-1] for text in chain] == ["acme", "bolt", "core", "dyne", "echo"]
    assert verdict(bob, "kestrel vendor -> acme") == "contradicted"


def test_a_reader_corrects_a_correction_whose_author_was_erased(bob):
    written = fetch(bob, remember(bob, "quail branch -> next", supersedes=IDS["quail2"]))

    assert (written["owner_peer"], written["author"]) == ("alice", "bob")
    assert state(bob, "quail2") == ("superseded", written["id"])


def test_who_may_read_a_successor_decides_what_is_withdrawn(alice, bob):
    assert state(bob, "nightjar1") == state(bob, "rook1") == ("withdrawn", None)
    share(alice, "nightjar2", "workspace")
    share(alice, "rook2", "workspace")
    share(alice, "sparrow3", "private")

    assert state(bob, "nightjar1") == ("superseded", "nightjar2")
    assert state(bob, "rook1") == ("retracted", "rook2")
    assert state(bob, "sparrow1") == state(bob, "sparrow2") == ("withdrawn", None)


def test_erasing_a_successor_revives_nothing(alice, bob, news):
    ok(alice.v1("DELETE", f"/records/{IDS['lark4']}"))

    assert news() == [("withdrawn", "lark1")]  # he never read of its successor
    assert state(bob, "lark1") == state(alice, "lark3") == ("withdrawn", None)
    assert recalled(alice, "lark") == []


def test_whoever_was_served_a_duplicate_hears_of_its_survivor(alice, news):
    remember(alice, "swift floor -> 14", **SHARED)
    assert news() == [("corrected", "swift floor -> 14")]

    remember(alice, "avocet dock -> 14", supersedes=IDS["avocet3"])  # merged twice
    assert news() == [("corrected", "avocet dock -> 14")]


def test_what_was_folded_or_forgotten_can_be_restored(alice, bob):
    labels = ("tern2", "vireo2", "wren2", "kite1")
    maintain(alice, "undemote", ids=[IDS[label] for label in labels])

    assert [state(bob, label) for label in labels] == [("current", None)] * len(labels)
    assert recalled(bob, "wren") == ["wren cabinet -> 12"]


def test_erasing_a_summary_restores_its_episodes(alice, bob):
    ok(alice.v1("DELETE", f"/records/{IDS['egret4']}"))

    assert [state(bob, f"egret{n}") for n in (1, 2, 3, 4)] == [*[("current", None)] * 3, None]


def test_a_summary_follows_its_sources(alice, bob):
    assert state(bob, "falcon4") is None
    share(alice, "falcon2", "workspace")
    assert state(bob, "falcon4") == ("current", None)

    ok(alice.v1("DELETE", f"/records/{IDS['falcon1']}"))
    assert state(alice, "falcon4") is None


def test_an_episode_is_consolidated_once_and_corrected_with_its_copy(alice, bob, news):
    assert maintain(alice, "consolidate", dry_run=False)["items"] == []

    written = remember(alice, "gannet failed inspection", supersedes=IDS["gannet1"])

    assert news() == [("corrected", "gannet failed inspection")]
    assert state(bob, "gannet2") == ("superseded", written["id"])


def test_erasing_a_message_erases_the_clones_of_its_clones(alice, bob):
    assert bob.search("nine").count("the ferry leaves at nine") == 3

    ok(alice.v1("DELETE", f"/records/{IDS['ferry1']}"))

    assert "the ferry leaves at nine" not in bob.search("nine")


def test_a_subscription_still_matches(alice, news):
    alice.say("room", "the ferry is back")

    assert news() == [("matched", "the ferry is back")]


def test_new_peers_sessions_and_groups_take_over_no_old_rule(store):
    app = store.clients["app"]
    ok(app.v3("POST", "/sessions", {"id": "gone", "peers": {"erin": {}}}))
    ok(app.v1("PUT", "/groups/late", {"members": ["erin"]}))
    erin = app.naming("erin")

    assert state(erin, "puffin1") is state(erin, "pipit1") is None
    assert fetch(erin, old("quail2"))["author"] is None


# An export has no idempotency keys or webhooks.
@pytest.mark.parametrize("store", [opened], indirect=True)
def test_a_write_sent_again_is_answered_as_before(store, alice):
    for path, body in RETRIED.items():
        before, again = held()["retried"][path], send_once(alice, path, body)
        assert list(differences(pinned(before), again)) == []


@pytest.mark.parametrize("store", [opened], indirect=True)
def test_an_undelivered_event_reaches_its_webhook(store):
    event = store.posted.get(timeout=60)

    assert (event["type"], event["text"]) == ("matched", "skua perch -> lighthouse")
