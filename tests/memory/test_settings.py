import pytest

from tests.memory.agents import current, maintain, recall, recalled, remember, texts
from tests.support.team import ok


def change(team, **settings):
    return ok(team.app.v1("PATCH", "/settings", settings))


def test_only_a_workspace_key_changes_settings_and_the_rest_stay(team, alice):
    assert alice.v1("PATCH", "/settings", {"threshold": 0}).status_code == 403
    change(team, digest_limit=3)
    change(team, threshold=0.5)

    assert ok(alice.v1("GET", "/settings")) == {
        "memory_enabled": True,
        "digest_limit": 3,
        "default_visibility": "private",
        "threshold": 0.5,
        "secrets": "warn",
        "learning": False,
    }


def test_switching_memory_off_keeps_the_data(team, alice):
    team.session("ops", "alice")
    alice.say("ops", "The backup is slow")
    remember(alice, "backup tool -> restic")

    change(team, memory_enabled=False)

    assert alice.v1("POST", "/memories", {"summary": "I like tea"}).status_code == 409
    assert alice.v1("POST", "/verify", {"claim": "I like tea"}).status_code == 409
    assert recalled(alice, "backup") == ["The backup is slow"]
    assert texts(alice.context("backup")["blocks"]) == ["The backup is slow"]
    assert maintain(alice, "stats")["total"] == 1
    change(team, memory_enabled=True)
    assert "backup tool -> restic" in recalled(alice, "backup")


def test_the_default_visibility_applies_to_later_writes_that_state_no_rule(team, alice, bob):
    remember(alice, "I like tea")
    change(team, default_visibility="workspace")
    remember(alice, "The office is in Oslo")
    remember(alice, "My salary is 90k", allowed_peers=["hr"])

    assert current(bob) == ["The office is in Oslo"]


def test_the_threshold_applies_to_recall_and_the_digest(team, alice):
    remember(alice, "backup tool -> restic")
    change(team, threshold=0.99)

    assert recall(alice, "backup")["reason"] == "below-threshold"
    assert "[low-confidence" in alice.context("backup")["text"]


def test_every_route_refuses_an_unknown_argument(server, team):
    client = team.app.naming("alice")
    prefix = "/v1/workspaces/{workspace}"
    routes = [
        (method.upper(), path.removeprefix(prefix).replace("{record}", "x"))
        for path, operations in ok(server.http.get("/openapi.json"))["paths"].items()
        for method, operation in operations.items()
        if path.startswith(prefix) and {"memory", "maintain", "routing"} & set(operation["tags"])
    ]

    assert sum(path.startswith("/maintain/") for _, path in routes) == 13
    for method, path in routes:
        answers = [client.v1(method, path, params={"colour": "red"})]
        if method != "GET":
            answers.append(client.v1(method, path, {"colour": "red"}))
        assert [(a.status_code, "colour" in a.text) for a in answers] == [(422, True)] * len(
            answers
        )


@pytest.mark.parametrize(
    ("path", "field"), [("/memories", "summary"), ("/recall", "query"), ("/verify", "claim")]
)
def test_broken_text_is_cleaned_or_refused(alice, path, field):
    def status(value):
        body, headers = f'{{"{field}": {value}}}', {"Content-Type": "application/json"}
        return alice.v1("POST", path, content=body, headers=headers).status_code

    assert [status(v) for v in (r'"a\u0000b"', r'"tea \ud83d"', "NaN")] == [200, 422, 422]
    assert {status(f'"{odd}"') for odd in ("->", "-> x", "不", "🙂", "1e999", "...")} == {200}
