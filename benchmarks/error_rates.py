"""How often each test rejects in simulated studies: the tables of docs/validation.md.

python -m benchmarks.error_rates defaults|several|power|options|exploring [DESIGN ...] [--studies N] [--write]
python -m benchmarks.error_rates relabel TABLE... [--write]
python -m benchmarks.error_rates all [TABLE...] --write
"""

import argparse
import math
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

import shollkit
from benchmarks.designs import DESIGNS, EFFECTS, FOR_OPTIONS, SEVERAL_GROUPS
from benchmarks.simulated import Scenario
from shollkit.settings.power import Power
from shollkit.stats.inference.along_radius import ALL_CORRECTIONS
from shollkit.stats.power import power_analysis

PAGE = Path(__file__).parents[1] / "docs/validation.md"
ALPHA = 0.05
OPTIONS = {
    "raw counts": {"transform": "none"},
    "square root": {"transform": "sqrt"},
    "two-stage": {"model": "two-stage"},
    "Poisson": {"model": "poisson"},
    "negative binomial": {"model": "negative-binomial"},
}

# For each column of a table, and each term: the share of this study's tests that count, often just 0 or 1.
Findings = dict[tuple[str, str], float]
Rows = Iterator[tuple[str, dict[str, float]]]


def _found(name: str, table: pd.DataFrame, column: str, rows: Any = True, *, each: bool = False) -> Findings:
    """Whether any of a term's tests among these rows rejects, or with `each`, the share of them that do."""
    names, values = np.asarray(table["term"].array), table[column].to_numpy(float)
    found = {}
    for term in set(names):
        rejects = values[(names == term) & rows & ~np.isnan(values)] <= ALPHA
        if len(rejects):
            found[name, term] = rejects.mean() if each else rejects.any()
    return found


def _where(column: pd.Series, value: str) -> np.ndarray:
    return np.asarray(column.array) == value


def _with_equal_means(table: pd.DataFrame, scenario: Scenario, of_animals: bool = True) -> pd.DataFrame:
    """A group that varies more on the log scale has a higher mean count, by a known factor. This takes it out.

    The level is that of a typical animal, so the spread of animals does not move it.
    """
    if not (scenario.animal_spread or scenario.cell_spread):
        return table
    spreads = [np.resize(own or 0, len(scenario.animals)) for own in (scenario.animal_spread, scenario.cell_spread)]
    factor = np.exp((of_animals * spreads[0] ** 2 + spreads[1] ** 2) / 2)[pd.factorize(table["group"])[0]]
    return table.assign(intersections=(table["intersections"] + 1) / factor)


def default_findings(table: pd.DataFrame, settings: dict, scenario: Scenario) -> Findings:
    result, evened = shollkit.analyze(table, **settings), _with_equal_means(table, scenario)
    found = _found("one radius", result.per_radius, "p", each=True) | _found("any radius", result.per_radius, "q")
    typical = _with_equal_means(table, scenario, of_animals=False) if scenario.cell_spread else table
    of_areas, raw = (result if own is table else shollkit.analyze(own, **settings) for own in (typical, evened))
    for test in ("level", "shape"):
        found |= _found(test, of_areas.overall, "p", _where(of_areas.overall["test"], test))
    found |= _found("any endpoint", raw.endpoints, "q")
    if result.layout.coding.pairs:
        found |= _found("any pair", of_areas.pairwise, "q", _where(of_areas.pairwise["outcome"], "level"))
    band = result.band
    misses = (band["lower"].to_numpy() * band["upper"].to_numpy() > 0).reshape(-1, len(result.radii)).any(axis=1)
    return found | {("band misses", ""): misses.mean()}


def option_findings(table: pd.DataFrame, settings: dict, scenario: Scenario) -> Findings:
    result, evened = shollkit.analyze(table, **settings, permutations=500), _with_equal_means(table, scenario)
    found = {}
    for method in ALL_CORRECTIONS[1:]:
        found |= _found(method, result.corrections, method)
    found |= _found("set", result.clusters, "p", _where(result.clusters["test"], "set"))
    for name, option in OPTIONS.items():
        if evened is table or name == "two-stage":
            found |= _found(name, shollkit.analyze(table, **settings, **option).per_radius, "q")
    found |= _found("AR(1)", result.nested, "p")
    return found | _found("t on cells", result.naive, "invalid_t_p", _where(result.naive["outcome"], "level"))


