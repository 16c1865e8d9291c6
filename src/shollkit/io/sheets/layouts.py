"""The layouts that counts come in: a row per count, a column per radius, or a column per cell."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import find_column, is_summary, matching_columns, plain_name, usual_column, usual_columns
from shollkit.io.sheets.grids import Grid
from shollkit.io.sheets.headers import find_row, fullest_row, under_header
from shollkit.io.sheets.headings import heading_labels
from shollkit.io.sheets.numbers import MISSING, is_number, number, to_numbers
from shollkit.io.units import RADIUS_UNIT, means_pixels, microns_per, unit_in
from shollkit.phrases import listing
from shollkit.settings.tables import TableLayout

# 10, "10 µm", "r10", R's "X10.um" and "Intersections at 10".
_RADIUS_HEADING = re.compile(
    r"(?i)(?:(?:sholl|inters\w*|crossings|counts?|radius|ring|shell|dist\w*|at|r|d|x|n|um)[\s._=:-]*){0,3}"
    rf"(?P<radius>\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)[\s._(\[]*{RADIUS_UNIT}?[)\].]?"
)
_ABOUT_RADII = re.compile(
    rf"(?i)(all |sholl )?(radi(us|i)|distances?|units?)\b|(x|in)?\W*(?!(?-i:[nm]M)){RADIUS_UNIT}\W*$"
)
# Columns of lengths, areas and the like, as in Neurolucida Explorer's "Order 2(µm)", are no cells.
_OTHER_MEASURE = re.compile(
    r"(?i).*[(\[]\s*[uµμ]m\W?[²³23]?\s*[)\]]|(branch )?order \d+|(total )?(length|s?area|volume|nodes|endings|spines)"
)
_FIJI_MEASURE = re.compile(
    r"(?i)area|length|volume|label|stddev|intden|perim\.|circ\.|feret|[xyz]m?|# .+|skeleton id|.*branch length"
)


class NoCounts(InputError):
    """A table that holds something other than Sholl counts."""


@dataclass
class Rows:
    """A row per count. The labels' index holds the rows' numbers in the file."""

    labels: pd.DataFrame
    radius: np.ndarray
    counts: np.ndarray
    notes: list[str] = field(default_factory=list)
    profile: np.ndarray | None = None  # which rows are one profile, where the layout shows it
    decimal: str | None = None
    by_column: bool = False  # each profile was a column, as in Prism
    radii_are_named: bool = True  # or else only their rising shows what they are
    axon: np.ndarray | None = None  # the axon's share of the counts, where the file keeps it apart


def long_rows(grid: Grid, layout: TableLayout) -> Rows | None:
    """A column of radii and a column of counts, as Fiji, Imaris and Neurolucida Explorer also write."""
    position = find_row(grid, lambda row: _candidates(row, "radius", layout) and _count_columns(row, layout))
    if position is None:
        return None
    header = grid.cells.iloc[position].tolist()
    radii, counts = _candidates(header, "radius", layout), _count_columns(header, layout)
    if len(radii) == 1 and len(counts) > 1 and len(set(counts)) == 1:
        return None  # "Intersections" stands over each cell's column
    if len(set(radii)) < len(radii):
        raise InputError("several tables stand side by side; keep one column of radii, or put them below each other")
    table = under_header(grid, position)
    radius_name = find_column(table, layout.radius) if layout.radius else str(usual_column(table, "radius"))
    if layout.intersections:
        count_name = find_column(table, layout.intersections)
    elif not (count_name := usual_column(table, "intersections") or ""):
        table, count_name = _sholl_statistic(table)
    table = table[
        ~_summaries(table, [radius_name]) & ((table[radius_name] != "") | (table[count_name] != "")).to_numpy()
    ]
    radius = _radii(table[radius_name], grid, layout, radius_name)
    values = to_numbers(table[count_name], grid.decimal, "count")
    notes = [f"Radii were taken from '{radius_name}' and counts from '{count_name}'."]
    usual = (radius_name, count_name) == ("radius", "intersections")
    return Rows(table.drop(columns=[radius_name, count_name]), radius, values, notes * (not usual), None, grid.decimal)


def wide_rows(grid: Grid, layout: TableLayout) -> Rows | None:
    """A row per cell, and a column per radius."""
    position = find_row(grid, _has_radius_headings)
    if position is None or position > fullest_row(grid) or _radius_column(grid, layout) is not None:
        return None
    table = under_header(grid, position)
    table = table[~_summaries(table, [])]
    headings = {name: found["radius"] for name in table if (found := _radius_heading(name))}
    _require_all_radii(table, list(headings))
    radius = to_numbers(
        pd.Series(headings.values(), [grid.cells.index[position]] * len(headings)), grid.decimal, "radius"
    )
    radius = radius * _microns(next(iter(headings)), layout)
    counts = np.column_stack([to_numbers(table[name], grid.decimal, f"count at {name}") for name in headings])
    labels = table[[name for name in table if name not in headings and not is_summary(name)]]
    return _melted(labels, radius, counts, [f"Each row was read as a cell, with counts at {len(headings)} radii."])


def prism_rows(grid: Grid, layout: TableLayout) -> Rows | None:
    """A column of radii, then a column per cell under rows of headings, as in GraphPad Prism."""
    if (found := _radius_column(grid, layout)) is None:
        return None
    start, column = found
    above, body = grid.cells.iloc[:start], grid.cells.iloc[start:]
    body = body[~body[column].map(is_summary).to_numpy(bool) & (body.iloc[:, column:] != "").any(axis=1).to_numpy()]
    body = body[(body.iloc[:, column + 1 :] != "").any(axis=1) | body[column].map(is_number)]
    lowest = [text for text in above.iloc[-1:, column + 1 :].to_numpy().ravel() if text]
    # With no name above them, 1, 2, 3 may only number the rows, as in Fiji's Results.
    is_named = bool(_candidates(list(above[column]), "radius", layout))
    is_results = not is_named and any(map(_FIJI_MEASURE.fullmatch, lowest))
    if is_results or (lowest and all(map(_OTHER_MEASURE.fullmatch, lowest))):
        raise NoCounts(f"the columns {listing(lowest, 3)} are not intersections; export the Sholl table that has those")
    labels, notes = heading_labels(above, column, layout)
    labels = labels[[any(map(is_number, body[position].unique())) for position in labels.index]]
    if not len(labels):
        return None
    # The same column holds titles and the names of the rows of headings, where nM and mM are concentrations.
    headings = [text for text in above[column] if _candidates([text], "radius", layout) or _ABOUT_RADII.match(text)]
    radius = _radii(body[column], grid, layout, " ".join(headings))
    counts = np.array([to_numbers(body[position], grid.decimal, "count") for position in labels.index])
    rows = _melted(labels, radius, counts, [f"Each of {len(labels)} columns was read as a cell.", *notes])
    rows.by_column, rows.radii_are_named = True, is_named
    rows.labels.index = pd.Index(np.tile(body.index, len(labels)))[_before_blank_tails(counts).ravel()]
    return rows


def _candidates(row: list[str], role: str, layout: TableLayout) -> list[str]:
    given = getattr(layout, role)
    return matching_columns(row, given) if given else usual_columns(row, role)


def _count_columns(row: list[str], layout: TableLayout) -> list[str]:
    names = {plain_name(name) for name in row}
    counts = _candidates(row, "intersections", layout)
    if not layout.intersections and "sem" in names and [plain_name(name) for name in counts] == ["n"]:
        return []  # the N of a summary
    return counts or (["Value"] if {"variable", "value"} <= names else [])


def _sholl_statistic(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Imaris's "Detailed" export has every statistic in one column, and its name in another."""
    variable = find_column(table, "Variable")
    is_sholl = table[variable].isin(usual_columns(table[variable].unique(), "intersections"))
    if not is_sholl.any():
        raise NoCounts("the export has no 'Filament No. Sholl Intersections'; turn it on in Imaris's statistics")
    return table[is_sholl].drop(columns=variable), find_column(table, "Value")


