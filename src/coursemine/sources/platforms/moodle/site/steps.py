"""The steps of fetching a course, and how far they have come."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from coursemine import meter
from coursemine.language import _

log = logging.getLogger("coursemine")

CALLS_AT_ONCE = 4
Asked = TypeVar("Asked")
Answer = TypeVar("Answer")


class Steps:
    def __init__(self, course: str) -> None:
        self._course = course
        self._costs: dict[object, float] = {}
        self._before = self._cost = 0.0

    def plan(self, costs: Mapping[object, float]) -> None:
        """Add steps, each with about the number of calls that take as long."""
        self._costs |= costs

    def begin(self, step: object, part: str) -> None:
        self._before, self._cost = self._before + self._cost, self._costs[step]
        log.info(_("{course}: fetching {part}…", course=self._course, part=part))
        self._reached(0)

    def each(self, ask: Callable[[Asked], Answer], asked: Sequence[Asked]) -> list[Answer]:
        """Make the calls of the present step, a few at a time."""
        answers = []
        with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
            for answer in pool.map(ask, asked):
                answers.append(answer)
                self._reached(len(answers) / len(asked))
        return answers

    def _reached(self, share: float) -> None:
        meter.reached((self._before + share * self._cost) / (sum(self._costs.values()) or 1))
