"""shollkit serve"""

from pathlib import Path
from typing import Annotated, Any

import typer

from shollkit.cli.options import option
from shollkit.errors import require_extra
from shollkit.settings.service import Service

Data = Annotated[Path, typer.Option(help=Service.describe("data"), metavar="DIR", envvar="SHOLLKIT_DATA")]


def serve(
    context: typer.Context,
    data: Data = Service.data,
    host: Annotated[str, option(Service, "host", "ADDRESS")] = Service.host,
    port: Annotated[int, option(Service, "port", "N")] = Service.port,
    scheduler: Annotated[str | None, option(Service, "scheduler", "ADDRESS")] = Service.scheduler,
    jobs: Annotated[int | None, option(Service, "jobs", "N")] = Service.jobs,
    slots: Annotated[int, option(Service, "slots", "N")] = Service.slots,
    turn_minutes: Annotated[float, option(Service, "turn_minutes", "N")] = Service.turn_minutes,
    upload_gb: Annotated[float, option(Service, "upload_gb", "N")] = Service.upload_gb,
    study_gb: Annotated[float, option(Service, "study_gb", "N")] = Service.study_gb,
    study_files: Annotated[int, option(Service, "study_files", "N")] = Service.study_files,
    disk_gb: Annotated[float, option(Service, "disk_gb", "N")] = Service.disk_gb,
    open_jobs: Annotated[int, option(Service, "open_jobs", "N")] = Service.open_jobs,
    requests_per_minute: Annotated[int, option(Service, "requests_per_minute", "N")] = Service.requests_per_minute,
    step_minutes: Annotated[float, option(Service, "step_minutes", "N")] = Service.step_minutes,
    job_hours: Annotated[float, option(Service, "job_hours", "N")] = Service.job_hours,
    memory_gb: Annotated[float | None, option(Service, "memory_gb", "N")] = Service.memory_gb,
) -> None:
    """Run studies for many labs, through a web page and an API.

    The first start prints a token. Open the address in a browser and sign in with it; the API is described at
    /docs. `shollkit users` gives other labs tokens of their own. Jobs survive a restart, and carry on.

    \b
    Examples:
      shollkit serve
      shollkit serve --data /srv/shollkit --scheduler slurm --jobs 20
    """
    given: dict[str, Any] = context.params | {"data": data}
    settings = Service(**given)
    require_extra("service", "fastapi", "fastapi_offline", "python_multipart", "uvicorn")
    if scheduler:
        require_extra("cluster", "distributed", "dask_jobqueue")
    from shollkit.service import server

    server.serve(settings)
