"""What the benchmarks share. Each topic module has `rows(scale)`, which yields a `Row` per timing.

`scale` is 1 for the usual sizes and 10 for ten times those.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One job's seconds. `target` is the least ratio of the peer's to ours, `limit` the most seconds for ours."""

    work: str
    ours: float
    peer: str = ""
    peers: float | None = None
    target: float | None = None
    limit: float | None = None

    @property
    def holds(self) -> bool:
        fast_enough = self.target is None or self.peers is None or self.peers / self.ours >= self.target
        return fast_enough and (self.limit is None or self.ours <= self.limit)

    def __str__(self) -> str:
        ratio = f"{self.peers / self.ours:.1f}x" if self.peers else ""
        goal = f"{self.target:.3g}x" if self.target else f"{self.limit:g} s" if self.limit else ""
        missed = "" if self.holds else " (missed)"
        return f"| {self.work} | {self.ours:.3g} s | {self.peer} | {ratio} | {goal}{missed} |"


def seconds(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """The fastest of several calls."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
