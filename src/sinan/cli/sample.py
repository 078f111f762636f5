"""Writes the workspace in `sample.yaml` to a server, through the public API."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import httpx
import yaml


def write_sample(http: httpx.Client, workspace: str) -> None:
    """`http` has the server's address and the admin key."""
    sample = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
    v1, v3 = f"/v1/workspaces/{workspace}", f"/v3/workspaces/{workspace}"

    def send(method: str, path: str, body: object, peer: str | None = None) -> Any:
        headers = {"Sinan-Peer": peer} if peer else {}
        return http.request(method, path, json=body, headers=headers).raise_for_status().json()

    for peer in sample["peers"]:
        send("POST", f"{v1}/keys", {"peer": peer})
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
        ids[label] = send("POST", f"{v1}/memories", row, owner)["id"]
    for label in sample["shared_afterwards"]:
        send("PUT", f"{v1}/records/{ids[label]}/access", {"visibility": "workspace"})


def _ago(days: int) -> str:
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()
