"""[reading]: what the files do not say themselves. The sample sheet can set each of these for one file."""

from dataclasses import dataclass

from shollkit.settings.section import Section, require_positive, setting


@dataclass(frozen=True)
class Reading(Section):
    pixel_size: tuple[float, ...] | None = setting(
        None, "Pixel size in µm, as X[,Y[,Z]]. It replaces the file's own, and is needed where the file has none."
    )
    channel: str | None = setting(None, "The channel that shows the cells, by name or by number from 1.")

    def __post_init__(self) -> None:
        require_positive("the pixel size", *(self.pixel_size or ()))
