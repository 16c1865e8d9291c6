"""A sample sheet and settings from a folder's files and the user's answers so far."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import matching_columns, names_people, plain_name, tidy_labels, usual_columns
from shollkit.io.exclusions import exclusions
from shollkit.io.formats import kind_by_name, without_suffix
from shollkit.io.label_sheet import LabelSheet
from shollkit.io.name_patterns import NamePattern
from shollkit.io.sample_sheet import SETTING_COLUMNS
from shollkit.phrases import listing
from shollkit.settings.rings import Rings
from shollkit.settings.study import Settings
from shollkit.study.draft.answers import Answers, Question
from shollkit.study.draft.design import design_questions, label_columns, settled_design, with_images_as_level
from shollkit.study.draft.files import chosen_files, passed_over_notes, unreadable_notes
from shollkit.study.draft.folders import guessed_columns, likely_group
from shollkit.study.draft.images import ImageKind, Looked, look_at_images
from shollkit.study.draft.proposal import proposed_pattern
from shollkit.study.sheet import with_people_as_unit
from shollkit.study.survey import Survey, spread

_NAMES_LOOKED_AT = 2_000
_GROUP_NAMES = {"group", "genotype", "treatment", "condition", "drug", "diagnosis", "diet"}
_MOST_PLAIN_GROUPS = 3
_NO_PLACE = "it lies outside the folders of the design"
_NO_MATCH = "its name does not match the pattern"


@dataclass
class Draft:
    """A study as it would be written. Files are paths relative to the folder."""

    table: pd.DataFrame  # the sample sheet, all text
    settings: Settings
    answers: Answers
    adds_to_sheet: bool = False  # it was built on a sheet that was there
    names: str | None = None  # the pattern that the columns came from
    proposed_names: str | None = None
    unmatched_files: list[str] = field(default_factory=list)
    unlabelled: list[str] = field(default_factory=list)  # the animals that the sheet of labels lacks
    unused_labels: list[str] = field(default_factory=list)  # its rows that match no file
    unreadable: dict[str, str] = field(default_factory=dict)  # what to do about each
    passed_over: dict[str, str] = field(default_factory=dict)  # why
    images: list[ImageKind] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was guessed, and from what
    questions: list[Question] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        """Those that may be the unit or a group."""
        return label_columns(self.table)

    @property
    def ready(self) -> bool:
        return not any(question.blocking for question in self.questions)

    def left_out(self) -> list[str]:
        """Sentences on the files that give no cells."""
        return unreadable_notes(self.unreadable) + passed_over_notes(self.passed_over)

    def as_json(self, rows: int = 50) -> dict[str, Any]:
        """The draft as plain values, with the first rows of its table."""
        lists = ("unmatched_files", "unlabelled", "unused_labels", "unreadable", "passed_over", "notes")
        return {
            **{name: getattr(self, name) for name in ("names", "proposed_names", "columns", "ready", *lists)},
            "table": {
                "columns": list(self.table),
                "rows": self.table.head(rows).to_numpy().tolist(),
                "total": len(self.table),
            },
            "settings": {name: asdict(getattr(self.settings, name)) for name in ("design", "reading", "rings")},
            "images": [asdict(kind) for kind in self.images],
            "questions": [asdict(question) for question in self.questions],
        }


def draft_study(
    survey: Survey,
    answers: Answers | None = None,
    *,
    sheet: pd.DataFrame | None = None,
    settings: Settings | None = None,
    count_cells: bool = False,
) -> Draft:
    """Draft a study. Nothing is written, and a second call with the same survey is quick.

    Parameters
    ----------
    survey : Survey
        The folder's files, from `survey_folder`.
    answers : Answers, optional
        What the user has said so far. The draft's `questions` ask for the rest.
    sheet : DataFrame, optional
        A sample sheet to add columns to, in place of a new one. What is filled in there stays.
    settings : Settings, optional
        Settings to start from.
    count_cells : bool
        Trace a few images, to propose the image as a level if they hold several cells.

    Raises
    ------
    InputError
        If there are no files, or an answer cannot be used.
    """
    answers = answers or Answers()
    pattern = NamePattern(answers.names) if answers.names else None
    chosen = chosen_files(survey, answers.only or _suffix_in(pattern))
    files = chosen.files if sheet is None else list(dict.fromkeys(sheet["file"]))
    start = answers.over(settings or Settings(rings=Rings(step="auto")))
    looked = look_at_images(survey, files, start.reading, project=start.rings.project)
    table, paths = _rows(files, looked) if sheet is None else _own_rows(sheet, looked)
    draft = Draft(table, replace(start, reading=looked.reading), answers, sheet is not None, images=looked.kinds)
    draft.unreadable = chosen.unreadable | looked.damaged
    if sheet is None:
        draft.passed_over, draft.notes, draft.questions = chosen.passed_over, chosen.notes, chosen.questions
    # A sheet that someone has edited may answer these row by row.
    answered = {"time" if name == "frame" else name for name in (() if sheet is None else sheet)}
    draft.questions += [question for question in looked.questions if question.option not in answered]

    draft.proposed_names = proposed_pattern([path.rpartition("/")[2] for path in spread(paths, _NAMES_LOOKED_AT)])
    labels = LabelSheet(answers.labels, _named(answers)) if answers.labels else None
    group = _add_columns(draft, paths, pattern, labels) if sheet is None else None
    # A column of patients is the unit if the user named it, and not if it was guessed.
    guessed = set(draft.table if sheet is None else ()) - {"animal", *(pattern.columns if pattern else ())}
    if pattern:
        _add_pattern(draft, paths, pattern, replacing=sheet is None)
    if labels:
        _add_labels(draft, labels)
    group = _named_like_a_group(draft.table, pattern, labels) or group
    design = with_people_as_unit(draft.settings.design, draft.table.drop(columns=list(guessed)))
    draft.table, design = settled_design(draft.table, design, answers, group, is_new=settings is None)
    draft.settings = replace(draft.settings, design=design)
    _exclude_unplaced(draft, has_labels=labels is not None)
    draft.questions += design_questions(draft.table, design)
    if count_cells and draft.ready and design.factors and not design.below:
        draft.table, draft.settings = with_images_as_level(survey, draft.table, draft.settings, draft.notes)
    return draft


def _named(answers: Answers) -> tuple[str, ...]:
    return (*(answers.animal or ("animal",)), *answers.group, *answers.within)


def _named_like_a_group(table: pd.DataFrame, pattern: NamePattern | None, labels: LabelSheet | None) -> str | None:
    """Of the columns that the user named, the only one with a name such as genotype and more than one level."""
    own = {plain_name(name) for source in (pattern, labels) if source for name in source.columns} & _GROUP_NAMES
    names = [name for name in table if plain_name(name) in own and len(set(table[name]) - {""}) > 1]
    return names[0] if len(names) == 1 else None


def _suffix_in(pattern: NamePattern | None) -> str | None:
    """A pattern that ends in .csv asks for such files."""
    return pattern.text[len(without_suffix(pattern.text)) :] if pattern and kind_by_name(pattern.text) else None


def _rows(files: list[str], looked: Looked) -> tuple[pd.DataFrame, list[str]]:
    """A row per file or series, and the path that each one's labels are read from."""
    keys = [(file, 0) for file in files]
    if looked.series:
        keys = [(file, n) for file in files for n in range(file in looked.series, len(looked.series.get(file, ())) + 1)]
    columns = {"file": [file for file, _ in keys]}
    paths = [without_suffix(file) for file in columns["file"]]
    if looked.series:
        names = [(looked.series[file][n - 1] or f"series {n}").replace("/", " ") if n else "" for file, n in keys]
        columns["series"] = [str(number or "") for _, number in keys]
        stems = [path.rpartition("/")[2] for path in paths]
        columns["cell"] = [f"{stem} {name}".strip() for stem, name in zip(stems, names, strict=True)]
        columns["series_name"] = names
    columns |= {name: [entries.get(key, "") for key in keys] for name, entries in looked.entries.items()}
    return pd.DataFrame(columns, dtype=object), paths


