import io

import numpy as np
import pandas as pd
import pytest
import tifffile

import shollkit
from scripts.synthetic import render
from shollkit.study.time_lapse import track_names
from tests.gui.cells import cell


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("drift", [0, 4, 45])
def test_cells_keep_their_names_through_drift_gaps_and_newcomers(seed, drift):
    """36 somata 50 µm apart, of which a tenth are missed in each frame. The stage drifts by up to nearly that."""
    rng = np.random.default_rng(seed)
    homes = np.pad(50 * np.indices((6, 6)).reshape(2, -1).T + rng.uniform(-12, 12, (36, 2)), ((0, 0), (0, 1)))
    seen = [rng.permutation(np.flatnonzero(rng.random(36) > 0.1)) for _ in range(6)]
    somata = [homes[own] + rng.normal(0, 0.7, (len(own), 3)) + (drift * time, 0, 0) for time, own in enumerate(seen)]
    pairs = set(zip(np.concatenate(seen), np.concatenate(track_names(somata, "f")), strict=True))
    assert len(pairs) == len({index for index, _ in pairs}) == len({name for _, name in pairs})


def test_a_lone_cell_is_named_after_its_file_and_survives_an_empty_frame():
    somata = [np.array([[0.0, 0, 0]]), np.empty((0, 3)), np.array([[30.0, 0, 0]])]
    assert track_names(somata, "f") == [["f"], [], ["f"]]


def write_movie(path, seed=0):
    """In three frames, one cell's dendrite grows from 15 to 35 µm as it sinks past the other's, which stays at 25."""
    frames = []
    for time, length in enumerate((15, 25, 35)):
        y = 36 + 5 * time
        growing = cell([(20, y), (20 + length, y), (20, y - 15)], [-1, 0, 0])
        still = cell([(90, 41), (115, 41), (90, 56)], [-1, 0, 0])
        frames.append(render(np.random.default_rng([seed, time]), [growing, still], (160, 260), (0.5, 0.5), snr=12))
    tifffile.imwrite(path, np.stack(frames), imagej=True, resolution=(2, 2), metadata={"unit": "um", "axes": "TYX"})
    return path


def areas(profiles):
    return sorted(profiles.pivot_table("intersections", "cell", "time", aggfunc="sum").to_numpy().tolist())


def test_the_command_follows_every_cell_or_the_one_at_a_centre(tmp_path, command):
    movie = write_movie(tmp_path / "movie.tif")
    for options, expected in (((), [[2, 3, 4], [3, 3, 3]]), (("--center", "20,36"), [[2, 3, 4]])):
        done = command("profile", movie, "--time", "all", "--jobs", 1, *options)
        assert areas(pd.read_csv(io.StringIO(done.stdout))) == expected
    assert "or all" in command("profile", movie, "--time", "every").stderr


def test_a_study_follows_cells_through_the_rows_of_a_movie(tmp_path):
    rows = [f"m{animal}.tif,m{animal},{time},{time}\n" for animal in range(3) for time in (1, 2, 3)]
    for animal in range(3):
        write_movie(tmp_path / f"m{animal}.tif", animal)
    (tmp_path / "cells.csv").write_text("file,animal,frame,time\n" + "".join(rows))
    (tmp_path / "study.toml").write_text('[design]\nrepeated = "time"\n')
    analysis = shollkit.run(tmp_path, tables_only=True, jobs=1).analysis
    assert areas(analysis.profiles) == [[2, 3, 4]] * 3 + [[3, 3, 3]] * 3
    assert set(analysis.overall["term"]) == {"time"}
