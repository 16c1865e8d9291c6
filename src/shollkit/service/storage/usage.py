"""What each lab has used, by month. The totals outlast the jobs that they count."""

import sqlite3
from datetime import UTC, datetime

from shollkit.service.storage.database import Database
from shollkit.settings.service import GB

USAGE_COLUMNS = ("month", "lab", "jobs", "runs", "files", "hours", "gb_received")


def count_usage(
    connection: sqlite3.Connection,
    job_id: str,
    *,
    jobs: int = 0,
    runs: int = 0,
    files: int = 0,
    seconds: float = 0,
    size: int = 0,
) -> None:
    """Add to this month's totals of the job's user."""
    connection.execute(
        """
        INSERT INTO usage SELECT user, ?, ?, ?, ?, ?, ? FROM jobs WHERE id = ?
        ON CONFLICT (user, month) DO UPDATE SET jobs = jobs + excluded.jobs, runs = runs + excluded.runs,
            files = files + excluded.files, seconds = seconds + excluded.seconds, bytes = bytes + excluded.bytes
        """,
        (f"{datetime.now(UTC):%Y-%m}", jobs, runs, files, seconds, size, job_id),
    )


def usage_rows(database: Database) -> list[tuple[object, ...]]:
    """A row of `USAGE_COLUMNS` for each month and lab."""
    rows = database.query("SELECT month, user, jobs, runs, files, seconds, bytes FROM usage ORDER BY month, user")
    return [(*counts, f"{seconds / 3600:.4f}", f"{size / GB:.4f}") for *counts, seconds, size in rows]
