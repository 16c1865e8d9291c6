import json
from itertools import product
from unittest.mock import ANY

import numpy as np
import pytest
import tifffile

from shollkit.errors import InputError
from shollkit.settings.design import Design
from shollkit.settings.reading import Reading
from shollkit.study.draft import Answers, Question, draft_study, redraft, write_draft
from shollkit.study.study import open_study
from shollkit.study.survey import Survey, survey_folder
from tests.io.examples import saved
from tests.tracing.scenes import picture, star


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


NAMES = [
    f"{drug}_prep-{prep}_cell-{cell}_2020_08_03.swc"
    for drug, preps in (("ctrl", "12"), ("drug", "34"))
    for prep in preps
    for cell in "12"
]
PATTERN = "{treatment}_prep-{culture}_cell-{cell}_{date}"


def of_names(files, **answers):
    return draft_study(Survey.of_names(files), Answers(**answers))


@pytest.mark.parametrize(
    ("names", "proposal"),
    [
        (NAMES, "{treatment}_prep-{prep}_cell-{cell}_{date}"),
        (
            [f"MAX_C1-{n}_{side}_mgROI_{c}of2.tif" for n in (59873, 60043) for side in ("left", "right") for c in "12"],
            "MAX_C1-{part1}_{hemisphere}_mgROI_{part3}",
        ),
        (
            [f"{line}{n} neuron{c}.asc" for line in ("WT", "KO") for n in "12" for c in "12"],
            "{genotype:l}{part2} {cell}",
        ),
        ([f"{dish}_{rest}.tif" for dish in "ab" for rest in ("1", "2_redo", "3_dim_x", "4_a_b_c")], "{part1}_{part2}"),
        (["a1.swc", "a2.swc", "a3.swc"], None),
    ],
)
def test_a_pattern_is_proposed_and_the_animal_is_left_to_the_user(names, proposal):
    draft = of_names(names)
    assert (draft.proposed_names, draft.unmatched_files) == (proposal, [])
    assert set(draft.table["animal"]) == {""}
    assert [question.option for question in draft.questions] == ["animal", "group"]


def test_a_pattern_gives_the_design_and_names_what_does_not_match():
    draft = of_names([*NAMES, "test shot.swc"], names=PATTERN, animal="Culture", group="treatment")
    assert draft.ready
    assert draft.table.iloc[-2].tolist() == [NAMES[-1], "4", "drug", "2", "2020_08_03", ""]
    assert (draft.unmatched_files, draft.table["exclude"].iloc[-1]) == (
        ["test shot.swc"],
        "its name does not match the pattern",
    )
    assert (draft.settings.design.animal, draft.settings.rings.step) == (("culture",), "auto")
    assert json.loads(json.dumps(draft.as_json(rows=2)))["table"]["total"] == 9


def test_the_proposal_s_parts_can_be_named_at_once():
    assert of_names(NAMES, animal="prep", group="treatment").ready
    with pytest.raises(InputError, match=r"no column 'dish'; the columns are .*'prep'"):
        of_names(NAMES, animal="dish")
    with pytest.raises(InputError, match=r'this one fits: --names "\{treatment\}'):
        of_names(NAMES, names="{a}+{b}")


def test_folders_of_cultures_are_not_taken_for_animals():
    draft = of_names(
        [
            f"{drug}/culture{drug[0]}{n}/c.swc".replace("culture", "culture ")
            for drug in ("drug", "vehicle")
            for n in "12"
        ]
    )
    assert (draft.ready, draft.questions[0].choices) == (False, ("culture", "file"))


def test_a_sheet_of_animals_is_joined_and_mismatches_are_named(tmp_path):
    names = [f"{code}_cell{cell}.swc" for code in ("A17", "B4", "C9", "D2", "E1") for cell in "12"]
    key = saved(tmp_path, "key.csv", "Mouse ID,genotype\nA17,WT\nB4,WT\nC9,KO\nD2,KO\nE11,KO\n")
    draft = of_names(names, labels=key, group="genotype")
    assert draft.table[["animal", "genotype"]].iloc[[0, 4]].to_numpy().tolist() == [["A17", "WT"], ["C9", "KO"]]
    assert (draft.ready, draft.unused_labels) == (False, ["E11"])
    assert any("E1" in name for name in draft.unlabelled)


