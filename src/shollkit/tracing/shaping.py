"""From a tree on crest points to a smooth Arbor."""

import numpy as np

from shollkit.arbor import BASAL, SOMA, Arbor, Frame
from shollkit.tracing.field import FWHM, Field
from shollkit.tracing.growth import Tree
from shollkit.tracing.skeleton import Network


def shaped(tree: Tree, network: Network, field: Field, frame: Frame) -> Arbor:
    points = network.points[tree.point]
    position = _smoothed(points.position, tree.parent, 4)
    position[0] = tree.soma.center
    # Widths add in squares, so this takes our own smoothing out again.
    blur = FWHM / 2 * field.sigma[2] * field.voxel[2]
    radius = np.sqrt(np.maximum(points.radius**2 - blur**2, (field.voxel[2] / 2) ** 2))
    radius = _smoothed(radius[:, None], tree.parent, 8)[:, 0]
    radius[0] = tree.soma.radius
    kind = np.where(np.arange(len(radius)) == 0, SOMA, BASAL)
    return Arbor(position[:, ::-1], tree.parent, kind, radius, frame=frame)


def _smoothed(values: np.ndarray, parent: np.ndarray, rounds: int) -> np.ndarray:
    """Move each node's values towards its neighbours' mean. Tips and the starts of stems stay, so nothing shrinks."""
    child = np.flatnonzero(parent > 0)
    here, there = np.append(child, parent[child]), np.append(parent[child], child)
    degree = np.bincount(here, minlength=len(parent))
    free = (degree > 1) & (parent > 0)
    values = values.astype(float)
    for _ in range(rounds):
        total = np.column_stack([np.bincount(here, column[there], len(parent)) for column in values.T])
        values[free] = (values[free] + total[free] / degree[free, None]) / 2
    return values
