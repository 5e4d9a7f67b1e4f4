"""The XML records of a course backup, in one pass and without unpacking it."""

import re
import sys
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import IO
from xml.etree.ElementTree import ParseError, iterparse

import polars as pl

from coursemine.sources.formats import limits
from coursemine.sources.formats.file import BLOCK_BYTES, File, damaged
from coursemine.sources.platforms.moodle.site.records import (
    COLUMNS,
    LONGEST_RESPONSE,
    NO_QUESTION,
    ODD_DATA,
)
from coursemine.sources.platforms.moodle.summaries import SAMPLES

Record = dict[str, str | None]

_NULL = "$@NULL@$"
_ACTIVITY_FILE = re.compile(r"activities/(?P<type>\w+)_(?P<module>\d+)/(?P<name>\w+)\.xml")
_SECTION_FILE = re.compile(r"sections/section_\d+/section\.xml")
_LOG_ROW_START, _LOG_ROW_END = "<logstore_standard_log ", "</logstore_standard_log>"

# The elements that are read from each file.
_COURSE_FILES = {
    "moodle_backup.xml": ("information", "activity", "setting"),
    "users.xml": ("user",),
    "roles.xml": ("role",),
    "groups.xml": ("group", "group_member", "grouping", "grouping_group"),
    "questions.xml": ("question",),
    "scales.xml": ("scale",),
    "gradebook.xml": ("grade_category", "grade_item", "grade_grade"),
    "course/course.xml": ("course",),
    "course/roles.xml": ("assignment",),
    "course/enrolments.xml": ("enrol", "enrolment"),
}
_ACTIVITY_FILES = {
    "module": ("module",),
    "grades": ("grade_item", "grade_grade"),
    "completion": ("completion",),
}
_USER_DATA = {
    "quiz": ("attempt", "override", "question_attempt", "step"),
    "assign": ("submission", "override", "userflag"),
    "forum": ("discussion", "post"),
}
_HOLDERS = {
    "group_member": "group",
    "grouping_group": "grouping",
    "grade_grade": "grade_item",
    "enrolment": "enrol",
    "post": "discussion",
}
_FREE_TEXT = ("message", "feedback", "intro", "content", "description", "questiontext")


@dataclass(frozen=True)
class Archive:
    """Records by their element's name. `cmid` is the activity's id, `holder` the parent's."""

    records: dict[str, list[Record]]
    log: pl.DataFrame
    answers: "Answers"

    def __getitem__(self, tag: str) -> list[Record]:
        return self.records[tag]


class Answers:
    """The rows of `answers` and `asked`. A quiz has too many of them to keep each as a record."""

    def __init__(self) -> None:
        self.rows: list[tuple[object, ...]] = []
        self.asked: dict[int, set[tuple[str | None, str | None]]] = defaultdict(set)
        self._steps: list[Record] = []
        self._of_attempt: list[tuple[object, ...]] = []

    def add(self, tag: str, record: Record) -> None:
        """Take the next element. Steps end before their answer, and answers before the attempt."""
        if tag == "step":
            self._steps.append(record)
        elif tag == "question_attempt":
            if self._steps and record["behaviour"] != NO_QUESTION:
                self._add_answer(record)
            self._steps.clear()
        elif tag == "attempt":
            self.rows += ((int(record["id"] or 0), *row) for row in self._of_attempt)
            self._of_attempt.clear()

    def _add_answer(self, record: Record) -> None:
        last = max(self._steps, key=lambda step: int(step["sequencenumber"] or 0))
        question, response = int(record["questionid"] or 0), record["responsesummary"] or ""
        if len(self.asked[question]) < SAMPLES:
            self.asked[question].add((record["questionsummary"], record["rightanswer"]))
        self._of_attempt.append(
            (
                *(int(record["slot"] or 0), question, float(record["maxmark"] or 0)),
                sys.intern(last["state"] or ""),
                None if last["fraction"] is None else float(last["fraction"]),
                sys.intern(response) if 0 < len(response) <= LONGEST_RESPONSE else None,
            )
        )


def is_zipped_backup(file: File) -> bool:
    with file.open() as stream, zipfile.ZipFile(stream) as packed:
        return "moodle_backup.xml" in packed.namelist()


