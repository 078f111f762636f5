from playwright.sync_api import expect

from tests.support.team import ok

QUESTION = "What could delay the Orion launch?"
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script> &amp; <b>x</b>'


def remember(client, summary, **fields):
    body = {"summary": summary, "visibility": "workspace", **fields}
    return ok(client.v1("POST", "/memories", body))["id"]


def test_two_peers_side_by_side_get_their_own_plans_blocks_and_reasons(console, sample):
    console.sign_in(sample.app, viewer="planner")
    console.choose("Compare with", "marketer")
    console.ask(QUESTION)
    planner, marketer = console.answer("planner"), console.answer("marketer")

    secret = planner.locator(".record", has_text="security hole")
    for said in ("Named as a reader", "Hidden from marketer", "mentions Orion"):
        expect(secret).to_contain_text(said)
    expect(planner).not_to_contain_text("operator")
    expect(planner.locator(".plan")).to_contain_text("#launch")
    expect(marketer.locator(".plan")).to_contain_text("#press")
    expect(marketer).not_to_contain_text("security hole")
    expect(planner.locator(".record", has_text="17 March")).not_to_contain_text("Hidden")

    console.choose("To be said in", "launch")
    expect(planner).not_to_contain_text("security hole")
    expect(planner).to_contain_text("17 March")


def test_a_memory_that_may_be_outdated_is_marked_wherever_it_is_shown(console, team):
    remember(team["alice"], "The web app uses npm", expires_at="2999-06-15")
    later = remember(team["bob"], "Migrated the web app to yarn")

    console.sign_in(team.app, viewer="bob")
    console.ask("What does the web app use?")
    expect(console.card("npm")).to_contain_text("May be outdated")
    expect(console.card("npm")).to_contain_text("Later word: Migrated the web app to yarn")
    console.go("Records")
    expect(console.card("npm")).to_contain_text("May be outdated")
    expect(console.card("yarn")).not_to_contain_text("May be outdated")
    console.card("npm").click()
    for shown in ("May be outdated", "2999"):
        expect(console.drawer).to_contain_text(shown)
    console.press("Open the later memory")
    expect(console.drawer.locator(".lead")).to_contain_text("yarn")
    expect(console.drawer).to_contain_text(later)


def test_a_slow_answer_never_lands_under_a_later_question(console, sample):
    console.sign_in(sample["planner"])
    held = []
    console.page.route("**/context", lambda route: held.append(route), times=1)
    with console.page.expect_response("**/route"):
        console.ask(QUESTION)
    console.ask("Atlas port")
    expect(console.answer("planner")).to_contain_text("5432")

    with console.page.expect_request_finished(lambda request: request.url.endswith("/context")):
        held[0].continue_()
    console.card("5432").click()

    expect(console.drawer).to_contain_text("pg_isready")
    expect(console.answer("planner")).not_to_contain_text("security hole")


def test_looking_strengthens_nothing_and_uses_up_no_correction(console, team):
    remember(team["alice"], "billing port -> 8080")
    team["bob"].context("billing port")
    remember(team["alice"], "billing port -> 9090")

    console.sign_in(team.app, viewer="bob")
    console.ask("billing port")
    expect(console.answer("bob")).to_contain_text("corrects a memory")
    console.go("Records")
    with console.page.expect_response("**/recall"):
        console.page.get_by_role("searchbox").fill("billing port")
        console.press("Search")

    assert "[CORRECTED]" in team["bob"].context("anything")["text"]
    assert ok(team["bob"].v1("POST", "/maintain/stats"))["uses"] == 0


def test_records_are_filtered_searched_and_traced_through_their_corrections(console, sample):
    page = console.page
    console.sign_in(sample.app, "Records")
    expect(console.card("17 March")).to_be_visible()
    expect(console.card("security hole")).to_have_count(0)

    console.choose("View as", "planner")
    expect(console.card("security hole")).to_contain_text("Private + planner")
    page.get_by_label("Memories", exact=True).check()
    console.choose("Owner", "finance")
    expect(console.listed).to_have_text(["Orion budget -> 120k"])
    console.choose("Owner", "planner")
    page.get_by_role("searchbox").fill("launch date")
    console.press("Search")
    expect(console.listed).to_have_count(1)

    console.card("17 March").click()
    steps = console.drawer.locator(".chain li")
    expect(steps).to_contain_text(["3 March", "10 March", "17 March"])
    expect(steps).to_contain_text(["Earlier version", "Superseded", "Current"])
    console.press("Orion launch date -> 10 March")
    expect(console.drawer.locator(".lead")).to_contain_text("Superseded")


