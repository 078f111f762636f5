"""A later memory may put an earlier one out of date: the open question, and its settling."""

import re

import pytest

from tests.memory.agents import (
    PROVEN,
    SHARED,
    ago,
    current,
    fetch,
    ids,
    maintain,
    recall,
    remember,
    settle,
    settling,
    texts,
    verdict,
    verify,
)
from tests.support.events import heard
from tests.support.team import ok

OLD = "The public API rate limit is 100 requests per minute."
NEW = "Acme complained, so every API key gets 300 requests per minute from the gateway."
ASKED = "What is the public API rate limit?"

UPDATES = [
    ("Logs are stored in Splunk", "Switched log storage over to Loki"),
    ("CI runs on Jenkins", "We dropped Jenkins last week, everything is on GitHub Actions now"),
    ("Le budget du projet est de 40000 euros", "Le budget du projet passe à 55000 euros"),
    ("El límite es de 100 peticiones", "Subimos el límite a 300 peticiones"),
    ("Лимит запросов 100 в минуту", "Подняли лимиты запросов до 300 после жалобы"),
    (OLD, NEW),
    ("The web app uses npm", "Migrated the web app from npm to pnpm"),
    ("The web app uses npm", "The web app uses pnpm"),
    ("Marco owns payments", "Marco left; Aisha has taken over payments"),
    ("Marco owns payments", "Aisha owns payments"),
    ("Priya is on call this week.", "Tom is on call this week."),
    ("The limit is 100 a minute", "Bumped the limit to 300 a minute after the complaint"),
    ("billing port -> 8080", "billing port -> 9090"),
    ("Ana and Ben agreed to hold travel to $900 a month.", "monthly travel budget -> $1200"),
    ("对账任务每天凌晨两点跑，那个时间段别做迁移。", "对账任务改到凌晨四点了，因为跟备份撞车。"),
]
ADDITIONS = [
    ("Anna wohnt seit dem Sommer in Berlin", "Anna mag den grünen Tee"),
    ("Anna lives in Paris", "Anna works at Acme"),
    ("Anna likes tea", "Anna likes coffee"),
    ("Anna likes tea", "Bob likes tea"),
    ("Anna likes tea", "Anna moved to Rome"),
    ("billing port -> 8080", "search port -> 9090"),
    ("The billing service runs on port 8080", "The search service runs on port 9090"),
    ("billing port -> 8080", "billing port -> 8080"),
    ("Mrs. Ruiz takes 40 mg of sotalol after breakfast.", "Mrs. Chen had a knee scan in 2019."),
    ("供应商的报价超过八万元就要请财务复核。", "供应商名录由行政部每年整理。"),
    (
        "Orchid is a Kotlin app for field engineers that the Dublin team released in 2025.",
        "Hermes replaced Pigeon as the notification gateway in 2025, after two incidents.",
    ),
    (
        "Growth plan list price is $45 per seat per month, billed annually.",
        "Enterprise plan list price is $78 per seat per month, billed annually, with SSO.",
    ),
]


def served(client, query, **options):
    return [(b["text"], b["updated_by"]) for b in client.context(query, **options)["blocks"]]


@pytest.fixture
def pair(team):
    return remember(team["alice"], OLD, **SHARED), remember(team["bob"], NEW, **SHARED)


@pytest.mark.parametrize(("earlier", "later"), UPDATES)
def test_an_update_comes_first_and_the_earlier_confirms_nothing(team, earlier, later):
    old, new = remember(team["alice"], earlier, **SHARED), remember(team["bob"], later, **SHARED)
    carol = team["carol"]
    assert ids(new["may_replace"]) == [old["id"]]
    assert served(carol, earlier) == [(later, None), (earlier, new["id"])]
    checked = verify(carol, earlier)
    assert checked["verdict"] != "substantiated"
    assert texts(checked["evidence"]) == [earlier, later]
    assert current(carol) == sorted([earlier, later])


