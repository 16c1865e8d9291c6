import numpy as np
import pytest
import tifffile
from roifile import ROI_TYPE, ImagejRoi

import shollkit
from tests.tracing.scenes import picture, star

SOMATA = [(30, 30), (90, 30), (150, 30)]


def traced_with(folder, roi):
    cells = [star((x, y), (x + 22, y), (x - 22, y), (x, y + 22)) for x, y in SOMATA]
    pixels = picture(*cells, shape=(130, 360))
    tifffile.imwrite(folder / "a.tif", pixels, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    roi.tofile(folder / "a.roi")
    return shollkit.trace(shollkit.read_image(folder / "a.tif"))


def points(*pixels):
    return ImagejRoi(roitype=ROI_TYPE.POINT, n_coordinates=len(pixels), integer_coordinates=np.array(pixels))


@pytest.mark.parametrize(
    ("roi", "centres"),
    [
        (ImagejRoi(roitype=ROI_TYPE.RECT, left=5, top=5, right=240, bottom=125), [30, 90]),
        (ImagejRoi(roitype=ROI_TYPE.RECT, left=150, top=5, right=270, bottom=125), [90]),
        (ImagejRoi(roitype=ROI_TYPE.OVAL, left=290, top=50, right=311, bottom=71), [150]),
        (points((60, 60), (300, 60)), [30, 150]),
        (points((60, 60), (61, 60)), [30]),
    ],
    ids=["a region", "a region with one cell off its middle", "a soma's outline", "two points", "a double click"],
)
def test_a_selection_picks_its_cells(tmp_path, roi, centres):
    cells = traced_with(tmp_path, roi)
    assert sorted(cell.center[0] for cell in cells) == pytest.approx(centres, abs=1.5)
    assert len({cell.name for cell in cells}) == len(centres)


def test_a_region_with_no_soma_is_no_cell(tmp_path):
    with pytest.raises(shollkit.InputError, match="no soma was found inside"):
        traced_with(tmp_path, ImagejRoi(roitype=ROI_TYPE.RECT, left=0, top=85, right=360, bottom=130))
