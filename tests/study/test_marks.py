import numpy as np
import pytest
import tifffile

import shollkit
from scripts.synthetic import render
from shollkit import Image, InputError, Measures
from shollkit.study.mark_files import save_marks
from shollkit.study.marks import Marks, trace_marked
from shollkit.study.study import open_study
from tests.gui.cells import FORKED, cell

# In µm, at 0.5 µm a pixel. The second reaches the right edge of the image.
UPPER = cell([(30, 25), (65, 25), (15, 25)], [-1, 0, 0])
LOWER = cell([(74, 75), (99.5, 75), (49, 75)], [-1, 0, 0])


def box(left, top, right, bottom):
    return [(2 * np.array([[left, top], [right, top], [right, bottom], [left, bottom]])).tolist()]


def pixels(seed=0):
    return render(np.random.default_rng(seed), [UPPER, LOWER], (200, 200), (0.5, 0.5), snr=12)


def profiles(marks):
    cells = trace_marked(Image(pixels(), (0.5, 0.5)), marks)
    return sorted(shollkit.profile(arbor)["intersections"].tolist() for arbor in cells)


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        (Marks(), [[2, 1, 1], [2, 2]]),
        (Marks(points=[[60, 50]]), [[2, 1, 1]]),
        (Marks(inside=[box(0, 0, 55, 50)]), [[2, 1]]),
        (Marks(inside=[box(-1, -1, 101, 101) + box(20, 15, 40, 35)]), [[2, 2]]),
        (Marks(blanks=[box(45, 15, 75, 35), box(40, 60, 110, 90)]), [[2]]),
    ],
    ids=["none", "a point", "an area", "an area with a hole", "blanks"],
)
def test_marks_direct_the_tracing(marks, expected):
    assert profiles(marks) == expected


def test_an_area_without_a_cell_is_refused():
    with pytest.raises(InputError, match="no cell body lies inside"):
        profiles(Marks(inside=[box(0, 50, 20, 100)]))


def test_a_largest_radius_cuts_the_tree_exactly():
    measured = shollkit.measure_cell(FORKED, measures=Measures(largest_radius=20))
    assert (measured.metrics["total_length"], measured.metrics["total_forks"]) == (pytest.approx(40), 0)
    assert measured.profile["intersections"].tolist() == [2, 2]


def test_a_study_tests_its_regions_after_a_rename_and_can_skip_edge_cells(tmp_path):
    for animal in range(3):
        options = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "um"}}
        tifffile.imwrite(tmp_path / f"m{animal}.tif", pixels(animal), **options)
    sheet = "file,animal\nm0.tif,m0\nm1.tif,m1\nm2.tif,m2\n"
    (tmp_path / "cells.csv").write_text(sheet)
    (tmp_path / "study.toml").write_text('[design]\nwithin = "region"\n')
    for source in open_study(tmp_path).sources:
        layers = {"L2": [box(0, 0, 100, 50)], "L5": [box(0, 50, 100, 100)]}
        save_marks(tmp_path, source, source.digest(), Marks(regions=layers))
    (tmp_path / "m0.tif").rename(tmp_path / "first.tif")
    (tmp_path / "cells.csv").write_text(sheet.replace("m0.tif", "first.tif"))

    analysis = shollkit.run(tmp_path, tables_only=True, jobs=1).analysis
    lengths = analysis.metrics.groupby("region")["max_distance"].mean().to_dict()
    assert lengths == {"L2": pytest.approx(35, abs=2), "L5": pytest.approx(25, abs=2)}
    assert set(analysis.overall["term"]) == {"region"}

    (tmp_path / "study.toml").write_text("[measures]\nskip_edge_cells = true\n")
    done = shollkit.run(tmp_path, tables_only=True, jobs=1)
    assert (done.analysis.metrics["region"].tolist(), done.traced) == (["L2"] * 3, 0)
