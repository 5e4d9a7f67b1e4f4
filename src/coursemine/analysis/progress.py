"""One student beside their classmates. Every figure of the class leaves that student out."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from coursemine.analysis import defaults
from coursemine.analysis.cohort import Cohort
from coursemine.analysis.findings.marks import mark_findings
from coursemine.analysis.items import Item
from coursemine.analysis.masking import SMALLEST_CLASS, masked_weeks, with_masked
from coursemine.analysis.outcomes import Outcome
from coursemine.analysis.records import Mask
from coursemine.analysis.tables import table
from coursemine.analysis.timeline import visits

_MOST_SUGGESTED = 3


@dataclass(frozen=True)
class Progress:
    classmates: int
    activities: pl.DataFrame  # activity, kind, done, classmates (text), share, drawn
    typical: int | None  # the number of activities that the middle classmate used
    weeks: pl.DataFrame  # week, came, classmates (text), share, drawn
    marks: pl.DataFrame  # item, mark, class_mean
    helpful: list[str]  # not done yet, and goes with better marks
    popular: list[str]  # not done yet, and most classmates have


def progress(cohort: Cohort, person: int, outcome: Outcome | None) -> Progress:
    others = cohort.members.copy()
    others[person] = False
    n = int(others.sum())
    shown = [item for item in cohort.activities if _is_open(item, person, others)]
    activities = _activities(shown, person, others)
    missing = activities.filter(~pl.col("done")).sort("drawn", descending=True, maintain_order=True)
    helpful = [name for name in _helpful(cohort, outcome) if name in missing["activity"]]
    popular = missing.filter(pl.col("drawn") > n / 2, ~pl.col("activity").is_in(helpful))
    levels = sum((item.values[others] == 1 for item in shown), np.zeros(n, dtype=int))
    enough = n >= SMALLEST_CLASS
    return Progress(
        n,
        activities,
        int(np.sort(levels)[n // 2]) if enough else None,
        _weeks(cohort, person, n),
        _marks(cohort, person, others),
        helpful[:_MOST_SUGGESTED],
        popular["activity"].head(_MOST_SUGGESTED).to_list() if enough else [],
    )


def _is_open(item: Item, person: int, others: Mask) -> bool:
    """A log does not say what is hidden, and the name of an unreleased exam is a secret."""
    assert item.activity
    if item.activity.state in ("hidden", "deleted"):
        return False
    used_by = int((item.values[others] == 1).sum())
    return bool(item.values[person] == 1 or used_by >= defaults.MIN_GROUP)


def _activities(items: list[Item], person: int, others: Mask) -> pl.DataFrame:
    rows = (
        {
            "activity": item.name,
            "kind": item.activity and item.activity.kind,
            "done": None if np.isnan(item.values[person]) else bool(item.values[person]),
            "classmates": int((item.values[others] == 1).sum()),
        }
        for item in items
    )
    counted = table(rows, {"activity kind": str, "done": bool, "classmates": int})
    return with_masked(counted, "classmates", int(others.sum()))


def _weeks(cohort: Cohort, person: int, classmates: int) -> pl.DataFrame:
    theirs = visits(cohort).filter(pl.col("person") != person)
    counted = theirs.group_by("week").agg(classmates=pl.col("person").n_unique())
    own = cohort.records.uses.filter(pl.col("person") == person)["time"].dt.date().dt.truncate("1w")
    came = pl.col("week").is_in(own.drop_nulls().unique().to_list())
    return masked_weeks(counted, "classmates", classmates).insert_column(1, came.alias("came"))


def _marks(cohort: Cohort, person: int, others: Mask) -> pl.DataFrame:
    rows = []
    for item in cohort.records.graded.entries:
        values = cohort.records.marks(item)
        if not np.isnan(values[person]):
            theirs = cohort.known(values, others)
            mean = round(float(theirs.mean()), 1) if len(theirs) >= defaults.MIN_GROUP else None
            rows.append({"item": item.label, "mark": values[person], "class_mean": mean})
    return table(rows, {"item": str, "mark class_mean": float})


def _helpful(cohort: Cohort, outcome: Outcome | None) -> list[str]:
    found = mark_findings(cohort, outcome) if outcome else []
    return [f.items[0].name for f in found if f.kind == "impact" and f.facts["difference"] > 0]
