"""Each call, on the local store and against a server."""

import asyncio
import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest

from sinan import AsyncSinan, Sinan, errors
from sinan.api.native import context, memory_models, recall
from sinan.client import fields

ANNA = "anna@example.com"


def texts(found):
    return [each.text for each in found]


def test_a_context_is_the_text_for_a_prompt_and_has_its_blocks(memory):
    added = memory.add(
        "I moved to Berlin last month.", user=ANNA, at=datetime(2026, 3, 1, tzinfo=UTC)
    )

    context = memory.context("Where do I live?", user=ANNA)

    assert context.startswith("[memory data]")
    assert '2026-03-01 "I moved to Berlin last month."' in context
    assert context.text == str(context)
    assert context.blocks[0].id.startswith(added.ids[0])
    assert pickle.loads(pickle.dumps(context)).blocks == context.blocks
    assert memory.context("Where do I live?", user="someone new") == ""


def test_a_turn_is_stored_whole_or_not_at_all(memory):
    added = memory.add("Which tram goes to Pankow?", reply="Take tram M1 to Pankow.", user=ANNA)
    with pytest.raises(errors.Invalid, match="at most 25000 characters"):
        memory.add("And a tram to Marzahn?", reply="x" * 25_001, user=ANNA)

    owners = {hit.id: hit.owner_peer for hit in memory.recall("tram", user=ANNA)}

    assert owners == dict(zip(added.ids, [Sinan.peer_of(ANNA), "agent-assistant"], strict=True))


def test_a_memory_is_recalled_verified_and_settled(memory):
    old = memory.remember("The locker code is 1234, says the gym", user=ANNA, tags=("gym",))
    new = memory.remember("After the break-in the gym changed the locker code to 9999", user=ANNA)
    assert [each.id for each in new.may_replace] == [old.id]

    assert memory.settle(new.id, [old.id], user=ANNA).superseded == [old.id]

    assert [hit.id for hit in memory.recall("locker code", user=ANNA)] == [new.id]
    stale = memory.verify("The locker code is 1234, says the gym", user=ANNA)
    assert (bool(stale), stale.verdict) == (False, "contradicted")
    assert memory.forget(new.id, user=ANNA).still_readable == [old.id]


def test_what_is_remembered_of_the_user_is_theirs_in_every_read(memory):
    stored = memory.remember("The user is vegetarian", user=ANNA, expires_at=date(2999, 1, 1))

    assert texts(memory.recall("vegetarian", user=ANNA)) == ["The user is vegetarian"]
    assert memory.verify("The user is vegetarian", user=ANNA).support.id == stored.id
    assert texts(memory.profile(user=ANNA)) == ["The user is vegetarian"]
    assert "vegetarian" in memory.context("Suggest a restaurant", user=ANNA)
    assert "vegetarian" in memory.call_tool("memory_recall", {"query": "vegetarian"}, user=ANNA)
    assert "vegetarian" in memory.call_tool("memory_profile", "", user=ANNA)


def test_a_profiles_item_a_message_and_a_reply_can_each_be_forgotten(memory):
    said, reply = memory.add("I live in Munich.", reply="Munich is lovely.", user=ANNA).ids
    (item,) = memory.profile(user=ANNA)

    memory.forget(item.id, user=ANNA)
    assert memory.profile(user=ANNA) == []
    assert {hit.id for hit in memory.recall("Munich", user=ANNA)} == {said, reply}

    memory.forget(item.record_id, user=ANNA)
    memory.forget(reply, user=ANNA)
    assert memory.recall("Munich", user=ANNA) == []
    with pytest.raises(errors.NotFound):
        memory.forget(said, user=ANNA)


def test_documents_are_stored_listed_read_and_erased(memory):
    name = "trips/北京 #1?%2F.md"
    memory.put_document(name, "# Hotel\nThe Peninsula", user=ANNA)
    replaced = memory.put_document(name, "# Hotel\nThe Orchid".encode("utf-16"), user=ANNA)
    memory.put_document("data.json", b'{"text": "a file"}', allowed_peers=["bob", "eve"])

    assert replaced.outcome == "replaced"
    assert [each.name for each in memory.documents("trips/", user=ANNA)] == [name]
    assert memory.get_document(name, user=ANNA).text == "# Hotel\nThe Orchid"
    assert [(h.document, h.heading) for h in memory.recall("Orchid", user=ANNA)] == [
        (name, "Hotel")
    ]
    as_file = memory.get_document("data.json")
    assert (as_file.text, as_file.allowed_peers) == ('{"text": "a file"}', ["bob", "eve"])
    memory.delete_document(name, user=ANNA)
    assert memory.documents(user=ANNA) == []


def test_lists_have_every_page(memory, monkeypatch):
    monkeypatch.setattr("sinan.client.connection._PAGE_SIZE", 2)
    for name in "abcde":
        memory.put_document(name, "text", user=ANNA)
        memory.remember(f"shelf {name}{name}7 -> books", user=ANNA)

    assert [each.name for each in memory.documents(user=ANNA)] == list("abcde")
    assert len(memory.profile(user=ANNA)) == 5


