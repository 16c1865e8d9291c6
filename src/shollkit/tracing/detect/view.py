"""The image as the network is shown it: trimmed, turned and resampled.

A network's answer varies a little with where its grid falls, and a marginal branch can then come or go. So the grid is
laid on a landmark in the image and turned by it, not on the image's corner (as in Chaman and Dokmanić 2021). A shifted,
cropped or mirrored copy then gives the network the very same pixels.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image as Picture
from scipy import ndimage

from shollkit.tracing.detect.contrast import BLOCK, GRID, ZERO, Contrast, local_contrast
from shollkit.tracing.detect.stain import Stain

_LANDMARK = 25  # pixels over which it is brightest
_CONTENDERS = 8


@dataclass(frozen=True, eq=False)
class View:
    contrast: Contrast
    voxel: np.ndarray  # µm
    origin: np.ndarray  # of its first voxel, in the image
    turn: np.ndarray  # (3, 3); a row of the view's z, y, x times this gives the image's

    def position(self, voxels: np.ndarray) -> np.ndarray:
        """Where (n, 3) voxels lie in the image, in µm."""
        return self.origin + (voxels * self.voxel) @ self.turn


def view_of(planes: np.ndarray, stain: Stain, spacing: np.ndarray, z_step: float, pixel: float) -> View:
    """A (z, y, x) stack with voxels of `spacing`, on square pixels of `pixel` and planes about `z_step` µm apart."""
    rows, columns = _without_border(planes)
    planes = planes[:, rows, columns]
    landmark, lean = _landmark(stain.grey(planes.min(axis=0) if stain.polarity == "dark" else planes.max(axis=0)))
    at = np.append(0, landmark + np.array([rows.start, columns.start])) * spacing
    signs, axes = np.where(lean < 0, -1, 1), [0, 1, 2] if abs(lean[0]) >= abs(lean[1]) else [0, 2, 1]
    turn = np.diag([1, *signs])[axes]
    landmark = np.append(0, np.where(signs < 0, np.array(planes.shape[1:3]) - 1 - landmark, landmark))[axes][1:]
    planes, spacing = planes[:, :: signs[0], :: signs[1]].transpose(*axes, *range(3, planes.ndim)), spacing[axes]

    scale = np.where(np.isclose(spacing[1:], pixel), 1, pixel / spacing[1:])
    before = np.floor((landmark + 0.5) / scale - 0.5).astype(int).clip(0)
    shape = np.maximum(before + np.floor((planes.shape[1:3] - landmark - 0.5) / scale + 0.5).astype(int), 1)
    start = (landmark + 0.5 - (before + 0.5) * scale).clip(0)
    box = (*start[::-1], *np.minimum(start + shape * scale, planes.shape[1:3])[::-1])
    margin = -before % GRID
    depth = max(round(len(planes) * spacing[0] / z_step), 1) if len(planes) > 1 else 1
    stride = len(planes) / depth

    def resampled(z: int) -> np.ndarray:
        # A triangular window, as Pillow's bilinear filter has within the plane.
        weights = (1 - np.abs(np.arange(len(planes)) + 0.5 - (z + 0.5) * stride) / max(stride, 1)).clip(0)
        first, *others = np.flatnonzero(weights)
        plane = stain.grey(planes[first])
        for other in others:
            plane += np.float32(weights[other] / weights[: other + 1].sum()) * (stain.grey(planes[other]) - plane)
        if (scale != 1).any():
            plane = np.array(Picture.fromarray(plane).resize(shape[::-1].tolist(), Picture.Resampling.BILINEAR, box))
        return np.pad(plane, [(margin[0], 0), (margin[1], 0)], "symmetric")

    contrast = local_contrast(resampled, (depth, *shape + margin))
    contrast.levels[:, : margin[0]] = contrast.levels[:, :, : margin[1]] = ZERO
    voxel = spacing * [stride, *scale]
    return View(
        contrast, voxel, at + np.append((stride - 1) / 2 * spacing[0], -(before + margin) * voxel[1:]) @ turn, turn
    )


def _without_border(planes: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns inside a margin of one value, as registration and padding leave."""
    for side in (planes[:, 0], planes[:, -1], planes[:, :, 0], planes[:, :, -1]):
        if (side == side[0, 0]).all():
            differs = np.zeros(planes.shape[1:], bool)
            for plane in planes:
                differs |= plane != side[0, 0]
            rows, columns = (np.unique(np.nonzero(differs.any(axis=axis))[0]) for axis in (1, 0))
            if len(rows):
                return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return slice(0, None), slice(0, None)


def _landmark(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of the brightest solid thing near the middle, and the way in which its light leans."""
    if min(plane.shape) < 3:
        return np.zeros(2, int), np.zeros(2)
    # Erosion takes out hot pixels, and most of a scale bar.
    solid = np.minimum(np.minimum(plane[:-2], plane[2:]), plane[1:-1])
    solid = np.minimum(np.minimum(solid[:, :-2], solid[:, 2:]), solid[:, 1:-1])
    rough = ndimage.gaussian_filter(np.asarray(Picture.fromarray(solid).reduce(BLOCK)), _LANDMARK / 2.5 / BLOCK)
    peaks, usual = np.argwhere(rough == ndimage.maximum_filter(rough, 3)), np.median(rough)

    def centrality(pixels: np.ndarray) -> np.ndarray:
        """The sides of an image are what gets cropped, blanked or written on."""
        return np.sin(np.pi * (pixels + 0.5) / solid.shape).prod(axis=-1)

    promise = (rough[tuple(peaks.T)] - usual) * centrality(
        np.minimum(peaks * BLOCK + BLOCK / 2, np.subtract(solid.shape, 1))
    )
    found = []
    for peak in peaks[np.argsort(-promise)[:_CONTENDERS]] * BLOCK:
        corner = (peak - 3 * _LANDMARK).clip(0)
        patch = solid[corner[0] : peak[0] + 3 * _LANDMARK, corner[1] : peak[1] + 3 * _LANDMARK]
        smooth = ndimage.uniform_filter(ndimage.uniform_filter(patch.astype(float), _LANDMARK), _LANDMARK)
        near = (peak - corner - 2 * _LANDMARK).clip(0)
        smooth = smooth[near[0] : near[0] + 4 * _LANDMARK, near[1] : near[1] + 4 * _LANDMARK]
        top = np.argwhere(smooth >= smooth.max() - 1e-9 * np.ptp(smooth))  # a saturated soma has a flat one
        at = corner + near + top.mean(axis=0).round()
        found.append(((smooth.max() - usual) * centrality(at), *at))
    at = np.array(max(found)[1:], int) + 1
    reach = np.minimum(np.minimum(at, np.array(plane.shape) - 1 - at), _LANDMARK)
    patch = plane[at[0] - reach[0] : at[0] + reach[0] + 1, at[1] - reach[1] : at[1] + reach[1] + 1].astype(float)
    return at, np.array([patch.sum(axis=1 - axis) @ np.arange(-reach[axis], reach[axis] + 1) ** 3 for axis in (0, 1)])
