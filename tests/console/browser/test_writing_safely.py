"""Lineages, authors, undoing, limits, warnings and conflicts."""

import pytest
from playwright.sync_api import expect

from tests.console.browser.driving import SHARED, record, remember
from tests.support.team import Client, ok

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def open_record(console, client, text, viewer=None):
    console.sign_in(client, "Records", viewer)
    console.page.get_by_label("Include past memories").check()
    console.settle()
    console.main.get_by_role("button", name=text, exact=True).click()
    expect(console.drawer.locator(".lead")).to_contain_text(text)


def listed_under(console, title):
    return console.modal.get_by_role("region", name=title).locator(".wording")


def reload_after_conflict(console):
    expect(console.page.get_by_role("alert")).to_contain_text("nothing was done")
    console.press("Reload")
    expect(console.page.get_by_role("alert")).to_have_count(0)


@pytest.fixture
def corrected(team):
    """The ids of a shared memory of Alice's, and of the one that superseded it."""
    old = remember(team["alice"], "door code -> 1234", **SHARED)
    return old, remember(team["alice"], "door code -> 5678", supersedes=old)


@pytest.mark.parametrize("covered", [True, False])
def test_erasing_takes_the_lineage_or_says_what_stays(console, team, corrected, covered):
    old, new = corrected
    tag = team["alice"].v1("GET", f"/records/{new}").headers["ETag"]
    open_record(console, team["alice"], "door code -> 5678")
    console.press("Erase")
    expect(listed_under(console, "Erased with it")).to_have_text(["door code -> 1234"])
    expect(console.modal.get_by_role("button", name="Cancel")).to_be_focused()
    if not covered:
        console.modal.get_by_label("Also erase").uncheck()
        expect(listed_under(console, "stay readable")).to_have_text(["door code -> 1234"])
    console.confirm("Erase")
    if not covered:
        expect(listed_under(console, "still readable")).to_have_text(["door code -> 1234"])
        console.confirm("Done")

    expect(console.listed).to_have_count(0 if covered else 1)
    (sent,) = (request for request in console.requests if request.method == "DELETE")
    assert sent.headers["if-match"] == tag
    assert record(team["bob"], new) is None
    assert (record(team["bob"], old) is None) is covered


@pytest.mark.parametrize("covered", [True, False])
def test_narrowing_takes_the_lineage_or_says_what_stays(console, team, corrected, covered):
    old, _ = corrected
    open_record(console, team["alice"], "door code -> 5678")
    console.press("Change access")
    console.modal.get_by_role("radio", name="Private").check()
    expect(listed_under(console, "lose any reader")).to_have_text(["door code -> 1234"])
    console.modal.get_by_label("Also narrow").set_checked(covered)
    console.confirm("Save")

    if not covered:
        expect(listed_under(console, "still have readers")).to_have_text(["door code -> 1234"])
    assert (record(team["bob"], old) is None) is covered


def test_the_operators_preview_has_what_its_viewer_cannot_read(console, team):
    old = remember(team["alice"], "salary -> 90k")
    remember(team["alice"], "salary -> undisclosed", supersedes=old, **SHARED)
    open_record(console, team.app, "salary -> undisclosed")
    expect(console.drawer).not_to_contain_text("90k")

    console.press("Erase")
    expect(listed_under(console, "Erased with it")).to_have_text(["salary -> 90k"])
    console.confirm("Erase")

    assert record(team["alice"], old) is None


@pytest.mark.parametrize("rule", [SHARED, {"visibility": "private"}])
def test_the_operator_erases_a_memory_whose_state_its_owner_sees_differently(console, team, rule):
    old = remember(team["alice"], "salary -> 90k", **rule)
    remember(team["alice"], "salary -> 95k", supersedes=old, visibility="private")
    open_record(console, team.app, "salary -> 90k", viewer="alice")

    console.press("Erase")
    console.confirm("Erase")

    assert record(team["alice"], old) is None


def test_a_teammates_memory_is_not_promised_to_go(console, team):
    team.session("room", "alice", "bob")
    own = remember(team["alice"], "lunch -> noon", editable_by="readers", **SHARED)
    theirs = remember(team["bob"].heard_in("room"), "lunch -> one", supersedes=own)
    open_record(console, team["alice"], "lunch -> noon")
    console.press("Erase")
    expect(listed_under(console, "stay readable")).to_have_text(["lunch -> one"])
    console.confirm("Erase")

    expect(listed_under(console, "still readable")).to_have_text(["lunch -> one"])
    assert record(team["alice"], theirs)


