"""How far the fetching of some courses has come.

It is told to the log. Each record has a `fraction` of the whole, from which a bar is drawn.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from coursemine.language import _

log = logging.getLogger("coursemine")

CALLS_AT_ONCE = 4
Asked = TypeVar("Asked")
Answer = TypeVar("Answer")


class Steps:
    """The steps of one course, which is at `place`, from 0, among `courses`."""

    def __init__(self, name: str, place: int, courses: int) -> None:
        self._name, self._place, self._courses = name, place, courses
        self._costs: dict[object, float] = {}
        self._before = self._cost = 0.0
        self._text = ""

    def plan(self, costs: Mapping[object, float]) -> None:
        """Add steps, each with about the number of calls that take as long."""
        self._costs |= costs

    def begin(self, step: object, part: str) -> None:
        self._before, self._cost = self._before + self._cost, self._costs[step]
        self._text = _("{course}: fetching {part}…", course=self._name, part=part)
        self._tell(logging.INFO, 0)

    def each(self, ask: Callable[[Asked], Answer], asked: Sequence[Asked]) -> list[Answer]:
        """Make the calls of the present step, a few at a time."""
        answers = []
        with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
            for answer in pool.map(ask, asked):
                answers.append(answer)
                self._tell(logging.DEBUG, len(answers) / len(asked))
        return answers

    def _tell(self, level: int, share: float) -> None:
        done = (self._before + share * self._cost) / (sum(self._costs.values()) or 1)
        log.log(level, self._text, extra={"fraction": (self._place + done) / self._courses})
