"""Uploads between their arrival and their import. Only their files are on the disk."""

import re
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from django.core.files.move import file_move_safe
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile

from coursemine.api.roster import Roster
from coursemine.api.upload import Understood, Upload
from coursemine.errors import CoursemineError
from coursemine.web import accounts, worker
from coursemine.web.background import Job
from coursemine.web.config import current
from coursemine.web.models import TEACHER, Account, CourseSettings
from coursemine.web.policy import Reader
from coursemine.web.upload.fields import MarksSaid
from coursemine.web.who import names

KEPT_SECONDS = 3600
MOST_OPEN = 3  # for one account; a further one ends the oldest
_open: dict[str, "Pending"] = {}
_starting = threading.Lock()


@dataclass
class Pending:
    account: Account
    upload: Upload
    given: dict[str, str] = field(default_factory=dict)  # the reading form, as it was sent
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    started: float = field(default_factory=time.monotonic)
    job: Job | None = None
    understood: Understood | None = None
    roster: Roster | None = None  # the names in the files, which the teacher's lists then show
    course_id: int | None = None
    error: CoursemineError | None = None
    goes_on: bool = False  # after this course, the next one in the files is looked at

    @property
    def folder(self) -> Path:
        return current().uploads / self.id

    @property
    def working(self) -> bool:
        return bool(self.job and not self.job.ended.is_set())

    @property
    def next_course(self) -> str | None:
        """The next course in the files, if any. An addition to a course is for that one alone."""
        if self.upload.into or not self.understood:
            return None
        return next(iter(self.understood.offered[self.upload.pick + 1 :]), None)

    def look(self, **changes: Any) -> None:
        upload = replace(self.upload, **changes)
        self._start(upload, upload.look, self._looked)

    def store(self, said: MarksSaid, **changes: Any) -> None:
        upload = replace(self.upload, **changes)
        if self.understood:
            self.roster = Roster.of(one.identities for one in self.understood.people)
        self._start(upload, partial(upload.store, worker.last_call), partial(self.stored, said))

    def _start(self, upload: Upload, work: Callable[[], Any], then: Callable[[Job], None]) -> None:
        with _starting:  # a double click must not make two courses
            if not self.working:
                self.upload, self.job, self.understood = upload, Job(work, then), None

    def discard(self) -> None:
        _open.pop(self.id, None)
        if self.job:
            self.job.stop()
        self._delete_files()

    def _looked(self, job: Job) -> None:
        self.understood, self.error = job.result, job.error
        if self.understood:
            self.upload = replace(self.upload, source=self.understood.source, finds_source=False)
        else:
            self._delete_files()

    def stored(self, said: MarksSaid, job: Job) -> None:
        self.error = job.error
        if not (job.succeeded and self.goes_on):
            self._delete_files()
        if job.succeeded:
            course = job.result
            if not Reader(self.account).has(TEACHER, course.id) and not self.upload.into:
                accounts.give_role(self.account, TEACHER, course.id)
            kept, _new = CourseSettings.objects.get_or_create(course_id=course.id)
            kept.exam = said.exam or kept.exam
            kept.pass_marks |= said.pass_marks
            kept.save()
            if self.roster:
                names.keep_uploaded(Reader(self.account), course.id, self.roster)
            self.course_id = course.id

    def look_at_next(self) -> None:
        stored, self.course_id, self.goes_on = self.course_id, None, False
        self.given.pop("same_person", None)
        own, pick = [*self.upload.own, stored], self.upload.pick + 1
        self.look(pick=pick, own=own, into=None, apart=False, name=None, roles={}, same_person={})

    def _delete_files(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.understood = None
        self.upload = replace(self.upload, files=(), same_person={})


def receive(pending: Pending, files: Sequence["UploadedFile"], reading: dict[str, Any]) -> None:
    own = [other for other in list(_open.values()) if other.account == pending.account]
    for other in own[: max(0, len(own) + 1 - MOST_OPEN)]:
        other.discard()
    _open[pending.id] = pending
    try:
        pending.folder.mkdir(mode=0o700)
        saved = [_save(file, pending.folder) for file in files]
        # No saved file's name starts with a dot.
        pending.look(files=saved, reading=reading, scratch=pending.folder / ".read")
    except BaseException:
        pending.discard()
        raise


def find(account: Account, upload_id: str) -> Pending | None:
    pending = _open.get(upload_id)
    return pending if pending and pending.account == account else None


def waiting_for(account: Account) -> list[Pending]:
    own = (pending for pending in list(_open.values()) if pending.account == account)
    return [pending for pending in own if pending.working or pending.understood]


def discard_old() -> None:
    for pending in list(_open.values()):
        if time.monotonic() - pending.started > KEPT_SECONDS and not pending.working:
            pending.discard()


def discard_all() -> None:
    """Discard every pending upload, and what a server that was killed left behind."""
    for pending in list(_open.values()):
        pending.discard()
    shutil.rmtree(current().uploads, ignore_errors=True)
    current().uploads.mkdir(mode=0o700, exist_ok=True)


def _save(file: "UploadedFile", folder: Path) -> Path:
    """Save an uploaded file under its own name, which may be all that says which quiz it is."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", file.name or "").strip(". ")
    name = name.encode()[-200:].decode(errors="ignore") or "file"
    path, copies = folder / name, 1
    while path.exists():
        copies += 1
        path = folder / f"{Path(name).stem} ({copies}){Path(name).suffix}"
    if isinstance(file, TemporaryUploadedFile):
        file_move_safe(file.temporary_file_path(), str(path))
    else:
        path.write_bytes(file.read())
    return path
