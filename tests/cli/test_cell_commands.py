import io
import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile

import shollkit
from tests.study.studies import star, star_study, write_image


def table(done):
    assert done.returncode == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout))


def test_profile_prints_csv(command, tmp_path):
    (tmp_path / "a.swc").write_text(star([15, 25]))
    done = command("profile", "a.swc", cwd=tmp_path)
    assert done.stdout == "file,cell,radius,intersections,cut\na.swc,a,10,2,False\na.swc,a,20,1,False\n"
    narrowed = table(command("profile", "a.swc", "--step", 2.5, "--start", 15, "--end", 18, cwd=tmp_path))
    assert narrowed[["radius", "intersections"]].to_numpy().tolist() == [[15, 2], [17.5, 1]]


def test_a_file_name_is_no_formula(command, tmp_path):
    (tmp_path / "=1+1.swc").write_text(star([15]))
    assert not command("profile", "=1+1.swc", cwd=tmp_path).stdout.splitlines()[1].startswith("=")


def test_one_bad_file_among_good_ones_gives_status_1(command, tmp_path):
    (tmp_path / "good.swc").write_text(star([15]))
    done = command("profile", "absent.swc", "good.swc", cwd=tmp_path)
    assert (done.returncode, done.stdout.splitlines()[1:]) == (1, ["good.swc,good,10,1,False"])
    assert "absent.swc" in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["profile", "a.swc", "--center", "left"], "numbers"),
        (["profile", "a.swc", "--center", "1"], "centre"),
        (["profile", "a.swc", "--start", "edge"], "soma"),
        (["profile", "a.swc", "--neurites", "twig"], "twig"),
        (["profile", "a.swc", "--count", "fiji"], "only a mask"),
        (["profile", "plain.tif"], "pixel size"),
        (["profile", "plain.tif", "--polarity", "grey"], "polarity"),
        (["trace", "a.swc", "-o", "out"], "a.swc"),
        (["run", "."], "--pixel-size"),
        (["run", "a.swc"], "study.toml"),
    ],
)
def test_bad_input_gives_status_2_and_its_cause(command, tmp_path, words, cause):
    (tmp_path / "a.swc").write_text(star([15]))
    tifffile.imwrite(tmp_path / "plain.tif", np.eye(40, dtype=np.uint8))
    done = command(*words, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_trace_writes_the_cells_that_profile_counts(command, tmp_path):
    for seed, folder in enumerate("ab"):
        (tmp_path / folder).mkdir()
        write_image(tmp_path / folder / "cell.tif", seed)
    done = command("trace", "a/cell.tif", "b/cell.tif", "-o", "out", cwd=tmp_path)
    assert [shollkit.read(tmp_path / line)[0].name for line in done.stdout.splitlines()] == ["cell", "cell-2"]
    from_image, from_swc = (table(command("profile", file, cwd=tmp_path)) for file in ("b/cell.tif", "out/cell-2.swc"))
    assert from_swc["intersections"].tolist() == from_image["intersections"].tolist()

    shutil.copy(tmp_path / "out/cell-2.swc", tmp_path / "out/cell.swc")
    assert "--overwrite" in command("trace", "a/cell.tif", "-o", "out", cwd=tmp_path).stderr


def test_tracing_settings_reach_the_tracer(command, tmp_path):
    write_image(tmp_path / "cell.tif", seed=0)
    command("trace", "cell.tif", "-o", "out", "--min-branch", 20, cwd=tmp_path)
    (with_twigs,) = shollkit.trace(shollkit.read_image(tmp_path / "cell.tif"))
    assert len(shollkit.read(tmp_path / "out/cell.swc")[0]) < len(with_twigs)


def test_init_drafts_a_study_that_runs_and_never_replaces_it(command, tmp_path):
    star_study(tmp_path)
    for name in ("cells.csv", "study.toml"):
        (tmp_path / name).unlink()
    drafted = command("init", tmp_path)
    assert "taken for the genotype" in drafted.stdout
    assert "2 groups, 6 animals, 12 cells" in command("run", tmp_path, "--tables-only").stderr
    edited = (tmp_path / "cells.csv").read_text().replace(",m0", ",Rex")
    (tmp_path / "cells.csv").write_text(edited)
    command("init", tmp_path)
    assert "Rex" in edited == (tmp_path / "cells.csv").read_text()
