import numpy as np
import pytest

from shollkit import analyze
from tests.stats.tables import simulated

TABLE = simulated(cells=((4, 4),), effect=(0, 0, 0.2))  # 40 cells
NUMBER = TABLE.groupby(["animal", "cell"]).ngroup()


def test_only_radii_with_few_cut_cells_are_tested_and_summed():
    # Four cells, or 10%, are cut from 60 µm, and a fifth from 90.
    cut = ((NUMBER < 4) & (TABLE["radius"] >= 60)) | ((NUMBER == 30) & (TABLE["radius"] == 90))
    result, inner = analyze(TABLE.assign(cut=cut), "group"), analyze(TABLE.query("radius <= 80"), "group")
    assert result.tested_range == (10, 80)
    assert list(result.per_radius.dropna(subset="p")["q"]) == pytest.approx(inner.per_radius["q"])
    assert (result.per_radius["cells"] == 40).all()
    assert list(result.overall["p"]) == pytest.approx(inner.overall["p"])
    assert list(result.endpoints["p"]) == pytest.approx(inner.endpoints["p"], nan_ok=True)
    assert list(result.endpoints.query("censored")["endpoint"]) == ["reach"]
    assert "cover 10 to 80 µm" in " ".join(result.warnings)


def test_two_cut_cells_do_not_cost_a_small_study_its_range():
    table = simulated((3, 3), ((3, 3),))
    early = table["animal"].isin(["a0", "a4"]) & (table["cell"] == "c1")
    table["cut"] = early & (table["radius"] >= table["animal"].map({"a0": 40, "a4": 30}))
    widened, strict = analyze(table, "group"), analyze(table, "group", max_cut_share=0.1)
    assert widened.tested_range == analyze(table.drop(columns="cut"), "group").tested_range
    assert (widened.procedure.most_cut, widened.procedure.widened) == (3, True)
    assert strict.tested_range == (10, 30)
    for result in (widened, strict):
        assert "a4/c1 (from 30 µm) and a0/c1 (from 40 µm). Image them again" in " ".join(result.warnings)
    assert "Cut cells end the range at 30 µm" in " ".join(strict.warnings)


def test_many_cut_cells_still_end_the_range():
    result = analyze(TABLE.assign(cut=(NUMBER < 5) & (TABLE["radius"] >= 30)), "group")
    assert result.tested_range == (10, 20)


def test_the_other_rule_drops_rings_whatever_the_neurites_do():
    outside = (NUMBER % 2 == 0) & (TABLE["radius"] >= 100)
    table = TABLE.assign(ring_outside=outside, cut=outside & (TABLE["intersections"] > 0))
    result = analyze(table, "group", cut_rule="drop-rings")
    whole = analyze(TABLE[NUMBER % 2 == 1], "group").per_radius.set_index("radius")
    found = result.per_radius.set_index("radius")
    assert list(found["cells"][[90, 100]]) == [40, 20]
    assert found["p"][120] == pytest.approx(whole["p"][120])
    assert result.tested_range == (10, 90)
    assert "testing only where few cells are cut" in list(result.sensitivity["change"])


def test_tree_measures_of_cut_cells_are_not_tested_unasked():
    cells = TABLE.drop_duplicates(["animal", "cell"])[["animal", "cell"]]
    metrics = cells.assign(mean_dendrite_length=np.random.default_rng(0).gamma(9, 20, 40))
    table = TABLE.assign(cut=(NUMBER < 10) & (TABLE["radius"] > 100))
    unasked = analyze(table, "group", metrics=metrics).endpoints.iloc[-1]
    asked = analyze(table, "group", metrics=metrics, endpoints="mean_dendrite_length").endpoints.iloc[-1]
    assert np.isnan(unasked["p"])
    assert unasked["note"] == "too many cells are cut"
    assert asked["censored"]
    assert 0 < asked["p"] < 1


def test_rings_before_a_cells_start_are_missing_and_not_zero():
    result = analyze(TABLE[(NUMBER % 4 > 0) | (TABLE["radius"] > 10)], "group")
    assert list(result.per_radius["cells"][:2]) == [30, 40]
    assert result.tested_range[0] == 20
