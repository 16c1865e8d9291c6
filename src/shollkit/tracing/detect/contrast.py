"""Grey levels as the network sees them: the rise above the local background, in units of the local noise.

Nothing here looks further than about 100 pixels, so gain, offset and far-away content do not matter. Training uses the
same functions, so a change here needs new weights.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import ndimage

GRID = 16  # pixels; the network halves its input four times
BLOCK = 8  # pixels; the background and the noise are mapped on this grid
ZERO, STEPS = 56, 24  # a byte holds ZERO + STEPS * asinh(contrast)

_SLABS = (-8, -4, -2, -1, 0, 1, 2, 3, 5, 9)  # the bounds of the planes whose maximum makes each channel
_WIDEST_OBJECT = 11  # blocks; anything wider is background
_NOISE_BLOCKS, _NOISE_PLANES = 4.0, 4
_TABLE_STEPS, _TABLE_ZERO = 16, 96
_TABLE = (ZERO + STEPS * np.arcsinh((np.arange(2**15) - _TABLE_ZERO) / _TABLE_STEPS)).round().clip(0, 255)
_BYTES = _TABLE.astype(np.uint8)


class Contrast(NamedTuple):
    levels: np.ndarray  # (z, y, x) bytes
    gain: np.ndarray  # for each block, one over the noise's mean absolute deviation; 0 where the image is blank

    def height(self, voxels: np.ndarray) -> np.ndarray:
        """How many grey levels each of (n, 3) voxels lies above the background; always more than 0."""
        z, y, x = np.minimum(voxels, np.array(self.levels.shape) - 1).T
        gain = self.gain[z, y // BLOCK, x // BLOCK].astype(float)
        return np.sinh((self.levels[z, y, x] - float(ZERO)).clip(1) / STEPS) / np.where(gain > 0, gain, 1e30)


def local_contrast(read_plane: Callable[[int], np.ndarray], shape: tuple[int, ...]) -> Contrast:
    """The contrast of a (z, y, x) stack. Its float32 planes are read in order, and only a few are held."""

    @lru_cache(2 * _NOISE_PLANES + 1)
    def measured(z: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        plane = np.ascontiguousarray(read_plane(z), np.float32)
        return plane, *_block_statistics(plane)

    levels, gains = np.empty(shape, np.uint8), []
    for z in range(shape[0]):
        near = range(max(z - _NOISE_PLANES, 0), min(z + _NOISE_PLANES + 1, shape[0]))
        # A geometric mean of the blocks' spreads, on which the few blocks that hold a bright neurite have little pull.
        logs, weight = ndimage.gaussian_filter(sum(measured(at)[2] for at in near), (0, _NOISE_BLOCKS, _NOISE_BLOCKS))
        gain = np.where(weight > 0, np.exp(-logs / np.maximum(weight, 1e-30)), 0).astype(np.float32)
        plane, means, _ = measured(z)
        background = ndimage.uniform_filter(ndimage.grey_opening(means, _WIDEST_OBJECT, mode="nearest"), 3)
        _encode(plane, background, gain, _BYTES, levels[z])
        gains.append(gain)
    return Contrast(levels, np.array(gains))


def network_input(contrast: np.ndarray, z: int, rows: slice, columns: slice) -> np.ndarray:
    """Part of a plane as (channels, y, x). In a stack, the planes around it are further channels."""
    box = contrast[:, rows, columns]
    channels = box if len(box) == 1 else _slab_maxima(box, z)
    return (channels - np.float32(ZERO)) / np.float32(2 * STEPS)


@njit(cache=True, nogil=True)
def _slab_maxima(box: np.ndarray, z: int) -> np.ndarray:
    channels = np.zeros((len(_SLABS) - 1, box.shape[1], box.shape[2]), np.uint8)
    for channel in range(len(channels)):
        first, last = max(z + _SLABS[channel], 0), min(z + _SLABS[channel + 1], len(box))
        if first >= last:
            channels[channel] = ZERO
        for plane in range(first, last):
            for y in range(box.shape[1]):
                for x in range(box.shape[2]):
                    channels[channel, y, x] = max(channels[channel, y, x], box[plane, y, x])
    return channels


@njit(cache=True, fastmath=True, nogil=True)
def _block_statistics(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each block's mean; then the log of its mean absolute deviation, and 1, or twice 0 for a constant block."""
    rows, columns = -(-plane.shape[0] // BLOCK), -(-plane.shape[1] // BLOCK)
    means, spreads = np.empty((rows, columns), np.float32), np.zeros((2, rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            # The last blocks overlap their neighbours, so that each is whole.
            top, left = (
                max(min(row * BLOCK, plane.shape[0] - BLOCK), 0),
                max(min(column * BLOCK, plane.shape[1] - BLOCK), 0),
            )
            block = plane[top : top + BLOCK, left : left + BLOCK]
            total = deviation = np.float32(0)
            for y in range(block.shape[0]):
                for x in range(block.shape[1]):
                    total += block[y, x] - block[0, 0]
            mean = means[row, column] = block[0, 0] + total / np.float32(block.size)
            for y in range(block.shape[0]):
                for x in range(block.shape[1]):
                    deviation += abs(block[y, x] - mean)
            # Resampling leaves rounding errors on a constant area.
            if deviation > 1e-6 * block.size * abs(mean) + 1e-30:
                spreads[0, row, column], spreads[1, row, column] = np.log(deviation / block.size), 1
    return means, spreads


@njit(cache=True, fastmath=True, nogil=True)
def _encode(plane: np.ndarray, background: np.ndarray, gain: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    """Subtract the background and apply the gain, each interpolated between the blocks' centres."""
    rows, columns = background.shape
    wide = np.empty((2, rows, plane.shape[1]), np.float32)
    for x in range(plane.shape[1]):
        at = min(max((x + 0.5) / BLOCK - 0.5, 0), columns - 1)
        left, right, share = int(at), min(int(at) + 1, columns - 1), at % 1
        for row in range(rows):
            wide[0, row, x] = background[row, left] + share * (background[row, right] - background[row, left])
            wide[1, row, x] = (gain[row, left] + share * (gain[row, right] - gain[row, left])) * _TABLE_STEPS
    index, last = np.empty(plane.shape[1], np.uint32), np.float32(len(table) - 1)
    for y in range(plane.shape[0]):
        at = min(max((y + 0.5) / BLOCK - 0.5, 0), rows - 1)
        above, below, part = int(at), min(int(at) + 1, rows - 1), np.float32(at % 1)
        for x in range(plane.shape[1]):
            level = wide[0, above, x] + part * (wide[0, below, x] - wide[0, above, x])
            scale = wide[1, above, x] + part * (wide[1, below, x] - wide[1, above, x])
            index[x] = min(max((plane[y, x] - level) * scale + np.float32(_TABLE_ZERO + 0.5), np.float32(0)), last)
        for x in range(plane.shape[1]):
            out[y, x] = table[index[x]]
