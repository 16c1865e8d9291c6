"""The options with which `init` and `run` are told what a folder's files do not say."""

from pathlib import Path
from typing import Annotated

import typer

from shollkit.cli.options import Offer
from shollkit.settings.design import Design
from shollkit.settings.tables import TableLayout

Names = Annotated[
    str | None,
    typer.Option(metavar="PATTERN", help='Columns from the files\' names, as "{treatment}_prep-{culture}_{cell}".'),
]
Labels = Annotated[
    Path | None, typer.Option(metavar="SHEET", help="Columns from a sheet with a row per animal, or per file.")
]
Only = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Use only the files whose paths hold this, such as .czi or _GFP.")
]
Step = Annotated[
    str | None, typer.Option(metavar="UM", help="Distance between rings in µm, or auto to suit the cells' size.")
]
Project = Annotated[bool, typer.Option("--project", help="Flatten all cells along z, and count on circles.")]
Roles = Annotated[Design, Offer(only=("group", "animal", "reference", "within"))]
Exports = Annotated[TableLayout, Offer(only=("sheet", "end", "true_ends", "regrid"))]


def beside(sheet: Path | None, folder: Path) -> Path | None:
    """A sheet may be named from where the command is typed, or from the study's folder."""
    return folder / sheet if sheet and not sheet.exists() and (folder / sheet).exists() else sheet
