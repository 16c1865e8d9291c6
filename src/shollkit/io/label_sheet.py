"""A sheet with a row per animal, joined to the files of a study or the rows of a table of counts."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from shollkit.errors import InputError, naming
from shollkit.io.columns import label_key, plain_name, tidy_columns, usual_columns
from shollkit.io.formats import without_suffix
from shollkit.io.sample_sheet import SETTING_COLUMNS, files_by_tail, folded_path, with_usual_names
from shollkit.io.sheets.grids import read_grids
from shollkit.io.sheets.headers import find_row, fullest_row, under_header
from shollkit.phrases import listing

_NOT_LABELS = (*SETTING_COLUMNS, "radius", "intersections", "cut", "ring_outside")
_WORDS = re.compile(r"\d{1,18}|[^\W\d_]+")


@dataclass(frozen=True)
class Joined:
    table: pd.DataFrame  # with the sheet's columns, which are empty where it has no row
    matched: np.ndarray  # whether each row of the table has one in the sheet
    unlabelled: list[str]  # the animals or files with no row in the sheet
    unused: list[str]  # the sheet's rows that match nothing
    notes: list[str]

    def mismatch(self, sheet: str) -> str:
        """What does not match, from both sides."""
        unused = f", and its rows {listing(self.unused, 20)} match nothing" if self.unused else ""
        return f"{sheet} has no row for {listing(self.unlabelled, 20)}{unused}; add or correct those rows"


@dataclass(frozen=True)
class _Link:
    keys: list[str]  # the sheet's columns
    own: list[str]  # the table's
    rows: np.ndarray  # for each row of the table, its row of the sheet, or -1


class LabelSheet:
    """The columns that the design has `named` keep their names."""

    def __init__(self, path: Path, named: Sequence[str] = ()) -> None:
        self.name, self._named, self._tables = path.name, named, []
        with naming(path.name):
            for grid in read_grids(path):
                if min(grid.cells.shape) > 1:
                    top = find_row(grid, lambda row: usual_columns(row, "animal") and sum(map(bool, row)) > 1)
                    fullest = fullest_row(grid)
                    is_header = top is not None and 2 * (grid.cells.iloc[top] != "").sum() > grid.cells.shape[1]
                    self._tables.append(under_header(grid, top if top is not None and is_header else fullest))
            if not self._tables:
                raise InputError("it needs a row of headings, and a row for each animal with its name and its group")
        self.columns = list(dict.fromkeys(name for table in self._tables for name in table))

    def join(self, table: pd.DataFrame, needed: np.ndarray | bool = True) -> Joined:
        """Add the sheet's columns. Only the rows that are `needed` can be unlabelled.

        In a workbook, the sheet that matches the most rows is used.
        """
        with naming(self.name):
            joined, problems = [], []
            for sheet in self._tables:
                try:
                    joined.append(self._joined(table, sheet, needed))
                except InputError as error:
                    problems.append(error)
            if not joined:
                raise problems[0]
            return max(joined, key=lambda each: each.matched.sum())

    def _joined(self, table: pd.DataFrame, sheet: pd.DataFrame, needed: np.ndarray | bool) -> Joined:
        sheet, _ = with_usual_names(sheet, self._named)
        spelt = {plain_name(name): name for name in (*self._named, *table)}
        sheet = sheet.rename(columns=lambda name: spelt.get(plain_name(name), name))
        ours, theirs = usual_columns(table, "animal"), usual_columns(sheet, "animal")
        if len(ours) == len(theirs) == 1 and theirs[0] not in set(self._named) - {"animal"} and any(table[ours[0]]):
            sheet = sheet.rename(columns={theirs[0]: ours[0]})
        sheet = sheet.loc[:, ~sheet.columns.duplicated()]
        notes = tidy_columns(sheet, sheet.columns.difference(_NOT_LABELS))
        sheet = sheet.drop_duplicates()
        link = _by_file(table, sheet) or _by_heading(table, sheet)
        if not link and len(ours) == len(theirs) == 1 and theirs[0] in sheet and sheet[theirs[0]].is_unique:
            link = _link(table, ours, sheet, theirs)
        link = link or _by_entries(table, sheet)
        if link is None:
            own = [name for name in table if name not in _NOT_LABELS and (table[name] != "").any()]
            example = f" such as {listing(table[own[0]].unique(), 3)}" if own else ""
            raise InputError(
                f"none of its columns ({listing(sheet.columns)}) holds the names of the animals or files{example}; "
                "give the column that both share the same heading, as with --names"
            )
        matched, table = link.rows >= 0, table.copy()
        added = [name for name in sheet if name != "file" and not (name in link.keys and name in link.own)]
        for name in added:
            entries = np.append(sheet[name].to_numpy(object), "")[link.rows]
            table[name] = _merged(table[name].to_numpy(object), entries, name) if name in table else entries
        unused = sheet[link.keys].iloc[np.setdiff1d(np.arange(len(sheet)), link.rows)]
        notes.insert(0, f"{self.name} was joined by its column {listing(link.keys)}.")
        if spare := _names(unused):
            notes.append(f"These rows of {self.name} match nothing: {listing(spare, 20)}.")
        return Joined(table, matched, _names(table.loc[~matched & needed, link.own]), spare, notes)


def _by_file(table: pd.DataFrame, sheet: pd.DataFrame) -> _Link | None:
    """A file may be named without its folder or its suffix, or with the suffix of the image that was traced."""
    if "file" not in table or "file" not in sheet:
        return None
    tails, rows = files_by_tail(table["file"].tolist()), dict[str, int]()
    for row, typed in enumerate(sheet["file"]):
        parts = folded_path(typed.strip('"').replace("\\", "/")).split("/")
        ends = ["/".join(parts[start:]) for start in range(len(parts) if re.match(r'"?(\w:|[/\\])', typed) else 1)]
        files = next((tails[key] for end in ends for key in (end, without_suffix(end)) if key in tails), [])
        if len(files) > 1:
            if _shared_columns(table, sheet):
                return None
            raise InputError(f"'{typed}' could be {listing(files, 3)}; write its folder and its suffix too")
        if files and rows.setdefault(files[0], row) != row:
            raise InputError(f"rows {sheet.index[rows[files[0]]]} and {sheet.index[row]} are both {files[0]}; keep one")
    return _Link(["file"], ["file"], np.array([rows.get(file, -1) for file in table["file"]])) if rows else None


def _shared_columns(table: pd.DataFrame, sheet: pd.DataFrame) -> list[str]:
    return [name for name in sheet if name in table and name not in _NOT_LABELS and (table[name] != "").any()]


def _by_heading(table: pd.DataFrame, sheet: pd.DataFrame) -> _Link | None:
    """One shared column that tells the sheet's rows apart, or else all of them together."""
    shared = [name for name in _shared_columns(table, sheet) if _link(table, [name], sheet, [name])]
    single = [name for name in shared if not sheet.loc[sheet[name] != "", name].duplicated().any()]
    if not shared:
        return None
    keys = [max(single, key=lambda name: (sheet[name] != "").sum())] if single else shared
    named = sheet[(sheet[keys] != "").all(axis=1)]
    if (repeated := named.duplicated(keys, keep=False)).any():
        if "animal" not in keys and (other := _by_entries(table, sheet)):
            return other
        first = named[repeated].iloc[0]
        rows = named.index[(named[keys] == first[keys]).all(axis=1)]
        who = ", ".join(f"{name} {first[name]}" for name in keys)
        raise InputError(f"rows {rows[0]} and {rows[1]} both hold {who}, and differ; keep one row for each")
    return _link(table, keys, sheet, keys)


