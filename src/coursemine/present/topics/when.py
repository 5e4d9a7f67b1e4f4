"""When students use the course, and in which order."""

from datetime import date

import polars as pl

from coursemine.analysis.cohort import Cohort
from coursemine.analysis.paths import Paths
from coursemine.analysis.timeline import Timeline
from coursemine.language import _
from coursemine.present import formats, phrases
from coursemine.present.captions import captioned
from coursemine.present.charts.bars import columns, time_axis
from coursemine.present.charts.base import DARK, ORANGE, Chart
from coursemine.present.charts.grids import heat_map
from coursemine.present.charts.networks import arcs
from coursemine.present.document import Exhibit, Table

_MOST_ACTIVITIES = 30
_MOST_STEPS = 30
_MOST_STOPS = 22


def timeline_exhibits(cohort: Cohort, timeline: Timeline) -> list[Exhibit]:
    term = timeline.weeks.filter("in_term")
    if term.is_empty():
        return []
    by_activity = timeline.activity_weeks.filter(pl.col("week").is_in(term["week"].to_list()))
    return [
        _weeks(cohort, timeline.weeks, term),
        *([_activity_weeks(cohort, by_activity, term)] if by_activity.height else []),
        *([_hours(timeline.hours)] if timeline.hours.height else []),
    ]


def returning_exhibits(cohort: Cohort, timeline: Timeline) -> list[Exhibit]:
    term = timeline.weeks.filter("in_term")
    if term.height < 3:
        return []
    sentence = _(
        "{share} of a week's students had also come the week before. {regulars} of the "
        "{students} came in at least three of every four weeks, holidays aside.",
        share=formats.percent(int(term["returning"][1:].sum()) / int(term["students"][1:].sum())),
        regulars=timeline.regulars,
        students=phrases.students(cohort.n),
    )
    drawn = with_week_names(cohort, term, short=True).select(
        "returning", name="week", other=pl.col("students") - pl.col("returning")
    )
    parts = {"returning": (_("Also the week before"), DARK), "other": (_("New, or back"), ORANGE)}
    chart = columns(drawn, _("Students, out of {n}", n=cohort.n), cohort.n, parts)
    table = Table(with_week_names(cohort, term).select("week", "students", "returning"))
    return [Exhibit("returning", _("From week to week"), sentence, table, chart)]


def path_exhibits(found: Paths) -> list[Exhibit]:
    tied = found.tied > 0.05 and _(
        "{share} of first uses have the same time as another, and cannot be put in order.",
        share=formats.percent(found.tied),
    )
    if found.steps.is_empty():
        sentence = _("No order of first use is shared by enough students to show.")
        return [Exhibit("paths", _("Order of use"), formats.sentences(sentence, tied))]
    routes = found.paths.with_columns(pl.col("path").list.join(" → "))
    exhibits = [_steps(found, tied)]
    if routes.height:
        path, students, _share = routes.row(0)
        sentence = _("The commonest path is {path}, taken by {count}.", path=path, count=students)
        exhibits.insert(0, Exhibit("paths", _("Common paths"), sentence, Table(routes)))
    return exhibits


def with_week_names(cohort: Cohort, rows: pl.DataFrame, *, short: bool = False) -> pl.DataFrame:
    weeks: list[date] = rows["week"].unique().to_list()
    year = not short or (bool(weeks) and (max(weeks) - min(weeks)).days > 360)
    names = {week: phrases.day(cohort, week, year=year) for week in weeks}
    return rows.with_columns(pl.col("week").replace_strict(names, return_dtype=pl.String))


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


def _hours(hours: pl.DataFrame) -> Exhibit:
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
    )


def _steps(found: Paths, remark: object) -> Exhibit:
    stops: set[str] = set()
    for step in found.steps.head(_MOST_STEPS).select("from", "to").rows():
        if len(stops | set(step)) <= _MOST_STOPS:
            stops.update(step)
    drawn = found.steps.filter(pl.col("from").is_in(stops), pl.col("to").is_in(stops))
    top = found.steps.row(0, named=True)
    sentence = _(
        "The commonest step is from {first} to {second}: for {students}, it was the next "
        "activity that was new to them.",
        first=formats.name(top["from"]),
        second=formats.name(top["to"]),
        students=phrases.students(top["students"]),
    )
    exhibit = Exhibit(
        "steps",
        _("Steps from one activity to the next"),
        formats.sentences(sentence, remark),
        Table(found.steps),
        arcs(drawn.head(_MOST_STEPS), [name for name in found.order if name in stops]),
    )
    return captioned(exhibit, _("Thicker lines mean more students."))
