"""How students fared by how much they had done, and the earliest week in which that showed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import RISK, Finding, Told, table, worth_naming
from coursemine.analyses.attention import is_running
from coursemine.analyses.bands import Band, band_bars, banded, fared
from coursemine.analyses.core_group.counting import CoreGroup
from coursemine.analyses.impact.adjusting import differing_groups, stay_columns
from coursemine.analyses.statistics import slope
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item
from coursemine.cohort.outcomes import Outcome, passing
from coursemine.cohort.presence import monday, presence
from coursemine.cohort.records import Mask, Values
from coursemine.cohort.series import Series, find_series
from coursemine.cohort.timetables import audience
from coursemine.cohort.weeks import week_of_term
from coursemine.language import _, later
from coursemine.render import formats
from coursemine.render.document import Exhibit, Table

_MOST_SERIES, _MOST_NAMED = 6, 4
_MOST_POINTS = 10  # of each series, at which it is tested
_MANY_ABSENT = 0.1
_SMALLEST_GAP = 0.5  # standard deviations, between those who did most and least
_COLUMNS = {"until done": str, "mean": float, "students marked": int}


@dataclass(frozen=True, eq=False)
class Point:
    """A moment of the term, and how much of the work up to then each member had done."""

    week: float | None  # its end. None where the files hold no times
    due: list[Item]
    done: Values  # NaN for those who had left by then, or whom the work was not for
    to_come: Values  # how much of the rest they went on to do


@dataclass(frozen=True)
class KeepingUp:
    series: Series | None  # None for the common work, which half of the class has done
    counts_towards: bool  # the work's own marks may be part of the outcome
    shown: Outcome
    points: list[Point]  # from the earliest at which it showed
    p_value: float
    searched: int
    others: int  # members whom the work was not meant for


@once
def keeping_up(cohort: Cohort, outcome: Outcome) -> KeepingUp | None:
    """The work that told earliest how students would fare, if any did beyond chance."""
    measures = _measures(cohort, outcome)
    work: list[tuple[Series | None, list[Item]]] = [(None, _common_work(cohort, outcome))]
    work += [(series, series.items) for series in find_series(cohort)[:_MOST_SERIES]]
    tested = []
    for series, items in work:
        counts = any(item.activity and outcome.is_made_of(item.activity, cohort) for item in items)
        points = list(_points(cohort, items))
        tested.append((series, counts, _before_the_rest(points) if counts else points, points))
    searched = len(measures) * sum(len(early) for _series, _counts, early, _all in tested)
    limit, found = RISK["keeping_up"] / max(searched, 1), []
    for series, counts, early, points in tested:
        for point, shown in ((point, shown) for point in early for shown in measures):
            if (p_value := _chance(cohort, outcome, shown, point)) < limit:
                later = points[points.index(point) :]
                others = int((~audience(cohort, points[-1].due)).sum())
                found.append(KeepingUp(series, counts, shown, later, p_value, searched, others))
                break
    return min(found, key=_order, default=None)


def _measures(cohort: Cohort, outcome: Outcome) -> list[Outcome]:
    """What to test. Passes tell more than the marks themselves only where many have none."""
    passed = passing(cohort, outcome)
    if passed and outcome.condition:
        return [passed]
    absent = cohort.n - cohort.count_known(outcome.values, cohort.members)
    return [passed, outcome] if passed and absent >= _MANY_ABSENT * cohort.n else [outcome]


def _order(found: KeepingUp) -> tuple[float, float]:
    """The earliest first. A series is easier to watch than all the work, and gets two weeks."""
    return (found.points[0].week or 0) + 2 * (found.series is None), found.p_value


def _common_work(cohort: Cohort, outcome: Outcome) -> list[Item]:
    if not presence(cohort).is_timed:
        return []
    came = np.isfinite(presence(cohort).stay()[0]).sum()
    return [
        item
        for item in cohort.activities
        if item.activity
        and worth_naming(item)
        and 2 * cohort.count(item.values) >= came
        and not outcome.is_made_of(item.activity, cohort)
    ]


def _points(cohort: Cohort, items: list[Item]) -> Iterator[Point]:
    """The end of each week by which most of a further activity's users had done it."""
    times = presence(cohort)
    meant, values = audience(cohort, items), cohort.table(items)
    quartiles = [times.quartiles(item) for item in items]
    if any(days is None for days in quartiles):
        yield Point(None, items, np.where(meant, values.sum(axis=0), np.nan), np.zeros(cohort.n))
        return
    due_in = np.array([days[1] // 7 for days in quartiles if days is not None])
    done_in = np.array([times.first_days(item) for item in items]).reshape(values.shape) // 7
    weeks = np.unique(due_in)
    # Early weeks matter most, so later ones are thinned out.
    places = np.unique(np.geomspace(1, max(len(weeks), 1), _MOST_POINTS).round().astype(int) - 1)
    for week in weeks[places] if len(weeks) > _MOST_POINTS else weeks:
        due = due_in <= week
        # Work without a time, as on paper, counts as done when it was due.
        done = (values[due] * ~(done_in[due] > week)).sum(axis=0)
        first, last = times.stay()
        there = meant & (first <= week) & (last >= week)
        listed = [item for item, is_due in zip(items, due, strict=True) if is_due]
        yield Point(float(week), listed, np.where(there, done, np.nan), values[~due].sum(axis=0))


def _before_the_rest(points: list[Point]) -> list[Point]:
    """The points at which marked work tells more than its own share of a total.

    They lie in its first half, and those who are behind then also do less of the rest.
    """
    early = [point for point in points if 2 * len(point.due) <= len(points[-1].due)]
    return [
        point
        for point in early
        if (fit := slope(point.to_come, point.done))
        and fit.value > 0
        and fit.p_value < defaults.SIGNIFICANCE / len(early)
    ]


def _chance(cohort: Cohort, outcome: Outcome, shown: Outcome, point: Point) -> float:
    """The p-value of doing more going with faring better, among those who began alike."""
    results = shown.values[cohort.members] * outcome.good
    raw, bands = slope(results, point.done), _bands(cohort, shown, point)
    if not raw or not bands or raw.p_value > defaults.SIGNIFICANCE:
        return 1
    gap = np.nanmean(results[bands[-1]]) - np.nanmean(results[bands[0]])
    if gap < _SMALLEST_GAP * np.nanstd(results[~np.isnan(point.done)]):
        return 1
    first, _last = presence(cohort).stay()
    fixed = [*differing_groups(cohort, outcome), *stay_columns(first)]
    fit = slope(results, point.done, *fixed)
    return max(raw.p_value, fit.p_value) if fit and fit.value > 0 else 1


def _bands(cohort: Cohort, shown: Outcome, point: Point) -> list[Mask]:
    return banded(cohort, point.done, ~np.isnan(shown.values[cohort.members]))


def _fared(cohort: Cohort, outcome: Outcome, found: KeepingUp, point: Point) -> list[Band]:
    return fared(cohort, outcome, point.done, _bands(cohort, found.shown, point), found.shown)


def _work(found: KeepingUp, point: Point) -> str:
    if found.series:
        return formats.span([item.shown for item in point.due])
    if len(point.due) <= _MOST_NAMED:
        return formats.names(item.shown for item in point.due)
    return _("the activities that most of the class used")


def _done(band: Band, point: Point) -> str:
    return _("{done} of {due} done", done=band.span, due=len(point.due))


def _day(cohort: Cohort, week: float) -> str:
    return phrases.day(cohort, monday(week + 6 / 7))


def _sentence(cohort: Cohort, outcome: Outcome, found: KeepingUp) -> str:
    point = found.points[0]
    least, *_middle, most = _fared(cohort, outcome, found, point)
    figures = {"work": _work(found, point), "due": len(point.due)}
    if len(point.due) == 1:
        who = _("those who had done {work}", **figures), _("those who had not")
    else:
        ahead = _("those who had done {most} of the {due} ({work})", most=most.span, **figures)
        if most.low == len(point.due) == 2:
            first, second = (item.shown for item in point.due)
            ahead = _("those who had done both {work}", work=formats.names([first, second]))
        elif most.low == len(point.due):
            ahead = _("those who had done all {due} ({work})", **figures)
        behind = _("those who had done {least}", least=least.span)
        who = ahead, behind if least.high else _("those who had done none")
    when = point.week is not None and _(
        "Take the students who were still coming on {date}.", date=_day(cohort, point.week)
    )
    said = _(
        "Among {ahead}, {measure} is {result}. Among {behind}, it is {other}.",
        ahead=who[0],
        measure=phrases.measure(found.shown),
        result=phrases.fared(found.shown, most.fared),
        behind=who[1],
        other=phrases.fared(found.shown, least.fared),
    )
    absent = sum(band.students - (band.fared.marked or 0) for band in (least, most))
    counts = found.counts_towards and _(
        "This work may count towards the result, but those who were behind also did less later."
    )
    passes = _passes(cohort, outcome, found)
    others = found.others and _(
        "Left out: {students} who mostly do other work.", students=phrases.students(found.others)
    )
    return formats.sentences(when, said, passes or phrases.not_counted(absent), others, counts)


def _passes(cohort: Cohort, outcome: Outcome, found: KeepingUp) -> str | None:
    """Beside mean marks, who passed out of all, since to leave is a result too."""
    if found.shown.condition or not (passed := passing(cohort, outcome)):
        return None
    point = found.points[0]
    bands = fared(cohort, outcome, point.done, _bands(cohort, outcome, point), passed)
    return _(
        "Passed: {result}, against {other}.",
        result=phrases.fared(passed, bands[-1].fared),
        other=phrases.fared(passed, bands[0].fared),
    )


def keeping_up_findings(cohort: Cohort, outcome: Outcome | None) -> list[Finding]:
    if not outcome or not (found := keeping_up(cohort, outcome)):
        return []
    facts = {"outcome": outcome, "found": found}
    items = found.series.items if found.series else []
    return [Finding("keeping_up", _tell, items, found.p_value, facts, found.searched)]


def _tell(cohort: Cohort, finding: Finding) -> Told:
    found, outcome = finding.facts["found"], finding.facts["outcome"]
    point = found.points[0]
    bands, work = _fared(cohort, outcome, found, point), _work(found, point)
    if point.week is None:
        title = _("Students who keep up with {work} do better", work=work)
        action = _("Next term, contact students as soon as they skip one of these.")
    else:
        week = week_of_term(cohort, monday(point.week))
        title = _("By week {week}, keeping up already went with doing well", week=week)
        now = is_running(cohort) and _("For this term, “Needs attention” lists who is behind.")
        action = formats.sentences(_action(point, bands[0], work, week), now)
    run = found.series and CoreGroup(cohort, found.series).run
    same = run and run.verdict == "core_group" and 2 * len(run.items) > len(finding.items)
    core = same and _("It is largely the same students who keep doing this series: a core group.")
    names = [_done(band, point) for band in bands]
    sentence = formats.sentences(_sentence(cohort, outcome, found), core)
    return Told(title, sentence, action, "keeping-up", band_bars(bands, found.shown, names))


def _action(point: Point, behind: Band, work: str, week: int) -> str:
    if len(point.due) == 1:
        text = later("Next term, contact whoever has not done {work} by the end of week {week}.")
    elif behind.high == 0:
        text = later("Next term, contact whoever has done none of these by the end of week {week}.")
    elif behind.high == len(point.due) - 1:
        text = later(
            "Next term, contact whoever has missed one of these by the end of week {week}."
        )
    else:
        text = later(
            "Next term, contact whoever has done at most {most} of these by the end of week {week}."
        )
    return _(text, work=work, week=week, most=formats.count(behind.high))


def keeping_up_exhibits(cohort: Cohort, outcome: Outcome | None) -> list[Exhibit]:
    """The finding's figures, at the point at which it first showed and at the end of the work."""
    if not outcome or not (found := keeping_up(cohort, outcome)):
        return []
    # The bands of two points may differ by a few students, so a report has only the first.
    points = found.points[:1] + ([] if cohort.is_handed_on else found.points[1:][-1:])
    results = [_fared(cohort, outcome, found, point) for point in points]
    rows = [
        {"until": point.week and _day(cohort, point.week)}
        | {"done": _done(band, point), "students": band.students, **band.fared.columns()}
        for point, bands in zip(points, results, strict=True)
        for band in bands
    ]
    headings = {
        "until": (_("By"), "text"),
        "done": (_("Who"), "text"),
        "mean": phrases.result_column(found.shown),
    }
    is_cut = not found.series and len(points[0].due) > _MOST_NAMED
    listed = is_cut and _(
        "The activities: {names}.", names=formats.names((i.shown for i in points[0].due), 12)
    )
    leavers = found.shown is not outcome and _("Whoever has no result counts as not passed.")
    sentence = formats.sentences(_sentence(cohort, outcome, found), leavers, listed)
    shown = table(rows, _COLUMNS)
    shown = shown.drop("marked") if shown["marked"].equals(shown["students"]) else shown
    return [Exhibit("keeping-up", _("Keeping up"), sentence, Table(shown, headings))]
