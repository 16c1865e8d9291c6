"""A process that does one call at a time, so that a crash or an endless file harms nothing else.

It is a plain subprocess because multiprocessing, and the pools built on it, cannot start one inside a Dask worker, and
would run the user's script a second time.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import IO, Any, TypeVar, cast

from shollkit.errors import InputError, ShollkitError

T = TypeVar("T")

# There is a process per core already; the libraries' own threads would only compete with them.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


class WorkerCrashed(ShollkitError):
    """The process died in the middle of a call."""


class Worker:
    """Starts its process on the first call, and again after a crash or a time-out."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._starting = threading.Lock()

    def call(self, function: Callable[..., T], *arguments: Any, time_limit: float) -> T:
        """Return `function(*arguments)`, or raise what it raised."""
        process = self.start()
        requests, replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        timed_out = threading.Event()

        def time_out() -> None:
            timed_out.set()
            process.kill()

        timer = threading.Timer(min(time_limit, threading.TIMEOUT_MAX), time_out)
        timer.daemon = True
        timer.start()
        try:
            requests.write(pickle.dumps((function, arguments)))
            requests.flush()
            result, error = pickle.load(replies)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self._stop()
            if timed_out.is_set():
                way_out = "crop it, or raise the time limit in the study's batch settings"
                raise InputError(f"it took longer than {time_limit:g} s; {way_out}") from None
            raise WorkerCrashed(
                f"the process working on it stopped with status {process.returncode}; "
                "the file may be corrupt, or too large for the memory"
            ) from None
        finally:
            timer.cancel()
        if error is not None:
            raise error
        return cast(T, result)

    def close(self) -> None:
        """Stop for good, even in the middle of another thread's call."""
        with self._starting:
            self._closed = True
        self._stop()

    def start(self, *modules: str) -> subprocess.Popen[bytes]:
        """The process. If there is none, a new one imports these modules while the caller goes on."""
        with self._starting:
            if self._closed:
                raise WorkerCrashed("the run has stopped")
            process = self._process
            if process is None or process.poll() is not None:
                self._stop()
                # -P keeps the current folder, which may be a study from anyone, off the import path.
                command, pipe = [sys.executable, "-P", "-m", __name__, *modules], subprocess.PIPE
                process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | _ONE_THREAD)
                self._process = process
            return process

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:  # closes the pipes, and waits
                process.kill()


def _private_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Take the pipes away from the standard streams, which libraries touch.

    What they print would land among the replies. And on Windows, loading SciPy looks at standard input, which
    waits for ever while another thread is reading it.
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    return requests, replies


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    requests, replies = _private_pipes()
    gc.set_threshold(50_000)  # between calls is a cheaper time to look for garbage
    for module in sys.argv[1:]:
        import_module(module)
    calls: SimpleQueue[tuple[Callable[..., Any], tuple[Any, ...]]] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                calls.put(pickle.load(requests))
        finally:  # the parent is gone, so nobody wants the call in progress
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, arguments = calls.get()
        try:
            reply: tuple[Any, Exception | None] = (function(*arguments), None)
        except (ShollkitError, OSError) as error:
            reply = (None, error)
        except Exception as error:
            unexpected = InputError(f"it could not be processed ({type(error).__name__}: {error})")
            unexpected.add_note(traceback.format_exc())  # for a bug report; only Python's own display shows it
            reply = (None, unexpected)
        replies.write(pickle.dumps(reply))
        replies.flush()
        del function, arguments, reply  # an image may be among them, and the next call may be long in coming
        gc.collect(1)


if __name__ == "__main__":
    _serve()
