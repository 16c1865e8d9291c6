"""Writing a draft, and drafting again with further answers, without losing what anyone has typed."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from shollkit.errors import InputError
from shollkit.io.atomic import write_atomically
from shollkit.io.sample_sheet import read_sheet, sheet_text
from shollkit.io.study_files import SETTINGS_FILE, SHEET_NAME
from shollkit.settings.reading import Reading
from shollkit.study.config import first_settings_toml, read_settings, write_settings
from shollkit.study.draft.answers import Answers, overlaid, quoted
from shollkit.study.draft.drafting import Draft, draft_study
from shollkit.study.source import require_inside
from shollkit.study.survey import Survey

# The answers so far, and the hashes of the files as they were drafted. Without it, they count as edited.
_RECORD = ".shollkit-draft.json"
_DESIGN = ("animal", "group", "reference", "within")


def redraft(survey: Survey, answers: Answers, *, count_cells: bool = False) -> Draft:
    """`draft_study`, carrying on from what the folder has.

    A sheet that nobody has edited is drafted anew, with the earlier answers too. An edited one only gains columns.
    """
    if (folder := survey.folder) is None:
        return draft_study(survey, answers)
    record, sheet = _record(folder), None
    settings = read_settings(folder / SETTINGS_FILE) if _is_edited(folder / SETTINGS_FILE, record) else None
    if _is_edited(folder / SHEET_NAME, record):
        if answers == Answers():
            raise InputError(
                f"{folder / SHEET_NAME} is there already, and is not a mere draft. Add to it with options such as "
                f"--labels or --group, move it away to draft a new one, or type: shollkit run {quoted(folder)}"
            )
        if settings is None and (folder / SETTINGS_FILE).exists():
            settings = read_settings(folder / SETTINGS_FILE)
        named = answers.over(settings).design.columns if settings else answers.animal
        sheet = read_sheet(folder / SHEET_NAME, named).table
    elif (folder / SHEET_NAME).exists():
        answers = _with_earlier(answers, record, folder, has_own_settings=settings is not None)
        require_inside(survey.confined_to, *filter(None, [answers.labels]))
    return draft_study(survey, answers, sheet=sheet, settings=settings, count_cells=count_cells)


def write_draft(draft: Draft, folder: str | Path) -> list[Path]:
    """Write a draft's cells.csv and study.toml, and return those that changed.

    An edited study.toml keeps its comments and other settings. An edited cells.csv is replaced only by a draft that
    was built on it, and a copy of it is kept.
    """
    folder = Path(folder)
    sheet, toml, record = folder / SHEET_NAME, folder / SETTINGS_FILE, _record(folder)
    before = {path: path.read_bytes() if path.exists() else None for path in (sheet, toml)}
    ours = [path for path in before if not _is_edited(path, record)]
    if sheet in ours:
        write_atomically(sheet, sheet_text(draft.table))
    elif not draft.adds_to_sheet:
        raise InputError(f"{sheet} is there already; edit it, or move it away to draft a new one")
    elif sheet_text(read_sheet(sheet, draft.settings.design.columns).table) != sheet_text(draft.table):
        write_atomically(folder / f"{SHEET_NAME}.{_digest(sheet)[:8]}.bak", sheet.read_bytes())
        write_atomically(sheet, sheet_text(draft.table))
    if toml in ours and not (draft.adds_to_sheet and toml.exists()):
        write_atomically(toml, first_settings_toml(draft.settings))
    else:
        write_settings(draft.settings, toml)
    answers = draft.answers
    given = {name: getattr(answers, name) for name in ("names", "only", "step", "project", *_DESIGN)}
    given |= {"labels": answers.labels and str(answers.labels.absolute()), "reading": vars(answers.reading)}
    write_atomically(folder / _RECORD, json.dumps({"answers": given, **{path.name: _digest(path) for path in ours}}))
    return [path for path, content in before.items() if path.read_bytes() != content]


def _with_earlier(answers: Answers, record: dict[str, Any], folder: Path, *, has_own_settings: bool) -> Answers:
    try:
        given = record["answers"]
        earlier = Answers(**{**given, "reading": Reading(**given["reading"])})
    except (KeyError, TypeError, ValueError):
        return answers
    if earlier.labels and not earlier.labels.exists():  # the study has been moved, perhaps with its sheet
        earlier = replace(earlier, labels=folder / earlier.labels.name)
    # Another pattern or sheet has other columns, and an edited study.toml has the last word on settings.
    stale = has_own_settings or any(
        getattr(answers, name) and getattr(earlier, name) not in (None, getattr(answers, name))
        for name in ("names", "labels")
    )
    kept = ("names", "only", "labels", *(() if stale else (*_DESIGN, "step", "project")))
    merged = {name: getattr(answers, name) or getattr(earlier, name) for name in kept}
    if answers.group and not answers.reference:
        merged.pop("reference", None)
    if has_own_settings:
        own = vars(read_settings(folder / SETTINGS_FILE).reading)
        earlier = replace(earlier, reading=replace(earlier.reading, **{key: None for key in own if own[key]}))
    return replace(answers, **merged, reading=overlaid(earlier.reading, answers.reading))


def _record(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / _RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _is_edited(path: Path, record: dict[str, Any]) -> bool:
    return path.exists() and record.get(path.name) != _digest(path)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
