"""/api/uploads: sending a zip or tar by the tus protocol (tus.io), so that it can be resumed."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from tuspyserver import create_tus_router

from shollkit.errors import InputError
from shollkit.service.routes.context import Parts, TheParts, User
from shollkit.service.routes.forms import is_archive_name
from shollkit.service.routes.views import UnfinishedUpload
from shollkit.service.storage.uploads import DAYS_TO_RESUME, Upload
from shollkit.settings.service import GB

# Of the library's routes, those of the core protocol and of its extensions for creation and termination.
_OFFERED = {
    ("POST", "/uploads"): "Begin an upload",
    ("HEAD", "/uploads/{uuid}"): "Ask how much has arrived",
    ("PATCH", "/uploads/{uuid}"): "Send the next part",
    ("DELETE", "/uploads/{uuid}"): "Give up an upload",
}


def upload_routes(parts: Parts) -> APIRouter:
    tus = create_tus_router(
        prefix="uploads",
        max_size=int(parts.settings.upload_gb * GB),
        days_to_keep=DAYS_TO_RESUME,
        pre_create_dep=_beginning,  # type: ignore[arg-type]
        file_dep=_place,  # type: ignore[arg-type]
        tags=["Uploads"],
        storage=parts.disk,
    )
    offered: list[Any] = []
    for route in tus.routes:
        if isinstance(route, APIRoute) and (summary := _OFFERED.get((min(route.methods or ()), route.path))):
            route.summary = summary
            offered.append(route)
    tus.routes[:] = offered
    router = APIRouter(prefix="/api")
    router.include_router(tus, dependencies=[Depends(_admit)])
    router.get("/uploads", tags=["Uploads"])(list_unfinished_uploads)
    return router


async def list_unfinished_uploads(parts: TheParts, user: User) -> list[UnfinishedUpload]:
    """Those that have not been made into a job yet."""
    return [UnfinishedUpload(id=one.job, expires=one.expires, **vars(one)) for one in parts.uploads.of_user(user)]  # type: ignore[arg-type]


def own_upload(parts: Parts, user: str, upload_id: str) -> Upload:
    """The only way from an id to an upload. Someone else's looks just like one that never was."""
    upload = parts.uploads.owned(user, upload_id)
    if upload is None:
        raise HTTPException(404, "you have no such upload")
    return upload


async def _admit(request: Request, parts: TheParts, user: User) -> None:
    """The library writes a body before it checks anything, so this comes first."""
    headers = request.headers
    if "uuid" in request.path_params:
        request.state.job_id = own_upload(parts, user, request.path_params["uuid"]).job
    if headers.get("Tus-Resumable") != "1.0.0":
        raise HTTPException(412, "this takes the header Tus-Resumable: 1.0.0", {"Tus-Version": "1.0.0"})
    if request.method == "HEAD":  # so that the offset in the answer still holds when the sender goes on
        await parts.disk.stop_writing(request.state.job_id)
    elif request.method == "PATCH" and headers.get("Content-Type") != "application/offset+octet-stream":
        raise HTTPException(415, "this takes the Content-Type application/offset+octet-stream")
    elif request.method == "POST":
        has_more = "Upload-Concat" in headers or "Upload-Defer-Length" in headers
        if has_more or headers.get("Content-Length", "0") != "0":
            raise InputError("begin an upload with its Upload-Length and no body, then send it in order")


async def _beginning(request: Request, parts: TheParts, user: User) -> Callable[..., Awaitable[None]]:
    async def begin(metadata: dict[str, str], facts: dict[str, Any]) -> None:
        name, size = metadata.get("filename", "study.zip"), facts["size"] or 0
        if size <= 0 or not is_archive_name(name):
            raise InputError("an upload is a zip or a tar, and states its length; send other files to /api/jobs")
        fingerprint = metadata.get("fingerprint", "")
        request.state.job_id = await run_in_threadpool(parts.uploads.begin, user, name[:-4], fingerprint, size)

    return begin


async def _place(request: Request) -> Callable[..., dict[str, str]]:
    return lambda metadata: {"uid": request.state.job_id}