def _by_entries(table: pd.DataFrame, sheet: pd.DataFrame) -> _Link | None:
    """With no heading in common, a column of names that most of a column, or of the files' paths, holds too."""
    links = []
    for key in sheet.columns.difference(_NOT_LABELS):
        names = sheet.loc[sheet[key] != "", key]
        # Small numbers would match the cells' numbers as well as the animals'.
        if len(names) < 2 or names.duplicated().any() or names.str.fullmatch(r"[\d.]{1,2}").any():
            continue
        found = [_link(table, [own], sheet, [key]) for own in table.columns.difference(_NOT_LABELS)]
        found.append(_in_paths(table, sheet, key) if "file" in table else None)
        links += [link for link in found if link and (link.rows >= 0).mean() >= 0.5]
    best = max(links, key=lambda link: (link.rows >= 0).sum(), default=None)
    for link in links:
        if best and ((link.rows != best.rows) & (link.rows >= 0) & (best.rows >= 0)).any():
            raise InputError(
                f"it could be joined by {listing(best.keys)} or by {listing(link.keys)}, with different results; "
                "give the column that both share the same heading, as with --names"
            )
    return best


def _link(table: pd.DataFrame, own: list[str], sheet: pd.DataFrame, keys: list[str]) -> _Link | None:
    spelling = [_spelling(table[ours], sheet[theirs]) for ours, theirs in zip(own, keys, strict=True)]

    def spelt(row: Sequence[str]) -> tuple[Hashable, ...]:
        return tuple(key(entry) for key, entry in zip(spelling, row, strict=True))

    at = {spelt(row): number for number, row in enumerate(sheet[keys].to_numpy()) if all(row)}
    codes = table.groupby(own, sort=False, dropna=False).ngroup().to_numpy()
    rows = np.array([at.get(spelt(row), -1) for row in table[own].drop_duplicates().to_numpy()])[codes]
    return _Link(keys, own, rows) if (rows >= 0).any() else None


