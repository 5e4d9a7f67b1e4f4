"""Findings on marks: an activity, a group, or being active at all goes with them."""

from typing import Any

import numpy as np

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import RISK, Finding, Told, worth_naming
from coursemine.analyses.bands import band_bars, banded, fared
from coursemine.analyses.impact.adjusting import (
    Comparison,
    adjusting,
    differing_groups,
    free_kinds,
    stay_columns,
)
from coursemine.analyses.impact.rows import plain_row
from coursemine.analyses.impact.sentences import difference_sentence
from coursemine.analyses.statistics import slope
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.presence import DAY, presence
from coursemine.cohort.records import Values
from coursemine.language import _, later, ngettext
from coursemine.privacy.marks import admitted_items, usual_guard
from coursemine.render import formats

_LEVELS = 8
_NEXT_TO_NONE = 0.2  # of the users' median mark
_NEARLY_OVER = 0.96  # of all use
_SMALLEST_GROUP_GAP = 0.3  # standard deviations of the mark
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


@once
def mark_findings(cohort: Cohort, outcome: Outcome) -> list[Finding]:
    free = [
        item
        for item in cohort.activities
        if item.activity and not outcome.is_made_of(item.activity, cohort)
    ]
    found = _impact_findings(cohort, outcome, list(filter(worth_naming, free)))
    level = _level_findings(cohort, outcome, free, [one.items[0] for one in found])
    return [*found, *_group_findings(cohort, outcome), *level]


def _impact_findings(cohort: Cohort, outcome: Outcome, items: list[Item]) -> list[Finding]:
    """The activities, strongest first, for which both fits agree with the plain difference."""
    adjusted = adjusting(cohort, outcome)
    compared = {item: adjusted.compare(item) for item in items}
    compared = {
        item: one
        for item, one in compared.items()
        if min(one.used.sum(), (1 - one.used).sum()) >= cohort.min_group
    }
    candidates, limit = [], RISK["impact"] / max(1, len(compared))
    for item, one in compared.items():
        if one.may_reach(limit) and not (_follows_the_end(cohort, item) or _shows_who_sat(one)):
            row = _plain(cohort, outcome, [item])[0]
            p_value = _chance(one, row.get("sign", 0))
            if p_value < limit:
                candidates.append((p_value, item, row))
    # Marks need not rise with activity in a straight line. An activity that only stands for a high
    # level of it, or for a stronger finding, is none.
    edges = np.quantile(adjusted.level, np.arange(1, _LEVELS) / _LEVELS) if candidates else []
    fixed: list[Values] = [(adjusted.level > edge) * 1.0 for edge in np.unique(edges)]
    found = []
    for p_value, item, row in sorted(candidates, key=lambda candidate: candidate[0]):
        one = compared[item]
        gap = one.holding(*fixed).instead
        if (
            gap
            and gap.value * row["sign"] > 0
            and gap.p_value < defaults.SIGNIFICANCE / len(compared)
        ):
            facts = row | {"outcome": outcome, "gap": one.instead, "compared": len(one.used)}
            found.append(Finding("impact", _tell_impact, [item], p_value, facts, len(compared)))
            fixed.append(np.nan_to_num(adjusted.used(item)))
    return found


def _chance(comparison: Comparison, sign: int) -> float:
    gaps = comparison.instead, comparison.on_top
    return max(gap.p_value if gap and gap.value * sign > 0 else 1 for gap in gaps)


def _follows_the_end(cohort: Cohort, item: Item) -> bool:
    """Whether the item came when all else was over, as the exam's feedback does.

    Few files date a mark, so this stands in for use after it was earned.
    """
    days = presence(cohort).quartiles(item)
    return days is not None and days[0] > cohort.uses.select(DAY.quantile(_NEARLY_OVER)).item()


def _shows_who_sat(comparison: Comparison) -> bool:
    """Whether most of the others have next to no marks, as when only those who sat get feedback."""
    others, users = (np.median(comparison.marks[comparison.used == did]) for did in (0, 1))
    return not comparison.is_yes_or_no and bool(0 <= others < _NEXT_TO_NONE * users)


def _plain(cohort: Cohort, outcome: Outcome, items: list[Item]) -> list[dict[str, Any]]:
    admitted = admitted_items(cohort, usual_guard(cohort, outcome), outcome, items)
    return [plain_row(cohort, outcome, *pair) for pair in zip(items, admitted, strict=True)]


def _group_findings(cohort: Cohort, outcome: Outcome) -> list[Finding]:
    """For each way of grouping the students, the one group that differs most from the rest."""
    marks, kinds = outcome.values[cohort.members], free_kinds(cohort, outcome)
    searched, candidates = sum(map(len, kinds)), []
    for members in kinds:
        clear = [
            (fit.p_value, fit.value * outcome.good, item, row)
            for item, row in zip(members, _plain(cohort, outcome, members), strict=True)
            if row["difference"] is not None
            and (fit := slope(marks, item.values[cohort.members]))
            and fit.p_value < RISK["group"] / searched
            and abs(fit.value) >= _SMALLEST_GROUP_GAP * np.nanstd(marks)
        ]
        # Of two halves of a class, the one that did worse is named.
        candidates += sorted(clear, key=lambda one: one[:2])[:1]
    found: list[Finding] = []
    for p_value, _gap, item, row in sorted(candidates, key=lambda one: one[:2]):
        told = np.nan_to_num(cohort.table([one.items[0] for one in found]))
        fit = slope(marks, item.values[cohort.members], *told)
        if fit and fit.p_value < RISK["group"] / searched and fit.value * row["sign"] > 0:
            facts = row | {"outcome": outcome}
            found.append(Finding("group", _tell_group, [item], p_value, facts, searched))
    return found


