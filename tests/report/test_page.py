"""The report in a real browser."""

from tests.browser import browser, tab  # noqa: F401

# ruff: noqa: F811
SECTIONS = "finding design profiles effects endpoints tables diagnostics sensitivity modes methods left-out tracings"


def test_it_opens_with_no_error_and_no_outside_request(awkward, tab):
    address = (awkward.folder / "report.html").as_uri()
    tab.page.goto(address)
    assert tab.errors == []
    assert [url for url in tab.requests if not url.startswith("data:")] == [address]
    assert tab.page.locator("section").evaluate_all("all => all.map(one => one.id)") == SECTIONS.split()
    assert tab.page.locator("img").evaluate_all("all => all.map(one => one.naturalWidth > 0)") == [True] * 8
    assert tab.page.locator("a").evaluate_all("all => all.every(one => document.querySelector(one.hash))")


def test_names_stay_text(awkward, tab):
    tab.page.goto((awkward.folder / "report.html").as_uri())
    assert tab.page.locator("script, i, #finding b, [style]").count() == 0
    assert awkward.script in tab.page.title()
    assert all(group in tab.page.inner_text(".headline") for group in awkward.groups)
    assert '"><img src=x>.tif' in tab.page.inner_text("#left-out")
    for words in (awkward.script, "quality 0.40", "weak signal", "excluded: <i>dim</i>"):
        assert words in tab.page.inner_text(".tile")


def test_it_fits_a_phone_and_a_printed_page(awkward, tab):
    tab.page.goto((awkward.folder / "report.html").as_uri())
    for media, width in (("screen", 390), ("print", 695)):  # A4 within its margins
        tab.page.emulate_media(media=media)
        tab.page.set_viewport_size({"width": width, "height": 900})
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.page.pdf().startswith(b"%PDF")
