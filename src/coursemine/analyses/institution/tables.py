"""The tables of a whole institution, from its courses' digests, with small counts withheld.

A student counts once in each of their courses.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from coursemine.analyses.analysis import table
from coursemine.analyses.institution.digest import Digest, across_all, recurring
from coursemine.privacy.counts import gives_away, is_few, may_be_summed, stand_in, withheld

_DROP_OFF_COUNTS = ("never_came", "stopped")
_COUNTS = (*_DROP_OFF_COUNTS, "flagged")
_COURSE = {"course_id": int, "course": str}
_COURSE_COLUMNS = _COURSE | {
    "source term": str,
    "students activities unused never_came stopped": int,
    "stopped_share": float,
    "flagged": int,
    "flagged_share": float,
    "concern": int,
    "verdict": str,
    "findings": int,
    "mark report": str,
}
_FINDING_COLUMNS = _COURSE | {
    "kind": str,
    "items": list[str],
    "direction": str,
    "p_value p_adjusted": float,
}


@dataclass(frozen=True)
class Entry:
    course_id: int
    course: str
    source: str
    digest: Digest
    report: str | None = None

    @property
    def named(self) -> dict[str, Any]:
        return {"course_id": self.course_id, "course": self.course}


@dataclass(frozen=True)
class Institution:
    courses: pl.DataFrame
    totals: pl.DataFrame
    terms: pl.DataFrame
    kinds: pl.DataFrame
    verdicts: pl.DataFrame
    drop_off: pl.DataFrame
    recurring: pl.DataFrame
    unused: pl.DataFrame
    series: pl.DataFrame
    findings: pl.DataFrame


def institution(entries: Sequence[Entry], smallest: int) -> Institution:
    """The institution's tables, from each course's digest.

    A course with fewer than `smallest` students is listed, and is in no total.
    """
    entries = sorted(entries, key=lambda entry: (entry.course.casefold(), entry.course_id))
    counted = [entry for entry in entries if entry.digest.students >= smallest]
    digests = [entry.digest for entry in counted]
    courses = table((_course(entry, smallest) for entry in entries), _COURSE_COLUMNS)
    courses = _with_hidden(courses, smallest)
    summed = _for_totals(courses.filter(pl.col("students") >= smallest), smallest)
    stopped_in = set(summed.drop_nulls("stopped")["course_id"])
    series = table(
        (entry.named | vars(verdict) for entry in counted for verdict in entry.digest.verdicts),
        _COURSE | {"series kind verdict holds_to": str},
    )
    return Institution(
        courses=_by_concern(courses, smallest),
        totals=withheld(_summed(summed), smallest, _DROP_OFF_COUNTS),
        terms=withheld(_summed(summed, "term"), smallest, _DROP_OFF_COUNTS),
        kinds=_kinds(digests, smallest),
        verdicts=_verdicts(series),
        drop_off=_drop_off([e.digest for e in counted if e.course_id in stopped_in], smallest),
        recurring=recurring(digests),
        unused=table(_unused(counted), _COURSE | {"activity kind": str}),
        series=series,
        findings=table(_findings(counted), _FINDING_COLUMNS),
    )


def _course(entry: Entry, smallest: int) -> dict[str, Any]:
    digest = entry.digest
    row = entry.named | {"source": entry.source, "report": entry.report, "mark": digest.mark}
    row |= {"students": digest.students, "term": digest.started and _half_year(digest.started)}
    if digest.students >= smallest:
        row |= {"findings": len(digest.findings), "flagged": digest.flagged}
    if digest.kinds:
        row["activities"] = sum(len(use.users) for use in digest.kinds)
        row["unused"] = sum(len(use.unused) for use in digest.kinds)
    if digest.drop_off:
        row |= {"never_came": digest.drop_off.never_came, "stopped": sum(digest.drop_off.stopped)}
    return row | {"verdict": digest.verdicts[0].verdict if digest.verdicts else None}


def _half_year(day: date) -> str:
    """The half-year of a week, such as "2024H1".

    By the week's Sunday, so that a term which starts on New Year's Day is in the new year.
    """
    sunday = date.fromordinal(day.toordinal() + 6)
    return f"{sunday.year}H{1 + (sunday.month > 6)}"


def _with_hidden(courses: pl.DataFrame, smallest: int) -> pl.DataFrame:
    """Mark each count that is small, or that leaves only a few of its class."""
    students = pl.col("students")
    rests = {name: students - pl.col(name) for name in _COUNTS}
    rests["stopped"] -= pl.col("never_came").fill_null(0)
    return courses.with_columns(
        (is_few(name, smallest) | is_few(rest, smallest)).alias(f"hide_{name}")
        for name, rest in rests.items()
    )


def _for_totals(courses: pl.DataFrame, smallest: int) -> pl.DataFrame:
    """The courses without those hidden counts that their term's total would give back.

    Hiding a large count in their place would hide just the courses that matter most.
    """

    def summable(name: str) -> pl.Expr:
        hidden = pl.col(f"hide_{name}")
        exposed = (hidden.sum() == 1) | is_few(pl.col(name).filter(hidden).sum(), smallest)
        return pl.when(~(hidden & exposed.over("term"))).then(name)

    return courses.with_columns(map(summable, _DROP_OFF_COUNTS))


def _by_concern(courses: pl.DataFrame, smallest: int) -> pl.DataFrame:
    """The courses in order of `concern`: the shares who stopped and who are flagged, added up.

    It takes the middle of what a hidden count may be, so that the order tells no more of it.
    """

    def share(name: str) -> pl.Expr:
        few = pl.when(is_few(name, smallest)).then(smallest / 2)
        middle = few.otherwise(pl.col("students") - smallest / 2)
        return pl.when(f"hide_{name}").then(middle).otherwise(name) / pl.col("students")

    shares = [share("stopped"), share("flagged")]
    is_told = pl.any_horizontal(one.is_not_null() for one in shares)
    both = pl.when(is_told).then(pl.sum_horizontal(shares))
    rows = courses.with_columns(
        *((pl.col(name) / pl.col("students")).alias(f"{name}_share") for name in _COUNTS[1:]),
        concern=both.rank("min", descending=True).cast(pl.Int64),
    )
    rows = rows.sort("concern", nulls_last=True, maintain_order=True)
    return withheld(rows, smallest, ["students", *_COUNTS])


def _summed(courses: pl.DataFrame, by: str | None = None) -> pl.DataFrame:
    """Totals over the courses. Each share is out of the courses that can tell."""
    sums = {"courses": pl.len().cast(pl.Int64), "students": pl.sum("students")}
    sums["activities"] = pl.sum("activities")
    for name, whole in [
        ("unused", "activities"),
        *((name, "students") for name in _DROP_OFF_COUNTS),
    ]:
        known = pl.col(name).is_not_null()
        sums[name] = pl.when(known.any()).then(pl.sum(name))
        sums[f"{name}_share"] = sums[name] / pl.col(whole).filter(known).sum()
    if by:
        return courses.group_by(by).agg(**sums).sort(by, nulls_last=True)
    return courses.select(**sums)


def _kinds(digests: Sequence[Digest], smallest: int) -> pl.DataFrame:
    """Use by kind of activity.

    `reach` is the share of a class that uses an activity, on average over activities.

    `users` and `students` are of the courses whose count may be in a total.
    """
    uses = [(digest.students, use) for digest in digests for use in digest.kinds]
    telling = Counter(
        use.kind
        for n, use in uses
        if len(use.users) > 1 and may_be_summed(use.students, use.users, n, smallest)
    )
    rows = (
        {"kind": use.kind, "activities": len(use.users), "unused": len(use.unused)}
        | {"reach": sum(stand_in(users, n, smallest) for users in use.users) / n}
        | (
            {"students": n, "users": use.students}
            if may_be_summed(use.students, use.users, n, smallest, alone=telling[use.kind] == 1)
            else {}
        )
        for n, use in uses
    )
    columns = {"kind": str, "activities unused students users": int, "reach": float}
    summed = (
        table(rows, columns).group_by("kind").agg(pl.all().sum(), courses=pl.len().cast(pl.Int64))
    )
    students, users = (pl.when(pl.col("students") > 0).then(name) for name in ("students", "users"))
    kinds = summed.select(
        *("kind", "courses", "activities", "unused"),
        unused_share=pl.col("unused") / pl.col("activities"),
        reach=(pl.col("reach") / pl.col("activities")).round(2),
        students=students,
        users=users,
        users_share=users / students,
    )
    return withheld(kinds, smallest, ["users"]).sort("activities", "kind", descending=[True, False])


def _verdicts(series: pl.DataFrame) -> pl.DataFrame:
    counted = series.group_by("kind", "verdict").agg(
        series=pl.len().cast(pl.Int64), courses=pl.col("course_id").n_unique().cast(pl.Int64)
    )
    share = pl.col("series") / pl.sum("series").over("kind")
    return counted.with_columns(share=share).sort("kind", "verdict")


def _drop_off(digests: Sequence[Digest], smallest: int) -> pl.DataFrame:
    """Drop-off by week of each course's own term. A course counts up to its closing weeks."""
    rows = (
        {"term_week": week, "students": digest.students, "stopped": stopped}
        for digest in digests
        if digest.drop_off
        for week, stopped in enumerate(digest.drop_off.stopped)
    )
    weeks = (
        table(rows, {"term_week students stopped": int})
        .group_by("term_week")
        .agg(pl.len().cast(pl.Int64).alias("courses"), pl.all().sum())
        .filter((pl.col("term_week") > 0) | (pl.col("stopped") > 0))
        .sort("term_week")
        .with_columns(
            stopped_share=pl.col("stopped") / pl.col("students"),
            hide_stopped=gives_away("stopped", smallest),
        )
    )
    return withheld(weeks, smallest, ["stopped"])


def _unused(entries: Sequence[Entry]) -> Iterator[dict[str, Any]]:
    for entry in entries:
        for use in entry.digest.kinds:
            yield from (entry.named | {"activity": name, "kind": use.kind} for name in use.unused)


def _findings(entries: Sequence[Entry]) -> Iterator[dict[str, Any]]:
    for entry in entries:
        for found in entry.digest.findings:
            yield entry.named | {
                "kind": found.pattern.kind.removeprefix("longer_"),
                "items": list(found.items),
                "direction": found.pattern.direction or None,
                "p_value": found.p_value,
                "p_adjusted": across_all(found, len(entries)),
            }
