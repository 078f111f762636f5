import pytest

from tests.memory.agents import (
    PROVEN,
    SHARED,
    ago,
    current,
    fetch,
    history,
    ids,
    maintain,
    recalled,
    remember,
    verdict,
)
from tests.support.team import ok


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("billing database -> Postgres", "billing database -> MySQL"),
        ("计费数据库 -> Postgres", "计费数据库 -> MySQL"),
        ("The deadline is 3 March", "The deadline is 4 March"),
        ("截止日期是3月3日", "截止日期是3月4日"),
        ("Mei lives in Berlin", "Mei now lives in Lisbon"),
        ("Mei works at Acme", "Mei no longer works at Acme"),
        ("缓存过期时间是30秒", "缓存过期时间改为60秒"),
        ("release ticket -> D-387", "release ticket -> D-388"),
    ],
)
def test_another_value_is_the_next_version(alice, old, new):
    first, second = remember(alice, old), remember(alice, new)

    assert (first["outcome"], first["version"]) == ("new", 1)
    assert (second["outcome"], second["id"], second["version"]) == ("override", first["id"], 2)
    assert current(alice) == [new]
    assert history(alice, first) == [old, new]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Mei is an engineer at Acme", "Mei administers Acme's Git organisation"),
        ("Mei is allergic to penicillin", "Mei is allergic to latex"),
        ("小梅对青霉素过敏", "小梅对乳胶过敏"),
        ("I like tea", "I like coffee"),
        ("billing port -> 8080", "search port -> 8080"),
        ("billing port -> 8080", "billing owner -> Mei"),
        ("D-387 status -> open", "D-388 status -> closed"),
        ("计费服务端口 -> 8080", "搜索服务端口 -> 9090"),
    ],
)
def test_an_unrelated_fact_is_never_retired(alice, one, other):
    remember(alice, one, entities=["Acme"])

    assert remember(alice, other, entities=["Acme"])["outcome"] == "new"
    assert current(alice) == sorted([one, other])


@pytest.mark.parametrize(
    ("said", "again"), [("I like tea", "i like tea."), ("我喜欢喝茶", "我喜欢喝茶。")]
)
def test_a_restatement_strengthens_and_takes_new_evidence(alice, said, again):
    first = remember(alice, said, detail="green", tags=["drinks"])
    second = remember(alice, again, detail="no sugar", **PROVEN)

    kept = fetch(alice, first)
    assert (second["outcome"], second["id"], second["version"]) == ("none", first["id"], 1)
    assert (kept["evidence_fresh"], kept["strength"], kept["tags"]) == (True, 0.01, ["drinks"])
    assert kept["detail"] == "green\n\nno sugar"


def test_tags_and_entities_keep_their_order_from_version_to_version(alice):
    for number, (tag, entity) in enumerate({"net": "Wharf", "checked": "Crane"}.items()):
        remember(alice, f"gateway port -> {number}")
        remember(alice, f"gateway port -> {number}", tags=[tag], entities=[entity])

    latest = fetch(alice, remember(alice, "gateway port -> 2"))

    assert (latest["tags"], latest["entities"]) == (["net", "checked"], ["Wharf", "Crane"])


def test_an_episode_that_restates_a_fact_merges_into_it(alice):
    fact = remember(alice, "The cache is warmed at dawn")
    episode = remember(alice, "The cache is warmed at dawn", kind="episode")

    assert (episode["outcome"], episode["id"]) == ("merge", fact["id"])
    assert (fetch(alice, fact)["kind"], fetch(alice, fact)["strength"]) == ("semantic", 0.01)


@pytest.mark.parametrize(
    ("fields", "importance"),
    [
        ({}, 0.7),
        ({"confidence": "medium"}, 0.5),
        ({"confidence": "low"}, 0.35),
        ({"confidence": "speculative"}, 0.2),
        ({"confidence": "high", "importance": 0}, 0),
    ],
)
def test_confidence_gives_the_default_importance(alice, fields, importance):
    assert fetch(alice, remember(alice, "I like tea", **fields))["importance"] == importance


@pytest.mark.parametrize(("stated", "importance"), [(None, 0.7), (0.9, 0.9)])
def test_a_new_value_keeps_a_stated_importance_but_not_the_old_doubt(alice, stated, importance):
    remember(alice, "port -> 80", confidence="speculative", importance=stated)

    new = fetch(alice, remember(alice, "port -> 81"))

    assert (new["version"], new["confidence"], new["importance"]) == (2, "high", importance)


