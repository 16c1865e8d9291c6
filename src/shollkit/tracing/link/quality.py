"""How far a tracing can be trusted, and why."""

from dataclasses import replace

import numpy as np

from shollkit.arbor import Arbor, sum_to_root
from shollkit.tracing.link.cells import Cells
from shollkit.tracing.link.segments import point_search

LEAVES_IMAGE, LEAVES_STACK, TOUCHES = "leaves the image", "leaves the stack", "touches a neighbour"
WEAK_SIGNAL, DOUBTFUL_BRIDGE, SATURATED = "weak signal", "doubtful bridge", "saturated"
LOOSE_NEURITES, DOUBTFUL_SOMA = "loose neurites nearby", "doubtful soma"

_NEARBY = 15.0  # µm
_DOUBTFUL_GAP = 3.0  # µm
# For each doubt, the share at which it becomes a flag, and how much of that share is taken off the score.
_FLAGGED_AND_WEIGHT = {
    WEAK_SIGNAL: (0.15, 1.0),
    LOOSE_NEURITES: (0.1, 1.0),
    DOUBTFUL_BRIDGE: (0.25, 0.1),
    TOUCHES: (1.0, 0.1),
    DOUBTFUL_SOMA: (0.1, 1.0),
}


def doubts_of(cells: Cells) -> dict[str, np.ndarray]:
    """For each soma, the share of its cell's cable that each cause may have got wrong."""
    forest, points, number = cells.forest, cells.lines.points, len(cells.somata)
    size = np.bincount(forest.soma, minlength=number).clip(1)

    def share(values: np.ndarray) -> np.ndarray:
        return np.bincount(forest.soma, values, number) / size

    unowned = points.probability > 0.5
    unowned[forest.point] = False
    sample = slice(None, None, 3)
    distance, nearest = point_search(points.position[forest.point[sample]]).query(
        points.position[unowned], distance_upper_bound=_NEARBY
    )
    near = np.isfinite(distance) & (distance > 3 * cells.lines.voxel[2])
    loose = np.bincount(forest.soma[sample][nearest[near]], points.probability[unowned][near], number) / size
    bridged = sum_to_root(forest.parent, 1.0 * (forest.gap * cells.lines.voxel[2] > _DOUBTFUL_GAP)) > 0
    return {
        WEAK_SIGNAL: share(1 - cells.probability),
        LOOSE_NEURITES: loose / (1 + loose),
        DOUBTFUL_BRIDGE: share(bridged),
        TOUCHES: 1.0 * np.isin(np.arange(number), cells.touching),
        DOUBTFUL_SOMA: (0.5 - np.array([soma.probability for soma in cells.somata])).clip(0),
    }


def scored(arbor: Arbor, doubts: dict[str, float]) -> Arbor:
    """The arbor with a first score, from its doubts and the image's edges. Only a large doubt is a flag."""
    quality = float(np.prod([1 - share * _FLAGGED_AND_WEIGHT[flag][1] for flag, share in doubts.items()]))
    flags = tuple(flag for flag, share in doubts.items() if share >= _FLAGGED_AND_WEIGHT[flag][0])
    arbor = replace(arbor, quality=quality, flags=flags)
    assert arbor.frame is not None
    touches = arbor.frame.touches(arbor.xyz)
    soma_is_cut = arbor.frame.gaps(arbor.xyz[:1])[0, :2].min() < arbor.soma_radius
    return flagged(
        arbor, {LEAVES_IMAGE: 0.05 * (touches[:, :2].any() or soma_is_cut), LEAVES_STACK: 0.02 * touches[:, 2:].any()}
    )


def flagged(arbor: Arbor, doubts: dict[str, float]) -> Arbor:
    """The arbor with a flag for each further doubt above 0, which takes its share off the score."""
    assert arbor.quality is not None
    quality = arbor.quality * float(np.prod([1 - share for share in doubts.values()]))
    return replace(arbor, quality=round(quality, 2), flags=(*arbor.flags, *(flag for flag in doubts if doubts[flag])))
