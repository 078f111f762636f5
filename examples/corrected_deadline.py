"""A planner is served a deadline, its owner moves it, and the planner is told. An intern is not.

Start `sinan serve`, export the admin key that it shows, and run:

    python examples/corrected_deadline.py [http://127.0.0.1:8700]
"""

import os
import sys

import httpx

URL = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8700"
ADMIN_KEY = os.environ["SINAN_ADMIN_KEY"]


def call(key, method, route, params=None, **body):
    response = httpx.request(
        method,
        f"{URL}/v1/workspaces/planning/{route}",
        json=body or None,
        params=params,
        headers={"Authorization": f"Bearer {key}"},
    )
    return response.raise_for_status().json()


keys = {
    peer: call(ADMIN_KEY, "POST", "keys", peer=peer)["key"]
    for peer in ("owner", "planner", "intern")
}
call(keys["intern"], "POST", "subscriptions", entities=["Heron"])


def set_deadline(day):
    summary = f"Heron deadline -> {day}"
    call(keys["owner"], "POST", "memories", summary=summary, allowed_peers=["planner"])


set_deadline("3 March")
print(call(keys["planner"], "POST", "context", query="When is the Heron deadline?")["text"])
cursors = {peer: call(keys[peer], "GET", "inbox")["cursor"] for peer in ("planner", "intern")}

set_deadline("10 March")
for peer, cursor in cursors.items():
    events = call(keys[peer], "GET", "inbox", {"after": cursor, "wait": 0.2})["events"]
    print(f"{peer} hears:", "; ".join(f"{e['type']}, {e['text']}" for e in events) or "nothing")

# An agent that never reads its inbox is told by its next context, whatever it asks.
print(call(keys["planner"], "POST", "context", query="What is for lunch?")["text"])
