"""The design matrix of the factors, and the hypotheses that can be asked of it.

A factor's effect is its average over the other factors' levels, each counted equally (a type III test).
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations, product

import numpy as np


@dataclass(frozen=True)
class Term:
    name: str  # "genotype", or "genotype:sex"
    contrast: str  # "KO - WT"
    factors: tuple[str, ...]
    hypothesis: np.ndarray  # (df, fixed effects)


def sum_coded(levels: int) -> np.ndarray:
    """(levels, levels - 1): orthonormal columns that each sum to 0 (Helmert's)."""
    level, column = np.arange(levels)[:, None], np.arange(1, levels)
    return ((level == column) * column - (level < column)) / np.sqrt(column * (column + 1))


@dataclass(frozen=True)
class Coding:
    levels: dict[str, list[str]]
    interactions: bool
    covariate_columns: int

    @cached_property
    def _subsets(self) -> list[tuple[str, ...]]:
        most = len(self.levels) if self.interactions else 1
        return [subset for size in range(1, most + 1) for subset in combinations(self.levels, size)]

    @cached_property
    def rows(self) -> np.ndarray:
        """The factors' columns of the design matrix, a row per group."""
        parts = [self._over_groups({f: sum_coded(len(self.levels[f])).T for f in subset}) for subset in self._subsets]
        columns = np.vstack([self._over_groups({}), *parts]).T
        return columns / np.abs(columns).max(axis=0)

    def _over_groups(self, weights: dict[str, np.ndarray]) -> np.ndarray:
        """Weights on the groups' means, from weights on some factors' levels and an average over the others'."""
        each = [weights.get(f, np.full((1, len(names)), 1 / len(names))) for f, names in self.levels.items()]
        return reduce(np.kron, each)

    def _term(self, factors: tuple[str, ...], contrast: str, weights: dict[str, np.ndarray]) -> Term:
        on_factors = self._over_groups(weights) @ self.rows
        hypothesis = np.hstack([on_factors, np.zeros((len(on_factors), self.covariate_columns))])
        return Term(":".join(factors), contrast, factors, hypothesis)

    @cached_property
    def terms(self) -> list[Term]:
        """Each factor, then each interaction."""
        terms = []
        for subset in self._subsets:
            words, weights = [], {}
            for factor in subset:
                names = self.levels[factor]
                is_pair = len(names) == 2
                words.append(f"{names[1]} - {names[0]}" if is_pair else f"any of {', '.join(names)}")
                weights[factor] = np.array([[-1.0, 1.0]]) if is_pair else sum_coded(len(names)).T
            contrast = words[0] if len(words) == 1 else " × ".join(f"({word})" for word in words)
            terms.append(self._term(subset, contrast, weights))
        return terms

    @cached_property
    def pairs(self) -> list[Term]:
        """Each pair of levels of a factor with more than two, and the first factor's pairs at the others' levels."""
        pairs = [
            self._term((factor,), words, {factor: weights})
            for factor, names in self.levels.items()
            if len(names) > 2
            for words, weights in _differences(names)
        ]
        first, *others = self.levels
        if others and self.interactions:
            for held in product(*(self.levels[factor] for factor in others)):
                where = ", ".join(f"{factor} = {level}" for factor, level in zip(others, held, strict=True))
                picks = {f: np.array([self.levels[f]]) == level for f, level in zip(others, held, strict=True)}
                for words, weights in _differences(self.levels[first]):
                    pairs.append(self._term(tuple(self.levels), f"{words} | {where}", picks | {first: weights}))
        return pairs


def _differences(names: list[str]) -> list[tuple[str, np.ndarray]]:
    pick = np.eye(len(names))[:, None]
    return [(f"{names[j]} - {names[i]}", pick[j] - pick[i]) for i, j in combinations(range(len(names)), 2)]
