"""Cell bodies: the places where the stain is both bright and thick."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from shollkit.tracing.field import TILE, Field
from shollkit.tracing.filters import block_means, opening

_LARGEST_RADIUS = 30.0  # µm
_CLEAR = 5.0  # noise levels by which the whole of a soma stands out
_SOLID = 0.4  # at the least radius, a soma keeps this share of its brightness; a bead or a fork does not


@dataclass(frozen=True, eq=False)
class Soma:
    center: np.ndarray  # µm, z, y, x
    radius: float  # µm, in the plane
    depth: float  # µm, the radius along z
    mass: float = 0.0  # brightness times radius squared, to rank somata by

    def distance(self, positions: np.ndarray) -> np.ndarray:
        """How far the positions are from the centre, where the surface is at 1."""
        return np.linalg.norm((positions - self.center) / [self.depth, self.radius, self.radius], axis=-1)


def find_blobs(field: Field, min_radius: float) -> list[Soma]:
    """Everything that could be a soma, the most massive first."""
    block = max(1, int(min_radius / 2 / field.voxel[2] + 0.25))
    pixel = field.voxel[1:] * block
    first = max(1, round(min_radius / pixel.mean() - 0.5))
    planes = _without_background(field, block)
    cores = planes
    for step in range(first):
        cores = _eroded(cores, step)

    # Wearing the image down a pixel at a time and adding up what is left weighs each grey level by its distance
    # from the edge. So the peak is in the middle even of a flat or saturated soma.
    floor = _CLEAR * float(np.median(field.noise[len(field.noise) // 2]))
    worn = [cores.max(axis=0)]
    while worn[-1].max() > floor and len(worn) * pixel.mean() < _LARGEST_RADIUS:
        worn.append(_eroded(worn[-1][None], first + len(worn) - 1)[0])
    mass = worn[0] * (first + 0.5) ** 2 + sum(2 * (first + i) * worn[i].clip(0) for i in range(1, len(worn)))
    mass = ndimage.gaussian_filter(mass, 1, mode="constant") * pixel.prod()
    peaks = np.argwhere((mass == ndimage.maximum_filter(mass, 3)) & (worn[0] > floor))

    blobs: list[Soma] = []
    for y, x in peaks[np.argsort(-mass[tuple(peaks.T)], kind="stable")]:
        column = cores[:, y, x]
        z, half_depth = _plateau(column)
        if column.max() < _SOLID * planes[column.argmax(), y, x]:
            continue
        decline = np.array([*(level[y, x] for level in worn), 0])
        radius = (first + _steps_to_half(decline)) * pixel.mean()
        within = np.array([z, *(_summit(mass, y, x) * block + (block - 1) / 2)])
        depth = radius if field.is_flat else max(half_depth * field.voxel[0], field.voxel[0] / 2)
        blob = Soma(field.position(within), radius, depth, float(mass[y, x]))
        if all(np.linalg.norm(blob.center - other.center) > 1.2 * (radius + other.radius) for other in blobs):
            blobs.append(blob)
    return blobs


def _without_background(field: Field, block: int) -> np.ndarray:
    """The planes in coarser pixels, less a background that is too smooth to follow a soma."""
    wide = opening(field.background, round(_LARGEST_RADIUS / TILE / field.voxel[2]) + 1)
    planes = np.stack([block_means(plane, (block, block)) for plane in field.levels])
    rows, columns = (np.arange(length) * block // TILE for length in planes.shape[1:])
    for plane, background in zip(planes, wide, strict=True):
        plane -= background[rows][:, columns]
    return planes


def _eroded(planes: np.ndarray, step: int) -> np.ndarray:
    """Take a pixel off everything bright. Crosses and squares by turns make an octagon, which is nearly a disc."""
    worn = planes.copy()
    np.minimum(worn[:, 1:], planes[:, :-1], out=worn[:, 1:])
    np.minimum(worn[:, :-1], planes[:, 1:], out=worn[:, :-1])
    source = worn.copy() if step % 2 else planes
    np.minimum(worn[:, :, 1:], source[:, :, :-1], out=worn[:, :, 1:])
    np.minimum(worn[:, :, :-1], source[:, :, 1:], out=worn[:, :, :-1])
    return worn


def _steps_to_half(decline: np.ndarray) -> float:
    """Where a falling series passes half of its first value."""
    return float(np.interp(-decline[0] / 2, -decline, np.arange(len(decline))))


def _plateau(column: np.ndarray) -> tuple[float, float]:
    """The middle and half the length of the run of values that are above half of the highest."""
    runs = ndimage.label(column >= column.max() / 2)[0]
    inside = np.flatnonzero(runs == runs[column.argmax()])
    return float(np.average(inside, weights=column[inside])), len(inside) / 2


def _summit(values: np.ndarray, y: int, x: int) -> np.ndarray:
    """A peak's position between pixels."""
    corner = np.maximum([y - 2, x - 2], 0)
    near = values[corner[0] : y + 3, corner[1] : x + 3]
    return corner + ndimage.center_of_mass((near - 0.7 * values[y, x]).clip(0))
