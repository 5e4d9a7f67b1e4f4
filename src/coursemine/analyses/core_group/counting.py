"""The counts, rules and verdict of a series."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses.analysis import (
    ratio,
    table,
)
from coursemine.analyses.statistics import overlap_chance
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.records import Mask
from coursemine.cohort.series import Series
from coursemine.mining.measures import measure_columns
from coursemine.privacy.marks import Guard, Statistics, statistics, usual_guard
from coursemine.render import formats

_MEASURES = ("lift", "cosine", "correlation")
_STEP_COLUMNS = {
    "series activity label": str,
    "students local_count": int,
    "local_confidence": float,
    "global_count": int,
    "global_confidence": float,
    "step": str,
    "local_chance global_chance other_low other_high": float,
    " ".join(f"{rule}_{name}" for rule in ("local", "global") for name in _MEASURES): float,
    "either left joined left_core left_core_marked": int,
    "left_core_mean": float,
}
_SERIES_COLUMNS = {
    "name verdict holds_to trend": str,
    "n core": int,
    "expected p_value other_low other_high": float,
    "later_from later_to": str,
}
_MARK_COLUMNS = {"series who activity": str, "students marked": int, "mean": float}


@dataclass(frozen=True)
class Run:
    """The activities of a series up to its first weak step, and the verdict on them."""

    items: list[Item]
    verdict: str
    core: int  # students who did the whole run
    expected: float  # how many would have, if each activity were chosen independently
    p_value: float | None = None

    @property
    def holds_to(self) -> str | None:
        return self.items[-1].shown if len(self.items) > 1 else None


class CoreGroup:
    """One series. Each count is over the members for whom its own activities are known."""

    def __init__(self, cohort: Cohort, series: Series, among: Mask | None = None) -> None:
        self.cohort, self.series, self.name = cohort, series, series.name
        values = np.array([item.values for item in series.items])
        known = ~np.isnan(values) & (cohort.members if among is None else among)
        self.members: Mask = known.any(axis=0)
        self.n = int(self.members.sum())
        did = (values == 1) & known
        self.trend = _trend(did.sum(axis=1) / known.sum(axis=1).clip(1))
        order = slice(None, None, -1 if self.trend == "rising" else 1)
        self.items, self.did, self._known = series.items[order], did[order], known[order]
        self.did_all = np.logical_and.accumulate(self.did)
        self.skipped = self._known & ~self.did
        # For each step after the first, who missed it after doing all before it.
        self.left_core = self.did_all[:-1] & self.skipped[1:]
        self.sizes: list[int] = self.did.sum(axis=1).tolist()
        self.run = self._run_from(0)

    @property
    def title(self) -> str:
        return formats.span([item.shown for item in self.series.items], str)

    @cached_property
    def later_run(self) -> Run | None:
        starts = range(len(self.run.items), len(self.items) - defaults.SHORTEST_SERIES + 1)
        runs = map(self._run_from, starts)
        return next((run for run in runs if run.verdict == "core_group"), None)

    @cached_property
    def _confidences(self) -> np.ndarray:
        """The confidence of the rule from each activity to each other."""
        # These are exact up to 16 million.
        did, known = (rows[:, self.members].astype(np.float32) for rows in (self.did, self._known))
        confidences: np.ndarray = (did @ did.T).astype(np.float64) / (did @ known.T).clip(1)
        return confidences

    def summary(self) -> dict[str, Any]:
        others = [self._other_rules(i) for i in range(1, len(self.items)) if self.sizes[i]]
        later = self.later_run
        return {
            "name": self.name,
            "verdict": self.run.verdict,
            "holds_to": self.run.holds_to,
            "trend": self.trend,
            "n": self.n,
            "core": self.run.core,
            "expected": self.run.expected,
            "p_value": self.run.p_value,
            "other_low": min((rules["other_low"] for rules in others), default=None),
            "other_high": max((rules["other_high"] for rules in others), default=None),
            "later_from": later.items[0].shown if later else None,
            "later_to": later.items[-1].shown if later else None,
        }

    def steps(self, fared: list[Statistics]) -> list[dict[str, Any]]:
        """A row for each step. `fared` has the marks of those who left the core group at each."""
        rows = [self._activity(index) for index in range(len(self.items))]
        known_all = np.logical_and.accumulate(self._known)
        rules = zip(
            self._rules("local", self.did, self._known),
            self._rules("global", self.did_all, known_all),
            strict=True,
        )
        for index, (local, overall) in enumerate(rules, start=1):
            marks = fared[index - 1]
            rows[index] |= local | overall | self._step(index) | self._other_rules(index)
            rows[index] |= {"left_core_marked": marks.marked, "left_core_mean": marks.mean}
        return rows

    def marks(self, outcome: Outcome, guard: Guard) -> list[dict[str, Any]]:
        some = self.did.any(axis=0)
        groups = [
            ("everyone", None, self.members),
            ("none", None, self.skipped.all(axis=0)),
            ("at_least_one", None, some),
            *(("did", item.shown, did) for item, did in zip(self.items, self.did, strict=True)),
            ("all", None, self.did_all[-1]),
        ]
        return [
            {"series": self.name, "who": who, "activity": activity, "students": group.sum()}
            | statistics(self.cohort, outcome.values, group, guard.admits(group)).columns()
            for who, activity, group in groups
        ]

    def fared(self, outcome: Outcome, guard: Guard) -> list[Statistics]:
        """The marks of those who left the core group at each step."""
        leavers = list(self.left_core)
        pairs = zip(leavers, guard.admits_parts(self.did[0], leavers), strict=True)
        return [statistics(self.cohort, outcome.values, *pair) for pair in pairs]

    def _activity(self, index: int) -> dict[str, Any]:
        item = self.items[index]
        name = item.activity.name if item.activity and item.is_bare else item.shown
        size = self.sizes[index]
        return {"series": self.name, "activity": name, "label": item.shown, "students": size}

    def _step(self, index: int) -> dict[str, Any]:
        now, before = self.did[index], self.did[index - 1]
        return {
            "step": self._grade(index, self.did_all[index - 1], self._known[:index].all(axis=0)),
            "either": (now | before).sum(),
            "left": (before & self.skipped[index]).sum(),
            "joined": (now & self.skipped[index - 1]).sum(),
            "left_core": self.left_core[index - 1].sum(),
        }

    def _rules(self, name: str, right: Mask, known: Mask) -> list[dict[str, Any]]:
        """The measures of the rule from each later activity to the row of `right` before it."""
        left, right, known = self.did[1:], right[:-1], known[:-1] & self._known[1:]
        n, x, y, xy = ((rows & known).sum(axis=1) for rows in (known, left, right, left & right))
        measures = measure_columns([n, x, y, xy], ["confidence", *_MEASURES])
        columns = {column.name: column.to_list() for column in measures}
        columns |= {"count": xy.tolist(), "chance": list(map(ratio, y, n))}
        keys = [f"{name}_{key}" for key in columns]
        return [dict(zip(keys, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _other_rules(self, index: int) -> dict[str, Any]:
        """The range of confidence over all rules from this activity to any set of earlier ones."""
        known = self.did[index] & self._known[:index].all(axis=0)
        return (
            {
                "other_low": ratio(self.did_all[index].sum(), known.sum()) or 0.0,
                "other_high": float(self._confidences[index, :index].max()),
            }
            if self.sizes[index]
            else {}
        )

    def _grade(self, index: int, earlier: Mask, earlier_known: Mask) -> str:
        def confidence(right: Mask, known: Mask) -> Fraction:
            left = self.did[index] & known
            return Fraction(int((left & right).sum()), max(1, int(left.sum())))

        local = confidence(self.did[index - 1], self._known[index - 1])
        overall = confidence(earlier, earlier_known)
        if min(local, overall) >= defaults.STRONG_STEP:
            return "strong"
        is_trend = local >= defaults.TREND_LOCAL and overall >= defaults.TREND_GLOBAL
        return "trend" if is_trend else "weak"

    def _run_from(self, start: int) -> Run:
        end, core, known = start + 1, self.did[start], self._known[start]
        while end < len(self.items) and self._grade(end, core, known) != "weak":
            end, core, known = end + 1, core & self.did[end], known & self._known[end]
        items, n, size = self.items[start:end], int(known.sum()), int(core.sum())
        sizes = (self.did[start:end] & known).sum(axis=1).tolist()
        expected = n * float(np.prod(np.array(sizes) / max(n, 1)))
        third = start + defaults.SHORTEST_SERIES - 1
        if third >= len(self.items) or self.sizes[third] < defaults.MIN_GROUP:
            return Run(items, "too_few", size, expected)
        if end <= third:
            return Run(items, "pick_and_choose", size, expected)
        chance = overlap_chance(n, sizes, size)
        verdict = "core_group" if chance < defaults.SIGNIFICANCE else "nearly_everyone"
        return Run(items, verdict, size, expected, chance)


@dataclass(frozen=True)
class CoreGroups:
    groups: list[CoreGroup]
    outcome: Outcome | None
    steps: pl.DataFrame
    series: pl.DataFrame
    marks: pl.DataFrame


def core_groups(cohort: Cohort, series: list[Series], outcome: Outcome | None) -> CoreGroups:
    groups = [CoreGroup(cohort, one) for one in series]
    steps, marks = [], []
    for group in groups:
        fared = [Statistics(None)] * len(group.items)
        if outcome:
            guard = usual_guard(cohort, outcome)
            marks += group.marks(outcome, guard)
            fared = group.fared(outcome, guard)
        steps += group.steps(fared)
    summaries = table((group.summary() for group in groups), _SERIES_COLUMNS)
    return CoreGroups(
        groups, outcome, table(steps, _STEP_COLUMNS), summaries, table(marks, _MARK_COLUMNS)
    )


def _trend(sizes: np.ndarray) -> str:
    change = np.polyfit(np.linspace(0, 1, len(sizes)), sizes, 1)[0]
    if abs(change) <= defaults.STEADY_WITHIN * sizes.mean():
        return "steady"
    return "rising" if change > 0 else "falling"
