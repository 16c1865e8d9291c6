"""What the set-up page shows: the table that a set-up gives, what is wrong with it, and a picture of an image."""

import os
from collections.abc import Iterable
from contextlib import chdir, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import matching_columns
from shollkit.io.count_files import file_rows
from shollkit.io.counts import read_counts
from shollkit.io.exclusions import exclusions
from shollkit.io.formats import WORKBOOK_SUFFIXES, kind_by_name, natural_order
from shollkit.io.images import read_image
from shollkit.io.sample_sheet import SETTING_COLUMNS
from shollkit.io.sheets.grids import read_grids
from shollkit.io.study_files import SETTINGS_FILE, SHEET_NAME
from shollkit.phrases import counted, listing
from shollkit.report.thumbnails import backdrop
from shollkit.service.storage.setup import Setup
from shollkit.service.work.choices import as_text, text_of, with_choices
from shollkit.service.work.context import JobContext
from shollkit.service.work.design import Designed, designed, file_in, row_keys, survey_of, table_settings
from shollkit.settings.reading import Reading
from shollkit.settings.study import Settings
from shollkit.stats.checks import check_sheet, sheet_summary
from shollkit.study.config import read_settings
from shollkit.study.study import Study
from shollkit.study.table_run import analyze_table

ROWS_SHOWN = 100
_MOST_LISTED = 500
_PICTURE_PIXELS = 640
_COUNTS = ("radius", "intersections", "cut", "ring_outside")


def proposal(context: JobContext, setup: Setup, offset: int) -> dict[str, Any]:
    """The fields of `views.Proposal`. Whatever is wrong, as much as can be shown is."""
    workspace, folder = context.workspace, context.study_folder
    files = survey_of(workspace, folder).listing.kinds
    folders = {parent.as_posix() for file in files for parent in Path(file).parents} - {"."}
    shown: dict[str, Any] = {
        "tables": [file for file, kind in files.items() if kind == "table"][:_MOST_LISTED],
        "folders": sorted(folders, key=natural_order)[:_MOST_LISTED],
        "only_tables": set(files.values()) == {"table"},
        "has_own_sheet": workspace.as_sent(folder, SHEET_NAME).exists(),
    }
    try:
        sent = workspace.as_sent(folder, SETTINGS_FILE)
        shown["settings"] = as_text(with_choices(read_settings(sent) if sent.exists() else Settings(), setup.settings))
        if setup.table:
            _of_table(shown, folder, setup, offset)
        else:
            _of_files(shown, folder, designed(workspace, folder, setup), offset)
    except InputError as error:
        shown["problem"] = workspace.for_user(str(error).removeprefix(f"{folder}: ").replace(f"{folder}{os.sep}", ""))
    for name in ("notes", "cautions"):
        shown[name] = [workspace.for_user(text) for text in shown.get(name, ())]
    shown["questions"] = [one | {"text": workspace.for_user(one["text"])} for one in shown.get("questions", ())]
    return shown


def _of_files(shown: dict[str, Any], folder: Path, design: Designed, offset: int) -> None:
    table, draft, settings = design.table, design.draft, design.settings
    # The draft may have moved an answer into the rows that need it. The field keeps what was typed.
    shown["settings"] = as_text(settings) | {"reading": shown["settings"]["reading"]}
    shown |= _rows(table, row_keys(table), offset) | {
        "factors": _factors(table, (*SETTING_COLUMNS, "cell")),
        "proposed_names": draft.proposed_names,
        "unlisted": len(design.unlisted),
        "images": [
            asdict(kind) | {"files": len(kind.files), "example": kind.files[0], "pixel_size": text_of(kind.pixel_size)}
            for kind in draft.images[:20]
        ],
        "questions": [asdict(question) for question in design.questions],
        "notes": draft.notes,
        "cautions": [*_mismatches(design), *draft.left_out()],
        "can_try": bool(draft.images) and design.obstacle(is_trial=True) is None,
    }
    used = table[[reason is None for reason in exclusions(table)]]
    Study(folder, settings, table).sources  # noqa: B018 (it checks each row's own settings)
    shown["summary"] = f"{counted(len(used), 'file')}, to be measured with no test"
    is_ready = design.obstacle() is None
    if is_ready and settings.design.is_tested:
        shown["summary"] = counted(len(used), "file")
        if kind_by_name(table["file"].iloc[0]) != "table" or settings.design.animal != ("column",):
            shown["cautions"] += check_sheet(used, settings.design)
            shown["summary"] = sheet_summary(used, settings.design, "file")
    shown["can_run"] = is_ready


def _mismatches(design: Designed) -> list[str]:
    draft = design.draft
    kinds = (
        ("These do not match the pattern", draft.unmatched_files),
        ("These rows of the animal sheet match no file", draft.unused_labels),
    )
    return [f"{what}: {listing(names)}." for what, names in kinds if names]


def _of_table(shown: dict[str, Any], folder: Path, setup: Setup, offset: int) -> None:
    path, settings = file_in(folder, setup.table or ""), table_settings(folder, setup)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        shown["worksheets"] = [grid.name for grid in read_grids(path)]
    with chdir(folder):
        labels = file_rows(path, settings.table).labels
        with suppress(InputError):  # the analysis says why
            labels = read_counts(path, settings.table)
        _show_cells(shown, labels, offset)
        analysis, shown["notes"] = analyze_table(path, settings)
    shown |= {"summary": str(analysis.summary), "cautions": list(analysis.warnings), "can_run": True}
    if not settings.design.is_tested:
        text = "With no groups, the cells are measured and nothing is tested"
        shown["questions"] = [{"option": "group", "text": text, "choices": [], "blocking": False}]


def _show_cells(shown: dict[str, Any], counts: pd.DataFrame, offset: int) -> None:
    cells = counts.drop(columns=list(_COUNTS), errors="ignore").drop_duplicates().astype(str)
    shown |= _rows(cells, [""] * len(cells), offset) | {"factors": _factors(cells, ())}


def _rows(table: pd.DataFrame, keys: list[str], offset: int) -> dict[str, Any]:
    offset = offset if offset < len(table) else 0
    window = slice(offset, offset + ROWS_SHOWN)
    rows = table.iloc[window].to_numpy().tolist()
    return {"columns": list(table), "rows": rows, "keys": keys[window], "offset": offset, "total": len(table)}


def _factors(table: pd.DataFrame, others: Iterable[str]) -> dict[str, list[str]]:
    """The columns that may be the unit or a group, each with its first levels."""
    names = [name for name in table if not matching_columns(list(others), name)]
    return {name: sorted(set(table[name]) - {""}, key=natural_order)[:100] for name in names}


def picture(context: JobContext, file: str, reading: Reading) -> bytes:
    image = read_image(file_in(context.study_folder, file), reading)
    # Only the shape of a pixel matters here, and nobody may have said its size yet.
    return backdrop(replace(image, pixel_size=(1.0, 1.0, 1.0)), _PICTURE_PIXELS).jpeg