def test_a_late_old_value_goes_to_history(alice):
    first = remember(alice, "office -> Berlin", occurred_at=ago(30))
    remember(alice, "office -> Lisbon", occurred_at=ago(10))
    late = remember(alice, "office -> Oslo", occurred_at=ago(20))

    assert (late["outcome"], late["id"], late["version"]) == ("none", first["id"], 2)
    assert history(alice, first) == ["office -> Berlin", "office -> Oslo", "office -> Lisbon"]
    assert [recalled(alice, "office", as_of=ago(days)) for days in (35, 25, 15, 5)] == [
        [],
        ["office -> Berlin"],
        ["office -> Oslo"],
        ["office -> Lisbon"],
    ]


@pytest.mark.parametrize("then", [[], ["office -> Lisbon"]])
def test_a_late_value_holds_alone_until_the_restatement_that_followed_it(alice, then):
    for days, city in ((30, "Berlin"), (10, "Berlin"), (20, "Oslo")):
        remember(alice, f"office -> {city}", occurred_at=ago(days))
    for summary in then:
        remember(alice, summary)

    assert [recalled(alice, "office", as_of=ago(days)) for days in (25, 15, 5)] == [
        ["office -> Berlin"],
        ["office -> Oslo"],
        ["office -> Berlin"],
    ]
    assert verdict(alice, "office -> Berlin", as_of=ago(15)) == "contradicted"


def test_a_time_in_the_future_counts_as_now(alice):
    remember(alice, "office -> Berlin", occurred_at=ago(-400))

    assert remember(alice, "office -> Lisbon")["outcome"] == "override"


def test_a_value_may_come_back(alice):
    written = [remember(alice, f"office -> {city}") for city in ("Berlin", "Oslo", "Berlin")]

    assert [each["version"] for each in written] == [1, 2, 3]
    assert verdict(alice, "office -> Berlin") == "substantiated"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("env=prod", "env=dev"),
        ("env=prod", None),
        (None, "env=prod"),
        ("人群=成年男性", "人群＝成年女性"),
    ],
)
def test_other_premises_live_side_by_side(alice, one, other):
    first = remember(alice, "limit -> 30", scope=one)
    second = remember(alice, "limit -> 20", scope=other)

    assert (second["outcome"], ids(second["scope_only_matches"])) == ("new", [first["id"]])
    assert second["neighbours"] == []


def test_one_scope_may_be_spelled_in_many_ways(alice):
    remember(alice, "limit -> 30", scope="ENV ＝ Prod；region：eu")

    second = remember(alice, "limit -> 20", scope={"region": "EU", "env": "prod"})
    assert second["outcome"] == "override"


def test_neighbours_are_the_three_nearest_and_only_a_conflict_is_marked(alice, bob):
    for fact in ("owner -> Mei", "language -> Go", "region -> eu", "queue -> Kafka"):
        remember(bob, f"billing {fact}", **SHARED)
    theirs = remember(bob, "billing port -> 8080", **SHARED)

    mine = remember(alice, "billing port -> 9090", **SHARED)

    assert (mine["outcome"], fetch(bob, theirs)["text"]) == ("new", "billing port -> 8080")
    assert [neighbour["conflict"] for neighbour in mine["neighbours"]] == [True, False, False]
    assert mine["neighbours"][0]["id"] == theirs["id"]


def test_ones_own_memory_shared_differently_stays_with_a_warning(alice):
    shared = remember(alice, "billing port -> 8080", **SHARED)
    private = remember(alice, "billing port -> 9090")

    assert (private["outcome"], fetch(alice, shared)["state"]) == ("new", "current")
    assert private["warnings"][0].startswith("stale_shared")


def test_fresh_evidence_shields_from_an_unproven_value(alice):
    proven = remember(alice, "billing port -> 8080", **PROVEN, verified_at=ago(29))
    unproven = remember(alice, "billing port -> 9090")

    assert (unproven["outcome"], unproven["warnings"][0][:8]) == ("new", "shielded")
    assert (ids(unproven["neighbours"]), fetch(alice, proven)["version"]) == ([proven["id"]], 1)
    assert verdict(alice, "billing port -> 8080") == "substantiated"


@pytest.mark.parametrize("value", ["9090", "7070"])
def test_evidence_given_afterwards_gets_past_the_shield(alice, value):
    proven = remember(alice, "billing port -> 8080", **PROVEN)
    remember(alice, "billing port -> 9090")

    again = remember(alice, f"billing port -> {value}", **PROVEN)

    assert (again["outcome"], again["id"]) == ("override", proven["id"])
    assert current(alice) == sorted({"billing port -> 9090", f"billing port -> {value}"})
    assert len(again["neighbours"]) == len(current(alice)) - 1


