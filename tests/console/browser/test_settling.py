"""Review leads to an end: of a dispute, and of an open question."""

import pytest
from playwright.sync_api import expect

from tests.console.browser.driving import SHARED, record, remember
from tests.support.team import ok


@pytest.fixture
def dispute(team):
    return [remember(team[p], f"port -> {n}", **SHARED) for n, p in enumerate(("alice", "bob"), 1)]


@pytest.fixture
def doubted(team):
    earlier = remember(team["alice"], "The web app uses npm", editable_by="readers", **SHARED)
    remember(team["bob"], "Migrated the web app to yarn", **SHARED)
    return earlier


@pytest.mark.parametrize("ended", [["bob"], ["alice", "bob"]])
def test_a_dispute_with_a_peer_whose_access_has_ended_is_settled(console, team, dispute, ended):
    console.refusals = {403}
    for peer in ended:
        ok(team.app.v1("PUT", f"/peers/{peer}/access", {"expires_at": "2020-01-01T00:00:00Z"}))
    console.sign_in(team.app, "Review")
    console.press("Retract", console.card("port -> 2"))
    expect(console.alert).to_contain_text("The access of bob has ended")
    console.confirm("Cancel")

    console.press("This one holds", console.card("port -> 1"))
    console.confirm("Settle")

    expect(console.main).to_contain_text("No disputes")
    found = ok(team["carol"].v1("POST", "/verify", {"claim": "port -> 1"}))
    assert (found["verdict"], found["disputed"]) == ("substantiated", False)
    (entry,) = ok(team.app.v1("GET", "/audit?action=corrected"))["items"]
    assert (entry["record"], entry["key_id"]) == (dispute[1], team.app.key_id)
    assert record(team["carol"], dispute[1])["state"] == "superseded"

    console.go("Records")
    console.search(dispute[1])
    console.press("port -> 2")
    console.press("Restore")
    console.confirm("Restore")
    assert record(team["carol"], dispute[1])["state"] == "current"


def test_a_dispute_that_is_corrected_to_agree_leaves_review(console, team, dispute):
    console.sign_in(team.app, "Review")
    console.press("Correct", console.card("port -> 2"))
    console.modal.get_by_label("What holds now").fill("port -> 1")
    console.confirm("Correct")

    for title in ("No disputes", "No open questions", "No duplicates"):
        expect(console.main).to_contain_text(title)
    expect(console.listed.filter(visible=True)).to_have_count(0)
    (entry,) = ok(team.app.v1("GET", "/audit?action=corrected"))["items"]
    assert (entry["record"], entry["key_id"]) == (dispute[1], team.app.key_id)


@pytest.mark.parametrize(
    ("answer", "state"), [("The later replaces it", "superseded"), ("Both hold", "current")]
)
def test_an_open_question_is_settled_with_one_click(console, team, doubted, answer, state):
    console.sign_in(team.app, "Review")
    expect(console.main.locator(".doubt ~ .hint")).to_contain_text("the newest 2 memories")
    console.press(answer)

    expect(console.main).to_contain_text("No open questions")
    found = record(team["bob"], doubted)
    assert (found["state"], found["updated_by"]) == (state, None)


def test_one_answer_covers_several_earlier_memories(console, team, doubted):
    other = remember(team["carol"], "The web app uses npm", occurred_at="2020-01-01", **SHARED)
    console.sign_in(team["bob"], "Review")
    expect(console.page.get_by_role("button", name="replaces those ticked")).to_be_disabled()
    console.main.locator(".doubt .record", has_text="alice").get_by_label("Out of date").check()
    console.press("The later replaces those ticked")

    expect(console.main).to_contain_text("No open questions")
    assert record(team["bob"], doubted)["state"] == "superseded"
    assert record(team["bob"], other)["updated_by"] is None


def test_a_question_is_not_settled_on_what_has_changed(console, team, doubted):
    console.refusals = {404}
    console.sign_in(team.app, "Review")
    expect(console.card("npm")).to_be_visible()
    ok(team["alice"].v1("PUT", f"/records/{doubted}/access", {"visibility": "private"}))

    console.press("The later replaces it")

    expect(console.alert).to_contain_text("nothing was done")
    assert record(team["alice"], doubted)["state"] == "current"


@pytest.mark.parametrize(("outdated", "state"), [(True, "superseded"), (False, "current")])
def test_an_answer_closes_no_question_that_was_not_shown(console, team, outdated, state):
    remember(team["alice"], "The web app uses npm", **SHARED)
    private = remember(team["bob"], "The web app uses npm workspaces")
    later = remember(team["bob"], "Migrated the web app to yarn", **SHARED)
    console.sign_in(team.app, "Review")
    console.press("The later replaces it")
    further = console.modal.get_by_role("list", name="It may also replace these")
    expect(further).to_contain_text("npm workspaces")
    assert record(team["bob"], private)["updated_by"] == later

    further.get_by_label("Out of date").set_checked(outdated)
    console.confirm("Settle")

    expect(console.main).to_contain_text("No open questions")
    found = record(team["bob"], private)
    assert (found["state"], found["updated_by"]) == (state, None)
