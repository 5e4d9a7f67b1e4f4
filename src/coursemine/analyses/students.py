"""One tidy row for each student, or for each of their weeks, sessions or steps."""

from datetime import timedelta

import numpy as np
import polars as pl

from coursemine.analyses.analysis import Analysis, Answer
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.days import Whole, clicks, gap_of, times_of
from coursemine.cohort.habits import habits
from coursemine.cohort.items import columns_of
from coursemine.cohort.kinds import NO_KINDS, kinds
from coursemine.cohort.records import Values
from coursemine.cohort.weeks import term_of
from coursemine.errors import SettingError
from coursemine.language import _, later
from coursemine.parameters import Parameter
from coursemine.render.document import Exhibit, Style, Table
from coursemine.render.words import TERMS

_BY_WEEK = Parameter(
    "by_week", "flag", later("A row for each week"), "A row for each student and week."
)
_SESSIONS = Parameter(
    "sessions", "flag", later("A row for each session"), "A row for each session."
)
_STEPS = Parameter(
    "steps",
    "flag",
    later("A row for each step"),
    "A row for each step between kinds of activity, for sequence analysis.",
)
_GAP = Parameter("gap", help="A longer pause starts a new session.", example="TIME", default="30m")
_HEADINGS = {
    "clicks": (later("Clicks"), "count"),
    "active_days": (later("Active days"), "count"),
    "active_weeks": (later("Active weeks"), "count"),
    "posts": (later("Posts"), "count"),
    "sessions": (later("Sessions"), "count"),
    "minutes": (later("Minutes (estimate)"), "count"),
    "regularity": (later("Regularity"), "number"),
    "cramming": (later("Cramming"), "percent"),
    "kept_up": (later("Kept up"), "percent"),
    "missed": (later("Missed"), "count"),
    "late": (later("Late"), "count"),
    "session": (later("Session"), "count"),
    "step": (later("Step"), "count"),
    "start": (later("From"), "text"),
    "end": (later("To"), "text"),
    "time": (later("When"), "text"),
    "previous_kind": (later("After"), "word"),
}
_COURSE_PAGE = "course"


def short(pseudonym: str) -> str:
    """Enough of a pseudonym to tell the students of a course apart."""
    return pseudonym[:8]


def _each_student(cohort: Cohort, gap: timedelta) -> pl.DataFrame:
    found, people = habits(cohort.whole), np.flatnonzero(cohort.members)
    sessions, minutes = found.sessions(gap)

    def numbers(values: Values) -> pl.Series:
        return pl.Series(values[people], nan_to_null=True)

    def counts(values: Values) -> pl.Series:
        return numbers(values).cast(pl.Int64)

    columns = {
        "person": pl.Series(people),
        "clicks": counts(found.clicks),
        "active_days": counts(found.active_days),
        "active_weeks": counts(found.active_weeks),
        "first_seen": times_of(found.first_seen[people]),
        "last_seen": times_of(found.last_seen[people]),
        "posts": counts(found.posts),
        "sessions": counts(sessions),
        "minutes": numbers(minutes),
        "regularity": numbers(found.regularity),
        "cramming": numbers(found.cramming),
        "kept_up": numbers(found.kept_up),
        "missed": counts(found.missed),
        "late": counts(found.late),
        "missed_work": pl.Series(found.missed_work(people), dtype=pl.List(pl.String)),
        "kind": _kinds(cohort.whole).gather(people),
    }
    taken = {*columns, "student", "name"}
    for name, column in _from_the_files(cohort):
        while name in taken:
            name += "_"
        taken.add(name)
        columns[name] = column.gather(people)
    return pl.DataFrame(columns)


def _kinds(whole: Cohort) -> pl.Series:
    found = kinds(whole)
    names = pl.Series([None if found else NO_KINDS] * whole.records.size, dtype=pl.String)
    for kind in found:
        names.scatter(np.flatnonzero(kind.students), kind.name)
    return names


def _from_the_files(cohort: Cohort) -> list[tuple[str, pl.Series]]:
    """The groups, the marks and the other columns of the files, with a value for each person."""
    data, records = cohort.data, cohort.records

    def spread(rows: pl.DataFrame, column: str) -> pl.Series:
        people = data.people.select("person")
        return people.join(rows, on="person", how="left", maintain_order="left")[column]

    groups = data.groups.group_by("person").agg(pl.col("group").unique().sort())
    found = {"groups": spread(groups, "group")} if groups.height else {}
    marks = []
    for item in records.graded.entries:
        rows = records.mark_rows(item)
        column = next((name for name in ("value", "label", "passed") if rows[name].count()), None)
        # A mark in words is a category too, which also has such words as "withdrawn".
        if column and (column == "value" or item.label not in columns_of(records)):
            marks.append((item.label, spread(rows, column)))
    for (name,), rows in data.categories.partition_by("column", as_dict=True).items():
        if name not in dict(marks):
            found[name] = spread(rows, "value")
    return [*sorted(found.items()), *marks]


