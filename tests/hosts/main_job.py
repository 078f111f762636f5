"""Drives each real host through the guide's job. `run` installs them, and then calls this.

python3 main_job.py SINAN SCRATCH [HOST...]
"""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from standin_model import REPLY, Model, offered

SINAN, SCRATCH, *CHOSEN = sys.argv[1:]
QUESTION = "What is the test command, and which indentation do I like?"


class Host:
    """With a home folder of its own, its telemetry and updates off, and a stand-in model."""

    def __init__(self):
        self.model = Model()
        threading.Thread(target=self.model.serve_forever, daemon=True).start()
        self.folder = Path(SCRATCH, self.name).resolve()
        self.home = self.folder / "home"
        self.home.mkdir(parents=True, exist_ok=True)
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(self.home), "DO_NOT_TRACK": "1"}
        # The hook's command goes through a shell, and must survive this name.
        self.variables["XDG_STATE_HOME"] = str(self.home / "it's $tate")
        self.configure()

    def run(self, *command, folder=None):
        folder = folder or self.folder
        result = subprocess.run(
            command,
            cwd=folder,
            env=self.variables | {"PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=150,
        )
        assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
        return result.stdout

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def repository(self, folder, remote):
        self.run("git", "init", "--quiet", folder)
        self.run("git", "-C", folder, "remote", "add", "origin", remote)
        return self.folder / folder

    def turn(self, folder, prompt, *calls):
        """The first prompt of a new conversation. Gives the model's first and last requests."""
        self.model.expect(*calls)
        assert REPLY in self.run(*self.command, prompt, folder=folder)
        assert len(self.model.requests) == len(calls) + 1
        return self.model.requests[0], self.model.requests[-1]

    def approve(self):
        """What `sinan setup` leaves to the user."""

    def check_more(self, shop, billing):
        pass


class ClaudeCode(Host):
    name = "claude-code"
    command = ("claude", "--allowedTools=mcp__sinan", "--permission-mode=default", "-p")

    def configure(self):
        self.variables |= {
            "CLAUDE_CONFIG_DIR": str(self.home / "claude"),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "stand-in",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
            "MCP_CONNECT_TIMEOUT_MS": "60000",  # a busy machine starts Sinan slowly
        }


class Codex(Host):
    name = "codex"
    command = ("codex", "exec")

    def configure(self):
        self.variables["CODEX_HOME"] = str(self.home / "codex")
        self.write(
            "codex/config.toml",
            f"""model = "stand-in"
model_provider = "stand-in"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = {{ plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }}

[model_providers.stand-in]
name = "stand-in"
base_url = "{self.model.url}/v1"

[projects]
{json.dumps(str(self.folder / "shop"))}.trust_level = "trusted"
{json.dumps(str(self.folder / "billing"))}.trust_level = "trusted"
""",
        )

    @contextmanager
    def app_server(self):
        """What Codex's own screens talk to. `ask` can wait for a notification too."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command = ["timeout", "150", "codex", "app-server"]
        with subprocess.Popen(command, cwd=self.folder, env=self.variables, **pipes) as server:

            def ask(method, until=None, **params):
                request = {"id": 1, "method": method, "params": params}
                server.stdin.write(json.dumps(request).encode() + b"\n")
                server.stdin.flush()
                for message in map(json.loads, server.stdout):
                    assert "error" not in message, message
                    if message.get("method") == until:
                        return message.get("result")
                raise AssertionError(f"Codex did not answer {method}")

            ask("initialize", clientInfo={"name": "sinan-tests", "version": "1"})
            yield ask

    def approve(self):
        """Trusts the hooks, as /hooks does."""
        with self.app_server() as ask:
            (listed,) = ask("hooks/list", cwds=[str(self.folder)])["data"]
            assert not listed["warnings"], listed
            trust = {each["key"]: {"trusted_hash": each["currentHash"]} for each in listed["hooks"]}
            ask("config/value/write", keyPath="hooks.state", value=trust, mergeStrategy="upsert")

    def check_more(self, shop, billing):
        """One Codex process can serve several repositories at once."""
        with self.app_server() as ask:
            threads = [ask("thread/start", cwd=str(each))["thread"] for each in (shop, billing)]
            for thread, own in zip(threads, ("pnpm vitest", "make test"), strict=True):
                self.model.expect(("memory_recall", {"query": "test command"}))
                typed = [{"type": "text", "text": "Look it up."}]
                ask("turn/start", "turn/completed", threadId=thread["id"], input=typed)
                assert commands_in(self.model.requests[-1]) == [own]


class Opencode(Host):
    name = "opencode"
    command = ("opencode", "run")

    def configure(self):
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.variables[f"OPENCODE_DISABLE_{feature}"] = "1"
        # As if its kit for plugins were installed, or it would fetch that. Sinan's needs none.
        kit = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        self.write(".config/opencode/package-lock.json", json.dumps(kit))
        (self.home / ".config/opencode/node_modules").mkdir()
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1"},
            "models": {"model": {}},
        }
        self.write(
            ".config/opencode/opencode.jsonc",
            f"""{{
  // Only the stand-in.
  "enabled_providers": ["stand-in"],
  "model": "stand-in/model",
  "share": "disabled",
  "provider": {{"stand-in": {json.dumps(provider)}}},
}}
""",
        )


def commands_in(request):
    return [each for each in ("pnpm vitest", "make test") if each in json.dumps(request)]


def tools_in(request):
    return [each["name"] for each in offered(request) if "memory_" in each["name"]]


def main_job(kind):
    host = kind()
    version = host.run(host.command[0], "--version").strip()
    shop = host.repository("shop", "https://ci:hunter2@git.example/acme/shop.git")
    clone = host.repository("clone", "git@git.example:acme/shop")
    billing = host.repository("billing", "git@git.example:acme/billing.git")
    host.run(SINAN, "setup", host.name, "--store-conversation")
    host.approve()

    first, last = host.turn(
        shop,
        "Note how we test. The flaky one is checkout_spec.",
        ("memory_remember", {"summary": "test command -> pnpm vitest"}),
        ("memory_remember", {"summary": "indentation -> tabs", "everywhere": True}),
    )
    assert len(tools_in(first)) == 17, tools_in(first)
    assert json.dumps(last).count("outcome") >= 2, last

    first, _ = host.turn(
        billing,
        f"{QUESTION} Is checkout flaky?",
        ("memory_remember", {"summary": "test command -> make test"}),
    )
    assert "indentation -> tabs" in json.dumps(first), "the digest missed the first prompt"
    assert commands_in(first) == []
    assert "checkout_spec" not in json.dumps(first)

    first, last = host.turn(
        clone,
        f"{QUESTION} Is checkout flaky? What says the stand-in?",
        ("memory_verify", {"claim": "test command -> pnpm vitest"}),
    )
    assert commands_in(first) == commands_in(last) == ["pnpm vitest"]
    for expected in ("repo=git.example/acme/shop", "checkout_spec", REPLY):
        assert expected in json.dumps(first), expected
    assert 'verdict\\":\\"substantiated' in json.dumps(last)
    assert "hunter2" not in json.dumps(last)
    host.check_more(shop, billing)

    host.run(SINAN, "setup", host.name, "--undo")
    first, _ = host.turn(shop, QUESTION)
    assert (tools_in(first), commands_in(first)) == ([], [])
    print(f"{host.name} ({version}): digest on the first prompt, tools, repositories apart, undo")


if __name__ == "__main__":
    kinds = [kind for kind in (Opencode, Codex, ClaudeCode) if kind.name in CHOSEN or not CHOSEN]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(main_job, kinds))
