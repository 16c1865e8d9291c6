"""Rows of plain numbers between blanks, read straight from bytes at over twice the speed of np.loadtxt.

With a comma after each number, the rows are a JSON array, and simdjson turns that into exact doubles.
Whatever is not valid in JSON, such as "+1" or a comment among the rows, is declined.
"""

from typing import Any

import numpy as np
import simdjson

_CHUNK = 1 << 17  # bytes; the arrays of one chunk stay in the processor's cache
_SPACE, _NEWLINE, _COMMA = b" \n,"
_MOST_COLUMNS = 100


def plain_number_rows(content: bytes, start: int, columns: int) -> np.ndarray | None:
    """The first columns of the rows from `start` on. None unless all the rows are plain and equally long."""
    end = _end_of_rows(content, start)
    first_row = content[start : _line_end(content, start, end)].strip()
    width = len(first_row.split(maxsplit=_MOST_COLUMNS))
    if not columns <= width <= _MOST_COLUMNS or b"\r" in first_row:
        return None
    # Room for the shortest rows possible. Memory that is never written to costs nothing.
    table, filled = np.empty((columns, (end - start) // (2 * width) + 1)).T, 0
    parser = simdjson.Parser()
    while start < end:
        stop = _line_end(content, start + _CHUNK, end)
        rows = _rows(memoryview(content)[start:stop], width, parser)
        if rows is None:
            return None
        table[filled : filled + len(rows)] = rows[:, :columns]
        start, filled = stop + 1, filled + len(rows)
    return table[:filled]


def _end_of_rows(content: bytes, start: int) -> int:
    """Where the blank lines and comments at the end begin."""
    end = len(content)
    for line in reversed(content[max(start, end - 4096) :].splitlines(keepends=True)[1:]):
        if line.strip()[:1] not in (b"", b"#"):
            break
        end -= len(line)
    return end - (content[end - 1 : end] == b"\n")


def _line_end(content: bytes, position: int, end: int) -> int:
    found = content.find(b"\n", position, end)
    return end if found < 0 else found


def _rows(lines: memoryview, width: int, parser: simdjson.Parser) -> np.ndarray | None:
    document = bytearray().join([b"\n", lines, b" 0]"])
    characters = np.frombuffer(document, np.uint8)
    is_blank = characters <= _SPACE
    ends_number = (is_blank[1:] > is_blank[:-1]).view(np.uint8)
    line_starts = np.flatnonzero(characters == _NEWLINE)
    if (np.add.reduceat(ends_number, line_starts, dtype=np.uint8) != width).any():
        return None
    characters[1:] += ends_number * (_COMMA - characters[1:])
    characters[0] = ord("[")
    try:
        array: Any = parser.parse(document)
        return np.frombuffer(array.as_buffer(of_type="d"))[:-1].reshape(len(line_starts), width)
    except (ValueError, TypeError, RuntimeError):
        return None