def test_lapsed_evidence_shields_nothing_and_is_not_inherited(alice):
    first = remember(alice, "billing port -> 8080", **PROVEN, verified_at=ago(31))

    assert remember(alice, "billing port -> 9090")["outcome"] == "override"
    assert [fetch(alice, first)[field] for field in PROVEN] == [None, None]


def test_a_value_that_failed_its_check_retires_nothing(alice):
    remember(alice, "billing port -> 8080")

    assert remember(alice, "billing port -> 9090", verify_result="fail")["outcome"] == "new"
    assert verdict(alice, "billing port -> 8080") == "substantiated"


def test_a_check_is_never_run(alice, tmp_path):
    remember(alice, "I like tea", verify_cmd=f"touch {tmp_path}/ran", verify_result="pass")
    verdict(alice, "I like tea")

    assert list(tmp_path.iterdir()) == []


def test_a_keys_defaults_fill_in_what_a_call_omits(team, bob):
    team.group("ops", "bob")
    defaults = {"scope": "env=prod", "allowed_groups": ["ops"], "editable_by": "readers"}
    agent = team.key(peer="alice", defaults=defaults)

    filled = fetch(bob, remember(agent, "limit -> 30"))
    stated = fetch(agent, remember(agent, "limit -> 20", scope="env=dev", visibility="private"))

    assert (filled["scope"], filled["editable_by"]) == ("env=prod", "readers")
    assert (stated["scope"], stated["allowed_groups"]) == ("env=dev", [])
    assert recalled(agent, "limit") == ["limit -> 30"]
    assert len(recalled(agent, "limit", scope="")) == 2
    assert verdict(agent, "limit -> 20") == "contradicted"


def test_under_an_audience_a_write_stays_in_that_session(team):
    team.session("chat", "bot", "alice", closed=True)
    bot = team.key(peer="bot", defaults=SHARED)
    old = remember(bot, "Alice lives in Oslo")

    for fields in ({}, {"supersedes": [old["id"]]}):
        kept = fetch(bot, remember(bot.heard_in("chat"), "Alice is moving house", **fields))
        assert (kept["visibility"], kept["session"]) == ("session", "chat")


def test_deleting_a_session_keeps_its_memories(team, alice):
    team.session("chat", "alice")
    remember(alice, "I like tea", session="chat", visibility="session")

    ok(team.app.v3("DELETE", "/sessions/chat"))

    assert recalled(alice, "tea") == ["I like tea"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"summary": " "}, "blank"),
        ({"summary": "\0"}, "blank"),
        ({"summary": "x" * 4001}, "4000"),
        ({"kind": "fact"}, "episode"),
        ({"importance": 1.5}, "importance"),
        ({"scope": "production"}, "key=value"),
        ({"visibility": "session"}, "session"),
        ({"guard_trigger": "deploy"}, "guard_action"),
        ({"verify_result": "pass", "verified_at": ago(-1)}, "future"),
    ],
)
def test_bad_input_is_refused_by_name(alice, fields, cause):
    answer = alice.v1("POST", "/memories", {"summary": "I like tea"} | fields)

    assert (answer.status_code, cause in answer.text) == (422, True)
    assert maintain(alice, "stats")["total"] == 0


def test_remembering_needs_a_peer(team):
    assert team.app.v1("POST", "/memories", {"summary": "I like tea"}).status_code == 403
    assert fetch(team["mei"], remember(team.app.naming("mei"), "I like tea"))["owner_peer"] == "mei"


def test_every_field_comes_back_under_its_own_name(alice):
    fields = {
        "summary": "Snapshots come before migrations",
        "kind": "procedure",
        "detail": "the detail",
        "tags": ["a-tag"],
        "scope": "env=staging",
        "source": "the source",
        "confidence": "low",
        "importance": 0.25,
        "editable_by": "readers",
        "verify_cmd": "the command",
        "verify_expect": "the expectation",
        "verify_artifact": "the artifact",
        "verify_result": "fail",
        "guard_trigger": "the trigger",
        "guard_action": "the action",
    }
    times = {"occurred_at": "2024-03-01T00:00:00Z", "verified_at": "2024-04-02T00:00:00Z"}

    found = fetch(alice, remember(alice, entities=["Heron"], **fields, **times))

    assert {name: found[name] for name in fields | times} == fields | times
    assert "Heron" in found["entities"]
    assert (found["author"], found["version"], found["state"]) == ("alice", 1, "current")
