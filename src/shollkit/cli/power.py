"""shollkit power"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shollkit.cli.console import progress_bar, tell
from shollkit.cli.options import option
from shollkit.cli.stats import Animal, Cell, Group, Transform, Within
from shollkit.errors import InputError
from shollkit.settings.design import Design
from shollkit.settings.picking import section_of
from shollkit.settings.power import Power
from shollkit.settings.statistics import Statistics
from shollkit.settings.tables import TableLayout

if TYPE_CHECKING:
    from shollkit.stats.analysis import Analysis

_MOST_ROWS = 25


def power(
    pilot: Annotated[
        Path | None, typer.Argument(help="A pilot's table of counts, such as results/profiles.csv.")
    ] = None,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="OUT", help="The folder for the plot and power.csv.")
    ] = Path("power"),
    effect: Annotated[float | None, option(Power, "effect", "X")] = None,
    animal_sd: Annotated[float | None, option(Power, "animal_sd", "SD")] = None,
    cell_sd: Annotated[float | None, option(Power, "cell_sd", "SD")] = None,
    paired: Annotated[bool, option(Power, "paired")] = Power.paired,
    outcome: Annotated[str, option(Power, "outcome", "NAME")] = Power.outcome,
    group: Group = None,
    animal: Animal = None,
    cell: Cell = None,
    within: Within = None,
    transform: Transform = Statistics.transform,
    target: Annotated[float, option(Power, "target", "POWER")] = Power.target,
    alpha: Annotated[float, option(Power, "alpha", "P")] = Power.alpha,
    animal_cost: Annotated[float, option(Power, "animal_cost", "COST")] = Power.animal_cost,
    cell_cost: Annotated[float, option(Power, "cell_cost", "COST")] = Power.cell_cost,
    most_animals: Annotated[int | None, option(Power, "most_animals", "N")] = None,
    most_cells: Annotated[int, option(Power, "most_cells", "N")] = Power.most_cells,
    studies: Annotated[int, option(Power, "studies", "N")] = Power.studies,
    seed: Annotated[int, option(Power, "seed", "N")] = Power.seed,
) -> None:
    """Work out how many animals and cells a study needs.

    Give a pilot, or state the effect and the standard deviations. What you state replaces the pilot's value. Prints
    the power of each design and the cheapest that is enough, and saves a plot.

    \b
    Examples:
      shollkit power results/profiles.csv --group genotype --effect 0.2
      shollkit power --effect 0.2 --animal-sd 0.1 --cell-sd 0.25 --animal-cost 30
    """
    chosen = dict(locals())
    settings = section_of(Power, chosen)
    if pilot and pilot.resolve() == (out / "power.csv").resolve():
        raise InputError(f"{pilot} would be overwritten by the result; choose another folder with -o")

    from tempfile import TemporaryDirectory

    from shollkit.io.atomic import write_atomically
    from shollkit.report.power import write_power
    from shollkit.stats.power import power_analysis

    analysis = _pilot(pilot, chosen) if pilot else None
    with progress_bar("Simulating") as progress:
        result = power_analysis(settings, analysis, progress)
    with TemporaryDirectory() as folder:
        write_power(result, Path(folder))
        for path in Path(folder).iterdir():
            write_atomically(out / path.name, path.read_bytes())

    grid = result.table.pivot(index="animals", columns="cells", values="power")
    print(grid.iloc[:: -(-len(grid) // _MOST_ROWS)].to_string(float_format="{:.0%}".format))
    print(f"\n{result.sentence}")
    for note in result.notes:
        tell(f"Note: {note}")
    tell(f"Plot: {out / 'power.png'}")


def _pilot(path: Path, chosen: dict[str, Any]) -> "Analysis":
    from shollkit.settings.study import Settings
    from shollkit.study.table_run import analyze_table

    design, statistics = section_of(Design, chosen), section_of(Statistics, chosen)
    return analyze_table(path, Settings(design, table=section_of(TableLayout, chosen), statistics=statistics))[0]
