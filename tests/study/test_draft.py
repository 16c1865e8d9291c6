from itertools import product

import pytest

from shollkit.errors import InputError
from shollkit.study.draft import draft_study
from shollkit.study.survey import survey_folder
from tests.io.examples import saved


def drafted(folder, *levels):
    for parts in product(*levels):
        saved(folder, "/".join(parts), "content")
    return draft_study(survey_folder(folder))


def test_treatment_sex_and_animal_come_from_the_folders(tmp_path):
    folders = [f"{drug}/{sex}/{drug[0]}{sex}_{n} tracing" for drug in ("KXA", "Saline") for sex in "FM" for n in "12"]
    draft = drafted(tmp_path, ["data"], folders, ["cell2.swc", "cell10.swc", "._cell2.swc"])
    assert draft.settings.design.group == ("treatment",)
    assert len(draft.table) == 16
    assert draft.table.iloc[1].to_dict() == {
        "file": "data/KXA/F/KF_1 tracing/cell10.swc",
        "animal": "KF_1 tracing",
        "treatment": "KXA",
        "sex": "F",
    }
    assert "The folders 'F', 'M' were taken for the sex." in draft.notes


def test_slices_below_the_animal_are_not_animals(tmp_path):
    draft = drafted(tmp_path, ["young/a7", "young/a8", "old/b1", "old/b2"], ["slice1", "slice2"], ["c.tif"])
    assert (*draft.settings.design.group, draft.table["animal"].nunique(), draft.table["slice"].nunique()) == (
        "group",
        4,
        2,
    )


@pytest.mark.parametrize("below", [[""], ["apical/", "basal/"], ["cell1/", "cell2/"], ["n1 a/"]])
def test_with_no_evidence_the_animal_stays_empty(tmp_path, below):
    draft = drafted(tmp_path, ["WT", "KO"], [f"{folder}{name}.swc" for folder in below for name in ("a", "b")])
    assert draft.settings.design.group == ("genotype",)
    assert set(draft.table["animal"]) == {""}


def test_an_animal_cannot_have_two_genotypes_but_may_have_two_treatments(tmp_path):
    assert drafted(tmp_path / "a", ["WT", "KO"], ["m1", "m2"], ["c.swc"]).table["animal"].nunique() == 4
    draft = drafted(tmp_path / "b", ["drug", "vehicle"], ["m1", "m2"], ["c.swc"])
    assert draft.table["animal"].nunique() == 2
    assert "--within treatment" in draft.questions[0].text


def test_file_names_can_show_the_group_and_the_animal(tmp_path):
    draft = drafted(tmp_path, ["WT_mouse1_c1.swc", "WT_mouse1_c2.swc", "KO_mouse2_c1.swc"])
    assert draft.table[["genotype", "animal"]].to_numpy().tolist() == [
        ["KO", "mouse2"],
        ["WT", "mouse1"],
        ["WT", "mouse1"],
    ]


def test_a_cell_is_listed_once(tmp_path):
    names = ["a.tif", "a.swc", "b.tif", "results/tracings/b.swc", *(f"stack/s_z{z}.png" for z in range(3))]
    assert drafted(tmp_path, names).table["file"].tolist() == ["a.swc", "b.tif", "stack"]


def test_exports_are_listed_only_where_there_is_nothing_else(tmp_path):
    with pytest.raises(InputError, match="no images"):
        draft_study(survey_folder(tmp_path))
    saved(tmp_path, "a.csv", "Radius,Inters.\n10,3\n20,1\n")
    assert drafted(tmp_path, ["b.csv", "cells.csv", "README.txt"]).table["file"].tolist() == ["a.csv"]
