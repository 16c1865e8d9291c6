"""What every request passes through: the token check, the limits, protective headers and the log.

It stands before the routes, so none under /api/ can forget to check, and no body is read for a stranger.
"""

import asyncio
import math
import re
import time
from collections import Counter
from urllib.parse import quote, unquote

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shollkit.service.logs import log
from shollkit.service.routes.refusals import is_navigation, refusal
from shollkit.service.storage.accounts import Accounts, Caller
from shollkit.settings.service import Service
from shollkit.study.bounds import size_text

# Another site's page can make a browser send our cookie, but cannot add a header. It names the user whom the page
# takes to be signed in: the cookie may be someone else's by now, since all of a browser's tabs share it.
PAGE_HEADER = "X-Shollkit-Page"

_SECONDS_OF_SILENCE = 120
_SECONDS_BETWEEN_TOKEN_CHECKS = 0.5
# The routes that take files keep to the user's limits themselves.
_TAKES_FILES = re.compile(r"/api/(jobs|jobs/\w+/files|uploads/\w+)")
_MAX_BODY_BYTES, _MAX_SETUP_BYTES = 64_000, 8_000_000
_NO_TOKEN = "this needs a valid token from the administrator, in the header Authorization: Bearer TOKEN"

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# Swagger UI starts from an inline script, on a page that holds nothing of any user's.
_DOCS_POLICY = "default-src 'self' 'unsafe-inline' data: blob:; frame-ancestors 'none'"


def cookie_name(request: Request) -> str:
    # With this prefix, no other host in the university's domain can plant a session of its own.
    return "__Host-shollkit" if request.url.scheme == "https" else "shollkit"


class Gate:
    def __init__(self, app: ASGIApp, accounts: Accounts, settings: Service) -> None:
        self._app = app
        self._accounts = accounts
        self._most_requests = settings.requests_per_minute
        self._requests: Counter[tuple[str, str]] = Counter()
        self._minute_ends = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, started, status = Request(scope), time.perf_counter(), 500
        path = scope["path"]

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in (
                    _HEADERS | ({"Content-Security-Policy": _DOCS_POLICY} if path == "/docs" else {})
                ).items():
                    headers.setdefault(name, value)
            await send(message)

        needs_token = f"{path}/".startswith("/api/")
        caller = request.state.caller = self._caller(request) if needs_token else None
        try:
            refused = self._over_rate(request, caller) if needs_token or path.startswith("/shared/") else None
            if refused is None and needs_token and caller is None:
                refused = _to_sign_in(request)
            await (refused or self._app)(scope, self._watched(request, receive, caller), send_with_headers)
        finally:
            log(
                "request",
                method=request.method,
                # The pattern, not the address: whatever a client put there, such as a token, stays out of the log.
                route=getattr(scope.get("route"), "path", None),
                job=getattr(request.state, "job_id", None),
                status=status,
                ms=round((time.perf_counter() - started) * 1000, 1),
                user=caller and caller.user,
                client=request.client and request.client.host,
            )

    def _caller(self, request: Request) -> Caller | None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._accounts.by_token(token.strip())
        secret = request.cookies.get(cookie_name(request))
        caller = self._accounts.by_session(secret) if secret else None
        if PAGE_HEADER in request.headers:
            return caller if caller and caller.user == unquote(request.headers[PAGE_HEADER]) else None
        return caller if request.method == "GET" else None

    def _watched(self, request: Request, receive: Receive, caller: Caller | None) -> Receive:
        """Break off a body that is too long or falls silent, or whose sender has been signed out since it began."""
        path = request.scope["path"]
        most = _MAX_SETUP_BYTES if path.endswith("/setup") else _MAX_BODY_BYTES
        size, next_check, is_whole = 0, 0.0, False

        async def watched() -> Message:
            nonlocal size, next_check, is_whole
            try:
                async with asyncio.timeout(None if is_whole else _SECONDS_OF_SILENCE):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"nothing arrived for {_SECONDS_OF_SILENCE} s; send it again") from None
            size, is_whole = size + len(message.get("body", b"")), not message.get("more_body")
            if size > most and not _TAKES_FILES.fullmatch(path):
                raise HTTPException(413, f"this takes up to {size_text(most)}; files go to /api/jobs")
            if size and (is_whole or time.monotonic() >= next_check):
                next_check = time.monotonic() + _SECONDS_BETWEEN_TOKEN_CHECKS
                if caller and self._caller(request) != caller:
                    raise HTTPException(401, _NO_TOKEN, {"WWW-Authenticate": "Bearer"})
            return message

        return watched

    def _over_rate(self, request: Request, caller: Caller | None) -> Response | None:
        # Strangers are counted apart, so that they cannot use up the requests of a user at the same address.
        who = ("user", caller.user) if caller else ("stranger", request.client.host if request.client else "")
        now = time.monotonic()
        if now >= self._minute_ends:
            self._requests.clear()
            self._minute_ends = now + 60
        self._requests[who] += 1
        if self._requests[who] > self._most_requests:
            seconds = math.ceil(self._minute_ends - now)
            detail = f"over the limit of {self._most_requests:,} requests a minute; try again in {seconds} s"
            return refusal(request, 429, detail, {"Retry-After": str(seconds)})
        return None


def _to_sign_in(request: Request) -> Response:
    """A person who follows a link gets the sign-in page, which then takes them on."""
    if not is_navigation(request):
        return refusal(request, 401, _NO_TOKEN, {"WWW-Authenticate": "Bearer"})
    path, query = request.scope["path"], request.url.query
    wanted = path[1:] + (f"?{query}" if query else "")
    return RedirectResponse(f"{'../' * (path.count('/') - 1) or './'}#next={quote(wanted, safe='')}", 303)
