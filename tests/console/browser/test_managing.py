import httpx
from playwright.sync_api import expect

from tests.support.honcho_gateway import gateway_to
from tests.support.honcho_standin import StandIn
from tests.support.honcho_view import drain, eventually
from tests.support.team import Client, Team, ok, serving


def test_a_change_of_access_holds_at_once_and_a_refused_one_keeps_the_form(console, sample):
    console.refusals = {404, 422}
    console.sign_in(sample.app, "Records", viewer="planner")
    console.card("security hole").click()
    expect(console.drawer.locator(".readers li")).to_contain_text(["Its owner", "Named as a"])
    console.press("Change access")
    console.modal.get_by_label("planner").uncheck()
    others = console.modal.get_by_label("Also these groups: Other names")
    others.fill("nonesuch")
    console.press("Save")
    expect(console.modal.get_by_role("alert")).to_contain_text("nonesuch")

    others.fill("on-call")
    console.confirm("Save")

    expect(console.drawer).to_contain_text("planner may not read this")
    console.press("Close")
    expect(console.card("security hole")).to_have_count(0)
    assert "security hole" in sample["ops"].context("Orion security")["text"]
    assert "security hole" not in sample["planner"].context("Orion security")["text"]


def test_erasing_asks_first(console, sample):
    console.sign_in(sample["marketer"], "Records")
    console.card("launch video").click()
    console.press("Erase")
    expect(console.modal.get_by_role("button", name="Cancel")).to_be_focused()
    console.confirm("Cancel")
    assert "launch video" in str(sample["marketer"].search("video"))

    console.press("Erase")
    console.confirm("Erase")

    expect(console.card("launch video")).to_have_count(0)
    assert "launch video" not in str(sample["marketer"].search("video"))


def test_a_file_is_added_found_shared_and_erased(console, sample):
    text = "# Kettle\n\nIt is blue.\n\n## Descaling\n\nUse citric acid."
    console.sign_in(sample.app, "Documents", viewer="ops")
    console.press("Add files")
    file = {"name": "茶 #1.md", "mimeType": "application/octet-stream", "buffer": text.encode()}
    console.modal.get_by_label("Text or PDF files").set_input_files(file)
    console.confirm("Save")
    console.press("茶 #1.md")
    console.drawer.get_by_text("The whole document").click()
    expect(console.drawer.locator("pre")).to_have_text(text)
    console.press("Change access")
    console.modal.get_by_label("planner").check()
    console.confirm("Save")
    console.press("Close", console.drawer)
    assert "citric" in sample["planner"].context("descaling")["text"]

    console.go("Records")
    console.main.get_by_role("searchbox").fill("citric")
    console.press("Search")
    expect(console.card("citric")).to_contain_text("茶 #1.md > Kettle > Descaling")
    console.card("citric").get_by_role("button").click()
    console.press("Erase")
    expect(console.modal).to_contain_text("The whole document goes")
    console.confirm("Erase")

    assert ok(sample["ops"].v1("GET", "/documents"))["total"] == 0


def test_disputes_are_settled_by_correcting_or_retracting(console, sample):
    console.sign_in(sample.app, "Review")
    console.press("Correct", console.card("6432"))
    expect(console.modal).to_contain_text("written as engineer")
    console.modal.get_by_label("What holds now").fill("Atlas port -> 5432")
    console.confirm("Correct")
    console.press("Retract", console.card("30天"))
    console.modal.get_by_label("Why it was never true").fill("记错了")
    console.confirm("Retract")

    expect(console.main).to_contain_text("No disputes")
    found = ok(sample["ops"].v1("POST", "/verify", {"claim": "苍鹭的试用期是14天"}))
    assert (found["verdict"], found["disputed"]) == ("substantiated", False)


def test_a_correction_keeps_the_guard_the_kind_and_the_tags(console, team):
    kept = {
        "kind": "procedure",
        "tags": ["ops"],
        "guard_trigger": "deploy billing",
        "guard_action": "Drain the queue first",
    }
    ok(team["alice"].v1("POST", "/memories", {"summary": "deploy day -> Monday"} | kept))
    console.sign_in(team["alice"], "Records")
    console.card("Monday").click()
    console.press("Correct")
    console.modal.get_by_label("What holds now").fill("deploy day -> Tuesday")
    console.confirm("Correct")

    (hit,) = ok(team["alice"].v1("POST", "/recall", {"query": "deploy day"}))["hits"]
    assert hit["text"] == "deploy day -> Tuesday"
    assert {name: hit[name] for name in kept} == kept


def test_duplicates_are_merged_and_can_be_restored(console, sample):
    console.sign_in(sample.app, "Review")
    expect(console.main.locator(".duplicate", has_text="restic")).to_contain_text("stay apart")
    console.press("Keep this one", console.card("12 euros").first)
    console.confirm("Merge")
    expect(console.card("12 euros")).to_have_count(0)

    console.go("Records")
    console.page.get_by_label("Include past memories").check()
    console.card("Merged").click()
    console.press("Restore")
    console.confirm("Restore")

    assert len(ok(sample.app.v1("GET", "/memories", params={"owner": "marketer"}))["items"]) == 2


