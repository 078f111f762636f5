"""`sinan setup`, on settings as people keep them. tests/hosts/run tries the real hosts."""

import json
import shlex
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from sinan.cli.setup import jsonc, settings_file
from tests.support.http_thread import in_background
from tests.support.team import ADMIN_KEY

SECRET = "sk-other-0123456789"
HOSTS = ["claude-code", "codex", "opencode"]
CLAUDE, HOOKS = ".claude.json", ".claude/settings.json"
CODEX, OPENCODE = ".codex/config.toml", ".config/opencode/opencode.jsonc"
OTHER_HOOK = {"hooks": [{"type": "command", "command": f"notify {SECRET}"}]}

KEPT = {
    "nothing": {},
    "tabs and other servers": {
        CLAUDE: json.dumps({"mcpServers": {"a": {"env": {"K": SECRET}}}, "é": 1.0}, indent="\t"),
        HOOKS: json.dumps({"hooks": {"UserPromptSubmit": [OTHER_HOOK]}, "z": 1}, indent=4) + "\n",
        CODEX: f'# mine\nmodel = "x" # why\n\n[mcp_servers.a]\nkey = "{SECRET}"\n\n# tui\n[tui]\n',
        OPENCODE: f'// mine\n{{\n  "mcp": {{\n    "a": ["h://{SECRET}"], // why\n  }},\n}}\n',
    },
    "empty objects": {
        CLAUDE: '{\n  "mcpServers": {}\n}',
        HOOKS: "{}\n",
        CODEX: "[mcp_servers]\n",
        ".codex/hooks.json": '{"hooks": {"Stop": []}}',
        OPENCODE: '{\n  "mcp": {\n    // none yet\n  } /* , */ // }\n}',
    },
    "one line": {
        CLAUDE: '{"a":[1,{"b":"} // \\" ,]"}]}',
        HOOKS: '{ "hooks": { "Stop": [] , "x": 1 } }',
        CODEX: 'mcp_servers = {a = {command = "a"}}\nhooks = {Stop = [{hooks = []}]}\n',
        ".config/opencode/opencode.json": '{"theme":"x"}',
    },
    "dotted keys": {CODEX: 'mcp_servers.a.command = "a"\nnote = """\n[hooks]\n"""\nb = nan\n'},
}
KEPT["no last newline"] = {name: text.rstrip() for name, text in KEPT["dotted keys"].items()}
KEPT["Windows"] = {
    name: "\ufeff" + text.replace("\n", "\r\n")
    for name, text in KEPT["tabs and other servers"].items()
}


