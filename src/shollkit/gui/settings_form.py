"""A window for any sections of the settings, made from their dataclasses, so that nobody has to edit study.toml."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from typing import Any, Literal, get_args, get_origin, get_type_hints

from magicgui.widgets import CheckBox, ComboBox, LineEdit
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QDialogButtonBox, QTabWidget, QVBoxLayout, QWidget

from shollkit.errors import ShollkitError
from shollkit.gui.controls import Text, column, form, tip
from shollkit.settings.study import Settings
from shollkit.study.config import parse_settings


class SettingsForm(QDialog):
    """Stays open, with the reason, until `apply` has taken the new settings."""

    def __init__(
        self,
        parent: QWidget,
        settings: Settings,
        sections: Sequence[str] | None,
        apply: Callable[[Settings], None],
        worded: Callable[[Exception], str],
        question: Exception | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._settings, self._apply, self._worded = settings, apply, worded
        self.controls: dict[tuple[str, str], Any] = {}
        tabs = QTabWidget()
        tabs.setTabBarAutoHide(True)
        for name in sections or [entry.name for entry in fields(Settings)]:
            tabs.addTab(self._page(name), name.capitalize())
        self.message = Text(bold=True)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        for button, says in zip(self.buttons.buttons(), ("Use these settings.", "Change nothing."), strict=True):
            button.setToolTip(tip(says))
        self.buttons.accepted.connect(self._try)
        self.buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        help_text = Text("Point at a setting to see what it does. Put commas between several values.")
        for part in (self.message, tabs, help_text, self.buttons):
            layout.addWidget(part)
        self.message.say(worded(question) if question else "")
        self.setMinimumWidth(480 if sections else 720)

    def _page(self, name: str) -> QWidget:
        section = getattr(self._settings, name)
        rows = {}
        for key, hint in get_type_hints(type(section)).items():
            if not key.startswith("_"):
                control = self.controls[name, key] = _control(getattr(section, key), hint)
                control.tooltip = tip(section.describe(key))
                if isinstance(control, LineEdit):
                    control.native.setPlaceholderText(section.describe(key))
                rows[key.replace("_", " ").capitalize()] = control
        page = column(form(rows))
        page.setContentsMargins(8, 8, 8, 8)
        return page

    def _try(self) -> None:
        document = asdict(self._settings)
        for (name, key), control in self.controls.items():
            value = control.value
            if isinstance(control, LineEdit) and value != _as_text(document[name][key]):
                value = _parsed(value, get_type_hints(type(getattr(self._settings, name)))[key])
            elif isinstance(control, LineEdit):
                continue
            document[name][key] = value
        given = {
            name: {key: value for key, value in own.items() if value is not None} for name, own in document.items()
        }
        try:
            self._apply(parse_settings(given))
        except ShollkitError as error:
            self.message.say(self._worded(error))
        else:
            self.accept()


def _control(value: Any, hint: Any) -> Any:
    if hint is bool:
        return CheckBox(value=value)
    if get_origin(hint) is Literal:
        return ComboBox(choices=get_args(hint), value=value)
    return LineEdit(value=_as_text(value))


def _as_text(value: Any) -> str:
    return "" if value is None else ", ".join(map(_as_text, value)) if isinstance(value, tuple) else str(value)


def _parsed(text: str, hint: Any) -> Any:
    """Text for the settings' own checks to convert. None leaves the default."""
    takes_several = any(get_origin(choice) is tuple for choice in (hint, *get_args(hint)))
    if not text.strip():
        return None
    return [part.strip() for part in text.split(",") if part.strip()] if takes_several else text.strip()
