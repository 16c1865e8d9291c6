import numpy as np
import pytest

from shollkit import Image
from shollkit.tracing import edits
from shollkit.tracing.thickness import soma_radius, with_thickness


@pytest.mark.parametrize("look", ["bright", "dark", "stack", "colour", "mask"])
def test_a_disc_and_a_bar_have_their_own_widths(look):
    """In pixels of 0.5 µm: a disc of radius 12 at (30, 40), and a bar 5 wide from it to the right."""
    y, x = np.mgrid[:80, :120]
    shape = (np.hypot(x - 30, y - 40) <= 12) | ((abs(y - 40) <= 2) & (x > 30))
    grey = 50 + 100 * shape + np.random.default_rng(0).normal(0, 10, shape.shape)
    pixels = {"dark": 255 - grey, "stack": np.stack([0 * grey, grey]), "colour": np.dstack([grey] * 3), "mask": shape}
    image, z = Image(pixels.get(look, grey), (0.5, 0.5, 2), rgb=look == "colour"), 2 * (look == "stack")
    center = np.array([15, 20, z], float)
    cell = edits.new_cell(center, radius=soma_radius(image, center))
    cell = edits.add(cell, 0, [(at, 20, z) for at in np.arange(15.5, 55, 0.5)])
    cell = with_thickness(image, cell, np.arange(1, len(cell)))
    assert cell.radius[0] == pytest.approx(6, abs=0.4)
    assert cell.radius[1:] == pytest.approx(1.25, abs=0.2)
