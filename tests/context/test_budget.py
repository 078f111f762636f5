"""A context spends its budget on what is new: no repeats, and updates ahead of what they update."""

import re

import pytest

DEADLINE = "The Heron deadline is 3 March."


def say(team, *messages):
    """Each on a day and in a session of its own, by Alice unless it names its speaker."""
    for day, message in enumerate(messages, 1):
        speaker, text = message if isinstance(message, tuple) else ("alice", message)
        team.app.say(f"s{day}", text, by=speaker, at=f"2024-02-{day:02}T10:00:00Z")


def shown(team, query, **options):
    context = team.app.context(query, **options)
    texts = [block["text"] for block in context["blocks"]]
    assert sorted(re.findall(r': "(.*)"', context["text"])) == sorted(texts)
    return texts


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        (DEADLINE, ("bob", DEADLINE), DEADLINE),
        (DEADLINE, "the heron deadline is 3 march!!", "the heron deadline is 3 march!!"),
        (DEADLINE, "Heron's deadline is 3 March", "Heron's deadline is 3 March"),
        (f"Reminder: {DEADLINE}", DEADLINE, f"Reminder: {DEADLINE}"),
        (
            "Heron的截止日期是3月3日",
            "提醒：Heron的截止日期是3月3日。",
            "提醒：Heron的截止日期是3月3日。",
        ),
    ],
)
def test_a_near_duplicate_is_given_once_and_nothing_it_adds_is_lost(team, first, second, kept):
    say(team, first, second)
    assert shown(team, "Heron") == [kept]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I lead Heron now.", ("bob", "I lead Heron now.")),
        ("Heron's cache is on.", "Heron's cache is off."),
        ("Heron depends on Orion.", "Orion depends on Heron."),
        ("Heron's margin is 5%.", "Heron's margin is -5%."),
        ("Heron's budget is $5k.", "Heron's budget is €5k."),
        ("Heron ships on Monday.", "Heron ships on Monday?"),
        ("Heron ships on Monday morning.", "Maybe Heron ships on Monday morning."),
        ("Heron's new server is ready.", "Heron's new server isn't ready."),
    ],
)
def test_a_small_difference_that_matters_keeps_both(team, first, second):
    say(team, first, second)
    assert len(shown(team, "Heron")) == 2


@pytest.mark.parametrize(
    ("query", "old", "new"),
    [
        ("Heron deadline", DEADLINE, "Heads up, we pushed the Heron deadline to 10 March, sorry."),
        ("Heron deadline 3 March", DEADLINE, "The Heron deadline is 10 April."),
        ("Who owns billing?", "Mei owns the billing service.", "Raj owns the billing service now."),
        ("Heron deadline", "The Heron deadline moved to 3 May.", "Heron deadline moved to 9 May!"),
        ("截止日期", "苍鹭的截止日期是3月3日", "各位注意，苍鹭的截止日期改到3月10日了"),
    ],
)
def test_an_update_comes_first_and_is_the_one_that_a_small_budget_keeps(team, query, old, new):
    say(team, old, ("bob", new))
    context = team.app.context(query)
    newer, older = context["blocks"]
    assert (newer["text"], older["updated_by"]) == (new, newer["id"])
    assert re.findall(r'- (\S+) .*"(.*)"', context["text"]) == [
        ("2024-02-02", new),
        ("2024-02-01", old),
    ]
    for tokens in range(context["tokens"] - 30, context["tokens"], 6):
        assert shown(team, query, tokens=tokens) in ([], [new])


def test_a_second_remark_on_one_change_is_no_update(team):
    say(team, "I moved house last week", "I moved house, phew")
    blocks = team.app.context("When did she move house?")["blocks"]
    assert [block["updated_by"] for block in blocks] == [None, None]


def test_a_change_back_leads(team):
    say(team, DEADLINE, "The Heron deadline is 10 March.", "Heron deadline is 3 March")
    assert shown(team, "Heron deadline")[0] == "Heron deadline is 3 March"


def test_near_duplicates_do_not_use_up_the_budget(team):
    say(team, "Heron needs a new database before its deadline can be met.")
    messages = [{"peer_id": f"agent{n}", "content": DEADLINE} for n in range(60)]
    team.app.v3("POST", "/sessions/room/messages", {"messages": messages})
    assert len(set(shown(team, "Heron deadline", tokens=100))) == 2
