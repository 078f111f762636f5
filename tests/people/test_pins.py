"""Memories that are in every context of their readers."""

from tests.memory.agents import age, fetch, maintain, remember
from tests.people.profiles import served
from tests.support.team import ok

RULE = "Never deploy on a Friday"
SHARED = {"visibility": "workspace", "pinned": True}


def test_a_pin_is_in_every_context_of_its_readers_within_its_scope(team):
    remember(team["alice"], RULE, **SHARED)
    remember(team["alice"], "Use tabs", scope="repo=old", **SHARED)
    remember(team["alice"], "Call me Al", pinned=True)
    ok(team.app.v1("PUT", "/peers/gus/access", {"guest": True}))
    assert (
        served(team["bob"], scope="repo=new") == served(team["bob"], "", scope="repo=new") == [RULE]
    )
    assert sorted(served(team["bob"], scope="repo=old")) == [RULE, "Use tabs"]
    assert served(team["bob"], "Can we deploy on Friday?", scope="repo=new") == [RULE]
    assert "Call me Al" in served(team["alice"])
    assert served(team["gus"]) == []


def test_saying_it_again_pins_or_unpins_it(team):
    alice = team["alice"]
    for pinned, expected in [(None, []), (True, [RULE]), (None, [RULE]), (False, [])]:
        remember(alice, RULE, pinned=pinned)
        assert served(alice) == expected


def test_a_new_value_stays_pinned_and_a_retraction_does_not(team):
    alice = team["alice"]
    remember(alice, "review quorum -> 1", **SHARED)
    id_ = remember(alice, "review quorum -> 2", visibility="workspace")["id"]
    assert served(team["bob"]) == ["review quorum -> 2"]
    id_ = remember(alice, "Any senior may approve alone", supersedes=id_)["id"]
    assert served(team["carol"]) == ["Any senior may approve alone"]
    remember(alice, "Wrong, sorry", retracts=id_)
    assert served(team["dave"]) == []


def test_a_pin_follows_what_may_update_it(team):
    old = remember(
        team["alice"], "The web app uses npm", occurred_at="2026-01-01T00:00:00Z", **SHARED
    )
    new = remember(team["bob"], "Migrated the web app from npm to pnpm", visibility="workspace")
    blocks = team["carol"].context("Any plans?")["blocks"]
    assert [(b["id"], b["updated_by"]) for b in blocks] == [
        (new["id"], None),
        (old["id"], new["id"]),
    ]


def test_one_authors_pins_crowd_out_neither_another_nor_the_answer(team):
    remember(team["alice"], RULE, **SHARED)
    remember(team["alice"], "The boiler code is 7731", visibility="workspace")
    flood = [{"summary": f"Walrus{n} eats pelican{n} daily", "importance": 1} for n in range(60)]
    ok(team["eve"].v1("POST", "/memories/batch", {"memories": [each | SHARED for each in flood]}))
    context = team["bob"].context("What is the boiler code?", tokens=600)
    assert RULE in context["text"]
    assert "7731" in context["text"]
    assert context["tokens"] < 300
    assert any(each.startswith("pinned: ") for each in context["warnings"])


def test_a_pin_is_never_forgotten_for_lying_idle(server, team):
    alice = team["alice"]
    pinned = remember(alice, RULE, importance=0.1, pinned=True)
    idle = remember(alice, "Lunch is at noon", importance=0.1)
    for written in (pinned, idle):
        age(server, written, days=400)
    assert [each["id"] for each in maintain(alice, "forget")["forgotten"]] == [idle["id"]]


def test_a_new_value_from_a_second_direct_chat_stays_pinned(team, bot):
    remember(bot.heard_in("anna-1"), "reply language -> German", pinned=True)
    team.session("anna-2", "bot", "anna", closed=True)
    made = remember(bot.heard_in("anna-2"), "reply language -> French")
    assert (made["outcome"], fetch(bot, made)["pinned"]) == ("supersede", True)
