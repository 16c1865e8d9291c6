"""shollkit profile"""

import csv
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shollkit.cli.console import tell, tell_about
from shollkit.cli.options import Center, Jobs, Offer, numbers, with_settings
from shollkit.errors import InputError
from shollkit.settings.masks import Masks
from shollkit.settings.reading import Reading
from shollkit.settings.rings import Rings
from shollkit.settings.tracing import Tracing

if TYPE_CHECKING:
    from shollkit.arbor import Arbor
    from shollkit.study.source import Source

# Each cell of a file, with its rows of radius, intersections and cut.
Profiles = list[tuple["Arbor", list[tuple[str, int, bool]]]]


@with_settings
def profile(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Reconstructions or images.")],
    *,
    center: Center = None,
    rings: Rings,
    masks: Masks,
    reading: Annotated[Reading, Offer(without=("time",))],
    time: Annotated[
        str | None,
        typer.Option(metavar="N", help="The time point, by number from 1; or 'all', to follow each cell through them."),
    ] = None,
    tracing: Tracing,
    jobs: Jobs = None,
) -> None:
    """Print each cell's Sholl profile as CSV.

    Images are traced first. `cut` is true from the radius where a neurite leaves the side of the image, as the
    count is only a lower bound from there on.

    \b
    Examples:
      shollkit profile cell.swc --step 5 --neurites basal,apical
      shollkit profile neuron.tif --pixel-size 0.46 --center 120,85 > profile.csv
      shollkit profile movie.tif --time all
    """
    from shollkit.cli.each_file import each_file, sources_of
    from shollkit.io.spreadsheet_text import guarded
    from shollkit.study.source import ALL_DENDRITES

    is_movie = time is not None and time.strip().lower() == "all"
    if time is not None and not is_movie:
        if not time.strip().isdecimal():
            raise InputError(f"--time takes the number of a time point, from 1, or all; not {time!r}")
        reading = replace(reading, time=int(time[:18]))
    work, sources = partial(_profiles, tracing, rings, masks), sources_of(files, reading, numbers(center))
    output = csv.writer(sys.stdout, lineterminator="\n")
    header = ["file", "cell", *["time"] * is_movie, "radius", "intersections", "cut"]
    for source, cells in (_each_frame if is_movie else each_file)(work, sources, jobs):
        if header:
            output.writerow(header)
            header = []
        if rings.neurites and source.is_image:
            tell(f"Note: {source.file}: {ALL_DENDRITES}")
        when = [source.reading.time] * is_movie
        for arbor, rows in cells:
            tell_about(source.file + f", time point {source.reading.time}" * is_movie, arbor)
            if not rows:
                tell(f"{source.file}: {arbor.name} reaches no ring; check its units, or use a smaller --step")
            output.writerows((guarded(source.file), guarded(arbor.name), *when, *row) for row in rows)


def _each_frame(
    work: Callable[["Source"], Profiles], sources: list["Source"], jobs: int | None
) -> Iterator[tuple["Source", Profiles]]:
    """`each_file` for every time point. A centre picks the cell that is nearest it in the first."""
    from shollkit.cli.each_file import each_file
    from shollkit.study.source import cell_at
    from shollkit.study.time_lapse import frames_of, named_through_time

    frames, failed = [], None
    for source in sources:
        try:
            frames += frames_of(source)
        except InputError:
            frames.append(source)  # reading it will say why
    done: dict[str, list[tuple[Source, Profiles]]] = {}
    try:
        for frame, cells in each_file(work, frames, jobs):
            done.setdefault(frame.file, []).append((frame, cells))
    except typer.Exit as status:
        failed = status
    for source in (source for source in sources if source.file in done):
        movie = done.pop(source.file)
        named = named_through_time([[arbor for arbor, _ in cells] for _, cells in movie], source.stem)
        wanted = source.center and cell_at(named[0], source.center).name
        for (frame, cells), arbors in zip(movie, named, strict=True):
            renamed = [(arbor, rows) for arbor, (_, rows) in zip(arbors, cells, strict=True)]
            yield frame, [(arbor, rows) for arbor, rows in renamed if wanted in (None, arbor.name)]
    if failed:
        raise failed


def _profiles(tracing: Tracing, rings: Rings, masks: Masks, source: "Source") -> Profiles:
    from shollkit.measure.spheres import CenteredCell, needs_types

    if masks.count != "tracing" and not source.is_image:
        raise InputError("only a mask can be counted on its pixels; leave out --count")
    if source.is_image and needs_types(rings):
        raise InputError("automatic tracing cannot tell the types of neurites; set them in napari, or count them all")
    image = None if masks.count == "tracing" else source.image()
    arbors, profiles = source.cells(tracing, image), []
    for arbor in arbors:
        cell = CenteredCell(arbor, rings, source.center)
        if image is None:
            radii = cell.radii()
            counts = cell.count(radii)
        else:
            from shollkit.measure.mask_pixels import cell_mask_profile

            radii, counts = cell_mask_profile(image, arbors, source.center, rings, masks.count)
        labels = [f"{radius:.12g}" for radius in radii]
        profiles.append((arbor, list(zip(labels, counts.tolist(), cell.is_cut(radii).tolist(), strict=True))))
    return profiles
