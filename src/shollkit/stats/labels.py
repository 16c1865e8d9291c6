"""Columns of names as integer codes, in an order that never depends on the order of the rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import find_column, listing, tidy_spellings
from shollkit.settings.design import Design

_CONTROL_WORDS = frozenset(
    [
        "baseline",
        "cntl",
        "cntrl",
        "con",
        "control",
        "controls",
        "ctl",
        "ctr",
        "ctrl",
        "dmso",
        "mock",
        "naive",
        "pbs",
        "placebo",
        "saline",
        "scr",
        "scramble",
        "scrambled",
        "sham",
        "untreated",
        "veh",
        "vehicle",
        "wildtype",
        "wt",
        "+/+",
    ]
)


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
        first = self.names.index(name)
        codes = np.where(self.codes == first, 0, self.codes + (self.codes < first))
        return Labels(codes, [name, *self.names[:first], *self.names[first + 1 :]])


def read_labels(column: pd.Series, *, tidy: bool = True) -> Labels:
    """Names stay text, and with `tidy`, spellings that differ in letter case or stray spaces are one name."""
    codes, distinct = pd.factorize(np.asarray(column.array))
    spellings = [as_text(value) for value in distinct]
    if codes.min(initial=0) < 0 or "" in spellings:
        blank = np.isin(codes, [-1, *(i for i, text in enumerate(spellings) if not text)])
        raise InputError(f"the column '{column.name}' is empty in {blank.sum()} rows; fill it in or remove those rows")
    if tidy:
        spellings = tidy_spellings(spellings, np.bincount(codes).tolist())
    names = sorted(set(spellings))
    try:
        names.sort(key=float)
    except ValueError:
        names.sort(key=str.casefold)
    position = {name: code for code, name in enumerate(names)}
    return Labels(np.array([position[text] for text in spellings], int)[codes], names)


def as_text(value: object) -> str:
    """Animal 7 is '7', even if a gap in its column made it 7.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def combine(*codes: np.ndarray) -> np.ndarray:
    """A code from 0 for each combination that occurs, in sorted order."""
    combined, bound = np.zeros(len(codes[0]), np.int64), 1
    for column in codes:
        size = int(column.max(initial=0)) + 1
        if bound * size > 2**62:
            combined, bound = combine(combined), len(combined)
        combined, bound = combined * size + column, bound * size
    if bound <= 10 * len(combined):
        return (np.cumsum(np.bincount(combined) > 0) - 1)[combined]
    return np.unique(combined, return_inverse=True)[1]


def one_of_each(codes: np.ndarray) -> np.ndarray:
    """For each code from 0, one row that has it."""
    rows = np.zeros(int(codes.max(initial=-1)) + 1, int)
    rows[codes] = np.arange(len(codes))
    return rows


def strays(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Some rows whose value differs from another row's with the same code; none if each code has one value."""
    return np.flatnonzero(values != values[one_of_each(codes)][codes])


def column_of(table: pd.DataFrame, wanted: str) -> str:
    return wanted if wanted in table.columns else find_column(list(table.columns), wanted)


def spelt_as_in(table: pd.DataFrame, design: Design) -> Design:
    """The design, with its columns spelt as the table spells them."""
    if not design.factors:
        raise InputError(f"say which column holds the groups to compare; the columns are {listing(table.columns, 30)}")
    if all(name in table.columns for name in design.columns):
        return design
    try:
        animal = [column_of(table, name) for name in design.animal]
    except InputError as error:
        raise InputError(
            f"{error}. The animal is the unit of every test, and cells cannot stand in for animals: "
            "add a column that names each cell's animal, or say which one does"
        ) from error
    roles = ("group", "within", "covariates", "batches", "above", "below")
    spelt = {role: tuple(column_of(table, name) for name in getattr(design, role)) for role in roles}
    return replace(design, animal=tuple(animal), **spelt)  # type: ignore[arg-type]


def references(levels: dict[str, list[str]], wanted: Sequence[str]) -> dict[str, str]:
    """Each factor's reference level: the one asked for, else one named like a control, else the first."""
    chosen = {factor: max(names, key=_likeness_to_control) for factor, names in levels.items()}
    for name in wanted:
        key = _key(name)
        found = [(f, x) for f, names in levels.items() for x in names if key in (_key(x), _key(f"{f}={x}"))]
        if not found:
            known = "; ".join(f"{factor} has {listing(names, 20)}" for factor, names in levels.items())
            raise InputError(f"the reference '{name}' is not a level of any factor: {known}")
        chosen.update(found)
    return chosen


def _key(text: str) -> str:
    return "".join(text.split()).casefold()


def _likeness_to_control(name: str) -> int:
    """2 for 'WT' or 'wild type', 1 for 'shCtrl' or '3xSaline', 0 for the rest."""
    if re.sub(r"[\s_-]", "", name).casefold() in _CONTROL_WORDS:
        return 2
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\+/\+", re.sub(r"(?i)wild[\s_-]?type", " wt ", name))
    return int(any(word.casefold() in _CONTROL_WORDS for word in words))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
