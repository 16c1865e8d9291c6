"""The results of one factor, trend or interaction, with the phrases that sentences about it share."""

from typing import Any

import numpy as np
import pandas as pd

from shollkit.phrases import counted, joined, unit_noun
from shollkit.report.groups import sample_sizes
from shollkit.report.text.words import Scale, Words, stated
from shollkit.stats.analysis import Analysis
from shollkit.stats.design.terms import Comparison, Term

_MOST_NAMED = 8


class TermResults:
    def __init__(self, analysis: Analysis, term: Term) -> None:
        self.analysis, self.words, self.alpha = analysis, Words(analysis), analysis.settings.alpha
        self._key, self.name = term.name, " × ".join(term.factors)
        # A trend's slope depends on the groups, and not the other way round.
        self.factors = tuple(sorted(term.factors, key=lambda name: name not in analysis.design.trend))
        self.levels = analysis.levels.get(self.factors[0], [])  # with the reference first
        self._is_one_sided = analysis.settings.alternative != "two-sided"
        self.is_interaction = len(term.factors) > 1
        self.is_trend = not self.is_interaction and not self.levels
        self.is_pair = not self.is_interaction and len(self.levels) == 2
        self.named_levels = self.levels[::-1] if self.is_pair else self.levels
        self.subject = "the interaction was present" if self.is_interaction else "the groups differed"
        self.overall = {row["test"]: row for row in self.rows("overall").to_dict("records")}

    def rows(self, table: str) -> pd.DataFrame:
        whole = getattr(self.analysis, table)
        return whole[whole["term"] == self._key]

    def pairs(self) -> list[tuple[Comparison, Any]]:
        """Each comparison of levels that explains this term, with its row for the level."""
        table = self.rows("pairwise")
        comparisons = [
            x for term in self.analysis.layout.coding.pairs if term.name == self._key for x in term.comparisons
        ]
        rows = table[table["outcome"] == "level"].to_dict("records")
        return list(zip(comparisons, rows, strict=True))

    def differs(self, test: str) -> bool:
        return bool(self.overall[test]["p"] < self.alpha)

    def interval(self, row: Any, scale: Scale) -> str:
        sides = "two-sided " if self._is_one_sided else ""
        return f"{sides}{self.words.coverage} CI {scale.span(row['lower'], row['upper'])}"

    def p(self, row: Any, name: str = "p") -> str:
        sides = "one-sided " if np.isfinite(row["estimate"]) else "two-sided "
        return sides * self._is_one_sided + stated(name, row[name], self.alpha)

    @property
    def groups(self) -> str:
        """Such as 'between KO and WT'."""
        if len(self.levels) > _MOST_NAMED:
            return f"among the {len(self.levels)} levels of {self.name}"
        return f"{'between' if self.is_pair else 'among'} {joined(self.named_levels)}"

    @property
    def moderators(self) -> str:
        """What the effect of an interaction's first factor may depend on."""
        return joined(self.factors[1:]) + (" together" if len(self.factors) > 2 else "")

    @property
    def sizes(self) -> str:
        analysis, noun, factor = self.analysis, self.words.animal, self.factors[0]
        cells = analysis.cells
        above = "".join(f" from {counted(cells[x].nunique(), unit_noun(x))}" for x in analysis.design.above[:1])
        row = "mean profile" if analysis.layout.holds_means else "cell"
        all_cells = counted(int(analysis.layout.cell.max()) + 1, row)
        levels_of_animals = cells.groupby("animal")[factor].nunique()
        if self.is_trend or len(self.levels) > _MOST_NAMED:
            return f"{counted(len(levels_of_animals), noun)}{above}, with {all_cells}"
        if levels_of_animals.max() > 1:
            complete = int((levels_of_animals == len(self.levels)).sum())
            if complete == len(levels_of_animals):
                return f"compared within {counted(complete, noun)}{above}, with {all_cells}"
            every = "both levels" if self.is_pair else "every level"
            return f"{counted(len(levels_of_animals), noun)}{above}, {complete} of them with {every}; {all_cells}"
        sizes = sample_sizes(analysis, [factor]).loc[self.named_levels]
        each_cells = joined(f"{count:,}" for count in sizes["cells"])
        return f"{joined(map(str, sizes['animals']))} {self.words.animals}{above}, with {each_cells} {row}s"
