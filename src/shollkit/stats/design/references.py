"""The level of each factor that the others are compared with."""

import re
from collections.abc import Sequence

from shollkit.errors import InputError
from shollkit.phrases import listing

_CONTROL_WORDS = {
    *("control", "controls", "cntl", "cntrl", "con", "ctl", "ctr", "ctrl", "wildtype", "wt", "+/+"),
    *("baseline", "mock", "naive", "placebo", "sham", "untreated"),
    *("dmso", "pbs", "saline", "veh", "vehicle", "scr", "scramble", "scrambled"),
}


def references(levels: dict[str, list[str]], wanted: Sequence[str]) -> dict[str, str]:
    """Each factor's reference level: the one asked for, else one named like a control, else the first."""
    if not levels:
        return {}
    chosen = {factor: max(names, key=_likeness_to_control) for factor, names in levels.items()}
    for name in wanted:
        key = _key(name)
        found = [(f, x) for f, names in levels.items() for x in names if key in (_key(x), _key(f"{f}={x}"))]
        if not found:
            known = "; ".join(f"{factor} has {listing(names, 20)}" for factor, names in levels.items())
            raise InputError(f"the reference '{name}' is not a level of any factor: {known}")
        chosen.update(found)
    return chosen


def _key(text: str) -> str:
    return "".join(text.split()).casefold()


def _likeness_to_control(name: str) -> int:
    """2 for 'WT' or 'wild type', 1 for 'shCtrl' or '3xSaline', 0 for the rest."""
    if re.sub(r"[\s_-]", "", name).casefold() in _CONTROL_WORDS:
        return 2
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\+/\+", re.sub(r"(?i)wild[\s_-]?type", " wt ", name))
    return int(any(word.casefold() in _CONTROL_WORDS for word in words))