def _own_rows(sheet: pd.DataFrame, looked: Looked) -> tuple[pd.DataFrame, list[str]]:
    if looked.series and "series" not in sheet:
        raise InputError("a row for each series needs a new sample sheet; move cells.csv away, and try again")
    table = sheet.astype(object).reset_index(drop=True)
    for name, entries in looked.entries.items():
        by_file = {file: entry for (file, _), entry in entries.items()}
        _fill(table, name, [by_file.get(file, "") for file in table["file"]])
    return table, [without_suffix(file) for file in table["file"]]


def _fill(table: pd.DataFrame, name: str, entries: Any) -> None:
    entries = np.asarray(entries, object)
    table[name] = pd.Series(
        np.where(table[name] != "", table[name], entries) if name in table else entries, dtype=object
    )


def _add_columns(draft: Draft, paths: list[str], pattern: NamePattern | None, labels: LabelSheet | None) -> str | None:
    """The columns that folders and names suggest, and the one among them that seems to hold the groups."""
    own = [*(pattern.columns if pattern else ()), *(labels.columns if labels else ())]
    if pattern and (depth := pattern.depth - ("series_name" in draft.table)) > 0:  # it reads those folders itself
        paths = [path.rsplit("/", depth)[0] if path.count("/") >= depth else "" for path in paths]
    columns = guessed_columns(paths, draft.notes, from_names=pattern is None)
    group = likely_group(columns)
    # Folders such as WT_1 to KO_6 are no groups: their names have parts, as files' names may.
    parents = (path.split("/")[-2] for path in spread(paths, _NAMES_LOOKED_AT) if "/" in path)
    lowest = next(reversed(columns), "") if "animal" not in columns else ""
    are_many = lowest == "group" and columns["group"].nunique() > _MOST_PLAIN_GROUPS
    has_parts = are_many or (lowest.startswith("folder") and not draft.proposed_names)
    if folders := has_parts and proposed_pattern(list(parents)):
        draft.proposed_names = f"{folders}/*"
    if "group" in columns and (matching_columns(own, "group") or (are_many and folders)):
        columns["folder"], group = columns.pop("group"), None
        draft.notes[:] = [note.replace("taken for the group.", "put in the column folder.") for note in draft.notes]
    for name, column in columns.items():
        draft.table[name] = column
    lacking = [name for name in _named(draft.answers) if not matching_columns([*columns, *own], name)]
    if pattern is None and draft.proposed_names and (lacking or not (columns if labels else group)):
        proposal = NamePattern(draft.proposed_names)
        split = proposal.split(_tails(paths, proposal))
        draft.names = proposal.text
        draft.unmatched_files = draft.table["file"][~np.array(split.matched)].tolist()
        for name, entries in split.columns.items():
            column = tidy_labels(pd.Series(entries, dtype=object))
            if name not in ("cell", *columns) and not any(map(column.equals, columns.values())):
                draft.table[name] = column
    return group


