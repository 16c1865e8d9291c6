"""Means on the raw scale, in which every animal counts once. Tables, figures and sentences all use these."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from shollkit.stats.codes import combine, means_by, one_of_each, sums_by
from shollkit.stats.design.layout import Layout
from shollkit.stats.design.ranges import Ranges


class _Averages(NamedTuple):
    by_block: np.ndarray  # (blocks in groups, columns)
    group: np.ndarray  # of each of those, counted over the groups that have cells
    by_animal: np.ndarray  # (animals in groups, columns)
    cells: np.ndarray  # the same shape
    first: np.ndarray  # a cell of each of those animals


def _averages(layout: Layout, values: np.ndarray) -> _Averages:
    part = combine(layout.group, layout.animal.codes * layout.has_animals)
    first = one_of_each(part)
    by_animal, cells = means_by(part, values)
    group = combine(layout.group[first])
    if not layout.design.above:
        return _Averages(by_animal, group, by_animal, cells, first)
    block = combine(group, layout.block[first])
    return _Averages(means_by(block, by_animal)[0], group[one_of_each(block)], by_animal, cells, first)


def sample_columns(layout: Layout, values: np.ndarray) -> dict[str, np.ndarray]:
    """For each column of (cells, columns) raw values: each group's mean, and the numbers of animals and cells."""
    found = _averages(layout, values)
    names = [f"mean_{layout.group_names[code]}" for code in np.flatnonzero(np.bincount(layout.group))]
    cells = found.cells
    of_animals = sums_by(layout.animal.codes[found.first], cells) if layout.design.varying else cells
    sizes = {"animals": (of_animals > 0).sum(axis=0) * layout.has_animals, "cells": cells.sum(axis=0)}
    if layout.design.repeated:
        sizes["cells"] = (sums_by(layout.cell, values == values) > 0).sum(axis=0)
    return dict(zip(names, means_by(found.group, found.by_block)[0], strict=True)) | sizes


def animal_means(ranges: Ranges) -> pd.DataFrame:
    layout = ranges.profiles.layout
    found = _averages(layout, ranges.values)
    names = layout.describe(found.first) | {"animal": layout.animal.text[found.first]}
    table = _long(names, ranges.profiles.radii, {"mean": found.by_animal, "cells": found.cells})
    return table if layout.has_animals else table.iloc[:0]


def group_means(ranges: Ranges) -> pd.DataFrame:
    """With t intervals from the animals' means, or from the litters' if animals are grouped in litters."""
    layout = ranges.profiles.layout
    found = _averages(layout, ranges.values)
    mean, blocks = means_by(found.group, found.by_block)
    df = np.where(blocks > 1, blocks - 1, np.nan)
    se = np.sqrt(means_by(found.group, (found.by_block - mean[found.group]) ** 2)[0] / df)
    margin = se * special.stdtrit(df, 1 - ranges.settings.alpha / 2)
    group = combine(layout.group[found.first])
    animals = sums_by(group, found.cells > 0).astype(int) * layout.has_animals
    columns = {"mean": mean, "lower": mean - margin, "upper": mean + margin}
    columns |= {"animals": animals, "cells": sums_by(group, found.cells).astype(int)}
    return _long(layout.describe(found.first[one_of_each(group)]), ranges.profiles.radii, columns)


def _long(names: dict[str, np.ndarray], radii: np.ndarray, matrices: dict[str, np.ndarray]) -> pd.DataFrame:
    columns = {name: np.repeat(values, len(radii)) for name, values in names.items()}
    columns["radius"] = np.tile(radii, len(names["group"]))
    return pd.DataFrame(columns | {name: matrix.ravel() for name, matrix in matrices.items()})
