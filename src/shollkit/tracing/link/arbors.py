"""From the forest's nodes to a smooth Arbor for each cell."""

import numpy as np

from shollkit.arbor import BASAL, NO_PARENT, SOMA, Arbor, Frame
from shollkit.tracing.detect.detection import Points
from shollkit.tracing.link.cells import Cells
from shollkit.tracing.link.quality import doubts_of, scored

_SMOOTHING_ROUNDS = 4
_EDGE_PIXELS = 4.0  # lines are lost this near the image's edge


def arbors_of(cells: Cells, chosen: list[int], frame: Frame, center: np.ndarray | None) -> list[Arbor]:
    """The scored cell of each chosen soma. The user's `center` (z, y, x) becomes the root; its z may be NaN."""
    doubts, forest = doubts_of(cells), cells.forest
    by_soma = np.argsort(forest.soma, kind="stable")
    bounds = np.searchsorted(forest.soma[by_soma], np.arange(len(cells.somata) + 1))
    arbors = []
    for number in chosen:
        tree, soma = forest.keeping(by_soma[bounds[number] : bounds[number + 1]]), cells.somata[number]
        root = soma.center if center is None else np.where(np.isnan(center), soma.center, center)
        arbor = arbor_of(cells.lines.points[tree.point], tree.parent, root, soma.radius, frame, cells.lines.voxel[2])
        arbors.append(scored(arbor, {flag: float(shares[number]) for flag, shares in doubts.items()}))
    return arbors


def arbor_of(
    points: Points, parent: np.ndarray, center: np.ndarray, radius: float, frame: Frame, pixel: float
) -> Arbor:
    """A soma node at `center` (z, y, x), and a dendrite node for each point. Stems have no parent among the points."""
    parent = np.append(NO_PARENT, parent + 1)
    values = np.vstack([[*center[::-1], radius], np.column_stack([points.position[:, ::-1], points.radius])])
    values = _smoothed(values, parent)
    xyz = _out_to_the_edge(values[:, :3], parent, frame, pixel * _EDGE_PIXELS)
    xyz[1:] = xyz[1:].round(3)
    return Arbor(xyz, parent, np.where(parent == NO_PARENT, SOMA, BASAL), values[:, 3].round(3), frame=frame)


def _out_to_the_edge(xyz: np.ndarray, parent: np.ndarray, frame: Frame, reach: float) -> np.ndarray:
    """Move the tips that are about to leave the side of the image on to its last pixel."""
    tips = np.flatnonzero(np.bincount(parent[1:], minlength=len(parent))[1:] == 0) + 1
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


def _smoothed(values: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Move each node's values towards its neighbours' mean. Tips and the starts of stems stay, so nothing shrinks."""
    child = np.flatnonzero(parent > 0)
    here, there = np.append(child, parent[child]), np.append(parent[child], child)
    degree = np.bincount(here, minlength=len(parent))
    pull = np.where((degree > 1) & (parent > 0), 0.5, 0)
    columns = list(values.T)
    for _ in range(_SMOOTHING_ROUNDS):
        means = [np.bincount(here, column[there], len(parent)) / np.maximum(degree, 1) for column in columns]
        columns = [column + pull * (mean - column) for column, mean in zip(columns, means, strict=True)]
    return np.column_stack(columns)
