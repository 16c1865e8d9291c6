import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shollkit.arbor import AXON, BASAL, NO_PARENT, SOMA, UNTYPED, Arbor
from shollkit.errors import InputError
from shollkit.measure.profiles import profile
from shollkit.tracing import edits


def cell(xy, parent, kind):
    return Arbor(np.pad(np.array(xy, float), ((0, 0), (0, 1))), np.array(parent), np.array(kind), np.ones(len(xy)))


# A soma; a stem along x that forks at 15 µm into tips 4 and 5; and an axon along -x.
FORKED = cell(
    [(0, 0), (8, 0), (15, 0), (25, 0), (35, 0), (15, 20), (-12, 0)],
    [-1, 0, 1, 2, 3, 2, 0],
    [SOMA, BASAL, BASAL, BASAL, BASAL, BASAL, AXON],
)


def counts(arbor):
    return profile(arbor, 10)["intersections"].tolist()


def cable(arbor, kind=None):
    edges = arbor.edges if kind is None else arbor.edges[arbor.edge_kind == kind]
    return np.linalg.norm(arbor.xyz[edges] - arbor.xyz[arbor.parent[edges]], axis=1).sum()


def roots(arbor):
    return int((arbor.parent == NO_PARENT).sum())


def test_adding_keeps_the_type_of_the_neurite_it_grows_from():
    longer = edits.add(FORKED, 6, [(-22, 0, 0), (-32, 0, 0)])
    assert (counts(FORKED), counts(longer)) == ([2, 2, 1], [2, 3, 2])
    assert cable(longer, AXON) == 32
    assert edits.add(edits.new_cell((1, 2, 3)), 0, [(5, 2, 3)]).kind.tolist() == [SOMA, UNTYPED]


def test_deleting_from_the_fork_or_from_a_point():
    assert [edits.branch_start(FORKED, node) for node in (4, 2, 6)] == [3, 1, 6]
    assert counts(edits.delete(FORKED, 3)) == [2, 1]
    assert counts(edits.delete(FORKED, 4)) == [2, 2]
    assert edits.delete(FORKED, 0) is None
    with pytest.raises(InputError, match="no node 7"):
        edits.delete(FORKED, 7)


def test_splitting_an_edge_changes_no_count():
    split, node = edits.split_edge(FORKED, 5, 0.25)
    assert split.xyz[node].tolist() == [15, 5, 0]
    assert counts(split) == counts(FORKED)


def test_a_cut_piece_can_be_joined_elsewhere():
    loose = edits.cut(FORKED, 3)
    assert (roots(loose), cable(loose)) == (2, 67)
    tip, axon_tip = 5, 7
    joined = edits.join(loose, tip, axon_tip, via=np.array([(-12, -10, 0), (35, -10, 0)]))
    assert (roots(joined), cable(joined)) == (1, 67 + 10 + 47 + 10)
    with pytest.raises(InputError, match="loop"):
        edits.join(FORKED, 4, 6)
    with pytest.raises(InputError, match="no neurite to cut"):
        edits.cut(FORKED, 0)


def test_rerooting_moves_the_centre_and_keeps_each_edge_s_type():
    moved = edits.reroot(FORKED, 4)
    assert moved.center.tolist() == [35, 0, 0]
    assert counts(moved) == [1, 1, 1, 1]
    assert cable(moved, AXON) == 12
    without_soma = edits.reroot(cell([(0, 0), (10, 0), (30, 0)], [-1, 0, 1], [BASAL, BASAL, AXON]), 2)
    assert (without_soma.center[0], cable(without_soma, AXON), cable(without_soma, BASAL)) == (30, 20, 10)


def test_an_old_soma_s_outline_does_not_become_cable():
    outlined = cell([(0, 0), (0, 5), (0, -5), (20, 0)], [-1, 0, 0, 0], [SOMA, SOMA, SOMA, BASAL])
    assert cable(edits.reroot(outlined, 3)) == 20


def test_setting_a_type_spares_the_soma():
    assert edits.set_type(FORKED, 3, AXON).kind.tolist() == [SOMA, BASAL, BASAL, AXON, AXON, BASAL, AXON]
    assert edits.set_type(FORKED, 0, AXON).kind.tolist() == [SOMA, *[AXON] * 6]


def test_a_branch_moves_to_a_neighbour_by_its_nearest_end():
    neighbour = cell([(60, 0), (38, 0)], [-1, 0], [SOMA, BASAL])
    left, grown = edits.move_branch(FORKED, 3, neighbour, 1)
    assert (counts(left), counts(grown), cable(grown)) == ([2, 1], [1, 1, 1], 35)
    nothing, merged = edits.move_branch(FORKED, 0, neighbour, 1)
    assert (nothing, merged.center[0], cable(merged)) == (None, 60, 67 + 22 + 3)


def test_moving_the_soma():
    assert edits.move_soma(FORKED, (2, 0, 0)).center.tolist() == [2, 0, 0]
    bare = edits.move_soma(cell([(5, 0), (25, 0)], [-1, 0], [BASAL, BASAL]), (0, 0, 0))
    assert (bare.center.tolist(), counts(bare)) == ([0, 0, 0], [1, 1])


@given(st.integers(0, 10_000))
def test_edits_keep_the_cable_and_leave_their_input_alone(seed):
    rng = np.random.default_rng(seed)
    nodes = int(rng.integers(3, 40))
    parent = [NO_PARENT, *(rng.integers(node) for node in range(1, nodes))]
    tree = cell(rng.normal(0, 20, (nodes, 2)), parent, [SOMA, *rng.integers(2, 5, nodes - 1)])
    before = [array.copy() for array in (tree.xyz, tree.parent, tree.kind, tree.radius)]
    node = int(rng.integers(1, nodes))

    rerooted = edits.reroot(tree, node)
    assert (cable(rerooted), roots(rerooted)) == (pytest.approx(cable(tree)), 1)
    assert rerooted.center.tolist() == tree.xyz[node].tolist()
    rejoined = edits.join(edits.cut(tree, node), node, int(tree.parent[node]))
    assert (counts(rejoined), roots(rejoined)) == (counts(tree), 1)
    left, grown = edits.move_branch(tree, node, FORKED, 4)
    assert (len(left) + len(grown), roots(grown)) == (nodes + len(FORKED), 1)
    assert all(map(np.array_equal, before, (tree.xyz, tree.parent, tree.kind, tree.radius)))


def test_a_path_along_traced_cable_forks_where_it_leaves_it():
    along, away = [(x, 0.3, 0) for x in range(31)], [(30, -y, 0) for y in range(1, 11)]
    grown = edits.add_untraced(FORKED, np.array(along + away), tolerance=1.0)
    assert cable(grown) == pytest.approx(67 + 10)
    assert edits.add_untraced(FORKED, np.array(along), tolerance=1.0) is FORKED
