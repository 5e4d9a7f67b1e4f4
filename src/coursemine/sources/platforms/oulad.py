"""The tables of the Open University Learning Analytics Dataset. Each presentation is a course."""

from collections.abc import Iterator, Sequence

import polars as pl

from coursemine.course.model import CourseData
from coursemine.course.schema import DAY_ZERO, TIME
from coursemine.language import Note, later
from coursemine.sources.assembly import tally
from coursemine.sources.assembly.related import (
    KEY,
    Related,
    Shape,
    events,
    key,
    looked_up,
    with_traces,
)
from coursemine.sources.assembly.tally import telling
from coursemine.sources.formats.table import Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.values.marks import verdict

_COURSE = {"module": "code_module", "presentation": "code_presentation"}
_STUDENT = _COURSE | {"person": "id_student"}
_CATEGORIES = "gender region highest_education imd_band age_band num_of_prev_attempts disability"

_COURSES = Shape(later("OULAD courses"), "code_module module_presentation_length", _COURSE)
_STUDENTS = Shape(
    later("OULAD studentInfo"),
    "code_module id_student final_result",
    _STUDENT,
    {name: name for name in (*_CATEGORIES.split(), "final_result")},
    unique=tuple(_STUDENT),
)
_REGISTRATIONS = Shape(
    later("OULAD studentRegistration"),
    "code_module id_student date_registration",
    _STUDENT,
    numbers={"since": "date_registration", "withdrew": "date_unregistration"},
)
_SITES = Shape(
    later("OULAD vle"),
    "code_module id_site activity_type",
    _COURSE | {"activity": "id_site"},
    {"type": "activity_type"},
    {"week": "week_from"},
    unique=("activity",),
)
_CLICKS = Shape(
    later("OULAD studentVle"),
    "code_module id_student id_site sum_click",
    _STUDENT | {"activity": "id_site"},
    numbers={"day": "date", "count": "sum_click"},
)
_ASSESSMENTS = Shape(
    later("OULAD assessments"),
    "code_module id_assessment assessment_type",
    _COURSE | {"assessment": "id_assessment"},
    {"type": "assessment_type"},
    {"due": "date"},
    unique=("assessment",),
)
_RESULTS = Shape(
    later("OULAD studentAssessment"),
    "id_assessment id_student date_submitted",
    {"assessment": "id_assessment", "person": "id_student"},
    numbers={"day": "date_submitted", "value": "score"},
    flags={"banked": "is_banked"},
    unique=("assessment", "person"),
)
_SHAPES = (_CLICKS, _STUDENTS, _REGISTRATIONS, _RESULTS, _ASSESSMENTS, _SITES, _COURSES)

_KINDS = {
    "resource": "file",
    "url": "link",
    "forumng": "forum",
    "ouwiki": "wiki",
    "questionnaire": "survey",
    **dict.fromkeys(("quiz", "externalquiz"), "quiz"),
    **dict.fromkeys(("oucollaborate", "ouelluminate"), "meeting"),
    **dict.fromkeys(("oucontent", "page", "subpage", "homepage", "dualpane"), "page"),
    **{kind: kind for kind in ("glossary", "folder")},
}
_PASS_MARK = 40
_FINAL = "final_result"
_WITHDRAWN = later(
    "Students who withdrew are counted, but neither passed nor failed.\n"
    "To look at them, give {setting.where:final_result=Withdrawn}; to leave them out, "
    "{setting.where:marked:final_result}."
)


def recognises(table: Table) -> bool:
    return any(shape.fits(table) for shape in _SHAPES)


def read(tables: Sequence[Table], options: ReadOptions) -> Iterator[CourseData]:
    related = Related("OULAD", _SHAPES, tables, options)
    related.need(_RESULTS, _ASSESSMENTS)

    def used(shape: Shape) -> pl.DataFrame:
        rows = related.rows(shape)
        if "day" in rows:
            rows = rows.with_columns(time=_time(pl.col("day")))
        if shape is _RESULTS:
            rows = looked_up(rows, assessments, "assessment", "course", "activity")
            return related.used(shape, rows, (pl.col("course").is_null(), tally.UNKNOWN_ACTIVITY))
        return related.used(shape, _with_course(rows))

    assessments = _assessments(used(_ASSESSMENTS))
    students, clicks, results = used(_STUDENTS), used(_CLICKS), used(_RESULTS)
    registered = used(_REGISTRATIONS)
    listed = pl.concat(rows.select("course", "person") for rows in (students, registered))
    enrolled = listed.unique(maintain_order=True).with_columns(role=pl.lit("student"))
    used(_COURSES)
    handed_in = assessments.join(results, on="activity", how="semi", maintain_order="left")
    sites = _sites(used(_SITES), clicks)
    if (students[_FINAL] == "Withdrawn").any():
        related.notes.append(Note(_WITHDRAWN))
    parts = {
        "people": _with_dates(with_traces(enrolled, clicks, results), registered),
        "categories": _categories(students),
        "activities": pl.concat([sites, handed_in], how="diagonal_relaxed"),
        # A banked result was earned in an earlier presentation.
        "events": pl.concat(
            [events(clicks, "viewed"), events(results.filter(~pl.col("banked")), "submitted")]
        ),
        "extensions": results.filter("banked").select("course", "person", "activity"),
        **_marks(students, assessments, results),
    }
    return related.parts(parts, {}, day_numbers=True, has_roster=not enrolled.is_empty())