def write(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def files_in(home):
    found = (each for each in home.rglob("*") if each.is_file())
    return {str(each.relative_to(home)): each.read_bytes().decode("latin-1") for each in found}


def read(file):
    text = file.read_text("utf-8-sig")
    return tomllib.loads(text) if file.suffix == ".toml" else jsonc.parse(text)


def is_within(old, new):
    rest = iter(new)
    return all(character in rest for character in old)


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("kept", KEPT)
def test_it_only_adds_and_an_undo_gives_back_every_byte(home, setup, host, kept):
    write(home, KEPT[kept])
    before = files_in(home)

    previewed = setup(host, "--store-conversation", "--dry-run")
    assert files_in(home) == before
    shown = setup(host, "--store-conversation")
    after = files_in(home)

    assert shown.splitlines()[:-1] == previewed.splitlines()[:-1]
    assert '"mcp", "--setup"' in shown
    assert SECRET not in shown
    assert all(is_within(text, after[name]) for name, text in before.items())
    assert "Nothing needs to change" in setup(host, "--store-conversation")
    assert files_in(home) == after
    setup(host)
    setup(host, "--undo")
    assert files_in(home) == before
    assert "Nothing needs to change" in setup(host, "--undo")


def test_the_conversation_is_stored_only_on_request(home, setup):
    events = []
    for flags in ([], ["--store-conversation"], []):
        setup("claude-code", *flags)
        events.append(list(read(home / HOOKS)["hooks"]))

    assert events == [["UserPromptSubmit"], ["UserPromptSubmit", "Stop"], ["UserPromptSubmit"]]


def test_a_second_run_keeps_what_was_added_to_its_entry(home, setup, monkeypatch):
    setup("codex")
    added = f'\n[mcp_servers.sinan.env]\nTOKEN = "{SECRET}"\n'
    write(home, {CODEX: (home / CODEX).read_text() + added})
    monkeypatch.setattr("sys.executable", "/moved/python")

    assert SECRET not in setup("codex")

    entry = read(home / CODEX)["mcp_servers"]["sinan"]
    assert (entry["command"], entry["env"]) == ("/moved/python", {"TOKEN": SECRET})


def test_an_undo_keeps_what_was_added_since(home, setup):
    setup("codex")
    later = '\n# later\n[[hooks.UserPromptSubmit]]\nhooks = [{command = "mine"}]\n'
    write(home, {CODEX: (home / CODEX).read_text() + later})

    setup("codex", "--undo")

    assert (home / CODEX).read_text().strip() == later.strip()


def test_codex_gets_its_hook_where_the_others_are_and_keeps_a_grace_period(home, setup):
    write(home, {CODEX: "mcp_optional_startup_grace_ms = 0\n"})
    setup("codex")
    write(home, {".codex/hooks.json": json.dumps({"hooks": {"Stop": [OTHER_HOOK]}})})

    setup("codex")

    assert "hooks" not in read(home / CODEX)
    assert list(read(home / ".codex/hooks.json")["hooks"]) == ["Stop", "UserPromptSubmit"]
    setup("codex", "--undo")
    assert read(home / CODEX) == {"mcp_optional_startup_grace_ms": 0}


BY_HAND = {
    "claude-code": {
        CLAUDE: json.dumps({"mcpServers": {"sinan": {"url": "u", "headers": {"A": SECRET}}}}),
        HOOKS: json.dumps(
            {
                "hooks": {
                    "UserPromptSubmit": [{"hooks": [{"command": f"sinan hook --key {SECRET}"}]}]
                }
            }
        ),
    },
    "codex": {
        CODEX: '[mcp_servers.sinan]\ncommand = "sinan"\nargs = ["mcp"]\n\n'
        f'[mcp_servers.sinan.env]\nSINAN_KEY = "{SECRET}"\n\n# tui\n[tui]\na = 1\n'
    },
    "opencode": {
        OPENCODE: "{}",
        ".config/opencode/opencode.json": json.dumps({"mcp": {"sinan": {"key": SECRET}}}),
        ".config/opencode/plugins/sinan.js": f"// {SECRET}\n",
    },
}


@pytest.mark.parametrize("host", HOSTS)
def test_entries_made_by_hand_are_replaced_only_on_request_and_come_back(home, setup, host):
    def contents():
        files = [home / name for name in BY_HAND[host]]
        return [each.read_text() if each.suffix == ".js" else read(each) for each in files]

    write(home, BY_HAND[host])
    before, data = files_in(home), contents()

    shown = setup(host, code=1) + setup(host, "--undo")
    assert "--replace" in shown
    assert files_in(home) == before
    shown += setup(host, "--replace") + setup(host)
    assert SECRET not in repr(contents())
    shown += setup(host, "--undo")

    assert contents() == data
    assert SECRET not in shown


def test_links_and_modes_are_kept_and_new_files_are_private(home, setup):
    write(home, {"dotfiles/claude.json": "{}"})
    target = home / "dotfiles/claude.json"
    target.chmod(0o640)
    (home / CLAUDE).symlink_to("dotfiles/claude.json")

    setup("claude-code")

    assert (home / CLAUDE).is_symlink()
    assert "sinan" in read(target)["mcpServers"]
    modes = [target, home / HOOKS, home / ".local/state/sinan/claude-code.json"]
    assert [each.stat().st_mode & 0o777 for each in modes] == [0o640, 0o600, 0o600]


@pytest.mark.parametrize(
    ("host", "variable", "files"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", [".claude.json", "settings.json"]),
        ("codex", "CODEX_HOME", ["config.toml"]),
        ("opencode", "OPENCODE_CONFIG_DIR", ["opencode.json", "plugins/sinan.js"]),
        ("opencode", "XDG_CONFIG_HOME", ["opencode/opencode.json", "opencode/plugins/sinan.js"]),
    ],
)
def test_a_hosts_own_variable_moves_its_settings(home, setup, monkeypatch, host, variable, files):
    monkeypatch.setenv(variable, str(home / "work"))

    setup(host)

    assert sorted(files_in(home / "work")) == files
    assert len(files_in(home)) == len(files) + 1


def test_two_profiles_of_a_host_keep_their_own_peers(home, setup, monkeypatch):
    setup("codex", "--peer", "home")
    monkeypatch.setenv("CODEX_HOME", str(home / "work"))
    setup("codex", "--peer", "work")

    configs = [read(home / each) for each in (CODEX, "work/config.toml")]
    files = [Path(each["mcp_servers"]["sinan"]["args"][-1]) for each in configs]
    assert [read(each)["peer"] for each in files] == ["home", "work"]


@pytest.mark.parametrize(
    ("host", "name", "content", "cause"),
    [
        ("claude-code", HOOKS, f'{{\n"a": "{SECRET}"\n"b": 1}}', "line 3"),
        ("claude-code", HOOKS, "[]", "must hold an object"),
        ("claude-code", HOOKS, '{"hooks": {"Stop": {}}}', "hooks.Stop must be a list"),
        ("claude-code", HOOKS, "{}".encode("utf-16"), "is not UTF-8"),
        ("codex", CODEX, f'a = "{SECRET}\n', "line 1"),
        ("codex", CODEX, "mcp_servers = 1\n", "mcp_servers must be an object"),
        ("opencode", OPENCODE, "{} /* open", "line 1"),
        ("opencode", OPENCODE, "{,}", "line 1"),
    ],
)
def test_a_broken_file_is_named_and_nothing_is_written(home, setup, host, name, content, cause):
    write(home, {name: content})
    before = files_in(home)

    shown = setup(host, code=1)

    assert (name in shown, cause in shown, SECRET in shown) == (True, True, False)
    assert files_in(home) == before


def test_a_read_only_file_is_left_alone(home, setup):
    write(home, {HOOKS: "{}"})
    (home / HOOKS).chmod(0o444)

    assert "is read-only" in setup("claude-code", code=1)
    assert files_in(home) == {HOOKS: "{}"}


def test_what_the_host_writes_meanwhile_is_not_overwritten(home):
    write(home, {CLAUDE: "{}"})
    file = settings_file.SettingsFile(home / CLAUDE)
    write(home, {CLAUDE: '{"account": 1}'})

    with pytest.raises(settings_file.SetupError, match="has just changed"):
        file.save(b"{}")
    assert read(home / CLAUDE) == {"account": 1}


def test_a_path_stays_text_or_is_refused(home, setup, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(home / 'it\'s "$HOME" `é`'))
    setup("codex")
    (group,) = read(home / CODEX)["hooks"]["UserPromptSubmit"]
    words = shlex.split(group["hooks"][0]["command"])
    assert Path(words[words.index("--setup") + 1]).is_file()

    monkeypatch.setenv("XDG_STATE_HOME", str(home / "{env:HOME}"))
    assert "would not take the path" in setup("opencode", code=1)


@pytest.mark.parametrize("host", HOSTS)
def test_a_key_is_kept_in_one_private_file_and_never_shown(home, setup, team, server, host):
    key = team["alice"].key

    shown = setup(
        host, "--url", server.url, "--key", key, "--team", "https://a:b@git.example/Acme/"
    )

    assert key not in shown
    assert f"alice in {team.workspace}" in shown
    assert "workspace: git.example/acme\n" in shown
    holding = [name for name, text in files_in(home).items() if key in text]
    assert holding == [f".local/state/sinan/{host}.json"]


def test_a_server_that_would_ignore_the_repository_is_refused(home, setup):
    class Earlier(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            self.send_response(200)
            self.end_headers()
            me = {"workspace": "w", "peer": "alice", "create_sessions": False}
            self.wfile.write(json.dumps(me | {"result": {"tools": []}}).encode())

        def do_POST(self):
            self.do_GET()

    with in_background(HTTPServer(("127.0.0.1", 0), Earlier)) as earlier:
        url = f"http://127.0.0.1:{earlier.server_port}"
        assert "Upgrade the Sinan" in setup("codex", "--url", url, "--key", "any", code=1)
    assert files_in(home) == {}


def test_a_key_that_would_not_work_is_refused_at_once(home, setup, team, server):
    def refusal(key, *flags, code=1):
        return setup("codex", "--url", server.url, "--key", key, *flags, code=code)

    assert "key" in refusal("sk-sinan-wrong", code=6)
    assert "admin key" in refusal(ADMIN_KEY)
    assert "needs --peer" in refusal(team.app.key)
    assert "belongs to alice" in refusal(team["alice"].key, "--peer", "bob", code=6)
    assert "not other" in refusal(team["alice"].key, "--workspace", "other")
    assert "--create-sessions" in refusal(team["alice"].key, "--store-conversation")
    for owner in ("", "acme", "git.example/acme/*"):
        assert "--team takes" in refusal(team["alice"].key, "--team", owner)
    assert "Give a key" in setup("codex", "--url", server.url, code=6)
    assert files_in(home) == {}
