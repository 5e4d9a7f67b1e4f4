"""Uploads between their arrival and their import. Only their files are on the disk."""

import logging
import os
import re
import secrets
import shutil
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from django.core.files.move import file_move_safe
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.http import QueryDict

from coursemine.api.roster import Roster
from coursemine.api.settings import Said
from coursemine.api.understood import Understood
from coursemine.api.upload import Upload
from coursemine.errors import CoursemineError, SettingError
from coursemine.web import accounts, worker
from coursemine.web.background import Job
from coursemine.web.config import current
from coursemine.web.models import TEACHER, Account
from coursemine.web.pages import too_large
from coursemine.web.policy import Reader
from coursemine.web.who import names

KEPT_SECONDS = 3600
MOST_OPEN = 3  # for one account; a further one ends the oldest
_open: dict[str, "Pending"] = {}
# By the id of an upload that has ended: its account and its course, for Back and for old tabs.
_stored: OrderedDict[str, tuple[int, int]] = OrderedDict()
_MOST_REMEMBERED = 1000
_starting = threading.Lock()
log = logging.getLogger("coursemine")


@dataclass
class Pending:
    account: Account
    upload: Upload
    given: dict[str, str] = field(default_factory=dict)  # the reading form, as it was sent
    sent: QueryDict = field(default_factory=QueryDict)  # the last confirmation, to show again
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    started: float = field(default_factory=time.monotonic)
    job: Job | None = None
    understood: Understood | None = None
    roster: Roster | None = None  # the names in the files, which the teacher's lists then show
    course_id: int | None = None
    error: CoursemineError | None = None
    goes_on: bool = False  # after this course, the next one in the files is looked at
    undeleted: bool = False  # a file could not be deleted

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
        self._start(upload, upload.look, partial(self._looked, self.upload, self.understood))

    def add(self, files: Sequence["UploadedFile"], **changes: Any) -> None:
        """Look again, with more files."""
        most = current().max_upload_mb
        size = sum(path.stat().st_size for path in self.upload.files)
        if size + sum(file.size or 0 for file in files) > most << 20:
            raise SettingError(too_large(most))
        self.look(files=[*self.upload.files, *(_save(f, self.folder) for f in files)], **changes)

    def store(self, **changes: Any) -> None:
        upload = replace(self.upload, **changes)
        if self.understood:
            self.roster = Roster.of(one.identities for one in self.understood.people)
        self._start(upload, partial(upload.store, worker.last_call), self.stored)

    def _start(self, upload: Upload, work: Callable[[], Any], then: Callable[[Job], None]) -> None:
        with _starting:  # a double click must not make two courses
            if not self.working:
                self.upload, self.job, self.understood = upload, Job(work, then), None

    def discard(self) -> None:
        _open.pop(self.id, None)
        if self.job:
            self.job.stop()
        self._delete_files()

    def _looked(self, before: Upload, known: Understood | None, job: Job) -> None:
        self.understood, self.error = job.result, job.error
        if self.understood:
            self.upload = replace(self.upload, source=self.understood.source, finds_source=False)
        elif known and job.error:  # a bad file or choice does not cost the files that were read
            for path in set(self.upload.files).difference(before.files):
                path.unlink(missing_ok=True)
            self.upload, self.understood = before, known
        else:
            self._delete_files()

    def stored(self, job: Job) -> None:
        self.error = job.error
        if not (job.succeeded and self.goes_on):
            self._delete_files()
        if job.succeeded:
            course = job.result
            if not Reader(self.account).has(TEACHER, course.id) and not self.upload.into:
                accounts.give_role(self.account, TEACHER, course.id)
            if self.roster:
                names.keep_uploaded(Reader(self.account), course.id, self.roster)
            self.course_id = course.id
            _stored[self.id] = (self.account.pk, course.id)
            while len(_stored) > _MOST_REMEMBERED:
                _stored.popitem(last=False)

    def look_at_next(self) -> None:
        stored, self.course_id, self.goes_on = self.course_id, None, False
        self.given.pop("same_person", None)
        self.sent = QueryDict()
        _stored.pop(self.id, None)
        own, pick = [*self.upload.own, stored], self.upload.pick + 1
        self.understood = None
        self.look(pick=pick, own=own, into=None, apart=False, name=None, said=Said(), yes=False)

    def _delete_files(self) -> None:
        self.undeleted = not _deleted(self.folder)
        self.understood, self.sent = None, QueryDict()
        self.upload = replace(self.upload, files=(), said=Said())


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


def stored_by(account: Account, upload_id: str) -> int | None:
    """The course that an upload of this account has stored."""
    owner, course_id = _stored.get(upload_id, (None, None))
    return course_id if owner == account.pk else None


def discard_for(course_id: int) -> None:
    """End the uploads that would join a course."""
    for pending in list(_open.values()):
        target = pending.understood and pending.understood.target
        if course_id in (pending.upload.into, target and target.id):
            pending.discard()


def undeleted() -> list[Path]:
    """The folders of ended uploads that are still on the disk, after another try."""
    folders = [path for path in current().uploads.glob("*/") if path.name not in _open]
    return [folder for folder in folders if not _deleted(folder)]


def _deleted(folder: Path) -> bool:
    shutil.rmtree(folder, ignore_errors=True)
    if is_left := any(path.is_file() for path in folder.rglob("*")):
        log.error("Uploaded files with names could not be deleted. Delete %s.", folder)
    return not is_left


def waiting_for(account: Account) -> list[Pending]:
    own = (pending for pending in list(_open.values()) if pending.account == account)
    return [pending for pending in own if pending.working or pending.understood]


def discard_old() -> None:
    for pending in list(_open.values()):
        if time.monotonic() - pending.started > KEPT_SECONDS and not pending.working:
            pending.discard()
    undeleted()


def discard_all() -> None:
    """Discard every pending upload, and what a server that was killed left behind."""
    for pending in list(_open.values()):
        pending.discard()
    _deleted(current().uploads)
    current().uploads.mkdir(mode=0o700, exist_ok=True)


def _save(file: "UploadedFile", folder: Path) -> Path:
    """Save an uploaded file under its own name, which may be all that says which quiz it is."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", file.name or "").strip(". ")
    # Windows takes paths of up to 259 letters, and keeps some names for devices.
    room = min(200, max(250 - len(str(folder)), 20)) if os.name == "nt" else 200
    name = name.encode()[-room:].decode(errors="ignore").lstrip(". ") or "file"
    name = re.sub(
        r"(?i)^(aux|con|conin\$|conout\$|nul|prn|(com|lpt)[\d¹²³])(?= *(\.|$))", r"\1_", name
    )
    path, copies = folder / name, 1
    while path.exists():
        copies += 1
        path = folder / f"{Path(name).stem} ({copies}){Path(name).suffix}"
    if isinstance(file, TemporaryUploadedFile):
        file_move_safe(file.temporary_file_path(), str(path))
    else:
        path.write_bytes(file.read())
    return path
