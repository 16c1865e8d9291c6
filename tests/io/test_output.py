import errno
import os
import shutil
from pathlib import Path

import pytest

from shollkit import InputError
from shollkit.errors import FileInUse
from shollkit.io import output
from shollkit.io.output import origin_of, replacing
from shollkit.io.written import RECORD, results_in

OUR_RUN = '{"versions": {"shollkit": "0.1.0"}}'


def write(out, files, origin="study", **options):
    with replacing(out, origin, **options) as staging:
        for name, text in files.items():
            (staging.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staging.folder / name).write_text(text)
    return staging.notes


def set_aside(out):
    return [visible(folder) for folder in sorted(out.glob("set-aside/*"))]


def visible(out):
    paths = (path for path in out.rglob("*") if path.is_file())
    paths = (path for path in paths if path.relative_to(out).parts[0] not in (".shollkit", "set-aside"))
    return {path.relative_to(out).as_posix(): path.read_text() for path in paths}


def test_new_results_replace_the_old_and_leave_other_files(tmp_path):
    write(tmp_path, {"a.csv": "old", "figures/gone.svg": "old"})
    (tmp_path / "figures/mine.txt").write_text("notes")
    write(tmp_path, {"a.csv": "new"})
    assert visible(tmp_path) == {"a.csv": "new", "figures/mine.txt": "notes"}


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_stopped_run_leaves_the_last_results(tmp_path, stop):
    write(tmp_path, {"a.csv": "old", "b.csv": "old"})
    with pytest.raises(type(stop)), replacing(tmp_path, "study") as staging:
        (staging.folder / "a.csv").write_text("half")
        raise stop
    assert visible(tmp_path) == {"a.csv": "old", "b.csv": "old"}


@pytest.mark.parametrize("moves", range(8))
def test_a_kill_at_any_move_never_mixes_results_and_the_next_run_finishes_it(tmp_path, monkeypatch, moves):
    write(tmp_path, {"a.csv": "old", "b.csv": "old", "refit.R": "old"})
    (tmp_path / "refit.R").write_text("mine")
    replace, left = Path.replace, iter(range(moves))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda path, to: replace(path, to) if next(left, -1) >= 0 else 1 / 0)
        write(tmp_path, dict.fromkeys(("a.csv", "b.csv", "refit.R"), "new"))
    assert not {"old", "new"} <= set(visible(tmp_path).values())
    with replacing(tmp_path, "study"):
        assert visible(tmp_path)["a.csv"] == visible(tmp_path)["b.csv"] == ("new" if moves else "old")
    assert set_aside(tmp_path) == [{"refit.R": "mine"}]


def test_a_file_is_no_results_folder(tmp_path):
    (tmp_path / "out.csv").write_text("mine")
    with pytest.raises(InputError, match="name a folder"):
        write(tmp_path / "out.csv", {})


def test_two_runs_do_not_share_a_folder(tmp_path):
    with replacing(tmp_path, "study"), pytest.raises(InputError, match="another run"):
        write(tmp_path, {"a.csv": "second"})


def test_an_edited_result_is_set_aside_whether_or_not_it_is_written_again(tmp_path):
    write(tmp_path, {"refit.R": "old", "a.csv": "old", "figures/a.svg": "old"})
    (tmp_path / "refit.R").write_text("my model")
    (tmp_path / "figures/a.svg").write_text("my colours")
    (note,) = write(tmp_path, {"refit.R": "new", "a.csv": "new"})
    assert visible(tmp_path) == {"refit.R": "new", "a.csv": "new"}
    assert set_aside(tmp_path) == [{"refit.R": "my model", "figures/a.svg": "my colours"}]
    assert "refit.R" in note and str(next(tmp_path.glob("set-aside/*"))) in note

    (tmp_path / "refit.R").write_text("my next model")
    write(tmp_path, {"a.csv": "new"})
    assert write(tmp_path, {"a.csv": "newer"}) == []
    assert [files["refit.R"] for files in set_aside(tmp_path)] == ["my model", "my next model"]


def test_what_the_user_has_under_a_results_name_is_set_aside(tmp_path):
    (tmp_path / "a.csv").mkdir()
    for name in ("metrics.csv", "figures", "a.csv/notes"):
        (tmp_path / name).write_text("mine")
    write(tmp_path, new := {"metrics.csv": "results", "figures/a.svg": "results", "a.csv": "results"})
    assert visible(tmp_path) == new
    assert set_aside(tmp_path) == [{"metrics.csv": "mine", "figures": "mine", "a.csv/notes": "mine"}]


