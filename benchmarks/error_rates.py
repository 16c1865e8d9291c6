"""How often each test rejects in simulated studies, as the tables of docs/validation.md.

python -m benchmarks.error_rates defaults|options|power [DESIGN ...] [--studies 2000] [--seed 0]
python -m benchmarks.error_rates relabel TABLE [--studies 2000]
"""

import argparse
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import shollkit
from benchmarks.simulated import Scenario
from shollkit.stats.inference.along_radius import ALL_CORRECTIONS

ALPHA = 0.05
SIDES = {"within": "side"}
PAIRED = {"group": "side", **SIDES}

# Each design has no true effect. Its settings are what a user would write under [design].
DESIGNS = {
    "2 v 2": (Scenario((2, 2), ((4, 10),)), {}),
    "3 v 3": (Scenario((3, 3), ((4, 10),)), {}),
    "5 v 5": (Scenario(), {}),
    "12 v 12": (Scenario((12, 12)), {}),
    "4 v 9": (Scenario((4, 9)), {}),
    "one cell an animal": (Scenario((6, 6), ((1, 1),)), {}),
    "15–30 cells an animal": (Scenario((4, 4), ((15, 30),)), {}),
    "2 cells against 20": (Scenario(cells=((1, 3), (15, 25))), {}),
    "animals alike": (Scenario(animal_sd=0), {}),
    "animals unlike": (Scenario(animal_sd=0.3), {}),
    "4 v 9, the 4 vary more": (Scenario((4, 9), animal_spread=(0.5, 0.1)), {}),
    "3 v 9, the 3 vary more": (Scenario((3, 9), animal_spread=(0.5, 0.1)), {}),
    "3 v 9, the 3 vary twice as much": (Scenario((3, 9), ((8, 15),), 0.05, animal_spread=(0.5, 0.22)), {}),
    "2 v 8, the 2 vary three times as much": (Scenario((2, 8), ((8, 15),), 0.05, animal_spread=(0.5, 0.15)), {}),
    "4 v 9, the 4's cells vary more": (Scenario((4, 9), cell_spread=(0.6, 0)), {}),
    "4 v 7, two kinds of animal": (Scenario((4, 7), animal_sd=0.1, kinds=0.25), {}),
    "3 v 8, two kinds of animal": (Scenario((3, 8), animal_sd=0.1, kinds=0.25), {}),
    "4 v 12, two kinds of animal": (Scenario((4, 12), animal_sd=0.1, kinds=0.25), {}),
    "4 v 9, outlying animals": (Scenario((4, 9), outliers=0.15), {}),
    "3 groups": (Scenario((4, 4, 4)), {}),
    "4 unequal groups": (Scenario((3, 4, 6, 8), animal_spread=(0.5, 0.3, 0.2, 0.1)), {}),
    "group × sex": (Scenario((8, 8), sexes=True), {"group": ("group", "sex")}),
    "group + sex": (Scenario((5, 7), sexes=True), {"group": ("group", "sex"), "interactions": False}),
    "a covariate": (Scenario((6, 6), age_effect=0.1), {"covariates": "age"}),
    "within animal": (Scenario((5,), ((4, 10),), sides=2), PAIRED),
    "within, some unpaired": (Scenario((8,), sides=2, lost_sides=0.5), PAIRED),
    "within, 3 levels": (Scenario((5,), sides=3), PAIRED),
    "group × within": (Scenario((5, 5), sides=2), SIDES),
    "group × within, 3 v 9, the 3 vary more": (Scenario((3, 9), sides=2, animal_spread=(0.5, 0.1)), SIDES),
    "litters in groups": (Scenario((4, 4), litters="nested"), {"above": "litter"}),
    "littermates": (Scenario((5, 6), litters="shared"), {"above": "litter"}),
    "images": (Scenario(cells=((1, 5),), images=(1, 4)), {"below": "image"}),
    "cut, fields differ": (Scenario((6, 6), fields=(90, 150)), {}),
    "cut, rings dropped": (Scenario((6, 6), fields=(90, 150)), {"cut_rule": "drop-rings"}),
}
DESIGNS_FOR_OPTIONS = ["3 v 3", "5 v 5", "12 v 12", "2 cells against 20", "4 v 9, the 4 vary more", "3 groups"]
DESIGNS_FOR_OPTIONS += ["within animal", "litters in groups", "3 v 8, two kinds of animal"]
OPTIONS = {
    "raw counts": {"transform": "none"},
    "square root": {"transform": "sqrt"},
    "two-stage": {"model": "two-stage"},
    "Poisson": {"model": "poisson"},
    "negative binomial": {"model": "negative-binomial"},
}
EFFECTS = {
    "3 v 3": Scenario((3, 3), ((4, 10),), effect=(0.45, 0.45, 0.3)),
    "6 v 6": Scenario((6, 6), effect=(0.25, 0.25, 0.2)),
    "4 v 9": Scenario((4, 9), effect=(0.25, 0.25, 0.2)),
    "4 v 4, animals alike": Scenario((4, 4), animal_sd=0.03, effect=(0.25, 0.25, 0.2)),
    "within 6 animals": Scenario((6,), sides=2, side_effect=(0.2, 0.2, 0.15)),
    "6 v 6, shape alone": Scenario((6, 6), effect=(-0.35, -0.35, 0.25)),
    "4 v 9, no effect": Scenario((4, 9)),
    "4 v 9, no effect, two kinds of animal": Scenario((4, 9), animal_sd=0.1, kinds=0.25),
}
COLUMNS = {
    "defaults": [
        *("one radius", "any radius", "level", "shape", "AR(1)", "one endpoint", "any endpoint", "any mode"),
        *("any pair", "interval misses"),
    ],
    "options": [*ALL_CORRECTIONS[1:], "set", *OPTIONS, "t on cells"],
    "power": ["any radius", "any radius, t", "level", "level, t", "shape"],
}

