"""Who you are, your folders on the server, and signing a browser in and out."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from shollkit.service.routes.context import TheParts, User
from shollkit.service.routes.gate import cookie_name
from shollkit.service.routes.views import Account, Folder
from shollkit.service.storage.accounts import SESSION_SECONDS
from shollkit.service.storage.granted import granted_folder
from shollkit.service.storage.workspace import bounds_of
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


@router.get("/folders")
def browse_a_folder(path: Annotated[str, Query(max_length=4096)], parts: TheParts, user: User) -> Folder:
    """What a folder inside one of your roots holds."""
    granted = granted_folder(parts.database, user, path)
    names, files = granted.listing(bounds_of(parts.settings))
    folder = Path(path)
    has_parent = any(map(folder.parent.is_relative_to, granted.roots))
    inside = {name: str(folder / name) for name in names}
    return Folder(path=str(folder), parent=str(folder.parent) if has_parent else None, folders=inside, files=files)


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
