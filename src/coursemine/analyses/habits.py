"""Whether habits go with marks among equally active students, and the kinds of student."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import (
    RISK,
    Analysis,
    Answer,
    Finding,
    Told,
    mark_setting,
    table,
)
from coursemine.analyses.impact.adjusting import stay_columns
from coursemine.analyses.statistics import Slope, slope
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.days import moment_of
from coursemine.cohort.habits import Habits, habits
from coursemine.cohort.items import Item
from coursemine.cohort.kinds import kinds
from coursemine.cohort.outcomes import Outcome, choose_outcome
from coursemine.cohort.presence import presence
from coursemine.cohort.records import Mask, Values
from coursemine.cohort.timetables import timetables
from coursemine.language import _, later
from coursemine.parameters import MARK
from coursemine.privacy.marks import partition_statistics
from coursemine.render import formats
from coursemine.render.charts.dots import weekly_curves
from coursemine.render.document import Exhibit, Style, Table, records


@dataclass(frozen=True)
class _Words:
    having: str
    lacking: str
    title: str
    action: str


HABITS = {
    "regularity": _Words(
        later("worked more regularly"),
        later("worked in bursts"),
        later("Regular work goes with the result"),
        later("Try a small task each week, and tell the class what you found here."),
    ),
    "cramming": _Words(
        later("left more to the last days"),
        later("left less to the last days"),
        later("Cramming goes with the result"),
        later("Try an earlier checkpoint, such as a draft or a practice test."),
    ),
    "posts": _Words(
        later("posted more in the forums"),
        later("posted less"),
        later("Posting goes with the result"),
        later("Look at what is asked in the forums, and whether the quiet students read it."),
    ),
}
_FEWEST = 20
# In standard deviations of the mark. Activity is a rough measure of keenness, and leaves less.
_SMALLEST_GAP = 0.2
_LAST_PART = 0.25  # of the weeks of teaching; whoever is not seen in it has left
_COLUMNS = {
    "habit": str,
    "students others": int,
    "mean mean_others adjusted_difference low high p_value": float,
}


@dataclass(frozen=True)
class Comparison:
    """Those who have more of a habit than equally active students, and those who have less."""

    habit: str
    more: Mask
    less: Mask
    difference: Slope

    @property
    def item(self) -> Item:
        name, values = self.habit.capitalize(), np.where(self.more | self.less, self.more, np.nan)
        return Item(name, values, "has", name, frozenset([f"{name}="]))


@once
def comparisons(cohort: Cohort, outcome: Outcome) -> list[Comparison]:
    found = habits(_before_the_exam(cohort))
    if found.teaching.sum() < defaults.SHORTEST_TERM:
        return []
    # Leavers look irregular and do badly, whatever their habits were.
    mondays = found.weekly[0][found.teaching]
    stayed = found.last_seen >= mondays[-max(1, round(_LAST_PART * len(mondays)))]
    group = cohort.members & stayed & ~np.isnan(outcome.values)
    if group.sum() < _FEWEST:
        return []
    fixed = [
        *_level(found),
        sum((item.values == 1 for item in cohort.activities), np.zeros(len(group))),
        *(cohort.widened(part).astype(np.float64) for part in timetables(cohort)),
    ]
    fixed = [np.nan_to_num(values[group]) for values in fixed]
    # Late joiners look irregular too.
    first, _last = presence(cohort).stay()
    fixed += stay_columns(first[group[cohort.members]])
    compared = (
        _compare(name, getattr(found, name), group, fixed, outcome, cohort) for name in HABITS
    )
    return list(filter(None, compared))


def _before_the_exam(cohort: Cohort) -> Cohort:
    """The class up to the exam. Afterwards, only those who failed it have a reason to come."""
    day, whole = habits(cohort.whole).exam_day, cohort.whole
    if day is None or np.nanmax(habits(whole).last_seen) < day + 1:
        return whole
    return whole.period(whole.selection.since, moment_of(day + 1 - 1e-8))


def _level(found: Habits) -> list[Values]:
    """How active each student is. Regularity rises steeply over the first days, then levels off."""
    days = found.weekly[1][:, found.teaching].sum(axis=1) + 1.0
    return [days, np.log(days), 1 / days, np.log1p(found.clicks)]


def _compare(
    name: str, values: Values, group: Mask, fixed: list[Values], outcome: Outcome, cohort: Cohort
) -> Comparison | None:
    own = np.log1p(values[group]) if name == "posts" else values[group]
    known = ~np.isnan(own)
    if known.sum() < _FEWEST or np.ptp(own[known]) == 0:
        return None
    design = np.column_stack([np.ones(len(own)), *fixed])[known]
    beyond = np.full(len(own), np.nan)
    beyond[known] = (own[known] - design @ np.linalg.lstsq(design, own[known])[0]).round(9)
    # Where most have none of a habit, having any is the only difference that there is.
    is_rare = np.nanmedian(own) == np.nanmin(own)
    more = own > np.nanmin(own) if is_rare else beyond > np.nanmedian(beyond)
    fit = slope(outcome.values[group], np.where(known, more, np.nan), *fixed)
    if not fit or min(more.sum(), (known & ~more).sum()) < cohort.min_group:
        return None
    sides = np.zeros((2, len(group)), dtype=bool)
    sides[:, group] = more, known & ~more
    return Comparison(name, sides[0], sides[1], fit)


def _rows(cohort: Cohort, outcome: Outcome | None) -> pl.DataFrame:
    rows = []
    for one in comparisons(cohort, outcome) if outcome else []:
        more, less = partition_statistics(cohort, outcome, [one.more, one.less])
        low, high = one.difference.interval(robust=True)
        rows.append(
            {"habit": one.habit, "students": one.more.sum(), "others": one.less.sum()}
            | {"mean": more.mean, "mean_others": less.mean, "low": low, "high": high}
            | {"adjusted_difference": one.difference.value, "p_value": one.difference.p_value}
        )
    return table(rows, _COLUMNS)


def _sentence(outcome: Outcome, row: dict[str, Any], one: Comparison) -> str:
    words = HABITS[one.habit]
    said = {"having": _(words.having), "lacking": _(words.lacking)}
    if one.difference.p_value >= defaults.SIGNIFICANCE / len(HABITS):
        return _("Those who {having} did not clearly differ from those who {lacking}.", **said)
    return _(
        "For the {count} who {having}, {measure} was {gap} than for the {others} who {lacking}.",
        count=row["students"],
        others=row["others"],
        measure=phrases.measure(outcome),
        gap=phrases.gap_in_words(outcome, one.difference.value),
        **said,
    )


def _among() -> str:
    return _("This compares equally active students who stayed to the end and have a result.")


def _habits_exhibit(cohort: Cohort, outcome: Outcome | None, rows: pl.DataFrame) -> Exhibit:
    title = _("Do habits go with the result?")
    if not outcome or rows.is_empty():
        needs = _(
            "This needs a log of at least {weeks} weeks, and {count} students who stayed and have "
            "a result.",
            weeks=defaults.SHORTEST_TERM,
            count=_FEWEST,
        )
        return Exhibit("habits", title, needs)
    pairs = zip(rows.to_dicts(), comparisons(cohort, outcome), strict=True)
    said = formats.sentences(_among(), *(_sentence(outcome, *pair) for pair in pairs))
    columns: dict[str, tuple[str, Style]] = {
        "habit": (_("Students who"), lambda name: _(HABITS[name].having)),
        "others": (_("Others"), "count"),
        "mean": phrases.result_column(outcome),
        "mean_others": phrases.result_column(outcome, _("The others")),
        **phrases.gap_columns(outcome),
    }
    terms = ["regularity", "cramming", "interval"]
    return Exhibit("habits", title, said, Table(rows.drop("p_value"), columns), terms=terms)


def _kinds(cohort: Cohort, outcome: Outcome | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each kind, and one for each kind and week."""
    found = habits(cohort.whole)
    groups = {kind.name: kind.students & cohort.members for kind in kinds(cohort.whole)}
    groups = {name: group for name, group in groups.items() if group.sum() >= cohort.min_group}
    fared = partition_statistics(cohort, outcome, list(groups.values()))
    rows = [
        {"kind": name, "students": group.sum(), "active_days": found.active_days[group].mean()}
        | {"absent": None if marks.marked is None else group.sum() - marks.marked}
        | {"mean": marks.mean}
        for (name, group), marks in zip(groups.items(), fared, strict=True)
    ]
    mondays, days = found.weekly[0][found.teaching], found.weekly[1][:, found.teaching]
    curves = (
        {"kind": name, "week": moment_of(float(monday)).date(), "active_days": round(mean, 2)}
        for name, group in groups.items()
        for monday, mean in zip(mondays, days[group].mean(axis=0), strict=True)
    )
    return (
        table(
            rows, {"kind": str, "students": int, "active_days": float, "absent": int, "mean": float}
        ),
        table(curves, {"kind": str, "week": date, "active_days": float}),
    )


