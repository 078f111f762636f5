from tests.support.events import inbox
from tests.support.team import ok


def test_a_lifted_end_date_corrects_nothing_and_later_corrections_still_come(team):
    def remember(summary):
        ok(team["alice"].v1("POST", "/memories", {"summary": summary, "visibility": "workspace"}))

    remember("billing port -> 8080")
    team["bob"].context("billing port")
    for end in ("2020-01-01T00:00:00Z", None):
        ok(team.app.v1("PUT", "/peers/bob/access", {"expires_at": end}))

    assert inbox(team["bob"])["events"] == []
    assert "[CORRECTED]" not in team["bob"].context("lunch")["text"]
    remember("billing port -> 9090")
    assert "[CORRECTED]" in team["bob"].context("lunch")["text"]
