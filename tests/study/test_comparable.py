"""Studies that cannot be right as they stand: cells that count twice, or are not counted alike."""

import shutil

import numpy as np
import pandas as pd
import pytest

import shollkit
from shollkit import InputError
from tests.study.studies import SETTINGS, counts, image_study, star, star_study

LENGTHS = [11, 14, 17, 21, 24, 27, 29, 28]  # 8 cross the first ring, and 5 the second


def run(folder):
    return shollkit.run(folder, tables_only=True)


def append(path, text):
    path.write_text(path.read_text() + text)


def cells(result):
    return len(result.analysis.metrics)


def as_asc(swc, shift=0):
    """A star as Neurolucida keeps it, to two decimals."""
    tips = np.loadtxt(swc.splitlines())[1:, 2:4] + shift
    outline = " ".join(f"({x + shift} {y + shift} 0 1)" for x, y in ((2, 0), (0, 2), (-2, 0), (0, -2)))
    trees = "".join(f"((Dendrite) ({shift} {shift} 0 1) ({x:.2f} {y:.2f} 0 1))\n" for x, y in tips)
    return f'("CellBody" (CellBody) {outline})\n{trees}'


@pytest.fixture
def stars(tmp_path):
    return star_study(tmp_path)


def test_a_copied_file_counts_once_and_the_run_says_so(stars):
    shutil.copy(stars / "WT/m0/c0.swc", stars / "WT/m0/copy.swc")
    append(stars / "cells.csv", "WT/m0/copy.swc,m0,WT\n")
    result = run(stars)
    assert (cells(result), counts(result, "m0", "c0")) == (12, [2, 1, 0])
    assert "WT/m0/copy.swc: copy is not counted: the same cell as WT/m0/c0.swc." in result.notes


def test_a_copy_under_another_animal_is_refused(stars):
    shutil.copy(stars / "WT/m0/c0.swc", stars / "WT/m1/copy.swc")
    append(stars / "cells.csv", "WT/m1/copy.swc,m1,WT\n")
    with pytest.raises(InputError, match=r"c0\.swc and WT/m1/copy\.swc are the same cell.*'m0'.*'m1'"):
        run(stars)


def test_one_cell_in_two_formats_counts_once(stars):
    (stars / "WT/m0/c0.asc").write_text(as_asc(star([15, 25])))
    append(stars / "cells.csv", "WT/m0/c0.asc,m0,WT\n")
    assert cells(run(stars)) == 12


def test_two_formats_of_one_name_that_differ_are_refused_unless_the_sheet_names_them(stars):
    (stars / "WT/m0/c0.asc").write_text(as_asc(star([15, 45])))
    append(stars / "cells.csv", "WT/m0/c0.asc,m0,WT\n")
    with pytest.raises(InputError, match="one cell in two formats"):
        run(stars)
    pd.read_csv(stars / "cells.csv").assign(cell=list("abcdefghijklm")).to_csv(stars / "cells.csv", index=False)
    assert cells(run(stars)) == 13


def test_a_converted_cell_is_known_under_any_name_but_a_similar_one_is_not(stars):
    (stars / "WT/m0/c0.swc").write_text(star(LENGTHS))
    (stars / "export.asc").write_text(as_asc(star(LENGTHS, turn=1), shift=300))
    (stars / "similar.swc").write_text(star(LENGTHS, scale=1.01))
    append(stars / "cells.csv", "export.asc,m0,WT\nsimilar.swc,m0,WT\n")
    result = run(stars)
    assert (counts(result, "m0", "export"), counts(result, "m0", "similar")) == ([], [8, 5, 0])


def test_two_centres_on_one_soma_count_once_and_on_two_somata_twice(stars):
    (stars / "pair.swc").write_text("1 1 0 0 0 4 -1\n2 3 21 0 0 1 1\n3 1 200 0 0 4 -1\n4 3 231 0 0 1 3\n")
    rows = [{"file": "pair.swc", "animal": "m0", "genotype": "WT", "center": at} for at in ("0 0", "2 1", "200 0")]
    pd.concat([pd.read_csv(stars / "cells.csv"), pd.DataFrame(rows)]).to_csv(stars / "cells.csv", index=False)
    assert cells(run(stars)) == 14


def test_an_image_counts_once_beside_its_tracing_or_under_two_centres(tmp_path):
    (image_study(tmp_path) / "WT/m0/c0.swc").write_text(star([15, 25]))
    sheet = pd.read_csv(tmp_path / "cells.csv").assign(center=["", "50 50", "", "", "", ""])
    more = sheet[:2].assign(file=["WT/m0/c0.swc", "WT/m1/c0.tif"], center=["", "51.5 49"])
    pd.concat([sheet, more]).to_csv(tmp_path / "cells.csv", index=False)
    files = run(tmp_path).analysis.metrics["file"].tolist()
    assert len(files) == 6
    assert "WT/m0/c0.swc" in files


def test_axons_in_only_some_cells_are_left_out_of_all_unless_asked_for(stars):
    append(stars / "KO/m3/c0.swc", "99 2 0 -35 0 1 1\n")
    result = run(stars)
    assert counts(result, "m3", "c0") == [5, 4, 0]
    assert any("Only 1 of 12 cells have an axon" in note for note in result.notes)
    assert not any("axon" in warning for warning in result.analysis.warnings)
    append(stars / "study.toml", '[rings]\nneurites = ["axon", "dendrite"]\n')
    assert counts(run(stars), "m3", "c0") == [6, 5, 1]


def test_a_cell_whose_chosen_neurites_were_not_traced_is_no_zero(stars):
    (stars / "KO/m3/c0.swc").write_text("1 1 0 0 0 2 -1\n2 2 25 0 0 1 1\n")
    result = run(stars)
    assert (cells(result), counts(result, "m3", "c0")) == (11, [])
    assert any("all of it is marked as axon" in note for note in result.notes)


def test_axons_count_when_every_cell_has_one(stars):
    for path in stars.rglob("*.swc"):
        append(path, "99 2 0 -35 0 1 1\n")
    assert counts(run(stars), "m0", "c0") == [3, 2, 1]


def test_flat_and_deep_cells_are_refused_until_all_are_projected(stars):
    append(stars / "KO/m3/c0.swc", "99 3 0 -12 20 1 1\n")
    with pytest.raises(InputError, match=r"11 cells .* in 2D and 1 cell \('KO/m3/c0.swc'\) in 3D.*project"):
        run(stars)
    (stars / "study.toml").write_text(SETTINGS + "[rings]\nproject = true\n")
    assert counts(run(stars), "m3", "c0") == [6, 4, 0]


def test_a_centre_far_from_the_cell_is_refused(stars, command):
    done = command("profile", stars / "WT/m0/c0.swc", "--center", "300,400")
    assert done.returncode == 2
    assert "491 µm from the nearest cell, whose soma is at (0, 0, 0)" in done.stderr  # the tip is at (15, 0)
