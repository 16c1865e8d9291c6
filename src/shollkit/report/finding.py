"""The result in plain sentences. Each claim rests on one named test, and none goes beyond it."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from shollkit.report.tables import group_labels
from shollkit.report.words import Words, capitalized, joined, number, stated, term_name
from shollkit.stats.analysis import Analysis
from shollkit.stats.labels import counted

_MOST_PAIRS = 6


@dataclass(frozen=True)
class Finding:
    term: str
    headline: str
    support: list[str]
    detected: bool  # whether the level or the shape differed


def findings(analysis: Analysis) -> list[Finding]:
    """One for each factor, then each interaction."""
    return [_TermResult(analysis, term).finding() for term in analysis.overall["term"].unique()]


def sample_sizes(analysis: Analysis, factors: list[str]) -> pd.DataFrame:
    """The animals and cells at each level, or combination of levels, of these factors."""
    cells = analysis.cells
    per_animal = cells.groupby([group_labels(cells, factors), "animal"]).size().groupby(level=0)
    return per_animal.agg(animals="size", cells="sum", fewest="min", most="max")


class _TermResult:
    def __init__(self, analysis: Analysis, term: str) -> None:
        self.analysis, self.term, self.words = analysis, term, Words(analysis)
        self.alpha, self.scale = analysis.settings.alpha, self.words.level_scale
        self.levels = analysis.levels.get(term, [])  # none for an interaction
        tests = self._own(analysis.overall).set_index("test")
        self.level, self.shape = tests.loc["level"], tests.loc["shape"]
        self.level_differs, self.shape_differs = self.level["p"] < self.alpha, self.shape["p"] < self.alpha

    def finding(self) -> Finding:
        detected = bool(self.level_differs or self.shape_differs)
        if np.isnan(self.level["p"]):
            headline, support = f"The overall level could not be tested for {self._name}.", []
        elif not self.levels:
            headline, support = self._interaction()
        elif len(self.levels) == 2:
            headline, support = self._two_levels()
        else:
            headline, support = self._many_levels()
        shape = self._shape()
        if self.shape_differs and not self.level_differs:
            headline, shape = f"{shape} {headline}", ""
        support += [self._averaging(), shape, *self._particulars(detected), self._fragility()]
        return Finding(self._name, headline, list(filter(None, support)), detected)

    # The overall level

    def _two_levels(self) -> tuple[str, list[str]]:
        reference, other = self.levels
        level, where = self.level, f"over {self.words.radii(*self.analysis.tested_range)}"
        test = f"{self._interval(level)}; {self._p(level)}; {self._sizes([other, reference])}"
        if self.level_differs:
            claim = f"was {self.scale.change(level['estimate'])} in {other} than in {reference}"
            return f"The Sholl profile {claim}, on average {where} ({test}).", [self._sum()]
        one_sided = self.analysis.settings.alternative
        kind = {"two-sided": "difference", "greater": "increase", "less": "decrease"}[one_sided]
        pair = f"between {other} and {reference}" if kind == "difference" else f"in {other} against {reference}"
        headline = (
            f"No {kind} in the overall level of the Sholl profile was detected {pair} {where} "
            f"({self._p(level)}; {self._sizes([other, reference])})."
        )
        possible = (
            f"This does not show that they are the same: {other} could be anywhere from "
            f"{self.scale.span(level['lower'], level['upper'])} ({self.words.coverage} CI; the estimate is "
            f"{self.scale.change(level['estimate'])})."
        )
        return headline, [possible, self._sum()]

    def _many_levels(self) -> tuple[str, list[str]]:
        test = f"{self._p(self.level)}; {self._sizes(self.levels)}"
        where = f"among {joined(self.levels)} over {self.words.radii(*self.analysis.tested_range)}"
        if self.level_differs:
            return f"The overall level of the Sholl profile differed {where} ({test}).", self._pairs(self.levels)
        pairs, reference = self._level_pairs(), self.levels[0]
        spans = [
            f"{other} {self.scale.span(*pairs.loc[f'{other} - {reference}', ['lower', 'upper']])}"
            for other in self.levels[1 : _MOST_PAIRS + 1]
        ]
        possible = (
            f"This does not show that they are the same. Against {reference}, the {self.words.coverage} CIs still "
            f"allow: {'; '.join(spans)}."
        )
        return f"No difference in the overall level of the Sholl profile was detected {where} ({test}).", [possible]

    def _interaction(self) -> tuple[str, list[str]]:
        first, *others = self._factors
        level, dependence = self.level, f"effect of {first} on the overall level"
        size = ""
        if np.isfinite(level["estimate"]):
            kind = "ratio of" if self.scale.is_log else "difference between"
            estimate, lower, upper = (number(self.scale.shown(level[name])) for name in ("estimate", "lower", "upper"))
            size = f"{kind} the effects {estimate}, {self.words.coverage} CI {lower} to {upper}; "
        how = joined(others) + (" together" if len(others) > 1 else "")
        if self.level_differs:
            return f"The {dependence} depended on {how} ({size}{self._p(level)}).", self._pairs(
                self.analysis.levels[first]
            )
        return f"The {dependence} was not shown to depend on {how} ({size}{self._p(level)}).", []

    def _level_pairs(self) -> pd.DataFrame:
        pairs = self._own(self.analysis.pairwise)
        return pairs[pairs["outcome"] == "level"].set_index("contrast")

    def _pairs(self, levels: list[str]) -> list[str]:
        """The contrasts that explain a significant test of several groups."""
        pairs, sentences = self._level_pairs(), []
        for reference, other in combinations(levels, 2):
            for contrast, pair in pairs.iterrows():
                name, rest = f"{other} - {reference}", str(contrast).removeprefix(f"{other} - {reference}")
                if contrast != name and not (str(contrast).startswith(name) and rest.startswith(" | ")):
                    continue
                where, test = rest.replace(" | ", " for ", 1), f"{self._interval(pair)}; {self._p(pair, 'q')}"
                if pair["q"] < self.alpha:
                    claim = f"{other} was {self.scale.change(pair['estimate'])} than {reference}"
                else:
                    claim = f"{other} was not shown to differ from {reference}"
                sentences.append(f"{claim}{where} ({test}).")
        rest_of_them = ["The other pairs are in the tables."] if len(sentences) > _MOST_PAIRS else []
        return sentences[:_MOST_PAIRS] + rest_of_them

    def _sum(self) -> str:
        """The same comparison in the units that were counted."""
        total = self._own(self.analysis.endpoints).set_index("endpoint").loc["sum"]
        if np.isnan(total["p"]) or total["scale"] != "x":
            return ""
        cells = self.analysis.cell_endpoints
        reference = cells.loc[cells[self.term] == self.levels[0]].groupby("animal")["sum"].mean().mean()
        estimate, lower, upper = (number(total[name]) for name in ("estimate", "lower", "upper"))
        return (
            f"In the {self.words.endpoint('sum')}, the estimated difference is {estimate} a cell "
            f"({self.words.coverage} CI {lower} to {upper}), on a mean of {number(reference)} in {self.levels[0]}."
        )

    def _averaging(self) -> str:
        others = [factor for factor in self.analysis.factors if factor != self.term]
        if not self.levels or not others:
            return ""
        overall = self.analysis.overall
        found = overall.loc[overall["p"] < self.alpha, "term"]
        interacts = any(self.term in term.split(":") and term not in self.analysis.levels for term in found)
        caution = "; read it with the interaction below" if interacts else ""
        return f"This is an average over {joined(others)}{caution}."

    # Shape, radii and endpoints

    def _shape(self) -> str:
        if np.isnan(self.shape["p"]):
            return ""
        if not self.levels:
            first, *others = self._factors
            verb = "depended" if self.shape_differs else "was not shown to depend"
            return f"The effect of {first} on the profile's shape {verb} on {joined(others)} ({self._p(self.shape)})."
        if self.shape_differs:
            return f"The profiles of {joined(self.levels[::-1])} differed in shape ({self._p(self.shape)})."
        return f"No difference in shape was detected ({self._p(self.shape)})."

    def _particulars(self, detected: bool) -> list[str]:
        radii, endpoints = self._own(self.analysis.per_radius), self._own(self.analysis.endpoints)
        sentences = [self._radii(radii), self._endpoints(endpoints)]
        if not detected and ((radii["q"] < self.alpha).any() or (endpoints["q"] < self.alpha).any()):
            sentences.append("Neither overall test bears this out, so treat it as a lead to confirm.")
        return sentences

    def _radii(self, rows: pd.DataFrame) -> str:
        tested, found = int(rows["q"].notna().sum()), (rows["q"] < self.alpha).to_numpy()
        if not tested:
            return "No radius could be tested."
        start = f"After correction for {tested} {'radius' if tested == 1 else 'radii'},"
        if not found.any():
            return f"{start} none stood out on its own."
        radii = rows["radius"].to_numpy()
        # A cluster's p value is for the run as a whole.
        at = "somewhere within" if self.analysis.settings.correction == "cluster" and self.levels else "at"
        if len(self.levels) != 2:
            subject = "the groups differed" if self.levels else "the interaction was present"
            return f"{start} {subject} {at} {self.words.runs(radii, found)} (q < {self.alpha:g})."
        higher = (rows["estimate"] > 0).to_numpy()
        sides = (("lower", found & ~higher), ("higher", found & higher))
        where = ", and ".join(f"{side} {at} {self.words.runs(radii, chosen)}" for side, chosen in sides if chosen.any())
        return f"{start} {self.levels[1]} was {where} (q < {self.alpha:g})."

    def _endpoints(self, rows: pd.DataFrame) -> str:
        tested, found = int(rows["q"].notna().sum()), rows[rows["q"] < self.alpha]
        if not tested:
            return ""
        start = f"After correction for {counted(tested, 'endpoint')},"
        if found.empty:
            return f"{start} none stood out."
        names = found["endpoint"].map(self.words.endpoint)
        if len(self.levels) != 2:
            return (
                f"{start} {'the groups differed' if self.levels else 'the interaction was present'} in {joined(names)}."
            )
        sides = (("lower", names[found["estimate"] < 0]), ("higher", names[found["estimate"] > 0]))
        return f"{start} {self.levels[1]} was {'; and '.join(f'{side} in {joined(own)}' for side, own in sides if len(own))}."

    def _fragility(self) -> str:
        """Whether the headline tests, of level and shape, survive other choices."""
        others = self._own(self.analysis.sensitivity).iloc[1:]
        sentences = []
        for name, test in (("level", self.level), ("shape", self.shape)):
            p = others[f"{name}_p"]
            flipped = others.loc[p.notna() & ((p < self.alpha) != (test["p"] < self.alpha)), "change"]
            if len(flipped) and np.isfinite(test["p"]):
                turn = "is no longer" if test["p"] < self.alpha else "becomes"
                sentences.append(f"the test of {name} {turn} significant in {len(flipped)}")
        if not sentences:
            return ""
        return capitalized(f"of {len(others)} other reasonable analyses, {joined(sentences)}; see Sensitivity.")

    # Pieces

    @property
    def _name(self) -> str:
        return term_name(self.term, self.analysis.factors)

    @property
    def _factors(self) -> tuple[str, ...]:
        factors = self.analysis.factors
        subsets = (subset for size in range(1, len(factors) + 1) for subset in combinations(factors, size))
        return next(subset for subset in subsets if ":".join(subset) == self.term)

    def _own(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["term"] == self.term]

    def _interval(self, row: Any) -> str:
        return f"{self.words.coverage} CI {self.scale.span(row['lower'], row['upper'])}"

    def _p(self, row: Any, name: str = "p") -> str:
        one_sided = self.analysis.settings.alternative != "two-sided" and np.isfinite(row["estimate"])
        return ("one-sided " if one_sided else "") + stated(name, row[name], self.alpha)

    def _sizes(self, levels: list[str]) -> str:
        sizes, cells = sample_sizes(self.analysis, [self.term]).loc[levels], self.analysis.cells
        animals = cells["animal"].nunique()
        if sizes["animals"].sum() > animals:
            return f"compared within {animals} animals, with {len(cells):,} cells"
        return f"{joined(map(str, sizes['animals']))} animals, with {joined(f'{n:,}' for n in sizes['cells'])} cells"
