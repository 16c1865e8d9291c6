"""The small parts that the docks are made of. Each needs its tooltip, and shows users' text as plain text."""

import html
from collections.abc import Callable, Iterable
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox, Widget
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from shollkit.wording import in_dock_terms

Part = QWidget | Widget


def native(part: Part) -> QWidget:
    return part if isinstance(part, QWidget) else part.native


def tip(text: str) -> str:
    """A tooltip that wraps its lines, and in which no name is taken for markup."""
    return f"<qt>{html.escape(text)}</qt>"


class Text(QLabel):
    """A wrapping label that takes no room while it is empty."""

    def __init__(self, text: str = "", *, bold: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)  # a long name must not widen the dock
        self.setStyleSheet("font-weight: bold" if bold else "")
        self.setText(text)

    def say(self, text: str) -> None:
        self.setText(text)
        self.setVisible(bool(text))


class Notes(QPlainTextEdit):
    """Sentences that scroll when there are many."""

    def __init__(self, tooltip: str, height: int | None = None) -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setToolTip(tip(tooltip))
        if height:
            self.setFixedHeight(height)

    def say(self, sentences: Iterable[str], between: str = "\n") -> None:
        self.setPlainText(between.join(f"• {in_dock_terms(sentence)}" for sentence in sentences))


class Bar(QProgressBar):
    """QProgressBar paints the window at once for each value, canvas and all. This one leaves that to the event loop."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextVisible(False)

    def show_steps(self, done: int, total: int) -> None:
        """A total of 0 shows that work is going on, but not how far it is."""
        if (done, total) != (self.value(), self.maximum()):
            self.setUpdatesEnabled(False)
            self.setRange(0, total)
            self.setValue(done)
            self.setUpdatesEnabled(True)


class Choice(ComboBox):
    """A list whose entries are (label, value). It signals `changed` only when the user picks one."""

    def __init__(self, tooltip: str, entries: Iterable[tuple[str, Any]] = ()) -> None:
        self._entries = list(entries)
        super().__init__(choices=lambda _: self._entries, tooltip=tip(tooltip))
        self.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.native.setMinimumContentsLength(6)

    def offer(self, entries: Iterable[tuple[str, Any]], value: Any = None) -> None:
        with self.changed.blocked():
            self._entries = list(entries)
            self.reset_choices()
            if value in self.choices:
                self.value = value


def number(
    tooltip: str, step: float, most: float = 1e5, at_zero: str = "", decimals: int = 2, unit: str = "µm"
) -> FloatSpinBox:
    """`at_zero` is shown in place of 0."""
    box = FloatSpinBox(min=0, max=most, step=step, tooltip=tip(tooltip))
    box.native.setDecimals(decimals)
    box.native.setSuffix(f" {unit}".rstrip())
    box.native.setSpecialValueText(at_zero)
    box.native.setKeyboardTracking(False)
    box.native.setMinimumWidth(70)
    return box


def tick(text: str, tooltip: str, changed: Callable[[], None], value: bool = False) -> CheckBox:
    box = CheckBox(text=text, value=value, tooltip=tip(tooltip))
    box.changed.connect(changed)
    return box


def quietly(control: Any, value: Any) -> None:
    """Show a value without acting as if the user had set it."""
    with control.changed.blocked():
        control.value = value


def row(*parts: Part, stretch: int | None = None) -> QWidget:
    """Side by side: in equal shares, or with all the spare room given to the part at index `stretch`."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for index, part in enumerate(parts):
        layout.addWidget(native(part), int(stretch in (None, index)))
    return holder


def column(*parts: Part, stretch: Part | None = None) -> QWidget:
    """One above the other. The spare room goes to `stretch`, or else to the bottom."""
    holder = QWidget()
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(6)
    for part in parts:
        layout.addWidget(native(part), int(part is stretch))
    if stretch is None:
        layout.addStretch(1)
    return holder


def form(fields: dict[str, Part]) -> QWidget:
    holder = QWidget()
    layout = QFormLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for label, part in fields.items():
        layout.addRow(label, native(part))
    return holder
