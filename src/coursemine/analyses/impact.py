"""The marks of each activity's users or group against the others', and findings on marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import isclose
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import (
    RISK,
    Analysis,
    Answer,
    Chosen,
    Finding,
    Part,
    Told,
    mark_setting,
    table,
    worth_naming,
)
from coursemine.analyses.statistics import slope
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item, kinds_of_student
from coursemine.cohort.outcomes import Outcome, require_outcome
from coursemine.cohort.parsing import parse_list
from coursemine.cohort.records import Values
from coursemine.cohort.weeks import last_weeks
from coursemine.language import _, later, ngettext
from coursemine.parameters import ITEMS, MARK
from coursemine.privacy.marks import (
    Statistics,
    admitted_items,
    partition_statistics,
    statistics,
    usual_guard,
)
from coursemine.render import formats
from coursemine.render.charts.base import MOST_ROWS
from coursemine.render.charts.dots import differences
from coursemine.render.document import ABOUT, Exhibit, Table, captioned

_COLUMNS = {
    "activity label kind": str,
    "users marked": int,
    "mean mean_others difference adjusted_difference low high": float,
    "absent others marked_others absent_others": int,
    "sd min max sd_others min_others max_others": float,
    "earns_mark": bool,
}
_GAPS = ("difference", "adjusted_difference", "low", "high")
_IMPACT = ("label", "users", "marked", "mean", "mean_others", *_GAPS)
_BANDS = 4
# Titles: for a lower result, then for a higher one.
_USERS_MARKS = later("{name} goes with lower marks"), later("{name} goes with higher marks")
_USERS_DID = later("Fewer of the users of {name} {did}"), later("More of the users of {name} {did}")
_ACTIVE_MARKS = (
    later("More active students have lower marks"),
    later("More active students have higher marks"),
)
_ACTIVE_DID = (
    later("Fewer of the active students {did}"),
    later("More of the active students {did}"),
)


@dataclass(frozen=True)
class Impact:
    cohort: Cohort
    outcome: Outcome
    overall: Statistics
    rows: pl.DataFrame
    by_item: dict[Item, dict[str, Any]]  # each row, with the `sign` of its exact difference


def impact(cohort: Cohort, outcome: Outcome, chosen: Sequence[Item] = ()) -> Impact:
    """A row for each item; by default for each activity, group and category."""
    return _impact(cohort, outcome, _in_sets(chosen)) if chosen else _usual(cohort, outcome)


@once
def _usual(cohort: Cohort, outcome: Outcome) -> Impact:
    activities = [[item] for item in cohort.activities]
    return _impact(cohort, outcome, activities + kinds_of_student(cohort.records))


def _impact(cohort: Cohort, outcome: Outcome, sets: list[list[Item]]) -> Impact:
    sets = [members for members in sets if not members[0].topics & outcome.topics]
    guard, level = usual_guard(cohort, outcome), outcome.activity_level(cohort)
    admitted = [ok for members in sets for ok in admitted_items(cohort, guard, outcome, members)]
    items = [item for members in sets for item in members]
    rows = [_row(cohort, outcome, *pair, level) for pair in zip(items, admitted, strict=True)]
    overall = statistics(cohort, outcome.values, cohort.members)
    return Impact(
        cohort, outcome, overall, table(rows, _COLUMNS), dict(zip(items, rows, strict=True))
    )


def _in_sets(items: Sequence[Item]) -> list[list[Item]]:
    """The items in sets. The groups form one, as do each column's values: they divide the class."""
    sets: dict[object, list[Item]] = {}
    for item in items:
        divides = item.verb in ("group", "=") and not item.negated
        column = item.name if item.verb == "=" else None
        sets.setdefault((item.course, column) if divides else item.text, []).append(item)
    return list(sets.values())


