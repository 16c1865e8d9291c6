"""Small cells that can be measured by eye."""

import numpy as np

from shollkit.arbor import Arbor


def cell_of(*nodes, **rest):
    """Each node is (x, y, z, parent, type), with an optional radius that is otherwise 1."""
    table = np.array([(*node, 1)[:6] for node in nodes], float)
    return Arbor(table[:, :3], table[:, 3], table[:, 4], table[:, 5], **rest)


def forked_cell():
    """A basal stem of 12 to the right that forks into 13 and 5; the 5 forks into 4 and 3. An axon runs 25 up."""
    return cell_of(
        (0, 0, 0, -1, 1, 4),
        (12, 0, 0, 0, 3),
        (25, 0, 0, 1, 3),
        (12, 5, 0, 1, 3),
        (12, 9, 0, 3, 3),
        (15, 5, 0, 3, 3),
        (0, -25, 0, 0, 2),
    )
