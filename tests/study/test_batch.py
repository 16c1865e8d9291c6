import math
import operator
import os
import time
from functools import partial

import psutil
import pytest

from shollkit.errors import Cancelled
from shollkit.study.batch import Failed, run_all
from shollkit.study.pool import Pool, local_workers


def call_all(*calls, time_limit=60, **options):
    return run_all(operator.call, [partial(*call) for call in calls], time_limit=time_limit, **options)


def test_results_come_in_the_order_of_the_tasks():
    assert call_all((time.sleep, 0.3), (math.sqrt, 4), (math.sqrt, 9), jobs=2) == [None, 2, 3]


def test_an_error_and_a_crash_fail_alone():
    error, crash, fine = call_all((math.sqrt, -1), (os._exit, 7), (math.sqrt, 4), jobs=1)
    assert "ValueError" in error.reason
    assert "status 7" in crash.reason
    assert fine == 2


def test_a_call_past_its_time_limit_fails_alone():
    slow, fine = call_all((time.sleep, 600), (math.sqrt, 4), time_limit=3, jobs=1)
    assert slow == Failed("it took longer than 3 s; crop it, or raise the time limit in the study's batch settings")
    assert fine == 2


def test_a_call_whose_worker_is_killed_is_tried_again(tmp_path):
    marker = tmp_path / "tried"
    die_once = f"import os\nif not os.path.exists({str(marker)!r}): open({str(marker)!r}, 'w'); os._exit(9)"
    assert call_all((exec, die_once, {})) == [None]
    assert marker.exists()


def test_what_a_library_prints_is_not_taken_for_a_result():
    assert call_all((os.write, 1, b"noise\n")) == [6]


def test_cancelling_stops_the_workers_at_once():
    before, started = set(psutil.Process().children()), time.monotonic()

    def cancel_soon(done, total):
        if time.monotonic() - started > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        call_all(*[(time.sleep, 600)] * 5, time_limit=600, jobs=2, progress=cancel_soon)
    assert set(psutil.Process().children()) <= before


def test_more_tasks_than_are_submitted_at_once():
    assert run_all(abs, range(0, -4500, -1), time_limit=60) == list(range(4500))


def test_a_pool_lends_the_worker_that_it_started_early_and_keeps_as_many_as_asked():
    before = set(psutil.Process().children())
    with Pool(keep=1) as pool:
        pool.start_early()
        (early,) = set(psutil.Process().children()) - before
        assert call_all((os.getpid,), pool=pool) == [early.pid]
        call_all(*[(time.sleep, 0.2)] * 3, jobs=3, pool=pool)
        (kept,) = set(psutil.Process().children()) - before
        assert call_all((os.getpid,), pool=pool) == [kept.pid]
    assert set(psutil.Process().children()) <= before


def test_workers_are_limited_by_memory():
    assert local_workers(psutil.virtual_memory().total) == 1


def test_a_worker_loads_scipy_in_the_middle_of_a_call():
    """On Windows this waited for ever on standard input."""
    assert call_all((exec, "import time; time.sleep(0.3); import scipy.linalg, scipy.spatial", {})) == [None]


def test_a_worker_has_one_thread_and_an_empty_standard_input(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    assert call_all((os.getenv, "OMP_NUM_THREADS"), (os.read, 0, 1), jobs=1) == ["1", b""]