def _with_course(rows: pl.DataFrame) -> pl.DataFrame:
    courses = rows.select(*_COURSE).unique()
    courses = courses.with_columns(course=key(pl.col(*_COURSE).cast(pl.String).str.to_uppercase()))
    return rows.join(courses, on=list(_COURSE), how="left", maintain_order="left").drop(*_COURSE)


def _time(days: pl.Expr) -> pl.Expr:
    plausible = pl.when(days.abs() < 10_000).then(days.cast(pl.Int64, strict=False))
    return (pl.lit(DAY_ZERO) + pl.duration(days=plausible)).cast(TIME)


def _with_dates(people: pl.DataFrame, registered: pl.DataFrame) -> pl.DataFrame:
    on = ["course", "person"]
    dates = registered.group_by(on).agg(
        since=_time(pl.min("since")), withdrew=_time(pl.max("withdrew"))
    )
    return people.join(dates, on=on, how="left", maintain_order="left")


def _sites(listed: pl.DataFrame, clicks: pl.DataFrame) -> pl.DataFrame:
    """The sites as activities. They have no names, so each is called by its type and number."""
    on = ["course", "activity"]
    every = pl.concat([listed.select(on), clicks.select(on).unique()]).unique()
    every = every.filter(pl.col("course").is_in(clicks["course"].unique().implode()))
    sites = looked_up(every, listed, "activity", "type", "week")
    return sites.select(
        *on,
        telling("viewed"),
        lms_id=pl.col("activity").cast(pl.String),
        name=pl.format("{} {}", pl.col("type").fill_null("site"), "activity"),
        kind=pl.col("type").replace_strict(_KINDS, default="activity", return_dtype=pl.String),
        opens=_time((pl.col("week") - 1) * 7),
        guessed=True,
    ).sort("lms_id")


def _assessments(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sort("due", pl.col("assessment").cast(pl.String), nulls_last=True).select(
        "course",
        "assessment",
        telling("submitted"),
        activity=key(pl.lit("assessment"), "assessment"),
        lms_id=pl.format("assessment {}", "assessment"),
        name=pl.format("{} {}", "type", "assessment"),
        kind=pl.lit("assignment"),
        position=pl.int_range(pl.len()),
        due=_time(pl.col("due") + 1) - pl.duration(milliseconds=1),
    )


def _categories(students: pl.DataFrame) -> pl.DataFrame:
    on = [*_CATEGORIES.split(), _FINAL]
    return students.unpivot(on, index=["course", "person"], variable_name="column").drop_nulls()


def _marks(
    students: pl.DataFrame, assessments: pl.DataFrame, results: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    is_activity = pl.col("activity").is_in(results["activity"].unique().implode())
    items = assessments.select(
        "course",
        "name",
        "lms_id",
        item="activity",
        activity=pl.when(is_activity).then("activity"),
        kind=pl.when(is_activity).then(pl.lit("activity")).otherwise(pl.lit("manual")),
        maximum=100,
        pass_mark=_PASS_MARK,
    )
    final = pl.lit(_FINAL, KEY).alias("item")
    outcomes = students.select("course", "person", final, label=_FINAL)
    outcomes = outcomes.with_columns(passed=verdict(pl.col("label"))).drop_nulls("passed")
    totals = students.select("course").unique()
    totals = totals.with_columns(final, name=pl.lit(_FINAL), kind=pl.lit("total"))
    scores = results.select("course", "person", "value", "time", item="activity")
    return {
        "items": pl.concat([items, totals], how="diagonal"),
        "marks": pl.concat([scores.drop_nulls("value"), outcomes], how="diagonal"),
    }
