"""/api/account and /api/session: who you are, and signing a browser in and out."""

from fastapi import APIRouter, HTTPException, Request, Response

from shollkit.service.accounts import SESSION_SECONDS
from shollkit.service.context import TheParts, User
from shollkit.service.gate import cookie_name
from shollkit.service.views import Account
from shollkit.settings.service import GB

router = APIRouter(prefix="/api", tags=["Account"])


@router.get("/account")
async def account(parts: TheParts, user: User) -> Account:
    """Your folders on the server, and your limits."""
    return Account(
        user=user,
        roots=[str(root) for root in parts.accounts.roots(user)],
        disk_used=parts.accounts.disk_used(user),
        disk_quota=parts.jobs.disk_quota(user),
        upload_limit=int(parts.settings.upload_gb * GB),
        file_limit=parts.settings.study_files,
    )


@router.post("/session", status_code=204)
def sign_in(request: Request, response: Response, parts: TheParts) -> None:
    """For the web page: trade a token for a cookie that lasts 12 hours."""
    if not request.headers.get("Authorization", "").lower().startswith("bearer "):
        raise HTTPException(403, "a session cannot renew itself; sign in with your token")
    _set_cookie(request, response, parts.accounts.open_session(request.state.caller), SESSION_SECONDS)


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response, parts: TheParts) -> None:
    parts.accounts.close_session(request.cookies.get(cookie_name(request), ""))
    _set_cookie(request, response, "", 0)


def _set_cookie(request: Request, response: Response, secret: str, seconds: int) -> None:
    is_secure = request.url.scheme == "https"
    response.set_cookie(cookie_name(request), secret, seconds, secure=is_secure, httponly=True, samesite="strict")
