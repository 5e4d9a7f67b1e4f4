"""What became of a file's rows, and the part that each of its courses gets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from coursemine.course.bare_numbers import OTHER_COURSE
from coursemine.course.build import build
from coursemine.course.model import CourseData, FileAccount
from coursemine.course.schema import TIME
from coursemine.errors import InputError
from coursemine.language import Note, later
from coursemine.sources.formats.table import ROW
from coursemine.sources.options import ReadOptions

BROKEN = later("not readable")
NO_TIME = later("time not readable")
NO_COUNT = later("count not readable")
STRAY = later("a name or address in place of the activity")
NO_PERSON = later("names no person")
NO_COURSE = later("outside any course")
NO_USE = later("not a use of an activity")
NO_MARK = later("without a mark")
NOT_A_STUDENT = later("not a student's row")
UNKNOWN_ACTIVITY = later("of an activity that the other tables do not list")
REPEATED = later("repeats an earlier row")
DELETED = later("deleted")
UNREADABLE = [BROKEN, NO_TIME, NO_COUNT, STRAY]
_ROWS_UNREADABLE = later("{file}: rows left out because they cannot be read: {count} (row {rows}).")
_COLUMNS = {"course": pl.String(), "reason": pl.String(), "time": TIME}
NOT_NEEDED = later("not needed")


class Tally:
    """The account of one file's rows.

    `rows` has `ROW`, and may have `course`, `time` and the `reason` for leaving a row out.
    """

    def __init__(self, file: str, kind: str, rows: pl.DataFrame) -> None:
        self._file, self._kind, self._read = file, kind, rows.height
        self._has_courses = "course" in rows
        absent = {name: pl.lit(None, dtype) for name, dtype in _COLUMNS.items() if name not in rows}
        rows = rows.with_columns(**absent)
        self._unreadable = rows.filter(pl.col("reason").is_in(UNREADABLE))[ROW]
        groups = rows.group_by("course", "reason").agg(
            pl.len(), first=pl.col("time").min(), last=pl.col("time").max()
        )
        self._groups = groups.sort("len", "reason", descending=True).rows_by_key("course")

    def account(self, course: str | None = None) -> FileAccount:
        own = self._groups.get(course if self._has_courses else None, [])
        nobodys = self._groups.get(None, []) if course is not None and self._has_courses else []
        left_out: Counter[str] = Counter()
        for reason, count, *_times in own + nobodys:
            left_out[reason] += count if reason else 0
        used, first, last = next((rest for reason, *rest in own if not reason), (0, None, None))
        left_out[OTHER_COURSE] = self._read - used - left_out.total()
        return FileAccount(self._file, self._kind, self._read, used, dict(+left_out), first, last)

    def notes(self) -> list[Note]:
        if self._unreadable.is_empty():
            return []
        rows = listed(map(str, self._unreadable.head(6)), 5)
        values = {"file": self._file, "count": len(self._unreadable), "rows": rows}
        return [Note(_ROWS_UNREADABLE, values)]  # type: ignore[arg-type]


def reason(*cases: tuple[pl.Expr, str]) -> pl.Expr:
    """The first reason whose condition holds, as the column `reason`."""
    return pl.coalesce(pl.when(holds).then(pl.lit(why)) for holds, why in cases).alias("reason")


def used(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col("reason").is_null()) if rows["reason"].count() else rows


def listed(names: Iterable[str], most: int = 8) -> str:
    every = list(names)
    return ", ".join(every[:most] + ["…"] * (len(every) > most))


def by_course(
    options: ReadOptions,
    names: Mapping[Any, str | None],
    tables: Mapping[str, pl.DataFrame],
    tallies: Sequence[Tally],
    notes: Sequence[Note] = (),
    own_notes: Mapping[Any, Note] | None = None,
    **facts: Any,
) -> Iterator[CourseData]:
    """Split the tables into a part for each course.

    `tables` are as `build` takes them, with the column `course`; `names` names each course.
    """
    split = {name: _split(table) for name, table in tables.items()}
    notes = (*notes, *(note for tally in tallies for note in tally.notes()))
    for course, name in names.items():
        own = {key: parts.get((course,), tables[key].clear()) for key, parts in split.items()}
        yield build(
            options.pseudonyms,
            files=tuple(tally.account(course) for tally in tallies),
            notes=(*notes, own_notes[course]) if own_notes and course in own_notes else notes,
            **{"name": name, "lms_id": course} | own | facts,
        )


def _split(table: pl.DataFrame) -> dict[tuple[Any, ...], pl.DataFrame]:
    if table["course"].n_unique() == 1:  # no need for a copy
        return {(table["course"][0],): table}
    return table.partition_by("course", as_dict=True)


def telling(*actions: str) -> pl.Expr:
    """The column `tells`, the same for every activity."""
    return pl.lit(list(actions), pl.List(pl.String)).alias("tells")


class NotNeededError(InputError):
    """A file that no analysis uses.

    Beside other files, this one is passed over with a note. By itself it is an error.
    """

    def __init__(
        self, problem: str, *, file: str, kind: str, rows: int, goes_on: bool = False
    ) -> None:
        """With `goes_on`, a workbook's further sheets are not needed either."""
        super().__init__(problem, file=file)
        self.goes_on = goes_on
        self.account = FileAccount(file, kind, rows, 0, {NOT_NEEDED: rows})