# For each column of a table, and each term: the share of this study's tests that count, often just 0 or 1.
Findings = dict[tuple[str, str], float]


def _found(name: str, terms: pd.Series, p: pd.Series, rows: Any = True, *, each: bool = False) -> Findings:
    """Whether any of a term's tests among these rows rejects, or with `each`, the share of them that do."""
    names, values = np.asarray(terms.array), p.to_numpy(float)
    found = {}
    for term in set(names):
        rejects = values[(names == term) & rows & ~np.isnan(values)] <= ALPHA
        if len(rejects):
            found[name, term] = rejects.mean() if each else rejects.any()
    return found


def _where(column: pd.Series, value: str) -> np.ndarray:
    return np.asarray(column.array) == value


def default_findings(table: pd.DataFrame, settings: dict, same_raw_means: bool = True) -> Findings:
    result = shollkit.analyze(table, **settings)
    radii, overall = result.per_radius, result.overall
    found = _found("one radius", radii["term"], radii["p"], each=True) | _found("any radius", radii["term"], radii["q"])
    for test in ("level", "shape"):
        found |= _found(test, overall["term"], overall["p"], _where(overall["test"], test))
    found |= _found("AR(1)", result.nested["term"], result.nested["p"])
    found |= _found("any mode", result.modes["term"], result.modes["q"])
    if same_raw_means:
        found |= _found("one endpoint", result.endpoints["term"], result.endpoints["p"], each=True)
        found |= _found("any endpoint", result.endpoints["term"], result.endpoints["q"])
    products = [part["lower"].to_numpy() * part["upper"].to_numpy() for part in (radii, overall)]
    if len(result.groups) > 2:
        pairs = result.pairwise
        is_level = _where(pairs["outcome"], "level")
        found |= _found("any pair", pairs["outcome"], pairs["q"], is_level | _where(pairs["outcome"], "radius"))
        products.append((pairs["lower"].to_numpy(float) * pairs["upper"].to_numpy(float))[is_level])
    ends = np.concatenate(products)
    return found | {("interval misses", ""): (ends[~np.isnan(ends)] > 0).mean()}


def option_findings(table: pd.DataFrame, settings: dict, same_raw_means: bool = True) -> Findings:
    result = shollkit.analyze(table, **settings, permutations=500)
    clusters, corrections, naive = result.clusters, result.corrections, result.naive
    found = _found("set", clusters["term"], clusters["p"], _where(clusters["test"], "set"))
    for method in ALL_CORRECTIONS[1:]:
        found |= _found(method, corrections["term"], corrections[method])
    for name, option in OPTIONS.items():
        if same_raw_means or name == "two-stage":
            radii = shollkit.analyze(table, **settings, **option).per_radius
            found |= _found(name, radii["term"], radii["q"])
    return found | _found("t on cells", naive["term"], naive["invalid_t_p"], _where(naive["outcome"], "level"))