def test_another_studys_results_are_set_aside_whole(tmp_path):
    write(tmp_path, first := {"a.csv": "first", "same.csv": "alike", "tracings/WT/c.swc": "first"})
    (note,) = write(tmp_path, second := {"a.csv": "second", "same.csv": "alike"}, origin="other")
    assert (visible(tmp_path), set_aside(tmp_path)) == (second, [first])
    assert "another analysis" in note
    assert not (tmp_path / "tracings").exists()


def test_a_folder_whose_name_only_changes_case_is_replaced(tmp_path):
    write(tmp_path, {"tracings/wt/c.swc": "old"})
    assert write(tmp_path, {"tracings/WT/c.swc": "new"}) == []
    assert visible(tmp_path) == {"tracings/WT/c.swc": "new"}


def test_a_study_keeps_its_origin_when_it_moves_with_its_results(tmp_path):
    assert origin_of(tmp_path / "a", tmp_path / "a/results") == origin_of(tmp_path / "b", tmp_path / "b/results")
    assert origin_of(tmp_path / "a", tmp_path / "out") != origin_of(tmp_path / "b", tmp_path / "out")


def test_results_that_were_copied_without_their_record_leave_nothing_stale(tmp_path):
    old = {"run.json": OUR_RUN, "pairwise.csv": "old", "tracings/WT/c.swc": "# Written by shollkit\n"}
    write(tmp_path, old)
    shutil.rmtree(tmp_path / ".shollkit")
    (tmp_path / "tracings/by_hand.swc").write_text("mine")
    write(tmp_path, {"run.json": "new"})
    assert visible(tmp_path) == {"run.json": "new", "tracings/by_hand.swc": "mine"}
    assert set_aside(tmp_path) == [old]


def test_only_shollkits_own_run_json_marks_a_folder_as_results(tmp_path):
    (tmp_path / "metrics.csv").write_text("old")
    (tmp_path / "run.json").write_text('{"versions": {"another program": "1"}}')
    assert results_in(tmp_path) == {tmp_path / "set-aside"}
    (tmp_path / "run.json").write_text(OUR_RUN)
    assert results_in(tmp_path) == {tmp_path / name for name in ("set-aside", "metrics.csv", "run.json")}


def test_a_record_cannot_name_a_file_outside_its_folder(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    write(tmp_path / "out", {"a.csv": "old"})
    (tmp_path / "out" / RECORD).write_text('{"origin": "other", "files": {"../thesis.txt": null}}')
    write(tmp_path / "out", {"a.csv": "new"})
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_a_result_that_is_open_in_excel_leaves_all_the_old_results(tmp_path, monkeypatch):
    write(tmp_path, old := {"a.csv": "old", "figures/a.svg": "old", "results.xlsx": "old", "z.csv": "old"})
    (tmp_path / "a.csv").write_text("edited")
    replace = Path.replace

    def as_on_windows(path, to):
        if tmp_path / "results.xlsx" in (path, to):
            raise PermissionError(errno.EACCES, "in use")
        return replace(path, to)

    with monkeypatch.context() as patch, (tmp_path / "results.xlsx").open("rb"):
        patch.setattr(output, "_PAUSES", (0,))
        if os.name != "nt":
            patch.setattr(Path, "replace", as_on_windows)
        with pytest.raises(FileInUse, match=r"results\.xlsx: it is open in another program"):
            write(tmp_path, dict.fromkeys(old, "new"))
    assert (visible(tmp_path), set_aside(tmp_path)) == (old | {"a.csv": "edited"}, [])
    write(tmp_path, new := dict.fromkeys(old, "newer"))
    assert (visible(tmp_path), set_aside(tmp_path)) == (new, [{"a.csv": "edited"}])


def test_an_input_is_not_overwritten_even_if_it_was_a_result(tmp_path):
    write(tmp_path, {"profiles.csv": "first"})
    with pytest.raises(InputError, match="this input"):
        write(tmp_path, {"profiles.csv": "second"}, inputs=[tmp_path / "profiles.csv"])
    assert visible(tmp_path) == {"profiles.csv": "first"}
