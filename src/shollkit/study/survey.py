"""What a folder holds. This is the slow part of drafting a study, so whatever is found out is kept."""

from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from shollkit.errors import InputError
from shollkit.io.formats import is_hidden, natural_order, source_files
from shollkit.io.study_files import Listing, is_skipped_folder, list_folder
from shollkit.settings.reading import Reading
from shollkit.study.source import Source, require_inside

if TYPE_CHECKING:
    from shollkit.io.pixels.contents import SeriesContents

T = TypeVar("T")


class Survey:
    """The files of a folder. With no `folder`, only their names are known, and none is opened."""

    def __init__(self, listing: Listing, folder: Path | None = None, confined_to: Path | None = None) -> None:
        self.listing, self.folder, self.confined_to = listing, folder, confined_to
        self._known: dict[Hashable, Any] = {}

    @classmethod
    def of_names(cls, files: Iterable[str]) -> Self:
        """A survey of relative paths alone, as before an upload."""
        listing = Listing()
        for file in sorted((file.replace("\\", "/") for file in files), key=natural_order):
            *folders, name = file.split("/")
            zarr = next((at for at, folder in enumerate(folders) if folder.lower().endswith(".zarr")), None)
            if not is_hidden(name) and not any(map(is_skipped_folder, folders)):
                listing.add(file if zarr is None else "/".join(folders[: zarr + 1]))
        return cls(listing)

    def contents(self, file: str, axes: str | None = None) -> "tuple[SeriesContents, ...] | InputError":
        """What an image holds, or why it cannot be read."""
        from shollkit.io.pixels.contents import image_contents

        return self._once(file, ("contents", axes), lambda path: image_contents(path, axes))

    def cell_count(self, file: str, reading: Reading) -> int | InputError:
        """How many cells a file holds. An image is traced to find out."""
        if self.listing.kinds.get(file) == "table":
            from shollkit.io.counts import read_counts

            return self._once(file, "profiles", lambda path: int(read_counts(path)["cell"].nunique()))
        return self._once(file, ("cells", reading), lambda path: len(Source(path, file, reading).cells()))

    def holds_counts(self, file: str) -> bool:
        """Whether a table is an export of Sholl counts, even one that needs a setting to be read."""
        from shollkit.io.count_files import NoCounts, export_rows
        from shollkit.settings.tables import TableLayout

        return not isinstance(self._once(file, "counts", lambda path: bool(export_rows(path, TableLayout()))), NoCounts)

    def _once(self, file: str, question: Hashable, answer: Callable[[Path], T]) -> T | InputError:
        if (file, question) not in self._known:
            try:
                if self.folder is None:
                    raise InputError("only its name is known")
                if self.confined_to:
                    require_inside(self.confined_to, self.folder / file, *source_files(self.folder / file))
                self._known[file, question] = answer(self.folder / file)
            except InputError as error:
                self._known[file, question] = error.with_traceback(None)
        return self._known[file, question]


def survey_folder(folder: str | Path, confined_to: Path | None = None) -> Survey:
    """List what looks like data under a folder.

    Parameters
    ----------
    folder : str or Path
        A folder of images, reconstructions or exported profiles, at any depth.
    confined_to : Path, optional
        No file outside this folder is opened, whatever links lead there.
    """
    folder = Path(folder)
    require_inside(confined_to, folder)
    if not folder.is_dir():
        way = "for a table of counts, type: shollkit stats TABLE -o results" if folder.exists() else "check its name"
        raise InputError(f"{folder}: there is no such folder; {way}")
    return Survey(list_folder(folder), folder, confined_to)


def spread(files: list[str], most: int) -> list[str]:
    """At most so many files, from all over a list."""
    return files if len(files) <= most else [files[index * len(files) // most] for index in range(most)]
