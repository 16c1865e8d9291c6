"""What an image file holds, from its metadata alone."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from shollkit.errors import InputError
from shollkit.io.files import reporting_damage
from shollkit.io.pixels.choosing import with_known_axes
from shollkit.io.pixels.readers import reader_of
from shollkit.io.pixels.series import PixelSize, Series
from shollkit.settings.reading import Reading


@dataclass(frozen=True)
class SeriesContents:
    name: str
    channels: tuple[str, ...] = ("",)  # "" where a channel has no name
    time_points: int = 1
    is_stack: bool = False
    is_rgb: bool = False
    pixel_size: PixelSize = None
    unclear_axes: str = ""  # why the dimensions must be named, if they must
    size: tuple[int, ...] = field(default=(), compare=False)  # pixels along x, y(, z)

    @property
    def is_calibrated(self) -> bool:
        return len(self.pixel_size or ()) >= 2 + self.is_stack


def image_contents(path: Path, axes: str | None = None) -> tuple[SeriesContents, ...]:
    """Each series of a file. No pixel is read."""
    with reporting_damage("an image"), reader_of(path).opened(path) as found:
        return tuple(_described(series, axes) for series in found)


def _described(series: Series, axes: str | None) -> SeriesContents:
    contents = SeriesContents(series.name.strip(), pixel_size=series.pixel_size)
    try:
        series, _ = with_known_axes(series, Reading(axes=axes))
    except InputError as error:
        return replace(contents, unclear_axes=str(error))
    sizes = dict(zip(series.axes, series.shape, strict=True))
    count = sizes.get("C", 1)
    return replace(
        contents,
        channels=tuple(name.strip() for name in series.channels) if len(series.channels) == count else ("",) * count,
        time_points=sizes.get("T", 1),
        is_stack="Z" in sizes,
        is_rgb=sizes.get("S", 1) > 2,
        pixel_size=series.pixel_size and series.pixel_size[: 2 + ("Z" in sizes)],
        size=tuple(sizes[axis] for axis in "XYZ" if axis in sizes),
    )
