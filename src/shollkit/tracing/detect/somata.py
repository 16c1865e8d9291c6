"""The places that may be cell bodies, from the network's maps."""

import numpy as np
from scipy.spatial import KDTree

from shollkit.tracing.detect.detection import Soma
from shollkit.tracing.detect.network import Maps
from shollkit.tracing.detect.view import View

_LEAST_PEAK = 0.08
_PEAK_WIDTH = 5  # pixels, at least
_LONGEST_BODY = 2.2  # radii from its centre to a soma's far end
_FEWEST_CELLS = 8  # of the half-size map, in a body whose outline can be trusted


def find_somata(maps: Maps, view: View) -> list[Soma]:
    """A soma at each peak of the map of centres, with the nearest parts of the map of insides."""
    position, pixel = view.position(maps.soma_voxels + np.array([0, 0.5, 0.5])), view.voxel[2]
    radius, height = maps.soma_radius * pixel, view.contrast.height(maps.soma_voxels)
    peaks, centers = _peaks(position, maps.center, np.maximum(radius, max(_PEAK_WIDTH * pixel, 1.01 * view.voxel[0])))
    if not peaks:
        return []
    inside = np.flatnonzero(maps.inside > 0.5)
    distance, owner = KDTree(centers).query(position[inside])
    order = np.flatnonzero(distance < _LONGEST_BODY * radius[peaks][owner])
    order = order[np.argsort(owner[order], kind="stable")]
    bodies = np.split(inside[order], np.searchsorted(owner[order], np.arange(1, len(peaks))))
    somata = []
    for peak, center, body in zip(peaks, centers, bodies, strict=True):
        size, widest = radius[peak], np.bincount(maps.soma_voxels[body, 0]).max(initial=0)
        if widest >= _FEWEST_CELLS:
            center, size = position[body].mean(axis=0), 2 * pixel * np.sqrt(widest / np.pi)
        level = np.sort(height[np.append(body, peak)])[len(body) * 3 // 4]  # a nucleus may be dark
        points, reach = np.vstack([center, position[body]]), float(maps.reach[peak] * pixel)
        somata.append(Soma(center, float(size), float(maps.center[peak]), float(level), points, reach))
    return somata


def _peaks(position: np.ndarray, values: np.ndarray, width: np.ndarray) -> tuple[list[int], list[np.ndarray]]:
    """The points that are highest within their width, and the middle of each one's peak."""
    search, covered = KDTree(position), values < _LEAST_PEAK
    peaks, centers = [], []
    for at in np.argsort(-values)[: np.count_nonzero(~covered)].tolist():
        if covered[at]:
            continue
        near = np.array(search.query_ball_point(position[at], width[at]))
        covered[near[values[near] <= values[at]]] = True
        if values[at] >= values[near].max():
            peaks.append(at)
            centers.append(np.average(position[near], axis=0, weights=values[near] ** 3))
    return peaks, centers
