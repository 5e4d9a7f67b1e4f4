"""The tables that SQL and exports show, as DuckDB views of the stored files.

They hold students only, with names in place of row numbers.
"""

import glob
import re
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from coursemine.course import schema
from coursemine.course.bare_numbers import LOCAL
from coursemine.course.build import DEFAULTS
from coursemine.course.model import CourseData
from coursemine.warehouse.storage import parquet
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.warehouse.storage.names import distinct_names
from coursemine.warehouse.storage.store import Store

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_COURSES = pl.Schema(
    {
        "course_id": pl.Int64(),
        "course": pl.String(),
        "source": pl.String(),
        "students": pl.Int64(),
        "short_name": pl.String(),
        "events": pl.Int64(),
        "created": schema.TIME,
        "first_event": schema.TIME,
        "last_event": schema.TIME,
        "timezone": pl.String(),
        "revision": pl.String(),
    }
)

# `stored.NAME` is a table of `course.schema` for all courses, and `step.NAME` is one of these.
# They are small and often joined, so they are worked out once.
_STEPS = {
    # A row number stands in where a file has no ids. Like a bare number, it holds in one course.
    "students": f"""
        SELECT course_id, course, person, role, active, coalesce(
            shared,
            if(pseudonym ~ 'row-.*|.*{LOCAL}', course_id || '-' || pseudonym, pseudonym)
        ) AS student
        FROM stored.people LEFT JOIN stored.shared USING (course_id, person)
        WHERE role IN {(*schema.STUDENT_ROLES, "stand_in")}""",
    "items": """
        SELECT i.* REPLACE (coalesce(chosen, pass_mark) AS pass_mark)
        FROM stored.items i LEFT JOIN stored.pass_marks USING (course_id, item)""",
}
_VIEWS = {
    "courses": "FROM stored.courses",
    "students": """
        SELECT course_id, course, student, coalesce(active, true) AS active
        FROM step.students WHERE role <> 'stand_in'""",
    "groups": """
        SELECT course_id, g.course, student, "group" AS group_name
        FROM stored.groups g JOIN step.students USING (course_id, person)""",
    "categories": """
        SELECT course_id, c.course, student, "column" AS category, value
        FROM stored.categories c JOIN step.students USING (course_id, person)""",
    "activities": """
        SELECT course_id, course, activity AS activity_id, name AS activity,
            kind, position, opens, state, section, due
        FROM stored.activities""",
    "events": """
        SELECT course_id, e.course, student, e.activity AS activity_id, name AS activity,
            -- Unlike CASE, a function runs once for each distinct word.
            regexp_replace(replace(action, 'team_', ''), '^(opened|worked)$', 'other') AS action,
            time, count
        FROM stored.events e
        JOIN step.students USING (course_id, person)
        LEFT JOIN stored.activities USING (course_id, activity)
        WHERE e.action NOT IN ('attempt_deleted', 'not_completed')""",
    "attempts": """
        SELECT course_id, a.course, student, a.activity AS activity_id, name AS activity,
            number, a.state, started, finished, score, maximum,
            coalesce(score >= pass_mark, passed) AS passed
        FROM stored.attempts a
        JOIN step.students USING (course_id, person)
        LEFT JOIN stored.activities USING (course_id, activity)
        LEFT JOIN (
            SELECT course_id, activity, first(pass_mark ORDER BY item) AS pass_mark
            FROM step.items GROUP BY ALL
        ) USING (course_id, activity)""",
    "extensions": """
        SELECT course_id, e.course, student, e.activity AS activity_id, name AS activity, e.due
        FROM stored.extensions e
        JOIN step.students USING (course_id, person)
        LEFT JOIN stored.activities USING (course_id, activity)""",
    "answers": """
        SELECT course_id, a.course, student, a.activity AS activity_id, t.name AS activity,
            attempt, slot AS number, a.question AS question_id,
            coalesce(q.name, q.text) AS question, credit, maximum, answered, response
        FROM stored.answers a
        JOIN step.students USING (course_id, person)
        LEFT JOIN stored.activities t USING (course_id, activity)
        LEFT JOIN stored.questions q USING (course_id, activity, question)""",
    "posts": """
        SELECT course_id, p.course, student, p.activity AS activity_id, name AS activity,
            thread, post, parent, time
        FROM stored.posts p
        JOIN step.students USING (course_id, person)
        LEFT JOIN stored.activities USING (course_id, activity)""",
    "items": """
        SELECT course_id, course, item AS item_id, name AS item, activity AS activity_id,
            kind, maximum, pass_mark
        FROM step.items""",
    "marks": """
        SELECT course_id, m.course, student, m.item AS item_id, name AS item, value AS mark, label,
            coalesce(value >= pass_mark, passed) AS passed
        FROM stored.marks m
        JOIN step.students USING (course_id, person)
        JOIN step.items USING (course_id, item)""",
}
NAMES = tuple(_VIEWS)

