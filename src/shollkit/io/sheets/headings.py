"""What the rows of headings above a column per cell stand for."""

import math
import re
from itertools import combinations, pairwise

import pandas as pd

from shollkit.io.columns import is_summary, matching_columns, usual_columns
from shollkit.phrases import listing
from shollkit.settings.tables import TableLayout

_ANIMAL_NAME = re.compile(r"(?i)(animal|mouse|rat|fish|subject)[\s_#-]*\w+")
_MOST_WORDS = 8


def heading_labels(above: pd.DataFrame, radius_column: int, layout: TableLayout) -> tuple[pd.DataFrame, list[str]]:
    """A row of labels for each column of counts, indexed by that column, and a note on how they were named."""
    columns = above.columns[radius_column + 1 :]
    named: dict[str, pd.Series] = {}
    unnamed: list[str] = []
    starts = pd.Series(False, columns)  # where a heading further up begins
    derived = pd.Series(False, columns)
    for line, row in above.iterrows():
        texts = row[columns]
        name = next((text for text in row.iloc[radius_column::-1] if text), "").rstrip(":")
        if name and (name.casefold() == "x" or name == layout.radius or usual_columns([name], "radius")):
            name = ""
        filled = texts[texts != ""]
        if filled.empty or (not name and filled.nunique() == 1 and len(columns) > 1):
            continue  # a title, or "Intersections" over every column
        # A heading holds for the empty cells to its right, as far as the heading above it reaches.
        labels = texts.where((texts != "") | starts).ffill().fillna("")
        starts |= labels != labels.shift()
        derived |= labels.map(is_summary) & (labels != "SD")  # SD alone may be a rat strain
        if not name or name in named:
            name = f"row {line}"
            unnamed.append(name)
        named[name] = labels
    labels = pd.DataFrame(named, columns, dtype=object)[~derived]
    if len(named) and (last := labels.iloc[:, -1]).isin(["SD", "N", "n"]).any() and derived.any():
        labels = labels[~last.isin(["SD", "N", "n"])]
    roles = _roles(labels, [name for name in unnamed if name not in layout.named], layout)
    notes = [f"The headings in {row} ({listing(labels[row].unique(), 3)}) were read as {roles[row]}." for row in roles]
    if left_out := len(columns) - len(labels):
        notes.append(f"{left_out} columns of means, totals or errors were left out.")
    labels = labels.rename(columns=roles)
    missing = [name for name in layout.group if not matching_columns(list(labels), name)]
    lowest = next((name for name in reversed(roles.values()) if name in layout.group), None)
    if lowest and (factors := _crossed(labels[lowest], len(missing) + 1 if missing else 2)):
        levels = [listing(dict.fromkeys(factor), 4) for factor in factors]
        if missing:
            names = [lowest, *missing]
            labels = labels.assign(**dict(zip(names, factors, strict=True)))
            notes = [note for note in notes if not note.endswith(f" {lowest}.")]
            notes += [
                f"The words {words} in the headings were read as {name}."
                for name, words in zip(names, levels, strict=True)
            ]
        else:
            notes.append(f"The headings cross {' with '.join(levels)}. To test both factors, give --group twice.")
    return labels, notes


def _crossed(headings: pd.Series, count: int) -> list[list[str]] | None:
    """Headings such as "WT saline" as so many factors, if just one way of cutting them gives every combination."""
    words = {heading: re.split(r"[\s_,;:]+", heading.strip()) for heading in headings.unique()}
    while len({own[0] for own in words.values()}) == 1 and min(map(len, words.values())) > count:
        words = {heading: own[1:] for heading, own in words.items()}  # such as the area's name in front of each
    shortest, ways = min(map(len, words.values())), []
    if shortest > _MOST_WORDS:
        return None
    # Cuts are counted from the start or from the end, as one factor's levels may have more words than another's.
    for cuts in combinations([*range(1, shortest), *range(1 - shortest, 0)], count - 1):
        parts = {
            heading: [" ".join(own[start:stop]) for start, stop in pairwise([0, *cuts, None])]
            for heading, own in words.items()
        }
        sizes = [len(set(factor)) for factor in zip(*parts.values(), strict=True)]
        if min(sizes) > 1 and math.prod(sizes) == len(parts) and all(map(all, parts.values())) and parts not in ways:
            ways.append(parts)
    return [[ways[0][heading][at] for heading in headings] for at in range(count)] if len(ways) == 1 else None


def _roles(labels: pd.DataFrame, unnamed: list[str], layout: TableLayout) -> dict[str, str]:
    """From the top, unnamed rows hold the groups, then the animals, then the cells. A cell is never an animal."""
    known = {name.casefold() for name in labels}
    groups = [name for name in layout.group or ("group",) if name.casefold() not in known]
    roles = {}
    last = labels.columns[-1] if unnamed else None
    if last in unnamed and not labels.duplicated().any() and not usual_columns(labels, "cell"):
        above = [name for name in labels if name != last]
        names_animals = labels[last].map(_ANIMAL_NAME.fullmatch).notna().all() and len(above) <= len(groups)
        roles[unnamed.pop()] = "animal" if names_animals and not usual_columns(labels, "animal") else "cell"
    roles |= dict(zip(unnamed, groups, strict=False))
    rest = unnamed[len(groups) :]
    if len(rest) == 1 and not usual_columns([*labels, *roles.values()], "animal"):
        roles[rest[0]] = next((name for name in layout.animal if name not in (*layout.group, *labels)), "animal")
    return {row: roles[row] for row in labels if row in roles}
