"""A real `shollkit serve` on loopback, and its users."""

import csv
import io
import json
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from uuid import uuid4

import httpx
from filelock import FileLock

from shollkit.service.storage.accounts import Accounts
from shollkit.service.storage.database import Database

TUS = {"Tus-Resumable": "1.0.0"}
PART = TUS | {"Content-Type": "application/offset+octet-stream"}
ENDED = ("draft", "done", "failed", "cancelled")


def wait_for(condition, seconds=240):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def files_of(folder, top=""):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {top + path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return buffer.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def rows_of(table):
    return list(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))


def counts(profiles, animal, cell):
    return [float(row["intersections"]) for row in rows_of(profiles) if (row["animal"], row["cell"]) == (animal, cell)]


class Server:
    def __init__(self, folder, *options):
        self.data = folder / "data"
        self._log = folder / "server.log"
        self._options = [str(option) for option in options]
        self.port = 0
        self._clients = []

    def start(self, *options):
        """After a first start, on the same port, so that clients carry on."""
        words = ["serve", "--data", self.data, "--port", self.port, *self._options, *options]
        command = [sys.executable, "-m", "shollkit", *map(str, words)]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        self.printed = []
        for line in self.process.stdout:
            self.printed.append(line.strip())
            if line.startswith("Serving on "):
                break
        assert self.printed, self._log.read_text()
        self.url = self.printed[-1].split()[-1]
        self.port = httpx.URL(self.url).port
        self.database = Database(self.data)
        self.accounts = Accounts(self.database)
        assert self.client().get("/healthz").json() == {"status": "ok"}
        return self

    def stop(self, kill=False):
        with self.process:
            self.process.kill() if kill else self.process.terminate()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        self.database.close()
        self.stop()

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._clients.append(Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False))
        self._clients[-1].token = token
        return self._clients[-1]

    def new_user(self, name=None):
        name = name or f"lab-{uuid4().hex[:8]}"
        client = self.client(self.accounts.add(name))
        client.name = name
        return client

    def folder_of(self, job):
        return self.data / "jobs" / job

    def log(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()]


@contextmanager
def slot_taken(server):
    """Keep a server's only slot busy, so that the jobs submitted meanwhile stay queued."""
    other = server.new_user()
    job = other.submit({"study.toml": b""})
    other.post(f"/api/jobs/{job}/cancel")
    with FileLock(server.folder_of(job) / "lock"):  # its process waits for this
        wait_for(lambda: other.post(f"/api/jobs/{job}/resume") and other.status(job)["state"] == "running")
        yield


class Client(httpx.Client):
    def upload(self, files, options=None, **params):
        return self.post("/api/jobs", files={"file": ("my study.zip", zipped(files))}, data=options, params=params)

    def submit(self, files, options=None, **params):
        response = self.upload(files, options, **params)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def submit_folder(self, folder):
        return self.post("/api/jobs/from-folder", json={"folder": str(folder)})

    def begin_upload(self, size):
        """The id of a new upload that can be resumed."""
        response = self.post("/api/uploads", headers=TUS | {"Upload-Length": str(size)}).raise_for_status()
        return response.headers["Location"].rpartition("/")[2]

    def send_part(self, upload, offset, content):
        return self.patch(f"/api/uploads/{upload}", headers=PART | {"Upload-Offset": str(offset)}, content=content)

    def offset(self, upload):
        return int(self.head(f"/api/uploads/{upload}", headers=TUS).raise_for_status().headers["Upload-Offset"])

    def add(self, job, files, **params):
        """Add files to a job, and wait until it has taken them in."""
        sent = [("file", (name, content)) for name, content in files.items()]
        self.post(f"/api/jobs/{job}/files", files=sent, params=params).raise_for_status()
        return self.wait(job)

    def set_up(self, job, **setup):
        return self.put(f"/api/jobs/{job}/setup", json=setup).raise_for_status().json()

    def run(self, job, goal="run"):
        self.post(f"/api/jobs/{job}/{goal}").raise_for_status()
        return self.wait(job)

    def cells(self, job, **params):
        return self.get(f"/api/jobs/{job}/cells", params=params).raise_for_status().json()

    def status(self, job):
        return self.get(f"/api/jobs/{job}").raise_for_status().json()

    def wait(self, job, states=ENDED):
        return wait_for(lambda: (status := self.status(job))["state"] in states and status)

    def tables(self, job):
        assert (status := self.wait(job))["state"] == "done", status
        files = unzipped(self.get(f"/api/jobs/{job}/results.zip?inputs=false").content)
        return {name: content for name, content in files.items() if name.endswith(".csv") and "/" not in name}
