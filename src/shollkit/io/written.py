"""Which files of a folder shollkit wrote as results, so that they are neither taken for data nor lost when edited."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

STATE_FOLDER = ".shollkit"
RUN_RECORD = "run.json"  # in each folder of results
SET_ASIDE_FOLDER = "set-aside"
RECORD = f"{STATE_FOLDER}/written.json"

# Where results lie, for a folder that was copied without its hidden record.
_LAYOUT = (
    *(f"{table}.csv" for table in ("overall", "per_radius", "endpoints", "pairwise", "metrics", "profiles")),
    *(RUN_RECORD, "report.html", "results.xlsx", "refit.R", "details/*.csv"),
    *(f"figures/*.{suffix}" for suffix in ("svg", "pdf", "png")),
)
_OUR_SWC = b"# Written by shollkit"
_OUR_RUN = re.compile(rb'"versions":\s*{\s*"shollkit"')  # an edit may have left it no longer JSON


@dataclass(frozen=True)
class Written:
    origin: str | None = None  # tells one study's results from another's; None if that is not known
    digests: dict[str, str | None] = field(default_factory=dict)  # by relative path; None if not known


def written_in(folder: Path) -> Written:
    """The results that were last written into a folder. It may come from anyone, so no name leads outside it."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        record = json.loads((folder / RECORD).read_bytes())
        return Written(record["origin"], {name: value for name, value in record["files"].items() if _is_inside(name)})
    if not _holds_run_record(folder):
        return Written()
    paths = [path for pattern in _LAYOUT for path in folder.glob(pattern)]
    paths += filter(_is_our_swc, folder.glob("tracings/**/*.swc"))
    return Written(None, dict.fromkeys(path.relative_to(folder).as_posix() for path in paths))


def results_in(folder: Path) -> set[Path]:
    """The files that are results and not data, and the folder of those that were set aside."""
    if not (folder / STATE_FOLDER).exists() and not (folder / RUN_RECORD).exists():
        return set()
    return {folder / name for name in (*written_in(folder).digests, SET_ASIDE_FOLDER)}


def write_record(folder: Path, origin: str) -> None:
    """Note that every file now in `folder` is a result of `origin`."""
    files = {name: digest_of(folder / name) for name in sorted(files_in(folder))}
    (folder / STATE_FOLDER).mkdir(exist_ok=True)
    (folder / RECORD).write_text(json.dumps({"origin": origin, "files": files}, indent=1), encoding="ascii")


def files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_inside(name: str) -> bool:
    path = PureWindowsPath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts and path.parts[0] != STATE_FOLDER


def _holds_run_record(folder: Path) -> bool:
    """Another program may use that name."""
    with suppress(OSError), (folder / RUN_RECORD).open("rb") as file:
        return _OUR_RUN.search(file.read(10_000)) is not None
    return False


def _is_our_swc(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_OUR_SWC)) == _OUR_SWC
    return False
