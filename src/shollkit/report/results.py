"""Everything that a run writes: tables, workbook, figures, report, R script and run.json."""

from pathlib import Path

from shollkit.report.provenance import run_json
from shollkit.report.record import RunRecord
from shollkit.report.tables import DETAIL_TABLES, DETAILS_FOLDER, MAIN_TABLES, tables_of, write_csv
from shollkit.stats.analysis import Analysis


def write_results(analysis: Analysis, folder: Path, *, run: RunRecord | None = None, tables_only: bool = False) -> None:
    """Write into `folder`, which should be empty. With `tables_only`, stop after the main tables and run.json."""
    folder, run = Path(folder), run or RunRecord()
    main = tables_of(analysis, MAIN_TABLES)
    for name, table in main.items():
        write_csv(table, folder / f"{name}.csv")
    (folder / "run.json").write_bytes(run_json(analysis, run).encode(errors="replace"))
    if tables_only:
        return

    # Importing these takes longer than writing the tables.
    from shollkit.report.page import report_html
    from shollkit.report.plates import save_plates
    from shollkit.report.r_script import r_script
    from shollkit.report.workbook import write_workbook

    details = tables_of(analysis, DETAIL_TABLES)
    for name, table in details.items():
        write_csv(table, folder / DETAILS_FOLDER / f"{name}.csv")
    write_workbook(analysis, main | details, folder / "results.xlsx")
    (folder / "refit.R").write_bytes(r_script(analysis).encode())
    plates = save_plates(analysis, folder / "figures")
    (folder / "report.html").write_bytes(report_html(analysis, run, plates).encode(errors="replace"))
