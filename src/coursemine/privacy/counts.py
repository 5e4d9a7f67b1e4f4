"""Counts for readers who do not teach the course, so that none can be traced to a few students.

Two shown counts must never differ by a knowable 1 to 4. So a count is exact only where the class
is the one shown set that holds it, and is then hidden at both ends. Every finer count is rounded.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coursemine.cohort.cohort import Cohort
from coursemine.cohort.records import Values
from coursemine.cohort.weeks import term_of
from coursemine.course.model import CourseData
from coursemine.course.schema import COMPLETION
from coursemine.defaults import MIN_GROUP
from coursemine.language import _

FEW = f"<{MIN_GROUP}"
# In a smaller class the two hidden ends overlap, and naming the end would narrow a count down.
SMALLEST_CLASS = 2 * MIN_GROUP - 1
AT_LEAST = {"students": "at_least"}


@dataclass(frozen=True)
class Masked:
    text: str
    count: int | None  # None where it is hidden
    drawn: float  # the middle of what `text` allows, for a chart


def mask(count: int, out_of: int | None = None) -> Masked:
    """A count as it may be shown. Hides 1 to 4, and with `out_of` also one that leaves 1 to 4."""
    if out_of is not None and out_of < MIN_GROUP:
        return Masked(FEW, None, out_of and MIN_GROUP / 2)
    if out_of is not None and out_of < SMALLEST_CLASS and 0 < count < out_of:
        return Masked(_("some"), None, out_of / 2)
    if 0 < count < MIN_GROUP:
        return Masked(FEW, None, MIN_GROUP / 2)
    if out_of is not None and 0 < out_of - count < MIN_GROUP:
        return Masked(f">{out_of - MIN_GROUP}", None, out_of - MIN_GROUP / 2)
    return Masked(str(count), count, count)


def with_masked(rows: pl.DataFrame, column: str, out_of: int) -> pl.DataFrame:
    """The rows with `column` masked, as text.

    Adds `share`, null where hidden, and `drawn` for charts.
    """
    masked = [mask(count, out_of) for count in rows[column]]
    shares = [None if one.count is None else one.count / out_of for one in masked]
    added = [
        pl.Series(column, [one.text for one in masked], pl.String),
        pl.Series("share", shares, pl.Float64),
        pl.Series("drawn", [float(one.drawn) for one in masked], pl.Float64),
    ]
    return pl.DataFrame(rows.to_dict() | {own.name: own for own in added})


def masked_weeks(weeks: pl.DataFrame, column: str, out_of: int) -> pl.DataFrame:
    """The term's weeks with masked counts. Where it ends must not tell what a hidden count is."""
    counts = dict(zip(weeks["week"].to_list(), weeks[column].to_list(), strict=True))
    drawn = {week: size for week in counts if (size := float(mask(counts[week], out_of).drawn))}
    term = term_of(pl.DataFrame({"week": list(drawn), "students": list(drawn.values())}))
    columns = {"week": term, column: [counts.get(week, 0) for week in term]}
    return with_masked(pl.DataFrame(columns, {"week": pl.Date, column: pl.Int64}), column, out_of)