def exploring_findings(table: pd.DataFrame, settings: dict, _: Scenario) -> Findings:
    """Each animal's cells share a polarity, as well as having their own."""
    cells = table.drop_duplicates(["side", "animal", "cell"])[["side", "animal", "cell"]]
    rng, animal = np.random.default_rng(int(table["intersections"].sum())), pd.factorize(cells["animal"])[0]
    power = {f"harmonic_{k}": rng.beta(1, 9, len(cells)) * rng.gamma(4, 0.25, len(cells))[animal] for k in range(1, 7)}
    result = shollkit.analyze(table, **settings, metrics=cells.assign(**power), permutations=500)
    found = _found("any mode", result.modes, "q") | _found("any component", result.components, "q")
    return found | _found("partial least squares", result.pls, "p") | _found("any harmonic", result.spectrum, "q")


def _animal_means(result: Any, values: np.ndarray) -> list[np.ndarray]:
    """For each level of the first factor, or for all: (animals, columns)."""
    keys = [result.cells[name] for name in (*result.factors[:1], "animal")]
    means = pd.DataFrame(values).groupby(keys).mean()
    return [np.array(means.loc[group]) for group in result.groups] if result.factors else [np.array(means)]


def power_findings(table: pd.DataFrame, settings: dict, _: Scenario) -> Findings:
    """Beside Welch's t test on the animals' means; the paired t test within animals; or for a trend, regression."""
    result = shollkit.analyze(table, **settings)
    varies = (result.counts > 0).sum(axis=0) > 1
    means = _animal_means(result, np.column_stack([result.counts.sum(axis=1), np.log1p(result.counts[:, varies])]))
    for own in means:
        own[:, 0] = np.log(own[:, 0])
    if result.design.trend:
        dose = _animal_means(result, result.layout.trend)[0]
        p = stats.pearsonr(dose, means[0]).pvalue
    else:
        p = (stats.ttest_rel(*means) if result.design.varying else stats.ttest_ind(*means, equal_var=False)).pvalue
    found = {
        "any radius": result.per_radius["q"].min(),
        "any radius, t": stats.false_discovery_control(np.nan_to_num(p[1:], nan=1)).min(),
        "level": result.overall["p"][0],
        "level, t": p[0],
        "shape": result.overall["p"][1],
    }
    return {(name, ""): p <= ALPHA for name, p in found.items()}


def planned_power(scenario: Scenario, settings: dict, rng: np.random.Generator) -> dict[str, float]:
    """What `shollkit power` foretells for a balanced design, from a very large pilot."""
    (fewest, most), animals = scenario.cells[0], scenario.animals[0]
    if fewest != most:
        return {}
    pilot = shollkit.analyze(replace(scenario, animals=(2000,) * len(scenario.animals)).table(rng), **settings)
    table = power_analysis(Power(most_animals=animals, most_cells=most), pilot).table
    return {"level, planned": table["power"].iloc[-1]}


def several_group_findings(table: pd.DataFrame, settings: dict, _: Scenario) -> Findings:
    """Published tests of whether any group's area differs. The others get its logarithm."""
    result = shollkit.analyze(table, **settings)
    pairs = result.pairwise.query("outcome == 'level'")["p"]
    found = {"Simes (ours)": result.overall["p"][0], "Bonferroni": pairs.min() * len(pairs)}
    cells, factor = result.cell_endpoints, result.factors[0]
    formula = f"log(area) ~ {factor} + (1 | animal)" + f" + (1 | animal:{factor})" * bool(result.design.within)
    for name, df in (("HTZ", "cr2"), ("Kenward–Roger", "kenward-roger")):
        found[name] = shollkit.fit(formula, cells[cells["area"] > 0], df=df).anova()["p"][0]
    if not result.design.within:
        means = [np.log(own[:, 0]) for own in _animal_means(result, cells["area"].to_numpy())]
        for name, variances in (("Welch", "unequal"), ("Brown–Forsythe", "bf")):
            found[name] = anova_oneway(means, use_var=variances).pvalue
    return {(name, ""): p <= ALPHA for name, p in found.items()}


