"""Mistakes made together: rules on two wrong answers that ability does not explain.

Weak students get everything wrong, so any two mistakes go together. A pair is tested among
students with the same score on the other questions. That score is a noisy measure of ability, which
leaves some overlap even there. The test allows for as much as the score's reliability predicts.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from coursemine.analyses.questions.figures import alpha, correlation
from coursemine.analyses.rules.verdict import SCHEMA, Counting, judged
from coursemine.cohort.answers import BLANK, Option, Question, Quiz
from coursemine.cohort.records import Values
from coursemine.mining.significance import tails

_FEWEST_OTHERS = 3
_STRATUM, _MOST_STRATA = 6, 40
_LEAST_RELIABILITY = 0.2
# What is left of two mistakes' correlation once ability is allowed for. Less helps no teacher, and
# in a large class may be no more than the error of that allowance.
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
    if len(mistakes) < 2 or len(marks) < _FEWEST_OTHERS + 2:
        return []
    made = np.array([mistake.made for mistake in mistakes])
    total = np.sum(list(marks.values()), axis=0)
    found = []
    for one, other, searched in _candidates(mistakes, made, total, smallest, risk):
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
    mistakes: list[Mistake], made: Values, total: Values, smallest: int, risk: float
) -> list[tuple[int, int, int]]:
    """The pairs that could pass the test, each with the number of tests that share its risk."""
    known, has = (~np.isnan(made)).astype(float), np.nan_to_num(made)
    places = {mistake.question: at for at, mistake in enumerate(mistakes)}
    question = np.array([places[mistake.question] for mistake in mistakes])
    is_option = np.array([mistake.option is not None for mistake in mistakes])
    n, x, both = known @ known.T, has @ known.T, has @ has.T
    tested = (question[:, None] < question) & (is_option[:, None] == is_option)
    tested &= np.minimum(x, x.T) >= smallest
    # Pairs of options are many more than pairs of questions, so each kind has half of the risk.
    sizes = np.array([tested[is_option == kind].sum() for kind in (False, True)])
    searched = (sizes * np.count_nonzero(sizes))[is_option.astype(int)]
    left = (has - (has.sum(axis=1) / known.sum(axis=1))[:, None]) * known
    left -= np.outer(left @ total / (known @ total**2 + 1e-9), total) * known
    # The total holds both questions, so this is below what the test finds.
    one, other = np.nonzero(tested & (both >= smallest) & (left @ left.T > 0))
    size = np.sqrt((left**2 @ known.T) * (known @ left.T**2))[one, other]
    plain = tails(n[one, other], x[one, other], x[other, one], both[one, other])[1]
    kept = (plain * searched[one] <= risk) & (
        (left @ left.T)[one, other] > size * _LEAST_CORRELATION / 4
    )
    return list(
        zip(one[kept].tolist(), other[kept].tolist(), searched[one][kept].tolist(), strict=True)
    )


def _beyond_ability(x: Values, y: Values, others: Values) -> tuple[float, float]:
    """How many would make both mistakes by ability alone, and the chance of as many as did."""
    known = ~np.isnan(x + y)
    x, y, others = x[known], y[known], others[:, known]
    score = others.sum(axis=0).round(6)
    strata = min(_MOST_STRATA, max(2, len(x) // _STRATUM))
    stratum = np.searchsorted(np.unique(np.quantile(score, np.arange(1, strata) / strata)), score)
    counts = np.array([np.bincount(stratum, values) for values in (np.ones(len(x)), x, y)])
    n, with_x, with_y = counts[:, counts[0] > 0]
    spread_x, spread_y = (count / n * (1 - count / n) for count in (with_x, with_y))
    if not (spread_x * spread_y).any() or not score.std():
        return float(x @ y), 1.0
    # The covariance that errors of measurement leave. It is larger where both mistakes depend on
    # ability in the same strata.
    reliability = max(alpha(others) or 0, _LEAST_RELIABILITY)
    slopes = np.prod([np.mean(one * (score - score.mean())) for one in (x, y)]) / score.var()
    alike = len(x) * (n @ (spread_x * spread_y)) / ((n @ spread_x) * (n @ spread_y))
    leftover = max(0, slopes) * (1 - reliability) / reliability * alike
    expected = float((with_x * with_y / n).sum() + leftover * (len(x) - len(n)))
    if x @ y - expected < _LEAST_CORRELATION * (n @ np.sqrt(spread_x * spread_y)):
        return expected, 1.0
    return expected, _chance(n, with_x, with_y, expected, int(x @ y))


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