def test_a_search_shows_the_passage_that_matched_to_its_last_line(console, team):
    said = "Nothing much.\n" * 90 + "The boiler code is 7731"
    messages = [{"peer_id": "alice", "content": said}]
    ok(team.app.v3("POST", "/sessions/room/messages", {"messages": messages}))

    console.sign_in(team.app, "Records", viewer="alice")
    console.page.get_by_role("searchbox").fill("boiler code")
    console.press("Search")

    passage = console.listed.locator("span", has_text="…")
    expect(passage).to_contain_text("7731")
    assert passage.evaluate("shown => shown.scrollHeight <= shown.clientHeight")


def test_many_records_come_in_pages(console, team):
    messages = [{"peer_id": "alice", "content": f"note {number}"} for number in range(30)]
    ok(team.app.v3("POST", "/sessions/room/messages", {"messages": messages}))
    console.sign_in(team.app, "Records")
    expect(console.listed).to_have_count(25)

    console.press("Next")

    expect(console.listed).to_have_text([f"note {number}" for number in (4, 3, 2, 1, 0)])


def test_the_map_shows_who_wrote_and_who_may_read_and_leads_to_the_records(console, sample):
    console.sign_in(sample.app, "Map", viewer="planner")
    northwind = console.main.get_by_role("row", name="Northwind").get_by_role("cell")
    # engineer, finance, marketer, ops, planner, support
    expect(northwind).to_have_text(["·", "1", "·", "·", "1", "·"])
    console.page.get_by_role("radio", name="Who may read it").check()
    # Of the two that planner reads. What marketer and contractor said of it is hidden from planner.
    expect(northwind).to_have_text(["1", "1", "·", "·", "2", "·"])

    console.press("Northwind")
    console.press("Open 2 records")

    expect(console.listed).to_contain_text(["may be sold", "The contract"])


def test_stored_markup_stays_text_on_every_page(console, team):
    team.session("room", "alice", "bob")
    team["alice"].say("room", f"Zephyr {MARKUP}", entities=[MARKUP])
    fields = ("detail", "source", "verify_cmd", "guard_trigger", "guard_action")
    for peer, value in (("alice", 1), ("bob", 2)):
        rest = dict.fromkeys(fields, MARKUP) | {"tags": [MARKUP], "scope": "tag=<b>x</b>"}
        remember(team[peer], f"Zephyr port -> {value}", **rest)
        remember(team[peer], f"Zephyr banner -> {MARKUP}")

    def stays_text(place):
        expect(place).to_contain_text(MARKUP)
        expect(console.page.locator("body :is(script, img[src=x], .wording b)")).to_have_count(0)

    console.sign_in(team.app, viewer="alice")
    stays_text(console.main)
    console.ask("Zephyr")
    stays_text(console.answer("alice"))
    for name in ("Map", "Review", "Records"):
        console.go(name)
        stays_text(console.main)
    console.card("port -> 1").click()
    stays_text(console.drawer)
    console.press("Close")
    console.card("#room").click()
    console.press("Erase")
    stays_text(console.modal)
    assert console.page.title() == "Records · Sinan"


def test_the_policy_would_stop_a_script_that_parsed_markup(console, team):
    console.sign_in(team.app)

    refusal = console.page.evaluate(
        "() => { try { document.body.innerHTML = '<b>x</b>' } catch (error) { return error.name } }"
    )

    assert refusal == "TypeError"
    console.errors = [error for error in console.errors if "Trusted" not in error]


def test_a_failure_is_explained_and_can_be_retried(console, sample):
    console.refusals = {0}
    console.sign_in(sample.app)
    console.page.route("**/records?*", lambda route: route.abort(), times=1)
    console.go("Records")
    expect(console.main.get_by_role("alert")).to_contain_text("did not answer")

    console.press("Try again")

    expect(console.card("17 March")).to_be_visible()
