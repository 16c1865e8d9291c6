"""NEURON's and Imaris's .hoc: sections of points, each connected to a place along another."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from shollkit.arbor import NO_PARENT, SOMA
from shollkit.errors import InputError
from shollkit.io.files import read_text
from shollkit.io.trees.hoc_statements import Sections, read_sections
from shollkit.io.trees.nodes import NodeList, Nodes, kind_named
from shollkit.limits import MAX_CELLS, require_at_most


def parse(path: Path) -> list[Nodes]:
    sections = read_sections(read_text(path))
    if not sections.points:
        raise InputError("no section has pt3dadd points, so the file holds no shape; export the morphology as SWC")
    trees = _trees(sections)
    if any(kind_named(name) == SOMA for name in sections.points):
        return [_nodes([name for tree in trees for name in tree], sections)]
    # With no soma, each array of sections is a cell, as each of Imaris's filaments is.
    cells: dict[str, list[str]] = defaultdict(list)
    for tree in trees:
        cells[tree[0].partition("[")[0] if tree[0].lower().startswith("filament") else ""] += tree
    require_at_most(len(cells), MAX_CELLS, "cells", "split the file")
    return [_nodes(names, sections) for names in cells.values()]


def _trees(sections: Sections) -> list[list[str]]:
    """The names of each tree's sections, parents first. Sections with no points, such as a stub axon, are left out."""
    children: dict[str | None, list[str]] = defaultdict(list)
    for name in sections.points:
        link = sections.links.get(name)
        children[link.parent if link and link.parent in sections.points else None].append(name)
    trees = [[root] for root in children[None]]
    for tree in trees:
        for name in tree:
            tree += children[name]
    if unreached := sections.points.keys() - {name for tree in trees for name in tree}:
        line = min(sections.links[name].line for name in unreached)
        raise InputError(f"line {line}: sections are connected in a loop; remove one of the connect statements")
    return trees


def _nodes(names: list[str], sections: Sections) -> Nodes:
    nodes = NodeList()
    placed: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # a section's nodes, and how far along it each lies
    for name in names:
        points, link, parent = sections.points[name], sections.links.get(name), NO_PARENT
        if link and link.parent in placed:
            indices, along = placed[link.parent]
            parent = int(indices[np.argmin(np.abs(along - link.position * along[-1]))])
        backwards = link is not None and link.own_end == 1
        indices = np.arange(len(nodes), len(nodes) + len(points))
        nodes.add_chain(points[::-1] if backwards else points, parent, kind_named(name))
        steps = np.hypot.reduce(np.diff(np.array(points)[:, :3], axis=0), axis=1)
        placed[name] = indices[::-1] if backwards else indices, np.append(0, np.abs(steps).cumsum())
    return nodes.finish(unit=1.0)
