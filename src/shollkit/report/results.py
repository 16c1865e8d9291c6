"""Everything that a run writes: tables, workbook, figures, report, R script and run.json."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from uuid import uuid4

import pandas as pd

from shollkit.io.output import replacing
from shollkit.io.written import RUN_RECORD
from shollkit.report.provenance import run_json
from shollkit.report.record import RunRecord
from shollkit.report.tables import DETAIL_TABLES, DETAILS_FOLDER, MAIN_TABLES, write_csv
from shollkit.stats.analysis import Analysis


def write_results(
    analysis: Analysis,
    folder: Path,
    *,
    run: RunRecord | None = None,
    tables_only: bool = False,
    checkpoint: Callable[[], None] = lambda: None,
) -> list[str]:
    """Write an analysis's tables, figures and report.

    Parameters
    ----------
    analysis : Analysis
        From `shollkit.analyze`, or the `analysis` of a run.
    folder : Path
        Where to write. Other results there, and files that were edited, are moved into its `set-aside` folder.
    run : RunRecord, optional
        The inputs, notes and tracings to report.
    tables_only : bool
        Stop after the main tables and run.json.
    checkpoint : callable
        Called after each table and figure. It may raise `Cancelled`, which leaves the folder as it was.

    Returns
    -------
    list of str
        Sentences that say what was set aside, and where. Each is logged as a warning too.
    """
    # Nothing says that this analysis is meant to take the place of the last one, so it has an origin of its own.
    with replacing(Path(folder), origin=uuid4().hex) as staging:
        write_files(analysis, staging.folder, run or RunRecord(), tables_only=tables_only, checkpoint=checkpoint)
    for note in staging.notes:
        logging.getLogger(__name__).warning(note)
    return staging.notes


def write_files(
    analysis: Analysis, folder: Path, run: RunRecord, *, tables_only: bool, checkpoint: Callable[[], None]
) -> None:
    """`write_results`, into the empty folder that `replacing` gives."""
    tables = _write_tables(analysis, MAIN_TABLES, folder, checkpoint)
    _write_text(folder / RUN_RECORD, run_json(analysis, run))
    if tables_only:
        return

    # Importing these takes longer than writing the tables.
    from shollkit.report.page import report_html
    from shollkit.report.plates import plates_of
    from shollkit.report.r_script import r_script
    from shollkit.report.workbook import write_workbook

    tables |= _write_tables(analysis, DETAIL_TABLES, folder / DETAILS_FOLDER, checkpoint)
    write_workbook(analysis, tables, folder / "results.xlsx")
    if script := r_script(analysis):
        _write_text(folder / "refit.R", script)
    checkpoint()
    plates = plates_of(analysis)
    for plate in plates:
        plate.save(analysis, folder / "figures")
        checkpoint()
    _write_text(folder / "report.html", report_html(analysis, run, plates, folder / "figures"))


def _write_tables(
    analysis: Analysis, names: Iterable[str], folder: Path, checkpoint: Callable[[], None]
) -> dict[str, pd.DataFrame]:
    """Write and return those of the named tables that this design has. Each is computed when it is asked for."""
    tables = {}
    for name in names:
        if len(table := getattr(analysis, name)):
            write_csv(table, folder / f"{name}.csv")
            tables[name] = table
        checkpoint()
    return tables


def _write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="replace", newline="\n")  # a file's name need not be valid text
