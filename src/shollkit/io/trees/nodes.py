"""The nodes of a reconstruction as a parser finds them, before they are scaled and split into cells."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from shollkit.arbor import APICAL, AXON, BASAL, NO_PARENT, SOMA, UNTYPED, parents_come_first
from shollkit.errors import InputError
from shollkit.limits import MAX_NODES, require_at_most

# µm per unit of the coordinates, or None where the file does not say.
Unit = float | Literal["pixels"] | None
FARTHEST = 1e15  # the squares of larger numbers lose all meaning, and then overflow
Point = tuple[float, float, float, float]  # x, y, z, radius
# The somatosensory cortex and the cell body layer are regions, which people outline around the cells.
_KIND_NAMES = {"(soma(?!t[io])|cellbody)(?!layer)": SOMA, "apic": APICAL, "axon": AXON, "dend|basal": BASAL}


@dataclass
class Nodes:
    """Nodes in any order, with no loop among their parents."""

    xyz: np.ndarray
    parent: np.ndarray
    kind: np.ndarray
    radius: np.ndarray
    unit: Unit = None
    time: int = 1
    stems_are_loose: bool = False  # the format stores no edge from the soma to a stem
    y_up: bool = False  # as Neurolucida draws it; in an image, y points down
    voxel: tuple[float, ...] = (1.0, 1.0, 1.0)  # what the coordinates were already multiplied by, in pixels
    notes: list[str] = field(default_factory=list)


class NodeList:
    """Collects nodes one at a time."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self.parents: list[int] = []
        self.kinds: list[int] = []

    def __len__(self) -> int:
        return len(self.points)

    def add(self, point: Point, parent: int, kind: int) -> int:
        """Add a node and return its index."""
        self.points.append(point)
        self.parents.append(parent)
        self.kinds.append(kind)
        return len(self.points) - 1

    def add_chain(self, points: Sequence[Point], parent: int, kind: int) -> int:
        """Add nodes that each hang on the one before, and return the last one's index."""
        for point in points:
            parent = self.add(point, parent, kind)
        return parent

    def add_outline(self, points: Sequence[Point]) -> None:
        """Add a soma's contour. The size of its points is only the width of the line."""
        corners = points[:-1] if len(points) > 1 and points[0][:3] == points[-1][:3] else points
        self.add_chain([(x, y, z, radius * (len(corners) == 1)) for x, y, z, radius in corners], NO_PARENT, SOMA)

    def finish(self, unit: Unit, **facts: Any) -> Nodes:
        if not self.points:
            raise InputError("the file holds no traced neurite or soma")
        points = np.array(self.points, float)
        return Nodes(points[:, :3], np.array(self.parents), np.array(self.kinds), points[:, 3], unit, **facts)


def require_few_nodes(count: int) -> None:
    require_at_most(count, MAX_NODES, "nodes", "resample the tracing or split the file")


def require_few_elements(xml: Iterable[bytes]) -> None:
    """Count before parsing, which is far slower. Nearly every element of a tracing is a point."""
    elements = 0
    for chunk in xml:
        characters = np.frombuffer(chunk, np.uint8)
        elements += int(np.count_nonzero((characters[:-1] == ord("<")) & (characters[1:] != ord("/"))))
        require_few_nodes(elements)


def kind_named(name: str) -> int:
    """The SWC type that a name such as "Apical Dendrite", "Cell Body" or "dend[3]" stands for."""
    squeezed = name.lower().replace(" ", "").replace("_", "")
    return next((kind for pattern, kind in _KIND_NAMES.items() if re.search(pattern, squeezed)), UNTYPED)


def point_from(fields: Sequence[str | float | None], line: int, *, diameter: bool = False) -> Point:
    """A point from the text of its x, y, z and size."""
    try:
        x, y, z, size = (float(str(text).replace(",", ".")) for text in fields)
    except ValueError:
        x = y = z = size = np.nan
    if not abs(x) + abs(y) + abs(z) + abs(size) < FARTHEST:
        raise InputError(f"line {line}: a point's position or size is not a finite number; correct or delete it")
    return x, y, z, size / 2 if diameter else size


def whole_number(text: str, line: int) -> int:
    if not re.fullmatch(r"-?\d{1,9}", text.strip()):
        raise InputError(f"line {line}: '{text[:20]}' is not a whole number; correct it")
    return int(text)


def node_on_loop(parent: np.ndarray) -> int | None:
    """A node that is its own ancestor, if there is one."""
    if parents_come_first(parent):
        return None
    # After more steps than there are nodes, a walk towards the root has either ended or is going round.
    ancestor = np.append(parent, NO_PARENT)
    for _ in range(len(parent).bit_length()):
        ancestor = ancestor[ancestor]
    return None if ancestor.max() == NO_PARENT else int(ancestor.max())
