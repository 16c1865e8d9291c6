import os

import pytest

from shollkit.errors import InputError
from shollkit.study.editable import EditableStudy

SHEET = "file,animal,diet,exclude\na/1.swc,a,lean,\nb/1.swc,b,fat,blurred\n"


@pytest.fixture
def folder(tmp_path):
    for name in ("a/1.swc", "a/2.swc", "b/1.swc", "c/1.swc"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("1 1 0 0 0 1 -1\n")
    (tmp_path / "cells.csv").write_text(SHEET)
    (tmp_path / "study.toml").write_text('[design]\ngroup = "diet"  # mine\n')
    return tmp_path


def test_only_the_file_that_changed_is_written(folder):
    study = EditableStudy(folder)
    assert study.is_saved
    assert study.included()["file"].tolist() == ["a/1.swc"]
    study.add_column("sex")
    assert not study.is_saved
    assert "sex" in study.save().sheet
    assert "# mine" in (folder / "study.toml").read_text()


def test_new_files_take_their_folder_s_labels_and_nothing_else(folder):
    study = EditableStudy(folder)
    study.add_unlisted()
    assert study.sheet.to_numpy().tolist()[2:] == [["a/2.swc", "a", "lean", ""], ["c/1.swc", "", "", ""]]


def test_another_program_s_change_is_never_overwritten(folder):
    study = EditableStudy(folder)
    (folder / "cells.csv").write_text(theirs := SHEET.replace("lean", "chow"))
    os.utime(folder / "cells.csv", (1e9, 1e9))
    study.add_column("sex")
    with pytest.raises(InputError, match=r"another program has changed cells\.csv"):
        study.save()
    assert (folder / "cells.csv").read_text() == theirs


@pytest.mark.parametrize(("old", "new"), [("diet", " Animal"), ("diet", ""), ("file", "path")])
def test_bad_names_for_a_column(folder, old, new):
    with pytest.raises(InputError, match="column"):
        EditableStudy(folder).rename_column(old, new)
