"""Tables whose effects can be worked out by hand."""

from itertools import product

import numpy as np
import pandas as pd

RADII = np.arange(10, 70, 10)
PROFILE = np.array([20, 30, 40, 30, 20, 10])
# Each animal's and each cell's own shift. Both sum to 0, so a group's mean profile is exactly the one given.
ANIMALS, CELLS = (-3, -1, 1, 3), (-1, 0, 1)
WOBBLE = np.array([1, -1, 0, 1, -1, 0])


def study(profiles, factors=("genotype",), paired=False):
    """`profiles` gives each group's mean counts. With several factors, a group is a tuple of levels."""
    rows = []
    for (index, (group, mean)), animal, cell in product(enumerate(profiles.items()), range(4), range(3)):
        levels = dict(zip(factors, (group,) if len(factors) == 1 else group, strict=True))
        own = ANIMALS[(animal + index) % 4] + CELLS[cell] + np.roll(WOBBLE, index + 3 * (animal > 1)) * (-1) ** animal
        names = {"animal": f"m{animal + (0 if paired else 4 * index)}", "cell": f"c{cell}"}
        rows.append(pd.DataFrame(levels | names | {"radius": RADII, "intersections": mean + own}))
    return pd.concat(rows, ignore_index=True)
