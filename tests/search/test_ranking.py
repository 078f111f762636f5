from datetime import UTC, datetime, timedelta

import pytest

from benchmarks import harness, shapes
from tests.support.team import ADMIN_KEY, ok


def talk(team, *turns, session="chat", at=None):
    messages = [{"peer_id": by, "content": text, "created_at": at} for by, text in turns]
    ok(team.app.v3("POST", f"/sessions/{session}/messages", {"messages": messages}))


def note(team, *texts, by="alice", at=None):
    talk(team, *((by, text) for text in texts), session=f"notes-{by}", at=at)


def relevant(team, query):
    """Unlike search, context does not fill up with the newest messages."""
    return [block["text"] for block in team.app.context(query)["blocks"]]


@pytest.mark.parametrize(
    "query",
    ["what's the deploy plan?", "docker-compose", "plan (draft)", '"plan', "plan NOT", "plan*"],
)
def test_a_query_is_never_search_syntax(team, query):
    note(team, "The deploy plan uses docker-compose", "Lunch is at noon")
    assert team.app.search(query, limit=1) == ["The deploy plan uses docker-compose"]


@pytest.mark.parametrize("query", ["用户", "怎么核对身份"])
def test_chinese_is_found(team, query):
    note(team, "系统会先核对用户身份再放行", "午饭吃面条")
    assert relevant(team, query) == ["系统会先核对用户身份再放行"]


def test_unreadable_matches_do_not_crowd_out_readable_ones(team):
    team.session("chat", "alice", "bob")
    readable = ["The budget is under review by finance", "Someone asked about a budget for travel"]
    talk(team, *(("alice", text) for text in [*readable, "Lunch is ready", "Doors close at six"]))
    secret = {"peer_id": "alice", "content": "merger budget", "metadata": {"visibility": "private"}}
    ok(team.app.v3("POST", "/sessions/chat/messages", {"messages": [secret] * 61}))
    assert sorted(team["bob"].search("merger budget", limit=2)) == sorted(readable)


def test_a_narrowed_search_reaches_past_better_matches_elsewhere(team):
    note(team, "A long remark that has the budget in it somewhere", "Lunch", by="bob")
    for _ in range(2):
        note(team, *["budget"] * 100)
    (found,) = ok(team.app.v3("POST", "/peers/bob/search", {"query": "budget", "limit": 1}))
    assert "budget" in found["content"]


def test_irregular_forms_match(team):
    note(team, "The children bought it", "Lunch is ready")
    assert relevant(team, "buying") == relevant(team, "child") == ["The children bought it"]


@pytest.mark.parametrize("query", ["zebra stripes", "我的斑马是什么", "的", "the", "?!"])
def test_nothing_in_common_finds_nothing(team, query):
    note(team, "The kettle is broken", "我的水壶是坏的")
    assert relevant(team, query) == []


def test_an_answer_is_found_by_its_question_and_ranks_below_it(team):
    talk(team, ("alice", "Where is the zephyr manual?"), ("bob", "Top shelf, behind the plant"))
    assert relevant(team, "zephyr") == [
        "Where is the zephyr manual?",
        "Top shelf, behind the plant",
    ]


def test_a_neighbour_by_the_named_speaker_does_not_outrank_the_match(team):
    talk(team, ("alice", "Seen ticket ZX-81?"), ("bob", "Not yet"), ("alice", "Fine"))
    assert relevant(team, "bob ZX-81")[:2] == ["Seen ticket ZX-81?", "Not yet"]


def test_turns_of_a_dialogue_continue_each_other(team):
    talk(team, ("alice", "I adopted a parrot"), ("bob", "Lovely"), ("alice", "Named him Kiwi"))
    assert "Named him Kiwi" in relevant(team, "parrot")


def test_a_note_that_points_back_continues_the_one_before(team):
    note(team, "The boiler was serviced", "It cost 90 euros", "Buy stamps")
    assert relevant(team, "boiler") == ["The boiler was serviced", "It cost 90 euros"]


@pytest.mark.parametrize("speakers", ["aaaaa", "abcde", "aaabb"])
def test_messages_that_are_only_adjacent_lend_nothing(team, speakers):
    texts = ["Buy stamps", "Dentist at six", "I adopted a parrot", "Rent is due", "Call mum"]
    talk(team, *((f"peer-{by}", text) for by, text in zip(speakers, texts, strict=True)))
    assert relevant(team, "parrot") == ["I adopted a parrot"]


def test_a_long_pause_ends_an_exchange(team):
    talk(team, ("alice", "Where is the zephyr manual?"), at="2024-03-01T09:00:00Z")
    talk(team, ("bob", "Good morning"), at="2024-03-04T09:00:00Z")
    assert relevant(team, "zephyr") == ["Where is the zephyr manual?"]


