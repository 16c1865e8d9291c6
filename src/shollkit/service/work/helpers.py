"""Processes for the quick work that a page waits for: checking a set-up, drawing cells, saving a verdict.

So the server itself never opens a user's image or table, and stays small and quick whatever they hold.
"""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from shollkit.errors import ShollkitError
from shollkit.service.work.context import JobContext, print_into, step_back
from shollkit.settings.service import Service
from shollkit.study.worker import Worker

# A slow picture must not hold up a verdict, so each user has a turn in each lane.
Lane = Literal["pictures", "changes"]

_PROCESSES = 4
_SECONDS_FOR_A_CALL = 300
_SECONDS_TO_KEEP_AN_IDLE_PROCESS = 600


class Helpers:
    def __init__(self, settings: Service) -> None:
        self._settings = settings
        self._room = asyncio.Semaphore(_PROCESSES)
        self._turns: dict[tuple[str, Lane], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._idle: list[tuple[Worker, float]] = []  # the last one used comes last
        self._busy: set[Worker] = set()

    async def call(self, user: str, lane: Lane, function: str, job_id: str, *arguments: object) -> Any:
        """Call a function of this package, named as "module:function" so that the server need not import it."""
        async with self._turns[user, lane], self._room:
            worker = self._idle.pop()[0] if self._idle else Worker()
            self._busy.add(worker)
            try:
                return await asyncio.to_thread(
                    worker.call, _help, self._settings, function, job_id, arguments, time_limit=_SECONDS_FOR_A_CALL
                )
            finally:
                self._busy.remove(worker)
                self._idle.append((worker, time.monotonic()))
                asyncio.get_running_loop().call_later(_SECONDS_TO_KEEP_AN_IDLE_PROCESS + 1, self._end_unused)

    def close(self) -> None:
        for worker in (*self._busy, *(worker for worker, _ in self._idle)):
            worker.close()

    def _end_unused(self) -> None:
        while self._idle and time.monotonic() - self._idle[0][1] >= _SECONDS_TO_KEEP_AN_IDLE_PROCESS:
            self._idle.pop(0)[0].close()


def _help(settings: Service, function: str, job_id: str, arguments: tuple[object, ...]) -> object:
    step_back()
    print_into(Path(os.devnull))
    context = JobContext.open(settings, job_id)
    work: Callable[..., object] = resolve_name(f"{__package__}.{function}")
    try:
        return work(context, *arguments)
    except ShollkitError as error:
        error.args = (context.workspace.for_user(str(error)),)
        raise
