import re
import shutil

import numpy as np
import pandas as pd
import tifffile
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractButton, QAbstractItemView, QComboBox, QLabel, QPlainTextEdit, QWidget

import shollkit
from scripts.user import User
from shollkit.service.zipping import zip_chunks
from shollkit.study.file_work import FileWork
from shollkit.study.scoring import file_task
from shollkit.study.study import open_study
from tests.gui.cells import FORKED, LEFT_TIP, SOMA_AT, UPPER_TIP, counts

NAMES = re.compile("wildtype|knockout|mouse[1-6]|neuron|my study")


def begin(user: User, folder):
    user.drop(folder)
    user.press(user.tab("Study").review)
    user.wait()
    return user.tab("Review")


def stored(folder):
    """The reviews, read from the disk as after a crash."""
    study = open_study(folder)
    found = {source.file: FileWork(file_task(study, source, folder / "results")).review for source in study.sources}
    return {file: review.cells[0] for file, review in found.items() if review}


def file_on_show(user):
    review = user.session.review
    return review.queue.study.sources[review.entry.row].file


def words_on_screen(user):
    words = [user.window.windowTitle(), str(user.viewer.status), *user.notifications]
    for widget in filter(QWidget.isVisible, user.window.findChildren(QWidget)):
        words.append(widget.toolTip())
        if isinstance(widget, QLabel | QAbstractButton):
            words.append(widget.text())
        elif isinstance(widget, QPlainTextEdit):
            words.append(widget.toPlainText())
        elif isinstance(widget, QComboBox):
            words += map(widget.itemText, range(widget.count()))
        elif isinstance(widget, QAbstractItemView):
            cells = [widget.model().index(row, 0) for row in range(widget.model().rowCount())]
            roles = (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole)
            words += [str(index.data(role)) for index in cells for role in roles]
    return " ".join(words)


def test_one_key_each_and_all_is_saved_at_once(user, tracings):
    dock = begin(user, tracings)
    accepted = file_on_show(user)
    user.key("A")
    excluded = file_on_show(user)
    user.key("2")
    user.key("X")
    edited, before = file_on_show(user), user.stage.document.arbors[0]
    user.key("E")
    user.key("R")
    user.click(before.xyz[-1])
    user.key("Q")
    assert dock.in_front

    reviews = stored(tracings)
    assert reviews.keys() == {accepted, excluded, edited}
    assert reviews[accepted].verdict == "accepted"
    assert (reviews[excluded].verdict, reviews[excluded].reason) == ("excluded", "overlaps another cell")
    assert reviews[edited].edited
    assert len(reviews[edited].arbor) < len(before)
    assert dock.tally.text().startswith("1 accepted, 1 excluded, 16 to go")

    user.key("B")
    assert file_on_show(user) == excluded
    user.press(dock.stop)
    user.press(dock.begin)
    user.wait()
    assert dock.tally.text().startswith("1 accepted, 1 excluded, 16 to go")
    assert file_on_show(user) not in (accepted, excluded)


def test_typing_a_reason_presses_no_key(user, tracings):
    dock = begin(user, tracings)
    file, box = file_on_show(user), dock.reason.native.lineEdit()
    user.key("Shift", box)
    box.setFocus()
    user.type(box, "an axe 1")
    user.key("X")
    assert {name: cell.reason for name, cell in stored(tracings).items()} == {file: "an axe 1"}


def test_no_name_shows_anywhere_until_the_blind_is_lifted(user, tracings):
    (tracings / "knockout/mouse4/neuron1.swc").write_text("1 1 0 0 0 1 7\nnot a node")
    user.viewer.open(tracings / "wildtype/mouse1/neuron1.swc", plugin="shollkit")
    dock = begin(user, tracings)
    assert file_on_show(user) == "knockout/mouse4/neuron1.swc"
    assert not dock.accept.enabled
    assert not NAMES.search(words_on_screen(user))

    user.key("N")
    user.hover((0, 0))
    (tracings / "review").write_text("a file in the folder's way")
    user.key("A")
    assert "review" in user.notifications[0]
    assert user.stage.document.cell.verdict == "unreviewed"
    for name in ("Study", "Trace", "Rings", "Results", "Review"):
        user.tab(name)
        assert not NAMES.search(words_on_screen(user)), name
    user.notifications.clear()

    user.press(dock.blind)
    assert file_on_show(user) in words_on_screen(user)
    user.press(dock.stop)
    assert [layer.name for layer in user.viewer.layers] == ["neuron1 tracing"]


def test_a_cell_whose_layer_was_deleted_is_shown_again_before_it_is_judged(user, tracings):
    begin(user, tracings)
    user.tab("Rings")
    user.key("X")  # a dock's keys do nothing while it is behind another
    user.tab("Review")
    user.viewer.layers.clear()
    user.key("A")
    assert (len(user.viewer.layers), stored(tracings)) == (1, {})
    user.key("A")
    assert len(stored(tracings)) == 1


