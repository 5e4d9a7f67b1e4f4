"""Each question's facility, discrimination and flag, and each quiz's reliability."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coursemine.cohort.answers import Option, Question, Quiz
from coursemine.cohort.records import Mask, Values

FLAGS = ("check_key", "too_hard", "weak", "too_easy")  # the worst first
# A flag needs the whole 95% interval beyond its limit.
EASY_FROM, HARD_UP_TO, WEAK_UP_TO = 0.9, 0.3, 0.2
# With fewer questions, the others say too little about who is strong.
_FEWEST_SLOTS = 4
_LEAST_ALPHA = 0.3
_Z = 1.959964
_NO_SPREAD = 1e-7


def correlation(x: Values, y: Values) -> float | None:
    """Pearson's, where x is known. None without variance."""
    if not (known := ~np.isnan(x)).all():
        x, y = x[known], y[known]
    if len(x) < 2:
        return None
    x, y = x - x.sum() / len(x), y - y.sum() / len(y)
    sizes = math.sqrt(x @ x), math.sqrt(y @ y)
    # The last digits depend on the order of the students, which each reading draws anew.
    return round(float(x @ y) / math.prod(sizes), 10) if min(sizes) > _NO_SPREAD else None


def alpha(marks: Values) -> float | None:
    """Cronbach's, of a row for each question."""
    questions, students = marks.shape
    if questions < 2 or students < 2 or (spread := marks.sum(axis=0).var()) < _NO_SPREAD:
        return None
    return round(float(questions / (questions - 1) * (1 - marks.var(axis=1).sum() / spread)), 10)


def reliability(quiz: Quiz) -> float | None:
    """The quiz's alpha, from the attempts in which every question has a mark.

    It is not known where most attempts lack one, as when each had other questions.
    """
    marks = np.array([slot.marks for slot in quiz.slots])
    marks = marks[~np.isnan(marks).all(axis=1)]
    whole = ~np.isnan(marks).any(axis=0)
    return alpha(marks[:, whole]) if 2 * whole.sum() > len(whole) else None


@dataclass(frozen=True)
class Doubt:
    """A sign of a wrong key: strong students do worse, or they prefer this `option`."""

    option: Option | None
    p_value: float


@dataclass(frozen=True, eq=False)
class Figures:
    quiz: Quiz
    question: Question

    @cached_property
    def marked(self) -> Mask:
        return ~np.isnan(self.question.credit)

    @cached_property
    def n(self) -> int:
        return int(self.marked.sum())

    @cached_property
    def facility(self) -> float:
        return round(float(self.question.credit[self.marked].mean()), 10)

    @cached_property
    def facility_interval(self) -> tuple[float, float]:
        """Wilson's. Partial credit spreads less than right or wrong, so then it is too wide."""
        share, weight = min(max(self.facility, 0), 1), _Z**2 / self.n
        margin = math.sqrt(share * (1 - share) * weight + weight**2 / 4)
        low, high = ((share + weight / 2 + sign * margin) / (1 + weight) for sign in (-1, 1))
        return low, high

    @cached_property
    def rest_correlation(self) -> float | None:
        return correlation(self.question.marks, self.question.rest)

    @property
    def discrimination(self) -> float | None:
        """Moodle's index. For a drawn question, it leaves the question's own mark in the total."""
        if self.question.number is None:
            return correlation(self.question.marks, self.question.total)
        return None if self.quiz.borrowed else self.rest_correlation

    @property
    def knows_ability(self) -> bool:
        return len(self.quiz.slots) + self.quiz.borrowed >= _FEWEST_SLOTS

    @cached_property
    def rest_interval(self) -> tuple[float, float] | None:
        if self.rest_correlation is None or self.n < 4:
            return None
        middle = math.atanh(min(max(self.rest_correlation, -0.999999), 0.999999))
        margin = _Z / math.sqrt(self.n - 3)
        return math.tanh(middle - margin), math.tanh(middle + margin)

    @cached_property
    def thirds(self) -> tuple[Mask, Mask, Mask]:
        """The strong, middle and weak students by the other questions. Equals stay together."""
        rest, given = self.question.rest, self.question.given
        if not len(ordered := np.sort(rest[given])):
            return given, given, given
        # Equals at a limit go to the side on which most of them lie.
        low, high = ordered[len(ordered) // 3], ordered[2 * len(ordered) // 3]
        at_low, at_high = ((ordered < v).sum() + (ordered == v).sum() / 2 for v in (low, high))
        weak = given & ((rest <= low) if 3 * at_low < len(ordered) else (rest < low))
        strong = given & ((rest >= high) if 3 * at_high > 2 * len(ordered) else (rest > high))
        return strong, given & ~strong & ~weak, weak

    def facility_of(self, group: Mask, smallest: int) -> float | None:
        credits = self.question.credit[group & self.marked]
        return round(float(credits.mean()), 10) if len(credits) >= smallest else None

    @cached_property
    def doubts(self) -> list[Doubt]:
        """The signs that point to a wrong key, however weakly.

        A sound question points the other way, so only these count as tests. In return, each chance
        is doubled (Zhao, Small and Su, 2019).
        """
        if self.quiz.key_is_guessed or not self.knows_ability:
            return []
        question, doubts = self.question, []
        if (self.rest_correlation or 0) < 0:
            doubts.append(Doubt(None, _two_sided(self.rest_correlation or 0, self.n)))
        middle = question.rest[self.marked].mean()
        above = np.where(self.marked, question.rest - middle, 0)
        for option in question.options:
            if not option.is_right and above @ option.chosen > _NO_SPREAD:
                size = correlation(np.where(self.marked, option.chosen, np.nan), question.rest) or 0
                chance = _two_sided(size, self.n) if self._is_preferred(option) else 1.0
                doubts.append(Doubt(option, chance))
        return doubts

    def _is_preferred(self, option: Option) -> bool:
        """Whether more strong students chose it than got the question right, and stronger ones."""
        strong, right, rest = self.thirds[0], self.question.right == 1, self.question.rest
        is_commoner = (option.chosen & strong).sum() > (right & strong).sum()
        return is_commoner and (not right.any() or rest[option.chosen].mean() > rest[right].mean())

    @property
    def lesser_flag(self) -> str | None:
        low, high = self.facility_interval
        if high <= HARD_UP_TO:
            return "too_hard"
        if low >= EASY_FROM:
            return "too_easy"
        interval = self.rest_interval if self.knows_ability else None
        if not interval or interval[1] > WEAK_UP_TO:
            return None
        # Where no two questions agree, it is the quiz that tells little, and its alpha says so.
        whole = reliability(self.quiz)
        return "weak" if whole is None or whole >= _LEAST_ALPHA else None


def _two_sided(size: float, n: int) -> float:
    from scipy.special import stdtr

    if n < 4:
        return 1.0
    return 2 * float(stdtr(n - 2, -abs(size) * math.sqrt((n - 2) / max(1 - size**2, _NO_SPREAD))))
