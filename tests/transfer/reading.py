"""What clients and Honcho see of an import."""

from itertools import count

from tests.support.team import ADMIN_KEY, Client, ok


def messages(client, session="s"):
    found = []
    for page in count(1):
        listed = ok(client.v3("POST", f"/sessions/{session}/messages/list", params={"page": page}))
        found += listed["items"]
        if page >= listed["pages"]:
            return found
    return None


def texts(client, session="s"):
    return [message["content"] for message in messages(client, session)]


def is_served(server, workspace):
    return Client(server.http, workspace, ADMIN_KEY).v3("POST", "/sessions/list").is_success


def changes(gateway, workspace):
    """The requests that could have changed the workspace in Honcho."""
    return [
        f"{request.method} {path.partition(workspace)[2]}".strip()
        for request in gateway.requests
        if workspace in (path := request.path.partition("?")[0]) + request.body
        and request.method != "GET"
        and not path.endswith("/list")
        and not ("/peers/" in path and path.endswith("/sessions"))
    ]
