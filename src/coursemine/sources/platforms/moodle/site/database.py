"""Moodle's database, 3.9 to 5.x: what has changed in it since the last sync."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from zoneinfo import available_timezones

import polars as pl

from coursemine import meter
from coursemine.errors import InputError, SettingError
from coursemine.language import Note, _, later
from coursemine.sources.platforms.moodle.site import log_table, queries, records
from coursemine.sources.platforms.moodle.site.log_table import Bookmark, Extent, Harvest
from coursemine.sources.platforms.moodle.site.records import ODD_DATA, Fail, Records, Wanted
from coursemine.sources.platforms.moodle.site.server import Server

COURSES_AT_ONCE = 50
# About 400 MB. With more, the courses are brought up to date in several rounds.
EVENTS_AT_ONCE = 16_000_000
# A changed course takes about as long as so many rows of the log.
_AS_ROWS = 15_000

_PURGED = later(
    "Moodle had already deleted the oldest part of this course's log, so use is undercounted."
)


@dataclass
class Progress:
    """What one sync hands to the next."""

    bookmark: Bookmark = field(default_factory=Bookmark)
    # The courses whose log has been read, each with a fingerprint of its other tables.
    courses: dict[str, str] = field(default_factory=dict)
    # Those of them that were not kept. If one comes back to life, its whole log is read again.
    dropped: set[str] = field(default_factory=set)


class _Course(NamedTuple):
    id: int
    name: str
    short_name: str
    created: int


class Database:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._require_tables()
        names = "'timezone', 'forcetimezone', 'gradebookroles'"
        self._config = dict(
            server.rows(f"SELECT name, value FROM {{config}} WHERE name IN ({names})")
        )

    def timezone(self) -> str:
        known = available_timezones()
        zones = (str(self._config.get(name)) for name in ("forcetimezone", "timezone"))
        if not (zone := next((zone for zone in zones if zone in known), None)):
            problem = _(
                "Moodle's settings name no time zone.\n"
                "Give one, as in {setting.timezone:Europe/Berlin}."
            )
            raise SettingError(problem)
        return zone

    def survey(self) -> tuple[pl.DataFrame, list[tuple[int, str]]]:
        """Everyone who is enrolled anywhere, and the id and name of each course."""
        enrolled = self._server.rows("SELECT DISTINCT userid FROM {user_enrolments}")
        courses = [(course.id, course.name) for course in self._courses()]
        return queries.users(self._server, [user for (user,) in enrolled]), courses

    def members(self, course: int) -> pl.DataFrame:
        """Everyone who is enrolled in one course."""
        enrolled = self._server.rows(
            "SELECT DISTINCT t.userid FROM {user_enrolments} t JOIN {enrol} e ON e.id = t.enrolid "
            f"WHERE e.courseid = {course:d}"
        )
        return queries.users(self._server, [user for (user,) in enrolled])

    def changes(self, progress: Progress, wanted: Wanted, fail: Fail) -> Iterator[Records]:
        """Each course that has changed, with the new part of its log. `progress` moves along."""
        extent = log_table.measure(self._server, progress.bookmark)
        courses = {one.id: one for one in self._courses() if wanted(one.id, one.short_name)}
        return _Reading(
            self._server, courses, self._student_roles(), extent, progress, fail
        ).changes()

    def _courses(self) -> list[_Course]:
        query = "SELECT id, fullname, shortname, timecreated FROM {course} WHERE category <> 0"
        return list(map(_Course._make, self._server.rows(query)))

    def _student_roles(self) -> list[int]:
        """Roles modelled on the student's, and those made from scratch that the gradebook lists."""
        graded = re.findall(r"\d+", self._config.get("gradebookroles") or "")
        roles = self._server.rows("SELECT id, archetype FROM {role}")
        return [
            role for role, kind in roles if kind == "student" or (not kind and str(role) in graded)
        ]

    def _require_tables(self) -> None:
        server = self._server
        missing = [server.prefix + t for t in queries.REQUIRED_TABLES if not server.columns(t)]
        if not missing:
            return
        prefixes = [
            t.removesuffix("course_modules") for t in server.tables if t.endswith("course_modules")
        ]
        if prefixes and server.prefix not in prefixes:
            problem = _(
                "Moodle's tables do not start with “{prefix}” here.\n"
                "Give {setting.prefix:{found}}.",
                prefix=server.prefix,
                found=min(prefixes, key=len),
            )
        else:
            problem = _(
                "These tables are missing, or the account may not SELECT from them: {tables}.",
                tables=", ".join(missing),
            )
        raise InputError(problem)


