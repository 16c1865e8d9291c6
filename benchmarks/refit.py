"""Run the R script of each kind of design, and print how far R's numbers are from ours. Needs lme4 and clubSandwich.

python -m benchmarks.refit [--seed 0] [--store]

With --store, the results of R become tests/stats/reference/refit.csv, which the tests compare with.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import shollkit
from benchmarks.simulated import Scenario
from shollkit.report.r_script import r_script
from shollkit.report.results import write_results
from shollkit.report.tables import DETAILS_FOLDER, write_csv
from shollkit.stats.analysis import Analysis

STORED = Path(__file__).parents[1] / "tests/stats/reference/refit.csv"
STORED_OUTCOMES = ("level", "shape", "20", "60", "peak")
EFFECT = (0, -0.4, -0.1)
# Each design's simulation, and its settings beside group="group".
DESIGNS = {
    "two groups": (Scenario((4, 7), effect=EFFECT), {}),
    "no difference": (Scenario(), {}),
    "three groups": (Scenario((4, 5, 6), effect=EFFECT), {"log_endpoints": "all"}),
    "factorial": (Scenario((6, 8), effect=EFFECT, sexes=True), {"group": ["group", "sex"]}),
    "additive": (Scenario((6, 6, 6), sexes=True), {"group": ["group", "sex"], "interactions": False}),
    "within animals": (Scenario((7,), sides=2, side_effect=EFFECT), {"group": "side", "within": "side"}),
    "between and within": (Scenario(sides=3, lost_sides=0.3, effect=EFFECT), {"within": "side"}),
    "covariate": (Scenario((6, 6), age_effect=0.2), {"covariates": "age", "transform": "sqrt", "correction": "holm"}),
    "litters and images": (Scenario(litters="nested", images=(1, 3)), {"above": "litter", "below": "image"}),
    "shared litters": (Scenario(litters="shared"), {"above": "litter", "alternative": "less"}),
    "two-stage": (Scenario(effect=EFFECT), {"model": "two-stage", "transform": "none"}),
    "two-stage pairs": (Scenario((7,), sides=2), {"group": "side", "within": "side", "model": "two-stage"}),
    "two-stage covariate": (Scenario((5, 8), age_effect=0.2), {"covariates": "age", "model": "two-stage"}),
    "unequal, between and within": (Scenario((3, 7), sides=2), {"within": "side"}),
    "one cell an animal": (Scenario((8, 8), cells=((1, 1),)), {}),
    "against a control": (Scenario((3,) * 5, effect=EFFECT), {"versus": "reference"}),
    "trend": (Scenario((9,), doses=(0, 1, 5), dose_effect=(0, 0.1, 0)), {"group": None, "trend": "dose"}),
    "trend by group": (Scenario((6, 6, 6), doses=(0, 1, 5)), {"trend": "dose"}),
    "trend on a score": (Scenario((7, 6), age_effect=0.2), {"trend": "age", "interactions": False}),
    "same cells again": (Scenario(sides=3, same_cells=True, side_effect=EFFECT), {"repeated": "side"}),
    "same cells, trend": (Scenario(sides=3, same_cells=True, doses=(0, 7, 14)), {"trend": "dose", "repeated": "dose"}),
    "empty cells": (Scenario(cells=((4, 8),), empty=0.2), {}),
    "an empty animal": (Scenario((6, 6), ((1, 3),), empty=0.4), {}),
    "a screen": (Scenario((6, *[1, 1, 2] * 3), ((4, 8),)), {}),
    "cut cells": (Scenario(fields=(110, 110), effect=EFFECT), {}),
    "dropped rings": (Scenario(fields=(110, 130)), {"cut_rule": "drop-rings"}),
}


def analysis_of(design: str, seed: int = 0) -> Analysis:
    scenario, settings = DESIGNS[design]
    return shollkit.analyze(scenario.table(np.random.default_rng(seed)), **{"group": "group"} | settings)


def in_r(analysis: Analysis) -> tuple[subprocess.CompletedProcess[str], pd.DataFrame]:
    """What the script prints, and its table."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_results(analysis, folder, tables_only=True)
        write_csv(analysis.cell_endpoints, folder / DETAILS_FOLDER / "cell_endpoints.csv")
        saving = 'write.csv(found, "found.csv", row.names = FALSE)\ngap <-'
        (folder / "refit.R").write_text(r_script(analysis).replace("gap <-", saving))
        done = subprocess.run(["Rscript", folder / "refit.R"], capture_output=True, text=True, check=False)
        return done, pd.read_csv(folder / "found.csv") if (folder / "found.csv").exists() else pd.DataFrame()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", action="store_true")
    given, agree = parser.parse_args(), True
    for design in given.designs:
        done, table = in_r(analysis_of(design, given.seed))
        print(f"{design}: {done.stdout.strip().rpartition(chr(10))[2]} {done.stderr.strip()}", flush=True)
        agree &= done.returncode == 0
        if given.store and len(table):
            own = (
                table[table["outcome"].astype(str).isin(STORED_OUTCOMES)].drop(columns="shollkit").assign(design=design)
            )
            others = pd.read_csv(STORED).query("design != @design")
            pd.concat([others, own]).to_csv(STORED, index=False, float_format="%.7g")
    sys.exit(not agree)


if __name__ == "__main__":
    main()
