"""The tracer on whole images of one cell, against the cell that was drawn."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import ndimage

from scripts.synthetic import moved
from shollkit.arbor import SOMA, Frame
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.measure.profiles import profile
from shollkit.settings.tracing import Tracing
from shollkit.tracing.automatic import trace
from tests.tracing.scenes import PIXEL, counts, disc, distances, grown, picture, profile_error, star

# Arms of 45, 35, 25 and 15 µm.
CROSS = star((60, 60), (105, 60), (60, 95), (40, 45), (60, 45))
CROSS_COUNTS = [4, 3, 2, 1]


@pytest.mark.parametrize(
    ("seed", "snr", "pixel_size", "blur"),
    [
        (0, 8, PIXEL, 0.6),
        (1, 2.5, PIXEL, 0.6),
        (2, 6, (0.2, 0.2), 0.4),
        (3, 8, (1, 1), 0.8),
        (4, 3, PIXEL, 1.2),
        (5, 8, (0.4, 0.6), 0.6),
        (6, 6, (0.5, 0.5, 1), 0.5),
        (7, 2, (0.5, 0.5, 1), 0.6),
        (8, 6, (0.5, 0.5, 2), 0.6),
    ],
)
def test_the_profile_is_near_the_true_one(seed, snr, pixel_size, blur):
    cell, pixels = grown(seed, snr, pixel_size, blur)
    (found,) = trace(pixels, pixel_size)
    assert np.linalg.norm(found.center - cell.center) < 1
    assert profile_error(found, cell) < 0.1


def test_centre_lines_lie_between_pixels_and_sizes_are_measured():
    cell = star((60.1, 60.2), (105, 63.3), (31.4, 95))
    (found,) = trace(picture(cell, snr=20), PIXEL)
    # Rounding to whole pixels would leave a mean of a quarter of a pixel.
    assert distances(found, cell).mean() < 0.15 * PIXEL[0]
    assert found.soma_radius == pytest.approx(5, abs=0.6)
    # A Gaussian of 0.6 µm is 1.41 µm wide at half height.
    assert found.found["neurite_width"] == pytest.approx(1.41, rel=0.2)
    assert np.median(found.radius[found.kind != SOMA]) == pytest.approx(0.7, rel=0.2)
    assert found.found["noise"] == pytest.approx(np.sqrt(20), rel=0.15)
    assert found.found["snr"] == pytest.approx(20, rel=0.2)
    assert (found.found["polarity"], found.found["content"]) == ("bright", "grey")
    assert found.frame == Frame((240, 240), PIXEL)


@pytest.mark.parametrize(
    "changed",
    [
        lambda pixels: np.random.default_rng(0).binomial(pixels, 0.5),
        lambda pixels: np.rint(pixels / pixels.max() * 100).astype(np.uint8),
        lambda pixels: pixels / 1e4,
    ],
    ids=["half the photons", "8 bits", "other units"],
)
def test_brightness_does_not_change_the_area_of_a_group_of_cells(changed):
    images = [grown(seed)[1] for seed in range(6)]
    before = sum(sum(counts(trace(pixels, PIXEL)[0], 1)) for pixels in images)
    after = sum(sum(counts(trace(changed(pixels), PIXEL)[0], 1)) for pixels in images)
    assert after == pytest.approx(before, rel=0.02)


def test_the_same_image_gives_the_same_tracing_and_is_left_alone():
    pixels = grown(0)[1].astype(np.float32)
    pixels.flags.writeable = False
    (first,), (second,) = trace(pixels, PIXEL), trace(pixels, PIXEL)
    assert np.array_equal(first.xyz, second.xyz)
    assert np.array_equal(first.parent, second.parent)


def transmitted(absorbance):
    """The cross under a lamp that dims towards one side, for the stain's absorbance in each colour."""
    stain = ndimage.gaussian_filter(picture(CROSS, snr=1000) / (1000 * np.sqrt(20)), 0.3)
    lamp = np.linspace(170, 230, 240)[None, :, None]
    light = lamp * np.exp(-stain[..., None] * absorbance)
    return np.random.default_rng(0).normal(light, 4).clip(0, 255).astype(np.uint8).squeeze()


@pytest.mark.parametrize("absorbance", [[1.5], [0.3], [1.2, 1.2, 1.2], [0.15, 0.35, 0.6]])
def test_golgi_and_dab_in_grey_or_colour(absorbance):
    (found,) = trace(transmitted(np.array(absorbance)), PIXEL)
    assert counts(found) == CROSS_COUNTS
    assert found.found["polarity"] == "dark"


def seams(pixels):
    pixels[:, 170:] += 40
    pixels[150:] *= 1.6


def blacked_out(pixels):
    pixels += 100
    pixels[125:200, 135:230] = 0


def cut_out(pixels):
    pixels[~ndimage.binary_dilation(picture(CROSS, snr=1000) > 1000, iterations=22)] = 0


def background_clipped(pixels):
    pixels[:] = (pixels - 25).clip(0)