def _tails(paths: list[str], pattern: NamePattern) -> list[str]:
    """As much of each path as the pattern speaks of."""
    suffix = _suffix_in(pattern) or ""
    return ["/".join(path.rsplit("/", pattern.depth + 1)[-pattern.depth - 1 :]) + suffix for path in paths]


def _add_pattern(draft: Draft, paths: list[str], pattern: NamePattern, *, replacing: bool) -> None:
    for name in pattern.columns:
        if name != "pixel_size" and plain_name(name) in map(plain_name, SETTING_COLUMNS):
            raise InputError(f"{{{name}}} would be a setting of the sample sheet; give that part another name")
    if pattern.depth and "series_name" in draft.table:  # a series lies in its file as a file does in its folder
        paths = [
            f"{path}/{name}" if name else path for path, name in zip(paths, draft.table["series_name"], strict=True)
        ]
    tails = _tails(paths, pattern)
    split = pattern.split(tails)
    if not any(split.matched):
        proposal = f'; this one fits: --names "{draft.proposed_names}"' if draft.proposed_names else ""
        raise InputError(f"the pattern matches none of the names, such as {listing(spread(tails, 2))}{proposal}")
    draft.names = pattern.text
    draft.unmatched_files = draft.table["file"][~np.array(split.matched)].tolist()
    if split.doubtful:
        draft.notes.append(f"{listing(split.doubtful)} fit the pattern in more than one way. Check their rows.")
    animal = [] if draft.answers.animal or "animal" in pattern.columns else usual_columns(pattern.columns, "animal")
    for name, entries in split.columns.items():
        name = "animal" if animal == [name] and name not in draft.answers.group and not names_people(name) else name
        name = next(iter(matching_columns(list(draft.table), name)), name)
        column = tidy_labels(pd.Series(entries, dtype=object))
        if replacing:
            draft.notes[:] = [note for note in draft.notes if not note.endswith(f"taken for the {name}.")]
            draft.table[name] = column
        else:
            _fill(draft.table, name, column)


def _add_labels(draft: Draft, labels: LabelSheet) -> None:
    is_matched = ~draft.table["file"].isin(draft.unmatched_files if draft.answers.names else ())
    used = is_matched & np.array([reason is None for reason in exclusions(draft.table)])
    joined = labels.join(draft.table, needed=used.to_numpy())
    draft.table, draft.unlabelled, draft.unused_labels = joined.table, joined.unlabelled, joined.unused
    draft.notes += joined.notes
    if joined.unlabelled:
        draft.questions.append(Question("labels", joined.mismatch(labels.name)))


def _exclude_unplaced(draft: Draft, *, has_labels: bool) -> None:
    """Files whose names or folders give them no place in the design stay on the sheet as excluded, and in view."""
    table, design = draft.table, draft.settings.design
    unmatched = table["file"].isin(draft.unmatched_files)
    rows = unmatched & bool(draft.answers.names)
    if design.factors:
        needed = [name for name in design.columns if name in table and (table[name] != "").any()]
        # What a sheet lacks is for the user to fill in.
        rows = (table[needed] == "").any(axis=1) & (rows if has_labels or draft.adds_to_sheet else True)
    if rows.any():
        _fill(table, "exclude", np.where(rows, np.where(unmatched, _NO_MATCH, _NO_PLACE), ""))
        draft.notes.append(f"With no place in the design, these will be left out: {listing(table['file'][rows])}.")