def test_an_image_with_no_cell_comes_first_and_its_hand_tracing_outlasts_new_settings(user, tracings, forked_tiff):
    blank = "wildtype/mouse1/blank.tif"
    tifffile.imwrite(
        tracings / blank, np.zeros((200, 240), np.uint8), imagej=True, resolution=(2, 2), metadata={"unit": "um"}
    )
    shutil.copy(forked_tiff, tracings / "wildtype/mouse2/forked.tif")
    dock = begin(user, tracings)
    assert file_on_show(user) == blank
    user.key("A")
    assert "Nothing is traced" in user.notifications.pop()
    user.key("E")
    user.key("D")
    user.wait()
    for point in (SOMA_AT, LEFT_TIP):
        user.click(point)
    assert counts(user) == [1, 1, 1]
    user.key("Q")
    user.key("A")
    while not file_on_show(user).endswith("forked.tif"):
        user.key("N")
    user.key("E")
    user.key("R")
    user.click(UPPER_TIP)
    user.press(user.tab("Review").stop)
    assert not dock.review.is_blind

    shutil.rmtree(tracings / "results")
    with (tracings / "study.toml").open("a") as settings:
        settings.write("\n[tracing]\nsensitivity = 0.5\n")
    profiles = shollkit.run(tracings, tables_only=True).analysis.profiles
    profiles = profiles[profiles["radius"] % 10 == 0].set_index("cell")["intersections"]
    assert (profiles["blank"].tolist()[:4], profiles["forked"].tolist()[:4]) == ([1, 1, 1, 0], [2, 2, 2, 0])


def test_the_cells_of_one_file_are_judged_one_by_one_over_their_image(user, tracings, forked_tiff):
    shutil.copy(forked_tiff, tracings / "wildtype/mouse1/neuron1.tif")
    far = shollkit.Arbor(FORKED.xyz * 40 + 300, FORKED.parent, FORKED.kind, FORKED.radius)
    shollkit.write_swc([FORKED, far], tracings / "wildtype/mouse1/neuron1.swc")
    dock = begin(user, tracings)
    assert "than the other cells" in dock.details.text()
    assert user.stage.image().shape == (200, 240)
    first = user.stage.document.current
    user.key("X")
    while file_on_show(user) != "wildtype/mouse1/neuron1.swc":
        user.key("N")
    assert user.stage.document.current == 1 - first
    assert user.stage.document.cells[first].verdict == "excluded"


def test_the_service_s_zip_opens_for_review(user, tracings, tmp_path):
    sheet = pd.DataFrame({"file": [path.relative_to(tracings).as_posix() for path in tracings.rglob("*.swc")]})
    sheet[["genotype", "animal"]] = sheet["file"].str.split("/", expand=True)[[0, 1]]
    sheet.to_csv(tracings / "cells.csv", index=False)
    (tracings / "study.toml").write_text('[design]\ngroup = "genotype"  # a comment\n')
    files = {path.relative_to(tracings).as_posix(): path for path in tracings.rglob("*") if path.is_file()}
    (tmp_path / "job.zip").write_bytes(b"".join(zip_chunks(files)))

    begin(user, tmp_path / "job.zip")
    user.key("A")
    unpacked = user.session.study.folder
    assert unpacked != tracings
    assert len(stored(unpacked)) == 1
    assert "# a comment" in (unpacked / "study.toml").read_text()


def test_many_cells_are_judged_at_once_and_blind(user, tracings):
    dock = begin(user, tracings)
    user.press(dock.all_cells)
    window = dock.overview
    user.wait(
        lambda: (
            window.pictures.data(window.pictures.index(0), Qt.ItemDataRole.DecorationRole).pixelColor(0, 0).value() == 0
        )
    )
    assert not re.search("wildtype|knockout|mouse|neuron", window.table.rows.frame.to_csv())
    user.click_row(window.gallery, 0)
    user.click_row(window.gallery, 2, Qt.KeyboardModifier.ControlModifier)
    user.press(window.exclude_all)
    user.wait()
    user.tab("List")
    window.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    user.click_row(window.table, 0)
    user.click_row(window.table, 4, Qt.KeyboardModifier.ShiftModifier)
    user.press(window.accept_all)
    user.wait()
    expected = ["excluded", "unreviewed", "excluded", *["unreviewed"] * 10, *["accepted"] * 5]
    queue, on_disk = user.session.review.queue, stored(tracings)
    files = [queue.study.sources[entry.row].file for entry in queue.entries]
    assert [on_disk[file].verdict if file in on_disk else "unreviewed" for file in files] == expected
    assert user.stage.document.cell.verdict == "excluded"

    user.click_row(window.table, 5, twice=True)
    user.wait()
    assert (window.isVisible(), dock.title.text()) == (False, "Cell 6 of 18")


def test_tracing_a_reviewed_image_again_keeps_its_verdict_unless_told_otherwise(user, forked_tiff, tmp_path):
    shutil.copy(forked_tiff, tmp_path)
    begin(user, tmp_path)
    user.key("X")
    user.key("E")
    user.key("G")
    user.answer("Keep")
    user.wait()
    assert stored(tmp_path)["forked.tif"].verdict == "excluded"
