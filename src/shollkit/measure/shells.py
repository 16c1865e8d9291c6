"""Exact cable length, surface and volume of a cell's edges, whole or within each shell."""

import numpy as np

from shollkit.arbor import SOMA
from shollkit.measure.spheres import CenteredCell

EVERY_EDGE = slice(None)
_MOST_WITHOUT_THICKNESS = 0.05  # of the cable; programs leave a few nodes at radius 0


def has_known_thickness(cell: CenteredCell) -> bool:
    """Radius 0 means unknown, and a surface or volume of only the other branches would be too small."""
    start, end = end_radii(cell)
    return bool(cell.lengths[start + end == 0].sum() < _MOST_WITHOUT_THICKNESS * cell.lengths.sum())


def amount(
    cell: CenteredCell, measure: str, edges: np.ndarray | slice = EVERY_EDGE, share: np.ndarray | float = 1.0
) -> np.ndarray:
    """The `cable`, `surface` or `volume` of the first `share` of each edge, taken as a truncated cone."""
    height = cell.lengths[edges] * share
    if measure == "cable":
        return height
    start, end = end_radii(cell, edges)
    end = start + share * (end - start)
    if measure == "surface":
        return np.pi * (start + end) * np.hypot(height, end - start)
    return np.pi * height * (start**2 + start * end + end**2) / 3


def end_radii(cell: CenteredCell, edges: np.ndarray | slice = EVERY_EDGE) -> tuple[np.ndarray, np.ndarray]:
    """The neurite's radius at the parent and at the child. An edge that meets the soma keeps its own thickness."""
    parent, child = cell.parent[edges], cell.child[edges]
    kind, radius = cell.arbor.kind, cell.arbor.radius
    return radius[np.where(kind[parent] == SOMA, child, parent)], radius[np.where(kind[child] == SOMA, parent, child)]


class Shells:
    """The spaces between rising `bounds`. Like a sphere, a shell leaves out the points on its outer bound."""

    def __init__(self, cell: CenteredCell, bounds: np.ndarray) -> None:
        self.cell, self.bounds = cell, bounds
        self._node_shell = cell.shell_of(bounds)
        self._crossings = cell.crossings(bounds)

    def count(self, nodes: np.ndarray) -> np.ndarray:
        """How many of these nodes lie in each shell."""
        return self._total(self._node_shell[nodes])

    def clip(self, measure: str) -> np.ndarray:
        """The `cable`, `surface` or `volume` within each shell."""
        # Each edge starts wholly in its child's shell. At each crossing, the part before it moves across the ring.
        found = self._crossings
        before = amount(self.cell, measure, found.edge, found.share) * np.where(found.outward, 1, -1)
        whole = self._total(self._node_shell[self.cell.child], amount(self.cell, measure))
        return np.maximum(whole + self._total(found.ring, before) - self._total(found.ring + 1, before), 0.0)

    def _total(self, shell: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(shell, weights, len(self.bounds) + 1)[1:-1]
