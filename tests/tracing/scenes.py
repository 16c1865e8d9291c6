"""Synthetic cells and images for the tracer's tests, and how to compare a tracing with the truth."""

import numpy as np
from scipy.spatial import KDTree

from scripts.synthetic import grow_cell, moved, render
from shollkit.arbor import BASAL, NO_PARENT, SOMA, Arbor
from shollkit.measure.profiles import profile

PIXEL = (0.5, 0.5)


def grown(seed, snr=8, pixel_size=PIXEL, blur=0.6):
    """A branched cell in the middle of a field 160 µm wide, and its image. Three pixel sizes make a stack."""
    rng = np.random.default_rng(seed)
    deep = len(pixel_size) == 3
    cell = moved(grow_cell(rng, depth=6 * deep), (80, 80, 12 * deep))
    shape = tuple(round(length / size) for length, size in zip((160, 160, 24), pixel_size, strict=False))[::-1]
    return cell, render(rng, [cell], shape, pixel_size, snr, blur)


def star(center, *tips, radius=5.0):
    """A soma with a straight dendrite to each tip."""
    xyz = np.array([(*point, 0)[:3] for point in (center, *tips)], float)
    arms = len(tips)
    return Arbor(xyz, [NO_PARENT] + [0] * arms, [SOMA] + [BASAL] * arms, [radius] + [0.5] * arms)


def picture(*cells, shape=(240, 240), snr=10, seed=0, pixel_size=PIXEL):
    return render(np.random.default_rng(seed), list(cells), shape, pixel_size, snr)


def disc(shape, x, y, radius):
    """A mask of the pixels within `radius` µm of a point."""
    rows, columns = np.indices(shape) * PIXEL[0]
    return np.hypot(columns - x, rows - y) <= radius


def counts(arbor, step=10):
    return profile(arbor, step=step)["intersections"].tolist()


def profile_error(found, true):
    """The summed difference between two profiles, as a share of the true one, on rings 2 µm apart from 8 µm."""
    ours, right = (np.pad(counts(arbor, 2), (0, 200))[3:200] for arbor in (found, true))
    return np.abs(ours - right).sum() / right.sum()


def cable_points(arbor):
    """Points every 0.1 µm or so along the cable."""
    start, end = arbor.xyz[arbor.parent[arbor.edges]], arbor.xyz[arbor.edges]
    pieces = np.maximum(np.rint(np.linalg.norm(end - start, axis=1) / 0.1).astype(int), 1)
    return np.vstack([np.linspace(a, b, n, endpoint=False) for a, b, n in zip(start, end, pieces, strict=True)])


def distances(found, true):
    """How far each bit of the found cable lies from the true cable."""
    return KDTree(cable_points(true)).query(cable_points(found))[0]


def nearest(cells, arbor):
    return min(cells, key=lambda cell: np.linalg.norm(cell.center - arbor.center))


def crowded_field(seed, number, width=300):
    """Cells whose somata are at least 50 µm apart and whose dendrites reach 70 µm, and their image."""
    rng = np.random.default_rng(seed)
    spots = [(x, y) for x in np.arange(60, width - 50, 60) for y in np.arange(60, width - 50, 60)]
    chosen = rng.permutation(spots)[:number] + rng.uniform(-5, 5, (number, 2))
    cells = [moved(grow_cell(rng), (x, y, 0)) for x, y in chosen]
    return cells, render(rng, cells, (2 * width, 2 * width), PIXEL, snr=6, blur=0.5)


def share_in_right_cell(found, cells):
    return np.mean(np.concatenate([distances(arbor, nearest(cells, arbor)) for arbor in found]) < 1.5)