def read(file: File) -> Archive:
    records: dict[str, list[Record]] = defaultdict(list)
    answers = Answers()
    pieces: list[Future[pl.DataFrame]] = []
    members = _zipped if file.head.startswith(b"PK") else _tarred
    try:
        # The threads work on the log while the rest is unpacked.
        with file.open() as stream, ThreadPoolExecutor(2) as threads:
            for name, content in members(file, stream):
                module = found["module"] if (found := _ACTIVITY_FILE.fullmatch(name)) else None
                for text in _whole_log_rows(content) if name.endswith("/logstores.xml") else ():
                    wait(pieces[-3:-2])  # or the text would pile up in memory
                    pieces.append(threads.submit(_log_rows, text, module))
                _add_records(records, answers, name, content)
        rows = [pl.DataFrame(schema=COLUMNS), *(piece.result() for piece in pieces)]
    except (tarfile.TarError, RuntimeError, ParseError, *ODD_DATA) as error:
        raise damaged(file.name) from error
    return Archive(records, pl.concat(rows), answers)


def _tarred(file: File, stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as tar:
        for member in tar:
            limits.check_unpacked(file.name, file.stored_size, member.offset_data + member.size)
            if member.isfile() and (content := tar.extractfile(member)):
                yield member.name.removeprefix("./"), content
    stream.read(BLOCK_BYTES)  # gzip verifies its checksum at the end


def _zipped(_file: File, stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    """The members of a zipped backup, which a site writes if config.php sets `usezipbackups`."""
    with zipfile.ZipFile(stream) as packed:
        for member in packed.infolist():
            with packed.open(member) as content:
                yield member.filename, content


def _add_records(
    records: dict[str, list[Record]], answers: Answers, name: str, content: IO[bytes]
) -> None:
    module, own = None, None
    if found := _ACTIVITY_FILE.fullmatch(name):
        module, tags = found["module"], _ACTIVITY_FILES.get(found["name"], ())
        if found["name"] == found["type"]:
            own = found["type"]
            tags = (own, *_USER_DATA.get(own, ()))
    else:
        tags = ("section",) if _SECTION_FILE.fullmatch(name) else _COURSE_FILES.get(name, ())
    children: list[Record] = []
    for tag, record in _records(content, tags) if tags else ():
        answers.add(tag, record)
        if tag in ("step", "question_attempt"):
            continue
        record["cmid"] = module
        if tag in _HOLDERS:
            children.append(record)
        elif tag in _HOLDERS.values():  # an element ends after those inside it
            while children:
                children.pop()["holder"] = record["id"]
        records["instance" if tag == own else tag].append(record)


def _records(content: IO[bytes], tags: tuple[str, ...]) -> Iterator[tuple[str, Record]]:
    for _event, element in iterparse(content):
        if not len(element):
            continue
        if element.tag in tags:
            fields = {c.tag: None if c.text == _NULL else c.text for c in element}
            for name in _FREE_TEXT:  # never needed, and most of the bytes
                fields.pop(name, None)
            yield element.tag, {**fields, **element.attrib}
        element.clear()


def _whole_log_rows(content: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while block := content.read(BLOCK_BYTES // 4):
        rows, end, rest = (rest + block).rpartition(_LOG_ROW_END.encode())
        rest = rest[-BLOCK_BYTES:]  # another log store's rows may stand between
        if end:
            yield rows


def _log_rows(text: bytes, module: str | None) -> pl.DataFrame:
    """The rows of a log in XML.

    The rows are flat and text holds no "<", so patterns do what a parser does, far faster.
    """
    text_of = pl.col("text")
    fields = {name: text_of.str.extract(f"<{name}>([^<$]+)<") for name in COLUMNS}
    fields["cmid"] = pl.lit(module)
    return (
        pl.LazyFrame({"text": [text]})
        .select(text_of.cast(pl.String).str.split(_LOG_ROW_END).explode())
        .select(text_of.str.split(_LOG_ROW_START).list.last())
        .select(fields[name].cast(dtype).alias(name) for name, dtype in COLUMNS.items())
        .collect(engine="in-memory")
    )
