"""Search, the map and Ask say what is so, at the size of a real team."""

from playwright.sync_api import expect

from tests.console.browser.driving import SHARED, post, remember
from tests.support.team import ok


def test_search_filters_before_it_cuts_and_says_when_it_cuts(console, team):
    post(team, [("bob", "We may deploy once the long review of it all has ended")])
    post(team, [("alice", f"deploy {n}") for n in range(130)], "builds")
    console.sign_in(team.app, "Records")
    console.search("deploy")
    expect(console.main.get_by_role("status")).to_contain_text("The best 100 records")

    console.choose("Owner", "bob")

    expect(console.listed).to_contain_text(["long review"])
    expect(console.main.get_by_role("status")).to_have_text("1 record")


def test_search_finds_past_memories_pins_and_ids_and_says_when_memory_is_off(console, team):
    console.refusals, page = {404}, console.page
    old = remember(team["alice"], "deploy day -> Monday", **SHARED)
    remember(team["alice"], "deploy day -> Friday", supersedes=old)
    remember(team["alice"], "Never deploy at night", pinned=True, **SHARED)
    hidden = remember(team["alice"], "salary -> 90k")
    console.sign_in(team.app, "Records")
    page.get_by_label("Pinned").check()
    expect(console.listed).to_have_text(["Never deploy at night"])
    page.get_by_label("All", exact=True).check()
    console.search(old)
    expect(console.listed).to_have_text(["deploy day -> Monday"])
    console.search(hidden)
    expect(console.main).to_contain_text("No records")
    console.search("deploy day")
    expect(console.card("Friday")).to_be_visible()
    expect(console.card("Monday")).to_have_count(0)
    page.get_by_label("Include past memories").check()
    expect(console.card("Monday")).to_contain_text("Superseded")

    ok(team.app.v1("PATCH", "/settings", {"memory_enabled": False}))
    console.press("Search")

    expect(console.main).to_contain_text("Memory is switched off")


def test_ask_tells_what_is_hidden_from_what_was_left_out(console, team):
    ok(team.app.v1("PATCH", "/settings", {"digest_limit": 1}))
    remember(team["alice"], "The billing port is set in a file on the old build host", **SHARED)
    remember(team["bob"], "billing port -> 9090")
    console.sign_in(team.app, viewer="alice")
    console.choose("Compare with", "bob")
    console.ask("billing port")

    expect(console.answer("alice")).to_contain_text("Readable but left out for bob")
    expect(console.answer("bob")).to_contain_text("Hidden from alice")


def test_an_answer_that_an_audience_empties_says_so(console, team):
    team.session("room", "alice", "bob")
    remember(team["alice"], "billing port -> 9090")
    console.sign_in(team["alice"])
    console.ask("billing port")
    expect(console.answer("alice")).to_contain_text("9090")

    console.choose("To be said in", "room")

    expect(console.answer("alice")).to_contain_text("Nothing to say in #room")


def test_nothing_is_shown_as_corrected_after_an_end_date_is_lifted(console, team):
    remember(team["alice"], "billing port -> 8080", **SHARED)
    team["bob"].context("billing port")
    for end in ("2020-01-01T00:00:00Z", None):
        ok(team.app.v1("PUT", "/peers/bob/access", {"expires_at": end}))
    console.sign_in(team["bob"])
    console.ask("billing port")

    expect(console.card("8080")).to_contain_text("similarity")
    expect(console.answer("bob")).not_to_contain_text("CORRECTED")


def test_the_map_finds_one_entity_with_all_its_writers_and_readers(console, team):
    page, peers = console.page, [f"peer{n:02}" for n in range(30)]
    post(team, [(peers[n % 30], "hm", f"topic{n % 250}") for n in range(500)])
    post(team, [(peer, "hm", "Ops-Bot" if peer < "peer15" else "ops bot") for peer in peers])
    remember(team["peer00"], "It is down", entities=["Ops_Bot"])
    console.sign_in(team.app, "Map")
    expect(console.main.get_by_role("columnheader")).to_have_count(31)
    console.main.get_by_role("cell").last.evaluate("cell => cell.scrollIntoView({block: 'end'})")
    expect(console.main.get_by_role("columnheader", name="peer29")).to_be_in_viewport()
    expect(console.main.get_by_role("rowheader").last).to_be_in_viewport()

    console.search("OPS.B")
    expect(console.main.get_by_role("cell")).to_have_text(["1"] * 30)
    page.get_by_role("radio", name="Who may read it").check()

    # The private memory is left out, as the page says.
    expect(console.main.get_by_role("cell")).to_have_text(["30"] * 30)
    for title in ("Who wrote it", "Who may read it"):
        expect(page.get_by_role("list", name=title).get_by_role("listitem")).to_contain_text(peers)

    console.choose("View as", "peer00")

    expect(console.main.get_by_role("cell")).to_have_text(["31"] + ["30"] * 29)


def test_the_map_says_when_it_leaves_peers_out(console, team):
    post(team, [(f"peer{n}", "hm", "Heron") for n in range(51)])
    console.sign_in(team.app, "Map")

    expect(console.main).to_contain_text("the busiest 50 of 51 peers")
    expect(console.page.get_by_role("list", name="Who wrote it").locator("li")).to_have_count(51)


def test_the_map_has_entities_whatever_their_names_hold(console, team):
    names = ["two\nlines", "支付\t网关", "CI/CD", "../up?x#y"]
    post(team, [("alice", "hm", name) for name in names] + [("alice", "again", names[0])])
    console.sign_in(team.app, "Map")
    expect(console.main.get_by_role("cell")).to_have_text(["2", "1", "1", "1"])

    console.press("Open 2 records")

    expect(console.listed).to_have_text(["again", "hm"])