def test_each_cell_is_listed_once_and_what_cannot_be_read_is_named():
    names = [
        "a.czi",
        "a.tif",
        "MAX_a.tif",
        "a_mask.png",
        "MAX_a-labelMasks.tif",
        "images/b.tif",
        "traces/b.swc",
        "b_ShollMask.tif",
    ]
    draft = of_names([*names, "c.vsi", "d.vsi", "d.tif", "RoiSet.zip", "notes.docx"])
    assert draft.table["file"].tolist() == ["a.czi", "d.tif", "traces/b.swc"]
    assert list(draft.unreadable) == ["c.vsi"]
    assert "Bio-Formats" in draft.unreadable["c.vsi"]


@pytest.mark.parametrize(
    ("names", "choices"),
    [
        (["C1-a.tif", "C2-a.tif"], ("C1-", "C2-")),
        (["a_ch00.tif", "a_ch01.tif"], ("ch00", "ch01")),
        (["a_DAPI.tif", "a_Iba1.tif"], ("DAPI", "Iba1")),
    ],
)
def test_channels_saved_apart_are_not_more_cells(names, choices):
    assert of_names(names).questions[0] == Question("only", ANY, choices)
    assert of_names(names, only=choices[1]).table["file"].tolist() == names[1:]


def scan(path, channels=("DAPI", "GFP"), series=1, size=0.5):
    described = {"axes": "CYX", "Channel": {"Name": list(channels)}, **({"PhysicalSizeX": size} if size else {})}
    with tifffile.TiffWriter(path, ome=True) as file:
        for number in range(series):
            file.write(np.zeros((len(channels), 8, 8), np.uint8), metadata={"Name": f"m{number}", **described})


def looked(folder, **reading):
    return draft_study(survey_folder(folder), Answers(reading=Reading(**reading)))


def blocking(draft):
    return {question.option: question.choices for question in draft.questions if question.blocking}


def test_one_answer_serves_all_files_alike(tmp_path):
    for name in "ab":
        scan(tmp_path / f"{name}.ome.tif", series=2)
    [kind] = looked(tmp_path).images
    assert kind.summary == "2 series (1 m0, 2 m1); 8 × 8 pixels; 2 channels (1 DAPI, 2 GFP); 0.5 × 0.5 µm"
    assert blocking(looked(tmp_path)) == {"series": ("all", "m0", "m1"), "channel": ("DAPI", "GFP")}
    draft = looked(tmp_path, series="all", channel="gfp")
    assert (draft.ready, draft.settings.reading) == (True, Reading(channel="gfp"))
    assert draft.table[["cell", "series"]].to_numpy().tolist() == [
        ["a m0", "1"],
        ["a m1", "2"],
        ["b m0", "1"],
        ["b m1", "2"],
    ]


def test_a_channel_s_number_is_no_answer_where_the_order_differs(tmp_path):
    scan(tmp_path / "a.ome.tif")
    scan(tmp_path / "b.ome.tif", ("GFP", "DAPI"))
    assert "channel" in blocking(looked(tmp_path, channel="2"))
    assert looked(tmp_path, channel="GFP").ready


def test_an_answer_goes_only_to_the_files_that_need_it(tmp_path):
    scan(tmp_path / "a.ome.tif")
    scan(tmp_path / "b.ome.tif", ("GFP",), size=None)
    draft = looked(tmp_path, channel="2", pixel_size=0.3)
    assert draft.table[["channel", "pixel_size"]].to_numpy().tolist() == [["2", ""], ["", "0.3"]]
    assert (draft.ready, draft.settings.reading) == (True, Reading())


@pytest.mark.parametrize(("somata", "below"), [([(30, 30), (90, 90)], ("image",)), ([(60, 60)], ())])
def test_the_image_is_a_level_where_it_holds_several_cells(tmp_path, somata, below):
    pixels = picture(*(star((x, y), (x + 22, y), (x - 22, y), (x, y + 22)) for x, y in somata))
    for number, animal in enumerate(["WT/m1", "WT/m1", "WT/m2", "KO/m3", "KO/m4"]):
        (tmp_path / animal).mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(
            tmp_path / animal / f"{number}.tif", pixels, imagej=True, resolution=(2, 2), metadata={"unit": "um"}
        )
    assert draft_study(survey_folder(tmp_path), count_cells=True).settings.design.below == below


