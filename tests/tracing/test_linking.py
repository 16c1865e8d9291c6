"""Linking, on straight lines whose right owner is plain. Positions are y, x in µm, on pixels of 1 µm."""

import numpy as np
import pytest

from shollkit.settings.tracing import Tracing
from shollkit.tracing.detect.detection import Detection, Points, Soma
from shollkit.tracing.link.cells import link_cells
from shollkit.tracing.link.quality import LOOSE_NEURITES, doubts_of


def soma(y, x, radius, reach, probability=0.9):
    center = np.array([0.0, y, x])
    return Soma(center, radius, probability, 100.0, center[None], reach)


def linked(somata, *lines, marked=False):
    runs = [np.linspace((0, *start), (0, *end), round(np.hypot(*np.subtract(end, start))) + 1) for start, end in lines]
    position, ends = np.vstack(runs), np.cumsum([len(run) for run in runs]) - 1
    first = np.setdiff1d(np.arange(len(position)), ends)
    ones = np.ones(len(position))
    points = Points(position, 0.95 * ones, ones, 50 * ones, 0 * position)
    detection = Detection(points, np.column_stack([first, first + 1]), somata, np.ones(3))
    return link_cells(detection, somata, Tracing(), marked)


def farthest(cells, number=0):
    return cells.lines.points.position[cells.forest.point[cells.forest.soma == number], 2].max()


# A process of 30 µm, and a long fibre that begins 6 µm past its tip.
PROCESS, FIBRE = ((0, 0), (0, 30)), ((0, 36), (20, 120))
NEUROPIL = [((y, x), (y + 2, x - 4)) for y in (-40, -20, 20, 40) for x in (-30, -15, 0, 15)]


def test_an_astrocyte_leaves_a_fibre_past_its_tips_to_nobody():
    cells = linked([soma(0, 0, 1.8, reach=25)], PROCESS, FIBRE, *NEUROPIL)
    assert farthest(cells) == 30
    assert doubts_of(cells)[LOOSE_NEURITES][0] > 0.1


def test_a_neuron_bridges_the_same_gap_and_so_does_any_cell_on_a_clean_background():
    assert farthest(linked([soma(0, 0, 6, reach=120)], PROCESS, FIBRE, *NEUROPIL)) == 120
    assert farthest(linked([soma(0, 0, 1.8, reach=25)], PROCESS, FIBRE)) == 120


def test_an_unbroken_process_is_followed_however_far():
    assert farthest(linked([soma(0, 0, 1.8, reach=25)], ((0, 0), (0, 300)), *NEUROPIL)) == 300


@pytest.mark.parametrize("marked", [False, True])
def test_swellings_along_an_axon_give_way(marked):
    swellings = [soma(0, x, 2, reach=30, probability=0.25) for x in (40, 80, 120, 160)]
    cells = linked([soma(0, 0, 6, reach=120), *swellings], ((0, 0), (0, 200)), marked=marked)
    assert cells.grown.tolist() == [True, False, False, False, False]
    assert farthest(cells) == 200


def test_a_false_soma_beside_the_marked_root_does_not_wall_it_in():
    root = soma(0, 0, 0.5, reach=np.inf, probability=1)
    assert farthest(linked([root, soma(0, 4, 3, reach=60, probability=0.3)], ((0, 7), (0, 80)), marked=True)) == 80


def test_two_like_somata_on_one_line_both_stay():
    assert linked([soma(0, 0, 6, reach=120), soma(0, 100, 5.5, reach=120)], ((0, -50), (0, 150))).grown.all()
