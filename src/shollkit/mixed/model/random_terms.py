"""A random term's columns, groups and covariance structure on a table."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from shollkit.errors import InputError
from shollkit.mixed.formulas.factors import Factor, parents
from shollkit.mixed.formulas.matrices import model_matrix, orthonormalise
from shollkit.mixed.formulas.terms import INTERCEPT, RandomTerm, Term, term_name
from shollkit.mixed.formulas.variables import Variables
from shollkit.mixed.model.covariances import Autoregressive, Cholesky, Covariance

MOST_CORRELATED = 30
MOST_IN_A_CURVE = 1000


@dataclass(frozen=True)
class RandomEffects:
    """`columns` are in the table's units. The fit uses `columns @ scaling`, whose effects are all of one size."""

    term: RandomTerm
    groups: Factor
    names: tuple[str, ...]
    owners: tuple[Term, ...]
    columns: sparse.csr_array
    scaling: np.ndarray
    covariance: Covariance

    @property
    def grouping(self) -> str:
        return term_name(self.term.grouping)

    def scaled(self, variables: Variables | None = None) -> sparse.coo_array:
        """The columns that the fit uses, on its own rows or on another table's."""
        columns = self.columns if variables is None else _columns(self.term, variables)[0]
        if self.owners == (INTERCEPT,):
            return columns.tocoo()
        return (columns @ sparse.csr_array(self.scaling)).tocoo()


def random_effects(term: RandomTerm, variables: Variables) -> RandomEffects:
    groups = variables.grouping(term.grouping)
    if len(groups) == 1:
        raise InputError(f"{term} needs at least 2 levels of {term_name(term.grouping)}, and the table has one")
    columns, names, owners = _columns(term, variables)
    limit = MOST_CORRELATED if term.structure == "us" else MOST_IN_A_CURVE
    if len(names) > limit:
        raise InputError(f"{term} has {len(names)} effects a group, and the most is {limit}; use fewer, or ar1()")
    covariance: Covariance
    if term.structure == "ar1":
        scaling, covariance = np.eye(len(names)), Autoregressive(variables.learned["places", term])
    else:
        covariance = Cholesky(len(names), diagonal=term.structure == "diag")
        scaling = _scaling(term, columns, names)
    return RandomEffects(term, groups, names, owners, columns, scaling, covariance)


def intercepts(codes: np.ndarray) -> RandomEffects:
    """A random intercept for groups that have codes and no names."""
    groups, ones = Factor(codes, ("",) * (int(codes.max()) + 1)), _ones(len(codes))
    term = RandomTerm((INTERCEPT,), ())
    return RandomEffects(term, groups, (term_name(INTERCEPT),), term.effects, ones, np.ones((1, 1)), Cholesky(1, True))


@lru_cache(maxsize=4)
def _ones(rows: int) -> sparse.csr_array:
    return _indicators(np.zeros(rows, int), 1)


def _columns(term: RandomTerm, variables: Variables) -> tuple[sparse.csr_array, tuple[str, ...], tuple[Term, ...]]:
    rows = len(variables.table)
    if term.effects == (INTERCEPT,):
        return _indicators(np.zeros(rows, int), 1), (term_name(INTERCEPT),), term.effects
    if term.structure != "ar1":
        columns = model_matrix(term.effects, variables)
        return sparse.csr_array(columns.values), columns.names, columns.terms
    along = term.effects[0][0]
    factor = variables.grouping([along])
    if ("places", term) not in variables.learned:
        if len(factor) < 3:
            raise InputError(f"{term} needs at least 3 values of {along}")
        places = variables.places(along)[parents(factor.codes, np.arange(rows))]
        variables.learned["places", term] = np.sort(places)
        variables.learned["levels", term] = [factor.levels[index] for index in np.argsort(places)]
    levels = variables.learned["levels", term]
    codes = factor.recoded(levels)
    if codes.min() < 0:
        raise InputError(f"{term} was not fitted at {along} {factor.levels[factor.codes[codes.argmin()]]}")
    return _indicators(codes, len(levels)), tuple(f"{along}{level}" for level in levels), term.effects * len(levels)


def _indicators(codes: np.ndarray, count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), shape=(len(codes), count))


def _scaling(term: RandomTerm, columns: sparse.csr_array, names: tuple[str, ...]) -> np.ndarray:
    used = np.bincount(columns.indices, minlength=len(names))
    if term.structure == "us" and len(names) > 1:
        basis = orthonormalise(columns.toarray())
        if basis.kept.all():
            return basis.forward / np.sqrt(columns.shape[0] * len(names) / columns.nnz)
        used = basis.kept
    if not used.all():
        raise InputError(f"in {term}, {names[int(used.argmin())]} is constant or repeats other effects; take it out")
    return np.diag(np.sqrt(used / np.bincount(columns.indices, columns.data**2)))