def test_without_the_lineage_a_duplicate_still_goes_and_a_source_stays(console, team):
    alice, texts = team["alice"], [f"Build {number} ran out of disk" for number in (1, 2, 3)]
    episodes = [remember(alice, text, kind="episode") for text in texts]
    plan = {"ids": episodes, "summary": "Builds fill the disk"}
    summary = ok(alice.v1("POST", "/maintain/compress", plan))["id"]
    twin = remember(alice, "The disk is too small")
    merge = {"ids": [twin], "into": summary, "dry_run": False}
    assert ok(alice.v1("POST", "/maintain/merge", merge))["folded"] == [twin]

    open_record(console, alice, texts[0])
    console.press("Erase")
    console.modal.get_by_label("Also erase").uncheck()
    taken = ["Builds fill the disk", "The disk is too small"]
    expect(listed_under(console, "Erased with it")).to_have_text(taken)
    expect(listed_under(console, "stay readable")).to_have_text(texts[1:])
    console.confirm("Cancel")
    console.press("Builds fill the disk", console.drawer)
    expect(console.drawer.locator(".lead")).to_contain_text("Builds fill the disk")
    console.press("Erase")
    console.modal.get_by_label("Also erase").uncheck()
    expect(listed_under(console, "Erased with it")).to_have_text(taken[1:])
    expect(listed_under(console, "stay readable")).to_have_text(texts)
    console.confirm("Erase")

    expect(listed_under(console, "still readable")).to_have_text(texts)
    assert record(alice, twin) is None


def test_the_author_is_shown_beside_the_owner_everywhere(console, team):
    old = remember(team["alice"], "Zephyr port -> 1", editable_by="readers", **SHARED)
    remember(team["bob"], "Zephyr port -> 2", supersedes=old)
    remember(team["eve"], "Zephyr port -> 3", **SHARED)
    console.sign_in(team.app, viewer="eve")
    console.ask("Zephyr port")

    for page in ("Ask", "Review", "Records"):
        console.go(page)
        expect(console.card("port -> 2").locator(".byline")).to_contain_text("aliceWritten by bob")
        expect(console.card("port -> 3").filter(has_not_text="port -> 2")).not_to_contain_text(
            "Written by"
        )
    console.card("port -> 2").click()
    expect(console.drawer.locator(".lead")).to_contain_text("Written by bob")
    console.press("Correct")
    expect(console.modal).to_contain_text("marked as the operator's")
    console.modal.get_by_label("What holds now").fill("Zephyr port -> 4")
    console.confirm("Correct")

    expect(console.drawer.locator(".lead")).to_contain_text("Corrected by the operator")
    steps = console.drawer.locator(".chain li")
    expect(steps).to_contain_text(["alice", "Written by bob", "Corrected by the operator"])
    expect(steps.first).not_to_contain_text(" by ")


def test_a_retraction_has_a_note_and_can_be_undone(console, team):
    id_ = remember(team["alice"], "Heron works offline")
    open_record(console, team.app, "Heron works offline", viewer="alice")
    console.press("Retract")
    console.modal.get_by_label("Why it was never true").fill("That was a prototype")
    console.confirm("Retract")
    expect(console.drawer.locator(".lead")).to_contain_text(
        "because: That was a prototype Corrected by the operator"
    )
    console.press("That was a prototype", console.drawer)
    expect(console.drawer.locator(".lead .type")).to_have_text("Retraction note")
    expect(console.drawer.locator(".actions button")).to_have_text(["Erase"])

    console.press("Heron works offline", console.drawer)
    console.press("Restore")
    console.confirm("Restore")

    assert record(team["alice"], id_)["state"] == "current"


@pytest.mark.parametrize(("keep", "state"), [(False, "superseded"), (True, "current")])
def test_a_superseded_memory_is_restored(console, team, corrected, keep, state):
    open_record(console, team.app, "door code -> 1234")
    console.press("Restore")
    expect(listed_under(console, "takes the place of")).to_have_text(["door code -> 5678"])
    console.modal.get_by_label("Keep that one").set_checked(keep)
    console.confirm("Restore")

    expect(console.modal).to_have_count(0)
    assert [record(team["bob"], id_)["state"] for id_ in corrected] == ["current", state]


