import shutil
from unittest.mock import patch

import pandas as pd
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QInputDialog

from scripts.user import LEFT, PLAIN
from shollkit.gui.counts_form import CountsForm
from shollkit.gui.set_up_form import SetUpForm
from shollkit.gui.settings_form import SettingsForm
from shollkit.study.study import open_study


def select(table, column, first, last):
    for row, modifier in ((first, PLAIN), (last, Qt.KeyboardModifier.ShiftModifier)):
        index = table.model().index(row, column)
        table.scrollTo(index)
        QTest.mouseClick(table.viewport(), LEFT, modifier, table.visualRect(index).center())


def type_into(user, table, text):
    user.key("F2", table)
    user.type(table.indexWidget(table.currentIndex()), text)
    user.settle()


def test_a_folder_becomes_a_study_only_when_saved(user, tracings):
    dock = user.tab("Study")
    user.press(dock.choose, choosing=tracings)
    user.wait()
    assert dock.summary.text() == "2 groups, 6 animals, 18 files"
    assert (dock.group.value, dock.animal.value) == (("genotype",), ("animal",))
    assert "were taken for the genotype" in dock.notes.toPlainText()
    assert not (tracings / "study.toml").exists()

    user.choose(dock.reference, "knockout")
    user.press(dock.save)
    study = open_study(tracings)
    assert (study.settings.design.group, study.settings.design.reference) == (("genotype",), ("knockout",))
    assert study.sheet.loc[0].to_dict() == {
        "file": "knockout/mouse4/neuron1.swc",
        "animal": "mouse4",
        "genotype": "knockout",
    }


def test_groups_and_animals_are_typed_and_pasted_for_a_flat_folder(user, tracings, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    for number, path in enumerate(sorted(tracings.rglob("*.swc"))[:8]):
        shutil.copy(path, flat / f"{number}.swc")
    user.drop(flat)
    dock = user.tab("Study")
    assert dock.summary.text() == "8 files, no groups"
    assert dock.run.enabled

    with patch.object(QInputDialog, "getItem", return_value=("<b>diet</b>", True)):
        user.press(dock.add_column)
    for first, diet in ((0, "lean"), (4, "fat")):
        select(dock.table, 2, first, first + 3)
        type_into(user, dock.table, diet)
    QApplication.clipboard().setText("a\r\na\r\nb\r\nb\r\nc\r\nc\r\nd\r\nd\r\n")
    select(dock.table, 1, 0, 0)
    user.key("Ctrl+V", dock.table)
    user.choose(dock.group, "<b>diet")
    assert dock.summary.text() == "2 groups, 4 animals, 8 files"

    select(dock.table, 2, 0, 0)
    with patch.object(QInputDialog, "getText", return_value=("diet", True)):
        user.press(dock.rename)
    user.press(dock.save)
    assert pd.read_csv(flat / "cells.csv")["diet"].tolist() == ["lean"] * 4 + ["fat"] * 4
    assert open_study(flat).settings.design.group == ("diet",)


def test_an_edit_in_a_sorted_table_lands_on_its_own_file(user, tracings):
    user.drop(tracings)
    dock = user.tab("Study")
    dock.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    select(dock.table, 1, 0, 0)
    type_into(user, dock.table, "mouse4")
    assert dock.study.sheet.set_index("file")["animal"]["wildtype/mouse3/neuron3.swc"] == "mouse4"
    assert "mouse4 is listed under genotype" in dock.notes.toPlainText()
    user.press(dock.remove)
    assert dock.summary.text() == "2 groups, 6 animals, 17 files"
    user.press(dock.add_files)
    assert dock.study.sheet.iloc[-1].tolist() == ["wildtype/mouse3/neuron3.swc", "mouse3", "wildtype"]


def test_every_setting_is_in_the_form_and_is_checked(user, tracings):
    user.drop(tracings)
    dock = user.tab("Study")
    before = dock.study.settings
    user.press(dock.settings)
    form = dock.findChild(SettingsForm)
    assert form.height() < 700
    user.type(form.controls["rings", "step"], "-3")
    assert "step must be a number above 0" in form.message.text()
    assert dock.study.settings == before

    form.controls["reading", "shrinkage"].value = "1, 1, 2"
    form.controls["rings", "start"].value = "soma"
    form.controls["statistics", "correction"].value = "holm"
    user.type(form.controls["rings", "step"], "2.5")
    user.press(dock.save)
    saved = open_study(tracings).settings
    assert (saved.rings.step, saved.rings.start, saved.reading.shrinkage) == (2.5, "soma", (1, 1, 2))
    assert (saved.statistics.correction, saved.design, saved.tracing) == ("holm", before.design, before.tracing)


def test_the_sample_is_copied_to_a_new_folder(user, tmp_path):
    dock = user.tab("Study")
    user.press(dock.sample, choosing=tmp_path)
    user.wait()
    assert dock.study.folder == tmp_path / "shollkit sample"
    assert dock.summary.text().startswith("2 groups, 10 animals")


@pytest.mark.parametrize(("content", "message"), [(None, "no images"), ("[design", "study.toml")])
def test_a_folder_that_cannot_be_opened_gives_a_notification(user, tracings, tmp_path, content, message):
    folder = tracings if content else tmp_path / "empty"
    folder.mkdir(exist_ok=True)
    if content:
        (folder / "study.toml").write_text(content)
    user.drop(folder)
    assert message in user.notifications.pop()
    assert user.session.study is None


def test_the_design_comes_from_names_and_a_sheet_as_they_are_typed(user, tracings, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    for number, path in enumerate(sorted(tracings.rglob("*.swc"))[:8]):
        shutil.copy(path, flat / f"dish{number // 2}_n{number % 2}.swc")
    (key := tmp_path / "key.csv").write_text("culture,drug\ndish0,none\ndish1,BDNF\ndish2,none\ndish3,BDNF\n")
    user.drop(flat)
    dock = user.tab("Study")
    user.press(dock.set_up)
    form = dock.window().findChild(SetUpForm)
    assert form.names.placeholderText() == "{dish}_{part2}"

    QTest.keyClicks(form.names, "{culture}_{cell")
    QTest.qWait(400)
    assert ("not closed" in form.message.text(), form.use.enabled) == (True, False)
    QTest.keyClicks(form.names, "}")
    user.press(form.sheet, choosing=key)
    user.choose(form.animal, "culture")
    user.choose(form.group, "drug")
    assert form.message.text() == "Ready to analyse."
    assert "drug" not in dock.study.sheet
    user.press(form.use)
    user.wait()
    assert (dock.group.value, dock.animal.value, dock.run.enabled) == (("drug",), ("culture",), True)
    assert dock.study.sheet.iloc[2].tolist() == ["dish1_n0.swc", "dish1", "n0", "BDNF"]


def test_a_table_of_animals_means_gets_its_groups_from_a_sheet(user, tmp_path):
    (table := tmp_path / "means.csv").write_text("radius,A1,B2,C3,D4\n10,3.5,4,6,7.5\n20,1,2.5,3,2\n")
    (key := tmp_path / "key.csv").write_text("code,line\nA1,WT\nB2,WT\nC3,KO\nD4,KO\n")
    user.drop(table)
    form = user.window.findChild(CountsForm)
    user.press(form.sheet, choosing=key)
    form.group.native.setCurrentText("line")
    form.animal.native.setCurrentText(form.animal.native.itemText(form.animal.native.count() - 1))
    user.press(form.analyse)
    user.wait()
    assert user.session.run.analysis.summary.startswith("2 groups, 4 animals")