def test_an_exchange_does_not_cross_sessions(team):
    talk(team, ("alice", "Where is the zephyr manual?"), session="one")
    talk(team, ("bob", "Good morning"), session="two")
    assert relevant(team, "zephyr") == ["Where is the zephyr manual?"]


def test_a_match_in_a_dialogue_on_the_subject_comes_first(team):
    filler = [("bob", "Right"), ("alice", "Hmm"), ("bob", "Indeed")]
    talk(team, ("alice", "Lisbon next"), *filler, ("alice", "Hotel alpha"), session="one")
    talk(team, ("alice", "Taxes next"), *filler, ("alice", "Hotel omega"), session="two")
    found = team.app.search("lisbon hotel")
    assert found.index("Hotel alpha") < found.index("Hotel omega")


def test_the_named_speaker_comes_first_but_not_off_the_subject(team):
    note(team, "I prefer green tea", "Rent is due")
    note(team, "I prefer black tea", by="bob")
    assert relevant(team, "Which tea does Alice prefer?") == [
        "I prefer green tea",
        "I prefer black tea",
    ]


def test_a_name_said_to_someones_face_is_not_about_them(team):
    talk(team, ("alice", "I took up judo"), ("bob", "Alice, I took up judo too"), ("alice", "Ha"))
    assert relevant(team, "When did Alice take up judo?")[0] == "I took up judo"


def test_a_peer_named_by_an_everyday_word_leaves_that_word_its_weight(team):
    talk(team, ("user", "Hi"), ("helper", "The user table is big"), ("user", "Oh"))
    note(team, *["Buy stamps and envelopes"] * 5)
    note(team, "Table laid", by="user")
    assert relevant(team, "user table")[0] == "The user table is big"


def test_what_others_say_of_a_peer_is_found(team):
    note(team, "Rent is due")
    note(team, "Alice leads the audit", "Buy stamps", by="bob")
    assert relevant(team, "Who is Alice?") == ["Alice leads the audit", "Rent is due"]


def test_an_alias_finds_the_entity(team):
    ok(team.app.v1("PUT", "/entities/Kubernetes", {"aliases": ["k8s"]}))
    note(team, "Kubernetes was upgraded", "Buy stamps")
    assert relevant(team, "k8s") == ["Kubernetes was upgraded"]


@pytest.mark.parametrize("when", ["on 3 March 2021", "on 1 March 2021", "in March", "2021年3月3日"])
def test_a_date_favours_what_was_said_then_or_soon_after(team, when):
    note(team, "Dinner with Ines", at="2021-03-03T20:00:00Z")
    note(team, "Dinner with Omar", at="2021-08-20T20:00:00Z")
    assert relevant(team, f"dinner {when}")[0] == "Dinner with Ines"


@pytest.mark.parametrize("query", ["what did alice say yesterday?", "alice昨天说了什么"])
def test_a_speaker_and_a_date_are_enough(team, query):
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    note(team, "As I said yesterday, no", at="2021-03-03T20:00:00Z")
    note(team, "Rent is due", at=yesterday)
    note(team, "Buy stamps", by="bob", at=yesterday)
    assert relevant(team, query) == ["Rent is due"]


def test_a_weekday_in_the_present_tense_is_a_topic(team):
    note(team, "The launch is on Friday", at="2021-03-03T20:00:00Z")
    for days in range(8):
        at = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        note(team, f"Launch checklist {days}", at=at)
    assert relevant(team, "is the launch on Friday?")[0] == "The launch is on Friday"
    assert relevant(team, "is the party on Monday?") == []
    assert relevant(team, "what was said on Friday?")[0].startswith("Launch checklist")


def test_a_question_of_when_favours_a_record_that_tells_a_time(team):
    note(team, "I moved house last week", "I moved house, phew")
    assert team.app.search("When did I move house?", limit=1) == ["I moved house last week"]


def test_a_question_about_now_favours_the_latest_statement(team):
    note(team, "The quota is 10", at="2024-01-01T00:00:00Z")
    note(team, "After review the quota was raised to 20", at="2024-02-01T00:00:00Z")
    assert relevant(team, "What is the quota now?")[0].endswith("20")


def test_a_name_deep_in_the_longest_query_is_found(team):
    note(team, "Ticket ZX-81 is closed", "Buy stamps")
    filler = [
        f"w{chr(97 + n % 26)}{chr(97 + n // 26 % 26)}{chr(97 + n // 676)}" for n in range(4900)
    ]
    query = " ".join([*filler[:2400], "ZX-81", *filler[2400:]])
    assert team.app.search(query, limit=1) == ["Ticket ZX-81 is closed"]


@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_other_shapes_of_data_beat_plain_bm25(server, shape):
    case = shapes.SHAPES[shape]()
    del case.questions[50:]
    with harness.client(server.url, ADMIN_KEY) as http:
        (pairs,) = harness.score(http, [case], shapes.TOP).values()
    plain, ours = map(sum, zip(*pairs, strict=True))
    assert ours > plain
