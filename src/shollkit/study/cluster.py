"""Workers on other machines, through Dask. They must see the study and the results at the same paths."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from shollkit.errors import InputError, ShollkitError, require_extra
from shollkit.study.worker import WorkerCrashed

# dask-jobqueue's class for each queue. Cores, memory and the queue's name come from Dask's own jobqueue.yaml.
QUEUES = {"slurm": "SLURMCluster", "pbs": "PBSCluster", "sge": "SGECluster"}
DEFAULT_QUEUE_JOBS = 4
_CONNECT_SECONDS = 10


@contextmanager
def cluster_workers(scheduler: str, jobs: int | None) -> Iterator[Callable[..., Any]]:
    """Connect to a Dask scheduler's address, or start `jobs` jobs on a queue. Gives a function that submits a call."""
    require_extra("cluster", "distributed", "dask_jobqueue")
    from distributed import Client

    with ExitStack() as stack:
        queue = scheduler.lower()
        target = stack.enter_context(_queue_cluster(queue, jobs)) if queue in QUEUES else scheduler
        try:
            client = stack.enter_context(Client(target, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise ConnectionError(
                f"no Dask scheduler answers at {scheduler} ({error}); give its address, or one of {', '.join(QUEUES)}"
            ) from None
        yield lambda *call: _ClusterFuture(client.submit(*call, pure=False))


def _queue_cluster(queue: str, jobs: int | None) -> Any:
    import dask
    import dask_jobqueue

    configured = dask.config.get(f"jobqueue.{queue}")
    options = {
        "scheduler_options": {"dashboard_address": "127.0.0.1:0"} | configured.get("scheduler-options", {}),
        # Keys made for this run keep everyone else on the network from sending code to the workers.
        "security": True,
        "shared_temp_directory": configured.get("shared-temp-directory") or "~",
    }
    try:
        cluster = getattr(dask_jobqueue, QUEUES[queue])(**options)
    except ValueError as error:
        raise InputError(f"set cores and memory under jobqueue.{queue} in Dask's jobqueue.yaml ({error})") from None
    cluster.scale(jobs=jobs or DEFAULT_QUEUE_JOBS)
    return cluster


class _ClusterFuture:
    """A Dask future whose failures read like a local worker's."""

    def __init__(self, future: Any) -> None:
        self._future = future

    def add_done_callback(self, callback: Callable[["_ClusterFuture"], None]) -> None:
        self._future.add_done_callback(lambda _: callback(self))

    def result(self) -> Any:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            return self._future.result()
        except KilledWorker:
            raise WorkerCrashed("every Dask worker that took it died; it may be too large for their memory") from None
        except CancelledError:
            raise ConnectionError("the Dask scheduler went away; run again to carry on from here") from None
        except (ShollkitError, OSError):
            raise
        except Exception as error:
            raise OSError(f"the Dask workers need this same version of shollkit ({error})") from error
