"""Whether the same students keep doing a series, or different ones pick and choose."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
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
    ratio,
    table,
)
from coursemine.analyses.statistics import overlap_chance
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item
from coursemine.cohort.outcomes import Outcome, choose_outcome
from coursemine.cohort.records import Mask
from coursemine.cohort.series import Series, find_series, given_series
from coursemine.language import _, later, ngettext
from coursemine.mining.measures import measure_columns
from coursemine.parameters import (
    MARK,
    SERIES,
)
from coursemine.privacy.counts import SMALLEST_CLASS
from coursemine.privacy.marks import Guard, Statistics, statistics, usual_guard
from coursemine.render import formats
from coursemine.render.charts.bars import bars, stacked_bars
from coursemine.render.charts.base import DARK, MOST_ROWS, ORANGE
from coursemine.render.charts.dots import confidences
from coursemine.render.document import ABOUT, Exhibit, Table, captioned, records
from coursemine.render.words import word

_MOST_SERIES = 4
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
_RULES = (
    *("label", "students", "local_confidence", "local_chance", "global_confidence"),
    *("global_chance", "local_lift", "local_cosine", "local_correlation", "step"),
)
_MOVES = ("label", "students", "either", "left", "joined", "left_core", "left_core_mean")
_TRENDS = {
    "falling": later("Use falls, from {students} at {first} to {count} at {last}."),
    "steady": later("Use is steady, with {students} at {first} and {count} at {last}."),
    "rising": later(
        "Use rises, from {students} at {first} to {count} at {last}, "
        "so the series is read backwards."
    ),
}
_TREND_WORDS = {"falling": later("falls"), "steady": later("is steady"), "rising": later("rises")}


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
    """One series, counted over the members for whom each of its activities is known."""

    def __init__(self, cohort: Cohort, series: Series) -> None:
        self.cohort, self.series, self.name = cohort, series, series.name
        values = np.array([item.values for item in series.items])
        self.members: Mask = cohort.members & ~np.isnan(values).any(axis=0)
        self.n = int(self.members.sum())
        did = (values == 1) & self.members
        self.trend = _trend(did.sum(axis=1))
        order = slice(None, None, -1 if self.trend == "rising" else 1)
        self.items, self.did = series.items[order], did[order]
        self.did_all = np.logical_and.accumulate(self.did)
        self.sizes: list[int] = self.did.sum(axis=1).tolist()
        self.run = self._run_from(0)

    @cached_property
    def later_run(self) -> Run | None:
        starts = range(len(self.run.items), len(self.items) - defaults.SHORTEST_SERIES + 1)
        runs = map(self._run_from, starts)
        return next((run for run in runs if run.verdict == "core_group"), None)

    @cached_property
    def _overlaps(self) -> np.ndarray:
        """The students whom each two activities share."""
        did = self.did[:, self.members].astype(np.float32)  # exact up to 16 million
        overlaps: np.ndarray = did @ did.T
        return overlaps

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
        rules = zip(
            self._rules("local", self.did), self._rules("global", self.did_all), strict=True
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
            ("none", None, self.members & ~some),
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
        leavers = list(self.did_all[:-1] & ~self.did_all[1:])
        pairs = zip(leavers, guard.admits_parts(self.did[0], leavers), strict=True)
        return [statistics(self.cohort, outcome.values, *pair) for pair in pairs]

    def _activity(self, index: int) -> dict[str, Any]:
        item = self.items[index]
        name = item.activity.name if item.activity and item.is_bare else item.shown
        size = self.sizes[index]
        return {"series": self.name, "activity": name, "label": item.shown, "students": size}

    def _step(self, index: int) -> dict[str, Any]:
        now, before, earlier = self.did[index], self.did[index - 1], self.did_all[index - 1]
        return {
            "step": _grade(now, before, earlier),
            "either": (now | before).sum(),
            "left": (before & ~now).sum(),
            "joined": (now & ~before).sum(),
            "left_core": (earlier & ~now).sum(),
        }

    def _rules(self, name: str, right: Mask) -> list[dict[str, Any]]:
        """The measures of the rule from each later activity to the row of `right` before it."""
        x, y, xy = (
            rows.sum(axis=1) for rows in (self.did[1:], right[:-1], self.did[1:] & right[:-1])
        )
        measures = measure_columns([np.full(len(x), self.n), x, y, xy], ["confidence", *_MEASURES])
        columns = {column.name: column.to_list() for column in measures}
        columns |= {"count": xy.tolist(), "chance": [ratio(count, self.n) for count in y]}
        keys = [f"{name}_{key}" for key in columns]
        return [dict(zip(keys, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _other_rules(self, index: int) -> dict[str, Any]:
        """The range of confidence over all rules from this activity to any set of earlier ones."""
        best_single = int(self._overlaps[index, :index].max())
        return {
            "other_low": ratio(self.did_all[index].sum(), self.sizes[index]),
            "other_high": ratio(best_single, self.sizes[index]),
        }

    def _run_from(self, start: int) -> Run:
        end, core = start + 1, self.did[start]
        while end < len(self.items) and _grade(self.did[end], self.did[end - 1], core) != "weak":
            end, core = end + 1, core & self.did[end]
        items, sizes, size = self.items[start:end], self.sizes[start:end], int(core.sum())
        expected = self.n * float(np.prod(np.array(sizes) / max(self.n, 1)))
        third = start + defaults.SHORTEST_SERIES - 1
        if third >= len(self.items) or self.sizes[third] < defaults.MIN_GROUP:
            return Run(items, "too_few", size, expected)
        if end <= third:
            return Run(items, "pick_and_choose", size, expected)
        chance = overlap_chance(self.n, sizes, size)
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


def _grade(now: Mask, before: Mask, earlier: Mask) -> str:
    size = int(now.sum())
    if not size:
        return "weak"
    local, overall = (Fraction(int((now & other).sum()), size) for other in (before, earlier))
    if min(local, overall) >= defaults.STRONG_STEP:
        return "strong"
    return "trend" if local >= defaults.TREND_LOCAL and overall >= defaults.TREND_GLOBAL else "weak"


def _trend(sizes: np.ndarray) -> str:
    change = np.polyfit(np.linspace(0, 1, len(sizes)), sizes, 1)[0]
    if abs(change) <= defaults.STEADY_WITHIN * sizes.mean():
        return "steady"
    return "rising" if change > 0 else "falling"


def series_exhibits(found: CoreGroups) -> list[Exhibit]:
    if not found.groups:
        return [Exhibit("series", _("Series"), no_series())]
    exhibits = []
    for group, summary in zip(found.groups, found.series.to_dicts(), strict=True):
        steps = found.steps.filter(series=group.name)
        exhibits += [_verdict(group, steps, found.outcome), _rules(group, summary, steps)]
        marks = found.marks.filter(series=group.name)
        if found.outcome and marks["mean"].is_not_null().any():
            exhibits.append(_marks(group, marks, found.outcome))
    return exhibits


def no_series() -> str:
    return _(
        "No series of three or more activities, such as Ex1, Ex2, Ex3, was found.\n"
        "You can name one with {setting.series}."
    )


def series_key(group: CoreGroup) -> str:
    return f"series-{min(item.activity.row if item.activity else 0 for item in group.items)}"


def verdict_sentence(group: CoreGroup) -> str:
    afterwards = group.later_run and _(
        "Later a core group forms: {core}", core=run_sentence(group.later_run)
    )
    return formats.sentences(_trend_sentence(group), _verdict_words(group), afterwards)


def run_sentence(run: Run) -> str:
    return ngettext(
        "{count} student did every one of {first} … {last}, "
        "where independent choice would give about {expected}.",
        "{count} students did every one of {first} … {last}, "
        "where independent choice would give about {expected}.",
        run.core,
        first=formats.name(run.items[0].shown),
        last=formats.name(run.items[-1].shown),
        expected=formats.number(run.expected),
    )


def _trend_sentence(group: CoreGroup) -> str:
    first, last = (-1, 0) if group.trend == "rising" else (0, -1)
    return _(
        _TRENDS[group.trend],
        students=phrases.students(group.sizes[first]),
        first=formats.name(group.items[first].shown),
        count=group.sizes[last],
        last=formats.name(group.items[last].shown),
    )


def _verdict_words(group: CoreGroup) -> str:
    run = group.run
    if run.verdict == "core_group":
        return _("It is largely the same students, a core group: {core}", core=run_sentence(run))
    if run.verdict == "nearly_everyone":
        return _(
            "It is the same students only because nearly everyone takes part: {core}",
            core=run_sentence(run),
        )
    if run.verdict == "too_few":
        return _(
            "Too few to say whether it is the same students: "
            "that takes {least} at a third activity.",
            least=defaults.MIN_GROUP,
        )
    weak = len(run.items)
    return _(
        "Students pick and choose: of the {count} who did {name}, only {kept} did all before it.",
        count=group.sizes[weak],
        name=formats.name(group.items[weak].shown),
        kept=int(group.did_all[weak].sum()),
    )


def _verdict(group: CoreGroup, steps: pl.DataFrame, outcome: Outcome | None) -> Exhibit:
    kept = pl.col("global_count").fill_null(pl.col("students"))
    drawn = steps.head(MOST_ROWS).select(name="label", kept=kept, other=pl.col("students") - kept)
    parts = {"kept": (_("Did every one so far"), DARK), "other": (_("Skipped one or more"), ORANGE)}
    fared = {"left_core_mean": phrases.result_column(outcome, _("Their result"))}
    return Exhibit(
        series_key(group),
        f"{group.name}: {word(group.run.verdict)}",
        formats.sentences(verdict_sentence(group), _largest_loss(steps, outcome)),
        Table(steps.select(*_MOVES, ABOUT), fared),
        stacked_bars(drawn, parts, _("Students, out of {n}", n=group.n), group.n),
    )


def _largest_loss(steps: pl.DataFrame, outcome: Outcome | None) -> str | None:
    losses = steps.filter(pl.col("left_core") > 1)
    if losses.is_empty():
        return None
    worst = max(records(losses), key=lambda step: step["left_core"])
    loss = _(
        "The largest loss is at {name}, which {count} students missed after doing all before it.",
        name=formats.name(worst["label"]),
        count=worst["left_core"],
    )
    if not outcome or worst["left_core_mean"] is None:
        return loss
    fared = _(
        "Among them, {measure} is {result}.",
        measure=phrases.measure(outcome),
        result=phrases.result(outcome, worst["left_core_mean"]),
    )
    return formats.sentences(loss, fared)


def _rules(group: CoreGroup, summary: dict[str, Any], steps: pl.DataFrame) -> Exhibit:
    sentence = _("Of each activity's students, how many had also done the earlier ones?")
    spread = summary["other_low"] is not None and _(
        "For any activity and any choice of earlier ones, it is between {low} and {high}.",
        low=formats.percent(summary["other_low"]),
        high=formats.percent(summary["other_high"]),
    )
    exhibit = Exhibit(
        f"{series_key(group)}-rules",
        _("{series}: step by step", series=group.name),
        formats.sentences(sentence, spread),
        Table(steps.select(_RULES)),
        confidences(steps.slice(1, MOST_ROWS).select(*_RULES[2:6], name="label")),
        ["core_group"],
    )
    limit = formats.percent(float(defaults.STRONG_STEP))
    return captioned(
        exhibit, _("The dashed line is the {limit} that makes a step strong.", limit=limit)
    )


def _marks(group: CoreGroup, marks: pl.DataFrame, outcome: Outcome) -> Exhibit:
    names = [
        _("did {name}", name=activity) if activity else word(who)
        for who, activity in marks.select("who", "activity").rows()
    ]
    shown = records(marks.drop_nulls("mean"))
    means = {row["who"]: row["mean"] for row in shown}
    figures = [
        f"{word(who)} {phrases.result(outcome, means[who])}"
        for who in ("everyone", "none", "at_least_one", "all")
        if who in means
    ]
    sentence = _(
        "{measure}: {figures}. These plain figures also reflect that keener students do more.",
        measure=phrases.measure_title(outcome),
        figures="; ".join(figures),
    )
    rows = marks.select(pl.Series("who", names), "students", "marked", "mean", ABOUT)
    drawn = rows.drop_nulls("mean").head(MOST_ROWS).select(name="who", value="mean")
    texts = pl.Series([phrases.result(outcome, row["mean"]) for row in shown[:MOST_ROWS]])
    return Exhibit(
        f"{series_key(group)}-marks",
        _("{series}: marks", series=group.name),
        sentence,
        Table(rows, {"mean": phrases.result_column(outcome)}),
        bars(drawn.with_columns(text=texts), phrases.measure_title(outcome)),
        ["withheld"],
    )


def _masked_exhibits(rows: pl.DataFrame) -> list[Exhibit]:
    title = _("The verdict on each series")
    if rows.is_empty():
        sentence = _("This takes a series such as Ex1, Ex2, Ex3, and enough students.")
        return [Exhibit("series", title, sentence)]
    sentence = _(
        "In a core group, the same students keep doing the series. Where they pick and choose, "
        "each activity draws different ones."
    )
    table = Table(
        rows,
        {"series": (_("Series"), "text"), "trend": (_("Use"), lambda code: _(_TREND_WORDS[code]))},
    )
    return [Exhibit("series", title, sentence, table)]


@once
def core_group_findings(cohort: Cohort) -> list[Finding]:
    groups = [CoreGroup(cohort, series) for series in find_series(cohort)]
    # A run can start at any activity and end at any later one, and the data chose both.
    searched = sum((len(group.items) - 1) * (len(group.items) - 2) // 2 for group in groups)
    found = []
    for group in groups:
        for run in (group.run, group.later_run):
            if run and run.p_value and run.p_value < RISK["core_group"] / searched:
                facts = {"group": group, "run": run, "series": group.items}
                found.append(Finding("core_group", _tell, run.items, run.p_value, facts, searched))
                break
    return found


def _tell(_cohort: Cohort, finding: Finding) -> Told:
    group, run = finding.facts["group"], finding.facts["run"]
    title = _(
        "The same students keep doing {first} … {last}",
        first=formats.name(run.items[0].shown),
        last=formats.name(run.items[-1].shown),
    )
    start = _(
        "They are a core group out of the {count} who did {name}.",
        count=group.sizes[group.items.index(run.items[0])],
        name=formats.name(run.items[0].shown),
    )
    bars = [
        (_("did every one"), run.core, str(run.core)),
        (_("by chance"), run.expected, formats.number(run.expected)),
    ]
    action = _("Those who miss one seldom come back. Next term, remind them after the first miss.")
    return Told(title, formats.sentences(run_sentence(run), start), action, series_key(group), bars)


def chosen_series(cohort: Cohort, written: str | Sequence[str] | None) -> list[Series]:
    return [given_series(cohort, written)] if written else find_series(cohort)


def _answer(
    cohort: Cohort, series: str | Sequence[str] | None = None, mark: str | None = None
) -> Answer:
    outcome = choose_outcome(cohort, mark)
    found = core_groups(cohort, chosen_series(cohort, series), outcome)
    said = pl.Series(list(map(verdict_sentence, found.groups)), dtype=pl.String)
    return Answer(
        found.steps,
        lambda: series_exhibits(found),
        {"series": series, **mark_setting(outcome)},
        {"series": found.series.with_columns(sentence=said), "marks": found.marks},
        [None if found.groups else no_series(), phrases.withheld(found.marks)],
    )


def _masked(cohort: Cohort) -> Answer:
    """The answer for readers who do not teach the course.

    Only the verdicts: the counts of a series differ by those who left at each step.
    """
    series = find_series(cohort) if cohort.n >= SMALLEST_CLASS else []
    verdicts = (
        {"series": group.name, "activities": len(group.items), "trend": group.trend}
        | {"verdict": group.run.verdict}
        for group in core_groups(cohort, series, None).groups
    )
    rows = table(verdicts, {"series": str, "activities": int, "trend verdict": str})
    return Answer(rows, lambda: _masked_exhibits(rows))


def _in_report(cohort: Cohort, chosen: Chosen) -> Part:
    if not cohort.activities:
        return Part()
    series = chosen_series(cohort, chosen.series)
    shown = {one.name: one for one in series[:_MOST_SERIES]}
    # A series that a finding speaks of is that finding's evidence.
    for finding in core_group_findings(cohort):
        shown.setdefault(finding.facts["group"].name, finding.facts["group"].series)
    others = [one.name for one in series if one.name not in shown]
    lead = _(
        "Not shown: {names}.\nAsk for one with {setting.series}.", names=formats.listed(others)
    )
    exhibits = series_exhibits(core_groups(cohort, list(shown.values()), chosen.outcome))
    return Part(exhibits, lead if others else None)


ANALYSIS = Analysis(
    later("Core group"),
    later("Is it the same students each week?"),
    "students",
    _answer,
    [SERIES, MARK],
    masked=_masked,
    section="same-students",
    in_report=_in_report,
    findings=lambda cohort, _outcome: core_group_findings(cohort),
)
