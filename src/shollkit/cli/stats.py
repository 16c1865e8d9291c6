"""shollkit stats"""

from pathlib import Path
from typing import Annotated

import typer

from shollkit.cli.options import Offer, TablesOnly, with_settings
from shollkit.cli.run import show
from shollkit.settings.design import Design
from shollkit.settings.statistics import Statistics
from shollkit.settings.tables import TableLayout

# The design names the other columns.
Layout = Annotated[TableLayout, Offer(without=("group", "animal", "others"))]


@with_settings
def stats(
    table: Annotated[Path, typer.Argument(help="A table of counts, or a folder of exports with its cells.csv.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT", help="The results folder.")],
    design: Design,
    statistics: Statistics,
    layout: Layout,
    tables_only: TablesOnly = False,
) -> None:
    """Test and report counts that were made elsewhere.

    TABLE is a CSV, TSV or Excel file, with a row for each cell and radius or a column for each radius. To test groups,
    it must say which animal (or culture, or patient) each cell came from, because that is the unit of every test.
    --labels joins a sheet with a row for each animal, and --animal column says that each column is one animal's mean.
    With no --group and no --trend, the cells are only measured. Repeat an option to name several columns.

    \b
    Examples:
      shollkit stats counts.csv --group genotype -o results
      shollkit stats counts.xlsx --group genotype --group sex --above litter -o results
      shollkit stats counts.csv --group hemisphere --within hemisphere -o results
      shollkit stats counts.csv --trend dose --animal culture --labels cultures.xlsx -o results
      shollkit stats counts.csv --group genotype --repeated day -o results
    """
    from shollkit.settings.study import Settings
    from shollkit.study.table_run import run_table

    settings = Settings(design, table=layout, statistics=statistics)
    show(run_table(table, settings, out, command="shollkit stats", tables_only=tables_only))
