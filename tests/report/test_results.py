import csv
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shollkit
from shollkit.errors import Cancelled
from shollkit.io.spreadsheet_text import guarded, unguarded
from shollkit.report import workbook
from shollkit.report.r_script import r_text
from shollkit.report.results import write_results
from shollkit.report.tables import MAIN_TABLES
from tests.report.studies import PROFILE, study

FIGURES = ("profiles", "animals", "effects", "endpoints", "directions", "diagnostics", "sensitivity", "modes")


def test_no_cell_of_any_table_starts_like_a_formula(awkward):
    files = list(awkward.folder.rglob("*.csv"))
    assert {f"{name}.csv" for name in MAIN_TABLES} < {path.name for path in files}
    for path in files:
        with path.open(encoding="utf-8", newline="") as file:
            assert not [text for row in csv.reader(file) for text in row if text.startswith(("=", "@"))]


def test_our_own_reader_gets_the_names_and_the_result_back(awkward):
    table = shollkit.read_counts(awkward.folder / "profiles.csv", group=(awkward.factor,))
    again = shollkit.analyze(table, awkward.factor, reference=awkward.groups[0])
    pd.testing.assert_frame_equal(again.per_radius, awkward.analysis.per_radius)
    assert set(table["animal"]) == set(awkward.analysis.cells["animal"])


@given(st.text("'=+-@/ \t1.a", max_size=6))
def test_guarding_text_can_be_undone(text):
    assert unguarded(guarded(text)) == text


def test_only_text_that_could_run_is_guarded():
    harmless, formulas = ["+/+", "-/- - +/+", "-5", "+", "a=b", "'x"], ["=1+1", "-2+3", "+Dox", "@a", " =a", "\tx"]
    assert [guarded(text) for text in harmless + formulas] == harmless + [f"'{text}" for text in formulas]


def test_the_workbook_holds_names_as_text_and_numbers_as_numbers(awkward):
    book = openpyxl.load_workbook(awkward.folder / "results.xlsx")
    assert not [cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.data_type == "f"]
    profiles = pd.read_excel(awkward.folder / "results.xlsx", "profiles", engine="openpyxl")
    pd.testing.assert_frame_equal(profiles, awkward.analysis.profiles, check_dtype=False)
    assert [row[0] for row in book["contents"].values][1:] == book.sheetnames[1:]


