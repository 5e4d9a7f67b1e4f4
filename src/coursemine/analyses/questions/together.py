"""Mistakes made together: rules on two wrong answers that ability does not explain.

Weak students get everything wrong, so any two mistakes go together. A pair is tested among
students with the same score on the other questions. That score is a noisy measure of ability, which
leaves some overlap even there. The test allows for as much as the score's reliability predicts.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coursemine.analyses.questions.figures import alpha, correlation
from coursemine.analyses.rules.verdict import SCHEMA, Counting, judged
from coursemine.cohort.answers import BLANK, Codes, Option, Question, Quiz
from coursemine.cohort.records import Values
from coursemine.mining.significance import tails

FEWEST_SLOTS = 5
Counts = NDArray[np.float32]
_TINY = 1e-6
_STRATUM, _MOST_STRATA = 6, 40
_LEAST_RELIABILITY = 0.2
# What is left of two mistakes' correlation once ability is allowed for. Less helps no teacher.
_LEAST_CORRELATION = 0.12


@dataclass(frozen=True, eq=False)
class Mistake:
    question: Question
    option: Option | None  # None stands for any wrong answer
    made: Values  # NaN where the question was not given or left blank, as when time ran out


@dataclass(frozen=True)
class Pair:
    first: Mistake
    second: Mistake
    expected: float  # students with both, if ability were all
    p_value: float
    searched: int
    rule: dict[str, Any]  # the counts, measures and verdict of first → second

    @property
    def risk(self) -> float:
        return self.p_value * self.searched


def pairs(quiz: Quiz, questions: list[Question], smallest: int, risk: float) -> list[Pair]:
    """The pairs of these questions that share a mistake, surest first.

    `risk` is the chance of finding any where ability explains all.
    """
    mistakes = _mistakes(questions, smallest)
    marks = _marks_of_ability(quiz)
    if len(mistakes) < 2 or len(marks) < FEWEST_SLOTS:
        return []
    made = np.array([mistake.made for mistake in mistakes])
    every = np.array(list(marks.values()))
    found = []
    for one, other, searched in _candidates(mistakes, made, every, smallest, risk):
        own = (mistakes[one].question, mistakes[other].question)
        expected, p_value = _beyond_ability(made[one], made[other], _others(marks, own))
        if p_value * searched <= risk:
            found.append((one, other, expected, p_value, searched))
    if not found:
        return []
    counting = Counting(made)
    counts = [counting.rule([one], [other]) for one, other, *_test in found]
    rules = judged(pl.DataFrame(counts, SCHEMA, orient="row")).to_dicts()
    kept = [
        Pair(mistakes[one], mistakes[other], expected, p_value, searched, rule)
        for (one, other, expected, p_value, searched), rule in zip(found, rules, strict=True)
        if rule["verdict"] in ("both", "lift_only")
    ]
    best: dict[tuple[Question, Question], Pair] = {}
    for pair in sorted(kept, key=lambda pair: pair.risk):
        best.setdefault((pair.first.question, pair.second.question), pair)
    return list(best.values())


def _mistakes(questions: list[Question], smallest: int) -> list[Mistake]:
    mistakes = []
    for question in questions:
        wrong = np.where(question.codes == BLANK, np.nan, 1 - question.right)
        mistakes.append(Mistake(question, None, wrong))
        options = [o for o in question.options if not o.is_right and o.chosen.any()]
        mistakes += [Mistake(question, o, wrong * o.chosen) for o in options]
    return [
        one for one in mistakes if min((one.made == 1).sum(), (one.made == 0).sum()) >= smallest
    ]


def _marks_of_ability(quiz: Quiz) -> dict[Question, Values]:
    """The credits of the slots that go with the others. One with a wrong key would add noise."""
    return {
        slot: np.nan_to_num(slot.credit - np.nanmean(slot.credit))
        for slot in quiz.slots
        if (correlation(slot.credit, slot.rest) or 0) > 0
    }


def _others(marks: dict[Question, Values], own: tuple[Question, ...]) -> Values:
    """The credits of the other slots. A drawn question's slot differs from student to student."""
    others = np.array([values for slot, values in marks.items() if slot not in own])
    drawn = [np.nan_to_num(one.credit) for one in own if one.number is None]
    if drawn:
        random = np.array([slot.draws > 0 for slot in marks if slot not in own])
        others[random] -= np.sum(drawn, axis=0) / max(1, random.sum())
    return others


