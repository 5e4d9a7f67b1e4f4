"""Every reader, in the order in which they are tried. Each is imported when its turn comes.

A reader is a module with two functions:

    recognises(document) -> bool                      looks only at its `head` and `header`
    read(document, options) -> Iterable[CourseData]   a part for each course in it
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from coursemine.course.model import CourseData
from coursemine.sources.formats.file import File
from coursemine.sources.formats.table import Table
from coursemine.sources.options import ReadOptions

if TYPE_CHECKING:
    from coursemine.sources.formats.records import Records


@dataclass(frozen=True)
class Reader:
    module: str
    # An archive's `File`, JSON `Records`, or a `Table` for each sheet.
    takes: Literal["archive", "records", "table"] = "table"
    # Its tables only make sense together, so `read` is given all of them at once.
    together: bool = False
    # It takes almost any table that has names in it.
    loose: bool = False

    def recognises(self, document: "File | Records | Table") -> bool:
        return _form(document) == self.takes and self._imported().recognises(document)

    def read(
        self, document: "File | Records | Table | Sequence[Table]", options: ReadOptions
    ) -> Iterable[CourseData]:
        parts: Iterable[CourseData] = self._imported().read(document, options)
        return parts

    def _imported(self) -> Any:
        return import_module(self.module)


PLAIN = Reader("coursemine.sources.platforms.plain.shape", loose=True)
READERS = (
    Reader("coursemine.sources.platforms.moodle.site.backup", takes="archive"),
    Reader("coursemine.sources.platforms.xapi", takes="records"),
    Reader("coursemine.sources.platforms.caliper", takes="records"),
    Reader("coursemine.sources.platforms.openedx", takes="records"),
    Reader(
        "coursemine.sources.platforms.moodle.log.download"
    ),  # the commonest file, and unlike any other
    Reader("coursemine.sources.platforms.canvas.gradebook"),
    Reader("coursemine.sources.platforms.canvas.analytics"),
    Reader("coursemine.sources.platforms.canvas.student_analysis"),
    Reader("coursemine.sources.platforms.gradescope"),
    Reader("coursemine.sources.platforms.canvas.data2", together=True),
    Reader("coursemine.sources.platforms.blackboard"),
    Reader("coursemine.sources.platforms.brightspace.gradebook"),
    Reader("coursemine.sources.platforms.brightspace.data_sets", together=True),
    Reader("coursemine.sources.platforms.oulad", together=True),
    Reader("coursemine.sources.platforms.moodle.reports.forum_export"),
    # These come in any language, so they are known by their layout alone.
    Reader("coursemine.sources.platforms.moodle.reports.unneeded"),
    Reader("coursemine.sources.platforms.moodle.log.dump"),
    Reader("coursemine.sources.platforms.moodle.log.legacy"),
    Reader("coursemine.sources.platforms.moodle.reports.worksheet"),
    Reader("coursemine.sources.platforms.moodle.reports.quiz_results"),
    Reader("coursemine.sources.platforms.moodle.reports.gradebook"),
    Reader("coursemine.sources.platforms.moodle.reports.completion"),
    Reader("coursemine.sources.platforms.moodle.reports.participants", loose=True),
    Reader("coursemine.sources.platforms.plain.answers", together=True),
    PLAIN,
)


def reader_of(document: "File | Records | Table", *, loose: bool = True) -> Reader | None:
    tried = (reader for reader in READERS if loose or not reader.loose)
    return next((reader for reader in tried if reader.recognises(document)), None)


def _form(document: "File | Records | Table") -> str | None:
    if isinstance(document, File):
        is_zip = document.head.startswith(b"PK\x03\x04") and document.suffix in (".mbz", ".zip")
        return "archive" if is_zip or document.head[257:262] == b"ustar" else None
    return "table" if isinstance(document, Table) else "records"
