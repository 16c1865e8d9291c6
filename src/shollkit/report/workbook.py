"""results.xlsx: every table on a sheet, and two more laid out for pasting into Prism."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from shollkit.report.groups import group_labels
from shollkit.report.tables import DETAIL_TABLES, MAIN_TABLES
from shollkit.report.text.words import Words
from shollkit.stats.analysis import Analysis

# A larger table would take longer to write, and to open, than everything else together.
MOST_VALUES = 1_000_000

PRISM_SHEETS = {
    "Prism nested": "A block per endpoint. In Prism, make a Nested table with {0} subcolumns, and paste a block's "
    "numbers: a column per group, a subcolumn per animal, cells stacked.",
    "Prism XY": "Each animal's mean profile. In Prism, make an XY table with {0} replicates side by side, and paste.",
}

Row = Sequence[Any]


def write_workbook(analysis: Analysis, tables: dict[str, pd.DataFrame], path: Path) -> None:
    animals = _animals_by_group(analysis)
    subcolumns = max(map(len, animals.values()))
    slots = [(group, animal) for group, names in animals.items() for animal, _ in zip_longest(names, range(subcolumns))]
    about = {
        name: Words(analysis).renamed(text.format(subcolumns))
        for name, text in (PRISM_SHEETS | MAIN_TABLES | DETAIL_TABLES).items()
    }
    with Workbook(path, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # so that the same results give the same bytes
        sheets = _Sheets(book)
        contents = [("sheet", "holds"), *((name, about[name]) for name in (*tables, *PRISM_SHEETS))]
        sheets.add("contents", contents, widths=[18, 120])
        for name, table in tables.items():
            sheets.add(name, _table_rows(name, table), widths=[max(11, len(str(column)) + 2) for column in table])
        sheets.add("Prism nested", _nested_rows(analysis, slots), widths=[22], headed=False)
        sheets.add("Prism XY", _profile_rows(analysis, slots), widths=[22], headed=False)


class _Sheets:
    def __init__(self, book: Workbook) -> None:
        self._book, self._bold = book, book.add_format({"bold": True})

    def add(self, name: str, rows: Iterable[Row], widths: list[int], headed: bool = True) -> None:
        """Text is always written as text, so that no name becomes a formula, a link or a date."""
        sheet = self._book.add_worksheet(name)
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
        if headed:
            sheet.freeze_panes(1, 0)
        for index, row in enumerate(rows):
            for column, value in enumerate(row):
                _write(sheet, index, column, value, self._bold if index == 0 or not headed else None)


def _write(sheet: Worksheet, row: int, column: int, value: Any, text_format: Format | None) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float):
        if math.isfinite(value):
            sheet.write_number(row, column, float(f"{value:.12g}"))
    elif isinstance(value, str) and value.startswith("<r>"):  # older XlsxWriters take this for their own XML
        sheet.write_rich_string(row, column, value[0], value[1], value[2:])
    elif not pd.isna(value) and value != "":
        sheet.write_string(row, column, str(value), text_format)


def _table_rows(name: str, table: pd.DataFrame) -> Iterator[Row]:
    if table.size > MOST_VALUES:
        yield [f"With {len(table):,} rows, this table is only in {name}.csv."]
        return
    yield [str(column) for column in table.columns]
    yield from zip(*(column.tolist() for _, column in table.items()), strict=True)


def _animals_by_group(analysis: Analysis) -> dict[str, list[str]]:
    """In the same order in every group, so that an animal with cells in each keeps its subcolumn."""
    groups, animal = group_labels(analysis.cells, analysis.factors).to_numpy(), analysis.layout.animal
    return {
        group: [animal.names[code] for code in np.unique(animal.codes[groups == group])] for group in analysis.groups
    }


def _headings(title: str, slots: list[tuple[str, str | None]]) -> Iterator[Row]:
    groups = [group for group, _ in slots]
    yield [title, *(group if group != before else None for group, before in zip(groups, [None, *groups], strict=False))]
    yield [None, *(animal for _, animal in slots)]


def _nested_rows(analysis: Analysis, slots: list[tuple[str, str | None]]) -> Iterator[Row]:
    cells = analysis.cell_endpoints
    rows_of = cells.groupby([group_labels(cells, analysis.factors), "animal"]).indices
    for endpoint in analysis.endpoint_names:
        values = cells[endpoint].to_numpy()
        yield from _headings(endpoint, slots)
        yield from zip_longest([], *(values[rows_of.get(slot, [])].tolist() for slot in slots))
        yield []


def _profile_rows(analysis: Analysis, slots: list[tuple[str, str | None]]) -> Iterator[Row]:
    means = analysis.animal_means if analysis.layout.has_animals else analysis.group_means.assign(animal="")
    rows_of = means.groupby([group_labels(means, analysis.factors), "animal"]).indices
    values = means["mean"].to_numpy()
    yield from _headings("radius", slots)
    yield from zip_longest(analysis.radii.tolist(), *(values[rows_of.get(slot, [])].tolist() for slot in slots))
