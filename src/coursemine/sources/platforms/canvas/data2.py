"""The tables of Canvas Data 2: snapshots, with any later changes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from coursemine.course.model import CourseData
from coursemine.errors import InputError
from coursemine.language import Note, _, later
from coursemine.sources.assembly import tally
from coursemine.sources.assembly.related import Related, Shape, events, key, looked_up, with_traces
from coursemine.sources.assembly.tally import telling
from coursemine.sources.formats.table import Table
from coursemine.sources.options import ReadOptions


def _shape(kind: str, signs: str, own: str, keys: Mapping[str, str], **more: Any) -> Shape:
    texts = {"state": "workflow_state", "change": "meta.action", "version": "meta.ts"}
    texts |= more.pop("texts", {})
    return Shape(kind, f"id {signs}", {own: "id", **keys}, texts, unique=(own,), **more)


_COURSES = _shape(
    later("Canvas courses"), "course_code enrollment_term_id", "course", {}, texts={"name": "name"}
)
_SECTIONS = _shape(
    later("Canvas course_sections"),
    "name course_id default_section|accepting_enrollments|restrict_enrollments_to_section_dates",
    "section",
    {"section_course": "course_id"},
    texts={"group": "name"},
)
_USERS = _shape(
    later("Canvas users"), "sortable_name workflow_state", "person", {}, texts={"name": "name"}
)
_ENROLMENTS = _shape(
    later("Canvas enrollments"),
    "type user_id course_section_id",
    "enrolment",
    {"person": "user_id", "course": "course_id", "section": "course_section_id"},
    texts={"type": "type"},
)
_ASSIGNMENTS = _shape(
    later("Canvas assignments"),
    "title context_id submission_types|grading_type",
    "item",
    {"course": "context_id"},
    texts={"name": "title", "types": "submission_types", "grading": "grading_type"},
    numbers={"maximum": "points_possible"},
    times={"opens": "unlock_at", "due": "due_at"},
)
_QUIZZES = _shape(
    later("Canvas quizzes"),
    "title context_id quiz_type",
    "quiz",
    {"course": "context_id", "item": "assignment_id"},
    texts={"name": "title"},
    numbers={"maximum": "points_possible"},
    times={"opens": "unlock_at", "due": "due_at"},
)
_ATTEMPTS = _shape(
    later("Canvas quiz_submissions"),
    "quiz_id user_id workflow_state score|kept_score|started_at",
    "attempt",
    {"quiz": "quiz_id", "person": "user_id"},
    numbers={"number": "attempt", "score": "score", "value": "kept_score"}
    | {"maximum": "quiz_points_possible"},
    times={"time": "started_at", "finished": "finished_at"},
    flags={"preview": "was_preview"},
)
_SUBMISSIONS = _shape(
    later("Canvas submissions"),
    "assignment_id user_id workflow_state score|submitted_at",
    "submission",
    {"item": "assignment_id", "person": "user_id"},
    numbers={"value": "score"},
    times={"time": "submitted_at", "due": "cached_due_date"},
    flags={"excused": "excused"},
)
_SHAPES = (
    *(_ATTEMPTS, _SUBMISSIONS, _QUIZZES, _ASSIGNMENTS),
    *(_ENROLMENTS, _USERS, _SECTIONS, _COURSES),
)

_ROLES = {"StudentEnrollment": "student", "ObserverEnrollment": "guest"}
_AS_DOWNLOADED = re.compile(r"(downloads/)?(job_[^/]*/)?part-[^/]*")
_STATE = pl.col("state").fill_null("")
_IS_DELETED = ((_STATE == "deleted") | (pl.col("change") == "D"), tally.DELETED)
_IS_UNKNOWN = (pl.col("course").is_null(), tally.UNKNOWN_ACTIVITY)
_LATEST_ONLY = later(
    "Canvas Data 2 keeps only a student's latest attempt at a quiz. "
    "First tries are not shown for a quiz that someone tried again."
)


def recognises(table: Table) -> bool:
    return table.has("key.id") or any(shape.fits(table) for shape in _SHAPES)


def read(tables: Sequence[Table], options: ReadOptions) -> Iterator[CourseData]:
    deletions = {table: _named_shape(table) for table in tables if _only_deletes(table)}
    related = Related("Canvas Data 2", _SHAPES, tables, options, deletions)
    related.need(_ATTEMPTS, _QUIZZES)
    related.need(_SUBMISSIONS, _ASSIGNMENTS)
    courses, users, assignments, quizzes = (
        related.used(shape, related.rows(shape), _IS_DELETED)
        for shape in (_COURSES, _USERS, _ASSIGNMENTS, _QUIZZES)
    )
    quizzes = quizzes.with_columns(activity=key(pl.lit("quiz"), "quiz"))
    enrolled, groups = _enrolled(related)
    attempts = _attempts(related, quizzes)
    items = _items(related, assignments, quizzes)
    submissions = looked_up(related.rows(_SUBMISSIONS), items, "item", "course", "activity", "own")
    submissions = related.used(_SUBMISSIONS, submissions, _IS_DELETED, _IS_UNKNOWN)
    handed_in = submissions.filter(pl.col("own") & pl.col("time").is_not_null())
    marks = _marks(submissions, attempts)
    activities = [_quiz_activities(related, quizzes, attempts), _assignment_activities(items)]
    dated, extensions = _due_dates(
        pl.concat(activities, how="diagonal_relaxed"), submissions, enrolled
    )
    parts = {
        "people": looked_up(
            with_traces(enrolled, attempts, handed_in, marks), users, "person", "name"
        ),
        "groups": groups,
        "activities": dated,
        "extensions": extensions,
        "events": pl.concat(
            [events(attempts, "attempted", "started"), events(handed_in, "submitted")]
        ),
        "attempts": attempts,
        "items": items.filter(related.has(_SUBMISSIONS) | pl.col("activity").is_not_null()),
        "marks": marks,
    }
    return related.parts(
        parts,
        dict(courses.select("course", "name").drop_nulls().rows()),
        timezone=options.timezone or "UTC",
        has_roster=not enrolled.is_empty(),
    )


def _due_dates(
    activities: pl.DataFrame, submissions: pl.DataFrame, enrolled: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The activities, and the due dates of students who have another or none.

    Canvas keeps a submission with its own due date for everyone to whom the work is assigned.
    Without those dates overrides are not known, so the activity's own date is left out too.
    """
    on = ["course", "activity"]
    told = pl.col("activity").is_in(submissions.drop_nulls("due")["activity"].implode())
    own = submissions.select(*on, "person", due=pl.when(~pl.col("excused")).then("due"))
    extensions = (
        activities.filter(told)
        .select(*on, usual="due")
        .join(enrolled.filter(role="student").select("course", "person"), on="course")
        .join(own.unique([*on, "person"], keep="last"), on=[*on, "person"], how="left")
        .filter(pl.col("due").ne_missing(pl.col("usual")))
    )
    return activities.with_columns(pl.when(told).then("due")), extensions


