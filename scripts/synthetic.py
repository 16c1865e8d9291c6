"""Synthetic neurons, and noisy fluorescence images of them. Seeded by the caller's generator."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from shollkit.arbor import BASAL, NO_PARENT, SOMA, Arbor

NODE_SPACING = 2.0
SOMA_RADIUS = 5.0


def grow_cell(
    rng: np.random.Generator, stems: int = 5, forks_per_um: float = 0.03, reach: float = 65, depth: float = 0
) -> Arbor:
    """A multipolar cell around the origin, whose dendrites wander outward, fork and end near `reach` µm.

    With `depth`, they also drift up to that many µm above and below the soma.
    """
    xyz, parent = [np.zeros(3)], [NO_PARENT]
    turn = rng.uniform(0, 2 * np.pi)
    growing = [(0, turn + 2 * np.pi * (stem + rng.uniform(-0.2, 0.2)) / stems) for stem in range(stems)]
    while growing:
        node, heading = growing.pop()
        end, level = reach * rng.uniform(0.65, 1.1), rng.uniform(-depth, depth)
        for steps in range(int(2 * reach / NODE_SPACING)):
            x, y, z = xyz[node]
            distance = np.hypot(x, y)
            if steps >= 5 and distance >= end:
                break
            if distance > SOMA_RADIUS:
                heading += 0.06 * np.sin(np.arctan2(y, x) - heading) + rng.normal(0, 0.1)
            stride = NODE_SPACING * np.array([np.cos(heading), np.sin(heading), np.clip(0.05 * (level - z), -0.3, 0.3)])
            xyz.append(xyz[node] + stride)
            parent.append(node)
            node = len(xyz) - 1
            if steps >= 4 and distance < 0.7 * reach and rng.random() < forks_per_um * NODE_SPACING:
                growing += [(node, heading + side * rng.uniform(0.35, 0.7)) for side in (-1, 1)]
                break
    is_soma = np.arange(len(xyz)) == 0
    kind, radius = np.where(is_soma, SOMA, BASAL), np.where(is_soma, SOMA_RADIUS, 0.5)
    return Arbor(np.array(xyz), np.array(parent), kind, radius)


def moved(cell: Arbor, to: tuple[float, float, float]) -> Arbor:
    """The cell with its soma at another x, y, z."""
    return replace(cell, xyz=cell.xyz - cell.center + to)


def render(
    rng: np.random.Generator,
    cells: list[Arbor],
    shape: tuple[int, ...],
    pixel_size: tuple[float, ...],
    snr: float = 8,
    blur: float = 0.6,
    background: float = 20,
) -> np.ndarray:
    """Photon counts of shape (z,) y, x. A neurite peaks about `snr` noise levels above an uneven background."""
    spacing = np.array(pixel_size)[::-1]
    sigma = blur * np.array([2, 1, 1])[-len(shape) :] / spacing
    light = np.zeros(shape)
    for cell in cells:
        points, length = _points_along(cell, spacing.min() / 3)
        fading = 0.75 + 0.75 * np.exp(-np.linalg.norm(points - cell.center, axis=1) / 25)
        _deposit(light, points[:, len(shape) - 1 :: -1] / spacing, length * fading)
    # Scaled so that a line of unit weight peaks at 1 after the blur.
    light = ndimage.gaussian_filter(light, sigma) * np.prod(np.sqrt(2 * np.pi) * sigma[:-1]) / spacing[-1]

    grid = np.ogrid[tuple(slice(size) for size in shape)]
    for cell in cells:
        at = cell.center[len(shape) - 1 :: -1]
        distance = np.sqrt(sum((axis * size - to) ** 2 for axis, size, to in zip(grid, spacing, at, strict=True)))
        light += 2 * (1 - np.tanh((distance - cell.soma_radius) / blur))
    tilt = 1 + rng.uniform(-0.2, 0.2) * grid[-1] / shape[-1] + rng.uniform(-0.2, 0.2) * grid[-2] / shape[-2]
    return rng.poisson(background * tilt + snr * np.sqrt(background) * light).astype(np.uint16)


def _points_along(cell: Arbor, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Points at most `spacing` apart along every edge, and the length of cable that each stands for."""
    start, end = cell.xyz[cell.parent[cell.edges]], cell.xyz[cell.edges]
    length = np.linalg.norm(end - start, axis=1)
    pieces = int(length.max() / spacing) + 1
    share = (np.arange(pieces)[:, None, None] + 0.5) / pieces
    return (start + share * (end - start)).reshape(-1, 3), np.tile(length / pieces, pieces)


def _deposit(image: np.ndarray, positions: np.ndarray, weight: np.ndarray) -> None:
    """Share each weight between the pixels around its position, so that lines keep their sub-pixel course."""
    for corner in np.ndindex(*[2] * image.ndim):
        pixel = np.floor(positions).astype(int) + corner
        inside = ((pixel >= 0) & (pixel < image.shape)).all(axis=1)
        share = (1 - np.abs(positions - pixel)).prod(axis=1)
        np.add.at(image, tuple(pixel[inside].T), (weight * share)[inside])
