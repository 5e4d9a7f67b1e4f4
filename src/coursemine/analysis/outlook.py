"""What this term's patterns of use went with, at the same point of an earlier run."""

from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from typing import Any

import numpy as np
import polars as pl

from coursemine.analysis import defaults
from coursemine.analysis.cohort import Cohort
from coursemine.analysis.comparison import matching_series
from coursemine.analysis.items import activity_item
from coursemine.analysis.outcomes import Outcome
from coursemine.analysis.records import Mask
from coursemine.analysis.series import Series
from coursemine.analysis.statistics import Statistics, partition_statistics, statistics
from coursemine.analysis.tables import table
from coursemine.analysis.timeline import weeks
from coursemine.course.schema import DAY_ZERO

RECENT_DAYS = 14
_COLUMNS = {
    "subject pattern": str,
    "students earlier_students earlier_marked earlier_absent": int,
    "earlier_mean": float,
}


@dataclass(frozen=True)
class Outlook:
    rows: pl.DataFrame
    week: int | None  # of this term so far
    outcome: Outcome
    overall: Statistics  # of the earlier run
    earlier_n: int
    began_later: bool  # the "earlier" run did


def outlook(now: Cohort, earlier: Cohort, outcome: Outcome) -> Outlook:
    """`outcome` is the earlier run's. Its use is cut off as far into its term as this one is."""
    span, earlier_span = _span(now), _span(earlier)
    then, week, rows = earlier, None, []
    if span and earlier_span:
        elapsed = span[1] - span[0]
        cut = min(earlier_span[0] + elapsed, earlier_span[1])
        then = Cohort(earlier.data, replace(earlier.selection, until=cut), earlier.records.others)
        week = elapsed.days // 7 + 1
        rows += _rows("", _presence(now, span[1]), _presence(then, cut), then, outcome)
    for pair in matching_series(now, earlier, shortest=1):
        ours, theirs = (Series(series.items[: _due(now, pair[0])]) for series in pair)
        rows += _rows(ours.name, _progress(now, ours), _progress(then, theirs), then, outcome)
    overall = statistics(then, outcome.values, then.members)
    dated = not (now.data.day_numbers or earlier.data.day_numbers)
    began_later = bool(dated and span and earlier_span and earlier_span[0] > span[0])
    return Outlook(table(rows, _COLUMNS), week, outcome, overall, then.n, began_later)


def _span(cohort: Cohort) -> tuple[datetime, datetime] | None:
    """From the start of teaching to the last use within the term."""
    term = weeks(cohort).filter("in_term")
    if term.is_empty():
        return None
    within = pl.col("time") < datetime.combine(term["week"][-1], time()) + timedelta(weeks=1)
    last = cohort.uses.select(pl.col("time").filter(within).max()).item()
    # A course may open weeks before teaching starts, and not equally early in every run.
    start = term.filter(2 * pl.col("students") >= pl.max("students"))["week"][0]
    return DAY_ZERO if cohort.data.day_numbers else datetime.combine(start, time()), last


def _due(cohort: Cohort, series: Series) -> int:
    """How many of a series are under way, leaving out those that only early birds have done."""
    sizes = (cohort.table(series.items) == 1).sum(axis=1)
    return int(np.flatnonzero(sizes >= defaults.TERM_WEEK * sizes.max())[-1]) + 1


def _presence(cohort: Cohort, moment: datetime) -> dict[str, Mask]:
    recent = cohort.uses.filter(pl.col("time") > moment - timedelta(days=RECENT_DAYS))
    seen = cohort.records.among(recent["person"])
    return {"away": cohort.members & ~seen, "present": seen}


def _progress(cohort: Cohort, series: Series) -> dict[str, Mask]:
    items = [activity_item(cohort.records, item.activity) for item in series.items if item.activity]
    done = np.sum([item.values for item in items], axis=0)
    patterns = {"none": done == 0, "some": (done > 0) & (done < len(items))}
    patterns["all"] = done == len(items)
    return {name: cohort.members & pattern for name, pattern in patterns.items()}


def _rows(
    subject: str, now: dict[str, Mask], before: dict[str, Mask], then: Cohort, outcome: Outcome
) -> list[dict[str, Any]]:
    fared = partition_statistics(then, outcome, list(before.values()))
    return [
        {
            "subject": subject,
            "pattern": pattern,
            "students": now[pattern].sum(),
            "earlier_students": group.sum(),
            "earlier_marked": marks.marked,
            "earlier_absent": group.sum() - marks.marked,
            "earlier_mean": marks.mean,
        }
        for (pattern, group), marks in zip(before.items(), fared, strict=True)
    ]
