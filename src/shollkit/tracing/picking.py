"""From a click on the screen to a place on a tracing or in an image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shollkit.arbor import NO_PARENT, SOMA, Arbor, closest_shares
from shollkit.image import Image
from shollkit.tracing.grid import shape_of, voxel_of


@dataclass(frozen=True)
class Sight:
    """The line of sight through a click, in µm."""

    origin: np.ndarray
    direction: np.ndarray  # of length 1
    reach: float  # how far from the line the click still hits something
    depth: float = np.inf  # how far along the line things are visible, either side of the origin

    def across(self, points: np.ndarray) -> np.ndarray:
        """Where (n, 3) points appear, relative to the click."""
        offset = points - self.origin
        return offset - (offset @ self.direction)[..., None] * self.direction

    def level_with(self, point: np.ndarray) -> np.ndarray:
        """The place on the line that is as deep as `point`."""
        return point - self.across(point)

    def hits(self, point: np.ndarray, radius: float = 0) -> bool:
        return bool(np.linalg.norm(self.across(point)) <= max(self.reach, radius))


@dataclass(frozen=True)
class Spot:
    """A place on a cell: on the edge into `node`, at `share` of the way from its parent."""

    cell: int
    node: int
    share: float
    xyz: np.ndarray
    miss: float  # how far from the click it appears


def nearest_spot(cells: Sequence[Arbor], sight: Sight) -> Spot | None:
    """The visible place on any cell that appears nearest the click. Inside a soma, that is the soma."""
    centers = np.reshape([cell.center for cell in cells], (-1, 3))
    at_least = np.linalg.norm(sight.across(centers), axis=1) - [max(cell.extent, sight.reach) for cell in cells]
    spots: list[Spot] = []
    for index in np.argsort(at_least).tolist():
        if spots and at_least[index] > spots[0].miss:
            break
        if np.isfinite((spot := _nearest_on(index, cells[index], sight)).miss):
            spots = [min([*spots, spot], key=lambda spot: (spot.miss, spot.cell))]
    return spots[0] if spots else None


def clicked_spot(cells: Sequence[Arbor], sight: Sight) -> Spot | None:
    spot = nearest_spot(cells, sight)
    return spot if spot and spot.miss <= sight.reach else None


def enclosed(points: np.ndarray, loop: Sequence[Sight]) -> np.ndarray:
    """Whether each of (n, 3) points is visible, and appears inside the loop that these parallel sights draw."""
    from skimage.measure import points_in_poly

    first = loop[0]
    plane = np.linalg.svd(first.direction[None])[2][1:].T  # two directions across the line of sight
    corners, seen = np.array([sight.origin for sight in loop]) @ plane, points @ plane
    inside = ((seen >= corners.min(axis=0)) & (seen <= corners.max(axis=0))).all(axis=1)
    inside &= np.abs((points - first.origin) @ first.direction) <= first.depth
    inside[inside] = points_in_poly(seen[inside], corners)
    return inside


def clicked_point(image: Image, sight: Sight) -> np.ndarray | None:
    """The point of the image that a click means: in a stack, the clearest one in sight. None outside the image."""
    from shollkit.tracing.path import clearest_point

    size = voxel_of(image)[::-1]
    corner = size * shape_of(image)[::-1]
    if len(image.shape) == 2:
        rise = sight.direction[2]
        points = [sight.origin - sight.direction * sight.origin[2] / rise] if abs(rise) > 1e-3 else []
    elif np.isfinite(sight.depth):
        points = [sight.origin]
    else:
        half = np.linalg.norm(corner) / 2
        stride = 0.7 / np.linalg.norm(sight.direction / size)
        points = list(sight.level_with(corner / 2) + np.arange(-half, half, stride)[:, None] * sight.direction)
    return clearest_point(image, np.reshape(points, (-1, 3)))


def _nearest_on(index: int, cell: Arbor, sight: Sight) -> Spot:
    soma = np.flatnonzero(cell.kind == SOMA)
    if len(soma) and np.linalg.norm(sight.across(cell.center)) <= max(0.7 * cell.soma_radius, sight.reach / 2):
        return Spot(index, int(soma[0]), 1.0, cell.xyz[soma[0]], 0.0)
    parent = np.where(cell.parent == NO_PARENT, np.arange(len(cell)), cell.parent)
    seen = sight.across(cell.xyz)
    share = closest_shares(seen[parent], seen)
    miss = np.linalg.norm(seen[parent] + share[:, None] * (seen - seen[parent]), axis=1)
    depth = (cell.xyz - sight.origin) @ sight.direction
    miss[(np.minimum(depth, depth[parent]) > sight.depth) | (np.maximum(depth, depth[parent]) < -sight.depth)] = np.inf
    node = int(miss.argmin())
    xyz = cell.xyz[parent[node]] + share[node] * (cell.xyz[node] - cell.xyz[parent[node]])
    return Spot(index, node, float(share[node]), xyz, float(miss[node]))
