"""Lists and numbers as they stand in a sentence."""

import re
from collections.abc import Iterable

_IDENTIFIERS = ("id", "no", "nr", "num", "number", "name", "code")
_PLURALS = (
    ("(m)ouse$", r"\1ice"),
    ("(fish|sheep|mice|drosophila|[^sui]s)$", r"\1"),
    ("(larva|pupa|cochlea)$", r"\1e"),
    ("(radi|hippocamp|nucle)us$", r"\1i"),
    ("(gangli)on$", r"\1a"),
    ("(?<![aeiou])y$", "ies"),
    ("(s|x|ch|sh)$", r"\1es"),
)


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names in quotes, for a message."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"'{str(name)[:120]}'" for name in names[:most]) + more


def joined(words: Iterable[str]) -> str:
    """Such as 'a, b and c'."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def plural(noun: str) -> str:
    """Of any unit that a column may name: mice, flies, larvae, dishes."""
    for ending, many in _PLURALS:
        if re.search(ending, noun, re.IGNORECASE):
            return re.sub(ending, many, noun, flags=re.IGNORECASE)
    return f"{noun}s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def one(noun: str) -> str:
    """Such as 'an organoid'."""
    return f"{'an' if re.match('(?!uni)[aeiou]', noun, re.IGNORECASE) else 'a'} {noun}"


def unit_noun(column: str) -> str:
    """What a column's values are called: 'Mouse_ID' holds mice. A column that is only an identifier holds animals."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", column))
    named = [word.lower() if word.istitle() else word for word in words if word.casefold() not in _IDENTIFIERS]
    return " ".join(named) or "animal"
