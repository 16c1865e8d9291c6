"""The report in a real browser."""

from urllib.parse import unquote

from tests.browser import browser, tab  # noqa: F401

# ruff: noqa: F811
SECTIONS = "finding design profiles effects endpoints tables diagnostics sensitivity modes methods"
SECTIONS += " left-out flagged tracings files"


def test_it_opens_with_no_error_and_no_outside_request(awkward, tab):
    address = (awkward.folder / "report.html").as_uri()
    tab.page.goto(address)
    assert tab.errors == []
    assert [url for url in tab.requests if not url.startswith("data:")] == [address]
    assert tab.page.locator("section").evaluate_all("all => all.map(one => one.id)") == SECTIONS.split()
    assert tab.page.locator("img").evaluate_all("all => all.map(one => one.naturalWidth > 0)") == [True] * 8
    links = tab.page.locator("a").evaluate_all("all => all.map(one => one.getAttribute('href'))")
    assert all(tab.page.locator(link).count() for link in links if link.startswith("#"))
    files = {unquote(link) for link in links if not link.startswith("#")}
    assert {name for name in files if not (awkward.folder / name).exists()} == {"./../javascript:a b.tif"}
    assert {"./overall.csv", "./figures/profiles.pdf", "./refit.R"} < files


def test_the_worst_cell_comes_first_and_can_be_enlarged(awkward, tab):
    tab.page.goto((awkward.folder / "report.html").as_uri())
    assert tab.page.locator(".tile .quality:has-text('quality')").all_inner_texts() == ["quality 0.40", "quality 0.90"]
    assert tab.page.locator("#flagged td:last-child").all_inner_texts() == ["0.20", "0.60"]
    picture = tab.page.locator("#cell-1 svg")
    small = picture.bounding_box()["width"]
    picture.click()
    assert picture.bounding_box()["width"] > 2 * small
    tab.page.locator("#cell-1").get_by_text("Close").click()
    assert picture.bounding_box()["width"] == small


def test_names_stay_text(awkward, tab):
    tab.page.goto((awkward.folder / "report.html").as_uri())
    assert tab.page.locator("script, i, #finding b, [style]").count() == 0
    assert awkward.script in tab.page.title()
    assert all(group in tab.page.inner_text(".headline") for group in awkward.groups)
    assert '"><img src=x>.tif' in tab.page.inner_text("#left-out")
    for words in (awkward.script, "quality 0.40", "weak signal", "excluded: <i>dim</i>"):
        assert words in tab.page.inner_text("#cell-1")


def test_it_fits_a_phone_and_a_printed_page(awkward, tab):
    tab.page.goto((awkward.folder / "report.html").as_uri())
    for media, width in (("screen", 390), ("print", 695)):  # A4 within its margins
        tab.page.emulate_media(media=media)
        tab.page.set_viewport_size({"width": width, "height": 900})
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.page.pdf().startswith(b"%PDF")