class _Reading:
    """One pass over the log, and over the other tables of the wanted courses."""

    def __init__(
        self,
        server: Server,
        courses: dict[int, _Course],
        student_roles: list[int],
        extent: Extent,
        progress: Progress,
        fail: Fail,
    ) -> None:
        self._server, self._courses, self._student_roles = server, courses, student_roles
        new = [course for course in courses if str(course) not in progress.courses]
        if len(new) > COURSES_AT_ONCE:  # one pass over the log is cheaper than a query for each
            is_new = extent.is_new | pl.col("course").is_in(new)
            extent = replace(extent, start=max(extent.first_id, 1), is_new=is_new)
        self._extent, self._progress, self._fail = extent, progress, fail
        self._new = {*new, *map(int, progress.dropped)}
        self._harvest, self._users = Harvest(), records.table("users", [])

    def changes(self) -> Iterator[Records]:
        extent, progress = self._extent, self._progress
        new_rows = max(extent.bookmark.last_id - extent.start, 0)
        parts = [(self._log(), new_rows), (self._every_course(), _AS_ROWS * len(self._courses))]
        for part, _rows in meter.each(parts, lambda part: part[1]):
            yield from part
        progress.bookmark = extent.bookmark
        progress.courses = {str(course): progress.courses[str(course)] for course in self._courses}

    def _log(self) -> Iterator[Records]:
        """Read the log. Courses come only when it no longer fits into memory."""
        extent, harvest = self._extent, self._harvest
        for rows in log_table.parcels(self._server, extent.start, extent.bookmark.last_id):
            harvest.add(rows.filter(pl.col("course").is_in(list(self._courses))), extent.is_new)
            if harvest.size >= EVENTS_AT_ONCE:
                yield from self._changed(sorted(harvest.touched))
                harvest.start_over()

    def _every_course(self) -> Iterator[Records]:
        for done, course in enumerate(self._changed(sorted(self._courses)), 1):
            yield course
            meter.reached(done / len(self._courses))

    def _changed(self, courses: list[int]) -> Iterator[Records]:
        progress, harvest = self._progress, self._harvest
        for start in range(0, len(courses), COURSES_AT_ONCE):
            batch = courses[start : start + COURSES_AT_ONCE]
            try:
                tables = self._tables(batch)
            except ODD_DATA:
                if not (batch := list(filter(self._is_readable, batch))):
                    continue
                tables = self._tables(batch)
            tables["users"] = self._users_of([tables["enrolments"], tables["roles"]])
            prints = self._fingerprints(batch, tables)
            differing = {c for c in batch if prints[c] != progress.courses.get(str(c))}
            changed = [course for course in batch if course in differing | harvest.touched]
            progress.courses |= {str(course): prints[course] for course in changed}
            self._add_history(self._new.intersection(changed))
            if changed:
                tables["log"] = harvest.of(changed)
                for found in self._records(changed, tables):
                    # Answers are many, and stay stored while only the log grows.
                    is_stored = found.id not in differing | self._new
                    yield found if is_stored else self._with_answers(found)

    def _with_answers(self, course: Records) -> Records:
        answers = queries.answers(self._server, course["attempts"])
        return replace(course, tables={**course.tables, **answers})

    def _tables(self, courses: list[int]) -> dict[str, pl.DataFrame]:
        return queries.Batch(self._server, courses, int(time.time())).read(self._student_roles)

    def _is_readable(self, course: int) -> bool:
        try:
            self._tables([course])
        except ODD_DATA as error:
            self._fail(str(course), records.title(self._courses[course].name), error)
            self._progress.courses[str(course)] = ""
            return False
        return True

    def _add_history(self, courses: set[int]) -> None:
        """Read the older log of courses that earlier syncs did not keep."""
        for course in courses if self._extent.start > self._extent.first_id else ():
            self._harvest.add(
                log_table.history(self._server, course, self._extent.start), is_new=False
            )

    def _records(self, courses: list[int], tables: dict[str, pl.DataFrame]) -> Iterator[Records]:
        tables["users"] = self._users_of([t for t in tables.values() if "user" in t.columns])
        tables["modules"] = pl.concat([tables["modules"], self._deleted_modules(tables)])
        parts = {
            name: table.partition_by("course", as_dict=True, include_key=False)
            for name, table in tables.items()
        }
        for course in courses:
            own = {name: part.pop((course,)) for name, part in parts.items() if (course,) in part}
            _id, name, short_name, created = self._courses[course]
            purged = course in self._new and 0 < created < (self._extent.first_time or 0) - 86_400
            yield Records(
                id=course,
                name=name,
                short_name=short_name,
                created=created,
                # Downloads are dated by the log too, and a restored copy is as old as its log.
                as_of=min(self._extent.last_time or int(time.time()), int(time.time())),
                log=own.pop("log", None),
                tables=own,
                tells=[*Records.tells, *["posted"] * queries.has_posts(self._server)],
                notes=[Note(_PURGED)] if purged else [],
            )

    def _deleted_modules(self, tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
        used = tables["log"].select("course", "module").unique().drop_nulls().cast(records.ID)
        gone = (
            used.join(tables["modules"], on=["course", "module"], how="anti").sort("module").rows()
        )
        naming = [
            self._harvest.named_in[module]
            for _course, module in gone
            if module in self._harvest.named_in
        ]
        names = log_table.module_names(self._server, naming)
        rows = [
            {"course": c, "module": m, "type": self._harvest.types.get(m), "name": names.get(m)}
            | {"state": "deleted", "tracked": False, "needs_pass": False}
            for c, m in gone
        ]
        return pl.DataFrame(rows, schema=tables["modules"].schema)

    def _users_of(self, tables: list[pl.DataFrame]) -> pl.DataFrame:
        pairs = pl.concat(
            t.select("course", "user").unique().drop_nulls().cast(records.ID) for t in tables
        ).unique()
        missing = pairs.select("user").unique().join(self._users, on="user", how="anti")["user"]
        self._users = pl.concat([self._users, queries.users(self._server, missing.to_list())])
        return pairs.join(self._users, on="user")

    def _fingerprints(self, courses: list[int], tables: dict[str, pl.DataFrame]) -> dict[int, str]:
        """A hash of each course's tables, which shows whether it has changed.

        Another release of Polars may hash differently, which costs one slower sync.
        """
        sums: dict[int, list[Any]] = defaultdict(list)
        for name, table in tables.items():
            hashes = table.select("course").with_columns(hash=table.hash_rows() // 2**24)
            for course, total in hashes.group_by("course").sum().iter_rows():
                sums[course].append((name, total))
        described = pl.Series([repr((tuple(self._courses[c]), sums[c])) for c in courses])
        return dict(zip(courses, described.hash().cast(pl.String), strict=True))
