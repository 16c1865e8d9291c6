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


def document_segments(document: Document) -> np.ndarray:
    return np.concatenate([np.empty((0, 2, 3)), *map(cell_segments, document.arbors)])


def document_colors(document: Document, current_edges: np.ndarray | None = None) -> np.ndarray:
    """A colour for each of `document_segments`: the current cell by type, or as given, and its neighbours plain."""
    parts = [np.empty((0, 4))]
    for index, cell in enumerate(document.cells):
        arbor, is_current = cell.arbor, index == document.current
        own = TYPE_COLORS[SOMA] if is_current else NEIGHBOURS[index % len(NEIGHBOURS)]
        color = LEFT_OUT if cell.verdict == "excluded" else own
        if is_current and current_edges is not None:
            parts.append(current_edges)
        elif is_current and cell.verdict != "excluded":
            parts.append(TYPE_COLORS[arbor.edge_neurite])
        else:
            parts.append(np.tile(color, (len(arbor.edges), 1)))
        parts.append(np.tile(color, (_CORNERS * (arbor.kind == SOMA).any(), 1)))
    return np.concatenate(parts, dtype=np.float32)


def as_vectors(segments: np.ndarray, placement: Placement, ndim: int) -> np.ndarray:
    """The data of a Vectors layer."""
    vectors = placement.to_data(segments.reshape(-1, 3)).reshape(-1, 2, 3)
    vectors[:, 1] -= vectors[:, 0]
    return vectors[..., -ndim:]


def has_depth(document: Document) -> bool:
    return any(arbor.xyz[:, 2].any() for arbor in document.arbors)
