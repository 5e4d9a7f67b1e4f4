"""Each course's digest for the institution's tables, and the findings that recur across courses.

A digest is a few figures, and holds no mark.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import combinations_with_replacement

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses.analysis import RISK, Finding, table, worth_naming
from coursemine.analyses.attention.standing import standing
from coursemine.analyses.core_group import CoreGroup
from coursemine.analyses.drop_off import drop_off
from coursemine.analyses.findings import findings
from coursemine.analyses.habits import HABITS
from coursemine.analyses.usage import is_unused
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item, by_kind
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.records import Values
from coursemine.cohort.series import find_series
from coursemine.cohort.weeks import weeks

_COLUMNS = {
    "kind": str,
    "about": list[str],
    "direction": str,
    "courses searched at_least": int,
    "by_chance p_adjusted": float,
    "names": list[str],
}
_MOST_NAMES = 3


@dataclass(frozen=True)
class KindUse:
    kind: str
    users: tuple[int, ...]  # of each activity
    students: int  # who used any
    unused: tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    series: str
    kind: str
    verdict: str
    holds_to: str | None


@dataclass(frozen=True)
class DropOffCounts:
    never_came: int | None  # not known without a roster
    stopped: tuple[int, ...]  # last seen before the term, in its first week, in its second, ...


@dataclass(frozen=True, order=True)
class Pattern:
    """A finding without its names, so that two courses can have the same."""

    kind: str
    about: tuple[str, ...] = ()  # kinds of activity
    direction: str = ""


@dataclass(frozen=True)
class Found:
    pattern: Pattern
    items: tuple[str, ...]
    p_value: float
    searched: int


@dataclass(frozen=True)
class Digest:
    students: int
    mark: str | None = None
    started: date | None = None
    kinds: tuple[KindUse, ...] = ()
    verdicts: tuple[Verdict, ...] = ()  # the most used series first
    drop_off: DropOffCounts | None = None
    findings: tuple[Found, ...] = ()
    has_groups: bool = False
    flagged: int | None = None  # as needing attention, at the last event


def digest(cohort: Cohort, outcome: Outcome | None) -> Digest:
    """A course's digest. Of a class that is too small to be shown, only the size is kept."""
    if cohort.n < cohort.min_group:
        return Digest(cohort.n)
    term = weeks(cohort).filter("in_term")["week"]
    started = term[0] if len(term) else None
    on_offer = by_kind([item for item in cohort.activities if _is_on_offer(cohort, item)])
    return Digest(
        cohort.n,
        outcome.text if outcome else None,
        None if cohort.data.day_numbers else started,
        tuple(_use(cohort, kind, items) for kind, items in on_offer.items()),
        tuple(_verdict(CoreGroup(cohort, series)) for series in find_series(cohort)),
        _drop_off(cohort, started) if started else None,
        tuple(_found(one) for one in findings(cohort, outcome) if one.p_value is not None),
        bool(cohort.data.groups.height or cohort.data.categories.height),
        _flagged(cohort) if started else None,
    )


def _is_on_offer(cohort: Cohort, item: Item) -> bool:
    """Whether students could open the activity. Only then can it count as unused."""
    if not item.activity or not worth_naming(item):
        return False
    values, opens = item.values[cohort.members], item.activity.opens
    if (values == 1).any():
        return True
    ends = (cohort.selection.period(cohort.data)[1], cohort.data.as_of)
    is_to_come = any(opens and end and opens > end for end in ends)
    return bool((values == 0).any()) and item.activity.state != "hidden" and not is_to_come


def _use(cohort: Cohort, kind: str, items: Sequence[Item]) -> KindUse:
    users = tuple(cohort.count(item.values) for item in items)
    unused = tuple(item.name for item in items if is_unused(cohort, item))
    return KindUse(kind, users, int((cohort.table(items) == 1).any(axis=0).sum()), unused)


def _verdict(group: CoreGroup) -> Verdict:
    return Verdict(group.name, _kinds(group.items)[0], group.run.verdict, group.run.holds_to)


