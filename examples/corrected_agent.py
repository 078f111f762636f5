"""An agent remembers a fact, a teammate corrects it, and the agent's stale claim is refused.

Start `sinan serve`, export the admin key that it shows, and run:

    python examples/corrected_agent.py [http://127.0.0.1:8700]
"""

import os
import sys

import httpx

URL = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8700"
ADMIN_KEY = os.environ["SINAN_ADMIN_KEY"]


def call(key, route, **body):
    headers = {"Authorization": f"Bearer {key}"}
    response = httpx.post(f"{URL}/v1/workspaces/release/{route}", json=body, headers=headers)
    return response.raise_for_status().json()


def check(key, claim):
    """What an agent does before it asserts something."""
    answer = call(key, "verify", claim=claim)
    print(f"{answer['verdict']}: {claim}\n  {answer['note']}")


planner, operator = (call(ADMIN_KEY, "keys", peer=peer)["key"] for peer in ("planner", "operator"))

fact = call(
    planner,
    "memories",
    summary="billing port -> 8080",
    visibility="workspace",
    editable_by="readers",
)
check(planner, "The billing port is 8080")

call(
    operator,
    "memories",
    summary="billing port -> 9090",
    supersedes=[fact["id"]],
    verify_cmd="ss -ltn",
    verify_result="pass",
)
check(planner, "The billing port is 8080")
check(planner, "The search port is 9090")

print(call(planner, "context", query="Which port does billing use?")["text"])
