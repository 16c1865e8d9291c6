"""Small studies whose counts can be worked out by eye."""

import numpy as np
import tifffile

from scripts.synthetic import grow_cell, moved, render

SETTINGS = '[design]\ngroup = "genotype"\n'


def star(lengths, scale=1, turn=0):
    """SWC text for a soma at the origin with a straight dendrite of each length."""
    angles = np.linspace(0, 2 * np.pi, len(lengths), endpoint=False) + turn
    tips = [
        f"{node} 3 {scale * length * np.cos(angle):.4f} {scale * length * np.sin(angle):.4f} 0 0.5 1\n"
        for node, (length, angle) in enumerate(zip(lengths, angles, strict=True), 2)
    ]
    return "1 1 0 0 0 2 -1\n" + "".join(tips)


def _write_study(folder, suffix, cells, write_cell, settings):
    rows = []
    for animal in range(6):
        genotype = "WT" if animal < 3 else "KO"
        for cell in range(cells):
            file = f"{genotype}/m{animal}/c{cell}.{suffix}"
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            write_cell(folder / file, animal, cell)
            rows.append(f"{file},m{animal},{genotype}\n")
    (folder / "cells.csv").write_text("file,animal,genotype\n" + "".join(rows))
    (folder / "study.toml").write_text(SETTINGS + settings)
    return folder


def star_study(folder, settings=""):
    """Cell c of animal m has one dendrite of 15 µm, and m + c + 1 of 25 µm. m5's c1 also has one of 35 µm."""

    def write_cell(path, animal, cell):
        path.write_text(star([15] + [25] * (animal + cell + 1) + [35] * ((animal, cell) == (5, 1)), turn=cell / 10))

    return _write_study(folder, "swc", 2, write_cell, settings)


def write_image(path, seed):
    rng = np.random.default_rng(seed)
    pixels = render(rng, [moved(grow_cell(rng, reach=35), (50, 50, 0))], (128, 128), (0.8, 0.8), snr=10)
    tifffile.imwrite(path, pixels, imagej=True, resolution=(1.25, 1.25), metadata={"unit": "um"})


def image_study(folder, settings=""):
    """Six animals with one synthetic image each."""
    return _write_study(folder, "tif", 1, lambda path, animal, _: write_image(path, animal), settings)


def tables(out):
    return {path.name: path.read_bytes() for path in sorted(out.glob("*.csv"))}


def counts(result, animal, cell):
    rows = result.analysis.profiles.query("animal == @animal and cell == @cell")
    return rows["intersections"].tolist()