def _row(
    cohort: Cohort, outcome: Outcome, item: Item, admitted: bool, level: Values
) -> dict[str, Any]:
    using, not_using = cohort.having(item), cohort.having(~item)
    users, others = (
        statistics(cohort, outcome.values, side, admitted) for side in (using, not_using)
    )
    activity = item.activity if item.is_bare else None
    row = users.columns() | others.columns("_others")
    row |= {
        "activity": activity.name if activity else item.shown,
        "label": item.shown,
        "kind": activity.kind if activity else "group",
        "users": int(using.sum()),
        "absent": int(using.sum() - users.marked),
        "others": int(not_using.sum()),
        "absent_others": int(not_using.sum() - others.marked),
        "difference": None,
        "adjusted_difference": None,
        "earns_mark": bool(item.activity and outcome.is_made_of(item.activity, cohort)),
    }
    if users.mean is None or others.mean is None:
        return row
    gap = 0.0 if isclose(users.mean, others.mean) else users.mean - others.mean
    is_rounded = formats.About in (type(users.mean), type(others.mean))
    row["difference"] = formats.About(gap) if is_rounded else gap
    exact = [cohort.known(outcome.values, side).mean() for side in (using, not_using)]
    row["sign"] = int(np.sign(exact[0] - exact[1]))
    members = cohort.members
    if adjusted := slope(outcome.values[members], item.values[members], level):
        row["adjusted_difference"] = adjusted.value
        row["low"], row["high"] = adjusted.interval(robust=outcome.condition is not None)
    return row


def impact_exhibits(found: Impact) -> list[Exhibit]:
    outcome = found.outcome
    title = _("Use and {name}", name=formats.name(outcome.name))
    gap = partial(phrases.gap, outcome)
    usual = Table(found.rows.select(_GAPS))
    columns = {key: (usual.heading(key), gap) for key in _GAPS}
    means = {
        "mean": phrases.result_column(outcome, _("Their result")),
        "mean_others": phrases.result_column(outcome, _("Result of the others")),
    }
    rows = found.rows.with_columns(
        label=pl.Series(list(map(phrases.label, found.by_item)), dtype=pl.String)
    )
    table = Table(rows.select(*_IMPACT, ABOUT), {**columns, **means})
    drawn = rows.drop_nulls("difference").filter(~pl.col("earns_mark"))
    sentence = formats.sentences(_overall(found), _overview(found), _earning(found))
    if drawn.is_empty():
        return [Exhibit("impact", title, sentence, table, terms=["withheld"])]
    sureness = pl.col("adjusted_difference").abs() / (pl.col("high") - pl.col("low"))
    cut = drawn.height > MOST_ROWS and _(
        "The chart shows the {count} clearest differences.", count=MOST_ROWS
    )
    drawn = drawn.sort(sureness, descending=True, nulls_last=True).head(MOST_ROWS)
    drawn = drawn.sort("adjusted_difference", "difference", descending=True, nulls_last=True)
    axis = _("Difference in {measure}", measure=phrases.measure(outcome))
    chart = differences(drawn.select(*_GAPS, name="label"), axis)
    return [
        captioned(
            Exhibit("impact", title, sentence, table, chart, ["adjusted", "interval", "withheld"]),
            cut,
        )
    ]


def difference_sentence(item: Item, row: dict[str, Any], outcome: Outcome) -> str:
    absent = row["absent"] + row["absent_others"]
    compared = ngettext(
        "Among those who {did}, {count} has a result: {measure} is {result}, "
        "against {others_result} among the other {others}.",
        "Among the {count} students who {did}, {measure} is {result}, "
        "against {others_result} among the other {others}.",
        row["marked"],
        did=phrases.phrase(item),
        measure=phrases.measure(outcome),
        result=phrases.result(outcome, row["mean"]),
        others_result=phrases.result(outcome, row["mean_others"]),
        others=row["marked_others"],
    )
    return formats.sentences(compared, phrases.not_counted(absent))


