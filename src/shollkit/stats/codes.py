"""Rows that carry integer codes: joining codes, and summing over them."""

import numpy as np
import pandas as pd

from shollkit.mixed.algebra.stacks import summing


def combine(*codes: np.ndarray) -> np.ndarray:
    """A code from 0 for each combination that occurs, in sorted order."""
    combined, bound = codes[0].astype(np.int64, copy=False), int(codes[0].max(initial=0)) + 1
    for column in codes[1:]:
        size = int(column.max(initial=0)) + 1
        if bound * size > 2**62:
            combined, bound = combine(combined), len(combined)
        combined, bound = combined * size + column, bound * size
    if bound <= 10 * len(combined):
        occurs = np.bincount(combined) > 0
        return combined if occurs.all() else (occurs.cumsum() - 1)[combined]
    return np.unique(combined, return_inverse=True)[1]


def one_of_each(codes: np.ndarray) -> np.ndarray:
    """For each code from 0, one row that has it."""
    rows = np.zeros(int(codes.max(initial=-1)) + 1, int)
    rows[codes] = np.arange(len(codes))
    return rows


def strays(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Some rows whose value differs from another row's with the same code; none if each code has one value."""
    return np.flatnonzero(values != values[one_of_each(codes)][codes])


def sums_by(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sums of (rows, columns) values, none NaN, for each code. The codes count from 0, with no gaps."""
    return np.asarray(summing(codes, int(codes.max()) + 1) @ values.astype(float, copy=False))


def means_by(codes: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the number of the values that are not NaN, for each code."""
    present = ~np.isnan(values)
    if present.all():
        number = np.bincount(codes)[:, None].repeat(values.shape[1], axis=1)
        return sums_by(codes, values) / np.where(number > 0, number, np.nan), number
    number = sums_by(codes, present).astype(int)
    return sums_by(codes, np.where(present, values, 0)) / np.where(number > 0, number, np.nan), number


def factorize(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As pandas does it, but each run of rows that hold the very same object is looked up once."""
    if values.dtype != object:
        return pd.factorize(values)
    addresses = np.frombuffer(values.tobytes(), np.intp)
    starts = np.flatnonzero(np.concatenate([[True], addresses[1:] != addresses[:-1]])[: len(values)])
    codes, distinct = pd.factorize(values[starts])
    return codes.repeat(np.diff(starts, append=len(values))), distinct
