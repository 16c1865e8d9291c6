"""How the service runs, and its limits. These are the administrator's: no study.toml can change them."""

from dataclasses import dataclass, fields
from pathlib import Path

from shollkit.settings.section import Section, require_between, require_positive, setting

GB = 10**9
DAY = 24 * 3600


@dataclass(frozen=True)
class Service(Section):
    data: Path = setting(Path("~/shollkit-service"), "The folder for the service's database and jobs.")
    host: str = setting(
        "127.0.0.1", "The address to listen on. The default answers this machine alone.", takes="ADDRESS"
    )
    port: int = setting(8000, "The port to listen on; 0 picks a free one.")
    scheduler: str | None = setting(
        None, "Send the files to Dask: a scheduler's address, or slurm, pbs or sge.", takes="ADDRESS"
    )
    jobs: int | None = setting(None, "Processes, or cluster jobs, for each study. By default, a process per core.")
    slots: int = setting(3, "Studies that run at once. With more than one, no user takes them all.")
    turn_minutes: float = setting(10.0, "After this long, a study makes way for a user who is waiting.")

    upload_gb: float = setting(50.0, "The largest upload.")
    study_gb: float = setting(500.0, "The largest study, once it is unpacked or copied from a folder.")
    study_files: int = setting(100_000, "The most files and folders in a study.")
    disk_gb: float = setting(500.0, "Disk for each user's jobs, unless `shollkit users quotas` gives them their own.")
    open_jobs: int = setting(1000, "The most unfinished jobs that a user may have.")
    requests_per_minute: int = setting(3000, "The most requests that a user may make in a minute.")
    step_minutes: float = setting(60.0, "The longest that one file, or a study's statistics and report, may take.")
    job_hours: float = setting(72.0, "The longest that a job may run.")
    memory_gb: float | None = setting(None, "Memory for all jobs together. By default, 80% of the machine's.")
    cache_gb: float = setting(100.0, "Cached tracings of all jobs together. Past it, the oldest jobs lose their cache.")
    keep_days: float | None = setting(
        None, "Delete a job after this long without a change, with notice on its page. By default, jobs stay."
    )

    def __post_init__(self) -> None:
        require_between("--port", self.port, 0, 65535)
        for entry in fields(self):
            value = getattr(self, entry.name)
            if entry.name != "port" and isinstance(value, int | float):
                require_positive(f"--{entry.name.replace('_', '-')}", value)
