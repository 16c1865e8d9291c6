import numpy as np
import pandas as pd
import pytest

from shollkit import analyze
from tests.stats.tables import simulated, six_mice

TABLE = simulated(cells=((4, 4),)).drop(columns="litter")
CELLS = TABLE.drop_duplicates(["animal", "cell"])[["group", "animal", "cell"]].reset_index(drop=True)
IS_B = (CELLS["group"] == "b").to_numpy()
NOISE = np.random.default_rng(0).uniform(0.9, 1.1, len(CELLS))


def test_a_sound_study_gets_no_warning():
    assert analyze(TABLE, "group", metrics=CELLS.assign(has_axon=True, is_3d=False, snr=8 * NOISE)).warnings == []


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"has_axon": IS_B}, "An axon is traced in only some cells (a: 0%; b: 100%)"),
        ({"is_3d": CELLS["cell"] == "c0"}, "2D and 3D cells are mixed (3D: a: 25%; b: 25%)"),
        ({"snr": np.where(IS_B, 4, 8) * NOISE}, "Signal quality differs with group"),
        ({"Batch": IS_B + 1}, "cannot be told from an effect of Batch"),
        ({"cage": np.arange(40) // 4 * 2 // 5}, "Name 'cage' under above"),
    ],
)
def test_facts_about_the_cells_are_checked(columns, words):
    (warning,) = analyze(TABLE, "group", metrics=CELLS.assign(**columns).sample(frac=1, random_state=0)).warnings
    assert words in warning


def test_a_copied_cell_is_named():
    copy = TABLE.query("animal == 'a0' and cell == 'c0'").assign(animal="a1", cell="again")
    (warning,) = analyze(pd.concat([TABLE, copy]), "group").warnings
    assert "a0/c0 = a1/again" in warning


def test_more_cut_cells_in_one_group():
    assert "More cells are cut in one group" in " ".join(analyze(simulated(fields=(80, 200)), "group").warnings)


def test_a_design_too_small_to_permute():
    (warning,) = analyze(six_mice(), "group", correction="max").warnings
    assert "ever to reject: its smallest possible p is 0.1. Choose another correction." in warning


def test_a_within_factor_that_pairs_nothing():
    (warning,) = analyze(TABLE, "group", within="group").warnings
    assert "nothing is paired" in warning
