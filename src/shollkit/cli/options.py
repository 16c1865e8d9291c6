"""Options that several commands share. Their defaults and explanations come from the settings."""

from typing import Annotated, Any

import typer

from shollkit.errors import InputError
from shollkit.settings.picking import section_of
from shollkit.settings.reading import Reading
from shollkit.settings.section import Section
from shollkit.settings.tracing import Tracing


def option(section: type[Section], name: str, metavar: str | None = None) -> Any:
    """The command-line option for one setting."""
    return typer.Option(f"--{name.replace('_', '-')}", help=section.describe(name), metavar=metavar)


Center = Annotated[
    str | None,
    typer.Option(metavar="X,Y[,Z]", help="The soma's position in µm. It picks that one cell, and centres its rings."),
]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Files to work on at once. By default, as many as cores and memory allow."),
]
PixelSize = Annotated[str | None, option(Reading, "pixel_size", "X[,Y[,Z]]")]
Channel = Annotated[str | None, option(Reading, "channel", "NAME")]
NuclearChannel = Annotated[str | None, option(Reading, "nuclear_channel", "NAME")]
Series = Annotated[str | None, option(Reading, "series", "NAME")]
Time = Annotated[int | None, option(Reading, "time", "N")]
Axes = Annotated[str | None, option(Reading, "axes", "LETTERS")]
Scale = Annotated[str | None, option(Reading, "scale", "X[,Y[,Z]]")]
Shrinkage = Annotated[str | None, option(Reading, "shrinkage", "X[,Y[,Z]]")]
Polarity = Annotated[str, option(Tracing, "polarity", "NAME")]
Content = Annotated[str, option(Tracing, "content", "NAME")]
NeuriteWidth = Annotated[float | None, option(Tracing, "neurite_width", "UM")]
Sensitivity = Annotated[float, option(Tracing, "sensitivity", "N")]
MinBranch = Annotated[float, option(Tracing, "min_branch", "UM")]
MaxGap = Annotated[float, option(Tracing, "max_gap", "UM")]
MinSomaRadius = Annotated[float, option(Tracing, "min_soma_radius", "UM")]


def reading_of(chosen: dict[str, Any]) -> Reading:
    """The settings for reading, from a command's arguments by name."""
    lengths = {name: numbers(chosen.get(name)) for name in ("pixel_size", "scale", "shrinkage")}
    return section_of(Reading, chosen | lengths)


def names(text: str | None) -> tuple[str, ...]:
    return tuple(word.strip() for word in (text or "").split(",") if word.strip())


def numbers(text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        return tuple(float(word) for word in text.split(","))
    except ValueError:
        raise InputError(f"expected numbers with commas between them, such as 0.5,0.5,2, not {text!r}") from None
