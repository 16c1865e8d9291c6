"""A folder of exports, a file for each cell or image, joined by its sample sheet."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.columns import matching_columns, usual_columns
from shollkit.io.count_files import NoCounts, export_rows, stacked
from shollkit.io.exclusions import exclusions
from shollkit.io.formats import without_suffix
from shollkit.io.sheets.grids import read_grids
from shollkit.io.sheets.labels import labelled
from shollkit.io.sheets.layouts import Rows
from shollkit.io.units import means_pixels
from shollkit.phrases import counted, listing
from shollkit.settings.tables import TableLayout

# Two cells may share a short profile, but not one whose count changes this often.
_CHANGES_IN_A_COPY = 12


def joined_exports(folder: Path, sheet: pd.DataFrame, layout: TableLayout) -> Rows:
    """The exports that a sample sheet lists, each with its row's labels. Those with no counts are passed over."""
    used = sheet[[reason is None for reason in exclusions(sheet)]]
    if "cell" in used:  # where two cells would share a name, each gets its file's
        design = [match for name in layout.named for match in matching_columns(list(used), name)]
        used = used.assign(cell=used["cell"].mask(used.duplicated([*design, "cell"], keep=False), ""))
    rows = used.to_dict("records")
    files = [row["file"] for row in rows]
    if outside := [file for file in files if not (folder / file).resolve().is_relative_to(folder.resolve())]:
        raise InputError(f"{listing(outside)} must lie inside the sample sheet's folder; copy them there")
    if absent := [file for file in files if not (folder / file).is_file()]:
        raise InputError(f"these rows have no file: {listing(absent, len(absent))}; correct, exclude or delete them")
    if not rows:
        raise InputError("every row of the sample sheet is excluded")

    parts, others, pixel_summary = {}, {}, cache(_summary_in_pixels)
    for row in rows:
        try:
            parts[row["file"]] = _labelled_rows(folder, row, layout)
            if not layout.scale and (summary := pixel_summary((folder / row["file"]).parent)):
                raise InputError(f"the radii are in pixels, as {summary} shows; give the pixel size in µm with --scale")
        except NoCounts as error:
            others[row["file"]] = error
        except InputError as error:
            raise InputError(f"{row['file']}: {error}") from error
    if not parts:
        raise InputError("{}: {}".format(*next(iter(others.items()))))
    notes = [f"Passed over, as they hold no Sholl counts: {listing(others, 20)}."] * bool(others)
    notes += _drop_copies(parts, layout) + _settle_axons(list(parts.values()))
    if excluded := len(sheet) - len(rows):
        notes.append(f"The sample sheet excludes {counted(excluded, 'file')}.")
    joined = stacked(list(parts.values()))
    joined.notes += notes
    return joined


def _labelled_rows(folder: Path, row: dict[str, str], layout: TableLayout) -> Rows:
    own = replace(layout, group=(), animal=(), cell=(), others=())
    rows = export_rows(folder / row["file"], own)
    # A file that holds many cells may name their animals and groups itself.
    inside = [name for name in layout.named if not row.get(name) and matching_columns(list(rows.labels), name)]
    table, profile, _ = labelled(rows, replace(own, others=tuple(name for name in inside if name != "animal")))
    inside += ["animal"] * ("animal" in table and not row.get("animal"))
    name = row.get("cell") or without_suffix(row["file"])
    cell = name if profile.min() == profile.max() else name + "/" + table["cell"]
    columns = {name: table[name].astype(str) for name in (*inside, "cut", "ring_outside") if name in table}
    if "animal" in table and "animal" not in inside and table["animal"].nunique() > 1:
        raise InputError("it holds several animals; empty its row's animal, so that its own column is used")
    labels = pd.DataFrame({**row, **columns, "cell": cell}, table.index, dtype=object)
    return Rows(labels, rows.radius, rows.counts, rows.notes, profile, axon=rows.axon)


def _summary_in_pixels(folder: Path) -> str | None:
    """Fiji's profiles state no unit, but the summary that it saves beside them does."""
    for path in sorted(folder.glob("*[Ss]holl*[Rr]esults*"))[:1]:
        if path.suffix.lower() in (".csv", ".xls") and not path.is_symlink() and path.stat().st_size:
            cells = read_grids(path)[0].cells
            units = [column.iloc[1:] for _, column in cells.items() if column.iloc[0] == "Unit"]
            if units and units[0].map(means_pixels).any() and not usual_columns(cells.iloc[0], "radius"):
                return path.name
    return None


def _drop_copies(parts: dict[str, Rows], layout: TableLayout) -> list[str]:
    """The same counts in two files are one cell. Under two labels, nothing says which is right."""
    seen: dict[bytes, str] = {}
    copies = []
    for file, part in list(parts.items()):
        if np.count_nonzero(np.diff(part.counts)) < _CHANGES_IN_A_COPY:
            continue
        if (first := seen.setdefault(part.radius.tobytes() + part.counts.tobytes(), file)) != file:
            names = [match for name in layout.named for match in matching_columns(list(part.labels), name)]
            if (
                layout.group
                and part.labels.iloc[0][names].tolist() != parts[first].labels.iloc[0].reindex(names).tolist()
            ):
                raise InputError(
                    f"{first} and {file} hold the very same counts under different labels; "
                    "export the wrong one again, or exclude it in the sample sheet"
                )
            copies.append(f"{file} holds the very same counts as {first}, and was left out.")
            del parts[file]
    return copies


def _settle_axons(parts: list[Rows]) -> list[str]:
    with_axon = [(part, part.axon) for part in parts if part.axon is not None and part.axon.any()]
    if len(with_axon) in (0, len(parts)):
        return []
    for part, axon in with_axon:
        part.counts = part.counts - axon
    return [f"Only {len(with_axon)} of {len(parts)} files have an axon, so axons were left out of all."]