def init(folder, **answers):
    write_draft(redraft(survey_folder(folder), Answers(**answers)), folder)
    return open_study(folder)


def test_answers_add_up_from_one_draft_to_the_next(tmp_path):
    drafted(tmp_path, NAMES)
    init(tmp_path, names=PATTERN.replace("treatment", "dose"))
    init(tmp_path, animal="culture")
    study = init(tmp_path, group="dose")
    assert study.settings.design == Design(group="dose", animal="culture")
    assert study.sheet["animal"].tolist() == list("11223344")


def test_what_was_typed_outlasts_a_later_draft(tmp_path):
    drafted(tmp_path / "s", NAMES)
    folder = init(tmp_path / "s", names=PATTERN, animal="culture").folder
    (folder / "cells.csv").write_text(typed := (folder / "cells.csv").read_text().replace(",4,drug,2", ",5,drug,2"))
    (folder / "study.toml").write_text((folder / "study.toml").read_text().replace('"auto"', "7  # as in the paper"))
    with pytest.raises(InputError, match="is there already"):
        init(folder)
    key = saved(tmp_path, "key.csv", "culture,line\n1,a\n2,b\n3,a\n4,b\n5,b\n")
    study = init(folder, labels=key, group="line")
    assert study.sheet[["culture", "line"]].iloc[-1].tolist() == ["5", "b"]
    assert "step = 7  # as in the paper" in (folder / "study.toml").read_text()
    assert [copy.read_text() for copy in folder.glob("*.bak")] == [typed]


def test_a_blind_study_gets_its_groups_only_when_it_is_run(tmp_path):
    drafted(tmp_path / "s", NAMES)
    folder = init(tmp_path / "s", names="{}_prep-{patient}_{}").folder
    key = saved(tmp_path, "key.csv", "Patient,diagnosis\n1,control\n2,AD\n3,control\n4,AD\n")
    study = open_study(folder, answers=Answers(labels=key, group="diagnosis"))
    assert (study.settings.design.animal, study.sheet["diagnosis"].tolist()[2]) == (("patient",), "AD")
    assert "AD" not in (folder / "cells.csv").read_text()
    saved(folder, "study.toml", '[table]\nlabels = "../key.csv"\n')
    assert "diagnosis" in open_study(folder).sheet
    with pytest.raises(InputError, match="outside the folder"):
        open_study(folder, confined_to=folder)


def test_a_column_named_like_a_group_is_compared_but_no_part_becomes_the_unit():
    draft = of_names(NAMES, names=PATTERN)
    assert (draft.settings.design.group, list(blocking(draft))) == (("treatment",), ["animal"])


def test_folders_names_may_hold_the_parts():
    names = [f"{line}_{n}/trace.swc" for line in ("WT", "KO") for n in "123"]
    assert (of_names(names).proposed_names, of_names(names).ready) == ("{genotype}_{part2}/*", True)
    assert of_names(names, animal="folder", group="genotype").ready


def test_a_file_outside_the_design_s_folders_is_excluded_and_one_further_down_is_not():
    names = [f"{animal}/c1.swc" for animal in ("WT/m1", "WT/m2", "KO/m3", "KO/m4")]
    draft = of_names([*names, "WT/m2/redo/c2.swc", "overview.png"])
    rows = draft.table.set_index("file")
    assert rows.loc["WT/m2/redo/c2.swc"].tolist() == ["m2", "WT", ""]
    assert (draft.ready, rows.loc["overview.png", "exclude"]) == (True, "it lies outside the folders of the design")


@pytest.mark.parametrize("folder", ["mouse{}_slice{}", "AL{}_{}_Statistics"])
def test_a_folder_for_each_image_is_no_animal(folder):
    places = [
        (line, folder.format(n + 2 * (line == "KO"), part)) for line in ("WT", "KO") for n in (1, 2) for part in (1, 2)
    ]
    names = [f"{line}/{place}/{cell}.swc" for line, place in places for cell in "ab"]
    assert list(blocking(of_names(names))) == ["animal"]
    assert of_names(names, animal="part1").table["part1"].nunique() == 4
