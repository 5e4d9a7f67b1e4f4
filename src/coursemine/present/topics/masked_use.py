"""The use of a course, told from counts that are already masked."""

import polars as pl

from coursemine.analysis.cohort import Cohort
from coursemine.analysis.masking import mask
from coursemine.language import _, later
from coursemine.present import formats
from coursemine.present.charts.bars import bars, columns, time_axis
from coursemine.present.charts.base import MOST_ROWS
from coursemine.present.charts.grids import heat_map
from coursemine.present.document import Exhibit, Table
from coursemine.present.topics.when import hour_chart, with_hour_names, with_week_names

_TRENDS = {"falling": later("falls"), "steady": later("is steady"), "rising": later("rises")}


def what_is_hidden() -> str:
    return _(
        "So that no student can be told apart, a count is hidden where it is 1 to 4, or where it "
        "leaves out only 1 to 4 of the class. Finer counts are rounded down to steps of five."
    )


def usage_exhibits(cohort: Cohort, rows: pl.DataFrame) -> list[Exhibit]:
    title = _("Use of each activity")
    if rows.is_empty():
        return [Exhibit("usage", title, _("Nothing is known yet about the use of this course."))]
    ranked = rows.sort("drawn", descending=True, maintain_order=True)
    sentence = _(
        "Most used: {name}, by {count} of {n} students.",
        name=formats.name(ranked["activity"][0]),
        count=ranked["students"][0],
        n=mask(cohort.n).text,
    )
    rare = rows.filter(pl.col("drawn") < cohort.n / 10, pl.col("kind") != "label")["activity"]
    seldom = len(rare) and _("Hardly used: {names}.", names=formats.names(rare))
    cut = rows.height > MOST_ROWS and _("The chart shows the {count} most used.", count=MOST_ROWS)
    drawn = (ranked.head(MOST_ROWS) if cut else rows).select(
        name="activity", value="drawn", text="students"
    )
    return [
        Exhibit(
            "usage",
            title,
            formats.sentences(sentence, seldom, cut),
            Table(rows.drop("drawn"), _counts()),
            bars(drawn, _("Students"), of=_axis_end(cohort)),
            ["use"],
        )
    ]


def timeline_exhibits(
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
    chart = columns(short.select(name="week", value="drawn"), _("Students"), _axis_end(cohort))
    return [
        Exhibit("weeks", title, sentence, Table(named.drop("drawn"), _counts()), chart),
        *([_activity_weeks(cohort, cells, weeks["week"], short["week"])] if cells.height else []),
        *([_hours(hours)] if hours.height else []),
    ]


def step_exhibits(steps: pl.DataFrame) -> list[Exhibit]:
    title = _("Steps from one activity to the next")
    if steps.is_empty():
        sentence = _("No order of first use is shared by enough students to show.")
        return [Exhibit("steps", title, sentence)]
    first, second, count = steps.row(0)
    sentence = _(
        "At least {count} students went from {first} to {second} as their next new activity.",
        count=count,
        first=formats.name(first),
        second=formats.name(second),
    )
    drawn = steps.head(MOST_ROWS // 2).select(
        name=pl.format("{} → {}", "from", "to"), value="at_least", text=pl.format("≥{}", "at_least")
    )
    return [Exhibit("steps", title, sentence, Table(steps, _counts()), bars(drawn, _at_least()))]


def series_exhibits(rows: pl.DataFrame) -> list[Exhibit]:
    title = _("The verdict on each series")
    if rows.is_empty():
        sentence = _("This takes a series such as Ex1, Ex2, Ex3, and enough students.")
        return [Exhibit("series", title, sentence)]
    sentence = _(
        "In a core group, the same students keep doing the series. Where they pick and choose, "
        "each activity draws different ones."
    )
    table = Table(
        rows, {"series": (_("Series"), "text"), "trend": (_("Use"), lambda code: _(_TRENDS[code]))}
    )
    return [Exhibit("series", title, sentence, table)]


def _activity_weeks(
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
        Table(with_week_names(cohort, cells), _counts()),
        heat_map(drawn, order, labels.to_list(), _at_least(), time_axis(labels, 8)),
    )


def _hours(hours: pl.DataFrame) -> Exhibit:
    hours = with_hour_names(hours)
    return Exhibit(
        "hours",
        _("Days and hours"),
        _shades(),
        Table(hours, {"weekday": (_("Day"), "text"), "hour": (_("Hour"), "text"), **_counts()}),
        hour_chart(hours, "at_least", _at_least()),
    )


def _axis_end(cohort: Cohort) -> int:
    return mask(cohort.n).count or 5


def _shades() -> str:
    return _("Darker squares mean more students. An empty one had fewer than five.")


def _at_least() -> str:
    return _("Students, at least")


def _counts() -> dict[str, tuple[str, str]]:
    return {"students": (_("Students"), "text"), "at_least": (_at_least(), "count")}
