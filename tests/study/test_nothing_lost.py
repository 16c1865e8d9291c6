"""Random sequences of what a lab does to a study. No edit is lost, and the results are those of a clean run."""

import random
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest

import shollkit
from shollkit.errors import Cancelled
from shollkit.study.file_work import FileWork
from shollkit.study.pool import Pool
from shollkit.study.scoring import file_task
from shollkit.study.study import open_study
from shollkit.tracing import edits
from tests.study.studies import star_study, tables

# Runs a study, and dies with no chance to tidy up at the nth time that it renames a file.
DYING_RUN = """
import itertools, os, pathlib, sys, shollkit
replace, calls = pathlib.Path.replace, itertools.count()
pathlib.Path.replace = lambda *paths: os._exit(9) if next(calls) == int(sys.argv[2]) else replace(*paths)
shollkit.run(sys.argv[1], tables_only=True)
"""


@pytest.fixture(scope="module")
def pool():
    with Pool(keep=1) as kept:
        yield kept


class Lab:
    def __init__(self, folder, rng, pool):
        self.folder, self.rng, self.pool = star_study(folder), rng, pool
        self.numbers, self.remarks = count(), []
        # What each row's cell must come to, by hand: 15 µm, m + c + 1 times 25 µm, and one of 35 µm.
        self.lengths = {row: 15 + 25 * (row // 2 + row % 2 + 1) + 35 * (row == 11) for row in range(12)}

    def run(self, **options):
        return shollkit.run(self.folder, tables_only=True, pool=self.pool, **options)

    def cancel(self):
        calls, last = count(), self.rng.randrange(20)

        def progress(done, total):
            if next(calls) == last:
                raise Cancelled

        with suppress(Cancelled):
            self.run(progress=progress)

    def kill(self):
        done = subprocess.run([sys.executable, "-c", DYING_RUN, self.folder, str(self.rng.randrange(1, 15))])
        assert done.returncode in (0, 9)

    def draw(self):
        row = self.rng.choice(list(self.lengths))
        self._review(row, lambda cell: replace(cell, arbor=edits.add(cell.arbor, 0, [0, 12, 0]), edited=True))
        self.lengths[row] += 12

    def exclude(self):
        row = self.rng.randrange(0, 12, 2)  # each animal keeps its other cell
        self._review(row, lambda cell: replace(cell, verdict="excluded", reason="blurred"))
        self.lengths.pop(row, None)

    def edit_a_result(self):
        if results := sorted(self.folder.glob("results/*.*")):
            self.remarks.append(f"my remark {next(self.numbers)}.".encode())
            path = self.rng.choice(
                [path for path in results if path.is_file()] or [self.folder / "results/metrics.csv"]
            )
            with path.open("ab") as file:
                file.write(self.remarks[-1])

    def rename_a_file_or_folder(self):
        sheet = pd.read_csv(self.folder / "cells.csv", dtype=str)
        parts = self.rng.choice(sheet["file"].tolist()).split("/")[: self.rng.randint(1, 3)]
        old = "/".join(parts)
        new = "/".join([*parts[:-1], f"n{next(self.numbers)}" + ".swc" * (len(parts) == 3)])
        (self.folder / old).rename(self.folder / new)
        sheet["file"] = sheet["file"].str.replace(f"^{old}(?=/|$)", new, regex=True)
        sheet.to_csv(self.folder / "cells.csv", index=False)

    def rename_the_study(self):
        self.folder = self.folder.rename(self.folder.with_name(f"study{next(self.numbers)}"))

    def lose_the_hidden_folder(self):
        shutil.rmtree(self.folder / "results/.shollkit", ignore_errors=True)

    def _review(self, row, change):
        study = open_study(self.folder)
        work = FileWork(file_task(study, study.sources[row], study.results_folder))
        work.save([change(cell) for cell in work.cells])


@pytest.mark.parametrize("seed", range(4))
def test_no_edit_is_lost_and_the_results_are_a_clean_runs(tmp_path, pool, seed):
    lab = Lab(tmp_path / "study", random.Random(seed), pool)
    often = [lab.run, lab.draw, lab.exclude, lab.edit_a_result, lab.rename_a_file_or_folder]
    steps = [*often * 4, lab.cancel, lab.cancel, lab.kill, lab.rename_the_study, lab.lose_the_hidden_folder]
    for step in lab.rng.sample(steps, len(steps)):
        step()

    result = lab.run()
    assert not result.failures
    np.testing.assert_allclose(sorted(result.analysis.metrics["total_length"]), sorted(lab.lengths.values()), atol=1e-2)
    kept = b"".join(path.read_bytes() for path in lab.folder.glob("results/set-aside/*/*.*"))
    assert [remark for remark in lab.remarks if remark not in kept] == []
    clean = shutil.copytree(lab.folder, tmp_path / "clean", ignore=shutil.ignore_patterns("results"))
    fresh = shollkit.run(clean, tables_only=True, pool=pool).out
    assert tables(result.out) == tables(fresh)
    assert listed(result.out) == listed(fresh)


def listed(out):
    names = (path.relative_to(out) for path in out.rglob("*") if path.is_file())
    return {name for name in names if name.parts[0] not in (".shollkit", "set-aside")}
