"""The statistics beside a statsmodels or R fit at each radius; permutations and a large study against the clock."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import shollkit
from benchmarks.harness import Row, seconds
from benchmarks.models import in_r
from benchmarks.simulated import Scenario

ONE_MODEL_PER_RADIUS_IN_R = """
for (rows in split(d, d$radius))
  if (sd(rows$intersections) > 0)
    coef_test(lme4::lmer(log1p(intersections) ~ group + (1 | animal), rows), vcov = "CR2", test = "Satterthwaite")
"""


def one_model_per_radius(table: pd.DataFrame) -> None:
    import statsmodels.formula.api as smf

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _, at_radius in table.assign(y=np.log1p(table["intersections"])).groupby("radius"):
            if at_radius["y"].std() > 0:
                smf.mixedlm("y ~ group", at_radius, groups="animal").fit()


def every_test(table: pd.DataFrame) -> list[pd.DataFrame]:
    result = shollkit.analyze(table, "group")
    tests = [result.per_radius, result.overall, result.nested, result.endpoints, result.modes, result.corrections]
    return [
        *tests,
        result.band,
        result.components,
        result.pls,
        result.icc,
        result.naive,
        result.diagnostics,
        result.sensitivity,
    ]


def rows(scale: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for animals, cells in ((5, (2, 9)), (14, (15, 45))):
        table = Scenario((animals, animals), ((cells[0] * scale, cells[1] * scale),)).table(rng)
        work = f"mixed models at 18 radii, {len(table) // 18:,} cells"
        ours = seconds(lambda table=table: shollkit.analyze(table, "group").per_radius, repeats=10)
        yield Row(work, ours, "statsmodels", seconds(partial(one_model_per_radius, table), repeats=2), target=200)
        peer = in_r(table, "clubSandwich", ONE_MODEL_PER_RADIUS_IN_R)
        yield Row(work, ours, "lmer with clubSandwich", peer, target=200)

    table = Scenario((11, 11), ((3 * scale, 3 * scale),)).table(rng)
    permuting = seconds(lambda: shollkit.analyze(table, "group", correction="max").per_radius)
    yield Row(f"10,000 permutations, {66 * scale} cells", permuting, limit=1)

    table = Scenario((25, 25), ((100 * scale, 100 * scale),), radii=200).table(rng)
    whole = seconds(lambda: every_test(table), repeats=1, warm_up=False)
    yield Row(f"every test and check, {5000 * scale:,} cells × 200 radii", whole, limit=10 * scale)
