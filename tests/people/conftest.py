import pytest


@pytest.fixture
def bot(team):
    """An assistant with a direct chat for Anna and one for Ben, and a group with both."""
    team.session("anna-1", "bot", "anna", closed=True)
    team.session("ben-1", "bot", "ben", closed=True)
    team.session("group", "bot", "anna", "ben", closed=True)
    return team["bot"]
