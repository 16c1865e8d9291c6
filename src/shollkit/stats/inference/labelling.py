"""The ways in which a factor's labels could have fallen, given the design's strata and pairs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from shollkit.settings.statistics import Statistics
from shollkit.stats.codes import combine, one_of_each, strays
from shollkit.stats.design.layout import Layout
from shollkit.stats.design.terms import Term


def can_relabel(layout: Layout, term: Term) -> bool:
    """Not an interaction, which no relabelling leaves unchanged, nor a number of which each cell has its own.

    Nor the groups of a screen, which are too small for Welch's statistic.
    """
    return len(term.factors) == 1 and term.name in layout.conditions and not layout.is_pooled


@dataclass(frozen=True)
class Labelling:
    """The items that carry a factor's labels: whole blocks, or a block's part in each level.

    Labels move only within a set: a stratum of blocks, or one block.
    """

    item: np.ndarray  # for each unit
    label: np.ndarray  # for each item
    sets: np.ndarray  # for each item; the items are sorted by it
    paired: bool

    @classmethod
    def of(cls, layout: Layout, factor: str) -> "Labelling":
        cells = layout.unit_cell
        label, block = layout.labels[factor].codes[cells], layout.block[cells]
        paired = factor not in layout.between
        sets = block
        if not paired:
            others = [x for x in (*layout.levels, *layout.covariates) if x not in (factor, *layout.numeric_covariates)]
            columns = [layout.labels[name].codes for name in others]
            sets = combine(0 * block, *(codes[cells] for codes in columns if not len(strays(codes, layout.block))))
        item = combine(sets, block, label)
        return cls(item, label[one_of_each(item)], sets[one_of_each(item)], paired)

    @cached_property
    def _sizes(self) -> np.ndarray:
        """(sets, levels): the numbers of items."""
        sizes = np.zeros((self.sets.max() + 1, self.label.max() + 1), int)
        np.add.at(sizes, (self.sets, self.label), 1)
        return sizes

    @cached_property
    def count(self) -> int:
        """The number of different labellings."""
        return math.prod(
            math.factorial(sum(row)) // math.prod(map(math.factorial, row)) for row in self._sizes.tolist()
        )

    def smallest_p(self, settings: Statistics) -> float:
        """Swapping the names of levels of equal size gives the same two-sided statistic."""
        movable = self._sizes[(self._sizes > 0).sum(axis=1) > 1]
        if not len(movable):
            return 1.0
        alike = np.unique(movable.T, axis=0, return_counts=True)[1]
        one_sided = settings.alternative != "two-sided" and self._sizes.shape[1] == 2
        ties = 1 if one_sided else math.prod(map(math.factorial, alike.tolist()))
        return max(min(ties, self.count) / self.count, 1 / settings.permutations)

    def relabellings(self, settings: Statistics, at_once: int) -> Iterator[np.ndarray]:
        """(labellings, items) in batches: all of them if they are few, else a sample. The true one is among them."""
        if self.count <= settings.permutations:
            each = [_arrangements(sizes) for sizes in self._sizes.tolist()]
            for start in range(0, self.count, at_once):
                number, parts = np.arange(start, min(start + at_once, self.count)), []
                for arrangements in each:
                    number, pick = np.divmod(number, len(arrangements))
                    parts.append(arrangements[pick])
                yield np.hstack(parts)
            return
        yield self.label[None]
        rng = np.random.default_rng(settings.seed)
        for start in range(1, settings.permutations, at_once):
            draws = rng.random((min(at_once, settings.permutations - start), len(self.label)))
            yield self.label[np.argsort(self.sets + draws, axis=1)]


def _arrangements(sizes: list[int], level: int = 0) -> np.ndarray:
    """Every order of sizes[0] labels `level`, sizes[1] of the next level, and so on."""
    if len(sizes) == 1:
        return np.full((1, sizes[0]), level)
    rest, total = _arrangements(sizes[1:], level + 1), sum(sizes)
    places = list(combinations(range(total), total - sizes[0]))
    arranged = np.full((len(places), len(rest), total), level)
    for rows, chosen in zip(arranged, places, strict=True):
        rows[:, list(chosen)] = rest
    return arranged.reshape(len(places) * len(rest), total)