def _overall(found: Impact) -> str | None:
    if found.overall.mean is None:
        return _("Too few students have a result to show it without giving theirs away.")
    overall = ngettext(
        "For the {count} student with a result, {measure} is {result}.",
        "Among all {count} students with a result, {measure} is {result}.",
        found.overall.marked or 0,
        measure=phrases.measure(found.outcome),
        result=phrases.result(found.outcome, found.overall.mean),
    )
    absent = phrases.not_counted(found.cohort.n - (found.overall.marked or 0))
    return formats.sentences(
        overall, absent, phrases.instead_of_a_result(found.cohort, found.outcome)
    )


def _overview(found: Impact) -> str | None:
    signs = pl.Series([row.get("sign") for row in found.by_item.values()], dtype=pl.Int8)
    rows = found.rows.with_columns(sign=signs).drop_nulls("adjusted_difference")
    rows = rows.filter(pl.col("kind") != "group", ~pl.col("earns_mark"))
    if rows.is_empty():
        return None
    return ngettext(
        "For {better} of {count} activity, users did better than the others. Against equally "
        "active students, the interval lies above zero for {above} and below it for {below}.",
        "For {better} of {count} activities, users did better than the others. Against equally "
        "active students, the interval lies above zero for {above} and below it for {below}.",
        rows.height,
        better=(rows["sign"] > 0).sum(),
        above=(rows["low"] > 0).sum(),
        below=(rows["high"] < 0).sum(),
    )


def _earning(found: Impact) -> str | None:
    names = found.rows.filter("earns_mark")["label"].to_list()
    if not names:
        return None
    return _(
        "Only in the table, because their own marks may be part of this one: {names}.",
        names=formats.names(names),
    )


def mark_findings(cohort: Cohort, outcome: Outcome) -> list[Finding]:
    free = [
        item
        for item in cohort.activities
        if item.activity and not outcome.is_made_of(item.activity, cohort)
    ]
    named = list(filter(worth_naming, free))
    found = _impact_findings(cohort, outcome, named) if named else []
    return found + _level_findings(cohort, outcome, free, [one.items[0] for one in found])


def _group_findings(cohort: Cohort, outcome: Outcome) -> list[Finding]:
    """For each way of grouping the students, the one group that differs most from the rest."""
    rows = [
        (item, row)
        for item, row in impact(cohort, outcome).by_item.items()
        if not item.activity and row["difference"] is not None
    ]
    marks = outcome.values[cohort.members]
    found: dict[str, Finding] = {}
    for item, row in rows:
        raw = slope(marks, item.values[cohort.members])
        if not raw or raw.p_value >= RISK["group"] / len(rows):
            continue
        grouping = item.name if item.verb == "=" else ""
        if grouping not in found or raw.p_value < (found[grouping].p_value or 0):
            facts = row | {"outcome": outcome}
            found[grouping] = Finding("group", _tell_group, [item], raw.p_value, facts, len(rows))
    return _without_echoes(cohort, marks, list(found.values()), [])


def _impact_findings(cohort: Cohort, outcome: Outcome, items: list[Item]) -> list[Finding]:
    wanted = set(items)
    rows = [
        (item, row)
        for item, row in impact(cohort, outcome).by_item.items()
        if item in wanted and row["adjusted_difference"] is not None
    ]
    marks, level = outcome.values[cohort.members], outcome.activity_level(cohort)
    found = []
    for item, row in rows:
        if row["low"] <= 0 <= row["high"]:
            continue
        used = item.values[cohort.members]
        fits = [slope(marks, used, level), slope(marks, used, level - used)]
        agreeing = [fit.p_value for fit in fits if fit and fit.value * row["sign"] > 0]
        if len(agreeing) == 2 and max(agreeing) < RISK["impact"] / len(rows):
            facts = row | {"outcome": outcome}
            found.append(Finding("impact", _tell_impact, [item], max(agreeing), facts, len(rows)))
    if not found:
        return []
    # Marks need not rise with activity in a straight line, and a late activity is used only by
    # those who stayed. An activity that merely stands for one of these is no finding.
    bands = np.digitize(level, np.quantile(level, np.linspace(0, 1, 2 * _BANDS + 1)[1:-1]))
    fixed = [level, *(bands == band for band in np.unique(bands)), *_last_week(cohort)]
    return _without_echoes(cohort, marks, found, fixed)


