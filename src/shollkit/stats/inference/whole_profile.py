"""Tests of the profiles as a whole: their level, which is the area under them, and their shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from shollkit.stats.design.ranges import Ranges
from shollkit.stats.design.terms import Term
from shollkit.stats.frames import stacked
from shollkit.stats.inference.corrections import adjust
from shollkit.stats.inference.log_link import fit_means, link_method
from shollkit.stats.inference.model import EFFECT_COLUMNS, TEST_COLUMNS, Columns, Model, combined
from shollkit.stats.inference.outcomes import Outcomes

SHAPE_PERCENTILES = (10, 50, 90)
_RATIOS = {"ratio": "estimate", "ratio_lower": "lower", "ratio_upper": "upper"}


@dataclass(frozen=True)
class WholeProfile:
    ranges: Ranges
    model: Model

    @cached_property
    def _inside(self) -> np.ndarray:
        """(cells, whole radii): the area up to each radius, where a count stands for the width of its ring."""
        if not self.ranges.whole.any():
            return np.full((len(self.ranges.values), 1), np.nan)
        return np.cumsum(self.ranges.curves * self.ranges.widths, axis=1)

    @property
    def areas(self) -> np.ndarray:
        return self._inside[:, -1:]

    @cached_property
    def level(self) -> Outcomes:
        return Outcomes.named(["level"], self.areas, fit_means(self.model, self.areas))

    @property
    def level_method(self) -> str:
        values = self.model.by_row(self.areas)
        return "".join(link_method(self.model, part.rows, values[part.rows]) for part in self.level.fitted.parts)

    @cached_property
    def shape(self) -> Outcomes:
        """The share of each cell's area that lies within the radii that hold a tenth, half and nine tenths on average.

        A cell's height cancels from a share, also in its expected value. A cell with no area has no shape.
        """
        areas = self.areas
        shares = self._inside / np.where((areas > 0) & ~(self.ranges.curves < 0).any(), areas, np.nan)
        known = shares[~np.isnan(shares[:, 0]), :-1]
        places = np.zeros(0, int)
        if known.size and not self.model.layout.is_pooled:
            places = np.unique(np.abs(known.mean(axis=0)[:, None] - np.divide(SHAPE_PERCENTILES, 100)).argmin(axis=0))
        radii, values = self.ranges.profiles.radii[self.ranges.whole][places], shares[:, places]
        return Outcomes(np.full(len(places), "shape", object), radii, values, self.model.fit(values))

    def tests(self, term: Term) -> tuple[Columns, Columns]:
        """The test columns of the level, and of the shape."""
        fitted = self.shape.fitted
        if not len(fitted.notes):
            shape = combined(dict.fromkeys(EFFECT_COLUMNS, np.full((1, 1), np.nan)))
            note = "it needs an area above 0, over at least two radii"
            note = "shares are too far from normal for a pooled spread" if self.model.layout.is_pooled else note
        else:
            shape = combined({name: x.reshape(1, -1) for name, x in fitted.compare(term, two_sided=True).items()})
            note = max(fitted.test(term)["note"]) if np.isnan(shape["p"][0]) or fitted.stalled.any() else ""
        return self.level.fitted.test(term), shape | {"note": np.array([note], object)}

    def table(self) -> pd.DataFrame:
        parts = (
            {"term": term.name, "test": test, "contrast": term.contrast} | effects | with_ratios(effects)
            for term in self.model.layout.coding.terms
            for test, effects in zip(("level", "shape"), self.tests(term), strict=True)
        )
        return stacked(parts, ["term", "test", "contrast", *TEST_COLUMNS, *_RATIOS])

    def shape_table(self) -> pd.DataFrame:
        """Each comparison behind the test of shape. A term's smallest q is that test's p."""
        parts = []
        for term in self.model.layout.coding.terms if len(self.shape.radii) else ():
            each = {name: x.T.ravel() for name, x in self.shape.fitted.compare(term, two_sided=True).items()}
            contrasts = np.array([comparison.contrast for comparison in term.comparisons], object)
            head = {
                "contrast": contrasts.repeat(len(self.shape.radii)),
                "radius": np.tile(self.shape.radii, len(contrasts)),
            }
            parts.append({"term": term.name} | head | each | {"q": adjust(each["p"], "bh")})
        return stacked(parts, ["term", "contrast", "radius", *EFFECT_COLUMNS, "q"])


def with_ratios(effects: Columns, is_log: np.ndarray | bool = True) -> Columns:
    """The ratio columns, for effects that are logarithms."""
    return {ratio: np.exp(np.where(is_log, np.minimum(effects[name], 700), np.nan)) for ratio, name in _RATIOS.items()}
