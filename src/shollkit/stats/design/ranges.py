"""Which radii and cells enter the tests. Nothing here looks at the groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shollkit.errors import InputError
from shollkit.settings.statistics import USUAL_CUT_SHARE, Statistics
from shollkit.stats.codes import sums_by
from shollkit.stats.design.profiles import Profiles
from shollkit.stats.design.scales import transformed

# A radius that few cells reach has counts too far from normal to test, and would only weaken the others' q.
LEAST_SHARE_OF_CELLS, ENOUGH_CELLS = 0.1, 20
LEAST_SHARE_OF_ANIMALS, LEAST_ANIMALS = 0.25, 3
FEW_CUT_CELLS = 3  # and never over a quarter of the cells


@dataclass(frozen=True)
class Ranges:
    profiles: Profiles
    settings: Statistics

    def __post_init__(self) -> None:
        if self.settings.cut_rule == "drop-rings" and self.profiles.outside is None and self.profiles.cut.any():
            raise InputError(
                "the rule drop-rings needs to know which rings leave each image, and this table has no column "
                "'ring_outside'; run the study from its images, or use limit-range"
            )

    @cached_property
    def values(self) -> np.ndarray:
        """(cells, radii), with NaN where a value is missing or dropped."""
        if self.settings.cut_rule == "drop-rings" and self.profiles.outside is not None:
            return np.where(self.profiles.outside | self.profiles.cut, np.nan, self.profiles.values)
        return self.profiles.values

    @cached_property
    def _reached(self) -> np.ndarray:
        return np.abs(self.values) > 0

    @cached_property
    def usual_most_cut(self) -> int:
        share = self.settings.max_cut_share
        return int((USUAL_CUT_SHARE if share is None else share) * len(self.values) + 1e-9)

    @cached_property
    def _cut_counts(self) -> np.ndarray:
        if not self.profiles.cut.any():
            return np.zeros(len(self.profiles.radii), int)
        return np.asarray((self.profiles.cut & ~np.isnan(self.values)).sum(axis=0))

    @cached_property
    def most_cut(self) -> int:
        """How many cells may be cut at a tested radius.

        In a small study, the usual share is a cell or two, which could cost over half of all intersections.
        Then a few more may be cut.
        """
        usual, wider = self.usual_most_cut, min(FEW_CUT_CELLS, len(self.values) // 4)
        if self.settings.max_cut_share is not None or self._cut_counts.max() <= usual:
            return usual
        areas = np.nansum(np.abs(self.values), axis=0)
        kept = areas[self._cut_counts <= usual].sum()
        helps = 2 * kept < areas.sum() and areas[self._cut_counts <= wider].sum() > kept
        return wider if helps else usual

    @property
    def is_widened(self) -> bool:
        return self.most_cut > self.usual_most_cut

    @cached_property
    def uncut(self) -> np.ndarray:
        return self._cut_counts <= self.most_cut

    @cached_property
    def _measured(self) -> np.ndarray:
        return np.asarray((self.values == self.values).sum(axis=0))

    @cached_property
    def _reaching(self) -> np.ndarray:
        """(animals, radii): the cells that reach there."""
        return sums_by(self.profiles.layout.animal.codes, self._reached)

    @cached_property
    def _sparse(self) -> np.ndarray:
        seen = self._reaching > 0
        few_cells = self._reaching.sum(axis=0) < np.minimum(LEAST_SHARE_OF_CELLS * self._measured, ENOUGH_CELLS)
        least = max(min(LEAST_ANIMALS, len(seen)), LEAST_SHARE_OF_ANIMALS * len(seen))
        return np.asarray(few_cells | (seen.sum(axis=0) < least))

    @cached_property
    def reasons(self) -> np.ndarray:
        """Why each radius is not tested; empty if it is."""
        reasons = np.full(len(self._sparse), "", object)
        reasons[self._sparse] = "too few cells reach this radius"
        reasons[~self._reaching.any(axis=0)] = "no cell reaches this radius"
        reasons[~self.uncut | (self._measured == 0)] = "too many cells are cut or missing"
        return reasons

    @cached_property
    def limiting_cells(self) -> list[tuple[int, float]]:
        """The cut cells that end the range, or that a wider one holds, with their first cut radii, earliest first."""
        cut, over = self.profiles.cut & ~np.isnan(self.values), self._cut_counts > self.usual_most_cut
        if not (over & self._reached.any(axis=0)).any():
            return []
        last = np.append(self.uncut, False).argmin() if not self.uncut.all() else len(over) - 1
        cells = np.flatnonzero(cut[:, : last + 1].any(axis=1))
        first = self.profiles.radii[cut[cells].argmax(axis=1)]
        return [(int(cells[i]), float(first[i])) for i in np.argsort(first, kind="stable")]

    @cached_property
    def whole(self) -> np.ndarray:
        """The radii that level, shape and the endpoints cover: those where every cell is measured, if they are many."""
        missing = np.isnan(self.values)
        possible = self.uncut & self._reached.any(axis=0) & (missing.sum(axis=0) <= self.usual_most_cut)
        complete = possible & ~missing.any(axis=0)
        return complete if complete.sum() >= 0.75 * possible.sum() else possible

    @cached_property
    def curves(self) -> np.ndarray:
        """(cells, whole radii). A cell that lacks any of them is all NaN."""
        curves = self.values[:, self.whole]
        return np.where(np.isnan(curves).any(axis=1, keepdims=True), np.nan, curves)

    @cached_property
    def scaled_curves(self) -> np.ndarray:
        """The same on the scale of the tests at each radius."""
        return transformed(self.curves, self.settings.transform)

    @cached_property
    def widths(self) -> np.ndarray:
        """What each of the whole radii stands for in an area: the step, if that is even."""
        radii = self.profiles.radii
        return np.asarray(np.gradient(radii) if len(radii) > 1 else np.ones(1))[self.whole]

    @cached_property
    def censored(self) -> bool:
        """Whether cut or missing cells end the whole range before the cells themselves end."""
        if not self.whole.any():
            return True
        last = np.flatnonzero(self.whole)[-1]
        return bool(self.profiles.cut.any() or (np.abs(self.profiles.values[:, last + 1 :]) > 0).any())