def _only_deletes(table: Table) -> bool:
    """Whether the table holds nothing but deletions.

    A deleted record has a key and no value, so a file of them has no sign of its table.
    """
    return table.has("meta.action") and not any(h.startswith("value") for h in table.header)


def _named_shape(table: Table) -> Shape | None:
    """The table's shape by the name of its file or folder. None if it is not needed."""
    named = re.findall(r"[a-z]+(?:_[a-z]+)*", table.file.lower())
    for shape in _SHAPES:
        pattern = rf"(canvas_)?{shape.kind.split()[-1]}(_(incr\w*|changes|delta|delet\w+|part))*"
        if any(re.fullmatch(pattern, name) for name in named):
            return shape
    if not _AS_DOWNLOADED.fullmatch(table.file):
        return None
    problem = _(
        "This file only deletes records, and does not say of which table. Put the table's name, "
        "such as quiz_submissions, in the name of the file or its folder."
    )
    raise InputError(problem, file=table.file)


def _enrolled(related: Related) -> tuple[pl.DataFrame, pl.DataFrame]:
    sections = related.used(_SECTIONS, related.rows(_SECTIONS), _IS_DELETED)
    rows = looked_up(related.rows(_ENROLMENTS), sections, "section", "section_course", "group")
    rows = rows.with_columns(course=pl.coalesce("course", "section_course"))
    rows = related.used(_ENROLMENTS, rows, _IS_DELETED)
    role = pl.col("type").replace_strict(_ROLES, default="staff", return_dtype=pl.String)
    is_student = role == "student"
    people = rows.group_by("course", "person", maintain_order=True).agg(
        role=pl.when(is_student.any()).then(pl.lit("student")).otherwise(role.max()),
        # When a course is concluded, all its enrolments become `completed`.
        active=_STATE.is_in(["active", "completed"]).any(),
    )
    return people, rows.filter(is_student).select("course", "person", "group").drop_nulls().unique()


