"""The sample sheet: a row per file, with its animal, its groups and any settings of its own."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath

import pandas as pd

from shollkit.errors import InputError, naming
from shollkit.io.atomic import write_atomically
from shollkit.io.columns import matching_columns, names_people, plain_name, tidy_columns, usual_columns
from shollkit.io.exclusions import exclusions
from shollkit.io.formats import kind_by_name, without_suffix
from shollkit.io.sheets.grids import Grid, read_grids
from shollkit.io.sheets.headers import find_row, under_header
from shollkit.io.spreadsheet_text import guarded
from shollkit.io.study_files import study_files
from shollkit.phrases import listing
from shollkit.settings.reading import Reading

# Each column's setting. A column named "time" is usually a factor of the experiment, so the time point's is "frame".
READING_COLUMNS = {"frame" if entry.name == "time" else entry.name: entry.name for entry in fields(Reading)}
# The columns that are not factors.
SETTING_COLUMNS = ("file", "center", "exclude", "include", *READING_COLUMNS)

_OTHER_SPELLINGS = {
    "centre": "center",
    "excluded": "exclude",
    "included": "include",
    "voxelsize": "pixel_size",
    "umperpixel": "pixel_size",
}


@dataclass(frozen=True)
class Sheet:
    table: pd.DataFrame  # all text; `file` holds paths relative to the sheet, with forward slashes
    notes: list[str]


def is_sample_sheet(grid: Grid) -> bool:
    return _header_row(grid) is not None


def read_sheet(path: str | Path, named: Sequence[str] = ()) -> Sheet:
    """Read a sample sheet as it was typed or saved. Whether each file exists is for the caller to report.

    A column such as "Mouse ID" becomes `animal`, unless it is among those that the design has `named`.
    """
    path = Path(path)
    with naming(path):
        grids = read_grids(path)
        grid = next((grid for grid in grids if is_sample_sheet(grid)), None)
        if grid is None:
            raise InputError("no column is named 'file'; the sample sheet needs one, with each file's path")
        table, notes = with_usual_names(under_header(grid, _header_row(grid) or 0), named)
        if (blank := table["file"] == "").any():
            raise InputError(f"row {table.index[blank.argmax()]} names no file; fill it in or delete the row")
        finder = _Finder(path.parent)
        typed, table["file"] = table["file"], table["file"].map(finder.relative_path)
        if respelt := [old for old, new in zip(typed, table["file"], strict=True) if not _is_tail(new, old)]:
            notes.append(f"{listing(respelt, 3)}: matched to the only files that have such names.")
        notes += tidy_columns(table, table.columns.difference([*SETTING_COLUMNS, "cell"]))
        _require_no_repeats(table)
    return Sheet(table.astype(str).reset_index(drop=True), notes)


def write_sheet(table: pd.DataFrame, path: str | Path) -> None:
    """Write a sample sheet that reads back the same, and that Excel opens as text in UTF-8."""
    write_atomically(Path(path), sheet_text(table))


def sheet_text(table: pd.DataFrame) -> str:
    columns = []
    for _, column in table.items():
        codes, entries = pd.factorize(column.to_numpy(object))
        texts = [*(guarded(str(entry)) for entry in entries), ""]
        columns.append([texts[code] for code in codes.tolist()])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([map(guarded, table.columns), *zip(*columns, strict=True)])
    return text.getvalue() if text.getvalue().isascii() else "\ufeff" + text.getvalue()


def unlisted_files(folder: str | Path, table: pd.DataFrame) -> list[str]:
    """The files in a study's folder, of the kinds that its sheet lists, that have no row."""
    folder, listed = Path(folder), set(table["file"])
    files = study_files(folder, tables=any(kind_by_name(file) == "table" for file in listed))
    # The image beside a listed tracing is the same cell.
    stems = {without_suffix(file) for file in listed}
    files = [file for file in files if file not in listed and without_suffix(file) not in stems]
    return [file for file in files if listed.isdisjoint(map(str, PurePosixPath(file).parents))]


def _header_row(grid: Grid) -> int | None:
    width = min(2, grid.cells.shape[1])
    return find_row(
        grid, lambda row: usual_columns(row, "file") and sum(map(bool, row)) >= width and not _lists_file(row)
    )


def _lists_file(row: list[str]) -> bool:
    """A title such as "File:, study.xlsx" is not the header."""
    return any(re.search(r"\.\w{3,4}$", text) and kind_by_name(text) for text in row if len(text) < 200)


