"""Which columns name the animal and the cell, and so which rows make up one profile."""

import re

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import (
    NO,
    YES,
    find_column,
    names_people,
    plain_name,
    tidy_columns,
    usual_column,
    usual_columns,
)
from shollkit.io.sheets.layouts import Rows
from shollkit.io.sheets.numbers import MISSING, is_number, to_numbers
from shollkit.io.sheets.strays import require_no_stray_rows
from shollkit.io.zeros import group_codes
from shollkit.phrases import listing
from shollkit.settings.tables import TableLayout

# Cells are often numbered afresh within each of these.
_CONTAINERS = re.compile(
    r"(original)?(image|file|stack|slice|section|slide|field|fov|coverslip|component|sheet|time)(id|no|name|number)?"
)
_FLAGS = ("cut", "ring_outside")


def labelled(rows: Rows, layout: TableLayout) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """The long table with `cell` and the user's names for its columns, each row's profile, and notes."""
    if not len(rows.radius) or np.isnan(rows.counts).all():
        raise InputError("there are no counts under the header")
    if (rows.counts < 0).any():
        raise InputError(f"row {rows.labels.index[np.argmax(rows.counts < 0)]}: a count is below 0; correct it")
    table, animal, notes = _renamed(rows.labels, layout)
    design = list(dict.fromkeys([*layout.group, *layout.others, *animal]))
    cell = list(layout.cell) or usual_columns([name for name in table if name not in design], "cell")[:1]
    if cell and cell != ["cell"]:
        notes.append(f"Cells were taken from {listing(cell)}.")
    if rows.profile is None:
        table = _filled_within_profiles(table, [*design, *cell], rows.radius)
    notes += tidy_columns(table, dict.fromkeys([*design, *cell]))
    _require_labels(table, [*layout.group, *animal, *(cell if rows.profile is None else ())])

    profile, cell = _profiles(table, design, cell, rows, notes)
    if rows.profile is None:
        require_no_stray_rows(table[list(dict.fromkeys([*design, *cell]))], profile, rows.radius)
    names = _cell_names(table, design, cell, profile)
    table = _with_values_typed(table.drop(columns="cell", errors="ignore"), rows.decimal)
    return table.assign(cell=names, radius=rows.radius, intersections=rows.counts), profile, notes


def yes_or_no(texts: pd.Series) -> np.ndarray:
    """A column of flags as booleans, where empty means no."""
    folded = texts.map({text: text.casefold() for text in texts.unique()})
    if not (known := folded.isin(YES | NO | MISSING)).all():
        row = known.argmin()
        raise InputError(f"row {texts.index[row]}: {texts.name} is '{texts.iloc[row]}'; write true or false")
    return folded.isin(YES).to_numpy()


def _renamed(labels: pd.DataFrame, layout: TableLayout) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The labels under the spellings that the user asked for, the columns that name the animal, and notes."""
    notes, spelt = [], {}
    animal = [name for name in layout.animal if name != "animal"]
    for name in layout.named:
        if name != "animal":
            spelt[name] = find_column(labels, name)
            if f"{spelt[name]} (2)" in labels:
                raise InputError(f"there are two columns named '{spelt[name]}'; rename or delete one")
    if not layout.animal or "animal" in layout.named:
        found = usual_column([name for name in labels if name not in spelt.values()], "animal")
        if found:
            spelt["animal"] = found
            animal.append("animal")
            notes += [f"Animals were taken from '{found}'."] * (found != "animal")
        elif "animal" in (*layout.group, *layout.others, *layout.cell):
            find_column(labels, "animal")
    spelt |= {flag: name for name in labels for flag in _FLAGS if plain_name(name) == plain_name(flag)}
    reserved = {*spelt, *spelt.values(), "radius", "intersections"}
    columns = {name: labels[source] for name, source in spelt.items()}
    columns |= {
        name: labels[name] for name in labels if name not in reserved or (names_people(name) and name not in columns)
    }
    return pd.DataFrame({name: column.to_numpy() for name, column in columns.items()}, labels.index), animal, notes


def _filled_within_profiles(table: pd.DataFrame, names: list[str], radius: np.ndarray) -> pd.DataFrame:
    """Labels written only on a profile's first row hold for as long as its radii rise."""
    blank = (table[names] == "").to_numpy()
    continues = blank.all(axis=1) & (np.diff(radius, prepend=np.inf) > 0)
    if not names or not continues.any():
        return table
    source = np.maximum.accumulate(np.where(continues, 0, np.arange(len(table))))
    return table.assign(**{name: table[name].to_numpy()[source] for name in names})


