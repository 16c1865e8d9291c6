"""A CSV, TSV or Excel file as grids of text, before anything is known about headings or numbers."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.files import read_text, reporting_damage, require_file
from shollkit.io.formats import is_neurolucida_binary
from shollkit.io.sheets.numbers import decimal_mark
from shollkit.io.spreadsheet_text import unguarded
from shollkit.limits import require_small_table

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SEPARATORS = ("\t", ";", "|", ",")
_SAMPLED_CHARACTERS = 60_000
_SAMPLED_ROWS = 2_000


@dataclass(frozen=True)
class Grid:
    """One sheet's trimmed text, without its empty rows and columns. The index holds the rows' numbers in the file."""

    cells: pd.DataFrame
    name: str = ""
    separator: str = ""

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the sheet's numbers show, if they show one."""
        sample = self.cells.iloc[:: len(self.cells) // _SAMPLED_ROWS + 1].to_numpy().ravel()
        return decimal_mark(set(sample)) or {";": ";", "": "."}.get(self.separator)


def read_grids(path: Path) -> list[Grid]:
    """A grid for each visible sheet that holds anything. The content decides, as ImageJ saves plain text as .xls."""
    require_file(path)
    if is_neurolucida_binary(path):
        raise InputError("this is a Neurolucida tracing, not a table; in Neurolucida, save it as ASC or XML")
    with reporting_damage("a table"):
        with path.open("rb") as file:
            is_workbook = file.read(4) in _WORKBOOK_SIGNATURES
        if is_workbook:
            from shollkit.io.sheets.workbooks import visible_sheets

            grids = [Grid(_trimmed(pd.DataFrame(rows, dtype=object)), name) for name, rows in visible_sheets(path)]
        else:
            grids = [_text_grid(read_text(path))]
    grids = [grid for grid in grids if not grid.cells.empty]
    if not grids:
        raise InputError("the table is empty")
    return grids


def _text_grid(text: str) -> Grid:
    rows = text.count("\n") + 1
    require_small_table(rows, 1)
    separator = _separator(text[:_SAMPLED_CHARACTERS])
    lines = io.StringIO(text)
    width = max(map(len, map(str.split, lines)) if separator == " " else map(str.count, lines, repeat(separator))) + 1
    require_small_table(rows, width)
    lines.seek(0)
    try:
        cells = pd.read_csv(
            lines,
            sep=r"\s+" if separator == " " else separator,
            names=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=separator != "\t",
        )
    except pd.errors.ParserError as error:
        raise InputError(f"a quotation mark is not closed ({str(error).strip()}); close or remove it") from error
    return Grid(_trimmed(cells), separator=separator)


def _separator(sample: str) -> str:
    """The separator that splits the most lines into the most values. csv.Sniffer fails under a title."""
    lines = [line for line in sample.split("\n") if line.strip()][:200]
    # Between digits, a comma is a decimal mark on a line that has another separator.
    only_between_digits = not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in lines)
    other = re.compile(r"[\t;|]|\S +\S" if only_between_digits else r"[\t;|]")
    lines = [re.sub(r"(?<=\d),(?=\d)", "", line) if other.search(line) else line for line in lines]

    def splits(separator: str) -> int:
        counts = [len(next(csv.reader([line], delimiter=separator, skipinitialspace=True))) - 1 for line in lines]
        if 2 * np.count_nonzero(counts) < len(counts) and not all(counts[-2:]):
            return 0
        usual = Counter(count for count in counts if count).most_common(1)
        # A table whose every row has its header's width is not split at the semicolons in its remarks.
        is_even = len(counts) > 2 and len(set(counts)) == 1
        return sum(min(count, usual[0][0]) for count in counts) * (1 + 4 * is_even) if usual else 0

    best = max(_SEPARATORS, key=splits)
    return best if splits(best) else " " if all(" " in line.strip() for line in lines[-5:] + lines[:1]) else ","


def _trimmed(cells: pd.DataFrame) -> pd.DataFrame:
    columns: list[np.ndarray] = []
    used = np.zeros(len(cells), bool)
    for position in cells:
        # Labels repeat, so each distinct text is trimmed once.
        codes, texts = pd.factorize(cells[position].to_numpy())
        texts = np.array([*(unguarded(text.strip().strip("\ufeff\u200b\x1a")) for text in texts), ""], object)
        filled = (texts != "")[codes]
        if filled.any():
            columns.append(texts[codes])
            used |= filled
    return pd.DataFrame(
        {key: column[used] for key, column in enumerate(columns)}, np.flatnonzero(used) + 1, dtype=object
    )
