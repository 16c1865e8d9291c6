"""From a tree on crest points to a smooth Arbor."""

import numpy as np

from shollkit.arbor import BASAL, SOMA, Arbor, Frame
from shollkit.tracing.cells import Cells
from shollkit.tracing.growth import Tree

_SMOOTHING_ROUNDS = 4
_EDGE_VOXELS = 4.0  # crests are lost this near the image's edge


def shaped(tree: Tree, cells: Cells, frame: Frame, center: np.ndarray | None) -> Arbor:
    """The cell as one soma node, at `center` if the user gave one, and its dendrites."""
    points = cells.network.points[tree.point]
    position = _smoothed(points.position, tree.parent, _SMOOTHING_ROUNDS)
    position[0] = tree.soma.center if center is None else np.where(np.isnan(center), tree.soma.center, center)
    radius = _smoothed(cells.field.unblurred(points.radius)[:, None], tree.parent, 8)[:, 0]
    radius[0] = tree.soma.radius
    xyz = _out_to_the_edge(position[:, ::-1], tree.parent, frame, cells.field.voxel[2] * _EDGE_VOXELS)
    xyz[1:] = xyz[1:].round(3)
    kind = np.where(np.arange(len(radius)) == 0, SOMA, BASAL)
    return Arbor(xyz, tree.parent, kind, radius.round(3), frame=frame)


def _out_to_the_edge(xyz: np.ndarray, parent: np.ndarray, frame: Frame, reach: float) -> np.ndarray:
    """Move the tips that are about to leave the side of the image on to its last pixel."""
    tips = np.setdiff1d(np.arange(1, len(parent)), parent)
    behind = tips
    for _ in range(6):
        behind = parent[behind].clip(0)
    heading = (xyz[tips] - xyz[behind])[:, :2]
    heading /= np.maximum(np.linalg.norm(heading, axis=1, keepdims=True), 1e-9)
    last = (np.array(frame.pixels[:2]) - 1) * frame.pixel_size[:2]
    room = np.where(heading > 0, last - xyz[tips, :2], xyz[tips, :2])
    to_go = (room / np.maximum(np.abs(heading), 1e-9)).min(axis=1).clip(0)
    xyz = xyz.copy()
    xyz[tips, :2] += heading * np.where(to_go < reach, to_go, 0)[:, None]
    return xyz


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
