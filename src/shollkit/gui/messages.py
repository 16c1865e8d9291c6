"""Notifications, shown as plain text."""

from napari.utils.notifications import show_error, show_info


def notify(message: str, *, error: bool = False) -> None:
    # A zero-width space keeps Qt from taking a name such as <b> for markup.
    (show_error if error else show_info)(message.replace("<", "<\u200b"))