def _attempts(related: Related, quizzes: pl.DataFrame) -> pl.DataFrame:
    rows = looked_up(related.rows(_ATTEMPTS), quizzes, "quiz", "course", "activity", "item")
    # A row is also made when a teacher only grants extra time.
    no_attempt = pl.col("preview") | _STATE.is_in(["preview", "settings_only"])
    rows = related.used(_ATTEMPTS, rows, _IS_DELETED, _IS_UNKNOWN, (no_attempt, tally.NO_USE))
    return rows.rename({"time": "started"}).with_columns(
        item=pl.coalesce("item", "activity"),
        number=pl.col("number").cast(pl.UInt32, strict=False).fill_null(1),
        score=pl.when(_STATE == "complete").then("score"),
        state=pl.when(_STATE == "untaken").then(pl.lit("open")).otherwise(pl.lit("finished")),
    )


def _quiz_activities(
    related: Related, quizzes: pl.DataFrame, attempts: pl.DataFrame
) -> pl.DataFrame:
    retried = attempts.filter(pl.col("number").min().over("activity", "person") > 1)["activity"]
    if not retried.is_empty():
        related.notes.append(Note(_LATEST_ONLY))
    is_retried = pl.col("activity").is_in(retried.unique().implode())
    tells = (
        pl.when(is_retried).then(telling("attempted")).otherwise(telling("attempted", "first_try"))
    )
    return _activities(quizzes.filter(related.has(_ATTEMPTS)), "quiz", tells)


def _assignment_activities(items: pl.DataFrame) -> pl.DataFrame:
    return _activities(items.filter("own"), "assignment", telling("submitted"))


def _activities(rows: pl.DataFrame, kind: str, tells: pl.Expr) -> pl.DataFrame:
    is_hidden = _STATE.is_in(["unpublished", "created"])
    return rows.select(
        "course",
        "activity",
        "name",
        "opens",
        "due",
        tells,
        lms_id=pl.col("activity").cast(pl.String),
        kind=pl.lit(kind),
        state=pl.when(is_hidden).then(pl.lit("hidden")).otherwise(pl.lit("visible")),
    )


def _items(related: Related, assignments: pl.DataFrame, quizzes: pl.DataFrame) -> pl.DataFrame:
    """The graded items.

    `own` marks an assignment that is an activity itself, rather than a quiz's grade.
    """
    quizzes = quizzes.filter(related.has(_ATTEMPTS))
    quizzes = quizzes.with_columns(item=pl.coalesce("item", "activity"), own=False)
    others = assignments.join(quizzes, on="item", how="anti", maintain_order="left")
    is_online = ~pl.col("types").fill_null("").str.contains("none|on_paper|not_graded")
    own = is_online & related.has(_SUBMISSIONS)
    others = others.with_columns(
        own=own, activity=pl.when(own).then(key(pl.lit("assignment"), "item"))
    )
    return pl.concat([quizzes, others], how="diagonal").with_columns(
        lms_id=pl.col("item").cast(pl.String),
        kind=pl.when(pl.col("activity").is_null())
        .then(pl.lit("manual"))
        .otherwise(pl.lit("activity")),
    )


def _marks(submissions: pl.DataFrame, attempts: pl.DataFrame) -> pl.DataFrame:
    """The marks. The gradebook's own mark wins over the score that a quiz kept."""
    kept = attempts.sort("number").with_columns(excused=False)
    columns = ["course", "person", "item", "value", "excused"]
    marks = pl.concat([kept.select(columns), submissions.select(columns)])
    marks = marks.filter(pl.col("value").is_not_null() | pl.col("excused"))
    return marks.unique(["person", "item"], keep="last", maintain_order=True).filter(
        ~pl.col("excused")
    )
