"""The comments of an SWC file: the unit that other programs state, and the facts that ours keeps."""

import json
import re
from collections.abc import Sequence
from typing import Any

from shollkit.arbor import Arbor, Frame
from shollkit.errors import InputError
from shollkit.io.trees.nodes import Unit
from shollkit.io.units import means_pixels, microns_per
from shollkit.limits import MAX_CELLS, require_at_most

VERSION = 1
_CELL = "shollkit cell "

# SNT's "All positions and radii in µm", a typed "units: nm", or navis's {"units": "8 nanometer"}.
_STATED_UNIT = re.compile(
    r"""(?: ^(?:all\ |spatial\ |length\ )? (?:units?|positions|coordinates|xyz) (?:\ and\ radii)? (?:\ are)?
            (?:\ in\ |\ ?[:=]\ ?|\ ) | ^in\ | "units":\ ?" )
        (?P<factor>\d+(?:\.\d+)?(?:e-?\d+)?)? \ ? (?P<unit>[^\s\d.,;:"()]+)""",
    re.IGNORECASE | re.VERBOSE,
)


def stated_unit(comments: Sequence[str]) -> Unit:
    for comment in comments:
        if found := _STATED_UNIT.search(" ".join(comment.split())):
            if means_pixels(found["unit"]):
                return "pixels"
            if length := microns_per(found["unit"]):
                return length * float(found["factor"] or 1)
    return None


def header_lines(arbors: Sequence[Arbor]) -> list[str]:
    """A line of JSON for each cell, which also keeps users' text from breaking out of the comment."""
    cells = [f"# {_CELL}{json.dumps(_facts(arbor), default=lambda number: number.item())}" for arbor in arbors]
    return ["# Written by shollkit", "# All positions and radii in microns", *cells, "# id type x y z radius parent"]


def _facts(arbor: Arbor) -> dict[str, Any]:
    frame = arbor.frame and {"pixels": arbor.frame.pixels, "pixel_size": arbor.frame.pixel_size}
    return {
        "version": VERSION,
        "nodes": len(arbor),
        "frame": frame,
        "quality": arbor.quality,
        "flags": arbor.flags,
        "found": dict(arbor.found),
        **({"y_up": True} if arbor.y_up else {}),
    }


def described_cells(comments: Sequence[str]) -> list[tuple[int, dict[str, Any]]]:
    """For each cell that shollkit wrote, its number of nodes and its Arbor's fields."""
    lines = [comment.removeprefix(_CELL) for comment in comments if comment.startswith(_CELL)]
    require_at_most(len(lines), MAX_CELLS, "cells", "split the file")
    try:
        return [_described_cell(json.loads(line)) for line in lines]
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"the '# {_CELL.strip()}' line of the header is damaged; restore or delete it") from error


def _described_cell(facts: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    if facts["version"] > VERSION:
        raise InputError("a later release of shollkit wrote this file; upgrade shollkit to read it")
    frame = None
    if facts["frame"]:
        frame = Frame(tuple(map(int, facts["frame"]["pixels"])), tuple(map(float, facts["frame"]["pixel_size"])))
        positive = all(0 < value < float("inf") for value in frame.pixels + frame.pixel_size)
        if not positive or (len(frame.pixels), len(frame.pixel_size)) not in ((2, 2), (3, 3)):
            raise ValueError(frame)
    if int(facts["nodes"]) < 1:
        raise ValueError(facts["nodes"])
    return int(facts["nodes"]), {
        "frame": frame,
        "y_up": bool(facts.get("y_up")),
        "quality": None if facts["quality"] is None else float(facts["quality"]),
        "flags": tuple(map(str, facts["flags"])),
        "found": {name: value for name, value in facts["found"].items() if isinstance(value, str | int | float)},
    }
