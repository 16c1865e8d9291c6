"""Messages for the docks and the service, which have settings where the command has options."""

import re

from shollkit.errors import ShollkitError

_OPTION = re.compile(r"(?<![^\s(])--([a-z][a-z-]*)")
_TOML_OR_OPTION = re.compile(r"\((\w+) = (.+?), or --[^)]*\)")


def described(problem: BaseException | str) -> str:
    if isinstance(problem, OSError) and problem.filename:
        return f"{problem.filename}: {problem.strerror}"
    if isinstance(problem, str | ShollkitError | OSError):
        return str(problem)
    return f"something went wrong in shollkit ({type(problem).__name__}: {problem})"


def names_a_setting(problem: Exception) -> bool:
    return bool(_OPTION.search(str(problem)))


def in_dock_terms(message: str) -> str:
    """With the names of settings in place of the command line's options and the lines of study.toml."""
    text = _TOML_OR_OPTION.sub(lambda found: f"(under Settings, set “{found[1]}” to {_values(found[2])})", message)
    text = re.sub(r" \(--[^)]*\)", "", text)
    return _OPTION.sub(lambda option: f"the setting “{option[1].replace('-', ' ')}”", text)


def as_sentence(message: str) -> str:
    """In the docks' terms, with a capital and a full stop."""
    text = in_dock_terms(message)
    starts_with_word = re.match(r"[a-z]+ ", text)  # and not with a file's name
    return (text[0].upper() + text[1:] if starts_with_word else text) + "." * (text[-1:] not in ".?!")


def _values(toml: str) -> str:
    return re.sub(r"[][\"']", "", toml)
