"""Any reconstruction file to cells in µm."""

import io
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from shollkit.arbor import NO_PARENT, Arbor, Frame, parents_come_first
from shollkit.errors import InputError, naming
from shollkit.io.files import open_bytes, require_file
from shollkit.io.formats import RECONSTRUCTION_SUFFIXES, is_neurolucida_binary, kind_of, way_to_convert
from shollkit.io.swc import swc_nodes
from shollkit.io.swc_header import described_cells
from shollkit.io.trees.cells import split_into_cells
from shollkit.io.trees.nodes import FARTHEST, Nodes
from shollkit.io.trees.scaling import factors, require_plausible
from shollkit.settings.reading import Reading

# Each suffix's module in io.trees, which has `parse(path) -> list[Nodes]`, one for each time frame.
_PARSERS = {".asc": "asc", ".xml": "mbf_xml", ".traces": "traces", ".ndf": "ndf", ".hoc": "hoc"}


def read(path: str | Path, reading: Reading | None = None, **overrides: Any) -> list[Arbor]:
    """Read a reconstruction: one Arbor per cell, in µm. The keywords are the settings of `Reading`."""
    path, reading = Path(path), replace(reading or Reading(), **overrides)
    with naming(path):
        return _named(_read_cells(path, reading), path.stem)


def parse_swc(text: str, name: str) -> list[Arbor]:
    """The cells in SWC text. What `swc_text` wrote comes back exactly, whatever its size or shape."""
    return _named(_swc_cells(io.BytesIO(text.encode()), Reading()), name)


def _named(cells: list[Arbor], stem: str) -> list[Arbor]:
    names = [stem] if len(cells) == 1 else [f"{stem}_{number + 1}" for number in range(len(cells))]
    return [replace(cell, name=name) for cell, name in zip(cells, names, strict=True)]


def _read_cells(path: Path, reading: Reading) -> list[Arbor]:
    suffix = path.suffix.lower()
    if suffix in (".swc", ".eswc"):
        with open_bytes(path) as file:
            return _swc_cells(file, reading)
    if suffix not in _PARSERS:
        raise InputError(_why_not_read(path))
    frames = import_module(f"shollkit.io.trees.{_PARSERS[suffix]}").parse(path)
    if reading.time and len({nodes.time for nodes in frames}) > 1:
        times = ", ".join(str(nodes.time) for nodes in frames)
        frames = [nodes for nodes in frames if nodes.time == reading.time]
        if not frames:
            raise InputError(f"nothing is traced at time point {reading.time}; choose one of {times}")
    return [cell for nodes in frames for cell in _cells(nodes, reading)]


def _swc_cells(file: BinaryIO, reading: Reading) -> list[Arbor]:
    nodes, comments = swc_nodes(file)
    described = described_cells(comments)
    if not described:
        if len(nodes.parent) > 1 and nodes.parent.max() == NO_PARENT:
            raise InputError("no node has a parent; the seventh value of each row must be the id of another row")
        return _cells(nodes, reading)

    # Our own file says which nodes are which cell, and holds them as they were meant.
    nodes.unit = 1.0
    factor = factors(nodes, reading)
    sizes = [size for size, _ in described]
    owner = np.repeat(np.arange(len(sizes)), sizes) if sum(sizes) == len(nodes.parent) else None
    if owner is not None and parents_come_first(nodes.parent):
        forest = _forest(nodes, factor)
        cells = [forest] if len(sizes) == 1 else [forest.keeping(owner == index) for index in range(len(sizes))]
        return [_described(cell, facts, factor) for cell, (_, facts) in zip(cells, described, strict=True)]
    # Another program has edited the nodes since, but the image's bounds still hold.
    frames = {facts["frame"] for _, facts in described}
    facts = {"frame": frames.pop() if len(frames) == 1 else None}
    return [_described(cell, facts, factor) for cell in _cells(nodes, reading)]


def _described(cell: Arbor, facts: dict[str, Any], factor: np.ndarray) -> Arbor:
    if frame := facts["frame"]:
        size = tuple(float(length * by) for length, by in zip(frame.pixel_size, factor, strict=False))
        facts = {**facts, "frame": Frame(frame.pixels, size)}
    return replace(cell, **facts)


def _cells(nodes: Nodes, reading: Reading) -> list[Arbor]:
    cells = split_into_cells(_forest(nodes, factors(nodes, reading)), join_stems=nodes.stems_are_loose)
    for cell in cells:
        require_plausible(cell.xyz, cell.radius, trusted=reading.scale is not None)
    return [replace(cell, y_up=True) for cell in cells] if nodes.y_up else cells


def _forest(nodes: Nodes, factor: np.ndarray) -> Arbor:
    """All of a file's nodes as one Arbor, in µm."""
    xyz, radius = nodes.xyz, np.maximum(nodes.radius, 0, out=nodes.radius)
    if max(xyz.max(), -xyz.min(), radius.max(), factor.max()) > FARTHEST:
        raise InputError(f"a position or radius is over {FARTHEST:g}; the file is damaged, or its unit is wrong")
    notes = list(nodes.notes)
    if (factor != 1).any():
        xyz, radius = xyz * factor, radius * np.sqrt(factor[0] * factor[1])
        notes.append("x, y and z were multiplied by {:g}, {:g} and {:g} to give µm.".format(*factor))
    return Arbor.from_links(xyz, nodes.parent, nodes.kind, radius, notes=tuple(notes))


def _why_not_read(path: Path) -> str:
    if kind_of(path) == "image":
        return "this is an image, not a reconstruction; trace it first"
    require_file(path)
    if way := way_to_convert(path.name):
        return f"this format cannot be read; {way}"
    if is_neurolucida_binary(path):
        return "Neurolucida's binary DAT format is not supported; in Neurolucida, save the file as ASC or XML"
    return f"this format is not supported; export the tracing as one of {', '.join(RECONSTRUCTION_SUFFIXES)}"
