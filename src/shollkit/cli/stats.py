"""shollkit stats"""

from pathlib import Path
from typing import Annotated

import typer

from shollkit.cli.options import numbers, option
from shollkit.cli.run import show
from shollkit.settings.design import Design
from shollkit.settings.picking import section_of
from shollkit.settings.statistics import Statistics
from shollkit.settings.tables import TableLayout

# Options that name columns can be repeated.
Group = Annotated[list[str] | None, option(Design, "group", "COL")]
Animal = Annotated[list[str] | None, option(Design, "animal", "COL")]
Cell = Annotated[list[str] | None, option(TableLayout, "cell", "COL")]
Within = Annotated[list[str] | None, option(Design, "within", "COL")]
Transform = Annotated[str, option(Statistics, "transform", "NAME")]


def stats(
    table: Annotated[Path, typer.Argument(help="A table of counts, or a folder of exports with its cells.csv.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT", help="The results folder.")],
    group: Group = None,
    reference: Annotated[list[str] | None, option(Design, "reference", "LEVEL")] = None,
    animal: Animal = None,
    cell: Cell = None,
    within: Within = None,
    covariates: Annotated[list[str] | None, option(Design, "covariates", "COL")] = None,
    batches: Annotated[list[str] | None, option(Design, "batches", "COL")] = None,
    above: Annotated[list[str] | None, option(Design, "above", "COL")] = None,
    below: Annotated[list[str] | None, option(Design, "below", "COL")] = None,
    interactions: Annotated[bool, typer.Option(help=Design.describe("interactions"))] = Design.interactions,
    response: Annotated[str, option(Statistics, "response", "COL")] = Statistics.response,
    transform: Transform = Statistics.transform,
    model: Annotated[str, option(Statistics, "model", "NAME")] = Statistics.model,
    correction: Annotated[str, option(Statistics, "correction", "NAME")] = Statistics.correction,
    alpha: Annotated[float, option(Statistics, "alpha", "P")] = Statistics.alpha,
    alternative: Annotated[str, option(Statistics, "alternative", "NAME")] = Statistics.alternative,
    cut_rule: Annotated[str, option(Statistics, "cut_rule", "NAME")] = Statistics.cut_rule,
    max_cut_share: Annotated[float, option(Statistics, "max_cut_share", "SHARE")] = Statistics.max_cut_share,
    split: Annotated[float | None, option(Statistics, "split", "UM")] = None,
    endpoints: Annotated[list[str] | None, option(Statistics, "endpoints", "COL")] = None,
    log_endpoints: Annotated[list[str] | None, option(Statistics, "log_endpoints", "NAME")] = None,
    permutations: Annotated[int, option(Statistics, "permutations", "N")] = Statistics.permutations,
    cluster_threshold: Annotated[float, option(Statistics, "cluster_threshold", "P")] = Statistics.cluster_threshold,
    seed: Annotated[int, option(Statistics, "seed", "N")] = Statistics.seed,
    radius: Annotated[str | None, option(TableLayout, "radius", "COL")] = None,
    intersections: Annotated[str | None, option(TableLayout, "intersections", "COL")] = None,
    sheet: Annotated[str | None, option(TableLayout, "sheet", "NAME")] = None,
    scale: Annotated[float | None, option(TableLayout, "scale", "UM")] = None,
    end: Annotated[str | None, option(TableLayout, "end", "UM[,UM]")] = None,
    true_ends: Annotated[bool, option(TableLayout, "true_ends")] = TableLayout.true_ends,
    regrid: Annotated[float | None, option(TableLayout, "regrid", "UM")] = None,
    tables_only: Annotated[
        bool, typer.Option("--tables-only", help="Write the result tables, and no report, figures or workbook.")
    ] = False,
) -> None:
    """Test and report counts that were made elsewhere.

    TABLE is a CSV, TSV or Excel file, with a row for each cell and radius or a column for each radius. It must say
    which animal each cell came from, because the animal is the unit of every test. Repeat an option to name several
    columns.

    \b
    Examples:
      shollkit stats counts.csv --group genotype -o results
      shollkit stats counts.xlsx --group genotype --group sex --above litter -o results
      shollkit stats counts.csv --group hemisphere --within hemisphere -o results
    """
    chosen = dict(locals(), end=numbers(end))

    from shollkit.settings.study import Settings
    from shollkit.study.table_run import run_table

    design, statistics = section_of(Design, chosen), section_of(Statistics, chosen)
    settings = Settings(design, table=section_of(TableLayout, chosen), statistics=statistics)
    show(run_table(table, settings, out, command="shollkit stats", tables_only=tables_only))
