"""Reading reconstructions, images and tables, beside the library that a script would use."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

import shollkit
from benchmarks.harness import Row, seconds

# How programs space and round their rows.
SWC_STYLES = {"compact": "%d %d %.3f %.3f %.3f %.2f %d", "padded": "%-8d %3d %12.6f %12.6f %12.6f %10.6f %8d"}


def rows(scale: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        for timings in (_swc, _stack, _table):
            yield from timings(Path(scratch), scale, rng)


def _swc(folder: Path, scale: int, rng: np.random.Generator) -> Iterator[Row]:
    import navis

    path = folder / "cell.swc"
    for nodes in (1_000 * scale, 30_000 * scale, 300_000 * scale):
        ids = np.arange(1, nodes + 1)
        parents = np.where(rng.random(nodes) < 0.02, rng.integers(ids) | 1, ids - 1).clip(max=ids - 1)
        parents[0] = -1
        table = np.column_stack(
            [ids, np.where(ids == 1, 1, 3), rng.normal(0, 150, (nodes, 3)), rng.random(nodes), parents]
        )
        for style, row_format in SWC_STYLES.items():
            np.savetxt(path, table, fmt=row_format)
            ours, peer = (seconds(partial(read, path), 5) for read in (shollkit.read, navis.read_swc))
            yield Row(f"read SWC, {nodes:,} nodes, {style}", ours, "navis", peer, target=2)


def _stack(folder: Path, scale: int, rng: np.random.Generator) -> Iterator[Row]:
    path, slices = folder / "stack.tif", 32 * scale
    pixels = rng.integers(0, 4096, (slices, 4, 512, 512), dtype=np.uint16)
    tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": "ZCYX"})
    ours = seconds(lambda: shollkit.read_image(path, channel=2))
    peer = seconds(lambda: tifffile.imread(path)[:, 1].copy())
    yield Row(f"read one of 4 channels, 512 × 512 × {slices} TIFF", ours, "tifffile, whole file", peer)


def _table(folder: Path, scale: int, rng: np.random.Generator) -> Iterator[Row]:
    path = folder / "counts.csv"
    for cells in (100 * scale, 10_000 * scale):
        cell = np.repeat(np.arange(cells), 30)
        labels = {"genotype": np.where(cell < cells / 2, "WT", "KO"), "animal": cell * 20 // cells, "cell": cell}
        counts = {"radius": np.tile(np.arange(10, 310, 10), cells), "intersections": rng.poisson(8, len(cell))}
        pd.DataFrame(labels | counts).to_csv(path, index=False)
        ours = seconds(lambda: shollkit.read_counts(path, group="genotype"))
        yield Row(f"read and check a table of {len(cell):,} counts", ours)
