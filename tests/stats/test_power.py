import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.power import TTestIndPower, TTestPower

from shollkit import InputError, analyze
from shollkit.settings.power import Power
from shollkit.stats.power import power_analysis
from tests.stats.tables import simulated, six_mice

QUICK = {"most_cells": 2}


@pytest.mark.parametrize("paired", [False, True])
def test_power_is_the_t_tests(paired):
    settings = Power(1, 0.8, 0.5, paired=paired, most_animals=12, **QUICK)
    power = power_analysis(settings).table.set_index(["animals", "cells"])["power"]
    size = 1 / np.sqrt(0.8**2 + 0.5**2 / 2 * (2 if paired else 1))
    formula = (TTestPower if paired else TTestIndPower)().power
    assert power[12, 2] == pytest.approx(formula(size, 12, 0.05), abs=1e-6)
    assert power[7, 2] == pytest.approx(formula(size, 7, 0.05), abs=1e-6)


def test_the_cheapest_design_follows_the_costs():
    def cheapest(**costs):
        result = power_analysis(Power(0.1, 0.1, 0.3, most_cells=8, **costs))
        assert result.cheapest["cost"] == result.table.query("power >= 0.8")["cost"].min()
        return result.cheapest

    # The best number of cells is the ratio of the SDs times the root of the ratio of the costs.
    assert cheapest(animal_cost=1)["cells"] == 3
    assert cheapest(animal_cost=100)["cells"] == 8


def test_a_pilot_gives_what_is_not_stated():
    pilot = analyze(six_mice(), "group", transform="none")
    found = power_analysis(Power(outcome="10", most_animals=3, **QUICK), pilot)
    assert [found.settings.effect, found.settings.animal_sd**2, found.settings.cell_sd**2] == pytest.approx([5, 3, 2])
    assert "too hopeful" in found.notes[0]
    stated = power_analysis(Power(effect=0.5, outcome="10", most_animals=3, **QUICK), pilot)
    assert stated.settings.effect == 0.5
    assert stated.cheapest is None
    assert stated.sentence.startswith("No design tried reaches 80%")


@pytest.mark.parametrize("paired", [False, True])
def test_a_balanced_study_gets_the_very_test_that_is_planned(paired):
    table = simulated((5,) if paired else (5, 5), ((4, 4),), sides=1 + paired, radii=4).query("radius == 45")
    factor = "side" if paired else "group"
    a, b = (own for _, own in table.groupby([factor, "animal"])["intersections"].mean().groupby(level=0))
    found = analyze(table, factor, within=factor if paired else None, transform="none").per_radius["p"][0]
    assert found == pytest.approx((stats.ttest_rel if paired else stats.ttest_ind)(a, b).pvalue)


def test_the_level_of_a_pilot_is_a_ratio_and_its_spreads_are_shares():
    found = power_analysis(Power(), analyze(six_mice().query("radius == 10"), "group")).settings
    # The animals' means are 5, 7, 9 and 10, 12, 14, and the variance inside each is 2.
    means = np.array([[5, 7, 9], [10, 12, 14]])
    assert found.effect == pytest.approx(np.diff(np.log(means).mean(axis=1))[0], abs=0.01)
    assert found.cell_sd == pytest.approx(np.sqrt(np.mean(2 / means**2)), rel=0.05)


def test_bad_plans_are_refused():
    with pytest.raises(InputError, match="give a pilot"):
        power_analysis(Power(effect=1))
    with pytest.raises(InputError, match="no outcome 'area'"):
        power_analysis(Power(outcome="area"), analyze(six_mice(), "group"))
    with pytest.raises(InputError, match="one cell an animal"):
        power_analysis(Power(), analyze(six_mice().query("cell == 'c0'"), "group"))
    for bad in ({"effect": 0}, {"cell_sd": 0}, {"animal_sd": -1}, {"target": 80}, {"most_animals": 10**9}):
        with pytest.raises(InputError):
            Power(**bad)
