"""What the docks that work on one image share: choosing it, and its pixel size."""

from pathlib import Path

import numpy as np
from napari import Viewer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QInputDialog

from shollkit.gui import image_layers, tools
from shollkit.gui.controls import Choice, form, number, quietly, row
from shollkit.gui.dock import Dock
from shollkit.gui.image_layers import ImageLayer
from shollkit.gui.messages import notify
from shollkit.settings.reading import Reading


class DockOnImage(Dock):
    """A subclass puts `image_form` among its controls, and calls `refresh_image` when the stage changes."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.image = Choice("The image or labels layer to trace. It may come from any plugin.")
        self.image.changed.connect(self.guarded(lambda: self.stage.choose_image(self.image.value)))
        self.open = self.button("Open…", "Open an image or a tracing. You can also drop it on the window.", self._open)
        self.size_xy = number("The width of a pixel. It is never guessed.", 0.01, at_zero="unknown", decimals=4)
        self.size_z = number("The distance between planes.", 0.1, at_zero="z step?", decimals=3)
        for box in (self.size_xy, self.size_z):  # typed, and never stepped; the room goes to the digits
            box.native.setButtonSymbols(box.native.ButtonSymbols.NoButtons)
            box.native.setStyleSheet("padding: 1px 4px")
        self.set_size = self.button("Set", "Give the image this pixel size.", self._calibrate)
        self.scale_bar = self.button(
            "Bar…", "Get the pixel size from a scale bar: click its two ends.", self._measure_bar
        )
        self.image_form = form(
            {
                "Image": row(self.image, self.open, stretch=0),
                "Pixel size": row(row(self.size_xy, self.size_z), self.set_size, self.scale_bar, stretch=0),
            }
        )
        for event in ("inserted", "removed", "renamed"):
            self.follow(getattr(self.viewer.layers.events, event), self._list_images)

    @property
    def needs_pixel_size(self) -> bool:
        return self.stage.image_layer is not None and not image_layers.is_calibrated(self.stage.image_layer)

    def refresh_image(self) -> None:
        layer = self.stage.image_layer
        self._list_images()
        # A scale with no unit is offered, for the user to confirm.
        scale = () if layer is None or (layer.scale == 1).all() else tuple(np.abs(layer.scale[::-1]))
        size = () if layer is None else image_layers.pixel_size_of(layer) or scale
        quietly(self.size_xy, size[0] if size else 0)
        quietly(self.size_z, size[2] if len(size) > 2 else 0)
        in_study = self.stage.document.save is not None
        self.size_z.native.setVisible(
            layer is not None and image_layers.space_axes(layer) == 3 and (self.stage.is_deep or not in_study)
        )
        for control in (self.size_xy, self.size_z, self.set_size, self.scale_bar):
            control.enabled = layer is not None and not in_study
        self.emphasise(self.set_size, self.needs_pixel_size)

    def _list_images(self) -> None:
        found = [(layer.name, layer) for layer in self.viewer.layers if isinstance(layer, ImageLayer)]
        self.image.offer([("choose an image" if found else "none is open", None), *found], self.stage.image_layer)

    def _open(self) -> None:
        paths, _ = QFileDialog.getOpenFileNames(self, "Open images or tracings")
        self.session.open([Path(path) for path in paths])

    def _calibrate(self) -> None:
        stated = () if (layer := self.stage.image_layer) is None else image_layers.pixel_size_of(layer)
        # The box shows one rounded size. Left as it is, it stands for the file's own x and y.
        is_untouched = len(stated) > 1 and self.size_xy.value == round(stated[0], self.size_xy.native.decimals())
        sizes = stated[:2] if is_untouched else (self.size_xy.value,) * 2
        sizes += (self.size_z.value,) * self.size_z.visible
        self.stage.calibrate(Reading(pixel_size=sizes).pixel_size or ())

    def _measure_bar(self) -> None:
        pointer = self.session.pointer
        before = tools.Tool(self.stage) if isinstance(pointer.tool, tools.Ruler) else pointer.tool

        def ask_length(pixels: float) -> None:
            pointer.use(before)
            box = QInputDialog(self)
            box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            box.setWindowTitle("Scale bar")
            box.setLabelText(f"The line is {pixels:.1f} pixels long. How many µm is that?")
            box.setInputMode(QInputDialog.InputMode.DoubleInput)
            box.setDoubleRange(0.01, 1e5)
            box.setDoubleValue(50)
            box.doubleValueSelected.connect(
                lambda length: self.session.guarded(
                    lambda: self.stage.calibrate((float(f"{length / pixels:.5g}"),) * 2)
                )
            )
            box.open()

        pointer.use(tools.Ruler(self.stage, ask_length))
        notify("Click each end of the scale bar.")
