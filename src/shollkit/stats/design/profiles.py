"""A long table of counts as a matrix of cells by radii."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.zeros import fill_zeros
from shollkit.phrases import listing
from shollkit.settings.design import Design
from shollkit.stats.codes import combine, one_of_each, strays
from shollkit.stats.design.compartments import by_compartment
from shollkit.stats.design.labels import Labels, column_of, read_labels, yes_or_no
from shollkit.stats.design.layout import Layout
from shollkit.stats.design.refusals import check_layout

_YES, _NO = {"true", "yes", "y", "1", "1.0"}, {"false", "no", "n", "0", "0.0", ""}


@dataclass(frozen=True)
class Profiles:
    layout: Layout
    radii: np.ndarray
    values: np.ndarray  # (cells, radii), NaN where missing
    cut: np.ndarray  # (cells, radii): the count is only a lower bound
    outside: np.ndarray | None  # (cells, radii): the ring leaves the image, if that is known
    table: pd.DataFrame
    rows: np.ndarray  # (cells, radii): the row of `table`, or -1

    @property
    def names(self) -> Labels:
        return self.layout.labels["cell"]

    def without(self, left_out: np.ndarray) -> "Profiles":
        kept = np.flatnonzero(~left_out)
        layout = self.layout.take(kept)
        layout = replace(layout, design=replace(layout.design, spread="pooled" if self.layout.is_pooled else "own"))
        check_layout(layout)
        return replace(self._part(kept), layout=layout)

    def at(self, radii: np.ndarray | slice) -> "Profiles":
        return replace(self._part((slice(None), radii)), radii=self.radii[radii])

    def _part(self, index: np.ndarray | tuple[slice, np.ndarray | slice]) -> "Profiles":
        outside = None if self.outside is None else self.outside[index]
        return replace(self, values=self.values[index], cut=self.cut[index], outside=outside, rows=self.rows[index])

    @cached_property
    def identity(self) -> dict[str, np.ndarray]:
        """The columns that name each cell."""
        layout = self.layout
        columns = {name: layout.labels[name].text for name in layout.design.columns if name != "animal"}
        factors = {factor: columns.pop(factor) for factor in layout.levels}
        return factors | {"animal": layout.animal.text, "cell": self.names.text} | columns

    @cached_property
    def full_names(self) -> list[str]:
        """Each cell as 'animal/cell', with what else it takes to tell them apart."""
        design = self.layout.design
        parts = [self.identity[name] for name in ("animal", *design.varying, *design.below, "cell")]
        return ["/".join(filter(None, words)) for words in zip(*parts, strict=True)]

    def matrix(self, column: str) -> np.ndarray:
        """(cells, radii): any column of numbers."""
        return _matrix(self.table[column], self.rows)

    def long(self) -> pd.DataFrame:
        """The table again, in order, with tidy names and the zeros of ended profiles."""
        cells, radii = np.nonzero(self.rows >= 0)
        columns = {name: values[cells] for name, values in self.identity.items()}
        ordered = self.table.take(self.rows[cells, radii]).reset_index(drop=True)
        tidy = ordered.assign(**columns).assign(radius=self.radii[radii], cut=self.cut[cells, radii])
        first = [*self.layout.levels, "animal", "cell", "radius", "intersections", "cut"]
        return tidy[list(dict.fromkeys([*(name for name in first if name in tidy), *tidy.columns]))]


def read_profiles(table: pd.DataFrame, design: Design, response: str) -> Profiles:
    if not isinstance(table, pd.DataFrame):
        raise InputError("the statistics need a DataFrame; read a file of counts with shollkit.read_counts")
    if not table.columns.is_unique:
        raise InputError(f"two columns are named {listing(table.columns[table.columns.duplicated()])}; rename one")
    table = _with_standard_names(table, response)
    if design.compartments:
        table, design = by_compartment(table, design, response)
    own = ("cell", "radius", "intersections", "cut", response)
    if taken := [name for name in design.columns if name.strip().casefold() in own]:
        raise InputError(
            f"'{taken[0]}' cannot be part of the design, as it belongs to the profiles; name another column"
        )
    if "animal" in design.columns and "animal" not in design.animal:
        raise InputError(
            f"the results call the unit 'animal', so that column cannot have another role. If each {design.animal[-1]} "
            f"comes from one animal, make the animal the unit, and name '{design.animal[-1]}' under below"
        )
    radius = numbers(table["radius"])
    if np.isnan(radius).any():
        table = table.dropna(how="all")
        radius = numbers(table["radius"])
    if not len(table):
        raise InputError("the table has no rows")
    if not (radius >= 0).all():
        raise InputError("the column 'radius' has an empty or negative value; every row needs a radius in µm")

    by_row, names = Layout.read(table, design), read_labels(table["cell"], tidy=False)
    design, labels = by_row.design, by_row.labels | {"cell": names}
    keys = list(dict.fromkeys([*design.factors, *design.varying, *design.animal, *design.above, *design.below]))
    cell = combine(*(labels[name].codes for name in keys), names.codes)
    first_rows = one_of_each(cell)
    for name in (*design.trend, *design.covariates, *design.batches):
        if len(odd := strays(labels[name].codes, cell)):
            way_out = (
                f"if cells were measured again, add --repeated {name}; if only their names restart, --within {name}"
            )
            way_out = way_out if name in design.trend else "a covariate has one value for a cell"
            raise InputError(f"'{name}' changes along cell {names.text[odd[0]]}; {way_out}")
    layout = Layout(design, labels).take(first_rows)
    check_layout(layout)
    if design.is_tested and "is_3d" in table.columns and {0, 1} <= set(yes_or_no(table["is_3d"])):
        raise InputError(
            "2D and 3D cells are mixed, and spheres cross a cell otherwise than circles do; count them all flat "
            "(--project), or test each kind apart"
        )

    radii, ring = _rings(radius)
    _refuse_repeats(combine(cell, ring), layout, cell, radius)
    if len(table) < len(first_rows) * len(radii):
        # Some profiles end early. The filled table is read as it is, though its cells may still start late.
        tidy = table.assign(**{name: labels[name].text for name in labels}).assign(radius=radii[ring])
        table = fill_zeros(tidy.assign(_cell=cell), [*keys, "cell"])
        cell = table.pop("_cell").to_numpy(int)
        radii, ring = _rings(numbers(table["radius"]))
    rows = np.full((len(first_rows), len(radii)), -1)
    rows[cell, ring] = np.arange(len(table))

    values = _matrix(table[response], rows)
    if response == "intersections" and (values < 0).any():
        raise InputError("the column 'intersections' has negative values, which no count can be")
    cut, outside = (_from_first_true(table, name, rows) for name in ("cut", "ring_outside"))
    cut = np.zeros(rows.shape, bool) if cut is None else cut
    return Profiles(layout, radii, values, cut, outside, table, rows)


def _with_standard_names(table: pd.DataFrame, response: str) -> pd.DataFrame:
    spelt = {column_of(table, name): name for name in ("cell", "radius", response) if name not in table.columns}
    if "cut" not in table.columns:
        spelt |= {name: "cut" for name in table.columns if str(name).strip().casefold() == "cut"}
    return table.rename(columns=spelt) if spelt else table


def numbers(column: pd.Series) -> np.ndarray:
    """Floats, with NaN for an empty value."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub":
        return np.asarray(column.array, float)
    if column.dtype.kind not in "iufb":
        text = column.astype("string").str.strip().fillna("")
        parsed = pd.to_numeric(text, errors="coerce")
        if (bad := parsed.isna() & (text != "")).any():
            raise InputError(f"the column '{column.name}' must hold numbers, but it has {text[bad].iloc[0]!r}")
        column = parsed
    values = column.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError(f"the column '{column.name}' has an infinite value; correct it or leave it empty")
    return values


