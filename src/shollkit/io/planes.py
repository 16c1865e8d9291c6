"""Whether two ways of reading an image file mean the same pixels."""

from pathlib import Path

from shollkit.io.files import reporting_damage
from shollkit.io.pixels.choosing import choose, planes_of, with_known_axes
from shollkit.io.pixels.readers import reader_of
from shollkit.io.pixels.series import Series
from shollkit.settings.reading import Reading


def is_same_plane(path: Path, one: Reading, other: Reading) -> bool:
    """From the metadata alone. A colour picture shows the same cells as any one of its colours."""
    with reporting_damage("an image"), reader_of(path).opened(path) as found:
        ours, theirs = _plane(list(found), one), _plane(list(found), other)
    colours = {ours.pop("S", None), theirs.pop("S", None)} - {None}
    return ours == theirs and len(colours) <= 1


def _plane(found: list[Series], reading: Reading) -> dict[object, int]:
    """The series, and the position along each axis that is not taken whole."""
    index = choose("series", reading.series, len(found), [series.name for series in found])
    series, _ = with_known_axes(found[index], reading)
    key = planes_of(series, reading.channel, reading.time)
    fixed = {"S" if axis == "S" else place: at for place, (axis, at) in enumerate(zip(series.axes, key, strict=True))}
    return {"series": index, **{axis: at for axis, at in fixed.items() if isinstance(at, int)}}
