"""Find the neurites and somata of a grey image with the network."""

import math
from dataclasses import replace

import numpy as np
from numba import njit

from shollkit.limits import require_at_most
from shollkit.tracing.detect.detection import MAX_NEURITE_VOXELS, Detection, Points
from shollkit.tracing.detect.network import Maps, run_network
from shollkit.tracing.detect.somata import find_somata
from shollkit.tracing.detect.stain import Stain
from shollkit.tracing.detect.thinning import neighbour_table, steps_of, thinned
from shollkit.tracing.detect.view import View, view_of

_PIXELS = (0.4, 1.0)  # µm; the network was trained on this range, and other images are resampled into it
_Z_STEPS = (2.0, 4.0)  # pixels; likewise
_MOST_ZOOM = 2
_PIXELS_ACROSS = 3  # a neurite whose width is given
# Of the ridge beside it, below which a voxel is no part of a line. In a stack, holes in a line would double it.
_FLANK, _STACK_FLANK = 0.7, 0.5
_BEST_IN_STACK = 0.88  # what the network gives a plain neurite, whose very plane it cannot be sure of
_ABOVE, _BELOW = 4, 21  # among a voxel's 26 neighbours
_CLEAR_SOMA, _USUAL_SOMA, _FURTHER = 0.5, 4.0, 2.5  # a probability, a radius in µm, and a factor on the pixel size


def detect_in_grey(planes: np.ndarray, stain: Stain, spacing: np.ndarray, neurite_width: float | None) -> Detection:
    """Search a (z, y, x) stack whose voxels are `spacing` µm."""
    pixel = neurite_width / _PIXELS_ACROSS if neurite_width else np.clip(spacing[1:].min(), *_PIXELS)
    pixel = max(pixel, spacing[1:].min() / _MOST_ZOOM)
    z_step = max(np.clip(spacing[0], *np.multiply(_Z_STEPS, pixel)), spacing[0] / _MOST_ZOOM)
    view = view_of(planes, stain, spacing, z_step, pixel)
    maps = run_network(view.contrast.levels)
    require_at_most(len(maps.line), MAX_NEURITE_VOXELS, "voxels on neurites", "crop the image to fewer cells")
    detection = Detection(*_centre_lines(maps, view), find_somata(maps, view), view.voxel)
    if any(soma.probability > _CLEAR_SOMA for soma in detection.somata):
        return detection
    # A very large or very grainy soma shows better from further away.
    view = view_of(planes, stain, spacing, _FURTHER * z_step, _FURTHER * pixel)
    distant = find_somata(run_network(view.contrast.levels), view)
    distant = [soma for soma in distant if soma.probability > _CLEAR_SOMA and soma.radius > _USUAL_SOMA]
    others = [soma for soma in detection.somata if all(math.dist(soma.center, at.center) > at.radius for at in distant)]
    return replace(detection, somata=distant + others)


def _centre_lines(maps: Maps, view: View) -> tuple[Points, np.ndarray]:
    shape = view.contrast.levels.shape
    order = np.argsort(np.ravel_multi_index(tuple(maps.line_voxels.T), np.add(shape, 1)))
    voxels, line = maps.line_voxels[order], maps.line[order]
    neighbours = neighbour_table(voxels, flat=shape[0] == 1)
    if shape[0] > 1:  # each plane was judged on its own
        line = line / 2 + np.append(line, np.float32(0))[neighbours[:, [_ABOVE, _BELOW]]].sum(axis=1) / 4
    on_ridge, highest, shift = _ridges(neighbours, line, steps_of(neighbours))
    kept, edges = thinned(
        neighbours, line + on_ridge, on_ridge | (line > (_FLANK if shape[0] == 1 else _STACK_FLANK) * highest)
    )
    position = view.position((voxels[kept] + shift[kept]).clip(0, np.subtract(shape, 1)))
    height, kept = view.contrast.height(voxels[kept]), order[kept]
    here, there = edges.ravel(), edges[:, ::-1].ravel()
    for _ in range(3):  # one pixel's height is noisy
        height = (height + np.bincount(here, height[there], len(kept))) / (1 + np.bincount(here, minlength=len(kept)))
    probability = maps.neurite[kept] if shape[0] == 1 else np.minimum(maps.neurite[kept] / _BEST_IN_STACK, 1)
    outward = np.insert(maps.outward[kept], 0, 0, axis=1) @ view.turn
    return Points(position, probability, maps.line_radius[kept] * view.voxel[2], height, outward), edges


@njit(cache=True, nogil=True)
def _ridges(neighbours: np.ndarray, line: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether each voxel tops its line's cross-section, its highest neighbour, and the way to the line's middle."""
    on_ridge, highest, shift = np.zeros(len(line), np.bool_), np.zeros(len(line)), np.zeros((len(line), 3))
    for voxel in range(len(line)):
        peaks, total = 0, line[voxel]
        for column in range(len(steps) // 2):
            one, other = neighbours[voxel, column], neighbours[voxel, len(steps) - 1 - column]
            before, after = line[one] * (one >= 0), line[other] * (other >= 0)
            highest[voxel] = max(highest[voxel], before, after)
            total += before + after
            for axis in range(3):
                shift[voxel, axis] += (before - after) * steps[column, axis]
            is_axis = abs(steps[column, 0]) + abs(steps[column, 1]) + abs(steps[column, 2]) == 1
            peaks += is_axis and line[voxel] >= before and line[voxel] > after
        on_ridge[voxel] = peaks >= (1 if len(steps) == 8 else 2)
        for axis in range(3):
            shift[voxel, axis] *= 1.4 / total  # three voxels see only part of the line's width
    return on_ridge, highest, shift