def test_prism_sheets_have_equal_subcolumns_and_stacked_cells(tmp_path):
    table = study({"WT": PROFILE, "KO": PROFILE + 10})
    table = table[(table["animal"] != "m3") & ~((table["animal"] == "m0") & (table["cell"] == "c2"))]
    workbook.write_workbook(shollkit.analyze(table, "genotype"), {}, tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    assert list(book["Prism nested"].values)[:5] == [
        ("sum", "WT", None, None, None, "KO", None, None, None),
        (None, "m0", "m1", "m2", None, "m4", "m5", "m6", "m7"),
        (None, 126, 138, 150, None, 198, 210, 222, 186),
        (None, 132, 144, 156, None, 204, 216, 228, 192),
        (None, None, 150, 162, None, 210, 222, 234, 198),
    ]
    assert list(book["Prism XY"].values)[2][:5] == (10, 17.5, 18, 22, None)


def test_a_table_too_large_for_the_workbook_points_to_its_file(awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_VALUES", 100)
    workbook.write_workbook(awkward.analysis, {"profiles": awkward.analysis.profiles}, tmp_path / "book.xlsx")
    assert "only in profiles.csv" in openpyxl.load_workbook(tmp_path / "book.xlsx")["profiles"]["A1"].value


def test_the_same_inputs_give_the_same_bytes(tmp_path):
    for name in ("first", "second"):
        analysis = shollkit.analyze(study({"WT": PROFILE, "KO": PROFILE + 3}), "genotype")
        write_results(analysis, tmp_path / name, tables_only=True)
        workbook.write_workbook(analysis, {"overall": analysis.overall}, tmp_path / name / "results.xlsx")
    first, second = ({path.name: path.read_bytes() for path in folder.glob("[!.]*")} for folder in tmp_path.iterdir())
    assert first == second
    assert set(first) == {*(f"{name}.csv" for name in MAIN_TABLES if name != "pairwise"), "run.json", "results.xlsx"}


def test_writing_stops_at_the_checkpoint_that_raises(awkward, tmp_path):
    def checkpoint():
        if drawn := {path.stem for path in tmp_path.rglob("figures/*")}:
            assert drawn == {"profiles"}
            raise Cancelled

    with pytest.raises(Cancelled):
        write_results(awkward.analysis, tmp_path, checkpoint=checkpoint)
    assert not list(tmp_path.glob("[!.]*"))


def test_tables_alone_do_not_import_matplotlib():
    code = "import sys, shollkit.report.results, shollkit.report.thumbnails; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_run_json_has_the_settings_versions_and_inputs(awkward):
    record = json.loads((awkward.folder / "run.json").read_text(encoding="utf-8"))
    assert record["settings"]["design"]["group"] == [awkward.factor]
    assert (record["settings"]["rings"]["step"], record["settings"]["statistics"]["seed"]) == (10, 0)
    assert record["versions"]["shollkit"] == shollkit.__version__
    assert (record["inputs"], record["failures"]) == (awkward.run.inputs, awkward.run.failures)


@pytest.mark.parametrize("name", FIGURES)
def test_figures_fit_journal_columns_with_editable_text(awkward, name):
    stem = awkward.folder / "figures" / name
    with PIL.Image.open(stem.with_suffix(".png")) as picture:
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert round(picture.width / 300 * 25.4) in (89, 183)
    pdf = stem.with_suffix(".pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    texts = [node.text for node in ElementTree.parse(stem.with_suffix(".svg")).findall(".//{*}text")]
    names = [awkward.factor] if name == "sensitivity" else awkward.groups
    assert all(any(one in text for text in texts) for one in names)


def test_no_name_can_break_out_of_the_r_script(awkward):
    assert r_text('a"\\\nµ`') == r'"a\U{22}\U{5c}\U{a}\U{b5}`"'
    script = (awkward.folder / "refit.R").read_text(encoding="ascii")
    assert r"""column.1 = factor(d[["'=gen\U{22}o$t$"]], design$column.1)""" in script


@pytest.mark.parametrize("columns", [["animal"], []])
def test_cells_with_no_groups_get_a_report_that_tests_nothing(tmp_path, columns):
    table = study({"WT": PROFILE}).assign(cell=lambda rows: rows["animal"] + rows["cell"])
    write_results(shollkit.analyze(table[[*columns, "cell", "radius", "intersections"]]), tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "12 cells. Nothing was tested" in page
    assert "<td>150</td>" in page  # the mean sum of intersections
    assert not re.search(r"\b[pq]\s[=<]", re.sub(r"base64,[^\"]*", "", page))
    assert {path.name for path in tmp_path.glob("*.*") if path.is_file()} == {
        "metrics.csv",
        "profiles.csv",
        "report.html",
        "results.xlsx",
        "run.json",
    }


def test_a_single_cell_gets_a_report(tmp_path):
    write_results(shollkit.analyze(study({"WT": PROFILE}).head(6)[["cell", "radius", "intersections"]]), tmp_path)
    assert "1 cell. Nothing was tested" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_unit_has_its_own_name_all_through_the_report(tmp_path):
    table = study({"WT": PROFILE, "KO": PROFILE + 5}).rename(columns={"animal": "organoid"})
    write_results(shollkit.analyze(table, "genotype", animal="organoid"), tmp_path)
    page = re.sub(r"<[^>]*>|\S*animal\w*\.(csv|svg)", " ", (tmp_path / "report.html").read_text(encoding="utf-8"))
    drawn = [
        node.text or ""
        for path in tmp_path.glob("figures/*.svg")
        for node in ElementTree.parse(path).findall(".//{*}text")
    ]
    assert "8 organoids" in page
    assert re.findall(r".{0,30}animal.{0,30}", " ".join([page, *drawn]), re.IGNORECASE) == []
