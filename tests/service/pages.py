"""Driving the page as a user does. Import the fixtures: `from tests.service.pages import browser, page, tab`."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import browser, tab  # noqa: F401

# ruff: noqa: F811

DESK, PHONE = {"width": 1100, "height": 900}, {"width": 375, "height": 720}
at_both_widths = pytest.mark.parametrize("size", [DESK, PHONE], ids=["desk", "phone"])


@pytest.fixture
def page(tab):
    tab.page.set_default_timeout(90_000)
    expect.set_options(timeout=90_000)
    yield tab.page
    assert all(address.startswith(("http://127.0.0.1:", "data:", "blob:")) for address in tab.requests)
    # The browser logs each refusal, such as the 401 that tells the page to ask for a token, and each lost connection.
    assert [error for error in tab.errors if not re.search("responded with a status of 4|net::ERR_", error)] == []


def sign_in(page, token, server=None):
    if server:
        page.goto(server.url)
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")


def press(scope, name):
    named = {"name": name, "exact": isinstance(name, str)}
    scope.get_by_role("button", **named).or_(scope.get_by_role("link", **named)).click()


def choose(page, label, *paths):
    with page.expect_file_chooser() as chooser:
        press(page, label)
    chooser.value.set_files(paths)


def drop(page, *paths):
    """Drag from the desktop, as the browser itself sees it."""
    expect(page.get_by_text("Drop your files here")).to_be_visible()
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 200, "data": data})


def shows(page, text):
    """The text appears, and the screen fits the window's width."""
    expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0


def folder_of(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def newest(lab):
    return lab.get("/api/jobs").json()[0]["id"]
