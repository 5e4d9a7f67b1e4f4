"""The XML records of a course backup, in one pass and without unpacking it."""

import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree.ElementTree import ParseError, iterparse

import polars as pl

from coursemine.sources.documents import limits
from coursemine.sources.documents.file import BLOCK_BYTES, File, damaged
from coursemine.sources.platforms.moodle_site import log

Record = dict[str, str | None]

_NULL = "$@NULL@$"
_ACTIVITY_FILE = re.compile(r"activities/(?P<type>\w+)_(?P<module>\d+)/(?P<name>\w+)\.xml")
_LOG_ROW_START, _LOG_ROW_END = b"<logstore_standard_log ", b"</logstore_standard_log>"

# The elements that are read from each file.
_COURSE_FILES = {
    "moodle_backup.xml": ("information", "activity", "setting"),
    "users.xml": ("user",),
    "roles.xml": ("role",),
    "groups.xml": ("group", "group_member"),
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
_USER_DATA = {"quiz": "attempt", "assign": "submission", "forum": "post"}
_PARENTS = {"group_member": "group", "grade_grade": "grade_item", "enrolment": "enrol"}
_FREE_TEXT = ("message", "feedback", "intro", "content", "description")


@dataclass
class Archive:
    """Records by their element's name. `cmid` is the activity's id, and `parent` its holder's."""

    records: dict[str, list[Record]] = field(default_factory=lambda: defaultdict(list))
    log: list[pl.DataFrame] = field(default_factory=lambda: [pl.DataFrame(schema=log.COLUMNS)])

    def __getitem__(self, tag: str) -> list[Record]:
        return self.records[tag]


def read(file: File) -> Archive:
    archive = Archive()
    try:
        with file.open() as stream, tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as tar:
            for member in tar:
                limits.check_unpacked(file.name, file.stored_size, member.offset_data + member.size)
                content = tar.extractfile(member) if member.isfile() else None
                if content:
                    _read_member(archive, member.name.removeprefix("./"), content)
            stream.read(BLOCK_BYTES)  # gzip verifies its checksum at the end
    except (tarfile.TarError, ParseError, pl.exceptions.PolarsError) as error:
        raise damaged(file.name) from error
    return archive


def _read_member(archive: Archive, name: str, content: IO[bytes]) -> None:
    module, own = None, None
    if found := _ACTIVITY_FILE.fullmatch(name):
        module, tags = found["module"], _ACTIVITY_FILES.get(found["name"], ())
        if found["name"] == found["type"]:
            own = found["type"]
            tags = (own, _USER_DATA.get(own, ""))
    else:
        tags = _COURSE_FILES.get(name, ())
    if name.endswith("/logstores.xml"):
        archive.log.extend(_log_rows(content, module))
    children: list[Record] = []
    for tag, record in _records(content, tags) if tags else ():
        record["cmid"] = module
        if tag in _PARENTS:
            children.append(record)
        elif tag in _PARENTS.values():  # an element ends after those inside it
            while children:
                children.pop()["parent"] = record["id"]
        archive.records["instance" if tag == own else tag].append(record)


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


def _log_rows(content: IO[bytes], module: str | None) -> Iterator[pl.DataFrame]:
    """The rows are flat and text holds no "<", so patterns do what a parser does, far faster."""
    fields = {name: pl.col("text").str.extract(f"<{name}>([^<$]+)<") for name in log.COLUMNS}
    fields["cmid"] = pl.lit(module)
    rest = b""
    while block := content.read(BLOCK_BYTES):
        *rows, rest = (rest + block).split(_LOG_ROW_END)
        rest = rest[-BLOCK_BYTES:]  # another log store's rows may stand between
        text = pl.Series([row.rpartition(_LOG_ROW_START)[2] for row in rows], dtype=pl.Binary)
        table = pl.LazyFrame({"text": text.cast(pl.String)}).select(**fields)
        yield table.cast(log.COLUMNS).collect()  # type: ignore[arg-type]
