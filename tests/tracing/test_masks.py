"""Binary masks, skeletons and label images, small enough to count by eye."""

import numpy as np
import pytest
from skimage.draw import line

from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.tracing.automatic import trace
from shollkit.tracing.detect.stain import find_content, find_stain
from tests.tracing.scenes import PIXEL, counts, disc, picture, star


def cross(width=3):
    """A soma at 40, 40 µm with arms of 35, 25, 15 and 15 µm."""
    mask = disc((161, 161), 40, 40, 5)
    across = slice(80 - width // 2, 80 - width // 2 + width)
    mask[across, 30:151] = mask[50:111, across] = True
    return mask


@pytest.mark.parametrize("width", [1, 2, 3, 4, 6])
def test_bars_of_any_width(width):
    (found,) = trace(cross(width), PIXEL)
    assert counts(found) == [4, 2, 1]
    assert found.center == pytest.approx([40, 40, 0], abs=0.5)
    assert found.found["neurite_width"] == pytest.approx(width * PIXEL[0], abs=0.3)
    assert (found.found["content"], found.flags) == ("mask", ())


@pytest.mark.parametrize(
    "saved",
    [
        lambda mask: mask * np.uint8(255),
        lambda mask: ~mask * np.uint8(255),
        lambda mask: mask + 1,
        lambda mask: np.where(mask, 1, np.nan),
        lambda mask: np.dstack([~mask * np.uint8(255)] * 3),
        lambda mask: mask * 128 + disc(mask.shape, 40, 40, 5) * 127,
    ],
)
def test_a_mask_however_it_was_saved(saved):
    assert counts(trace(saved(cross()), PIXEL)[0]) == [4, 2, 1]


def test_a_thick_fork_is_no_soma():
    mask = cross(1) | disc((161, 161), 60, 40, 3)
    mask[30:131, 120] = True
    # The side branches leave 20 µm from the soma, and end 32 µm from it.
    (found,) = trace(mask, PIXEL)
    assert counts(found)[2] == 3


def test_a_finely_sampled_mask():
    assert counts(trace(cross(5).repeat(5, axis=0).repeat(5, axis=1), 0.1)[0]) == [4, 2, 1]


def test_a_skeleton_needs_a_centre():
    skeleton = np.zeros((100, 100), bool)
    for start, end in [((95, 50), (70, 50)), ((70, 50), (42, 22)), ((70, 50), (30, 70))]:
        skeleton[line(*start, *end)] = True
    with pytest.raises(InputError, match="give its centre"):
        trace(skeleton, 1)
    # The fork is 25 µm from the root, and the tips are 60 and 68 µm from it.
    assert counts(trace(skeleton, 1, center=(50, 95))[0], step=11) == [1, 1, 2, 2, 2, 1]


def test_lines_one_pixel_apart_stay_two():
    mask = disc((161, 161), 40, 40, 5)
    mask[78:80, 80:151] = mask[81:83, 80:151] = True
    assert counts(trace(mask, PIXEL)[0]) == [2, 2, 2]


def test_small_gaps_are_bridged_and_loose_lines_are_reported():
    mask = cross()
    mask[:, 110:116] = False
    mask[140:143, 20:150] = True
    (found,) = trace(mask, PIXEL)
    assert counts(found) == [4, 2, 1]
    assert "joined to no cell" in found.notes[0]


def test_distances_along_z_use_the_z_step():
    mask = np.zeros((30, 80, 80), bool)
    mask[3:8, 35:46, 35:46] = mask[5:19, 39:42, 39:42] = mask[5, 39:42, 40:71] = True
    (found,) = trace(mask, (0.5, 0.5, 2), center=(20, 20, 10))
    assert counts(found) == [2, 1]


def labelled():
    labels = np.zeros((161, 400), np.uint16)
    labels[:, :161][cross()] = 3
    labels[:, 121:282][cross() & (labels[:, 121:282] == 0)] = 7
    labels[disc(labels.shape, 175, 40, 4)] = labels[78:81, 350:395] = 12
    return labels


def test_each_label_is_a_cell_under_its_own_number():
    found = trace(Image(labelled(), PIXEL, name="labels"))
    assert [cell.name for cell in found] == ["labels_3", "labels_7", "labels_12"]
    assert [counts(cell) for cell in found] == [[4, 2, 1], [4, 2, 1], [1, 1]]
    assert ["touches a neighbour" in cell.flags for cell in found] == [True, True, False]


def test_a_centre_picks_one_label():
    (found,) = trace(labelled(), PIXEL, center=(175, 40))
    assert counts(found) == [1, 1]


def test_dim_photon_counts_are_not_labels():
    cell = star((60, 60), (90, 78), (40, 75), (50, 49), (70, 49))
    pixels = np.random.default_rng(0).poisson(0.02 + 4 * (picture(cell, snr=1000) - 20.0).clip(0) / 4500)
    assert find_content(Image(pixels)) == "grey"
    assert counts(trace(pixels, PIXEL)[0]) == [4, 2, 1]


def bright_on_dark(image):
    levels = find_stain(image).grey(image.pixels)
    return levels - levels.min()


def test_dark_cells_are_turned_bright():
    pixels = picture(star((60, 60), (100, 60)))
    assert np.array_equal(bright_on_dark(Image(1000 - pixels)), pixels - pixels.min())
    assert np.array_equal(bright_on_dark(Image(pixels)), pixels - pixels.min())
