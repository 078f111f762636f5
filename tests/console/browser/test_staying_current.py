"""What the console does when the store has moved on, a reply is lost, or the user goes back."""

from playwright.sync_api import expect

from tests.console.browser.driving import SHARED, post, record, remember
from tests.support.team import Team, ok, serving


def lose_the_reply(route):
    route.fetch()
    route.abort()


def test_a_failed_switch_stays_in_the_old_workspace_and_dialogs_name_it(console, tmp_path):
    console.refusals = {0}
    with serving(tmp_path) as server:
        console.url, north = server.url, Team(server.http, "north")
        console.sign_in(north.admin, "Keys")
        Team(server.http, "south")
        chooser = console.page.get_by_label("Workspace", exact=True)
        chooser.focus()
        expect(chooser.get_by_role("option")).to_have_text(["north", "south"])
        console.page.route("**/south/peers/list?*", lambda route: route.abort(), times=1)

        console.choose("Workspace", "south")

        expect(console.alert).to_contain_text("you are still in north")
        expect(chooser).to_have_value("north")
        console.press("New key")
        expect(console.modal).to_contain_text("In the workspace north")
        console.confirm("Cancel")
        console.choose("Workspace", "south")
        expect(chooser).to_have_value("south")
        console.press("New key")
        expect(console.modal).to_contain_text("In the workspace south")


def test_new_peers_are_offered_without_a_reload(console, team):
    team.group("ops", "alice")
    console.sign_in(team.app, "Groups")
    console.settle()
    team.key(peer="dave")
    console.press("Edit members")
    expect(console.modal.get_by_label("dave")).to_be_visible()
    console.confirm("Cancel")
    team.key(peer="erin")

    console.go("Records")

    expect(console.page.get_by_label("View as")).to_contain_text("erin")
    expect(console.page.get_by_label("Owner")).to_contain_text("erin")


def test_after_a_lost_reply_the_drawer_shows_what_was_stored(console, team):
    console.refusals = {0}
    remember(team["alice"], "port -> 1")
    console.sign_in(team["alice"], "Records")
    console.card("port -> 1").click()
    console.press("Correct")
    console.modal.get_by_label("What holds now").fill("port -> 2")
    console.page.route("**/memories", lose_the_reply, times=1)
    console.press("Correct", console.modal)
    expect(console.alert).to_contain_text("may or may not have been done")

    console.confirm("Cancel")

    expect(console.drawer.locator(".lead")).to_contain_text("Superseded")
    expect(console.drawer.locator(".chain")).to_contain_text("port -> 2")


def test_a_dialog_finds_a_newer_value_as_it_opens(console, team):
    remember(team["alice"], "port -> 1")
    console.sign_in(team["alice"], "Records")
    console.card("port -> 1").click()
    expect(console.drawer.locator(".lead")).to_be_visible()
    remember(team["alice"], "port -> 2")

    console.press("Retract")

    expect(console.alert).to_contain_text("has changed since")
    console.confirm("Cancel")
    expect(console.drawer.locator(".lead")).to_contain_text("port -> 2")


def test_settings_do_not_say_saved_when_nothing_was_changed(console, team):
    console.sign_in(team.app, "Settings")
    console.press("Save")

    expect(console.page.locator("#notices")).to_have_text("Nothing was changed.")


def test_back_and_reload_keep_the_place_and_back_closes_dialogs(console, team):
    page = console.page
    post(team, [("alice", f"note {n}", f"thing{n:02}") for n in range(30)])
    console.sign_in(team.app)
    console.ask("hush hush")
    console.go("Map")
    console.press("Next")
    console.press("thing25")
    console.go("Records")
    console.press("Next")
    console.press("note 3")
    expect(console.drawer).to_contain_text("note 3")

    page.reload()
    expect(console.drawer).to_contain_text("note 3")
    expect(console.main).to_contain_text("Page 2 of 2")
    console.press("Erase")
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    expect(console.main.get_by_role("heading", level=2)).to_have_text("thing25")
    page.go_back()
    page.reload()

    expect(page.get_by_label("Question")).to_have_value("hush hush")
    expect(page.locator("dialog")).to_have_count(0)
    assert "hush" not in page.url + page.evaluate("JSON.stringify([history.state, localStorage])")
    console.press("Sign out")
    assert page.evaluate("sessionStorage.length") == 0


def test_erasing_the_last_row_of_a_page_goes_to_the_page_before(console, team):
    post(team, [("alice", f"note {n}") for n in range(26)])
    console.sign_in(team.app, "Records")
    console.press("Next")
    console.press("note 0")
    console.press("Erase")
    console.confirm("Erase")

    expect(console.listed).to_have_count(25)
    expect(console.main).not_to_contain_text("Page 2")


def save_and_close(console, pattern):
    """Gives the request that the dialog sent, held back until the test lets it go on."""
    held = []
    console.page.route(pattern, lambda route: held.append(route), times=1)
    with console.page.expect_request(pattern):
        console.press("Save")
    console.confirm("Cancel")
    return held[0]


def test_a_change_that_fails_after_its_dialog_was_closed_is_reported(console, team):
    console.refusals = {412}
    id_ = remember(team["alice"], "door code -> 1234", **SHARED)
    console.sign_in(team["alice"], "Records")
    console.card("door code").click()
    console.press("Change access")
    console.modal.get_by_role("radio", name="Private").check()
    request = save_and_close(console, "**/access?*")
    remember(team["alice"], "door code -> 5678", **SHARED)

    request.continue_()

    expect(console.modal.get_by_role("alert")).to_contain_text("nothing was done")
    assert record(team["bob"], id_)["text"] == "door code -> 5678"
    console.confirm("Done")
    expect(console.drawer.locator(".lead")).to_contain_text("5678")


def test_files_go_to_the_workspace_that_their_dialog_named(console, tmp_path):
    with serving(tmp_path) as server:
        console.url, north, south = server.url, *(Team(server.http, n) for n in ("north", "south"))
        clients = north["alice"], south["alice"]
        console.sign_in(north.admin, "Documents", "alice")
        console.press("Add files")
        files = [{"name": f"{n}.md", "mimeType": "text/plain", "buffer": b"hush"} for n in "ab"]
        console.modal.get_by_label("Text or PDF files").set_input_files(files)
        request = save_and_close(console, "**/documents/a.md")
        console.choose("Workspace", "south")
        expect(console.page.get_by_label("Workspace", exact=True)).to_have_value("south")

        request.continue_()

        expect(console.page.locator("#notices")).to_have_text("Stored.")
        assert [ok(each.v1("GET", "/documents"))["total"] for each in clients] == [2, 0]
