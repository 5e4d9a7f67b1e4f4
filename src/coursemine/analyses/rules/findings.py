"""The finding that two things go together, where nothing plain explains it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import RISK, Finding, Told, worth_naming
from coursemine.analyses.impact.adjusting import stay_columns
from coursemine.analyses.rules.sentences import rule_sentence
from coursemine.analyses.rules.verdict import SCHEMA, Counting, judged
from coursemine.analyses.statistics import slope
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item, category_items, columns_of
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.presence import presence
from coursemine.cohort.records import Values
from coursemine.cohort.series import find_series
from coursemine.cohort.timetables import timetables
from coursemine.language import _
from coursemine.render import formats
from coursemine.render.document import Exhibit, Table

_SHORTLIST = 40  # pairs that get the exact tests
_SMALLEST_GAP = 0.2  # in the share with Y, between those with X and those without
_CLOSE = 0.4  # a correlation, beyond general activity, that makes two activities one story
_SAME_TIME = 18  # days between two activities' usual first use
_RARE_KIND = 0.2  # of the activities: two online meetings draw the same students
_EVIDENCE = ("count", "antecedent_count", "confidence", "cosine", "lift", "p_value", "verdict")


def rule_findings(cohort: Cohort, outcome: Outcome | None) -> list[Finding]:
    items, targets = _searched(cohort, outcome)
    if len(items) < 2:
        return []
    return list(islice(_Pairs(cohort, items, targets).findings(), 1))


def _searched(cohort: Cohort, outcome: Outcome | None) -> tuple[list[Item], list[Item]]:
    """The items, and those of them that may stand on the right."""
    records = cohort.records
    stated = outcome.topics if outcome else frozenset()
    items = targets = [
        item for item in cohort.activities if worth_naming(item) and not item.topics & stated
    ]
    if not items and not outcome and (columns := columns_of(records)):
        # In a table of categories alone, the last column is taken as the result.
        sets = [category_items(records, column) for column in columns]
        items, targets = [item for values in sets for item in values], sets[-1]
    has = cohort.table(items) == 1
    varied = (has.sum(axis=1) >= cohort.min_group) & ~has.all(axis=1)
    return [item for item, keep in zip(items, varied, strict=True) if keep], targets


class _Pairs:
    """Every pair is ranked at once, as a product of matrices. The closest get the exact tests."""

    def __init__(self, cohort: Cohort, items: list[Item], targets: list[Item]) -> None:
        self.cohort, self.items = cohort, items
        self.values = cohort.table(items)
        self.is_target = np.isin([item.text for item in items], [item.text for item in targets])
        self.allowed = _without_plain_reason(cohort, items) & self.is_target
        if not self.is_target.all():
            self.allowed &= ~self.is_target[:, None]
        self.tests = int(np.triu(self.allowed | self.allowed.T).sum())
        level = cohort.activity_level
        self.closeness = np.minimum(
            _correlations(self.values, []), _correlations(self.values, [level, level**2])
        )

    def findings(self) -> Iterator[Finding]:
        strength = np.where(self.allowed, self.closeness, 0).round(9)
        best = np.argsort(-strength, axis=None, kind="stable")[: 2 * _SHORTLIST]
        places = zip(*np.unravel_index(best, strength.shape), strict=True)
        pairs = [(int(left), int(right)) for left, right in places if strength[left, right] > 0]
        counting = Counting(self.values)
        counts = [counting.rule([left], [right]) for left, right in pairs]
        rows = judged(pl.DataFrame(counts, SCHEMA, orient="row")).to_dicts()
        for (left, right), row in zip(pairs, rows, strict=True):
            # Of a pair's two directions, the one that holds more often speaks for both.
            is_weaker = (row["antecedent_count"], right) > (row["consequent_count"], left)
            if (is_weaker and self.is_target.all()) or not self._stands_out(row):
                continue
            pair, companions = [self.items[left], self.items[right]], self._companions(left, right)
            # In a log, a whole cluster is one topic, or one way through the course.
            if companions and presence(self.cohort).is_timed:
                continue
            if not in_one_visit(self.cohort, *pair) and self._holds_among_equals(left, right):
                facts = row | {"companions": companions}
                yield Finding("rule", _tell, pair, row["p_value"], facts, self.tests)

    def _stands_out(self, row: dict[str, Any]) -> bool:
        if not row["keep"] or row["p_value"] >= RISK["rule"] / self.tests:
            return False
        is_sure = row["confidence"] > 0.5 and row["confidence"] - _without(row) >= _SMALLEST_GAP
        return bool(is_sure and row["count"] >= self.cohort.min_group)

    def _holds_among_equals(self, left: int, right: int) -> bool:
        """Whether it holds among equally active students of one timetable who were there."""
        cohort, (x, y) = self.cohort, self.values[[left, right]]
        if not cohort.activities:
            return True
        times = presence(cohort)
        y = np.where(times.there(self.items[left], self.items[right]), y, np.nan)
        others = cohort.activity_level - np.nan_to_num(x + y)
        fixed = [others**2, *stay_columns(*times.stay()), *(t * 1.0 for t in timetables(cohort))]
        # The other activities measure keenness only roughly. Counting the pair in as well overdoes
        # it, so only a link that keenness cannot explain passes both.
        fits = slope(y, x, others, *fixed), slope(y, x, cohort.activity_level, *fixed[1:])
        limit = defaults.SIGNIFICANCE / self.tests
        return all(fit and fit.value > 0 and fit.p_value < limit for fit in fits)

    def _companions(self, *pair: int) -> list[Item]:
        """Other activities that are so close to the pair that their rules would repeat it."""
        close = np.flatnonzero(self.closeness[list(pair)].max(axis=0) > _CLOSE)
        return [self.items[at] for at in close if at not in pair and self.items[at].activity]


def in_one_visit(cohort: Cohort, *pair: Item) -> bool:
    """Whether many of the students with both first used them on one day."""
    one, other = (presence(cohort).first_days(item) // 1 for item in pair)
    return bool(3 * (one == other).sum() > (~np.isnan(one + other)).sum())


def _without_plain_reason(cohort: Cohort, items: list[Item]) -> np.ndarray:
    """The pairs that are not of one series, section, week or rare kind."""
    allowed = ~np.eye(len(items), dtype=bool)
    for series in find_series(cohort):
        # A table's columns are taken as a series for want of a better one.
        if any(map(str.isdigit, series.name)) or cohort.records.has_times:
            within = np.isin([item.text for item in items], [item.text for item in series.items])
            allowed &= ~np.outer(within, within)
    headings = cohort.data.activities["section"].rank("dense").cast(pl.Float64).to_numpy()
    section = np.array([headings[i.activity.row] if i.activity else np.nan for i in items])
    quartiles = map(presence(cohort).quartiles, items)
    day = np.array([np.nan if days is None else days[1] for days in quartiles])
    apart: np.ndarray = (section != section[:, None]) & ~(np.abs(day - day[:, None]) < _SAME_TIME)
    kinds = np.array([item.activity.kind if item.activity else "" for item in items])
    alike = kinds == kinds[:, None]
    allowed &= apart & ~(alike & (alike.mean(axis=0) < _RARE_KIND))
    return allowed


def _correlations(values: Values, fixed: list[Values]) -> Values:
    """The correlations of all rows, less what `fixed` explains. Used only to rank and group."""
    centred = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    design = np.column_stack([np.ones(values.shape[1]), *fixed])
    centred -= (centred @ np.linalg.pinv(design).T) @ design.T
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)
    correlations: Values = unit @ unit.T
    return correlations


def _without(row: dict[str, Any]) -> float:
    """The share with the right side among those without the left."""
    others: float = (row["consequent_count"] - row["count"]) / (row["n"] - row["antecedent_count"])
    return others


def _tell(_cohort: Cohort, finding: Finding) -> Told:
    (left, right), row = finding.items, finding.facts | {"borderline": False}
    names = {"left": formats.name(left.shown), "right": formats.name(right.shown)}
    companions = [item.shown for item in finding.facts["companions"]]
    also = companions and _(
        "Much the same students also used {names}.",
        names=formats.names(companions, 4),
    )
    equals = right.activity and _("This also holds among equally active students.")
    said = rule_sentence(row, phrases.phrase(left), phrases.phrase(right))
    shares = (left.shown, row["confidence"]), (_("the others"), _without(row))
    bars = [(name, share, formats.percent(share)) for name, share in shares]
    if right.activity:
        action = _("Check whether one needs the other. If so, say it on the course page.")
    else:
        action = _(
            "Keep this in mind when you advise students who {did}.", did=phrases.phrase(left)
        )
    title = _("{left} goes together with {right}", **names)
    return Told(title, formats.sentences(said, equals, also), action, "finding-rules", bars)


def rule_evidence(findings: list[Finding]) -> list[Exhibit]:
    """The counts and measures of the rules among the findings."""
    rows = [
        {
            "antecedent": phrases.together(finding.items[:-1]),
            "consequent": phrases.phrase(finding.items[-1]),
            **{key: finding.facts[key] for key in _EVIDENCE},
        }
        for finding in findings
        if finding.kind == "rule"
    ]
    if not rows:
        return []
    sentence = _("These rules are more than chance, even allowing for all that were searched.")
    return [
        Exhibit("finding-rules", _("Rules among the findings"), sentence, Table(pl.DataFrame(rows)))
    ]
