"""What a folder's images hold, and one answer about channels, series and sizes for all files alike."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from shollkit.errors import InputError
from shollkit.io.sample_sheet import READING_COLUMNS
from shollkit.phrases import counted, listing
from shollkit.settings.reading import Reading
from shollkit.study.draft.answers import Question
from shollkit.study.survey import Survey, spread

if TYPE_CHECKING:
    from shollkit.io.pixels.contents import SeriesContents

ALL_SERIES = "all"
_MOST_OPENED = 300  # if these are all alike, the rest are taken to be; a run still checks each
_COLUMNS = {setting: column for column, setting in READING_COLUMNS.items()}


@dataclass(frozen=True)
class ImageKind:
    """Images that hold the same. Where a file has several series, the channels and so on are the chosen one's."""

    files: tuple[str, ...]
    summary: str
    series: tuple[str, ...]  # the names in the first file; "" where there is none
    channels: tuple[str, ...]
    time_points: int
    pixel_size: tuple[float, ...] | None


@dataclass
class Looked:
    reading: Reading  # what holds for the whole study
    kinds: list[ImageKind] = field(default_factory=list)
    series: dict[str, list[str]] = field(default_factory=dict)  # the files that get a row per series, with its name
    entries: dict[str, dict[tuple[str, int], str]] = field(default_factory=dict)  # by column, file and series
    damaged: dict[str, str] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)


Parts = dict[tuple[str, int], "SeriesContents"]  # by file and series from 1; 0 for the file's only row


def look_at_images(survey: Survey, files: list[str], reading: Reading, *, project: bool) -> Looked:
    """An answer goes to the files that need it: a pixel size never replaces one file's own because another has none."""
    every_series = (reading.series or "").strip().casefold() == ALL_SERIES
    looked = Looked(replace(reading, series=None) if every_series else reading)
    images = [file for file in files if survey.listing.kinds.get(file) == "image"]
    if not images or survey.folder is None:
        return looked
    opened = spread(images, _MOST_OPENED)
    samples = (survey.contents(file, reading.axes) for file in opened)
    if every_series or len({_likeness(found[0], len(found)) for found in samples if isinstance(found, tuple)}) > 1:
        opened = images
    contents = {}
    for file in opened:
        if isinstance(found := survey.contents(file, reading.axes), InputError):
            looked.damaged[file] = str(found)
        else:
            contents[file] = found
    parts = _chosen_series(looked, contents, every_series=every_series)
    looked.kinds = _kinds(contents, parts)
    if len(opened) < len(images) and looked.kinds:
        looked.kinds = [replace(looked.kinds[0], files=tuple(images))]
    if unclear := next(((file, part) for (file, _), part in parts.items() if part.unclear_axes), None):
        looked.questions.append(Question("axes", f"{unclear[0]}: {unclear[1].unclear_axes}"))
    if len({part.is_stack for part in parts.values()}) > 1 and not project:
        text = "There are both stacks and flat images, whose counts can be compared only if all are flattened"
        looked.questions.append(Question("project", text))
    _settle_channel(looked, parts)
    _settle_time(looked, parts)
    in_pixels = [file for file in files if file.lower().endswith(".ndf")]
    _settle_pixel_size(looked, parts, in_pixels, beside_tracings=len(files) > len(images) + len(in_pixels))
    return looked


def _likeness(part: "SeriesContents", series: int) -> tuple[object, ...]:
    return series > 1, part.channels, part.time_points > 1, part.is_stack, part.is_rgb, part.is_calibrated


def _chosen_series(looked: Looked, contents: dict[str, tuple["SeriesContents", ...]], *, every_series: bool) -> Parts:
    from shollkit.io.pixels.choosing import choose

    parts: Parts = {}
    several = [file for file, found in contents.items() if len(found) > 1]
    for file, found in contents.items():
        names = [series.name for series in found]
        if every_series and len(found) > 1:
            looked.series[file] = names
            parts |= {(file, number): series for number, series in enumerate(found, 1)}
            continue
        try:
            parts[file, 0] = found[choose("series", looked.reading.series, len(found), names) if len(found) > 1 else 0]
        except InputError:
            parts[file, 0] = found[0]
            if not looked.questions:
                text = f"{_files(several)} several series; in {file}, {_numbered(names)}. Say which to trace, or all"
                looked.questions.append(Question("series", text, (ALL_SERIES, *_choices(names))))
    _give(looked, "series", [(file, 0) for file in several], len(parts))
    return parts


