"""One file of cells, and how to get its tracings."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from shollkit.arbor import Arbor
from shollkit.errors import InputError, naming
from shollkit.image import Image
from shollkit.io.formats import IMAGE_SUFFIXES, kind_of, source_files, stem_of
from shollkit.io.reconstructions import read
from shollkit.io.written import digest_of
from shollkit.settings.reading import Reading
from shollkit.settings.tracing import Tracing
from shollkit.study.marks import Marks, trace_marked

# For whoever narrows an automatic tracing to some types of neurite.
ALL_DENDRITES = "Automatic tracing takes every neurite for a basal dendrite, the axon too; set the types in napari."
# A centre is on a reconstruction if it lies within so many µm of it, or within this share of its width.
_NEAR_MICRONS, _NEAR_SHARE = 10.0, 0.05


@dataclass(frozen=True)
class Source:
    """A reconstruction or an image, with what the command line or its row of the sample sheet says about it."""

    path: Path
    file: str  # as the user wrote it
    reading: Reading = field(default_factory=Reading)
    center: tuple[float, ...] | None = None  # picks one cell, and centres its rings

    def __post_init__(self) -> None:
        if self.center is not None and (len(self.center) not in (2, 3) or not np.isfinite(self.center).all()):
            raise InputError("the centre must be X,Y or X,Y,Z in µm")

    @cached_property
    def is_image(self) -> bool:
        return kind_of(self.path) == "image"

    def size(self) -> int:
        """Bytes on disk, or 0 if that cannot be found out; reading the file will say why."""
        with suppress(OSError, ValueError):
            return sum(path.stat().st_size for path in source_files(self.path))
        return 0

    @property
    def stem(self) -> str:
        """What its cells are named after."""
        return self.stem_under(self.path.name)

    @property
    def has_several_files(self) -> bool:
        return len(source_files(self.path)) > 1

    def stem_under(self, name: str) -> str:
        """The `stem` that it had, or would have, under another file name."""
        if not self.is_image:
            return Path(name).stem
        return (
            name if self.path.suffix.lower() != ".zarr" and self.path.is_dir() else stem_of(self.path.with_name(name))
        )

    def digest(self) -> str:
        """The SHA-256 of the file's bytes, or of the hashes of an image's several files. No renaming changes it."""
        hashes = self._hashes()
        return hashes.popitem()[1] if len(hashes) == 1 else _digest_of_listing(hashes, "")

    def digests_with_names(self, names: Iterable[str]) -> list[str]:
        """In reviews of format 1, the hash of several files takes in their name. These are for each of `names`."""
        hashes = self._hashes()
        return [_digest_of_listing(hashes, self.stem_under(name)) for name in names if name]

    def reads_same_plane(self, other: Reading) -> bool:
        """Whether other settings mean the same series, channel and time point, by whatever name or number."""
        own = self.reading
        other = replace(own, series=other.series, channel=other.channel, time=other.time, axes=other.axes)
        if other == own or (not self.is_image and other.time == own.time):
            return True
        if _are_two(own.time, other.time) or (self.is_image and _are_two(own.series, other.series)):
            return False  # without opening the file for each of its many other series and frames
        with suppress(InputError):
            if self.is_image:
                from shollkit.io.planes import is_same_plane

                return is_same_plane(self.path, own, other)
            ours, theirs = (np.vstack([cell.xyz for cell in read(self.path, reading)]) for reading in (own, other))
            return np.array_equal(ours, theirs)
        return False

    def _hashes(self) -> dict[str, str]:
        """Of each file that it is held in, by what follows the stem in that file's path."""
        if not self.path.exists():
            raise InputError(f"{self.file}: there is no such file")
        try:
            files = source_files(self.path)
            stem = self.stem if len(files) > 1 else ""
            return {path.relative_to(self.path.parent).as_posix().removeprefix(stem): digest_of(path) for path in files}
        except OSError as error:  # as bad input, it fails this file and not the whole run
            raise InputError(f"{self.file}: it cannot be read ({error.strerror})") from error

    def image_beside(self) -> Image | None:
        """A calibrated image of a reconstruction's name, to see it over."""
        for path in filter(Path.exists, (self.path.with_name(self.path.stem + suffix) for suffix in IMAGE_SUFFIXES)):
            with suppress(InputError):
                image = replace(self, path=path).image()
                image.spacing()
                return image
        return None

    def image(self) -> Image:
        from shollkit.io.images import read_image

        return read_image(self.path, self.reading)

    def cells(
        self, tracing: Tracing | None = None, image: Image | None = None, marks: Marks | None = None
    ) -> list[Arbor]:
        """Read the reconstruction, or trace the image. Pass `image` if it has been read already."""
        with naming(self.path):
            if self.is_image:
                image = image or self.image()
                first, *others = trace_marked(image, marks or Marks(), self.center, tracing)
                return [replace(first, notes=(*image.notes, *first.notes)), *others]
            cells = read(self.path, self.reading)
            return cells if self.center is None else [cell_at(cells, self.center)]


def cell_at(cells: list[Arbor], center: tuple[float, ...]) -> Arbor:
    """The cell whose soma is nearest a centre, which must lie on it."""
    cell = min(cells, key=lambda cell: float(np.linalg.norm(cell.center[: len(center)] - center)))
    near = max(2 * cell.soma_radius, _NEAR_MICRONS, _NEAR_SHARE * float(np.ptp(cell.xyz, axis=0).max()))
    if (distance := cell.distance_to(center)) > near:
        given, own = (", ".join(f"{at:.6g}" for at in point) for point in (center, cell.center.round(1)))
        raise InputError(
            f"the centre ({given}) lies {distance:,.0f} µm from the nearest cell, whose soma is at ({own}); "
            "give it in µm on the file's own axes, or leave it out"
        )
    return cell


def _are_two(one: object, other: object) -> bool:
    """Whether these are two different numbers, or two different names."""
    a, b = (str(value).strip().casefold().lstrip("0") for value in (one, other))
    return None not in (one, other) and a != b and a.isdecimal() == b.isdecimal()


def _digest_of_listing(hashes: dict[str, str], stem: str) -> str:
    listing = sorted(f"{value} {stem}{rest}" for rest, value in hashes.items())
    return hashlib.sha256("\n".join(listing).encode(errors="surrogatepass")).hexdigest()


def require_inside(root: Path | None, *paths: Path) -> None:
    """Refuse any path that leads outside `root`, through links or otherwise."""
    if root is None:
        return
    for path in paths:
        if not Path(os.path.realpath(path)).is_relative_to(root.resolve()):
            raise InputError(f"{path.name}: it lies outside the folder that this study may read")
