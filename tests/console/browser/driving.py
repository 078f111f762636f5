"""The console as a person finds their way in it: by roles, labels and visible text."""

import re

from playwright.sync_api import expect

from tests.support.team import ok

SHARED = {"visibility": "workspace"}


def remember(client, summary, **fields):
    return ok(client.v1("POST", "/memories", {"summary": summary, **fields}))["id"]


def record(client, id_):
    """None if the client cannot read it."""
    answer = client.v1("GET", f"/records/{id_}")
    return None if answer.status_code == 404 else ok(answer)


def post(team, said, session="room"):
    """`said` has each message's peer, its text and the entities that it declares."""
    messages = [
        {"peer_id": peer, "content": text, "metadata": {"entities": entities}}
        for peer, text, *entities in said
    ]
    for start in range(0, len(messages), 100):
        body = {"messages": messages[start : start + 100]}
        ok(team.app.v3("POST", f"/sessions/{session}/messages", body))


class Console:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.errors, self.requests = [], []
        #: The statuses that the test means to provoke, since Chromium logs each as an error.
        self.refusals = set()
        page.on("console", self._logged)
        page.on("pageerror", lambda error: self.errors.append(error.message))
        page.on("request", lambda request: self.requests.append(request))

    def _logged(self, message):
        failed = re.match(r"Failed to load resource: \D*(\d*)", message.text)
        meant = failed and int(failed[1] or 0) in self.refusals
        if message.type in ("error", "warning") and not meant:
            self.errors.append(message.text)

    def type_key(self, key):
        self.page.goto(f"{self.url}/console")
        self.page.get_by_label("Key").fill(key)
        self.press("Sign in")

    def sign_in(self, client, page="Ask", viewer=None):
        self.type_key(client.key)
        self.go(page)
        if viewer:
            self.choose("View as", viewer)

    def go(self, name):
        self.page.get_by_role("link", name=name, exact=True).click()
        expect(self.page.get_by_role("heading", level=1)).to_have_text(name)

    def choose(self, label, value):
        self.page.get_by_role("combobox", name=label, exact=True).select_option(value)

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def ask(self, question):
        self.page.get_by_label("Question").fill(question)
        self.press("Ask")

    def search(self, words):
        self.page.get_by_role("searchbox").fill(words)
        self.press("Search")

    def settle(self):
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def confirm(self, verb):
        self.press(verb, self.modal)
        expect(self.modal.get_by_role("button", name=verb, exact=True)).to_have_count(0)

    def answer(self, peer):
        return self.page.get_by_role("region", name=peer, exact=True)

    def card(self, text):
        return self.main.locator(".record", has_text=text)

    @property
    def alert(self):
        return self.page.get_by_role("alert")

    @property
    def main(self):
        return self.page.get_by_role("main")

    @property
    def listed(self):
        return self.main.locator(".wording")

    @property
    def drawer(self):
        return self.page.locator("dialog.drawer")

    @property
    def modal(self):
        return self.page.locator("dialog.modal")
