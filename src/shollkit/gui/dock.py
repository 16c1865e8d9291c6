"""What the docks share: the session, keys that work while the dock is in front, progress, and the blind."""

from collections.abc import Callable
from typing import Any, ClassVar

from magicgui.widgets import PushButton
from napari import Viewer
from napari.layers import Labels
from napari.utils.theme import get_theme
from psygnal import SignalInstance
from qtpy.QtCore import QEvent, QSize
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QDockWidget, QSizePolicy, QVBoxLayout, QWidget

from shollkit.gui.controls import Bar, Part, Text, column, row, tip
from shollkit.gui.document import DOCUMENT
from shollkit.gui.session import Session

WIDTH = 430


class Dock(QWidget):
    """A subclass makes its controls, and passes them to `fill`."""

    shows_names: ClassVar[bool] = False  # such a dock is covered during a blind review

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.session = Session.of(napari_viewer)
        self.viewer, self.stage = self.session.viewer, self.session.stage
        self.in_front = False
        self._keys: list[QShortcut] = []
        self._followed: list[tuple[Any, Callable[[], None]]] = []
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

    def fill(self, *parts: Part, stretch: Part | None = None) -> None:
        self._body = column(*parts, stretch=stretch)
        self.unblind = self.button("Stop reviewing", "End the blind review. All is saved.", self.session.review.stop)
        self._blind = column(
            Text("This dock names groups and files, so it is hidden during a blind review."), self.unblind
        )
        self._bar = Bar()
        self._doing = Text()
        self.cancel = self.button("Cancel", "Stop this work. Finished files are kept.", self.session.jobs.cancel_all)
        self._progress = row(column(self._doing, self._bar, stretch=self._bar), self.cancel, stretch=0)

        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 6)
        for part, share in ((self._body, 1), (self._blind, 1), (self._progress, 0)):
            layout.addWidget(part, share)
        self.follow(self.session.jobs.changed, self._show_progress)
        self.follow(self.session.review.changed, self._draw_blind)
        self.follow(self.viewer.events.theme, self._restyle)
        self.follow(self.viewer.layers.selection.events.changed, self._offer_keys)
        self.follow(self.stage.changed, self._offer_keys)
        self.session.drops.catch_for(self)

    def follow(self, signal: SignalInstance | Any, refresh: Callable[[], None]) -> None:
        """Call `refresh` now, and whenever the signal fires until the dock is closed."""
        signal.connect(refresh)
        self._followed.append((signal, refresh))
        refresh()

    def guarded(self, action: Callable[[], Any]) -> Callable[[], None]:
        """The action, with its errors shown as notifications."""
        return lambda: self.session.guarded(action)

    def button(
        self, text: str, tooltip: str, action: Callable[[], Any], key: str = "", main: bool = False
    ) -> PushButton:
        """`main` marks the obvious next step."""
        shown = QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText)
        button = PushButton(
            text=f"{text} ({shown})" if 0 < len(shown) <= 3 else text,
            tooltip=tip(f"{tooltip} Key: {shown}" if key else tooltip),
        )
        button.changed.connect(self.guarded(action))
        if key:
            self.key(key, button.native.click)
        self.emphasise(button, main)
        return button

    def emphasise(self, button: PushButton, main: bool) -> None:
        if bool(button.native.property("main")) != main:
            button.native.setProperty("main", main)
            button.native.style().unpolish(button.native)
            button.native.style().polish(button.native)

    def key(self, keys: str, action: Callable[[], Any]) -> None:
        shortcut = QShortcut(QKeySequence(keys), self)
        shortcut.setAutoRepeat(False)
        shortcut.setEnabled(self.in_front)
        shortcut.activated.connect(self.guarded(action))
        shortcut.activatedAmbiguously.connect(self.guarded(action))  # two docks that share it are side by side
        self._keys.append(shortcut)

    def front_changed(self) -> None:
        """The dock has come to the front, or has been covered or closed."""

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, 560)

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange:
            holder = self.parent()
            if isinstance(holder, QDockWidget):
                holder.setWindowTitle(type(self).__name__.removesuffix("Dock"))  # the tabs must fit side by side
                # A dock behind another tab still counts as visible to Qt; only this signal tells.
                holder.visibilityChanged.connect(self._set_in_front)
            elif holder is None:
                self._set_in_front(False)
                self.session.drops.release(self)
                while self._followed:
                    signal, refresh = self._followed.pop()
                    signal.disconnect(refresh)
        return super().event(event)

    def _set_in_front(self, in_front: bool) -> None:
        if in_front != self.in_front:
            self.in_front = in_front
            self._offer_keys()
            if in_front:
                self.setFocus()  # or else its first text box would swallow the keys
            self.session.guarded(self.front_changed)

    def _offer_keys(self) -> None:
        """Keys are napari's while the user works in a layer of their own."""
        selected, stage = self.viewer.layers.selection, self.stage
        is_ours = not selected or any(DOCUMENT in layer.metadata or layer in stage.helpers for layer in selected)
        on_image = stage.image_layer in selected
        # Labels that are being traced can be painted too, so they keep the keys that they use.
        taken = {str(key).lower() for key in Labels.class_keymap} if isinstance(stage.image_layer, Labels) else set()
        for shortcut in self._keys:
            is_free = shortcut.key().toString().lower() not in taken
            shortcut.setEnabled(self.in_front and (is_ours or (on_image and is_free)))

    def _show_progress(self) -> None:
        jobs = list(self.session.jobs.running.values())
        self._progress.setVisible(bool(jobs))
        if jobs:
            done, total = jobs[0].steps
            counted = f": {done:,} of {total:,}" if done < total else ""
            self._doing.setText("Stopping…" if jobs[0].cancelled else f"{jobs[0].title}{counted}…")
            self._bar.show_steps(*(done, total) if done < total else (0, 0))

    def _draw_blind(self) -> None:
        covered = self.shows_names and self.session.review.is_blind
        self._body.setVisible(not covered)
        self._blind.setVisible(covered)

    def _restyle(self) -> None:
        colour = get_theme(self.viewer.theme).current.as_hex()
        self.setStyleSheet(
            "QPushButton { padding: 5px } QPushButton:checked { font-weight: bold }"
            f"QPushButton[main=true]:enabled {{ font-weight: bold; background: {colour} }}"
        )
