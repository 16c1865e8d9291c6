"""The service's data folder and its SQLite database, which the server, its jobs and `shollkit users` share."""

import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shollkit.errors import InputError

# Entry n takes a database from schema version n to n + 1. A released entry never changes: add another.
MIGRATIONS = [
    """
    CREATE TABLE users (
        name TEXT PRIMARY KEY COLLATE NOCASE,
        disk_quota INTEGER,
        last_served INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE tokens (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        user TEXT NOT NULL REFERENCES users,
        hash TEXT NOT NULL UNIQUE,
        created REAL NOT NULL
    );
    CREATE TABLE sessions (
        hash TEXT PRIMARY KEY,
        token INTEGER NOT NULL REFERENCES tokens ON DELETE CASCADE,
        expires REAL NOT NULL
    );
    CREATE TABLE roots (
        user TEXT NOT NULL REFERENCES users,
        path TEXT NOT NULL,
        PRIMARY KEY (user, path)
    );
    CREATE TABLE jobs (
        id TEXT PRIMARY KEY,
        user TEXT NOT NULL REFERENCES users,
        name TEXT NOT NULL,
        folder TEXT,
        state TEXT NOT NULL,
        created REAL NOT NULL,
        finished REAL,
        bytes INTEGER NOT NULL DEFAULT 0,
        stage TEXT,
        done INTEGER NOT NULL DEFAULT 0,
        total INTEGER NOT NULL DEFAULT 0,
        seconds_left REAL,
        heartbeat REAL NOT NULL DEFAULT 0,
        seconds_run REAL NOT NULL DEFAULT 0,
        most_scored INTEGER NOT NULL DEFAULT 0,
        crashes INTEGER NOT NULL DEFAULT 0,
        not_before REAL NOT NULL DEFAULT 0,
        message TEXT,
        failed_files INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE failures (
        job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
        file TEXT NOT NULL,
        reason TEXT NOT NULL
    );
    CREATE INDEX jobs_by_user ON jobs (user, created);
    CREATE INDEX jobs_by_state ON jobs (state, user);
    CREATE INDEX failures_by_job ON failures (job);
    """,
    """
    ALTER TABLE jobs ADD COLUMN goal TEXT NOT NULL DEFAULT 'run';
    ALTER TABLE jobs ADD COLUMN study TEXT;
    ALTER TABLE jobs ADD COLUMN left_out TEXT;
    ALTER TABLE jobs ADD COLUMN runs INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD COLUMN is_changed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD COLUMN expires REAL;
    ALTER TABLE jobs ADD COLUMN cache_bytes INTEGER;
    CREATE TABLE runs (
        job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
        number INTEGER NOT NULL,
        finished REAL NOT NULL,
        summary TEXT NOT NULL,
        findings TEXT NOT NULL DEFAULT '[]',
        warnings TEXT NOT NULL DEFAULT '[]',
        PRIMARY KEY (job, number)
    );
    CREATE TABLE uploads (
        job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
        name TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        size INTEGER NOT NULL,
        received INTEGER NOT NULL DEFAULT 0,
        touched REAL NOT NULL
    );
    CREATE TABLE shares (
        id TEXT PRIMARY KEY,
        hash TEXT NOT NULL UNIQUE,
        token INTEGER NOT NULL REFERENCES tokens ON DELETE CASCADE,
        job TEXT NOT NULL,
        run INTEGER NOT NULL,
        created REAL NOT NULL,
        expires REAL NOT NULL,
        FOREIGN KEY (job, run) REFERENCES runs ON DELETE CASCADE
    );
    CREATE TABLE cells (
        job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
        place INTEGER NOT NULL,
        id TEXT NOT NULL UNIQUE,
        row INTEGER NOT NULL,
        name TEXT NOT NULL,
        verdict TEXT NOT NULL,
        reason TEXT NOT NULL,
        doubts TEXT NOT NULL,
        PRIMARY KEY (job, place)
    );
    CREATE TABLE usage (
        user TEXT NOT NULL REFERENCES users,
        month TEXT NOT NULL,
        jobs INTEGER NOT NULL DEFAULT 0,
        runs INTEGER NOT NULL DEFAULT 0,
        files INTEGER NOT NULL DEFAULT 0,
        seconds REAL NOT NULL DEFAULT 0,
        bytes INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (user, month)
    );
    CREATE INDEX shares_by_job ON shares (job);
    INSERT INTO runs (job, number, finished, summary)
        SELECT id, 1, coalesce(finished, created), coalesce(message, '') FROM jobs WHERE state = 'done';
    UPDATE jobs SET runs = 1 WHERE state = 'done';
    INSERT INTO usage
        SELECT user, strftime('%Y-%m', created, 'unixepoch'), count(*), sum(runs), sum(runs * total),
            total(seconds_run), sum(bytes)
        FROM jobs WHERE state != 'arriving' GROUP BY 1, 2;
    """,
]
_SECONDS_TO_WAIT_FOR_A_WRITER = 60


class Database:
    """Any thread may call, and any process may open it."""

    def __init__(self, folder: Path, create: bool = False) -> None:
        self.folder = folder.expanduser().resolve()
        self.path = self.folder / "service.db"
        if not self.path.exists():
            if not create:
                raise InputError(f"{self.folder}: no service keeps its data here; give --data as for `shollkit serve`")
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
        (self.folder / "jobs").mkdir(mode=0o700, exist_ok=True)
        # The administrator may have made this a link, to storage that a cluster shares.
        self.jobs_folder = (self.folder / "jobs").resolve()
        self._idle: list[sqlite3.Connection] = []
        weakref.finalize(self, _close_all, self._idle)
        try:
            self._migrate()
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path}: {error}; check its permissions, or restore it from a backup") from None

    def close(self) -> None:
        _close_all(self._idle)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """One that nobody else is using. Opening one costs more than a query does, so they are kept."""
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = sqlite3.connect(
                self.path, timeout=_SECONDS_TO_WAIT_FOR_A_WRITER, isolation_level=None, check_same_thread=False
            )
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA synchronous = FULL")
        try:
            yield connection
        finally:
            self._idle.append(connection)

    def query(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self._connection() as connection:
            return connection.execute(statement, values).fetchall()

    def change(self, statement: str, *values: Any) -> int:
        """Run one statement, which takes effect at once. Returns the number of rows that it changed."""
        with self._connection() as connection:
            return connection.execute(statement, values).rowcount

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Several statements with no other writer between them. An exception undoes them all."""
        with self._connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def _migrate(self) -> None:
        with self.transaction() as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > len(MIGRATIONS):
                raise InputError(f"{self.path}: a later shollkit wrote it (schema {version}); upgrade to open it")
            for reached, script in enumerate(MIGRATIONS[version:], version + 1):
                # executescript would end the transaction.
                for statement in script.split(";"):
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {reached}")
        self.query("PRAGMA journal_mode = WAL")  # readers never wait for a writer


def _close_all(connections: list[sqlite3.Connection]) -> None:
    while connections:
        connections.pop().close()
