"""Each student's own due dates, and whether the work came on time, late or not at all."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.names import Activity
from coursemine.cohort.records import Records
from coursemine.course import schema

STATUS = pl.Enum(["on_time", "late", "missing", "not_due"])
_HANDING_IN = {"assignment": "submitted", "quiz": "attempted"}
_WHOSE = ["person", "activity"]
_WORK = pl.Schema({"person": schema.KEY, "activity": schema.KEY, "done": pl.Boolean()})


def with_due_dates(records: Records) -> list[Activity]:
    """The visible assignments and quizzes that are due for anyone, in course order."""
    data = records.data
    own = data.extensions.drop_nulls("due")["activity"].implode()
    dated = data.activities.filter(
        pl.col("due").is_not_null() | pl.col("activity").is_in(own),
        pl.col("state").fill_null("visible") == "visible",
    )
    rows = set(dated["activity"])
    return [
        activity
        for activity in records.activities.entries
        if activity.row in rows and _HANDING_IN.get(activity.kind) in activity.tells
    ]


def known_until(records: Records) -> datetime:
    """The end of the chosen period, or else when the files were made, on the course's clock."""
    data = records.data
    made = data.as_of
    if made and made.tzinfo:
        made = made.astimezone(ZoneInfo(data.timezone or "UTC")).replace(tzinfo=None)
    times = (made, data.events["time"].max(), data.attempts["started"].max())
    latest = max((time for time in times if isinstance(time, datetime)), default=datetime.min)
    _first, last = records.selection.period(data)
    return min(latest, last or latest)


@once
def deadlines(cohort: Cohort) -> pl.DataFrame:
    """A row for each member and each activity that is due for them, as known at the period's end.

    `due` is the student's own date, and `extended` says that it is later than the class's.
    `handed_in` is the time of the work, their group's included. `status` is one of `STATUS`, or
    null where the files cannot tell. Work that was due before the period is left out.
    """
    records, data = cohort.records, cohort.data
    first, _last = records.selection.period(data)
    now = known_until(records)
    own = data.extensions.select(*_WHOSE, own="due", has_own=True)
    due, time, done = pl.col("due"), pl.col("handed_in"), pl.col("done")
    status = (
        pl.when(done & (time > due)).then(pl.lit("late"))
        .when(done & time.is_not_null()).then(pl.lit("on_time"))
        .when(due > now).then(pl.lit("not_due"))
        .when(~done).then(pl.lit("missing"))
    )  # fmt: skip
    return (
        _work(cohort)
        .join(data.activities.select("activity", usual="due"), on="activity")
        .join(own, on=_WHOSE, how="left")
        .with_columns(due=pl.when("has_own").then("own").otherwise("usual"))
        .filter(due >= (first or datetime.min))
        .join(_times(records, now), on=_WHOSE, how="left")
        .with_columns(done=pl.when(time.is_not_null()).then(True).otherwise(done))
        .select(
            *(*_WHOSE, "due", "handed_in"),
            extended=(due > pl.col("usual")).fill_null(False),
            status=status.cast(STATUS),
        )
        .sort("activity", "person")
    )


def _work(cohort: Cohort) -> pl.DataFrame:
    """Whether each member did each piece of work, by any evidence."""
    records, people = cohort.records, np.flatnonzero(cohort.members)
    tables = [_WORK.to_frame()]
    for activity in with_due_dates(records):
        done = records.did(_HANDING_IN[activity.kind], activity)
        # Where nobody at all handed in, the work may be done on paper.
        done = done[people] if np.nansum(done) else np.full(len(people), np.nan)
        columns = {"person": people, "activity": activity.row}
        tables.append(pl.DataFrame(columns | {"done": pl.Series(done, nan_to_null=True)}))
    return pl.concat(table.cast(_WORK) for table in tables)


def _times(records: Records, now: datetime) -> pl.DataFrame:
    """When the work came: an assignment's last change, as in Moodle, or a quiz's first start."""
    data, action = records.data, pl.col("action")
    starts = data.attempts.select(*_WHOSE, time="started")
    events = records.evidence.events
    starts = pl.concat([starts, events.filter(action == "attempted").select(starts.columns)])
    changes = events.filter(action.is_in(["submitted", "team_submitted"])).select(starts.columns)
    return pl.concat(
        rows.filter(pl.col("time") <= now)
        .join(data.activities.filter(kind=kind), on="activity", how="semi")
        .group_by(_WHOSE)
        .agg(handed_in=time)
        for kind, rows, time in (
            ("assignment", changes, pl.max("time")),
            ("quiz", starts, pl.min("time")),
        )
    )
