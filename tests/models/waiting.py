import time

from tests.support.team import ok


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def ready(server):
    until(lambda: server.http.get("/ready").status_code == 200, seconds=900)  # it may download
    return server


def status(team):
    return ok(team.app.v1("GET", "/status"))


def embedded(team):
    until(lambda: not status(team)["pending"]["embeddings"])


def note(team, *texts, by="alice", session="notes", **metadata):
    """Posts them, and returns their ids."""
    messages = [{"peer_id": by, "content": text, "metadata": metadata} for text in texts]
    posted = ok(team.app.v3("POST", f"/sessions/{session}/messages", {"messages": messages}))
    return [message["id"] for message in posted]


def relevant(client, query):
    return [block["text"] for block in client.context(query)["blocks"]]
