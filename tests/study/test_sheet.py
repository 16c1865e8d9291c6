import pytest

from shollkit.errors import InputError
from shollkit.settings.reading import Reading
from shollkit.study.sheet import row_center, row_reading


@pytest.mark.parametrize(
    ("typed", "size"),
    [
        ("", (9.0,)),
        ("0.5", (0.5,)),
        ("0,5", (0.5,)),
        ("0.5 µm", (0.5,)),
        ("0.5,0.5,2", (0.5, 0.5, 2)),
        ("0,5 x 0,5 x 2", (0.5, 0.5, 2)),
        ("(0.5, 0.5, 2)", (0.5, 0.5, 2)),
        ("0,5;0,25", (0.5, 0.25)),
    ],
)
def test_a_row_s_pixel_size_replaces_the_study_s(typed, size):
    assert row_reading({"pixel_size": typed}, Reading(pixel_size=(9.0,), channel="GFP")) == Reading(size, "GFP")


def test_the_time_point_is_the_frame_and_a_column_named_time_is_a_factor():
    assert row_reading({"frame": "2", "time": "24 h", "channel": "1.0"}, Reading()) == Reading(channel="1", time=2)


@pytest.mark.parametrize("row", [{"pixel_size": "1,1"}, {"pixel_size": "small"}, {"scale": "-1"}, {"frame": "last"}])
def test_an_unclear_setting_is_refused(row):
    with pytest.raises(InputError):
        row_reading(row, Reading())


def test_centres():
    assert [row_center({"center": typed}) for typed in ("", "12,30", "12,5 -30 8")] == [None, (12, 30), (12.5, -30, 8)]
    with pytest.raises(InputError, match="x, y"):
        row_center({"center": "12"})
