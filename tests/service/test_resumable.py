"""Uploads by the tus protocol."""

import asyncio
import errno
import os
import socket
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.exceptions import HTTPException

from shollkit.service.routes.resumable import ResumableDisk
from shollkit.service.storage.jobs import Jobs
from shollkit.service.storage.uploads import Uploads
from shollkit.settings.service import DAY, Service
from tests.service.server import PART, TUS, Server, wait_for

NOISE = os.urandom(5_000_000)


def stored(server, upload):
    return (server.folder_of(upload) / "upload.zip").read_bytes()


def begun_part(server, lab, upload, content, declared):
    """A connection on which a part has been sent only so far."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    headers = PART | {
        "Authorization": f"Bearer {lab.token}",
        "Upload-Offset": 0,
        "Content-Length": declared,
        "Host": "x",
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    connection.sendall(f"PATCH /api/uploads/{upload} HTTP/1.1\r\n{lines}\r\n".encode() + content)
    return connection


@settings(max_examples=10)
@given(st.lists(st.integers(0, len(NOISE)), max_size=4))
def test_any_parts_give_the_same_bytes(server, cuts):
    lab = server.new_user()
    upload, ends = lab.begin_upload(len(NOISE)), [0, *sorted(cuts), len(NOISE)]
    for start, end in zip(ends, ends[1:], strict=False):  # noqa: RUF007
        assert lab.send_part(upload, start, NOISE[start:end]).status_code == 204
        assert lab.offset(upload) == end
    assert stored(server, upload) == NOISE
    assert lab.delete(f"/api/uploads/{upload}", headers=TUS).status_code == 204
    assert (server.folder_of(upload).exists(), server.accounts.disk_used(lab.name)) == (False, 0)


@pytest.mark.parametrize("is_noticed", [True, False])
def test_it_resumes_after_a_dropped_connection(server, lab, is_noticed):
    upload = lab.begin_upload(len(NOISE))
    with begun_part(server, lab, upload, NOISE[:3_000_000], len(NOISE)) as connection:
        wait_for(lambda: stored(server, upload))
        if is_noticed:
            connection.close()
        offset = lab.offset(upload)
        assert 2_000_000 < offset <= 3_000_000
        if not is_noticed:  # what the old connection still brings must not land in the file
            connection.sendall(b"late")
        assert lab.send_part(upload, offset, NOISE[offset:]).status_code == 204
    assert stored(server, upload) == NOISE


def test_it_resumes_after_the_server_is_killed(tmp_path):
    with Server(tmp_path) as server:
        lab = server.new_user()
        upload = lab.begin_upload(len(NOISE))
        lab.send_part(upload, 0, NOISE[:1000])
        server.stop(kill=True)
        with (server.folder_of(upload) / "upload.zip").open("ab") as file:
            file.write(bytes(500))  # as a power cut may leave what was never flushed
        server.start()
        assert lab.offset(upload) == 1000
        lab.send_part(upload, 1000, NOISE[1000:])
        assert stored(server, upload) == NOISE


def test_a_part_that_does_not_fit_writes_nothing(server, lab):
    upload = lab.begin_upload(10)
    path = f"/api/uploads/{upload}"
    assert lab.send_part(upload, 3, b"abc").status_code == 409
    assert lab.send_part(upload, 0, bytes(11)).status_code == 400
    assert lab.patch(path, headers=TUS | {"Upload-Offset": "0"}, content=b"abc").status_code == 415
    assert lab.patch(path, headers=PART | {"Upload-Offset": "0", "Tus-Resumable": "9"}, content=b"a").status_code == 412
    assert lab.offset(upload) == 0


@pytest.mark.parametrize(
    ("headers", "content", "status"),
    [
        ({}, None, 400),
        ({"Upload-Length": "-1"}, None, 400),
        ({"Upload-Length": str(10**12)}, None, 413),
        ({"Upload-Length": "2000"}, None, 413),
        ({"Upload-Length": "5"}, b"early", 400),
        ({"Upload-Length": "5", "Upload-Concat": "partial"}, None, 400),
        ({"Upload-Length": "5", "Upload-Metadata": "filename YS5jc3Y="}, None, 400),
    ],
)
def test_an_upload_that_cannot_be_taken_is_refused_at_its_start(server, lab, headers, content, status):
    server.accounts.set_quota(lab.name, 1000)
    assert lab.post("/api/uploads", headers=TUS | headers, content=content).status_code == status
    assert (lab.get("/api/uploads").json(), server.accounts.disk_used(lab.name)) == ([], 0)


@pytest.fixture
def uploads(database, accounts):
    accounts.add("a")
    return Uploads(database, Jobs(database, Service()), Service())


def test_a_full_disk_is_reported_and_not_counted_as_received(database, uploads, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    upload, disk = uploads.begin("a", "study", "", 3), ResumableDisk(Jobs(database, Service()), uploads)

    async def send():
        async with disk.lock(upload):
            await disk.append(upload, b"abc")
            await disk.flush(upload)

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(HTTPException, match="507"):
        asyncio.run(send())
    assert uploads.get(upload).received == 0
    monkeypatch.undo()
    assert asyncio.run(disk.size(upload)) == 0


def test_an_upload_is_dropped_after_a_week_untouched(database, accounts, uploads):
    old, recent = (uploads.begin("a", "study", "", 100) for _ in range(2))
    for upload, days in ((old, 7.1), (recent, 6.9)):
        database.change("UPDATE uploads SET touched = ? WHERE job = ?", time.time() - days * DAY, upload)
    uploads.drop_abandoned()
    assert ([one.job for one in uploads.of_user("a")], accounts.disk_used("a")) == ([recent], 100)