def _last_week(cohort: Cohort) -> list[Values]:
    last = last_weeks(cohort)
    return [last, last**2] if last.any() else []


def _without_echoes(
    cohort: Cohort, marks: Values, candidates: list[Finding], fixed: list[Values]
) -> list[Finding]:
    """The findings, strongest first, that add to `fixed` and to those already kept."""
    kept = []
    for finding in sorted(candidates, key=lambda finding: finding.p_value or 0):
        used = finding.items[0].values[cohort.members]
        fit = slope(marks, used, *fixed)
        limit = defaults.SIGNIFICANCE / len(candidates)
        if fit and fit.p_value < limit and fit.value * finding.facts["sign"] > 0:
            kept.append(finding)
            fixed = [*fixed, np.nan_to_num(used)]
    return kept


def _level_findings(
    cohort: Cohort, outcome: Outcome, items: list[Item], singled_out: list[Item]
) -> list[Finding]:
    if len(items) - len(singled_out) < 2:
        return []
    marks, level = outcome.values[cohort.members], np.nansum(cohort.table(items), axis=0)
    fit = slope(marks, level)
    beyond = slope(marks, level, *cohort.table(singled_out))
    if not (fit and beyond) or fit.value * beyond.value <= 0:
        return []
    bands = _bands(cohort, outcome, level)
    p_value = max(fit.p_value, beyond.p_value)
    if p_value >= RISK["activity_level"] or len(bands) < 2:
        return []
    facts = {"outcome": outcome, "slope": fit.value, "activities": len(items), "bands": bands}
    return [Finding("activity_level", _tell_activity_level, [], p_value, facts)]