@pytest.mark.parametrize(("earlier", "later"), ADDITIONS)
def test_a_plain_addition_leaves_the_earlier_as_it_was(team, earlier, later):
    old = remember(team["alice"], earlier, **SHARED)
    remember(team["bob"], later, **SHARED)
    assert fetch(team["carol"], old)["updated_by"] is None
    assert verdict(team["carol"], earlier) == "substantiated"


def test_every_surface_marks_it(team, pair):
    (old, new), carol = pair, team["carol"]
    marks = [(new["id"], None), (old["id"], new["id"])]
    hits, listed = recall(carol, ASKED)["hits"], ok(carol.v1("GET", "/memories"))["items"]
    browsed = ok(carol.v1("GET", "/records"))["items"]
    for found in (hits, listed, browsed, verify(carol, OLD)["evidence"][::-1]):
        assert [(each["id"], each["updated_by"]) for each in found] == marks
    assert hits[0]["score"] >= hits[1]["score"]
    (in_chain,) = ok(carol.v1("GET", f"/records/{old['id']}/chain"))["items"]
    (in_history,) = maintain(carol, "history", id=old["id"])["items"]
    for alone in (fetch(carol, old), in_chain, in_history):
        assert alone["updated_by"] == new["id"]
    first, second = carol.context(ASKED)["text"].splitlines()[2:4]
    assert ("OUTDATED" in first, "MAY BE OUTDATED by what bob wrote" in second) == (False, True)


def test_the_earlier_is_never_served_alone(team, pair):
    assert served(team["carol"], ASKED, limit=1) == [(NEW, None)]
    for tokens in range(40, 140, 10):
        assert served(team["carol"], ASKED, tokens=tokens)[:1] in ([], [(NEW, None)])


@pytest.mark.parametrize("settled", [False, True])
def test_after_many_updates_the_latest_leads_and_no_other_is_unmarked(team, settled):
    said = [OLD, *(f"Raised the API rate limit to {n}00 requests per minute." for n in range(2, 9))]
    made = []
    for number, text in enumerate(said):
        made.append(remember(writer := team[f"peer{number}"], text, **SHARED))
        if settled:
            settle(writer, made[-1], *made[-2:-1])
    hits = [(hit["text"], hit["updated_by"]) for hit in recall(team["carol"], OLD)["hits"]]
    for first, *rest in (served(team["carol"], OLD, limit=10), hits):
        assert first == (said[-1], None)
        assert {bool(mark) for _, mark in rest} == {True}


def test_a_correction_that_has_been_updated_since_is_told_after_its_update(team, alice, bob):
    carol, first = team["carol"], remember(alice, OLD.replace("100", "50"), **SHARED)
    recall(carol, ASKED)
    remember(alice, OLD, supersedes=first["id"])
    new = remember(bob, NEW, **SHARED)

    for number, query in enumerate([ASKED, "lunch"]):
        told = carol.context(query, conversation=f"c{number}")
        assert [(b["text"], b["updated_by"]) for b in told["blocks"]] == [
            (NEW, None),
            (OLD, new["id"]),
        ]
        assert re.match(r"- \[CORRECTED\].*MAY BE OUTDATED", told["text"].splitlines()[3])
    cramped = carol.context("lunch", limit=1)["text"]
    assert ("[CORRECTED]" in cramped, OLD in cramped) == (True, False)


def test_a_dispute_is_marked_and_ends_when_it_is_settled(alice, bob):
    old, new = remember(alice, "port -> 1", **SHARED), remember(bob, "port -> 2", **SHARED)
    (dispute,) = ok(alice.v1("GET", "/disputes"))["items"]
    assert dispute["earlier"]["updated_by"] == new["id"]
    settle(bob, new, old)
    assert ok(alice.v1("GET", "/disputes"))["items"] == []
    assert "[DISPUTED]" not in alice.context("port")["text"]


