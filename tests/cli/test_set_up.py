"""From a folder as a lab leaves it to a result, through the commands."""

import pandas as pd
import pytest

import shollkit
from shollkit.settings.rings import Rings
from tests.io.examples import saved
from tests.study.studies import image_study, star


@pytest.fixture
def flat(tmp_path):
    for n in range(8):
        name = f"{('ctrl', 'drug')[n // 4]}_prep-{n // 2}_cell-{n % 2}.swc"
        saved(tmp_path / "flat", name, star([30] * (n + 2), turn=n / 10))
    return tmp_path / "flat"


def test_a_plain_folder_is_measured_with_a_step_that_suits_it(flat, command):
    saved(flat, "scan.vsi", "?")
    done = command("run", flat, "--tables-only")
    assert "'scan.vsi' cannot be read: open it in Fiji" in done.stderr
    profiles = pd.read_csv(flat / "results/profiles.csv")
    assert (profiles["cell"].nunique(), profiles["radius"].min()) == (8, 2)  # 30 µm / 12 rings is 2.5
    assert not (flat / "cells.csv").exists()


def test_each_step_says_what_to_type_next(flat, command):
    said = command("init", flat).stdout
    assert '--names "{treatment}_prep-{prep}_cell-{cell}"' in said
    assert "--group COLUMN  (one of treatment, prep)" in said
    assert "--animal COLUMN  (one of prep)" in command("init", flat, "--group", "treatment").stdout
    refused = command("run", flat)
    assert (refused.returncode, "--animal COLUMN  (one of prep)" in refused.stderr) == (2, True)
    assert "The tests count 4 preps" in command("init", flat, "--animal", "prep").stdout
    assert "4 preps" in command("run", flat, "--tables-only").stderr
    assert pd.read_csv(flat / "results/metrics.csv")["animal"].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize(
    ("reaches", "rings", "step"),
    [([20, 45, 900], {}, 2), ([120], {}, 10), ([119], {}, 5), ([8], {}, 0.5), ([900], {"end": 300}, 20), ([], {}, 10)],
)
def test_an_automatic_step_is_round_and_gives_the_median_cell_twelve_rings(reaches, rings, step):
    assert Rings(step="auto", **rings).fitted(reaches).step == step
    assert Rings(step=7).fitted(reaches).step == 7


def test_an_automatic_step_traces_each_image_once(tmp_path):
    study = image_study(tmp_path, '[rings]\nstep = "auto"\n')
    first, second = (shollkit.run(study, jobs=1, tables_only=True) for _ in range(2))
    assert (first.traced, second.traced) == (6, 0)
    assert "The step is 2 µm, chosen to suit the size of the cells." in first.notes  # they reach about 35 µm
