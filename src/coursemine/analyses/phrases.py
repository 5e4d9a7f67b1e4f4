"""Items, populations and marks in words."""

from collections.abc import Sequence
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item
from coursemine.cohort.outcomes import Outcome, usable_marks, words_instead
from coursemine.language import _, later, ngettext
from coursemine.privacy.marks import Statistics
from coursemine.render import formats
from coursemine.render.document import Style
from coursemine.render.words import COLUMNS

GAPS = ("difference", "adjusted_difference", "low", "high")
# Each completes "students who …": first as it stands, then negated.
_PHRASES = {
    "has": (later("have {name}"), later("do not have {name}")),
    "used": (later("used {name}"), later("did not use {name}")),
    "viewed": (later("viewed {name}"), later("did not view {name}")),
    "attempted": (later("attempted {name}"), later("did not attempt {name}")),
    "submitted": (later("submitted {name}"), later("did not submit {name}")),
    "completed": (later("completed {name}"), later("did not complete {name}")),
    "posted": (later("posted in {name}"), later("did not post in {name}")),
    "first_try": (later("passed {name} at the first try"), later("failed {name} at the first try")),
    "passed": (later("passed {name}"), later("failed {name}")),
    "failed": (later("failed {name}"), later("passed {name}")),
    "marked": (later("have a mark for {name}"), later("have no mark for {name}")),
    "graded": (later("have a mark for {name}"), later("have no mark for {name}")),
    "wrong": (
        later("got question {value} of {name} wrong"),
        later("got question {value} of {name} right"),
    ),
    "right": (
        later("got question {value} of {name} right"),
        later("got question {value} of {name} wrong"),
    ),
    "group": (later("are in {name}"), later("are not in {name}")),
    "enrolled": (later("take {name}"), later("do not take {name}")),
    "=": (later("have {name} = {value}"), later("do not have {name} = {value}")),
    ">=": (later("got {value} or more in {name}"), later("got less than {value} in {name}")),
    "<": (later("got less than {value} in {name}"), later("got {value} or more in {name}")),
    ">": (later("got more than {value} in {name}"), later("got {value} or less in {name}")),
    "<=": (later("got {value} or less in {name}"), later("got more than {value} in {name}")),
    "any": (later("did at least one of {name}"), later("did none of {name}")),
    "all": (later("did all of {name}"), later("did not do all of {name}")),
}


def phrase(item: Item) -> str:
    name = formats.names((part.shown for part in item.parts), 8) or formats.name(item.name)
    if item.verb == "all" and not item.negated and not all(part.is_bare for part in item.parts):
        return together(item.parts)
    if item.course:
        name = _("{activity} in {course}", activity=name, course=item.course)
    is_column = item.verb == "viewed" and item.activity and item.activity.kind == "activity"
    return _(_PHRASES["has" if is_column else item.verb][item.negated], name=name, value=item.value)


def together(items: Sequence[Item]) -> str:
    return formats.listed([phrase(item) for item in items], len(items))


def rule_counts(left: str, right: str, n: int, x: float, y: float, xy: float) -> str:
    """A rule in its four counts, which may be graded."""
    figures = {"left": left, "right": right, "n": formats.number(n), "both": formats.number(xy)}
    figures |= {"confidence": formats.percent(xy / x), "share": formats.percent(y / n)}
    if x == 1:
        return _(
            "Students who {left}: just one. Those who also {right}: {both} "
            "({confidence}, against {share} of all {n}).",
            **figures,
        )
    return _(
        "{count} of the {with_left} students who {left} also {right} "
        "({confidence}, against {share} of all {n}).",
        count=head_count(xy, x),
        with_left=formats.number(x),
        **figures,
    )


def head_count(count: float, of: float) -> str:
    """A count that starts a sentence. A graded one is rounded, as nobody is 0.6 of a student."""
    is_whole = float(count).is_integer() and float(of).is_integer()
    return formats.number(count) if is_whole else _("About {count}", count=formats.number(count))


def students(count: int) -> str:
    return ngettext("{count} student", "{count} students", count)


def of_own_groups(cohort: Cohort, who: str) -> str:
    """These people, with their groups if the platform showed only those."""
    own = cohort.records.own_groups
    return _("{students} of {groups}", students=who, groups=own.values["groups"]) if own else who


