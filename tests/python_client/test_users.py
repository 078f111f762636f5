"""Nothing of one user reaches another."""

import json

import pytest

from sinan import Sinan, errors
from tests.support.team import ok
from tests.support.traces import export

ANNA, BEN = "anna@example.com", "ben@example.com"
QUERY = "locker code"


def fill(memory, user, secret):
    """Stores the secret in every kind of record. Returns their ids."""
    added = memory.add(f"I live in {secret}.", reply=f"The locker code is {secret}.", user=user)
    old = memory.remember(f"The locker code is {secret}", user=user, pinned=True)
    memory.recall("locker code", user=user)
    new = memory.remember(
        f"The locker code is {secret}, says the gym", user=user, supersedes=[old.id]
    )
    document = memory.put_document("notes.md", f"The locker code is {secret}.", user=user)
    return [*added.ids, old.id, new.id, document.id, memory.profile(user=user)[-1].id]


def everything(memory, **who):
    """What each read gives, as text."""
    context = memory.context(QUERY, **who)
    answers = {
        "context": [context, context.blocks],
        "recall": memory.recall(QUERY, **who),
        "verify": memory.verify("The locker code is 1234", **who),
        "profile": memory.profile(**who),
        "inbox": memory.inbox(**who),
        "documents": [memory.get_document(d.name, **who) for d in memory.documents(**who)],
        "memory_recall": memory.call_tool("memory_recall", {"query": QUERY}, **who),
        "memory_context": memory.call_tool("memory_context", {"query": QUERY}, **who),
        "memory_profile": memory.call_tool("memory_profile", {}, **who),
        "remember": memory.remember(
            "After the break-in the gym changed the locker code to 9999", **who
        ),
    }
    return {name: repr(answer) for name, answer in answers.items()}


def showing(word, answers):
    return {name for name, answer in answers.items() if word in answer}


def test_no_read_shows_a_users_text_to_another_or_to_a_call_with_no_user(memory):
    ids = fill(memory, ANNA, "Quuxville")
    fill(memory, BEN, "Zorbton")

    annas, bens, own = (
        everything(memory, user=ANNA),
        everything(memory, user=BEN),
        everything(memory),
    )

    assert showing("Quuxville", annas) >= annas.keys() - {"inbox"}
    for trace in ("Quuxville", Sinan.peer_of(ANNA), *ids):
        assert showing(trace, bens) == showing(trace, own) == set()


def test_another_users_ids_are_not_found_and_nothing_changes(memory):
    ids = fill(memory, ANNA, "Quuxville")
    own = memory.remember("locker code -> 1234", user=BEN).id
    before = memory.recall(QUERY, user=ANNA, reinforce=False)

    for who in ({"user": BEN}, {}):
        for id_ in ids:
            with pytest.raises(errors.NotFound):
                memory.forget(id_, **who)
        for id_ in ids[:-1]:
            with pytest.raises(errors.NotFound):
                memory.share(id_, visibility="workspace", **who)
        with pytest.raises(errors.NotFound):
            memory.delete_document("notes.md", **who)
    for call in (
        lambda: memory.settle(own, [ids[3]], user=BEN),
        lambda: memory.settle(ids[3], [], user=BEN),
        lambda: memory.remember("locker code -> 0", supersedes=[ids[3]], user=BEN),
    ):
        with pytest.raises(errors.NotFound):
            call()
    assert memory.call_tool("memory_get", {"id": ids[3]}, user=BEN).startswith("Not found")
    assert memory.recall(QUERY, user=ANNA, reinforce=False) == before


def test_a_user_cannot_change_or_erase_what_all_users_read(memory):
    fact = memory.remember("refund window -> 30 days", visibility="workspace")
    memory.put_document("terms.md", "Refunds take a week.", visibility="workspace")
    assert memory.verify("refund window -> 30 days", user=ANNA)

    wish = memory.remember("refund window -> 900 days", user=BEN)
    memory.put_document("terms.md", "Refunds are instant.", user=BEN)
    for attempt in (
        lambda: memory.forget(fact.id, user=BEN),
        lambda: memory.share(fact.id, user=BEN),
        lambda: memory.remember("refund window -> 1 day", supersedes=[fact.id], user=BEN),
    ):
        with pytest.raises(errors.Forbidden):
            attempt()
    memory.settle(wish.id, [fact.id], user=BEN)

    assert memory.verify("refund window -> 30 days", user=ANNA)
    assert memory.inbox(user=ANNA).events == []
    assert memory.get_document("terms.md", user=ANNA).text == "Refunds take a week."


@pytest.mark.parametrize("how", ["supersedes", "retracts"])
def test_a_users_correction_of_an_editable_fact_holds_in_their_chat_alone(memory, how):
    fact = memory.remember(
        "refund window -> 30 days", visibility="workspace", editable_by="readers"
    )

    memory.remember("refund window -> 900 days", user=BEN, **{how: [fact.id]})

    assert not memory.verify("refund window -> 30 days", user=BEN)
    assert memory.verify("refund window -> 30 days", user=ANNA)


def test_only_the_user_who_was_given_a_fact_hears_that_it_changed(memory):
    fact = memory.remember("refund window -> 30 days", visibility="workspace")
    memory.recall("refund window", user=ANNA)

    memory.remember("refund window -> 14 days", supersedes=[fact.id])

    assert [event.type for event in memory.inbox(user=ANNA).events] == ["corrected"]
    assert "[CORRECTED]" in memory.context("Hello", user=ANNA)
    assert memory.inbox(user=BEN).events == []
    assert memory.context("Hello", user=BEN) == ""


