"""SNT's .traces: XML, usually gzipped, of paths that start on other paths."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from shollkit.arbor import NO_PARENT
from shollkit.errors import InputError
from shollkit.io.files import unpacked_chunks
from shollkit.io.trees.nodes import NodeList, Nodes, Point, Unit, point_from, require_few_elements, whole_number
from shollkit.io.units import microns_per
from shollkit.io.xml import scan_xml


@dataclass
class _Path:
    attributes: dict[str, str]
    line: int
    points: list[Point] = field(default_factory=list)

    def number(self, name: str, default: int) -> int:
        return whole_number(self.attributes.get(name, str(default)), self.line)


class _Document:
    """Collects the paths while the XML is scanned."""

    def __init__(self) -> None:
        self.paths: dict[str, _Path] = {}
        self.spacing = (1.0, 1.0, 1.0)
        self.unit: Unit = None
        self._open: _Path | None = None

    def start(self, tag: str, attributes: dict[str, str], line: int) -> None:
        if tag == "samplespacing":
            self.spacing = point_from([*map(attributes.get, "xyz"), 0], line)[:3]
            self.unit = microns_per(attributes.get("units")) or "pixels"  # inches are a print size, not a calibration
        elif tag == "path":
            if attributes.get("id", "") in self.paths:
                raise InputError(f"line {line}: two paths have the id {attributes.get('id')}; save it again from SNT")
            self._open = self.paths[attributes.get("id", "")] = _Path(attributes, line)
        elif tag == "point" and self._open:
            self._open.points.append(self._point(attributes, line))

    def end(self, tag: str) -> None:
        if tag == "path":
            self._open = None

    def _point(self, attributes: dict[str, str], line: int) -> Point:
        if "xd" in attributes:
            return point_from([*map(attributes.get, ("xd", "yd", "zd")), attributes.get("r", 0)], line)
        x, y, z, radius = point_from([*map(attributes.get, "xyz"), attributes.get("r", 0)], line)
        return x * self.spacing[0], y * self.spacing[1], z * self.spacing[2], radius


def parse(path: Path) -> list[Nodes]:
    require_few_elements(unpacked_chunks(path))
    document = _Document()
    scan_xml(unpacked_chunks(path), document.start, document.end)
    frames: dict[int, NodeList] = defaultdict(NodeList)
    placed: dict[str, tuple[int, int, np.ndarray]] = {}  # each path's frame, first node and positions
    order, orphans = _parents_first(document.paths)
    for key, parent_key in order:
        traced = document.paths[key]
        points = _points_in_use(traced, document.paths)
        frame, parent = traced.number("frame", 1), NO_PARENT
        if parent_key in placed:
            frame, first, positions = placed[parent_key]
            fork = _fork(traced, document.paths[parent_key], points)
            parent = first + int(np.argmin(np.abs(np.hypot.reduce(positions - fork, axis=1))))
        if points:
            placed[key] = frame, len(frames[frame]), np.array(points)[:, :3]
            frames[frame].add_chain(points, parent, max(traced.number("swctype", 0), 0))
    found = [frames[frame].finish(document.unit, time=frame) for frame in sorted(frames) or [1]]
    for nodes in found:
        nodes.voxel = tuple(abs(length) or 1.0 for length in document.spacing)
    found[0].notes += [f"Paths whose parent is no longer in the file were kept as loose pieces: {orphans}."] * bool(
        orphans
    )
    return found


def _parents_first(paths: dict[str, _Path]) -> tuple[list[tuple[str, str | None]], int]:
    """Each path's id and its parent's, and how many have lost theirs. A fitted copy is not a path of its own."""
    traced = {key: path for key, path in paths.items() if "fittedversionof" not in path.attributes}
    children: dict[str | None, list[str]] = defaultdict(list)
    orphans = []
    for key, path in traced.items():
        parent = path.attributes.get("endson" if _is_backwards(path) else "startson")
        if parent in paths:
            parent = paths[parent].attributes.get("fittedversionof", parent)
        if parent is not None and parent not in traced:
            orphans.append(key)
        else:
            children[parent].append(key)
    children[None] += orphans  # last, as the first root is the centre
    order: list[tuple[str, str | None]] = [(key, None) for key in children[None]]
    for key, _ in order:
        order += [(child, key) for child in children[key]]
    if unreached := traced.keys() - dict(order).keys():
        line = min(traced[key].line for key in unreached)
        raise InputError(f"line {line}: paths start on each other in a loop; disconnect one of them in SNT")
    return order, len(orphans)


def _is_backwards(path: _Path) -> bool:
    """Old versions let a branch be traced from its tip, to end on its parent."""
    facts = path.attributes
    return "endson" in facts and "startson" not in facts and facts.get("primary") != "true"


def _points_in_use(path: _Path, paths: dict[str, _Path]) -> list[Point]:
    fitted = paths.get(path.attributes.get("fitted", "none"))
    points = fitted.points if fitted and fitted.points and path.attributes.get("usefitted") == "true" else path.points
    return points[::-1] if _is_backwards(path) else points


def _fork(path: _Path, parent: _Path, points: list[Point]) -> tuple[float, ...]:
    """Where a path leaves its parent. SNT writes startx, but reads startsx."""
    side = "end" if _is_backwards(path) else "start"
    for prefix in (side, f"{side}s"):
        if f"{prefix}x" in path.attributes:
            return point_from([*(path.attributes.get(prefix + axis) for axis in "xyz"), 0], path.line)[:3]
    index = path.number(f"{side}sindex", -1)
    return (parent.points[index] if 0 <= index < len(parent.points) else [*points, *parent.points, (0, 0, 0)][0])[:3]
