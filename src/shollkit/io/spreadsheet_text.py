"""Keeping text from running as a formula when a CSV file is opened in a spreadsheet."""

import re

# After any apostrophes of its own. A sign that is alone, before "/" (the genotypes +/+ and -/-) or part of a plain
# number cannot begin a formula, so those labels stay as they are.
_FORMULA = re.compile(r"'*\s*(?:[=@]|[+-](?!/|[+-]*$|\d+(?:\.\d*)?$))|'*[\t\r]")


def guarded(text: str) -> str:
    """The text, with an apostrophe in front if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """Undo `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
