"""How far a tracing can be trusted, and why."""

from dataclasses import replace

import numpy as np

from shollkit.arbor import Arbor, sum_to_root
from shollkit.tracing.bridges import darkness_between
from shollkit.tracing.cells import Cells
from shollkit.tracing.growth import Tree

LEAVES_IMAGE, LEAVES_STACK, TOUCHES = "leaves the image", "leaves the stack", "touches a neighbour"
WEAK_SIGNAL, DOUBTFUL_BRIDGE, SATURATED = "weak signal", "doubtful bridge", "saturated"

_CLEAR_CONTRAST = 6.0  # noise levels after smoothing; fainter neurites begin to be lost
_DOUBTFUL_GAP = 3.0  # µm of darkness
_MOST_SHARE = 0.1  # of a cell that may be saturated, or hang on doubtful bridges, without a flag


def scored(arbor: Arbor, doubts: dict[str, float]) -> Arbor:
    """The arbor with a flag for each doubt. Each takes its share off the score."""
    doubts = {flag: share for flag, share in doubts.items() if share > 0}
    quality = float(np.prod([1 - share for share in doubts.values()]))
    return replace(arbor, quality=round(quality, 2), flags=tuple(doubts))


def frame_doubts(arbor: Arbor) -> dict[str, float]:
    assert arbor.frame is not None
    touches = arbor.frame.touches(arbor.xyz)
    soma_is_cut = arbor.frame.gaps(arbor.xyz[:1])[0, :2].min() < arbor.soma_radius
    return {LEAVES_IMAGE: 0.2 * (touches[:, :2].any() or soma_is_cut), LEAVES_STACK: 0.1 * touches[:, 2:].any()}


def tree_doubts(tree: Tree, cells: Cells) -> dict[str, float]:
    points = cells.network.points[tree.point[1:]]
    if not len(points):
        return {}
    contrast = float(np.median(points.contrast / points.noise))
    bridged = _share_on_doubtful_bridges(tree, cells)
    return {
        TOUCHES: 0.2 * tree.touches,
        WEAK_SIGNAL: min(0.8, 0.1 + 2 * (1 - contrast / _CLEAR_CONTRAST)) * (contrast < _CLEAR_CONTRAST),
        DOUBTFUL_BRIDGE: 0.5 * bridged * (bridged > _MOST_SHARE),
    }


def _share_on_doubtful_bridges(tree: Tree, cells: Cells) -> float:
    points = cells.network.points[tree.point]
    position = np.vstack([tree.soma.center, points.position[1:]])
    start = position[tree.parent]
    stems = tree.parent == 0
    start[stems] += (position[stems] - start[stems]) / np.maximum(tree.soma.distance(position[stems]), 1)[:, None]
    darkness = darkness_between(cells.field, start, position, cells.network.thread[tree.point])
    doubtful = (tree.gap > 0) & (darkness * np.linalg.norm(position - start, axis=1) > _DOUBTFUL_GAP)
    return float(np.mean(sum_to_root(tree.parent, doubtful.astype(np.intp)) > 0))


def saturation_doubts(levels: np.ndarray, highest: float) -> dict[str, float]:
    """From the grey levels under the neurites. A saturated soma alone does no harm."""
    return {SATURATED: 0.1 * (np.mean(levels >= highest) > _MOST_SHARE)}
