import subprocess

import pytest
from typer.testing import CliRunner

from sinan.cli.main import app


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder of its own, for this process and those that it starts."""
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "CODEX_HOME", "OPENCODE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CONFIG", "DATA", "STATE"):
        monkeypatch.delenv(f"XDG_{name}_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def setup(home):
    """Runs `sinan setup`, and gives what it printed."""

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, ["setup", *arguments], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run


@pytest.fixture
def git(home):
    def run(folder, *arguments):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *who, "-C", folder, *arguments], check=True, capture_output=True)

    return run


@pytest.fixture
def repository(git, tmp_path):
    def make(name, remote=None):
        git(tmp_path, "init", name)
        if remote:
            git(tmp_path / name, "remote", "add", "origin", remote)
        return tmp_path / name

    return make
