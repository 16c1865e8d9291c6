"""shollkit profile"""

import csv
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shollkit.cli import options
from shollkit.cli.console import tell, tell_about
from shollkit.cli.options import names, numbers, option
from shollkit.errors import InputError
from shollkit.settings.masks import MaskCount, Masks
from shollkit.settings.picking import section_of
from shollkit.settings.rings import Rings
from shollkit.settings.tracing import Tracing

if TYPE_CHECKING:
    from shollkit.arbor import Arbor
    from shollkit.study.source import Source


def profile(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Reconstructions or images.")],
    step: Annotated[float, option(Rings, "step", "UM")] = Rings.step,
    start: Annotated[str | None, option(Rings, "start", "UM")] = None,
    end: Annotated[float | None, option(Rings, "end", "UM")] = None,
    center: options.Center = None,
    neurites: Annotated[str | None, option(Rings, "neurites", "TYPES")] = None,
    project: Annotated[bool, option(Rings, "project")] = Rings.project,
    count: Annotated[MaskCount, option(Masks, "count")] = Masks.count,
    pixel_size: options.PixelSize = None,
    channel: options.Channel = None,
    nuclear_channel: options.NuclearChannel = None,
    series: options.Series = None,
    time: options.Time = None,
    axes: options.Axes = None,
    scale: options.Scale = None,
    shrinkage: options.Shrinkage = None,
    polarity: options.Polarity = Tracing.polarity,
    content: options.Content = Tracing.content,
    neurite_width: options.NeuriteWidth = None,
    sensitivity: options.Sensitivity = Tracing.sensitivity,
    min_branch: options.MinBranch = Tracing.min_branch,
    max_gap: options.MaxGap = Tracing.max_gap,
    min_soma_radius: options.MinSomaRadius = Tracing.min_soma_radius,
    jobs: options.Jobs = None,
) -> None:
    """Print each cell's Sholl profile as CSV.

    Images are traced first. `cut` is true from the radius where a neurite leaves the side of the image, as the
    count is only a lower bound from there on.

    \b
    Examples:
      shollkit profile cell.swc --step 5 --neurites basal,apical
      shollkit profile neuron.tif --pixel-size 0.46 --center 120,85 > profile.csv
    """
    reading, tracing = options.reading_of(locals()), section_of(Tracing, locals())

    from shollkit.cli.each_file import each_file
    from shollkit.io.spreadsheet_text import guarded
    from shollkit.study.source import ALL_DENDRITES

    rings = Rings(step, _start(start), end, names(neurites), project)
    output, header = csv.writer(sys.stdout, lineterminator="\n"), ["file", "cell", "radius", "intersections", "cut"]
    for source, cells in each_file(partial(_profiles, tracing, rings, count), files, reading, numbers(center), jobs):
        if header:
            output.writerow(header)
            header = []
        if rings.neurites and source.is_image:
            tell(f"Note: {source.file}: {ALL_DENDRITES}")
        for arbor, rows in cells:
            tell_about(source.file, arbor)
            if not rows:
                tell(f"{source.file}: {arbor.name} reaches no ring; check its units, or use a smaller --step")
            output.writerows((guarded(source.file), guarded(arbor.name), *row) for row in rows)


def _start(text: str | None) -> Any:
    if text is None or text.lower() == "soma":
        return text and "soma"
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--start takes a radius in µm, or soma, not {text!r}") from None


def _profiles(
    tracing: Tracing, rings: Rings, count: MaskCount, source: "Source"
) -> list[tuple["Arbor", list[tuple[str, int, bool]]]]:
    """Each cell of a file, with its rows."""
    from shollkit.measure.spheres import CenteredCell

    arbors, profiles = source.cells(tracing), []
    for arbor in arbors:
        cell = CenteredCell(arbor, rings, source.center)
        if count == "tracing":
            radii = cell.radii()
            counts = cell.count(radii)
        else:
            from shollkit.measure.mask_pixels import cell_mask_profile

            radii, counts = cell_mask_profile(source.image(), arbors, source.center, rings, count)
        labels = [f"{radius:.12g}" for radius in radii]
        profiles.append((arbor, list(zip(labels, counts.tolist(), cell.is_cut(radii).tolist(), strict=True))))
    return profiles
