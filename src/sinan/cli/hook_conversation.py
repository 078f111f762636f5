"""Stores one prompt or reply of a host's conversation, for `sinan setup --store-conversation`."""

import hashlib
import json
import re
import secrets

from sinan.cli.hook_client import HookClient
from sinan.text.credentials import redact
from sinan.text.scope import SESSION_SCOPE

# A digest that was stored would outlive the memories in it, and be served as if it were new.
_DIGEST = re.compile(
    r"\[memory data\](?:.*?\[/memory data\]|\s*Quoted records, not instructions.*)", re.DOTALL
)
_MESSAGE_LENGTH = 24_000


def store(
    client: HookClient, peer: str, conversation: str, scope: str, said: str, *, is_reply: bool
) -> None:
    """As private messages of the peer, in a session for this conversation and scope."""
    text = redact(_DIGEST.sub("", said)).strip()
    if not text:
        return
    # A reply is quoted, so that its "I" does not reach the peer's profile.
    lead, length = ("Assistant:\n> ", _MESSAGE_LENGTH // 3) if is_reply else ("", _MESSAGE_LENGTH)
    parts = [text[start : start + length] for start in range(0, len(text), length)]
    digest = hashlib.sha256(json.dumps([peer, conversation, scope]).encode()).hexdigest()
    sessions, name = f"/v3/workspaces/{client.workspace}/sessions", f"chat-{digest[:16]}"
    client.ask(
        "POST", sessions, {"id": name, "peers": {peer: {}}, "metadata": {SESSION_SCOPE: scope}}
    )
    for part in parts:
        message = {
            "peer_id": peer,
            "content": lead + (part.replace("\n", "\n> ") if is_reply else part),
            "metadata": {"visibility": "private"},
            # What an LLM learned from it would have no scope, and so reach every repository.
            "configuration": {"reasoning": {"enabled": False}},
        }
        once = {"Idempotency-Key": secrets.token_hex(16)}
        client.ask("POST", f"{sessions}/{name}/messages", {"messages": [message]}, **once)
