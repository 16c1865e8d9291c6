"""A small image being drawn, with the maps that the network should give for it. Lengths are pixels along x."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from PIL import Image

from shollkit.tracing.detect.network import REACH

LINE_WIDTH, NEURITE_WIDTH = 0.95, 2.4  # the half widths at half height of the two targets

_EXTENT, _SAMPLES = 2.6, 512  # of a tube's profile, in half widths
_DISTANCE = _EXTENT * np.sqrt(np.arange(_SAMPLES) / _SAMPLES)


@dataclass
class Targets:
    """What the network should give. All but `line` are at half size, and NaN where the answer is not known.

    The coarse maps are: neurite, soma, centre, the neurite's log radius, the way outward as y and x, the cell's log
    reach, and the soma's log radius.
    """

    line: np.ndarray  # (z, y, x) bytes
    coarse: np.ndarray  # (8, z, y / 2, x / 2)

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> "Targets":
        coarse = np.zeros((8, shape[0], shape[1] // 2, shape[2] // 2), np.float32)
        coarse[[3, 6, 7]] = np.nan
        return cls(np.zeros(shape, np.float32), coarse)

    def add_neurites(
        self, points: np.ndarray, radius: np.ndarray, blur_z: float, outward: np.ndarray, reach: float
    ) -> None:
        # Where the microscope blurs far along z, the network cannot be asked for the very plane.
        ones, depth = np.ones(len(points)), max(0.85, 0.45 * blur_z)
        stamp(self.line, points, LINE_WIDTH * ones, depth * ones, ones, profile(2))
        _mark(
            self.coarse,
            halved(points),
            1.7 * depth,
            np.column_stack([np.log(radius), outward, np.log(reach / REACH) * ones]),
        )

    def add_soma(self, inside: np.ndarray, center: np.ndarray, radius: float, depth: float, reach: float) -> None:
        """`inside` is the soma's mask at full size."""
        small = inside[:, ::2, ::2] / 2 + inside[:, 1::2, 1::2] / 2
        self.line[inside] = 0
        self.coarse[0][small > 0.5] = self.coarse[4][small > 0.5] = self.coarse[5][small > 0.5] = 0
        np.maximum(self.coarse[1], small, out=self.coarse[1])
        width = np.array([np.clip(0.55 * radius, 4, 9) / 2])
        peak = np.zeros_like(self.coarse[2])
        stamp(peak, halved(center[None]), width, np.array([depth]), np.ones(1), profile(2))
        np.maximum(self.coarse[2], peak, out=self.coarse[2])
        self.coarse[6:, (peak > 0.25) | (small > 0.5)] = np.log([[reach / REACH], [radius]])


def halved(points: np.ndarray) -> np.ndarray:
    return (points - [0, 0.5, 0.5]) / [1, 2, 2]


def profile(sharpness: float, hollow: float = 0) -> np.ndarray:
    """A tube's brightness by squared distance. A sharpness of 2 is Gaussian, and more has a flat top."""
    return (0.5 ** (_DISTANCE**sharpness) * (1 - hollow * np.exp(-4 * _DISTANCE**2))).astype(np.float32)


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], rows: float, columns: float = 0) -> np.ndarray:
    """A plane of noise with an SD near 1, that varies over so many rows and columns."""
    grid = rng.standard_normal((int(shape[-2] / rows) + 2, int(shape[-1] / (columns or rows)) + 2), np.float32)
    return np.asarray(Image.fromarray(grid).resize(shape[:-3:-1], Image.Resampling.BICUBIC))


@njit(cache=True, fastmath=True)
def stamp(
    image: np.ndarray,
    points: np.ndarray,
    width: np.ndarray,
    depth: np.ndarray,
    light: np.ndarray,
    shape: np.ndarray,
    add: bool = False,
) -> None:
    """Draw a blob at each point, with these half widths along x and z. Light adds up, or the brightest wins."""
    for i in range(len(points)):
        z, y, x = points[i]
        across, down = _EXTENT * width[i], _EXTENT * depth[i]
        for plane in range(max(int(np.ceil(z - down)), 0), min(int(np.floor(z + down)) + 1, image.shape[0])):
            for row in range(max(int(y - across) + 1, 0), min(int(y + across) + 1, image.shape[1])):
                start = ((plane - z) / down) ** 2 + ((row - y) / across) ** 2
                for column in range(max(int(x - across) + 1, 0), min(int(x + across) + 1, image.shape[2])):
                    squared = start + (column - x) ** 2 * (1 / across**2)
                    if squared < 0.999:
                        value, old = light[i] * shape[int(squared * _SAMPLES)], image[plane, row, column]
                        image[plane, row, column] = old + value if add else max(old, value)


@njit(cache=True)
def _mark(coarse: np.ndarray, points: np.ndarray, depth: float, values: np.ndarray) -> None:
    """Give the voxels near a neurite the radius and direction of its nearest point."""
    for i in range(len(points)):
        z, y, x = points[i]
        for plane in range(max(int(z - 1.3 * depth), 0), min(int(z + 1.3 * depth) + 2, coarse.shape[1])):
            for row in range(max(int(y) - 2, 0), min(int(y) + 4, coarse.shape[2])):
                for column in range(max(int(x) - 2, 0), min(int(x) + 4, coarse.shape[3])):
                    squared = ((plane - z) / depth) ** 2 + ((row - y) ** 2 + (column - x) ** 2) * (
                        2 / NEURITE_WIDTH
                    ) ** 2
                    near = np.exp2(-squared * squared)
                    if near > coarse[0, plane, row, column]:
                        coarse[0, plane, row, column] = near
                        if near > 0.5:
                            coarse[3:7, plane, row, column] = values[i]
