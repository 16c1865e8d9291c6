"""Several cells in one image."""

import pytest
from scipy import ndimage

from shollkit.image import Image
from shollkit.tracing.automatic import trace
from tests.tracing.scenes import PIXEL, counts, crowded_field, disc, distances, picture, share_in_right_cell, star

# Their long dendrites cross, each nearer to the other's soma than to its own at the tip.
LEFT, RIGHT = star((25, 30), (100, 70), (10, 45)), star((85, 30), (20, 75), (105, 20))


def test_each_neurite_stays_with_its_own_cell_through_a_crossing():
    found = trace(Image(picture(LEFT, RIGHT, star((60, 105), (85, 105))), PIXEL, name="field"))
    assert [cell.name for cell in found] == ["field_1", "field_2", "field_3"]
    left, right = sorted(found[:2], key=lambda cell: cell.center[0])
    assert distances(left, LEFT).max() < 1.5
    assert distances(right, RIGHT).max() < 1.5
    assert (counts(left), counts(right)) == ([2, 2, 1, 1, 1, 1, 1, 1], [2, 2, 1, 1, 1, 1, 1])
    assert ["touches a neighbour" in cell.flags for cell in found] == [True, True, False]


def test_a_given_centre_yields_one_cell_without_its_neighbours_neurites():
    (found,) = trace(picture(LEFT, RIGHT), PIXEL, center=(85, 30))
    assert distances(found, RIGHT).max() < 1.5


@pytest.mark.parametrize(("seed", "number"), [(0, 5), (1, 8), (2, 10)])
def test_most_cable_goes_to_the_right_cell(seed, number):
    cells, pixels = crowded_field(seed, number)
    found = trace(pixels, PIXEL)
    assert len(found) == number
    assert share_in_right_cell(found, cells) >= 0.85


def blob(x, y, radius):
    return ndimage.gaussian_filter(disc((240, 240), x, y, radius).astype(float), 1.2)


def test_a_growth_cone_and_debris_are_not_cells():
    pixels = picture(LEFT) + 110 * blob(100, 70, 2.7) + 200 * blob(30, 100, 5)
    (found,) = trace(pixels, PIXEL)
    assert found.xyz[:, 0].max() > 90


def test_an_unlabelled_cell_that_glows_is_left_out_and_reported():
    dim = picture(star((30, 95), (60, 105), (10, 80), (15, 112)), snr=12, seed=1)
    (found,) = trace(picture(LEFT, snr=150) + dim, PIXEL)
    assert distances(found, LEFT).max() < 1.5
    assert "1 stained body" in found.notes[0]


def test_a_swelling_does_not_rob_the_cell_at_a_given_centre():
    cell = star((20, 60), (110, 60), (10, 30))
    twigs = star((70, 60), (85, 90), (90, 35), (62, 30), radius=0.1)
    (found,) = trace(picture(cell, twigs) + 60 * blob(70, 60, 2), PIXEL, center=(20, 60))
    assert found.xyz[:, 0].max() > 105
    assert found.xyz[:, 1].max() > 85


def test_nuclei_tell_somata_from_swellings_and_unstained_cells():
    pixels = picture(LEFT, RIGHT) + 170 * blob(70, 54, 5)
    nuclei = picture(seed=1) + 100 * (blob(25, 30, 3.5) + blob(85, 30, 3.5) + blob(60, 100, 3.5) + blob(46, 57, 3.5))
    assert len(trace(pixels, PIXEL)) == 3
    found = trace(Image(pixels, PIXEL, nuclei=nuclei))
    assert sorted(cell.center[0] for cell in found) == pytest.approx([25, 85], abs=1)


def test_nuclei_part_two_somata_that_touch():
    pixels = picture(star((56, 60), (20, 50), (30, 85)), star((64, 60), (100, 70), (90, 30))).clip(0, 150)
    nuclei = picture(seed=1) + 100 * (blob(55.5, 60, 3) + blob(64.5, 60, 3))
    found = trace(Image(pixels, PIXEL, nuclei=nuclei))
    assert sorted(cell.center[0] for cell in found) == pytest.approx([56, 64], abs=1.5)
    assert [counts(cell)[1] for cell in found] == [2, 2]


@pytest.mark.parametrize(("darkness", "stained"), [(0.5, False), (0.9, True)])
def test_a_dark_nucleus_does_not_hide_the_soma(darkness, stained):
    pixels = picture(star((60, 60), (105, 60), (60, 95), (40, 45), radius=7)) * (1 - darkness * blob(60, 60, 4.5))
    nuclei = picture(seed=1) + 100 * blob(60, 60, 4.5) if stained else None
    (found,) = trace(Image(pixels, PIXEL, nuclei=nuclei))
    assert found.center[:2] == pytest.approx([60, 60], abs=1.5)
    assert counts(found) == [3, 3, 2, 1]
