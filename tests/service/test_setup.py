"""From a lab's own files to results: drafting, correcting, a trial, and mending a job without sending it again."""

import io
import re

import numpy as np
import PIL.Image
import pytest
import tifffile

from shollkit.service.wording import in_page_terms
from shollkit.study.archive import open_archive
from shollkit.study.run import run
from tests.service.labs import BLIND, COUNTS, MICE, NAMED, PATTERN
from tests.service.server import counts, files_of, rows_of, slot_taken, unzipped, zipped
from tests.study.studies import image_study, star, tables

TEN = {"rings": {"step": "10"}}
FLAG = re.compile(r"(?<![\w-])--[a-z]|shollkit (init|run|stats)")


def plain(stars):
    return {name: content for name, content in stars.items() if name.endswith(".swc")}


def draft(lab, files):
    job = lab.submit(files, start="never")
    assert lab.wait(job)["state"] == "draft"
    return job


def cached(server, job):
    return {path: path.stat().st_mtime_ns for path in server.folder_of(job).glob("results/.shollkit/cache/*/*.json")}


def test_a_plain_folder_is_measured_and_guessed_groups_are_not_tested(lab, stars):
    served = lab.tables(lab.submit(plain(stars)))
    assert len(rows_of(served["metrics.csv"])) == 12
    assert "overall.csv" not in served


def test_the_options_of_init_are_form_fields_and_give_the_commands_tables(lab, command, tmp_path):
    job = lab.submit(NAMED, {"names": PATTERN, "animal": "culture", "group": "treatment"})
    assert lab.wait(job)["message"] == "2 groups, 6 cultures, 12 cells"
    for name, content in NAMED.items():
        (tmp_path / name).write_bytes(content)
    assert command("init", tmp_path, "--names", PATTERN, "--animal", "culture", "--group", "treatment").returncode == 0
    expected = tables(run(tmp_path, jobs=1, tables_only=True).out)
    assert {name: lab.tables(job)[name] for name in expected} == expected


@pytest.mark.parametrize("is_inside", [True, False])
def test_a_sheet_of_animals_is_a_part_of_the_form_or_a_file_of_the_zip(lab, is_inside):
    sent = {"file": ("blind.zip", zipped(BLIND | ({"mice.csv": MICE} if is_inside else {})))}
    sent["labels"] = (None, "mice.csv") if is_inside else ("mice.csv", MICE)
    job = lab.post("/api/jobs", files=sent, data={"group": "genotype", "step": "10"}).json()["id"]
    profiles = lab.tables(job)["profiles.csv"]
    assert counts(profiles, "m4", "cell1") == [10, 10]
    assert {row["genotype"] for row in rows_of(profiles) if row["animal"] == "m4"} == {"KO"}


def test_a_table_takes_the_options_of_stats(server, lab):
    sent = {"file": ("counts.csv", COUNTS), "labels": ("mice.csv", MICE.replace(b"animal", b"mouse"))}
    options = {"group": "genotype", "animal": "mouse", "reference": "KO", "transform": "none"}
    job = lab.post("/api/jobs", files=sent, data=options).json()["id"]
    at_20 = next(row for row in rows_of(lab.tables(job)["per_radius.csv"]) if float(row["radius"]) == 20)
    assert (at_20["contrast"], float(at_20["estimate"])) == ("WT - KO", pytest.approx(3 - 6))
    assert lab.status(job)["name"] == "counts"
    everything = unzipped(lab.get(f"/api/jobs/{job}/results.zip").content)
    assert not any(server.data.parent.name.encode() in content for content in everything.values())


def test_a_table_is_set_up_by_looking_at_its_cells(lab):
    job = draft(lab, {"counts.csv": COUNTS})
    lab.add(job, {"mice.csv": MICE.replace(b"animal", b"mouse")})
    shown = lab.set_up(job, table="counts.csv", labels="mice.csv")
    assert (shown["total"], shown["factors"]["genotype"]) == (12, ["KO", "WT"])
    shown = lab.set_up(job, table="counts.csv", labels="mice.csv", settings={"design": {"group": ["genotype"]}})
    assert (shown["can_run"], shown["summary"]) == (True, "2 groups, 6 animals, 12 cells")