def with_usual_names(table: pd.DataFrame, named: Sequence[str] = ()) -> tuple[pd.DataFrame, list[str]]:
    """The columns of files, animals and settings under shollkit's names for them, and notes on that."""
    settings = {plain_name(name): name for name in (*SETTING_COLUMNS, "cell")} | _OTHER_SPELLINGS
    own = {match for name in named if name != "animal" for match in matching_columns(list(table), name)}
    sources: dict[str, list[str]] = {"file": usual_columns(table, "file")}
    if not named or "animal" in named:
        sources["animal"] = [
            name for name in usual_columns(table, "animal") if name not in own and not names_people(name)
        ]
    for name in table:
        role = settings.get(re.sub(r"(?<=size)[uμ]m$", "", plain_name(re.sub(r" \(\d+\)$", "", name))))
        if role and name not in sources.setdefault(role, []):
            sources[role].append(name)
    for role, names in sources.items():
        if len(names) > 1 or any(f"{name} (2)" in table for name in names):
            raise InputError(f"more than one column could hold the {role} ({listing(names)}); rename all but one")
    renamed = {names[0]: role for role, names in sources.items() if names}
    notes = [
        f"The {role} was taken from '{name}'." for name, role in renamed.items() if plain_name(name) != plain_name(role)
    ]
    return table.rename(columns=renamed), notes


def _require_no_repeats(table: pd.DataFrame) -> None:
    """A file may have several rows only for different parts of it, or its cells would count twice."""
    parts = [name for name in ("file", "center", "channel", "series", "frame") if name in table]
    used = table[[reason is None for reason in exclusions(table)]]
    if (repeated := used.duplicated(parts, keep=False)).any():
        file = used["file"][repeated].iloc[0]
        rows = " and ".join(map(str, used.index[repeated & (used["file"] == file)][:2]))
        raise InputError(f"rows {rows} both list {file}; delete one, or give each its own center, series or channel")


def _is_tail(path: str, typed: str) -> bool:
    return PureWindowsPath(typed.strip('"')).as_posix().endswith(path)


class _Finder:
    """Matches the paths in a sheet, often typed on another computer, to the files in its folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries = cache(self._entries)

    def relative_path(self, typed: str) -> str:
        path = PureWindowsPath(typed.strip('"'))
        parts = path.parts[1:] if path.anchor else path.parts
        if not path.anchor:
            return self._spelt_as_on_disk(parts) or self._completed(path.as_posix())
        if Path(typed).is_absolute() and Path(typed).is_relative_to(self.folder.absolute()):
            return Path(typed).relative_to(self.folder.absolute()).as_posix()
        # A full path from another computer: what follows this folder's own name, else its longest known tail.
        own = self.folder.resolve().name.casefold()
        after_own = [index + 1 for index, part in enumerate(parts[:-1]) if part.casefold() == own]
        # On Windows another computer's paths are absolute too. A server is not asked whether it has the file.
        is_ours = Path(typed).is_absolute() and (not path.drive or (path.drive[1:] == ":" and Path(typed).exists()))
        tails = () if is_ours else range(len(parts))
        for start in (*after_own, *tails):
            if found := self._spelt_as_on_disk(parts[start:]):
                return found
        return path.as_posix()

    def _completed(self, typed: str) -> str:
        """The one file that a name without its folder or its suffix stands for."""
        matches = self._by_tail.get(folded_path(typed), [])
        if len(matches) > 1:
            raise InputError(f"'{typed}' could be {listing(matches, 3)}; write its folder and its suffix too")
        return matches[0] if matches else typed

    @cached_property
    def _by_tail(self) -> dict[str, list[str]]:
        return files_by_tail(study_files(self.folder) or study_files(self.folder, tables=True))

    def _spelt_as_on_disk(self, parts: tuple[str, ...]) -> str | None:
        """Windows and macOS ignore case, and macOS spells accents in its own way."""
        found: list[str] = []
        for part in parts:
            matches = self.entries("/".join(found)).get(folded_path(part), [])
            if part not in matches and len(matches) != 1:
                return None
            found.append(part if part in matches else matches[0])
        return "/".join(found)

    def _entries(self, inside: str) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        if (self.folder / inside).is_dir() and (self.folder / inside).resolve().is_relative_to(self.folder.resolve()):
            for entry in (self.folder / inside).iterdir():
                names.setdefault(folded_path(entry.name), []).append(entry.name)
        return names


def files_by_tail(files: Sequence[str]) -> dict[str, list[str]]:
    """The files that each end of a path, in lower case and with or without the suffix, may stand for."""
    found = defaultdict(list)
    for file in dict.fromkeys(files):
        for path in {folded_path(file), folded_path(without_suffix(file))}:
            parts = path.split("/")
            for start in range(len(parts)):
                found["/".join(parts[start:])].append(file)
    return dict(found)


def folded_path(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
