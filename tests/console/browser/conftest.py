"""Real Chromium, from PATH. Each test fails on a script error or a breach of the page's policy."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.browser.driving import Console
from tests.console.sample import sample_team

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or pytest.fail("These tests need `chromium` on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def console(browser, server):
    with browser.new_context(locale="en-US", color_scheme="light") as context:
        console = Console(context.new_page(), server.url)
        yield console
        assert console.errors == []
        assert context.cookies() == []
        assert [r.url for r in console.requests if not r.url.startswith(console.url)] == []


@pytest.fixture
def sample(server):
    return sample_team(server)