def _radius_heading(name: str) -> re.Match[str] | None:
    return _RADIUS_HEADING.fullmatch(unicodedata.normalize("NFKC", name))


def _require_all_radii(table: pd.DataFrame, radii: list[str]) -> None:
    """A column of numbers among or beside the radii, with a heading that is no name, would be lost as a label."""
    names = list(table)
    for name in names[max(names.index(radii[0]) - 1, 1) : names.index(radii[-1]) + 2]:
        if name in radii or not all(is_number(text) for text in table[name].unique() if text):
            continue
        if re.sub(r" \(\d+\)$", "", name) in radii:
            raise InputError(f"the radius of column '{name}' is there twice; keep one column for each radius")
        is_among = names.index(radii[0]) < names.index(name) < names.index(radii[-1])
        if is_among or name.casefold() in MISSING or re.search(r"^#\w|^inf$|\s\d[\d.,]*$", name):
            raise InputError(f"the heading '{name}' stands with the radii but is not one; correct it, or move it away")


def _has_radius_headings(row: list[str]) -> bool:
    radii = [found["radius"] for name in row if (found := _radius_heading(name))]
    values = [float(radius.replace(",", ".")) for radius in radii]
    has_names = any(name and not is_number(name) and name.casefold() not in MISSING for name in row) or not row[0]
    # A few columns headed 0, 1, 2 among many others count something else, such as branch orders.
    are_orders = max(values, default=0) <= len(values) < sum(map(bool, row)) / 2
    return has_names and len(set(values)) >= 2 and not are_orders and _could_be_radii(values)


