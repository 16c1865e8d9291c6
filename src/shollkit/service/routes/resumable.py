"""Where tuspyserver, which speaks the protocol, puts the bytes of an upload: in the folder of an arriving job."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import HTTPException
from tuspyserver.storage import TusStorage

from shollkit.service.routes.refusals import storage_failure
from shollkit.service.storage.jobs import Jobs
from shollkit.service.storage.uploads import Uploads

_BYTES_PER_WRITE = 2 << 20
_BYTES_BETWEEN_SYNCS = 32 << 20


class _Writer:
    """One request's bytes. Receiving, writing and flushing to the disk all go on at once."""

    def __init__(self, path: Path, record: Callable[[int], None]) -> None:
        self.request = asyncio.current_task()
        self._file = path.open("r+b")
        self._written = self._synced = self._safe = self._file.seek(0, os.SEEK_END)
        self._record = record
        self._held: list[bytes] = []
        self._held_bytes = 0
        self._writes, self._syncs = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._syncing: Future[None] | None = None
        self._closing: asyncio.Future[None] | None = None

    @property
    def is_closing(self) -> bool:
        return self._closing is not None

    async def append(self, chunk: bytes) -> None:
        self._held.append(chunk)
        self._held_bytes += len(chunk)
        if self._held_bytes >= _BYTES_PER_WRITE:
            if self._writing:
                await asyncio.wrap_future(self._writing)
            if not self.is_closing:
                self._writing = self._writes.submit(self._write, self._held)
                self._held, self._held_bytes = [], 0

    async def close(self) -> None:
        """Any number of callers may wait for this."""
        self._closing = self._closing or asyncio.ensure_future(asyncio.to_thread(self._close))
        await asyncio.shield(self._closing)

    def _write(self, chunks: list[bytes]) -> None:
        self._written += sum(map(self._file.write, chunks))
        self._file.flush()
        if self._written - self._synced >= _BYTES_BETWEEN_SYNCS and (self._syncing is None or self._syncing.done()):
            _check(self._syncing)
            self._synced, self._syncing = self._written, self._syncs.submit(self._sync, self._written)

    def _sync(self, size: int) -> None:
        os.fsync(self._file.fileno())
        self._safe = size
        self._record(size)

    def _close(self) -> None:
        try:
            with self._file, self._syncs, self._writes:
                _check(self._writing)
                self._write(self._held)
                _check(self._syncing)
                self._sync(self._written)
        except OSError:  # nobody knows what the file now holds past its last flush
            os.truncate(self._file.name, self._safe)
            raise


def _check(work: Future[None] | None) -> None:
    if work is not None:
        work.result()


class ResumableDisk(TusStorage):
    """The upload's record is made before the library asks for it, and its offset is the size of its file."""

    def __init__(self, jobs: Jobs, uploads: Uploads) -> None:
        self._jobs = jobs
        self._uploads = uploads
        self._writers: dict[str, _Writer] = {}

    @asynccontextmanager
    async def lock(self, uid: str) -> AsyncIterator[None]:  # type: ignore[override]
        """The newest request wins: the one before it may be on a connection that died with nobody noticing."""
        await self.stop_writing(uid)
        writer = self._writers[uid] = _Writer(self._path(uid), partial(self._uploads.record, uid))
        try:
            yield
        finally:
            await self._close(uid, writer)

    async def stop_writing(self, uid: str) -> None:
        while writer := self._writers.get(uid):
            await self._close(uid, writer)

    async def _close(self, uid: str, writer: _Writer) -> None:
        try:
            with _reported():
                await writer.close()
        finally:
            if self._writers.get(uid) is writer:
                del self._writers[uid]

    async def append(self, uid: str, chunk: bytes) -> None:
        writer = self._writers.get(uid)
        if writer is None or writer.request is not asyncio.current_task() or writer.is_closing:
            raise HTTPException(409, "another request has taken over this upload")
        with _reported():
            await writer.append(chunk)

    async def flush(self, uid: str) -> None:
        writer = self._writers.get(uid)
        if writer and writer.request is asyncio.current_task():
            with _reported():
                await writer.close()

    async def exists(self, uid: str) -> bool:
        return self._uploads.get(uid) is not None

    async def size(self, uid: str) -> int:
        return self._path(uid).stat().st_size if await self.exists(uid) else 0

    async def read_info(self, uid: str) -> dict[str, Any] | None:
        if (upload := self._uploads.get(uid)) is None:
            return None
        return {
            "metadata": {"filename": upload.name, "filetype": "application/octet-stream"},
            "size": upload.size,
            "offset": await self.size(uid),
            "created_at": "",
            "expires": upload.expires,
        }

    async def delete(self, uid: str) -> None:
        await self.stop_writing(uid)
        await asyncio.to_thread(self._jobs.discard, uid)

    def location(self, uid: str) -> str:
        return uid

    def _path(self, uid: str) -> Path:
        return self._jobs.workspace(uid).upload

    async def create(self, uid: str) -> None:
        """`Uploads.begin` has done it."""

    async def write_info(self, uid: str, data: dict[str, Any]) -> None:
        """All of it follows from the record and the file."""

    async def finalize(self, uid: str) -> None:
        """A whole upload waits for its sender to make a job of it."""

    async def read(self, uid: str) -> bytes | None:
        """Only for joining uploads, which is not offered."""
        return None

    async def list_uids(self) -> list[str]:
        """The service drops abandoned uploads itself."""
        return []


@contextmanager
def _reported() -> Iterator[None]:
    """The library answers any other exception with success."""
    try:
        yield
    except Exception as error:
        raise storage_failure(error) from error
