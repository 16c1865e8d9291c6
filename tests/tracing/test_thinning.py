"""Thinning keeps the pieces and the loops of any set of voxels."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse import csgraph, csr_array
from skimage.measure import euler_number

from shollkit.tracing.detect.thinning import neighbour_table, thinned


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([1, 9]), st.floats(0.1, 0.7))
def test_topology_is_kept(seed, planes, density):
    rng = np.random.default_rng(seed)
    mask = rng.random((planes, 14, 14)) < density
    voxels = np.argwhere(mask)
    kept, edges = thinned(neighbour_table(voxels, planes == 1), rng.random(len(voxels)), np.ones(len(voxels), bool))
    thin = np.zeros_like(mask)
    thin[tuple(voxels[kept].T)] = True
    pieces = ndimage.label(mask, np.ones((3, 3, 3)))[1]
    assert ndimage.label(thin, np.ones((3, 3, 3)))[1] == pieces
    assert euler_number(thin, 3) == euler_number(mask, 3)
    graph = csr_array((np.ones(len(edges)), tuple(edges.T)), (len(kept), len(kept)))
    assert csgraph.connected_components(graph, directed=False)[0] == pieces


def test_the_line_follows_the_strongest_voxels():
    voxels = np.argwhere(np.ones((1, 5, 20), bool))
    strength = -np.abs(voxels[:, 1] - 3) - voxels[:, 2] % 2 / 10
    kept, _ = thinned(neighbour_table(voxels, flat=True), strength, np.ones(len(voxels), bool))
    assert voxels[kept][(voxels[kept, 2] > 2) & (voxels[kept, 2] < 17), 1].tolist() == [3] * 14
