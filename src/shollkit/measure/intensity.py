"""Image intensity in each shell, from the pixels that the tracing covers."""

import numpy as np

from shollkit.arbor import SOMA
from shollkit.image import Image
from shollkit.measure.shells import end_radii
from shollkit.measure.spheres import CenteredCell

_STAMPS_AT_ONCE = 2_000_000


def shell_intensity(cell: CenteredCell, image: Image, bounds: np.ndarray) -> np.ndarray:
    """The summed intensity of the cell's own pixels in each shell, over the number of pixels in a whole shell."""
    pixels = image.pixels.mean(axis=-1) if image.rgb else image.pixels
    size = np.array(image.spacing()[::-1])
    if cell.rings.project and pixels.ndim == 3:
        pixels, size = pixels.max(axis=0), size[:2]
    index = np.nonzero(_covered(cell, pixels.shape, size))
    offset = np.column_stack(index[::-1]) * size - cell.center[: len(size)]
    shell = bounds.searchsorted(np.linalg.norm(offset, axis=1), side="right")
    total = np.bincount(shell, pixels[index], len(bounds) + 1)[1:-1]
    enclosed = np.pi * bounds**2 if len(size) == 2 else 4 / 3 * np.pi * bounds**3
    return total * size.prod() / np.diff(enclosed)


def _covered(cell: CenteredCell, shape: tuple[int, ...], size: np.ndarray) -> np.ndarray:
    """A mask of the pixels within the soma's or a neurite's radius of the tracing, plus one pixel for the blur."""
    points, radii = _samples(cell, size.min() / 2)
    centers = np.rint(points[:, : len(size)] / size).astype(np.intp)
    widths = np.rint(radii / size.min()) + 1
    mask = np.zeros(shape, bool)
    for width in np.unique(widths):
        ball = _ball(width * size.min(), size, np.array(shape[::-1]))
        chosen = np.unique(centers[widths == width], axis=0)
        for some in np.array_split(chosen, 1 + len(chosen) * len(ball) // _STAMPS_AT_ONCE):
            stamped = (some[:, None] + ball).reshape(-1, len(size))[:, ::-1]
            mask[tuple(stamped[((stamped >= 0) & (stamped < shape)).all(axis=1)].T)] = True
    return mask


def _ball(radius: float, size: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """The steps in pixels, as x, y(, z), that stay within `radius` µm."""
    half = np.minimum((radius * (1 + 1e-9) / size).astype(np.intp), limit)
    steps = np.indices(2 * half + 1).reshape(len(size), -1).T - half
    return steps[np.linalg.norm(steps * size, axis=1) <= radius * (1 + 1e-9)]


def _samples(cell: CenteredCell, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Points at most `spacing` apart along the counted edges, then the soma's, each with its radius."""
    arbor = cell.arbor
    counts = np.ceil(cell.lengths / spacing).astype(np.intp) + 2
    edge = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(edge)) - (counts.cumsum() - counts)[edge]) / (counts[edge] - 1)
    points = (1 - share[:, None]) * arbor.xyz[cell.parent[edge]] + share[:, None] * arbor.xyz[cell.child[edge]]
    start, end = end_radii(cell, edge)
    radii = start + share * (end - start)
    if (arbor.kind == SOMA).any():
        return np.vstack([points, arbor.center]), np.append(radii, arbor.soma_radius)
    return points, radii
