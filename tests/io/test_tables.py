"""Columns, numbers, plain tables, and the zeros of a DataFrame."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shollkit.errors import InputError
from shollkit.io.columns import find_column, tidy_labels, tidy_spellings
from shollkit.io.sheets.numbers import number
from shollkit.io.tables import read_table
from shollkit.io.zeros import fill_zeros
from tests.io.examples import saved


def test_a_column_is_found_as_it_is_typed():
    assert find_column(["Mouse ID", "Genotype "], "mouse_id") == "Mouse ID"
    assert find_column(["sex", "Sex"], "Sex") == "Sex"
    with pytest.raises(InputError, match="several columns"):
        find_column(["sex", "Sex"], "SEX")
    with pytest.raises(InputError, match=r"no column 'age'.*'sex'"):
        find_column(["sex"], "age")


def test_case_and_spaces_make_no_new_group_but_alleles_do():
    assert tidy_labels(pd.Series(["wt ", "WT", "WT", "01", "1"])).tolist() == ["WT", "WT", "WT", "01", "1"]
    assert tidy_spellings(["AA", "Aa", "aa", "Cre+", "Cre-"]) == ["AA", "Aa", "aa", "Cre+", "Cre-"]


@given(st.permutations(["ko", "KO", "Ko ", "wild  type", "Wild type"]))
def test_the_chosen_spelling_does_not_depend_on_the_order(labels):
    assert set(tidy_spellings(labels)) == {"KO", "Wild type"}


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("1,5", None, 1.5),
        ("0,125", None, 0.125),
        ("1,250", ",", 1.25),
        ("1,250", ".", 1250),
        ("1.250", None, 1.25),
        ("1.250,5", None, 1250.5),
        ("1,250,000", None, 1_250_000),
        ("1\u202f250,5", None, 1250.5),
        ("\u22122,5E-1", None, -0.25),
        ("２．５", None, 2.5),
    ],
)
def test_numbers_of_any_country(text, decimal, value):
    assert number(text, decimal) == value


@pytest.mark.parametrize(
    ("text", "decimal"), [("1,250", None), ("1.250", ","), ("10²", "."), ("1.2.3", "."), ("inf", ".")]
)
def test_an_unclear_number_is_refused(text, decimal):
    with pytest.raises(InputError):
        number(text, decimal)


def test_a_table_for_a_model_has_numbers_as_numbers_and_names_as_names(tmp_path):
    content = "Weights\n\nid;group;mass;n\n01;NA;1,5;3\n1;ko ;NA;4\n02;KO;2,25;5\n"
    table = read_table(saved(tmp_path, "a.csv", content))
    expected = {"id": ["01", "1", "02"], "group": ["NA", "KO", "KO"], "mass": [1.5, None, 2.25], "n": [3, 4, 5]}
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected))


@pytest.mark.parametrize("slip", ["4.5x", "#DIV/0!"])
def test_a_slip_does_not_turn_a_column_of_numbers_into_groups(tmp_path, slip):
    with pytest.raises(InputError, match="row 5: the mass value"):
        read_table(saved(tmp_path, "a.csv", f"id,mass\na,1.5\nb,2.5\nc,3.5\nd,{slip}\n"))


def test_zeros_are_filled_for_every_measure_and_labels_and_cuts_hold_on():
    table = pd.DataFrame(
        {"cell": list("aaab"), "age": [3, 3, 3, 5], "radius": [10, 20, 30, 10], "intersections": [2, 2, 1, 1]}
        | {"cable": [9.5, 8.0, 3.0, 4.0], "cut": [False, False, False, True]}
    )
    added = fill_zeros(table, ["cell"]).iloc[4:]
    assert added.to_numpy().tolist() == [["b", 5, 20, 0, 0, True], ["b", 5, 30, 0, 0, True]]


def test_an_animal_whose_cells_all_stop_at_once_is_asked_about_but_a_dwindling_one_is_not():
    def table(last):
        cells = [("m1", [14, 10, 5, 1])] * 4 + [("m1", [14, 10, 1])] * 4 + [("m2", [14, last])] * 6
        rows = [
            (animal, cell, 10 * ring, n) for cell, (animal, own) in enumerate(cells) for ring, n in enumerate(own, 1)
        ]
        return pd.DataFrame(rows, columns=["animal", "cell", "radius", "intersections"])

    assert len(fill_zeros(table(3), ["animal", "cell"])) == 14 * 4
    with pytest.raises(InputError, match="6 profiles stop at 20"):
        fill_zeros(table(10).replace({"intersections": {5: 8}}), ["animal", "cell"])


def test_names_that_are_merged_for_their_letter_case_are_reported(tmp_path):
    (tmp_path / "table.csv").write_text("subject,y\na,1\na,2\nA,3\nb,4\n")
    table = read_table(tmp_path / "table.csv")
    assert table["subject"].tolist() == ["a", "a", "a", "b"]
    assert table.attrs["notes"] == ["In subject, 'A' counted as the same name in another letter case or spacing."]
