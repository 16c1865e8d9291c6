"""A quick guard. docs/validation.md has the full measurement."""

import numpy as np
import pytest

from benchmarks.error_rates import DESIGNS, PARTS, rates, simulated
from shollkit import analyze


@pytest.mark.parametrize("name", ["4 v 9, the 4 vary more", "animals unlike", "litters in groups"])
def test_level_and_shape_seldom_reject_with_no_effect(name):
    (scenario, settings), rng = DESIGNS[name], np.random.default_rng(0)

    def study():
        overall = analyze(scenario.table(rng), "group", **settings).overall
        return {(test, ""): p < 0.05 for test, p in zip(overall["test"], overall["p"], strict=True)}

    assert max(rates(study, 200).values()) <= 0.09


@pytest.mark.parametrize("part", PARTS)
def test_the_validation_command_runs(part):
    ((_, found),) = simulated(part, list(PARTS[part][1])[-1:], studies=2, seed=0)
    assert found.pop("studies") == 2
    assert len(found) >= 4
    assert all(0 <= rate <= 1 for rate in found.values())
