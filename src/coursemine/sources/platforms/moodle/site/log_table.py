"""Reading the database's log table in parcels, and finding what is new in it.

Ids, not times, say what is new: a row is written some time after its event. And rows may be
committed out of id order. So each sync notes a checksum for each block among the newest ids, and
the next one also reads the blocks whose checksum has changed.
"""

import json
import logging
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl

from coursemine import meter
from coursemine.language import _
from coursemine.sources.platforms.moodle.site import records
from coursemine.sources.platforms.moodle.site.records import COLUMNS, ID, with_meanings
from coursemine.sources.platforms.moodle.site.server import PARCEL_ROWS, Columns, Server, among

BLOCK = 500
LOOK_BACK = 500_000
_OVERLAP = 2000
_SECONDS_BETWEEN_NEWS = 10

_TABLE = "{logstore_standard_log}"
_IN_A_COURSE = "contextlevel IN (50, 70) AND anonymous = 0"
_COLUMNS: Columns = {
    **{name: (name, dtype) for name, dtype in COLUMNS.items() if name != "anonymous"},
    "cmid": ("CASE WHEN contextlevel = 70 THEN contextinstanceid END", ID),
    "course": ("courseid", pl.UInt32),
    "id": ("id", ID),
}
_NAMING = [r"\core\event\course_module_created", r"\core\event\course_module_updated"]
_SERIALISED_NAME = re.compile(r's:4:"name";s:\d+:"(.*?)";(?:s:|\})', re.DOTALL)


@dataclass(frozen=True)
class Bookmark:
    """How far the log has been read."""

    last_id: int = 0
    checksums: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Extent:
    """The log at one moment, and what is new in it."""

    bookmark: Bookmark
    first_id: int = 0
    first_time: int | None = None
    last_time: int | None = None
    # Reading starts here, a little before the first new row.
    start: int = 1
    is_new: pl.Expr = field(default_factory=lambda: pl.lit(True))


@dataclass
class Harvest:
    """What has been read of the log. Rows carry their `course`."""

    uses: list[pl.DataFrame] = field(default_factory=list)
    # The type of each module that the rows mention, and the last row that holds its name.
    types: dict[int, str] = field(default_factory=dict)
    named_in: dict[int, int] = field(default_factory=dict)
    # The courses that have rows which no earlier sync has seen.
    touched: set[int] = field(default_factory=set)
    size: int = 0

    def add(self, rows: pl.DataFrame, is_new: pl.Expr | bool) -> None:
        read = with_meanings(rows).lazy()
        touched = records.uses(read.filter(is_new), "course").select("course").unique()
        named = read.filter(pl.col("eventname").is_in(_NAMING)).select("objectid", "id").sort("id")
        typed = read.select("cmid", "type").drop_nulls().unique()
        uses, types, names, courses = pl.collect_all(
            [records.uses(read, "course"), typed, named, touched]
        )
        self.touched.update(courses["course"])
        self.uses.append(uses.rechunk())
        self.types.update(types.iter_rows())
        self.named_in.update(names.iter_rows())
        self.size += uses.height

    def start_over(self) -> None:
        """Begin a new round. The last parcel stays: rounds overlap, as syncs do."""
        self.uses, self.touched, self.size = self.uses[-1:], set(), 0

    def of(self, courses: Iterable[int]) -> pl.DataFrame:
        nothing = pl.DataFrame(schema={name: dtype for name, (_value, dtype) in _COLUMNS.items()})
        uses = pl.concat([records.uses(with_meanings(nothing), "course"), *self.uses])
        return uses.filter(pl.col("course").is_in(list(courses)))


def measure(server: Server, before: Bookmark) -> Extent:
    first, last = server.rows(f"SELECT MIN(id), MAX(id) FROM {_TABLE}")[0]
    if first is None:
        return Extent(Bookmark())
    times = server.rows(f"SELECT MIN(timecreated), MAX(timecreated) FROM {_TABLE}")[0]
    now = Bookmark(last, _checksums(server, last))
    if last < before.last_id - LOOK_BACK:  # the log was started afresh
        before = Bookmark()
    then = now.checksums if last == before.last_id else _checksums(server, before.last_id)
    late = [int(block) for block, total in then.items() if before.checksums.get(block) != total]
    is_new = (pl.col("id") > before.last_id) | (pl.col("id") // BLOCK).is_in(late)
    news = [block * BLOCK for block in late] + [before.last_id + 1] * (last > before.last_id)
    # Two equal events count as two only when they are read together, hence the overlap.
    start = max(min(news) - _OVERLAP, first) if news else last + 1
    return Extent(now, first, times[0], times[1], start, is_new)


def parcels(server: Server, first: int, last: int) -> Iterator[pl.DataFrame]:
    start, told = first, time.monotonic()
    while start <= last:
        stop = min(start + PARCEL_ROWS, last + 1)
        span = f"{_TABLE} WHERE id >= {start} AND id < {stop} AND {_IN_A_COURSE}"
        rows = server.bulk(_COLUMNS, span)
        if rows.is_empty():  # ids can jump
            stop = server.rows(f"SELECT MIN(id) FROM {_TABLE} WHERE id >= {stop}")[0][0] or last + 1
        else:
            yield rows
        meter.reached(share := (stop - first) / (last + 1 - first))
        if time.monotonic() > told + _SECONDS_BETWEEN_NEWS:
            told = time.monotonic()
            logging.getLogger("coursemine").info(_("Read {share:.0%} of the log.", share=share))
        start = stop


def history(server: Server, course: int, before: int) -> pl.DataFrame:
    source = f"{_TABLE} WHERE courseid = {course} AND id < {before} AND {_IN_A_COURSE}"
    return server.bulk(_COLUMNS, source, parcel_by="id")


def module_names(server: Server, row_ids: Iterable[int]) -> dict[int, str]:
    """The names of deleted modules, which survive only in the log."""
    names = {}
    for module, other in server.rows(
        f"SELECT objectid, other FROM {_TABLE} WHERE id {among(row_ids)}"
    ):
        if (other or "").startswith("{"):
            with suppress(ValueError):
                names[module] = json.loads(other).get("name")
        elif found := _SERIALISED_NAME.search(other or ""):  # sites first installed before 3.7
            names[module] = found[1]
    return names


def _checksums(server: Server, last_id: int) -> dict[str, int]:
    rows = server.rows(
        f"SELECT {server.quotient('id', BLOCK)}, SUM(id) FROM {_TABLE} "
        f"WHERE id > {last_id - LOOK_BACK} AND id <= {last_id} GROUP BY 1"
    )
    return {str(block): int(total) for block, total in rows}
