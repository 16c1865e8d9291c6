"""shollkit serve"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from shollkit.cli.options import Offer, with_settings
from shollkit.errors import require_extra
from shollkit.settings.service import Service

Data = Annotated[Path, typer.Option(help=Service.describe("data"), metavar="DIR", envvar="SHOLLKIT_DATA")]


@with_settings
def serve(*, data: Data = Service.data, settings: Annotated[Service, Offer(without=("data",))]) -> None:
    """Run studies for many labs, through a web page and an API.

    The first start prints a token. Open the address in a browser and sign in with it; the API is described at
    /docs. `shollkit users` gives other labs tokens of their own. Jobs survive a restart, and carry on.

    \b
    Examples:
      shollkit serve
      shollkit serve --data /srv/shollkit --scheduler slurm --jobs 20
    """
    require_extra("service", "fastapi", "fastapi_offline", "httptools", "python_multipart", "tuspyserver", "uvicorn")
    if settings.scheduler:
        require_extra("cluster", "distributed", "dask_jobqueue")
    from shollkit.service import server

    server.serve(replace(settings, data=data))
