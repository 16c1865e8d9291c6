"""Columns guessed from folders such as treatment/sex/animal/cell.swc."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from shollkit.io.columns import tidy_labels
from shollkit.phrases import listing

_NUMBERED = r"[\s_#-]*[a-z]?\d\w*"
_ANIMAL = rf"(animal|mouse|rat|fish|subject|pup){_NUMBERED}"
_ANIMAL_IN_NAME = re.compile(r"(?i)(?<![a-z])((?:animal|mouse|rat|fish|subject|m)[\s_#-]?\d+[a-z]?)(?![a-z])")
_PART_OF_AN_ANIMAL = re.compile(
    r"(?i)(?<![a-z])((slice|section|slide|image|img|field|fov|stack|roi|cell|neuron)[\s_#-]?\d|statistics|left|right)"
)
# These may be the unit, or lie above or below it. Only the user knows.
UNITS = ("culture", "prep", "dish", "plate", "well", "patient", "donor", "fly", "larva", "embryo", "organoid")
# What a level of folders holds, if all its names match.
_ALL_NAMES = {
    "sex": r"[mf]|(fe)?males?",
    "hemisphere": r"[lr]|left|right|(ipsi|contra)(lateral)?",
    "animal": rf"(.*[\s_-])?{_ANIMAL}.*",
    "litter": rf"litter{_NUMBERED}",
    "batch": rf"(batch|cohort|exp|experiment){_NUMBERED}",
    **{unit: rf"{unit}{_NUMBERED}" for unit in UNITS},
    "slice": rf"(slice|section|slide|coverslip){_NUMBERED}",
    "image": rf"(image|img|field|fov|stack|roi){_NUMBERED}",
    "cell_folder": rf"(cell|neuron){_NUMBERED}",
    "age": r"(p|e|div|day)[\s_-]?\d+(\.5)?|\d+[\s_-]?(d|days?|div|w|wks?|weeks?|mo|months?)",
    "region": r"ca[1-4]|dg|m?pfc|cortex|ctx|hippocampus|hpc|striatum|amygdala|bla|nac|cerebellum|(layer|l)[\s_]?[1-6]",
}
# What it holds, if any of its names has one of these words.
_ANY_WORD = {
    "genotype": r"wt|wild[\s_-]?type|c?ko|knock[\s_-]?out|het|hom|mutant|mut|tg",
    "treatment": r"saline|vehicle|veh|sham|placebo|(un)?treated|dmso|pbs|lps|drug",
    "condition": r"control|ctrl|ctl",
}
_NOT_COMPARED = {"animal", "litter", "batch", "slice", "image", "cell_folder", *UNITS}


# Folders such as images/ and traces/ sort files by their kind, and say nothing about the design.
FORMAT_FOLDER = re.compile(
    r"(?i)(raw[ _-]?)?(data|raw|images?|stacks?|originals?|tra(ces|cings?)|reconstructions?"
    r"|(swc|asc|tiff?|czi|nd2|png)s?)([ _-]?files)?"
)


def guessed_columns(paths: list[str], notes: list[str], *, from_names: bool = True) -> dict[str, pd.Series]:
    """What the folders of some paths, which have no suffixes, seem to say; and names such as WT_mouse3_cell1."""
    columns = _named_levels(_folder_levels(paths, notes), notes)
    if "animal" not in columns and from_names:
        columns |= _from_file_names(paths, columns, notes)
    if "animal" in columns:
        columns["animal"] = _distinct_animals(columns, notes)
    return {name: column for name, column in columns.items() if name != "cell_folder"}


def likely_group(columns: Iterable[str]) -> str | None:
    """Of the guessed columns, the one that seems to hold the groups."""
    return min((name for name in columns if name not in _NOT_COMPARED), key=_ALL_NAMES.__contains__, default=None)


def _folder_levels(files: list[str], notes: list[str]) -> list[pd.Series]:
    """The names at each level of folders that tells files apart. Files at an unusual depth get empty names."""
    codes, folders = pd.factorize(np.array([file.rpartition("/")[0] for file in files], object))
    paths = [[part for part in folder.split("/") if part and not FORMAT_FOLDER.fullmatch(part)] for folder in folders]
    depths = np.array([len(path) for path in paths])[codes]
    counts = np.bincount(depths)
    usual = int(np.flatnonzero(counts == counts.max())[-1])
    # A file further down, as in WT/mouse1/redo/, still lies in its animal's folder.
    known = {tuple(path) for path in paths if len(path) == usual}
    paths = [path[:usual] if tuple(path[:usual]) in known else path for path in paths]
    if odd := [files[row] for row in np.flatnonzero(np.array([len(path) != usual for path in paths])[codes])]:
        notes.append(f"{listing(odd, 3)} lie at another depth than the rest, so their folders were not read.")
    names = (np.array([path[index] if len(path) == usual else "" for path in paths], object) for index in range(usual))
    levels = (tidy_labels(pd.Series(level[codes], dtype=object)) for level in names)
    return [level for level in levels if len(set(level.unique()) - {""}) > 1]


def _named_levels(levels: list[pd.Series], notes: list[str]) -> dict[str, pd.Series]:
    names: list[str | None] = []
    for level in levels:
        name = meaning(level.unique())
        names.append(None if name in names or (name == "animal" and _names_parts(level)) else name)
    if not {"animal", *UNITS} & {*names} and (index := _animal_level(levels, names)) is not None:
        names[index] = "animal"
    columns: dict[str, pd.Series] = {}
    for number, (name, level) in enumerate(zip(names, levels, strict=True), 1):
        name = name or ("group" if not {"group", "animal", *_ANY_WORD} & {*columns} else f"folder{number}")
        columns[name] = level
        role = "put in the column" if name.startswith("folder") else "taken for the"
        notes.append(f"The folders {listing(level[level != ''].unique(), 3)} were {role} {name}.")
    return columns


def _names_parts(level: pd.Series) -> bool:
    """Whether folders are named like mouse1_slice2 or AL40_Statistics, so that one animal may have several."""
    return any(_PART_OF_AN_ANIMAL.search(label) for label in level.unique())


def meaning(distinct: Iterable[str]) -> str | None:
    """What some labels seem to be, such as "genotype" or "sex"."""
    labels = [label.casefold() for label in distinct if label]
    for name, pattern in _ALL_NAMES.items():
        if all(re.fullmatch(pattern, label) for label in labels):
            return name
    # A few names are groups; many that hold such a word are animals, such as WT_1 to WT_6.
    numbered = len({re.sub(r"\d+", "", label) for label in labels}) <= len(labels) / 2
    for name, pattern in _ANY_WORD.items():
        if not numbered and any(re.search(rf"(?<![a-z])(\dx)?({pattern})(?![a-z])", label) for label in labels):
            return name
    return None


def _animal_level(levels: list[pd.Series], names: list[str | None]) -> int | None:
    """The first level below the groups whose folders belong to one group each, or else are numbered."""
    for index in range(1, len(levels)):
        if names[index] is not None or not {*names[:index]} - _NOT_COMPARED:
            continue
        rows = pd.concat(levels[: index + 1], axis=1)[levels[index] != ""].drop_duplicates()
        labels, parents = rows.iloc[:, -1], len(rows.iloc[:, :-1].drop_duplicates())
        # A folder for each file is as likely a cell's or an image's.
        is_own = labels.is_unique and len(labels) < len(levels[index]) and not _names_parts(labels)
        if len(rows) > parents and (is_own or labels.str.fullmatch(r"(?i)[amfr]?[\s_#-]?\d+").all()):
            return index
    if len(levels) and names[0] is None and levels[0].str.fullmatch(r"(?i)([am][\s_-]?\d+)?").all():
        return 0
    return None


def _from_file_names(files: list[str], known: dict[str, pd.Series], notes: list[str]) -> dict[str, pd.Series]:
    """The animal and the group, from names such as WT_mouse3_cell1.swc."""
    if not _ANIMAL_IN_NAME.search(files[0].rpartition("/")[2]):
        return {}
    stems = pd.Series([file.rpartition("/")[2] for file in files], dtype=object)
    animal = stems.str.extract(_ANIMAL_IN_NAME)[0]
    columns = {}
    if animal.notna().all() and animal.nunique() > 1:
        columns["animal"] = tidy_labels(animal)
        first_word = tidy_labels(stems.str.extract(r"^([^\s_]+)[\s_]")[0].fillna(""))
        if (
            not known.keys() - _NOT_COMPARED
            and (name := meaning(first_word.unique())) in _ANY_WORD
            and first_word.all()
        ):
            columns = {str(name): first_word, **columns}
    for name, labels in columns.items():
        notes.append(f"The parts {listing(labels.unique(), 3)} of the file names were taken for the {name}.")
    return columns


def _distinct_animals(columns: dict[str, pd.Series], notes: list[str]) -> pd.Series:
    """No animal has two genotypes or sexes, so its name under both means two animals. Treatments are left open."""
    animal = columns["animal"]
    outer = list(columns)[: list(columns).index("animal")]
    for name in reversed([name for name in outer if name in ("genotype", "sex", "litter")]):
        if (columns[name].groupby(animal).nunique() > 1).any():
            animal = (columns[name] + " " + animal).where(animal != "", "")
            notes.append(f"Animal names repeat across the {name} folders, so the {name} was put in front of them.")
    return animal
