"""What the API takes and gives, as the OpenAPI page shows it."""

from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from shollkit.service.jobs import Job, Stage


class FolderSubmission(BaseModel, extra="forbid"):
    folder: str = Field(max_length=4096, description="The full path, on the server, of a study in one of your roots.")
    name: str | None = Field(None, description="A name for the job. By default, the folder's.")


class JobStatus(BaseModel):
    id: str
    name: str
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    stage: Stage | None = Field(description="What a running job is doing.")
    done: int = Field(description="Files finished in this stage.")
    total: int
    seconds_left: int | None = Field(description="An estimate, while files are being scored.")
    message: str | None = Field(description="What was analysed, why the job failed, or what it waits for.")
    failed_files: int = Field(description="Files that could not be used. The rest were analysed.")
    created: datetime
    finished: datetime | None
    bytes: int = Field(description="The disk that it takes of your quota.")

    @classmethod
    def of(cls, job: Job, **more: object) -> Self:
        is_running = job.state == "running"
        return cls.model_validate(
            vars(job)
            | more
            | {
                "stage": job.stage if is_running else None,
                "seconds_left": round(job.seconds_left) if is_running and job.seconds_left is not None else None,
                "created": datetime.fromtimestamp(job.created, UTC),
                "finished": job.finished and datetime.fromtimestamp(job.finished, UTC),
            }
        )


class JobDetail(JobStatus):
    failures: dict[str, str] = Field({}, description="Why each file failed, for the first 100. The report lists all.")


class Account(BaseModel):
    user: str
    roots: list[str] = Field(description="The folders on the server from which you may submit.")
    disk_used: int = Field(description="Bytes.")
    disk_quota: int
    upload_limit: int
    file_limit: int


class Health(BaseModel):
    status: Literal["ok", "failing"]
