"""When students stop coming, after which activity, and how they fare."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from coursemine.analysis import defaults
from coursemine.analysis.chance import overlap_chance
from coursemine.analysis.cohort import Cohort, once
from coursemine.analysis.outcomes import Outcome
from coursemine.analysis.records import Mask
from coursemine.analysis.statistics import partition_statistics
from coursemine.analysis.tables import table
from coursemine.analysis.timeline import visits, weeks

_FARED_COLUMNS = {"who": str, "students marked absent": int, "mean": float}


@dataclass(frozen=True)
class DropOff:
    closing: date  # whoever was last seen before this Monday has stopped
    came: int
    stopped: Mask
    p_value: float  # of so many being away in every closing week, if weeks were independent
    weeks: pl.DataFrame  # week, stopped (last seen in it), remaining (seen in a later week)
    activities: pl.DataFrame  # activity, stopped (it was their last)
    fared: pl.DataFrame
    outcome: Outcome | None


@once
def drop_off(cohort: Cohort, outcome: Outcome | None) -> DropOff | None:
    """None where the files hold too few weeks to tell stopping from a pause."""
    calendar = weeks(cohort)
    closing = _closing_week(calendar.filter("in_term"))
    if closing is None:
        return None
    last_seen = visits(cohort).group_by("person").agg(pl.col("week").max())
    leavers = last_seen.filter(pl.col("week") < closing)
    came, stopped = (cohort.records.among(people["person"]) for people in (last_seen, leavers))
    away = last_seen.height - calendar.filter(pl.col("week") >= closing)["students"]
    groups = {"stayed": came & ~stopped, "stopped": stopped, "never_came": cohort.members & ~came}
    return DropOff(
        closing,
        last_seen.height,
        stopped,
        overlap_chance(last_seen.height, away.to_list(), leavers.height),
        _by_week(calendar.filter(pl.col("week") < closing), leavers, last_seen.height),
        _by_activity(cohort, stopped),
        _fared(cohort, outcome, groups),
        outcome,
    )


def _closing_week(term: pl.DataFrame) -> date | None:
    """Measured in visits, not in weeks: quiet weeks after the exam make nobody a leaver."""
    students = pl.col("students")
    before = (students.cum_sum() - students) / students.sum()
    opening = term.filter(before <= defaults.CLOSING_FROM)
    closing: date | None = opening["week"][-1] if term.height >= defaults.SHORTEST_TERM else None
    return closing


def _by_week(calendar: pl.DataFrame, leavers: pl.DataFrame, came: int) -> pl.DataFrame:
    counted = leavers.group_by("week").agg(stopped=pl.len().cast(pl.Int64))
    rows = calendar.select("week").join(counted, on="week", how="left").fill_null(0).sort("week")
    return rows.with_columns(remaining=came - pl.col("stopped").cum_sum())


def _by_activity(cohort: Cohort, stopped: Mask) -> pl.DataFrame:
    """By the last activity that was new to a leaver, where the times single one out."""
    uses = cohort.uses.filter(stopped[cohort.uses["person"].to_numpy()])
    firsts = (
        uses.drop_nulls(["activity", "time"])
        .group_by("person", "activity")
        .agg(pl.col("time").min())
    )
    latest = firsts.filter(pl.col("time") == pl.col("time").max().over("person"))
    counted = latest.filter(pl.len().over("person") == 1).group_by("activity").len()
    rows = [
        {"activity": cohort.records.activities.by_row[activity].label, "stopped": count}
        for activity, count in counted.rows()
    ]
    found = table(rows, {"activity": str, "stopped": int})
    return found.sort("stopped", "activity", descending=[True, False])


def _fared(cohort: Cohort, outcome: Outcome | None, groups: dict[str, Mask]) -> pl.DataFrame:
    found = partition_statistics(cohort, outcome, list(groups.values()))
    rows = [
        {"who": who, "students": group.sum(), **marks.columns()}
        | {"absent": None if marks.marked is None else group.sum() - marks.marked}
        for (who, group), marks in zip(groups.items(), found, strict=True)
    ]
    return table(rows, _FARED_COLUMNS)
