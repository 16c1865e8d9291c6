"""Whole studies through the server."""

import json
import os
import re
from types import SimpleNamespace

import pytest

from shollkit.study.archive import open_archive
from shollkit.study.review import ReviewedCell, save_review
from shollkit.study.run import run
from shollkit.study.study import open_study
from tests.service.server import counts, files_of, slot_taken, unzipped
from tests.study.studies import star, star_study, tables

NAME = 'Aβ "12 m"\r\nSet-Cookie: a=b; ../<b>'


@pytest.fixture(scope="module")
def sent(server, tmp_path_factory):
    """A finished upload that had a corrupt file, a review, and an old run's results with a doctored cache."""
    folder = star_study(tmp_path_factory.mktemp("sent"))
    (folder / "KO/m3/c0.swc").write_text("1 1 0 0 0 1 7\n7 3 1 1 1 1 1\n")
    reviewed = open_study(folder).sources[0]
    save_review(folder, reviewed, [ReviewedCell(reviewed.cells()[0], "excluded", "out of focus")])
    expected = tables(run(folder, jobs=1, tables_only=True).out)
    cached = list((folder / "results/.shollkit").rglob("*.json"))
    for path in cached:
        path.write_text('"doctored"')
    (folder / "results/stale.csv").write_text("old")

    lab = server.new_user()
    job = lab.submit(files_of(folder), name=NAME)
    return SimpleNamespace(lab=lab, job=job, status=lab.wait(job), expected=expected)


def test_an_upload_gives_the_command_lines_tables(sent):
    served = sent.lab.tables(sent.job)
    assert counts(served["profiles.csv"], "m5", "c1") == [9, 8, 1]
    assert counts(served["profiles.csv"], "m0", "c0") == []
    assert {name: served.get(name) for name in sent.expected} == sent.expected


def test_the_status_lists_the_file_that_failed(sent):
    assert sent.status["message"] == "2 groups, 6 animals, 10 cells"
    assert (sent.status["failed_files"], list(sent.status["failures"])) == (1, ["KO/m3/c0.swc"])
    assert [job["id"] for job in sent.lab.get("/api/jobs").json()] == [sent.job]


def test_the_zip_is_a_study_that_runs_to_the_same_tables(sent, tmp_path):
    (tmp_path / "back.zip").write_bytes(sent.lab.get(f"/api/jobs/{sent.job}/results.zip").content)
    folder = open_archive(tmp_path / "back.zip")
    assert (folder / "results/report.html").exists()
    assert not (folder / "results/stale.csv").exists()
    assert b"doctored" not in b"".join(files_of(folder).values())
    assert tables(run(folder, jobs=1, tables_only=True).out) == sent.expected


def test_nothing_that_comes_back_names_the_servers_folders(server, sent):
    files = unzipped(sent.lab.get(f"/api/jobs/{sent.job}/results.zip").content)
    for name, content in (files | {"status": json.dumps(sent.status).encode()}).items():
        assert server.data.parent.name.encode() not in content, name


def test_a_jobs_name_stays_text_in_the_headers(sent):
    headers = sent.lab.get(f"/api/jobs/{sent.job}/results.zip").headers
    assert "set-cookie" not in headers
    assert headers["content-disposition"].endswith("filename*=UTF-8''A%CE%B2%20_12%20m_Set-Cookie_%20a_b_%20_b.zip")


def test_the_report_is_sandboxed(sent):
    report = sent.lab.get(f"/api/jobs/{sent.job}/report")
    assert "genotype" in report.text
    assert set(re.findall(r'<a [^>]*href="(.)', report.text)) <= {"#", "h"}, "a link to a file that is not served"
    assert report.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
    assert report.headers["cache-control"] == "no-store"


def test_a_finished_job_is_neither_cancelled_nor_resumed(sent):
    for action in ("cancel", "resume"):
        assert sent.lab.post(f"/api/jobs/{sent.job}/{action}").status_code == 409


def test_a_granted_folder_is_run_unchanged_and_its_names_are_never_evaluated(server, lab, tmp_path):
    marker = tmp_path / "evaluated"
    column = f"open({str(marker)!r}, 'w')"
    folder = star_study(tmp_path / "lab/study")
    sheet = (folder / "cells.csv").read_text().replace("genotype", f'"{column}"')
    (folder / "cells.csv").write_text(sheet)
    (folder / "study.toml").write_text(f"[design]\ngroup = {json.dumps(column)}\n")
    before = files_of(tmp_path)
    assert lab.submit_folder(folder).status_code == 403

    server.accounts.grant(lab.name, tmp_path / "lab")
    assert server.new_user().submit_folder(folder).status_code == 403
    job = lab.submit_folder(folder).json()["id"]
    assert counts(lab.tables(job)["profiles.csv"], "m0", "c0") == [2, 1, 0]
    assert lab.status(job)["name"] == "study"

    assert lab.delete(f"/api/jobs/{job}").status_code == 204
    assert lab.get(f"/api/jobs/{job}").status_code == 404
    assert files_of(tmp_path) == before


def test_a_sheet_cannot_reach_another_job_or_tell_whether_it_exists(server, sent, lab, stars):
    theirs = next(server.folder_of(sent.job).rglob("c1.swc"))
    messages = []
    for path in (theirs, theirs.with_name("absent.swc"), os.path.join("..", "..", "..", *theirs.parts[-6:])):  # noqa: PTH118
        job = lab.submit(stars | {"cells.csv": stars["cells.csv"] + f"{path},m9,KO\n".encode()})
        status = lab.wait(job)
        assert status["state"] == "failed"
        assert "outside" in status["message"]
        assert lab.get(f"/api/jobs/{job}/report").status_code == 409
        messages.append(status["message"])
    assert messages[0].replace("c1.swc", "absent.swc") == messages[1]


def test_a_folder_is_checked_again_when_its_job_starts(server, lab, tmp_path):
    (tmp_path / "theirs.swc").write_text(star([15]))
    folder = star_study(tmp_path / "lab")
    server.accounts.grant(lab.name, folder)
    (folder / "empty").mkdir()
    assert "no files" in lab.submit_folder(folder / "empty").json()["detail"]
    server.accounts.set_quota(lab.name, 1)
    assert lab.submit_folder(folder).status_code == 413
    server.accounts.set_quota(lab.name, None)

    with slot_taken(server):
        job = lab.submit_folder(folder).json()["id"]
        (folder / "WT/m0/c0.swc").unlink()
        (folder / "WT/m0/c0.swc").hardlink_to(tmp_path / "theirs.swc")
    assert "hard link" in lab.wait(job)["message"]
    assert lab.submit_folder(folder).status_code == 403

    server.accounts.withdraw(lab.name, folder)
    lab.post(f"/api/jobs/{job}/resume")
    assert "no folders" in lab.wait(job)["message"]
