"""Uploads that are refused: each at once, with its cause, and leaving nothing."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.server import Server, wait_for, zipped

TOML = {"study.toml": b""}
FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="study.toml"\r\n\r\ntext'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = ("--upload-gb", 0.001, "--study-gb", 0.002, "--study-files", 20)
    with Server(tmp_path_factory.mktemp("limits"), "--slots", 1, *limits) as running:
        yield running


def form(*names):
    return {"files": [("file", (name, b"x")) for name in names]}


def unfinished_upload(server, user, length):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    head = f"POST /api/jobs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {user.token}\r\nContent-Length: {length}"
    connection.sendall(f"{head}\r\n\r\nPK".encode())
    return connection


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"content": bytes(1_000_001)}, 413, "up to 1 MB"),
        ({"content": iter([bytes(300_000)] * 4)}, 413, "up to 1 MB"),
        ({"content": zipped(TOML | {"bomb.tif": bytes(2_000_001)})}, 413, "limit of 2 MB"),
        ({"content": zipped(TOML | {f"{n}.swc": b"" for n in range(20)})}, 413, "20 files"),
        (form(*map(str, range(21))), 413, "20 files"),
        ({"content": zipped(TOML | {"../escaped": b""})}, 400, "leads outside"),
        (form("study.toml", "../escaped"), 400, "leads outside"),
        (form("study.toml", "study.toml"), 400, "twice"),
        (form("a.zip", "b.zip"), 400, "one zip at a time"),
        (form("a.swc", "b.zip"), 400, "one zip at a time"),
        (form("a/study.toml", "b/deep/study.toml"), 400, "several studies, 'a', 'b/deep'"),
        ({"content": zipped({})}, 400, "no files"),
        (form("a.swc") | {"data": {"gruop": "x"}}, 400, "did you mean group"),
        (form("a.swc") | {"data": {"start": "later"}}, 400, "start is one of"),
        (form("a.swc") | {"data": {"group": ["x"] * 201}}, 413, "200 fields"),
        ({"content": PART, "headers": FORM}, 400, "cut short"),
        ({"content": PART.replace(b"study", b"s" * 9000), "headers": FORM}, 400, "damaged"),
        ({"content": b"", "headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
        ({"content": b"plain text"}, 400, "not a zip"),
        ({}, 400, "not a zip"),
        ({"json": {"folder": "x"}}, 400, "from-folder"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(server, lab, request_, status, cause):
    before = set((server.data / "jobs").iterdir())
    response = lab.post("/api/jobs", **request_)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text
    assert lab.get("/api/jobs").json() == []
    assert lab.get("/api/account").json()["disk_used"] == 0
    assert set((server.data / "jobs").iterdir()) == before


@pytest.mark.parametrize(
    ("content", "status"), [(b"{", 400), (b'{"formula": "y ~ x"}', 400), (b" " * 99_999, 413)], ids=range(3)
)
def test_a_folder_submission_is_small_json(lab, content, status):
    headers = {"Content-Type": "application/json"}
    assert lab.post("/api/jobs/from-folder", content=content, headers=headers).status_code == status


def test_an_oversized_upload_is_refused_before_it_is_sent(server, lab):
    with unfinished_upload(server, lab, 10**12) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_an_upload_holds_its_quota_until_it_breaks_off(server, lab):
    server.accounts.set_quota(lab.name, 1_000_000)
    study = TOML | {"noise.bin": os.urandom(200_000)}
    with unfinished_upload(server, lab, 900_000):
        wait_for(lambda: server.accounts.disk_used(lab.name))
        assert "100 kB of your 1 MB is free" in lab.upload(study).json()["detail"]
        assert lab.get("/api/jobs").json() == []
    wait_for(lambda: not server.accounts.disk_used(lab.name))
    assert lab.upload(study).status_code == 201


def test_uploads_at_once_share_one_quota_and_deleting_frees_it(server, lab):
    server.accounts.set_quota(lab.name, 1_000_000)
    study = TOML | {"zeros.bin": bytes(400_000)}
    with ThreadPoolExecutor(8) as threads:
        responses = list(threads.map(lambda _: lab.upload(study), range(8)))
    assert sorted(response.status_code for response in responses) == [201] * 2 + [413] * 6
    assert server.new_user().upload(study).status_code == 201
    for job in lab.get("/api/jobs").json():
        assert lab.delete(f"/api/jobs/{job['id']}").status_code == 204
    wait_for(lambda: not server.accounts.disk_used(lab.name))
    assert lab.upload(study).status_code == 201


def test_the_rate_limit_holds_back_only_the_one_who_passes_it(tmp_path):
    with Server(tmp_path, "--requests-per-minute", 5) as server:
        lab, stranger = server.new_user(), server.client()
        assert [lab.get("/api/jobs").status_code for _ in range(6)] == [200] * 5 + [429]
        assert [stranger.get("/api/jobs").status_code for _ in range(6)] == [401] * 5 + [429]
        assert 1 <= int(lab.get("/api/jobs").headers["Retry-After"]) <= 60
        assert server.new_user().get("/api/jobs").status_code == stranger.get("/healthz").status_code == 200
