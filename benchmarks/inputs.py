"""Synthetic inputs of any size, and whole processes to time."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import shollkit
from scripts.synthetic import grow_cell, moved, render
from shollkit.arbor import BASAL, SOMA, Arbor

PROGRAM = Path(sys.executable).with_name("shollkit")


def process(*words: object) -> None:
    subprocess.run([str(word) for word in words], check=True, capture_output=True)


def large_tree(rng: np.random.Generator, nodes: int) -> Arbor:
    """A binary tree of winding 40-node branches on four stems."""
    length, stems = 40, 4
    branches = max(nodes // length, stems)
    steps = rng.normal(0, 0.5, (branches, 1, 3)) + rng.normal(0, 0.25, (branches, length, 3))
    xyz = steps.cumsum(axis=1)
    mother = (np.arange(branches) - stems) // 2
    for branch in range(stems, branches):
        xyz[branch] += xyz[mother[branch], -1]
    parent = np.arange(branches * length).reshape(branches, length)
    parent[:, 0] = np.where(mother < 0, 0, (mother + 1) * length)
    parent = np.append(-1, parent)
    xyz = np.vstack([np.zeros(3), xyz.reshape(-1, 3)]).round(3)
    return Arbor(xyz, parent, np.where(parent < 0, SOMA, BASAL), np.full(len(parent), 0.5))


def save_plain_swc(arbor: Arbor, path: Path) -> None:
    ids = np.arange(1, len(arbor) + 1)
    rows = np.column_stack([ids, arbor.kind, arbor.xyz, arbor.radius, np.where(arbor.parent < 0, -1, arbor.parent + 1)])
    np.savetxt(path, rows, fmt="%d %d %.3f %.3f %.3f %.2f %d")


def save_stack(rng: np.random.Generator, path: Path) -> None:
    import tifffile

    cell = moved(grow_cell(rng, forks_per_um=0.045, reach=90, depth=12), (125, 125, 20))
    pixels = render(rng, [cell], (40, 500, 500), (0.5, 0.5, 1))
    metadata = {"unit": "um", "axes": "ZYX", "spacing": 1}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 2), metadata=metadata)


def save_moved(original: Path, path: Path, steps: int) -> None:
    """The same cell in another place, as a study counts true copies only once."""
    if path.suffix == ".swc":
        (arbor,) = shollkit.read(original)
        save_plain_swc(moved(arbor, (steps, 0, 0)), path)
        return
    import tifffile

    image = shollkit.read_image(original)
    *depth, _, width = image.spacing()
    metadata = {"unit": "um", "axes": "ZYX", "spacing": depth[0]} if depth else {"unit": "um"}
    pixels = np.roll(image.pixels, divmod(steps, 8), axis=(-2, -1))
    tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / width, 1 / width), metadata=metadata)


def write_sheet(folder: Path, files: list[str], animals: int) -> Path:
    """Deal the files out to animals in two groups."""
    rows = [f"{file},m{row % animals},{'AB'[row % animals % 2]}\n" for row, file in enumerate(files)]
    (folder / "cells.csv").write_text("file,animal,group\n" + "".join(rows))
    (folder / "study.toml").write_text('[design]\ngroup = "group"\n')
    return folder


def reconstruction_study(folder: Path, cells: int, animals: int, nodes: int) -> Path:
    rng, files = np.random.default_rng(cells), [f"c{cell}.swc" for cell in range(cells)]
    for file in files:
        save_plain_swc(large_tree(rng, int(nodes * rng.uniform(0.5, 1.5))), folder / file)
    return write_sheet(folder, files, animals)
