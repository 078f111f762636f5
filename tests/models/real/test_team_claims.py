"""The default entailment model, in workspaces whose memories are about similar things."""

from pathlib import Path

import pytest

from tests.memory.agents import remember, settle, verdict, verify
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