def _drop_off(cohort: Cohort, started: date) -> DropOffCounts | None:
    found = drop_off(cohort, None)
    if not found:
        return None
    stopped = [0] * (1 + (found.closing - started).days // 7)
    for week, count in found.weeks.select("week", "stopped").rows():
        stopped[max(0, 1 + (week - started).days // 7)] += count
    return DropOffCounts(cohort.n - found.came if cohort.data.has_roster else None, tuple(stopped))


def _flagged(cohort: Cohort) -> int:
    return int((standing(cohort).flagged & cohort.members).sum())


def _found(finding: Finding) -> Found:
    items = tuple(item.shown for item in finding.items)
    return Found(_pattern(finding), items, finding.p_value or 0.0, finding.searched)


def _pattern(finding: Finding) -> Pattern:
    kind, kinds = finding.kind, _kinds(finding.items)
    if kind == "rule":
        return Pattern(kind, kinds, "together")
    if kind == "habit":
        return Pattern(kind, (), finding.items[0].name.casefold())
    if kind in ("impact", "activity_level"):
        gap = finding.facts["difference" if kind == "impact" else "slope"]
        return Pattern(kind, kinds, "higher" if gap > 0 else "lower")
    return Pattern(kind, () if kind == "keeping_up" else kinds[:1])


def _kinds(items: Sequence[Item]) -> tuple[str, ...]:
    return tuple(sorted(item.activity.kind for item in items if item.activity))


def recurring(digests: Sequence[Digest]) -> pl.DataFrame:
    """A row for each pattern of finding, across courses.

    `courses` have the finding, of the `searched` that could. In `at_least` it is no luck.
    """
    searched = Counter(pattern for digest in digests for pattern in _possible(digest))
    patterns = Counter(pattern.kind for pattern, courses in searched.items() if courses > 1)
    rows = []
    for pattern, found in _strongest(digests).items():
        # As within a course, each kind divides its share of the risk among all that it searched.
        weight = patterns[pattern.kind] * defaults.SIGNIFICANCE / RISK[pattern.kind]
        chances = weight * np.sort([one.p_value * one.searched for one in found])
        if (real := _surely_real(chances, searched[pattern])) >= 2:
            rows.append(
                vars(pattern)
                | {"about": list(pattern.about), "names": _common_names(found)}
                | {"courses": len(found), "searched": searched[pattern], "at_least": real}
                | {"by_chance": searched[pattern] * RISK[pattern.kind]}
                | {"p_adjusted": _chance_of_fewer(2, chances, searched[pattern])}
            )
    rank = pl.col("kind").replace_strict(list(RISK), range(len(RISK)), return_dtype=pl.Int64)
    order = (rank, -pl.col("courses"), pl.col("about").list.join(" "), "direction")
    return table(rows, _COLUMNS).sort(*order)


def across_all(found: Found, courses: int) -> float:
    """One course's p-value, corrected by Bonferroni for all that was searched in every course."""
    weight = courses * defaults.SIGNIFICANCE / RISK[found.pattern.kind]
    return min(1.0, found.p_value * found.searched * weight)


def _surely_real(chances: Values, courses: int) -> int:
    def is_doubtful(real: int) -> bool:
        return _chance_of_fewer(real, chances, courses) >= defaults.SIGNIFICANCE

    return bisect_left(range(1, len(chances) + 1), True, key=is_doubtful)


def _chance_of_fewer(real: int, chances: Values, courses: int) -> float:
    """Simes's test on all courses but the `real - 1` strongest. Those without a finding have 1."""
    rest = chances[real - 1 :]
    return float(((courses - real + 1) * rest / np.arange(1, len(rest) + 1)).min())


def _strongest(digests: Sequence[Digest]) -> dict[Pattern, list[Found]]:
    """For each pattern, one finding of every course that has it."""
    strongest = defaultdict(list)
    for digest in digests:
        open_to_it = set(_possible(digest))
        for found in sorted(digest.findings, key=lambda found: found.p_value * found.searched):
            if found.pattern in open_to_it:
                open_to_it.remove(found.pattern)
                strongest[found.pattern].append(found)
    return strongest


def _possible(digest: Digest) -> Iterator[Pattern]:
    """Every pattern that the course could have shown, whether or not it did."""
    activities = {use.kind: len(use.users) for use in digest.kinds}
    if digest.mark and digest.has_groups:
        yield Pattern("group")
    for direction in ("higher", "lower") if digest.mark and activities else ():
        yield Pattern("activity_level", (), direction)
        yield from (Pattern("impact", (kind,), direction) for kind in activities)
    if digest.mark and activities:
        yield Pattern("keeping_up")
    if digest.drop_off and digest.mark:
        yield from (Pattern("habit", (), name) for name in HABITS)
    if digest.drop_off:
        yield Pattern("drop_off")
    yield from {Pattern("core_group", (verdict.kind,)) for verdict in digest.verdicts}
    pairs = combinations_with_replacement(sorted(activities), 2)
    for first, second in pairs:
        if first != second or activities[first] > 1:
            yield Pattern("rule", (first, second), "together")


def _common_names(found: Sequence[Found]) -> list[str]:
    """Activities that several of these courses name, as the runs of one course do."""
    named = Counter(name for one in found for name in _names(one))
    ranked = sorted(named, key=lambda name: (-named[name], name))
    return [name for name in ranked[:_MOST_NAMES] if named[name] > 1]


def _names(found: Found) -> list[str]:
    if found.pattern.kind == "core_group":
        return [f"{found.items[0]} … {found.items[-1]}"]
    if found.pattern.kind == "rule":
        return [" + ".join(sorted(name.removeprefix("!") for name in found.items))]
    return list(found.items) if found.pattern.about else []
