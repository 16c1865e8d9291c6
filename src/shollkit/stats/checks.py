"""A sample sheet's design, checked before any tracing."""

import pandas as pd

from shollkit.errors import InputError
from shollkit.settings.design import Design
from shollkit.stats.design.layout import Layout
from shollkit.stats.design.refusals import check_layout
from shollkit.stats.diagnostics.design_cautions import design_cautions


def check_sheet(table: pd.DataFrame, design: Design) -> list[str]:
    """Check a table with a row per file or cell. Returns what the user should know."""
    layout = _sheet_layout(table, design)
    check_layout(layout)
    return design_cautions(layout, table)


def sheet_summary(table: pd.DataFrame, design: Design, row: str = "cell") -> str:
    """Such as '2 groups, 10 animals, 55 files', where `row` says what a row is."""
    return _sheet_layout(table, design).summary(row)


def _sheet_layout(table: pd.DataFrame, design: Design) -> Layout:
    if table.empty:
        raise InputError("the sample sheet has no rows to analyse")
    return Layout.read(table, design)
