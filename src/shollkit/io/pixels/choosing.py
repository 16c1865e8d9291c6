"""Which planes of a file the user means. Where there are several and the settings do not say, we ask."""

from collections.abc import Sequence
from dataclasses import replace

from shollkit.errors import InputError
from shollkit.io.pixels.colors import RGB_NAMES
from shollkit.io.pixels.series import Key, Series
from shollkit.settings.reading import Reading

_LISTED_CHOICES = 12


def choose(what: str, wanted: object, count: int, names: Sequence[str] = ()) -> int:
    """The index of a channel, series or time point given by name, or by number from 1."""
    names = [name.strip() for name in names] if len(names) == count else []
    if wanted is None and count == 1:
        return 0
    text = str(wanted).strip().casefold()
    if wanted is not None:
        if text.isdecimal() and 1 <= int(text[:18]) <= count:
            return int(text) - 1
        folded = [name.casefold() for name in names]
        if folded.count(text) == 1:
            return folded.index(text)
        if count == 1 and not any(names) and not text.isdecimal():
            return 0  # one channel saved on its own has lost its name
    choices = ", ".join(f"{index + 1} {name}".strip() for index, name in enumerate(names[:_LISTED_CHOICES]))
    choices = choices + ", ..." * (count > _LISTED_CHOICES) if any(names) else f"1 to {count}" if count > 1 else "1"
    problem = f"there is more than one {what}" if wanted is None else f"there is no single {what} {wanted!r}"
    option, column = ("time", "frame") if what == "time point" else (what.replace(" ", "-"), what.replace(" ", "_"))
    raise InputError(f"{problem}; choose one ({choices}) with --{option} or a {column} column")


def with_known_axes(series: Series, reading: Reading) -> tuple[Series, list[str]]:
    """The series with every axis named, by the file or by the user, and notes on what was assumed."""
    long = [index for index, size in enumerate(series.shape) if size > 1 or series.axes[index] in "YX"]
    found = " × ".join(f"{series.shape[index]} ({series.axes[index]})" for index in long)
    letters = [series.axes[index] for index in long]
    pixel_size, notes = series.pixel_size, []
    if reading.axes:
        given = list(reading.axes.strip().upper())
        if len(given) != len(long) or not {"Y", "X"} <= set(given) <= set("TZCYXS"):
            raise InputError(f"the axes {reading.axes} do not fit an image of {found}; give a letter of TZCYX for each")
        if "Z" in given and letters[given.index("Z")] != "Z":
            pixel_size = pixel_size and pixel_size[:2]
        letters = given
    elif letters.count("Q") == 1 and "Z" not in letters and ("C" in letters or "S" in letters or not reading.channel):
        notes.append(f"The file does not say what its {series.shape[long[letters.index('Q')]]} pages are: read as z.")
        letters[letters.index("Q")] = "Z"
    if not {"Y", "X"} <= set(letters) <= set("TZCYXS") or len(set(letters)) < len(letters):
        raise InputError(
            f"it is not clear what the dimensions {found} are; name them with --axes or an axes column, "
            "such as ZCYX for z, channel, y and x"
        )
    named = dict(zip(long, letters, strict=True))
    axes = "".join(named.get(index, "-") for index in range(len(series.shape)))
    return replace(series, axes=axes, pixel_size=pixel_size), notes


def planes_of(series: Series, channel: object, time: object, what: str = "channel") -> Key:
    """The key of one channel at one time point. All of an RGB image is taken, unless a colour is chosen."""
    sizes = dict(zip(series.axes, series.shape, strict=True))
    at: dict[str, int | slice] = {"-": 0, "T": choose("time point", time, sizes.get("T", 1))}
    if "S" in sizes and "C" not in sizes and channel is not None:
        at["S"] = choose(what, channel, min(sizes["S"], 3), RGB_NAMES)
    else:
        at["C"] = choose(what, channel, sizes.get("C", 1), series.channels)
    return tuple(at.get(axis, slice(None)) for axis in series.axes)
