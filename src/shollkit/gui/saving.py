"""Where the docks put new files, without replacing any unasked."""

from itertools import count
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

from shollkit.errors import InputError


def ask_for_file(parent: QWidget, title: str, name: str, kinds: dict[str, str]) -> Path | None:
    """`kinds` has a label for each suffix, the usual one first. A name that is typed with none gets one."""
    suffixes = {f"{label} (*{suffix})": suffix for suffix, label in kinds.items()}
    usual = next(iter(kinds))
    chosen, kind = QFileDialog.getSaveFileName(parent, title, name + usual, ";;".join(suffixes))
    if not chosen or Path(chosen).suffix.lower() in kinds:
        return Path(chosen) if chosen else None
    path = Path(chosen + suffixes.get(kind, usual))
    if path.exists():  # the dialog has not asked about this one
        raise InputError(f"{path.name} exists already; to replace it, choose it by its full name")
    return path


def unused_path(parent: Path, name: str, suffix: str = "") -> Path:
    """`name` inside `parent`, with a number after it if that is taken."""
    return next(
        path for n in count(1) if not (path := parent / (f"{name} {n}{suffix}" if n > 1 else name + suffix)).exists()
    )
