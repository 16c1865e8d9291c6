import json
import shutil
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
import tifffile

import shollkit
from shollkit.arbor import Frame
from shollkit.study.file_work import FileWork
from shollkit.study.review import ReviewedCell
from shollkit.study.review_files import review_path
from shollkit.study.scoring import file_task
from shollkit.study.study import open_study
from shollkit.tracing import edits
from tests.study.studies import SETTINGS, counts, image_study, star, star_study


def run(folder):
    return shollkit.run(folder, tables_only=True)


def work_on(folder, row=0):
    study = open_study(folder)
    return FileWork(file_task(study, study.sources[row], folder / "results"))


def review_first_file(folder, change):
    work = work_on(folder)
    work.save([change(cell) for cell in work.cells])
    return review_path(folder, work.source, work.digest)


def set_first_row(folder, **values):
    sheet = pd.read_csv(folder / "cells.csv", dtype=str)
    for column, value in values.items():
        sheet[column] = [value, *sheet.get(column, pd.Series([""] * len(sheet)))[1:]]
    sheet.to_csv(folder / "cells.csv", index=False)


def exclude(cell):
    return replace(cell, verdict="excluded", reason="two cells")


def with_one_dendrite(cell, length=22):
    tree = {"xyz": cell.arbor.center + np.array([[0, 0, 0], [length, 0, 0]]), "parent": [-1, 0], "kind": [1, 3]}
    return ReviewedCell(replace(cell.arbor, **tree, radius=[2, 0.5]), "accepted", edited=True)


def test_an_exclusion_is_used_with_its_reason(tmp_path):
    review_first_file(star_study(tmp_path), exclude)
    assert counts(run(tmp_path), "m0", "c0") == []
    assert "two cells" in (tmp_path / "results/run.json").read_text(encoding="utf-8")


def test_an_edit_outlives_the_results_and_follows_a_corrected_pixel_size(tmp_path):
    review_first_file(image_study(tmp_path), with_one_dendrite)
    shutil.rmtree(tmp_path / "results")
    result = run(tmp_path)
    assert (result.traced, np.trim_zeros(counts(result, "m0", "c0"))) == (5, [1, 1])

    (tmp_path / "study.toml").write_text(SETTINGS + "[reading]\npixel_size = 1.2\n")
    assert np.trim_zeros(counts(run(tmp_path), "m0", "c0")) == [1, 1, 1]  # 22 µm at 0.8 is 33 µm at 1.2


def test_an_edited_reconstruction_follows_a_new_shrinkage_and_its_file_is_untouched(tmp_path):
    review_first_file(star_study(tmp_path), with_one_dendrite)
    (tmp_path / "study.toml").write_text(SETTINGS + "[reading]\nshrinkage = 2\n")
    assert np.trim_zeros(counts(run(tmp_path), "m0", "c0")) == [1, 1, 1, 1]
    assert (tmp_path / "WT/m0/c0.swc").read_text() == star([15, 25])


@pytest.mark.parametrize(("damaged", "message"), [("source", "changed since"), ("review", "damaged")])
def test_a_review_that_cannot_be_applied_fails_its_file(tmp_path, damaged, message):
    review = review_first_file(star_study(tmp_path), with_one_dendrite)
    (review if damaged == "review" else tmp_path / "WT/m0/c0.swc").write_text(star([12]))
    assert message in run(tmp_path).failures["WT/m0/c0.swc"]


def test_a_changed_file_counts_once_it_is_reviewed_again(tmp_path):
    review_first_file(star_study(tmp_path), exclude)
    (tmp_path / "WT/m0/c0.swc").write_text(star([12]))
    review_first_file(tmp_path, lambda cell: replace(cell, verdict="accepted"))
    assert counts(run(tmp_path), "m0", "c0") == [1, 0, 0]


def test_a_review_with_no_row_is_named(tmp_path):
    review = review_first_file(star_study(tmp_path), with_one_dendrite)
    pd.read_csv(tmp_path / "cells.csv")[1:].to_csv(tmp_path / "cells.csv", index=False)
    assert any(f"{review.name} (WT/m0/c0.swc)" in note for note in run(tmp_path).notes)


def test_a_review_follows_its_file_when_two_swap_names(tmp_path):
    review_first_file(star_study(tmp_path), with_one_dendrite)
    for old, new in (("c0", "spare"), ("c1", "c0"), ("spare", "c1")):
        (tmp_path / f"WT/m0/{old}.swc").rename(tmp_path / f"WT/m0/{new}.swc")
    result = run(tmp_path)
    assert (counts(result, "m0", "c0"), counts(result, "m0", "c1"), result.failures) == ([3, 2, 0], [1, 1, 0], {})


@pytest.fixture
def two_channels(tmp_path):
    """A study whose first file has two named channels, and a review of the second that needs no tracer."""
    star_study(tmp_path)
    pixels = np.random.default_rng(0).integers(0, 200, (2, 64, 64), np.uint8)
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}, "PhysicalSizeX": 1.0, "PhysicalSizeY": 1.0}
    tifffile.imwrite(tmp_path / "field.ome.tif", pixels, metadata=metadata)
    set_first_row(tmp_path, file="field.ome.tif", channel="2", pixel_size="1", center="")
    return tmp_path


def drawn(name, x, length):
    cell = edits.new_cell((x, 30, 0), name, Frame((64, 64), (1.0, 1.0)))
    return ReviewedCell(edits.add(cell, 0, np.array([[x, 30 + length, 0]])), "accepted")


