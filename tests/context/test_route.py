import pytest

from tests.support.team import ok


@pytest.fixture
def bob(team):
    for session in ("launch", "infra", "lunch"):
        team.session(session, "alice", "bob", "carol")
    team["alice"].say("launch", "Lin leads Project Heron.")
    team["alice"].say("launch", "The budget of Project Heron is approved.")
    team["bob"].say("launch", "ok")
    team["carol"].say("infra", "Project Heron needs node-b17 back, see ticket D-387.")
    team["carol"].say("infra", "司南项目的预算是三十万。")
    team["bob"].say("lunch", "Noodles at noon?")
    return team["bob"]


def route(client, query, **options):
    return ok(client.v1("POST", "/route", {"query": query, **options}))


def ids(leads):
    return [lead["id"] for lead in leads]


def test_it_says_where_an_entity_was_discussed_and_who_knows(bob):
    plan = route(bob, "What is the state of Project Heron?")

    assert plan["entities"] == ["Project Heron"]
    assert ids(plan["sessions"]) == ["launch", "infra"]
    assert ids(plan["peers"]) == ["alice", "carol"]
    assert plan["peers"][0]["records"] == 2
    assert plan["peers"][0]["entities"] == ["Project Heron"]


@pytest.mark.parametrize(
    ("query", "entities"),
    [
        ("who leads project heron", ["Project Heron"]),
        ("what is heron's budget", ["Project Heron"]),
        ("Any news of Heron?", ["Project Heron"]),
        ("is d-387 fixed on NODE-B17", ["D-387", "node-b17"]),
        ("司南的预算是多少", ["司南项目"]),
        ("what did carol say about Vega", ["Vega", "carol"]),
        ("what is the budget", []),
    ],
)
def test_it_finds_entities_however_they_are_typed(bob, query, entities):
    assert sorted(route(bob, query)["entities"]) == sorted(entities)


def test_an_alias_set_later_leads_to_records_stored_earlier(team, bob):
    ok(team.app.v1("PUT", "/entities/Project Heron", {"aliases": ["苍鹭"]}))

    plan = route(bob, "苍鹭怎么样了")

    assert plan["entities"] == ["Project Heron"]
    assert ids(plan["sessions"]) == ["launch", "infra"]


def test_a_declared_entity_leads_to_a_record_that_does_not_spell_it(team, bob):
    team["alice"].say("lunch", "It ships on time.", entities=["billing service"])

    plan = route(bob, "how is the billing service doing")

    assert plan["entities"] == ["billing service"]
    assert (ids(plan["sessions"]), ids(plan["peers"])) == (["lunch"], ["alice"])


def test_a_query_about_nothing_on_record_leads_nowhere(bob):
    assert route(bob, "volcano insurance") == {"entities": [], "sessions": [], "peers": []}


def test_limit_keeps_the_best_leads(bob):
    plan = route(bob, "Project Heron", limit=1)

    assert (ids(plan["sessions"]), ids(plan["peers"])) == (["launch"], ["alice"])
