"""Which kind of file a path is, and which files reading it uses. Nothing heavy is imported here."""

import os
import re
from pathlib import Path

RECONSTRUCTION_SUFFIXES = (".swc", ".eswc", ".asc", ".xml", ".traces", ".ndf", ".hoc")
SLICE_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".png", ".jpg", ".jpeg")
IMAGE_SUFFIXES = (*SLICE_SUFFIXES, ".lsm", ".zarr", ".czi", ".nd2", ".lif", ".ims", ".tif.zip", ".tiff.zip")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *WORKBOOK_SUFFIXES)

_KINDS = {"reconstruction": RECONSTRUCTION_SUFFIXES, "image": IMAGE_SUFFIXES, "table": TABLE_SUFFIXES}
_NEUROLUCIDA_BINARY = b"\x04V3 DAT file"


def kind_of(path: str | Path) -> str | None:
    """Whether a path is a "reconstruction", an "image" or a "table"; None for anything else."""
    path = Path(path)
    if path.is_dir():
        return "image" if is_zarr(path) or slice_files(path) else None
    if is_neurolucida_binary(path):
        return "reconstruction"  # so that its reader can say how to export it
    return next((kind for kind, suffixes in _KINDS.items() if path.name.lower().endswith(suffixes)), None)


def source_files(path: str | Path) -> list[Path]:
    """Every file whose bytes reading `path` may use, in a fixed order."""
    path = Path(path)
    if not path.is_dir():
        files = [path]
    elif is_zarr(path):
        files = sorted(Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    else:
        files = slice_files(path)
    roi = roi_beside(path) if kind_of(path) == "image" else None
    return [*files, roi] if roi else files


def stem_of(path: Path) -> str:
    """A file's name without its suffix, or both suffixes of `.ome.tif` and `.tif.zip`."""
    if path.is_dir() and path.suffix.lower() != ".zarr":
        return path.resolve().name
    return re.sub(r"(?i)(?<=.)(\.ome)?(\.tiff?(?=\.zip$))?\.[^.]*$", "", path.name)


def roi_beside(image: Path) -> Path | None:
    """The Fiji ROI saved under an image's name, as `cell.roi` or `cell.tif.roi`."""
    candidates = (image.parent / f"{name}.roi" for name in (stem_of(image), image.stem, image.name))
    return next((roi for roi in candidates if roi.is_file()), None)


def slice_files(folder: Path) -> list[Path]:
    """The pictures directly inside a folder, with slice 2 before slice 10."""
    files = [file for file in folder.iterdir() if file.suffix.lower() in SLICE_SUFFIXES and not is_hidden(file.name)]
    return sorted(files, key=lambda file: natural_order(file.name))


def natural_order(name: str) -> list[str | int]:
    """A sort key under which numbers in a name count as numbers."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d{1,18})", name.casefold()))]


def is_hidden(name: str) -> bool:
    """Whether a file or folder is the system's own: `._` copies, `__MACOSX`, or Excel's `~$` lock files."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def is_zarr(folder: Path) -> bool:
    return folder.suffix.lower() == ".zarr" or any((folder / name).is_file() for name in ("zarr.json", ".zgroup"))


def is_neurolucida_binary(path: Path) -> bool:
    if path.suffix.lower() != ".dat" or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_NEUROLUCIDA_BINARY)) == _NEUROLUCIDA_BINARY