def test_a_withdrawn_memory_is_restored_by_its_owner(console, team, corrected):
    old, new = corrected
    ok(team["alice"].v1("DELETE", f"/records/{new}"))
    open_record(console, team["alice"], "door code -> 1234")
    expect(console.drawer.locator(".lead")).to_contain_text("Withdrawn")
    console.press("Restore")
    console.confirm("Restore")

    assert record(team["bob"], old)["state"] == "current"


def test_versions_are_named_as_the_writer_counts_them_not_the_viewer(console, team):
    id_, _ = (remember(team["alice"], f"port -> {value}") for value in (1, 2))
    ok(team["alice"].v1("PUT", f"/records/{id_}/access", SHARED))
    remember(team["alice"], "port -> 3", **SHARED)
    assert [record(team[peer], id_)["version"] for peer in ("alice", "bob")] == [3, 2]

    open_record(console, team.app, "port -> 3", viewer="bob")
    console.press("Restore version 1")
    console.confirm("Restore")
    expect(console.drawer.locator(".lead")).to_contain_text("port -> 2")
    console.press("Correct")
    console.modal.get_by_label("What holds now").fill("port -> 4")
    console.confirm("Correct")

    expect(console.drawer.locator(".lead")).to_contain_text("port -> 4")


def test_a_read_only_key_is_made_and_is_offered_no_change(console, team, corrected):
    team.group("ops", "alice")
    console.sign_in(team.app, "Keys")
    console.press("New key")
    console.modal.get_by_label("Workspace key").check()
    console.modal.get_by_label("Read-only").check()
    console.confirm("Create")
    key = console.modal.get_by_label("Key", exact=True).input_value()
    console.confirm("Done")
    expect(console.main.get_by_role("row").filter(has_text="Read-only")).to_have_count(1)
    console.press("Sign out")

    open_record(console, Client(team.http, team.workspace, key), "door code -> 5678")
    expect(console.drawer.get_by_role("button")).to_have_text(["", "door code -> 1234"])
    console.press("Close")
    for page in ("Keys", "Peers", "Groups", "Settings"):
        console.go(page)
        console.settle()
        expect(console.main.get_by_role("alert")).to_have_count(0)
        expect(console.main.get_by_role("button")).to_have_count(0)


def test_a_peer_is_quarantined_looked_into_and_brought_back(console, team, corrected):
    _, id_ = corrected
    ok(team.app.v1("PUT", "/peers/alice/access", {"guest": True}))
    console.sign_in(team.app, "Peers")
    console.press("Quarantine: alice")
    expect(console.modal).to_contain_text("hidden from everyone else")
    console.confirm("Quarantine")
    expect(console.main.get_by_role("row", name="alice")).to_contain_text("QuarantinedGuest")
    assert record(team["bob"], id_) is None

    console.go("Records")
    console.choose("View as", "alice")
    console.card("5678").click()
    expect(console.drawer).to_contain_text("A quarantined peer owns or wrote this")
    console.press("Close")
    console.go("Peers")
    console.press("Lift quarantine: alice")
    console.confirm("Lift quarantine")

    limits = ok(team.app.v1("GET", "/peers/alice/access"))
    assert (limits["quarantined"], limits["guest"]) == (False, True)


def test_the_secrets_setting_is_saved_and_a_writes_warnings_are_shown(console, team):
    scoped = remember(team["alice"], "deploy token -> old", scope="env=prod")
    remember(team["alice"], "deploy token -> unset", supersedes=scoped)
    console.sign_in(team.app, "Settings")
    console.choose("Credentials", "redact")
    console.press("Save")
    expect(console.page.get_by_text("Settings saved")).to_be_visible()
    console.go("Records")
    console.choose("View as", "alice")
    console.card("unset").click()
    console.press("Correct")
    console.modal.get_by_label("What holds now").fill(f"deploy token -> {TOKEN}")
    console.confirm("Correct")
    expect(console.modal).to_contain_text("It held a credential")
    console.confirm("Done")
    expect(console.drawer.locator(".lead")).to_contain_text("deploy token -> [redacted]")

    console.press("Change access")
    console.modal.get_by_role("radio", name="Workspace").check()
    console.confirm("Save")

    expect(console.modal).to_contain_text("Its scope was dropped")


