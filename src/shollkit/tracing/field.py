"""The image made ready for tracing: smoothed to the neurites' width, with its background and noise.

From here on every image has three axes, and positions run z, y, x. A 2D image is a stack of one plane.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from shollkit.tracing.filters import block_means, blur, gaussian_weights, opening, weighted_sum

MARGIN = 12  # voxels around each plane, so that looking sideways from a voxel needs no bounds check
TILE = 4  # voxels a side, of the squares that share one background and noise level
FWHM = 2.355  # a Gaussian's width at half height, in sigmas

_BACKGROUND_WIDTH = 10.0  # µm; what is wider than this is not a neurite
_LARGEST_SIGMA = 1.0  # voxels; finer images are binned until the smoothing is one to two times this
_MASK_VOXEL = 0.4  # µm; finer masks are binned, so that the widest neurite fits in the margin
_NOISE_PLANES = 5
_LEAST_NOISE = 0.002  # of the highest signal, for images that have no noise

Grey = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Field:
    """Smoothed grey levels on a grid of voxels, each of which may be a bin of several pixels."""

    padded: np.ndarray  # (z, y, x) with MARGIN around each plane
    background: np.ndarray  # (z, y / TILE, x / TILE)
    noise: np.ndarray  # like the background: the SD of the smoothed background
    pixel_noise: float  # the SD of the background's own pixels
    voxel: np.ndarray  # µm
    origin: np.ndarray  # µm, of the first voxel's centre
    sigma: np.ndarray  # voxels, of the smoothing
    is_mask: bool

    @property
    def levels(self) -> np.ndarray:
        return self.padded[:, MARGIN:-MARGIN, MARGIN:-MARGIN]

    @property
    def is_flat(self) -> bool:
        return len(self.padded) == 1

    def position(self, voxels: np.ndarray) -> np.ndarray:
        return self.origin + voxels * self.voxel

    def nearest_voxel(self, positions: np.ndarray) -> np.ndarray:
        voxels = np.rint((positions - self.origin) / self.voxel).astype(np.intp)
        return np.clip(voxels, 0, np.array(self.levels.shape) - 1)

    def height(self, voxels: np.ndarray) -> np.ndarray:
        """How far the (..., 3) voxels rise above the background."""
        return self.levels[voxels[..., 0], voxels[..., 1], voxels[..., 2]] - self.background_at(voxels)

    def background_at(self, voxels: np.ndarray) -> np.ndarray:
        return self.background[voxels[..., 0], voxels[..., 1] // TILE, voxels[..., 2] // TILE]

    def unblurred(self, radius: np.ndarray | float) -> np.ndarray:
        """Radii as they were before the smoothing. Widths add in squares."""
        added = 0 if self.is_mask else FWHM / 2 * self.sigma[2] * self.voxel[2]
        return np.sqrt(np.maximum(radius**2 - added**2, (self.voxel[2] / 2) ** 2))

    def noise_at(self, voxels: np.ndarray) -> np.ndarray:
        return self.noise[voxels[..., 0], voxels[..., 1] // TILE, voxels[..., 2] // TILE]

    def above(self, z: int, noise_levels: float) -> np.ndarray:
        """Which voxels of a plane rise more than so many noise levels above the background."""
        rows, columns = self.levels.shape[1:]
        limit = self.background[z] + np.float32(noise_levels) * self.noise[z]
        return self.levels[z] > limit.repeat(TILE, axis=1).repeat(TILE, axis=0)[:rows, :columns]


def grey_field(planes: np.ndarray, grey: Grey, spacing: np.ndarray, width: float) -> Field:
    """Prepare grey levels for neurites that look `width` µm wide."""
    # The filter that best lifts a line out of noise has the line's own profile. Microscopes blur twice as far along z.
    sigma = width / FWHM / spacing * [2, 1, 1]
    bins = np.maximum(sigma / _LARGEST_SIGMA, 1).astype(int)
    bins = np.minimum(bins, np.maximum(np.array(planes.shape[:3]) // 8, 1))
    sigma = np.clip(sigma / bins, [0, 0.7, 0.7], 2 * _LARGEST_SIGMA)
    padded = _smoothed(planes, grey, bins, sigma)
    levels = padded[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    voxel = spacing * bins
    reach = max(2, round(_BACKGROUND_WIDTH / 2 / TILE / voxel[2]))
    tiles = np.stack([block_means(plane, (TILE, TILE)) for plane in levels])
    background = np.stack([blur(plane, (1, 1)) for plane in opening(tiles, reach)])

    sampled = np.unique(np.linspace(0, len(levels) - 1, _NOISE_PLANES + 2)[1:-1].round().astype(int))
    grain = np.mean([_grain(grey(planes[z * bins[0]]), bins[1:]) for z in sampled], axis=0)
    offset, noise, pixel_noise = _noise(levels[sampled], background[sampled], grain)
    background += offset
    least = _LEAST_NOISE * float(levels.max() - np.median(background[sampled]))
    noise = np.maximum(noise, max(least, 1e-20)).astype(np.float32)
    pixel_noise = max(pixel_noise, least, 1e-20)
    noise = noise * _mirror_gain(len(levels), sigma[0])[:, None, None]
    for plane in zip(background, tiles, noise, strict=True):
        _level_out(*plane)
    return Field(padded, background, noise, pixel_noise, voxel, spacing * (bins - 1) / 2, sigma, is_mask=False)


def mask_field(planes: np.ndarray, inside: Grey, spacing: np.ndarray) -> Field:
    """Prepare a mask. A slight blur rounds its flat top, and cutting that to the mask keeps close lines apart."""
    bins = np.maximum(_MASK_VOXEL / spacing, 1).astype(int)
    sigma = np.minimum(0.8 * (spacing * bins)[2] / (spacing * bins), 0.8)
    padded = _smoothed(planes, inside, bins, sigma)
    levels = padded[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    for z, plane in enumerate(levels):
        plane += 1
        plane *= (_binned(planes, inside, bins, z) > 0) / np.float32(2)
    padded[:, :MARGIN] = padded[:, -MARGIN:] = padded[:, :, :MARGIN] = padded[:, :, -MARGIN:] = 0
    tiles = (len(levels), *block_means(levels[0], (TILE, TILE)).shape)
    background, noise = np.zeros(tiles, np.float32), np.full(tiles, 0.02, np.float32)
    return Field(padded, background, noise, 0.0, spacing * bins, spacing * (bins - 1) / 2, sigma, is_mask=True)


def _binned(planes: np.ndarray, grey: Grey, bins: np.ndarray, z: int) -> np.ndarray:
    slab = [block_means(grey(plane), bins[1:].tolist()) for plane in planes[z * bins[0] : (z + 1) * bins[0]]]
    return slab[0] if len(slab) == 1 else np.mean(slab, axis=0)


def _smoothed(planes: np.ndarray, grey: Grey, bins: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """Bin and blur plane by plane, so that the result is the only copy of a large stack."""
    depth, rows, columns = -(-np.array(planes.shape[:3]) // bins)
    weights = gaussian_weights(sigma[0] if depth > 1 else 0)

    @lru_cache(len(weights))
    def blurred(z: int) -> np.ndarray:
        return blur(_binned(planes, grey, bins, z), sigma[1:].tolist())

    mirrored = np.pad(np.arange(depth), len(weights) // 2, mode="symmetric").tolist()
    padded = np.empty((depth, rows + 2 * MARGIN, columns + 2 * MARGIN), np.float32)
    for z in range(depth):
        plane = weighted_sum([blurred(near) for near in mirrored[z : z + len(weights)]], weights)
        padded[z] = np.pad(plane, MARGIN, mode="edge")
    # Looking past the top or the bottom of the stack ends on one of these two corners, and sees darkness.
    padded.flat[0] = padded.flat[-1] = padded.min()
    return padded


def _grain(plane: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Each tile's pixel noise, by a filter that is blind to slopes and nearly so to lines (Immerkær 1996)."""
    curvature = np.diff(np.diff(np.pad(plane, 1, mode="reflect"), 2, axis=0), 2, axis=1)
    return block_means(np.abs(curvature), (TILE * bins).tolist()) * np.sqrt(np.pi / 2) / 6