def test_a_draft_is_checked_at_each_change_and_never_picks_the_unit(lab):
    job = draft(lab, NAMED)
    first = lab.get(f"/api/jobs/{job}/setup").json()
    assert (first["total"], bool(first["proposed_names"])) == (12, True)
    assert "matches none" in lab.set_up(job, names="{a}+{b}")["problem"]

    design = {"group": ["treatment"]}
    shown = lab.set_up(job, names=PATTERN, settings={"design": design})
    assert (shown["can_run"], [one["option"] for one in shown["questions"]]) == (False, ["animal"])
    assert "Nothing says which" in lab.run(job)["message"]
    shown = lab.set_up(job, names=PATTERN, settings={"design": design | {"animal": ["culture"]}})
    assert (shown["can_run"], shown["summary"]) == (True, "2 groups, 6 cultures, 12 files")
    assert lab.get(f"/api/jobs/{job}/setup").json() == shown


def test_corrections_make_a_design_that_the_command_runs_alike(lab, tmp_path):
    job = draft(lab, BLIND)
    edits = {name: {"diet": "chow" if name < "m3" else "fat"} for name in BLIND}
    edits["m0/cell0.swc"]["exclude"] = "out of focus"
    setup = {"columns": ["diet"], "settings": {"design": {"group": ["diet"]}} | TEN}
    assert not lab.set_up(job, **setup)["can_run"]
    assert lab.set_up(job, edits=edits, **setup)["summary"] == "2 groups, 6 animals, 11 files"
    assert lab.run(job)["message"] == "2 groups, 6 animals, 11 cells"
    (tmp_path / "back.zip").write_bytes(lab.get(f"/api/jobs/{job}/results.zip").content)
    expected = tables(run(open_archive(tmp_path / "back.zip"), jobs=1, tables_only=True).out)
    assert {name: lab.tables(job)[name] for name in expected} == expected


def test_a_failed_job_is_mended_and_earlier_results_stay(server, lab, stars):
    job = lab.submit(
        stars | {"study.toml": b'[design]\ngroup = "genotpye"  # typed in a hurry\n', "KO/m3/c0.swc": b"?"}
    )
    assert lab.wait(job)["state"] == "failed"
    mended = {"design": {"group": ["genotype"]}}
    assert lab.set_up(job, settings=mended)["can_run"]
    assert (lab.run(job)["failed_files"], lab.status(job)["runs"]) == (1, 1)
    first, before = lab.tables(job), cached(server, job)

    assert lab.add(job, {"c0.swc": star([15, 15]).encode()}, into="KO/m3")["is_changed"]
    assert lab.get(f"/api/jobs/{job}/report").status_code == 409
    status = lab.run(job)
    assert (status["failed_files"], status["runs"], status["is_changed"]) == (0, 2, False)
    assert counts(lab.tables(job)["profiles.csv"], "m3", "c0") == [2, 0, 0]
    assert len(cached(server, job).items() - before.items()) == 1

    earlier = unzipped(lab.get(f"/api/jobs/{job}/results.zip?run=1&inputs=false").content)
    assert {name: earlier[name] for name in first} == first
    assert [one["summary"][-8:] for one in lab.get(f"/api/jobs/{job}/runs").json()] == ["12 cells", "11 cells"]
    study = unzipped(lab.get(f"/api/jobs/{job}/results.zip").content)
    assert b"typed in a hurry" in study["my study/study.toml"]


def test_a_change_to_a_labs_own_study_can_be_taken_back(lab, stars):
    job = lab.submit(stars)
    first = lab.tables(job)
    lab.set_up(job, settings={"reading": {"scale": "0,5"}}, edits={"WT/m0/c0.swc": {"exclude": "yes"}})
    lab.run(job)
    halved = lab.tables(job)["profiles.csv"]
    assert (counts(halved, "m5", "c1"), counts(halved, "m0", "c0")) == ([8], [])
    lab.set_up(job)
    lab.run(job)
    assert lab.tables(job) == first


