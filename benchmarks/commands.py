"""The commands as whole processes, beside starting Python with pandas and beside a plain script."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, seconds
from benchmarks.inputs import PROGRAM, process, reconstruction_study

# What a lab would write without shollkit.
PLAIN_SCRIPT = """
import sys
from pathlib import Path
import navis, numpy as np, pandas as pd, statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests

folder = Path(sys.argv[1])
sheet, profiles = pd.read_csv(folder / "cells.csv"), []
neurons = [navis.read_swc(folder / file) for file in sheet["file"]]
reach = max(np.linalg.norm(n.nodes[["x", "y", "z"]] - n.nodes[["x", "y", "z"]].iloc[0], axis=1).max() for n in neurons)
for neuron, (_, row) in zip(neurons, sheet.iterrows()):
    counts = navis.sholl_analysis(neuron, radii=np.arange(10, reach, 10), center=neuron.root[0])
    profiles.append(counts.reset_index().assign(**row))
table = pd.concat(profiles).assign(y=lambda rows: np.log1p(rows["intersections"].astype(float)))
fits = {r: smf.mixedlm("y ~ group", rows, groups="animal").fit() for r, rows in table.groupby("radius") if rows.y.std()}
tests = pd.DataFrame({"p": {radius: fit.pvalues.iloc[1] for radius, fit in fits.items()}}).dropna()
table.to_csv(folder / "plain_profiles.csv")
tests.assign(q=multipletests(tests["p"], method="fdr_bh")[1]).to_csv(folder / "plain_tests.csv")
"""


def rows(scale: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = reconstruction_study(Path(scratch), cells=72 * scale, animals=12, nodes=1500)
        pandas = seconds(lambda: process(sys.executable, "-c", "import pandas"), repeats=5)
        yield Row(
            "`shollkit --help`", seconds(lambda: process(PROGRAM, "--help"), 5), "import pandas", pandas, target=1
        )
        ours = seconds(lambda: process(PROGRAM, "profile", folder / "c0.swc"), repeats=5)
        yield Row("`shollkit profile`, one SWC", ours, "import pandas", pandas, target=1 / 3)

        def from_nothing(*words: object) -> None:
            shutil.rmtree(folder / "results", ignore_errors=True)
            process(PROGRAM, *words)

        plain = seconds(lambda: process(sys.executable, "-c", PLAIN_SCRIPT, folder), repeats=2)
        ours = seconds(lambda: from_nothing("run", folder, "--tables-only"))
        yield Row(f"`shollkit run`, {72 * scale} SWC files to tables", ours, "navis and statsmodels", plain, target=3)
        yield Row("the same with the report", seconds(lambda: from_nothing("run", folder), repeats=1, warm_up=False))
        yield Row("`shollkit demo`", seconds(lambda: process(PROGRAM, "demo", folder / "demo"), 1, False), limit=20)