def _bands(cohort: Cohort, outcome: Outcome, level: Values) -> list[dict[str, Any]]:
    """Students with a mark, in groups of about one size from the least active to the most."""
    marked = ~np.isnan(outcome.values[cohort.members])
    count = min(_BANDS, max(2, int(marked.sum()) // (2 * cohort.min_group)))
    edges = np.quantile(level[marked], np.arange(1, count) / count)
    band = np.digitize(level, edges, right=True)
    inner = [marked & (band == number) for number in np.unique(band[marked])]
    fared = partition_statistics(cohort, outcome, [cohort.widened(mask) for mask in inner])
    return [
        {"from": int(level[mask].min()), "to": int(level[mask].max()), **marks.columns()}
        for mask, marks in zip(inner, fared, strict=True)
        if marks.mean is not None
    ]


def _difference_bars(finding: Finding) -> list[tuple[str, float, str]]:
    row, outcome = finding.facts, finding.facts["outcome"]
    sides = (
        (phrases.label(finding.items[0]), row["mean"]),
        (_("the others"), row["mean_others"]),
    )
    return [(name, mean, phrases.result(outcome, mean)) for name, mean in sides]


def _tell_impact(_cohort: Cohort, finding: Finding) -> Told:
    (item,), row, outcome = finding.items, finding.facts, finding.facts["outcome"]
    adjusted = _(
        "Against equally active students who used something else instead, it goes with {gap} "
        "(probably {low} to {high}).",
        gap=phrases.gap_in_words(outcome, row["adjusted_difference"]),
        low=phrases.gap(outcome, row["low"]),
        high=phrases.gap(outcome, row["high"]),
    )
    templates = _USERS_DID if outcome.condition else _USERS_MARKS
    did = outcome.condition and phrases.phrase(outcome.condition)
    title = _(templates[row["sign"] > 0], name=formats.name(item.shown), did=did)
    sentence = formats.sentences(difference_sentence(item, row, outcome), adjusted)
    action = _("Look at what it offers, and at who did not find it.")
    return Told(title, sentence, action, "impact", _difference_bars(finding))


def _tell_group(_cohort: Cohort, finding: Finding) -> Told:
    (item,), outcome = finding.items, finding.facts["outcome"]
    title = _("Results differ for students who {did}", did=phrases.phrase(item))
    sentence = difference_sentence(item, finding.facts, outcome)
    action = _("Ask what was different for them: the timetable, the teaching or what they knew.")
    return Told(title, sentence, action, "impact", _difference_bars(finding))


def _tell_activity_level(cohort: Cohort, finding: Finding) -> Told:
    facts, outcome = finding.facts, finding.facts["outcome"]
    least, most = facts["bands"][0], facts["bands"][-1]
    sentence = ngettext(
        "Each further activity goes with {gap} in {measure}. For the {count} student who "
        "used {most_used} of {activities} activities, it is {most_result}; among the {least} who "
        "used {least_used}, it is {least_result}.",
        "Each further activity goes with {gap} in {measure}. Among the {count} students who "
        "used {most_used} of {activities} activities, it is {most_result}; among the {least} who "
        "used {least_used}, it is {least_result}.",
        most["marked"],
        gap=phrases.gap_in_words(outcome, facts["slope"]),
        activities=facts["activities"],
        measure=phrases.measure(outcome),
        most_used=_range(most),
        most_result=phrases.result(outcome, most["mean"]),
        least=least["marked"],
        least_used=_range(least),
        least_result=phrases.result(outcome, least["mean"]),
    )
    earning = len(cohort.activities) - facts["activities"]
    left_out = earning and ngettext(
        "Left out: {count} activity whose own mark may be part of this one.",
        "Left out: {count} activities whose own marks may be part of this one.",
        earning,
    )
    absent = phrases.not_counted(cohort.n - cohort.count_known(outcome.values, cohort.members))
    sentence = formats.sentences(sentence, absent, left_out)
    bars = [
        (_("used {range}", range=_range(band)), band["mean"], phrases.result(outcome, band["mean"]))
        for band in facts["bands"]
    ]
    templates = _ACTIVE_DID if outcome.condition else _ACTIVE_MARKS
    did = outcome.condition and phrases.phrase(outcome.condition)
    title = _(templates[facts["slope"] > 0], did=did)
    action = _("Next term, ask the least active students early on what holds them back.")
    return Told(title, sentence, action, "impact", bars, lead=-1)


def _range(band: dict[str, float]) -> str:
    return "–".join(map(str, dict.fromkeys([band["from"], band["to"]])))


def _answer(cohort: Cohort, mark: str | None = None, items: str | Sequence[str] = ()) -> Answer:
    outcome = require_outcome(cohort, mark)
    found = impact(cohort, outcome, parse_list(cohort.records, items))
    return Answer(
        found.rows,
        lambda: impact_exhibits(found),
        mark_setting(outcome),
        {"overall": found.overall.columns()},
        [phrases.withheld(found.rows)],
    )


def _in_report(cohort: Cohort, chosen: Chosen) -> Part:
    if not chosen.outcome:
        return Part(lead=phrases.no_mark(cohort, None))
    return Part(impact_exhibits(impact(cohort, chosen.outcome)))


def _findings(cohort: Cohort, outcome: Outcome | None) -> list[Finding]:
    return [*mark_findings(cohort, outcome), *_group_findings(cohort, outcome)] if outcome else []


ANALYSIS = Analysis(
    later("Use and marks"),
    later("Does use go with better marks?"),
    "results",
    _answer,
    [MARK, ITEMS],
    section="results",
    in_report=_in_report,
    findings=_findings,
)