def missing(pixels):
    pixels[125:200, 135:230] = np.nan


def uneven_light(pixels):
    rows, columns = np.indices(pixels.shape)
    pixels += np.random.default_rng(0).poisson(150 * np.exp(-((rows - 60) ** 2 + (columns - 170) ** 2) / 8000))


def debris(pixels):
    for x, y, radius in [(85, 66, 1), (70, 80, 1.5), (20, 100, 4), (95, 25, 6), (30, 20, 2), (52, 85, 0.7)]:
        pixels += 300 * ndimage.gaussian_filter(disc(pixels.shape, x, y, radius).astype(float), 1.2)


def hot_pixels(pixels):
    pixels[np.random.default_rng(0).random(pixels.shape) < 0.002] = 1000


def halo(pixels):
    pixels += 3 * ndimage.gaussian_filter(pixels, 12)


def correlated_noise(pixels):
    pixels += 25 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=pixels.shape), 1.2)


@pytest.mark.parametrize(
    "spoil",
    [
        seams,
        blacked_out,
        cut_out,
        background_clipped,
        missing,
        uneven_light,
        debris,
        hot_pixels,
        halo,
        correlated_noise,
    ],
)
def test_artefacts_are_ignored(spoil):
    pixels = picture(CROSS, snr=15).astype(float)
    spoil(pixels)
    (found,) = trace(pixels, PIXEL)
    assert counts(found) == CROSS_COUNTS
    assert np.mean(distances(found, CROSS) > 1.5) < 0.03


def test_few_spines_become_branches():
    pixels = picture(CROSS, snr=15).astype(float)
    for index, x in enumerate(np.arange(70, 102, 2.5)):
        head = disc(pixels.shape, x, 60 + 1.7 * (-1) ** index, 0.5)
        pixels += 150 * ndimage.gaussian_filter(head.astype(float), 1)
    (found,) = trace(pixels, PIXEL)
    # Four dendrites, and thirteen spines.
    assert 4 <= len(found) - len(np.unique(found.parent[1:])) <= 6
    assert counts(found) == CROSS_COUNTS


def test_a_beaded_neurite_is_followed_to_its_tip():
    pixels, empty = picture(star((30, 50), (105, 70), (15, 20)), snr=15), picture(seed=1)
    for start in range(100, 200, 12):
        pixels[:, start : start + 4] = empty[:, start : start + 4] * pixels[200:].mean() / empty.mean()
    (found,) = trace(pixels, PIXEL)
    assert counts(found) == [2, 2, 2, 1, 1, 1, 1]
    assert found.xyz[:, 0].max() == pytest.approx(105, abs=1.5)


def test_two_neurites_that_cross_at_a_narrow_angle_both_go_on():
    # They cross at 10°, 35 µm from the soma's side, and show as one line for about 15 µm.
    cell = star((20, 60), (30, 66), (30, 54))
    xyz = np.vstack([cell.xyz, [(40, 62.6, 0), (40, 57.4, 0), (100, 57.4, 0), (100, 62.6, 0)]])
    cell = type(cell)(xyz, [-1, 0, 0, 1, 2, 3, 4], [1] + [3] * 6, [5] + [0.5] * 6)
    (found,) = trace(picture(cell), PIXEL)
    assert np.delete(counts(found)[:7], [4, 5]).tolist() == [2] * 5


def test_a_given_centre_is_the_root_and_in_a_stack_may_lack_z():
    (flat,) = trace(picture(CROSS), PIXEL, center=(61, 59.5))
    assert flat.center.tolist() == [61, 59.5, 0]
    _, stack = grown(6, pixel_size=(0.5, 0.5, 1))
    (deep,) = trace(Image(stack, (0.5, 0.5, 1), name="stack", center=(80, 80)))
    assert deep.center == pytest.approx([80, 80, 12], abs=0.5)
    assert deep.name == "stack"


@pytest.mark.parametrize("planes", [2, 3, 6])
def test_a_stack_thinner_than_the_soma(planes):
    pixel_size = (0.5, 0.5, 0.5)
    stack = picture(moved(CROSS, (60, 60, (planes - 1) / 4)), shape=(planes, 240, 240), pixel_size=pixel_size)
    assert counts(trace(stack, pixel_size)[0]) == CROSS_COUNTS


def test_a_widefield_stack_that_is_smeared_along_z():
    stack = picture(moved(CROSS, (60, 60, 15)), shape=(30, 240, 240), pixel_size=(0.5, 0.5, 1), snr=30)
    smeared = np.random.default_rng(0).poisson(ndimage.gaussian_filter(stack.astype(float), (5, 0.5, 0.5)))
    assert np.abs(np.subtract(counts(trace(smeared, (0.5, 0.5, 1))[0]), CROSS_COUNTS)).sum() <= 1


