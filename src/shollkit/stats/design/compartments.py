"""The counts of a cell's parts, such as basal and apical, as the levels of a factor inside each cell."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.settings.design import Design
from shollkit.stats.design.labels import column_of

COMPARTMENT = "compartment"


def by_compartment(table: pd.DataFrame, design: Design, response: str) -> tuple[pd.DataFrame, Design]:
    """The table with a row for each compartment, and the design with them as a repeated factor."""
    if COMPARTMENT in table.columns:
        raise InputError(f"the table has a column '{COMPARTMENT}' already; name it under repeated instead")
    try:
        columns = {part: column_of(table, f"{response}_{part.strip().casefold()}") for part in design.compartments}
    except InputError as error:
        raise InputError(
            f"{error}. Compartments are counted from tracings; if a column of your table names the part, "
            "name that column under repeated instead"
        ) from error
    shared = table.drop(columns=list(columns.values()))
    parts = [shared.assign(**{COMPARTMENT: part, response: table[name]}) for part, name in columns.items()]
    if empty := [part for part, rows in zip(columns, parts, strict=True) if not np.any(rows[response].dropna())]:
        raise InputError(f"no cell has any {empty[0]} neurite; check the tracings' types, or compare other parts")
    return pd.concat(parts, ignore_index=True), replace(
        design, repeated=(*design.repeated, COMPARTMENT), compartments=()
    )
