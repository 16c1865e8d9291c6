"""Why a request was refused: as JSON for a program, and as a page for a person who followed a link."""

import errno
import html
import sqlite3
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from shollkit.errors import ShollkitError
from shollkit.service.logs import log_exception
from shollkit.service.storage.granted import NotGranted
from shollkit.service.storage.jobs import Busy, Conflict
from shollkit.study.bounds import TooLarge
from shollkit.wording import as_sentence

_STATUSES: dict[type, int] = {NotGranted: 403, Conflict: 409, TooLarge: 413, Busy: 429}
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>shollkit</title>
<link rel="icon" href="{top}page/icon.svg"><link rel="stylesheet" href="{top}page/page.css">
<main><div class="card alone"><h1>shollkit</h1><p>{text}</p></div></main></html>"""


def explain_refusals(app: FastAPI) -> None:
    storage = (OSError, sqlite3.OperationalError)
    for kind in (ShollkitError, HTTPException, RequestValidationError, ClientDisconnect, *storage):
        app.add_exception_handler(kind, _explain)


def is_navigation(request: Request) -> bool:
    return request.method == "GET" and "text/html" in request.headers.get("Accept", "")


def refusal(request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    if not is_navigation(request):
        return JSONResponse({"detail": detail}, status, headers)
    top = "../" * (request.scope["path"].count("/") - 1)
    return HTMLResponse(_PAGE.format(top=top, text=html.escape(as_sentence(detail))), status, headers)


def storage_failure(error: Exception) -> HTTPException:
    log_exception("storage error")
    if getattr(error, "errno", None) == errno.ENOSPC:
        return HTTPException(507, "the server's disk has no room for it; tell the administrator")
    return HTTPException(503, "the server cannot reach its storage; tell the administrator")


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, ShollkitError):
        return refusal(request, _STATUSES.get(type(error), 400), str(error))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(request, 400, f"{' '.join(map(str, first['loc']))[:200]}: {first['msg'].lower()}")
    if isinstance(error, ClientDisconnect):
        return Response(status_code=400)
    known = error if isinstance(error, HTTPException) else storage_failure(error)
    return refusal(request, known.status_code, known.detail, known.headers)
