"""Measures of a whole tree: its length, branching, hull and soma."""

import numpy as np

from shollkit.arbor import APICAL, AXON, BASAL, squared_norms
from shollkit.measure.branches import Branches
from shollkit.measure.paths import path_distances
from shollkit.measure.shells import amount, has_known_thickness
from shollkit.measure.spheres import CenteredCell

NEURITE_KINDS = {"axon": AXON, "basal": BASAL, "apical": APICAL}


def tree_measures(branches: Branches) -> dict[str, float]:
    """Every measure of the tree, over the neurites that are counted. NaN where a measure has no meaning."""
    cell = branches.cell
    nodes = np.concatenate([cell.child, branches.start_node])
    return _sizes(branches) | _branching(branches) | _extent(cell, nodes) | _soma(cell)


def _sizes(branches: Branches) -> dict[str, float]:
    cell, kind = branches.cell, branches.edge_kind
    has_thickness = has_known_thickness(cell)
    # Untyped neurites and the processes of glia count as dendrites.
    length = cell.lengths[kind != AXON].sum()
    dendrites = (branches.is_stem & (kind[branches.first_edge] != AXON)).sum()
    tips = (kind[cell.child.searchsorted(branches.tip_nodes)] != AXON).sum()
    return {
        "total_length": cell.lengths.sum(),
        "dendrite_length": length,
        "mean_dendrite_length": length / dendrites if dendrites else np.nan,
        **{f"{name}_length": cell.lengths[kind == number].sum() for name, number in NEURITE_KINDS.items()},
        "total_surface": amount(cell, "surface").sum() if has_thickness else np.nan,
        "total_volume": amount(cell, "volume").sum() if has_thickness else np.nan,
        "dendrites": dendrites,
        "tips_per_dendrite": tips / dendrites if dendrites else np.nan,
    }


def _branching(branches: Branches) -> dict[str, float]:
    return {
        "stems": branches.is_stem.sum(),
        "total_tips": len(branches.tip_nodes),
        "total_forks": len(branches.fork_nodes),
        "branches": len(branches),
        "mean_branch_length": branches.length.mean() if len(branches) else np.nan,
        "max_branch_order": branches.order.max(initial=0),
        "mean_branch_order": branches.order.mean() if len(branches) else np.nan,
        "strahler_order": branches.strahler_order(),
        "tortuosity": branches.tortuosity(),
    }


def _extent(cell: CenteredCell, nodes: np.ndarray) -> dict[str, float]:
    points = cell.offset.take(nodes, axis=0)
    area, perimeter = _hull(points[:, :2])
    return {
        "max_distance": np.sqrt(squared_norms(points).max(initial=0)),
        "max_path_distance": path_distances(cell.arbor, cell.offset)[nodes].max(initial=0),
        "hull_area": area,
        "hull_perimeter": perimeter,
        "hull_volume": _hull(points)[0],
    }


def _hull(points: np.ndarray) -> tuple[float, float]:
    """The size of the convex hull and of its boundary; NaN if the points do not span their space."""
    from scipy.spatial import ConvexHull, QhullError

    if len(points) <= points.shape[1] or not np.ptp(points[:, -1]):
        return np.nan, np.nan
    try:
        hull = ConvexHull(points)
    except QhullError:
        return np.nan, np.nan
    return hull.volume, hull.area


def _soma(cell: CenteredCell) -> dict[str, float]:
    radius = cell.arbor.soma_radius or np.nan
    return {"soma_radius": radius, "soma_area": np.pi * radius**2}
