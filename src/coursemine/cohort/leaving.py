"""Who has left the course, as against who comes irregularly.

Students have different rhythms, and weeks differ in how many they draw. From both follows, after
each visit, the chance that a student who has not left is never seen again all the same.
"""

import math
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import group_items
from coursemine.cohort.records import Mask, Values
from coursemine.cohort.weeks import BUSY, visits, weekly_uses, weeks

# The kinds of student. Keenness is the log-odds of coming, against the class's in the same week.
# Inertia is the chance of just doing as in the week before, which makes for spells of absence.
_KEENNESS, _INERTIA = (
    grid.ravel() for grid in np.meshgrid(np.linspace(-3.5, 3.5, 8), [0, 0.35, 0.65])
)
_ROUNDS = 30
# Kinds that are seldom seen are too few to count well: none stands for more than as many unseen.
_LEAST_SEEN = 0.5
# No model fits exactly, and in a large class that alone would look like leaving. So the test takes
# each silence to have these times the odds, and at least this chance.
_DOUBT, _LEAST_CHANCE = 1.5, 0.001
_LEAVING_RATES = np.geomspace(0.002, 0.3, 20)  # after each visit
_SMALLEST_GROUP = 10  # of students, to have a calendar of their own
_CLOSING_SHARE, _FEWEST_CLOSING = 0.25, 2


@dataclass(frozen=True)
class Leaving:
    closing: date  # the first of the closing weeks; whoever was seen from then on kept coming
    stopped: Mask  # silent in the closing weeks, and for longer than their rhythm explains
    p_value: float  # of silences such as the members', if nobody had left


@once
def leaving(cohort: Cohort) -> Leaving | None:
    """None where the log holds too few weeks to tell stopping from a pause.

    It is judged on the whole class and term, so nobody who came back after a period has stopped.
    """
    whole = _whole_term(cohort)
    active = weeks(whole).filter("in_term", BUSY)["week"]
    if len(active) < defaults.SHORTEST_TERM:
        return None
    closing = len(active) - max(_FEWEST_CLOSING, math.ceil(_CLOSING_SHARE * len(active)))
    came = _came(whole, active)
    counted = _own_calendar(whole, came) & (np.cumsum(came, axis=1) > came)
    silence = _silences(came, counted, closing)

    first, last = cohort.selection.period(cohort.data)
    in_period = active.is_between(
        first.date() - timedelta(days=6) if first else date.min, last.date() if last else date.max
    ).to_numpy()
    judged = came & in_period & cohort.members[:, None]
    judged[:, closing:] = False
    is_last = came & (np.cumsum(came[:, ::-1], axis=1)[:, ::-1] == 1)
    return Leaving(
        active[closing],
        (judged & is_last & (silence < defaults.SIGNIFICANCE)).any(axis=1),
        _chance_that_none_left(silence[judged & is_last], int((judged & ~is_last).sum())),
    )


def _chance_that_none_left(silences: Values, returns: int) -> float:
    """The likelihood-ratio test against a class in which any visit may be the last.

    `silences` are the chances of those that lasted. After `returns` visits, another followed.
    """
    chances = np.maximum(_DOUBT * silences / (1 + (_DOUBT - 1) * silences), _LEAST_CHANCE)
    lasting = np.log1p(_LEAVING_RATES * (1 / chances[:, None] - 1)).sum(axis=0)
    gain = float((lasting + returns * np.log1p(-_LEAVING_RATES)).max())
    return math.erfc(math.sqrt(gain)) / 2 if gain > 0 else 1.0


def last_seen(cohort: Cohort) -> pl.DataFrame:
    """The time of each student's last use, also beyond the chosen period."""
    return weekly_uses(_whole_term(cohort)).group_by("person").agg(pl.max("time")).collect()


