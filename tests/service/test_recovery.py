"""Killing things in the middle of a job changes no result."""

import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest
from distributed import Client

from shollkit.study.run import run
from tests.service.server import Server, files_of, wait_for
from tests.study.studies import tables, write_image

IMAGES = 36


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The files of a study that takes a while, and the tables of an undisturbed run."""
    folder = tmp_path_factory.mktemp("images")
    rows = ["file,animal,genotype"]
    for image in range(IMAGES):
        write_image(folder / f"{image}.tif", image)
        rows.append(f"{image}.tif,m{image % 6},{'WT' if image % 2 else 'KO'}")
    (folder / "cells.csv").write_text("\n".join(rows))
    (folder / "study.toml").write_text('[design]\ngroup = "genotype"\n')
    return files_of(folder), tables(run(folder, tmp_path_factory.mktemp("undisturbed"), jobs=1, tables_only=True).out)


def cached(server, job):
    """When each finished piece of work was stored."""
    return {path: path.stat().st_mtime_ns for path in server.folder_of(job).glob("results/.shollkit/cache/*/*.json")}


def after_more_work(server, job):
    before = len(cached(server, job))
    wait_for(lambda: len(cached(server, job)) >= before + 4)  # more than one image's entries
    return cached(server, job)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def wait_until_gone(processes):
    wait_for(lambda: all(map(is_gone, processes)), seconds=60)


def kill_server(server):
    """Its processes must go with it."""
    children = psutil.Process(server.process.pid).children(recursive=True)
    server.stop(kill=True)
    assert children
    wait_until_gone(children)


def assert_undisturbed(server, lab, job, expected, kept):
    served = lab.tables(job)
    assert {name: served.get(name) for name in expected} == expected
    assert lab.status(job)["failed_files"] == 0
    assert kept.items() < cached(server, job).items(), "finished work was done again, or nothing was left to do"


def test_a_job_outlives_its_worker_its_own_process_and_the_server(study, tmp_path):
    files, expected = study
    with Server(tmp_path, "--slots", 1, "--jobs", 1) as server:
        lab = server.new_user()
        job, behind = lab.submit(files), lab.submit({"study.toml": b""})
        for generations in (2, 1):
            after_more_work(server, job)
            victim = psutil.Process(server.process.pid)
            for _ in range(generations):
                victim = victim.children()[0]
            doomed = [victim, *victim.children()]
            victim.kill()
            wait_until_gone(doomed)
        kept = after_more_work(server, job)
        kill_server(server)
        server.start()
        assert not any("token" in line for line in server.printed)
        assert_undisturbed(server, lab, job, expected, kept)
        assert "no images" in lab.wait(behind)["message"]


def test_a_job_outlives_a_dask_worker_and_the_server(study, tmp_path):
    files, expected = study
    with ExitStack() as stack:

        def start(*words):
            command = [
                sys.executable,
                "-m",
                "dask",
                *words,
                "--host",
                "127.0.0.1",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        contact = tmp_path / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", contact)
        workers = [start("worker", "--scheduler-file", contact, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=contact, set_as_default=False, timeout=120) as dask:
            dask.wait_for_workers(2)
            address = dask.scheduler.address

        server = stack.enter_context(Server(tmp_path, "--slots", 1, "--scheduler", address))
        lab = server.new_user()
        job = lab.submit(files)
        after_more_work(server, job)
        assert all(psutil.Process(worker.pid).children() for worker in workers), "both workers are tracing"
        workers[0].kill()
        kept = after_more_work(server, job)
        kill_server(server)
        server.start()
        assert_undisturbed(server, lab, job, expected, kept)
