"""Which radii and cells enter the tests. Nothing here looks at the groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shollkit.errors import InputError
from shollkit.settings.statistics import Statistics
from shollkit.stats.profiles import Profiles

# A radius that few cells reach has counts too far from normal to test, and would only weaken the others' q.
LEAST_SHARE_OF_CELLS, ENOUGH_CELLS = 0.1, 20
LEAST_SHARE_OF_ANIMALS, LEAST_ANIMALS = 0.25, 3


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

    def _are_few(self, flags: np.ndarray) -> np.ndarray:
        return flags.sum(axis=0) <= self.settings.max_cut_share * len(flags) + 1e-9

    @cached_property
    def uncut(self) -> np.ndarray:
        return self._are_few(self.profiles.cut & ~np.isnan(self.values))

    @cached_property
    def reasons(self) -> np.ndarray:
        """Why each radius is not tested; empty if it is."""
        animal = self.profiles.layout.animal
        cells, radii = np.nonzero(self._reached)
        seen = np.zeros((len(animal.names), len(self.profiles.radii)), bool)
        seen[animal.codes[cells], radii] = True
        reaching, measured = self._reached.sum(axis=0), (~np.isnan(self.values)).sum(axis=0)
        sparse = reaching < np.minimum(LEAST_SHARE_OF_CELLS * measured, ENOUGH_CELLS)
        sparse |= seen.sum(axis=0) < max(min(LEAST_ANIMALS, len(seen)), LEAST_SHARE_OF_ANIMALS * len(seen))
        reasons = np.full(len(sparse), "", object)
        reasons[sparse] = "too few cells reach this radius"
        reasons[reaching == 0] = "no cell reaches this radius"
        reasons[~self.uncut | (measured == 0)] = "too many cells are cut or missing"
        return reasons

    @cached_property
    def whole(self) -> np.ndarray:
        """The radii that level, shape and the endpoints cover: those where every cell is measured, if they are many."""
        missing = np.isnan(self.values)
        possible = self.uncut & self._reached.any(axis=0) & self._are_few(missing)
        complete = possible & ~missing.any(axis=0)
        return complete if complete.sum() >= 0.75 * possible.sum() else possible

    @cached_property
    def curves(self) -> np.ndarray:
        """(cells, whole radii). A cell that lacks any of them is all NaN."""
        curves = self.values[:, self.whole]
        return np.where(np.isnan(curves).any(axis=1, keepdims=True), np.nan, curves)

    @cached_property
    def censored(self) -> bool:
        """Whether cut or missing cells end the whole range before the cells themselves end."""
        if not self.whole.any():
            return True
        last = np.flatnonzero(self.whole)[-1]
        return bool(self.profiles.cut.any() or (np.abs(self.profiles.values[:, last + 1 :]) > 0).any())
