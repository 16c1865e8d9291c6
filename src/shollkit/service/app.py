"""The web application: the API, its OpenAPI page, the health check and the page for people."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Depends, FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

import shollkit
from shollkit.service.routes import account, jobs, results, review, setup, submission
from shollkit.service.routes.context import Parts, TheParts
from shollkit.service.routes.gate import Gate
from shollkit.service.routes.refusals import explain_refusals
from shollkit.service.routes.resumable import ResumableDisk
from shollkit.service.routes.uploads import upload_routes
from shollkit.service.routes.views import Health
from shollkit.service.storage.accounts import Accounts
from shollkit.service.storage.database import Database
from shollkit.service.storage.jobs import Jobs
from shollkit.service.storage.runs import Runs, Shares
from shollkit.service.storage.uploads import Uploads
from shollkit.service.work.helpers import Helpers
from shollkit.service.work.runner import Runner
from shollkit.settings.service import Service

_PAGE = Path(__file__).with_name("page")
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml", ".png": "image/png"}


def create_app(database: Database, settings: Service) -> FastAPI:
    # Windows takes these from its registry, where .js is often text/plain, and a browser will not run that.
    for suffix, media_type in _TYPES.items():
        mimetypes.add_type(media_type, suffix)
    parts = _parts(database, settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        parts.runner.start()
        yield
        parts.helpers.close()
        parts.runner.stop()
        database.close()

    app = FastAPIOffline(
        title="shollkit",
        version=shollkit.__version__,
        summary="Sholl analysis for many labs. Press Authorize, and give your token.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=lifespan,
        redirect_slashes=False,
    )
    app.state.parts = parts
    app.add_middleware(Gate, accounts=parts.accounts, settings=settings)
    explain_refusals(app)
    # The gate checks the token. This only tells the OpenAPI page to ask for one.
    bearer = Depends(HTTPBearer(auto_error=False))
    routers = (submission.router, jobs.router, setup.router, results.router, review.router, account.router)
    for router in (*routers, upload_routes(parts)):
        app.include_router(router, dependencies=[bearer])
    app.include_router(results.public)
    app.get("/healthz", tags=["Health"])(health)
    app.get("/", include_in_schema=False)(page)
    app.mount("/page", StaticFiles(directory=_PAGE))
    return app


def _parts(database: Database, settings: Service) -> Parts:
    all_jobs = Jobs(database, settings)
    uploads = Uploads(database, all_jobs, settings)
    return Parts(
        settings=settings,
        database=database,
        accounts=Accounts(database),
        jobs=all_jobs,
        uploads=uploads,
        runs=Runs(database),
        shares=Shares(database),
        runner=Runner(all_jobs, uploads, settings),
        helpers=Helpers(settings),
        disk=ResumableDisk(all_jobs, uploads),
    )


async def health(parts: TheParts, response: Response) -> Health:
    """Whether the database answers and the queue is alive. It needs no token."""
    parts.database.query("SELECT 1 FROM jobs LIMIT 1")
    if parts.runner.is_healthy():
        return Health(status="ok")
    response.status_code = 503
    return Health(status="failing")


async def page() -> FileResponse:
    return FileResponse(_PAGE / "index.html", media_type="text/html")
