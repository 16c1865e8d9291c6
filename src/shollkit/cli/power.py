"""shollkit power"""

from pathlib import Path
from typing import Annotated

import typer

from shollkit.cli.console import tell
from shollkit.cli.options import Offer, with_settings
from shollkit.cli.stats import Layout
from shollkit.errors import InputError
from shollkit.settings.design import Design
from shollkit.settings.power import Power
from shollkit.settings.statistics import Statistics

_MOST_ROWS = 25


@with_settings
def power(
    pilot: Annotated[
        Path | None, typer.Argument(help="A pilot's table of counts, such as results/profiles.csv.")
    ] = None,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="OUT", help="The folder for the plot and power.csv.")
    ] = Path("power"),
    *,
    plan: Power,
    design: Annotated[Design, Offer(only=("group", "animal", "within", "repeated"))],
    statistics: Annotated[Statistics, Offer(only=("transform",))],
    layout: Layout,
) -> None:
    """Work out how many animals and cells a study needs.

    Give a pilot, or state the effect and the standard deviations. What you state replaces the pilot's value. Prints
    the power of each design and the cheapest that is enough, and saves a plot.

    \b
    Examples:
      shollkit power results/profiles.csv --group genotype --effect 0.2
      shollkit power --effect 0.2 --animal-sd 0.1 --cell-sd 0.25 --animal-cost 30
    """
    if pilot and pilot.resolve() == (out / "power.csv").resolve():
        raise InputError(f"{pilot} would be overwritten by the result; choose another folder with -o")

    from tempfile import TemporaryDirectory

    from shollkit.io.atomic import write_atomically
    from shollkit.report.power import write_power
    from shollkit.settings.study import Settings
    from shollkit.stats.power import power_analysis
    from shollkit.study.table_run import analyze_table

    analysis = analyze_table(pilot, Settings(design, table=layout, statistics=statistics))[0] if pilot else None
    result = power_analysis(plan, analysis)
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
