import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import shollkit
from shollkit.study.file_work import FileWork
from shollkit.study.review import ReviewedCell, review_path, save_review
from shollkit.study.scoring import file_task
from shollkit.study.study import open_study
from tests.study.studies import SETTINGS, counts, image_study, star, star_study


def run(folder):
    return shollkit.run(folder, tables_only=True)


def review_first_file(folder, change):
    study = open_study(folder)
    (cell,) = FileWork(file_task(study, study.sources[0], folder / "results")).cells
    save_review(folder, study.sources[0], [change(cell)])
    return review_path(folder, study.sources[0])


def with_one_dendrite(cell, length=22):
    tree = {"xyz": cell.arbor.center + np.array([[0, 0, 0], [length, 0, 0]]), "parent": [-1, 0], "kind": [1, 3]}
    return ReviewedCell(replace(cell.arbor, **tree, radius=[2, 0.5]), "accepted", edited=True)


def test_an_exclusion_is_used_with_its_reason(tmp_path):
    review_first_file(star_study(tmp_path), lambda cell: replace(cell, verdict="excluded", reason="two cells"))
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


def test_a_review_with_no_row_is_named(tmp_path):
    review = review_first_file(star_study(tmp_path), with_one_dendrite)
    (tmp_path / "WT/m0/c0.swc").rename(tmp_path / "WT/m0/new.swc")
    (tmp_path / "cells.csv").write_text((tmp_path / "cells.csv").read_text().replace("m0/c0", "m0/new"))
    assert any(review.name in note for note in run(tmp_path).notes)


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
