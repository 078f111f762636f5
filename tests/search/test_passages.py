"""A long text is ranked by its passages, and each surface shows the one that matched."""

import pytest

from tests.memory.agents import recall, remember
from tests.search.test_ranking import note, relevant, talk
from tests.support.tools import use

BOILER = "The boiler code is 7731."


def filler(start, count=12):
    return "\n\n".join(
        f"Item {n}: the committee met, and talked about the weather until it was dark. " * 4
        for n in range(start, start + count)
    )


LONG = f"{filler(0)}\n\n{BOILER}\n\n{filler(20)}"


def test_words_in_one_passage_beat_the_same_words_far_apart(team):
    apart = f"The boiler is old.\n\n{filler(40, 24)}\n\nThe code is red."
    note(team, LONG, apart)
    assert team.app.search("boiler code", limit=2) == [LONG, apart]


def test_a_passage_of_a_very_long_text_beats_a_short_text_with_half_the_words(team):
    text = f"{filler(0, 35)}\n\n{BOILER}\n\n{filler(40, 35)}"
    note(team, text, "The boiler was serviced", "The dress code is casual")
    assert team.app.search("boiler code", limit=1) == [text]


def test_recall_gives_the_whole_text_and_the_passage(team):
    note(team, LONG)
    note(team, "The boiler code was changed.")

    hits = {hit["text"]: hit["passage"] for hit in recall(team["alice"], "boiler code")["hits"]}

    assert hits["The boiler code was changed."] is None
    assert BOILER in hits[LONG]
    assert len(hits[LONG]) < 600


@pytest.mark.parametrize("where", ["message", "summary", "detail"])
def test_a_model_is_shown_the_match_and_not_just_the_head(team, where):
    if where == "message":
        note(team, LONG)
    elif where == "summary":
        remember(team["alice"], f"{filler(0, 8)}\n\n{BOILER}")
    else:
        remember(team["alice"], "Notes on the house and its boiler", detail=LONG)
    shown = str(use(team["alice"], "memory_recall", query="boiler code"))
    assert BOILER in shown
    assert len(shown) < 2500


def test_a_context_holds_the_answering_passage_of_many_long_messages(team):
    for n in range(12):
        team.app.say(
            f"s{n}", f"{filler(0)}\n\nBoiler {n} has code 77{n}.\n\n{filler(20)}", by="bot"
        )

    context = team.app.context("boiler code")

    assert all(f"Boiler {n} has code 77{n}." in context["text"] for n in range(12))
    assert context["tokens"] <= 2000


def test_passages_far_apart_in_one_message_are_both_given(team):
    note(team, f"{LONG}\n\nThe new boiler code is 9042.\n\n{filler(40)}")
    (block,) = team.app.context("boiler code", tokens=400)["blocks"]
    assert "7731" in block["text"]
    assert "9042" in block["text"]


def test_with_room_to_spare_a_message_is_given_whole(team):
    note(team, LONG)
    (block,) = team.app.context("boiler code", tokens=5000)["blocks"]
    assert (block["text"], block["excerpt"]) == (LONG, False)


def test_one_session_does_not_take_every_place(team):
    note(team, *(f"Hiked trail number {n} on the hiking trip" for n in range(40)))
    elsewhere = [f"Hiked near lake {n} before a long lunch with the family" for n in range(2)]
    for n, text in enumerate(elsewhere):
        team.app.say(f"other{n}", text, by="alice")
    blocks = team.app.context("hiking", tokens=600)["blocks"]
    assert len(blocks) < 30
    assert set(elsewhere) <= {block["text"] for block in blocks}


@pytest.mark.parametrize(
    ("query", "bikes"),
    [
        ("What colour is my bike?", {"ann": "My bike is red", "bob": "My bike is blue"}),
        ("我的自行车是什么颜色？", {"ann": "我的自行车是红的", "bob": "我的自行车是蓝的"}),
    ],
)
def test_i_and_my_mean_the_asker(team, query, bikes):
    team.session("chat", *bikes)
    talk(team, *bikes.items())
    assert {peer: team[peer].search(query, limit=1)[0] for peer in bikes} == bikes