def _noise(levels: np.ndarray, background: np.ndarray, grain: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """How far the opening lies below the true background, the noise left after smoothing, and the pixels' noise.

    The grain says how noise varies over the image. Its size is measured after smoothing, since neighbouring pixels'
    noise is often correlated.
    """
    live = grain > 0
    if live.mean() < 0.25:  # a drawing, or an image whose background was set to 0
        return np.zeros_like(grain), np.zeros_like(grain), 0.0
    typical = float(np.median(grain[live]))
    coarse = ndimage.median_filter(block_means(grain, (3, 3)), 3)
    local = blur(coarse.repeat(3, axis=0).repeat(3, axis=1), (2, 2))[: len(grain), : grain.shape[1]]
    relative = np.maximum(local / typical, 0.8)

    samples = levels[:, 1::TILE, 1::TILE]
    tiles = np.s_[: samples.shape[1], : samples.shape[2]]
    rise = ((samples - background[:, *tiles]) / relative[tiles])[:, live[tiles]]
    if not rise.size:
        return np.zeros_like(grain), np.zeros_like(grain), typical
    # Cells only add light, so the darker half tells the noise. A second look leaves out what is plainly a cell.
    for _ in range(2):
        low, middle = np.quantile(rise, [0.1587, 0.5])
        rise = rise[rise <= middle + 3 * (middle - low)]
    return middle * relative, (middle - low) * relative, typical


def _mirror_gain(depth: int, sigma: float) -> np.ndarray:
    """How much noisier each plane is than the middle one, since smoothing near an end counts some planes twice."""
    weights = gaussian_weights(sigma)
    sources = sliding_window_view(np.pad(np.arange(depth), len(weights) // 2, mode="symmetric"), len(weights))
    gain = np.array([np.linalg.norm(np.bincount(planes, weights)) for planes in sources], np.float32)
    return gain / gain[depth // 2]


def _level_out(background: np.ndarray, tiles: np.ndarray, noise: np.ndarray) -> None:
    """Move the background to the mean of the empty tiles nearby: noise drags an opening down, but less so on slopes."""
    rise = tiles - background
    empty = (np.abs(rise) < 1.5 * noise).astype(np.float32)
    background += blur(rise * empty, (3, 3)) / (blur(empty, (3, 3)) + 0.05)
