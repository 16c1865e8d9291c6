"""The methods section, written from the record of what ran, with its references."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from shollkit import __version__
from shollkit.phrases import counted, joined
from shollkit.report.record import RunRecord
from shollkit.report.text.references import REFERENCES
from shollkit.report.text.statistical_methods import statistics_sentences
from shollkit.report.text.words import Words
from shollkit.stats.analysis import Analysis


@dataclass(frozen=True)
class Methods:
    paragraphs: list[str]
    references: list[str]


def methods(analysis: Analysis, run: RunRecord) -> Methods:
    measuring = [*_source(analysis, run), *_left_out(run), *_cut_cells(analysis)]
    paragraphs = [" ".join(measuring), " ".join(statistics_sentences(analysis))]
    return Methods(paragraphs, [entry for citation, entry in REFERENCES.items() if citation in " ".join(paragraphs)])


def _source(analysis: Analysis, run: RunRecord) -> list[str]:
    words, program = Words(analysis), f"shollkit {__version__}"
    extent = words.radii(analysis.radii[0], analysis.radii[-1])
    if "rings" not in run.settings:
        return [
            f"Sholl profiles (Sholl, 1953) were taken from a table with {counted(len(analysis.radii), 'radius')}, "
            f"over {extent}.",
            *_table_reading(run.settings.get("table", {}), words),
            f"The data ({analysis.summary}) were analysed with {program}.",
        ]
    rings, metrics = run.settings["rings"], analysis.metrics
    flat = rings["project"] or ("is_3d" in metrics and not metrics["is_3d"].any())
    shape = "points at equal distances along the neurites" if analysis.measures.distance == "path" else None
    shape = shape or f"concentric {'circles' if flat else 'spheres'}"
    step = rings["step"] if isinstance(rings["step"], int | float) else np.diff(analysis.radii, prepend=0)[-1]
    neurites = joined(rings["neurites"] or ["all"])
    counting = (
        f"Sholl profiles (Sholl, 1953) were the exact numbers of intersections of {neurites} neurites with {shape}"
    )
    sentences = [
        f"The cells ({analysis.summary}) were measured and analysed with {program}.",
        *_tracing(analysis, run),
        *(["Cells were projected along z."] if rings["project"] else []),
        f"{counting}, in steps of {words.with_unit(format(step, 'g'))} from the cell's centre, over {extent}.",
    ]
    if rings["start"] == "soma":
        sentences.append("Rings inside each cell's soma were left out.")
    elif rings["start"]:
        sentences.append(f"Counting started at {words.radii(rings['start'], rings['start'])}.")
    if rings["end"]:
        sentences.append(f"Nothing was counted past {words.radii(rings['end'], rings['end'])}.")
    if run.settings.get("masks", {}).get("count", "tracing") != "tracing":
        sentences.append("Binary masks were instead counted on their pixels, by the rules of Fiji.")
    if analysis.settings.response != "intersections":
        sentences.append(f"The quantity analysed at each radius was {words.response}.")
    return sentences


def _table_reading(layout: Mapping[str, Any], words: Words) -> list[str]:
    sentences = []
    if layout.get("scale"):
        sentences.append(f"Its radii were multiplied by {layout['scale']:g} to give µm.")
    if layout.get("regrid"):
        step = words.radii(layout["regrid"], layout["regrid"])
        sentences.append(f"Profiles were interpolated linearly to a common step of {step}.")
    if layout.get("end"):
        ends = words.with_unit(" or ".join(f"{end:g}" for end in np.atleast_1d(layout["end"])))
        return [
            *sentences,
            f"A profile that stopped at {ends}, where its export ended, was taken as unknown from there on. "
            "Past any other cell's last intersection, its count was 0.",
        ]
    return [*sentences, "Past a cell's last intersection, its count was 0."]


def _tracing(analysis: Analysis, run: RunRecord) -> list[str]:
    metrics = analysis.metrics
    sentences = (
        [f"Cells were traced automatically in {counted(run.traced_files, 'image')}."] if run.traced_files else []
    )
    if "edited" in metrics and (edited := int(metrics["edited"].eq(True).sum())):
        sentences.append(f"Tracings were corrected by hand in {counted(edited, 'cell')}.")
    if (shrinkage := run.settings.get("reading", {}).get("shrinkage")) is not None:
        factors = ", ".join(f"{factor:g}" for factor in shrinkage)
        sentences += [f"Lengths were corrected for shrinkage ({factors})."] if factors else []
    return sentences


def _left_out(run: RunRecord) -> list[str]:
    sentences = []
    if run.exclusions:
        sentences.append(f"We excluded {len(run.exclusions)} of the files or cells before the analysis.")
    if run.failures:
        sentences.append(f"{counted(len(run.failures), 'file')} could not be used.")
    return sentences


def _cut_cells(analysis: Analysis) -> list[str]:
    ran = analysis.procedure
    if not ran.cut_cells:
        return []
    if ran.cut_rule == "drop-rings":
        rule = "every ring that left the image was dropped"
    elif analysis.is_tested:
        rule = f"only radii at which at most {ran.most_cut:,} of all {len(analysis.cells):,} cells were cut were tested"
    else:
        rule = "their outer counts are lower bounds"
    return [f"The edge of the image or of the measured range cut {counted(ran.cut_cells, 'cell')} short, so {rule}."]
