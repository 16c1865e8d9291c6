"""What must not change a tracing: how the image is framed, what lies far away, and the marks that images carry."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shollkit.errors import InputError
from shollkit.tracing.automatic import trace
from tests.tracing.scenes import PIXEL, counts, disc, grown, picture, star


def area(pixels, pixel_size=PIXEL):
    return max(sum(counts(cell, 1)) for cell in trace(pixels, pixel_size))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 9), st.integers(0, 9), st.integers(0, 3), st.booleans(), st.sampled_from([0.5, 0.3]))
def test_a_shifted_turned_or_mirrored_copy_has_the_same_area(top, left, turns, mirrored, pixel):
    # Faint, so that many branches are marginal.
    pixels = grown(3, snr=2.5, pixel_size=(pixel, pixel))[1]
    copy = np.rot90(pixels[top:, left:], turns)[:, :: -1 if mirrored else 1]
    assert area(copy, pixel) == pytest.approx(area(pixels, pixel), rel=0.01)


def test_a_turned_copy_is_traced_in_its_own_coordinates():
    pixels = picture(star((50, 70), (100, 80), (30, 30)), shape=(250, 400), pixel_size=(0.3, 0.4))
    (found,) = trace(pixels.T[::-1], (0.4, 0.3))
    assert found.center[:2] == pytest.approx([70, 399 * 0.3 - 50], abs=0.5)


def test_another_cell_far_away_changes_nothing():
    pixels = grown(4)[1]
    empty, far = (
        picture(shape=(320, 640), seed=1),
        picture(star((260, 80), (300, 100), (240, 40)), shape=(320, 640), snr=16),
    )
    (alone,), (one, other) = (trace(np.hstack([pixels, rest]), PIXEL) for rest in (empty, far))
    beside = min((one, other), key=lambda cell: cell.center[0])
    assert sum(counts(beside, 1)) == pytest.approx(sum(counts(alone, 1)), rel=0.05)


def hot_pixels(pixels):
    pixels[20, 20] = pixels[150, 175] = 65535
    return pixels


def scale_bar(pixels):
    pixels[300:306, 100:220] = pixels.max()
    return pixels


@pytest.mark.parametrize(
    "blemished",
    [
        hot_pixels,
        scale_bar,
        lambda pixels: np.pad(pixels + 100, 12),
        lambda pixels: np.pad(pixels.max() + 50 - pixels, 12),
        lambda pixels: pixels - np.minimum(pixels, 20),
    ],
    ids=["hot pixels", "scale bar", "black border", "brightfield with a black border", "background subtracted"],
)
def test_blemishes(blemished):
    pixels = grown(0, snr=12)[1]
    assert area(blemished(pixels.copy())) == pytest.approx(area(pixels), rel=0.05)


def test_a_scale_bar_just_past_a_tip_is_no_neurite():
    pixels = picture(star((60, 50), (60, 85), (30, 40), (90, 35)), snr=20)
    pixels[180:186, 124:200] = pixels.max()
    assert counts(trace(pixels, PIXEL)[0]) == [3, 3, 3]


def test_tiles_give_what_one_piece_gives(monkeypatch):
    pixels = grown(1)[1]
    whole = area(pixels)
    monkeypatch.setattr("shollkit.tracing.detect.network._TILE", 6)
    assert area(pixels) == pytest.approx(whole, rel=0.02)


def test_memory_follows_the_size_of_a_noisy_mask():
    def peak(side):
        mask = (np.random.default_rng(0).random((side, side)) < 0.3) | disc((side, side), 30, 30, 6)
        tracemalloc.start()
        try:
            trace(mask, PIXEL, center=(30, 30))
            return tracemalloc.get_traced_memory()[1] / mask.size
        finally:
            tracemalloc.stop()

    peak(100)  # loads the compiled loops
    assert peak(600) < 300


def test_a_mask_of_nothing_but_noise_is_refused():
    with pytest.raises(InputError, match="mostly noise"):
        trace(np.random.default_rng(0).random((900, 900)) < 0.55, PIXEL)


def test_the_score_falls_with_the_signal():
    cells = [trace(grown(5, snr=snr)[1], PIXEL, center=(80, 80))[0] for snr in (20, 2.5, 1.2)]
    assert cells[0].quality > cells[1].quality > cells[2].quality
    assert ["weak signal" in cell.flags for cell in (cells[0], cells[2])] == [False, True]


def test_saturated_and_bridged_cells_are_flagged():
    cell = star((30, 60), (110, 75), (10, 40))
    gapped = picture(cell)
    gapped[:, 100:116] = picture(seed=1)[:, 100:116]
    assert "doubtful bridge" in trace(gapped, PIXEL)[0].flags
    assert "saturated" in trace(picture(cell).clip(0, 55), PIXEL)[0].flags
