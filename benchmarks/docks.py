"""How quickly the docks answer, in a real viewer. It needs a display: on a server, run it under xvfb-run."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.harness import Row
from scripts.synthetic import grow_cell
from shollkit.arbor import BASAL, SOMA, Arbor
from shollkit.io.swc import swc_text, write_swc
from shollkit.study.sample import copy_sample


def rows(scale: int) -> Iterator[Row]:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        print("The docks were not timed: there is no display.", file=sys.stderr)
        return
    from scripts.user import User

    user = User()
    with TemporaryDirectory() as folder:
        yield moving_the_center(user, Path(folder), 100_000 * scale)
        yield from next_cell(user, Path(folder, "sample"))
        yield from large_study(user, Path(folder, "large"), 5000 * scale)
        user.leave()


def moving_the_center(user: Any, folder: Path, nodes: int) -> Row:
    """Counting, new rings, crossings and colours, and the plot; all but OpenGL's painting. The median of a drag."""
    write_swc(_large_cell(nodes), folder / "large.swc")
    user.drop(folder / "large.swc")
    dock, times = user.tab("Rings"), []
    for step in range(15):
        start = time.perf_counter()
        dock.move_center(np.array([step, step / 2, 0.0]))
        dock.plot.grab()  # paints the plot alone
        times.append(time.perf_counter() - start)
        user.settle()
    work = f"docks: moving the centre of {nodes:,} nodes, {len(dock.radii)} rings"
    user.viewer.layers.clear()
    return Row(work, float(np.median(times)), limit=0.05 * nodes / 100_000)


def next_cell(user: Any, folder: Path) -> Iterator[Row]:
    copy_sample(folder)
    user.drop(folder)
    yield Row("docks: accept, save and show the next image, the slowest of 20", _slowest_accept(user), limit=0.3)


def large_study(user: Any, folder: Path, cells: int) -> Iterator[Row]:
    rng = np.random.default_rng(11)
    for index in range(cells):
        path = folder / ("WT", "KO")[index % 2] / f"mouse{index % 50}" / f"cell{index}.swc"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(swc_text(grow_cell(rng, stems=3, reach=50)), encoding="utf-8")
    study = f"docks, {cells:,} cells"
    yield Row(f"{study}: longest freeze while opening", _longest_freeze(user, lambda: user.drop(folder)), limit=1)
    yield Row(f"{study}: next cell, the slowest of 20", _slowest_accept(user), limit=0.3)
    yield Row(f"{study}: longest freeze while analysing", _longest_freeze(user, user.session.start_run), limit=1)

    def browse() -> None:
        results = user.tab("Results")
        user.press(results.profiles.cells)
        for name in ("Endpoints", "Checks", "Notes", "Tables"):
            user.tab(name)
        user.choose(results.tables.name, "profiles")
        user.settle()
        results.tables.view.sortByColumn(4, results.tables.view.headings.sortIndicatorOrder())

    yield Row(f"{study}: longest freeze while browsing results", _longest_freeze(user, browse), limit=1)


def _slowest_accept(user: Any) -> float:
    """From the key to the painted canvas, OpenGL included."""
    user.press(user.tab("Review").begin)
    user.wait()
    times = []
    for _ in range(20):
        start = time.perf_counter()
        user.key("A")
        if user.session.review.file is None:
            user.wait()
        user.canvas.repaint()
        times.append(time.perf_counter() - start)
        user.settle(200)
    user.session.review.stop()
    return max(times)


def _longest_freeze(user: Any, begin: Callable[[], None]) -> float:
    """The longest that a timer on the GUI thread is kept waiting."""
    from qtpy.QtCore import QTimer

    ticks, timer = [time.perf_counter()], QTimer()
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(5)
    begin()
    user.wait(seconds=3600)
    user.settle(200)
    timer.stop()
    return float(np.diff(ticks).max())


def _large_cell(nodes: int) -> Arbor:
    """Branches of 200 nodes half a µm apart, each growing outward from somewhere on an earlier one."""
    rng, length = np.random.default_rng(5), 200
    xyz, parent = np.zeros((nodes, 3)), np.arange(nodes) - 1
    for first in range(1, nodes, length):
        parent[first] = rng.integers(first)
        start = xyz[parent[first]]
        heading = start / (np.linalg.norm(start) + 1) + rng.normal(0, 0.7, 3) * (1, 1, 0.3)
        steps = heading + rng.normal(0, 0.3, (min(length, nodes - first), 3))
        xyz[first : first + length] = start + np.cumsum(0.5 * steps / np.linalg.norm(steps, axis=1)[:, None], axis=0)
    return Arbor(xyz, parent, np.where(parent < 0, SOMA, BASAL), np.full(nodes, 0.5))
