"""What this term's patterns of use went with, at the same point of an earlier run."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.analysis import Analysis, Answer, mark_setting, table
from coursemine.analyses.compare.rows import matching_series
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import activity_item
from coursemine.cohort.outcomes import Outcome, require_outcome
from coursemine.cohort.records import Mask
from coursemine.cohort.series import Series, under_way
from coursemine.cohort.weeks import teaching_span
from coursemine.language import _, later
from coursemine.parameters import (
    MARK,
    OTHER_RUN,
)
from coursemine.privacy.marks import Statistics, partition_statistics, statistics
from coursemine.render import formats
from coursemine.render.document import Exhibit, Table

RECENT_DAYS = 14
_MOST_TOLD = 3
_WORSE, _MORE_ABSENT = 0.25, 0.1  # standard deviations of the mark; and a share of the students
_COLUMNS = {
    "subject label pattern": str,
    "students earlier_students earlier_marked earlier_absent": int,
    "earlier_mean": float,
}
_PATTERNS = {
    "away": later("have not been seen for two weeks"),
    "present": later("were seen in the last two weeks"),
    "none": later("have done none of {subject}"),
    "some": later("have done some of {subject}"),
    "all": later("have done all of {subject}"),
}


@dataclass(frozen=True)
class Outlook:
    rows: pl.DataFrame
    week: int | None  # of this term so far
    outcome: Outcome
    overall: Statistics  # of the earlier run
    earlier_n: int
    began_later: bool  # the "earlier" run in fact began after this one


def outlook(now: Cohort, earlier: Cohort, outcome: Outcome) -> Outlook:
    """This term's patterns of use, each with how its students fared in the earlier run.

    `outcome` is the earlier run's. Its use is cut off as far into its term as this one is.
    """
    span, earlier_span = teaching_span(now), teaching_span(earlier)
    then, week, rows = earlier, None, []
    if span and earlier_span:
        elapsed = span[1] - span[0]
        cut = min(earlier_span[0] + elapsed, earlier_span[1])
        then = earlier.period(earlier.selection.since, cut)
        week = elapsed.days // 7 + 1
        rows += _rows(None, _presence(now, span[1]), _presence(then, cut), then, outcome)
    for pair in matching_series(now, earlier, shortest=1):
        ours = under_way(now, pair[0])
        theirs = Series(pair[1].items[: len(ours.items)])
        rows += _rows(ours, _progress(now, ours), _progress(then, theirs), then, outcome)
    overall = statistics(then, outcome.values, then.members)
    dated = not (now.data.day_numbers or earlier.data.day_numbers)
    began_later = bool(dated and span and earlier_span and earlier_span[0] > span[0])
    return Outlook(table(rows, _COLUMNS), week, outcome, overall, then.n, began_later)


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
    series: Series | None,
    now: dict[str, Mask],
    before: dict[str, Mask],
    then: Cohort,
    outcome: Outcome,
) -> list[dict[str, Any]]:
    fared = partition_statistics(then, outcome, list(before.values()))
    return [
        {
            "subject": series.name if series else "",
            "label": series and formats.span([item.shown for item in series.items]),
            "pattern": pattern,
            "students": now[pattern].sum(),
            "earlier_students": group.sum(),
            "earlier_marked": marks.marked,
            "earlier_absent": group.sum() - marks.marked,
            "earlier_mean": marks.mean,
        }
        for (pattern, group), marks in zip(before.items(), fared, strict=True)
    ]


def outlook_sentences(found: Outlook) -> list[str]:
    return [_pattern_sentence(found, row) for row in found.rows.to_dicts()]


def runs_swapped(found: Outlook) -> str | None:
    text = _("The run given as the earlier one began after this one. Are the two swapped?")
    return text if found.began_later else None


def outlook_exhibits(found: Outlook) -> list[Exhibit]:
    title = _("What this pattern went with last time")
    if found.rows.is_empty():
        return [Exhibit("outlook", title, _("The two runs have no series or weeks to compare."))]
    rows = found.rows.with_columns(
        who=pl.Series([_pattern(row) for row in found.rows.to_dicts()]),
        sentence=pl.Series(outlook_sentences(found)),
    )
    told = (pl.col("pattern") == "away") | ((pl.col("pattern") == "none") & _fared_worse(found))
    worrying = rows.filter(told, pl.col("students") > 0).head(_MOST_TOLD)
    week = found.week and _("This is week {number} of the term.", number=found.week)
    overall = found.overall.mean is not None and formats.sentences(
        _(
            "Last time, among all {n}, {measure} was {result}.",
            measure=phrases.measure(found.outcome),
            result=phrases.result(found.outcome, found.overall.mean),
            n=found.earlier_n,
        ),
        phrases.not_counted(found.earlier_n - (found.overall.marked or 0)),
    )
    columns = {
        "who": (_("Students who"), "text"),
        "students": (_("Now"), "count"),
        "earlier_students": (_("Last time"), "count"),
        "earlier_absent": (_("Of those, without a result"), "count"),
        "earlier_mean": phrases.result_column(found.outcome),
    }
    sentence = formats.sentences(week, *worrying["sentence"], overall)
    return [Exhibit("outlook", title, sentence, Table(rows.select(*columns), columns))]


def _fared_worse(found: Outlook) -> pl.Expr:
    """The rows whose students did clearly worse than their class, or more often had no result."""
    overall, absent = found.overall, pl.col("earlier_absent") / pl.col("earlier_students")
    left_more = (
        absent.fill_nan(0) > 1 - (overall.marked or 0) / max(found.earlier_n, 1) + _MORE_ABSENT
    )
    gap = (pl.lit(overall.mean) - pl.col("earlier_mean")) * found.outcome.good
    return left_more | (gap > _WORSE * (overall.sd or 0)).fill_null(True)


def _pattern(row: dict[str, Any]) -> str:
    return _(_PATTERNS[row["pattern"]], subject=row["label"])


def _pattern_sentence(found: Outlook, row: dict[str, Any]) -> str:
    counts = _(
        "Students who {did}: {count}. At this point last time it was {earlier}.",
        count=row["students"],
        did=_pattern(row),
        earlier=row["earlier_students"],
    )
    absent = row["earlier_absent"] and _(
        "Of those, {absent} ended without a result.", absent=row["earlier_absent"]
    )
    fared = row["earlier_mean"] is not None and _(
        "Among the {count} with a result, {measure} was {result}.",
        count=row["earlier_marked"],
        measure=phrases.measure(found.outcome),
        result=phrases.result(found.outcome, row["earlier_mean"]),
    )
    return formats.sentences(counts, absent, fared)


def _answer(cohort: Cohort, against: Cohort, mark: str | None = None) -> Answer:
    outcome = require_outcome(against, mark)
    found = outlook(cohort, against, outcome)
    return Answer(
        found.rows.with_columns(sentence=pl.Series(outlook_sentences(found), dtype=pl.String)),
        lambda: outlook_exhibits(found),
        {"earlier": against.data.name, "week": found.week, **mark_setting(outcome)},
        notes=[runs_swapped(found)],
    )


ANALYSIS = Analysis(
    later("Outlook"),
    later("What did this pattern go with last time?"),
    "students",
    _answer,
    [replace(OTHER_RUN, label=later("The earlier run"), required=True), MARK],
    lead=later(
        "For the middle of a term. An earlier run of the course is cut off at the same point, and "
        "you see how its students with each pattern ended up."
    ),
)
