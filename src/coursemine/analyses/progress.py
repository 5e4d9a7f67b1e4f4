"""A student's own progress beside the class, and the key that finds them in a course."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses.analysis import table
from coursemine.analyses.impact import mark_findings
from coursemine.analyses.phrases import with_week_names
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.records import Mask
from coursemine.cohort.weeks import visits
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.language import _, ngettext
from coursemine.privacy.counts import SMALLEST_CLASS, masked_weeks, with_masked
from coursemine.render import formats
from coursemine.render.charts.bars import columns, stacked_bars
from coursemine.render.charts.base import DARK, MOST_ROWS, ORANGE
from coursemine.render.document import Exhibit, Style, Table

# The kinds of alias that can find a student. Not the name: two students may share it.
KEY_KINDS = ("email", "id", "number", "login", "label")
_MOST_SUGGESTED = 3
_Headings = dict[str, tuple[str, Style]]


def student_key(pseudonyms: Pseudonyms, kind: str, identity: str) -> str:
    """A student's key, such as "email:3fa9…", which an account holds in place of a name.

    The kind matters, because one student's id can be another's ID number.
    """
    return f"{kind}:{pseudonyms.of(identity)}"


def person_with(data: CourseData, keys: Iterable[str]) -> int | None:
    """The one person whom the keys fit. None if they fit nobody, or several."""
    wanted = {key for key in keys if key.partition(":")[0] in KEY_KINDS}
    # A table's id column is a label, and only an address is sure to mean the same there.
    wanted |= {key.replace("email:", "label:") for key in wanted}
    alike = data.aliases.filter(pl.col("key").is_in({key.partition(":")[2] for key in wanted}))
    fitting = {row["person"] for row in alike.to_dicts() if f"{row['kind']}:{row['key']}" in wanted}
    return int(fitting.pop()) if len(fitting) == 1 else None


@dataclass(frozen=True)
class Progress:
    classmates: int
    activities: pl.DataFrame  # activity, kind, done, classmates (text), share, drawn
    typical: int | None  # the number of activities that the middle classmate used
    weeks: pl.DataFrame  # week, came, classmates (text), share, drawn
    marks: pl.DataFrame  # item, mark, class_mean
    helpful: list[str]  # not done yet, and goes with better marks
    popular: list[str]  # not done yet, and most classmates have


def progress(cohort: Cohort, person: int, outcome: Outcome | None) -> Progress:
    others = cohort.members.copy()
    others[person] = False
    n = int(others.sum())
    shown = [item for item in cohort.activities if _is_open(item, person, others)]
    activities = _activities(shown, person, others)
    missing = {
        row["activity"]: row["drawn"] for row in activities.to_dicts() if row["done"] is False
    }
    helpful = [name for name in _helpful(cohort, outcome) if name in missing]
    popular = [name for name, drawn in missing.items() if drawn > n / 2 and name not in helpful]
    levels = sum((item.values[others] == 1 for item in shown), np.zeros(n, dtype=int))
    enough = n >= SMALLEST_CLASS
    return Progress(
        n,
        activities,
        int(np.sort(levels)[n // 2]) if enough else None,
        _weeks(cohort, person, n),
        _marks(cohort, person, others),
        helpful[:_MOST_SUGGESTED],
        sorted(popular, key=lambda name: -missing[name])[:_MOST_SUGGESTED] if enough else [],
    )


def _is_open(item: Item, person: int, others: Mask) -> bool:
    """Whether the student may be told of the activity.

    A log does not say what is hidden, and the name of an unreleased exam is a secret.
    """
    assert item.activity
    if item.activity.state in ("hidden", "deleted"):
        return False
    used_by = int((item.values[others] == 1).sum())
    return bool(item.values[person] == 1 or used_by >= defaults.MIN_GROUP)


def _activities(items: list[Item], person: int, others: Mask) -> pl.DataFrame:
    rows = (
        {
            "activity": item.name,
            "kind": item.activity and item.activity.kind,
            "done": None if np.isnan(item.values[person]) else bool(item.values[person]),
            "classmates": int((item.values[others] == 1).sum()),
        }
        for item in items
    )
    counted = table(rows, {"activity kind": str, "done": bool, "classmates": int})
    return with_masked(counted, "classmates", int(others.sum()))


@once
def _comers(cohort: Cohort) -> dict[date, set[int]]:
    """The members who came, by week. A whole class may ask for its pages at once."""
    by_week = visits(cohort).group_by("week").agg("person")
    return {week: set(people) for week, people in by_week.iter_rows()}


def _weeks(cohort: Cohort, person: int, classmates: int) -> pl.DataFrame:
    comers = _comers(cohort)
    counts = [len(people) - (person in people) for people in comers.values()]
    rows = masked_weeks(
        pl.DataFrame({"week": list(comers), "classmates": counts}), "classmates", classmates
    )
    own = {week for week, people in comers.items() if person in people}
    if not own:  # they may be no member, as with a suspended enrolment
        uses = cohort.records.uses.filter(pl.col("person") == person)
        own = set(uses["time"].dt.date().dt.truncate("1w"))
    return rows.insert_column(
        1, pl.Series("came", [week in own for week in rows["week"]], pl.Boolean)
    )


def _marks(cohort: Cohort, person: int, others: Mask) -> pl.DataFrame:
    rows = []
    for item in cohort.records.graded.entries:
        values = cohort.records.marks(item)
        if not np.isnan(values[person]):
            theirs = cohort.known(values, others)
            mean = round(float(theirs.mean()), 1) if len(theirs) >= defaults.MIN_GROUP else None
            rows.append({"item": item.label, "mark": values[person], "class_mean": mean})
    return table(rows, {"item": str, "mark class_mean": float})


def _helpful(cohort: Cohort, outcome: Outcome | None) -> list[str]:
    found = mark_findings(cohort, outcome) if outcome else []
    return [f.items[0].name for f in found if f.kind == "impact" and f.facts["difference"] > 0]


def progress_exhibits(cohort: Cohort, found: Progress) -> list[Exhibit]:
    return [
        Exhibit("advice", _("What to do next"), advice(found)),
        *([_activity_exhibit(found)] if found.activities.height else []),
        *([_week_exhibit(cohort, found)] if found.weeks.height else []),
        *([_mark_exhibit(found)] if found.marks.height else []),
    ]


def advice(found: Progress) -> str:
    if found.activities.is_empty():
        return _("Nothing is known yet about the use of this course. Come back later.")
    helpful = found.helpful and _(
        "Try {names}. In this class, that goes with better marks, though it may not cause them.",
        names=formats.names(found.helpful),
    )
    popular = found.popular and _(
        "Most of your classmates have used {names}, and you have not yet.",
        names=formats.names(found.popular),
    )
    if not (helpful or popular) and (found.typical is None or found.activities["done"].has_nulls()):
        return _("The data cannot tell what you should do next. Ask your teacher.")
    up_to_date = _("You have used everything that most of your classmates have. Keep going.")
    return formats.sentences(helpful, popular) or up_to_date


def _split(rows: pl.DataFrame, name: str, own: str) -> pl.DataFrame:
    drawn = pl.col("drawn")
    return rows.select(
        name=name, yes=pl.when(own).then(drawn), no=pl.when(~pl.col(own)).then(drawn)
    )


def _activity_exhibit(found: Progress) -> Exhibit:
    rows = found.activities
    own = ngettext(
        "You have used {used} of {count} activity.",
        "You have used {used} of {count} activities.",
        rows.height,
        used=rows["done"].sum(),
    )
    typical = found.typical is not None and _(
        "A typical classmate has used {count}.", count=found.typical
    )
    headings: _Headings = {
        "done": (_("You used it"), formats.yes_or_no),
        "classmates": (_("Classmates"), "text"),
    }
    parts = {"yes": (_("You used it"), DARK), "no": (_("Not yet"), ORANGE)}
    drawn = _split(rows.drop_nulls("done").tail(MOST_ROWS), "activity", "done")
    chart = stacked_bars(drawn, parts, _("Classmates who used it"), found.classmates)
    return Exhibit(
        "activities",
        _("Your activities"),
        formats.sentences(own, typical),
        Table(rows.drop("drawn"), headings),
        chart if found.typical is not None and drawn.height else None,
    )


def _week_exhibit(cohort: Cohort, found: Progress) -> Exhibit:
    rows = found.weeks
    sentence = ngettext(
        "You used the course in {came} of {count} week.",
        "You used the course in {came} of {count} weeks.",
        rows.height,
        came=rows["came"].sum(),
    )
    headings: _Headings = {
        "came": (_("You came"), formats.yes_or_no),
        "classmates": (_("Classmates"), "text"),
    }
    parts = {"yes": (_("You came"), DARK), "no": (_("You did not"), ORANGE)}
    drawn = _split(with_week_names(cohort, rows, short=True), "week", "came")
    chart = columns(drawn, _("Classmates who came"), found.classmates, parts)
    table = Table(with_week_names(cohort, rows).drop("drawn"), headings)
    return Exhibit(
        "weeks", _("Your weeks"), sentence, table, chart if found.typical is not None else None
    )


def _mark_exhibit(found: Progress) -> Exhibit:
    headings: _Headings = {
        "item": (_("Item"), "text"),
        "mark": (_("Your mark"), lambda mark: formats.number(mark, 2)),
        "class_mean": (_("Mean of your classmates"), lambda mean: formats.number(mean, 1)),
    }
    sentence = _("A mean is shown where at least five classmates have a mark.")
    return Exhibit("marks", _("Your marks"), sentence, Table(found.marks, headings))
