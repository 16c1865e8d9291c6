"""Lists typed as one word, such as `--center 10,20`."""

from shollkit.errors import InputError


def names(text: str | None) -> tuple[str, ...]:
    return tuple(word.strip() for word in (text or "").split(",") if word.strip())


def numbers(text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        return tuple(float(word) for word in text.split(","))
    except ValueError:
        raise InputError(f"expected numbers with commas between them, such as 0.5,0.5,2, not {text!r}") from None
