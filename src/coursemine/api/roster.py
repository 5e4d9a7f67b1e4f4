"""A list of people in plain text, from a file, a platform or a connection. It is never stored."""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

import polars as pl

from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms, Remembering
from coursemine.course.schema import ALIAS_KINDS
from coursemine.errors import InputError
from coursemine.language import _
from coursemine.sources.assembly.gradebook import aliases
from coursemine.sources.formats.file import File, damaged
from coursemine.sources.formats.json_table import as_table
from coursemine.sources.formats.table import Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.plain.columns import Columns
from coursemine.sources.readers import PLAIN, reader_of
from coursemine.sources.reading import open_file

_COLUMNS = pl.Schema({"row": pl.Int64(), **dict.fromkeys(ALIAS_KINDS, pl.String())})


@dataclass(frozen=True)
class Roster:
    """A list of people, with a column for each kind of alias and the file's `row`."""

    people: pl.DataFrame = field(repr=False)

    @classmethod
    def read(cls, path: str | PathLike[str], encoding: str | None = None) -> Self:
        """Read a participant list, a gradebook, a log, or any table of names, emails or ids."""
        return cls.from_bytes(Path(path).name, Path(path).read_bytes(), encoding)

    @classmethod
    def from_bytes(cls, name: str, content: bytes, encoding: str | None = None) -> Self:
        file = File(name, lambda: io.BytesIO(content), len(content))
        if file.head.lstrip().startswith(b"{") and b'"members"' in file.head:
            try:
                return cls.from_members(json.loads(content)["members"])
            except (ValueError, KeyError, TypeError, AttributeError):
                raise damaged(name) from None
        options = ReadOptions(encoding=encoding)
        documents, _notes = open_file(file, options)
        tables = [one if isinstance(one, Table) else as_table(one) for one in documents]
        found = cls.of(row for table in tables if table for row in _people(table, options))
        if found.people.is_empty():
            problem = _(
                "This lists nobody. Give the list of participants, the gradebook, or a table with "
                "a header such as Name and Email."
            )
            raise InputError(problem, file=name)
        return found

    @classmethod
    def from_members(cls, members: Iterable[Mapping[str, Any]], *, ids: bool = False) -> Self:
        """From LTI's roster service. With `ids`, its `user_id` is the id in the platform's logs.

        That holds for Moodle, where the ID number is not needed and students may edit their own.
        """
        return cls.of(
            {
                "row": row,
                "id": member.get("user_id") if ids else None,
                "email": member.get("email"),
                "number": None if ids else member.get("lis_person_sourcedid"),
                "login": member.get("ext_user_username"),
                "name": " ".join(filter(None, map(member.get, ("given_name", "family_name"))))
                or member.get("name"),
            }
            for row, member in enumerate(members, 1)
        )

    @classmethod
    def remembered(cls, data: CourseData, pseudonyms: Remembering) -> Self:
        """The people of a course that was just read from files."""
        return cls.of(_remembered(data, pseudonyms))

    def keys(self, pseudonyms: Pseudonyms) -> list[dict[str, str]]:
        rows = self.people.drop("row").iter_rows(named=True)
        return [{kind: pseudonyms.of(text) for kind, text in row.items() if text} for row in rows]

    @classmethod
    def of(cls, rows: Iterable[Mapping[str, Any]]) -> Self:
        """From a mapping for each person, by kind of alias."""
        cells = [
            (row.get("row"), *(str(row.get(kind) or "").strip() or None for kind in ALIAS_KINDS))
            for row in rows
        ]
        people = pl.DataFrame(cells, _COLUMNS, orient="row")
        # A row that comes twice is one person, unless all that it says is a name.
        has_own = pl.any_horizontal(pl.exclude("row", "name").is_not_null())
        first = pl.struct(ALIAS_KINDS).is_first_distinct()
        return cls(people.filter(pl.when(has_own).then(first).otherwise(pl.col("name") != "")))


def _people(table: Table, options: ReadOptions) -> list[dict[str, Any]]:
    reader = reader_of(table)
    # The reader of plain tables wants use or marks, which a roster need not have.
    if reader and reader is not PLAIN and not reader.together:
        pseudonyms = Remembering()
        parts = reader.read(table, ReadOptions(pseudonyms=pseudonyms))
        return [row for part in parts for row in _remembered(part, pseudonyms)]
    found = aliases(table, table.rows(), **Columns(table, options).identities)
    return found.rename({"person": "row"}).to_dicts()


def _remembered(data: CourseData, pseudonyms: Remembering) -> list[dict[str, Any]]:
    people: dict[int, dict[str, Any]] = {
        person: {"row": row} for person, row in data.people.select("person", "row").rows()
    }
    # In the order of hashing, so that a name comes as written, before its other spellings.
    hashed = pl.DataFrame({"key": list(pseudonyms.plain)}, schema={"key": pl.String})
    for person, kind, key in data.aliases.join(hashed, "key", maintain_order="right_left").rows():
        people[person].setdefault(kind, pseudonyms.plain[key])
    return list(people.values())
