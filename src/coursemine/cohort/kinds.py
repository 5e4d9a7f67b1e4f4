"""Kinds of student by the course of their weeks, where such kinds really exist.

k-means divides any class, even one of random students, and a division into more and less active
ones comes back in every resample. So that is not enough: either few students must lie between the
kinds, or the students must really differ in when they work.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.days import Whole
from coursemine.cohort.habits import habits
from coursemine.cohort.records import Mask, Values
from coursemine.language import later

NO_KINDS = later("no clear kinds")
# The names stay in English in tables and items, so that a script works in every language.
NAMES = [
    later("steady"),
    later("very active"),
    later("occasional"),
    later("hardly there"),
    later("fading"),
    later("leaving early"),
    later("late starters"),
    later("crammers"),
]
_MOST_KINDS, _PHASES, _FEWEST_WEEKS = 4, 4, 4
_FEWEST_STUDENTS, _LEAST_SHARE = 5, 0.05  # in a kind
_MOST_FITTED = 1000
_STARTS, _RESAMPLES, _STEPS = 8, 20, 30
_COMES_BACK = 0.8  # the mean Jaccard index of each kind with its best match in a resample
_DIP, _BEYOND_CHANCE = 2.5, 3  # in standard deviations


@dataclass(frozen=True)
class Kind:
    name: str
    students: Mask


@once
def kinds(cohort: Cohort) -> list[Kind]:
    """Two to four kinds, the most active first, or none."""
    found = habits(cohort)
    days = found.weekly[1][:, found.teaching]
    people = np.flatnonzero(cohort.members & (found.active_days > 0))
    if days.shape[1] < _FEWEST_WEEKS or len(people) < 4 * _FEWEST_STUDENTS:
        return []
    # The order of the people differs with each reading, and that of their weeks does not.
    people = people[np.lexsort(days[people].T)]
    label = _division(days[people], np.random.default_rng(0))
    if label is None:
        return []
    totals, weeks = _phases(days[people])
    curves = np.array([(totals / weeks)[label == k].mean(axis=0) for k in range(label.max() + 1)])
    names = _names(curves, (totals / weeks).mean(axis=0))
    members = (np.isin(np.arange(len(days)), people[label == k]) for k in range(len(curves)))
    listed = [Kind(*pair) for pair in zip(names, members, strict=True)]
    return [listed[k] for k in np.argsort(-curves.sum(axis=1))]


def _phases(days: Whole) -> tuple[Whole, Whole]:
    """Each student's active days in each quarter of the term, and the weeks of each quarter."""
    phases = np.array_split(days, _PHASES, axis=1)
    totals = np.column_stack([phase.sum(axis=1) for phase in phases])
    return totals, np.array([phase.shape[1] for phase in phases])


def _division(days: Whole, random: np.random.Generator) -> Whole | None:
    """Each student's kind, in the finest division that is clear."""
    totals, _weeks = _phases(days)
    # Coming seldom or never is a greater difference than coming often or very often.
    half = totals.mean(axis=0) / 2
    points = totals / (totals + half)
    # Whole numbers leave gaps of their own, which are no sign of kinds.
    blurred = np.sqrt(totals + random.random(totals.shape))
    fitted = random.permutation(len(points))[:_MOST_FITTED]
    gradual, timing_differs = None, _timing_differs(days)
    for count in range(_MOST_KINDS, 1, -1):
        label = _nearest(points, _centres(points[fitted], count, random))
        if np.bincount(label, minlength=count).min() < max(
            _FEWEST_STUDENTS, _LEAST_SHARE * len(label)
        ):
            continue
        are_apart = _are_apart(blurred[fitted], label[fitted])
        is_wanted = are_apart or (timing_differs and gradual is None)
        if is_wanted and _come_back(points[fitted], label[fitted], random):
            if are_apart:
                return label
            gradual = label
    return gradual


