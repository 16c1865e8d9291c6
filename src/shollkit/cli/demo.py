"""shollkit demo"""

from pathlib import Path
from typing import Annotated

import typer

from shollkit.cli import options
from shollkit.cli.console import progress_bar
from shollkit.cli.run import show


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder for the sample study.")],
    jobs: options.Jobs = None,
) -> None:
    """Copy the sample study to DIR and run it.

    The study is synthetic: images of cells from five wild-type and five knock-out mice, whose dendrites are shorter
    and fork less. Its study.toml and cells.csv are a pattern for your own.
    """
    from shollkit.study.run import run
    from shollkit.study.sample import copy_sample

    copy_sample(folder)
    with progress_bar("Scoring files") as progress:
        done = run(folder, jobs=jobs, progress=progress)
    show(done)
