"""The synthetic study that ships with shollkit."""

import shutil
from importlib.resources import files
from pathlib import Path

from shollkit.errors import InputError


def sample_folder() -> Path:
    return Path(str(files("shollkit_assets") / "sample_images"))


def copy_sample(folder: Path) -> None:
    """Copy the sample study into `folder`. A copy that is there already is fine; nothing else is overwritten."""
    sample = sample_folder()
    targets = {path: folder / path.relative_to(sample) for path in sorted(sample.rglob("*")) if path.is_file()}
    for path, target in targets.items():
        if target.exists() and target.read_bytes() != path.read_bytes():
            raise InputError(f"{target}: this file is not the sample's; choose a new folder for the sample study")
    for path, target in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
