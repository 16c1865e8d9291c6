"""Numbers as spreadsheets in any country write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from shollkit.errors import InputError

MISSING = {"", "na", "nan", "n/a", "#n/a", "n.a.", "nd", "n.d.", "null", "none", "-", "--", "–", "—", ".", "<na>"}

_PLAIN = re.compile(r"(?a)[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"(?a)[-+]?[1-9]\d{0,2}(?P<mark>[., '])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark of the numbers that can be read in only one way, if they agree."""
    marks = set()
    for text in texts:
        if ("," in text or "." in text) and is_number(text) and not _is_ambiguous(text):
            last = max(".,", key=text.rfind)
            marks.add(last if text.count(last) == 1 else ".,".replace(last, ""))
    return marks.pop() if len(marks) == 1 else None


def is_number(text: str) -> bool:
    text = _ascii(text)
    return bool(_PLAIN.fullmatch(text) or _GROUPED.fullmatch(text))


def to_numbers(texts: pd.Series, decimal: str | None, what: str) -> np.ndarray:
    """A column of text as floats, NaN where a value is missing. Its index holds the rows' numbers, for messages.

    `decimal` is the sheet's decimal mark, or ";" where only its separator hints at decimal commas.
    """
    codes, distinct = pd.factorize(texts.to_numpy())
    decimal = decimal_mark(distinct) or decimal
    values = np.empty(len(distinct))
    for code, text in enumerate(distinct):
        try:
            values[code] = number(text, decimal)
        except InputError as error:
            raise InputError(f"row {texts.index[np.argmax(codes == code)]}: the {what} {error}") from None
    return values[codes]


def number(text: str, decimal: str | None) -> float:
    if text.casefold() in MISSING:
        return math.nan
    plain = _ascii(text)
    if not is_number(plain):
        raise InputError(f"'{text[:40]}' is not a number; correct it, or leave it empty")
    grouped = _GROUPED.fullmatch(plain)
    if grouped and not (_is_ambiguous(plain) and _is_decimal(plain, decimal)):
        plain = plain.replace(grouped["mark"], "")
    value = float(plain.replace(",", "."))
    if abs(value) > 1e100:
        raise InputError(f"'{text[:40]}' is too large; correct it")
    return value


def _ascii(text: str) -> str:
    """Typographic minus signs, spaces and apostrophes, and full-width digits, as plain ones; but not powers."""
    if text.isascii() or any(character.isdigit() != character.isdecimal() for character in text):
        return text
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("’", "'")


def _is_ambiguous(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text) and _GROUPED.fullmatch(text))


def _is_decimal(text: str, decimal: str | None) -> bool:
    """Whether the mark in a number such as 1,234 or 1.234 is a decimal mark."""
    if "." in text and decimal != ",":
        return True
    if "," in text and decimal is not None:
        return decimal != "."
    whole, fraction = re.split("[.,]", text)
    raise InputError(
        f"'{text}' could be {whole}{fraction} or {whole}.{fraction}0; save the table with one decimal mark "
        "and no separator for thousands"
    )
