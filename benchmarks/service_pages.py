"""What someone waits for at the service's page, in Chromium, with a study of 5,000 cells."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.batch import repeating_study
from benchmarks.harness import Row, seconds
from benchmarks.inputs import large_tree, save_plain_swc
from tests.browser import chromium
from tests.service.pages import sign_in
from tests.service.server import Server, files_of

CELLS = 5000


def rows(scale: int) -> Iterator[Row]:
    count = CELLS * scale
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch)) as server, chromium() as browser:
        lab, study = server.new_user(), repeating_study(Path(scratch, "study"), ".swc", _save, count, 97, 20)
        job = lab.submit(files_of(study))
        while not lab.status(job)["finished"]:
            time.sleep(1)
        server.stop()
        server.start()  # so that no process is warm
        page = browser.new_page()
        page.set_default_timeout(300_000)
        sign_in(page, lab.token, server)
        page.get_by_text("See the finding").wait_for()
        address = f"{server.url}/#/jobs/{job}"

        def open_gallery() -> None:
            page.goto("about:blank")
            page.goto(f"{address}/review")

        first = _until(page, open_gallery, "document.querySelectorAll('.gallery svg').length === 24")
        yield Row(f"service: a gallery of {count:,} cells, from its address to its first screen", first, limit=1)
        page.wait_for_timeout(5000)  # as the user looks
        saved = "document.querySelector('.bar').textContent.includes('All saved')"
        verdicts = [_until(page, lambda: page.keyboard.press("a"), saved) for _ in range(10)]
        yield Row("service: a verdict there, until it is saved, the slowest of 10", max(verdicts))
        far = seconds(lambda: lab.cells(job, offset=count // 2), 1, warm_up=False)
        yield Row("service: a screen that was not fetched ahead", far)
        steps = iter(range(1, 100))
        checked = seconds(lambda: lab.set_up(job, settings={"rings": {"step": str(next(steps))}}))
        yield Row("service: checking a change to its set-up", checked)


def _save(rng: np.random.Generator, path: Path) -> None:
    save_plain_swc(large_tree(rng, int(rng.uniform(200, 400))), path)


def _until(page: Page, action: Callable[[], object], condition: str) -> float:
    started = time.perf_counter()
    action()
    page.wait_for_function(f"() => {condition}")
    return time.perf_counter() - started
