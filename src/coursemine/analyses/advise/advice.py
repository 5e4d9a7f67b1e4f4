"""The likeliest outcome for a profile, and how well such advice does for other students."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses.advise.matching import (
    UNKNOWN,
    Matcher,
    Matches,
    column_of,
    label_of,
    strongest_labels,
)
from coursemine.analyses.analysis import table
from coursemine.analyses.fuzzy.columns import Label
from coursemine.analyses.fuzzy.students import Columns, Students
from coursemine.analyses.statistics import pairs_differ
from coursemine.cohort.records import Values
from coursemine.errors import SettingError, UnaskedError
from coursemine.language import _
from coursemine.mining.constraints import whole_or_none
from coursemine.mining.measures import confidence_high, confidence_low, p_value
from coursemine.privacy.counts import withheld_outcomes

Profile = Sequence[tuple[str, str]]
# The last three all mean that the data cannot tell.
Certainty = Literal["clear", "tentative", "chance", "divided", "too_few"]
_SHARES = "confidence confidence_low confidence_high overall"


@dataclass(frozen=True)
class Validation:
    """How often the advice is right, by cross-validation.

    Each student is advised from the students of the other folds.
    """

    students: int
    folds: int
    accuracy: float
    baseline: float  # the accuracy of always naming the commonest outcome
    answered: float  # the share for whom a rule led; the others got the commonest outcome
    beats_baseline: bool


@dataclass(frozen=True)
class Advice:
    given: Sequence[Label]
    rule: Sequence[Label]  # the part of the profile that the counts are for
    counts: Values  # for each outcome
    overall: Values  # the same among all students for whom the rule's columns are known
    certainty: Certainty
    unread: Sequence[str] = ()  # columns in which the profile has a value that nobody else has

    @property
    def tells(self) -> bool:
        return self.certainty in ("clear", "tentative")

    @property
    def likeliest(self) -> int:
        return int(self.counts.argmax())


@dataclass(frozen=True)
class Advised:
    students: Students
    advice: Sequence[Advice]
    validation: Validation | None
    min_count: int
    max_length: int


def advise(
    columns: Columns,
    profiles: Sequence[Profile],
    *,
    strict: bool = True,
    min_count: int | None = None,
    max_length: int | None = None,
    for_student: bool = False,
) -> Advised:
    """Advice for each profile, with its validation.

    Unless `strict`, a value that no student has counts as not known.
    """
    pairs = dict.fromkeys(pair for profile in profiles for pair in profile if pair[1])
    meant = {pair: column_of(columns, *pair) for pair in pairs}
    chosen = {column.name: column for column, _value in meant.values()}
    if not chosen:
        raise UnaskedError(
            _(
                "Nothing is known of the student yet.\n"
                "Say something, as in {setting.given:University=U2}."
            )
        )
    students = columns.students(list(chosen.values()))
    if strict and (constant := students.left_out.get("constant")):
        raise SettingError(
            _("“{name}” is constant among these students, so it tells nothing.", name=constant[0])
        )
    read = [
        _labels(students, [(meant[p][0].name, meant[p][1]) for p in profile if p[1]], strict)
        for profile in profiles
    ]
    min_group = columns.cohort.min_group
    least = max(whole_or_none("min_count", min_count) or min_group, min_group * for_student)
    length = max(whole_or_none("max_length", max_length) or len(students.variables) + 1, 2)
    matcher = Matcher(students, length - 1, least, min_group * for_student)
    places = np.array([labels for labels, _unread in read], np.int64).T
    validation, matches = _validated(matcher), matcher.best(places)
    advice = [
        _advice(matcher, matches, number, *labelled, validation)
        for number, labelled in enumerate(read)
    ]
    return Advised(students, advice, validation, least, length)


def _labels(
    students: Students, profile: Sequence[tuple[str, str | None]], strict: bool
) -> tuple[list[int], list[str]]:
    labels, unread = [], []
    for variable in students.variables:
        values = {value for name, value in profile if name == variable.name and value}
        try:
            places = {label_of(variable, value) for value in values}
            if len(places) > 1:
                raise SettingError(_("Give one value for “{name}”.", name=variable.name))
        except SettingError:
            if strict:
                raise
            places = set()
            unread.append(variable.name)
        labels.append(places.pop() if places else UNKNOWN)
    return labels, unread


def _validated(matcher: Matcher) -> Validation | None:
    students = matcher.students
    if not students.variables or students.n <= matcher.min_count:
        return None
    truth = strongest_labels(students.target)
    # Dealt out by outcome, so that every fold has the same mix of them.
    shuffled = np.random.default_rng(0).permutation(students.n)
    folds = np.empty(students.n, np.int64)
    folds[shuffled[np.argsort(truth[shuffled], kind="stable")]] = (
        np.arange(students.n) % defaults.FOLDS
    )
    profiles = np.array([strongest_labels(one) for one in students.variables])
    commonest = np.bincount(truth).argmax()
    advised, led = np.full(students.n, commonest), np.zeros(students.n, dtype=bool)
    for held_out in (folds == fold for fold in np.unique(folds)):
        matches = matcher.best(profiles[:, held_out], ~held_out)
        led[held_out] = matches.leads
        advised[held_out] = np.where(matches.leads, matches.counts.argmax(axis=1), commonest)
    right = advised == truth
    plain = truth == commonest
    beats = (
        right.sum() > plain.sum() and pairs_differ(plain * 1.0, right * 1.0) < defaults.SIGNIFICANCE
    )
    accuracy, baseline, answered = (float(hits.mean()) for hits in (right, plain, led))
    return Validation(students.n, int(folds.max()) + 1, accuracy, baseline, answered, bool(beats))


def _advice(
    matcher: Matcher,
    matches: Matches,
    number: int,
    places: Sequence[int],
    unread: Sequence[str],
    validation: Validation | None,
) -> Advice:
    variables, counts = matcher.students.variables, matches.counts[number]
    given = [Label(one, at) for one, at in zip(variables, places, strict=True) if at != UNKNOWN]
    outcomes = matcher.students.target.memberships
    if not (used := np.flatnonzero(matches.used[number]).tolist()):
        return Advice(given, [], counts, outcomes.sum(axis=1), "too_few", unread)
    known = np.all([variables[place].known for place in used], axis=0)
    overall, best = outcomes @ known, counts.argmax()
    table = np.array([[known.sum()], [counts.sum()], [overall[best]], [counts[best]]])
    # Which conditions are kept is chosen from the same students.
    chance = p_value(*table)[0] * math.comb(len(given), len(used)) * len(counts)
    certainty: Certainty = "chance"
    if not matches.leads[number]:
        certainty = "divided"
    elif chance < defaults.SIGNIFICANCE:
        certainty = "clear"
    elif validation and validation.beats_baseline:
        certainty = "tentative"
    rule = [Label(variables[place], places[place]) for place in used]
    return Advice(given, rule, counts, overall, certainty, unread)


def outcome_rows(found: Advised, advice: Advice, smallest: int) -> list[dict[str, Any]]:
    """The outcomes, the likeliest first. No figure tells of a group below `smallest`."""
    if not advice.rule:
        return []
    target, x = found.students.target, advice.counts.sum()
    counts = withheld_outcomes(advice.counts, smallest)
    overall = withheld_outcomes(advice.overall, smallest) / advice.overall.sum()
    with np.errstate(all="ignore"):
        lows = np.where(counts == 0, 0, confidence_low(None, x, None, counts))
        highs = np.where(counts >= x, 1, confidence_high(None, x, None, counts))
    # Withheld counts are not sorted by size, since their order would say something about them.
    order = np.lexsort([-np.nan_to_num(counts), np.arange(len(counts)) != advice.likeliest])
    return [
        {"outcome": target.labels[place], "place": place, "count": counts[place]}
        | {"antecedent_count": x, "confidence": counts[place] / x, "overall": overall[place]}
        | {"confidence_low": lows[place], "confidence_high": highs[place]}
        for place in order.tolist()
    ]


def outcome_table(found: Advised, rows: list[dict[str, Any]]) -> pl.DataFrame:
    return whole_counts(
        found, table(rows, {"outcome": str, f"count antecedent_count {_SHARES}": float})
    )


def whole_counts(found: Advised, rows: pl.DataFrame) -> pl.DataFrame:
    graded = any(one.partition for one in (found.students.target, *found.students.variables))
    return rows if graded else rows.cast(dict.fromkeys(["count", "antecedent_count"], pl.Int64))


def validation_of(found: Advised, smallest: int) -> dict[str, Any] | None:
    if not (checked := found.validation):
        return None
    shares = np.array([checked.accuracy, checked.baseline, checked.answered])
    groups = np.rint(np.minimum(shares, 1 - shares) * checked.students)
    return None if ((groups > 0) & (groups < smallest)).any() else asdict(checked)