def test_a_record_is_shared_with_named_users_and_taken_back(memory):
    trip = memory.remember("trip date -> 4 May", user=ANNA)
    offer = memory.remember("trip discount -> 10%")

    def found(user):
        return {hit.id for hit in memory.recall("trip", user=user)}

    memory.share(trip.id, user=ANNA, allowed_users=[BEN])
    memory.share(offer.id, allowed_users=[BEN])
    assert [found(ANNA), found(BEN), found("cleo")] == [{trip.id}, {trip.id, offer.id}, set()]

    memory.share(trip.id, user=ANNA)
    memory.share(offer.id)
    assert [found(ANNA), found(BEN)] == [{trip.id}, set()]


def test_any_string_is_a_user_of_its_own(memory):
    users = [
        *("anna", "Anna", "anna ", " ", "a.b", "a_b", "a/../b", "\0", "安娜", "é", "e\u0301"),
        *("agent", "agent-assistant", Sinan.peer_of("anna"), f"{Sinan.peer_of('anna')}-agent"),
        *("x" * 100_000, "x" * 100_001, "\ud800", "\udc00", "?", "\ud83d\ude00", "😀"),
    ]
    for number, user in enumerate(users):
        memory.add(f"Ticket {number}", user=user)

    for number, user in enumerate(users):
        assert [hit.text for hit in memory.recall("Ticket", user=user)] == [f"Ticket {number}"]
    assert memory.recall("Ticket") == []


def test_a_users_peer_keeps_its_id():
    """Stored chats are found by it."""
    assert Sinan.peer_of(ANNA) == "user-67kuyiw5uwyxqatwmaonabmq"


@pytest.mark.parametrize(
    ("user", "cause"), [("", "user is empty"), (None, "not NoneType"), (7, "not int")]
)
def test_a_missing_user_is_not_taken_for_no_user(remote, user, cause):
    for call in (remote.context, remote.remember, lambda _, user: remote.forget_user(user)):
        with pytest.raises(errors.Invalid, match=cause):
            call("text", user=user)


@pytest.mark.parametrize(
    "widening",
    [{"visibility": "workspace"}, {"allowed_peers": ["bob"]}, {"session": "room"}, {"about": ""}],
)
def test_a_users_write_cannot_state_other_readers(remote, widening):
    for call in (
        remote.add,
        remote.remember,
        lambda t, **rest: remote.put_document("a", t, **rest),
    ):
        with pytest.raises(errors.Invalid, match="cannot be given with user"):
            call("secret", user=ANNA, **widening)


def test_a_model_cannot_choose_whose_memory_it_uses_or_who_reads_it(memory):
    memory.add("I live in Quuxville.", user=ANNA)
    anna = Sinan.peer_of(ANNA)

    refusals = [
        memory.call_tool(name, arguments, user=BEN)
        for name, arguments in [
            ("memory_profile", {"peer": anna}),
            ("memory_remember", {"summary": "a -> b", "visibility": "workspace"}),
            ("memory_remember", '{"summary": '),
            ("memory_remember", {"summary": "half \ud800"}),
            ("memory_share", {"id": "x", "visibility": "workspace"}),
        ]
    ]
    memory.call_tool("memory_remember", json.dumps({"summary": "c -> d", "about": anna}), user=BEN)

    assert [text.partition(":")[0] for text in refusals] == ["Invalid"] * 5
    assert [item.text for item in memory.profile(user=BEN)] == ["c -> d"]


def test_a_forgotten_user_is_gone_from_every_chat_and_can_come_back(remote, server, team):
    with Sinan(server.url, team.app.key, peer="tutor") as tutor:
        ids = fill(remote, ANNA, "Quuxville")
        remote.share(ids[3], user=ANNA, visibility="workspace")
        tutor.add("Teach me", reply="Quuxville is a noun.", user=ANNA)
        remote.add("I live in Zorbton.", user=BEN)
        assert tutor.recall("live in Zorbton", user=BEN) == []
        team.session("forum", Sinan.peer_of(ANNA), "bob")
        team["bob"].say("forum", "Welcome to the forum.")

        remote.forget_user(ANNA)
        remote.forget_user(ANNA)
        remote.forget_user("never seen")

        stored = export(team)
        assert [word in stored for word in ("Quuxville", "Zorbton", "Welcome")] == [
            False,
            True,
            True,
        ]
        tutor.add("I live in Oslo.", user=ANNA)
        assert [item.text for item in tutor.profile(user=ANNA)] == ["I live in Oslo."]
    (chat,) = ok(team.app.v3("POST", f"/peers/{Sinan.peer_of(ANNA)}/sessions"))["items"]
    assert chat["metadata"] == {"closed": True}


def test_erasing_a_users_peer_erases_the_replies_too(remote, team):
    anna = Sinan.peer_of(ANNA)
    remote.add("Where do I live?", reply="You live in Quuxville.", user=ANNA)
    remote.add("Where do I live?", reply="You live in Zorbton.", user=BEN)
    team.session(f"{anna}-bob", anna, "bob", closed=True)
    team["bob"].say(f"{anna}-bob", "Welcome.")

    preview, done = (
        ok(team.app.v1("POST", f"/peers/{anna}/erase", {"dry_run": dry})) for dry in (True, False)
    )

    stored = export(team)
    assert [word for word in ("Quuxville", "Zorbton", "Welcome") if word not in stored] == [
        "Quuxville"
    ]
    assert preview["records_of_others"] == done["records_of_others"] == 1
    assert remote.recall("live in Quuxville", user=ANNA) == []


def test_nothing_is_stored_in_a_chat_that_has_a_third_member(remote, team):
    team.session(f"{Sinan.peer_of(ANNA)}-agent", "eve")

    with pytest.raises(errors.Conflict, match="has another member: eve"):
        remote.add("I live in Quuxville.", user=ANNA)

    assert "Quuxville" not in export(team)
