"""Tables of Sholl counts, in any layout, to one long table."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shollkit.errors import InputError, naming
from shollkit.io.columns import matching_columns, plain_name, usual_columns
from shollkit.io.count_files import NoCounts, file_rows
from shollkit.io.exclusions import exclusions
from shollkit.io.exports import joined_exports
from shollkit.io.formats import kind_by_name, without_suffix
from shollkit.io.label_sheet import LabelSheet
from shollkit.io.name_patterns import NamePattern, Split
from shollkit.io.sample_sheet import is_sample_sheet, read_sheet, unlisted_files
from shollkit.io.sheets.ends import settle_ends
from shollkit.io.sheets.grids import read_grids
from shollkit.io.sheets.labels import labelled
from shollkit.io.sheets.layouts import Rows
from shollkit.io.study_files import SHEET_NAME
from shollkit.io.zeros import group_codes
from shollkit.phrases import counted, listing
from shollkit.settings.tables import TableLayout

EACH_COLUMN = "column"  # as the animal: each column of counts is one animal's mean


def read_counts(path: str | Path, layout: TableLayout | None = None, **overrides: Any) -> pd.DataFrame:
    """Read a table of counts, or a folder of exports with its sample sheet. The keywords are those of `TableLayout`.

    The result has a row per cell and radius: `cell`, `radius`, `intersections`, `animal` and `cut` where the table has
    them, and its other columns as text. After a profile's end the count is 0.
    `attrs["notes"]` holds sentences on how the table was understood.
    """
    path, layout = Path(path), replace(layout or TableLayout(), **overrides)
    labels = LabelSheet(Path(layout.labels), layout.named) if layout.labels else None
    with naming(path):
        pattern = NamePattern(layout.names) if layout.names else None
        later = [*(labels.columns if labels else ()), *(pattern.columns if pattern else ())]
        rows = _rows(
            path, replace(layout, group=tuple(name for name in layout.group if not matching_columns(later, name)))
        )
        if pattern:
            _split_names(rows, pattern)
        return _long_table(rows, layout, labels, is_folder=path.is_dir())


def read_exports(folder: Path, sheet: pd.DataFrame, layout: TableLayout) -> pd.DataFrame:
    """`read_counts` for a folder whose sample sheet has been read or drafted already."""
    with naming(folder):
        return _long_table(joined_exports(folder, sheet, layout), layout, None, is_folder=True)


def _rows(path: Path, layout: TableLayout) -> Rows:
    sheet_path = path / SHEET_NAME if path.is_dir() else path
    if not path.is_dir():
        try:
            return file_rows(path, layout)
        except NoCounts:
            grid = read_grids(path)[0]
            if not is_sample_sheet(grid) or not grid.cells.map(kind_by_name).eq("table").any(axis=None):
                raise
    elif not sheet_path.is_file():
        raise InputError(f"there is no {SHEET_NAME} in the folder; draft one with `shollkit init`")
    sheet = read_sheet(sheet_path, layout.named)
    rows = joined_exports(sheet_path.parent, sheet.table, layout)
    rows.notes += sheet.notes
    if unlisted := [file for file in unlisted_files(sheet_path.parent, sheet.table) if file != sheet_path.name]:
        rows.notes.append(f"These files have no row in the sample sheet: {listing(unlisted, len(unlisted))}.")
    return rows


def _long_table(rows: Rows, layout: TableLayout, labels: LabelSheet | None, *, is_folder: bool) -> pd.DataFrame:
    if layout.animal == (EACH_COLUMN,) and not matching_columns(list(rows.labels), EACH_COLUMN):
        _name_columns_as_animals(rows, layout, has_sheet=labels is not None)
        layout = replace(layout, animal="animal", cell=())
    elif layout.group and layout.animal == ("animal",) and not labels and _has_unnamed_columns(rows):
        raise InputError(
            "nothing says which animal each column is from, and the tests count animals. If each column is one "
            "animal's mean, add --animal column; if it is a cell, add a row of headings that names its animal"
        )
    if labels:
        joined = labels.join(rows.labels, np.array([reason is None for reason in _excluded(rows.labels)]))
        if joined.unlabelled:
            raise InputError(joined.mismatch(labels.name))
        rows.labels, rows.notes = joined.table, rows.notes + joined.notes
        rows = _without(rows, ~joined.matched & np.array([bool(reason) for reason in _excluded(rows.labels)]))
    # Where nothing is tested, a folder's files need not all have an animal.
    if not layout.group and "animal" in rows.labels and not (all if is_folder else any)(rows.labels["animal"]):
        rows.labels = rows.labels.drop(columns="animal")
    for name in (*layout.group, *layout.animal) if is_folder else ():
        for column in matching_columns(list(rows.labels), name):
            if len(files := rows.labels["file"][(rows.labels[column] == "").to_numpy()].unique()):
                raise InputError(
                    f"the sample sheet gives no {column} for {listing(files)}; fill it in, or exclude them"
                )
    table, profile, notes = labelled(rows, layout)
    if len(left_out := np.unique(profile[np.array(_excluded(table), object).astype(bool)])):
        notes.append(f"The table excludes {counted(len(left_out), 'cell')}.")
        table, profile = table[(kept := ~np.isin(profile, left_out))], profile[kept]
        if not len(table):
            raise InputError("every cell is excluded")
    table, end_notes = settle_ends(table, profile, layout)
    table.attrs["notes"] = list(dict.fromkeys([*rows.notes, *notes, *end_notes]))
    return table


def _has_unnamed_columns(rows: Rows) -> bool:
    return rows.by_column and not usual_columns(rows.labels, "animal")


def _excluded(table: pd.DataFrame) -> list[str | None]:
    spelt = {name: role for name in table if (role := plain_name(name).removesuffix("d")) in ("exclude", "include")}
    return exclusions(table[list(spelt)].rename(columns=spelt))


def _without(rows: Rows, dropped: np.ndarray) -> Rows:
    profile = None if rows.profile is None else rows.profile[~dropped]
    return replace(
        rows, labels=rows.labels[~dropped], radius=rows.radius[~dropped], counts=rows.counts[~dropped], profile=profile
    )


def _split_names(rows: Rows, pattern: NamePattern) -> None:
    """Add the pattern's columns, from the headings or the column of names that it fits."""
    best: tuple[str, np.ndarray, list[str], Split] | None = None
    for name in dict.fromkeys([*usual_columns(rows.labels, "cell"), *rows.labels]):
        codes, entries = pd.factorize(rows.labels[name].to_numpy())
        names = [_bare(entry, pattern) for entry in entries]
        split = pattern.split(names)
        if any(split.matched) and (best is None or np.mean(split.matched) > np.mean(best[3].matched)):
            best = name, codes, names, split
    if best is None:
        examples = listing(rows.labels.iloc[0], 6)
        raise InputError(f"the pattern fits none of the headings or names, such as {examples}; change --names")
    column, codes, names, split = best
    if unmatched := [name for name, fits in zip(names, split.matched, strict=True) if name and not fits]:
        raise InputError(f"the pattern does not fit {listing(unmatched)}; change --names, or correct those names")
    rows.labels = rows.labels.assign(**{name: np.array(own, object)[codes] for name, own in split.columns.items()})
    rows.notes.append(f"{listing(split.columns)} were taken from the names in '{column}'.")
    rows.notes += [f"{listing(split.doubtful)} fit the pattern in more than one way."] * bool(split.doubtful)