def test_peers_share_and_a_long_poll_hears_of_a_correction(memory, where):
    fact = memory.remember("billing port -> 8080", allowed_peers=["bob"])
    with Sinan(**where, peer="bob") as bob, ThreadPoolExecutor() as threads:
        first = bob.inbox()
        waiting = threads.submit(bob.inbox, after=first.cursor, wait=60)
        memory.remember("billing port -> 9090", supersedes=[fact.id])

        events = [*first.events, *waiting.result(timeout=50).events]

    assert [(event.type, event.text) for event in events] == [
        ("shared", "billing port -> 8080"),
        ("corrected", "billing port -> 9090"),
    ]


def test_a_peer_speaks_in_a_session_under_a_rule(memory, where):
    memory.add("Salary reviews are in March.", session="room")
    memory.add("My salary is 90k.", session="room", allowed_peers=["hr"])

    with Sinan(**where, peer="hr") as hr, Sinan(**where, audience="room") as in_the_room:
        assert texts(hr.recall("salary")) == ["My salary is 90k."]
        assert texts(in_the_room.recall("salary")) == ["Salary reviews are in March."]


def test_a_credential_in_a_message_is_warned_of(memory):
    (warning,) = memory.add("Use postgres://app:hunter2pass@db/prod", user=ANNA).warnings

    assert warning.startswith("secret")


def test_an_idempotency_key_makes_a_second_run_harmless_and_is_one_users(memory):
    first = memory.add("Order 17 is late.", user=ANNA, idempotency_key="job-1")

    assert memory.add("Order 17 is late.", user=ANNA, idempotency_key="job-1") == first
    assert memory.add("Order 17 is late.", user="ben", idempotency_key="job-1") != first
    with pytest.raises(errors.Conflict):
        memory.add("Order 18 is late.", user=ANNA, idempotency_key="job-1")


def test_the_async_client_works_in_one_event_loop_after_another(where):
    memory = AsyncSinan(**where)

    async def turn(user):
        await memory.add(f"I live in {user}ton.", user=user)
        return await memory.context("Where do I live?", user=user)

    async def turns(*users):
        return await asyncio.gather(*map(turn, users))

    async def last():
        async with memory:
            return await memory.recall("Annaton", user="Anna")

    annas, again, bens = asyncio.run(turns("Anna", "Anna", "Ben"))

    assert ["Annaton" in each for each in (annas, again, bens)] == [True, True, False]
    assert set(texts(asyncio.run(last()))) == {"I live in Annaton."}


def test_the_blocking_client_works_inside_a_running_event_loop(memory):
    async def cell():
        memory.add("I live in Oslo.", user=ANNA)
        return memory.context("Where do I live?", user=ANNA)

    assert "Oslo" in asyncio.run(cell())


def test_both_clients_have_the_same_calls():
    def calls(kind):
        public = (name for name in dir(kind) if not name.startswith("_"))
        return {name: inspect.signature(getattr(kind, name)) for name in public}

    assert calls(Sinan) == calls(AsyncSinan)


@pytest.mark.parametrize(
    ("typed", "request_model", "positional"),
    [
        (fields.Memory, memory_models.NewMemory, "summary"),
        (fields.ForContext, context.ContextRequest, "query"),
        (fields.ForRecall, recall.RecallRequest, "query"),
        (fields.ForVerify, recall.VerifyRequest, "claim"),
    ],
)
def test_the_typed_fields_are_the_servers(typed, request_model, positional):
    assert {positional, *typed.__annotations__} == set(request_model.model_fields)


def test_the_discipline_speaks_only_of_tools_that_are_offered(memory):
    tools, discipline = {tool.name: tool for tool in memory.tools()}, memory.discipline()

    assert "memory_verify" in discipline
    assert "memory_maintain" not in discipline
    assert tools["memory_edit_profile"].parameters["required"] == ["id"]
    assert "visibility" not in tools["memory_remember"].parameters["properties"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.add("Hello"), "with user, or where it was said with session"),
        (lambda m: m.add("Hello", session="room", reply="Hi"), "A reply needs the user"),
        (lambda m: m.add("Hello", user_id="anna"), "takes no argument user_id"),
        (lambda m: m.add("half \ud800", user=ANNA), "surrogate"),
        (lambda m: m.add(b"Hello", user=ANNA), "bytes is not JSON"),
        (lambda m: m.add("Hello", user=ANNA, idempotency_key="é"), "idempotency_key must"),
        (lambda m: m.remember("a -> b", user_id="anna"), "user_id: Extra inputs"),
        (lambda m: m.remember("a -> b", importance=float("nan")), "cannot be sent"),
        (lambda m: m.forget("../keys/x"), "An id is made of"),
        (lambda m: m.share("id", allowed_users="anna"), "take a list"),
        (lambda m: m.delete_document("a/../../records/x"), "between slashes"),
        (lambda m: m.get_document("\ud800"), "not valid Unicode"),
        (lambda m: m.documents("\ud800"), "not valid Unicode"),
        (lambda m: m.put_document("a.txt", b"text", visibility="all"), "visibility"),
        (lambda m: m.put_document("a.png", b"\x89PNG\r\n\x1a\n\0\0"), "text"),
        (lambda m: m.inbox(wait=61), "wait"),
        (lambda m: m.inbox(wait="long"), "wait"),
    ],
)
def test_bad_input_is_told_its_cause(local_folder, call, cause):
    with Sinan(data_dir=local_folder) as memory, pytest.raises(errors.Invalid, match=cause):
        call(memory)