@pytest.mark.parametrize(
    ("subject", "values"),
    [
        ("Anna allergy", ["peanuts", "shellfish"]),
        ("TODO", ["renew the lease", "call the bank"]),
        ("user preference", ["dark mode", "short answers"]),
        ("Anna's preference", ["tea", "window seats"]),
    ],
)
def test_a_list_written_with_arrows_is_kept_and_its_writer_is_asked(alice, subject, values):
    said = [f"{subject} -> {value}" for value in values]
    first, second = (remember(alice, text) for text in said)
    assert (second["outcome"], ids(second["may_replace"])) == ("new", [first["id"]])
    assert [verdict(alice, text) for text in said] == ["substantiated"] * 2
    assert sorted(served(alice, subject)) == [(text, None) for text in sorted(said)]


@pytest.mark.parametrize(
    "subject", ["seat preference", "Anna's seat preference", "preference for seats"]
)
def test_another_preference_in_one_matter_puts_the_earlier_in_doubt(alice, subject):
    said = [f"{subject} -> {value}" for value in ("window", "aisle")]
    first, second = (remember(alice, text) for text in said)
    assert (second["outcome"], fetch(alice, first)["updated_by"]) == ("new", second["id"])
    assert [verdict(alice, text) for text in said] == ["unsubstantiated", "substantiated"]


@pytest.mark.parametrize("form", ["{} lives in {}", "{} city -> {}"])
def test_names_that_search_folds_together_are_two_people(alice, form):
    said = [form.format("Hùng", "Hanoi"), form.format("Hưng", "Hue")]
    first, second = (remember(alice, text) for text in said)
    assert (second["outcome"], fetch(alice, first)["updated_by"]) == ("new", None)
    assert [verdict(alice, text) for text in said] == ["substantiated"] * 2


def test_such_a_name_can_take_over_from_the_other(alice, bob):
    old = remember(alice, "Hùng owns payments", **SHARED)
    new = remember(bob, "Hưng has taken over payments, and owns them now", **SHARED)
    assert fetch(alice, old)["updated_by"] == new["id"]


def test_a_task_in_other_words_gets_the_update_first(alice, bob):
    earlier, later = "The web app uses npm", "Migrated the web app from npm to pnpm"
    task = "add the date-fns package to the web app"
    remember(alice, earlier, **SHARED)
    new = remember(bob, later, **SHARED)
    assert served(bob, task) == [(later, None), (earlier, new["id"])]
    remember(alice, later, **SHARED)
    assert {text for text, _ in served(bob, task)} == {later}


def test_a_trailing_clause_does_not_turn_an_update_round(alice):
    remember(alice, "The limit is 100 a minute")
    remember(alice, "Bumped the limit to 300 a minute after the complaint")
    assert verdict(alice, "The limit is 100 a minute") != "substantiated"
    assert verdict(alice, "The limit is 300 a minute") != "contradicted"


def test_a_filter_leaves_the_later_out_but_not_the_mark(team, pair):
    (hit,) = recall(team["carol"], ASKED, owner="alice")["hits"]
    assert (hit["text"], hit["updated_by"]) == (OLD, pair[1]["id"])


def test_an_earlier_figure_does_not_deny_the_later(team, pair):
    claim = "The public API rate limit is 300 requests per minute."
    assert verdict(team["carol"], claim) != "contradicted"


def test_the_order_is_that_of_events_and_as_of_looks_back(team):
    new = remember(team["bob"], NEW, occurred_at=ago(2), **SHARED)
    old = remember(team["alice"], OLD, occurred_at=ago(9), **SHARED)
    assert (old["may_replace"], fetch(team["carol"], old)["updated_by"]) == ([], new["id"])
    assert verdict(team["carol"], OLD, as_of=ago(5)) == "substantiated"


def test_other_premises_a_failed_check_and_a_second_episode_raise_no_question(team, alice):
    old = remember(alice, OLD)
    event = remember(alice, "Deployed release 41 of the gateway to staging", kind="episode")
    later = [
        remember(alice, NEW, scope="env=dev"),
        remember(alice, NEW, verify_result="fail"),
        remember(alice, "Deployed release 42 of the gateway to staging", kind="episode"),
    ]
    assert [each["may_replace"] for each in later] == [[], [], []]
    assert [fetch(alice, each)["updated_by"] for each in (old, event)] == [None, None]