def _candidates(
    mistakes: list[Mistake], made: Values, marks: Values, smallest: int, risk: float
) -> list[tuple[int, int, int]]:
    """The pairs that could pass the test, each with the number of tests that share its risk."""
    known, has = (~np.isnan(made)).astype(np.float32), (made == 1).astype(np.float32)
    places = {mistake.question: at for at, mistake in enumerate(mistakes)}
    question = np.array([places[mistake.question] for mistake in mistakes])
    is_option = np.array([mistake.option is not None for mistake in mistakes])
    n, x, both = (counts.astype(float) for counts in (known @ known.T, has @ known.T, has @ has.T))
    tested = (question[:, None] < question) & (is_option[:, None] == is_option)
    tested &= np.minimum(x, x.T) >= smallest
    # Pairs of options are many more than pairs of questions, so each kind has half of the risk.
    sizes = np.array([tested[is_option == kind].sum() for kind in (False, True)])
    searched = (sizes * np.count_nonzero(sizes))[is_option.astype(int)]
    # What the total leaves of two questions that are in it correlates by -1/(slots - 1) too little.
    least = _LEAST_CORRELATION - 1 / (len(marks) - 1)
    is_close = _correlations_beyond(has, known, marks.sum(axis=0, dtype=np.float32)) > least
    one, other = np.nonzero(tested & is_close & (both >= smallest))
    plain = tails(n[one, other], x[one, other], x[other, one], both[one, other])[1]
    found = np.column_stack([one, other, searched[one]])[plain * searched[one] <= risk]
    return list(map(tuple, found.tolist()))


def _correlations_beyond(has: Counts, known: Counts, total: Counts) -> Counts:
    """The correlations of what a straight line on the total leaves of each mistake."""
    left = (has - (has.sum(axis=1) / known.sum(axis=1))[:, None]) * known
    left -= np.outer(left @ total / (known @ total**2 + _TINY), total) * known
    squares = left**2 @ known.T
    return np.asarray(left @ left.T / np.sqrt(squares * squares.T + _TINY))


def _beyond_ability(x: Values, y: Values, others: Values) -> tuple[float, float]:
    """How many would make both mistakes by ability alone, and the chance of as many as did."""
    if not (known := ~np.isnan(x + y)).all():
        x, y, others = x[known], y[known], others[:, known]
    score = others.sum(axis=0).round(6)
    strata = min(_MOST_STRATA, max(2, len(x) // _STRATUM))
    limits = np.sort(score)[np.arange(1, strata) * (len(x) - 1) // strata]
    stratum = np.unique(np.searchsorted(limits, score), return_inverse=True)[1]
    n, with_x, with_y = np.array([np.bincount(stratum, one) for one in (np.ones(len(x)), x, y)])
    spread_x, spread_y = (count / n * (1 - count / n) for count in (with_x, with_y))
    if not (spread_x * spread_y).any() or not score.std():
        return float(x @ y), 1.0
    reliability = min(max(alpha(others) or 0, _LEAST_RELIABILITY), 1 - _TINY)
    # A mistake depends on ability most where it is least certain.
    steepness = [
        np.mean(made * (score - score.mean())) / score.std() / (n @ spread / len(x)) * spread
        for made, spread in ((x, spread_x), (y, spread_y))
    ]
    unknown = _unknown_ability(others, stratum, n, reliability)
    allowance = max(0, (n - 1) @ (steepness[0] * steepness[1] * unknown)) / reliability
    expected = float((with_x * with_y / n).sum() + allowance)
    least = _LEAST_CORRELATION * (n @ np.sqrt(spread_x * spread_y))
    if x @ y - expected < least:
        return expected, 1.0
    return expected, _chance(n, with_x, with_y, expected, int(x @ y))


def _unknown_ability(others: Values, stratum: Codes, n: Values, reliability: float) -> Values:
    """The share of ability's variance that is left in each stratum.

    It is largest at the ends, where the other questions were too easy or too hard to tell.
    """
    sums = np.array([np.bincount(stratum, row) for row in others])
    spread = np.bincount(stratum, (others**2).sum(axis=0)) - (sums**2).sum(axis=0) / n
    information = np.maximum(spread, 0) / n / max(spread.sum() / n.sum(), _TINY)
    return np.asarray(1 / (1 + information * reliability / (1 - reliability)))


def _chance(n: Values, x: Values, y: Values, expected: float, observed: int) -> float:
    """The mid-p-value of the strata's overlaps, at the odds ratio that gives `expected`."""
    from scipy.special import gammaln

    strata = []
    for size, with_x, with_y in zip(n, x, y, strict=True):
        both = np.arange(max(0, with_x + with_y - size), min(with_x, with_y) + 1)
        cells = np.array([both, with_x - both, with_y - both, size - with_x - with_y + both])
        strata.append((both, -gammaln(cells + 1).sum(axis=0)))

    def chances(log_odds: float) -> Values:
        whole = np.ones(1)
        for both, logs in strata:
            weights = np.exp((tilted := logs + log_odds * both) - tilted.max())
            whole = np.convolve(whole, weights / weights.sum())
        return whole

    log_odds, whole = 0.0, chances(0)
    overlaps = sum(both[0] for both, _logs in strata) + np.arange(len(whole))
    for _step in range(3):  # Newton's method
        mean = whole @ overlaps
        step = float((expected - mean) / (whole @ (overlaps - mean) ** 2 + 1e-9))
        log_odds += min(max(step, -1), 1)
        whole = chances(log_odds)
    return float(whole[overlaps > observed].sum() + whole[overlaps == observed].sum() / 2)