# A row's course follows from its file's name, so a condition on the course skips whole files.
# DuckDB would not skip by a cast that can fail.
_FILES = """
    SELECT TRY_CAST(parse_path(filename)[-2] AS BIGINT) AS course_id,
        getvariable('course_names')[course_id] AS course, *
    FROM read_parquet(
        getvariable('{table}'), schema = MAP {{{columns}}},
        hive_partitioning = false, explicit_cardinality = {rows}
    )"""
# A join holds in memory the side that seems smaller, and DuckDB would judge by the first file.
# These overstate the long tables so far that they stay the streamed side after any filter.
_ROWS_PER_FILE = {"events": 10**11, "answers": 10**9, "attempts": 10**8, "marks": 10**8}
_USUAL_ROWS = 100
_NO_FILES = "SELECT NULL::BIGINT AS course_id, NULL::VARCHAR AS course, {columns} LIMIT 0"
_TYPES = {
    pl.Boolean: "BOOLEAN",
    pl.Datetime: "TIMESTAMP_MS",
    pl.Enum: "VARCHAR",
    pl.Float64: "DOUBLE",
    pl.Int32: "INTEGER",
    pl.Int64: "BIGINT",
    pl.String: "VARCHAR",
    pl.UInt32: "UINTEGER",
}

_LASTING = ["email", "number", "login"]
_PERSON, _ALIAS = ["course_id", "person"], ["kind", "key"]


@dataclass(frozen=True)
class Tables:
    """The tables of `courses`. Names and pseudonyms are those that they have among `everything`."""

    store: Store
    courses: Sequence[StoredCourse]
    everything: Sequence[StoredCourse]
    # Gives each item's pass mark under a course's settings, from the course's outline.
    pass_marks: Callable[[CourseData], Mapping[int, float | None]]

    @classmethod
    def of(
        cls,
        store: Store,
        everything: Sequence[StoredCourse],
        pass_marks: Callable[[CourseData], Mapping[int, float | None]] = lambda _outline: {},
    ) -> "Tables":
        return cls(store, everything, everything, pass_marks)

    def only(self, ids: Container[int]) -> "Tables":
        return replace(self, courses=[course for course in self.courses if course.id in ids])

    def listed(self) -> pl.DataFrame:
        """The table `courses`, for which no file is opened."""
        names = distinct_names(self.everything)
        rows = [
            vars(c)
            | {"course_id": c.id, "course": names[c.id], "timezone": c.facts.get("timezone")}
            for c in self.courses
        ]
        return pl.DataFrame({name: [row[name] for row in rows] for name in _COURSES}, _COURSES)

    def files(self, wanted: Collection[str]) -> Iterator[tuple[str, Path]]:
        """Each file behind the wanted tables, verified, after the name of its stored table."""
        folder = self.store.home.courses
        for table in _stored_tables(wanted):
            for course in (course for course in self.courses if table in course.tables):
                parquet.verified(folder, course, table)
                yield table, parquet.path_of(folder, course.id, table, course.tables[table])

    def create(self, db: "DuckDBPyConnection", files: Sequence[tuple[str, Path]]) -> None:
        """Create every view. A stored table without any of these files is empty."""
        listed = self.listed()
        of_people = self.courses if any(table == "people" for table, _path in files) else ()
        shared = _shared_pseudonyms(self.store, of_people, self.everything)
        graded = {path.parent.name for table, path in files if table == "items"}
        chosen = pl.DataFrame(
            [
                (course.id, item, mark)
                for course in self.courses
                if course.settings.pass_marks and str(course.id) in graded
                for item, mark in self.pass_marks(self.store.outline(course)).items()
            ],
            {"course_id": pl.Int64, "item": schema.KEY, "chosen": pl.Float64},
            orient="row",
        )
        db.execute("CREATE SCHEMA stored; CREATE SCHEMA step")
        for name, rows in (("courses", listed), ("shared", shared), ("pass_marks", chosen)):
            # Given the frame itself, DuckDB would import pyarrow.
            db.from_arrow(rows.__arrow_c_stream__()).create(f"stored.{name}")
        names = dict(listed.select("course_id", "course").rows())
        by_id = [names.get(course_id, "") for course_id in range(1, max(names, default=1) + 1)]
        db.execute("SET VARIABLE course_names = ?", [by_id])
        for table in _stored_tables(NAMES):
            _create_stored(db, table, [path for own, path in files if own == table])
        for name, query in _STEPS.items():
            db.execute(f"CREATE TABLE step.{name} AS {query}")
        # An ordinary view could give a hidden row away, in its statistics or in an error's text.
        for name, query in _VIEWS.items():
            db.execute(f"CREATE SECURE VIEW {name} AS {query}")


