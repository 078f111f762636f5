"""A person's page, keys that can be told apart, and forms that say what they will do."""

import re

from playwright.sync_api import expect

from tests.console.browser.driving import SHARED, record, remember
from tests.support.team import ok


def test_a_persons_page_has_their_profile_with_sources_and_quarantine_and_erase(console, team):
    team.session("room", "alice", "bob")
    team["alice"].say("room", "I live in Oslo. The build is red.")
    about = remember(team["bob"], "Alice keeps bees", about="alice")
    mention = team["bob"].say("room", "Ask alice for the report")
    console.sign_in(team.app, "Peers")
    console.go("alice")
    expect(console.listed).to_have_text(["I live in Oslo."])
    expect(console.card("Oslo")).to_contain_text(re.compile("From a message of.*alice#room"))
    console.choose("View as", "bob")
    expect(console.card("bees")).to_contain_text(re.compile("From a memory of.*bob"))
    console.card("Oslo").click()
    expect(console.drawer).to_contain_text("The build is red")
    console.press("Close")
    console.press("Quarantine: alice")
    console.confirm("Quarantine")
    expect(console.listed).to_have_text(["Alice keeps bees"])

    console.press("Erase this peer")
    expect(console.modal).to_contain_text("Others' memories about it1")
    console.modal.get_by_label("every record that names it").check()
    expect(console.modal).to_contain_text("Other records of others1")
    console.modal.get_by_label("Type alice").fill("bob")
    console.press("Erase", console.modal)
    expect(console.alert).to_contain_text("nothing was erased")
    assert record(team["bob"], about)
    console.modal.get_by_label("Type alice").fill("alice")
    console.confirm("Erase")

    expect(console.main.get_by_role("rowheader")).to_contain_text(["bob"])
    expect(console.main).not_to_contain_text("alice")
    assert [record(team["bob"], id_) for id_ in (about, mention)] == [None, None]


def test_two_keys_of_one_peer_are_told_apart_on_a_phone(console, team):
    used = team.key(peer="alice", name="<b>laptop</b>")
    used.context("anything")
    console.page.set_viewport_size({"width": 340, "height": 700})
    console.sign_in(team.app, "Keys")
    console.press("New key")
    console.modal.get_by_label("Peer", exact=True).fill("alice")
    console.modal.get_by_label("Key's name").fill("spare")
    console.confirm("Create")
    console.confirm("Done")
    spare, laptop = (console.main.get_by_role("row", name=name) for name in ("spare", "<b>laptop"))

    expect(laptop).not_to_contain_text("No use on record")
    spare.scroll_into_view_if_needed()
    for text in ("spare", "No use on record", "Revoke"):
        expect(spare.get_by_text(text)).to_be_in_viewport(ratio=1)
    console.press("Revoke: alice, spare")
    console.confirm("Revoke")
    expect(spare).to_have_count(0)
    ok(used.request("GET", "/v1/me"))


def test_the_operator_sees_the_readers_of_what_it_made_private(console, team):
    console.refusals = {404}
    remember(team["alice"], "door code -> 1234", **SHARED)
    console.sign_in(team.app, "Records")
    console.card("door code").click()
    console.press("Change access")
    console.modal.get_by_role("radio", name="Private").check()
    console.modal.get_by_label("Also these peers: Other names").fill("bob")
    console.confirm("Save")

    expect(console.drawer.locator(".readers li")).to_contain_text(["alice", "bob"])
    expect(console.drawer).not_to_contain_text("1234")
    console.press("Open as alice")
    expect(console.drawer.locator(".lead")).to_contain_text("1234")


def test_a_name_with_a_space_is_refused_and_new_peers_are_pointed_out(console, team):
    team.group("ops", "alice")
    console.sign_in(team.app, "Groups")
    console.press("Edit members")
    others = console.modal.get_by_label("Other names")
    others.fill("Mary Ann, Carol")
    console.press("Save")
    expect(console.modal).to_contain_text("“Mary Ann” is not a name")
    others.fill("Mary-Ann，Carol")
    expect(console.modal).to_contain_text("This makes new peers: Mary-Ann, Carol")
    console.confirm("Save")

    assert len([request for request in console.requests if request.method == "PUT"]) == 1
    assert set(ok(team.app.v1("GET", "/groups/ops"))["members"]) == {"alice", "Mary-Ann", "Carol"}


def test_correct_refuses_the_same_text_and_says_what_it_leaves_behind(console, team):
    id_ = remember(team["alice"], "port -> 1", verify_cmd="ss -l", verify_result="pass")
    console.sign_in(team["alice"], "Records")
    console.card("port").click()
    console.press("Correct")
    expect(console.modal).to_contain_text("the new one is unverified")
    console.modal.get_by_label("What holds now").fill(" port  -> 1\n")
    console.press("Correct", console.modal)

    expect(console.alert).to_contain_text("says already")
    assert record(team["alice"], id_)["state"] == "current"


def test_refusals_are_in_the_chosen_language(console, team):
    console.refusals = {422}
    console.sign_in(team.app, "Keys")
    console.page.get_by_label("中文").click()
    console.press("新建密钥")
    console.modal.get_by_label("成员", exact=True).fill("alice")
    console.modal.get_by_label("到期时间").fill("2020-01-01T12:00")
    console.press("创建", console.modal)
    expect(console.alert).to_have_text("这个到期时间已经过去了。")

    console.modal.get_by_label("密钥名称").fill("a\x85b")
    console.press("创建", console.modal)

    expect(console.alert).to_contain_text("Sinan 不接受所填写的内容。服务器原文： name:")


def test_among_many_peers_those_who_are_ticked_are_in_sight_and_counted(console, team):
    team.group("all", *(f"peer{n:02}" for n in range(40)))
    team.group("ops", "peer39")
    console.sign_in(team.app, "Groups")
    console.press("Edit members", console.page.get_by_role("region", name="ops"))

    expect(console.modal.get_by_role("checkbox", checked=True)).to_be_in_viewport()
    console.modal.get_by_label("peer38").check()
    expect(console.modal).to_contain_text("2 of 40 ticked")
