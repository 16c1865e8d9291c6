"""What the API takes and gives, as the OpenAPI page shows it."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from shollkit.service.storage.jobs import Goal, Job, Stage

Start = Literal["always", "prepared", "never"]
START = "When to run it at once: always, only if it is prepared with a study.toml, or never. Else it waits as a draft."


class FolderSubmission(BaseModel, extra="forbid"):
    folder: str = Field(max_length=4096, description="The full path, on the server, of a folder in one of your roots.")
    name: str | None = Field(default=None, description="A name for the job. By default, the folder's.")
    start: Start = Field(default="always", description=START)
    options: dict[str, str | list[str]] = Field(
        default={}, description="Those of `shollkit init` and `shollkit stats`."
    )


class JobStatus(BaseModel):
    id: str
    name: str
    state: Literal["draft", "queued", "running", "done", "failed", "cancelled"]
    goal: Goal = Field(description="What it was last queued for: to take in files, a trial, or the whole study.")
    stage: Stage | None = Field(description="What a running job is doing.")
    done: int = Field(description="Files finished in this stage.")
    total: int
    seconds_left: int | None = Field(description="An estimate, while files are being scored.")
    message: str | None = Field(description="What was analysed, why the job failed, or what it waits for.")
    failed_files: int = Field(description="Files that could not be used. The rest were analysed.")
    created: datetime
    finished: datetime | None
    bytes: int = Field(description="The disk that it takes of your quota.")
    left_out: str | None = Field(description="Which of the files that were sent are no part of this study.")
    runs: int = Field(description="How many sets of results it has.")
    is_changed: bool = Field(description="Whether its set-up, files or reviews have changed since the last of them.")
    expires: datetime | None = Field(description="When it will be deleted, unless it is changed or kept.")

    @classmethod
    def of(cls, job: Job, **more: object) -> Self:
        is_running = job.state == "running"
        return cls.model_validate(
            vars(job)
            | more
            | {
                "stage": job.stage if is_running else None,
                "seconds_left": round(job.seconds_left) if is_running and job.seconds_left is not None else None,
                "is_changed": job.is_changed and job.runs > 0,
            }
        )


class JobDetail(JobStatus):
    failures: dict[str, str] = Field(
        default={}, description="Why each file failed, for the first 100. The report lists all."
    )
    cells_to_review: int = Field(default=0, description="How many cells its gallery holds.")
    has_files: bool = Field(default=True, description="Whether its files have been unpacked, so that it can be set up.")


class Finding(BaseModel):
    term: str
    headline: str
    support: list[str]
    detected: bool


class Run(BaseModel):
    number: int
    finished: datetime
    summary: str
    findings: list[Finding]
    warnings: list[str]


class Link(BaseModel):
    id: str
    run: int
    created: datetime
    expires: datetime


class NewLink(Link):
    path: str = Field(description="Its address on this server. It is shown only now.")


class UnfinishedUpload(BaseModel):
    id: str
    name: str
    fingerprint: str = Field(description="As in the metadata that it was begun with.")
    size: int
    received: int
    expires: datetime


class Folder(BaseModel):
    path: str
    parent: str | None = Field(description="None at the top of a root.")
    folders: dict[str, str] = Field(description="The full path of each folder inside, by its name.")
    files: int


class Account(BaseModel):
    user: str
    roots: list[str] = Field(description="The folders on the server from which you may submit.")
    disk_used: int = Field(description="Bytes.")
    disk_quota: int
    upload_limit: int
    file_limit: int


class Health(BaseModel):
    status: Literal["ok", "failing"]
