"""Notifications, shown as plain text."""

from napari.utils.notifications import show_error, show_info
from qtpy.QtWidgets import QDialog, QWidget

_errors: set[str] = set()  # those of ours that may still be on show


def notify(message: str, *, error: bool = False) -> None:
    # A zero-width space keeps Qt from taking a name such as <b> for markup.
    text = message.replace("<", "<\u200b")
    (show_error if error else show_info)(text)
    if error:
        _errors.add(text)


def dismiss_errors(window: QWidget) -> None:
    """napari leaves a notification up for as long as the mouse or another window has the focus."""
    for shown in window.findChildren(QDialog):
        label = getattr(shown, "message", None)
        if shown.inherits("NapariQtNotification") and label is not None and label.text() in _errors:
            shown.close()
    _errors.clear()