@once
def _whole_term(cohort: Cohort) -> Cohort:
    chosen, run = cohort.selection, cohort.records.run
    if chosen.since is None and chosen.until is None:
        whole = replace(chosen, where=())
        return Cohort(cohort.data, whole, records=cohort.records) if chosen.where else cohort
    # The period also chose among the runs of the course, and that choice must stand.
    since = run.start if run else None
    until = run.end - timedelta(days=1) if run and run.end else None
    return Cohort(cohort.data, replace(chosen, where=(), since=since, until=until))


def _came(cohort: Cohort, active: pl.Series) -> Mask:
    """For each person and active week, whether they came.

    A visit in a quiet week, such as a holiday, counts for the active week before it.
    """
    seen = visits(cohort)
    week = active.search_sorted(seen["week"], side="right").to_numpy().astype(np.intp) - 1
    came = np.zeros((cohort.records.size, len(active)), dtype=bool)
    came[seen["person"].to_numpy(), week.clip(0)] = True
    return came


def _own_calendar(cohort: Cohort, came: Mask) -> Mask:
    """For each person, the weeks in which their groups were active."""
    active = np.ones_like(came)
    for group in map(cohort.having, group_items(cohort.records)):
        if group.sum() >= _SMALLEST_GROUP:
            students = came[group].sum(axis=0)
            active[group] &= students >= defaults.TERM_WEEK * students.max()
    return active


def _silences(came: Mask, counted: Mask, closing: int) -> Values:
    """For each person and week, the chance of no further visit, by their rhythm up to then."""
    coming = _coming(came, counted, closing)
    returning = (1 - _INERTIA) * coming
    chances = np.log([1 - returning, returning, 1 - _INERTIA - returning, _INERTIA + returning])
    # Each week is one of these four: still away, back, newly away, or still there.
    steps = 2 * np.roll(came, 1, axis=1) + came

    def fit(week: int) -> Values:
        logs: Values = chances[steps[:, week], week] * counted[:, week, None]
        return logs

    stayed = came[:, closing:].any(axis=1)
    missing_all = (1 - coming[closing]) * np.prod(1 - returning[closing + 1 :], axis=0)
    fits = np.zeros((stayed.sum(), len(_KEENNESS)))
    for week in range(came.shape[1]):
        fits += fit(week)[stayed]
    belief = np.tile(_shares_of_kinds(fits, 1 - missing_all), (len(came), 1))
    silence = np.ones(came.shape)
    for week in range(closing):
        belief *= np.exp(fit(week))
        belief /= belief.sum(axis=1, keepdims=True)
        away = counted[:, week + 1, None] * chances[2, week + 1]
        away += counted[:, week + 2 :] @ chances[0, week + 2 :]
        silence[:, week] = (belief * np.exp(away)).sum(axis=1)
    return silence


def _coming(came: Mask, counted: Mask, closing: int) -> Values:
    """For each week and kind of student, the chance of a visit.

    A week's draw is measured on those whom another week, a closing one, shows not to have left.
    """
    in_closing = came & (np.arange(came.shape[1]) >= closing)
    there = counted & (in_closing.sum(axis=1, keepdims=True) > in_closing)
    odds = ((came & there).sum(axis=0) + 0.5) / ((~came & there).sum(axis=0) + 0.5)
    coming: Values = 1 / (1 + np.exp(-np.log(odds)[:, None] - _KEENNESS))
    return coming


def _shares_of_kinds(fits: Values, is_seen: Values) -> Values:
    """How common each kind of student is, by expectation and maximisation.

    Leavers would pass for rare visitors, so `fits` has the log-likelihoods only of those seen in
    the closing weeks. Each also stands for those of their kind who happened to miss these weeks.
    """
    likelihood = np.exp(fits - fits.max(axis=1, keepdims=True))
    shares = np.ones(len(_KEENNESS))
    for _round in range(_ROUNDS):
        belief = likelihood * shares
        belief /= belief.sum(axis=1, keepdims=True)
        shares = belief.sum(axis=0) / np.maximum(is_seen, _LEAST_SEEN) + 1 / len(_KEENNESS)
    whole: Values = shares / shares.sum()
    return whole
