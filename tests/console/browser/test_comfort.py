"""Keyboard, languages, themes and small screens."""

import re

import pytest
from playwright.sync_api import expect

_FOCUS = """() => {
  const element = document.activeElement;
  const drawn = [getComputedStyle(element), getComputedStyle(element, "::after")];
  if (element.nextElementSibling) drawn.push(getComputedStyle(element.nextElementSibling));
  return {
    name: element.ariaLabel ?? (element.labels?.[0] ?? element).textContent,
    ringed: element === document.body || drawn.some((style) => style.outlineStyle !== "none"),
  };
}"""


def tab_to(page, name):
    """Every stop on the way must have a name and show the focus."""
    for _ in range(80):
        page.keyboard.press("Tab")
        focus = page.evaluate(_FOCUS)
        assert focus["ringed"], focus
        assert focus["name"].strip(), focus
        if focus["name"] == name:
            return
    pytest.fail(f"Tab does not reach {name}")


def test_the_keyboard_alone_signs_in_asks_and_shares_a_record(console, sample):
    page, keys = console.page, console.page.keyboard
    page.goto(f"{console.url}/console")
    expect(page.get_by_label("Key")).to_be_focused()
    keys.type(f"{sample.app.key}\n")
    expect(page.get_by_role("heading", name="Ask")).to_be_focused()
    tab_to(page, "View as")
    keys.type("planner")
    tab_to(page, "Question")
    keys.type("Orion security\n")
    expect(console.card("security hole")).to_be_visible()
    tab_to(page, "Orion has a security hole that may delay the launch.")
    keys.press("Enter")
    expect(console.drawer).to_contain_text("Named as a reader")
    tab_to(page, "Change access")
    keys.press("Enter")
    tab_to(page, "ops")
    keys.press("Space")
    tab_to(page, "Save")
    keys.press("Enter")

    expect(console.drawer.locator(".readers")).to_contain_text("ops")
    expect(page.get_by_role("button", name="Change access")).to_be_focused()
    keys.press("Escape")
    expect(console.drawer).to_have_count(0)
    console.settle()
    expect(console.card("security hole").get_by_role("button")).to_be_focused()
    tab_to(page, "Groups")
    keys.press("Enter")
    expect(page.get_by_role("heading", name="Groups")).to_be_focused()


def test_language_and_theme_follow_the_system_until_they_are_chosen(console, team):
    page = console.page
    light, dark = "rgb(247, 245, 240)", "rgb(20, 22, 25)"
    page.add_init_script("Object.defineProperty(navigator, 'languages', {value: ['fr', 'zh-CN']})")
    page.goto(f"{console.url}/console#key={team.app.key}")
    expect(page.get_by_role("heading", level=1)).to_have_text("提问")
    expect(page.locator("html")).to_have_attribute("lang", "zh-Hans")
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)

    page.get_by_label("浅色").check()
    page.get_by_label("English").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Ask")
    expect(page.get_by_label("English")).to_be_focused()
    page.reload()

    expect(page.get_by_role("heading", level=1)).to_have_text("Ask")
    expect(page.locator("body")).to_have_css("background-color", light)


@pytest.mark.parametrize(("language", "title"), [("English", "Ask"), ("中文", "提问")])
def test_every_page_fits_a_phone_and_names_every_control(console, sample, language, title):
    page, long = console.page, "W" * 300
    sample.group(long, long)
    sample.key(peer=long, name=long[:100])
    sample.app.say(long, f"Orion {long}", by=long, entities=[long[:200]], visibility="workspace")
    page.set_viewport_size({"width": 340, "height": 700})
    console.sign_in(sample.app, viewer=long)
    expect(console.main.get_by_role("button", name=long[:200]).first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    console.ask("Orion")
    page.get_by_label(language).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(title)

    links = page.get_by_role("navigation").get_by_role("link").all()
    for link in [*links, links[6], console.main.get_by_role("link", name=long)]:
        where = link.inner_text().split("\n")[-1]
        link.click()
        expect(page.get_by_role("heading", level=1)).to_have_text(where)
        console.settle()
        assert page.evaluate("document.documentElement.scrollWidth") == 340, where
        unnamed = r"- (button|textbox|searchbox|combobox|checkbox|radio|switch|spinbutton)(?! \")"
        assert not re.search(unnamed + r"\b", page.locator("body").aria_snapshot()), where
        assert not re.search("undefined|null|NaN|[{}]", console.main.inner_text()), where
        expect(page.get_by_role("alert")).to_have_count(0)
