"""shollkit demo"""

from pathlib import Path
from typing import Annotated

import typer

from shollkit.cli import options
from shollkit.cli.run import run


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder for the sample study.")],
    jobs: options.Jobs = None,
) -> None:
    """Copy the sample study to DIR and run it.

    The study is synthetic: images of cells from five wild-type and five knock-out mice, whose dendrites are shorter
    and fork less. Its study.toml and cells.csv are a pattern for your own.
    """
    from shollkit.study.sample import copy_sample

    copy_sample(folder)
    run(folder, jobs=jobs)
