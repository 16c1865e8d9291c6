"""Column names and labels as people type them. This module imports neither numpy nor pandas."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from shollkit.errors import InputError
from shollkit.io.units import RADIUS_UNIT
from shollkit.phrases import listing

if TYPE_CHECKING:
    import pandas as pd

YES = {"yes", "y", "true", "t", "1", "1.0", "x", "ja", "wahr", "oui", "vrai"}
NO = {"no", "n", "false", "f", "0", "0.0", "nein", "falsch", "non", "faux"}

_ID = "(id|no|nr|num|number|name|code)?"
_UNIT = f"(in)?{RADIUS_UNIT}?"

# For each role, patterns of `plain_name`, from the surest to the least sure.
USUAL_NAMES = {
    "radius": (
        f"(sholl|shell|ring)?radi(us|i){_UNIT}",
        f"(radial|sholl)?dist(ance)?((from|to)(the)?(soma|cent(er|re)|cellbody))?{_UNIT}",
        f"r{_UNIT}|um|μm",
    ),
    "intersections": (
        "(filament)?(n|no|nr|num|number)?(of)?(sholl|dendritic)?(inters(ect(ion)?s?)?|crossings?)(count|number|n)?",
        "(sholl)?counts?",
        "y|n",
    ),
    "animal": (f"animals?{_ID}", f"(mouse|mice|rat|subject|fish|fly|larva|pup|monkey|donor|patient|individual){_ID}"),
    "cell": (
        f"cells?{_ID}",
        f"(neurone?|microglia|astrocyte|filament|tracing|reconstruction){_ID}",
        "id",
        f"(original)?(image|file){_ID}",
        "name|label",
    ),
    "file": ("file", "(file|image)(name|path)|path|files", "image(file)?|tracing|reconstruction|swc(file)?"),
}
_SUMMARY = re.compile(
    r"(?i)(grand |group )?(total|sum|mean|average|avg|median|sd|std?\.? ?dev|sem|s\.e\.m\.|std\.? error)s?:?"
)
# AA, Aa and aa are different genotypes.
_ALLELES = re.compile(r"(?i)([a-z])/?\1")


def plain_name(name: object) -> str:
    """A name without its case, spaces, punctuation or a unit in brackets."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    text = re.sub(rf"[(\[]\s*({RADIUS_UNIT}|#|n|counts?|sampled)\s*[)\]]", "", text)
    return re.sub(r"[\W_]+", "", text)


def find_column(columns: Iterable[str], wanted: str) -> str:
    """The column that the user means by `wanted`."""
    columns = list(columns)
    matches = matching_columns(columns, wanted)
    if len(matches) > 1:
        raise InputError(f"several columns could be '{wanted}': {listing(matches)}; rename or delete all but one")
    if not matches:
        raise InputError(f"there is no column '{wanted}'; the columns are {listing(columns, 20)}")
    return matches[0]


def matching_columns(columns: Sequence[str], wanted: str) -> list[str]:
    """The columns spelt as `wanted`, else those that differ from it only in case, spaces or punctuation."""
    for key in (str, label_key, plain_name):
        if key(wanted) and (matches := [column for column in columns if key(column) == key(wanted)]):
            return matches
    return []


def usual_columns(columns: Iterable[str], role: str) -> list[str]:
    """The columns with the surest of the usual names for a role, such as "Mouse ID" for "animal"."""
    names = [(column, plain_name(column)) for column in columns]
    for pattern in USUAL_NAMES[role]:
        if matches := [column for column, name in names if re.fullmatch(pattern, name)]:
            return [column for column, name in names if name == role] or matches
    return []


def usual_column(columns: Iterable[str], role: str) -> str | None:
    """The one column with a usual name for a role, if there is one."""
    matches = usual_columns(columns, role)
    if len(matches) > 1:
        raise InputError(f"{listing(matches)} could each hold the {role}; keep one, or name it with --{role}")
    return matches[0] if matches else None


def names_people(column: str) -> bool:
    """Whether a column such as "Patient ID" holds the units, which must then not be called animals."""
    return re.fullmatch(f"(donor|patient){_ID}", plain_name(column)) is not None


def is_summary(label: str) -> bool:
    """Whether a heading such as "Mean" or "Total" marks numbers worked out from the others."""
    return _SUMMARY.fullmatch(label) is not None


def tidy_spellings(labels: Sequence[str], counts: Sequence[int] | None = None) -> list[str]:
    """For each label, the commonest of the spellings that differ from it only in case or stray spaces."""
    used: Counter[str] = Counter()
    trimmed = [" ".join(unicodedata.normalize("NFC", label).split()) for label in labels]
    for index, spelling in enumerate(trimmed):
        used[spelling] += 1 if counts is None else int(counts[index])
    chosen: dict[str, str] = {}
    for spelling in sorted(used, key=lambda spelling: (-used[spelling], spelling)):
        chosen.setdefault(label_key(spelling), spelling)
    mixed = {spelling.casefold() for spelling in used if _ALLELES.fullmatch(spelling) and spelling[0] != spelling[-1]}
    return [spelling if spelling.casefold() in mixed else chosen[label_key(spelling)] for spelling in trimmed]


def tidy_labels(labels: "pd.Series") -> "pd.Series":
    """A column of labels as text, in which case and stray spaces make no new groups."""
    counts = labels.value_counts(sort=False)
    tidy = tidy_spellings([str(label) for label in counts.index], counts.tolist())
    return labels.map(dict(zip(counts.index, tidy, strict=True)))


def tidy_columns(table: "pd.DataFrame", names: Iterable[str]) -> list[str]:
    """Apply `tidy_labels` to columns in place, and say which spellings became one, in case they were two things."""
    notes = []
    for name in names:
        typed, table[name] = table[name], tidy_labels(table[name])
        if merged := list(typed[typed.notna() & (typed != table[name])].unique()):
            notes.append(f"In {name}, {listing(merged, 5)} counted as the same name in another letter case or spacing.")
    return notes


def label_key(label: object) -> str:
    """What the spellings of one label have in common."""
    text = " ".join(unicodedata.normalize("NFKC", str(label)).split()).casefold()
    return re.sub(r"(?<=[^\W\d])\.$", "", text)  # and a full stop after a word