def _could_be_radii(values: list[float]) -> bool:
    """Radii run one way, or are evenly spaced if they are out of order. A row of measurements does neither."""
    steps, gaps = np.sign(np.diff(values)), np.diff(np.sort(values))
    is_even = np.median(gaps) > 0 and np.isclose(gaps, np.median(gaps), rtol=0.02).mean() >= 0.7
    return len(values) < 6 or abs(steps.mean()) >= 0.5 or bool(is_even)


def _radius_column(grid: Grid, layout: TableLayout) -> tuple[int, int] | None:
    """The first row and the column of rising radii, under a usual name for them, or in front under no name."""
    top = grid.cells.iloc[:100]
    for column in top.columns[:5]:
        texts = [re.sub(rf"(?i)\s*{RADIUS_UNIT}$", "", text) for text in top[column]]
        start = next((position for position, text in enumerate(texts) if is_number(text)), len(texts))
        above = texts[:start]
        if not _candidates(list(top[column].iloc[:start]), "radius", layout):
            is_corner = not above or above[-1].casefold() in ("", "x")
            if column or layout.radius or not is_corner or (above and _has_rising_numbers(top.iloc[start - 1])):
                continue
        values = [number(text, grid.decimal or ".") for text in texts[start:] if is_number(text)]
        if len(values) >= 2 and (np.diff(values) > 0).all() and column < top.shape[1] - 1:
            return start, column
    return None


def _has_rising_numbers(row: pd.Series) -> bool:
    """Headings such as 10, 20, 30 are radii; 1, 2, 3 could as well number the cells."""
    values = [float(text) for text in row if text.isdecimal() and len(text) < 16]
    return len(values) >= 2 and len(values) == (row != "").sum() and bool((np.diff(values) > 1).all())


def _radii(texts: pd.Series, grid: Grid, layout: TableLayout, heading: str) -> np.ndarray:
    bare = {text: re.sub(r"(?i)\s*([uµμ]m|microns?)$", "", text) for text in texts.unique()}
    radius = to_numbers(texts.map(bare), grid.decimal, "radius")
    if not (radius >= 0).all():
        raise InputError(f"row {texts.index[np.argmin(radius >= 0)]}: the radius is missing or below 0; correct it")
    return radius * _microns(heading, layout)


def _microns(heading: str, layout: TableLayout) -> float:
    """µm per unit of the radii, by the unit in their heading."""
    if layout.scale:
        return layout.scale
    unit = unit_in(heading)
    if not unit and usual_columns([heading], "radius"):  # a usual name may run into its unit, as in RadiusPx
        unit = unit_in(re.sub(rf"{RADIUS_UNIT}$", r" \g<0>", plain_name(heading)))
    if means_pixels(unit):
        raise InputError("the radii are in pixels; give the pixel size in µm with --scale")
    return microns_per(unit) or 1.0


def _summaries(table: pd.DataFrame, names: list[str]) -> np.ndarray:
    """The rows of means and totals: such a word stands in place of a radius, cell or animal, or these are empty."""
    names = [*names, *usual_columns(table, "animal"), *usual_columns(table, "cell")] or list(table)[:1]
    found, unnamed = np.zeros(len(table), bool), (table[names] == "").to_numpy().any(axis=1)
    for name, texts in table.items():
        rows = texts if name in names else texts[unnamed]
        words = [text for text in rows.unique() if text[:1].isalpha() and is_summary(text)]
        found |= texts.isin(words).to_numpy() & (unnamed | (name in names)) if words else False
    # Where every row says "mean", each animal's mean profile is the data.
    return found & ~found.all()


def _melted(labels: pd.DataFrame, radius: np.ndarray, counts: np.ndarray, notes: list[str]) -> Rows:
    """A matrix of cells by radii as rows. The blanks after a profile's last count are left out: it has ended."""
    order = np.argsort(radius, kind="stable")
    radius, counts = radius[order], counts[:, order]
    cell, ring = np.nonzero(_before_blank_tails(counts))
    return Rows(labels.iloc[cell], radius[ring], counts[cell, ring], notes, cell)


def _before_blank_tails(counts: np.ndarray) -> np.ndarray:
    return np.logical_or.accumulate(~np.isnan(counts[:, ::-1]), axis=1)[:, ::-1]