def test_a_key_is_made_shown_once_and_revoked(console, team):
    console.sign_in(team.app, "Keys")
    console.press("New key")
    console.modal.get_by_label("Peer", exact=True).fill("relay")
    console.modal.get_by_text("Further rights").click()
    console.modal.get_by_label("May post messages as: Other names").fill("alice, bob")
    console.modal.get_by_label("Expires").fill("2099-01-01T12:00")
    console.confirm("Create")
    key = console.modal.get_by_label("Key", exact=True).input_value()
    console.confirm("Done")
    relay = Client(team.http, team.workspace, key)
    me = ok(relay.request("GET", "/v1/me"))

    assert (me["peer"], me["speaks_for"]) == ("relay", ["alice", "bob"])
    assert me["expires_at"].startswith("2099-01-0")
    assert key not in console.page.content()
    console.press("Revoke: relay")
    console.confirm("Revoke")
    assert relay.request("GET", "/v1/me").status_code == 401


def test_groups_are_made_edited_and_deleted(console, sample):
    def groups():
        return {g["id"]: g["members"] for g in ok(sample.app.v1("GET", "/groups"))["items"]}

    console.sign_in(sample.app, "Groups")
    console.press("New group")
    console.modal.get_by_label("Name", exact=True).fill("leads")
    console.modal.get_by_label("marketer").check()
    console.press("Create")
    expect(console.modal.get_by_role("alert")).to_contain_text("already a group")
    console.modal.get_by_label("Name", exact=True).fill("press")
    console.confirm("Create")
    console.press("Edit members", console.main.get_by_role("region", name="leads"))
    console.modal.get_by_label("finance").uncheck()
    console.confirm("Save")
    console.press("Delete", console.main.get_by_role("region", name="on-call"))
    console.confirm("Delete")

    assert groups() == {"leads": ["engineer", "planner"], "press": ["marketer"]}


def test_settings_are_saved_and_the_weighty_ones_ask_first(console, team):
    page = console.page
    console.sign_in(team.app, "Settings")
    expect(console.main).to_contain_text("Search goes by words")
    page.get_by_label("Digest limit").fill("9")
    page.get_by_label("Recall threshold").fill("0.45")
    console.press("Save")
    expect(page.get_by_text("Settings saved")).to_be_visible()
    page.get_by_role("switch", name="Memory is on").uncheck()
    page.get_by_role("switch", name="Learn from messages").check()
    console.choose("New memories", "workspace")
    console.press("Save")
    expect(console.modal).to_contain_text("sent to the server's LLM")
    expect(console.modal).to_contain_text("Every peer but guests")
    assert ok(team.app.v1("GET", "/settings"))["memory_enabled"]
    console.confirm("Save")

    assert ok(team.app.v1("GET", "/settings")) == {
        "memory_enabled": False,
        "digest_limit": 9,
        "default_visibility": "workspace",
        "threshold": 0.45,
        "secrets": "warn",
        "learning": True,
    }


def test_an_embedder_that_failed_is_shown(console, tmp_path):
    (tmp_path / "empty").mkdir()
    models = {"enabled": True, "embedder": str(tmp_path / "empty"), "entailment": False}
    with serving(tmp_path / "store", models=models) as server:
        console.url = server.url
        eventually(lambda: server.http.get("/ready").is_success)
        console.sign_in(Team(server.http).app, "Settings")

        expect(console.main.get_by_role("heading", name="Embedder")).to_contain_text("Failed")
        expect(console.main).to_contain_text(models["embedder"])


def test_health_shows_the_honcho_backlog_and_sends_parked_messages_again(console, tmp_path):
    with (
        httpx.Client(base_url="http://standin", transport=StandIn()) as honcho,
        gateway_to(honcho) as gateway,
        serving(tmp_path, honcho={"url": gateway.url}) as server,
    ):
        console.url, team = server.url, Team(server.http)
        gateway.fault = lambda request, _: "poison" in request.body and (422, {})
        for text in ("fine", "poison", "fine too"):
            team.app.say("room", text, by="alice")
        drain(team)
        console.sign_in(team.app, "Health")
        expect(console.main.get_by_role("status")).to_contain_text("parked")
        expect(console.main.locator(".card", has_text="Refused and parked")).to_contain_text("1")

        gateway.fault = None
        console.press("Send parked messages again")
        console.confirm("Try again")
        drain(team)
        console.press("Refresh")

        expect(console.main.get_by_role("status")).to_have_text("All is well.")


# The browser sends `close` only with its next frame, and a hidden tab draws none.
CLOSE_AND_READ = """async (dialog) => {
  await dialog.close();
  return document.body.outerHTML;
}"""


def test_a_new_key_leaves_the_page_the_moment_that_its_dialog_closes(console, team):
    console.sign_in(team.app, "Keys")
    console.press("New key")
    console.modal.get_by_label("Peer", exact=True).fill("relay")
    console.confirm("Create")
    key = console.modal.get_by_label("Key", exact=True).input_value()

    assert key in console.page.content()
    assert key not in console.modal.evaluate(CLOSE_AND_READ)
