"""Photograph each step of the sample study for docs/napari.md.

Run `python -m scripts.make_screenshots`; with no display, under `xvfb-run -a -s "-screen 0 1366x768x24"`.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from qtpy.QtWidgets import QWidget

from scripts.user import User
from shollkit.study.sample import copy_sample

IMAGES = Path(__file__).parents[1] / "docs" / "images"
COLORS = 192


def photograph(user: User, name: str, *, docks_only: bool = False, window: QWidget | None = None) -> None:
    path = IMAGES / f"napari-{name}.png"
    user.photograph(path, window)
    with Image.open(path) as whole:
        left = user.window.centralWidget().geometry().right() + 8 if docks_only else 0
        picture = whole.convert("RGB").crop((left, 0, *whole.size))
    picture.quantize(COLORS, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(path, optimize=True)


def main(folder: Path) -> None:
    copy_sample(folder)
    user = User()
    user.drop(folder)
    photograph(user, "study", docks_only=True)

    user.tab("Image")
    user.drop(folder / "WT/mouse02/cell2.tif")
    user.key("G")
    user.wait()
    photograph(user, "image")

    user.tab("Trace")
    cell = user.stage.document.arbors[0]
    user.key("R")
    user.click(cell.xyz[np.linalg.norm(cell.xyz - cell.center, axis=1).argmax()])
    user.key("D")
    user.wait()
    user.hover(cell.xyz[np.linalg.norm(cell.xyz - cell.center, axis=1).argmax()])
    photograph(user, "trace")

    user.key("Ctrl+Z")
    rings = user.tab("Rings")
    user.click_plot(rings.plot, 40, 1)
    photograph(user, "rings")

    review = user.tab("Review")
    user.press(review.begin)
    user.wait()
    for _ in range(3):
        user.key("A")
    photograph(user, "review")
    user.press(review.all_cells)
    user.settle(3000)
    photograph(user, "gallery", window=review.overview)
    review.overview.close()

    user.press(review.finish)
    user.wait()
    user.press(user.tab("Results").profiles.animals)
    photograph(user, "results", docks_only=True)
    user.tab("Checks")
    photograph(user, "checks", docks_only=True)
    user.leave()


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary, "sample study"))
