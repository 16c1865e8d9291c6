"""Small tables for the statistics' tests."""

import numpy as np
import pandas as pd

from benchmarks.simulated import Scenario


def simulated(*arguments, seed=0, **scenario):
    return Scenario(*arguments, **scenario).table(np.random.default_rng(seed))


def by_hand(groups):
    """From {group: {animal: [each cell's counts at 10, 20, ...]}}."""
    rows = [
        (group, animal, f"c{cell}", 10 * (ring + 1), count)
        for group, animals in groups.items()
        for animal, cells in animals.items()
        for cell, counts in enumerate(cells)
        for ring, count in enumerate(counts)
    ]
    return pd.DataFrame(rows, columns=["group", "animal", "cell", "radius", "intersections"])


def six_mice():
    """At radius 10 the animals' means are 5, 7, 9 and 10, 12, 14."""
    return by_hand(
        {
            "WT": {"m1": [[4, 6, 2], [6, 4, 0]], "m2": [[6, 5, 1], [8, 9, 1]], "m3": [[8, 3, 0], [10, 7, 0]]},
            "KO": {"m4": [[9, 9, 3], [11, 5, 0]], "m5": [[11, 12, 4], [13, 10, 2]], "m6": [[13, 8, 1], [15, 6, 5]]},
        }
    )


def numbers_of(table):
    return table.select_dtypes("number").to_numpy(float)
