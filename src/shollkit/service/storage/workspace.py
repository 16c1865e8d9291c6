"""A job's own folder. Its study is a private copy of plain files, which nobody can change or link elsewhere."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from shollkit.io.atomic import write_atomically
from shollkit.io.study_files import RESULTS_FOLDER, SETTINGS_FILE, SHEET_NAME, STATE_FOLDER
from shollkit.service.storage.contents import study_folder
from shollkit.service.wording import in_page_terms
from shollkit.settings.service import GB, Service
from shollkit.study.bounds import Bounds, size_on_disk

REPORT = "report.html"
MAIN_FIGURE = "figures/profiles.svg"
_AS_SENT = ".as-sent."


@dataclass(frozen=True)
class Workspace:
    folder: Path

    @property
    def upload(self) -> Path:
        """The zip or tar as it arrived, until it is unpacked."""
        return self.folder / "upload.zip"

    @property
    def additions(self) -> Path:
        """Archives of files that were sent later, until they join the inputs."""
        return self.folder / "additions"

    @property
    def inputs(self) -> Path:
        return self.folder / "inputs"

    @property
    def setup(self) -> Path:
        """What its lab has chosen on the page, or in the form that it was sent with."""
        return self.folder / "setup.json"

    @property
    def results(self) -> Path:
        """Beside the inputs, so that nothing a user sends can pose as a cached result."""
        return self.folder / RESULTS_FOLDER

    @property
    def cache(self) -> Path:
        return self.results / STATE_FOLDER / "cache"

    @property
    def gallery(self) -> Path:
        """The small picture of each cell that has been looked at."""
        return self.folder / "gallery"

    @property
    def lock(self) -> Path:
        """Held by whichever process is changing the inputs or the results."""
        return self.folder / "lock"

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    @property
    def is_set_up(self) -> bool:
        """Whether the study's settings and sheet have been written from its set-up."""
        return (self.folder / "set-up").exists()

    def as_sent(self, study: Path, name: str) -> Path:
        """The lab's own study.toml or cells.csv, if it sent one. It stays beside the files that it names."""
        return study / (_AS_SENT + name if self.is_set_up else name)

    def set_aside_as_sent(self, study: Path) -> None:
        if self.is_set_up:
            return
        for name in (SETTINGS_FILE, SHEET_NAME):
            (study / (_AS_SENT + name)).unlink(missing_ok=True)
            if (study / name).exists():
                write_atomically(study / (_AS_SENT + name), (study / name).read_bytes())
        write_atomically(self.folder / "set-up", b"")

    def study(self, recorded: str | None) -> Path:
        """Where the job's record says, else where the files show it to be."""
        return self.inputs / (study_folder(files_in(self.inputs)) if recorded is None else recorded)

    def results_of(self, run: int) -> Path:
        """Each run is copied aside before the next begins, so only the last can lack a folder of its own."""
        return self._copy_of(run) if self._copy_of(run).exists() else self.results

    def keep_results(self, run: int) -> None:
        copy = self._copy_of(run)
        if run and not copy.exists() and self.results.exists():
            partial = copy.with_name("partial")
            shutil.rmtree(partial, ignore_errors=True)
            shutil.copytree(self.results, partial, ignore=shutil.ignore_patterns(STATE_FOLDER))
            partial.rename(copy)

    def _copy_of(self, run: int) -> Path:
        return self.folder / "runs" / str(run)

    def size(self) -> int:
        return _size_of(self.folder)

    def cache_size(self) -> int:
        return _size_of(self.cache)

    def files_to_download(self, run: int, study: Path | None = None) -> dict[str, Path]:
        """A run's results by their names in the zip; with its study, where a run there would have put them."""
        results = files_in(self.results_of(run))
        results.pop(f"{STATE_FOLDER}/lock", None)
        if study is None:
            return {name: path for name, path in results.items() if not name.startswith(STATE_FOLDER)}
        inputs = {name: path for name, path in files_in(self.inputs).items() if not path.name.startswith(_AS_SENT)}
        home = (study / RESULTS_FOLDER).relative_to(self.inputs)
        while any(f"{name}/".casefold().startswith(f"{home.as_posix()}/".casefold()) for name in inputs):
            home = home.with_name(f"shollkit-{home.name}")  # the user's own files have the usual name
        return inputs | {f"{home.as_posix()}/{name}": path for name, path in results.items()}

    def for_user(self, message: str) -> str:
        """A message as its user should read it: with no word of where the server keeps things, nor of a command."""
        for folder in (self.inputs, self.folder):
            message = re.sub(re.escape(str(folder)) + r"[\\/]", "", message).replace(str(folder), "the study")
        return in_page_terms(message.replace(_AS_SENT, ""))


def bounds_of(settings: Service) -> Bounds:
    return Bounds(files=settings.study_files, size=int(settings.study_gb * GB))


def files_in(top: Path) -> dict[str, Path]:
    paths = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
    return dict(sorted((path.relative_to(top).as_posix(), path) for path in paths))


def _size_of(top: Path) -> int:
    total = 0
    for folder, _, names in os.walk(top):
        total += size_on_disk(0)
        for name in names:
            with suppress(FileNotFoundError):  # a running job renames its files
                total += size_on_disk(Path(folder, name).stat().st_size)
    return total