def _bare(entry: str, pattern: NamePattern) -> str:
    """A name without the folders and the suffix that the pattern says nothing of."""
    if not kind_by_name(entry):
        return entry
    tail = "/".join(entry.replace("\\", "/").split("/")[-pattern.depth - 1 :])
    return tail if kind_by_name(pattern.text) else without_suffix(tail)


def _name_columns_as_animals(rows: Rows, layout: TableLayout, *, has_sheet: bool) -> None:
    """Each profile becomes an animal, under its heading or else its number in its group."""
    if rows.profile is None:
        raise InputError("--animal column needs a column of counts for each animal; name the column of animals instead")
    _, first, inverse = np.unique(rows.profile, return_index=True, return_inverse=True)
    heads = rows.labels.iloc[first]
    groups = [match for name in layout.group for match in matching_columns(list(heads), name)]
    own = [*usual_columns(heads, "animal"), *usual_columns(heads, "cell")][:1]
    if has_sheet and not own:
        own = [name for name in heads if name not in groups][-1:]
    if own and heads[own[0]].is_unique and all(heads[own[0]]):
        names = heads[own[0]].tolist()
    else:
        owner = pd.Series(group_codes(heads, groups))
        numbers = owner.groupby(owner).cumcount() + 1
        names = [" ".join([*group, str(n)]) for group, n in zip(heads[groups].to_numpy(), numbers, strict=True)]
    others = rows.labels.drop(columns=usual_columns(heads, "animal"))
    rows.labels = others.assign(animal=np.array(names, object)[inverse], cell="mean")
    rows.notes = [note for note in rows.notes if not note.endswith("read as a cell.")]
    rows.notes.append(f"Each of {len(names)} columns was read as one animal's mean.")