def _kind_sentence(outcome: Outcome | None, row: dict[str, Any]) -> str:
    kind = {"kind": _(row["kind"]), "students": phrases.students(row["students"])}
    if not outcome or row["mean"] is None:
        return _("“{kind}”: {students}.", **kind)
    kind |= {"measure": phrases.measure(outcome), "result": phrases.result(outcome, row["mean"])}
    if not row["absent"]:
        return _("“{kind}”: {students}, for whom {measure} was {result}.", **kind)
    return _(
        "“{kind}”: {students}, {absent} of them without a result; for the rest, {measure} was "
        "{result}.",
        absent=row["absent"],
        **kind,
    )


def _kinds_exhibit(outcome: Outcome | None, rows: pl.DataFrame, curves: pl.DataFrame) -> Exhibit:
    title = _("What kinds of student are there?")
    if rows.is_empty():
        sentence = _(
            "There are no clear kinds: no division of these students comes back in resamples and "
            "is more than a matter of degree."
        )
        return Exhibit("kinds", title, sentence)
    said = [_("These kinds come back in resamples of the class. They describe, and do not judge.")]
    said += [_kind_sentence(outcome, row) for row in records(rows)]
    drawn = curves.select(
        name=pl.Series([_(kind) for kind in curves["kind"]]),
        x=(pl.col("week") - pl.min("week")).dt.total_days() // 7 + 1,
        y="active_days",
    )
    curve = weekly_curves(drawn, _("Active days a week"))
    columns: dict[str, tuple[str, Style]] = {
        "kind": (_("Kind of student"), _),
        "active_days": (_("Active days"), "count"),
        "mean": phrases.result_column(outcome),
    }
    return Exhibit("kinds", title, formats.sentences(*said), Table(rows, columns), curve)


