"""Use by week, and by day and hour."""

from dataclasses import dataclass

import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import Analysis, Answer
from coursemine.analyses.phrases import with_week_names
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.weeks import BUSY, TOTALS, visits, weekly_uses, weeks
from coursemine.language import _, later
from coursemine.privacy.counts import (
    AT_LEAST,
    at_least,
    axis_end,
    masked_columns,
    masked_weeks,
    rounded,
)
from coursemine.render import formats
from coursemine.render.charts.bars import columns, heat_map, time_axis
from coursemine.render.charts.base import MOST_ROWS, Chart
from coursemine.render.document import Exhibit, Table, captioned

_MOST_ACTIVITIES = 30


@dataclass(frozen=True)
class Timeline:
    weeks: pl.DataFrame  # week (its Monday), in_term, students, events, returning
    regulars: int  # students who came in at least three of four busy weeks
    activity_weeks: pl.DataFrame  # activity, week, students, events
    hours: pl.DataFrame  # weekday (1 is Monday), hour, students, events; empty with days alone


@once
def timeline(cohort: Cohort) -> Timeline:
    uses = weekly_uses(cohort)
    activity_weeks = (
        uses.drop_nulls("activity")
        .group_by("activity", "week")
        .agg(**TOTALS)
        .sort("activity", "week")
        .with_columns(cohort.records.activities.labels("activity"))
        .collect()
    )
    busy = weeks(cohort).filter("in_term", BUSY)
    came = visits(cohort).join(busy, on="week", how="semi").group_by("person").len()["len"]
    regulars = int((came >= defaults.REGULAR_FROM * busy.height).sum())
    return Timeline(weeks(cohort), regulars, activity_weeks, _hours(uses))


def _hours(uses: pl.LazyFrame) -> pl.DataFrame:
    time = pl.col("time").dt
    hours = uses.group_by(weekday=time.weekday(), hour=time.hour()).agg(**TOTALS).collect()
    return hours.sort("weekday", "hour") if (hours["hour"] > 0).any() else hours.clear()


def timeline_exhibits(cohort: Cohort, timeline: Timeline) -> list[Exhibit]:
    term = timeline.weeks.filter("in_term")
    if term.is_empty():
        return []
    by_activity = timeline.activity_weeks.filter(pl.col("week").is_in(term["week"].to_list()))
    return [
        _weeks(cohort, timeline.weeks, term),
        *([_activity_weeks(cohort, by_activity, term)] if by_activity.height else []),
        *([_hours_exhibit(timeline.hours)] if timeline.hours.height else []),
    ]


