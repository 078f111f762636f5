import pytest

from tests.memory.agents import (
    PROVEN,
    SHARED,
    current,
    fetch,
    ids,
    maintain,
    recalled,
    remember,
    texts,
    verdict,
    verify,
)


def test_superseded_memories_point_at_their_successor(alice, bob):
    old = [remember(alice, text, **SHARED) for text in ("We deploy by hand", "发布需要三个人")]

    new = remember(alice, "Releases are automatic", supersedes=ids(old))

    assert (new["outcome"], new["superseded"]) == ("supersede", ids(old))
    assert [fetch(bob, each)["successor"] for each in old] == [new["id"]] * 2
    assert current(bob) == ["Releases are automatic"]
    assert verdict(bob, "发布需要三个人") == "contradicted"


def test_the_chain_of_corrections_leads_to_what_holds_now(alice):
    first = remember(alice, "We deploy by hand")
    second = remember(alice, "release tool -> Jenkins", supersedes=[first["id"]])
    remember(alice, "release tool -> Argo")

    answer = verify(alice, "We deploy by hand")

    assert (answer["verdict"], ids(answer["superseded_matches"])) == ("contradicted", [first["id"]])
    assert [(m["id"], m["version"]) for m in answer["contradicting"]] == [(second["id"], 2)]


def test_who_may_not_read_the_successor_sees_only_a_withdrawal(alice, bob):
    old = remember(alice, "billing port -> 8080", **SHARED)
    remember(alice, "billing port -> 9090", supersedes=[old["id"]], visibility="private")

    assert (fetch(bob, old)["state"], fetch(bob, old)["successor"]) == ("withdrawn", None)
    assert verdict(bob, "billing port -> 8080") == "unsubstantiated"


@pytest.mark.parametrize(
    ("said", "reason"),
    [("Mei owns the pager", "I misread the rota"), ("小梅负责值班", "看错了表格")],
)
def test_a_retracted_memory_supports_nothing_and_shows_why(alice, said, reason):
    old = remember(alice, said, **PROVEN)

    assert remember(alice, reason, retracts=old["id"])["retracted"] == [old["id"]]

    shown, answer = fetch(alice, old), verify(alice, said)
    assert (shown["state"], shown["retraction_reason"]) == ("retracted", reason)
    assert (answer["verdict"], reason in answer["note"]) == ("unsubstantiated", True)
    assert recalled(alice, said) == []


def test_a_retraction_that_repeats_the_claim_does_not_support_it(alice):
    old = remember(alice, "Mei owns the pager")
    remember(alice, "Mei owns the pager", retracts=[old["id"]])

    assert verdict(alice, "Mei owns the pager") == "unsubstantiated"
    assert alice.context("Who owns the pager?")["text"] == ""
    assert remember(alice, "Mei owns the pager")["outcome"] == "new"
    assert verdict(alice, "Mei owns the pager") == "substantiated"


def test_a_retraction_may_narrow_a_memory_to_its_true_scope(alice):
    old = remember(alice, "limit -> 30")
    remember(alice, "limit -> 30", scope="env=prod", retracts=[old["id"]])

    assert verdict(alice, "limit -> 30", scope="env=prod") == "substantiated"


@pytest.mark.parametrize("named", [0, 1])
@pytest.mark.parametrize(
    ("how", "right"), [("retracts", "unsubstantiated"), ("supersedes", "contradicted")]
)
def test_an_episode_and_its_consolidated_copy_are_corrected_together(alice, named, how, right):
    episode = remember(alice, "Mei restarted the queue", kind="episode")
    recalled(alice, "queue")
    pair = [episode, *maintain(alice, "consolidate", min_uses=1)["items"]]

    remember(alice, "The log was another team's", **{how: [pair[named]["id"]]})

    assert verdict(alice, "Mei restarted the queue") == right


def test_a_successor_inherits_neither_evidence_nor_a_guard(alice):
    guard = {"guard_trigger": "deploy on Friday", "guard_action": "Wait until Monday"}
    old = remember(alice, "Friday deploys are banned", **guard, **PROVEN)

    new = remember(alice, "Friday deploys are welcome", supersedes=[old["id"]])

    assert "Monday" not in alice.context("deploy on Friday")["text"]
    assert fetch(alice, new)["verify_result"] is None
    assert new["warnings"][0].startswith("guard_retired")


def test_a_reader_corrects_a_team_memory_which_keeps_its_owner_and_rule(team, alice, bob):
    old = remember(alice, "billing port -> 8080", allowed_peers=["bob"], editable_by="readers")

    new = fetch(alice, remember(bob, "billing port -> 9090", supersedes=[old["id"]]))

    assert (new["owner_peer"], new["author"], new["allowed_peers"]) == ("alice", "bob", ["bob"])
    assert texts(verify(alice, "billing port -> 8080")["contradicting"]) == [new["text"]]
    assert remember(bob, "Wrong host", retracts=[new["id"]])["retracted"] == [new["id"]]


@pytest.mark.parametrize("how", ["supersedes", "retracts"])
@pytest.mark.parametrize(
    ("rule", "fields", "status"),
    [
        (SHARED, {}, 403),
        ({"editable_by": "readers"}, {}, 404),
        ({"editable_by": "readers", "allowed_peers": ["bob"]}, SHARED, 403),
    ],
)
def test_other_corrections_of_a_teammate_are_refused(alice, bob, how, rule, fields, status):
    old = remember(alice, "billing port -> 8080", **rule)

    answer = bob.v1("POST", "/memories", {"summary": "It moved", how: [old["id"]]} | fields)

    assert (answer.status_code, current(alice)) == (status, ["billing port -> 8080"])


def test_a_successor_records_its_session_and_keeps_its_readers(team, alice):
    team.session("chat", "alice", "bob")
    old = remember(alice, "office -> Oslo")

    new = fetch(alice, remember(alice, "office -> Bern", supersedes=[old["id"]], session="chat"))

    assert (new["session"], new["visibility"]) == ("chat", "private")


@pytest.mark.parametrize(
    ("who", "session", "status"),
    [("alice", "chat", 200), ("alice", "other", 422), ("alice", "nil", 404), ("bob", "other", 403)],
)
def test_a_session_alone_gives_a_successor_no_other_readers(team, alice, bob, who, session, status):
    team.session("chat", "alice", "bob")
    team.session("other", "alice", "bob", "carol")
    rule = {"session": "chat", "visibility": "session", "editable_by": "readers"}
    old = remember(alice, "office -> Oslo", **rule)

    body = {"summary": "office -> Bern", "supersedes": [old["id"]], "session": session}
    answer = {"alice": alice, "bob": bob}[who].v1("POST", "/memories", body)

    assert answer.status_code == status
    assert current(alice) == ["office -> Bern" if status == 200 else "office -> Oslo"]


def test_correcting_twice_names_the_successor(alice):
    old = remember(alice, "We deploy by hand")
    new = remember(alice, "Releases are automatic", supersedes=[old["id"]])

    answer = alice.v1("POST", "/memories", {"summary": "Again", "supersedes": [old["id"]]})

    assert (answer.status_code, new["id"] in answer.text) == (409, True)