def test_thick_dendrites_give_one_line_each():
    outline = ndimage.distance_transform_edt(picture(CROSS, snr=1000) < 2500) * PIXEL[0] < 2.2
    pixels = np.random.default_rng(0).poisson(20 + 80 * ndimage.gaussian_filter(outline.astype(float), 1))
    assert counts(trace(pixels, PIXEL)[0])[1:] == CROSS_COUNTS[1:]


@pytest.mark.parametrize("radius", [2.5, 10, 19])
def test_somata_of_any_size_are_centred(radius):
    (found,) = trace(picture(star((60, 60), (105, 60), (30, 20), radius=radius)), PIXEL)
    assert found.center == pytest.approx([60, 60, 0], abs=0.5)
    assert found.soma_radius == pytest.approx(radius, rel=0.15, abs=PIXEL[0])


def test_a_stack_of_one_plane_needs_no_z_step():
    assert counts(trace(picture(CROSS)[None], 0.5)[0]) == CROSS_COUNTS


def test_settings_overrule_what_would_be_found():
    pixels = picture(CROSS)
    assert counts(trace(pixels, PIXEL, min_branch=12)[0]) == [3, 3, 2, 1]
    assert counts(trace(pixels, PIXEL, settings=Tracing(neurite_width=2.5))[0]) == CROSS_COUNTS
    for wrong in ({"polarity": "dark"}, {"min_soma_radius": 8}, {"sensitivity": 0.01}):
        with pytest.raises(InputError, match="no cell"):
            trace(pixels, PIXEL, **wrong)
    pixels[:, 160:170] = pixels[:, 220:230]
    assert [len(counts(trace(pixels, PIXEL, max_gap=gap)[0])) for gap in (1, 10)] == [3, 4]


def test_a_clean_cell_has_no_flags():
    (found,) = trace(picture(CROSS), PIXEL)
    assert found.quality > 0.9
    assert found.flags == ()
    assert not profile(found)["cut"].any()


@pytest.mark.parametrize("tip", [(130, 60), (130, 100), (40, -20)])
@pytest.mark.parametrize("pixel", [0.5, 0.15])
def test_a_neurite_that_leaves_the_image_is_cut(tip, pixel):
    shape = (round(120 / pixel),) * 2
    (found,) = trace(picture(star((60, 60), tip, (30, 70)), shape=shape, pixel_size=(pixel, pixel)), pixel)
    assert found.flags == ("leaves the image",)
    assert found.quality < 1


def test_a_neurite_that_leaves_the_stack_is_flagged():
    cell = star((30, 30, 10), (50, 30, 30), (10, 30, 10))
    (found,) = trace(picture(cell, shape=(24, 120, 120), pixel_size=(0.5, 0.5, 1)), (0.5, 0.5, 1))
    assert found.flags == ("leaves the stack",)


@pytest.mark.parametrize("shape", [(600, 600), (30, 200, 200)])
@pytest.mark.parametrize("marked", [False, True])
def test_an_image_with_no_cell_is_an_error(shape, marked):
    noise = np.random.default_rng(0).poisson(50, shape)
    for pixels in (noise, np.zeros(shape, np.uint8), np.full(shape, 7.0)):
        with pytest.raises(InputError, match=r"no (cell|neurite)"):
            trace(pixels, (0.5, 0.5, 1), center=(50, 50) if marked else None)


def test_a_body_with_no_neurites_is_no_cell():
    pixels = picture() + 200 * ndimage.gaussian_filter(disc((240, 240), 60, 60, 6).astype(float), 1)
    with pytest.raises(InputError, match="no cell"):
        trace(pixels, PIXEL)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pixel_size": None}, "no pixel size"),
        ({"pixel_size": 0}, "above 0"),
        ({"pixel_size": 0.0005}, "0.0005 µm cannot be right"),
        ({"pixel_size": 500}, "not in mm or nm"),
        ({"center": (200, 60)}, "outside the image.*not pixels"),
        ({"center": (60,)}, "X,Y"),
        ({"center": (20, 110)}, "no neurite was found at the given centre"),
        ({"polarity": "white"}, "bright, dark"),
        ({"max_gap": -1}, "max_gap"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        trace(picture(CROSS), **{"pixel_size": PIXEL, **arguments})


def test_a_stack_too_large_for_memory_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=8e9))
    huge = np.broadcast_to(np.uint16(0), (500, 4096, 4096))
    with pytest.raises(InputError, match=r"4096 × 4096 × 500 pixels needs about \d+\.\d GB"):
        trace(huge, (0.5, 0.5, 1))


@settings(max_examples=150)
@given(
    arrays.arrays(
        st.sampled_from([np.uint8, np.int16, bool]), arrays.array_shapes(min_dims=2, max_dims=3, max_side=24)
    ),
    st.sampled_from([0.05, 0.5, 4.0]),
    st.sampled_from([None, (0, 0)]),
)
def test_any_array_gives_cells_or_a_clear_error(pixels, size, center):
    try:
        cells = trace(pixels, (size, size, 1), center)
    except InputError:
        return
    assert cells
    assert all(0 <= cell.quality <= 1 for cell in cells)
