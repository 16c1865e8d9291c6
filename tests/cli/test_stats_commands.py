import pandas as pd
import pytest

from shollkit import analyze
from tests.stats.tables import simulated, six_mice


def test_stats_gives_the_numbers_of_analyze(command, tmp_path):
    table = simulated((6, 6), sexes=True, images=(1, 2), radii=6)
    table.rename(columns={"animal": "Mouse"}).to_csv(tmp_path / "counts.csv", index=False)
    options = "--group group --group sex --reference b --below image --covariates age --transform sqrt --tables-only"
    done = command("stats", "counts.csv", *options.split(), "-o", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    expected = analyze(table, ["group", "sex"], reference="b", below="image", covariates="age", transform="sqrt")
    found = pd.read_csv(tmp_path / "out/per_radius.csv")
    assert found["contrast"][0] == "a - b"
    assert list(found["q"]) == pytest.approx(expected.per_radius["q"], nan_ok=True)


def test_stats_refuses_a_design_and_names_the_file(command, tmp_path):
    six_mice().query("animal < 'm5'").to_csv(tmp_path / "counts.csv", index=False)
    done = command("stats", "counts.csv", "--group", "group", "-o", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: counts.csv: group KO has 1 animal")
    assert not (tmp_path / "out").exists()


def test_power_from_a_pilot_prints_a_design_and_saves_the_plot(command, tmp_path):
    six_mice().to_csv(tmp_path / "pilot.csv", index=False)
    done = command("power", "pilot.csv", "--group", "group", "--most-cells", 2, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "the cheapest design with 80% power is" in done.stdout
    assert (tmp_path / "power/power.png").read_bytes().startswith(b"\x89PNG")
    assert list(pd.read_csv(tmp_path / "power/power.csv")) == ["animals", "cells", "power", "cost"]