def _timing_differs(days: Whole) -> bool:
    """Whether those who work early in the odd weeks also do so in the even weeks."""
    halves = days[:, ::2], days[:, 1::2]
    both = halves[0].any(axis=1) & halves[1].any(axis=1)
    middles = [half[both] @ np.arange(half.shape[1]) / half[both].sum(axis=1) for half in halves]
    together = pl.DataFrame(middles, ["odd", "even"], orient="col").select(
        pl.corr("odd", "even", method="spearman")
    )
    return bool((together.item() or 0) * np.sqrt(both.sum()) > _BEYOND_CHANCE)


def _centres(points: Values, count: int, random: np.random.Generator) -> Values:
    """The best of several runs of k-means, all made at once."""
    centres = points[random.integers(len(points), size=(_STARTS, 1))]
    while centres.shape[1] < count:  # k-means++: far points are likelier to start a kind
        far = _distances(points, centres).min(axis=-1).clip(1e-12)
        drawn = (far / random.exponential(size=far.shape)).argmax(axis=1)
        centres = np.concatenate([centres, points[drawn, None]], axis=1)
    for _step in range(_STEPS):
        held = (_nearest(points, centres)[:, None] == np.arange(count)[:, None]).astype(np.float64)
        moved = held @ points / held.sum(axis=2, keepdims=True).clip(1)
        if np.array_equal(moved, centres):
            break
        centres = moved
    best: Values = centres[_distances(points, centres).min(axis=-1).sum(axis=1).argmin()]
    return best


def _distances(points: Values, centres: Values) -> Values:
    """The squared distances, with a column for each centre."""
    own = (points**2).sum(axis=1)[:, None] + (centres**2).sum(axis=-1)[..., None, :]
    distances: Values = own - 2 * points @ np.swapaxes(centres, -1, -2)
    return distances


def _nearest(points: Values, centres: Values) -> Whole:
    nearest: Whole = _distances(points, centres).argmin(axis=-1)
    return nearest


def _are_apart(points: Values, label: Whole) -> bool:
    """Whether, between any two kinds, there are clearly fewer students than around either."""
    centres = [points[label == k].mean(axis=0) for k in np.unique(label)]
    for first, second in combinations(range(len(centres)), 2):
        line = centres[second] - centres[first]
        along = (points[np.isin(label, [first, second])] - centres[first]) @ line / (line @ line)
        one, between, other = np.histogram(along, [-0.25, 0.25, 0.75, 1.25])[0]
        fewer = min(one, other)
        if fewer - between < _DIP * np.sqrt(fewer + between) or not fewer:
            return False
    return True


def _come_back(points: Values, label: Whole, random: np.random.Generator) -> bool:
    count, matches = int(label.max()) + 1, []
    for _resample in range(_RESAMPLES):
        again = _nearest(points, _centres(random.choice(points, len(points)), count, random))
        both = np.bincount(label * count + again, minlength=count**2).reshape(count, count)
        either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
        matches.append((both / either.clip(1)).max(axis=1))
    return bool(np.mean(matches, axis=0).min() >= _COMES_BACK)


def _names(curves: Values, usual: Values) -> list[str]:
    """A name for each kind: by its shape beside the class's, and among like shapes by its level."""
    early, late = curves[:, :2].sum(axis=1), curves[:, 2:].sum(axis=1)
    trend = (late + 0.2) / (early + 0.2)
    level = curves.sum(axis=1) / usual.sum()
    names: dict[int, str] = {}
    for k in np.argsort(-level).tolist():
        if trend[k] > 2 or curves[k, -1] > curves[k, :-1].sum():
            rushed = curves[k, -1] > 2 * curves[k, -2]
            wanted = ["crammers", "late starters"][:: 1 if rushed else -1]
        elif level[k] >= 0.25 and (beside := curves[k] / usual)[-1] < beside.max() / 2.5:
            wanted = ["fading", "leaving early"]
        else:
            wanted = ["very active"] * bool(level[k] > 1.4 and (level > 0.8).sum() > 1)
            wanted += ["steady"] * bool(level[k] > 0.8) + ["occasional"] * bool(level[k] >= 0.25)
            wanted += ["hardly there"]
        names[k] = next(name for name in (*wanted, *NAMES[2:]) if name not in names.values())
    return [names[k] for k in range(len(curves))]
