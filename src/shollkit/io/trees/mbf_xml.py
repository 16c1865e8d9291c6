"""Neurolucida XML: trees of nested branches, among contours, markers and spines."""

from dataclasses import dataclass, field
from pathlib import Path

from shollkit.arbor import NO_PARENT, SOMA
from shollkit.errors import InputError
from shollkit.io.files import unpacked_chunks
from shollkit.io.trees.nodes import NodeList, Nodes, Point, kind_named, point_from, require_few_elements
from shollkit.io.xml import scan_xml


@dataclass
class _Open:
    """An element that has not ended yet. Only the points directly inside a neurite or a soma's outline count."""

    role: str = "other"
    kind: int = 0
    last: int = NO_PARENT
    outline: list[Point] = field(default_factory=list)


def parse(path: Path) -> list[Nodes]:
    require_few_elements(unpacked_chunks(path))
    nodes = NodeList()
    stack: list[_Open] = []

    def start(tag: str, attributes: dict[str, str], line: int) -> None:
        if not stack and tag != "mbf":
            raise InputError(f"this XML is a <{tag[:40]}>, not a Neurolucida tracing; export the tracing as SWC")
        around = stack[-1] if stack else _Open()
        opened = _Open()
        if tag == "point" and around.role != "other":
            point = point_from([*map(attributes.get, "xyz"), attributes.get("d", 0)], line, diameter=True)
            if around.role == "neurite":
                around.last = nodes.add(point, around.last, around.kind)
            else:
                around.outline.append(point)
        elif tag == "tree" and len(stack) == 1:
            opened = _Open("neurite", kind_named(attributes.get("type", "")))
        elif tag == "branch" and around.role == "neurite":
            opened = _Open("neurite", around.kind, around.last)
        elif tag == "contour" and kind_named(attributes.get("name", "")) == SOMA:
            opened = _Open("soma")
        stack.append(opened)

    def end(_: str) -> None:
        if outline := stack.pop().outline:
            nodes.add_outline(outline)

    scan_xml(unpacked_chunks(path), start, end)
    return [nodes.finish(unit=1.0, stems_are_loose=True, y_up=True)]
