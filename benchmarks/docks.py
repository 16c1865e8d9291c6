"""Each thing that a user does in the docks, in a real viewer. It needs a display: on a server, use xvfb-run.

A time runs from the click or key until the work is done. A freeze is how long the window stops answering meanwhile.
"""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import tifffile

from benchmarks.harness import Row
from benchmarks.inputs import large_tree, save_moved
from scripts.synthetic import grow_cell, moved, render
from shollkit.io.swc import swc_text, write_swc
from shollkit.study.sample import sample_folder

if TYPE_CHECKING:
    from scripts.user import User

PIXEL_SIZE = (0.5, 0.5, 1.0)


def rows(scale: int) -> Iterator[Row]:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        print("The docks were not timed: there is no display.", file=sys.stderr)
        return
    from scripts.user import User

    user = User()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        list(one_image(user, folder / "first.tif", (440, 440), 1))  # imports, and compiles the path search
        yield from one_image(user, folder / "small.tif", (440, 440), scale)
        yield from one_image(user, folder / "large.tif", (50, 440, 440), scale)
        for nodes in (1000, 100_000):
            yield moving_the_center(user, folder / "cell.swc", nodes * scale)
        yield from crowded_field(user, folder / "field.swc", 5000 * scale)
        yield from study(user, *study_of_images(folder / "images", scale))
        yield from study(user, *study_of_tracings(folder / "tracings", 5000 * scale))
        if errors := [text for text in user.notifications if not text.startswith(("Saved", "The results are ready"))]:
            raise RuntimeError(f"the docks showed errors: {errors}")
        user.leave()


def one_image(user: "User", path: Path, shape: tuple[int, ...], cells: int) -> Iterator[Row]:
    rng, deep = np.random.default_rng(11), len(shape) == 3
    cell = moved(grow_cell(rng, reach=95, depth=15 * deep), (110, 110, 25 * deep))
    pixels = np.tile(render(rng, [cell], shape, PIXEL_SIZE[: len(shape)], snr=6), cells)
    metadata = {"unit": "um", "spacing": PIXEL_SIZE[2], "axes": "ZYX"[-len(shape) :]}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / PIXEL_SIZE[0],) * 2, metadata=metadata)
    watch = Stopwatch(user, f"{' × '.join(map(str, pixels.shape[::-1]))} pixels")

    dock = user.tab("Image")
    yield watch.work("open", partial(user.drop, path))
    yield watch.work("trace, count and measure", partial(user.key, "G"))
    user.tab("How")
    yield watch.work("try a setting on the part in view", partial(user.press, dock.tuning.try_here))
    user.tab("Trace")
    user.stage.look_at(cell.xyz)
    tip = cell.xyz[np.linalg.norm(cell.xyz - cell.center, axis=1).argmax()]
    user.stage.document.change([])
    user.key("W")
    user.wait()
    user.click(cell.center)
    user.wait()
    yield watch.answer("draw a neurite with one click on its tip", partial(user.click, tip))
    yield watch.longest_freeze()
    assert user.stage.document.arbors[0].edge_lengths.sum() > 80
    user.key("L")
    user.session.unsaved.forget()
    user.viewer.layers.clear()


def moving_the_center(user: "User", path: Path, nodes: int) -> Row:
    """Counting, new rings, crossings and colours, and the plot; all but OpenGL's painting. The median of a drag."""
    write_swc(large_tree(np.random.default_rng(5), nodes), path)
    user.drop(path)
    dock, times = user.tab("Rings"), []
    for step in range(9):
        start = time.perf_counter()
        dock.move_center(np.array([step, step / 2, 0.0]))
        dock.plot.grab()  # paints the plot alone
        times.append(time.perf_counter() - start)
        user.settle()
    work = f"docks: moving the centre of {nodes:,} nodes, {len(dock.radii)} rings"
    user.viewer.layers.clear()
    return Row(work, float(np.median(times)), limit=0.05 * max(nodes / 100_000, 1))


