"""Taking in a request's files piece by piece. Whatever was sent, one archive is left on disk."""

import io
import os
import zipfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import IO

from python_multipart import MultipartParser
from python_multipart.exceptions import MultipartParseError
from python_multipart.multipart import parse_options_header

from shollkit.errors import InputError
from shollkit.io.formats import IMAGE_SUFFIXES
from shollkit.service.storage.jobs import Jobs
from shollkit.service.storage.uploads import require_upload_size
from shollkit.service.storage.workspace import bounds_of
from shollkit.settings.service import Service
from shollkit.study.bounds import Bounds, TooLarge, plain_name, size_text

# An upload of unknown length takes its quota in steps of this size.
_RESERVE_STEP = 1 << 20
# The form's fields and its sheet of animals are held in memory.
_MAX_HELD_BYTES = 10_000_000
_MAX_FIELDS = 200


class Body:
    """A zip or a form, written as the upload of a job that is arriving. Its methods block."""

    def __init__(self, jobs: Jobs, settings: Service, job_id: str) -> None:
        self._jobs = jobs
        self._settings = settings
        self._job_id = job_id
        self._received = self._reserved = 0
        self._open = ExitStack()
        self.form: Form | None = None

    def begin(self, content_type: str, declared_bytes: int) -> None:
        self._make_room(declared_bytes)
        path = self._jobs.workspace(self._job_id).upload
        path.parent.mkdir()
        self._file = self._open.enter_context(path.open("xb"))
        kind, options = parse_options_header(content_type)
        if kind == b"multipart/form-data":
            self.form = Form(options.get(b"boundary", b""), self._file, bounds_of(self._settings))
            self._open.callback(self.form.close)
        elif kind == b"application/json":
            raise InputError("send a zip here; a folder on the server goes to /api/jobs/from-folder")

    def write(self, chunk: bytes) -> None:
        self._received += len(chunk)
        self._make_room(self._received)
        (self.form or self._file).write(chunk)

    def finish(self) -> None:
        """Once this returns, the upload survives a power cut."""
        if self.form:
            self.form.finish()
        self._file.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._open.close()

    def _make_room(self, size: int) -> None:
        require_upload_size(size, self._settings)
        if size > self._reserved:
            self._reserved = size + (min(size, _RESERVE_STEP) if self._received else 0)
            self._jobs.reserve(self._job_id, self._reserved)


class Form:
    """A multipart form of one archive, or of files under their paths, with any options as fields.

    Starlette's own parser would keep each file open in the system's temporary folder, outside any quota.
    """

    def __init__(self, boundary: bytes, file: IO[bytes], bounds: Bounds) -> None:
        if not 0 < len(boundary) <= 70:
            raise InputError("the form's Content-Type has no valid boundary")
        self.archive_name: str | None = None
        self.labels: tuple[str, io.BytesIO] | None = None  # a sheet of animals, with its name
        self._fields: list[tuple[str, io.BytesIO]] = []
        self._held_bytes = 0
        self._file = self._target = file
        self._bounds = bounds
        self._packed: zipfile.ZipFile | None = None
        self._part: IO[bytes] | None = None
        self._names: set[str] = set()
        self._headers = b""
        self._is_complete = False
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header_text,
                "on_header_value": self._on_header_text,
                "on_header_end": lambda: self._on_header_text(b"\n", 0, 1),
                "on_headers_finished": self._begin_part,
                "on_part_data": lambda data, start, end: self._on_data(data[start:end]),
                "on_part_end": self._end_file,
                "on_end": self._on_end,
            },
        )

    def fields(self) -> dict[str, list[str]]:
        values = defaultdict(list)
        for name, value in self._fields:
            values[name].append(value.getvalue().decode(errors="replace"))
        return dict(values)

    def write(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except MultipartParseError as error:
            raise InputError(f"the form is damaged ({error})") from None

    def finish(self) -> None:
        if not (self._is_complete and self._names):
            raise InputError("the form is cut short, or holds no file")
        self.close()

    def close(self) -> None:
        self._end_file()
        if self._packed:
            self._packed.close()

    def _on_header_text(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]

    def _begin_part(self) -> None:
        lines, self._headers = self._headers.split(b"\n"), b""
        label = b"content-disposition"
        disposition = next((line[len(label) :] for line in lines if line.lower().startswith(label)), b"")
        options = parse_options_header(disposition)[1]
        field = options.get(b"name", b"").decode(errors="replace")
        # Browsers send a quote in a file's name as %22.
        name = options.get(b"filename", b"").decode(errors="surrogateescape").replace("%22", '"')
        if not name:
            if len(self._fields) >= _MAX_FIELDS:
                raise TooLarge(f"a form may have {_MAX_FIELDS} fields")
            self._target = io.BytesIO()
            self._fields.append((field, self._target))
        elif field == "labels":
            if self.labels:
                raise InputError("send one sheet of labels")
            self._target = io.BytesIO()
            self.labels = PurePosixPath(plain_name(name)).name, self._target
        else:
            self._begin_file(plain_name(name))

    def _begin_file(self, name: str) -> None:
        is_archive = "/" not in name and is_archive_name(name)
        if self.archive_name is not None or (is_archive and self._names):
            raise InputError("send one zip at a time, or the files of one folder")
        if name in self._names:
            raise InputError(f"the form holds {name!r} twice; give each file its path inside the study")
        self._names.add(name)
        self._bounds.check_count(len(self._names))
        if is_archive:
            self.archive_name, self._target = PurePosixPath(name).stem, self._file
        else:
            self._packed = self._packed or zipfile.ZipFile(self._file, "w")
            self._part = self._target = self._packed.open(name, "w", force_zip64=True)

    def _on_data(self, data: bytes) -> None:
        if isinstance(self._target, io.BytesIO):
            self._held_bytes += len(data)
            if self._held_bytes > _MAX_HELD_BYTES:
                raise TooLarge(f"a form's fields and labels may take {size_text(_MAX_HELD_BYTES)}")
        self._target.write(data)

    def _end_file(self) -> None:
        part, self._part = self._part, None
        if part:
            part.close()

    def _on_end(self) -> None:
        self._is_complete = True


def is_archive_name(name: str) -> bool:
    """Fiji zips a single image as cell.tif.zip."""
    return name.lower().endswith((".zip", ".tar")) and not name.lower().endswith(IMAGE_SUFFIXES)
