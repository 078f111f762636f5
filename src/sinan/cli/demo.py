"""`sinan demo`: three agents ask one question of a real server, through the Honcho SDK."""

import tempfile
from pathlib import Path

import httpx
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


def demo() -> None:
    admin = new_secret()
    with tempfile.TemporaryDirectory(prefix="sinan-demo-") as folder:
        settings = Settings(
            data_dir=Path(folder),
            port=0,
            admin_key=SecretStr(admin),
            models=ModelSettings(enabled=False),
        )
        with running(settings) as server, httpx.Client(trust_env=False) as http:
            _play(Console(highlight=False), http, server.url, admin)


def _play(console: Console, http: httpx.Client, url: str, admin: str) -> None:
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
