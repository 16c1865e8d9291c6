"""Messages in the docks' own terms, shown as plain text."""

import re

from napari.utils.notifications import show_error, show_info

from shollkit.errors import ShollkitError


def described(problem: BaseException | str) -> str:
    if isinstance(problem, OSError) and problem.filename:
        return f"{problem.filename}: {problem.strerror}"
    if isinstance(problem, str | ShollkitError | OSError):
        return str(problem)
    return f"something went wrong in shollkit ({type(problem).__name__}: {problem})"


def as_sentence(message: str) -> str:
    """With a capital and a full stop, and with settings in place of the command line's options."""
    text = re.sub(r" \(--[^)]*\)|, or --[^)]*(?=\))", "", message)
    text = re.sub(r"(?<!\S)--([a-z-]+)", lambda option: f"the setting “{option[1].replace('-', ' ')}”", text)
    starts_with_word = re.match(r"[a-z]+ ", text)  # and not with a file's name
    return (text[0].upper() + text[1:] if starts_with_word else text) + "." * (text[-1:] not in ".?!")


def notify(message: str, *, error: bool = False) -> None:
    # A zero-width space keeps Qt from taking a name such as <b> for markup.
    (show_error if error else show_info)(message.replace("<", "<\u200b"))
