"""What a memory inherits is read only by those who may read where it came from."""

import pytest

from tests.memory.agents import SHARED, fetch, maintain, recall, recalled, remember, verify
from tests.support.events import heard, subscribe
from tests.support.marks import slow
from tests.support.team import ok
from tests.support.tools import use
from tests.support.traces import export, showing

OLD, NEW = "Dana status -> suspended", "Dana status -> active"
FIELDS = {"tags": ["misconduct", "违纪"], "entities": ["Heron Inquiry"]}
GUARD = {"guard_trigger": "granting misconduct access", "guard_action": "Ask Heron counsel"}
CHECK = {"verify_cmd": "grep misconduct cases.txt", "verify_result": "pass"}


def share(client, memory, **rule):
    answer = client.v1("PUT", f"/records/{memory['id']}/access", rule)
    ok(answer)
    return answer


def overridden(hr, rule):
    origin = remember(hr, OLD, **FIELDS, **GUARD, **rule)
    return origin, remember(hr, NEW, **rule)


def overridden_twice(hr, rule):
    origin, _ = overridden(hr, rule)
    return origin, remember(hr, "Dana status -> on leave", **rule)


def restated(hr, rule):
    origin, _ = overridden(hr, rule)
    return origin, remember(hr, NEW, detail="Back since Monday", **rule)


def superseded(hr, rule):
    origin = remember(hr, OLD, **FIELDS, **GUARD, **CHECK, **rule)
    return origin, remember(hr, NEW, supersedes=[origin["id"]])


def superseded_then_overridden(hr, rule):
    origin, _ = superseded(hr, rule)
    return origin, remember(hr, "Dana status -> on leave", **rule)


def merged(hr, rule):
    heir = remember(hr, NEW, **rule)
    origin = remember(hr, NEW, **FIELDS, **CHECK, allowed_peers=["ceo"])
    share(hr, origin, **rule)
    maintain(hr, "merge", ids=[heir["id"], origin["id"]], into=heir["id"], dry_run=False)
    return origin, heir


def consolidated(hr, rule):
    origin = remember(hr, OLD, **FIELDS, **rule)
    episode = remember(hr, NEW, kind="episode", supersedes=[origin["id"]])
    recall(hr, NEW)
    maintain(hr, "consolidate", min_uses=1)
    (copy,) = maintain(hr, "list", kind="semantic", include_retired=False)["items"]
    share(hr, copy, **SHARED)
    return origin, episode


def compressed(hr, rule):
    origin = remember(hr, OLD, **FIELDS, **rule)
    episodes = [remember(hr, "Dana came in on Monday", kind="episode", supersedes=[origin["id"]])]
    episodes += [
        remember(hr, f"Dana came in {n}", kind="episode", **rule) for n in ("late", "early")
    ]
    summary = maintain(hr, "compress", ids=[each["id"] for each in episodes], summary=NEW)
    for episode in episodes:
        share(hr, episode, **SHARED)
    return origin, summary


def assert_nothing_inherited(reader):
    assert any("Dana status" in text for text in recalled(reader, "Dana status"))
    for word in ("misconduct", "违纪", "Heron"):
        assert showing(reader, word, "Dana status") == []
        assert recalled(reader, word) == []
    assert recalled(reader, "Dana status", entities=["Heron Inquiry"]) == []
    assert reader.context(GUARD["guard_trigger"])["text"] == ""
    assert maintain(reader, "stats")["guards"] == 0


@pytest.mark.parametrize(
    "make",
    [
        overridden,
        *slow(overridden_twice, restated, superseded, superseded_then_overridden),
        *slow(merged, consolidated, compressed),
    ],
)
def test_a_widened_heir_shows_only_what_it_stated(team, make):
    hr, bob = team["hr"], team["bob"]
    subscribe(bob, "Heron Inquiry", "misconduct")
    _, heir = make(hr, {"visibility": "private"})

    share(hr, heir, **SHARED)

    assert heard(bob) == []
    assert_nothing_inherited(bob)
    assert "Heron Inquiry" in fetch(hr, heir)["entities"]


@pytest.mark.parametrize("erased", [False, True])
@pytest.mark.parametrize(
    "make", [superseded, *slow(superseded_then_overridden, merged, consolidated)]
)
def test_an_heir_loses_what_its_origin_takes_back(team, make, erased):
    hr, bob = team["hr"], team["bob"]
    origin, heir = make(hr, SHARED)
    assert fetch(bob, heir)["tags"] == FIELDS["tags"]

    if erased:
        ok(hr.v1("DELETE", f"/records/{origin['id']}"))
    else:
        share(hr, origin, visibility="private")

    assert_nothing_inherited(bob)
    assert ("misconduct" in export(team)) != erased


def test_the_owner_keeps_its_guard(team):
    hr = team["hr"]
    _, heir = overridden(hr, {})

    use(hr, "memory_share", id=heir["id"], **SHARED)

    assert 'Action: "Ask Heron counsel"' in hr.context(GUARD["guard_trigger"])["text"]
    assert_nothing_inherited(team["bob"])


def test_a_successor_written_for_more_readers_shows_them_only_what_it_stated(team):
    hr, bob = team["hr"], team["bob"]
    subscribe(bob, "Heron Inquiry")
    origin = remember(hr, OLD, scope="case=misconduct", source="Heron file", **FIELDS)

    heir = remember(hr, NEW, supersedes=[origin["id"]], **SHARED)

    assert any(warning.startswith("scope_dropped") for warning in heir["warnings"])
    assert heard(bob) == []
    assert_nothing_inherited(bob)


def test_an_inherited_scope_is_dropped_when_the_heir_is_widened(team):
    hr, bob = team["hr"], team["bob"]
    origin = remember(hr, OLD, scope="case=misconduct")
    heir = remember(hr, NEW, supersedes=[origin["id"]])

    assert share(hr, heir, **SHARED).headers["Sinan-Warning"].startswith("scope_dropped")

    assert_nothing_inherited(bob)
    assert verify(bob, NEW, scope="case=other")["verdict"] == "substantiated"


def test_a_chats_correction_that_is_widened_shows_no_more_than_it_stated(team):
    team.session("chat", "hr", "bot", closed=True)
    fields = FIELDS | {"scope": "case=misconduct", "editable_by": "readers"}
    origin = remember(team["hr"], OLD, allowed_peers=["bot"], **fields)
    heir = remember(team["bot"].heard_in("chat"), NEW, supersedes=[origin["id"]])

    share(team["bot"], heir, **SHARED)

    assert_nothing_inherited(team["bob"])