def _each_week(cohort: Cohort, gap: timedelta) -> pl.DataFrame:
    """Weeks without use have a row too, so that a mean or a curve is right."""
    found, action = habits(cohort.whole), pl.col("action")
    week = pl.col("time").dt.truncate("1w").dt.date().alias("week")
    uses = (
        cohort.uses.lazy()
        .drop_nulls("time")
        .group_by(pl.col("person").cast(pl.Int64), week)
        .agg(
            clicks=pl.col("count").sum(),
            active_days=pl.col("time").dt.date().n_unique(),
            posts=pl.col("count").filter(action == "posted").sum(),
        )
        .collect()
    )
    sessions = clicks(cohort).sessions(gap).rename({"start": "time"})
    sessions = sessions.group_by("person", week).agg(sessions=pl.len(), minutes=pl.sum("minutes"))
    used = uses.group_by("week").agg(students=pl.len())
    weeks = pl.Series("week", sorted({*term_of(used), *used["week"]}), pl.Date).to_frame()
    grid = pl.DataFrame({"person": np.flatnonzero(cohort.members)}).join(weeks, how="cross")
    on = ["person", "week"]
    rows = grid.join(uses, on, "left").join(sessions, on, "left").fill_null(0).sort(on)
    totals = {"clicks": found.clicks, "active_days": found.active_days, "posts": found.posts}
    totals |= dict(zip(("sessions", "minutes"), found.sessions(gap), strict=True))
    person = rows["person"].to_numpy()
    return rows.with_columns(
        pl.when(pl.Series(~np.isnan(total[person])))
        .then(pl.col(name).round(1) if name == "minutes" else pl.col(name).cast(pl.Int64))
        .alias(name)
        for name, total in totals.items()
    )


def _each_session(cohort: Cohort, gap: timedelta) -> pl.DataFrame:
    if not clicks(cohort.whole).has_clock:
        raise SettingError(_("These files do not tell the time of day, so they show no sessions."))
    number = pl.int_range(1, pl.len() + 1).over("person").alias("session")
    rows = clicks(cohort).sessions(gap)
    return rows.select("person", number, "start", "end", pl.col("minutes").round(2), "events")


def _each_step(cohort: Cohort, gap: timedelta) -> pl.DataFrame:
    """Clicks in a row on one kind of activity are one step."""
    sessions = _each_session(cohort, gap)
    kind_of = cohort.data.activities.sort("activity")["kind"]
    uses = cohort.uses.drop_nulls("time").sort("person", "time", maintain_order=True)
    session: Whole = np.repeat(sessions["session"].to_numpy(), sessions["events"].to_numpy())
    rows = uses.select(
        pl.col("person").cast(pl.Int64),
        "time",
        "count",
        session=pl.Series(session),
        kind=kind_of.gather(uses["activity"]).fill_null(_COURSE_PAGE),
    )
    whose = ["person", "session"]
    steps = rows.group_by(run=pl.struct(*whose, "kind").rle_id(), maintain_order=True).agg(
        pl.first(*whose, "time", "kind"), clicks=pl.sum("count").cast(pl.Int64)
    )
    return steps.select(
        *whose,
        pl.int_range(1, pl.len() + 1).over(whose).alias("step"),
        "time",
        pl.col("kind").shift().over(whose).alias("previous_kind"),
        "kind",
        "clicks",
    )


def _exhibits(rows: pl.DataFrame) -> list[Exhibit]:
    columns: dict[str, tuple[str, Style]] = {
        key: (_(heading), style) for key, (heading, style) in _HEADINGS.items()
    }
    columns |= {"student": (_("Student"), short)}
    if "kept_up" in rows:
        columns["kind"] = (_("Kind of student"), _)
        rows = rows.with_columns(pl.col("kind").replace(NO_KINDS, None))
        rows = rows.select(key for key in rows.columns if key in columns)
    sentence = _(
        "Minutes run from a session's first click to its last, so they are an estimate. A file "
        "of these rows has every column, with the marks."
    )
    terms = [key for key in rows.columns if key in TERMS]
    return [Exhibit("students", _("Students"), sentence, Table(rows, columns), terms=terms)]


def _answer(
    cohort: Cohort,
    by_week: bool = False,
    sessions: bool = False,
    steps: bool = False,
    gap: str | float | timedelta = _GAP.default,
) -> Answer:
    forms = {_each_week: by_week, _each_session: sessions, _each_step: steps}
    chosen = [form for form, wanted in forms.items() if wanted]
    if len(chosen) > 1:
        raise SettingError(
            _("Choose only one of {setting.by_week}, {setting.sessions} and {setting.steps}.")
        )
    if chosen and not cohort.records.has_times:
        raise SettingError(_("These files hold no times. Add the course's log."))
    pause = gap_of(gap)
    rows = (chosen[0] if chosen else _each_student)(cohort, pause)
    student = cohort.data.people["pseudonym"].gather(rows["person"]).alias("student")
    rows = rows.drop("person").insert_column(0, student)
    return Answer(rows, lambda: _exhibits(rows), {"gap_minutes": pause / timedelta(minutes=1)})


ANALYSIS = Analysis(
    later("Students"),
    later("How does each student work?"),
    "students",
    _answer,
    [_BY_WEEK, _SESSIONS, _STEPS, _GAP],
)
