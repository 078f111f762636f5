"""The default entailment model, in workspaces whose memories are about similar things."""

from pathlib import Path

import pytest

from tests.memory.agents import NEAR_MISSES, ago, remember, settle, texts, verdict, verify
from tests.models.waiting import ready
from tests.support.team import Team, serving

VERDICTS = {"yes": "substantiated", "no": "contradicted", "open": "unsubstantiated"}
WORKSPACES = Path(__file__).with_name("team_claims.txt").read_text("utf-8").split("\n\n")[1:]


@pytest.fixture(scope="module")
def server(embedder, tmp_path_factory):
    """No embedder loads, so candidates never depend on how far embedding has come."""
    folder = tmp_path_factory.mktemp("store")
    models = embedder | {"embedder": str(folder / "none"), "entailment": True}
    with serving(folder, models=models) as server:
        yield ready(server)


@pytest.fixture
def alice(server):
    return Team(server.http)["alice"]


@pytest.mark.parametrize("workspace", WORKSPACES, ids=range(len(WORKSPACES)))
def test_no_memory_speaks_for_its_neighbour(alice, workspace):
    expected = {}
    for line in workspace.splitlines():
        if line.startswith("+ "):
            settle(alice, remember(alice, line.removeprefix("+ ")))  # it replaces none
        else:
            label, claim = line.split(" | ")
            expected[claim] = VERDICTS[label]
    assert {claim: verdict(alice, claim) for claim in expected} == expected


@pytest.mark.parametrize(("stored", "claim"), NEAR_MISSES)
def test_a_near_miss_gets_no_yes(alice, stored, claim):
    remember(alice, stored)
    assert verdict(alice, claim) != "substantiated"


UPDATES = [
    (
        "Marco owns payments",
        "Marco left; Aisha has taken over payments",
        "Marco is the owner of payments",
        "Aisha owns payments",
    ),
    (
        "The limit is 100 a minute",
        "Bumped the limit to 300 a minute after the complaint",
        "The limit is 100 per minute",
        "The limit is 300 a minute",
    ),
]


@pytest.mark.parametrize(("earlier", "later", "outdated", "true"), UPDATES)
def test_an_update_is_never_read_the_wrong_way_round(alice, earlier, later, outdated, true):
    old, new = remember(alice, earlier), remember(alice, later)
    answer = verify(alice, outdated)
    assert answer["verdict"] != "substantiated"
    assert later in texts(answer["evidence"])
    assert verdict(alice, true) != "contradicted"
    settle(alice, new, *([old] if new["may_replace"] else []))
    assert (verdict(alice, outdated), verdict(alice, true)) == ("contradicted", "substantiated")


def test_a_correction_takes_its_subject_from_what_it_replaced(alice):
    correction = "Nina retired last week, and Owen Pryce has taken over from her as first aider."
    claim = "Owen Pryce is the first aider at the Leeds depot."
    new = remember(alice, correction)
    assert verdict(alice, claim) == "unsubstantiated"
    old = remember(alice, "Nina Roth is the Leeds depot's first aider.", occurred_at=ago(9))
    settle(alice, new, old)
    assert verdict(alice, claim) == "substantiated"
    assert verdict(alice, "Owen Pryce is the manager of the Leeds depot.") != "substantiated"


def test_a_later_memory_on_another_subject_unseats_no_support(alice):
    remember(alice, "Ines's next eye appointment -> 2027-05-03")
    remember(alice, "Ines's next physio appointment -> 2027-06-17")
    assert verdict(alice, "Ines next sees the eye clinic on 3 May 2027.") != "contradicted"


def test_a_surname_counts_until_a_namesake_is_on_record(alice):
    claim = "Chidi Okafor wrote the runbook."
    remember(alice, "Okafor wrote the runbook.")
    answer = verify(alice, claim)
    assert answer["verdict"] == "substantiated"
    assert "if its surname means Chidi Okafor" in answer["note"]
    remember(alice, "Ngozi Okafor joined in May.")
    assert verdict(alice, claim) == "unsubstantiated"


def test_a_hidden_namesake_changes_nothing(server):
    team = Team(server.http)
    remember(team["alice"], "Okafor wrote the runbook.")
    remember(team["bob"], "Ngozi Okafor joined in May.", visibility="private")
    assert verdict(team["alice"], "Chidi Okafor wrote the runbook.") == "substantiated"