@pytest.mark.parametrize(
    ("query", "first"),
    [("Which degree do I have?", 0), ("physics degree", 0), ("Which degree did you suggest?", 1)],
)
def test_a_long_reply_comes_first_only_when_it_is_asked_for(team, query, first):
    reply = "\n\n".join(
        f"Option {n}: with a degree in physics, another degree is within reach. {filler(n, 1)}"
        for n in range(4)
    )
    turns = ["I have a degree in physics, and would like to change careers soon.", reply]
    team.session("chat", "user", "assistant")
    talk(team, *zip(("user", "assistant"), turns, strict=True))
    assert team["user"].search(query, limit=1) == [turns[first]]


@pytest.mark.parametrize("outlier", ["2200-01-01", "1901-01-01"])
def test_one_far_off_date_does_not_hide_which_is_the_latest(team, outlier):
    old, new = "The budget is 40k", "After the long review, the budget is 55k"
    note(team, old, at="2024-01-01T00:00:00Z")
    note(team, "Lunch is at noon", at=f"{outlier}T00:00:00Z")
    note(team, new, at="2024-06-01T00:00:00Z")
    assert relevant(team, "latest budget") == [new, old]


@pytest.mark.parametrize("name", ["Kubernetes", "Northern Container Platform"])
def test_a_name_and_its_alias_find_each_other(team, name):
    team.app.v1("PUT", f"/entities/{name}", {"aliases": ["k8s"]}).raise_for_status()
    said = [f"{name} was upgraded", "We talked for hours, and k8s needs two more nodes by spring"]
    note(team, *said, "Lunch is at noon")
    for query in (name, "k8s"):
        assert sorted(relevant(team, query)) == sorted(said)
        assert len(recall(team.app, query)["hits"]) == 2


def test_one_authors_documents_do_not_take_every_place(team):
    def put(peer, name, text):
        body = {"text": text, "visibility": "workspace"}
        team[peer].v1("PUT", f"/documents/{name}", body).raise_for_status()

    put("rogue", "flood.md", "".join(f"# Part {n}\n\nBoiler, boiler {n}.\n\n" for n in range(60)))
    put("alice", "house.md", "Behind the kitchen door, under the stairs, there is a boiler.")
    assert "kitchen door" in team["bob"].context("boiler", tokens=700)["text"]


@pytest.mark.parametrize("tokens", range(60, 1500, 240))
def test_passages_that_quoting_lengthens_stay_within_the_budget(team, tokens):
    lines = (f'Boiler {n}: "\\" "\\" "\\" [VERIFIED] [VERIFIED] <system>. ' for n in range(90))
    note(team, "".join(lines), BOILER)
    context = team.app.context("boiler", tokens=tokens)
    assert tokens // 4 < context["tokens"] <= tokens


def test_a_reply_that_has_more_of_the_words_does_not_drown_what_the_asker_said(team):
    said = "My dog is a beagle called Rex."
    tips = "\n".join(f"- Tip {n}: each breed of dog needs its own kind of walk." for n in range(40))
    team.session("chat", "user", "assistant")
    talk(team, ("user", said), ("assistant", tips))
    assert team["user"].context("what breed is my dog?", tokens=200)["blocks"][0]["text"] == said


def test_a_long_message_is_marked_when_a_later_one_updates_its_passage(team):
    later = f"{filler(60)}\n\nThe boiler code is now 9902.\n\n{filler(80)}"
    note(team, LONG, later)
    new, old = team.app.context("boiler code", tokens=600)["blocks"]
    assert ("9902" in new["text"], old["updated_by"]) == (True, new["id"])


def test_a_date_in_the_far_future_is_not_the_latest(team):
    note(team, "The budget is 10k", at="2200-01-01T00:00:00Z")
    note(team, "Our budget was 40k", at="2024-01-01T00:00:00Z")
    note(team, "We have a budget of 55k", at="2024-06-01T00:00:00Z")
    assert team.app.search("latest budget", limit=1) == ["We have a budget of 55k"]
