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


def test_a_very_small_group_that_varies_more():
    table = simulated((3, 8), ((6, 6),), animal_sd=0.03).drop(columns="litter")
    table["intersections"] *= table["animal"].map({"a0": 3, "a1": 6}).fillna(1)
    assert "a has only 3 animals, which vary over twice as much as the 8 in b" in " ".join(
        analyze(table, "group").warnings
    )


def test_a_fit_that_did_not_converge_says_so(monkeypatch):
    monkeypatch.setattr("shollkit.mixed.estimation.newton.MOST_STEPS", -100)
    result = analyze(TABLE, "group")
    assert "did not converge" in result.per_radius["note"][0]
    assert "did not converge" in result.overall["note"][0]
    assert "The fit did not converge for 'radius 10'" in result.warnings[-1]


def test_a_within_factor_that_pairs_nothing():
    (warning,) = analyze(TABLE, "group", within="group").warnings
    assert "nothing is paired" in warning
