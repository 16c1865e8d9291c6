"""Write the synthetic study in sample_images/.  Usage: python -m scripts.make_sample_study

Knock-out cells fork less and end sooner than wild-type ones. Animals and cells also differ at random in both.
"""

import shutil
from pathlib import Path

import numpy as np
import tifffile

from scripts.synthetic import grow_cell, moved, render
from shollkit.arbor import Arbor

FOLDER = Path(__file__).parent.parent / "sample_images"
FORKS_PER_UM = {"WT": 0.055, "KO": 0.022}
REACH = {"WT": 68, "KO": 60}
CELLS_PER_ANIMAL = {"WT": (5, 6, 6, 5, 7), "KO": (5, 5, 7, 4, 5)}
PIXEL, Z_STEP = 0.75, 1.5
SIDE, PLANES = 240, 12
STACKS = {("mouse01", 1), ("mouse06", 1)}

SETTINGS = """\
# A synthetic study: no animal or microscope was involved.
[design]
group = "genotype"
reference = "WT"

[rings]
# Most cells are flat images, so the two stacks are flattened to match.
project = true
"""


def write_cell(rng: np.random.Generator, cell: Arbor, is_stack: bool, image_path: Path, swc_path: Path) -> None:
    middle = PIXEL * SIDE / 2 + rng.uniform(-4, 4, 2)
    cell = moved(cell, (*middle, Z_STEP * (PLANES - 1) / 2 if is_stack else 0))
    shape, size = ((PLANES, SIDE, SIDE), (PIXEL, PIXEL, Z_STEP)) if is_stack else ((SIDE, SIDE), (PIXEL, PIXEL))
    pixels = render(rng, [cell], shape, size, snr=rng.uniform(6, 9)).clip(0, 255).astype(np.uint8)
    metadata = {"unit": "um", "axes": "ZYX", "spacing": Z_STEP} if is_stack else {"unit": "um", "axes": "YX"}
    for path in (image_path, swc_path):
        path.parent.mkdir(parents=True, exist_ok=True)
    resolution = (1 / PIXEL, 1 / PIXEL)
    tifffile.imwrite(image_path, pixels, imagej=True, resolution=resolution, metadata=metadata, compression="zlib")
    ids = np.arange(1, len(cell) + 1)
    rows = np.column_stack([ids, cell.kind, cell.xyz, cell.radius, np.where(cell.parent < 0, -1, cell.parent + 1)])
    np.savetxt(swc_path, rows, fmt="%d %d %.2f %.2f %.2f %.1f %d", header="A synthetic cell, in um.")


def make_study(folder: Path, seed: int = 0) -> None:
    """Write the images as one study, and the cells they were drawn from as another in true_tracings/."""
    rng = np.random.default_rng(seed)
    truth, rows = folder / "true_tracings", []
    animals = [(genotype, cells) for genotype, counts in CELLS_PER_ANIMAL.items() for cells in counts]
    for index, (genotype, cells) in enumerate(animals):
        animal, own = f"mouse{index + 1:02}", rng.normal(0, (0.1, 0.03))
        for number in range(1, cells + 1):
            forking, reach = np.exp(own + rng.normal(0, (0.1, 0.03))) * (FORKS_PER_UM[genotype], REACH[genotype])
            is_stack, stem = (animal, number) in STACKS, f"{genotype}/{animal}/cell{number}"
            cell = grow_cell(rng, rng.integers(4, 7), forking, reach, 4 * is_stack)
            write_cell(rng, cell, is_stack, folder / f"{stem}.tif", truth / f"{stem}.swc")
            rows.append(f"{stem}.SUFFIX,{animal},{genotype}\n")
    for study, suffix in ((folder, "tif"), (truth, "swc")):
        (study / "cells.csv").write_text("file,animal,genotype\n" + "".join(rows).replace("SUFFIX", suffix))
        (study / "study.toml").write_text(SETTINGS)


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    make_study(FOLDER)
