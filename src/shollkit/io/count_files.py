"""One file of counts as rows: which of its sheets hold counts, and in which layout."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shollkit.errors import InputError, naming
from shollkit.io.columns import matching_columns, plain_name
from shollkit.io.formats import kind_of
from shollkit.io.sheets.explorer import whole_cell
from shollkit.io.sheets.grids import Grid, read_grids
from shollkit.io.sheets.layouts import NoCounts as NoCounts
from shollkit.io.sheets.layouts import Rows, long_rows, prism_rows, wide_rows
from shollkit.io.tables import sheets_named
from shollkit.phrases import listing
from shollkit.settings.tables import TableLayout


def file_rows(path: Path, layout: TableLayout) -> Rows:
    """The counts of a file. `NoCounts` says that it is sound, but holds something else."""
    if kind_of(path) in ("reconstruction", "image"):
        raise InputError("this is not a table of counts; count it with `shollkit profile` or `shollkit run`")
    grids = sheets_named(read_grids(path), layout.sheet)
    refusals: list[NoCounts] = []
    # Named columns are the surest sign, so a sheet that has them wins over a sheet of summaries beside it.
    for layouts in ((long_rows,), (wide_rows, prism_rows)):
        tried = ((grid.name, _sheet_rows(read, grid, layout, refusals)) for grid in grids for read in layouts)
        found = {name: rows for name, rows in tried if rows}
        if found:
            return _one_table(found, layout, several=len(grids) > 1)
    raise refusals[0] if refusals and len(grids) == 1 else NoCounts(_why_no_counts(grids, layout))


def export_rows(path: Path, layout: TableLayout) -> Rows:
    """`file_rows` for a file that merely lies in a folder, where any table of numbers must not pass for counts."""
    rows = file_rows(path, layout)
    if not rows.radii_are_named and (np.nan_to_num(rows.counts) % 1).any():
        raise NoCounts("no column is named as the radius, and the numbers are not whole; name its first column radius")
    return rows


def _sheet_rows(read: Any, grid: Grid, layout: TableLayout, refusals: list[NoCounts]) -> Rows | None:
    with naming(f"sheet '{grid.name}'") if grid.name else nullcontext():
        try:
            return read(grid, layout)
        except NoCounts as error:
            refusals.append(error)
            return None


def _one_table(found: dict[str, Rows], layout: TableLayout, *, several: bool) -> Rows:
    """The one sheet with counts, or all of them where they hold different cells."""
    by_sheet = "sheet" in map(plain_name, layout.named)
    if len(found) == 1 and not by_sheet:
        [(name, rows)] = found.items()
        rows.notes[:0] = [f"The counts are on sheet '{name}'."] * several
        return rows
    if not by_sheet and (cell := whole_cell(found)):
        return cell
    parts = list(found.values())
    if not by_sheet and not _hold_different_cells(parts, layout):
        raise InputError(
            f"the sheets {listing(found)} all hold counts; choose one with --sheet, or say what the sheets "
            "stand for with --group sheet, --animal sheet or --cell sheet"
        )
    rows = stacked([replace(rows, labels=rows.labels.assign(sheet=name)) for name, rows in found.items()])
    rows.notes.insert(0, f"The counts are on sheets {listing(found)}.")
    return rows


def _hold_different_cells(parts: list[Rows], layout: TableLayout) -> bool:
    """Whether sheets with the same columns each have groups of their own."""
    columns = list(parts[0].labels)
    groups = [match for name in layout.group for match in matching_columns(columns, name)]
    if not groups or any(list(part.labels) != columns for part in parts):
        return False
    levels = pd.concat([part.labels[groups].drop_duplicates() for part in parts])
    return not levels.map(str.casefold).duplicated().any()


def stacked(parts: list[Rows]) -> Rows:
    """Several tables' rows, one below the other."""
    profile = None
    own = [part.profile for part in parts if part.profile is not None]
    if len(own) == len(parts):
        offsets = np.cumsum([0, *(numbers.max(initial=0) + 1 for numbers in own)])
        profile = np.concatenate([numbers + offset for numbers, offset in zip(own, offsets, strict=False)])
    return Rows(
        pd.concat([part.labels for part in parts]).fillna(""),
        np.concatenate([part.radius for part in parts]),
        np.concatenate([part.counts for part in parts]),
        list(dict.fromkeys(note for part in parts for note in part.notes)),
        profile,
        parts[0].decimal,
    )


def _why_no_counts(grids: list[Grid], layout: TableLayout) -> str:
    if len(grids) > 1:
        return (
            f"none of the sheets ({listing(grid.name for grid in grids)}) holds Sholl intersections by radius; export "
            "the Sholl analysis itself, or name its columns with --radius and --intersections"
        )
    top = grids[0].cells.iloc[:20]
    header = [name for name in top.iloc[int((top != "").sum(axis=1).argmax())] if name]
    absent = [name for name in (layout.radius, layout.intersections) if name and not matching_columns(header, name)]
    problem = f"there is no column {listing(absent)}" if absent else "no columns of radii and intersections were found"
    return f"{problem} among {listing(header, 20)}; name them with --radius and --intersections"
