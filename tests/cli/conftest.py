import socket

import pytest
from typer.testing import CliRunner

from sinan.cli.main import app
from tests.support.stores import variables_for


@pytest.fixture(scope="session")
def nowhere():
    """An address that refuses connections: its port is held, and not listened on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def sinan(nowhere):
    """Runs a command in this process, with the server and key of the client `by`."""

    def run(*arguments, by=None, stdin=None, **variables):
        where = {"SINAN_URL": nowhere}
        if by:
            where = {"SINAN_URL": str(by.http.base_url), "SINAN_KEY": by.key}
        variables = where | variables_for(arguments) | variables
        return CliRunner().invoke(
            app, list(map(str, arguments)), stdin, variables, catch_exceptions=False
        )

    return run
