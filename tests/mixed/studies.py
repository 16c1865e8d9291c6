"""Synthetic studies for the engine's tests and benchmarks, and R's stored results for one of them.

To renew the stored files, run `python -m tests.mixed.studies`, then `Rscript reference.R` in tests/mixed/reference.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from shollkit import fit

REFERENCE = Path(__file__).with_name("reference")


def study(seed=0, animals=12, cells=(2, 5), radii=5, kept=0.9):
    """Rows of radii in cells in animals, with a crossed batch, AR(1) noise, unequal variances and gaps."""
    rng = np.random.default_rng(seed)
    owner = np.repeat(np.arange(animals), rng.integers(cells[0], cells[1] + 1, animals))
    cell, step = np.divmod(np.arange(len(owner) * radii), radii)
    animal = owner[cell]
    dose, batch, x = animal % 3, rng.integers(6, size=len(cell)), rng.normal(2, 1, len(cell))
    noise = rng.normal(size=(len(owner), radii))
    for index in range(1, radii):
        noise[:, index] = 0.5 * noise[:, index - 1] + 0.87 * noise[:, index]
    curve = rng.normal(0, 0.4, (animals, radii)).cumsum(axis=1)
    y = (
        0.5 * dose
        + 0.2 * step
        + (0.4 + rng.normal(0, 0.35, animals)[animal]) * x
        + rng.normal(0, 0.9, animals)[animal]
        + rng.normal(0, 0.7, len(owner))[cell]
        + rng.normal(0, 0.5, 6)[batch]
        + curve[animal, step]
        + noise.ravel() * (0.7 + 0.2 * dose)
    )
    columns = {
        "dose": np.array(["control", "high", "low"])[dose],
        "sex": np.array(["F", "M"])[animal // 3 % 2],
        "animal": np.char.add("a", animal.astype(str)),
        "cell": cell - np.searchsorted(owner, animal) + 1,
        "step": step + 1,
        "radius": 10 * (step + 1),
        "batch": np.char.add("b", batch.astype(str)),
        "x": x.round(3),
        "y": y.round(3),
        "size": np.exp(y / 3).round(4),
        "n": rng.poisson(np.exp(0.7 + y / 3) * rng.gamma(4, 1 / 4, len(y))),
        "noise": rng.normal(size=len(y)).round(3),
    }
    return pd.DataFrame(columns)[rng.random(len(y)) < kept].reset_index(drop=True)


def stored():
    return pd.read_csv(REFERENCE / "study.csv")


@cache
def r_results():
    return json.loads((REFERENCE / "results.json").read_text(encoding="utf-8"))


@cache
def fitted(formula, **options):
    return fit(formula, stored(), **options)


def agree(ours, theirs, tolerance=1e-4, floor=1e-6):
    np.testing.assert_allclose(np.asarray(ours, float), np.asarray(theirs, float), rtol=tolerance, atol=floor)


def columns_agree(table, theirs, tolerance=1e-4):
    """Compare every column that R stored."""
    for name, values in theirs.items():
        agree(table[name], values, tolerance * (10 if name == "p" else 1), 1e-9 if name == "p" else tolerance / 10)


if __name__ == "__main__":
    study().to_csv(REFERENCE / "study.csv", index=False, lineterminator="\n")
