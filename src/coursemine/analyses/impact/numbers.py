"""Earlier marks and other numbers, such as lectures attended, that go with the mark."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import RISK, Finding, Told, table
from coursemine.analyses.bands import band_bars, banded, fared
from coursemine.analyses.impact.adjusting import differing_groups
from coursemine.analyses.statistics import slope
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import comparison_item
from coursemine.cohort.names import Graded, quote
from coursemine.cohort.outcomes import Outcome, is_a_mark
from coursemine.cohort.presence import presence
from coursemine.cohort.restating import parts_of
from coursemine.course.names import RESIT
from coursemine.language import _
from coursemine.render import formats
from coursemine.render.document import Exhibit, Table

_COLUMNS = {"number": str, "marked": int, "correlation p_value": float}
_TOTAL = re.compile(r"total|gesamt|summe|overall")
_MAY_HOLD_IT = 0.7  # a later column that correlates so closely may be a total with the mark in it
_SAME_ORDER = 0.99
_WORTH_SAYING = 0.3


@once
def numbers(cohort: Cohort, outcome: Outcome) -> pl.DataFrame:
    """Each number's correlation with the mark, the closest first. Parts and copies are out."""
    marks, rows = outcome.values[cohort.members], []
    for item in _free_numbers(cohort, outcome):
        values = cohort.records.marks(item)[cohort.members]
        both = ~np.isnan(values + marks)
        if both.sum() < 2 * cohort.min_group or not (np.ptp(values[both]) and np.ptp(marks[both])):
            continue
        correlation = float(np.corrcoef(values[both], marks[both])[0, 1].round(9))
        is_later = outcome.graded and item.row > outcome.graded.row and item.kind == "manual"
        if _restates(values[both], marks[both]) or (is_later and correlation > _MAY_HOLD_IT):
            continue
        fit = slope(marks, values)
        row = {"number": item.label, "marked": both.sum(), "correlation": correlation}
        rows.append(row | {"p_value": fit and fit.p_value})
    return table(rows, _COLUMNS).sort(-pl.col("correlation").abs(), maintain_order=True)


def _free_numbers(cohort: Cohort, outcome: Outcome) -> list[Graded]:
    """The numbers that are no total, resit or part of the mark, and not known to come after it."""
    records, own = cohort.records, outcome.graded
    items = [
        item
        for item in records.graded.entries
        if item != own
        and item.kind not in ("total", "subtotal")
        and not (_TOTAL.search(item.name.casefold()) or RESIT.search(item.name.casefold()))
        and not _is_earned_by_or_after(cohort, outcome, item)
    ]
    if not own or not items:
        return items
    columns = np.array([records.marks(item)[cohort.members] for item in items])
    if parts := parts_of(records.marks(own)[cohort.members], columns):
        return [item for place, item in enumerate(items) if place not in parts]
    is_total = outcome.is_total or _TOTAL.search(own.name.casefold())
    return [item for item in items if item.kind == "count" or not is_total]


def _is_earned_by_or_after(cohort: Cohort, outcome: Outcome, item: Graded) -> bool:
    done = [i for i in cohort.activities if i.activity and i.activity.row == item.activity]
    if not done or not done[0].activity:
        return False
    if outcome.is_made_of(done[0].activity, cohort):
        return True
    earned, days = outcome.earned(cohort), presence(cohort).first_days(done[0])
    return earned is not None and bool((days > earned).sum() > (days <= earned).sum())


def _restates(values: np.ndarray, marks: np.ndarray) -> bool:
    """Whether one never falls as the other rises, as for a rounded or rescaled copy."""
    for sign in (1, -1):
        in_order = values[np.lexsort((sign * values, marks))]
        ranks = pl.Series(sign * in_order).rank("ordinal").to_numpy()
        if np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] > _SAME_ORDER:
            return True
    return False


def number_exhibits(cohort: Cohort, outcome: Outcome) -> list[Exhibit]:
    rows = numbers(cohort, outcome)
    if rows.is_empty():
        return []
    sentence = _(
        "How closely other marks and numbers go with {name}: 1 is in step, 0 is no link, and "
        "below 0 one falls as the other rises. Its parts and totals are left out.",
        name=formats.name(outcome.name),
    )
    shown = Table(rows.drop("p_value"), {"number": (_("Mark or number"), "text")})
    return [Exhibit("numbers", _("Other marks and numbers"), sentence, shown)]


def number_findings(cohort: Cohort, outcome: Outcome) -> list[Finding]:
    rows, marks = numbers(cohort, outcome), outcome.values[cohort.members]
    limit = RISK["number"] / max(1, rows.height)
    close = rows.filter(pl.col("p_value") < limit, pl.col("correlation").abs() >= _WORTH_SAYING)
    for row in close.to_dicts():
        graded = cohort.records.graded.get(row["number"])
        values = cohort.records.marks(graded)[cohort.members]
        fit = slope(marks, values, *differing_groups(cohort, outcome))
        bands = banded(cohort, values, ~np.isnan(marks))
        if bands and fit and fit.p_value < defaults.SIGNIFICANCE / close.height:
            results = fared(cohort, outcome, values, bands)
            facts = row | {"outcome": outcome, "bands": results}
            item = comparison_item(cohort.records, graded, ">=", results[-1].low)
            named = replace(item, text=quote(graded.label))
            return [Finding("number", _tell, [named], row["p_value"], facts, rows.height)]
    return []


def _tell(cohort: Cohort, finding: Finding) -> Told:
    facts, outcome = finding.facts, finding.facts["outcome"]
    low, *_middle, high = bands = facts["bands"]
    name = formats.name(facts["number"])
    sentence = _(
        "Among the {count} students with {high} in {name}, {measure} is {result}, against "
        "{low_result} among the {others} with {low} (correlation {correlation}).",
        count=high.fared.marked,
        high=high.span,
        name=name,
        measure=phrases.measure(outcome),
        result=phrases.result(outcome, high.mean),
        low_result=phrases.result(outcome, low.mean),
        others=low.fared.marked,
        low=low.span,
        correlation=formats.number(facts["correlation"], 2),
    )
    if outcome.is_for_the_course and is_a_mark(cohort, cohort.records.graded.get(facts["number"])):
        counts = _("If {name} counts towards the result, part of this is built in.", name=name)
        sentence = formats.sentences(sentence, counts)
    action = _(
        "Next term, take {span} in {name} as an early sign, and offer those students help.",
        span=min(low, high, key=lambda band: band.mean * outcome.good).span,
        name=name,
    )
    title = _("{name} goes with {mark}", name=name, mark=formats.name(outcome.name))
    bars = band_bars(bands, outcome, [band.span for band in bands])
    return Told(title, sentence, action, "numbers", bars, lead=-1)
