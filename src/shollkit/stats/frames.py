"""Result tables, built from arrays in one step because pandas is slow to grow them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shollkit.stats.labels import combine, one_of_each
from shollkit.stats.layout import Layout


def stacked(parts: Iterable[Mapping[str, Any]], columns: Sequence[str] = ()) -> pd.DataFrame:
    """The parts' rows, one part after another. A single value fills its part. `columns` are those of an empty table."""
    pieces: dict[str, list[np.ndarray]] = {}
    for part in parts:
        rows = max((len(values) for values in part.values() if isinstance(values, np.ndarray)), default=1)
        for name, values in part.items():
            if not isinstance(values, np.ndarray):
                values = np.full(rows, values, object if isinstance(values, str) else None)
            pieces.setdefault(name, []).append(values)
    if not pieces:
        return pd.DataFrame(columns=list(columns))
    return pd.DataFrame({name: np.concatenate(values) for name, values in pieces.items()})


def sums_by(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sums of (rows, columns) values for each code. The codes count from 0, with no gaps."""
    order = np.argsort(codes, kind="stable")
    return np.add.reduceat(values[order].astype(float), np.flatnonzero(np.diff(codes[order], prepend=-1)), axis=0)


def means_by(codes: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the number of the values that are not NaN, for each code."""
    present = ~np.isnan(values)
    number = sums_by(codes, present)
    return sums_by(codes, np.where(present, values, 0)) / np.where(number > 0, number, np.nan), number.astype(int)


def sample_columns(layout: Layout, values: np.ndarray) -> dict[str, np.ndarray]:
    """For each column of (cells, columns) raw values: each group's mean, and the numbers of animals and cells."""
    group = combine(layout.group)
    means, cells = means_by(group, values)
    names = [f"mean_{layout.group_names[code]}" for code in layout.group[one_of_each(group)]]
    animals = (sums_by(layout.animal.codes, ~np.isnan(values)) > 0).sum(axis=0)
    return dict(zip(names, means, strict=True)) | {"animals": animals, "cells": cells.sum(axis=0)}