def crowded_field(user: "User", path: Path, cells: int) -> Iterator[Row]:
    rng, side = np.random.default_rng(3), int(np.sqrt(cells)) + 1
    shapes = [grow_cell(rng, stems=3, reach=40) for _ in range(97)]
    arbors = [moved(shapes[n % 97], (90 * (n % side), 90 * (n // side), 0)) for n in range(cells)]
    write_swc(arbors, path)
    watch = Stopwatch(user, f"a field of {cells:,} cells")
    user.tab("Image")
    yield watch.work("open and measure", partial(user.drop, path))
    user.stage.look_at(np.vstack([arbor.xyz for arbor in arbors[:3]]))
    yield watch.answer("select a cell", partial(user.click, arbors[1].center))
    user.tab("Trace")
    user.key("R")
    yield watch.answer("delete a branch", partial(user.click, arbors[1].xyz[-1]))
    yield watch.longest_freeze()
    user.key("L")
    user.session.unsaved.forget()
    user.viewer.layers.clear()


def study_of_images(folder: Path, copies: int) -> tuple[Path, str]:
    """Copies of the sample's animals, each moved a little."""
    images = sorted(sample_folder().rglob("*.tif"))
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(sample_folder() / "study.toml", folder)
    for copy in range(copies):
        for image in images:
            path = folder / image.parent.parent.name / f"{image.parent.name}{copy}" / image.name
            path.parent.mkdir(parents=True, exist_ok=True)
            save_moved(image, path, copy)
    return folder, f"{copies * len(images):,} images"


def study_of_tracings(folder: Path, cells: int) -> tuple[Path, str]:
    rng = np.random.default_rng(11)
    shapes = [grow_cell(rng, stems=3, reach=50) for _ in range(997)]
    for index in range(cells):
        path = folder / ("WT", "KO")[index % 2] / f"mouse{index % 50}" / f"cell{index}.swc"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(swc_text(moved(shapes[index % len(shapes)], (index, 0, 0))), encoding="utf-8")
    return folder, f"{cells:,} tracings"


def study(user: "User", folder: Path, size: str) -> Iterator[Row]:
    watch = Stopwatch(user, size)
    yield watch.work("open the folder", partial(user.drop, folder))
    review = user.tab("Review")
    yield watch.work("score every cell, and start the review", partial(user.press, review.begin))
    for key, does in (("N", "next cell"), ("A", "accept, save and show the next")):
        yield watch.answer(does, partial(user.key, key), repeats=10)
    yield watch.work("analyse, to the report", partial(user.press, review.finish))
    results = user.tab("Results")

    def browse() -> None:
        user.press(results.profiles.cells)
        for tab in ("Endpoints", "Checks", "Notes", "Tables"):
            user.tab(tab)
        user.choose(results.tables.name, "profiles")
        user.settle()
        results.tables.view.sortByColumn(4, results.tables.view.headings.sortIndicatorOrder())

    def export() -> None:
        user.press(results.save_table, choosing=folder.parent / "table.csv")
        user.wait()
        user.tab("Profiles")
        for button, path in ((results.save_figure, "figure.pdf"), (results.save_all, "")):
            user.press(button, choosing=folder.parent / path)
            user.wait()

    yield watch.work("browse the results' tabs, and sort every count", browse)
    yield watch.work("save every count, a figure and a copy of the results", export)
    user.press(results.profiles.cells)
    first = user.session.run.analysis.cells.iloc[0]
    yield watch.work("open a cell from the results", partial(results.open_cell, first.animal, first.cell))
    yield watch.longest_freeze()
    user.session.review.stop()
    shutil.rmtree(folder)


class Stopwatch:
    """Times steps on one input, and keeps their longest freeze."""

    def __init__(self, user: "User", subject: str) -> None:
        self.user, self.subject = user, f"docks, {subject}"
        self.freezes: dict[str, float] = {}

    def work(self, step: str, begin: Callable[[], None]) -> Row:
        from qtpy.QtCore import QTimer

        ticks, timer = [time.perf_counter()], QTimer()
        timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
        timer.start(20)
        begin()
        self.user.wait(seconds=3600)
        timer.stop()
        ticks.append(time.perf_counter())
        self.freezes[step] = float(np.diff(ticks).max())
        return Row(f"{self.subject}: {step}", ticks[-1] - ticks[0])

    def answer(self, step: str, act: Callable[[], None], repeats: int = 1) -> Row:
        """The slowest time to the painted canvas, OpenGL included."""
        times = []
        for _ in range(repeats):
            self.user.settle(200)
            start = time.perf_counter()
            act()
            if self.user.session.jobs.running:
                self.user.wait()
            self.user.canvas.repaint()
            times.append(time.perf_counter() - start)
        return Row(f"{self.subject}: {step}" + f", the slowest of {repeats}" * (repeats > 1), max(times), limit=0.3)

    def longest_freeze(self) -> Row:
        step = max(self.freezes, key=self.freezes.__getitem__)
        return Row(f"{self.subject}: the longest freeze ({step})", self.freezes[step], limit=1)
