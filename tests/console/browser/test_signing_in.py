import os
import re
import signal
import subprocess

from playwright.sync_api import expect

from tests.support.process import SINAN
from tests.support.team import ADMIN_KEY, ok, serving


def test_the_demo_opens_signed_in_on_an_answer_and_leaves_nothing_behind(console, tmp_path):
    command, environment = [*SINAN, "demo", "--serve"], {"TMPDIR": str(tmp_path)}
    environment["BROWSER"] = "echo opened %s"
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            said = ""
            for line in demo.stdout:
                said += line
                if line.startswith("opened"):
                    break
            printed, opened = re.findall(r"http\S+", said)
            assert printed == opened
            console.url = printed.split("/console")[0]
            console.page.goto(printed)
            expect(console.answer("planner")).to_contain_text("security hole")
            expect(console.answer("marketer")).to_contain_text("video")
            assert console.page.url == f"{console.url}/console"
            assert len(list(tmp_path.iterdir())) == 1
        finally:
            demo.send_signal(signal.SIGTERM)
        assert demo.wait(60) == 0
    assert list(tmp_path.iterdir()) == []


def test_a_key_stays_in_its_tab_and_in_one_header_until_signing_out(console, team):
    page, key = console.page, team.app.key
    console.sign_in(team.app, "Keys")
    page.reload()
    expect(console.main).to_contain_text("Signed in with this")

    assert not [r.url for r in console.requests if key in r.url + (r.post_data or "")]
    assert key not in page.content() + page.evaluate("JSON.stringify(localStorage)")
    console.press("Sign out")
    expect(page.get_by_label("Key")).to_be_focused()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_key_that_will_not_do_is_explained(console, team):
    console.refusals = {401}
    bot = team.key(require_audience="bot").key
    for key, why in (("wrong", "does not know"), ("密钥", "not a key"), (bot, "a bot's key")):
        console.type_key(key)
        expect(console.page.get_by_role("alert")).to_contain_text(why)


def test_a_revoked_key_is_signed_out_with_nothing_left_on_show(console, sample):
    console.refusals = {401}
    console.sign_in(sample["planner"], "Records")
    expect(console.card("security hole")).to_be_visible()

    ok(sample.app.v1("DELETE", f"/keys/{sample['planner'].key_id}"))
    console.card("security hole").click()

    expect(console.page.get_by_role("alert")).to_contain_text("revoked")
    assert "security hole" not in console.page.content()


def test_the_next_to_sign_in_finds_nothing_of_the_last(console, sample):
    console.sign_in(sample.app, viewer="planner")
    console.ask("Is Heron being sold?")
    expect(console.answer("planner")).to_contain_text("Northwind")
    console.press("Sign out")

    console.page.get_by_label("Key").fill(sample["marketer"].key)
    console.press("Sign in")

    expect(console.page.get_by_label("Question")).to_have_value("")


def test_an_admin_makes_workspaces_and_moves_between_them(console, tmp_path):
    with serving(tmp_path) as server:
        console.url = server.url
        console.type_key(ADMIN_KEY)
        expect(console.main).to_contain_text("No workspace yet")
        for name in ("north", "south"):
            console.press("New workspace")
            console.modal.get_by_label("Name").fill(name)
            console.confirm("Create")
            expect(console.page.get_by_label("Workspace", exact=True)).to_have_value(name)
        console.go("Groups")
        console.press("New group")
        console.modal.get_by_label("Name", exact=True).fill("southerners")
        console.confirm("Create")
        expect(console.main).to_contain_text("@southerners")

        console.choose("Workspace", "north")

        expect(console.main).to_contain_text("No groups yet")


def test_a_peer_key_is_offered_only_what_its_peer_may_do(console, sample):
    console.sign_in(sample["marketer"], "Records")
    page = console.page
    expect(page.get_by_role("link")).to_have_text(
        ["Ask", "Records", "Documents", "Map", "Review", "Settings"]
    )
    expect(page.get_by_label("View as")).to_have_count(0)

    console.card("17 March").click()
    expect(console.drawer).to_contain_text("Only its owner")
    expect(console.drawer.get_by_role("button", name=re.compile("Erase|Correct"))).to_have_count(0)
    console.press("Close")
    console.card("launch video").click()
    console.press("Change access")
    console.modal.get_by_label("ops").check()
    console.confirm("Save")
    expect(console.drawer.locator(".readers")).to_contain_text("ops")
    console.press("Close")

    console.go("Review")
    expect(console.main.get_by_role("button", name="Keep this one")).to_have_count(2)
    expect(console.main.get_by_role("button", name="Retract")).to_have_count(0)
    expect(console.main.get_by_role("button", name="This one holds")).to_have_count(0)
    console.go("Map")
    expect(console.main.get_by_role("table")).to_contain_text("Orion")
    console.go("Settings")
    expect(page.get_by_label("Digest limit")).to_be_disabled()
