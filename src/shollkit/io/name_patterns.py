"""Patterns such as "{treatment}_prep-{culture}_cell-{cell}", which split names into columns.

They read like the `parse` library's. Its matching backtracks, which takes hours on one long name that nearly fits a
pattern of many fields; here a field ends where the text after it first appears, so the time is linear.
"""

import re
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from shollkit.errors import InputError
from shollkit.io.columns import plain_name

_LONGEST, _MOST_FIELDS = 500, 30
_EXAMPLE = '"{genotype}_{animal}_cell{cell}"'
_TYPES = {"d": r"\d++", "l": r"[^\W\d_]++"}


@dataclass(frozen=True)
class Split:
    """Names as columns."""

    columns: dict[str, list[str]]  # "" where a name does not match
    matched: list[bool]
    doubtful: list[str]  # the names that fit in more than one way, with nothing to choose by


class NamePattern:
    """`{name}` is a column and `{}` is skipped. `{name:d}` takes digits, `{name:l}` letters, `{name:3}` so many."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._literals, self._fields = _pieces(text.strip().replace("\\", "/"))
        self.columns = [name for name, _ in self._fields if name]
        self.depth = sum(literal.count("/") for literal in self._literals)  # how many folders it reaches up
        self._forward = _expression(self._literals, self._fields)
        self._backward = _expression([literal[::-1] for literal in self._literals[::-1]], self._fields[::-1])

    def split(self, names: Sequence[str]) -> Split:
        """A name with more separators than the rest is split from whichever end makes its parts look like theirs."""
        found = {name: match.groups() for name in dict.fromkeys(names) if (match := self._forward.fullmatch(name))}
        separators = set("".join(self._literals[1:-1])) - set(string.ascii_letters)
        counts = {name: sum(map(name.count, separators)) for name in found}
        fewest, doubtful = min(counts.values(), default=0), []
        if odd := [name for name in found if counts[name] > fewest]:
            usual = {shape for name in found if counts[name] == fewest for shape in _shapes(found[name])}
            for name in odd:
                match = self._backward.fullmatch(name[::-1])
                other = tuple(part[::-1] for part in match.groups()[::-1]) if match else found[name]
                lead = len(usual & _shapes(other)) - len(usual & _shapes(found[name]))
                if lead > 0:
                    found[name] = other
                elif lead == 0 and other != found[name]:
                    doubtful.append(name)
        blank = ("",) * len(self._fields)
        rows = [found.get(name, blank) for name in names]
        columns = {name: [row[at].strip() for row in rows] for at, (name, _) in enumerate(self._fields) if name}
        return Split(columns, [name in found for name in names], doubtful)


def _pieces(text: str) -> tuple[list[str], list[tuple[str, str]]]:
    """The text before each field and after the last, and each field's name and type."""
    if len(text) > _LONGEST or text.count("{") > _MOST_FIELDS:
        raise InputError(f"a pattern may have {_LONGEST} characters and {_MOST_FIELDS} fields; shorten it")
    parts = re.split(r"\{([^{}]*)\}", text.replace("*", "{}"))
    literals = parts[::2]
    fields = [(name.strip(), kind.strip()) for name, _, kind in (part.partition(":") for part in parts[1::2])]
    if any(brace in literal for literal in literals for brace in "{}"):
        raise InputError(f"a brace of the pattern is not closed; write it like {_EXAMPLE}")
    names = Counter(plain_name(name) for name, _ in fields if name)
    if not names:
        raise InputError(f"the pattern names no column; put each one's name in braces, as in {_EXAMPLE}")
    if (most := names.most_common(1)[0])[1] > 1:
        raise InputError(f"the pattern has {{{most[0]}}} twice; give each part its own name, or write {{}} to skip one")
    for at, (name, kind) in enumerate(fields):
        if kind and kind not in _TYPES and not re.fullmatch(r"[1-9]\d?", kind):
            raise InputError(f"{{{name}:{kind}}} is not understood; write :d for digits, :l for letters, or a length")
        if at and not (literals[at] or kind or fields[at - 1][1]):
            raise InputError(
                f"nothing shows where {{{fields[at - 1][0]}}} ends and {{{name}}} begins; put the text between them, "
                "or write :d for digits, :l for letters or a length after a name, as in {sex:l}{animal:d}"
            )
    return literals, fields


def _expression(literals: list[str], fields: list[tuple[str, str]]) -> re.Pattern[str]:
    kinds = [kind for _, kind in fields]
    takes = [_TYPES.get(kind) or "[^/]" + (f"{{{kind}}}" if kind else "+?" if name else "*?") for name, kind in fields]
    expression = re.escape(literals[0])
    for at, (field, after) in enumerate(zip(takes, literals[1:], strict=True)):
        is_last = at == len(takes) - 1
        following = r"\Z" if is_last else f"(?={takes[at + 1]})" if kinds[at + 1] else ""
        expression += f"(?>({field}){re.escape(after)}{following})"
    return re.compile(expression, re.IGNORECASE)


def _shapes(parts: tuple[str, ...]) -> set[tuple[int, str]]:
    return {(at, re.sub(r"\d+", "0", part.casefold())) for at, part in enumerate(parts)}
