"""Counts as other programs export them, and as people retype them."""

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shollkit import read_counts
from shollkit.errors import InputError
from shollkit.io.exclusions import row_excluded
from tests.io.examples import saved

ORDERS = [["Radius(µm)", "Order 1(µm)", "Order 2(µm)"], [10, 9.5, 0], [20, 10.2, 3.1]]


def explorer(path, **parts):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, counts in parts.items():
        rows = [[10 * ring, count, 9.5] for ring, count in enumerate(counts, 1)]
        for title, table in (
            (f"Sholl-{name}", [["Radius(µm)", "Intersections", "Length(µm)"], *rows]),
            (f"Sholl Branch Order-{name}", ORDERS),
        ):
            sheet = book.create_sheet(title)
            for row in table:
                sheet.append(row)
    book.save(path)
    return path


def profiles(table):
    return {cell: rows["intersections"].tolist() for cell, rows in table.groupby("cell")}


def test_explorer_s_sheets_are_one_cell(tmp_path):
    path = explorer(tmp_path / "a.xlsx", Apical=[1, 1, 2], Dendrite=[4, 5])
    assert profiles(read_counts(path)) == {"1": [5, 6, 2]}
    assert profiles(read_counts(path, sheet="Sholl-Apical")) == {"1": [1, 1, 2]}
    with pytest.raises(InputError, match="are not intersections"):
        read_counts(path, sheet="Sholl Branch Order-Apical")


def test_an_axon_in_some_workbooks_counts_in_none_and_other_exports_are_passed_over(tmp_path):
    explorer(tmp_path / "a.xlsx", Dendrite=[4, 2], Axon=[1, 1])
    explorer(tmp_path / "b.xlsx", Dendrite=[3, 1])
    saved(tmp_path, "area.csv", "Dendrite Area,Unit,ID\n247.9,um^2,1\n202.5,um^2,2\n")
    saved(tmp_path, "cells.csv", "file,animal\na.xlsx,m1\nb.xlsx,m2\narea.csv,m2\n")
    table = read_counts(tmp_path)
    assert profiles(table) == {"a": [4, 2], "b": [3, 1]}
    assert "Passed over, as they hold no Sholl counts: 'area.csv'." in table.attrs["notes"]


def test_a_copied_export_is_one_cell_and_cannot_be_in_two_groups(tmp_path):
    for name in "ab":
        saved(
            tmp_path, f"{name}.csv", "Radius,Inters.\n" + "".join(f"{ring},{ring % 5 + 1}\n" for ring in range(1, 20))
        )
    saved(tmp_path, "cells.csv", "file,animal,line\na.csv,m1,WT\nb.csv,m2,KO\n")
    assert list(profiles(read_counts(tmp_path))) == ["a"]
    with pytest.raises(InputError, match=r"a\.csv and b\.csv hold the very same counts"):
        read_counts(tmp_path, group="line")


def test_fiji_s_summary_shows_that_its_profile_is_in_pixels(tmp_path):
    saved(tmp_path, "Sholl_Profiles.csv", "Radius,Inters.\n10,3\n20,1\n")
    saved(tmp_path, "Sholl_Results.csv", "Image,Unit,Sum inters.\ncell,pixels,4\n")
    saved(tmp_path, "cells.csv", "file,animal\nSholl_Profiles.csv,m1\n")
    with pytest.raises(InputError, match=r"in pixels, as Sholl_Results\.csv shows.*--scale"):
        read_counts(tmp_path)
    assert read_counts(tmp_path, scale=0.5)["radius"].tolist() == [5, 10]


PRISM = (
    "Distance (um),V1 Contra ND,,V1 Contra 12HR MD,V1 Ipsi ND,V1 Ipsi 12HR MD\n10,1.5,2.5,3.5,4.5,5.5\n20,1,1,1,1,0\n"
)


@pytest.mark.parametrize("names", [None, "V1 {side} {eye}"])
def test_columns_of_animals_means_under_two_factors(tmp_path, names):
    table = read_counts(saved(tmp_path, "a.csv", PRISM), group=["side", "eye"], animal="column", names=names)
    assert table.query("radius == 10")[["side", "eye", "animal", "intersections"]].to_numpy().tolist() == [
        ["Contra", "ND", "Contra ND 1", 1.5],
        ["Contra", "ND", "Contra ND 2", 2.5],
        ["Contra", "12HR MD", "Contra 12HR MD 1", 3.5],
        ["Ipsi", "ND", "Ipsi ND 1", 4.5],
        ["Ipsi", "12HR MD", "Ipsi 12HR MD 1", 5.5],
    ]


def test_a_pattern_reads_the_design_from_a_column_of_file_names(tmp_path):
    path = saved(tmp_path, "a.csv", "file_name,10,20\nC:\\x\\WT_m1_c1.tif,3,1\nC:\\x\\KO_m2_c1.tif,2,0\n")
    table = read_counts(path, names="{line}_{animal}_{}", group="line")
    assert table[["line", "animal"]].drop_duplicates().to_numpy().tolist() == [["WT", "m1"], ["KO", "m2"]]