def test_fresh_evidence_still_confirms_but_is_marked(team, alice, bob):
    old, new = remember(alice, OLD, **SHARED, **PROVEN), remember(bob, NEW, **SHARED)
    assert (verdict(bob, OLD), fetch(bob, old)["updated_by"]) == ("substantiated", new["id"])
    remember(alice, OLD, **SHARED, **PROVEN)
    assert fetch(bob, old)["updated_by"] is None


def test_the_memories_of_a_batch_see_each_other(alice):
    body = {"memories": [{"summary": OLD}, {"summary": NEW}]}
    old, new = ok(alice.v1("POST", "/memories/batch", body))["items"]
    assert (old["may_replace"], ids(new["may_replace"])) == ([], [old["id"]])


def test_a_hidden_memory_raises_no_question(team, alice, bob):
    old, new = remember(alice, OLD, **SHARED), remember(bob, NEW)
    assert settle(bob, new, old)["updated"] == [old["id"]]
    assert (served(alice, ASKED), verdict(alice, OLD)) == ([(OLD, None)], "substantiated")
    assert heard(alice) == []
    assert served(bob, ASKED) == [(NEW, None), (OLD, new["id"])]
    assert remember(team["carol"], NEW.replace("300", "500"))["may_replace"][0]["text"] == OLD
    assert settling(alice, old, new).status_code == 404


def test_settling_ones_own_retires_it_and_tells_who_relied_on_it(team, alice, bob):
    old = remember(alice, OLD, **SHARED)
    recall(bob, ASKED)
    new = remember(alice, NEW, **SHARED)
    answer = settle(alice, new, old)
    assert (answer["superseded"], answer["updated"]) == ([old["id"]], [])
    assert settle(alice, new, old) == answer
    assert (current(bob), verdict(bob, OLD)) == ([NEW], "contradicted")
    assert heard(bob) == [("corrected", NEW)]


def test_a_teammates_update_counts_without_the_right_to_edit(team, alice, bob):
    old, carol = remember(alice, OLD, **SHARED), team["carol"]
    recall(carol, ASKED)
    new = remember(bob, NEW, **SHARED)
    answer = settle(bob, new, old)
    assert (answer["superseded"], answer["updated"]) == ([], [old["id"]])
    assert settle(bob, new, old) == answer
    assert heard(alice) == heard(carol) == [("corrected", NEW)]
    kept = fetch(carol, old)
    assert (kept["state"], kept["owner_peer"]) == ("current", "alice")
    checked = verify(carol, OLD)
    assert (checked["verdict"], texts(checked["contradicting"])) == ("contradicted", [NEW])
    assert ", OUTDATED by what bob wrote" in team["dave"].context(ASKED)["text"]


def test_a_settled_update_needs_no_word_in_common(team, alice, bob):
    old, new = remember(alice, OLD, **SHARED), remember(bob, "Throttling is gone.", **SHARED)
    settle(bob, new, old)
    assert served(team["carol"], ASKED) == [("Throttling is gone.", None), (OLD, new["id"])]


@pytest.mark.parametrize("how", ["restated", "restored", "retracted", "erased", "quarantined"])
def test_a_teammates_update_can_end(team, alice, bob, pair, how):
    old, new = pair
    settle(bob, new, old)
    {
        "restated": lambda: remember(alice, OLD, **SHARED),
        "restored": lambda: ok(alice.v1("POST", f"/memories/{old['id']}/restore")),
        "retracted": lambda: remember(bob, "A mistake", retracts=new["id"]),
        "erased": lambda: ok(bob.v1("DELETE", f"/records/{new['id']}")),
        "quarantined": lambda: ok(team.app.v1("PUT", "/peers/bob/access", {"quarantined": True})),
    }[how]()
    assert (fetch(alice, old)["updated_by"], verdict(alice, OLD)) == (None, "substantiated")


