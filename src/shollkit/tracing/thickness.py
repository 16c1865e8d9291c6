"""How thick a soma or a neurite that was traced by hand is in its image: its width at half its height."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from shollkit.arbor import SOMA, Arbor
from shollkit.image import Image
from shollkit.tracing.grid import shape_of, voxel_of

# How far to look from the middle, in µm, and at least in pixels.
_NEURITE_REACH, _SOMA_REACH, _LEAST_REACH = 4.0, 20.0, 6
_SAMPLES, _RAYS = 48, 24
_ALONG = 7  # nodes, over which noise is averaged away


def soma_radius(image: Image, center: np.ndarray) -> float:
    """In µm. The median over directions is blind to the few that run along a neurite."""
    turn = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    reach = max(_SOMA_REACH, _LEAST_REACH * voxel_of(image)[-1])
    rays = _rays(image, np.tile(center, (_RAYS, 1)), np.column_stack([np.cos(turn), np.sin(turn)]), reach)
    return float(_half_way_down(np.median(rays, axis=0)[None])[0] * reach)


def with_thickness(image: Image, arbor: Arbor, nodes: np.ndarray) -> Arbor:
    """The cell with radii measured at `nodes`, which follow each other along one neurite."""
    if not len(nodes):
        return arbor
    points = arbor.xyz[nodes]
    along = ndimage.uniform_filter1d((points - arbor.xyz[arbor.parent[nodes]])[:, :2], _ALONG, axis=0, mode="nearest")
    angle = np.arctan2(along[:, 1], along[:, 0])
    across, reach = (
        np.column_stack([-np.sin(angle), np.cos(angle)]),
        max(_NEURITE_REACH, _LEAST_REACH * voxel_of(image)[-1]),
    )
    rays = (_rays(image, points, across, reach) + _rays(image, points, -across, reach)) / 2
    found = _half_way_down(ndimage.uniform_filter1d(rays, _ALONG, axis=0, mode="nearest")) * reach
    found = ndimage.median_filter(found, _ALONG, mode="nearest")
    if (arbor.kind == SOMA).any():  # inside the soma, the width is the soma's
        outside = np.linalg.norm(points - arbor.center, axis=1) > 1.5 * arbor.soma_radius
        found[~outside] = found[outside.argmax()]
    radius = arbor.radius.copy()
    radius[nodes] = found.round(3)
    return replace(arbor, radius=radius)


def _rays(image: Image, points: np.ndarray, directions: np.ndarray, reach: float) -> np.ndarray:
    """The grey levels from each of (n, 3) points outward along x, y, in its own plane: (n, samples)."""
    at = np.repeat(points[:, None], _SAMPLES, axis=1)
    at[..., :2] += np.linspace(0, reach, _SAMPLES)[:, None] * directions[:, None]
    at = np.clip(at[..., ::-1] / voxel_of(image), 0, shape_of(image) - 1)
    at[..., 0] = at[..., 0].round()
    at = at[..., -len(image.shape) :]
    low, high = np.floor(at.min(axis=(0, 1))).astype(int), np.ceil(at.max(axis=(0, 1))).astype(int) + 1
    box = np.asarray(image.pixels[tuple(map(slice, low, high))])
    box = box[..., :3].sum(axis=-1, dtype=np.float32) if image.rgb else box
    box = box if box.dtype.isnative and box.dtype != np.float16 else box.astype(np.float32)
    return np.nan_to_num(ndimage.map_coordinates(box, np.moveaxis(at - low, -1, 0), float, order=1, mode="nearest"))


def _half_way_down(rays: np.ndarray) -> np.ndarray:
    """The share of each ray's length at which it is half-way from its start to the background, bright or dark."""
    above = rays - np.median(rays[:, -_SAMPLES // 3 :], axis=1, keepdims=True)
    height = above / np.where(above[:, :1] == 0, 1, above[:, :1])
    first_below = np.maximum((height <= 0.5).argmax(axis=1), 1)
    return (first_below - 0.5) / (_SAMPLES - 1)