def population(cohort: Cohort) -> str:
    chosen = cohort.selection
    people = ngettext("{count} person", "{count} people", cohort.n)
    text = of_own_groups(cohort, people if chosen.everyone else students(cohort.n))
    if cohort.conditions and cohort.n == 1:
        text = _("{student}, among those who {did}", student=text, did=together(cohort.conditions))
    elif cohort.conditions:
        text = _("{students} who {did}", students=text, did=together(cohort.conditions))
    if chosen.everyone:
        text = _("{people}, staff included", people=text)
    elif chosen.include_inactive:
        text = _("{students}, inactive enrolments included", students=text)
    if cohort.unseen:
        text = _("{students}, without those whom the log does not cover", students=text)
    first, last = chosen.period(cohort.data)
    if first:
        text = _("{students}, from {date}", students=text, date=day(cohort, first))
    return _("{students}, until {date}", students=text, date=day(cohort, last)) if last else text


def label(item: Item) -> str:
    """The item's name for a table or a chart, where a group needs no prefix."""
    return item.name if item.verb == "group" and item.text.startswith("group:") else item.shown


def day(cohort: Cohort, moment: date, *, year: bool = True) -> str:
    return formats.day(moment, day_numbers=cohort.data.day_numbers, year=year)


def measure(outcome: Outcome) -> str:
    if outcome.condition:
        return _("the share who {did}", did=phrase(outcome.condition))
    return _("the mean mark in {name}", name=formats.name(outcome.text))


def not_counted(count: int) -> str | None:
    return _("Not counted: {count} without a result.", count=count) if count else None


def instead_of_a_result(cohort: Cohort, outcome: Outcome | None) -> str | None:
    if not (words := outcome and words_instead(cohort, outcome)):
        return None
    return _("Those without a result are listed as {words}.", words=formats.names(words))


def measure_title(outcome: Outcome) -> str:
    text = measure(outcome)
    return text[0].upper() + text[1:]


def result(outcome: Outcome, mean: float) -> str:
    return formats.percent(mean / 100) if outcome.condition else _mark(outcome, mean)


def fared(outcome: Outcome, group: Statistics) -> str:
    """A group's mean, or for a share its counts too: "14 of 37 (38%)"."""
    if group.mean is None or group.marked is None:
        return formats.MISSING
    text = result(outcome, group.mean)
    if not outcome.condition or isinstance(group.mean, formats.About):
        return text
    count = round(group.mean * group.marked / 100)
    return _("{count} of {n} ({share})", count=count, n=group.marked, share=text)


def gap(outcome: Outcome, difference: float) -> str:
    return _mark(outcome, difference, signed=True)


def gap_columns(outcome: Outcome) -> dict[str, tuple[str, Style]]:
    return {key: (_(COLUMNS[key][0]), partial(gap, outcome)) for key in GAPS}


def gap_in_words(outcome: Outcome, difference: float) -> str:
    size = _mark(outcome, abs(difference))
    if outcome.condition and difference < 0:
        return _("{size} percentage points less", size=size)
    if outcome.condition:
        return _("{size} percentage points more", size=size)
    return (
        _("{size} points less", size=size) if difference < 0 else _("{size} points more", size=size)
    )


def result_column(outcome: Outcome | None, heading: str | None = None) -> tuple[str, Style]:
    if not outcome:
        return "", "number"
    return heading or measure_title(outcome), partial(result, outcome)


def _mark(outcome: Outcome, value: float, *, signed: bool = False) -> str:
    digits = 1 if np.fmax.reduce(outcome.values, initial=0) > 10 or abs(value) < 0.05 else 2
    return formats.number(value, digits + (0 < abs(value) < 0.05), signed=signed)


def with_week_names(cohort: Cohort, rows: pl.DataFrame, *, short: bool = False) -> pl.DataFrame:
    weeks: list[date] = rows["week"].to_list()
    year = not short or (bool(weeks) and (max(weeks) - min(weeks)).days > 360)
    names = {week: day(cohort, week, year=year) for week in set(weeks)}
    return rows.with_columns(pl.Series("week", [names[week] for week in weeks], pl.String))


def withheld(rows: pl.DataFrame) -> str | None:
    """A note on why a group with marks has no mean, if there is such a group."""
    text = _("Some means are withheld, because they would give away the marks of a few students.")
    return text if rows.filter(pl.col("marked") > 0)["mean"].has_nulls() else None


def no_mark(cohort: Cohort, outcome: Outcome | None) -> str | None:
    if outcome or not usable_marks(cohort):
        return None
    return _(
        "None of the marks is plainly the exam.\n"
        "Choose one with {setting.mark} to compare it with use."
    )
