import uuid

import pytest

from sinan import Sinan


@pytest.fixture(scope="session")
def local_folder(tmp_path_factory):
    """A local store that stays open, since opening one takes longer than most tests."""
    folder = tmp_path_factory.mktemp("local")
    with Sinan(data_dir=folder) as keeping_it_open:
        keeping_it_open.documents()
        yield folder


@pytest.fixture
def remote(server, team):
    with Sinan(server.url, team.app.key) as client:
        yield client


@pytest.fixture(params=["local", pytest.param("server", marks=pytest.mark.slow)])
def where(request):
    """The arguments of a client of a new workspace."""
    if request.param == "local":
        return {"data_dir": request.getfixturevalue("local_folder"), "workspace": uuid.uuid4().hex}
    server, team = map(request.getfixturevalue, ("server", "team"))
    return {"url": server.url, "key": team.app.key}


@pytest.fixture
def memory(where):
    with Sinan(**where) as client:
        yield client
