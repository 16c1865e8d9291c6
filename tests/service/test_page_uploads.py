"""The page's uploads: waiting, resuming, failing, and whose they are."""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.service.pages import browser, choose, drop, folder_of, newest, page, press, shows, sign_in, tab  # noqa: F401
from tests.service.server import files_of, wait_for, zipped
from tests.study.studies import star_study

# ruff: noqa: F811


@pytest.fixture
def large(tmp_path):
    folder = star_study(tmp_path / "large")
    (folder / "noise.bin").write_bytes(os.urandom(12_000_000))
    return folder


class Line:
    """The browser's connection, made slow so that an upload can be met half way."""

    def __init__(self, page):
        self._session = page.context.new_cdp_session(page)
        self._session.send("Network.enable")
        self.set(1_000_000)

    def set(self, bytes_per_second=-1, offline=False):
        conditions = {"offline": offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": bytes_per_second}
        self._session.send("Network.emulateNetworkConditions", conditions)


def under_way(server, lab):
    """The upload, once some of it is on the server's disk."""
    upload = wait_for(lambda: lab.get("/api/uploads").json())[0]["id"]
    wait_for(lambda: (server.folder_of(upload) / "upload.zip").stat().st_size)
    return upload


def offsets_sent(page):
    offsets = []
    page.on("request", lambda one: one.method == "PATCH" and offsets.append(int(one.headers["upload-offset"])))
    return offsets


def test_any_names_arrive_whole(page, server, lab, tmp_path):
    # A record of a tar's header counts its own digits, and a browser lists a folder 100 entries at a time.
    files = {f"µ {'n' * length}.md": os.urandom(length * 9) for length in range(120)}
    sign_in(page, lab.token, server)
    drop(page, folder_of(star_study(tmp_path / "Aβ"), files))
    shows(page, "2 groups, 6 animals, 12 cells")
    assert files_of(server.folder_of(newest(lab)) / "inputs") == files_of(tmp_path / "Aβ", "Aβ/")


def test_an_upload_resumes_after_a_lost_connection_and_a_reload(page, server, lab, large):
    sign_in(page, lab.token, server)
    line, offsets = Line(page), offsets_sent(page)
    drop(page, large)
    upload = under_way(server, lab)
    line.set(offline=True)
    lab.offset(upload)  # the server hears no more on that connection
    shows(page, "The connection is lost")
    line.set(1_000_000)
    shows(page, "Keep this page open")

    page.once("dialog", lambda dialog: dialog.accept())
    page.reload()
    shows(page, "Choose or drop the same files again")
    line.set()
    choose(page, "Choose a folder", large)
    shows(page, "2 groups, 6 animals, 12 cells")
    assert (newest(lab), offsets[0]) == (upload, 0)
    assert min(offsets[1:]) > 2_000_000
    assert files_of(server.folder_of(upload) / "inputs") == files_of(large, "large/")
    expect(page.locator("#uploads li")).to_have_count(0)


def test_waiting_uploads_are_shown_and_can_be_cancelled(page, server, lab, large, tmp_path):
    sign_in(page, lab.token, server)
    Line(page)
    drop(page, large, star_study(tmp_path / "second"), star_study(tmp_path / "third"))
    cards = page.locator("#uploads li")
    expect(cards.locator(".state")).to_have_text(["uploading", "waiting", "waiting"])
    under_way(server, lab)
    press(cards.filter(has_text="second"), "Cancel")
    press(cards.filter(has_text="large"), "Cancel")
    shows(page, "2 groups, 6 animals, 12 cells")
    assert ([job["name"] for job in lab.get("/api/jobs").json()], lab.get("/api/uploads").json()) == (["third"], [])


def test_the_message_of_a_failed_upload_stays(page, server, lab, stars, tmp_path):
    folder_of(tmp_path, {"bad.zip": b"not a zip", "good.zip": zipped(stars)})
    sign_in(page, lab.token, server)
    drop(page, tmp_path / "bad.zip", tmp_path / "good.zip")
    shows(page, "2 groups, 6 animals, 12 cells")
    expect(page.locator("#uploads li")).to_have_text(re.compile("bad.*It was not taken: it is not a zip"))
    assert lab.get("/api/uploads").json() == []
    press(page, "Dismiss")
    expect(page.locator("#uploads li")).to_have_count(0)


@pytest.mark.parametrize("where", ["in this tab", "in another tab"])
def test_uploads_end_at_signing_out_and_never_reach_the_next_lab(page, where, server, lab, large, tmp_path):
    following = server.new_user()
    sign_in(page, lab.token, server)
    line = Line(page)
    drop(page, large, star_study(tmp_path / "second"))
    under_way(server, lab)
    other = page if where == "in this tab" else page.context.new_page()
    if other is not page:
        other.goto(server.url)
    press(other, "Sign out")
    sign_in(other, following.token)
    shows(other, "None yet")
    line.set()
    if other is not page:
        shows(page, "Your sign-in has ended")
        sign_in(page, following.token)
        shows(page, "None yet")
    page.wait_for_timeout(1500)
    assert page.locator("#uploads li").count() == 0
    assert (lab.get("/api/jobs").json(), server.accounts.disk_used(following.name)) == ([], 0)
