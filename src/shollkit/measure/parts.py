"""A cell's intersections apart: by neurite type, branch order, side and direction."""

import numpy as np

from shollkit.measure.branches import Branches
from shollkit.measure.spheres import ON_SPHERE, CenteredCell, Crossings
from shollkit.measure.tree import NEURITE_KINDS
from shollkit.settings.measures import Measures

SECTOR_PREFIX = "sector_"
HARMONIC_PREFIX, HARMONICS = "harmonic_", 6


def split_crossings(branches: Branches, found: Crossings, measures: Measures) -> dict[str, np.ndarray]:
    """For each part that the settings ask for, which of the crossings belong to it."""
    parts: dict[str, np.ndarray] = {}
    if "type" in measures.split:
        kind = branches.edge_kind[found.edge]
        parts |= {name: kind == number for name, number in NEURITE_KINDS.items()}
        parts["other"] = ~np.isin(kind, list(NEURITE_KINDS.values()))
    if "order" in measures.split:
        branch = branches.edge_branch[found.edge]
        parts |= {name: chosen[branch] for name, chosen in _orders(branches, measures.orders).items()}
    if "side" in measures.split:
        # As in an image, y grows downward. The dividing line goes to one side, so that the halves add up.
        offset = found.xyz - branches.cell.center
        left, above = (offset[:, :2] < -ON_SPHERE * np.linalg.norm(offset, axis=1, keepdims=True)).T
        parts |= {"above": above, "below": ~above, "left": left, "right": ~left}
    return parts


def order_measures(branches: Branches, highest: int) -> dict[str, float]:
    """The number and the length of the branches of each order."""
    orders = _orders(branches, highest)
    counts = {f"branches_{name}": chosen.sum() for name, chosen in orders.items()}
    return counts | {f"length_{name}": branches.length[chosen].sum() for name, chosen in orders.items()}


def angular_measures(cell: CenteredCell, points: np.ndarray, sectors: int) -> dict[str, float]:
    """How crossings at these points spread over direction in x, y: 0° is up (-y), and angles run clockwise."""
    x, y, z = (points - cell.center).T
    off_axis = np.hypot(x, y) > ON_SPHERE * np.abs(z)
    bearing = np.arctan2(x[off_axis], -y[off_axis])
    direction, orientation = (np.exp(turns * 1j * bearing).mean() if len(bearing) else np.nan for turns in (1, 2))
    measures = {
        "preferred_direction": _degrees(direction),
        "direction_strength": abs(direction),
        "direction_up": direction.real if len(bearing) else np.nan,
        "direction_right": direction.imag if len(bearing) else np.nan,
        "preferred_orientation": _degrees(orientation) / 2,
        "orientation_strength": abs(orientation),
    }
    # Fourier power of the bearings, less the 1/n that n crossings have by chance (Vinck et al. 2010).
    n = len(bearing)
    for turns in range(1, HARMONICS + 1):
        power = abs(np.exp(turns * 1j * bearing).sum()) ** 2
        measures[f"{HARMONIC_PREFIX}{turns}"] = (power - n) / (n * (n - 1)) if n > 1 else np.nan
    if sectors:
        sector = np.floor(bearing / (2 * np.pi) * sectors + ON_SPHERE).astype(np.intp) % sectors
        names = [f"{SECTOR_PREFIX}{(index + 0.5) * 360 / sectors:g}" for index in range(sectors)]
        measures |= zip(names, np.bincount(sector, minlength=sectors), strict=True)
    return measures


def _orders(branches: Branches, highest: int) -> dict[str, np.ndarray]:
    lower = {f"order_{order}": branches.order == order for order in range(1, highest)}
    return lower | {f"order_{highest}_up": branches.order >= highest}


def _degrees(mean_vector: complex) -> float:
    """The vector's angle from 0 to 360; NaN where the directions cancel."""
    return round(float(np.angle(mean_vector, deg=True)), 9) % 360 if abs(mean_vector) > ON_SPHERE else np.nan
