"""How the runner treats a job that misbehaves. The processes are real; the study's run is a stand-in."""

from contextlib import ExitStack

import psutil
import pytest

from shollkit.service.storage.jobs import Jobs
from shollkit.service.storage.uploads import Uploads
from shollkit.service.work import runner as runner_module
from shollkit.service.work.runner import Runner
from shollkit.settings.service import Service
from tests.service.server import wait_for
from tests.service.stand_in import behave


@pytest.fixture
def start(database, accounts, monkeypatch, request):
    monkeypatch.setattr(runner_module, "take_turn", behave)
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    accounts.add("a"), accounts.add("b")
    with ExitStack() as stack:

        def start(*behaviours, **options):
            """Queue a job for each 'user behaviour', and start a runner."""
            settings = Service(data=database.folder, **{"slots": 1} | options)
            jobs, ids = Jobs(database, settings), []
            for user, behaviour in map(str.split, behaviours):
                ids.append(jobs.create(user))
                jobs.submit(ids[-1], behaviour)
            runner = Runner(jobs, Uploads(database, jobs, settings), settings)
            runner.start()
            stack.callback(runner.stop)
            return runner, jobs, ids

        yield start


def ended(jobs, job_id):
    return wait_for(lambda: (job := jobs.get(job_id)).finished and job)


def process_of(jobs, job_id):
    path = jobs.workspace(job_id).folder / "pid"
    return psutil.Process(int(wait_for(lambda: path.exists() and path.read_text())))


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("crash", "Its process died 3 times"),
        ("refuse", "cells.csv: no such column"),
        ("lose_access", "The server could"),
    ],
)
def test_a_bad_job_fails_alone(start, behaviour, message):
    _, jobs, (bad, good) = start(f"a {behaviour}", "b finish")
    assert ended(jobs, bad).state == "failed"
    assert jobs.get(bad).message.startswith(message)
    assert ended(jobs, good).state == "done"


@pytest.mark.parametrize(("limit", "message"), [("step_minutes", "0.0001 minutes"), ("job_hours", "0.0001 hours")])
def test_an_endless_job_is_stopped(start, limit, message):
    _, jobs, (job,) = start("a hang", **{limit: 0.0001})
    assert message in ended(jobs, job).message
    assert jobs.get(job).state == "failed"


def test_a_job_that_takes_too_much_memory_is_killed(start):
    others = sum(child.memory_info().rss for child in psutil.Process().children(recursive=True))
    _, jobs, (job,) = start("a hoard", memory_gb=others / 1e9 + 0.3)
    assert "memory" in ended(jobs, job).message


def test_one_process_serves_jobs_that_come_one_after_another(start):
    runner, jobs, (first,) = start("a finish", slots=3)
    ended(jobs, first)
    wait_for(lambda: runner._idle)
    jobs.submit(second := jobs.create("b"), "finish")
    runner.wake()
    ended(jobs, second)
    process = process_of(jobs, first)
    assert process_of(jobs, second) == process
    runner.stop()
    assert not process.is_running()


def test_cancelling_kills_a_job_that_does_not_listen(start):
    _, jobs, (hung, following) = start("a hang", "a finish")
    process = process_of(jobs, hung)
    jobs.end(hung, "cancelled")
    assert ended(jobs, following).state == "done"
    assert not process.is_running()
    assert jobs.get(hung).state == "cancelled"


def test_deleting_a_running_job_frees_its_disk(start, accounts):
    runner, jobs, (job,) = start("a hang")
    process = process_of(jobs, job)
    jobs.delete(job)
    runner.remove_deleted(job)
    wait_for(lambda: not jobs.workspace(job).folder.exists() and not accounts.disk_used("a"))
    assert not process.is_running()


def test_what_a_late_worker_writes_for_a_deleted_job_is_removed(start, database):
    jobs = Jobs(database, Service())
    job = jobs.create("a")
    jobs.delete(job)
    jobs.workspace(job).results.mkdir(parents=True)
    start()
    wait_for(lambda: not jobs.workspace(job).folder.exists())
    assert jobs.leftovers() == []


def test_stopping_puts_a_job_back_in_the_queue(start):
    runner, jobs, (job,) = start("a hang")
    process = process_of(jobs, job)
    runner.stop()
    assert (jobs.get(job).state, process.is_running(), runner.is_healthy()) == ("queued", False, False)


@pytest.mark.parametrize(
    ("behaviour", "what_for"), [("lose_cluster", "the cluster to answer"), ("fill_disk", "room on the server's disk")]
)
def test_a_job_waits_out_what_is_not_its_fault(start, behaviour, what_for):
    _, jobs, (job,) = start(f"a {behaviour}")
    waiting = wait_for(lambda: (now := jobs.get(job)).message and now)
    assert (waiting.state, waiting.message) == ("queued", f"Waiting for {what_for}.")


def test_a_long_job_makes_way_and_then_carries_on(start):
    _, jobs, (long, short) = start("a score_slowly", "b finish", turn_minutes=0.001)
    assert ended(jobs, short).finished < ended(jobs, long).finished
    assert jobs.get(long).message == "2 turns"


def test_a_start_drops_broken_uploads_and_keeps_folders_that_it_does_not_know(start, database):
    jobs = Jobs(database, Service())
    broken, unknown = jobs.workspace(jobs.create("a")).folder, database.jobs_folder / "newer than the backup"
    broken.mkdir(), unknown.mkdir()
    runner, *_ = start()
    runner.stop()
    assert list(database.jobs_folder.iterdir()) == [unknown]
