import numpy as np
import pytest

from shollkit.arbor import BASAL, SOMA, Arbor
from shollkit.image import Image
from shollkit.tracing.picking import Sight, clicked_point, clicked_spot

DOWN, ALONG_Y = np.array([0.0, 0, 1]), np.array([0.0, 1, 0])
CELL = Arbor(np.array([(0, 0, 0), (20, 0, 0), (20, 20, 10)]), np.array([-1, 0, 1]), [SOMA, BASAL, BASAL], [5, 1, 1])


def test_a_click_finds_the_place_on_an_edge_at_any_depth():
    spot = clicked_spot([CELL], Sight(np.array([21.0, 15, 0]), DOWN, reach=2))
    assert (spot.node, spot.share, spot.xyz.tolist()) == (2, 0.75, [20, 15, 7.5])
    assert clicked_spot([CELL], Sight(np.array([25.0, 15, 0]), DOWN, reach=2)) is None


def test_a_click_inside_the_soma_is_the_soma():
    assert clicked_spot([CELL], Sight(np.array([3.0, 0, 0]), DOWN, reach=2)).node == 0


def test_what_lies_in_other_planes_cannot_be_clicked():
    assert clicked_spot([CELL], Sight(np.array([12.0, 0, 8]), DOWN, reach=2, depth=1)) is None


@pytest.mark.parametrize(("origin", "direction"), [((10, 6, 0), DOWN), ((10, -50, 8), ALONG_Y)])
def test_a_click_on_a_stack_lands_on_the_spot_that_is_in_sight(origin, direction):
    z, y, x = np.indices((10, 40, 40))
    image = Image(np.exp(-((z - 4) ** 2 + (y - 12) ** 2 + (x - 20) ** 2) / 4), (0.5, 0.5, 2))
    assert clicked_point(image, Sight(np.array(origin, float), direction, 1)) == pytest.approx([10, 6, 8], abs=1)
