"""Findings on what goes together. Every pair is counted at once, as a product of matrices."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import RISK, Finding, Told, worth_naming
from coursemine.analyses.core_group import core_group_findings
from coursemine.analyses.rules.sentences import rule_sentence
from coursemine.analyses.rules.verdict import SCHEMA, Counting, judged
from coursemine.analyses.statistics import slope
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item, category_items, columns_of
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.records import Values
from coursemine.cohort.weeks import first_uses
from coursemine.language import _
from coursemine.mining.measures import p_value
from coursemine.render import formats
from coursemine.render.document import Exhibit, Table

_SHORTLIST = 150  # pairs that get the exact tests
_EXTENDED = 20  # pairs that are tried with a second item on the left
_SMALLEST_GAP = 0.2  # in the share with Y, between those with X and those without
_CLOSE = 0.4  # a correlation, beyond general activity, that makes two activities one story
_EVIDENCE = ("count", "antecedent_count", "confidence", "cosine", "lift", "p_value", "verdict")


@dataclass(frozen=True)
class _Rule:
    left: list[int]
    right: int
    negated: bool
    searched: int  # the rules of its length that could have been tested

    @property
    def risk(self) -> float:
        """The p-value that the rule must stay under."""
        return RISK["rule" if len(self.left) == 1 else "longer_rule"] / self.searched


def rule_findings(cohort: Cohort, outcome: Outcome | None) -> list[Finding]:
    # A core-group finding already sums up the pairs of its series.
    told = [finding.facts["series"] for finding in core_group_findings(cohort)]
    items, targets = _searched(cohort, outcome)
    if len(items) < 2:
        return []
    pairs = _Pairs(cohort, items, targets, told)
    candidates = list(pairs.findings())
    candidates.sort(key=lambda found: (not found.facts["beyond_activity"], found.facts["p_value"]))
    kept: list[Finding] = []
    spoken_for: set[str] = set()
    for finding in candidates:
        names = {
            item.text.removeprefix("!") for item in finding.items + finding.facts["companions"]
        }
        if names & spoken_for:
            continue
        finding.facts["same_day"] = _same_day(cohort, finding.items)
        # Active students use everything, and neighbours on a page are opened in one visit. One
        # example of such a plain reason is enough.
        if not (has_plain_reason(finding) and any(map(has_plain_reason, kept))):
            kept.append(finding)
        spoken_for |= names
    return sorted(kept, key=has_plain_reason)


def has_plain_reason(finding: Finding) -> bool:
    return bool(finding.facts["same_day"] or not finding.facts["beyond_activity"])


def _same_day(cohort: Cohort, items: list[Item]) -> bool:
    """Whether most students with all of the items first used them on one day."""
    if not cohort.records.has_times or any(item.negated for item in items):
        return False
    days = (
        first_uses(cohort.uses, items)
        .group_by("person")
        .agg(pl.len(), pl.col("time").dt.date().n_unique())
    )
    with_all = days.filter(pl.col("len") == len(items))
    return 2 * with_all.filter(time=1).height > with_all.height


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
    def __init__(
        self, cohort: Cohort, items: list[Item], targets: list[Item], told: list[list[Item]]
    ) -> None:
        self.cohort, self.items = cohort, items
        self.values = cohort.table(items)
        self.is_target = np.isin([item.text for item in items], [item.text for item in targets])
        self.allowed = _allowed(items, told) & self.is_target
        if not self.is_target.all():
            self.allowed &= ~self.is_target[:, None]
        # Two tests for each pair: its items may go together, or exclude each other.
        self.tests = 2 * int(np.triu(self.allowed | self.allowed.T).sum())
        level = cohort.activity_level
        self.plain = _correlations(self.values, [])
        self.beyond = _correlations(self.values, [level, level**2])

    def _rules(self) -> Iterator[_Rule]:
        shortlist = self._strongest(self.beyond * (self.plain * self.beyond > 0))
        shortlist = list(dict.fromkeys(shortlist + self._strongest(self.plain)))
        for left, right in shortlist:
            yield _Rule([left], right, bool(self.plain[left, right] < 0), self.tests)
        positive = [pair for pair in shortlist if self.plain[pair] > 0]
        for left, right in positive[:_EXTENDED]:
            if (second := self._second_item(left, right)) is not None:
                yield _Rule(sorted([left, second]), right, False, self.tests * len(self.items))

    def findings(self) -> Iterator[Finding]:
        rules = list(self._rules())
        counts = [Counting(self._sides(rule)).rule([0], [1]) for rule in rules]
        rows = judged(pl.DataFrame(counts, SCHEMA, orient="row")).to_dicts()
        for rule, row in zip(rules, rows, strict=True):
            if self._stands_out(rule, row) and not self._reverse_is_surer(rule, row):
                row["beyond_activity"] = self._holds_among_equals(rule)
                row["companions"] = self._companions(rule)
                right = ~self.items[rule.right] if rule.negated else self.items[rule.right]
                left = (self.items[index] for index in rule.left)
                yield Finding("rule", _tell, [*left, right], row["p_value"], row, rule.searched)

    def _sides(self, rule: _Rule) -> Values:
        x, y = self.values[rule.left].prod(axis=0), self.values[rule.right]
        return np.array([x, 1 - y if rule.negated else y])

    def _stands_out(self, rule: _Rule, row: dict[str, Any]) -> bool:
        if not row["keep"] or row["p_value"] >= rule.risk or row["count"] < self.cohort.min_group:
            return False
        without = (row["consequent_count"] - row["count"]) / (row["n"] - row["antecedent_count"])
        return bool(row["confidence"] > 0.5 and row["confidence"] - without >= _SMALLEST_GAP)

    def _reverse_is_surer(self, rule: _Rule, row: dict[str, Any]) -> bool:
        """Whether the opposite direction of this pair is to be listed in its place.

        Of a pair's two directions, the one that holds more often speaks for both.
        """
        if len(rule.left) > 1 or rule.negated or not self.is_target.all():
            return False
        return (row["antecedent_count"], rule.right) > (row["consequent_count"], rule.left[0])

    def _strongest(self, correlations: Values) -> list[tuple[int, int]]:
        strength = np.where(self.allowed, np.abs(correlations), 0).round(9)
        best = np.argsort(-strength, axis=None, kind="stable")[: 2 * _SHORTLIST]
        pairs = zip(*np.unravel_index(best, strength.shape), strict=True)
        return [(int(left), int(right)) for left, right in pairs if strength[left, right] > 0]

    def _second_item(self, left: int, right: int) -> int | None:
        """The item that improves the rule most, if the rule then beats both shorter ones."""
        known = ~np.isnan(self.values[left] + self.values[right])
        has = self.values[:, known] == 1
        x, y = has[left], has[right]
        with_x, with_y, with_both = (has[:, among].sum(axis=1) for among in (x, y, x & y))
        size = np.ones(len(has))
        chances = np.maximum(
            p_value(x.sum() * size, with_x * 1.0, (x & y).sum() * size, with_both * 1.0),
            p_value(has.sum(axis=1) * 1.0, with_x * 1.0, with_y * 1.0, with_both * 1.0),
        )
        usable = self.allowed[:, right] & _allowed_beside(self.items, left) & ~np.isnan(chances)
        best = int(np.argmin(np.where(usable, chances, 1)))
        return best if usable[best] and chances[best] < defaults.SIGNIFICANCE / len(has) else None

    def _holds_among_equals(self, rule: _Rule) -> bool:
        if not self.cohort.activities:
            return True
        others = self.cohort.activity_level - np.nansum(
            self.values[[*rule.left, rule.right]], axis=0
        )
        x, y = self._sides(rule)
        fit = slope(y, x, others, others**2)
        return bool(fit and fit.value > 0 and fit.p_value < defaults.SIGNIFICANCE / self.tests)

    def _companions(self, rule: _Rule) -> list[Item]:
        """Other activities that are so close to the rule's that their rules would repeat it."""
        if rule.negated or not self.cohort.activities:
            return []
        members = [*rule.left, rule.right]
        closeness = np.minimum(self.beyond[members], self.plain[members]).max(axis=0)
        close = np.flatnonzero(closeness > _CLOSE)
        return [self.items[index] for index in close if index not in members]


