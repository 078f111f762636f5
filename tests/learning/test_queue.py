"""The queue: backfills, the budget, outages and crashes."""

import json

import pytest

from tests.cli.conftest import nowhere, sinan  # noqa: F401
from tests.judging.standin import KEY, Raw, judged
from tests.learning.scene import (
    BERLIN,
    MUNICH,
    STEAK,
    VEGETARIAN,
    backfill,
    extract,
    furnished,
    held,
    progress,
    sent,
    switch,
    teach,
    tell,
    together,
)
from tests.memory.agents import current
from tests.models.waiting import status, until
from tests.support.events import heard, subscribe
from tests.support.process import serve
from tests.support.team import ADMIN_KEY, Team, ok


def past(team):
    switch(team, learning=False)
    team["anna"].say("chat", MUNICH, at="2024-01-01T00:00:00Z")
    team["anna"].say("chat-2", STEAK, at="2025-01-01T00:00:00Z")
    team["ben"].say("group", BERLIN, at="2025-01-01T00:00:00Z")


@pytest.mark.parametrize(
    ("chosen", "texts"),
    [
        ({}, [MUNICH, STEAK, BERLIN]),
        ({"session": "chat"}, [MUNICH]),
        ({"peer": "ben"}, [BERLIN]),
        ({"since": "2024-06-01T00:00:00Z", "peer": "anna"}, [STEAK]),
    ],
    ids=str,
)
def test_a_backfill_learns_from_each_chosen_message_once(team, llm, chosen, texts):
    past(team)
    assert team.app.v1("POST", "/learning/backfill", chosen).status_code == 409
    planned = backfill(team, dry_run=True, **chosen)
    switch(team, learning=True)
    assert progress(team)["waiting"] == 0

    assert backfill(team, **chosen) == planned | {"dry_run": False}
    assert backfill(team, **chosen)["messages"] == 0
    judged(team)

    assert sent(llm) == texts
    assert planned["messages"] == len(texts) == len(current(team["bot"]))
    assert planned["estimated_tokens"] > 300 * len(texts)


def test_a_backfill_names_what_it_does_not_find(team):
    for field in ("session", "peer"):
        answer = team.app.v1("POST", "/learning/backfill", {field: "nobody"})
        assert (answer.status_code, "nobody" in answer.text) == (404, True)


def test_new_messages_go_before_a_backfill_and_only_they_are_news(team, llm):
    past(team)
    switch(team, learning=True)
    subscribe(team["bot"], "anna")
    with held(llm, "on_messages") as in_flight:
        backfill(team)
        in_flight()
        together(team, VEGETARIAN, session="group")
        assert status(team)["pending"]["llm"] == progress(team)["waiting"] == 4
    judged(team)

    assert sent(llm) == [MUNICH, VEGETARIAN, STEAK, BERLIN]
    assert [text for _, text in heard(team["bot"]) if "anna" in text] == ["anna is vegetarian"]


def test_a_new_message_waits_for_more_to_share_its_prompt(start, own_llm):
    team = start(learn_after_seconds=3600)
    past(team)
    switch(team, learning=True)
    team["anna"].say("group", VEGETARIAN)
    backfill(team, peer="ben")

    until(lambda: progress(team)["done"])
    assert (sent(own_llm), progress(team)["waiting"]) == ([BERLIN], 1)


def test_it_stops_at_the_days_budget_and_other_workspaces_go_on(start, own_llm):
    team = start(daily_tokens=100)
    tell(team, MUNICH.replace("I live", "Rain"))
    until(lambda: progress(team)["tokens_today"] == 100)
    team["anna"].say("chat", STEAK)
    other = furnished(team.http)
    other["anna"].say("chat", BERLIN)
    until(lambda: BERLIN in sent(own_llm))

    assert STEAK not in sent(own_llm)
    assert progress(team)["waiting"] == 1
    assert "daily_tokens" in progress(team)["blocked_by"]


def test_an_outage_gives_nothing_up(start, own_llm):
    team, answers = start(), own_llm.on_example
    judged(team)
    probes = []
    own_llm.on_messages = lambda _: Raw(503)
    own_llm.on_example = lambda *_: probes.append(1) or Raw(503)
    together(team, MUNICH)
    until(lambda: len(probes) > 3)
    assert "503" in status(team)["health"]

    own_llm.on_messages, own_llm.on_example = extract, answers
    judged(team)
    assert (current(team["anna"]), sent(own_llm)) == (["anna lives in Munich"], [MUNICH] * 2)


def test_with_no_llm_the_status_says_so(server):
    team = furnished(server.http)
    team["anna"].say("chat", MUNICH)

    assert "No LLM is set" in status(team)["health"]
    assert (progress(team)["waiting"], progress(team)["daily_tokens"]) == (1, None)


def test_the_commands(team, sinan, server, monkeypatch):  # noqa: F811
    monkeypatch.setattr("sinan.cli.learning._POLL_SECONDS", 0.01)
    past(team)

    def run(*arguments, by=team.app):
        return sinan("learning", *arguments, by=by)

    assert "2 would be queued" in run("backfill", "--dry-run", "--speaker", "anna").stdout
    assert "Learning is off" in run("backfill").stderr
    assert run("on").exit_code == 0
    done = json.loads(run("backfill", "--wait", "--json").stdout)
    assert (done["messages"], done["waiting"], done["memories"]) == (3, 0, 3)
    assert run("off").exit_code == 0
    assert "`learning` is off" in run("status").stdout
    assert run("status", by=team["anna"]).exit_code != 0

    without = furnished(server.http)
    without["anna"].say("chat", MUNICH)
    assert run("status", "--wait", by=without.app).exit_code == 7


@pytest.mark.slow
@pytest.mark.parametrize("question", ["on_messages", "on_list"])
def test_it_resumes_after_a_kill_with_no_doubles(own_llm, tmp_path, question):
    variables = {
        "SINAN_ADMIN_KEY": ADMIN_KEY,
        "SINAN_MODELS__ENABLED": "false",
        "SINAN_LLM__URL": teach(own_llm).url,
        "SINAN_LLM__MODEL": "standin",
        "SINAN_LLM__API_KEY": KEY,
        "SINAN_LLM__LEARN_AFTER_SECONDS": "0",
    }
    with serve(tmp_path, **variables) as process:
        team = furnished(process.http)
        tell(team, MUNICH)
        with held(own_llm, question) as in_flight:
            together(team, BERLIN, STEAK)
            in_flight()
            process.kill()
            process.wait()
    with serve(tmp_path, **variables) as process:
        team = Team(process.http, team.workspace)
        judged(team)

        every = ok(team["anna"].v1("GET", "/memories?include_retired=true&include_demoted=true"))
        assert every["total"] == progress(team)["done"] == 3
        assert current(team["anna"]) == ["anna lives in Berlin", "anna loves a ribeye"]
        assert sent(own_llm).count(MUNICH) == 1
