"""No correction reaches readers whom its writer could not address directly."""

import pytest

from tests.memory.agents import current, maintain, remember, verdict
from tests.support.events import subscribe
from tests.support.team import ok
from tests.support.tools import use
from tests.support.traces import export, showing

OPEN = {"visibility": "workspace", "editable_by": "readers"}
OLD, NEW = "Dana hours -> full time", "Dana hours -> half time, for chemotherapy"


@pytest.fixture
def bot(team):
    team.session("chat", "bot", "dana", closed=True)
    return team["bot"].heard_in("chat")


@pytest.mark.parametrize("way", ["supersedes", "retracts"])
@pytest.mark.parametrize(
    ("old", "new", "private"),
    [(OLD, NEW, "chemotherapy"), ("小王工时 -> 全职", "因为化疗，小王改成半天了", "化疗")],
)
def test_it_stays_in_the_chat_and_its_writer_can_take_it_back(team, bot, way, old, new, private):
    fact = remember(team["lead"], old, **OPEN)
    subscribe(team["bob"], "Dana", "小王")
    team["bob"].context(old)

    made = remember(bot, new, **{way: [fact["id"]]})

    assert showing(team["bob"], private, old) == showing(team["lead"], private, old) == []
    assert verdict(team["bob"], old) == "substantiated"
    assert verdict(bot, old) != "substantiated"
    ok(bot.v1("DELETE", f"/records/{made['id']}"))
    assert private not in export(team)
    assert current(bot) == [old]


@pytest.mark.parametrize("owner", ["lead", "bot"])
def test_it_stays_in_the_chat_over_mcp_whoever_owns_the_memory(team, bot, owner):
    fact = remember(team[owner], OLD, **OPEN)

    use(bot, "memory_remember", summary=NEW, supersedes=[fact["id"]])

    assert showing(team["bob"], "chemotherapy", OLD) == []
    assert current(team["dana"]) == [NEW]


def test_a_new_value_in_a_chat_does_not_override_a_wider_memory(team, bot):
    remember(team["bot"], OLD, **OPEN)

    remember(bot, NEW)

    assert current(team["bob"]) == [OLD]


def test_a_restatement_in_a_chat_adds_nothing_to_a_wider_memory(team, bot):
    remember(team["bot"], OLD, **OPEN)

    remember(bot, OLD, detail="Until her chemotherapy starts", tags=["chemotherapy"])

    assert showing(team["bob"], "chemotherapy", OLD) == []


def test_a_summary_written_in_a_chat_stays_there(team, bot):
    episodes = [
        remember(team["bot"], f"Dana left early on {day}", kind="episode", **OPEN)["id"]
        for day in ("Monday", "Tuesday", "Friday")
    ]

    maintain(bot, "compress", ids=episodes, summary="Dana has chemotherapy")

    assert showing(team["bob"], "chemotherapy", "Dana") == []
    assert len(current(team["bob"])) == 3
    assert current(team["dana"]) == ["Dana has chemotherapy"]


def test_a_named_reader_cannot_correct_into_a_session_that_it_is_not_in(team):
    team.session("board", "lead", "ceo")
    rule = {"visibility": "session", "session": "board", "allowed_peers": ["bob"]}
    fact = remember(team["lead"], OLD, editable_by="readers", **rule)

    answer = team["bob"].v1("POST", "/memories", {"summary": NEW, "supersedes": [fact["id"]]})

    assert answer.status_code == 403
    assert current(team["ceo"]) == [OLD]
