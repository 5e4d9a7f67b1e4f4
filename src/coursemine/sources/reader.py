"""What a reader is: a way to recognise a document from its content, and a way to read it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from coursemine.course.model import CourseData
from coursemine.sources.documents.records import Records
from coursemine.sources.file import File
from coursemine.sources.options import ReadOptions
from coursemine.sources.table import Table

Document = TypeVar("Document", File, Records, Table)


@dataclass(frozen=True)
class Reader(Generic[Document]):
    """Reads one document into a part for each course in it.

    A file is offered as a `File`, then as `Records` if it is JSON, then as a `Table` per sheet.
    `recognises` looks only at the document's `head` (and a table's `header`).
    """

    takes: type[Document]
    recognises: Callable[[Document], bool]
    read: Callable[[Document, ReadOptions], Iterable[CourseData]]


@dataclass(frozen=True)
class SetReader:
    """Reads tables that only make sense together, once it has all that it recognises."""

    recognises: Callable[[Table], bool]
    read: Callable[[Sequence[Table], ReadOptions], Iterable[CourseData]]
