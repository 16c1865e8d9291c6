"""NeuronJ's .ndf: one value a line, in sections headed by //. Each tracing is a line of pixels in 2D."""

import re
from itertools import product
from pathlib import Path

from shollkit.arbor import NO_PARENT
from shollkit.errors import InputError
from shollkit.io.files import read_text
from shollkit.io.trees.nodes import NodeList, Nodes, Point, kind_named, point_from, require_few_nodes, whole_number
from shollkit.io.units import microns_per

Section = tuple[str, list[tuple[int, str]]]  # its title, and each value with its line

# NeuronJ stores no forks. A tracing that starts this many pixels from an earlier one is its branch.
_FORK_GAP = 2


def parse(path: Path) -> list[Nodes]:
    sections = _sections(read_text(path))
    if not sections or not sections[0][0].startswith("neuronj data file"):
        raise InputError("this is not a NeuronJ data file; its first line should say so")
    if not sections[-1][0].startswith("end of"):
        raise InputError("the file is cut short, as its last line is missing; copy or save it again")
    named = dict(sections)
    type_names = [name for _, name in named.get("type names and colors", [])[::2]]

    nodes = NodeList()
    at_pixel: dict[tuple[int, int], int] = {}
    for kind, points in _tracings(sections, type_names):
        parent = _node_near(points[0], at_pixel) if points else NO_PARENT
        for point in points:
            parent = nodes.add(point, parent, kind)
            at_pixel.setdefault((round(point[0]), round(point[1])), parent)
    found = nodes.finish("pixels")
    if size := _pixel_size(named.get("parameters", [])):
        found.xyz, found.unit, found.voxel = found.xyz * size, 1.0, size
    return [found]


def _sections(text: str) -> list[Section]:
    require_few_nodes(text.count("\n") // 2)
    sections: list[Section] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("//"):
            sections.append((" ".join(line[2:].lower().split()), []))
        elif sections and line:
            sections[-1][1].append((number, line))
    return sections


def _tracings(sections: list[Section], type_names: list[str]) -> list[tuple[int, list[Point]]]:
    """Each tracing's SWC type and points. Its segments follow on from each other."""
    tracings: list[tuple[int, list[Point]]] = []
    for title, values in sections:
        if re.match(r"tracing n?\d", title):
            index = whole_number(values[1][1], values[1][0]) if len(values) > 1 else -1
            name = type_names[index].lower() if 0 <= index < len(type_names) else ""
            tracings.append((kind_named(name), []))
        elif title.startswith("segment") and tracings:
            if len(values) % 2:
                raise InputError(f"line {values[-1][0]}: an x has no y; save the file again from NeuronJ")
            pairs = zip(values[::2], values[1::2], strict=True)
            tracings[-1][1].extend(point_from([x, y, 0, 0], line) for (line, x), (_, y) in pairs)
    return tracings


def _node_near(point: Point, at_pixel: dict[tuple[int, int], int]) -> int:
    x, y = round(point[0]), round(point[1])
    offsets = sorted(product(range(-_FORK_GAP, _FORK_GAP + 1), repeat=2), key=lambda by: by[0] ** 2 + by[1] ** 2)
    return next((at_pixel[x + dx, y + dy] for dx, dy in offsets if (x + dx, y + dy) in at_pixel), NO_PARENT)


def _pixel_size(parameters: list[tuple[int, str]]) -> tuple[float, float, float] | None:
    """Version 1.0 keeps a pixel's width, height and unit, which are 1, 1 and micron until someone sets them."""
    for (line, width), (_, height), (_, unit) in zip(parameters, parameters[1:], parameters[2:], strict=False):
        if microns := microns_per(unit):
            x, y, _, _ = point_from([width, height, 0, 0], line)
            return (x * microns, y * microns, 1.0) if x > 0 < y and (x, y) != (1, 1) else None
    return None
