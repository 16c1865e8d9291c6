import errno
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import shollkit
from shollkit import InputError
from shollkit.errors import Cancelled
from shollkit.io.study_files import study_files
from shollkit.io.written import files_in, written_in
from shollkit.report.results import write_results
from shollkit.settings.design import Design
from shollkit.settings.study import Settings
from shollkit.study.study import open_study
from shollkit.study.table_run import run_table
from tests.study.studies import SETTINGS, counts, image_study, star, star_study, tables, write_image


def run(folder, **options):
    return shollkit.run(folder, tables_only=True, **options)


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.fixture
def stars(tmp_path):
    return star_study(tmp_path / "study")


@pytest.fixture(scope="module")
def traced_study(tmp_path_factory):
    folder = image_study(tmp_path_factory.mktemp("images"))
    assert run(folder).traced == 6
    return folder


@pytest.fixture
def images(traced_study, tmp_path):
    return shutil.copytree(traced_study, tmp_path / "study")


def test_counts_and_the_effect_are_the_hand_calculated_ones(stars):
    result = run(stars)
    assert counts(result, "m0", "c0") == [2, 1, 0]
    assert counts(result, "m5", "c1") == [9, 8, 1]
    effect = pd.read_csv(stars / "results/per_radius.csv").set_index("radius").loc[20]
    knock_out, wild_type = np.log1p([4, 5, 5, 6, 6, 8]).mean(), np.log1p([1, 2, 2, 3, 3, 4]).mean()
    assert (effect["contrast"], effect["estimate"]) == ("KO - WT", pytest.approx(knock_out - wild_type))


def test_tables_are_identical_for_any_number_of_workers_and_from_the_cache(stars, tmp_path):
    first = tables(run(stars, out=tmp_path / "one", jobs=1).out)
    assert "per_radius.csv" in first
    assert tables(run(stars, out=tmp_path / "three", jobs=3).out) == first
    assert tables(run(stars, out=tmp_path / "one").out) == first


def test_results_in_a_data_folder_hide_no_data_and_are_not_taken_for_any(images):
    run(images, out=images / "WT")
    assert (images / "WT/tracings/WT/m0/c0.swc").exists()
    assert sorted(study_files(images)) == pd.read_csv(images / "cells.csv")["file"].sort_values().tolist()


def test_another_study_a_table_or_write_results_sets_the_last_results_aside(stars, tmp_path):
    out, other = tmp_path / "out", star_study(tmp_path / "other", "[rings]\nstep = 5\n")
    first = tables(run(stars, out=out).out)
    second = run(other, out=out)
    assert "another analysis" in second.notes[-1]
    earlier = [first, tables(out)]
    shutil.copy(out / "profiles.csv", tmp_path / "counts.csv")
    third = run_table(tmp_path / "counts.csv", Settings(Design(group="genotype")), out, tables_only=True)
    earlier.append(tables(out))
    write_results(second.analysis, out, tables_only=True)
    assert "another analysis" in third.notes[-1]
    assert [tables(folder) for folder in sorted(out.glob("set-aside/*"))] == earlier


def test_every_result_is_known_as_one_even_without_the_hidden_record(images):
    out = shollkit.run(images).out
    shutil.rmtree(out / ".shollkit")
    assert set(written_in(out).digests) == files_in(out)


def test_types_that_the_tracer_cannot_tell_are_not_counted_as_zero(images):
    append(images / "study.toml", '[rings]\nneurites = "apical"\n')
    with pytest.raises(InputError, match="cannot tell the types"):
        run(images)


def test_a_changed_file_is_counted_again(stars):
    run(stars)
    (stars / "WT/m0/c0.swc").write_text(star([31]))
    assert counts(run(stars), "m0", "c0") == [1, 1, 1]


def test_the_cache_keeps_this_run_and_the_one_before_and_touches_nothing_else(stars):
    cache = stars / "results/.shollkit/cache"
    (cache / "my").mkdir(parents=True)
    (cache / "my/notes.json").write_text("mine")
    entries = []
    for step in (3, 4, 5):
        (stars / "study.toml").write_text(f"{SETTINGS}[rings]\nstep = {step}\n")
        run(stars)
        entries.append(set(cache.glob("*/*.json")))
    assert list(map(len, entries)) == [13, 25, 25]
    assert entries[0] & entries[2] == {cache / "my/notes.json"}


