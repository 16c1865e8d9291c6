"""Which kind of file a path is, and which files reading it uses. Nothing heavy is imported here."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

RECONSTRUCTION_SUFFIXES = (".swc", ".eswc", ".asc", ".xml", ".traces", ".ndf", ".hoc")
SLICE_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".png", ".jpg", ".jpeg")
MICROSCOPE_SUFFIXES = (".czi", ".lsm", ".nd2", ".lif", ".oir", ".oib", ".oif", ".stk", ".ims")
IMAGE_SUFFIXES = (*MICROSCOPE_SUFFIXES, ".zarr", ".tif.zip", ".tiff.zip", *SLICE_SUFFIXES)
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *WORKBOOK_SUFFIXES)

_KINDS = {"reconstruction": RECONSTRUCTION_SUFFIXES, "image": IMAGE_SUFFIXES, "table": TABLE_SUFFIXES}
_NEUROLUCIDA_BINARY = b"\x04V3 DAT file"
_DIGITS = re.compile(r"(\d{1,18})")
_SUFFIXES = re.compile(r"(?i)(?<=.)(\.ome)?(\.tiff?(?=\.zip$))?\.[^.]*$")

_BIO_FORMATS = "open it in Fiji with Plugins > Bio-Formats, and save it as TIFF"
_CONVERSIONS = {
    ".vsi .zvi .ics .dv .r3d .ipl .pic .sld .sldy .mvd2 .lei .scn .svs .ndpi .mrxs .qptiff .cxd .dcm": _BIO_FORMATS,
    ".bmp .gif .jp2 .webp .psd .nrrd .nii .nii.gz .mrc .mha .avi": "open it in Fiji, and save it as TIFF",
    ".v3draw .v3dpbd": "open it in Vaa3D, and save it as TIFF",
    ".poir .mpoir": "rename it to .zip, and unpack the .oir files in it",
    ".lof .xlef .xlif": "in LAS X, save the project as one .lif",
    ".nrx": "in Neurolucida, save this tracing as ASC or XML",
    ".am .nml .nmx .ntr .mtr .mdf": "export the tracing as SWC, from its own program or with xyz2swc",
    ".swc.gz .zip .7z .rar .tar .tar.gz .tgz": "unpack it, if it holds cells",
    ".pzf .pzfx .prism": "in Prism, export the data table as CSV",
    ".ods .numbers .xlsb": "save it as .xlsx or .csv",
}
_WAYS = {suffix: way for suffixes, way in _CONVERSIONS.items() for suffix in suffixes.split()}
if sys.version_info < (3, 12):  # oirfile has no release for it
    _WAYS[".oir"] = f"install shollkit under Python 3.12 or later, which reads it; or {_BIO_FORMATS}"
_TO_CONVERT = tuple(_WAYS)


def kind_of(path: str | Path) -> str | None:
    """Whether a path is a "reconstruction", an "image" or a "table"; None for anything else."""
    path = Path(path)
    if path.is_dir():
        return "image" if is_zarr(path) or slice_files(path) else None
    if is_neurolucida_binary(path):
        return "reconstruction"  # so that its reader can say how to export it
    return kind_by_name(path.name)


def kind_by_name(name: str) -> str | None:
    """`kind_of` a file, without looking at the disk."""
    name = name.lower()
    for kind, suffixes in _KINDS.items():
        if name.endswith(suffixes):
            return kind
    return None


def way_to_convert(name: str) -> str | None:
    """What to do with a file that looks like data, in a format that is not read."""
    name = name.lower()
    if not name.endswith(_TO_CONVERT) or name.endswith((".tif.zip", ".tiff.zip")) or re.search(r"roi.*\.zip$", name):
        return None
    return next(way for suffix, way in _WAYS.items() if name.endswith(suffix))


def source_files(path: str | Path) -> list[Path]:
    """Every file whose bytes reading `path` may use, in a fixed order."""
    path = Path(path)
    if not path.is_dir():
        planes = path.with_name(f"{path.name}.files")
        files = [
            path,
            *_continued(path),
            *(sorted(planes.iterdir()) if path.suffix.lower() == ".oif" and planes.is_dir() else ()),
        ]
    elif is_zarr(path):
        files = sorted(Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    else:
        files = slice_files(path)
    roi = roi_beside(path) if kind_of(path) == "image" else None
    return [*files, roi] if roi else files


def _continued(path: Path) -> Iterator[Path]:
    """A large Olympus scan goes on in cell_00001, cell_00002 and so on."""
    if path.suffix.lower() == ".oir":
        yield from takewhile(Path.exists, (path.with_name(f"{path.stem}_{number:05d}") for number in count(1)))


def stem_of(path: Path) -> str:
    """A file's name without its suffix, or both suffixes of `.ome.tif` and `.tif.zip`."""
    if path.is_dir() and path.suffix.lower() != ".zarr":
        return path.resolve().name
    return without_suffix(path.name)


def without_suffix(name: str) -> str:
    """`stem_of` a file's name or relative path, without looking at the disk."""
    stem, _, suffix = name.rpartition(".")
    if suffix.lower() == "zip" or stem[-4:].lower() == ".ome":
        return _SUFFIXES.sub("", name)
    return stem if stem and "/" not in suffix else name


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
    parts: list[str | int] = list(_DIGITS.split(name.casefold()))
    parts[1::2] = map(int, parts[1::2])
    return parts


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
