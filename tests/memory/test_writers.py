"""Batches, retries and writers that race."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.memory.agents import ago, current, fetch, history, ids, remember
from tests.support.team import ok


def batch(client, *memories, **options):
    return client.v1("POST", "/memories/batch", {"memories": memories}, **options)


def at_once(work, items):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(work, items))


def test_the_memories_of_a_batch_see_each_other(alice):
    said = ["端口 -> 80", "端口 -> 80", "端口 -> 81", "I like tea", "端口 -> 80"]

    items = ok(batch(alice, *({"summary": text} for text in said)))["items"]

    assert [item["outcome"] for item in items] == ["new", "none", "override", "new", "override"]
    assert current(alice) == ["I like tea", "端口 -> 80"]


def test_one_refusal_undoes_the_whole_batch(alice):
    remember(alice, "port -> 80")

    answer = batch(alice, {"summary": "port -> 81"}, {"summary": "x", "supersedes": ["missing"]})

    assert (answer.status_code, "memories[1]" in answer.text) == (404, True)
    assert current(alice) == ["port -> 80"]
    assert remember(alice, "port -> 82")["version"] == 2


def test_a_bad_scope_in_a_batch_is_named_by_position(alice):
    answer = batch(alice, {"summary": "port -> 81"}, {"summary": "x", "scope": "prod"})

    assert (answer.status_code, "memories[1]" in answer.text) == (422, True)


def test_a_batch_holds_up_to_a_hundred(alice):
    many = [{"summary": f"host{n} port -> {n}"} for n in range(101)]

    assert batch(alice, *many).status_code == 422
    assert len(set(ids(ok(batch(alice, *many[:100]))["items"]))) == 100


def test_a_retry_is_stored_once_and_gets_the_same_answer(alice, bob):
    once = {"headers": {"Idempotency-Key": "k1"}}
    two = {"summary": "billing port -> 80"}, {"summary": "billing owner -> Mei"}
    first = ok(batch(alice, *two, **once))

    assert ok(batch(alice, *two, **once)) == first
    assert fetch(alice, first["items"][0])["strength"] == 0
    assert batch(alice, two[0], **once).status_code == 409
    assert ids(ok(batch(bob, *two, **once))["items"]) != ids(first["items"])


def test_a_late_retry_does_not_bring_an_old_value_back(alice):
    def send(_):
        body, headers = {"summary": "port -> 80"}, {"Idempotency-Key": "k1"}
        return ok(alice.v1("POST", "/memories", body, headers=headers))

    answers = at_once(send, range(4))
    remember(alice, "port -> 81")

    assert answers == [send(0)] * 4
    assert current(alice) == ["port -> 81"]


@pytest.mark.parametrize("said", ["I like tea", "我喜欢喝茶"])
def test_eight_parallel_writes_make_one_memory(alice, said):
    written = at_once(lambda _: remember(alice, said), range(8))

    assert sorted(each["outcome"] for each in written) == ["new"] + ["none"] * 7
    assert current(alice) == [said]


def test_racing_overrides_each_get_a_version(alice):
    written = at_once(lambda n: remember(alice, f"port -> 808{n}"), range(8))

    assert sorted(each["version"] for each in written) == list(range(1, 9))
    assert (len(current(alice)), len(set(history(alice, written[0])))) == (1, 8)


def test_in_a_race_the_latest_value_ends_up_current(alice):
    written = at_once(lambda n: remember(alice, f"port -> 808{n}", occurred_at=ago(n)), range(8))

    assert history(alice, written[0]) == [f"port -> 808{n}" for n in reversed(range(8))]


def test_of_racing_corrections_one_wins(alice):
    body = {"summary": "Releases are automatic", "supersedes": [remember(alice, "By hand")["id"]]}

    answers = at_once(lambda _: alice.v1("POST", "/memories", body), range(4))

    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
