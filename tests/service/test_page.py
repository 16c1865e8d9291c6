"""The page and the OpenAPI page, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.browser import browser, tab  # noqa: F401
from tests.service.server import slot_taken, unzipped, wait_for, zipped
from tests.study.studies import star_study

# ruff: noqa: F811


@pytest.fixture
def page(tab, server):
    tab.page.set_default_timeout(30_000)
    expect.set_options(timeout=30_000)
    yield tab.page
    assert all(address.startswith((server.url, "data:", "blob:")) for address in tab.requests)
    # The browser logs each refusal, such as the 401 that tells the page to ask for a token.
    assert [error for error in tab.errors if "responded with a status of 4" not in error] == []


def sign_in(page, server, token):
    page.goto(server.url)
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def newest_ending(lab):
    return lab.wait(wait_for(lambda: lab.get("/api/jobs").json(), seconds=30)[0]["id"])


def drop(page, *paths):
    """Drag from the desktop, as the browser itself sees it."""
    expect(page.get_by_text("Drop a study here")).to_be_visible()
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 500, "y": 200, "data": data})


def test_sign_in_drop_a_folder_read_the_report_download_and_delete(page, tab, server, lab, tmp_path):
    folder = star_study(tmp_path / "Aβ pilot")
    (folder / "KO/m3/c0.swc").write_text("<img src=x onerror=alert(1)>")
    for note in range(120):  # a browser lists a folder 100 entries at a time
        (folder / f"note {note}.md").touch()
    sign_in(page, server, f" {lab.token} ")
    drop(page, folder)
    card = page.locator("#jobs li")
    assert newest_ending(lab)["state"] == "done"
    expect(card.locator(".state")).to_have_text("done")
    expect(card).to_contain_text("Aβ pilot")
    expect(card).to_contain_text("2 groups, 6 animals, 11 cells")
    card.get_by_text("1 file could not be used").click()
    expect(card.locator("dt")).to_have_text("KO/m3/c0.swc")

    with page.context.expect_page() as opened:
        card.get_by_role("link", name="Read the report").click()
    report = opened.value
    report.wait_for_load_state()
    assert "genotype" in report.inner_text("body")
    assert report.evaluate("window.origin") == "null"

    with page.expect_download() as download:
        card.get_by_role("link", name="Download for napari").click()
    names = unzipped(download.value.path().read_bytes()).keys()
    assert names >= {"Aβ pilot/results/report.html", *(f"Aβ pilot/note {note}.md" for note in range(120))}
    assert not any(lab.token in address for address in tab.requests)
    assert page.evaluate("document.cookie + localStorage.length + sessionStorage.length") == "00"

    page.once("dialog", lambda dialog: dialog.accept())
    card.get_by_role("button", name="Delete").click()
    expect(card).to_have_count(0)
    assert lab.get("/api/jobs").json() == []


def test_refusals_are_explained_and_names_stay_text(page, server, lab, tmp_path):
    sign_in(page, server, "sholl_wrong")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    lab.submit({"study.toml": b""}, name="<img src=x onerror=alert(1)>")
    server.accounts.grant(lab.name, tmp_path)
    sign_in(page, server, lab.token)
    expect(page.locator("#jobs h3")).to_have_text("<img src=x onerror=alert(1)>")

    (tmp_path / "bad.zip").write_text("not a zip")
    (tmp_path / "good.zip").write_bytes(zipped({"study.toml": b""}))
    drop(page, tmp_path / "bad.zip", tmp_path / "good.zip")
    expect(page.get_by_role("alert")).to_contain_text("“bad.zip” was not taken: it is not a zip")
    expect(page.locator("#jobs li")).to_have_count(2)
    expect(page.locator("#jobs li").first).to_contain_text(newest_ending(lab)["message"])

    page.get_by_label("Or a folder on the server").fill(str(tmp_path.parent))
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("alert")).to_contain_text("inside")

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.locator("#jobs li").count() == 0


def test_a_chosen_folder_is_cancelled_and_resumed(page, server, lab, tmp_path):
    sign_in(page, server, lab.token)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a folder").click()
    card = page.locator("#jobs li")
    with slot_taken(server):
        chooser.value.set_files(star_study(tmp_path / "chosen"))
        expect(card).to_contain_text("Waiting for its turn")
        card.get_by_role("button", name="Cancel").click()
        expect(card.locator(".state")).to_have_text("cancelled")
    card.get_by_role("button", name="Resume").click()
    expect(card.locator(".state")).not_to_have_text("cancelled")
    assert newest_ending(lab)["state"] == "done"
    expect(card).to_contain_text("2 groups, 6 animals, 12 cells")


def test_the_openapi_page_works_with_no_internet(page, server, lab):
    page.goto(f"{server.url}/docs")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(lab.token)
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux button.btn-done").click()
    page.locator('[data-path="/api/account"]').click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(lab.name)
