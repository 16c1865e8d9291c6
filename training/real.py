"""Real images with their lab's tracings, turned and enlarged at random."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage
from scipy.sparse import csgraph, csr_array
from scipy.spatial import KDTree

from training.camera import photographed
from training.canvas import Targets
from training.cells import draw

_SQUARE = 16
_SOMA_RADIUS = 5.5  # pixels; the somata of this set are all about that large


@dataclass(frozen=True)
class Pair:
    pixels: np.ndarray
    points: np.ndarray  # (n, 2) along the tracing
    outward: np.ndarray  # (n, 2), or zeros if the soma is not known
    soma: np.ndarray | None
    background: np.ndarray  # (n, 2) corners of squares that hold tissue and no neurite


def read_pairs(folder: Path) -> list[Pair]:
    """Each NAME.png with its NAME-traced.png. The somata in somata.csv are model-labelled."""
    with Path(__file__).with_name("somata.csv").open(newline="") as file:
        somata = {row["image"]: np.array([row["y"], row["x"]], float) for row in csv.DictReader(file)}
    pairs = []
    for path in sorted(folder.glob("*-traced.png")):
        name = path.stem.removesuffix("-traced")
        pixels, mask = (np.asarray(Image.open(file).convert("L")) for file in (folder / f"{name}.png", path))
        smooth = ndimage.gaussian_filter(pixels, 1.2, output=np.float32)
        lit = (mask > 127) | (smooth == 0) | (smooth > 3 * np.median(smooth[smooth > 0]))
        clear = ~ndimage.maximum_filter(lit, _SQUARE + 6, mode="constant", cval=True)
        pairs.append(
            Pair(
                pixels,
                *_along(np.argwhere(mask > 127), somata.get(name)),
                somata.get(name),
                np.argwhere(clear) - _SQUARE // 2,
            )
        )
    return pairs


def _along(pixels: np.ndarray, soma: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Smoothed points along a tracing one pixel wide, and the way that leads from the soma at each."""
    search = KDTree(pixels)
    graph = csr_array(search.sparse_distance_matrix(search, 1.5, output_type="coo_matrix"))
    near = (graph > 0).astype(float)
    points = (pixels + near @ pixels) / (1 + near.sum(axis=1))[:, None]
    outward = np.zeros_like(points)
    if soma is not None:
        graph = csr_array(search.sparse_distance_matrix(search, 3.1, output_type="coo_matrix")).power(1.5)
        starts = search.query_ball_point(soma, 2 * _SOMA_RADIUS) or [search.query(soma)[1]]
        parent = csgraph.dijkstra(graph, False, starts, return_predecessors=True, min_only=True)[1]
        parent = np.where(parent < 0, np.arange(len(parent)), parent)
        outward = points - points[parent[parent[parent]]]
        outward /= np.maximum(np.linalg.norm(outward, axis=1, keepdims=True), 1e-9)
    first, second = near.nonzero()
    first, second = first[first < second], second[first < second]
    return np.vstack([points, (points[first] + points[second]) / 2]), np.vstack([outward, outward[first]])


def view(rng: np.random.Generator, pair: Pair, size: int) -> tuple[np.ndarray, Targets]:
    """A square around some point of the cell, as a stack of one plane, and its targets."""
    on_soma = pair.soma is not None and rng.random() < 0.3
    middle = (pair.soma if on_soma else pair.points[rng.integers(len(pair.points))]) + rng.uniform(-50, 50, 2)
    # Resampling smooths the noise, so some views keep the pixels as they are.
    angle, zoom = (0.0, 1.0) if rng.random() < 0.4 else (rng.uniform(0, 2 * np.pi), draw(rng, 0.85, 1.9))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    corner = np.round(middle - turn @ [size / 2, size / 2] / zoom)
    pixels = ndimage.affine_transform(pair.pixels, turn / zoom, corner, (size, size), np.float32, order=1)[None]
    if rng.random() < 0.3:
        pixels = np.minimum(pixels * draw(rng, 1, 3), 255)
    if rng.random() < 0.3:
        pixels += rng.normal(0, draw(rng, 1, 8), pixels.shape)

    def placed(points: np.ndarray) -> np.ndarray:
        return np.insert((points - corner) @ turn * zoom, 0, 0, axis=-1)

    targets = Targets.empty(pixels.shape)
    reach = zoom * np.ptp(pair.points, axis=0).max() / 2
    targets.add_neurites(placed(pair.points), np.full(len(pair.points), np.nan), 0, pair.outward @ turn, reach)
    if pair.soma is None:
        targets.coarse[1:3] = np.nan
    else:
        center, radius = placed(pair.soma), _SOMA_RADIUS * zoom
        distance = np.hypot(*(np.indices((size, size)) - center[1:, None, None]))[None]
        smooth = ndimage.gaussian_filter(pixels, zoom)
        lit = smooth > 0.6 * np.median(smooth[distance < radius / 2]) if distance.min() < 1 else True
        targets.add_soma((distance < 0.7 * radius) | (lit & (distance < 1.15 * radius)), center, radius, 1, reach)
    return pixels, targets


def on_real_background(rng: np.random.Generator, pair: Pair, light: np.ndarray) -> np.ndarray:
    """Synthetic light on a mosaic of real tissue, so that the noise does not give the kind of cell away."""
    if not len(pair.background):
        return photographed(rng, light)
    across = light.shape[1] // _SQUARE
    corners = pair.background[rng.integers(len(pair.background), size=across**2)]
    squares = sliding_window_view(pair.pixels, (_SQUARE, _SQUARE))[tuple(corners.T)].astype(np.float32)
    level = squares.mean() + 1
    grain = (squares + 1) / (squares.mean(axis=(1, 2), keepdims=True) + 1)
    grain = grain.reshape(across, across, _SQUARE, _SQUARE).swapaxes(1, 2).reshape(light.shape)
    signal = level + light * level * grain.std() * draw(rng, 2, 30)
    return (signal + (grain - 1) * np.sqrt(level * signal)).clip(0, 255)