def _allowed(items: list[Item], told: list[list[Item]]) -> np.ndarray:
    allowed = ~np.eye(len(items), dtype=bool)
    for series in told:
        within = np.isin([item.text for item in items], [item.text for item in series])
        allowed &= ~np.outer(within, within)
    return allowed


def _allowed_beside(items: list[Item], left: int) -> np.ndarray:
    return np.array([not item.topics & items[left].topics for item in items])


def _correlations(values: Values, fixed: list[Values]) -> Values:
    """The correlations of all rows, less what `fixed` explains. Used only to rank and group."""
    centred = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    design = np.column_stack([np.ones(values.shape[1]), *fixed])
    centred -= (centred @ np.linalg.pinv(design).T) @ design.T
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)
    correlations: Values = unit @ unit.T
    return correlations


def _tell(_cohort: Cohort, finding: Finding) -> Told:
    *left, right = finding.items
    row: dict[str, Any] = finding.facts | {"borderline": False}
    names = formats.names([item.shown for item in left])
    also = row["companions"] and _(
        "Much the same students also used {names}.",
        names=formats.names([item.shown for item in row["companions"]], 4),
    )
    if not right.activity:
        equals = None
    elif row["beyond_activity"]:
        equals = _("This also holds among equally active students.")
    else:
        equals = _("It may only reflect that active students use more of everything.")
    same_day = row["same_day"] and _("Most first opened them on one day.")
    said = rule_sentence(row, phrases.together(left), phrases.phrase(right))
    without = (row["consequent_count"] - row["count"]) / (row["n"] - row["antecedent_count"])
    shares = (", ".join(item.shown for item in left), row["confidence"]), (_("the others"), without)
    if right.negated:
        title = _(
            "Students use {left} or {right}, seldom both",
            left=names,
            right=formats.name(right.name),
        )
    else:
        title = _("{left} goes together with {right}", left=names, right=formats.name(right.shown))
    bars = [(name, share, formats.percent(share)) for name, share in shares]
    action = _("Check whether one leads to the other, and if so link them on the course page.")
    return Told(
        title, formats.sentences(said, equals, same_day, also), action, "finding-rules", bars
    )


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
