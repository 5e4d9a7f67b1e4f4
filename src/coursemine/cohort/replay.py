"""A course as it was known at an earlier moment."""

from dataclasses import replace
from datetime import datetime, time

import polars as pl

from coursemine.cohort.records import Mask, Records
from coursemine.course.build import conform
from coursemine.course.model import CourseData

_WHOSE = ["person", "activity"]


def known_at(data: CourseData, moment: datetime, *, undated_marks: bool = False) -> CourseData:
    """The course without anything from after the moment. People keep their numbers.

    A gradebook does not say when a mark was given, so its marks are left out. With
    `undated_marks` they stay, unless their work was handed in later.
    """
    so_far = pl.col("time") <= moment
    events = data.events.filter(so_far)
    attempts = _attempts(data.attempts, moment)
    marks = [data.marks.filter(so_far), _best_attempts(attempts, data.items)]
    if undated_marks:
        marks.insert(0, _undated_marks(data, moment))
    return replace(
        data,
        people=_people(data, moment, pl.concat([events["person"], attempts["person"]])),
        activities=_activities(data.activities, events),
        events=events,
        attempts=attempts,
        marks=pl.concat(marks).unique(["person", "item"], keep="first"),
        posts=data.posts.filter(so_far),
        answers=data.answers.clear(),
        as_of=moment,
    )


def enrolments(data: CourseData) -> pl.DataFrame:
    """When students were enrolled, where a file says so: person and since."""
    # A teacher's correction of a role is dated centuries ahead, and is no enrolment.
    said = _claims(data).filter(
        pl.col("since").dt.year() < datetime.now().year + 100, role="student"
    )
    return said.group_by("person").agg(pl.min("since")).drop_nulls()


def withdrawn(records: Records, moment: datetime) -> Mask:
    """Who had withdrawn before the moment's day."""
    gone = pl.col("withdrew") < datetime.combine(moment, time())
    return records.among(_claims(records.data).filter(gone)["person"])


def _claims(data: CourseData) -> pl.DataFrame:
    """What each file said of each person. A course from one file has it in `people`."""
    return data.claims if data.claims.height else data.people


def _people(data: CourseData, moment: datetime, seen: pl.Series) -> pl.DataFrame:
    """The people with the roles of that time. Whoever was not known yet is a visitor."""
    person, role, since = pl.col("person"), pl.col("role"), pl.col("since")
    claims = _claims(data)
    if data.claims.height:
        listed = claims.filter(~pl.col("logged") | (pl.col("basis") != "trace"))["person"]
    else:
        logged = person.is_in(data.events["person"].unique().implode())
        listed = claims.filter((role == "student") | ~logged | data.has_roster)["person"]
    joined_later = enrolments(data).filter(since > moment)["person"]
    left_later = claims.filter(role == "former", since > moment)["person"]
    was_seen = person.is_in(seen.unique().implode())
    was_listed = person.is_in(listed.implode()) & ~person.is_in(joined_later.implode())
    then = (
        pl.when(role.is_in(["student", "presumed"]) & ~was_seen & ~was_listed)
        .then(pl.lit("visitor"))
        .when((role == "former") & was_seen & person.is_in(left_later.implode()))
        .then(pl.lit("presumed"))
        .otherwise(role)
    )
    return data.people.with_columns(role=then.cast(data.people.schema["role"]))


def _activities(activities: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """The activities without what a later time told of them."""
    tells = pl.col("tells")
    # As for a log that ends here: only a first submission shows that it holds them.
    if not (events["action"] == "submitted").any():
        tells = tells.list.filter(pl.element() != "submitted")
    return activities.with_columns(tells, state=pl.lit(None, activities.schema["state"]))


def _attempts(attempts: pl.DataFrame, moment: datetime) -> pl.DataFrame:
    ended = pl.coalesce("finished", "started") <= moment
    state = pl.when(ended).then("state").otherwise(pl.lit("open", attempts.schema["state"]))
    return attempts.filter(pl.coalesce("started", "finished") <= moment).with_columns(
        state, pl.when(ended).then(pl.col("finished", "score", "passed"))
    )


def _best_attempts(attempts: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    scored = attempts.filter(state="finished").drop_nulls("score")
    best = scored.group_by(_WHOSE).agg(value=pl.max("score"))
    return conform("marks", best.join(items.select("item", "activity"), on="activity"))


def _undated_marks(data: CourseData, moment: datetime) -> pl.DataFrame:
    handing_in = pl.col("action").is_in(["attempted", "submitted", "team_submitted"])
    later = pl.concat(
        [
            data.events.filter(handing_in, pl.col("time") > moment).select(_WHOSE),
            data.attempts.filter(pl.col("started") > moment).select(_WHOSE),
        ]
    )
    marks = data.marks.filter(pl.col("time").is_null())
    of_work = marks.join(data.items.select("item", "activity"), on="item")
    return of_work.join(later, on=_WHOSE, how="anti").drop("activity")
