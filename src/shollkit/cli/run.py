"""shollkit run"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shollkit.cli import options
from shollkit.cli.answers import Exports, Labels, Names, Only, Project, Roles, Step, beside
from shollkit.cli.console import SOME_FILES_FAILED, progress_bar, tell
from shollkit.settings.reading import Reading

if TYPE_CHECKING:
    from shollkit.study.outcome import Run


@options.with_settings
def run(
    study: Annotated[Path, typer.Argument(help="A folder of images, tracings or exports; or a study.toml.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="OUT", help="The results folder. By default STUDY/results.")
    ] = None,
    jobs: options.Jobs = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Work on a cluster: a Dask scheduler's address, or slurm, pbs or sge to queue --jobs jobs there.",
        ),
    ] = None,
    tables_only: options.TablesOnly = False,
    names: Names = None,
    labels: Labels = None,
    *,
    roles: Roles,
    only: Only = None,
    step: Step = None,
    project: Project = False,
    reading: Reading,
    exports: Exports,
) -> None:
    """Trace, count, test and report a whole study.

    The cells in a plain folder are measured and reported. To compare groups, `shollkit init` drafts study.toml, the
    settings, and cells.csv, a row per file with its animal and group. Its options work here too, for one run.
    Finished files are cached, so a stopped run carries on, and a second run does
    only what has changed. A file that fails is listed, the rest are analysed, and the exit status is 1.

    \b
    Examples:
      shollkit run my-images
      shollkit run my-study --labels animals.xlsx --group genotype
      shollkit run my-study -o elsewhere --scheduler slurm --jobs 20
    """
    from shollkit.study.pool import Pool

    with Pool() as pool:
        if not scheduler:
            pool.start_early()
        from shollkit.study.draft import Answers
        from shollkit.study.run import run as run_study
        from shollkit.study.study import open_study

        answers = Answers(
            names, beside(labels, study), reading=reading, only=only, table=exports, step=step, project=project or None
        )
        opened = open_study(study, answers=answers.with_roles(roles))
        with progress_bar("Scoring files") as progress:
            done = run_study(
                opened, out, jobs=jobs, scheduler=scheduler, progress=progress, tables_only=tables_only, pool=pool
            )
    show(done)


def show(done: "Run") -> None:
    """Tell how a run went and where its results are, and exit with status 1 if any file failed."""
    for note in done.notes:
        tell(f"Note: {note}")
    for warning in done.analysis.warnings:
        tell(f"Warning: {warning}")
    for file, reason in done.failures.items():
        tell(f"Failed: {file}: {reason}")
    tell(done.analysis.summary + (f"; {done.traced} images traced" if done.traced else ""))
    print(f"Report: {done.report}" if done.report else f"Tables: {done.out}")
    if done.failures:
        raise typer.Exit(SOME_FILES_FAILED)
