"""The design as arrays: which group, animal and block each cell belongs to.

A *group* is one combination of the factors' levels. A *block* is what was sampled independently: the animal, or the
litter, cage or culture above it. A *unit* is the cells of one block in one condition. The "animal" is whatever column
the design names, such as a culture or a patient. A cell that was measured again has a row for each time.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.phrases import counted, listing, plural, unit_noun
from shollkit.settings.design import MOST_LEVELS_IN_ALL_PAIRS, Design
from shollkit.stats.codes import combine, means_by, one_of_each, strays
from shollkit.stats.design.labels import Labels, read_labels, spelt_as_in
from shollkit.stats.design.references import references
from shollkit.stats.design.terms import Coding, sum_coded

ALL_CELLS = "all cells"  # the one group of a design with no factor
# Columns whose values are labels even when they are numbers.
BATCH_LIKE = re.compile(r"batch|cohort|litter|cage|culture|plate|session|experiment|scorer|operator|date\b", re.I)
_NUMBER = re.compile(r"(?:(?<!\w)[-+])?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Layout:
    design: Design
    labels: dict[str, Labels]  # the design's columns and any "cell", a value per row; a factor's reference is coded 0

    @classmethod
    def read(cls, table: pd.DataFrame, design: Design) -> "Layout":
        """With a row for each of the table's. If nothing is tested, the animals need not be known."""
        design, labels = spelt_as_in(table, design), {}
        for name in design.columns:
            if name in design.animal and not design.is_tested:
                column = table[name] if name in table else pd.Series("", table.index)
                labels[name] = read_labels(column, blanks=True)
            else:
                labels[name] = read_labels(table[name])
        first = references({factor: labels[factor].names for factor in design.factors}, design.reference)
        return cls(design, labels | {factor: labels[factor].led_by(name) for factor, name in first.items()})

    def take(self, cells: np.ndarray) -> "Layout":
        return Layout(self.design, {name: labels.take(cells) for name, labels in self.labels.items()})

    def codes(self, *columns: str) -> np.ndarray:
        """A code from 0 for each combination of these columns' values."""
        return combine(*(self.labels[name].codes for name in columns))

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        return {factor: self.labels[factor].names for factor in self.design.factors}

    @cached_property
    def group_levels(self) -> list[tuple[str, ...]]:
        """Every combination of levels, whether or not it has cells, in the order of `group`'s codes."""
        return list(product(*self.levels.values()))

    @cached_property
    def group_names(self) -> list[str]:
        return [", ".join(levels) or ALL_CELLS for levels in self.group_levels]

    @cached_property
    def group(self) -> np.ndarray:
        group = np.zeros_like(self.animal.codes)
        for factor, names in self.levels.items():
            group = group * len(names) + self.labels[factor].codes
        return group

    @cached_property
    def animal(self) -> Labels:
        parts, codes = [self.labels[column] for column in self.design.animal], self.codes(*self.design.animal)
        return Labels(codes, ["/".join(part.names[part.codes[i]] for part in parts) for i in one_of_each(codes)])

    @property
    def has_animals(self) -> bool:
        return not any("" in self.labels[column].names for column in self.design.animal)

    @property
    def holds_means(self) -> bool:
        """Whether each profile is an animal's mean, whose cells are not known."""
        return "cell" in self.labels and self.labels["cell"].names == ["mean"]

    @cached_property
    def noun(self) -> str:
        """What the animals are called, such as 'culture'."""
        design = self.design
        own = [name for name in design.animal if name not in (*design.factors, *design.trend, *design.above)]
        return unit_noun(own[-1]) if own else "animal"

    @cached_property
    def block(self) -> np.ndarray:
        return self.codes(self.design.above[0]) if self.design.above else self.animal.codes

    @property
    def block_noun(self) -> str:
        return unit_noun(self.design.above[0]) if self.design.above else self.noun

    @property
    def block_nouns(self) -> str:
        return plural(self.block_noun)

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        """The factors, and the trend unless each cell of an animal has a value of its own."""
        design = self.design
        by_unit = [
            name
            for name in design.trend
            if name in design.varying
            or not len(strays(self.labels[name].codes, combine(self.animal.codes, self.group)))
        ]
        return (*design.factors, *by_unit)

    @cached_property
    def unit(self) -> np.ndarray:
        return combine(self.block, *(self.labels[name].codes for name in self.conditions))

    @cached_property
    def unit_cell(self) -> np.ndarray:
        """One cell of each unit."""
        return one_of_each(self.unit)

    @cached_property
    def between(self) -> list[str]:
        """The conditions that have one level in each block."""
        return [name for name in self.conditions if not len(strays(self.labels[name].codes, self.block))]

    @cached_property
    def group_sizes(self) -> np.ndarray:
        """The number of blocks in each group."""
        return np.bincount(self.group[one_of_each(combine(self.group, self.block))], minlength=len(self.group_names))

    @cached_property
    def is_pooled(self) -> bool:
        """Whether the groups share one error. In a screen, most are too small to show their own."""
        if self.design.spread != "auto" or len(self.group_names) <= MOST_LEVELS_IN_ALL_PAIRS:
            return self.design.spread == "pooled"
        return (
            len(self.levels) == 1 and self.between == list(self.conditions) and bool(np.median(self.group_sizes) <= 2)
        )

    @property
    def _cell_columns(self) -> tuple[str, ...]:
        """Those that tell an animal's cells apart, but for the cells' own names."""
        design = self.design
        return (*(name for name in design.within if name not in design.repeated), *design.below)

    @cached_property
    def cell(self) -> np.ndarray:
        """A code for each real cell, which its repeated measurements share."""
        if not (self.design.repeated and "cell" in self.labels):
            return np.arange(len(self.group))
        return self.codes(*self.design.animal, *self._cell_columns, "cell")

    @cached_property
    def groupings(self) -> dict[tuple[str, ...], np.ndarray]:
        """The codes of each grouping that may get a random intercept, by its columns. The blocks come first."""
        design = self.design
        animal, block = (*design.above, *design.animal), design.above[:1] or design.animal
        varying = [name for name in self.conditions if name not in self.between]
        keys = [block, (*block, *varying), *(design.above[:depth] for depth in range(2, len(design.above) + 1))]
        keys += [animal, (*animal, *(name for name in varying if name in design.varying))]
        inner = self._cell_columns
        keys += [(*animal, *inner[: len(inner) - depth]) for depth in reversed(range(len(design.below)))]
        keys += [(*animal, *inner, "cell")] if design.repeated else []
        return {key: self.codes(*key) for key in dict.fromkeys(tuple(dict.fromkeys(key)) for key in keys)}

    @cached_property
    def coding(self) -> Coding:
        return Coding(self.design, self.levels, sum(x.shape[1] for x in self.covariates.values()))

    @cached_property
    def trend(self) -> np.ndarray | None:
        """Each cell's number. Labels such as d0, d7 and d14 count as theirs, if all else in them is the same."""
        if not self.design.trend:
            return None
        name, labels = self.design.trend[0], self.labels[self.design.trend[0]]
        around = {_NUMBER.sub("#", text, count=1).replace(" ", "").casefold() for text in labels.names}
        found = [_NUMBER.search(text) for text in labels.names]
        if len(around) > 1 or not all(found):
            odd = [text for text in labels.names if not _NUMBER.fullmatch(text)]
            raise InputError(
                f"the trend '{name}' must hold numbers in one unit, but it has {listing(odd)}; correct those, "
                f"or compare its levels with --group {name}"
            )
        return np.array([float(match[0].replace(",", ".")) for match in found if match])[labels.codes]

    @cached_property
    def trend_mean(self) -> float:
        """Where the factors are compared. Each unit counts once."""
        return np.nan if self.trend is None else float(means_by(self.unit, self.trend[:, None])[0].mean())

    @cached_property
    def numeric_covariates(self) -> dict[str, np.ndarray]:
        named = {name: self.labels[name] for name in self.design.covariates if not BATCH_LIKE.search(name)}
        return {name: values for name in named if (values := _numbers(name, named[name])) is not None}

    @cached_property
    def covariates(self) -> dict[str, np.ndarray]:
        """Each covariate's columns of the design matrix; none for one that does not vary."""
        columns = {}
        for name in (*self.design.covariates, *self.design.batches):
            values = self.numeric_covariates.get(name)
            if values is not None and np.ptp(values) > 0:
                columns[name] = ((values - values.mean()) / values.std())[:, None]
            else:
                codes = self.codes(name)
                columns[name] = sum_coded(int(codes.max()) + 1)[codes]
        return columns

    @cached_property
    def fixed(self) -> np.ndarray:
        """The design matrix, a row per cell."""
        centred = None if self.trend is None else self.trend - self.trend_mean
        return np.concatenate([self.coding.rows(self.group, centred), *self.covariates.values()], axis=1)

    def unit_residuals(self, means: np.ndarray, ignoring: np.ndarray | None = None) -> np.ndarray:
        """What least squares leaves of (units, responses) means, with no fit to the hypothesis `ignoring`.

        A missing mean is fitted as its response's average, and stays NaN.
        """
        fixed = means_by(self.unit, self.fixed)[0]
        if ignoring is not None:
            fixed = fixed @ np.linalg.svd(ignoring)[2][np.linalg.matrix_rank(ignoring) :].T
        filled = np.where(np.isnan(means), np.nanmean(means, axis=0), means)
        return np.asarray(means - fixed @ np.linalg.lstsq(fixed, filled)[0])

    def describe(self, cells: np.ndarray | slice = slice(None)) -> dict[str, np.ndarray]:
        """The columns that start a table with a row for each of these cells."""
        group = {"group": np.array(self.group_names, object)[self.group[cells]]}
        return group | {factor: self.labels[factor].text[cells] for factor in self.levels}

    def summary(self, row: str = "cell") -> str:
        """Such as '2 groups, 10 animals, 66 cells'."""
        design = self.design
        parts = [counted(len(np.unique(self.group)), "group")] if self.levels else []
        parts += [counted(len(self.labels[name].names), unit_noun(name)) for name in design.above]
        parts += [counted(len(self.animal.names), self.noun)] if self.has_animals else []
        for depth, name in enumerate(design.below, 1):
            parts.append(counted(self.codes(*design.animal, *design.below[:depth]).max() + 1, unit_noun(name)))
        if self.holds_means:
            return ", ".join([*parts, counted(len(self.cell), "mean profile")])
        cells = int(self.cell.max()) + 1
        again = [counted(len(self.cell), "profile")] if cells < len(self.cell) else []
        return ", ".join([*parts, counted(cells, row), *again])


def _numbers(name: str, labels: Labels) -> np.ndarray | None:
    """A covariate as numbers, or None if it holds labels."""
    values = pd.to_numeric(np.array([text.replace(",", ".") for text in labels.names], object), errors="coerce")
    is_number = np.isfinite(values)
    if is_number.all():
        return values[labels.codes].astype(float)
    if is_number.mean() < 0.5:
        return None
    text = listing(labels.names[i] for i in np.flatnonzero(~is_number))
    raise InputError(
        f"the covariate '{name}' mixes numbers with {text}; correct those, or name it under batches if all are labels"
    )