def test_a_cell_named_mean_in_every_row_is_data(tmp_path):
    path = saved(tmp_path, "a.csv", "animal,cell,radius,intersections\nm1,mean,10,2.5\nm2,mean,10,3.5\n")
    assert read_counts(path)["intersections"].tolist() == [2.5, 3.5]


def long_table():
    cells = [(line, f"{line}{animal}", f"c{cell}") for line in ("WT", "KO") for animal in (1, 2) for cell in (1, 2)]
    return [[*cell, radius, 4 - radius // 10] for cell in cells for radius in (10, 20, 30, 40)]


@given(st.integers(0, 31), st.integers(0, 2), st.randoms(), st.booleans())
def test_one_mistyped_label_anywhere_is_refused(tmp_path_factory, row, column, random, shuffled):
    rows = long_table()
    rows[row][column] += "1"
    typo = rows[row][column]
    if shuffled:
        random.shuffle(rows)
    text = "line,animal,cell,radius,intersections\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    with pytest.raises(InputError, match=f"'{typo}' has counts only at"):
        read_counts(saved(tmp_path_factory.getbasetemp(), "typo.csv", text), group="line")


def test_profiles_that_start_at_each_soma_s_edge_are_no_typing_errors(tmp_path):
    spans = [(1, 1), (2, 4), (1, 3), (2, 2), (3, 5), (2, 5), (3, 4), (1, 5)]
    rows = "".join(
        f"m1,c{n},{10 * ring},1\n" for n, (first, last) in enumerate(spans) for ring in range(first, last + 1)
    )
    assert len(profiles(read_counts(saved(tmp_path, "a.csv", "animal,cell,radius,intersections\n" + rows)))) == 8


def test_a_table_s_exclude_column_leaves_out_whole_cells(tmp_path):
    path = saved(
        tmp_path,
        "a.csv",
        "animal,cell,Exclude,radius,intersections\nm1,a,yes,10,3\nm1,a,,20,1\nm1,b,ok,10,2\nm1,b,,20,0\n",
    )
    assert profiles(read_counts(path)) == {"b": [2, 0]}


@pytest.mark.parametrize("entry", ["include", "OK", "o.k.", "Keep it", "good", "do not exclude", "no", "-", "0.0"])
def test_words_that_keep_a_cell(entry):
    assert row_excluded({"exclude": entry}) is None


@pytest.mark.parametrize(
    "entry", ["out of focus", "no soma", "not ok", "do not use", "exclude: looks fine, but copied"]
)
def test_reasons_to_leave_a_cell_out(entry):
    assert row_excluded({"exclude": entry}) == entry


@pytest.mark.parametrize("entry", ["?", "✓", "maybe", "inlcude", "looks good", "ok but dim", "no, fine"])
def test_entries_that_could_mean_either_are_refused(entry):
    with pytest.raises(InputError, match="could mean either"):
        row_excluded({"exclude": entry})


def test_a_column_named_include_says_it_the_other_way_round():
    assert [bool(row_excluded({"include": entry})) for entry in ("yes", "", "no", "0")] == [False, False, True, True]


def test_a_sheet_of_other_measurements_beside_the_counts_is_passed_over(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Distance (um)", "WT", "KO"], [10, 3, 4], [20, 1, 2]):
        book.active.append(row)
    other = book.create_sheet("ocular dominance")
    for name in ("WT", "KO"):
        other.append([name, 0.34, 0.47, 0.25, 0.34, 0.24, 0.27, 0.2, 0.42])
    book.save(tmp_path / "a.xlsx")
    assert read_counts(tmp_path / "a.xlsx")["intersections"].tolist() == [3, 1, 4, 2]


def test_a_long_cell_with_a_coarser_step_is_not_pooled_with_fine_ones(tmp_path):
    rows = [f"fine,{radius},1\n" for radius in range(31)] + [f"long,{radius},2\n" for radius in range(5, 500, 5)]
    with pytest.raises(InputError, match="--regrid"):
        read_counts(saved(tmp_path, "a.csv", "cell,radius,intersections\n" + "".join(rows)))


@pytest.mark.parametrize(
    "other", [" ,Area,Mean\n1,20,131\n2,25,140\n", " ,# Branches,# Junctions\n1,9,4\n2,7,3\n", "0 1.5 0.2\n1 2.5 0.4\n"]
)
def test_numbered_rows_of_other_measurements_are_no_profiles(tmp_path, other):
    saved(tmp_path, "a.csv", "Radius,Inters.\n1,3\n2,1\n")
    saved(tmp_path, "Results.csv", other)
    saved(tmp_path, "cells.csv", "file,animal\na.csv,m1\nResults.csv,m1\n")
    assert profiles(read_counts(tmp_path)) == {"a": [3, 1]}
