"""What the tools tell a model about memories that may be out of date."""

from tests.memory.agents import SHARED, ids, remember
from tests.memory.test_updates import NEW, OLD
from tests.support.team import ok
from tests.support.tools import data, rpc, use


def advice(result):
    return result.partition("[/memory data]")[2].strip()


def test_the_writer_is_told_which_call_settles_it(team):
    alice = team["alice"]
    first, second = (use(alice, "memory_remember", summary=each) for each in (OLD, NEW))
    old, new = data(first), data(second)

    assert (advice(first), "may_replace" in old) == ("", False)
    assert [(each["id"], each["text"]) for each in new["may_replace"]] == [(old["id"], OLD)]
    assert f"Call memory_settle now, with `id` {new['id']} and in `replaces`" in advice(second)
    assert "requests" not in advice(second)

    settled = data(use(alice, "memory_settle", id=new["id"], replaces=[old["id"]]))
    assert settled == {"id": new["id"], "superseded": [old["id"]]}
    assert ids(data(use(alice, "memory_recall", query=OLD))["hits"]) == [new["id"]]


def test_the_discipline_teaches_it(team):
    hello = {"capabilities": {}, "clientInfo": {"name": "host", "version": "1"}}
    answer = ok(rpc(team["alice"], "initialize", protocolVersion="2025-06-18", **hello))
    taught = answer["result"]["instructions"]
    assert all(
        name in taught for name in ("may_replace", "memory_settle", "updated_by", "evidence")
    )


def test_every_tool_that_serves_the_earlier_marks_it(team):
    old, new = remember(team["alice"], OLD, **SHARED), remember(team["bob"], NEW, **SHARED)
    carol = team["carol"]
    recalled = use(carol, "memory_recall", query=OLD)
    checked = use(carol, "memory_verify", claim=OLD)

    for found in (
        data(recalled)["hits"],
        data(checked)["evidence"][::-1],
        data(use(carol, "memory_maintain", action="list"))["items"],
        [data(use(carol, "memory_get", id=each["id"])) for each in (new, old)],
    ):
        assert [(each["text"], each.get("updated_by")) for each in found] == [
            (NEW, None),
            (OLD, new["id"]),
        ]
    assert "go by that later one" in advice(recalled)
    undecided = use(carol, "memory_verify", claim="Each API key is throttled by the gateway")
    assert advice(undecided).startswith("Read `evidence`")
    later, earlier = use(carol, "memory_context", query=OLD).splitlines()[2:4]
    assert (NEW in later, OLD in earlier, "MAY BE OUTDATED" in earlier) == (True, True, True)
