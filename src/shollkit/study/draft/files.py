"""Which of a folder's files go on the sample sheet, so that each cell is there once."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import translate
from functools import lru_cache

from shollkit.errors import InputError
from shollkit.io.formats import IMAGE_SUFFIXES, RECONSTRUCTION_SUFFIXES, TABLE_SUFFIXES, without_suffix
from shollkit.phrases import listing
from shollkit.study.draft.answers import Question
from shollkit.study.draft.folders import FORMAT_FOLDER
from shollkit.study.survey import Survey, spread

_MOST_ALIKE_OPENED = 50
# Of one cell's files, the first in this order is used: a tracing, else the microscope's own file.
_PREFERRED = (*RECONSTRUCTION_SUFFIXES, *IMAGE_SUFFIXES, *TABLE_SUFFIXES)
_FIJI_PICTURE = re.compile(r"(?i)sholl[ _-]?(mask|profiles?|plot|log)[^/]*$")
_PROJECTION_OF = re.compile(r"(?:max|avg|sum|std|min|med)_(.+)")
_MADE_FROM = re.compile(
    r"(.+?)[ _.-]+"
    r"(?:(?:label|cp_)?masks?|labels?|skel(?:etons?)?|traced?|binary|seg(?:mented)?|thresh(?:old(?:ed)?)?|overlay|cells"
    r"|outlines?|max|mip|thumb(?:nail)?|preview)"
)
# As Fiji, Leica, Zeiss and MetaMorph name channels that are saved apart, and as people do. A bare c1 is often a cell.
_CHANNEL = re.compile(
    r"(?i)(?:^|(?<=max_))c\d-|(?<![a-z])ch(?:annel)?[ _-]?\d+|_c\d_org|(?<=_)w\d[a-z][^_]*"
    r"|(?<![a-z])(?:dapi|hoechst|merged?|composite)(?![a-z])"
)
_RESERVED = "a folder of this name is taken for shollkit's own; rename it if it holds cells"
_NUCLEI = re.compile(r"(?i)dapi|hoechst|merge|composite")


@dataclass
class Chosen:
    files: list[str]
    passed_over: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)


def chosen_files(survey: Survey, only: str | None) -> Chosen:
    """Images and reconstructions; exported counts only where there are none of those."""
    kinds, unreadable = survey.listing.kinds, survey.listing.unreadable
    if only:
        wanted = re.compile(translate("*" + only.replace("\\", "/").replace("[", "[[]") + "*"), re.IGNORECASE).match
        kinds = {file: kind for file, kind in kinds.items() if wanted(file)}
        unreadable = {file: way for file, way in unreadable.items() if wanted(file)}
    tables = [file for file, kind in kinds.items() if kind == "table"]
    chosen = Chosen([file for file, kind in kinds.items() if kind != "table"])
    chosen.passed_over = dict.fromkeys(survey.listing.skipped, _RESERVED)
    if not only:
        _drop(chosen, dict.fromkeys(_images(chosen, kinds, _FIJI_PICTURE), "a picture of Fiji's results"))
    if not chosen.files:
        chosen.files = tables
        if survey.folder:
            _drop(chosen, dict.fromkeys(_without_counts(survey, tables), "no Sholl intersections by radius"))
    elif survey.folder and (exports := [file for file in spread(tables, 7) if survey.holds_counts(file)]):
        suffix = exports[0][exports[0].rfind(".") :]
        chosen.notes.append(f"There are also counts, as in {exports[0]}. To use those instead, add: --only {suffix}")
    stems = _once_each(chosen, kinds)
    converted = stems if unreadable else set()
    chosen.unreadable = {file: way for file, way in unreadable.items() if _cell_key(file) not in converted}
    if not chosen.files:
        raise InputError(_why_none(survey, chosen, only))
    if stacks := [file for file in chosen.files if file in survey.listing.stacks]:
        chosen.notes.append(f"Each of the folders {listing(stacks, 3)} is listed as one stack.")
    _ask_about_channels(chosen, kinds)
    return chosen


def _without_counts(survey: Survey, tables: list[str]) -> list[str]:
    """Where a sample of the tables whose names end alike all hold counts, the rest are left for a run to check."""
    alike = defaultdict(list)
    for file in tables:
        alike[re.sub(r"\d+", "", file)[-12:]].append(file)
    mixed = (files for files in alike.values() if not all(map(survey.holds_counts, spread(files, _MOST_ALIKE_OPENED))))
    return [file for files in mixed for file in files if not survey.holds_counts(file)]


def _images(chosen: Chosen, kinds: dict[str, str], name: re.Pattern[str]) -> list[str]:
    return [file for file in chosen.files if kinds[file] == "image" and name.search(file.rpartition("/")[2])]


def _drop(chosen: Chosen, reasons: dict[str, str]) -> None:
    if reasons:
        chosen.passed_over |= reasons
        chosen.files = [file for file in chosen.files if file not in reasons]


def _cell_key(file: str) -> tuple[str, str]:
    folder, _, stem = without_suffix(file).rpartition("/")
    return _design_folder(folder), stem.casefold()


@lru_cache(maxsize=64)
def _design_folder(folder: str) -> str:
    return "/".join(part for part in folder.split("/") if not FORMAT_FOLDER.fullmatch(part))


def _once_each(chosen: Chosen, kinds: dict[str, str]) -> set[tuple[str, str]]:
    """Pass over a cell's other formats, and the masks and projections that were made from a listed image."""
    used: dict[tuple[str, str], str] = {}
    reasons = {}
    for file in chosen.files:
        other = used.setdefault(key := _cell_key(file), file)
        if other != file and _rank(other) != _rank(file):
            used[key], spare = sorted((other, file), key=_rank)
            reasons[spare] = "another file of the same name is listed instead"
    for (folder, stem), file in used.items():
        if kinds[file] != "image":
            continue
        origins = [made[1] for name in (_PROJECTION_OF, _MADE_FROM) if (made := name.fullmatch(stem))]
        if any((folder, name) in used for origin in origins for name in (origin, without_suffix(origin))):
            reasons[file] = "a mask or a projection of a file that is listed"
    _drop(chosen, reasons)
    return set(used)