def _stored_tables(wanted: Collection[str]) -> list[str]:
    """The stored tables that the wanted views read, directly or in a step."""
    views = " ".join(query for name, query in _VIEWS.items() if name in wanted)
    steps = " ".join(_STEPS[name] for name in re.findall(r"step\.(\w+)", views))
    read = re.findall(r"stored\.(\w+)", f"{views} {steps}")
    return [table for table in schema.TABLES if table in read]


def _create_stored(db: "DuckDBPyConnection", table: str, paths: Sequence[Path]) -> None:
    """Columns are as today's schema has them, whichever release wrote a file."""
    columns = schema.TABLES[table].items()
    types = {name: _TYPES[kind.base_type()] for name, kind in columns if not kind.is_nested()}
    if paths:
        db.execute(f'SET VARIABLE "{table}" = ?', [[glob.escape(str(path)) for path in paths]])
        entries = (_column(table, name, kind) for name, kind in types.items())
        rows = len(paths) * _ROWS_PER_FILE.get(table, _USUAL_ROWS)
        query = _FILES.format(table=table, columns=", ".join(entries), rows=rows)
    else:
        nulls = (f'NULL::{kind} AS "{name}"' for name, kind in types.items())
        query = _NO_FILES.format(columns=", ".join(nulls))
    db.execute(f"CREATE VIEW stored.{table} AS {query}")


def _column(table: str, name: str, kind: str) -> str:
    """An entry of `read_parquet`'s `schema`."""
    default = DEFAULTS.get(table, {}).get(name)
    value = "NULL" if default is None else f"'{default}'"
    return f"'{name}': {{name: '{name}', type: '{kind}', default_value: {value}}}"


def _shared_pseudonyms(
    store: Store, courses: Sequence[StoredCourse], everything: Sequence[StoredCourse]
) -> pl.DataFrame:
    """One pseudonym for someone whom one course knows by id, and another only by email.

    Returns `course_id`, `person` and `shared`, at least for the people of `courses` who need it.
    """
    aliases = store.stacked(courses, "aliases")
    without_id = aliases.join(aliases.filter(kind="id"), on=_PERSON, how="anti")
    if not without_id["kind"].is_in(_LASTING).any():
        return aliases.clear().select(*_PERSON, shared="key")  # no other course need be read
    return _best_aliases(aliases if courses == everything else store.stacked(everything, "aliases"))


def _best_aliases(aliases: pl.DataFrame) -> pl.DataFrame:
    # Kinds sort from the most lasting to the least, so each person's first alias is their best.
    best = (
        aliases.filter(pl.col("kind").is_in(["id", *_LASTING]))
        .sort(_ALIAS)
        .unique(_PERSON, keep="first")
        .select(*_PERSON, rank="kind", shared="key")
    )
    held = aliases.filter(pl.col("kind").is_in(_LASTING)).join(best, on=_PERSON)
    # An alias leads to the best that any of its holders has, unless two are equally good.
    leads = (
        held.filter(pl.col("rank") == pl.col("rank").min().over(_ALIAS))
        .select(*_ALIAS, "rank", "shared")
        .unique()
        .unique(_ALIAS, keep="none")
    )
    holders_in_course = pl.col("person").n_unique().over("course_id", *_ALIAS)
    return (
        held.filter(pl.col("rank") != "id", holders_in_course == 1)
        .select(*_PERSON, *_ALIAS)
        .join(leads, on=_ALIAS)
        .sort("rank", "shared")
        .unique(_PERSON, keep="first")
        .select(*_PERSON, "shared")
    )
