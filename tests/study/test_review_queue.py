from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pandas as pd

from shollkit.settings.design import Design
from shollkit.settings.study import Settings
from shollkit.study.gathering import StudyCell
from shollkit.study.review import ReviewedCell
from shollkit.study.review_queue import ReviewQueue
from shollkit.study.study import Study
from shollkit.tracing.edits import new_cell

GROUPS = ["WT"] * 20 + ["KO"] * 20
SHEET = pd.DataFrame(
    {"file": [f"{group}/c{row}.tif" for row, group in enumerate(GROUPS)], "animal": "Rex", "g": GROUPS}
)
STUDY = Study(Path("/data/trial"), Settings(Design(group="g")), SHEET)


def scored(row, quality=1.0, length=None, verdict="unreviewed"):
    measures = SimpleNamespace(metrics={"total_length": length or 500 + 10 * row})
    return StudyCell(
        row, "", SimpleNamespace(name=f"c{row}", quality=quality, flags=(), verdict=verdict, measures=measures)
    )


def test_failures_then_low_quality_then_odd_lengths_and_reviewed_cells_last():
    special = [scored(1, 0.1, verdict="accepted"), scored(2, 0.8), scored(3, length=20), scored(4, 0.3)]
    queue = ReviewQueue(STUDY, [*special, *map(scored, range(5, 40))], {0: "no cell"})
    rows = [entry.row for entry in queue.entries]
    assert (rows[:4], rows[-1]) == ([0, 4, 2, 3], 1)
    assert queue.next_unreviewed(38) == 0


def test_the_order_does_not_run_group_by_group():
    groups = [GROUPS[entry.row] for entry in ReviewQueue(STUDY, list(map(scored, range(40)))).entries]
    assert sum(one != other for one, other in pairwise(groups)) > 10


def test_cells_that_are_added_or_deleted_join_or_leave_the_queue():
    queue = ReviewQueue(STUDY, [scored(0, 0.1), scored(1, 0.2)])
    cells = [ReviewedCell(new_cell((0, 0, 0), name), "accepted") for name in ("c0_2", "c0_3")]
    assert queue.update(0, cells, current=1) == 1
    assert [entry.name for entry in queue.entries] == ["c0_2", "c0_3", "c1"]
    assert queue.tally() == {"accepted": 2, "unreviewed": 1}


def test_a_blinded_message_keeps_its_sense():
    message = f"{STUDY.sources[25].path}: no neurite of c25_2 (Rex, KO) is marked as axon"
    assert ReviewQueue(STUDY, []).blinded(message, 25) == "no neurite of …_2 (…, …) is marked as axon"
