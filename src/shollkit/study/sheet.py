"""The settings that one row of a sample sheet gives for its file."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import names_people
from shollkit.io.sample_sheet import READING_COLUMNS
from shollkit.settings.design import Design
from shollkit.settings.reading import Reading

_NOT_GIVEN = {"", "na", "nan", "n/a", "none", "-"}
_LENGTHS = ("pixel_size", "scale", "shrinkage")


def row_reading(row: Mapping[str, Any], reading: Reading) -> Reading:
    """The study's settings for reading, with those that the row gives in their place."""
    own: dict[str, Any] = {name: text for column, name in READING_COLUMNS.items() if (text := _entry(row, column))}
    for name in own.keys() & _LENGTHS:
        own[name] = typed_numbers(own[name], name, decimal_comma=True)
    for name in own.keys() & {"channel", "nuclear_channel", "series"}:
        own[name] = re.sub(r"^(\d+)\.0$", r"\1", own[name])
    if "time" in own:
        if not re.fullmatch(r"\d{1,9}(\.0)?", own["time"]):
            raise InputError(f"the frame '{own['time']}' is not the number of a time point, from 1")
        own["time"] = int(float(own["time"]))
    return replace(reading, **own) if own else reading


def with_people_as_unit(design: Design, table: pd.DataFrame) -> Design:
    """A column of patients or donors stands in for `animal` under its own name, unless the table has other animals."""
    people = [name for name in table if names_people(name) and name not in design.columns]
    if design.animal != ("animal",) or len(people) != 1:
        return design
    if "animal" in table and not (table["animal"] == table[people[0]]).all():
        return design
    return replace(design, animal=people[0])


def row_center(row: Mapping[str, Any]) -> tuple[float, ...] | None:
    """The row's centre as x, y or x, y, z in µm, if it gives one."""
    if not (text := _entry(row, "center")):
        return None
    center = typed_numbers(text, "center", decimal_comma=False)
    if len(center) not in (2, 3):
        raise InputError(f"the center '{text}' is not x, y or x, y, z in µm; write it as 12.5 30 or 12.5 30 8")
    return center


def _entry(row: Mapping[str, Any], name: str) -> str:
    text = str(row.get(name, "")).strip()
    return "" if text.casefold() in _NOT_GIVEN else text


def typed_numbers(text: str, name: str, *, decimal_comma: bool) -> tuple[float, ...]:
    """Numbers between commas, spaces, semicolons or x. With `decimal_comma`, "0,5" alone is one number."""
    bare = re.sub(r"(?i)[()\[\]]|[uµμ]m(/(px|pixel))?|microns?", "", text).strip()
    parts = re.split(r",?\s*[;x×/]\s*|,?\s+", bare)
    if len(parts) == 1 and not (decimal_comma and re.fullmatch(r"\d+,\d+", bare)):
        parts = bare.split(",")
    elif len(parts) == 1 and re.fullmatch(r"([1-9]\d*),\1", bare):
        raise InputError(f"the {name} '{text}' could be one number or two; write it with a decimal point or a space")
    try:
        values = tuple(float(part.replace(",", ".")) for part in parts)
    except ValueError:
        values = (math.nan,)
    if not all(map(math.isfinite, values)):
        raise InputError(f"the {name} '{text}' is not made of numbers; write it as 0.5 or 0.5 0.5 2")
    return values
