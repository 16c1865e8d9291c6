"""Find the centre lines and somata of a binary mask, which needs no network."""

from collections.abc import Callable

import numpy as np
from numba import njit
from scipy.sparse import csgraph, csr_array
from scipy.spatial import KDTree
from skimage.measure import block_reduce

from shollkit.errors import InputError
from shollkit.limits import require_at_most
from shollkit.tracing.detect.detection import MAX_NEURITE_VOXELS, Detection, Points, Soma
from shollkit.tracing.detect.thinning import neighbour_table, steps_of, thinned

_FINEST = 0.2  # µm; finer masks are binned
_SWELLING = 1.5  # a soma is so many times as thick as the lines around it
_LEAST_SOMA = 2.5  # pixels of radius
_ALIKE = 0.7  # of the thickest swelling's radius
_AROUND = 5  # of its radii
_MOST_LOOPS, _MOST_LOOPS_SHARE = 20_000, 0.01  # for each voxel of the image


def detect_in_mask(
    planes: np.ndarray, inside: Callable[[np.ndarray], np.ndarray], spacing: np.ndarray, corner: np.ndarray
) -> Detection:
    """Search a (z, y, x) stack whose first voxel lies at `corner`. `inside` turns a plane into 0 and 1."""
    bins = np.append(1, np.maximum(_FINEST / spacing[1:] + 1e-6, 1).astype(int))
    voxel, origin = spacing * bins, corner + spacing * (bins - 1) / 2
    found, count = [], 0
    for z, plane in enumerate(planes):
        mask = inside(plane) > 0
        mask = block_reduce(mask, tuple(bins[1:]), np.any) if bins.max() > 1 else mask
        count += int(np.count_nonzero(mask))
        require_at_most(count, MAX_NEURITE_VOXELS, "voxels in the mask", "crop it to fewer cells, or remove its specks")
        found.append(np.insert(np.argwhere(mask).astype(np.int32), 0, z, axis=1))
    voxels = np.vstack(found)
    neighbours = neighbour_table(voxels, flat=len(planes) == 1)
    depth = _depths(neighbours, np.linalg.norm(steps_of(neighbours) * voxel, axis=1))
    # Taking every other voxel first keeps a bar of even width from being eaten along its length.
    kept, edges = thinned(neighbours, depth + (voxels % 2) @ [4e-4, 2e-4, 1e-4], np.ones(len(voxels), bool))
    # Each edge beyond a tree's closes a loop. A mask of cells has few, and thresholded noise is a mesh of them.
    if len(edges) - len(kept) > max(_MOST_LOOPS, _MOST_LOOPS_SHARE * np.prod(planes.shape[:3])):
        raise InputError("the mask is mostly noise; threshold it higher, or trace the grey image itself")
    shift, ones = _to_middle(neighbours[kept], depth, kept), np.ones(len(kept))
    radius = depth[kept] + (np.abs(shift).max(axis=1, initial=0) - 0.5) * voxel[2]
    points = Points(origin + (voxels[kept] + shift) * voxel, ones, radius, ones, np.zeros_like(shift))
    thick = depth >= _LEAST_SOMA * voxel[2]
    swellings = _somata(points, origin + voxels[thick] * voxel, depth[thick], voxel)
    return Detection(points, edges, _without_forks(swellings, points, edges), voxel)


def _without_forks(swellings: list[Soma], points: Points, edges: np.ndarray) -> list[Soma]:
    """Forks and crossings swell too, so only the thickest swellings of each connected piece are somata."""
    if not swellings:
        return []
    graph = csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(len(points),) * 2)
    nearest = KDTree(points.position).query([soma.center for soma in swellings])[1]
    piece = csgraph.connected_components(graph, directed=False)[1][nearest]
    thickest = np.zeros(piece.max() + 1)
    np.maximum.at(thickest, piece, [soma.radius for soma in swellings])
    return [soma for soma, most in zip(swellings, thickest[piece], strict=True) if soma.radius >= _ALIKE * most]


@njit(cache=True, nogil=True)
def _depths(neighbours: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each voxel's chamfer distance to the nearest voxel outside, in a pass forward and a pass back."""
    depth = np.full(len(neighbours) + 1, np.inf)
    depth[-1] = 0
    for step in range(2 * len(neighbours)):
        voxel = min(step, 2 * len(neighbours) - 1 - step)
        for column in range(len(lengths)):
            depth[voxel] = min(depth[voxel], depth[neighbours[voxel, column]] + lengths[column])
    return depth[:-1]


def _to_middle(neighbours: np.ndarray, depth: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The way in voxels to the middle of a bar of even width, which lies between two equally deep voxels."""
    shift, steps = np.zeros((len(kept), 3)), steps_of(neighbours)
    for column in np.flatnonzero(np.abs(steps).sum(axis=1) == 1):
        beside = neighbours[:, column]
        shift += np.outer((beside >= 0) & (depth[beside] >= depth[kept]), steps[column] / 2)
    return shift


def _somata(points: Points, positions: np.ndarray, depth: np.ndarray, voxel: np.ndarray) -> list[Soma]:
    """The thickest places, where they are much thicker than the lines around them."""
    lines, bodies = KDTree(points.position), KDTree(positions)
    somata, covered = [], np.zeros(len(depth), bool)
    for at in np.argsort(-depth).tolist():
        if covered[at]:
            continue
        near = np.array(bodies.query_ball_point(positions[at], 2 * depth[at]))
        covered[near] = True
        if depth[at] < depth[near].max():
            continue
        center, radius = positions[near[depth[near] >= 0.9 * depth[at]]].mean(axis=0), depth[at] - voxel[2] / 2
        around = lines.query_ball_point(center, _AROUND * depth[at])
        outer = points.radius[around][np.linalg.norm(points.position[around] - center, axis=1) > radius]
        if len(outer) and radius >= _SWELLING * np.median(outer):
            body = positions[near[np.linalg.norm(positions[near] - center, axis=1) < radius]]
            somata.append(
                Soma(center, float(radius), float(1 - np.median(outer) / radius), 1.0, np.vstack([center, body]))
            )
    return somata
