"""When each student came: their weeks, the weeks of the term, and first uses."""

from collections import defaultdict
from datetime import date, datetime, time, timedelta

import polars as pl

from coursemine import defaults
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item
from coursemine.cohort.records import signs_of
from coursemine.course.schema import ACTION, DAY_ZERO

BUSY = pl.col("students") >= defaults.TERM_WEEK * pl.col("students").max()
TOTALS = {
    "students": pl.col("person").n_unique().cast(pl.Int64),
    "events": pl.col("count").cast(pl.Int64).sum(),
}


@once
def visits(cohort: Cohort) -> pl.DataFrame:
    """A row for each student and week with use: person, week and count."""
    by_week = weekly_uses(cohort).group_by("person", "week")
    return by_week.agg(pl.col("count").cast(pl.Int64).sum()).collect()


@once
def weeks(cohort: Cohort) -> pl.DataFrame:
    """Every week of the term, quiet ones too, and the weeks with use outside it."""
    came = visits(cohort).sort("person", "week")
    person, week = pl.col("person"), pl.col("week")
    again = (person == person.shift()) & (week.diff() == timedelta(weeks=1))
    counted = (
        came.with_columns(returning=again)
        .group_by("week")
        .agg(**TOTALS, returning=pl.col("returning").sum().cast(pl.Int64))
    )
    mondays = pl.DataFrame(
        {"week": term_of(counted), "in_term": True}, {"week": date, "in_term": bool}
    )
    counts = pl.col(*TOTALS, "returning").fill_null(0)
    return (
        mondays.join(counted, on="week", how="full", coalesce=True)
        .with_columns(pl.col("in_term").fill_null(False), counts)
        .sort("week")
    )


def week_of_term(cohort: Cohort, monday: date) -> int:
    """The number of a week, where the first of teaching is 1."""
    return max(1, (monday - first_week(cohort)).days // 7 + 1)


def first_week(cohort: Cohort) -> date:
    """The Monday on which teaching began. A course may open weeks before that."""
    if cohort.data.day_numbers:
        return DAY_ZERO.date()
    term = weeks(cohort).filter("in_term")
    first: date = term.filter(2 * pl.col("students") >= pl.max("students"))["week"][0]
    return first


def teaching_span(cohort: Cohort) -> tuple[datetime, datetime] | None:
    """The period from the start of teaching to the last use within the term."""
    term = weeks(cohort).filter("in_term")
    if term.is_empty():
        return None
    within = pl.col("time") < datetime.combine(term["week"][-1], time()) + timedelta(weeks=1)
    last = cohort.uses.select(pl.col("time").filter(within).max()).item()
    return datetime.combine(first_week(cohort), time()), last


def term_of(counted: pl.DataFrame) -> list[date]:
    """The run of busy weeks around the busiest. Stray visits long before or after are outside."""
    weeks = sorted(zip(counted["week"].to_list(), counted["students"].to_list(), strict=True))
    least = defaults.TERM_WEEK * max((students for _week, students in weeks), default=0)
    runs: list[tuple[float, date, date]] = []  # students, first week, last week
    for week, students in (one for one in weeks if one[1] >= least):
        goes_on = runs and (week - runs[-1][2]).days <= defaults.TERM_BREAK_DAYS
        total, first, _last = runs.pop() if goes_on else (0, week, week)
        runs.append((total + students, first, week))
    if not runs:
        return []
    _students, first, last = max(runs)
    return [first + timedelta(weeks=week) for week in range((last - first).days // 7 + 1)]


def weekly_uses(cohort: Cohort) -> pl.LazyFrame:
    """The members' uses, each with its week. Empty unless the files show visits.

    Without a log, a week with no attempt would pass for one in which nobody came.
    """
    evidence = cohort.records.evidence
    is_told = evidence.shows_visits and not evidence.unseen[cohort.members].all()
    uses = (cohort.uses if is_told else cohort.uses.clear()).lazy().drop_nulls("time")
    return uses.with_columns(week=pl.col("time").dt.truncate("1w").dt.date())


def first_uses(uses: pl.DataFrame, items: list[Item]) -> pl.DataFrame:
    """When each person first did each item: person, label and time."""
    chosen = {item.activity.row: item for item in reversed(items) if item.activity}
    activity, action = pl.col("activity"), pl.col("action")
    by_verb = defaultdict(list)
    for row, item in chosen.items():
        by_verb[item.verb].append(row)
    wanted = [
        activity.is_in(rows) & (verb == "used" or action.is_in(signs_of(verb)))
        for verb, rows in by_verb.items()
        if verb == "used" or verb in ACTION.categories
    ]
    names = {row: item.name for row, item in chosen.items()}
    label = activity.replace_strict(names, return_dtype=pl.Enum(sorted(set(names.values()))))
    return (
        uses.lazy()
        .filter(pl.any_horizontal(False, *wanted), pl.col("time").is_not_null())
        .group_by("person", "activity")
        .agg(pl.col("time").min())
        .select("person", "time", label=label)
        .collect()
    )
