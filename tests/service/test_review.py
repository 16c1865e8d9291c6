"""The gallery, and its verdicts, which are the study's own reviews."""

import base64
import io
import json

import numpy as np
import PIL.Image
import tifffile

from shollkit.study.archive import open_archive
from shollkit.study.file_work import FileWork
from shollkit.study.scoring import file_task
from shollkit.study.study import open_study
from tests.service.server import counts, files_of, rows_of, slot_taken
from tests.study.studies import image_study, star


def finished(lab, files):
    job = lab.submit(files)
    assert lab.wait(job)["state"] == "done"
    return job


def judge(lab, job, cell, verdict, reason=""):
    return lab.put(f"/api/jobs/{job}/cells/{cell['id']}/verdict", json={"verdict": verdict, "reason": reason})


def file_of(lab, job, cell):
    return lab.get(f"/api/jobs/{job}/cells/{cell['id']}?blind=false").json()["file"]


def test_the_gallery_is_blind_and_begins_with_the_worst(lab, stars):
    job = finished(lab, stars | {"KO/m4/c0.swc": star([300] * 40).encode()})
    gallery = lab.cells(job)
    worst = gallery["cells"][0]
    assert (gallery["total"], worst["doubts"]) == (12, ["much longer than the other cells"])
    assert file_of(lab, job, worst) == "KO/m4/c0.swc"
    told = json.dumps([gallery, lab.get(f"/api/jobs/{job}/cells/{worst['id']}").json()])
    assert not any(word in told for word in ("KO", "WT", "m4", ".swc"))
    groups = [file_of(lab, job, cell)[:2] for cell in gallery["cells"][1:]]
    assert groups not in (sorted(groups), sorted(groups, reverse=True))


def test_later_screens_are_drawn_when_they_are_asked_for(lab):
    job = finished(lab, {f"c{n}.swc": star([20 + n] * 3).encode() for n in range(30)})
    later = lab.cells(job, offset=24)["cells"]
    assert [cell["place"] for cell in later] == list(range(24, 30))
    assert all(cell["tile"]["dendrites"].count("M") == 3 for cell in later)


def test_verdicts_count_in_the_next_run_and_open_in_the_docks_code(lab, tmp_path):
    job = finished(lab, files_of(image_study(tmp_path / "sent")))
    cells = lab.cells(job)["cells"]
    files = [file_of(lab, job, cell).partition(":")[0] for cell in cells[:2]]
    for cell, verdict in ((cells[0], "accepted"), (cells[0], "excluded"), (cells[1], "accepted")):
        assert judge(lab, job, cell, verdict, "<b>blurred</b>").status_code == 204
    gallery = lab.cells(job)
    assert (gallery["tally"]["excluded"], gallery["tally"]["accepted"], gallery["first_unreviewed"]) == (1, 1, 2)
    assert lab.status(job)["is_changed"]

    lab.run(job)
    metrics = rows_of(lab.tables(job)["metrics.csv"])
    assert len(metrics) == len(cells) - 1
    assert [row["file"] for row in metrics if row["review"] == "accepted"] == files[1:]
    assert judge(lab, job, cells[2], "excluded").status_code == 404  # the run has made a new gallery

    (tmp_path / "back.zip").write_bytes(lab.get(f"/api/jobs/{job}/results.zip").content)
    study = open_study(open_archive(tmp_path / "back.zip"))
    source = next(source for source in study.sources if source.file == files[0])
    reviewed = FileWork(file_task(study, source, study.results_folder)).cells
    assert ("excluded", "<b>blurred</b>") in [(cell.verdict, cell.reason) for cell in reviewed]


def test_a_close_up_puts_the_image_under_the_tracing(lab):
    """The one bright pixel, at column 60 and row 30 of 0.5 µm, lies under the soma."""
    pixels = np.zeros((100, 200), np.uint8)
    pixels[30, 60] = 255
    tifffile.imwrite(file := io.BytesIO(), pixels, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    files = {
        "c.swc": b"1 1 30 15 0 2 -1\n2 3 45 15 0 1 1\n",
        "c.tif": file.getvalue(),
        "d.swc": star([15] * 2).encode(),
    }
    job = finished(lab, files)
    cell = next(cell for cell in lab.cells(job)["cells"] if file_of(lab, job, cell) == "c.swc")
    assert cell["tile"]["picture"]
    view = lab.get(f"/api/jobs/{job}/cells/{cell['id']}").json()
    picture = np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(view["picture"]["url"].partition(",")[2]))))
    row, column = np.unravel_index(picture.argmax(), picture.shape)
    left, top, width, height = view["picture"]["box"]
    assert (left + (column + 0.5) * width / picture.shape[1], top + (row + 0.5) * height / picture.shape[0]) == (30, 15)
    assert (view["center"], view["dendrites"]) == ([30, 15], "M30.00 15.00 45.00 15.00")


def test_a_replaced_file_is_reviewed_afresh_and_its_old_review_is_kept(server, lab, stars):
    job = finished(lab, stars)
    cell = next(cell for cell in lab.cells(job)["cells"] if file_of(lab, job, cell) == "WT/m0/c0.swc")
    judge(lab, job, cell, "excluded")
    lab.add(job, {"WT/m0/c0.swc": star([35] * 4).encode()})
    assert lab.run(job)["failed_files"] == 0
    assert counts(lab.tables(job)["profiles.csv"], "m0", "c0") == [4, 4, 4]
    assert len(list(server.folder_of(job).glob("inputs/*/review/replaced/*.json"))) == 1


def test_nothing_is_judged_or_changed_while_the_job_waits_to_run(server, lab, stars):
    job = finished(lab, stars)
    cell = lab.cells(job)["cells"][0]
    with slot_taken(server):
        assert [lab.post(f"/api/jobs/{job}/run").status_code for _ in range(2)] == [200, 409]
        assert judge(lab, job, cell, "excluded").status_code == 409
        assert lab.put(f"/api/jobs/{job}/setup", json={}).status_code == 409
        assert lab.get(f"/api/jobs/{job}/report?run=1").status_code == 200
    assert lab.wait(job)["runs"] == 2


def test_exclusions_that_leave_too_little_to_test_can_be_taken_back(server, lab, stars):
    job = finished(lab, stars)
    first = lab.tables(job)
    for cell in lab.cells(job)["cells"]:
        if file_of(lab, job, cell).startswith("KO"):
            judge(lab, job, cell, "excluded")
    assert lab.run(job)["state"] == "failed"
    excluded = [cell for cell in lab.cells(job)["cells"] if cell["verdict"] == "excluded"]
    assert [judge(lab, job, cell, "unreviewed").status_code for cell in excluded] == [204] * 6
    assert list(server.folder_of(job).glob("inputs/*/review/*.json")) == []
    lab.run(job)
    assert lab.tables(job) == first
