"""Files that are added to a job, or replace some of its own. They wait as archives until the job takes them in."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from shollkit.io.atomic import write_atomically
from shollkit.service.storage.workspace import Workspace


@dataclass(frozen=True)
class Addition:
    archive: Path
    into: str  # a folder inside the study, or "" for the study's own

    def discard(self) -> None:
        self.archive.unlink(missing_ok=True)
        self.archive.with_suffix(".json").unlink(missing_ok=True)

    def places(self, names: Collection[str], study: Path) -> dict[str, str]:
        """Where each file goes in the study. The study's own folder, sent again, is not put inside itself."""
        target = study / self.into
        is_same = all(name.startswith(f"{target.name}/") for name in names) and not (target / target.name).exists()
        top = f"{target.name}/" if is_same else ""
        return {str(PurePosixPath(self.into, name.removeprefix(top))): name for name in names}


def add(workspace: Workspace, archive: Path, into: str = "") -> Addition:
    """Move an archive to the end of the job's waiting ones."""
    number = max((int(addition.archive.stem) for addition in waiting(workspace)), default=0) + 1
    addition = Addition(workspace.additions / f"{number:06}.zip", into)
    write_atomically(addition.archive.with_suffix(".json"), json.dumps({"into": into}))
    archive.replace(addition.archive)
    return addition


def waiting(workspace: Workspace) -> list[Addition]:
    archives = sorted(workspace.additions.glob("*.zip"))
    return [Addition(path, json.loads(path.with_suffix(".json").read_bytes())["into"]) for path in archives]
