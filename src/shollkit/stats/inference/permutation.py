"""Tests along the radius by relabelling animals: the maximum statistic, clusters, and the number of clusters."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from shollkit.settings.statistics import Statistics
from shollkit.stats.codes import means_by
from shollkit.stats.design.layout import Layout
from shollkit.stats.design.terms import Term
from shollkit.stats.inference.labelling import Labelling

_VALUES_AT_ONCE = 500_000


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
    """Test one factor or trend, from (units, radii) means. The radii that are not tested are all NaN."""
    tested = ~np.isnan(unit_means).all(axis=0)
    items = Items.of(layout, term, unit_means[:, tested])
    labelling = items.labelling
    direction = {"two-sided": 0, "greater": 1, "less": -1}[settings.alternative] if term.is_single else 0
    df = 1 if term.is_single else labelling.label.max()
    threshold = np.sqrt(special.chdtri(df, min(settings.cluster_threshold * (2 if direction else 1), 1)))
    places = np.flatnonzero(tested)
    follows = np.diff(places, prepend=-2) == 1  # A cluster ends at a radius that is not tested.

    def statistics(z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        height = direction * z if direction else np.abs(z)
        return height, *_running_mass(height, np.sign(z), threshold, follows)

    def extremes(z: np.ndarray) -> list[np.ndarray]:
        height, mass, starts = statistics(z)
        return [height.max(axis=0), mass.max(axis=0), starts.sum(axis=0)]

    null = np.hstack([extremes(items.scores(labels)) for labels in items.relabellings(settings)])
    height, mass, starts = (part[:, 0] for part in statistics(items.scores(labelling.label[None])))
    max_p = np.full(len(tested), np.nan)
    max_p[tested] = share_at_least(null[0], height)
    clusters = []
    for start, stop in pairwise([*np.flatnonzero(starts), len(mass)]):
        end = start + mass[start:stop].argmax()
        clusters.append(Cluster(places[start], places[end], mass[end], float(share_at_least(null[1], mass[end]))))
    exact = labelling.count <= settings.permutations
    return Permutation(max_p, clusters, float(share_at_least(null[2], starts.sum())), null.shape[1], exact)


def share_at_least(null: np.ndarray, observed: np.ndarray) -> np.ndarray:
    return np.asarray((len(null) - np.searchsorted(np.sort(null), observed - 1e-7 * np.abs(observed))) / len(null))


@dataclass(frozen=True)
class Items:
    """What carries the labels, with the other terms' effects removed (Freedman and Lane 1983)."""

    labelling: Labelling
    values: np.ndarray  # (radii, items), 0 where missing
    present: np.ndarray  # one row stands for all the radii if nothing is missing
    numbers: np.ndarray | None  # what each label of a trend stands for

    @classmethod
    def of(cls, layout: Layout, term: Term, unit_means: np.ndarray) -> "Items":
        labelling = Labelling.of(layout, term.name)
        values = means_by(labelling.item, layout.unit_residuals(unit_means, term.hypothesis))[0]
        if labelling.paired:
            centres, members = means_by(labelling.sets, values)
            values = np.where(members[labelling.sets] > 1, values - centres[labelling.sets], np.nan)
        numbers = None
        if layout.trend is not None and term.name in layout.design.trend:
            numbers = np.zeros(len(layout.labels[term.name].names))
            numbers[layout.labels[term.name].codes] = layout.trend - layout.trend_mean
        present = ~np.isnan(values.T)
        return cls(labelling, np.where(present, values.T, 0), present[:1] if present.all() else present, numbers)

    def relabellings(self, settings: Statistics) -> Iterator[np.ndarray]:
        levels = self.labelling.label.max() + 1 if self.numbers is None else 1
        return self.labelling.relabellings(settings, max(1, _VALUES_AT_ONCE // (levels * max(self.values.shape))))

    def members(self, labels: np.ndarray) -> np.ndarray:
        """(levels, items, labellings): 1 where the item has the level."""
        return np.asarray(np.arange(self.labelling.label.max() + 1)[:, None, None] == labels.T, float)

    def scores(self, labels: np.ndarray) -> np.ndarray:
        """(radii, labellings): the statistic as a normal score, signed for two levels and for a trend."""
        return self._welch(self.members(labels)) if self.numbers is None else self._slope(self.numbers[labels.T])

    def _welch(self, member: np.ndarray) -> np.ndarray:
        """Each labelling has its own variances and df, which keeps the test near its level if spreads differ."""
        y, levels = self.values, len(member)
        kept = (levels - 1) / levels if self.labelling.paired else 1  # the df that centring each pair leaves
        n = self.present @ member
        testable, n = (n >= 2).all(axis=0), np.maximum(n, 2)
        mean = y @ member / n
        rounding = 1e-9 * (y**2).mean(axis=1, keepdims=True) + 1e-300
        weight = n / np.maximum((y**2 @ member - n * mean**2) / (n - 1), rounding)
        share = weight / weight.sum(axis=0)
        wald = kept * (weight * (mean - (share * mean).sum(axis=0)) ** 2).sum(axis=0)
        df = kept * (levels**2 - 1) / (3 * ((1 - share) ** 2 / (n - 1)).sum(axis=0))
        z = testable * np.sqrt(np.maximum(df + (levels - 3) / 2, 0.5) * np.log1p(wald / df))
        return np.asarray(z * np.sign(mean[1] - mean[0]) if levels == 2 else z)

    def _slope(self, x: np.ndarray) -> np.ndarray:
        y, n = self.values, self.present.sum(axis=1, keepdims=True)
        df = n - 1 - (self.labelling.sets.max() + 1 if self.labelling.paired else 1)
        n, total = np.maximum(n, 1), y.sum(axis=1, keepdims=True)
        sums = self.present @ x
        spread = ((y**2).sum(axis=1, keepdims=True) - total**2 / n) * (self.present @ x**2 - sums**2 / n)
        r = (y @ x - total * sums / n) / np.sqrt(np.maximum(spread, 1e-300))
        return np.asarray(np.sign(r) * np.sqrt(-np.maximum(df - 0.5, 0) * np.log1p(-np.minimum(r**2, 1 - 1e-12))))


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
