import pytest


@pytest.fixture
def alice(team):
    return team["alice"]


@pytest.fixture
def bob(team):
    return team["bob"]
