"""Names for files that are written together."""

import re

_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[1-9¹²³]) *(\..*)?", re.IGNORECASE)


def is_windows_device(name: str) -> bool:
    """Whether Windows would take this file name for a device, as it does NUL and aux.txt."""
    return _DEVICE.fullmatch(name) is not None


class FileNames:
    """Hands out relative paths that are valid on every system, and distinct even where letter case is ignored."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, *parts: str) -> str:
        wanted = "/".join(_plain(part) for part in parts)
        name, number = wanted, 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{wanted}-{number}"
        self._taken.add(name.casefold())
        return name


def _plain(name: str) -> str:
    letters = ("_" if letter in '<>:"/\\|?*' or not letter.isprintable() else letter for letter in name)
    plain = "".join(letters).strip(".")
    return f"_{plain}" if not plain or is_windows_device(plain) else plain
