"""Users, with their tokens, browser sessions, granted folders and quotas."""

import hashlib
import re
import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from shollkit.errors import InputError
from shollkit.service.storage.database import Database

SESSION_SECONDS = 12 * 3600
_SESSIONS_PER_TOKEN = 100
# Lets secret scanners, and people, tell what a stray token is.
_TOKEN_PREFIX = "sholl_"


@dataclass(frozen=True)
class Caller:
    """Who sent a request, and which of their tokens vouches for it."""

    user: str
    token_id: int


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def names(self) -> list[str]:
        return [row["name"] for row in self._database.query("SELECT name FROM users ORDER BY name")]

    def known(self, name: str) -> str:
        """The user's name as it is stored."""
        for row in self._database.query("SELECT name FROM users WHERE name = ?", name):
            return str(row["name"])
        raise InputError(f"there is no user {name!r} in {self._database.folder}; see `shollkit users list`")

    def add(self, name: str) -> str:
        """Make a user, and return their first token."""
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
            raise InputError(f"a user's name is up to 64 letters, digits and . @ _ -, such as rivera-lab, not {name!r}")
        # Two labs under one name would see each other's jobs.
        if not self._database.change("INSERT OR IGNORE INTO users (name) VALUES (?)", name):
            raise InputError(f"the user {name} exists; for another token of theirs, run `shollkit users token {name}`")
        return self.new_token(name)

    def new_token(self, name: str) -> str:
        token = _TOKEN_PREFIX + secrets.token_urlsafe(32)
        self._database.change(
            "INSERT INTO tokens (user, hash, created) VALUES (?, ?, ?)", self.known(name), hashed(token), time.time()
        )
        return token

    def tokens(self, name: str) -> dict[int, float]:
        """When each of the user's tokens was made, by its number."""
        rows = self._database.query("SELECT id, created FROM tokens WHERE user = ? ORDER BY id", self.known(name))
        return {row["id"]: row["created"] for row in rows}

    def revoke(self, name: str, token_id: int | None = None) -> int:
        """End one token or all of them, with the sessions that they opened. Returns how many there were."""
        revoked = self._database.change(
            "DELETE FROM tokens WHERE user = ? AND id = coalesce(?, id)", self.known(name), token_id
        )
        if token_id is not None and not revoked:
            raise InputError(f"{name} has no token number {token_id}; see `shollkit users list`")
        return revoked

    def by_token(self, token: str) -> Caller | None:
        rows = self._database.query("SELECT user, id FROM tokens WHERE hash = ?", hashed(token))
        return Caller(*rows[0]) if rows else None

    def by_session(self, secret: str) -> Caller | None:
        rows = self._database.query(
            "SELECT user, id FROM sessions JOIN tokens ON id = token WHERE sessions.hash = ? AND expires > ?",
            hashed(secret),
            time.time(),
        )
        return Caller(*rows[0]) if rows else None

    def open_session(self, caller: Caller) -> str:
        """A short-lived stand-in for the token, so that a browser never stores the token itself."""
        secret = secrets.token_urlsafe(32)
        with self._database.transaction() as connection:
            connection.execute(
                "DELETE FROM sessions WHERE hash IN "
                "(SELECT hash FROM sessions WHERE token = ? ORDER BY expires DESC LIMIT -1 OFFSET ?)",
                (caller.token_id, _SESSIONS_PER_TOKEN),
            )
            expires = time.time() + SESSION_SECONDS
            connection.execute("INSERT INTO sessions VALUES (?, ?, ?)", (hashed(secret), caller.token_id, expires))
        return secret

    def close_session(self, secret: str) -> None:
        self._database.change("DELETE FROM sessions WHERE hash = ?", hashed(secret))

    def roots(self, name: str) -> list[Path]:
        rows = self._database.query("SELECT path FROM roots WHERE user = ? ORDER BY path", self.known(name))
        return [Path(row["path"]) for row in rows]

    def grant(self, name: str, folder: Path) -> None:
        root = folder.resolve()
        if not root.is_dir():
            raise InputError(f"{folder}: there is no such folder")
        for own in (self._database.folder, self._database.jobs_folder):
            if own.is_relative_to(root) or root.is_relative_to(own):
                raise InputError(f"{folder}: it overlaps {own}, which holds every user's jobs; grant another folder")
        self._database.change("INSERT OR IGNORE INTO roots VALUES (?, ?)", self.known(name), str(root))

    def withdraw(self, name: str, folder: Path) -> None:
        # As it is listed, too: the folder may have been replaced by a link since it was granted.
        spellings = str(folder), str(folder.resolve())
        statement = "DELETE FROM roots WHERE user = ? AND path IN (?, ?)"
        if not self._database.change(statement, self.known(name), *spellings):
            raise InputError(f"{folder} is not among {name}'s folders; see `shollkit users roots {name}`")

    def quota(self, name: str) -> int | None:
        """The user's own disk quota in bytes, or None if the service's default applies."""
        quota: int | None = self._database.query("SELECT disk_quota FROM users WHERE name = ?", self.known(name))[0][0]
        return quota

    def disk_used(self, name: str) -> int:
        return int(self._database.query("SELECT total(bytes) FROM jobs WHERE user = ?", name)[0][0])

    def set_quota(self, name: str, size: int | None) -> None:
        self._database.change("UPDATE users SET disk_quota = ? WHERE name = ?", size, self.known(name))


def hashed(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
