"""A pattern proposed from the files' names. It names their parts, and never says which is the animal."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from shollkit.study.draft.folders import UNITS, meaning

_DATE = r"(?<!\d)(?:(?:19|20)\d\d[_.-]?[01]\d[_.-]?[0-3]\d|[0-3]\d[_.-][0-3]\d[_.-](?:19|20)\d\d)(?![^\W_])"
_SEPARATORS = ("_ -", "_ ", "_", " ", "-")
# A part that follows or begins with one of these words takes its name.
_NOUNS = {
    **dict.fromkeys(("cell", "neuron", "trace", "tracing", "filament", "roi"), "cell"),
    **dict.fromkeys(("image", "img", "field", "fov", "stack", "series", "pos"), "field"),
    **{word: word for word in (*UNITS, "slice", "section", "coverslip", "litter", "batch", "day", "dose", "line")},
}
_MOST_PARTS = 25
_USUAL = 0.6  # the share of the names that must be alike


def proposed_pattern(stems: Sequence[str]) -> str | None:
    """The pattern that fits most of some names, if any part of them could be a column of the design."""
    stems = [stem for stem in dict.fromkeys(stems) if not set(stem) & set("{}*")]
    layouts = [_commonest_layout(stems, separators) for separators in _SEPARATORS] if len(stems) > 1 else []
    rows = max(layouts, key=len, default=[])
    if len(rows) < _USUAL * len(stems):
        rows = _leading_parts(stems)
    if len(rows) < 2 or len(rows[0]) > 2 * _MOST_PARTS:
        return None
    rows = _with_numbers_apart(rows)
    pattern, taken, repeats = "", set[str](), False
    for at, parts in enumerate(zip(*rows, strict=True)):
        labels = list(dict.fromkeys(parts))
        is_date = all(re.fullmatch(_DATE, label) for label in labels)
        if not is_date and len({label.casefold() for label in labels}) == 1:
            pattern += labels[0]
            continue
        name = "date" if is_date else _name(labels, pattern)
        name = name if name and name not in taken else f"part{len(taken) + 1}"
        taken.add(name)
        repeats |= 1 < len(labels) < len(rows) or name in ("genotype", "treatment", "condition")
        runs_on = at + 1 < len(rows[0]) and rows[0][at + 1] == ""
        pattern += f"{{{name}{':l' * runs_on}}}"
    return pattern if repeats else None


def _commonest_layout(stems: Sequence[str], separators: str) -> list[list[str]]:
    """The names that have the commonest run of separators, each as its parts with the separators between them."""
    token = re.compile(rf"{_DATE}|[{separators}]+|[^{separators}]+")
    rows = [token.findall(stem) for stem in stems]
    layouts = [tuple(part if part[0] in separators else "" for part in row) for row in rows]
    counts = Counter(layout for layout in layouts if len(layout) > 1)
    usual = max(counts, key=lambda layout: (counts[layout], -len(layout)), default=None)
    return [row for row, layout in zip(rows, layouts, strict=True) if layout == usual]


def _leading_parts(stems: Sequence[str]) -> list[list[str]]:
    """Names of many lengths may still begin alike: those parts that few names differ in, and then the rest."""
    for separator in "_ -":
        rows = [row for stem in stems if len(row := stem.split(separator)) > 1 and all(row)]
        if len(rows) < max(_USUAL * len(stems), 1):
            continue
        shared = [3 * len(set(parts)) <= len(rows) for parts in zip(*(row[:-1] for row in rows), strict=False)]
        if count := [*shared, False].index(False):
            return [[*chain(*((part, separator) for part in row[:count])), separator.join(row[count:])] for row in rows]
    return []


def _with_numbers_apart(rows: list[list[str]]) -> list[list[str]]:
    """WT1 and KO2 hold a group and a number. An empty part stands where they meet."""
    columns: list[Sequence[str]] = []
    for parts in zip(*rows, strict=True):
        halves = [found.groups() for part in parts if (found := re.fullmatch(r"([^\W\d_]+)(\d\w*)", part))]
        words = {half[0] for half in halves}
        if len(halves) == len(parts) and len(words) > 1 and meaning(words) in ("genotype", "treatment", "condition"):
            columns += [[half[0] for half in halves], [""] * len(parts), [half[1] for half in halves]]
        else:
            columns.append(parts)
    return [list(row) for row in zip(*columns, strict=True)]


def _name(labels: list[str], before: str) -> str | None:
    words = {re.sub(r"\d.*", "", label).casefold() for label in labels}
    preceding = re.search(r"([^\W\d_]+)[_ -]+$", before)
    for word in (words.pop() if len(words) == 1 else "", preceding[1].casefold() if preceding else ""):
        if word in _NOUNS:
            return _NOUNS[word]
    name = meaning(labels)
    return None if name in ("animal", "cell_folder", "image") else name