def _matrix(column: pd.Series, rows: np.ndarray) -> np.ndarray:
    return np.where(rows >= 0, numbers(column)[rows], np.nan)


def _rings(radius: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct radii, and each row's place among them. 0.3 and 0.1 + 0.2 are one radius."""
    codes, distinct = pd.factorize(radius)
    radii, place = np.unique(distinct.round(9), return_inverse=True)
    return radii, place[codes]


def _refuse_repeats(place: np.ndarray, layout: Layout, cell: np.ndarray, radius: np.ndarray) -> None:
    if place.max() + 1 < len(place):
        row = one_of_each(place)[np.bincount(place).argmax()]
        whose = f" of {layout.noun} {layout.animal.text[cell[row]]}" if layout.has_animals else ""
        raise InputError(
            f"cell {layout.labels['cell'].text[cell[row]]}{whose} has more than one row at radius {radius[row]:g}. "
            "Remove the duplicates; or, if cell names restart in each image or slice, name that column under below; "
            "or, if the cells were measured again, name the column of times or parts under repeated"
        )


def _from_first_true(table: pd.DataFrame, name: str, rows: np.ndarray) -> np.ndarray | None:
    """A column of yes or no as a matrix. What is true of a cell at one radius stays true further out."""
    if name not in table.columns:
        return None
    codes, distinct = pd.factorize(table[name])
    words = [str(value).strip().casefold() for value in distinct]
    if unknown := sorted(set(words) - _YES - _NO):
        raise InputError(f"the column '{name}' must hold true or false, but it has {unknown[0]!r}")
    flags = np.array([*(word in _YES for word in words), False])[codes]
    return np.logical_or.accumulate(flags[rows] & (rows >= 0), axis=1)