def _answer(cohort: Cohort, mark: str | None = None) -> Answer:
    outcome = choose_outcome(cohort, mark)
    rows, (found, curves) = _rows(cohort, outcome), _kinds(cohort, outcome)
    return Answer(
        rows,
        lambda: [_habits_exhibit(cohort, outcome, rows), _kinds_exhibit(outcome, found, curves)],
        mark_setting(outcome),
        {"kinds": found, "curves": curves},
        notes=[phrases.no_mark(cohort, outcome)],
    )


def _findings(cohort: Cohort, outcome: Outcome | None) -> list[Finding]:
    if not outcome:
        return []
    compared = comparisons(cohort, outcome)
    found = [
        Finding(
            "habit",
            _tell,
            [one.item],
            one.difference.p_value,
            {"outcome": outcome, "one": one},
            len(compared),
        )
        for one in compared
        if one.difference.p_value * len(compared) < RISK["habit"]
        and abs(one.difference.value) >= _SMALLEST_GAP * np.std(outcome.values[one.more | one.less])
    ]
    return sorted(found, key=lambda finding: finding.p_value or 0)[:1]


def _tell(cohort: Cohort, finding: Finding) -> Told:
    outcome, one = finding.facts["outcome"], finding.facts["one"]
    words = HABITS[one.habit]
    row = next(row for row in records(_rows(cohort, outcome)) if row["habit"] == one.habit)
    means = {words.having: row["mean"], words.lacking: row["mean_others"]}
    bars = [(_(who), mean, phrases.result(outcome, mean)) for who, mean in means.items()]
    is_marked = one.habit == "posts" and outcome.is_for_the_course
    counts = is_marked and _("If posts count towards the result, part of this is built in.")
    sentence = formats.sentences(_sentence(outcome, row, one), _among(), counts)
    return Told(_(words.title), sentence, _(words.action), "habits", bars)


ANALYSIS = Analysis(
    later("Habits"),
    later("Do regular students do better, and what kinds are there?"),
    "students",
    _answer,
    [MARK],
    section="results",
    findings=_findings,
)
