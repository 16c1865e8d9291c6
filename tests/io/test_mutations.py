"""Whatever happens to a file, reading it gives an answer or a message: never a traceback, a hang or a huge array."""

import random
import re
import tracemalloc
from contextlib import suppress

import pytest

import shollkit
from shollkit.arbor import Arbor, Frame
from shollkit.errors import InputError
from shollkit.io.sample_sheet import read_sheet
from shollkit.io.swc import swc_text
from shollkit.io.tables import read_table
from tests.io.examples import ONE_CELL, saved

LONG = "genotype,animal,cell,radius,intersections,cut\n" + "".join(
    f"{group},m{group},c{cell},{radius},{40 // radius},false\n"
    for group in "AB"
    for cell in "12"
    for radius in (10, 20)
)
WIDE = "Title\ngenotype;mouse;cell;10;20,5;30\nA;m1;c1;9;4;1\nA;m1;c2;8;;\nB;m2;c1;7;2;0\n"
PRISM = "\tA\t\tB\t\n\tm1\t\tm2\t\nRadius\tc1\tc2\tc1\tc2\n10\t9\t8\t7\t9\n20\t4\t3\t2\t\n30\t1\t\t1\t\n"
SHEET = 'File,Mouse,genotype,center,exclude\nA\\m1\\c1.swc,m1,A,"1,2",\nC:\\data\\c2.swc,m2,B,,yes\n'
OWN_SWC = swc_text(Arbor([[0, 0, 0], [9, 0, 0]], [-1, 0], [1, 3], [1, 1], frame=Frame((9, 9), (1.0, 1.0))))

PIECES = [
    *'()<>{}[]|;,"#=/\\-+.e \t\n\r\0',
    "",
    "-1",
    "0",
    "9" * 30,
    "9" * 5000,
    "1e308",
    "1e-320",
    "nan",
    "inf",
    "²",
    "٣",
    "é",
]
READERS = {
    **{suffix: (suffix, text, shollkit.read) for suffix, text in ONE_CELL.items()},
    "own swc": (".swc", OWN_SWC, shollkit.read),
    "long": (".csv", LONG, lambda path: shollkit.read_counts(path, group="genotype")),
    "regridded": (".csv", LONG, lambda path: shollkit.read_counts(path, regrid=5, end=10)),
    "wide": (".csv", WIDE, lambda path: shollkit.read_counts(path, group="genotype")),
    "prism": (".tsv", PRISM, lambda path: shollkit.read_counts(path, group="genotype")),
    "table": (".csv", WIDE, read_table),
    "sheet": (".csv", SHEET, read_sheet),
}


def mutated(text, rng):
    """The text with a few of its words or lines replaced, dropped, repeated or cut off."""
    parts = re.findall(r"[\w.]+|\W", text) if rng.random() < 0.7 else text.splitlines(keepends=True)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(parts))
        parts[at] = rng.choice([rng.choice(PIECES), rng.choice(parts), parts[at] * 2, parts[at] + rng.choice(PIECES)])
    return "".join(parts[: rng.randrange(len(parts))] if rng.random() < 0.1 else parts)


@pytest.mark.timeout(120)
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", READERS)
def test_a_mutated_file_is_read_or_refused(tmp_path, name):
    suffix, text, read = READERS[name]
    read(saved(tmp_path, f"a{suffix}", text))
    rng = random.Random(name)
    tracemalloc.start()
    try:
        for _ in range(200 if read is shollkit.read else 40):
            with suppress(InputError):
                read(saved(tmp_path, f"a{suffix}", mutated(text, rng)))
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
