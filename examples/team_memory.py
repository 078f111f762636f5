"""Two agents share a session, and one of them keeps a secret.

Start `sinan serve`, export the admin key that it shows, and run:

    python examples/team_memory.py [http://127.0.0.1:8700]
"""

import os
import sys

import httpx
from honcho import Honcho

URL = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8700"
ADMIN_KEY = os.environ["SINAN_ADMIN_KEY"]


def call(key, route, **body):
    """Sinan's own routes are plain HTTP."""
    headers = {"Authorization": f"Bearer {key}"}
    response = httpx.post(f"{URL}/v1/workspaces/example/{route}", json=body, headers=headers)
    return response.raise_for_status().json()


keys = {peer: call(ADMIN_KEY, "keys", peer=peer)["key"] for peer in ("alice", "bob", "hr")}
admin = Honcho(base_url=URL, api_key=ADMIN_KEY, workspace_id="example")
admin.session("standup").add_peers(["alice", "bob"])

# Everything else is the unmodified Honcho SDK, with Alice's own key.
honcho = Honcho(base_url=URL, api_key=keys["alice"], workspace_id="example")
alice = honcho.peer("alice")
honcho.session("standup").add_messages(
    [
        alice.message("Salary reviews are in March."),
        alice.message(
            "My salary is 90k.", metadata={"visibility": "private", "allowed_peers": ["hr"]}
        ),
    ]
)

for peer, key in keys.items():
    print(f"{peer} gets:")
    print(call(key, "context", query="What do we know about salaries?")["text"], end="\n\n")