def _rank(file: str) -> int:
    return next((rank for rank, suffix in enumerate(_PREFERRED) if file.lower().endswith(suffix)), len(_PREFERRED))


def _ask_about_channels(chosen: Chosen, kinds: dict[str, str]) -> None:
    """The channels of one field, saved as files of their own, would each be traced as if they were more cells."""
    marked = _images(chosen, kinds, _CHANNEL)
    fields: dict[tuple[str, str], list[str]] = defaultdict(list)
    for file in marked:
        folder, stem = _cell_key(file)
        fields[folder, _CHANNEL.sub("", stem)].append(file)
    together = next((files for files in fields.values() if len(files) > 1), None)
    if together is None and len(marked) < len(chosen.files):
        together = [file for file in marked if _NUCLEI.search(file.rpartition("/")[2])][:1]
        stem = without_suffix(together[0]) if together else ""
        before = _NUCLEI.split(stem)[0]
        together += [file for file in chosen.files if before and file.startswith(before) and file not in marked][:1]
    if together and len(together) > 1:
        start = next((at for at, own in enumerate(zip(*together, strict=False)) if len(set(own)) > 1), 0)
        start = max(together[0].rfind(mark, 0, start) for mark in "/_ -") + 1
        choices = tuple(dict.fromkeys(re.findall(r"^[^_ .-]*-?", file[start:])[0] for file in together))
        text = f"{listing(together, 3)} look like channels of one field. Say which files show the cells"
        chosen.questions.append(Question("only", text, choices))


def _why_none(survey: Survey, chosen: Chosen, only: str | None) -> str:
    problem = "no images, reconstructions or exported profiles were found in this folder"
    if only:
        problem += f" with '{only}' in their paths; change --only"
    problem = " ".join([f"{problem}.", *unreadable_notes(chosen.unreadable), *passed_over_notes(chosen.passed_over)])
    return f"{survey.folder}: {problem}" if survey.folder else problem


def unreadable_notes(ways: dict[str, str]) -> list[str]:
    return [f"{listing(files, 20)} cannot be read: {way}." for way, files in _by_reason(ways).items()]


def passed_over_notes(reasons: dict[str, str]) -> list[str]:
    return [f"Passed over {listing(files)}: {why}." for why, files in _by_reason(reasons).items()]


def _by_reason(reasons: dict[str, str]) -> dict[str, list[str]]:
    files = defaultdict(list)
    for file, reason in reasons.items():
        files[reason].append(file)
    return files
