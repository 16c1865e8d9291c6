"""Cells whose counts can be told by eye, and ways to compare the docks with the command line."""

import numpy as np
import pandas as pd

from shollkit.arbor import BASAL, SOMA, Arbor
from shollkit.measure.profiles import profile

PIXEL_SIZE = 0.5
SOMA_AT, FORK, UPPER_TIP, LOWER_TIP, LEFT_TIP = (50, 50), (75, 50), (90, 30), (84, 62), (15, 50)


def cell(points, parents):
    xyz = np.array([(*point, 0)[:3] for point in points], float)
    is_soma = np.array(parents) < 0
    return Arbor(xyz, np.array(parents), np.where(is_soma, SOMA, BASAL), np.where(is_soma, 4.0, 0.5))


# The fork is 25 µm from the soma, and the tips 44.7, 36.1 and 35 µm.
FORKED = cell([SOMA_AT, FORK, UPPER_TIP, LOWER_TIP, LEFT_TIP], [-1, 0, 1, 1, 0])
FORKED_COUNTS = [2, 2, 3, 1]


def counts(user, index=None):
    document = user.stage.document
    return profile(document.arbors[document.current if index is None else index])["intersections"].tolist()


def assert_same_results(analysis, folder):
    for name in ("profiles", "per_radius", "overall", "endpoints"):
        shown, written = getattr(analysis, name).select_dtypes("number"), pd.read_csv(folder / f"{name}.csv")
        assert len(shown) == len(written) > 0
        np.testing.assert_allclose(shown.to_numpy(float), written[shown.columns].to_numpy(float), 1e-9, 1e-12)
