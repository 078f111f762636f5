import pytest

from tests.memory.agents import (
    SHARED,
    age,
    ago,
    fetch,
    ids,
    recall,
    recalled,
    remember,
    texts,
    verify,
)

PLAN = "The deploy plan uses docker-compose"
CHECK = "系统会先核对用户身份再放行"


def test_queries_are_text_in_either_language(alice):
    remember(alice, PLAN)
    remember(alice, CHECK)
    english = ["what's the deploy plan?", "docker-compose", "plan (draft)", '"plan', "plan NOT"]
    right = dict.fromkeys([*english, "plan*"], PLAN) | {"用户": CHECK, "怎么核对身份": CHECK}

    for query, text in right.items():
        assert recalled(alice, query) == [text], query


def test_importance_moves_the_score_but_not_the_similarity(alice):
    remember(alice, "backup window -> 02:00", importance=1, scope="site=a")
    remember(alice, "backup window -> 02:00", importance=0, scope="site=b")

    high, low = recall(alice, "backup window")["hits"]

    assert 0 < high["similarity"] == low["similarity"] <= 1
    assert low["score"] == pytest.approx(0.6 * high["score"], abs=1e-5)
    assert (high["relative_score"], low["relative_score"]) == (1, 0.6)


def test_verify_measures_similarity_as_recall_does(alice):
    remember(alice, PLAN)
    (hit,) = recall(alice, "The deploy plan uses Helm")["hits"]

    assert verify(alice, "The deploy plan uses Helm")["closest"]["similarity"] == hit["similarity"]


@pytest.mark.parametrize(
    ("name", "near"), [("0x1f40", "0x1f41"), ("D-387", "D-3870"), ("9fceb02d", "9fceb02e")]
)
def test_an_exact_identifier_is_a_hit_whatever_its_similarity(team, alice, name, near):
    team.app.v1("PATCH", "/settings", {"threshold": 1})
    right = remember(alice, f"夜间任务因为{name}失败了三次")
    remember(alice, f"The importer stalls on {near}")

    hits = recall(alice, f"has anybody seen {name} before?")["hits"]

    assert [(hit["id"], hit["literal_match"]) for hit in hits] == [(right["id"], True)]


def test_an_identifier_in_a_tag_is_a_literal_match(alice):
    remember(alice, "The importer stalls", tags=["D-387"])

    assert [hit["literal_match"] for hit in recall(alice, "D-387")["hits"]] == [True]


def test_filters_narrow_memories_and_messages(team, alice):
    team.session("ops", "alice")
    said = alice.say("ops", "The backup is slow", at=ago(20))
    old = remember(alice, "The backup failed", kind="episode", occurred_at=ago(10))["id"]
    new = remember(alice, "backup tool -> restic", entities=["Vault"])["id"]

    def found(**filters):
        return set(ids(recall(alice, "backup", **filters)["hits"]))

    assert found() == {said, old, new}
    assert found(types=["message"]) == found(until=ago(15)) == {said}
    assert found(types=["memory"]) == found(since=ago(15)) == {old, new}
    assert found(kind="episode") == found(since=ago(15), until=ago(5)) == {old}
    assert found(as_of=ago(5)) == {said, old}
    assert found(entities=["vault"]) == {new}
    assert len(found(limit=2)) == 2


def test_a_production_fact_does_not_answer_a_development_question(alice):
    remember(alice, "database host -> db1", scope="env=prod")
    remember(alice, "database engine -> Postgres")

    answer = recall(alice, "database", scope="env=dev")

    assert (texts(answer["hits"]), answer["scope_excluded"]) == (["database engine -> Postgres"], 1)
    assert "db1" not in alice.context("database host", scope="env=dev")["text"]


def test_filters_come_before_the_limit(alice, bob):
    close = [{"summary": "Heron budget", "scope": f"copy={n}"} for n in range(61)]
    assert alice.v1("POST", "/memories/batch", {"memories": close}).is_success
    weaker = ["The Heron budget is reviewed by finance", "Mei drafted the Heron budget in spring"]
    for text in weaker:
        remember(alice, text, **SHARED)

    assert set(recalled(bob, "Heron budget", limit=2)) == set(weaker)
    assert set(recalled(alice, "Heron budget", limit=2, scope="copy=none")) == set(weaker)


def test_an_empty_answer_says_why(alice):
    assert recall(alice, "deploy")["reason"] == "no-candidates"
    remember(alice, PLAN)

    missed = recall(alice, "pension plan contributions for retired Norwegian teachers")

    assert (missed["reason"], missed["hits"], missed["eligible"]) == ("below-threshold", [], 1)
    assert texts(missed["near_misses"]) == [PLAN]
    assert 0 < missed["best_similarity"] < missed["threshold"]
    assert recall(alice, "deploy", kind="procedure")["reason"] == "no-candidates"
    assert recall(alice, "deploy")["reason"] == "ok"


def test_an_unrelated_message_is_no_hit(team, alice):
    team.session("ops", "alice")
    alice.say("ops", "Lunch is at noon")

    assert recall(alice, "kubernetes")["reason"] == "below-threshold"


@pytest.mark.parametrize("query", ["", "  ", "?!", "？。", "\u200b"])
def test_a_query_with_no_words_is_an_empty_cue(alice, query):
    assert recall(alice, query)["reason"] == "empty-cue"


def test_like_memories_raise_no_conflict_warnings(alice):
    for number in range(25):
        remember(alice, f"worker{number} queue -> jobs{number}")

    answer = recall(alice, "queue", limit=25)

    assert (len(answer["hits"]), answer["warnings"]) == (25, [])


@pytest.mark.parametrize(("days", "gain"), [(0, 0.01), (1, 0.04), (7, 0.1), (400, 0.12)])
def test_a_longer_gap_strengthens_more_and_a_recall_half_as_much(server, alice, days, gain):
    restated, read = remember(alice, "I like tea"), remember(alice, PLAN)
    age(server, restated, days)
    age(server, read, days)

    remember(alice, "I like tea")
    recall(alice, "deploy plan")

    assert fetch(alice, restated)["strength"] == pytest.approx(gain, abs=1e-4)
    assert fetch(alice, read)["strength"] == pytest.approx(gain / 2, abs=1e-4)


def test_strength_reorders_only_its_readers_results(alice, bob):
    for site in "ab":
        remember(alice, PLAN, scope=f"site={site}", **SHARED)
    before = recall(alice, "deploy plan", reinforce=False)

    recall(bob, "deploy plan", scope="site=a")
    alice.context("deploy plan")

    assert recall(alice, "deploy plan", reinforce=False) == before
    assert ids(recall(bob, "deploy plan")["hits"]) == ids(before["hits"])[::-1]
