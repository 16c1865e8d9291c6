"""The library's messages for someone who has the page, and no command line."""

import re

from shollkit.wording import in_dock_terms

_COMMAND = r"`?shollkit (?:init|run|stats|profile)\b"
# From the mark before a clause that names a command, to the end of its line.
_ADVICE_TO_TYPE = re.compile(rf"(?m)(?:; |\. |, then )(?:(?!; |\. ).)*?{_COMMAND}.*$")
# The page has fields of its own for these.
_FIELDS = {"names": "Pattern", "labels": "Animal sheet", "only": "Only files named"}


def in_page_terms(message: str) -> str:
    text = _ADVICE_TO_TYPE.sub("; change the set-up", message)
    text = re.sub(rf"(?<![^\s(])--({'|'.join(_FIELDS)})\b", lambda option: f"“{_FIELDS[option[1]]}”", text)
    return in_dock_terms(text)
