import numpy as np
import pytest
from scipy import stats

from shollkit import analyze
from tests.stats.tables import simulated, six_mice


def test_the_intraclass_correlation_by_hand():
    # The mean squares at radius 10 are 8 between animals and 2 within, so the variances are 3 and 2.
    row = analyze(six_mice(), "group", transform="none").icc.iloc[0]
    expected = [0.6, np.sqrt(3), np.sqrt(2), 12 / 1.6]
    assert list(row[["icc", "animal_sd", "cell_sd", "effective_cells"]]) == pytest.approx(expected)


@pytest.mark.parametrize("animals", [(4, 4), (3, 3, 3)])
def test_the_invalid_tests_are_those_on_cells(animals):
    table = simulated(animals)
    groups = [np.log1p(rows["intersections"]) for _, rows in table.query("radius == 50").groupby("group")]
    row = analyze(table, "group").naive.set_index("radius").loc[50]
    by_ranks = stats.mannwhitneyu(*groups, use_continuity=False) if len(groups) == 2 else stats.kruskal(*groups)
    assert row["invalid_t_p"] == pytest.approx(stats.f_oneway(*groups).pvalue)
    assert row["invalid_wilcoxon_p"] == pytest.approx(by_ranks.pvalue)


def test_an_odd_animal_and_an_odd_cell_are_named():
    table = simulated((6, 6), ((4, 4),), animal_sd=0.03, seed=1)
    table.loc[table["animal"] == "a8", "intersections"] += 6
    table.loc[(table["animal"] == "a2") & (table["cell"] == "c1"), "intersections"] += 15
    result = analyze(table, "group")
    animals = result.influence.query("unit == 'animal'").set_index("name")
    assert list(animals.query("influential").index) == ["a8"]
    assert animals["shift"]["a8"] < 0
    assert animals["p_without"]["a8"] == pytest.approx(analyze(table.query("animal != 'a8'"), "group").overall["p"][0])
    assert result.diagnostics.query("influential")[["animal", "cell"]].to_numpy().tolist() == [["a2", "c1"]]


def test_each_change_is_the_analysis_that_it_names():
    table = simulated((3, 4), effect=(0.9, 0.9, 0.3), animal_sd=0.03, cells=((8, 8),), fields=(130, 130), seed=2)
    found = analyze(table, "group").sensitivity.set_index("change")
    assert len(found) == 1 + 2 + 1 + 1 + 1 + 7
    for change, other in {
        "without animal a4": analyze(table.query("animal != 'a4'"), "group"),
        "with the radii on the scale √n": analyze(table, "group", transform="sqrt"),
        "on animal means": analyze(table, "group", model="two-stage"),
        "with twice the step": analyze(table[table["radius"] % 20 == 0], "group"),
        "dropping rings that leave the image": analyze(table, "group", cut_rule="drop-rings"),
    }.items():
        assert list(found.loc[change, ["level_p", "shape_p"]]) == pytest.approx(other.overall["p"])
        assert found["significant_radii"][change] == (other.per_radius["q"] < 0.05).sum()


def test_a_finding_that_needs_every_animal_is_marked():
    found = analyze(six_mice().query("radius == 10"), "group", transform="none").sensitivity.set_index("change")
    assert found["level_p"]["as analysed"] < 0.05
    assert found["same_finding"]["with the radii on the scale √n"]
    assert not found["same_finding"]["without animal m1"]
