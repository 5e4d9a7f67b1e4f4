"""Hands each file to the reader that recognises it."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike

from coursemine import meter
from coursemine.course.model import CourseData, FileAccount
from coursemine.errors import InputError, SettingError
from coursemine.language import Note, _, later
from coursemine.sources.assembly.tally import NOT_A_STUDENT, NotNeededError, listed
from coursemine.sources.formats.delimited import open_delimited
from coursemine.sources.formats.file import DATA_SUFFIXES, File, Finder, damaged
from coursemine.sources.formats.frames import is_parquet, open_parquet
from coursemine.sources.formats.json_table import as_table
from coursemine.sources.formats.records import Records, open_records
from coursemine.sources.formats.strays import is_stray, side_sheets
from coursemine.sources.formats.subheader import without_subheader
from coursemine.sources.formats.table import Table
from coursemine.sources.formats.text import Text
from coursemine.sources.formats.workbook import is_workbook, open_workbook
from coursemine.sources.options import ReadOptions
from coursemine.sources.readers import Reader, reader_of
from coursemine.sources.sittings import with_sittings

_log = logging.getLogger("coursemine")

_CLUTTER = later(
    "Files passed over because their format is not one that is read: {count} ({files})."
)
_UNRECOGNISED = later(
    "Files passed over because they are no log, gradebook or table of students: {count} ({files})."
)
_UNNEEDED = later("Files passed over because nothing in them is needed: {count} ({files}).")
_NOT_TEXT = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"Rar!", b"7z\xbc\xaf")


def read_paths(
    paths: Iterable[str | PathLike[str]], options: ReadOptions, in_memory: Iterable[File] = ()
) -> list[CourseData]:
    with meter.step(_("Reading the files…")), ExitStack() as archives:
        finder = Finder(archives)
        finder.add_paths(paths)
        reading = _Reading(options, finder.clutter)
        for file in meter.each([*finder.files, *in_memory], lambda file: file.stored_size):
            _log.debug("Reading %s", file.name)
            reading.add(file)
        return reading.finish()


def open_file(
    file: File, options: ReadOptions
) -> tuple[list[Records] | list[Table], tuple[Note, ...]]:
    """What a file holds, and what the user should know about how it was opened."""
    if is_workbook(file):
        return open_workbook(file), ()
    if is_parquet(file):
        return open_parquet(file), ()
    if file.head.startswith(_NOT_TEXT):
        return [], ()
    text = Text.of(file, options.encoding)
    start = next(text.blocks(), b"")
    if b"\0" in start:
        problem = _(
            "This is not text, or it is damaged. Download it again as CSV or Excel.\n"
            "If it is UTF-16 text, give {setting.encoding:utf-16-le}."
        )
        raise InputError(problem, file=file.name)
    if start.lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml")):
        problem = _(
            "This is a web page, perhaps the one for signing in. Download it again as CSV or Excel."
        )
        raise InputError(problem, file=file.name)
    if records := open_records(text, start):
        return [records], text.notes
    table = open_delimited(text, start)
    return [table] if table else [], text.notes


class _Reading:
    def __init__(self, options: ReadOptions, clutter: list[str]) -> None:
        self._options = options
        self._clutter = clutter
        self._unrecognised: list[str] = []
        self._unneeded: list[NotNeededError] = []
        self._subheaders: dict[str, int] = {}
        self._parts: list[CourseData] = []
        self._notes: list[Note] = []
        self._unfound = set(options.columns.values())
        self._sets: dict[Reader, list[Table]] = defaultdict(list)

    def add(self, file: File) -> None:
        if self._offer(file):
            return
        may_be_prose = file.found and file.suffix not in DATA_SUFFIXES
        try:
            documents, notes = open_file(file, self._options)
        except InputError:
            if not may_be_prose or file.head.lstrip().startswith((b"[", b"{")):
                raise
            documents, notes = [], ()
        if not file.head.strip() and not may_be_prose:
            raise InputError(_("The file is empty. Download it again."), file=file.name)
        aside = side_sheets(documents, self._options)
        unread, unneeded = [], len(self._unneeded)
        for one in documents:
            if not self._take(one, notes, found=file.found, loose=one not in aside):
                unread.append(one)
            if (
                one is documents[0]
                and len(self._unneeded) > unneeded
                and self._unneeded[-1].goes_on
            ):
                return
        if len(unread) == len(documents) and not file.found:
            raise _unrecognised(file)
        if may_be_prose and len(unread) == len(documents):
            self._clutter.append(file.name)
            return
        if not documents:
            raise damaged(file.name)
        for document in unread:
            self._pass_over(document)

    def finish(self) -> list[CourseData]:
        for reader, tables in self._sets.items():
            self._parts += reader.read(tables, self._options)
        if self._unfound:
            problem = _(
                "No table has the column “{header}” that {setting.columns} names. Check its "
                "spelling.",
                header=min(self._unfound),
            )
            raise SettingError(problem)
        if not self._parts and self._unneeded:
            raise InputError(self._unneeded[0].problem, file=self._unneeded[0].file)
        if not self._parts:
            raise InputError(
                _("No course data was found. Give a log, a gradebook or a table of students.")
            )
        unneeded = [error.account.file for error in self._unneeded]
        passed_over = {
            _CLUTTER: self._clutter,
            _UNRECOGNISED: self._unrecognised,
            _UNNEEDED: unneeded,
        }
        accounts = [error.account for error in self._unneeded]
        for template, files in passed_over.items():
            if files:
                self._notes.append(Note(template, {"count": len(files), "files": listed(files, 5)}))
        return [
            replace(
                part,
                files=(*map(self._with_subheader, part.files), *accounts),
                notes=(*part.notes, *self._notes),
            )
            for part in with_sittings(self._parts)
        ]

    def _take(
        self, document: Records | Table, notes: tuple[Note, ...], *, found: bool, loose: bool
    ) -> bool:
        if isinstance(document, Table):
            table = without_subheader(document)
            self._subheaders[table.file] = len(table.subheader)
            return self._offer(table, notes, loose=loose)
        if self._offer(document, notes):
            return True
        if (rows := as_table(document)) is None:
            return False
        stray = is_stray(document, rows, self._options, found=found)
        return self._offer(rows, notes, loose=not stray)

    def _with_subheader(self, account: FileAccount) -> FileAccount:
        if not (count := self._subheaders.get(account.file)):
            return account
        left_out = Counter(account.left_out) + Counter({NOT_A_STUDENT: count})
        return replace(account, rows_read=account.rows_read + count, left_out=dict(left_out))

    def _offer(
        self, document: File | Records | Table, notes: tuple[Note, ...] = (), *, loose: bool = True
    ) -> bool:
        if isinstance(document, Table):
            self._unfound = {header for header in self._unfound if not document.has(header)}
        reader = reader_of(document, loose=loose)
        if reader and reader.together and isinstance(document, Table):
            self._sets[reader].append(document)
            self._notes += notes
        elif reader:
            try:
                parts = reader.read(document, self._options)
                self._parts += (replace(part, notes=(*notes, *part.notes)) for part in parts)
            except NotNeededError as error:
                self._unneeded.append(error)
        return reader is not None

    def _pass_over(self, document: Records | Table) -> None:
        if isinstance(document, Table):
            for _batch in document.batches():  # damage may be why nobody recognised it
                pass
        self._unrecognised.append(document.file)


def _unrecognised(file: File) -> InputError:
    problem = _(
        "This is no log, gradebook or table of students that can be recognised. Give the download "
        "as the platform wrote it, or a table with a header and one row per student or event."
    )
    return InputError(problem, file=file.name)
