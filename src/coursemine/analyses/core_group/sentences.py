"""A series in words, tables and charts."""

from typing import Any

import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.core_group.counting import CoreGroup, CoreGroups, Run
from coursemine.cohort.outcomes import Outcome
from coursemine.language import _, later, ngettext
from coursemine.render import formats
from coursemine.render.charts.bars import bars, stacked_bars
from coursemine.render.charts.base import DARK, MOST_ROWS, ORANGE
from coursemine.render.charts.dots import confidences
from coursemine.render.document import ABOUT, Exhibit, Table, captioned, records
from coursemine.render.words import word

_RULES = (
    *("label", "students", "local_confidence", "local_chance", "global_confidence"),
    *("global_chance", "local_lift", "local_cosine", "local_correlation", "step"),
)
_MOVES = ("label", "left_core", "left_core_mean", "students", "either", "left", "joined")
_TRENDS = {
    "falling": later("Use falls, from {students} at {first} to {count} at {last}."),
    "steady": later("Use is steady, with {students} at {first} and {count} at {last}."),
    "rising": later(
        "Use rises, from {students} at {first} to {count} at {last}, "
        "so the series is read backwards."
    ),
}
_TREND_WORDS = {"falling": later("falls"), "steady": later("is steady"), "rising": later("rises")}


def series_exhibits(found: CoreGroups, *, step_by_step: bool = True) -> list[Exhibit]:
    if not found.groups:
        return [Exhibit("series", _("Series"), no_series())]
    exhibits = []
    for group, summary in zip(found.groups, found.series.to_dicts(), strict=True):
        steps = found.steps.filter(series=group.name)
        exhibits.append(_verdict(group, steps, found.outcome))
        if step_by_step:
            exhibits.append(_rules(group, summary, steps))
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
        "{count} student did every one of {series}, "
        "where independent choice would give about {expected}.",
        "{count} students did every one of {series}, "
        "where independent choice would give about {expected}.",
        run.core,
        series=formats.span([item.shown for item in run.items]),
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
    if run.verdict == "nearly_everyone" and 2 * run.core <= group.n:
        return _(
            "It is the same students no more often than chance gives: {core}",
            core=run_sentence(run),
        )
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
        f"{group.title}: {word(group.run.verdict)}",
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
        _("{series}: step by step", series=group.title),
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
    rows = marks.select(pl.Series("who", names), "mean", "students", "marked", ABOUT)
    drawn = rows.drop_nulls("mean").head(MOST_ROWS).select(name="who", value="mean")
    texts = pl.Series([phrases.result(outcome, row["mean"]) for row in shown[:MOST_ROWS]])
    return Exhibit(
        f"{series_key(group)}-marks",
        _("{series}: marks", series=group.title),
        sentence,
        Table(rows, {"mean": phrases.result_column(outcome)}),
        bars(drawn.with_columns(text=texts), phrases.measure_title(outcome)),
        ["withheld"],
        folded=True,
    )


def verdict_exhibits(rows: pl.DataFrame) -> list[Exhibit]:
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
