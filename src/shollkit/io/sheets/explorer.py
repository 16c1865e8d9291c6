"""Neurolucida Explorer's workbooks, which hold one cell with a Sholl sheet for each type of neurite."""

import re

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.io.sheets.layouts import Rows
from shollkit.phrases import listing

# "Sholl-Apical Dendrite", and in later versions "Sholl - Dendrites".
_SHEET = re.compile(r"(?i)sholl( analysis)?[\s_-]*(?P<type>axon|apical|basal|dendrite)s?( dend\w*)?")


def whole_cell(sheets: dict[str, Rows]) -> Rows | None:
    """The sum of the sheets, if they are the parts of one cell."""
    types = [found["type"].casefold() for name in sheets if (found := _SHEET.fullmatch(name.strip()))]
    parts = list(sheets.values())
    if len(set(types)) < len(sheets) or any(len(np.unique(part.radius)) < len(part.radius) for part in parts):
        return None
    radii = np.unique(np.concatenate([part.radius for part in parts]))
    counts = np.zeros((len(parts), len(radii)))
    for row, part in zip(counts, parts, strict=True):
        if not np.array_equal(part.radius, radii[: len(part.radius)]):
            raise InputError(f"the sheets {listing(sheets)} have different radii; export them alike, or pick a --sheet")
        row[: len(part.radius)] = part.counts
    note = f"The sheets {listing(sheets)} are one cell, so their counts were added up."
    axon = counts[types.index("axon")] if "axon" in types else None
    labels = pd.DataFrame(index=max(parts, key=lambda part: len(part.radius)).labels.index)
    return Rows(labels, radii, counts.sum(axis=0), [note], np.zeros(len(radii), np.intp), axon=axon)
