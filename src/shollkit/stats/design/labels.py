"""Columns of names as integer codes, in an order that never depends on the order of the rows."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import find_column, tidy_spellings
from shollkit.settings.design import Design
from shollkit.stats.codes import factorize

_DIGITS = re.compile(r"((?:^-)?[0-9]+(?:[.,][0-9]+)?)")


@dataclass(frozen=True)
class Labels:
    codes: np.ndarray
    names: list[str]

    @property
    def text(self) -> np.ndarray:
        return np.array(self.names, object)[self.codes]

    def take(self, rows: np.ndarray) -> "Labels":
        return Labels(self.codes[rows], self.names)

    def led_by(self, name: str) -> "Labels":
        """The same labels, with this one coded 0."""
        if not (first := self.names.index(name)):
            return self
        codes = np.where(self.codes == first, 0, self.codes + (self.codes < first))
        return Labels(codes, [name, *self.names[:first], *self.names[first + 1 :]])


def read_labels(column: pd.Series, *, tidy: bool = True, blanks: bool = False) -> Labels:
    """Names stay text, and with `tidy`, spellings that differ in letter case or stray spaces are one name."""
    codes, distinct = factorize(np.asarray(column.array))
    spellings = [as_text(value) for value in distinct]
    if blanks and codes.min(initial=0) < 0:
        codes, spellings = np.where(codes < 0, len(spellings), codes), [*spellings, ""]
    if not blanks and (codes.min(initial=0) < 0 or "" in spellings):
        blank = np.isin(codes, [-1, *(i for i, text in enumerate(spellings) if not text)])
        raise InputError(f"the column '{column.name}' is empty in {blank.sum()} rows; fill it in or remove those rows")
    if tidy:
        spellings = tidy_spellings(spellings, np.bincount(codes).tolist())
    names = sorted(set(spellings))
    try:
        names.sort(key=float)
    except ValueError:
        names.sort(key=natural_order)
    position = {name: code for code, name in enumerate(names)}
    return Labels(np.array([position[text] for text in spellings], int)[codes], names)


def natural_order(name: str) -> list[str | float]:
    """A sort key by which d7 comes before d14, and 0.5 µM before 0.75 µM before 10 µM."""
    pieces = _DIGITS.split(name.casefold())
    return [float(piece.replace(",", ".")) if index % 2 else piece for index, piece in enumerate(pieces)]


def as_text(value: object) -> str:
    """Animal 7 is '7', even if a gap in its column made it 7.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def yes_or_no(column: pd.Series) -> np.ndarray:
    """1 for true and 0 for false, however they are held, and NaN for anything else."""
    codes, distinct = pd.factorize(column)
    return np.array([*({"true": 1, "false": 0}.get(str(value).casefold(), np.nan) for value in distinct), np.nan])[
        codes
    ]


def column_of(table: pd.DataFrame, wanted: str) -> str:
    return wanted if wanted in table.columns else find_column(list(table.columns), wanted)


def spelt_as_in(table: pd.DataFrame, design: Design) -> Design:
    """The design, with its columns spelt as the table spells them."""
    if all(name in table.columns for name in design.columns):
        return design
    try:
        animal = [column_of(table, name) for name in design.animal]
    except InputError as error:
        if design.is_tested or design.animal != Design.animal:
            raise InputError(
                f"{error}. The animal is the unit of every test, and cells cannot stand in for animals: add a column "
                "that names each cell's animal, culture or patient, or say which one does with --animal COL"
            ) from error
        animal = list(design.animal)
    roles = ("group", "within", "trend", "repeated", "covariates", "batches", "above", "below")
    spelt = {role: tuple(column_of(table, name) for name in getattr(design, role)) for role in roles}
    return replace(design, animal=tuple(animal), **spelt)  # type: ignore[arg-type]
