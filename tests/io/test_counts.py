import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shollkit import read_counts
from shollkit.errors import InputError
from tests.io.examples import saved

PROFILES = {
    ("WT", "01", "c1"): [9, 4, 1],
    ("WT", "01", "c2"): [8, 3, 0],
    ("NA", "1", "c1"): [7, 2, 1],
    ("NA", "1", "c2"): [6, 0, 0],
}
RADII = [2.5, 5.0, 7.5]
ROWS = [[*key, radius, count] for key, counts in PROFILES.items() for radius, count in zip(RADII, counts, strict=True)]
HEADER = ["genotype", "animal", "cell", "radius", "intersections"]


def text(rows, separator=",", decimal=".", line_end="\n"):
    def field(value):
        return str(value).replace(".", decimal) if isinstance(value, float) else str(value)

    return "".join(separator.join(map(field, row)) + line_end for row in rows)


def workbook(path, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)
    return path


def profiles(table, *keys):
    return {key: rows["intersections"].tolist() for key, rows in table.groupby(list(keys or HEADER[:3]))}


def without_zeros(rows):
    return [[value or "" for value in row] for row in rows]


LONG = [HEADER, *ROWS]
WIDE = [[*key, *counts] for key, counts in PROFILES.items()]
BY_RADIUS = without_zeros(zip(RADII, *PROFILES.values(), strict=True))
LAYOUTS = {
    "long": text(LONG),
    "tabs, in UTF-16": text(LONG, "\t", line_end="\r\n").encode("utf-16"),
    "spaces, with decimal commas": text(LONG, " ", ","),
    "European Excel": text(
        [["Sholl, May 3", "", ""], [], ["Genotype", "Mouse ID", "Neuron", "Radius (µm)", "Inters."], *ROWS], ";", ","
    ).encode("cp1252"),
    "old Mac line ends": text(LONG, line_end="\r"),
    "zeros left out, shuffled": text([HEADER, *[row for row in ROWS[::-1] if row[-1]]]),
    "padded with NaN": text([HEADER, *[[*row[:4], row[4] or "NaN"] for row in ROWS]]),
    "units, totals and a footnote": text(
        [HEADER, ["", "", "", "µm", "-"], *ROWS, ["Total", "", "", "", 41], ["counted by day"]]
    ),
    "nanometres": text([[*HEADER[:3], "Radius [nm]", "count"], *[[*row[:3], row[3] * 1000, row[4]] for row in ROWS]]),
    "pasted files": text([*LONG[:7], *LONG[:1], *LONG[7:]]),
    "labels on first rows only": text([HEADER, *[row if row[3] == 2.5 else ["", "", "", *row[3:]] for row in ROWS]]),
    "typed by hand": text([HEADER, [" wt ", "01 ", "C1", "2.5 µm", 9], ["WT.", *ROWS[1][1:]], *ROWS[2:]]),
    "R's row names": text([HEADER, *[[number, *row] for number, row in enumerate(ROWS, 1)]], "\t"),
    "wide": text([[*HEADER[:3], *RADII], *WIDE]),
    "wide with blanks and summaries": text(
        [[*HEADER[:3], "r2.5", "r5", "r7.5", "Sum"], *without_zeros(WIDE), ["Mean", "", "", 7.5, 2.2, 0.5]]
    ),
    "wide with units": text([[*HEADER[:3], "2,5 µm", "5 µm", "7,5 µm"], *WIDE], ";"),
    "Prism": text([["", "WT", "", "NA", ""], ["", "01", "", "1", ""], ["Radius", "c1", "c2", "c1", "c2"], *BY_RADIUS]),
    "Prism with named headings": text(
        [
            ["My study"],
            ["Mouse", "01", "01", "1", "1"],
            ["Genotype", "WT", "WT", "NA", "NA"],
            ["Distance from soma (µm)", "c1", "c2", "c1", "c2"],
            *BY_RADIUS,
        ]
    ),
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_table(tmp_path, content):
    table = read_counts(saved(tmp_path, "a.csv", content), group="genotype")
    assert profiles(table) == PROFILES
    assert sorted(set(table["radius"])) == RADII


@given(
    st.lists(st.lists(st.integers(0, 3), min_size=3, max_size=3), min_size=2, max_size=4),
    st.lists(
        st.text("aé1 ,;\"'", min_size=1, max_size=4).map(lambda name: f"x{'_'.join(name.split())}"),
        min_size=4,
        max_size=4,
        unique=True,
    ),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_saved_table_reads_back(tmp_path_factory, counts, names, marks, encoding):
    rows = [
        ["WT", name, "c", radius, n]
        for name, own in zip(names, counts, strict=False)
        for radius, n in zip(RADII, own, strict=True)
    ]
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    pd.DataFrame(rows, columns=HEADER).to_csv(path, sep=marks[0], decimal=marks[1], encoding=encoding, index=False)
    assert read_counts(path)[HEADER].to_numpy().tolist() == rows


def test_the_columns_taken_are_named_and_can_be_overridden(tmp_path):
    path = saved(tmp_path, "a.csv", LAYOUTS["European Excel"])
    notes = " ".join(read_counts(path).attrs["notes"])
    assert all(f"'{name}'" in notes for name in ("Mouse ID", "Neuron", "Radius (µm)", "Inters."))
    path = saved(tmp_path, "a.csv", text([["Linie", "Tier", "Zelle", "Abstand", "Anzahl"], *ROWS]))
    with pytest.raises(InputError, match=r"'Abstand'.*--radius"):
        read_counts(path)
    table = read_counts(path, group="linie", animal="tier", cell="zelle", radius="abstand", intersections="anzahl")
    assert profiles(table, "linie", "tier", "cell") == PROFILES


@pytest.mark.parametrize("second_row", [["", "", "", ""], ["c1", "c2", "c1", "c2"]])
def test_columns_under_a_group_are_cells_and_never_animals(tmp_path, second_row):
    path = saved(tmp_path, "a.csv", text([["X", "WT", "", "KO", ""], ["", *second_row], *BY_RADIUS]))
    table = read_counts(path, group="genotype")
    assert "animal" not in table
    assert sorted(profiles(table, "genotype", "cell").values()) == sorted(PROFILES.values())


def test_the_user_can_say_that_each_column_is_an_animal(tmp_path):
    path = saved(tmp_path, "a.csv", text([["", "WT", "", "KO", ""], ["radius", "a", "b", "c", "d"], *BY_RADIUS]))
    table = read_counts(path, group="genotype", animal="row 2")
    assert list(profiles(table, "genotype", "row 2")) == [("KO", "c"), ("KO", "d"), ("WT", "a"), ("WT", "b")]


def test_columns_under_animals_and_without_headings(tmp_path):
    rows = [["", "WT", "", "KO", "", ""], ["radius", "a", "a", "b", "b", "Mean"], *[[*row, 5] for row in BY_RADIUS]]
    table = read_counts(saved(tmp_path, "a.csv", text(rows)), group="genotype")
    assert list(profiles(table)) == [("KO", "b", "1"), ("KO", "b", "2"), ("WT", "a", "1"), ("WT", "a", "2")]
    bare = read_counts(saved(tmp_path, "a.dat", text(zip(RADII, *PROFILES.values(), strict=True), " ")))
    assert list(profiles(bare, "cell").values()) == list(PROFILES.values())


def test_workbooks(tmp_path):
    def read(merged=(), layout=None, **sheets):
        return profiles(read_counts(workbook(tmp_path / "a.xlsx", merged, **sheets), group="genotype", **layout or {}))

    assert read(About=[["Counted in May"]], Means=[["radius", "WT"], [5, 1.5], [10, 0.5]], Data=LONG) == PROFILES
    assert read(["A2:A7", "B2:B7"], Data=LONG) == PROFILES
    assert read(First=LONG[:7], Second=[HEADER, *LONG[7:]]) == PROFILES
    assert read(layout={"sheet": "clean"}, Raw=LONG[:4], Clean=LONG) == PROFILES
    with pytest.raises(InputError, match="'Raw', 'Clean' all hold counts"):
        read(Raw=LONG, Clean=LONG)
    path = workbook(tmp_path / "b.xlsx", WT=[["mouse", 10, 20], [7, 3, 1]], KO=[["mouse", 10, 20], [8, 4, 2]])
    assert profiles(read_counts(path, group="sheet"), "sheet", "animal") == {("WT", "7"): [3, 1], ("KO", "8"): [4, 2]}


def test_a_workbook_of_other_analyses_is_refused(tmp_path):
    totals = [["Order", "Qty", "Length", "mean", "var", "Nodes", 0, 1, 2], [1, 1, 0.4, 0.4, 0, 1, 0, 0, 1]]
    path = workbook(tmp_path / "a.xlsx", Totals=totals, Spines=[["Start Distance (µm)", "Spines"], [0, 3], [10, 5]])
    with pytest.raises(InputError, match=r"none of the sheets .* Sholl"):
        read_counts(path)


EXPORTS = {
    "snt.csv": "Radius,Inters.,Length,Inters. (Polyn. fit),log(Inters./Area)\n10,9,50.5,8.8,-3.5\n20,4,20.1,4.1,NaN\n",
    "imagej.xls": " \tRadius\tInters.\n1\t10\t9\n2\t20\t4\n",
    "explorer.txt": "Radius(µm)\tIntersections\tLength(µm)\tNodes\n10\t9\t55.1\t2\n20\t4\t31.9\t1\nTotal\t13\t87\t3\n",
    "imaris.csv": " \nFilament No. Sholl Intersections\n ==================== \n"
    "Filament No. Sholl Intersections,Unit,Category,Radius,Time,ID,\n9,,Filament,10.000,1,100000001,\n"
    "4,,Filament,20.000,1,100000001,\n",
    "imaris_detailed.csv": " \nDetailed\n ==================== \nVariable,Value,Unit,Category,Radius,Time,ID,\n"
    "Filament Length (sum),87,µm,Filament,,1,100000001,\nFilament No. Sholl Intersections,9,,Filament,10,1,100000001,\n"
    "Filament No. Sholl Intersections,4,,Filament,20,1,100000001,\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_other_programs_exports(tmp_path, name):
    table = read_counts(saved(tmp_path, name, EXPORTS[name]))
    assert table[["radius", "intersections"]].to_numpy().tolist() == [[10, 9], [20, 4]]
    assert table["cell"].nunique() == 1


def test_a_folder_of_exports_is_joined_to_its_sample_sheet(tmp_path):
    saved(tmp_path, "WT/cell.csv", EXPORTS["snt.csv"])
    saved(tmp_path, "WT/cell.txt", "Radius\tInters.\n10\t5\n")
    saved(tmp_path, "KO/cell.csv", EXPORTS["imaris.csv"] + "2,,Filament,10,1,100000002,\n")
    saved(tmp_path, "KO/forgotten.csv", EXPORTS["snt.csv"])
    rows = (
        "file,mouse,genotype,exclude\nWT\\cell.csv,m1,WT,\nWT/cell.txt,m1,WT,\nKO/cell.csv,m2,KO,\nlost.csv,m2,KO,yes\n"
    )
    saved(tmp_path, "cells.csv", rows)
    table = read_counts(tmp_path, group="genotype")
    assert list(profiles(table).values()) == [[9, 4], [2, 0], [9, 4], [5, 0]]
    assert "KO/forgotten.csv" in " ".join(table.attrs["notes"])
    for row, message in (("a.csv,m,WT,\nb.csv,m,WT,", "'a.csv', 'b.csv'"), ("../a.csv,m,WT,", "inside")):
        with pytest.raises(InputError, match=message):
            read_counts(saved(tmp_path, "cells.csv", rows + row))


def test_cells_that_share_a_name_are_told_apart_or_refused(tmp_path):
    def read(column, *names):
        rows = [["m1", name, "c1", radius, 1] for name in names for radius in (10, 20)]
        return read_counts(
            saved(tmp_path, "a.csv", text([["animal", column, "cell", "radius", "intersections"], *rows]))
        )

    assert set(read("Image", "a", "b")["cell"]) == {"a/c1", "b/c1"}
    with pytest.raises(InputError, match="say what 'compartment' is"):
        read("compartment", "apical", "basal")
    with pytest.raises(InputError, match="rows 2 and 4 both hold animal m1, cell c1 at radius 10"):
        read("Image", "a", "a")


@pytest.mark.parametrize("group", ["SD", "STD", "Total"])
def test_a_group_named_like_a_summary_is_kept(tmp_path, group):
    for layout in ("long", "wide"):
        table = read_counts(saved(tmp_path, "a.csv", LAYOUTS[layout].replace("NA", group)), group="genotype")
        assert (table["genotype"] == group).sum() == 6


def test_flags_and_covariates(tmp_path):
    table = read_counts(saved(tmp_path, "a.csv", "cell;age;Cut;radius;count\nc;1,5;FALSE;10;2\nc;1,5;TRUE;20;1\n"))
    assert (table["cut"].tolist(), table["age"].tolist()) == ([False, True], ["1.5", "1.5"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text([*LONG, ["WT", "01", "c1", 10, "many"]]), "row 14: the count 'many'"),
        (text([*LONG, ["WT", "01", "c1", 10, -1]]), "row 14: a count is below 0"),
        (text([*LONG, ["WT", "", "c3", 10, 1]]), "row 14 has no animal"),
        (text([*LONG, ["WT", "01", "c3", "", 1]]), "row 14: the radius is missing"),
        (text(LONG, decimal=","), "row 2 has more values than the header"),
        ('radius,count\n"1,250",3\n', "could be 1250 or 1.25"),
        ("Radius (pixels),Inters.\n1,3\n", "--scale"),
        ("mouse,rat,radius,count\na,b,1,3\n", "'mouse', 'rat' could each hold the animal"),
        ("cell,10,20,20\nc,1,2,3\n", "twice"),
        ("cell,10,2O,30\nc,1,2,3\n", "'2O' stands with the radii"),
        ("Radius,Inters.,Radius,Inters.\n10,1,10,2\n", "side by side"),
        ('radius,count\n"10,1\n', "quotation mark"),
    ],
    ids=lambda value: value[-25:],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"a.csv: .*{message}"):
        read_counts(saved(tmp_path, "a.csv", content))


def by_cell(folder, cells, **layout):
    """Read profiles given as {radius: count}, and return them in the same form."""
    rows = [[name, radius, count] for name, counts in cells.items() for radius, count in counts.items()]
    table = read_counts(saved(folder, "a.csv", text([HEADER[2:], *rows])), **layout)
    return table, {
        name: dict(zip(rows["radius"], rows["intersections"], strict=True)) for name, rows in table.groupby("cell")
    }


def test_rows_before_a_start_are_missing_and_after_an_end_are_zero(tmp_path):
    _, found = by_cell(
        tmp_path, {"a": {10: 3, 20: 2, 30: 1, 40: 0}, "late": {20: 2, 30: 1}, "gap": {10: 2, 30: 1, 40: 1}}
    )
    assert (found["late"], found["gap"]) == ({20: 2, 30: 1, 40: 0}, {10: 2, 30: 1, 40: 1})
    _, found = by_cell(tmp_path, {"a": {10: 3, 20: 2, 30: 1}, "gap": {10: 2, 30: 1}})
    assert found["gap"] == {10: 2, 20: 0, 30: 1}


def test_profiles_that_stop_together_at_high_counts_need_the_user_s_word(tmp_path):
    cells = {f"long{n}": {10: 8, 20: 12, 30: 11, 40: 5} for n in range(3)} | {"short": {10: 2}}
    cells |= {f"cut{n}": {10: 8, 20: 12} for n in range(3)}
    with pytest.raises(InputError, match=r"3 profiles stop at 20 µm .* --end 20"):
        by_cell(tmp_path, cells)
    assert by_cell(tmp_path, cells, true_ends=True)[1]["cut0"][30] == 0
    table, found = by_cell(tmp_path, cells, end=20)
    assert np.isnan([found["cut0"][30], found["cut0"][40]]).all()
    assert found["short"][40] == 0
    assert table["cut"].equals(table["intersections"].isna())


def test_different_radii_are_brought_to_one_grid_only_on_request(tmp_path):
    cells = {"a": {10: 8, 20: 4, 30: 2}, "b": {6: 9, 14: 5, 22: 1}}
    with pytest.raises(InputError, match="--regrid"):
        by_cell(tmp_path, cells)
    table, found = by_cell(tmp_path, cells, regrid=10)
    assert found == {"a": cells["a"], "b": {10: 7, 20: 2, 30: 0}}
    assert "interpolated" in " ".join(table.attrs["notes"])
    with pytest.raises(InputError, match="--regrid"):
        by_cell(tmp_path, {"a": {5: 1, 10: 1, 15: 1, 20: 1, 25: 1, 30: 1}, "b": {10: 1, 20: 1, 30: 1}})
    assert len(by_cell(tmp_path, {"a": {0.8333: 1, 1.6667: 1}, "b": {0.833: 1, 1.667: 1}})[0]) == 4


@pytest.mark.parametrize("above", ["Treated with 50 nM BDNF,,\n", "KCl (mM),5,25\n", "nM,5,25\n", "35 mm dishes,,\n"])
def test_a_concentration_above_the_radii_is_not_their_unit(tmp_path, above):
    table = read_counts(saved(tmp_path, "a.csv", above + "Radius,c1,c2\n10,3,4\n20,1,2\n"))
    assert table["radius"].tolist() == [10, 20, 10, 20]


@pytest.mark.parametrize("heading", ["Radius (nm)", "RadiusNm", "distanceInNanometers", "Radius [nanometres]"])
@pytest.mark.parametrize("counts", ["intersections", "c1"], ids=["long", "prism"])
def test_the_unit_of_the_radii_is_found_however_it_is_joined(tmp_path, heading, counts):
    rows = f",{counts}\n10000,3\n20000,1\n"
    assert read_counts(saved(tmp_path, "a.csv", heading + rows))["radius"].tolist() == [10, 20]
    with pytest.raises(InputError, match="in pixels"):
        read_counts(saved(tmp_path, "a.csv", "RadiusPx" + rows))


def test_an_error_in_a_workbook_is_not_the_end_of_a_profile(tmp_path):
    path = workbook(tmp_path / "a.xlsx", counts=[["radius", "c1", "c2"], [10, 3, 4], [20, 1, "#REF!"]])
    with pytest.raises(InputError, match="row 3: the count '#REF!' is not a number"):
        read_counts(path)
