import unicodedata

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shollkit.errors import InputError
from shollkit.io.exclusions import row_excluded
from shollkit.io.formats import kind_of
from shollkit.io.sample_sheet import read_sheet, unlisted_files, write_sheet
from tests.io.examples import SWC, saved


def test_a_sheet_as_excel_saves_it(tmp_path):
    content = "My cells;;\r\n;;\r\nFile name;Mouse;Genotype;Pixel size (µm);time\r\n"
    content += "WT\\é.swc;01;WT;0,5;24\r\nb.swc;1;wt ;;48\r\n"
    sheet = read_sheet(saved(tmp_path, "cells.csv", content.encode("cp1252")))
    assert list(sheet.table) == ["file", "animal", "Genotype", "pixel_size", "time"]
    assert sheet.table.to_numpy().tolist() == [["WT/é.swc", "01", "WT", "0,5", "24"], ["b.swc", "1", "WT", "", "48"]]
    assert "The animal was taken from 'Mouse'." in sheet.notes


@pytest.mark.parametrize(
    "typed",
    [
        ".\\WT\\é.swc",
        "wt/É.SWC",
        "D:\\lab\\study\\WT\\é.swc",
        "\\\\server\\share\\WT\\é.swc",
        "/Users/a/study/WT/é.swc",
    ],
)
def test_paths_typed_on_another_computer_find_the_file(tmp_path, typed):
    file = saved(tmp_path, unicodedata.normalize("NFD", "study/WT/é.swc"), SWC)
    [found] = read_sheet(saved(tmp_path, "study/cells.csv", f"file,animal\n{typed},m1\n")).table["file"]
    assert (tmp_path / "study" / found).samefile(file)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,animal\na.swc,m1\n", "no column is named 'file'"),
        ("file,animal\na.swc,m1\n,m2\n", "row 3 names no file"),
        ("file,animal\na.swc,m1\n./a.swc,m2\n", "rows 2 and 3 both list a.swc"),
        ("file,animal,Animal\na.swc,m1,m2\n", "more than one column could hold the animal"),
    ],
)
def test_an_unclear_sheet_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=f"cells.csv: {message}"):
        read_sheet(saved(tmp_path, "cells.csv", content))


def test_one_file_may_have_a_row_for_each_of_its_cells(tmp_path):
    assert len(read_sheet(saved(tmp_path, "cells.csv", "file,center\na.tif,1 2\na.tif,30 40\n")).table) == 2


@given(st.lists(st.text("=+-@'\",;é01x", max_size=5), min_size=3, max_size=3))
def test_a_written_sheet_reads_back_and_holds_no_formula(tmp_path_factory, labels):
    table = pd.DataFrame({"file": ["a.swc", "mean of two.swc", "total.zarr"], "animal": labels}, dtype=str)
    write_sheet(table, path := tmp_path_factory.mktemp("sheet") / "written.csv")
    pd.testing.assert_frame_equal(read_sheet(path).table, table)
    assert not pd.read_csv(path, dtype=str, na_filter=False)["animal"].str.startswith(("=", "@")).any()


def test_exclusions():
    reasons = [row_excluded({"exclude": entry}) for entry in ("", "No", "FALSE", "0", "x", "blurred")]
    assert reasons == [None, None, None, None, "excluded in the sample sheet", "blurred"]


def test_every_file_with_no_row_is_named(tmp_path):
    skipped = ["._a.swc", "results/t.swc", "review/a.swc", "other/study.toml", "other/a.swc", "notes.txt", "scope.xml"]
    for name in ["a.swc", "x/a.swc", "b.zarr/zarr.json", "listed/1.png", *skipped]:
        saved(tmp_path, name, SWC)
    assert unlisted_files(tmp_path, pd.DataFrame({"file": ["a.swc", "listed"]})) == ["b.zarr", "x/a.swc"]


def test_kinds_of_file(tmp_path):
    kinds = [kind_of(tmp_path / name) for name in ("a.ESWC", "a.ome.tif", "a.tif.zip", "a.xlsx", "a.zip")]
    assert kinds == ["reconstruction", "image", "image", "table", None]