def test_an_owner_is_shown_the_groups_whose_members_it_may_not_list(console, team):
    team.group("ops", "bob")
    remember(team["alice"], "pager -> 555", allowed_groups=["ops"])

    open_record(console, team["alice"], "pager -> 555")

    expect(console.drawer.locator(".readers li")).to_contain_text(["alice", "@ops"])


@pytest.mark.parametrize(
    ("opener", "verb"),
    [("Correct", "Correct"), ("Erase", "Erase"), ("Restore version 1", "Restore")],
)
def test_a_newer_value_is_a_conflict(console, team, opener, verb):
    console.refusals = {409}
    id_, _ = (remember(team["alice"], f"port -> {value}") for value in (1, 2))
    open_record(console, team["alice"], "port -> 2")
    console.press(opener)
    expect(console.modal.locator("blockquote")).to_be_visible()
    if opener == "Correct":
        console.modal.get_by_label("What holds now").fill("port -> 4")
    remember(team["alice"], "port -> 3")

    console.press(verb, console.modal)
    reload_after_conflict(console)

    expect(console.drawer.locator(".lead")).to_contain_text("port -> 3")
    assert record(team["alice"], id_)["state"] == "current"


@pytest.mark.parametrize("changed_while_open", [True, False])
def test_a_stale_change_of_access_reopens_nothing(console, team, changed_while_open):
    id_ = remember(team["alice"], "port -> 1", **SHARED)
    open_record(console, team["alice"], "port -> 1")
    if changed_while_open:
        console.press("Change access")
        expect(console.modal.get_by_role("radio", name="Workspace")).to_be_checked()
    ok(team["alice"].v1("PUT", f"/records/{id_}/access", {"visibility": "private"}))

    console.press("Save" if changed_while_open else "Change access")
    reload_after_conflict(console)

    expect(console.drawer.locator(".lead")).to_contain_text("Private")
    assert record(team["bob"], id_) is None


def test_a_successor_that_the_preview_lacked_is_not_erased(console, team, corrected):
    open_record(console, team["alice"], "door code -> 1234")
    console.press("Erase")
    expect(listed_under(console, "Erased with it")).to_have_count(1)
    newest = remember(team["alice"], "door code -> 9999", supersedes=corrected[1])

    console.press("Erase", console.modal)
    reload_after_conflict(console)

    assert record(team["alice"], newest)


def test_a_merge_does_not_fold_a_newer_value(console, team):
    console.refusals = {409}
    private = remember(team["alice"], "price -> 12")
    remember(team["alice"], "price -> 12", **SHARED)
    ok(team["alice"].v1("PUT", f"/records/{private}/access", SHARED))
    console.sign_in(team.app, "Review")
    console.press("Keep this one", console.card("price").first)
    expect(console.modal.locator("blockquote")).to_be_visible()
    remember(team["alice"], "price -> 15", **SHARED)

    console.press("Merge")
    reload_after_conflict(console)

    expect(console.main).to_contain_text("No duplicates")
    assert ok(team["alice"].v1("GET", "/memories"))["total"] == 2


@pytest.mark.parametrize(("opener", "verb"), [("Edit members", "Save"), ("Delete", "Delete")])
def test_a_stale_group_is_a_conflict(console, team, opener, verb):
    console.refusals = {412}
    team.group("ops", "alice", "bob")
    console.sign_in(team.app, "Groups")
    console.press(opener)
    expect(console.modal.get_by_role("button", name=verb)).to_be_enabled()
    team.group("ops", "alice")

    console.press(verb, console.modal)
    reload_after_conflict(console)

    expect(console.main).to_contain_text("1 member")
    assert ok(team.app.v1("GET", "/groups/ops"))["members"] == ["alice"]


def test_stale_settings_are_a_conflict(console, team):
    console.refusals = {412}
    console.sign_in(team.app, "Settings")
    expect(console.page.get_by_role("switch", name="Memory is on")).to_be_checked()
    ok(team.app.v1("PATCH", "/settings", {"memory_enabled": False}))

    console.press("Save")
    reload_after_conflict(console)

    expect(console.page.get_by_role("switch", name="Memory is on")).not_to_be_checked()
