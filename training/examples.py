"""The set of examples that a network learns from, and batches of patches cut from it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import shollkit
from shollkit.tracing.detect.contrast import local_contrast, network_input
from training.camera import photographed, processed
from training.canvas import Targets
from training.real import on_real_background, read_pairs, view
from training.scenes import Scene

# Under the MIT or BSD licence, and used by no measurement of accuracy. README.md has the credits.
RECONSTRUCTIONS = [
    "swc/cng_Image001-005-01.CNG.swc",
    "swc/decimal_commas_sm090918b1-3.swc",
    "asc/bio_neuron-001.asc",
    "asc/xyz2swc_Neurolucida.asc",
    "xml/xyz2swc_Neurolucida.xml",
    "hoc/imaris_export.hoc",
    "traces/xyz2swc_SNT.traces",
]
FLAT_SHARES = {"real": 25, "cultured": 14, "pyramidal": 9, "planar": 12, "microglia": 10, "amoeboid": 4}
FLAT_SHARES |= {"astrocyte": 18, "axon": 3, "plain": 8}
STACK_SHARES = {"cultured": 10, "pyramidal": 24, "planar": 8, "microglia": 16, "amoeboid": 3, "astrocyte": 11}
STACK_SHARES |= {"axon": 22, "plain": 10}
FLAT_SHAPE, STACK_SHAPE = (1, 224, 224), (24, 112, 112)


@dataclass(frozen=True)
class Example:
    contrast: np.ndarray
    line: np.ndarray
    coarse: np.ndarray
    planes: np.ndarray  # the chance of drawing each, which is higher where there is more to find

    @classmethod
    def of(cls, pixels: np.ndarray, targets: Targets) -> "Example":
        planes = np.sqrt(targets.line.sum(axis=(1, 2), dtype=float) + 2 * np.nansum(targets.coarse[2], (1, 2)) + 2)
        line = (255 * targets.line).round().astype(np.uint8)
        contrast = local_contrast(pixels.__getitem__, pixels.shape).levels
        return cls(contrast, line, targets.coarse.astype(np.float16), planes / planes.sum())


def make_examples(rng: np.random.Generator, data: Path, number: int, stack: bool, without: list[str]) -> list[Example]:
    shares = {name: share for name, share in (STACK_SHARES if stack else FLAT_SHARES).items() if name not in without}
    pairs = read_pairs(data / "training") if "real" in shares else []
    arbors = [shollkit.read(data / "reconstructions" / file)[0] for file in RECONSTRUCTIONS]
    examples = []
    for name in rng.choice(list(shares), number, p=np.array(list(shares.values())) / sum(shares.values())):
        if name == "real":
            pixels, targets = view(rng, pairs[rng.integers(len(pairs))], FLAT_SHAPE[1])
            examples.append(Example.of(processed(rng, pixels, targets) if rng.random() < 0.3 else pixels, targets))
            continue
        shape = STACK_SHAPE if stack else FLAT_SHAPE
        scene = Scene(rng, (rng.integers(2, 8), *shape[1:]) if stack and rng.random() < 0.1 else shape)
        scene.add_cells(name, arbors)
        if name != "plain" or rng.random() < 0.5:
            scene.add_clutter()
        if pairs and rng.random() < 0.2:
            pixels = on_real_background(rng, pairs[rng.integers(len(pairs))], scene.light)
        else:
            pixels = photographed(rng, scene.light, 0.25 if name == "plain" and not stack else 0.03)
        examples.append(Example.of(processed(rng, pixels, scene.targets), scene.targets))
    return examples


def batch(rng: np.random.Generator, examples: list[Example], number: int, size: int) -> list[np.ndarray]:
    """Inputs, line targets and coarse targets, each (number, channels, y, x)."""
    patches = [_patch(rng, examples[index], size) for index in rng.integers(len(examples), size=number)]
    return [np.stack(parts) for parts in zip(*patches, strict=True)]


def _patch(rng: np.random.Generator, example: Example, size: int) -> tuple[np.ndarray, ...]:
    z = rng.choice(len(example.planes), p=example.planes)
    top, left = rng.integers((example.line.shape[1] - size) // 2 + 1, size=2)
    rows, columns = slice(2 * top, 2 * top + size), slice(2 * left, 2 * left + size)
    seen = network_input(example.contrast, z, rows, columns)[:: rng.choice([1, -1])]
    line = example.line[z, None, rows, columns] / np.float32(255)
    coarse = example.coarse[:, z, top : top + size // 2, left : left + size // 2].astype(np.float32)
    if rng.random() < 0.15:  # the padding past an image's last row
        kept = size // 2 - rng.integers(1, 8)
        seen[:, 2 * kept :] = line[:, 2 * kept :] = coarse[:3, kept:] = coarse[4:6, kept:] = 0
    if rng.random() < 0.5:
        seen, line, coarse = seen.swapaxes(1, 2), line.swapaxes(1, 2), coarse[[0, 1, 2, 3, 5, 4, 6, 7]].swapaxes(1, 2)
    for axis in (1, 2):
        if rng.random() < 0.5:
            seen, line, coarse = (np.flip(part, axis) for part in (seen, line, coarse))
            coarse[3 + axis] *= -1
    return seen, line, coarse
