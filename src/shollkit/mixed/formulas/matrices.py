"""Terms to columns, coded and named as R does, and an orthonormal basis for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from shollkit.errors import InputError
from shollkit.mixed.formulas.factors import Factor
from shollkit.mixed.formulas.syntax import Node
from shollkit.mixed.formulas.terms import INTERCEPT, Term, term_name
from shollkit.mixed.formulas.variables import Variables

MOST_COLUMNS = 3000
MOST_ENTRIES = 500_000_000
ROWS_AT_ONCE = 8192
# A column is aliased when the earlier ones leave less than this share of its length.
ALIASED = 1e-9


@dataclass(frozen=True)
class Columns:
    """A model matrix. `terms` gives the term that each column belongs to."""

    values: np.ndarray
    names: tuple[str, ...]
    terms: tuple[Term, ...]


def treatment_coding(levels: int) -> np.ndarray:
    return np.eye(levels)[:, 1:]


def orthonormal_coding(levels: int) -> np.ndarray:
    """Contrasts that sum to zero and favour no level."""
    return np.linalg.qr(np.ones((levels, 1)), mode="complete")[0][:, 1:]


def model_matrix(
    terms: Sequence[Term], variables: Variables, coding: Callable[[int], np.ndarray] = treatment_coding
) -> Columns:
    rows = len(variables.table)
    values = {node: variables.predictor(node) for term in terms for node in term}
    contrasted = _contrasted(terms, values)
    widths = [_width(term, values, contrasted) for term in terms]
    if sum(widths) > MOST_COLUMNS or sum(widths) * rows > MOST_ENTRIES:
        raise InputError(
            f"{term_name(terms[int(np.argmax(widths))])} makes the model too large ({sum(widths)} columns on {rows} "
            "rows); make a factor with many levels random, as in (1 | animal), or use fewer interactions"
        )
    matrix = np.empty((rows, sum(widths)))
    names: list[str] = []
    for term, width in zip(terms, widths, strict=True):
        block, labels = np.ones((rows, 1)), [""]
        for node in term:
            part, suffixes = _columns_of(values[node], coding if (term, node) in contrasted else None)
            block = (part[:, :, None] * block[:, None, :]).reshape(rows, -1)
            labels = [f"{before}:{node}{suffix}" for suffix in suffixes for before in labels]
        matrix[:, len(names) : len(names) + width] = block
        names += [text[1:] or term_name(INTERCEPT) for text in labels]
    owners = tuple(term for term, width in zip(terms, widths, strict=True) for _ in range(width))
    return Columns(matrix, tuple(names), owners)


def _contrasted(terms: Sequence[Term], values: dict[Node, Factor | np.ndarray]) -> set[tuple[Term, Node]]:
    """The factors that lose a column in a term, because the rest of that term is in the model already."""
    factors = [(term, node) for term in terms for node in term if isinstance(values[node], Factor)]
    contrasted = {
        (term, node)
        for term, node in factors
        if len(term) == 1 or any(set(term) - {node} <= set(earlier) for earlier in terms[: terms.index(term)])
    }
    return contrasted if INTERCEPT in terms else contrasted - set(factors[:1])


def _width(term: Term, values: dict[Node, Factor | np.ndarray], contrasted: set[tuple[Term, Node]]) -> int:
    width = 1
    for node in term:
        value = values[node]
        if isinstance(value, Factor) and len(value) == 1:
            raise InputError(f"{node} has one level only, {value.levels[0]!r}; take it out of the formula")
        width *= len(value) - ((term, node) in contrasted) if isinstance(value, Factor) else value.shape[1]
    return width


def _columns_of(
    value: Factor | np.ndarray, coding: Callable[[int], np.ndarray] | None
) -> tuple[np.ndarray, Sequence[str]]:
    if not isinstance(value, Factor):
        return value, [""] if value.shape[1] == 1 else [str(number + 1) for number in range(value.shape[1])]
    if coding is None:
        return np.eye(len(value))[value.codes], value.levels
    return coding(len(value))[value.codes], value.levels[1:]


@dataclass(frozen=True)
class Basis:
    """An orthonormal basis of a matrix's columns, so that neither their units nor their correlation matters.

    `matrix @ forward` is the basis and `basis @ backward` is the matrix. Aliased columns have zero rows in `forward`.
    """

    kept: np.ndarray
    forward: np.ndarray
    backward: np.ndarray

    @property
    def logdet(self) -> float:
        """How much larger log|XᵀV⁻¹X| is for the kept columns than for the basis."""
        return float(2 * np.log(np.abs(self.backward[:, self.kept].diagonal())).sum())

    def overwrite(self, matrix: np.ndarray) -> np.ndarray:
        """The basis, in the matrix's own memory."""
        rank = self.forward.shape[1]
        for start in range(0, len(matrix), ROWS_AT_ONCE):
            matrix[start : start + ROWS_AT_ONCE, :rank] = matrix[start : start + ROWS_AT_ONCE] @ self.forward
        return np.ascontiguousarray(matrix[:, :rank])

    def is_estimable(self, weights: np.ndarray) -> np.ndarray:
        """Whether each row of weights means the same whichever aliased columns are dropped."""
        rebuilt = self.forward @ self.backward
        lengths = np.linalg.norm(self.backward, axis=0)
        scale = 1 / np.where(lengths > 0, lengths, lengths.min(where=lengths > 0, initial=np.inf))
        gap = np.abs(weights @ rebuilt - weights)[:, ~self.kept] * scale[~self.kept]
        return np.asarray(gap.max(axis=1, initial=0) <= 1e-6 * (np.abs(weights) * scale).max(axis=1, initial=0))


def orthonormalise(matrix: np.ndarray) -> Basis:
    """Keep each column that the earlier ones do not explain, as R does. Basis columns have a mean square of 1."""
    count = matrix.shape[1]
    triangle = np.zeros((0, count))
    for start in range(0, len(matrix), ROWS_AT_ONCE):
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, matrix[start : start + ROWS_AT_ONCE]]), mode="r"))
    triangle /= np.sqrt(len(matrix))
    kept = np.zeros(count, bool)
    directions = np.zeros((count, len(triangle)))
    for index, column in enumerate(triangle.T):
        left = column
        for _ in range(2):  # the second pass removes what rounding left
            left = left - (directions[:index] @ left) @ directions[:index]
        if np.linalg.norm(left) > ALIASED * np.linalg.norm(column):
            kept[index], directions[index] = True, left / np.linalg.norm(left)
    backward = directions[kept] @ triangle
    forward = np.zeros((count, len(backward)))
    forward[kept] = np.linalg.inv(np.triu(backward[:, kept]))
    return Basis(kept, forward, backward)


def exact_fits(responses: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Which columns leave nothing but rounding error."""
    left, whole = (np.einsum("r...,r...->...", columns, columns) for columns in (residuals, responses))
    return np.asarray(left <= 1e-26 * whole)


def least_squares(fixed: np.ndarray, responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and residuals on an orthonormal basis."""
    coefficients = fixed.T @ responses / len(fixed)
    return coefficients, responses - fixed @ coefficients