def _weeks(cohort: Cohort, weeks: pl.DataFrame, term: pl.DataFrame) -> Exhibit:
    busiest = term.sort("students", descending=True, maintain_order=True).row(0, named=True)
    sentence = _(
        "The busiest week was that of {date}, with {count} of {students}. "
        "A typical week had {typical}.",
        date=phrases.day(cohort, busiest["week"]),
        count=busiest["students"],
        students=phrases.students(cohort.n),
        typical=term["students"].sort()[term.height // 2],
    )
    outside = weeks.height > term.height and _("Stray visits outside the term are in the table.")
    drawn = with_week_names(cohort, term, short=True).select(name="week", value="students")
    return Exhibit(
        "weeks",
        _("Students each week"),
        formats.sentences(sentence, outside),
        Table(with_week_names(cohort, weeks).drop("in_term", "returning")),
        columns(drawn, _("Students, out of {n}", n=cohort.n), cohort.n),
        folded=True,
    )


def _activity_weeks(cohort: Cohort, cells: pl.DataFrame, term: pl.DataFrame) -> Exhibit:
    peak = pl.col("students") == pl.col("students").max().over("activity")
    peaks = cells.filter(peak).unique("activity", keep="first", maintain_order=True)
    peaks = peaks.sort("students", descending=True, maintain_order=True)
    top = peaks.row(0, named=True)
    sentence = _(
        "The highest peak is {name}, with {count} in the week of {date}.",
        name=formats.name(top["activity"]),
        count=top["students"],
        date=phrases.day(cohort, top["week"]),
    )
    cut = peaks.height > _MOST_ACTIVITIES and _(
        "The chart shows the {count} activities with the highest peaks.", count=_MOST_ACTIVITIES
    )
    drawn = peaks.head(_MOST_ACTIVITIES).sort("week", maintain_order=True)["activity"].to_list()
    labels = with_week_names(cohort, term, short=True)["week"]
    cells = cells.filter(pl.col("activity").is_in(drawn)).select(
        row="activity", column=pl.col("week").replace_strict(term["week"], labels), value="students"
    )
    exhibit = Exhibit(
        "activity-weeks",
        _("When each activity was used"),
        sentence,
        Table(with_week_names(cohort, peaks), {"week": (_("Busiest week"), "text")}),
        heat_map(cells, drawn, labels.to_list(), _("Students"), time_axis(labels, 8)),
        folded=True,
    )
    return captioned(exhibit, _("Darker squares mean more students."), cut)


def with_hour_names(hours: pl.DataFrame) -> pl.DataFrame:
    return hours.with_columns(
        pl.col("weekday").replace_strict(dict(enumerate(formats.weekdays(), start=1))),
        hour=pl.format("{}:00", "hour"),
    )


def hour_chart(named: pl.DataFrame, value: str, title: str) -> Chart:
    clock = pl.Series([f"{hour}:00" for hour in range(24)])
    cells = named.select(row="weekday", column="hour", value=value)
    return heat_map(cells, formats.weekdays(), clock.to_list(), title, time_axis(clock, 8))


def _hours_exhibit(hours: pl.DataFrame) -> Exhibit:
    hours, days = with_hour_names(hours), formats.weekdays()
    top = hours.sort("students", descending=True, maintain_order=True).row(0, named=True)
    sentence = _(
        "The hour that drew most students over the term is {day} {hour}, with {count}.",
        day=top["weekday"],
        hour=top["hour"],
        count=top["students"],
    )
    by_day = hours.pivot("weekday", on_columns=days, index="hour", values="students").fill_null(0)
    by_day = by_day.sort(pl.col("hour").str.zfill(5))
    return Exhibit(
        "hours",
        _("Days and hours"),
        sentence,
        Table(by_day, {"hour": (_("Hour"), "text")}),
        hour_chart(hours, "students", _("Students")),
        folded=True,
    )


def _masked_exhibits(
    cohort: Cohort, weeks: pl.DataFrame, cells: pl.DataFrame, hours: pl.DataFrame
) -> list[Exhibit]:
    title = _("Students each week")
    if weeks.is_empty():
        return [Exhibit("weeks", title, _("These files hold no use with a time."))]
    named, short = (with_week_names(cohort, weeks, short=short) for short in (False, True))
    busiest = named.sort("drawn", descending=True, maintain_order=True).row(0, named=True)
    sentence = _(
        "The busiest week was that of {date}, with {count} students.",
        date=busiest["week"],
        count=busiest["students"],
    )
    chart = columns(short.select(name="week", value="drawn"), _("Students"), axis_end(cohort))
    return [
        Exhibit("weeks", title, sentence, Table(named.drop("drawn"), masked_columns()), chart),
        *(
            [_masked_activity_weeks(cohort, cells, weeks["week"], short["week"])]
            if cells.height
            else []
        ),
        *([_masked_hours(hours)] if hours.height else []),
    ]


def _masked_activity_weeks(
    cohort: Cohort, cells: pl.DataFrame, weeks: pl.Series, labels: pl.Series
) -> Exhibit:
    ranked = cells.sort("at_least", descending=True, maintain_order=True)
    peaks = ranked.unique("activity", keep="first", maintain_order=True).head(MOST_ROWS)
    order = peaks.sort("week", maintain_order=True)["activity"].to_list()
    drawn = cells.filter(pl.col("activity").is_in(order)).select(
        row="activity", column=pl.col("week").replace_strict(weeks, labels), value="at_least"
    )
    return Exhibit(
        "activity-weeks",
        _("When each activity was used"),
        _shades(),
        Table(with_week_names(cohort, cells), masked_columns()),
        heat_map(drawn, order, labels.to_list(), at_least(), time_axis(labels, 8)),
    )


def _masked_hours(hours: pl.DataFrame) -> Exhibit:
    hours = with_hour_names(hours)
    return Exhibit(
        "hours",
        _("Days and hours"),
        _shades(),
        Table(
            hours, {"weekday": (_("Day"), "text"), "hour": (_("Hour"), "text"), **masked_columns()}
        ),
        hour_chart(hours, "at_least", at_least()),
    )


def _shades() -> str:
    return _("Darker squares mean more students. An empty one had fewer than five.")


def _answer(cohort: Cohort) -> Answer:
    found = timeline(cohort)
    untold = _("These files do not say who came when. A log does.")
    return Answer(
        found.weeks,
        lambda: timeline_exhibits(cohort, found),
        beside={"activity_weeks": found.activity_weeks, "hours": found.hours},
        notes=[None if found.weeks.height else untold],
    )


def _masked(cohort: Cohort) -> Answer:
    """Students by week of the term; and at least how many by activity and week, and by hour."""
    found = timeline(cohort)
    term = masked_weeks(found.weeks.select("week", "students"), "students", cohort.n)
    cells = found.activity_weeks.join(term, on="week", how="semi", maintain_order="left")
    cells, hours = (
        rounded(rows.drop("events"), "students", cohort.n).rename(AT_LEAST)
        for rows in (cells, found.hours)
    )
    return Answer(
        term.drop("drawn"),
        lambda: _masked_exhibits(cohort, term, cells, hours),
        beside={"activity_weeks": cells, "hours": hours},
    )


ANALYSIS = Analysis(
    later("Over time"),
    later("When do they use it?"),
    "use",
    _answer,
    masked=_masked,
    section="use",
)
