"""shollkit trace"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shollkit.cli.console import tell_about
from shollkit.cli.options import Center, Jobs, Offer, numbers, with_settings
from shollkit.errors import InputError
from shollkit.settings.reading import Reading
from shollkit.settings.tracing import Tracing

if TYPE_CHECKING:
    from shollkit.arbor import Arbor
    from shollkit.study.source import Source


@with_settings
def trace(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Images, stacks or masks.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder for the SWC files.")],
    *,
    center: Center = None,
    reading: Annotated[Reading, Offer(without=("scale",))],
    tracing: Tracing,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace other tracings of the same name.")] = False,
    jobs: Jobs = None,
) -> None:
    """Trace images, and write one SWC per cell, in µm.

    The somata, the polarity, the noise and the neurites' width are found from each image. The paths of the new
    files are printed; doubts about a tracing go to standard error, and into its SWC header.

    \b
    Examples:
      shollkit trace images/*.tif -o tracings
      shollkit trace field.czi -o tracings --channel GFP --center 120,85,12
    """
    from shollkit.cli.each_file import each_file, sources_of
    from shollkit.io.atomic import write_atomically
    from shollkit.io.swc import swc_text
    from shollkit.study.file_names import FileNames

    names = FileNames()
    for source, arbors in each_file(partial(_traced, tracing), sources_of(images, reading, numbers(center)), jobs):
        for arbor in arbors:
            path, swc = out / f"{names.new(arbor.name)}.swc", swc_text(arbor).encode()
            if not overwrite and path.exists() and path.read_bytes() != swc:
                raise InputError(f"{path} holds another tracing; choose another folder, or add --overwrite")
            write_atomically(path, swc)
            tell_about(source.file, arbor)
            print(path)


def _traced(settings: Tracing, source: "Source") -> list["Arbor"]:
    return source.cells(settings, source.image())
