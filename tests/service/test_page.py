"""Each job of a lab, from its files to a finding, in a real browser."""

import re

from playwright.sync_api import expect

from tests.service.labs import BLIND, COUNTS, MICE, NAMED, PATTERN
from tests.service.pages import (  # noqa: F401
    at_both_widths,
    browser,
    choose,
    drop,
    folder_of,
    newest,
    page,
    press,
    shows,
    sign_in,
    tab,
)
from tests.service.server import Server, counts, files_of, rows_of, slot_taken, unzipped
from tests.study.studies import image_study, star, star_study

# ruff: noqa: F811

MARKUP = "<img src=x onerror=alert(1)>"


@at_both_widths
def test_a_plain_folder_is_set_up_run_and_shared(page, size, browser, server, lab, tmp_path):
    page.set_viewport_size(size)
    sign_in(page, f" {lab.token} ", server)
    shows(page, "None yet")
    drop(page, folder_of(tmp_path / "Aβ pilot", NAMED))
    shows(page, "Set up Aβ pilot")
    page.get_by_label("Pattern", exact=True).fill("{a}+{b}")
    shows(page, "The pattern matches none of the names")
    page.get_by_label("Pattern", exact=True).fill(PATTERN)
    page.get_by_role("checkbox", name="treatment").check()
    shows(page, "Nothing says which animal")
    expect(page.get_by_role("button", name="Run the study")).to_be_disabled()
    page.get_by_label("Unit", exact=True).select_option("culture")
    page.get_by_label("exclude of ctrl_prep-0_cell-0.swc").fill("yes")
    shows(page, "Ready: 2 groups, 6 cultures, 11 files")
    page.reload()
    shows(page, "Ready: 2 groups, 6 cultures, 11 files")
    page.get_by_role("button", name="Run the study").dblclick()

    shows(page, "2 groups, 6 cultures, 11 cells")
    expect(page.locator(".headline")).to_contain_text("drug")
    page.wait_for_function("() => document.querySelector('img.figure').naturalWidth > 0")
    assert lab.status(newest(lab))["runs"] == 1
    with page.context.expect_page() as opened:
        press(page, "Read the report")
    expect(opened.value.locator("body")).to_contain_text("treatment")
    assert opened.value.evaluate("window.origin") == "null"
    with page.expect_download() as download:
        press(page, "Download for napari")
    assert unzipped(download.value.path().read_bytes()).keys() >= {"Aβ pilot/results/report.html", "Aβ pilot/cells.csv"}

    page.get_by_role("button", name="Make a link").dblclick()
    address = page.get_by_label("The link", exact=True).input_value()
    with browser.new_context() as elsewhere:
        collaborator = elsewhere.new_page()
        collaborator.goto(address)
        expect(collaborator.locator("body")).to_contain_text("6 cultures")
        press(page, "Revoke")
        expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
        collaborator.reload()
        shows(collaborator, "This link has expired, or was revoked")
    assert page.evaluate("document.cookie + localStorage.length + sessionStorage.length") == "00"

    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    shows(page, "None yet")
    assert lab.get("/api/jobs").json() == []


def test_a_spreadsheet_gets_its_groups_from_a_sheet_of_animals(page, server, lab, tmp_path):
    folder_of(tmp_path, {"counts.csv": COUNTS, "mice.csv": MICE.replace(b"animal", b"mouse")})
    sign_in(page, lab.token, server)
    choose(page, "Choose files", tmp_path / "counts.csv")
    shows(page, "Cells in counts.csv")
    choose(page, "Send one", tmp_path / "mice.csv")
    page.get_by_role("checkbox", name="genotype").check()
    shows(page, "Ready: 2 groups, 6 animals, 12 cells")
    press(page, "Run the study")
    expect(page.locator(".headline")).to_contain_text("KO")


def test_a_folder_on_the_server_gets_a_typed_column_whose_words_stay_text(page, server, lab, tmp_path):
    folder_of(tmp_path / "north/2026/blind", BLIND)
    server.accounts.grant(lab.name, tmp_path / "north")
    sign_in(page, lab.token, server)
    press(page, "Browse the server")
    page.get_by_label("Folder", exact=True).fill(str(tmp_path))
    press(page, "Use this folder")
    shows(page, "Give the full path of a folder inside")
    press(page, "2026")
    press(page, "blind")
    shows(page, "6 folders and 0 files")
    page.get_by_role("button", name="Use this folder").dblclick()

    page.get_by_label("Name of a new column").fill(MARKUP)
    press(page, "Add a column")
    page.get_by_label(f"{MARKUP} of m0/cell0.swc").fill("<b>chow</b>")
    page.keyboard.press("Enter")
    for _ in range(5):
        page.keyboard.press("Control+d")
    paste = """text => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text/plain", text);
        document.activeElement.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    }"""
    page.evaluate(paste, "fat\r\n" * 6)
    page.get_by_role("checkbox", name=MARKUP).check()
    shows(page, "Ready: 2 groups, 6 animals, 12 files")
    assert page.locator("#screen b, #screen img").count() == 0
    press(page, "Run the study")
    expect(page.locator(".headline")).to_contain_text("<b>chow</b>")
    assert page.locator("#screen b, #screen img:not(.figure)").count() == 0
    assert len(lab.get("/api/jobs").json()) == 1


