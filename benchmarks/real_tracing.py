"""Automatic tracing against labs' own tracings of real images, beside thresholding and thinning.

`python -m benchmarks.real_tracing FOLDER` prints the tables of docs/tracing.md. It needs skan. FOLDER holds cells.tsv,
with the columns set, image, tracing (a line mask, or an SWC in pixels), pixel_size, soma (µm), shows_soma, and
scored_from_x, left of which the lab did not trace.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.spatial import KDTree
from skan.csr import skeleton_to_csgraph
from skimage import filters, morphology

import shollkit
from benchmarks.harness import seconds

Cable = np.ndarray  # (edges, 2, axes): the ends of each, as x, y(, z) in µm
RINGS, NEAR = 30, 3  # rings within a cell's reach; pixels within which two tracings agree


def skeleton_cable(mask: np.ndarray, size: np.ndarray) -> Cable:
    graph, pixels = skeleton_to_csgraph(morphology.skeletonize(mask))
    pairs = np.transpose(graph.nonzero())
    return (np.transpose(pixels)[:, ::-1] * size)[pairs[pairs[:, 0] < pairs[:, 1]]]


def recipe(pixels: np.ndarray, size: np.ndarray) -> Cable:
    """Smooth, subtract the background, threshold by Li's method with hysteresis, and thin."""
    blurred = ndimage.gaussian_filter(pixels, size[0] / size[::-1], output=np.float32)
    rise = (blurred - ndimage.uniform_filter(blurred, 31, axes=(-2, -1))).clip(0)
    low = filters.threshold_li(rise[pixels != 0])
    return skeleton_cable(filters.apply_hysteresis_threshold(rise, low, 2 * low), size)


def cable_of(arbor: shollkit.Arbor, axes: int) -> Cable:
    return arbor.xyz[np.column_stack([arbor.parent[arbor.edges], arbor.edges]), :axes]


def pieces(cable: Cable, spacing: float) -> Cable:
    """The same cable in edges no longer than `spacing`."""
    number = np.ceil(np.linalg.norm(cable[:, 1] - cable[:, 0], axis=1) / spacing).astype(int).clip(1)
    edge = np.repeat(np.arange(len(cable)), number)
    first = np.arange(len(edge)) - np.searchsorted(edge, edge)
    shares = (first[:, None] + [0, 1]) / number[edge, None]
    return cable[edge, :1] + shares[..., None] * (cable[edge, 1:] - cable[edge, :1])


def counts(cable: Cable, soma: np.ndarray, radii: np.ndarray, pixel: float) -> np.ndarray:
    """The median over five rings a pixel apart, or a line of pixels that runs along a ring would count many times."""
    inner, outer = (np.sort(side) for side in np.sort(np.linalg.norm(cable - soma, axis=2)).T)
    rings = radii + pixel * np.arange(-2, 3)[:, None]
    return np.median(np.searchsorted(inner, rings) - np.searchsorted(outer, rings), axis=0)


def agreement(found: Cable, true: Cable, soma: np.ndarray, size: np.ndarray) -> tuple[float, float]:
    """The profile error and F1."""
    found, true = pieces(found, size[0]), pieces(true, size[0])
    radii = np.linalg.norm(true - soma, axis=2).max() / RINGS * np.arange(2, 1.5 * RINGS + 1)
    ours, theirs = (counts(cable, soma, radii, size[0]) for cable in (found, true))
    precision, recall = (
        np.average(
            KDTree(b.mean(axis=1) / size).query(a.mean(axis=1) / size)[0] <= NEAR,
            weights=np.linalg.norm(a[:, 0] - a[:, 1], axis=1),
        )
        for a, b in ((found, true), (true, found))
    )
    return np.abs(ours - theirs).sum() / theirs.sum(), 2 * precision * recall / (precision + recall)


def area(arbor: shollkit.Arbor) -> float:
    return shollkit.profile(arbor, step=2)["intersections"].sum()


def measured(cell: pd.Series, folder: Path) -> dict[str, float | str]:
    size, soma = (np.array(cell[name].split(), float) for name in ("pixel_size", "soma"))
    image = shollkit.read_image(folder / cell.image)
    pixels = image.pixels[..., :3].mean(axis=-1) if image.rgb else image.pixels
    if cell.tracing.endswith(".swc"):
        true = cable_of(shollkit.read(folder / cell.tracing)[0], len(size)) * size
    else:
        drawn = shollkit.read_image(folder / cell.tracing)
        true = skeleton_cable((drawn.pixels[..., 0] if drawn.rgb else drawn.pixels) > 127, size)

    trace = partial(shollkit.trace, pixel_size=size)
    (arbor,) = trace(pixels, center=soma)
    ours, theirs = (
        cable[cable[:, 1, 0] >= cell.scored_from_x] for cable in (cable_of(arbor, len(size)), recipe(pixels, size))
    )
    row = dict(zip(("profile error", "F1"), agreement(ours, true, soma, size), strict=True))
    row |= dict(zip(("recipe's error", "recipe's F1"), agreement(theirs, true, soma, size), strict=True))
    if cell.shows_soma:
        try:
            gaps = [np.linalg.norm(found.center[: len(size)] - soma) for found in trace(pixels)]
        except shollkit.InputError:
            gaps = []
        row["found once"] = float(len(gaps) == 1 and gaps[0] < 10)
    (turned,) = trace(pixels.swapaxes(-1, -2), center=[soma[1], soma[0], *soma[2:]])
    row["change when transposed"] = abs(area(turned) / area(arbor) - 1)
    row["time over recipe's"] = seconds(partial(trace, pixels, center=soma), 2) / seconds(
        partial(recipe, pixels, size), 2
    )
    return {"set": cell.set, "quality": arbor.quality, **row}


def main(folder: Path) -> None:
    cells = pd.read_csv(folder / "cells.tsv", sep="\t")
    rows = pd.DataFrame([measured(cell, folder) for _, cell in cells.iterrows()])
    print(rows.groupby("set").mean().round(3).to_string())
    print(f"The largest change when transposed: {rows['change when transposed'].max():.1%}")
    print(f"Rank correlation of quality and error: {rows['quality'].corr(rows['profile error'], 'spearman'):.2f}")
    worst = rows.nsmallest(round(len(rows) / 4), "quality")
    for limit in (0.2, 0.15):
        wrong = [(part["profile error"] > limit).sum() for part in (worst, rows)]
        print(f"The worst-scored quarter holds {wrong[0]} of the {wrong[1]} cells that are over {limit:.0%} wrong")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
