import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from shollkit.errors import InputError
from shollkit.service.routes.views import JobStatus
from shollkit.service.storage import database as database_module
from shollkit.service.storage.accounts import Accounts
from shollkit.service.storage.database import MIGRATIONS, Database
from shollkit.service.storage.jobs import Jobs
from shollkit.service.storage.runs import Runs
from shollkit.service.storage.usage import usage_rows
from shollkit.settings.service import Service


@pytest.fixture
def first_release(tmp_path):
    with closing(sqlite3.connect(tmp_path / "service.db")) as connection:
        connection.executescript(Path(__file__).with_name("schema_1.sql").read_text(encoding="utf-8"))
    return tmp_path


def schema(database):
    rows = database.query("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY name")
    return [" ".join(row[0].split()) for row in rows], database.query("PRAGMA user_version")[0][0]


def test_the_first_releases_database_opens(first_release, database):
    old = Database(first_release)
    accounts, jobs = Accounts(old), Jobs(old, Service())
    assert schema(old) == schema(database)
    assert accounts.by_token("sholl_example").user == "north-lab"
    assert (accounts.roots("north-lab"), accounts.quota("north-lab")) == ([Path("/data/north")], 10**12)
    listed = [JobStatus.of(job) for job in jobs.newest("north-lab", 10, 0)]
    assert [(job.name, job.state) for job in listed] == [("cortex", "queued"), ("pilot", "done")]
    assert jobs.failures(listed[1].id) == {"KO/m4/c2.tif": "it is cut short"}
    assert [(job.runs, job.goal, job.expires) for job in listed] == [(0, "run", None), (1, "run", None)]
    assert [run["summary"] for run in Runs(old).of_job(listed[1].id)] == [listed[1].message]
    assert sum(row[2] for row in usage_rows(old)) == 2
    assert jobs.claim().folder == "/data/north/cortex"


def test_a_migration_is_applied_whole_or_not_at_all(first_release, monkeypatch):
    monkeypatch.setattr(database_module, "MIGRATIONS", [*MIGRATIONS, "CREATE TABLE later (a); not SQL"])
    with pytest.raises(InputError):
        Database(first_release)
    monkeypatch.setattr(database_module, "MIGRATIONS", [*MIGRATIONS, "CREATE TABLE later (a)"])
    assert schema(Database(first_release))[1] == len(MIGRATIONS) + 1


def test_a_later_releases_database_is_refused(database):
    database.query("PRAGMA user_version = 999")
    with pytest.raises(InputError, match="upgrade"):
        Database(database.folder)


def test_a_damaged_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "service.db").write_text("not a database" * 100)
    with pytest.raises(InputError, match=r"service\.db.*backup"):
        Database(tmp_path)
    assert (tmp_path / "service.db").read_text() == "not a database" * 100
