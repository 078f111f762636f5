"""The manual stays true: its examples run, its links lead somewhere, and it leaves nothing out."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from sinan.cli.exits import Exit
from sinan.cli.main import app
from tests.support.team import ADMIN_KEY, ok

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_python(*arguments):
    environment = os.environ | {"SINAN_ADMIN_KEY": ADMIN_KEY, "NO_PROXY": "127.0.0.1"}
    result = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def quoted_for_each_peer(output):
    _, *parts = re.split(r"(?m)^(alice|bob|hr)\b.*$", output)
    return {
        peer: re.findall(r'"(.*)"', part)
        for peer, part in zip(parts[::2], parts[1::2], strict=True)
    }


SALARIES = {
    "alice": ["Salary reviews are in March.", "My salary is 90k."],
    "bob": ["Salary reviews are in March."],
    "hr": ["My salary is 90k."],
}


def test_the_readme_example_does_what_it_says(server):
    code = re.search(r"```python\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1]

    output = run_python("-c", code.replace("http://127.0.0.1:8700", server.url))

    assert quoted_for_each_peer(output) == SALARIES


def test_the_team_example_does_the_same_with_a_key_each(server):
    output = run_python(str(ROOT / "examples/team_memory.py"), server.url)

    assert quoted_for_each_peer(output) == SALARIES


def test_the_corrected_agents_stale_claim_is_refused(server):
    output = run_python(str(ROOT / "examples/corrected_agent.py"), server.url)

    assert re.findall(r"(?m)^(\w+): ", output) == [
        "substantiated",
        "contradicted",
        "unsubstantiated",
    ]
    assert re.findall(r'\[CORRECTED\].*"(.*)"', output) == ["billing port -> 9090"]


def test_the_planner_is_told_of_the_moved_deadline_and_the_intern_is_not(server):
    output = run_python(str(ROOT / "examples/corrected_deadline.py"), server.url)

    assert re.findall(r"(?m)^\w+ hears: (.*)", output) == [
        "corrected, Heron deadline -> 10 March",
        "nothing",
    ]
    assert re.findall(r'\[(\w+)\].*-> (.*)"', output) == [
        ("ASSERTED", "3 March"),
        ("CORRECTED", "10 March"),
    ]


def test_every_route_of_sinans_own_is_in_the_manual(server):
    manual = (ROOT / "docs/api.md").read_text()
    routes = [
        f"`{method.upper()} {path.replace('/v1/workspaces/{workspace}', 'W')}`"
        for path, operations in ok(server.http.get("/openapi.json"))["paths"].items()
        for method in operations
        if path.startswith("/v1/")
    ]

    assert len(routes) > 10
    assert [route for route in routes if route not in manual] == []


def commands_of(group, prefix):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_of(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}"


def test_every_command_and_exit_code_is_in_the_manual():
    manual = (ROOT / "docs/commands.md").read_text()
    commands = list(commands_of(get_command(app), "sinan"))

    assert "sinan keys reset-admin" in commands
    assert [name for name in commands if not re.search(f"`{name}[ `]", manual)] == []
    assert [code for code in Exit if f"| {code.value} |" not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []
