"""`sinan demo`: a throwaway server, for a short story in the terminal or for the console."""

import signal
import tempfile
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import httpx
import yaml
from honcho import Honcho
from pydantic import SecretStr
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from sinan.access.keys import new_secret
from sinan.cli.server import running
from sinan.config import ModelSettings, Settings

_QUESTION = "What could delay the Orion launch?"
_SESSIONS = {
    "launch": ["planner", "engineer", "marketer"],
    "builds": ["engineer"],
    "press": ["marketer"],
}
_MESSAGES = [
    ("launch", "planner", "The Orion launch is set for 3 March.", None),
    (
        "launch",
        "engineer",
        "Orion has a security hole that may delay the launch.",
        {"visibility": "private", "allowed_peers": ["planner"]},
    ),
    ("builds", "engineer", "The launch build of Orion fails on Windows.", None),
    ("press", "marketer", "The Orion launch video is a week late.", None),
    ("press", "marketer", "The office printer is out of toner.", None),
]
_AGENTS = _SESSIONS["launch"]


def demo(port: int) -> None:
    with _throwaway_server(port) as (url, admin), httpx.Client(trust_env=False) as http:
        _run_story(Console(highlight=False), http, url, admin)


def serve_demo(port: int, *, browse: bool) -> None:
    """Serves the sample workspace until it is interrupted or terminated, and then erases it."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _throwaway_server(port) as (url, admin):
        headers = {"Authorization": f"Bearer {admin}"}
        with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as http:
            write_sample(http, "demo")
        # A browser sends no fragment to the server, and the console removes it as it starts.
        opening = {"key": admin, "as": "planner", "beside": "marketer", "ask": _QUESTION}
        address = f"{url}/console#{urlencode(opening)}"
        print(
            f"The console is open on sample data. This address signs you in:\n\n  {address}\n\n"
            "Press Ctrl-C to stop. The store is temporary, and goes with all that you add to it.",
            flush=True,
        )
        if browse:
            webbrowser.open(address)
        while True:
            time.sleep(3600)


@contextmanager
def _throwaway_server(port: int) -> Iterator[tuple[str, str]]:
    """Yields the address and the admin key of a server on a temporary store."""
    admin = new_secret()
    with tempfile.TemporaryDirectory(prefix="sinan-demo-") as folder:
        settings = Settings(
            data_dir=Path(folder),
            port=port,
            admin_key=SecretStr(admin),
            models=ModelSettings(enabled=False),
        )
        with running(settings) as server:
            yield server.url, admin


def _run_story(console: Console, http: httpx.Client, url: str, admin: str) -> None:
    def post(key: str, route: str, body: object) -> httpx.Response:
        headers = {"Authorization": f"Bearer {key}"}
        answer = http.post(f"{url}/v1/workspaces/demo/{route}", json=body, headers=headers)
        return answer.raise_for_status()

    def sdk(key: str) -> Honcho:
        return Honcho(base_url=url, api_key=key, workspace_id="demo", http_client=http)

    keys = {agent: post(admin, "keys", {"peer": agent}).json()["key"] for agent in _AGENTS}
    for session, members in _SESSIONS.items():
        sdk(admin).session(session).add_peers(list(members))

    console.print("[bold]Three agents share one memory. Each has its own key, and writes:[/]\n")
    for session, agent, text, rule in _MESSAGES:
        honcho = sdk(keys[agent])
        honcho.session(session).add_messages(honcho.peer(agent).message(text, metadata=rule))
        note = f" (private, for {', '.join(rule['allowed_peers'])})" if rule else ""
        console.print(
            Text.assemble((f"  {agent} in {session}", "cyan"), (note, "red"), f"\n    {text}")
        )

    console.print(f"\n[bold]Each asks for context: {_QUESTION}[/]\n")
    for agent in _AGENTS:
        context = post(keys[agent], "context", {"query": _QUESTION}).json()
        answer = Text()
        for block in context["blocks"]:
            answer.append(f"{block['text']}\n")
            answer.append(f"  {block['reason']} · readable as: {block['access']}\n", "dim")
        answer.rstrip()
        console.print(Panel(answer, title=f"{agent} gets", title_align="left"))
    console.print("\nThe store was temporary, and is gone. To keep one, run: [bold]sinan serve[/]")
    console.print("To look through a larger one in a browser, run: [bold]sinan demo --serve[/]")


def write_sample(http: httpx.Client, workspace: str) -> None:
    """Writes `sample.yaml` through the public API. `http` has the address and the admin key."""
    sample = yaml.safe_load(Path(__file__).with_name("sample.yaml").read_text(encoding="utf-8"))
    v1, v3 = f"/v1/workspaces/{workspace}", f"/v3/workspaces/{workspace}"

    def send(method: str, path: str, body: object, key: str | None = None) -> Any:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return http.request(method, path, json=body, headers=headers).raise_for_status().json()

    # Each remembers with its own key: a correction under the admin's would be the operator's.
    keys = {peer: send("POST", f"{v1}/keys", {"peer": peer})["key"] for peer in sample["peers"]}
    for peer in sample["guests"]:
        send("PUT", f"{v1}/peers/{peer}/access", {"guest": True})
    for group, members in sample["groups"].items():
        send("PUT", f"{v1}/groups/{group}", {"members": members})
    for name, aliases in sample["aliases"].items():
        send("PUT", f"{v1}/entities/{name}", {"aliases": aliases})
    for session, members in sample["sessions"].items():
        send("POST", f"{v3}/sessions", {"id": session, "peers": {peer: {} for peer in members}})

    for row in sample["messages"]:
        path, at = f"{v3}/sessions/{row.pop('session')}/messages", _ago(row.pop("days"))
        message = {"peer_id": row.pop("by"), "content": row.pop("text"), "created_at": at}
        send("POST", path, {"messages": [message | {"metadata": row}]})

    ids: dict[str | None, str] = {}
    for row in sample["memories"]:
        owner, label = row.pop("by"), row.pop("label", None)
        row["occurred_at"] = _ago(row.pop("days"))
        row |= {field: ids[row[field]] for field in ("supersedes", "retracts") if field in row}
        ids[label] = send("POST", f"{v1}/memories", row, keys[owner])["id"]
    for label in sample["shared_afterwards"]:
        send("PUT", f"{v1}/records/{ids[label]}/access", {"visibility": "workspace"})


def _ago(days: int) -> str:
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()
