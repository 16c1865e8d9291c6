"""What the entries of an `exclude` column mean: keep the row, leave it out, or ask."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import NO, YES
from shollkit.io.sheets.numbers import MISSING

_KEEPING = (
    *("include", "included", "incl", "keep", "kept", "use", "used", "usable", "ok", "okay", "good", "fine", "great"),
    *("pass", "passed", "accept", "accepted", "valid", "retain", "retained", "gut", "behalten", "bon", "garder"),
)
_KEEP = rf"({'|'.join(_KEEPING)})"
_DROP = r"(exclude|excluded|excl|exclusion|drop|dropped|remove|removed|reject|rejected|omit|skip|discard)"
_NOT = r"(no|not|do not|don['’]?t|never)"
_DOUBT = r"\?|^[\W_]*$|\b(maybe|perhaps|unsure|check|checked|tbd|todo|pending|done)\b|^no[,;:.]"
_WITHOUT_REASON = "excluded in the sample sheet"


def row_excluded(row: Mapping[str, Any]) -> str | None:
    """Why a row is left out of the study, if it is. An `include` column says the same the other way round."""
    return _reason(str(row.get("exclude", ""))) or _not_included(str(row.get("include", "")))


def exclusions(table: pd.DataFrame) -> list[str | None]:
    """`row_excluded` for each row of a table."""
    reasons: list[str | None] = [None] * len(table)
    for name in (name for name in ("exclude", "include") if name in table):
        entries = table[name].tolist()
        meanings = {entry: row_excluded({name: entry}) for entry in dict.fromkeys(entries)}
        if name == "include" and "" in meanings and len(meanings) > 1 and not any(meanings.values()):
            raise InputError("the column include is empty in some rows and says yes in the rest; write no or yes there")
        reasons = [reason or meanings[entry] for entry, reason in zip(entries, reasons, strict=True)]
    return reasons


def _reason(entry: str) -> str | None:
    text = _plain(entry)
    if text in NO or text in MISSING or re.fullmatch(rf"in|{_KEEP}( it| cell)?|{_NOT} {_DROP}", text):
        return None
    if text in YES:
        return _WITHOUT_REASON
    if re.match(rf"({_DROP}|yes)\b(?!\?)", text):
        return entry.strip()
    approves = re.search(rf"\b{_KEEP}\b", text) and not re.search(rf"\b({_NOT}|cannot|can['’]t)\b.*\b{_KEEP}\b", text)
    misspelt = get_close_matches(text[:20], ("include", "included", "keep", "okay", "false"), cutoff=0.8)
    if approves or misspelt or re.search(rf"{_DOUBT}|\b{_NOT} {_DROP}", text):
        raise InputError(
            f"exclude is '{entry.strip()[:60]}', which could mean either; leave it empty to keep the cell, "
            "or write yes, or 'exclude:' and the reason"
        )
    return entry.strip()


def _not_included(entry: str) -> str | None:
    text = _plain(entry)
    if text in YES or text in MISSING or re.fullmatch(_KEEP, text):
        return None
    if text in NO or re.fullmatch(_DROP, text):
        return _WITHOUT_REASON
    raise InputError(f"include is '{entry.strip()[:60]}'; write yes or no")


def _plain(entry: str) -> str:
    text = " ".join(entry.casefold().split())[:500]
    return text if text in MISSING else re.sub(r"(?<=[a-z])[.!]+$", "", text.replace("o.k", "ok"))
