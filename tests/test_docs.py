"""The manual stays true: its examples run, its links lead somewhere, and it leaves nothing out."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from sinan.cli.main import app
from sinan.cli.terminal import Exit
from tests.support.process import SINAN
from tests.support.team import ADMIN_KEY, ok

ROOT = Path(__file__).resolve().parents[1]
README, CHINESE = ROOT / "README.md", ROOT / "README.zh.md"
INDEX = ROOT / "docs/README.md"
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [README, CHINESE, *MANUAL]


def blocks(page, language):
    return re.findall(f"(?s)```{language}\n(.*?)```", page.read_text(encoding="utf-8"))


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    """GitHub's name for each heading."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def block_with(words):
    (block,) = [block for block in blocks(README, "sh") if words in block]
    return block


def run_shell(script, **variables):
    return subprocess.run(
        ["sh", "-c", f'sinan() {{ {shlex.join(SINAN)} "$@"; }}\n{script}'],
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


def run_python(*arguments, key=ADMIN_KEY):
    environment = os.environ | {"SINAN_ADMIN_KEY": key, "NO_PROXY": "127.0.0.1"}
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
    "alice": ["My salary is 90k.", "Salary reviews are in March."],  # her profile leads
    "bob": ["Salary reviews are in March."],
    "hr": ["My salary is 90k."],
}


@pytest.mark.slow
def test_the_readmes_five_lines_keep_users_apart(tmp_path, monkeypatch):
    (code,) = blocks(README, "python")
    monkeypatch.setenv("SINAN_DATA_DIR", str(tmp_path))

    annas = run_python("-c", code, key="")
    bens = run_python("-c", code.replace("anna", "ben").replace("Berlin", "Lisbon"), key="")

    assert re.findall("Berlin|Lisbon", annas) == ["Berlin"]
    assert re.findall("Berlin|Lisbon", bens) == ["Lisbon"]


@pytest.mark.slow
def test_the_readmes_demo_gives_the_answers_that_both_readmes_show():
    _install, command = block_with("sinan demo").splitlines()

    output = run_shell(command, COLUMNS="120").stdout

    first_answers = dict(re.findall(r"(\w+) gets .*\n│ (.*?) *│", output))
    for page in (README, CHINESE):
        shown = re.findall(r"(?m)^\| `(\w+)` \| (.*?) \|", page.read_text(encoding="utf-8"))
        assert shown == [(agent, first_answers[agent]) for agent in ("planner", "marketer")]
    assert "security hole" not in output.partition("marketer gets")[2]


@pytest.mark.slow
def test_the_readmes_commands_answer_as_their_comments_say(server, team):
    script = block_with("sinan remember").replace("team", team.workspace)

    result = run_shell(script, SINAN_URL=server.url, SINAN_ADMIN_KEY=ADMIN_KEY)

    assert re.findall(r"(?m)^(\w+): ", result.stdout) == re.findall(r"# (\w+)", script)
    assert "sinan:" not in result.stderr


def test_the_readmes_address_and_header_reach_the_mcp_tools(server, team):
    *_, address, _flag, header = shlex.split(block_with("claude mcp add"))
    name, value = header.replace("$SINAN_KEY", team["alice"].key).split(": ")

    answer = server.http.post(
        address.replace("http://127.0.0.1:8700", server.url),
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
        headers={name: value},
    )

    assert "memory_verify" in [tool["name"] for tool in ok(answer)["result"]["tools"]]


@pytest.mark.parametrize(
    "part", [r"(?s)```.*?```|`.*?`", r"\]\((?!#|README)(.*?)\)", r"\d[\d.,]*\d"]
)
def test_the_chinese_readme_has_the_same_code_links_and_figures(part):
    english, chinese = (page.read_text(encoding="utf-8") for page in (README, CHINESE))

    assert sorted(re.findall(part, chinese)) == sorted(re.findall(part, english)) != []
    assert "(README.zh.md)" in english
    assert "(README.md)" in chinese


def test_the_index_links_to_every_page_of_the_manual():
    linked = {INDEX} | {target for target, _ in links(INDEX)}

    assert [str(page.relative_to(ROOT)) for page in MANUAL if page not in linked] == []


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading_that_exist(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]

    assert broken == []
