import pytest

from shollkit.errors import InputError
from shollkit.service.storage.contents import left_out, lone_table, study_folder, without_old_results
from shollkit.service.storage.workspace import Workspace


@pytest.mark.parametrize("top", ["", "my study/"])
@pytest.mark.parametrize(
    ("dropped", "kept"),
    [
        (["results/.shollkit/cache/a.json", "results/profiles.csv"], []),
        (["KO/.shollkit/written.json"], ["KO/report.html", "KO/m1/b.swc"]),
        (["results/run.json", "results/figures/a.png"], ["results2/a.swc"]),
        ([".shollkit/cache/a.json"], ["review/a.json", "results/from Fiji.csv"]),
    ],
)
def test_only_what_a_run_wrote_is_left_out(top, dropped, kept):
    inputs = [top + name for name in ("study.toml", "WT/a.swc", *kept)]
    assert list(without_old_results(dict.fromkeys(inputs + [top + name for name in dropped], 1))) == inputs


def test_the_download_never_puts_results_over_a_users_own_files(tmp_path):
    for name in ("inputs/s/study.toml", "inputs/s/Results/profiles.csv", "results/profiles.csv", "log.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert set(Workspace(tmp_path).files_to_download(1, tmp_path / "inputs/s")) == {
        "s/study.toml",
        "s/Results/profiles.csv",
        "s/shollkit-results/profiles.csv",
    }


@pytest.mark.parametrize(
    ("names", "folder"),
    [
        (["a.swc", "b.swc"], "."),
        (["a.swc"], "."),
        (["pilot/WT/a.swc", "pilot/KO/b.swc"], "pilot"),
        (["WT/a.swc", "KO/b.swc"], "."),
        (["cell.zarr/.zgroup", "cell.zarr/0/0"], "."),
        (["x/analysis/cells.csv", "x/images/a.tif"], "x/analysis"),
        (["x/study.toml", "x/inner/study.toml"], "x"),
    ],
)
def test_the_study_is_found_among_what_was_sent(names, folder):
    assert str(study_folder(names)) == folder


@pytest.mark.parametrize("mark", ["study.toml", "cells.csv"])
def test_studies_that_lie_apart_are_refused_at_any_depth(mark):
    with pytest.raises(InputError, match="several studies, 'a', 'b/deep'"):
        study_folder([f"a/{mark}", f"b/deep/{mark}"])


def test_cells_that_the_study_never_looks_at_are_named():
    names = ["x/s/study.toml", "x/s/a.swc", "x/shared.swc", "x/new/b.tif", "x/notes.md"]
    names += ["x/s/old/study.toml", "x/s/old/c.swc"]
    note = left_out(names, "x/s", {"x/s/a.swc", "x/shared.swc"})
    assert "'x/s/old' is a study of its own" in note
    assert note.endswith("outside x/s: 1 file, 'x/new/b.tif'.")
    assert left_out(names[:3], "x/s", {"x/s/a.swc", "x/shared.swc"}) is None


def test_one_spreadsheet_is_a_table_of_counts():
    assert lone_table(["pilot/counts.xlsx", "pilot/README.txt"]) == "counts.xlsx"
    assert lone_table(["counts.csv", "mice.csv"], labels="mice.csv") == "counts.csv"
    assert lone_table(["counts.csv", "mice.csv"]) is lone_table(["a.swc", "mice.csv"]) is None
