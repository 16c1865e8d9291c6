"""One real viewer serves all the tests, as starting one takes seconds. Each test finds it as if new."""

import numpy as np
import pytest
import tifffile

from scripts.synthetic import grow_cell, render
from scripts.user import User
from shollkit.gui.launch import DOCKS
from shollkit.io.swc import write_swc
from shollkit.settings.design import Design
from shollkit.settings.study import Settings
from tests.gui.cells import FORKED, PIXEL_SIZE


@pytest.fixture(scope="session")
def shared_user(qapp):
    user = User()
    yield user
    user.leave()


@pytest.fixture
def user(shared_user, qtbot):
    """Fails the test if it leaves a notification of an error that it has not looked at."""
    user, session = shared_user, shared_user.session
    yield user
    unexpected = [text for text in user.notifications if not text.startswith(("Saved", "The results are ready"))]
    session.jobs.cancel_all()
    user.wait()
    session.review.stop()
    for name in DOCKS[::-1]:
        session.go(name)
    if user.viewer.dims.ndisplay == 3:
        user.viewer.dims.ndisplay = 2
    session.unsaved.forget()
    user.viewer.layers.clear()
    user.stage.show_all_planes(True)
    session.study = None
    session.change_settings(Settings(Design()))
    session.show_results(None, None)
    session.unsaved.forget()
    user.notifications.clear()
    if question := user.question():
        unexpected.append(question.text())
        question.close()
    assert not unexpected


@pytest.fixture
def tracings(tmp_path):
    """A folder of SWC files in genotype/animal/cell folders, with no study files yet."""
    rng = np.random.default_rng(3)
    for number in range(1, 7):
        genotype, stems = ("wildtype", 4) if number <= 3 else ("knockout", 7)
        for cell in range(1, 4):
            path = tmp_path / "my study" / genotype / f"mouse{number}" / f"neuron{cell}.swc"
            write_swc(grow_cell(rng, stems=stems), path)
    return tmp_path / "my study"


@pytest.fixture(scope="session")
def forked_tiff(tmp_path_factory):
    path = tmp_path_factory.mktemp("images") / "forked.tif"
    pixels = render(np.random.default_rng(0), [FORKED], (200, 240), (PIXEL_SIZE,) * 2, snr=12)
    tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / PIXEL_SIZE,) * 2, metadata={"unit": "um"})
    return path
