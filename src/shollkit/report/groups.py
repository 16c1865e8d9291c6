"""The groups that are compared: each row's, and their sizes."""

import pandas as pd

from shollkit.stats.analysis import Analysis
from shollkit.stats.design.layout import ALL_CELLS

# With more groups than this, a figure for each would be unreadable, and figures of all against the reference take over.
MANY_GROUPS = 12


def group_labels(table: pd.DataFrame, factors: list[str]) -> pd.Series:
    """Each row's group, as in Analysis.groups."""
    if not factors:
        return pd.Series(ALL_CELLS, table.index)
    first, *others = (table[factor].astype(str) for factor in factors)
    return first.str.cat(others, sep=", ") if others else first


def sample_sizes(analysis: Analysis, factors: list[str]) -> pd.DataFrame:
    """The animals and cells at each level, or combination of levels, of these factors. A cell counts once in each."""
    cells = analysis.cells
    real = pd.Series(analysis.layout.cell, cells.index)
    per_animal = real.groupby([group_labels(cells, factors), cells["animal"]]).nunique().groupby(level=0)
    return per_animal.agg(animals="size", cells="sum", fewest="min", most="max")
