"""Use and marks in words, with their table and chart."""

from typing import Any

import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.impact.adjusting import adjusting
from coursemine.analyses.impact.rows import Impact
from coursemine.analyses.statistics import slope
from coursemine.cohort.items import Item
from coursemine.cohort.outcomes import Outcome
from coursemine.language import _, ngettext
from coursemine.render import formats
from coursemine.render.charts.base import MOST_ROWS
from coursemine.render.charts.dots import differences
from coursemine.render.document import ABOUT, Exhibit, Table, captioned

_MOST_DRAWN = 25
_IMPACT = ("label", "users", "marked", "mean", "mean_others", *phrases.GAPS)


def impact_exhibits(found: Impact) -> list[Exhibit]:
    outcome = found.outcome
    title = _("Use and {name}", name=formats.name(outcome.name))
    means = {
        "mean": phrases.result_column(outcome, _("Their result")),
        "mean_others": phrases.result_column(outcome, _("Result of the others")),
    }
    rows = found.rows.with_columns(
        label=pl.Series(list(map(phrases.label, found.by_item)), dtype=pl.String)
    )
    sureness = pl.col("adjusted_difference").abs() / (pl.col("high") - pl.col("low"))
    if rows.height > MOST_ROWS:  # what is cut short in print should be what says least
        rows = rows.sort(
            sureness.fill_nan(0), descending=True, nulls_last=True, maintain_order=True
        )
    table = Table(rows.select(*_IMPACT, ABOUT), phrases.gap_columns(outcome) | means)
    drawn = rows.drop_nulls("difference").filter(~pl.col("earns_mark"))
    sentence = formats.sentences(
        _overall(found), _each_further(found), _overview(found), _earning(found)
    )
    if drawn.is_empty():
        return [Exhibit("impact", title, sentence, table, terms=["withheld"])]
    cut = drawn.height > _MOST_DRAWN and _(
        "The chart shows the {count} clearest differences.", count=_MOST_DRAWN
    )
    drawn = drawn.sort(sureness.fill_nan(0), descending=True, nulls_last=True).head(_MOST_DRAWN)
    drawn = drawn.sort("adjusted_difference", "difference", descending=True, nulls_last=True)
    if "difference_about" in drawn:  # a dot cannot say how far off a rounded figure may be
        drawn = drawn.with_columns(pl.when(pl.col("difference_about").is_null()).then("difference"))
    axis = _("Difference in {measure}", measure=phrases.measure(outcome))
    chart = differences(drawn.select(*phrases.GAPS, name="label"), axis)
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


def _each_further(found: Impact) -> str | None:
    cohort, outcome = found.cohort, found.outcome
    fit = slope(outcome.values[cohort.members], adjusting(cohort, outcome).level)
    if not fit or found.overall.mean is None:
        return None
    gap = phrases.gap_in_words(outcome, fit.value)
    return _("Each further activity that a student used goes with {gap}.", gap=gap)


def _overview(found: Impact) -> str | None:
    signs = pl.Series([row.get("sign") for row in found.by_item.values()], dtype=pl.Int8)
    rows = found.rows.with_columns(sign=signs).drop_nulls("adjusted_difference")
    rows = rows.filter(pl.col("kind") != "group", ~pl.col("earns_mark"))
    if rows.is_empty():
        return None
    return ngettext(
        "For {better} of {count} activity, users did better than the others. Against equally "
        "active students who were there at the time, they probably did better for {above} and "
        "worse for {below}.",
        "For {better} of {count} activities, users did better than the others. Against equally "
        "active students who were there at the time, they probably did better for {above} and "
        "worse for {below}.",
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
