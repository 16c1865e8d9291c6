"""The errors that users see. Each message names the cause and the way out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path


class ShollkitError(Exception):
    """Anything that a front end shows as a plain message, with no traceback."""


class InputError(ShollkitError, ValueError):
    """A file, table, setting or design that cannot be used as it is."""


class FileInUse(ShollkitError):
    """A result cannot be replaced, as on Windows while Excel has it open."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: it is open in another program, or protected; close it, and run this again"


class Cancelled(ShollkitError):
    """Raised from a progress callback to stop long work."""


# Long work calls this with the steps done and their total. It may raise `Cancelled`.
Progress = Callable[[int, int], None]


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the file's name in front of any bad-input message that does not start with it already."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(source)):
            raise
        raise InputError(f"{source}: {error}") from error


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install command if an optional part of shollkit is absent."""
    if any(find_spec(module) is None for module in modules):
        raise ShollkitError(f"This needs shollkit's '{extra}' extra. {_way_to_install(extra)}")


def _way_to_install(extra: str) -> str:
    """From where shollkit itself came, which installers record as in PEP 610."""
    import json
    from importlib.metadata import distribution

    origin = json.loads(distribution("shollkit").read_text("direct_url.json") or "{}")
    if "dir_info" in origin:
        return f'In the shollkit folder, run: pip install ".[{extra}]"'
    source = f" @ {origin['url']}" if origin else ""
    if vcs := origin.get("vcs_info"):
        url = origin["url"].replace("file:///", "file://localhost/")  # pip 23 refuses a repository with no host
        source = f" @ {vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f'Run: pip install "shollkit[{extra}]{source}"'