def power_findings(table: pd.DataFrame) -> Findings:
    """Beside Welch's t test on the animals' means, or the paired t test where each animal has two sides."""
    paired = table["side"].nunique() > 1
    factor, t_test = ("side", stats.ttest_rel) if paired else ("group", partial(stats.ttest_ind, equal_var=False))
    result = shollkit.analyze(table, factor, within=factor if paired else None)
    means = table.assign(y=np.log1p(table["intersections"])).pivot_table("y", [factor, "animal"], "radius")
    a, b = (means.loc[group, means.std() > 0].to_numpy() for group in result.groups)
    q = stats.false_discovery_control(np.nan_to_num(t_test(a, b).pvalue, nan=1))
    level, shape = result.overall["p"]
    found = {
        "any radius": result.per_radius["q"].min(),
        "any radius, t": q.min(),
        "level": level,
        "level, t": t_test(a.mean(axis=1), b.mean(axis=1)).pvalue,
        "shape": shape,
    }
    return {(name, ""): p <= ALPHA for name, p in found.items()}


def rates(study: Callable[[], Findings], studies: int) -> dict[str, float]:
    """Where a design has several terms, the highest of their rates."""
    by_term = pd.DataFrame([study() for _ in range(studies)]).astype(float).mean()
    return by_term.groupby(lambda key: key[0], sort=False).max().to_dict()


def simulated(part: str, names: list[str], studies: int, seed: int) -> Iterator[tuple[str, dict[str, float]]]:
    for name in names or {"defaults": DESIGNS, "options": DESIGNS_FOR_OPTIONS, "power": EFFECTS}[part]:
        yield name, rates(_study(part, name, np.random.default_rng([seed, zlib.crc32(name.encode())])), studies)


def _study(part: str, name: str, rng: np.random.Generator) -> Callable[[], Findings]:
    if part == "power":
        return lambda: power_findings(EFFECTS[name].table(rng))
    scenario, settings = DESIGNS[name]
    findings = default_findings if part == "defaults" else option_findings
    # Groups that differ in spread on the log scale truly differ in their raw means.
    same_raw_means = replace(scenario, animal_spread=(), cell_spread=()) == scenario
    return lambda: findings(scenario.table(rng), {"group": "group"} | settings, same_raw_means)


def relabelled(path: str, studies: int, seed: int) -> Iterator[tuple[str, dict[str, float]]]:
    """Deal a half, a third and a quarter of a real study's animals to one group: in every way, if those are few."""
    table, rng = shollkit.read_counts(path), np.random.default_rng(seed)
    animal, names = pd.factorize(table["animal"])
    for size in (len(names) // 2, round(len(names) / 3), round(len(names) / 4)):
        if math.comb(len(names), size) <= studies:
            deals = list(combinations(range(len(names)), size))
        else:
            deals = [tuple(np.flatnonzero(rng.permutation(len(names)) < size)) for _ in range(studies)]
        study = partial(_next_deal, table, animal, iter(deals))
        yield f"{size} v {len(names) - size}, {len(deals):,} labellings", rates(study, len(deals))


def _next_deal(table: pd.DataFrame, animal: np.ndarray, deals: Iterator[tuple]) -> Findings:
    group = np.where(np.isin(animal, next(deals)), "a", "b")
    return default_findings(table.assign(group=group), {"group": "group"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["defaults", "options", "power", "relabel"])
    parser.add_argument("names", nargs="*", help="some of the designs, or the table to relabel")
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if given.part == "relabel":
        rows = relabelled(given.names[0], given.studies, given.seed)
    else:
        rows = simulated(given.part, given.names, given.studies, given.seed)
    columns = COLUMNS.get(given.part, COLUMNS["defaults"])
    print(f"| design | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}")
    for name, row in rows:
        print(f"| {name} | {' | '.join(f'{100 * row[x]:.1f}' if x in row else '' for x in columns)} |", flush=True)


if __name__ == "__main__":
    main()