def rounded(rows: pl.DataFrame, column: str, out_of: int) -> pl.DataFrame:
    """Lower bounds in steps of five, which keep clear of both hidden ends. Smaller rows go."""
    count = pl.col(column)
    bounds = rows.with_columns(count.clip(upper_bound=out_of - MIN_GROUP) // MIN_GROUP * MIN_GROUP)
    return bounds.filter(count >= MIN_GROUP)


def without_marks(data: CourseData) -> CourseData:
    """The course's data with no marks.

    Also without completion, which a pass can earn, and a table's columns, which may be marks.
    The groups stay: they tell whom an activity is meant for, and whom a log covers.
    """
    told = pl.element().filter(~pl.element().is_in(["first_try", "completed"]))
    blank = (pl.lit(None, data.attempts.schema[name]).alias(name) for name in ("score", "passed"))
    return replace(
        data,
        items=data.items.clear(),
        marks=data.marks.clear(),
        categories=data.categories.clear(),
        attempts=data.attempts.with_columns(blank),
        events=data.events.filter(~pl.col("action").is_in(COMPLETION)),
        activities=data.activities.with_columns(pl.col("tells").list.eval(told)),
        files=(),
        notes=(),
    )


def stand_in(count: int, out_of: int, smallest: int) -> float:
    """For an average: the count, or if that is hidden, the middle of what it may be."""
    if not 0 < count < out_of:
        return count
    if out_of < 2 * smallest - 1:
        return out_of / 2
    if count < smallest:
        return smallest / 2
    return out_of - smallest / 2 if out_of - count < smallest else count


def may_be_summed(
    any_of: int, each: Sequence[int], out_of: int, smallest: int, *, alone: bool = False
) -> bool:
    """Whether the number who used any of some activities may be in a total over courses.

    A reader also sees the count of `each`, or that it is hidden. If this course is `alone` in
    having several, the others can be taken from the total, and that leaves this number.
    """
    is_hidden = [0 < count < smallest for count in each]
    # With more than the shown counts explain, the rest is what was hidden.
    least = sum(1 if hidden else count for count, hidden in zip(each, is_hidden, strict=True))
    parts = [any_of, out_of - any_of, *(any_of - count for count in each if alone)]
    has_few = any(0 < part < smallest for part in parts)
    return not has_few and not (any(is_hidden) and any_of > least)


def is_few(column: str | pl.Expr, smallest: int) -> pl.Expr:
    counts = pl.col(column) if isinstance(column, str) else column
    return counts.is_between(1, smallest - 1).fill_null(False)


def gives_away(column: str, smallest: int, small: pl.Expr | None = None) -> pl.Expr:
    """The small counts, and the next smallest if the column's total would otherwise tell them.

    `small` marks further rows that must not be shown.
    """
    count = pl.col(column)
    hidden = is_few(column, smallest) if small is None else is_few(column, smallest) | small
    exposed = (hidden.sum() == 1) | is_few(count.filter(hidden).sum(), smallest)
    others = pl.when(~hidden & (count > 0)).then(count)
    return hidden | (exposed & (others.rank("ordinal") == 1)).fill_null(False)


def withheld(rows: pl.DataFrame, smallest: int, columns: Sequence[str]) -> pl.DataFrame:
    """The rows without the counts that may not be shown.

    Empties each count that is small or marked in `hide_COLUMN`, with its `COLUMN_share`.
    """
    marks = {name: f"hide_{name}" for name in columns}
    rows = rows.with_columns(
        (is_few(name, smallest) | (pl.col(mark) if mark in rows else False)).alias(mark)
        for name, mark in marks.items()
    )
    few = pl.concat_list(pl.when(is_few(name, smallest)).then(pl.lit(name)) for name in columns)
    emptied = [
        pl.when(~pl.col(mark)).then(pl.col(column))
        for name, mark in marks.items()
        for column in (name, f"{name}_share")
        if column in rows
    ]
    return rows.with_columns(*emptied, few=few.list.drop_nulls()).drop(*marks.values())


def withheld_outcomes(counts: Values, smallest: int) -> Values:
    """The outcomes' counts, with NaN for those that are withheld.

    Small counts are withheld, and larger ones until those withheld make a group together.

    An empty outcome is withheld too: it says of each student in the group what they are not.
    """
    rising = np.argsort(counts, kind="stable")
    hidden = int((counts < smallest).sum())
    while 0 < hidden < len(counts) and (hidden < 2 or counts[rising[:hidden]].sum() < smallest):
        hidden += 1
    shown = counts.copy()
    shown[rising[:hidden]] = np.nan
    return shown


def what_is_hidden() -> str:
    return _(
        "So that no student can be told apart, a count is hidden where it is 1 to 4, or where it "
        "leaves out only 1 to 4 of the class. Finer counts are rounded down to steps of five."
    )


def axis_end(cohort: Cohort) -> int:
    return mask(cohort.n).count or 5


def at_least() -> str:
    return _("Students, at least")


def masked_columns() -> dict[str, tuple[str, str]]:
    return {"students": (_("Students"), "text"), "at_least": (at_least(), "count")}