def _settle_channel(looked: Looked, parts: Parts) -> None:
    from shollkit.io.pixels.choosing import choose

    wanted = looked.reading.channel
    several = {key: part.channels for key, part in parts.items() if len(part.channels) > 1}
    layouts = {names: file for (file, _), names in reversed(several.items())}
    meant = set()
    for names, file in layouts.items():
        try:
            meant.add((index := choose("channel", wanted, len(names), names), names[index]))
        except InputError:
            have = f"{_files([file for file, _ in several])} several channels"
            problem = f"There is no channel '{wanted}' in {file}, which has" if wanted else f"{have}; in {file},"
            text = f"{problem} {_numbered(names)}. Say which shows the cells"
            looked.questions.append(Question("channel", text, _choices(names)))
            return
    # A number is only one answer if it is the same stain everywhere.
    for index, name in sorted(meant):
        moved = next((names for names in layouts if name in names and names[index:][:1] != (name,)), ())
        if name and moved and len({name for _, name in meant}) > 1:
            text = f"Channel {wanted} is not {name} in every file: {layouts[moved]} has {_numbered(moved)}"
            looked.questions.append(Question("channel", f"{text}. Choose it by its name", _choices(moved)))
            return
    _give(looked, "channel", [key for key, part in parts.items() if key in several or part.is_rgb], len(parts))


def _settle_time(looked: Looked, parts: Parts) -> None:
    movies = {key: part.time_points for key, part in parts.items() if part.time_points > 1}
    fewest = min(movies.values(), default=0)
    if movies and not 0 < (looked.reading.time or 0) <= fewest:
        text = f"{_files([file for file, _ in movies])} several time points. Say which to trace"
        choices = tuple(str(number) for number in range(1, min(fewest, 100) + 1))
        looked.questions.append(Question("time", text, choices))
    _give(looked, "time", list(movies), len(parts))


def _settle_pixel_size(looked: Looked, parts: Parts, in_pixels: list[str], *, beside_tracings: bool) -> None:
    given = looked.reading.pixel_size or ()
    lacking = [key for key, part in parts.items() if not part.is_calibrated]
    no_z = [
        file for file, number in lacking if (part := parts[file, number]).is_stack and len(part.pixel_size or ()) < 3
    ]
    if no_z and len(given) < 3:
        stated = next((part.pixel_size for (file, _), part in parts.items() if file == no_z[0]), None)
        example = f"{stated[0]:g},{stated[1]:g},Z" if stated else "X,Y,Z"
        text = f"{_files(no_z)} no z step, such as {no_z[0]}. Give the voxel's size in µm"
        looked.questions.append(Question("pixel_size", text, (example,)))
    elif lacking and not given:
        text = f"{_files([file for file, _ in lacking])} no pixel size, such as {lacking[0][0]}. Give it in µm"
        looked.questions.append(Question("pixel_size", text))
    lacking = lacking or (list(parts) if beside_tracings else [])
    _give(
        looked, "pixel_size", lacking + [(file, 0) for file in in_pixels], len(parts) + len(in_pixels) + beside_tracings
    )


def _give(looked: Looked, setting: str, needing: list[tuple[str, int]], total: int) -> None:
    """Where only some rows need an answer, it goes in a column of the sheet."""
    answer = getattr(looked.reading, setting)
    if answer is not None and 0 < len(needing) < total:
        text = " ".join(f"{value:.12g}" for value in answer) if isinstance(answer, tuple) else str(answer)
        looked.entries[_COLUMNS[setting]] = dict.fromkeys(needing, text)
        looked.reading = replace(looked.reading, **{setting: None})


def _kinds(contents: dict[str, tuple["SeriesContents", ...]], parts: Parts) -> list[ImageKind]:
    alike: dict[object, dict[str, SeriesContents]] = defaultdict(dict)
    for (file, _), part in parts.items():
        size = tuple(f"{length:.3g}" for length in part.pixel_size or ())
        alike[_likeness(part, len(contents[file])), size].setdefault(file, part)
    kinds = []
    for members in sorted(alike.values(), key=len, reverse=True):
        file, part = next(iter(members.items()))
        series = tuple(each.name for each in contents[file])
        kinds.append(
            ImageKind(tuple(members), _summary(part, series), series, part.channels, part.time_points, part.pixel_size)
        )
    return kinds


def _summary(part: "SeriesContents", series: tuple[str, ...]) -> str:
    facts = [f"{len(series)} series ({_numbered(series)})"] * (len(series) > 1)
    facts += [" × ".join(map(str, part.size)) + (" voxels" if part.is_stack else " pixels")] * bool(part.size)
    facts += [f"{len(part.channels)} channels ({_numbered(part.channels)})"] * (len(part.channels) > 1)
    facts += ["red, green and blue"] * part.is_rgb + [f"{part.time_points} time points"] * (part.time_points > 1)
    size = " × ".join(f"{length:.3g}" for length in part.pixel_size or ())
    return "; ".join([*facts, f"{size} µm{'' if part.is_calibrated else ', no z step'}" if size else "no pixel size"])


def _numbered(names: "tuple[str, ...] | list[str]") -> str:
    if not any(names):
        return f"1 to {len(names)}"
    return listing((f"{number} {name}".strip() for number, name in enumerate(names, 1)), 6).replace("'", "")


def _choices(names: "tuple[str, ...] | list[str]") -> tuple[str, ...]:
    """Each by its name, or by its number where the name would not pick it."""
    usable = [name for name in names if name and names.count(name) == 1 and not name.isdecimal()]
    return tuple(name if name in usable else str(number) for number, name in enumerate(names[:100], 1))


def _files(files: list[str]) -> str:
    count = len(set(files))
    return f"{counted(count, 'file')} {'has' if count == 1 else 'have'}"
