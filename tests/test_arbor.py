import numpy as np
import pytest

from shollkit import Arbor, InputError
from shollkit.arbor import sum_to_root


def linked(parent):
    nodes = len(parent)
    xyz = np.column_stack([np.arange(nodes), np.zeros(nodes), np.zeros(nodes)])
    return Arbor.from_links(xyz, np.array(parent), np.full(nodes, 3), np.ones(nodes))


def test_nodes_in_any_order_keep_their_links():
    arbor = linked([2, 0, 3, -1])
    assert arbor.xyz[:, 0].tolist() == [3, 2, 0, 1]
    assert arbor.parent.tolist() == [-1, 0, 1, 2]


def test_a_loop_is_refused():
    with pytest.raises(InputError, match="loop"):
        linked([-1, 2, 1])


def test_sums_run_to_the_root():
    assert sum_to_root(np.array([-1, 0, 1, 1, -1]), np.array([1, 10, 100, 1000, 5])).tolist() == [1, 11, 111, 1011, 5]


def test_a_node_that_loses_its_parent_becomes_a_root():
    assert linked([-1, 0, 1, 2]).keeping(np.array([True, False, True, True])).parent.tolist() == [-1, -1, 1]
