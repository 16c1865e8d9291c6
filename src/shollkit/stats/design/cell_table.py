"""What is known about each cell besides its counts, in the cells' order."""

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.stats.codes import one_of_each, strays
from shollkit.stats.design.labels import as_text, column_of
from shollkit.stats.design.profiles import Profiles


def aligned(profiles: Profiles, metrics: pd.DataFrame) -> pd.DataFrame:
    """A row of `metrics` for each cell, empty for a cell that it lacks, without the columns that name the cell."""
    design = profiles.layout.design
    optional = [
        name for name in (*design.factors, *design.varying, *design.above, *design.below) if name in metrics.columns
    ]
    animal = design.animal if profiles.layout.has_animals else [x for x in design.animal if x in metrics.columns]
    ours = {name: profiles.layout.labels[name].text for name in (*animal, *optional)}
    theirs = [metrics[column_of(metrics, name)] for name in (*ours, "cell")]

    def keys(columns: list[np.ndarray] | list[pd.Series]) -> list[tuple[str, ...]]:
        labels = [
            ["".join(("" if pd.isna(value) else as_text(value)).split()).casefold() for value in column]
            for column in columns[:-1]
        ]
        return list(zip(*labels, map(as_text, columns[-1]), strict=True))

    row_of = {key: row for row, key in enumerate(keys(theirs))}
    if len(row_of) < len(metrics):
        raise InputError("the table of measures has more than one row for a cell; keep one of each")
    rows = [row_of.get(key, -1) for key in keys([*ours.values(), profiles.names.text])]
    others = metrics.drop(columns=[name for name in metrics.columns if name in profiles.identity])
    return others.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def constant_columns(profiles: Profiles, response: str) -> pd.DataFrame:
    """The long table's other columns that have one value for each cell."""
    cell, ring = np.nonzero(profiles.rows >= 0)
    rows = profiles.rows[cell, ring]
    known = {*profiles.identity, "radius", "intersections", "cut", "ring_outside", response}
    columns = {}
    for name in profiles.table.columns.difference(list(known), sort=False):
        codes = pd.factorize(profiles.table[name])[0][rows]
        filled = np.flatnonzero(codes >= 0)
        if len(filled) and not len(strays(codes[filled], cell[filled])):
            chosen = filled[one_of_each(cell[filled])]
            has_one = np.flatnonzero(cell[chosen] == np.arange(len(chosen)))
            columns[name] = profiles.table[name].take(rows[chosen[has_one]]).set_axis(has_one)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(profiles.rows)))