def reviewed(folder):
    review = work_on(folder).review
    return review and {cell.arbor.name: round(cell.arbor.edge_lengths.sum()) for cell in review.cells}


@pytest.mark.parametrize(
    ("spelt", "applies"),
    [({"channel": "gfp"}, True), ({"series": "1", "frame": "1", "axes": "CYX"}, True), ({"channel": "DAPI"}, False)],
)
def test_a_review_belongs_to_the_plane_however_it_is_spelt(two_channels, spelt, applies):
    work_on(two_channels).save([drawn("field", 20, 22)])
    set_first_row(two_channels, **spelt)
    assert reviewed(two_channels) == ({"field": 22} if applies else None)
    if applies:
        work_on(two_channels).save([drawn("field", 20, 25)])
        set_first_row(two_channels, channel="2", series="", frame="", axes="")
        assert reviewed(two_channels) == {"field": 25}


def test_a_review_belongs_to_the_cell_whatever_centre_picks_it(two_channels):
    work_on(two_channels).save([drawn("field_1", 10, 11), drawn("field_2", 40, 22)])
    set_first_row(two_channels, center="41 31")
    assert reviewed(two_channels) == {"field": 22}
    work_on(two_channels).save([drawn("field", 40, 25)])
    set_first_row(two_channels, center="39 30")
    assert reviewed(two_channels) == {"field": 25}
    set_first_row(two_channels, center="25 30")
    assert reviewed(two_channels) is None
    set_first_row(two_channels, center="")
    assert reviewed(two_channels) == {"field_1": 11, "field_2": 25}


@pytest.mark.parametrize("center", ["20 30", "40 60"], ids=["as it was", "corrected too"])
def test_a_reviewed_centre_follows_a_corrected_pixel_size(two_channels, center):
    set_first_row(two_channels, center="20 30")
    work_on(two_channels).save([drawn("field", 20, 22)])
    set_first_row(two_channels, pixel_size="2", center=center)
    for _ in range(2):
        (cell,) = work_on(two_channels).score().cells
        assert (cell.center, cell.measures.profile["intersections"].tolist()) == ((40, 60, 0), [1, 1, 1, 1])
        review_first_file(two_channels, lambda cell: cell)


@pytest.mark.parametrize("first_format", [False, True])
def test_a_review_follows_a_renamed_folder_of_slices(tmp_path, first_format):
    (star_study(tmp_path) / "stack.1").mkdir()
    for z in range(3):
        tifffile.imwrite(tmp_path / f"stack.1/z{z}.tif", np.full((64, 64), z, np.uint8))
    set_first_row(tmp_path, file="stack.1", pixel_size="1 1 1")
    work_on(tmp_path).save([drawn("stack.1", 20, 22)])
    if first_format:
        (path,) = tmp_path.glob("review/*.json")
        files = sorted(tmp_path.glob("stack.1/*"))
        lines = sorted(f"{sha256(file.read_bytes()).hexdigest()} stack.1/{file.name}" for file in files)
        document = json.loads(path.read_text()) | {"format": 1, "sha256": sha256("\n".join(lines).encode()).hexdigest()}
        del document["center"]
        name = sha256(b'["stack.1", null, null, null, null]').hexdigest()[:20]
        path.rename(path.with_stem(name)).write_text(json.dumps(document))
    (tmp_path / "stack.1").rename(tmp_path / "neuron")
    set_first_row(tmp_path, file="neuron")
    assert reviewed(tmp_path) == {"neuron": 22}


def test_a_stray_click_is_no_cell_until_it_is_accepted(tmp_path):
    work = work_on(star_study(tmp_path))
    stray = ReviewedCell(edits.new_cell((90, 90, 0), "c0_2"), edited=True)
    work.save([*work.cells, stray])
    result = run(tmp_path)
    assert counts(result, "m0", "c0_2") == []
    assert any("c0_2 is not counted" in note for note in result.notes)
    work.save([*work.cells, replace(stray, verdict="accepted")])
    assert counts(run(tmp_path), "m0", "c0_2") == [0, 0, 0]


def test_format_1_opens(tmp_path):
    """Every later release must find this document under this name, and apply it."""
    star_study(tmp_path)
    (tmp_path / "WT/m0/c0.swc").write_bytes(b"1 1 0 0 0 2 -1\n2 3 15 0 0 1 1\n")
    swc = "1 1 0 0 0 2 -1\n2 3 31 0 0 1 1\n"
    document = {
        "format": 1,
        "file": "WT/m0/c0.swc",
        "sha256": "532701adda56f67b937ebe6166bf07ff293ef0e64b8858227c4cc6ee31523e45",
        "reading": {"pixel_size": None, "channel": None, "series": None, "time": None, "scale": None},
        "holds_tracings": True,
        "cells": [{"name": "c0", "verdict": "accepted", "reason": "", "edited": True, "swc": swc}],
    }
    (tmp_path / "review").mkdir()
    (tmp_path / "review/2da299e81b91c081503e.json").write_text(json.dumps(document))
    assert counts(run(tmp_path), "m0", "c0") == [1, 1, 1]

    (tmp_path / "WT").rename(tmp_path / "wild")
    (tmp_path / "cells.csv").write_text((tmp_path / "cells.csv").read_text().replace("WT/", "wild/"))
    assert counts(run(tmp_path), "m0", "c0") == [1, 1, 1]
    review_first_file(tmp_path, exclude)
    assert counts(run(tmp_path), "m0", "c0") == []
    assert json.loads(next(tmp_path.glob("review/replaced/*")).read_text()) == document
