from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shollkit.service.storage.accounts import Accounts
from shollkit.service.storage.database import Database
from shollkit.service.storage.jobs import Busy, Jobs
from shollkit.settings.service import Service
from shollkit.study.bounds import TooLarge


def queue_of(database, owners, **options):
    """A queue with a job for each letter. Job names are the owner and a count: a1, a2, b1."""
    jobs, counts = Jobs(database, Service(**options)), Counter()
    for user in sorted(set(owners)):
        Accounts(database).add(user)
    for user in owners:
        counts[user] += 1
        jobs.submit(jobs.create(user), f"{user}{counts[user]}")
    return jobs


def drain(jobs):
    order = []
    while job := jobs.claim():
        order.append(job.name)
        jobs.end(job.id, "done")
    return order


def test_users_take_turns_however_many_jobs_the_first_sent(database):
    assert drain(queue_of(database, "aaaabbc", slots=1)) == ["a1", "b1", "c1", "a2", "b2", "a3", "a4"]


@settings(max_examples=15)
@given(st.text("abcd", max_size=12))
def test_every_job_runs_once_and_nobody_gets_two_turns_ahead(tmp_path_factory, owners):
    order = drain(queue_of(Database(tmp_path_factory.mktemp("queue"), create=True), owners, slots=1))
    assert Counter(name[0] for name in order) == Counter(owners)
    rounds = [int(name[1:]) for name in order]
    assert rounds == sorted(rounds)


def test_a_slot_is_kept_for_someone_else(database, accounts):
    jobs = queue_of(database, "aaaa", slots=3)
    assert [jobs.claim().name, jobs.claim().name, jobs.claim()] == ["a1", "a2", None]
    accounts.add("b")
    jobs.submit(jobs.create("b"), "late")
    assert jobs.claim().name == "late"


def test_a_job_makes_way_only_for_a_user_who_has_less(database, accounts):
    jobs = queue_of(database, "aa", slots=1)
    first = jobs.claim()
    assert not jobs.should_make_way("a")
    accounts.add("b")
    jobs.submit(jobs.create("b"), "b1")
    assert jobs.should_make_way("a")
    jobs.requeue(first.id)
    assert drain(jobs) == ["b1", "a1", "a2"]


def test_a_late_report_does_not_undo_a_cancellation(database):
    jobs = queue_of(database, "a")
    job = jobs.claim()
    jobs.end(job.id, "cancelled")
    jobs.requeue(job.id)
    assert not jobs.end(job.id, "done")
    assert jobs.get(job.id).state == "cancelled"


def test_a_resumed_job_waits_for_its_old_process(database):
    jobs = queue_of(database, "a")
    job = jobs.claim()
    jobs.end(job.id, "cancelled")
    jobs.resume(job.id)
    assert jobs.claim(still_stopping=[job.id]) is None
    assert jobs.claim().id == job.id


def test_reservations_at_once_never_pass_the_quota(database, accounts):
    jobs = queue_of(database, "a" * 12)
    accounts.set_quota("a", 3500)

    def reserve(job):
        try:
            jobs.reserve(job.id, 1000)
        except TooLarge:
            return False
        return True

    with ThreadPoolExecutor(12) as threads:
        assert sum(threads.map(reserve, jobs.in_state("queued"))) == 3
    assert accounts.disk_used("a") == 3000


def test_a_quota_cannot_promise_more_than_the_disk_has(database):
    jobs = queue_of(database, "a", disk_gb=1e9)
    with pytest.raises(OSError, match="no room"):
        jobs.reserve(jobs.claim().id, 10**17)


def test_unfinished_jobs_are_limited_for_each_user_apart(database):
    jobs = queue_of(database, "aab", open_jobs=2)
    jobs.create("b")
    with pytest.raises(Busy, match="2 unfinished"):
        jobs.create("a")
    jobs.end(jobs.claim().id, "cancelled")
    jobs.create("a")


@pytest.mark.parametrize(
    ("name", "file_name"),
    [("Aβ 12-month", "Aβ 12-month"), ("../../x", "x"), (".shollkit", "shollkit"), ("NUL", "study"), ("\r\n", "study")],
)
def test_any_name_makes_a_safe_file_name(database, accounts, name, file_name):
    accounts.add("a")
    jobs = Jobs(database, Service())
    jobs.submit(jobs.create("a"), name)
    assert jobs.claim().file_name == file_name
