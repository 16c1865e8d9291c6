"""Goes once its two callers use shollkit.io.output."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from shollkit.io import output


@contextmanager
def replacing(out: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    inputs = list(inputs)
    with output.replacing(out, output.origin_of(inputs[0], out), inputs) as staging:
        yield staging.folder
