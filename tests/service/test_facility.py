"""For the administrator: usage, the queue and the disk, jobs that expire, and the limit of the cache."""

import time
from datetime import UTC, datetime

import pytest

from shollkit.service.storage.jobs import Jobs
from shollkit.service.storage.uploads import Uploads
from shollkit.service.work.housekeeping import keep_house
from shollkit.settings.service import DAY, Service
from tests.service.server import rows_of, slot_taken


def test_usage_is_given_by_lab_and_month_and_outlasts_the_jobs(server, lab, stars, command):
    job = lab.submit(stars)
    lab.wait(job)
    lab.run(job)
    with slot_taken(server):
        waiting = lab.submit(stars, name="unpublished")
        status = command("users", "status", "--data", server.data).stdout
        lab.delete(f"/api/jobs/{waiting}")
    assert status.startswith("Queue: 1 running, 1 waiting")
    assert f"{waiting}  {lab.name}" in status
    assert any(line.startswith(f"  {lab.name}") and "in 2 jobs" in line for line in status.splitlines())
    assert "unpublished" not in status

    lab.delete(f"/api/jobs/{job}")
    usage = rows_of(command("users", "usage", "--data", server.data).stdout.encode())
    [row] = [row for row in usage if row["lab"] == lab.name]
    assert row.items() >= {"month": f"{datetime.now(UTC):%Y-%m}", "jobs": "2", "runs": "2", "files": "24"}.items()
    assert float(row["hours"]) > 0


@pytest.fixture
def service(database, accounts):
    accounts.add("a")

    def start(**options):
        """The jobs as a server with these options has them, after it has kept house."""
        jobs = Jobs(database, settings := Service(**options))
        jobs.apply_keep_days()
        keep_house(jobs, Uploads(database, jobs, settings))
        return jobs

    return start


def old_job(jobs, days, state="done", cache=0):
    jobs.submit(job := jobs.create("a"), "study")
    then = time.time() - days * DAY
    jobs.update(job, ["queued"], state=state, created=then, finished=None if state == "queued" else then)
    jobs.workspace(job).cache.mkdir(parents=True)
    (jobs.workspace(job).cache / "entry.json").write_bytes(bytes(cache))
    (jobs.workspace(job).results / "report.html").touch()
    return job


def days_left(jobs, job):
    return round((jobs.get(job).expires - time.time()) / DAY)


def test_by_default_nothing_expires(service):
    job = old_job(service(), days=3000)
    service(keep_days=90)
    assert (service().get(job).state, service().get(job).expires) == ("done", None)


def test_a_job_expires_only_after_notice_and_keeping_puts_that_off(service):
    old, recent, waiting = old_job(service(), 3000), old_job(service(), 10), old_job(service(), 3000, "queued")
    jobs = service(keep_days=90)
    assert (days_left(jobs, old), days_left(jobs, recent)) == (14, 80)
    assert days_left(service(keep_days=5), recent) == 80  # what the page has promised holds
    jobs.keep(recent)
    assert days_left(jobs, recent) == 90
    jobs.keep(recent, at_least_until=time.time() + 200 * DAY)
    assert days_left(jobs, recent) == 200

    for job in (old, waiting):
        jobs.update(job, ["done", "queued"], expires=time.time() - 1)
    service(keep_days=90)
    assert [jobs.get(job).state for job in (old, recent, waiting)] == ["deleted", "done", "queued"]
    assert jobs.leftovers() == [old]


def test_the_oldest_caches_go_first_and_no_result_goes_with_them(service):
    jobs = service()
    ids = [old_job(jobs, days, cache=100_000) for days in (1, 2, 3)]
    service(cache_gb=0.00025)
    assert [jobs.workspace(job).cache.exists() for job in ids] == [True, True, False]
    assert all((jobs.workspace(job).results / "report.html").exists() for job in ids)
    assert jobs.get(ids[2]).bytes < 100_000 < jobs.get(ids[0]).bytes
