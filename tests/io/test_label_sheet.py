import pandas as pd
import pytest

from shollkit import read_counts
from shollkit.errors import InputError
from shollkit.io.label_sheet import LabelSheet
from tests.io.examples import saved

COUNTS = "animal,cell,radius,intersections\n" + "".join(
    f"{animal},c1,{radius},{3 - radius // 10}\n" for animal in ("007", "008", "009") for radius in (10, 20)
)
FILES = pd.DataFrame({"file": ["day1/A17_c1.tif", "day1/A17_c2.tif", "day2/B4 c1.tif"]}, dtype=object)


def genotypes(folder, sheet, counts=COUNTS, **layout):
    table = read_counts(
        saved(folder, "counts.csv", counts), labels=saved(folder, "key.csv", sheet), group="genotype", **layout
    )
    return table.query("radius == 10")["genotype"].tolist(), table.attrs["notes"]


@pytest.mark.parametrize(
    "sheet",
    [
        "animal,genotype\n007,WT\n008,KO\n009,KO\n",
        "Mouse ID;Genotype;Born\n9;ko ;1.2.\n8;KO;3.2.\n7;WT;3.2.\n8;KO;3.2.\n",
        "Key to the cohort\n\nblind code,genotype,cage\n007,WT,a\n008,KO,a\n009,KO,b\n",
    ],
    ids=["clean", "as Excel saves it, in another order", "no heading in common"],
)
def test_a_sheet_of_animals_gives_a_table_its_groups(tmp_path, sheet):
    assert genotypes(tmp_path, sheet)[0] == ["WT", "KO", "KO"]


def test_rows_that_match_nothing_are_named_from_both_sides(tmp_path):
    with pytest.raises(InputError, match=r"no row for '009', and its rows '090' match nothing"):
        genotypes(tmp_path, "animal,genotype\n007,WT\n008,KO\n090,KO\n")
    notes = genotypes(tmp_path, "animal,genotype\n007,WT\n008,KO\n009,KO\n010,WT\n")[1]
    assert "These rows of key.csv match nothing: '010'." in notes


def test_an_animal_with_two_genotypes_is_refused(tmp_path):
    with pytest.raises(InputError, match="rows 2 and 5 both hold animal 007"):
        genotypes(tmp_path, "animal,genotype\n007,WT\n008,KO\n009,KO\n007,KO\n")
    own = COUNTS.replace("animal,", "genotype,animal,").replace("\n0", "\nKO,0")
    with pytest.raises(InputError, match="is 'wt' for cells that already have the genotype 'ko'"):
        genotypes(tmp_path, "animal,genotype\n007,WT\n008,KO\n009,KO\n", own)


def test_names_that_differ_only_in_zeros_stay_two_animals(tmp_path):
    counts = COUNTS.replace("008", "7")
    assert genotypes(tmp_path, "animal,genotype\n7,KO\n007,WT\n009,het\n", counts)[0] == ["WT", "KO", "het"]


def test_the_sheet_can_exclude_an_animal(tmp_path):
    assert genotypes(tmp_path, "animal,genotype,exclude\n007,WT,\n008,KO,died\n009,het,no\n")[0] == ["WT", "het"]


@pytest.mark.parametrize(
    "sheet",
    [
        "image,drug\nA17_c1,x\na17_c2.czi,x\nD:\\scans\\day2\\B4 c1.tif,y\n",
        "code,drug\nA17,x\nB-4,y\nA1,z\n",
    ],
    ids=["files without their folder or suffix", "names inside the paths"],
)
def test_a_sheet_finds_its_files(tmp_path, sheet):
    assert LabelSheet(saved(tmp_path, "key.csv", sheet)).join(FILES).table["drug"].tolist() == ["x", "x", "y"]


def test_nothing_is_joined_by_chance(tmp_path):
    with pytest.raises(InputError, match="none of its columns"):
        LabelSheet(saved(tmp_path, "key.csv", "number,drug\n1,x\n2,y\n")).join(FILES)
    twice = pd.DataFrame({"file": ["a/c1.tif", "b/c1.tif"]}, dtype=object)
    with pytest.raises(InputError, match=r"'c1' could be 'a/c1\.tif', 'b/c1\.tif'"):
        LabelSheet(saved(tmp_path, "key.csv", "file,drug\nc1,x\n")).join(twice)
