"""How far long work has come, as debug records of the logger that have a `fraction`.

The fraction is None while it is not known, and 1 when the step has ended. Only the outermost
step is told, so the work inside a step need not know who called it.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

_Thing = TypeVar("_Thing")
_NEARLY = 0.999


@dataclass
class _Step:
    text: str
    is_told: bool
    # The part of the whole that the work now in hand stands for.
    start: float = 0
    width: float = 1

    def tell(self, fraction: float | None) -> None:
        if self.is_told:
            logging.getLogger("coursemine").debug(self.text, extra={"fraction": fraction})


_step: ContextVar[_Step | None] = ContextVar("step", default=None)


@contextmanager
def step(text: str) -> Iterator[None]:
    own = _Step(text, is_told=not _step.get())
    token = _step.set(own)
    try:
        own.tell(None)
        yield
    finally:
        _step.reset(token)
        own.tell(1)


def reached(share: float) -> None:
    """Say which share of the work in hand is done."""
    if own := _step.get():
        own.tell(min(own.start + own.width * min(share, 1), _NEARLY))


def each(
    things: Sequence[_Thing], weight: Callable[[_Thing], float] = lambda _thing: 1
) -> Iterator[_Thing]:
    """The things. While one is worked on, it is the work in hand."""
    own = _step.get() or _Step("", is_told=False)
    start, width, total = own.start, own.width, sum(map(weight, things)) or 1
    try:
        for thing in things:
            own.width = width * weight(thing) / total
            reached(0)
            yield thing
            own.start += own.width
    finally:
        own.start, own.width = start, width
