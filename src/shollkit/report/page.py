"""report.html: one file that needs no script and asks for nothing outside itself."""

from base64 import b64encode
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from shollkit import __version__
from shollkit.report import gallery
from shollkit.report.finding import findings
from shollkit.report.groups import group_labels
from shollkit.report.page_tables import MOST_ROWS, PageTables, Table, listing
from shollkit.report.plates import Plate
from shollkit.report.record import GALLERY_LIMIT, GalleryCell, RunRecord
from shollkit.report.tables import DETAIL_TABLES, DETAILS_FOLDER, MAIN_TABLES
from shollkit.report.templating import templates
from shollkit.report.text.methods import methods
from shollkit.report.text.words import Words, capitalized
from shollkit.stats.analysis import Analysis

_OTHER_FILES = {
    "results.xlsx": "All the tables, and two sheets for Prism.",
    "refit.R": "The same models in R, with lme4 and clubSandwich.",
    "run.json": "The settings, what ran, the versions and the inputs' hashes.",
}


def report_html(analysis: Analysis, run: RunRecord, plates: list[Plate], figures: Path) -> str:
    """`figures` is the folder in which the plates were saved, inside the results folder."""
    cells = _worst_first(analysis, run)
    return templates.get_template("report.html").render(
        analysis=analysis,
        run=run,
        words=Words(analysis),
        version=__version__,
        findings=findings(analysis),
        methods=methods(analysis, run),
        plates={plate.name: (number, plate) for number, plate in enumerate(plates, 1)},
        tables=PageTables(analysis),
        most_rows=MOST_ROWS,
        failures=listing("Files that failed", ("File", "Cause"), run.failures.items()),
        exclusions=listing("Exclusions", ("File or cell", "Reason"), run.exclusions.items()),
        flagged=_flagged(analysis, cells),
        files=_files(analysis, figures.parent),
        gallery=[gallery.tile(cell) for cell in cells],
        gallery_is_sample=len(run.gallery) >= GALLERY_LIMIT,
        tile_side=gallery.SIDE,
        address=_address,
        svg_base64=lambda name: b64encode((figures / f"{name}.svg").read_bytes()).decode(),
    )


def _address(path: str) -> str:
    """A relative link, which no name can turn into another kind."""
    return "./" + quote(path, errors="replace")


def _worst_first(analysis: Analysis, run: RunRecord) -> list[GalleryCell]:
    """By quality. Cells that have none follow, with flagged ones first, and then in the order of the groups."""
    place = {group: index for index, group in enumerate(analysis.groups)}

    def rank(cell: GalleryCell) -> tuple[float, int, int]:
        quality = np.inf if cell.arbor.quality is None else cell.arbor.quality
        return quality, -len(cell.arbor.flags), place.get(cell.group, len(place))

    return sorted(run.gallery[:GALLERY_LIMIT], key=rank)


def _flagged(analysis: Analysis, shown: list[GalleryCell]) -> Table:
    """Every flagged cell that was analysed, worst first, with links to its picture and its file."""
    cells = analysis.metrics.reindex(columns=[*analysis.factors, "animal", "cell", "file", "quality", "flags"])
    cells = cells.astype({"file": object, "flags": object}).assign(
        quality=pd.to_numeric(cells["quality"], errors="coerce")
    )
    cells["group"] = group_labels(cells, analysis.factors) if analysis.factors else ""
    cells = cells[cells["flags"].fillna("") != ""].drop_duplicates(["animal", "cell", "file"]).fillna({"file": ""})
    records = cells.sort_values("quality", kind="stable").to_dict("records")
    rows = [
        {"Cell": row["cell"], "Flags": str(row["flags"]), "Group": row["group"]}
        | {capitalized(analysis.layout.noun) + "\u200b": row["animal"], "File": str(row["file"])}
        | {"Quality": f"{row['quality']:.2f}" if row["quality"] >= 0 else ""}
        for row in records
    ]
    links = []
    for row in records[:MOST_ROWS]:
        of_file = [(place, cell) for place, cell in enumerate(shown, 1) if cell.file == row["file"]]
        own = [place for place, cell in of_file if (cell.label or cell.arbor.name) == row["cell"]]
        link = {"Cell": f"#cell-{own[0]}"} if own else {}
        links.append(link | ({"File": _address(of_file[0][1].link)} if of_file and of_file[0][1].link else {}))
    return Table("Flagged cells, worst first", rows, 5, links=links)


def _files(analysis: Analysis, folder: Path) -> Table:
    about = {f"{name}.csv": text for name, text in MAIN_TABLES.items()} | _OTHER_FILES
    about |= {f"{DETAILS_FOLDER}/{name}.csv": text for name, text in DETAIL_TABLES.items()}
    words, names = Words(analysis), [name for name in about if (folder / name).exists()]
    rows = [{"File": name, "Holds": words.renamed(about[name])} for name in names]
    return Table("Beside this report", rows, 2, links=[{"File": _address(name)} for name in names])