def _level_findings(
    cohort: Cohort, outcome: Outcome, items: list[Item], singled_out: list[Item]
) -> list[Finding]:
    """Being active goes with marks, beyond single activities, groups, joining late and leaving."""
    if len(items) - len(singled_out) < 2:
        return []
    marks, level = outcome.values[cohort.members], np.nansum(cohort.table(items), axis=0)
    fixed = [*differing_groups(cohort, outcome), *stay_columns(*presence(cohort).stay())]
    fit, beyond = slope(marks, level), slope(marks, level, *cohort.table(singled_out), *fixed)
    if not (fit and beyond) or fit.value * beyond.value <= 0:
        return []
    p_value, bands = max(fit.p_value, beyond.p_value), banded(cohort, level, ~np.isnan(marks))
    if p_value >= RISK["activity_level"] or not bands:
        return []
    facts = {"outcome": outcome, "slope": fit.value, "activities": len(items)}
    facts["bands"] = fared(cohort, outcome, level, bands)
    return [Finding("activity_level", _tell_activity_level, [], p_value, facts)]


def _difference_bars(finding: Finding) -> list[tuple[str, float, str]]:
    row, outcome = finding.facts, finding.facts["outcome"]
    sides = (
        (phrases.label(finding.items[0]), row["mean"]),
        (_("the others"), row["mean_others"]),
    )
    return [(name, mean, phrases.result(outcome, mean)) for name, mean in sides]


def _tell_impact(_cohort: Cohort, finding: Finding) -> Told:
    (item,), row, outcome = finding.items, finding.facts, finding.facts["outcome"]
    gap, name = row["gap"], formats.name(item.shown)
    adjusted = _(
        "Against equally active students who were there at the time and used something else "
        "instead, it goes with {gap} (probably {low} to {high}).",
        gap=phrases.gap_in_words(outcome, gap.value),
        low=phrases.gap(outcome, gap.low),
        high=phrases.gap(outcome, gap.high),
    )
    if row["sign"] * outcome.good > 0:
        action = _(
            "Look at what {name} offers. If it teaches what is examined, point everyone to it.",
            name=name,
        )
    else:
        action = _("Check whether {name} misleads, or draws those who are stuck.", name=name)
    templates = _USERS_DID if outcome.condition else _USERS_MARKS
    did = outcome.condition and phrases.phrase(outcome.condition)
    title = _(templates[row["sign"] > 0], name=name, did=did)
    sentence = formats.sentences(difference_sentence(item, row, outcome), adjusted)
    return Told(title, sentence, action, "impact", _difference_bars(finding))


def _tell_group(_cohort: Cohort, finding: Finding) -> Told:
    (item,), outcome = finding.items, finding.facts["outcome"]
    if finding.facts["sign"] * outcome.good > 0:
        title = _("Students who {did} do better", did=phrases.phrase(item))
    else:
        title = _("Students who {did} do worse", did=phrases.phrase(item))
    if item.verb == "group":
        action = _("Compare the groups' timetables, teaching and marking before the next exam.")
    else:
        action = _(
            "Ask those who did worse what got in their way, and offer that help to everyone from "
            "the start. This says nothing about any one student."
        )
    sentence = difference_sentence(item, finding.facts, outcome)
    return Told(title, sentence, action, "impact", _difference_bars(finding))


def _tell_activity_level(cohort: Cohort, finding: Finding) -> Told:
    facts, outcome = finding.facts, finding.facts["outcome"]
    least, *_middle, most = bands = facts["bands"]
    sentence = ngettext(
        "Each further activity goes with {gap} in {measure}. For the {count} student who "
        "used {most_used} of {activities} activities, it is {most_result}; among the {least} who "
        "used {least_used}, it is {least_result}.",
        "Each further activity goes with {gap} in {measure}. Among the {count} students who "
        "used {most_used} of {activities} activities, it is {most_result}; among the {least} who "
        "used {least_used}, it is {least_result}.",
        most.fared.marked,
        gap=phrases.gap_in_words(outcome, facts["slope"]),
        activities=facts["activities"],
        measure=phrases.measure(outcome),
        most_used=most.span,
        most_result=phrases.result(outcome, most.mean),
        least=least.fared.marked,
        least_used=least.span,
        least_result=phrases.result(outcome, least.mean),
    )
    earning = len(cohort.activities) - facts["activities"]
    left_out = earning and ngettext(
        "Left out: {count} activity whose own mark may be part of this one.",
        "Left out: {count} activities whose own marks may be part of this one.",
        earning,
    )
    absent = phrases.not_counted(cohort.n - cohort.count_known(outcome.values, cohort.members))
    sentence = formats.sentences(sentence, absent, left_out)
    bars = band_bars(bands, outcome, [_("used {range}", range=band.span) for band in bands])
    templates = _ACTIVE_DID if outcome.condition else _ACTIVE_MARKS
    did = outcome.condition and phrases.phrase(outcome.condition)
    title = _(templates[facts["slope"] > 0], did=did)
    action = _("Next term, ask the least active students early on what holds them back.")
    return Told(title, sentence, action, "impact", bars, lead=-1)
