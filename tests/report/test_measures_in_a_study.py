"""Every measure can be asked for in study.toml, lands in the tables, and can be tested."""

import numpy as np
import pandas as pd
import pytest

import shollkit
from scripts.synthetic import grow_cell
from shollkit.report.finding import findings
from shollkit.report.record import RunRecord
from shollkit.report.text.methods import methods
from shollkit.settings.rings import Rings


@pytest.fixture(scope="module")
def run_with(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    sheet = pd.DataFrame({"file": [f"{cell}.swc" for cell in range(16)], "animal": np.arange(16) // 2})
    for cell, file in enumerate(sheet["file"]):
        shollkit.write_swc(grow_cell(rng, reach=rng.uniform(40, 70), forks_per_um=0.02 + cell // 8 / 30), folder / file)
    sheet.assign(genotype=["WT"] * 8 + ["KO"] * 8).to_csv(folder / "cells.csv", index=False)

    def run(settings):
        (folder / "study.toml").write_text(f'[design]\ngroup = "genotype"\n{settings}')
        analysis = shollkit.run(folder, jobs=1, tables_only=True).analysis
        return analysis, *(pd.read_csv(folder / "results" / f"{name}.csv") for name in ("profiles", "metrics"))

    return run


def test_cable_can_be_tested_in_place_of_the_counts(run_with):
    analysis, profiles, metrics = run_with(
        '[measures]\nsplit = ["order"]\nsectors = 4\n'
        '[statistics]\nresponse = "cable"\nendpoints = ["strahler_order", "decay_semilog_area", "sector_45"]\n'
    )
    totals = profiles.groupby(["animal", "cell"]).sum(numeric_only=True)
    metrics = metrics.set_index(["animal", "cell"]).loc[totals.index]
    assert list(totals["cable"]) == pytest.approx(list(metrics["total_length"]))
    assert list(totals["intersections"]) == list(metrics["sum_intersections"])
    assert list(totals["intersections"]) == list(totals.filter(like="_order_").sum(axis=1))
    tested = analysis.endpoints.dropna(subset="p")["endpoint"]
    assert {"strahler_order", "decay_semilog_area", "sector_45"} < set(tested)
    assert "profile of cable length" in findings(analysis)[0].headline


def test_scaled_path_distances_are_named_as_such(run_with):
    analysis, profiles, _ = run_with('[measures]\ndistance = "path"\nscale_to_reach = true\n')
    assert sorted(set(profiles["radius"])) == list(range(10, 101, 10))
    assert (profiles.loc[profiles["radius"] == 100, "intersections"] > 0).all()
    text = methods(analysis, RunRecord({"rings": vars(Rings())})).paragraphs[0]
    assert "along the neurites" in text
    assert "10% of reach" in text


def test_an_angle_is_refused_as_an_endpoint(run_with):
    with pytest.raises(shollkit.InputError, match="preferred_direction"):
        run_with('[statistics]\nendpoints = ["preferred_direction"]\n')
