"""The design of a drafted study: its unit and groups, and what is still to ask about them."""

from dataclasses import replace

import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import find_column, matching_columns
from shollkit.io.exclusions import exclusions
from shollkit.io.formats import kind_by_name, without_suffix
from shollkit.io.sample_sheet import SETTING_COLUMNS
from shollkit.phrases import listing
from shollkit.settings.design import Design
from shollkit.settings.study import Settings
from shollkit.study.draft.answers import Answers, Question
from shollkit.study.sheet import row_reading
from shollkit.study.source import Source
from shollkit.study.survey import Survey, spread

_FILES_COUNTED = 3
_LARGEST_COUNTED = 30_000_000  # bytes; tracing a larger image would keep the user waiting


def label_columns(table: pd.DataFrame) -> list[str]:
    """The columns that may be the unit or a group."""
    return [name for name in table if name not in (*SETTING_COLUMNS, "cell") and (table[name] != "").any()]


def each_file_an_animal(table: pd.DataFrame) -> pd.DataFrame:
    """What `--animal file` means, as where one cell was traced in each fly."""
    return table.assign(animal=table["file"].map(without_suffix))


def settled_design(
    table: pd.DataFrame, design: Design, answers: Answers, likely_group: str | None, *, is_new: bool
) -> tuple[pd.DataFrame, Design]:
    """The design in the table's spellings, and the table with the unit's column after the file's."""
    if answers.animal == ("file",):
        table, design = each_file_an_animal(table), replace(design, animal="animal")
        answers = replace(answers, animal=())
    if _is_by_column(table, design):
        return table.assign(animal=table.get("animal", "")), replace(design, group=design.group or likely_group or ())
    if answers.animal == ("animal",):
        answers = replace(answers, animal=())
    columns = [name for name in table if name != "file"]
    for name in (*answers.animal, *answers.group, *answers.within):
        if not matching_columns(columns, name):
            raise InputError(
                f"there is no column '{name}'; the columns are {listing(label_columns(table), 20) or 'none'}. "
                "Take it from the files' names with --names, or from a sheet with --labels"
            )

    def known(names: str | tuple[str, ...]) -> tuple[str, ...]:
        return tuple(find_column(columns, name) if matching_columns(columns, name) else name for name in names)

    design = replace(design, **{role: known(getattr(design, role)) for role in ("animal", "group", "within")})  # type: ignore[arg-type]
    if is_new and not design.group and likely_group in table and likely_group not in design.columns:
        design = replace(design, group=likely_group or ())
    if design.animal == ("animal",) and "animal" not in table:
        table = table.assign(animal="")
    elif "animal" in table and "animal" not in design.animal and not (table["animal"] != "").any():
        table = table.drop(columns="animal")
    if "image" in design.below and "image" not in table:  # as an earlier draft proposed
        table = table.assign(image=_image_names(table))
    first = ["file", *(name for name in design.animal if name in table)]
    last = [name for name in table if name in SETTING_COLUMNS and name != "file"]
    order = [*first, *(name for name in table if name not in (*first, *last)), *last]
    return (table[order] if is_new else table), design


def _is_by_column(table: pd.DataFrame, design: Design) -> bool:
    """Whether the files are tables in which each column is an animal."""
    return design.animal == ("column",) and "column" not in table and kind_by_name(table["file"].iloc[0]) == "table"


def design_questions(table: pd.DataFrame, design: Design) -> list[Question]:
    if _is_by_column(table, design):
        return []
    rows = table[[reason is None for reason in exclusions(table)]]
    columns = [name for name in label_columns(rows) if rows[name].nunique() > 1]
    questions = []
    if not all(name in rows and (rows[name] != "").any() for name in design.animal):
        text = "Nothing says which animal, culture or other unit each cell is from, and the tests count those"
        choices = (*(name for name in columns if name not in design.factors), "file")
        questions.append(Question("animal", text, choices, blocking=design.is_tested))
    if not design.is_tested:
        text = "With no groups, the cells are measured and nothing is tested. To compare groups, say where they are"
        choices = tuple(name for name in columns if name not in design.animal)
        return [*questions, Question("group", text, choices, blocking=False)]
    if not questions:
        from shollkit.stats.checks import check_sheet

        try:
            check_sheet(rows, design)
        except InputError as error:
            questions.append(Question("design", str(error)))
    return questions


def _image_names(table: pd.DataFrame) -> pd.Series:
    series = (" " + table["series"]).str.rstrip() if "series" in table else ""
    return table["file"].map(without_suffix) + series


def with_images_as_level(
    survey: Survey, table: pd.DataFrame, settings: Settings, notes: list[str]
) -> tuple[pd.DataFrame, Settings]:
    """Cells of one image share its staining and focus, so where files hold several, the image is a level."""
    design, used = settings.design, table[[reason is None for reason in exclusions(table)]]
    units = [name for name in design.animal if name in used]
    if survey.folder is None or "center" in table or not units or not used.duplicated(units).any():
        return table, settings
    rows = {row["file"]: row for row in used.iloc[:: len(used) // 50 + 1].to_dict("records")}
    small = [file for file in rows if 0 < Source(survey.folder / file, file).size() <= _LARGEST_COUNTED]
    for file in spread(small, _FILES_COUNTED):
        count = survey.cell_count(file, row_reading(rows[file], settings.reading))
        if isinstance(count, int) and count > 1:
            name = "field_of_view" if "image" in table else "image"
            notes.append(f'{file} holds {count} cells, so the image is a level of the design: below = "{name}".')
            return table.assign(**{name: _image_names(table)}), replace(settings, design=replace(design, below=name))
    return table, settings
