"""The index of a job's gallery, in the order of review. The verdicts themselves are in the study's review folder."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from shollkit.service.storage.database import Database
from shollkit.service.storage.workspace import Workspace

CELLS_PER_SCREEN = 24
Verdict = Literal["unreviewed", "accepted", "excluded"]


@dataclass(frozen=True)
class Cell:
    id: str  # random, so that it gives away neither the file nor its group
    place: int
    row: int  # of the sample sheet
    name: str
    verdict: Verdict
    reason: str
    doubts: list[str]


def tile_path(workspace: Workspace, cell: Cell) -> Path:
    return workspace.gallery / f"{cell.id}.json"


def stored_tile(workspace: Workspace, cell: Cell) -> dict[str, Any] | None:
    try:
        return dict(json.loads(tile_path(workspace, cell).read_bytes()))
    except (OSError, ValueError):
        return None


class Cells:
    def __init__(self, database: Database, job_id: str) -> None:
        self._database = database
        self._job_id = job_id

    def replace(self, cells: Iterable[tuple[int, str, str, str, list[str]]] = ()) -> None:
        """Each is its row, name, verdict, reason and doubts."""
        rows = [
            (self._job_id, place, secrets.token_hex(12), *facts, json.dumps(doubts))
            for place, (*facts, doubts) in enumerate(cells)
        ]
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM cells WHERE job = ?", [self._job_id])
            if connection.execute("SELECT 1 FROM jobs WHERE id = ? AND state != 'deleted'", [self._job_id]).fetchone():
                connection.executemany("INSERT INTO cells VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def page(self, offset: int, limit: int) -> list[Cell]:
        return self._select("place >= ? ORDER BY place LIMIT ?", offset, limit)

    def get(self, cell_id: str) -> Cell | None:
        return next(iter(self._select("id = ?", cell_id)), None)

    def first_unreviewed(self) -> int | None:
        return next((cell.place for cell in self._select("verdict = 'unreviewed' ORDER BY place LIMIT 1")), None)

    def count(self) -> int:
        statement = "SELECT coalesce(max(place) + 1, 0) FROM cells WHERE job = ?"
        return int(self._database.query(statement, self._job_id)[0][0])

    def tally(self) -> dict[str, int]:
        rows = self._database.query("SELECT verdict, count(*) FROM cells WHERE job = ? GROUP BY verdict", self._job_id)
        return {"unreviewed": 0, "accepted": 0, "excluded": 0} | dict(map(tuple, rows))

    def judge(self, cell_id: str, verdict: Verdict, reason: str) -> None:
        statement = "UPDATE cells SET verdict = ?, reason = ? WHERE job = ? AND id = ?"
        self._database.change(statement, verdict, reason, self._job_id, cell_id)

    def _select(self, condition: str, *values: Any) -> list[Cell]:
        statement = f"SELECT id, place, row, name, verdict, reason, doubts FROM cells WHERE job = ? AND {condition}"
        rows = self._database.query(statement, self._job_id, *values)
        return [Cell(**dict(row) | {"doubts": json.loads(row["doubts"])}) for row in rows]
