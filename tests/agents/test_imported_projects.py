"""What is imported from one repository is served in that one."""

import pytest

from tests.agents.test_projects import BILLING, SHOP, working_in
from tests.files.histories import entry, jsonl, unpacked
from tests.files.moving import imported
from tests.support.tools import use


@pytest.fixture
def served_in(team, server):
    """Imports the path, and gives the repositories whose digest or recall then has the word."""

    def run(path, word):
        imported(server, path, "--as", team.workspace, "--peer", "ann", "--reader", "alice")
        return [
            repository
            for repository in (SHOP, BILLING)
            if any(
                word in use(working_in(team["alice"], repository), tool, query="test command")
                for tool in ("memory_context", "memory_recall")
            )
        ]

    return run


@pytest.mark.parametrize("folder", ["", "since/deleted"])
def test_a_transcript_and_its_projects_memory_stay_in_their_repository(
    served_in, repository, home, folder
):
    cwd = str(repository("shop", f"https://{SHOP}") / folder)
    files = {
        "-shop/s1.jsonl": jsonl([entry("1", None, "user", "The test command is vitest", cwd=cwd)]),
        "-shop/memory/MEMORY.md": "The test command needs Docker.",
    }
    unpacked(projects := home / ".claude/projects", files)

    assert served_in(projects / "-shop/memory/MEMORY.md", "Docker") == [SHOP]
    assert served_in(projects, "vitest") == [SHOP]
    (projects / "-shop/memory/MEMORY.md").write_text("The test command needs Podman.")
    assert served_in(projects, "Podman") == [SHOP]


@pytest.mark.parametrize(
    ("name", "repositories"),
    [
        ("shop/CLAUDE.md", [SHOP]),
        ("shop/web/AGENTS.md", [SHOP]),
        ("shop/.cursor/rules/tests.mdc", [SHOP]),
        ("shop/diary.md", [SHOP, BILLING]),
        ("home/.claude/CLAUDE.md", [SHOP, BILLING]),
        ("home/CLAUDE.md", [SHOP, BILLING]),
    ],
)
def test_only_a_repositorys_instructions_stay_in_it(
    served_in, repository, tmp_path, name, repositories
):
    repository("shop", f"https://{SHOP}")
    repository("home", "https://git.example/ann/dotfiles")
    unpacked(tmp_path, {name: "The test command is vitest."})

    assert served_in(tmp_path / name, "vitest") == repositories