def _require_labels(table: pd.DataFrame, names: list[str]) -> None:
    for name in names:
        if (blank := (table[name] == "").to_numpy()).any():
            raise InputError(f"row {table.index[blank.argmax()]} has no {name}; fill it in on every row")


def _profiles(
    table: pd.DataFrame, design: list[str], cell: list[str], rows: Rows, notes: list[str]
) -> tuple[np.ndarray, list[str]]:
    """Each row's profile, and the columns that name it."""
    profile = group_codes(table, design + cell)
    containers = [name for name in table if name not in design + cell and _CONTAINERS.fullmatch(plain_name(name))]
    for name in containers:
        finer = group_codes(table, [*design, name, *cell])
        if finer.max() > profile.max() and _first_repeat(profile, rows.radius):
            notes.append(f"Cells with the same name were told apart by '{name}'.")
            profile, cell = finer, [name, *cell]
    if (repeat := _first_repeat(profile, rows.radius)) is None:
        return (profile if rows.profile is None else rows.profile), cell
    splitting = [name for name in table if name not in design + cell and _tells_apart(table[name], profile, rows)]
    if not splitting and rows.profile is not None and (not cell or (table[cell] == "").any(axis=None)):
        return rows.profile, []
    if not splitting and not cell and (blocks := _blocks(profile, rows.radius)) is not None:
        notes.append("No column names the cells, so a new cell begins wherever the radii start again.")
        return blocks, []
    if not cell and len(splitting) == 1 and rows.profile is not None:
        notes.append(f"Cells were taken from '{splitting[0]}'.")
        return rows.profile, splitting
    first, second = table.index[repeat[0]], table.index[repeat[1]]
    who = ", ".join(f"{name} {table[name].iloc[repeat[0]]}" for name in design + cell) or "one cell"
    where = f"rows {first} and {second}" if first != second else "two columns"
    way_out = "give each cell a name of its own, or delete the repeat"
    if splitting:
        way_out = f"say what {listing(splitting[:3])} is, with --cell (which can be repeated), --animal or --within"
    raise InputError(f"{where} both hold {who} at radius {rows.radius[repeat[0]]:g}; {way_out}")


def _first_repeat(profile: np.ndarray, radius: np.ndarray) -> tuple[int, int] | None:
    """Two rows that hold one profile at one radius."""
    repeated = pd.DataFrame({"profile": profile, "radius": radius}).duplicated().to_numpy()
    if not repeated.any():
        return None
    second = int(repeated.argmax())
    return int(np.argmax((profile == profile[second]) & (radius == radius[second]))), second


def _tells_apart(labels: pd.Series, profile: np.ndarray, rows: Rows) -> bool:
    """Whether a column of labels, as opposed to measurements, separates the repeated rows."""
    codes = pd.factorize(labels.to_numpy())[0]
    finer = profile * (codes.max() + 1) + codes
    return 2 * len(np.unique(finer)) <= len(finer) and _first_repeat(finer, rows.radius) is None


def _blocks(profile: np.ndarray, radius: np.ndarray) -> np.ndarray | None:
    """Runs of rising radii that all start at the same one, as exports pasted below each other are."""
    starts = (np.diff(radius, prepend=np.inf) <= 0) | (np.diff(profile, prepend=-1) != 0)
    return starts.cumsum() - 1 if np.ptp(radius[starts]) == 0 and starts.mean() < 0.6 else None


def _cell_names(table: pd.DataFrame, design: list[str], cell: list[str], profile: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(profile, return_index=True, return_inverse=True)
    cells = table.iloc[first]
    if cell:
        names = ["/".join(parts) for parts in cells[cell].to_numpy().tolist()]
    else:
        owner = pd.Series(group_codes(cells, design))
        names = [str(number + 1) for number in owner.groupby(owner).cumcount()]
    return np.array(names, object)[inverse]


def _with_values_typed(table: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """Flags as booleans. Other columns stay text, but numbers in them get decimal points."""
    for name in table:
        if name in _FLAGS:
            table[name] = yes_or_no(table[name])
        elif decimal in (",", ";") and name not in ("animal", "cell"):
            values = [text for text in table[name].unique() if text.casefold() not in MISSING]
            if any("," in text for text in values) and all(map(is_number, values)):
                numbers = to_numbers(table[name], decimal, f"{name} value")
                table[name] = np.where(np.isnan(numbers), "", numbers.astype(str))
    return table
