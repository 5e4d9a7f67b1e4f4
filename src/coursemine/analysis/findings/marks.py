"""Findings on marks: single activities, activity as a whole, and kinds of student."""

from typing import Any

import numpy as np

from coursemine.analysis import defaults
from coursemine.analysis.cohort import Cohort
from coursemine.analysis.findings.finding import MOST, RISK, Finding, worth_naming
from coursemine.analysis.impact import impact
from coursemine.analysis.items import Item
from coursemine.analysis.outcomes import Outcome
from coursemine.analysis.records import Values
from coursemine.analysis.regression import slope
from coursemine.analysis.statistics import partition_statistics
from coursemine.analysis.timeline import last_weeks

_BANDS = 4


def mark_findings(cohort: Cohort, outcome: Outcome) -> list[Finding]:
    free = [
        item
        for item in cohort.activities
        if item.activity and not outcome.is_made_of(item.activity, cohort)
    ]
    named = list(filter(worth_naming, free))
    found = _impact_findings(cohort, outcome, named) if named else []
    return found + _level_findings(cohort, outcome, free, [one.items[0] for one in found])


def group_findings(cohort: Cohort, outcome: Outcome) -> list[Finding]:
    """For each way of grouping the students, the one group that differs most from the rest."""
    rows = [
        (item, row)
        for item, row in impact(cohort, outcome).by_item()
        if not item.activity and row["difference"] is not None
    ]
    marks = outcome.values[cohort.members]
    found: dict[str, Finding] = {}
    for item, row in rows:
        raw = slope(marks, item.values[cohort.members])
        if not raw or raw.p_value >= RISK["group"] / len(rows):
            continue
        grouping = item.name if item.verb == "=" else ""
        if grouping not in found or raw.p_value < found[grouping].p_value:
            facts = row | {"outcome": outcome}
            found[grouping] = Finding("group", [item], raw.p_value, facts, len(rows))
    return _without_echoes(cohort, marks, list(found.values()), [])[: MOST["group"]]


def _impact_findings(cohort: Cohort, outcome: Outcome, items: list[Item]) -> list[Finding]:
    wanted = set(items)
    rows = [
        (item, row)
        for item, row in impact(cohort, outcome).by_item()
        if item in wanted and row["adjusted_difference"] is not None
    ]
    marks, level = outcome.values[cohort.members], outcome.activity_level(cohort)
    found = []
    for item, row in rows:
        if row["low"] <= 0 <= row["high"]:
            continue
        used = item.values[cohort.members]
        fits = [slope(marks, used, level), slope(marks, used, level - used)]
        agreeing = [fit.p_value for fit in fits if fit and fit.value * row["difference"] > 0]
        if len(agreeing) == 2 and max(agreeing) < RISK["impact"] / len(rows):
            facts = row | {"outcome": outcome}
            found.append(Finding("impact", [item], max(agreeing), facts, len(rows)))
    if not found:
        return []
    # Marks need not rise with activity in a straight line, and a late activity is used only by
    # those who stayed. An activity that merely stands for one of these is no finding.
    bands = np.digitize(level, np.quantile(level, np.linspace(0, 1, 2 * _BANDS + 1)[1:-1]))
    fixed = [level, *(bands == band for band in np.unique(bands)), *_staying(cohort)]
    return _without_echoes(cohort, marks, found, fixed)[: MOST["impact"]]


def _staying(cohort: Cohort) -> list[Values]:
    last = last_weeks(cohort)
    return [last, last**2] if last.any() else []


def _without_echoes(
    cohort: Cohort, marks: Values, candidates: list[Finding], fixed: list[Values]
) -> list[Finding]:
    """Strongest first, each kept only if it adds to `fixed` and to those already kept."""
    kept = []
    for finding in sorted(candidates, key=lambda finding: finding.p_value):
        used = finding.items[0].values[cohort.members]
        fit = slope(marks, used, *fixed)
        limit = defaults.SIGNIFICANCE / len(candidates)
        if fit and fit.p_value < limit and fit.value * finding.facts["difference"] > 0:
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
    return [Finding("activity_level", [], p_value, facts)]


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
