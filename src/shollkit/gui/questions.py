"""Questions with a button for each answer. None holds up the program while it waits."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMessageBox, QWidget


def ask(parent: QWidget, question: str, answers: dict[str, Callable[[], Any]], *, modal: bool = True) -> QMessageBox:
    """The last answer must lose nothing: Enter, Esc and closing the box all give it."""
    box = QMessageBox(QMessageBox.Icon.Question, "shollkit", question, QMessageBox.StandardButton.NoButton, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    buttons: list[Any] = [box.addButton(label, QMessageBox.ButtonRole.ActionRole) for label in answers]
    box.setDefaultButton(buttons[-1])
    box.setEscapeButton(buttons[-1])
    actions = dict(zip(buttons, answers.values(), strict=True))
    box.finished.connect(lambda _: actions[box.clickedButton() or buttons[-1]]())
    box.setWindowModality(Qt.WindowModality.WindowModal if modal else Qt.WindowModality.NonModal)
    box.show()
    return box
