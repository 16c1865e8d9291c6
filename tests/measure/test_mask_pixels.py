import numpy as np
import pytest

from shollkit import Image, InputError
from shollkit.measure.mask_pixels import mask_profile
from shollkit.settings.rings import Rings


def cross():
    """Arms of 25, 15, 15 and 5 pixels from the pixel at x = y = 30."""
    mask = np.zeros((61, 61), np.uint8)
    mask[30, 15:56] = mask[15:36, 30] = 255
    return mask


@pytest.mark.parametrize("pixels", [cross(), 255 - cross()], ids=["white cell", "black cell"])
def test_arms_are_counted_until_they_end(pixels):
    radii, counts = mask_profile(Image(pixels, (2, 2)), (60, 60), Rings(step=10))
    assert radii.tolist() == [10, 20, 30, 40, 50]
    assert counts.tolist() == [4, 3, 3, 1, 1]


def test_snt_samples_one_pixel_further_out():
    _, counts = mask_profile(Image(cross(), (1, 1)), (30, 30), Rings(step=5), like="snt")
    assert counts.tolist() == [3, 3, 1, 1]


def test_a_diagonal_skeleton_never_slips_through_a_ring():
    mask = np.zeros((50, 50), bool)
    mask[range(41), range(41)] = True
    _, counts = mask_profile(Image(mask, (1, 1)), (0, 0), Rings(step=1, end=56))
    assert counts.tolist() == [1] * 56


def test_the_corner_of_a_block_that_grazes_the_ring_is_no_crossing():
    mask = np.zeros((30, 30), bool)
    mask[0, :12] = True
    mask[8:12, 7:11] = True  # only its corner, x = 7 and y = 8, is on the digital circle of radius 10
    _, counts = mask_profile(Image(mask, (1, 1)), (0, 0), Rings(step=10))
    assert counts.tolist() == [1]


def test_a_stack_is_counted_in_shells_and_loses_voxels_with_no_face_neighbour():
    mask = np.zeros((20, 40, 40), bool)
    mask[:14, 0, 0] = mask[0, 0, :16] = True  # 26 µm along z, 15 µm along x
    mask[0, range(2, 30), range(2, 30)] = True
    image = Image(mask, (1, 1, 2))
    assert mask_profile(image, (0, 0, 0), Rings())[1].tolist() == [2, 1]
    assert mask_profile(image, (0, 0, 0), Rings(project=True))[1].tolist() == [2, 1, 1, 1]


def test_a_grey_image_is_refused():
    with pytest.raises(InputError, match="mask of two values"):
        mask_profile(Image(np.arange(100).reshape(10, 10), (1, 1)), (5, 5), Rings())
