"""Tests along the radius by relabelling animals: the maximum statistic, clusters, and the number of clusters."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
from scipy import special

from shollkit.settings.statistics import Statistics
from shollkit.stats.frames import means_by
from shollkit.stats.labels import combine, one_of_each, strays
from shollkit.stats.layout import Layout
from shollkit.stats.terms import Term

_VALUES_AT_ONCE = 500_000
# No group's variance is taken as less than this share of the total, so that a row of zeros does not win every time.
_LEAST_VARIANCE_SHARE = 0.01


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


@dataclass(frozen=True)
class Cluster:
    first: int  # places among the radii
    last: int
    mass: float
    p: float


@dataclass(frozen=True)
class Permutation:
    max_p: np.ndarray  # for each radius, corrected by the largest statistic over all of them
    clusters: list[Cluster]
    set_p: float  # of this many clusters or more
    labellings: int
    exact: bool

    @property
    def cluster_p(self) -> np.ndarray:
        """For each radius, the p value of its cluster; 1 outside any."""
        p = np.where(np.isnan(self.max_p), np.nan, 1)
        for cluster in self.clusters:
            p[cluster.first : cluster.last + 1] = cluster.p
        return p


def permute(layout: Layout, term: Term, unit_means: np.ndarray, settings: Statistics) -> Permutation:
    """Test one factor, from (units, radii) means in which the radii that are not tested are all NaN."""
    labelling = Labelling.of(layout, term.factors[0])
    tested = ~np.isnan(unit_means).all(axis=0)
    values = means_by(labelling.item, _without_nuisance(layout, term, unit_means[:, tested]))[0]
    if labelling.paired:
        centres, members = means_by(labelling.sets, values)
        values = np.where(members[labelling.sets] > 1, values - centres[labelling.sets], np.nan)
    levels = len(term.hypothesis) + 1
    direction = {"two-sided": 0, "greater": 1, "less": -1}[settings.alternative] if levels == 2 else 0
    threshold = np.sqrt(special.chdtri(levels - 1, min(settings.cluster_threshold * (2 if direction else 1), 1)))
    # A cluster ends at a radius that is not tested.
    follows = np.diff(np.flatnonzero(tested), prepend=-2) == 1

    def statistics(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        z = _scores(values, labels, levels, labelling.paired)
        height = direction * z if direction else np.abs(z)
        return height, *_running_mass(height, np.sign(z), threshold, follows)

    null = []
    for labels in labelling.relabellings(settings, max(1, _VALUES_AT_ONCE // max(values.shape))):
        height, mass, starts = statistics(labels)
        null.append([height.max(axis=0), mass.max(axis=0), starts.sum(axis=0)])
    highest, heaviest, numbers = np.hstack(null)

    height, mass, starts = (part[:, 0] for part in statistics(labelling.label[None]))
    places = np.flatnonzero(tested)
    max_p = np.full(len(tested), np.nan)
    max_p[tested] = _share_at_least(highest, height)
    clusters = []
    for start, stop in pairwise([*np.flatnonzero(starts), len(mass)]):
        end = start + mass[start:stop].argmax()
        clusters.append(Cluster(places[start], places[end], mass[end], float(_share_at_least(heaviest, mass[end]))))
    set_p = float(_share_at_least(numbers, starts.sum()))
    return Permutation(max_p, clusters, set_p, len(highest), labelling.count <= settings.permutations)


def _share_at_least(null: np.ndarray, observed: np.ndarray) -> np.ndarray:
    return (len(null) - np.searchsorted(np.sort(null), observed - 1e-7)) / len(null)


def _without_nuisance(layout: Layout, term: Term, unit_means: np.ndarray) -> np.ndarray:
    """The residuals from the other factors and the covariates."""
    fixed = means_by(layout.unit, layout.fixed)[0]
    nuisance = fixed @ np.linalg.svd(term.hypothesis)[2][len(term.hypothesis) :].T
    filled = np.where(np.isnan(unit_means), np.nanmean(unit_means, axis=0), unit_means)
    return unit_means - nuisance @ np.linalg.lstsq(nuisance, filled)[0]


def _scores(values: np.ndarray, labels: np.ndarray, levels: int, paired: bool) -> np.ndarray:
    """(radii, labellings): Welch's statistic as a normal score, signed for two levels.

    Allowing for each labelling's own variances and df keeps the test near its level when the groups differ in spread.
    """
    present = ~np.isnan(values.T)
    y = np.where(present, values.T, 0)
    member = (np.arange(levels)[:, None, None] == labels.T).astype(float)
    n = (present[:1] if present.all() else present) @ member
    testable, n = (n >= 2).all(axis=0), np.maximum(n, 2)
    mean = y @ member / n
    least = _LEAST_VARIANCE_SHARE * (y**2).mean(axis=1, keepdims=True) + 1e-30
    weight = n / np.maximum((y**2 @ member - n * mean**2) / (n - 1), least)
    share = weight / weight.sum(axis=0)
    wald = (weight * (mean - (share * mean).sum(axis=0)) ** 2).sum(axis=0)
    df = (levels**2 - 1) / (3 * ((1 - share) ** 2 / (n - 1)).sum(axis=0))
    if paired:  # Centring each block has spent one of its levels.
        wald, df = wald * (levels - 1) / levels, df * (levels - 1) / levels
    z = testable * np.sqrt(np.maximum(df + (levels - 3) / 2, 0.5) * np.log1p(wald / df))
    return z * np.sign(mean[1] - mean[0]) if levels == 2 else z


def _running_mass(
    height: np.ndarray, sign: np.ndarray, threshold: float, follows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """At each radius: the summed height of its cluster so far, and whether a cluster starts there."""
    above = height > threshold
    continues = np.zeros_like(above)
    continues[1:] = above[1:] & above[:-1] & (sign[1:] == sign[:-1]) & follows[1:, None]
    mass = height * above
    for radius in range(1, len(mass)):
        mass[radius] += continues[radius] * mass[radius - 1]
    return mass, above & ~continues