@pytest.mark.parametrize("name", ["quality", "cut", "total_length"])
def test_a_column_named_like_a_measure_is_kept_apart_and_cannot_be_in_the_design(stars, name):
    pd.read_csv(stars / "cells.csv").assign(**{name: range(12)}).to_csv(stars / "cells.csv", index=False)
    assert run(stars).analysis.metrics[f"sheet_{name}"].astype(int).sum() == 66
    append(stars / "study.toml", f'covariates = "{name}"\n')
    with pytest.raises(InputError, match=f"column '{name}' of their own"):
        run(stars)


def test_bad_and_missing_files_are_listed_and_the_rest_are_done(stars, command):
    (stars / "WT/m0/c0.swc").write_text("1 1 0 0 0 1 -1\n2 3 9 0 0 1 77\n")
    (stars / "KO/m3/c1.swc").rename(stars / "KO/m3/renamed.swc")
    done = command("run", stars, "--tables-only")
    assert done.returncode == 1
    for expected in ("Failed: WT/m0/c0.swc", "77", "Failed: KO/m3/c1.swc", "KO/m3/renamed.swc"):
        assert expected in done.stderr
    assert len(pd.read_csv(stars / "results/metrics.csv")) == 10
    assert str(stars) not in (stars / "results/run.json").read_text(encoding="utf-8")


def test_a_file_that_may_not_be_read_is_bad_input_not_a_system_failure(stars, monkeypatch):
    source = open_study(stars).sources[0]

    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(InputError, match=r"c0\.swc: it cannot be read \(Permission denied"):
        source.digest()


if os.name == "posix":  # making links on Windows needs a privilege

    def test_a_link_that_leads_nowhere_fails_alone(stars):
        for name, target in (("WT/m0/c0.swc", "gone.swc"), ("KO/m3/c0.swc", "c0.swc")):
            (stars / name).unlink()
            (stars / name).symlink_to(target)
        assert list(run(open_study(stars, confined_to=stars)).failures) == ["WT/m0/c0.swc", "KO/m3/c0.swc"]


def test_when_every_file_fails_the_error_says_why(stars):
    for path in stars.rglob("*.swc"):
        path.write_text("1 1 0 0 0 1 -1\n2 3 9 0 0 1 77\n")
    with pytest.raises(InputError, match=r"12 of 12 files failed:\n  WT/m0/c0.swc.*77"):
        run(stars)


def test_a_design_that_cannot_be_tested_is_refused_before_any_work(stars):
    (stars / "study.toml").write_text('[design]\ngroup = "diet"\n')
    with pytest.raises(InputError, match="diet"):
        run(stars)
    assert not (stars / "results").exists()


def test_two_files_with_one_stem_and_two_cells_in_one_file_stay_apart(stars):
    (stars / "WT/m0/left").mkdir()
    (stars / "WT/m0/left/c0.swc").write_text(star([11]))
    (stars / "pair.swc").write_text("1 1 0 0 0 2 -1\n2 3 21 0 0 1 1\n3 1 200 0 0 2 -1\n4 3 231 0 0 1 3\n")
    append(stars / "cells.csv", "WT/m0/left/c0.swc,m0,WT\npair.swc,m0,WT\n")
    result = run(stars)
    assert counts(result, "m0", "WT/m0/c0.swc") == [2, 1, 0]
    assert counts(result, "m0", "WT/m0/left/c0.swc") == [1, 0, 0]
    assert (counts(result, "m0", "pair_1"), counts(result, "m0", "pair_2")) == ([1, 1, 0], [1, 1, 1])


