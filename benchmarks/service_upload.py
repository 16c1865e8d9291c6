"""One upload of 5 GB by the tus protocol, beside a plain copy of the same file over loopback.

Both are sent with sendfile, and both end with the file flushed to disk. The upload goes in parts, as the page sends it.
"""

import http.client
import os
import socket
import tarfile
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.harness import Row
from tests.service.server import PART, Client, Server

BYTES = 5 * 10**9
BYTES_PER_PART = 256 * 10**6
MOST_MEMORY = 200e6


def rows(scale: int) -> Iterator[Row]:
    """It has one size: ten times that is the most that a server takes by default."""
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch)) as server:
        source, lab = _tar_of_one_file(Path(scratch, "study.tar")), server.new_user()
        copied = _plain_copy(source, Path(scratch, "copy"))
        is_over = threading.Event()
        with ThreadPoolExecutor(1) as thread:
            peak = thread.submit(_peak_memory, psutil.Process(server.process.pid), is_over)
            try:
                taken = _upload(server, lab, source)
            finally:
                is_over.set()
    if peak.result() > MOST_MEMORY:
        raise RuntimeError(f"the server took {peak.result() / 1e6:.0f} MB")
    work = f"service: an upload of {BYTES / 1e9:g} GB, with the server at {peak.result() / 1e6:.0f} MB"
    yield Row(work, taken, "a plain copy over loopback", copied, target=0.8)


def _tar_of_one_file(path: Path) -> Path:
    entry, block = tarfile.TarInfo("stack.tif"), os.urandom(10**7)
    entry.size = BYTES
    with path.open("wb") as file:
        file.write(entry.tobuf())
        for _ in range(BYTES // len(block)):
            file.write(block)
        file.write(bytes(3 * tarfile.BLOCKSIZE))
        file.flush()
        os.fsync(file.fileno())
    return path


def _plain_copy(source: Path, target: Path) -> float:
    def receive(listener: socket.socket) -> None:
        buffer = memoryview(bytearray(1 << 20))
        with listener.accept()[0] as connection, target.open("wb", buffering=0) as copy:
            while size := connection.recv_into(buffer):
                copy.write(buffer[:size])
            os.fsync(copy.fileno())

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        started, received = time.perf_counter(), thread.submit(receive, listener)
        with socket.create_connection(listener.getsockname()) as connection, source.open("rb") as file:
            connection.sendfile(file)
        received.result()
        taken = time.perf_counter() - started
    target.unlink()
    return taken


def _upload(server: Server, lab: Client, source: Path) -> float:
    """Until the server has made a job of it."""
    size, started = source.stat().st_size, time.perf_counter()
    upload, connection = lab.begin_upload(size), http.client.HTTPConnection("127.0.0.1", server.port, timeout=600)
    with source.open("rb") as file:
        for offset in range(0, size, BYTES_PER_PART):
            count = min(BYTES_PER_PART, size - offset)
            own = {"Authorization": f"Bearer {lab.token}", "Upload-Offset": str(offset), "Content-Length": str(count)}
            connection.request("PATCH", f"/api/uploads/{upload}", headers=PART | own)
            connection.sock.sendfile(file, offset, count)
            with connection.getresponse() as response:
                if response.status != 204:
                    raise RuntimeError(response.read())
    connection.close()
    lab.post("/api/jobs", params={"upload": upload, "start": "never"}).raise_for_status()
    taken = time.perf_counter() - started
    if (status := lab.wait(upload))["state"] != "draft":
        raise RuntimeError(f"it was not unpacked: {status}")
    return taken


def _peak_memory(process: psutil.Process, is_over: threading.Event) -> int:
    peak = 0
    while not is_over.wait(0.02):
        peak = max(peak, process.memory_info().rss)
    return peak
