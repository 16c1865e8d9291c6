"""What is fitted: how the units are nested, and their sufficient statistics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Nesting:
    """For each unit: its block, the class of its own variance, and the class of its block's. All count from 0."""

    block: np.ndarray
    unit_class: np.ndarray
    block_class: np.ndarray

    @cached_property
    def place(self) -> np.ndarray:
        """Each unit's position inside its block."""
        order = np.argsort(self.block, kind="stable")
        place = np.empty_like(order)
        place[order] = np.arange(len(order)) - np.searchsorted(self.block[order], self.block[order])
        return place

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(self.block.max()) + 1, int(self.place.max()) + 1

    def by_block(self, values: np.ndarray) -> np.ndarray:
        """(r, units, ...) as (r, b, m, ...), with zeros where a block has fewer units."""
        blocked = np.zeros((len(values), *self.shape, *values.shape[2:]))
        blocked[:, self.block, self.place] = values
        return blocked

    @cached_property
    def membership(self) -> np.ndarray:
        """(units, classes): 1 where the unit belongs to the class."""
        return (self.unit_class[:, None] == np.unique(self.unit_class)).astype(float)

    @cached_property
    def patterns(self) -> np.ndarray:
        """(k, b, m, m): what each unit variance, then each block variance, adds to a block's covariance."""
        own = self.by_block(self.membership.T)
        patterns = own[..., None] * np.eye(self.shape[1])
        if self.shape[1] == 1:
            return patterns
        shared = self.by_block(np.unique(self.block_class)[:, None] == self.block_class)
        return np.concatenate([patterns, shared[..., None] * shared[..., None, :]])


@dataclass(frozen=True)
class Summary:
    """All that the likelihood needs to know about the observations."""

    size: np.ndarray  # (r, units): summed weights, 0 for a unit with no observation
    mean: np.ndarray  # (r, units)
    fixed: np.ndarray  # (r, units, p): the mean row of the design matrix
    scatter: np.ndarray  # (r, p + 1, p + 1): cross-products of [x, y] about the units' means
    scatter_df: np.ndarray  # (r,)

    def take(self, responses: np.ndarray | slice) -> "Summary":
        return Summary(*(part[responses] for part in vars(self).values()))


def summarize(values: np.ndarray, weights: np.ndarray, fixed: np.ndarray, unit: np.ndarray) -> Summary:
    """Reduce (r, observations) values, which are sorted by `unit`. A weight of 0 marks a missing value."""
    starts = np.flatnonzero(np.diff(unit, prepend=-1))
    size = np.add.reduceat(weights, starts, axis=1)
    share = weights / np.where(size > 0, size, 1)[:, unit]
    unit_fixed = fixed[starts] * (size > 0)[..., None]
    varying = np.flatnonzero((fixed != fixed[starts][unit]).any(axis=0))

    columns = np.stack([*(np.broadcast_to(fixed[:, j], values.shape) for j in varying), values], axis=1)
    means = np.add.reduceat(columns * share[:, None], starts, axis=2)
    unit_fixed[..., varying] = means[:, :-1].mT
    deviations = columns - means[..., unit]
    scatter = np.zeros((len(values), fixed.shape[1] + 1, fixed.shape[1] + 1))
    filled = np.append(varying, -1)
    scatter[:, filled[:, None], filled] = (deviations * weights[:, None]) @ deviations.mT
    return Summary(size, means[:, -1], unit_fixed, scatter, (weights > 0).sum(axis=1) - (size > 0).sum(axis=1))
