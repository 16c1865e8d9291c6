"""The design matrix of the factors and the trend, and the comparisons that can be made on it.

A factor's effect is its average over the other factors' levels, each counted equally. A trend is coded as a factor
with two levels, half a unit below and above its mean: their difference is the slope, and their average is the mean.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations, product
from math import prod

import numpy as np

from shollkit.settings.design import MOST_LEVELS_IN_ALL_PAIRS, Design


@dataclass(frozen=True)
class Comparison:
    contrast: str  # "KO - WT", or "KO - WT | sex = F"
    weights: np.ndarray  # on the fixed effects
    pair: tuple[str, str] | None = None  # the reference and the other level, if just two levels are compared
    where: str = ""  # the other factors' levels, if it is made at these alone


@dataclass(frozen=True, eq=False)
class Term:
    """A question that one comparison answers, or several together."""

    name: str  # "genotype", or "genotype:sex"
    contrast: str
    factors: tuple[str, ...]
    comparisons: tuple[Comparison, ...]

    @cached_property
    def hypothesis(self) -> np.ndarray:
        """(comparisons, fixed effects)."""
        return np.array([comparison.weights for comparison in self.comparisons])

    @property
    def is_single(self) -> bool:
        return len(self.comparisons) == 1


def sum_coded(levels: int) -> np.ndarray:
    """(levels, levels - 1): orthonormal columns that each sum to 0 (Helmert's)."""
    level, column = np.arange(levels)[:, None], np.arange(1, levels)
    return ((level == column) * column - (level < column)) / np.sqrt(column * (column + 1))


@dataclass(frozen=True)
class Coding:
    design: Design
    levels: dict[str, list[str]]
    covariate_columns: int

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return {factor: len(names) for factor, names in self.levels.items()} | dict.fromkeys(self.design.trend, 2)

    @cached_property
    def _subsets(self) -> list[tuple[str, ...]]:
        most = len(self._sizes) if self.design.interactions else 1
        return [subset for size in range(1, most + 1) for subset in combinations(self._sizes, size)]

    @cached_property
    def _rows(self) -> np.ndarray:
        """A row of the design matrix for each combination of levels."""
        parts = [self._over_groups({f: sum_coded(self._sizes[f]).T for f in subset}) for subset in self._subsets]
        columns = np.concatenate([self._over_groups({}), *parts]).T
        return np.asarray(columns / np.abs(columns).max(axis=0))

    def rows(self, group: np.ndarray, trend: np.ndarray | None) -> np.ndarray:
        """The design matrix for cells of these groups, with these distances from the trend's mean."""
        if trend is None:
            return self._rows[group]
        below, above = self._rows[2 * group], self._rows[2 * group + 1]
        return np.asarray(below + (trend[:, None] + 0.5) * (above - below))

    def _over_groups(self, weights: dict[str, np.ndarray]) -> np.ndarray:
        """Weights on the groups' means, from weights on some factors' levels and an average over the others'."""
        each = [weights[f] if f in weights else np.full((1, size), 1 / size) for f, size in self._sizes.items()]
        return reduce(np.kron, each) if each else np.ones((1, 1))

    def _weights(self, on_levels: dict[str, np.ndarray]) -> np.ndarray:
        return np.concatenate([(self._over_groups(on_levels) @ self._rows)[0], np.zeros(self.covariate_columns)])

    def against_reference(self, factor: str) -> bool:
        """Whether this factor's levels are compared with the reference alone, and not with each other."""
        versus, size = self.design.versus, self._sizes[factor]
        return size > 2 and (versus == "reference" or (versus == "auto" and size > MOST_LEVELS_IN_ALL_PAIRS))

    def _differences(self, factor: str) -> list[Comparison]:
        """With weights on the factor's own levels."""
        pick = np.eye(self._sizes[factor])[:, None]
        if factor in self.design.trend:
            return [Comparison(f"per unit of {factor}", pick[1] - pick[0])]
        names = self.levels[factor]
        return [
            Comparison(f"{names[j]} - {names[i]}", pick[j] - pick[i], (names[i], names[j]))
            for i, j in combinations(range(len(names)), 2)
            if not (i and self.against_reference(factor))
        ]

    @property
    def most_comparisons(self) -> int:
        """In any one term."""
        return max((prod(len(self._differences(f)) for f in subset) for subset in self._subsets), default=0)

    @cached_property
    def terms(self) -> list[Term]:
        """Each factor and the trend, then each interaction, whose comparisons are differences of differences."""
        terms = []
        for subset in self._subsets:
            each = [self._differences(factor) for factor in subset]
            comparisons = tuple(
                Comparison(
                    _crossed([one.contrast for one in chosen]),
                    self._weights({factor: one.weights for factor, one in zip(subset, chosen, strict=True)}),
                    chosen[0].pair if len(chosen) == 1 else None,
                )
                for chosen in product(*each)
            )
            words = [
                own[0].contrast if len(own) == 1 else f"any of {', '.join(self.levels[factor])}"
                for factor, own in zip(subset, each, strict=True)
            ]
            terms.append(Term(":".join(subset), _crossed(words), subset, comparisons))
        return terms

    @cached_property
    def pairs(self) -> list[Term]:
        """The factors with more than two levels; and the trend, or else the first factor, at the others' levels."""
        families = [term for term in self.terms if len(term.factors) == 1 and not term.is_single]
        if len(self._sizes) < 2 or not self.design.interactions:
            return families
        first, *others = list(self.design.trend) + list(self.levels)
        simple = []
        for held in product(*(self.levels[factor] for factor in others)):
            where = ", ".join(f"{factor} = {level}" for factor, level in zip(others, held, strict=True))
            picks = {f: np.array([self.levels[f]]) == level for f, level in zip(others, held, strict=True)}
            simple += [
                Comparison(f"{one.contrast} | {where}", self._weights(picks | {first: one.weights}), one.pair, where)
                for one in self._differences(first)
            ]
        whole = self.terms[-1]
        return [*families, Term(whole.name, whole.contrast, whole.factors, tuple(simple))]


def _crossed(words: list[str]) -> str:
    return words[0] if len(words) == 1 else " × ".join(f"({word})" for word in words)