def _spelling(*sides: pd.Series) -> Callable[[str], Hashable]:
    """Excel drops the zeros of 007, and people type M 7 for M7. These match where no two names become one."""
    names = [set(map(str, side.unique())) - {""} for side in sides]
    for key in (_words, label_key):
        if all(len(set(map(key, side)) - {()}) == len(side) for side in names):
            return key
    return str


def _words(name: str) -> tuple[str | int, ...]:
    return tuple(int(word) if word.isdecimal() else word for word in _WORDS.findall(label_key(name)))


def _in_paths(table: pd.DataFrame, sheet: pd.DataFrame, key: str) -> _Link | None:
    """Each file whose path holds just one of the names, as whole words and numbers."""
    at = {_words(name): row for row, name in enumerate(sheet[key]) if _words(name)}
    if len(at) < (sheet[key] != "").sum():
        return None
    lengths, rows = sorted(set(map(len, at)), reverse=True), []
    for words in map(_words, map(without_suffix, table["file"])):
        runs = {words[start : start + length] for length in lengths for start in range(len(words))}
        held = runs & at.keys()
        held -= {run[:end] for run in held for end in range(len(run))}  # 12 is no name of its own in 12b
        rows.append(at[held.pop()] if len(held) == 1 else -1)
    return _Link([key], ["file"], np.array(rows))


def _merged(ours: np.ndarray, theirs: np.ndarray, name: str) -> np.ndarray:
    """A column that both have. The sheet may call its levels otherwise, but not put an animal in another."""
    pairs = {(label_key(a), label_key(b)) for a, b in set(zip(ours, theirs, strict=True)) if a and b}
    left, right = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    for a, b in sorted(pairs):
        if a != b and name not in SETTING_COLUMNS and (left[a] > 1 or right[b] > 1 or a in right or b in left):
            raise InputError(f"its {name} is '{b}' for cells that already have the {name} '{a}'; correct one of them")
    if name in SETTING_COLUMNS:
        return np.where(ours != "", ours, theirs)
    renamed = {a: b for a, b in zip(ours, theirs, strict=True) if a and b}
    return np.array([b or renamed.get(a, a) for a, b in zip(ours, theirs, strict=True)], object)


def _names(rows: pd.DataFrame) -> list[str]:
    return [name for row in rows.drop_duplicates().to_numpy() if (name := " ".join(row).strip())]
