"""The result tables, and how they are written as CSV."""

from pathlib import Path

import pandas as pd

from shollkit.io.spreadsheet_text import guarded

# Each is an attribute of Analysis, a CSV file and a sheet of the workbook.
MAIN_TABLES = {
    "overall": "The tests of the profiles' level and shape.",
    "per_radius": "The effect at each radius.",
    "endpoints": "The effect on each endpoint.",
    "pairwise": "Contrasts between pairs of groups.",
    "metrics": "Every measure of every cell.",
    "profiles": "Every cell's count at every radius.",
}
DETAIL_TABLES = {
    "group_means": "Each group's mean profile, with its interval.",
    "animal_means": "Each animal's mean profile.",
    "cell_endpoints": "The endpoints of each cell, as tested.",
    "shape": "The shares of the area behind the test of shape.",
    "band": "Limits that hold each effect at all radii at once.",
    "corrections": "Each radius's p value under every correction.",
    "clusters": "Runs of neighbouring radii, tested by permuting animals.",
    "nested": "The profiles' height in a model with AR(1) residuals.",
    "modes": "Tests of the profiles' principal modes (exploratory).",
    "mode_shapes": "The shape of each mode.",
    "mode_scores": "Each cell's score on each mode.",
    "components": "Tests of the profiles' independent components (exploratory).",
    "component_shapes": "The shape of each independent component.",
    "pls": "Partial least squares against the design (exploratory).",
    "pls_saliences": "The pattern along the radius that it found.",
    "spectrum": "The Fourier spectrum of the intersections' directions (exploratory).",
    "icc": "How alike an animal's cells are.",
    "naive": "What tests on cells would have claimed. They are invalid.",
    "diagnostics": "Each cell's residual in the model of the level.",
    "influence": "How far leaving out an animal or a cell moves the level.",
    "sensitivity": "The findings under other reasonable choices.",
}
DETAILS_FOLDER = "details"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """UTF-8, with the same bytes on every system. Text that a spreadsheet would run gets an apostrophe in front."""
    safe = table.copy(deep=False)
    for name in (name for name, dtype in table.dtypes.items() if dtype.kind == "O"):
        risky = {
            text: guarded(text) for text in table[name].unique() if isinstance(text, str) and guarded(text) != text
        }
        if risky:
            safe[name] = table[name].astype(object).replace(risky)
    header = [guarded(str(name)) for name in table.columns]
    path.parent.mkdir(parents=True, exist_ok=True)
    # Twelve digits hide the rounding that differs between linear-algebra libraries.
    safe.to_csv(path, index=False, header=header, float_format="%.12g", lineterminator="\n")