@at_both_widths
def test_images_are_tried_run_and_reviewed_by_key(page, size, server, lab, tmp_path):
    images = {name: content for name, content in files_of(image_study(tmp_path / "a")).items() if "/" in name}
    page.set_viewport_size(size)
    sign_in(page, lab.token, server)
    choose(page, "Choose a folder", folder_of(tmp_path / "images", images))
    expect(page.locator(".pictures img")).to_be_visible()
    page.get_by_label("Unit", exact=True).select_option("file")
    shows(page, "Ready: 2 groups, 6 animals")
    press(page, "Try three images first")
    shows(page, "The trial's tracings")
    expect(page.locator(".gallery image").nth(2)).to_be_visible()
    press(page, "Run the whole study")

    press(page, re.compile(r"Review \d+ cells"))
    shows(page, "0 accepted, 0 excluded")
    assert not re.search("WT|KO|tif", page.locator("#screen").inner_text())
    for key in "aab":
        page.keyboard.press(key)
    page.keyboard.press("u")
    page.keyboard.press("z")
    expect(page.locator(".stage[data-cell]")).to_be_visible()
    width = "() => document.querySelector('.stage svg').viewBox.baseVal.width"
    whole = page.evaluate(width)
    page.keyboard.press("+")
    assert round(whole / page.evaluate(width), 3) == 1.5
    page.get_by_label("Reason for excluding").fill(MARKUP)
    press(page, "Exclude")
    shows(page, "Cell 3")
    page.keyboard.press("Escape")
    shows(page, re.compile("1 accepted, 1 excluded.*All saved"))
    page.reload()
    expect(page.locator(".gallery [aria-current]")).to_contain_text("Cell 3")
    cells = lab.cells(job := newest(lab))["cells"]
    assert [(cell["verdict"], cell["reason"]) for cell in cells[:2]] == [("accepted", ""), ("excluded", MARKUP)]
    press(page, "Run again with these verdicts")
    shows(page, re.compile("Earlier results|needs at least"))
    assert len(rows_of(lab.tables(job)["metrics.csv"])) == len(cells) - 1


def test_a_failed_job_is_mended_and_a_bad_file_replaced(page, server, lab, stars, tmp_path):
    job = lab.submit(
        stars | {"study.toml": b'[design]\ngroup = "strain"\n', "KO/m3/c0.swc": MARKUP.encode()}, name=MARKUP
    )
    sign_in(page, lab.token, server)
    expect(page.locator("#jobs h3")).to_have_text(MARKUP)
    press(page, "Mend it")
    press(page, "Change the set-up or files")
    page.get_by_role("checkbox", name="strain").uncheck()
    page.get_by_role("checkbox", name="genotype").check()
    page.locator("summary", has_text="Rings").click()
    page.get_by_label("step", exact=True).fill("-5")
    shows(page, "the step must be")
    page.get_by_label("step", exact=True).fill("5")
    shows(page, "Ready:")
    press(page, "Run the study")

    shows(page, "1 file could not be used")
    (tmp_path / "traced again.swc").write_text(star([12, 12]))
    choose(page, "Replace it", tmp_path / "traced again.swc")
    shows(page, "It has changed since its last results")
    press(page, "Run again")
    shows(page, "Earlier results")
    assert counts(lab.tables(job)["profiles.csv"], "m3", "c0")[:3] == [2, 2, 0]


def test_a_double_click_cancels_once_and_the_job_resumes(page, server, lab, tmp_path):
    sign_in(page, lab.token, server)
    card = page.locator("#jobs li")
    with slot_taken(server):
        choose(page, "Choose a folder", star_study(tmp_path / "chosen"))
        expect(card).to_contain_text("Waiting for its turn")
        card.get_by_role("button", name="Cancel").dblclick(delay=300)
        expect(card.locator(".state")).to_have_text("cancelled")
        assert lab.status(newest(lab))["state"] == "cancelled"
    press(card, "Resume")
    expect(card).to_contain_text("2 groups, 6 animals, 12 cells")


def test_an_ended_sign_in_leads_to_the_sign_in_and_then_on(page, server, lab, stars):
    lab.wait(job := lab.submit(stars))
    sign_in(page, lab.token, server)
    shows(page, "See the finding")
    page.context.clear_cookies()
    press(page, "See the finding")
    shows(page, "Your sign-in has ended")
    sign_in(page, "sholl_wrong")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    sign_in(page, lab.token)
    shows(page, "Share the report")

    page.context.clear_cookies()
    page.goto(f"{server.url}/api/jobs/{job}/report")
    sign_in(page, lab.token)
    expect(page.locator("h1")).to_contain_text("Sholl analysis")


def test_two_labs_carry_on_across_a_restart_and_hear_of_expiry(page, browser, stars, tmp_path):
    with Server(tmp_path, "--slots", 1, "--jobs", 1) as server, browser.new_context() as elsewhere:
        north, south, theirs = server.new_user(), server.new_user(), elsewhere.new_page()
        sign_in(page, north.token, server)
        sign_in(theirs, south.token, server)
        drop(theirs, folder_of(tmp_path / "southern", NAMED))
        theirs.get_by_label("Pattern", exact=True).fill(PATTERN)
        theirs.get_by_label("Unit", exact=True).select_option("culture")
        theirs.get_by_role("checkbox", name="treatment").check()
        shows(theirs, "Ready: 2 groups")
        drop(page, star_study(tmp_path / "northern"))
        expect(page.locator("#jobs h3")).to_have_text("northern")

        server.stop(kill=True)
        shows(page, "The server cannot be reached")
        server.start("--keep-days", 20)
        shows(page, "2 groups, 6 animals, 12 cells")
        shows(page, "It will be deleted on")
        expect(page.locator("#offline")).to_be_hidden()
        press(theirs, "Run the study")
        shows(theirs, "2 groups, 6 cultures, 12 cells")
        page.goto(theirs.url)
        shows(page, "You have no such job")
        assert "southern" not in page.content()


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
