"""A formula and a table turned into matrices."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.mixed.formulas.factors import Factor, listed
from shollkit.mixed.formulas.matrices import model_matrix, orthonormalise
from shollkit.mixed.formulas.syntax import Node, quote
from shollkit.mixed.formulas.terms import Formula, Term, read_grouping, term_name
from shollkit.mixed.formulas.variables import Variables, columns_read
from shollkit.mixed.model import checks
from shollkit.mixed.model.correlations import Independent, Serial, Unstructured
from shollkit.mixed.model.noise import Noise
from shollkit.mixed.model.random_terms import random_effects
from shollkit.mixed.model.structure import Structure
from shollkit.settings.model import ModelOptions

MOST_VARIANCES = 500


class Model(Structure):
    """Everything about a fit that is known before its variances are."""

    def __init__(
        self, formula: Formula, table: pd.DataFrame, options: ModelOptions, learned: dict[Any, Any] | None = None
    ) -> None:
        self.formula, self.options, self._given_columns = formula, options, table.columns
        self.series_name = ""  # the grouping within which residuals are correlated
        # Sentences about rows, and about columns.
        self.left_out: list[str] = []
        self.aliased: list[str] = []
        variables = self._complete_rows(Variables(table.copy(), learned))
        self.table = variables.table
        self.rows, self.rows_dropped = len(self.table), len(table) - len(self.table)
        self.learned = variables.learned
        self.response = variables.numbers(formula.response)
        self.offset = self.offset_on(variables)
        self._build_fixed(variables)
        checks.check_response(str(formula.response), self.response, self.offset, self.fixed, options.counts)

        self.terms = [random_effects(term, variables) for term in formula.random]
        noise = Noise(self._correlation(variables), self._strata(variables))
        for effects in self.terms:
            checks.check_random(effects, self.fixed, has_residual=not options.counts)
        super().__init__(self.basis, self.fixed, self.terms, options, self.offset, noise)

    def changed(self, formula: Formula | None = None, **options: Any) -> "Model":
        """Another model on the same rows, with residuals correlated in the same series."""
        for effects in self.terms:
            if effects.grouping == self.series_name:
                options.setdefault("within", ":".join(map(quote, columns_read(self.table, effects.term.grouping))))
        return Model(formula or self.formula, self.table, replace(self.options, **options))

    def on_rows(self, kept: np.ndarray) -> "Model":
        """The same model on some of its rows, with its coefficients meaning the same."""
        return Model(self.formula, self.table.take(np.flatnonzero(kept)), self.options, self.learned)

    def without(self, unwanted: np.ndarray, name: str) -> "Model":
        """The model of the other rows, which remembers what was left out before."""
        other = Model(self.formula, self.table[~unwanted], self.options)
        other.rows_dropped = self.rows_dropped
        other.left_out = [*self.left_out, f"Fitted without {name}."]
        return other

    def with_response(self, response: np.ndarray) -> "Model":
        twin = copy(self)
        twin.response = response
        return twin

    @property
    def is_regression(self) -> bool:
        """Whether ordinary least squares is exact."""
        return not (self.terms or self.noise.count or self.options.counts)

    @property
    def variance_count(self) -> int:
        return self.rest + self.noise.count + (self.options.family != "poisson")

    @property
    def parameter_count(self) -> int:
        return self.rank + self.variance_count

    def offset_on(self, variables: Variables) -> np.ndarray:
        return sum((variables.numbers(node) for node in self.formula.offsets), np.zeros(len(variables.table)))

    def grouping(self, text: str) -> Term:
        """The variables of a column's name, or of a grouping such as "animal:cell"."""
        if not set(":`") & set(text) or text in self._given_columns:
            return (Node("name", text),)
        return read_grouping(text)

    def innermost(self) -> Factor:
        """The grouping with the most levels, or the whole table if there is none."""
        return max((effects.groups for effects in self.terms), key=len, default=Factor.constant(self.rows))

    def units(self, text: str) -> Factor:
        nodes, variables = self.grouping(text), Variables(self.table)
        for name in columns_read(self.table, nodes):
            if variables.missing(name).any():
                raise InputError(f"{name} is empty in some of the fitted rows; fill it in")
        return variables.grouping(nodes)

    def _complete_rows(self, variables: Variables) -> Variables:
        table, formula, options = variables.table, self.formula, self.options
        nodes = [formula.response, *formula.offsets, *formula.fixed_variables(), *formula.random_variables()]
        for text in filter(None, (options.variance_by, options.along, options.within)):
            nodes += self.grouping(text)
        missing = {name: variables.missing(name) for name in columns_read(table, nodes)}
        dropped = np.any([np.zeros(len(table), bool), *missing.values()], axis=0)
        counts = ", ".join(f"{name} in {gaps.sum()}" for name, gaps in missing.items() if gaps.any())
        if dropped.all():
            raise InputError(f"no row is complete; values are missing for {counts}" if counts else "the table is empty")
        if dropped.any():
            self.left_out.append(f"{dropped.sum()} of {len(table)} rows were left out for missing values ({counts}).")
        return Variables(table[~dropped], variables.learned) if dropped.any() else variables

    def _build_fixed(self, variables: Variables) -> None:
        if not self.formula.fixed:
            raise InputError("the formula has no fixed effect; write 1 for an intercept")
        columns = model_matrix(self.formula.fixed, variables)
        self.basis = orthonormalise(columns.values)
        self.fixed = self.basis.overwrite(columns.values)
        self.rank = self.fixed.shape[1]
        self.to_coefficients = self.basis.forward[self.basis.kept]
        self.all_names, self.all_terms = columns.names, columns.terms
        self.names = [name for name, kept in zip(columns.names, self.basis.kept, strict=True) if kept]
        if not self.rank:
            raise InputError(f"{', '.join(columns.names)} is 0 in every row; take it out of the formula")
        for term in self.formula.fixed:
            aliased = [
                name
                for name, owner, kept in zip(columns.names, columns.terms, self.basis.kept, strict=True)
                if owner == term and not kept
            ]
            if aliased:
                self.aliased.append(
                    f"{term_name(term)} is aliased: {listed(aliased)} cannot be told apart from earlier terms "
                    "or has no data, and was dropped."
                )

    def _strata(self, variables: Variables) -> Factor:
        name = self.options.variance_by
        if not name:
            return Factor.constant(self.rows)
        strata = variables.grouping(self.grouping(name))
        if len(strata) > MOST_VARIANCES:
            raise InputError(
                f"{name} has {len(strata)} levels, and at most {MOST_VARIANCES} can have their own variance"
            )
        if name == self.options.unstructured:
            raise InputError(f"an unstructured covariance already gives each {name} its own variance; drop variance-by")
        checks.check_strata(name, strata, str(self.formula.response), self.response - self.offset)
        return strata

    def _correlation(self, variables: Variables) -> Independent:
        name = self.options.along
        if not name:
            return Independent(self.rows)
        along = Node("name", name)
        places = variables.grouping([along])
        if self.options.within:
            candidates = {self.options.within: variables.grouping(self.grouping(self.options.within))}
        else:
            candidates = {effects.grouping: effects.groups for effects in self.terms}
        whole_table = {"the table": Factor.constant(self.rows)}
        self.series_name, series = checks.choose_series(candidates or whole_table, name, places)
        if self.options.ar1:
            return Serial(series.codes, variables.places(along))
        return Unstructured(series.codes, places, name)