def test_new_files_get_rows_on_request_and_a_sheet_that_is_sent_replaces_the_corrections(lab, stars):
    job = lab.submit(stars)
    lab.wait(job)
    lab.add(job, {"my study/WT/m0/c2.swc": star([35] * 3).encode()})
    assert lab.set_up(job)["unlisted"] == 1
    assert lab.set_up(job, add_unlisted=True, edits={"WT/m0/c0.swc": {"exclude": "yes"}})["total"] == 13
    lab.run(job)
    assert counts(lab.tables(job)["profiles.csv"], "m0", "c2") == [3, 3, 3]
    lab.add(job, {"cells.csv": stars["cells.csv"].replace(b",m0,", b",first,")})
    lab.run(job)
    assert counts(lab.tables(job)["profiles.csv"], "first", "c0") == [2, 1, 0]


def test_files_that_cannot_be_taken_leave_the_study_whole(lab, stars):
    job = lab.submit(stars)
    first = lab.tables(job)
    assert "both a file and a folder" in lab.add(job, {"WT": b"x"})["message"]
    lab.run(job)
    assert lab.tables(job) == first


def test_a_study_inside_the_one_that_runs_is_named(lab, stars):
    status = lab.wait(lab.submit(stars | {f"repeat/{name}": content for name, content in stars.items()}))
    assert status["state"] == "done"
    assert "repeat' is a study of its own, and was not run" in status["left_out"]


def test_three_images_are_tried_at_once_and_not_traced_again(server, lab, tmp_path):
    images = {name: content for name, content in files_of(image_study(tmp_path)).items() if name.endswith(".tif")}
    with slot_taken(server):
        job = draft(lab, images)
        status = lab.run(job, "trial")
    assert (status["state"], status["runs"]) == ("draft", 0)
    assert status["message"].startswith("A trial of 3 images")
    assert len(lab.cells(job)["cells"]) >= 3
    tracings = {entry for entry in cached(server, job).items() if b'"swc"' in entry[0].read_bytes()}
    assert len(tracings) == 3
    assert lab.run(job)["state"] == "done"
    assert tracings < cached(server, job).items()


def test_a_channel_and_a_pixel_size_are_asked_for_with_a_picture(lab):
    pixels = np.zeros((2, 40, 60), np.uint8)
    pixels[0, :, :30] = pixels[1, :, 30:] = 200
    tifffile.imwrite(file := io.BytesIO(), pixels, imagej=True, metadata={"axes": "CYX"})
    job = draft(lab, {"a.tif": file.getvalue()})
    shown = lab.get(f"/api/jobs/{job}/setup").json()
    assert {one["option"] for one in shown["questions"] if one["blocking"]} == {"channel", "pixel_size"}
    assert (shown["can_run"], shown["can_try"], len(shown["images"][0]["channels"])) == (False, False, 2)
    picture = lab.get(f"/api/jobs/{job}/picture", params={"file": "a.tif", "channel": "2"})
    left, right = np.asarray(PIL.Image.open(io.BytesIO(picture.content)))[20, [10, 50]]
    assert left < 20 < 235 < right
    assert not FLAG.search(lab.get(f"/api/jobs/{job}/picture", params={"file": "a.tif"}).json()["detail"])
    assert "numbers" in lab.set_up(job, settings={"reading": {"channel": "2", "pixel_size": "half"}})["problem"]
    assert lab.set_up(job, settings={"reading": {"channel": "2", "pixel_size": "0,5 µm"}})["can_try"]


@pytest.mark.parametrize(
    ("message", "worded"),
    [
        ("give it in µm with --pixel-size", "give it in µm with the setting “pixel size”"),
        ("it does not fit 'a--b'; change --names", "it does not fit 'a--b'; change “Pattern”"),
        ("there is no cells.csv; to draft one, type: shollkit init x", "there is no cells.csv; change the set-up"),
        ("Say which. Type: shollkit run x --channel 1; or --only y", "Say which; change the set-up"),
        ("it is no table; count it with `shollkit profile` or `shollkit run`", "it is no table; change the set-up"),
    ],
)
def test_messages_name_no_command_and_no_option(message, worded):
    assert in_page_terms(message) == worded