_FOR_OPTIONS = {name: (replace(DESIGNS[name][0], radii=9), DESIGNS[name][1]) for name in FOR_OPTIONS}
_FOR_OPTIONS["within animal"] = replace(_FOR_OPTIONS["within animal"][0], animals=(7,)), DESIGNS["within animal"][1]
# Each table's findings, its designs, and its usual number of studies.
PARTS: dict[str, tuple[Callable[[pd.DataFrame, dict, Scenario], Findings], dict, int]] = {
    "defaults": (default_findings, DESIGNS, 1000),
    "several": (several_group_findings, SEVERAL_GROUPS, 600),
    "power": (power_findings, EFFECTS, 600),
    "options": (option_findings, _FOR_OPTIONS, 400),
    "exploring": (exploring_findings, _FOR_OPTIONS, 400),
}


def rates(study: Callable[[], Findings], studies: int) -> dict[str, float]:
    """Where a design has several terms, the highest of their rates."""
    by_term = pd.DataFrame([study() for _ in range(studies)]).astype(float).mean()
    return by_term.groupby(lambda key: key[0], sort=False).max().to_dict()


def simulated(part: str, names: list[str], studies: int | None, seed: int) -> Rows:
    findings, designs, usual = PARTS[part]
    for name in names or designs:
        scenario, settings = designs[name][0], {"group": "group"} | designs[name][1]
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        found = rates(lambda: findings(scenario.table(rng), settings, scenario), studies or usual)  # noqa: B023
        yield (
            name,
            {"studies": studies or usual} | found | (planned_power(scenario, settings, rng) if part == "power" else {}),
        )


def relabelled(paths: list[str], studies: int, seed: int) -> Rows:
    """Deal a half and a third of a real study's animals to one group: in every way, if those are few."""
    for path in paths:
        table, rng = shollkit.read_counts(path), np.random.default_rng(seed)
        animal, names = pd.factorize(table["animal"])
        for size in (len(names) // 2, round(len(names) / 3)):
            if math.comb(len(names), size) <= studies:
                deals = list(combinations(range(len(names)), size))
            else:
                deals = [tuple(np.flatnonzero(rng.permutation(len(names)) < size)) for _ in range(studies)]
            tables = (table.assign(group=np.where(np.isin(animal, deal), "a", "b")) for deal in deals)
            found = rates(lambda: default_findings(next(tables), {"group": "group"}, Scenario()), len(deals))  # noqa: B023
            yield f"{size} v {len(names) - size}", {"studies": len(deals)} | found


def write(part: str, name: str, row: dict[str, float], order: list[str]) -> None:
    """Put one design's rates into the first table under this part's command, among the rows that it has."""
    page = PAGE.read_text(encoding="utf-8")
    old = re.compile(r"^(\|.*\n)+", re.MULTILINE).search(page, page.index(f"error_rates {part}"))
    assert old
    header, *lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in old[0].splitlines())
    rows = {line[0]: dict(zip(header[1:], line[1:], strict=True)) for line in lines[1:]}
    rows[name] = {test: f"{rate:,}" if test == "studies" else f"{100 * rate:.1f}" for test, rate in row.items()}
    columns = list(dict.fromkeys([*header[1:], *row]))
    lines = [["design", *columns], ["---"] * (len(columns) + 1)]
    lines += [[own, *(rows[own].get(test, "") for test in columns)] for own in order or rows if own in rows]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    PAGE.write_text(page[: old.start()] + table + page[old.end() :], encoding="utf-8", newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=[*PARTS, "relabel", "all"])
    parser.add_argument("names", nargs="*", help="some of the designs, or the tables to relabel")
    parser.add_argument("--studies", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", action="store_true", help="put each row into docs/validation.md")
    given = parser.parse_args()
    for part in [*PARTS, *["relabel"] * bool(given.names)] if given.part == "all" else [given.part]:
        if part == "relabel":
            found = relabelled(given.names, given.studies or 600, given.seed)
        else:
            found = simulated(part, given.names * (given.part != "all"), given.studies, given.seed)
        for name, row in found:
            print(name, {test: round(rate, 3) for test, rate in row.items()}, flush=True)
            if given.write:
                write(part, name, row, list(PARTS[part][1]) if part in PARTS else [])


if __name__ == "__main__":
    main()
