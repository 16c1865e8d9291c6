"""SWC and ESWC: a row per node of id, type, x, y, z, radius and the parent's id."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from shollkit.arbor import NO_PARENT, Arbor
from shollkit.errors import InputError
from shollkit.io.atomic import write_atomically
from shollkit.io.files import line_at
from shollkit.io.swc_header import header_lines, stated_unit
from shollkit.io.trees.nodes import Nodes, node_on_loop, require_few_nodes

_COLUMNS = ("id", "type", "x", "y", "z", "radius", "parent")
_ROW = re.compile(r"^[^\S\n]*[^\s#][^#\n]*", re.MULTILINE)
_FIRST_NODE = re.compile(r"""^[ \t"]*[-+]?\d[\d.eE+-]*"?[ \t,;|]+"?[-+]?\d""", re.MULTILINE)
_LARGEST_ID = 2**53  # above it, floats no longer hold every whole number


def swc_text(arbors: Arbor | Sequence[Arbor]) -> str:
    """Cells as SWC, with every digit, so that they read back exactly."""
    arbors = [arbors] if isinstance(arbors, Arbor) else arbors
    lines, first = header_lines(arbors), 1
    for arbor in arbors:
        parents = np.where(arbor.parent == NO_PARENT, -1, arbor.parent + first)
        columns = (np.arange(len(arbor)) + first, arbor.kind, *arbor.xyz.T, arbor.radius, parents)
        lines += map("{} {} {} {} {} {} {}".format, *(column.tolist() for column in columns))
        first += len(arbor)
    return "\n".join(lines) + "\n"


def write_swc(arbors: Arbor | Sequence[Arbor], path: str | Path) -> None:
    """Write one cell or several to an SWC file, in µm."""
    write_atomically(Path(path), swc_text(arbors))


def swc_nodes(text: str) -> tuple[Nodes, list[str]]:
    """The nodes of an SWC file, and the comments above them."""
    first = _FIRST_NODE.search(text)
    if first is None:
        raise InputError(f"there are no nodes; an SWC file has rows of seven numbers: {', '.join(_COLUMNS)}")
    rows = _Rows(text, first.start())
    comments = [line.strip("# \t") for line in text[: first.start()].split("\n")]
    ids, kind, x, y, z, radius, parent_ids = rows.numbers()
    parent = _parent_indices(ids, parent_ids, rows)
    return Nodes(np.column_stack([x, y, z]), parent, kind, radius, stated_unit(comments)), comments


class _Rows:
    """The rows of nodes. Their line numbers are worked out only for an error message."""

    def __init__(self, text: str, start: int) -> None:
        self.first_line = line_at(text, start)
        self.text = text[start:]
        for number, line in enumerate(text[:start].split("\n"), 1):
            if len(re.findall(r"(?<![\w.])\d[\d.]*", line.partition("#")[0])) >= 5:
                raise InputError(f"line {number}: the id and the type must be numbers; correct the line")
        if len(self.text) > 14 * 1_000_000:
            require_few_nodes(self.text.count("\n"))

    def numbers(self) -> Sequence[np.ndarray]:
        """The seven columns."""
        self.text = _with_plain_separators(self.text)
        try:
            table = np.loadtxt(self.text.split("\n"), usecols=range(7), ndmin=2).T
        except ValueError:
            raise self._first_unreadable() from None
        table[5, np.isnan(table[5])] = 0  # navis and R write an unknown radius as NaN or NA
        for name, column in zip(_COLUMNS, table, strict=True):
            whole = name in ("id", "type", "parent")
            bad = ~(np.abs(column) < _LARGEST_ID) | (column != np.rint(column)) if whole else ~np.isfinite(column)
            if bad.any():
                need = "a whole number of up to 15 digits" if whole else "a finite number"
                raise self.error(bad.argmax(), f"the {name} is {column[bad.argmax()]:g}, not {need}; correct it")
        return [table[0].astype(np.int64), table[1].astype(np.int64), *table[2:6], table[6].astype(np.int64)]

    def error(self, row: int | np.integer, message: str) -> InputError:
        return InputError(f"line {self.line(row)}: {message}")

    def line(self, row: int | np.integer) -> int:
        return self.first_line - 1 + line_at(self.text, next(islice(self._matches(), int(row), None)).start())

    def _matches(self) -> Iterator[re.Match[str]]:
        return _ROW.finditer(self.text)

    def _first_unreadable(self) -> InputError:
        for row, match in enumerate(self._matches()):
            fields = match[0].split()
            if len(fields) < len(_COLUMNS):
                return self.error(row, f"{len(fields)} values, where a node has seven: {', '.join(_COLUMNS)}")
            for name, field in zip(_COLUMNS, fields, strict=False):
                if not re.fullmatch(r"(?ai)[-+]?(nan|inf|infinity|(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?)", field):
                    return self.error(row, f"the {name} is {field[:20]!r}, not a number; correct it")
        return InputError("the rows are not seven numbers each")


def _with_plain_separators(text: str) -> str:
    """The rows with spaces between their values, and decimal points."""
    for mark, plain in (('"', ""), ("\x1a", ""), ("\u2212", "-"), ("NA", "nan"), (";", " "), ("|", " ")):
        if mark[0] in text:
            text = text.replace("NAN", "nan").replace(mark, plain)
    if "," not in text:
        return text
    first_row = text[: text.find("\n") + 1 or None].partition("#")[0].split()
    commas_separate = len(first_row) < len(_COLUMNS) or first_row[0].endswith(",") or "," in first_row
    return text.replace(",", " " if commas_separate else ".")


def _parent_indices(ids: np.ndarray, parent_ids: np.ndarray, rows: _Rows) -> np.ndarray:
    count = len(ids)
    if ids[-1] - ids[0] == count - 1 and (ids[1:] > ids[:-1]).all():
        parent = parent_ids - ids[0]
        known = (parent >= 0) & (parent < count)
    else:
        order = np.argsort(ids, kind="stable")
        if len(repeats := np.flatnonzero(np.diff(ids[order]) == 0)):
            first, second = order[repeats[0] : repeats[0] + 2]
            raise rows.error(second, f"the id {ids[first]} is already used on line {rows.line(first)}; renumber it")
        parent = order[np.minimum(ids[order].searchsorted(parent_ids), count - 1)]
        known = ids[parent] == parent_ids
    # Besides -1, some programs mark a root by the parent 0, where no node has that id.
    if (missing := ~known & (parent_ids > 0)).any():
        row = missing.argmax()
        raise rows.error(row, f"the parent {parent_ids[row]} is not in the file; correct it, or put -1 for a root")
    parent[~known] = NO_PARENT
    if parent[0] == 0:
        parent[0] = NO_PARENT  # and some make the first node its own parent
    if (looped := node_on_loop(parent)) is not None:
        raise rows.error(looped, f"node {ids[looped]} is its own ancestor, in a loop; give one node the parent -1")
    return parent