def test_restoring_tells_the_owner_nothing_of_an_update_that_it_may_not_read(alice, bob):
    old = remember(alice, OLD, **SHARED)
    before = alice.v1("POST", f"/memories/{old['id']}/restore")
    settle(bob, remember(bob, NEW, visibility="private"), old)
    after = alice.v1("POST", f"/memories/{old['id']}/restore")
    assert (after.status_code, after.json()) == (before.status_code, before.json())


def test_an_updated_memory_that_was_then_retracted_can_be_restored(alice, bob, pair):
    old, new = pair
    settle(bob, new, old)
    remember(alice, "A mistake", retracts=old["id"])
    assert ok(alice.v1("POST", f"/memories/{old['id']}/restore"))["undone"] == "retracted"
    assert (fetch(alice, old)["state"], fetch(alice, old)["updated_by"]) == ("current", None)


def test_an_update_that_was_answered_can_be_said_again(alice, bob, pair):
    old, new = pair
    settle(bob, new, old)
    remember(alice, OLD, **SHARED)
    settle(bob, new, old)
    assert [fetch(alice, each)["updated_by"] for each in pair] == [new["id"], None]


def test_the_last_of_two_contrary_answers_counts(alice, bob, pair):
    old, new = pair
    settle(bob, new, old)
    settle(alice, old, new)
    assert [fetch(bob, each)["updated_by"] for each in pair] == [None, old["id"]]


def test_what_is_not_named_stands(team, bob, pair):
    settle(bob, pair[1])
    assert verdict(team["carol"], OLD) == "substantiated"
    assert fetch(team["carol"], pair[0])["updated_by"] is None


def test_an_answer_does_not_cover_what_its_writer_could_not_read(team, alice, bob):
    team.group("ops", "alice", "bob")
    hidden, seen = remember(alice, OLD), remember(alice, OLD, allowed_groups=["ops"])
    new = remember(bob, NEW, **SHARED)
    settle(bob, new)
    late = remember(team["carol"], OLD, occurred_at=ago(3), **SHARED)
    marks = [fetch(alice, each)["updated_by"] for each in (hidden, seen, late)]
    assert marks == [new["id"], None, new["id"]]


def test_a_narrower_update_takes_no_editable_memory_from_its_other_readers(team, alice, bob):
    old, new = remember(alice, OLD, editable_by="readers", **SHARED), remember(bob, NEW)
    answer = settle(bob, new, old)
    assert answer["warnings"][0].startswith("shared_differently")
    assert (current(alice), current(bob)) == ([OLD], [NEW])


@pytest.mark.parametrize(
    ("earlier", "later", "warned"),
    [
        (SHARED, SHARED, False),
        ({"allowed_peers": ["bob"]}, {"allowed_peers": ["alice"]}, False),
        ({"allowed_peers": ["bob"]}, {}, True),
        ({"allowed_peers": ["bob", "carol"]}, {"allowed_peers": ["alice"]}, True),
    ],
)
def test_the_writer_is_warned_only_if_a_reader_is_left_behind(alice, bob, earlier, later, warned):
    old, new = remember(alice, OLD, **earlier), remember(bob, NEW, **later)
    assert bool(settle(bob, new, old)["warnings"]) is warned


def test_a_mistaken_answer_changes_nothing(alice, bob, pair):
    old, new = pair
    gone = remember(bob, "Lunch is at noon", **SHARED)
    remember(bob, "A mistake", retracts=gone["id"])
    refused = [
        settling(alice, new, old),
        settling(bob, new, old, new),
        settling(bob, new, old, gone),
        settling(bob, gone, old),
        settling(bob, new, old, {"id": "nothing"}),
    ]
    assert [each.status_code for each in refused] == [403, 422, 409, 409, 404]
    assert verdict(alice, OLD) == "unsubstantiated"


def test_correcting_afterwards_stores_it_once(alice):
    priya, tom = remember(alice, "Priya is on call"), remember(alice, "Tom is on call")
    again = remember(alice, "Tom is on call", supersedes=priya["id"])
    assert (again["outcome"], again["id"]) == ("supersede", tom["id"])
    assert (again["superseded"], current(alice)) == ([priya["id"]], ["Tom is on call"])
