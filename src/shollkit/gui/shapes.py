"""Cells, rings and paths as coloured line segments. A segment is a start and an end, (2, 3) in µm."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba, to_rgba_array

from shollkit.arbor import SOMA, Arbor
from shollkit.gui.document import Document
from shollkit.gui.image_layers import Placement

# From Okabe and Ito's palette, which colour-blind readers tell apart. By SWC type: none, soma, axon, basal, apical.
TYPE_COLORS = to_rgba_array(["#D55E00", "#009E73", "#56B4E9", "#009E73", "#CC79A7"])
# Neighbours take turns, so that it shows where one ends and the next begins.
NEIGHBOURS, LEFT_OUT = to_rgba_array(["#E69F00", "#3D8BFF", "#F0E442", "#B388FF"]), to_rgba("#8c8c8c")
RING, PICKED = to_rgba("#56B4E9", 0.55), to_rgba("#00E5FF")
_COUNT_COLORS = colormaps["plasma"](np.linspace(0.2, 0.9, 64))  # without the ends, which vanish on black or white
_CORNERS = 96
_MOST_SEGMENTS = 30_000  # napari takes a few milliseconds for each thousand, at every edit
_DIAMOND = 5.0 * np.array(
    [[[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [-1, 0, 0]], [[-1, 0, 0], [0, -1, 0]], [[0, -1, 0], [1, 0, 0]]]
)


def count_colors(counts: np.ndarray) -> np.ndarray:
    """Violet for none, to yellow for the profile's peak."""
    return _COUNT_COLORS[(counts * (len(_COUNT_COLORS) - 1) / max(counts.max(initial=0), 1)).astype(int)]


def edge_segments(arbor: Arbor, nodes: np.ndarray) -> np.ndarray:
    """The edges into these nodes."""
    return np.stack([arbor.xyz[arbor.parent[nodes]], arbor.xyz[nodes]], axis=1)


def path_segments(points: np.ndarray) -> np.ndarray:
    return np.stack([points[:-1], points[1:]], axis=1)


def circles(center: np.ndarray, radii: Sequence[float] | np.ndarray, spheres: bool = False) -> np.ndarray:
    """(rings, segments, 2, 3): a circle in the xy plane for each radius; for spheres, one in xz and yz too."""
    turn = np.linspace(0, 2 * np.pi, _CORNERS + 1)
    flat = path_segments(np.column_stack([np.cos(turn), np.sin(turn), np.zeros_like(turn)]))
    unit = np.concatenate([flat, flat[..., [0, 2, 1]], flat[..., [2, 0, 1]]]) if spheres else flat
    return center + np.asarray(radii)[:, None, None, None] * unit


def cell_segments(arbor: Arbor) -> np.ndarray:
    """Its edges in the order of `arbor.edges`, and then a circle for the soma."""
    soma = circles(arbor.center, [max(arbor.soma_radius, 1.0)] if (arbor.kind == SOMA).any() else [])
    return np.concatenate([edge_segments(arbor, arbor.edges), soma.reshape(-1, 2, 3)])


def cells_to_draw(document: Document, middle: np.ndarray) -> np.ndarray:
    """Which cells are drawn whole: all, or in a large field the current one and those nearest `middle`."""
    arbors = document.arbors
    sizes = np.array([len(arbor) + _CORNERS for arbor in arbors], int)
    distance = np.linalg.norm(_centers(arbors)[:, :2] - middle[:2], axis=1)
    distance[document.current : document.current + 1] = -1
    order, whole = np.argsort(distance), np.zeros(len(arbors), bool)
    whole[order] = sizes[order].cumsum() - sizes[order] < _MOST_SEGMENTS
    return whole


def document_segments(document: Document, whole: np.ndarray) -> np.ndarray:
    """The cells that are drawn `whole`, and then a diamond for the soma of each other one."""
    arbors = document.arbors
    diamonds = _centers(arbors)[~whole, None, None] + _DIAMOND
    return np.concatenate(
        [*(cell_segments(arbors[index]) for index in np.flatnonzero(whole)), diamonds.reshape(-1, 2, 3)]
    )


def document_colors(document: Document, whole: np.ndarray, current_edges: np.ndarray | None = None) -> np.ndarray:
    """A colour for each of `document_segments`: the current cell by type, or as given, and its neighbours plain."""
    colors = NEIGHBOURS[np.arange(len(whole)) % len(NEIGHBOURS)]
    colors[document.current : document.current + 1] = TYPE_COLORS[SOMA]
    colors[[cell.verdict == "excluded" for cell in document.cells]] = LEFT_OUT
    parts = []
    for index in np.flatnonzero(whole):
        cell, is_current = document.cells[index], index == document.current
        if is_current and current_edges is not None:
            parts.append(current_edges)
        elif is_current and cell.verdict != "excluded":
            parts.append(TYPE_COLORS[cell.arbor.edge_neurite])
        else:
            parts.append(np.tile(colors[index], (len(cell.arbor.edges), 1)))
        parts.append(np.tile(colors[index], (_CORNERS * (cell.arbor.kind == SOMA).any(), 1)))
    return np.concatenate([*parts, np.repeat(colors[~whole], len(_DIAMOND), axis=0)], dtype=np.float32)


def _centers(arbors: list[Arbor]) -> np.ndarray:
    return np.reshape([arbor.center for arbor in arbors], (-1, 3))


def as_vectors(segments: np.ndarray, placement: Placement, ndim: int) -> np.ndarray:
    """The data of a Vectors layer."""
    vectors = placement.to_data(segments.reshape(-1, 3)).reshape(-1, 2, 3)
    vectors[:, 1] -= vectors[:, 0]
    return vectors[..., -ndim:]
