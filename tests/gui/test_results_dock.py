import shutil
from unittest.mock import patch

import pandas as pd
import pytest
from qtpy.QtGui import QDesktopServices
from qtpy.QtTest import QTest

from scripts.user import LEFT, PLAIN
from shollkit.gui.counts_form import CountsForm
from shollkit.study.sample import sample_folder
from tests.gui.cells import assert_same_results


def test_all_five_steps_on_the_sample_give_the_command_s_numbers(user, tmp_path, command):
    folder = tmp_path / "study"
    shutil.copytree(sample_folder(), folder, ignore=shutil.ignore_patterns("true_tracings", "*.csv", "*.toml"))

    study = user.tab("Study")
    user.press(study.choose, choosing=folder)
    user.wait()
    user.choose(study.reference, "WT")
    user.press(study.review)
    user.wait()

    user.key("X")
    user.key("E")
    before = user.stage.document.arbors[0]
    user.key("R")
    user.click(before.xyz[-1])
    assert len(user.stage.document.arbors[0]) < len(before)

    rings = user.tab("Rings")
    user.type(rings.step, "8")
    user.press(rings.project)
    user.press(rings.use)
    seen = rings.counts.tolist()

    review = user.tab("Review")
    user.key("A")
    user.press(review.finish)
    user.wait()
    results, analysis = user.tab("Results"), user.session.run.analysis
    assert results.state.text().startswith("2 groups, 10 animals, 54 cells")
    assert "KO" in results.headline.text()
    edited = analysis.metrics[analysis.metrics["edited"]].merge(analysis.profiles, on=["animal", "cell"])
    assert edited["intersections"].tolist()[: len(seen)] == seen

    finished = command("run", folder, "-o", tmp_path / "fresh", "--tables-only")
    assert finished.returncode == 0, finished.stderr
    assert_same_results(analysis, tmp_path / "fresh")

    user.tab("Checks")
    outlier = analysis.diagnostics.loc[analysis.diagnostics["residual"].abs().idxmax()]
    user.click_plot(results.checks.plot, outlier["fitted"], outlier["residual"])
    user.wait()
    assert review.in_front
    assert f"{outlier['animal']}/{outlier['cell']}.tif" in review.details.text()
    user.key("X")
    assert "has changed since these results" in user.tab("Results").state.text()


def test_a_table_of_counts_its_views_and_their_export(user, tmp_path, command):
    rows = [
        (mouse, diet, cell, radius, (mouse * 7 + cell * 3 + radius) % 5 + (40 - radius) // 10 * (2 + (diet == "fat")))
        for mouse, diet in enumerate(["lean", "fat"] * 4)
        for cell in range(4)
        for radius in (10, 20, 30, 40)
    ]
    table = pd.DataFrame(rows, columns=["Mouse", "Diet", "Cell", "Radius", "Intersections"]).assign(Scorer="x")
    table.to_csv(path := tmp_path / "counts.csv", index=False, sep=";")
    dock = user.tab("Results")
    user.press(dock.open_counts, choosing=path)
    user.wait()
    form = user.window.findChild(CountsForm)
    form.group.native.setCurrentText("Scorer")
    user.press(form.analyse)
    user.wait()
    assert "nothing to compare" in form.message.text()
    form.group.native.setCurrentText("Diet")
    user.press(form.analyse)
    user.wait()

    analysis = user.session.run.analysis
    assert command("stats", path, "--group", "Diet", "-o", tmp_path / "command").returncode == 0
    assert_same_results(analysis, tmp_path / "command")

    user.tab("Profiles")
    plain = len(dock.profiles.plot.figure.axes[0].collections)
    for box in (dock.profiles.animals, dock.profiles.cells):
        user.press(box)
    user.settle()
    assert len(dock.profiles.plot.figure.axes[0].collections) == plain + 4
    user.click_plot(dock.profiles.plot, 10, analysis.counts[:, 0].max())
    assert "holds no tracing" in user.notifications.pop()
    user.press(dock.save_figure, choosing=tmp_path / "figure.svg")
    user.wait()
    assert "Intersections" in (tmp_path / "figure.svg").read_text(encoding="utf-8")

    user.tab("Tables")
    user.choose(dock.tables.name, "per_radius")
    view, p = dock.tables.view, dock.tables.view.rows.frame.columns.get_loc("p")
    view.scrollTo(view.model().index(0, p))
    heading = view.visualRect(view.model().index(0, p)).center()
    QTest.mouseClick(view.headings.viewport(), LEFT, PLAIN, heading)
    assert float(view.model().index(0, p).data()) == pytest.approx(analysis.per_radius["p"].min(), rel=1e-3)
    user.press(dock.save_table, choosing=tmp_path / "table.csv")
    user.wait()
    assert (tmp_path / "table.csv").read_bytes() == (tmp_path / "command/per_radius.csv").read_bytes()

    user.tab("Power")
    user.type(dock.power.numbers["effect"], "0.2")
    user.press(dock.power.plan)
    user.wait()
    assert "an effect of 0.2" in dock.power.answer.toPlainText()
    assert dock.power.plot.figure.axes[0].get_ylabel() == "Power"

    user.press(dock.save_all, choosing=tmp_path)
    user.wait()
    assert {"report.html", "results.xlsx", "figures"} <= {
        file.name for file in (tmp_path / "shollkit results").iterdir()
    }
    with patch.object(QDesktopServices, "openUrl") as browser:
        user.press(dock.report)
    assert browser.call_args[0][0].toLocalFile().endswith("counts results/report.html")
