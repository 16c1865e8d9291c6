"""What every request passes through: the token check, the rate limit, protective headers and the log.

It stands before the routes, so none under /api/ can forget to check, and no body is read for a stranger.
"""

import math
import time
from collections import Counter

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shollkit.service.accounts import Accounts, Caller
from shollkit.service.logs import log
from shollkit.settings.service import Service

# Another site's page can make a browser send our cookie, but cannot add a header.
PAGE_HEADER = "X-Shollkit-Page"

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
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
            refusal = self._refusal(request, caller) if needs_token else None
            await (refusal or self._app)(scope, receive, send_with_headers)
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
        if secret and (request.method == "GET" or PAGE_HEADER in request.headers):
            return self._accounts.by_session(secret)
        return None

    def _refusal(self, request: Request, caller: Caller | None) -> Response | None:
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
            return JSONResponse({"detail": detail}, 429, {"Retry-After": str(seconds)})
        if caller is None:
            detail = "this needs a valid token from the administrator, in the header Authorization: Bearer TOKEN"
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return None