def test_the_sheet_can_exclude_a_file_and_move_a_centre(stars):
    sheet = pd.read_csv(stars / "cells.csv").assign(exclude="", center="")
    sheet.loc[0, "center"], sheet.loc[1, "exclude"] = "15,0", "out of focus"
    sheet.to_csv(stars / "cells.csv", index=False)
    result = run(stars)
    assert counts(result, "m0", "c0") == [1, 1, 1, 1]  # from one tip, through the soma, to the other
    assert counts(result, "m0", "c1") == []


def test_rings_inside_a_cells_soma_are_missing_not_zero(tmp_path):
    folder = star_study(tmp_path, '[rings]\nstart = "soma"\n')
    (folder / "WT/m0/c0.swc").write_text("1 1 0 0 0 12 -1\n2 3 25 0 0 1 1\n")
    rows = run(folder).analysis.profiles.query("animal == 'm0' and cell == 'c0'").dropna(subset="intersections")
    assert rows[["radius", "intersections"]].to_numpy().tolist() == [[20, 1], [30, 0]]


def test_a_confined_study_reads_nothing_outside_its_folder(stars):
    (stars.parent / "secret.swc").write_text(star([11]))
    append(stars / "cells.csv", "../secret.swc,m0,WT\n")
    with pytest.raises(InputError, match="outside"):
        run(open_study(stars, confined_to=stars))


def test_only_what_changed_is_traced_again(images):
    before = tables(images / "results")
    assert run(images).traced == 0
    assert tables(images / "results") == before

    (images / "study.toml").write_text(SETTINGS + 'reference = "KO"\n[rings]\nstep = 5\n')
    assert run(images).traced == 0

    write_image(images / "new.tif", seed=99)
    append(images / "cells.csv", "new.tif,m9,KO\n")
    assert run(images).traced == 1


def test_picking_types_in_automatic_tracings_comes_with_a_note(images):
    append(images / "study.toml", '[rings]\nneurites = "dendrite"\n')
    assert any("the axon too" in note for note in run(images).notes)


def test_written_tracings_give_the_studys_counts(images):
    (arbor,) = shollkit.read(images / "results/tracings/KO/m4/c0.swc")
    assert shollkit.profile(arbor)["intersections"].tolist() == np.trim_zeros(counts(run(images), "m4", "c0"), "b")


@pytest.mark.parametrize("of_tables", [False, True])
def test_a_cancel_is_seen_before_the_report_is_written_and_keeps_the_last_results(stars, of_tables):
    if of_tables:
        for path in list(stars.rglob("*.swc")):
            shollkit.profile(shollkit.read(path)[0]).drop(columns="cut").to_csv(path.with_suffix(".csv"), index=False)
        (stars / "cells.csv").write_text((stars / "cells.csv").read_text().replace(".swc", ".csv"))
        append(stars / "study.toml", "[table]\ntrue_ends = true\n")
    before, staging, seen = tables(run(stars).out), stars / "results/.shollkit/staging", []

    def cancel_after_a_table(done, total):
        seen.extend(path.name for path in staging.glob("*.*"))
        if seen:
            raise Cancelled

    with pytest.raises(Cancelled):
        shollkit.run(stars, progress=cancel_after_a_table)
    assert len(seen) == 1
    assert tables(stars / "results") == before


@pytest.mark.parametrize("stop", ["kill", "interrupt"])
def test_a_stopped_run_keeps_its_work_and_the_last_results(images, stop):
    before = tables(images / "results")
    shutil.rmtree(images / "results/.shollkit/cache")
    script = (
        "import shollkit, signal, sys, time\n"
        "def wait(done, total):\n"
        "    if not done: return\n"
        "    print(flush=True)\n"
        "    time.sleep(99) if sys.argv[2] == 'kill' else signal.raise_signal(signal.SIGINT)\n"
        "shollkit.run(sys.argv[1], jobs=1, progress=wait)"
    )
    with subprocess.Popen([sys.executable, "-c", script, images, stop], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        if stop == "kill":
            workers = psutil.Process(process.pid).children()
            process.kill()
            while any(worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE for worker in workers):
                time.sleep(0.05)
    assert process.returncode != 0
    assert tables(images / "results") == before
    assert run(images).traced < 6
    assert tables(images / "results") == before
