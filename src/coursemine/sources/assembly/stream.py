"""Events that come one at a time, as JSON does, on their way into a `Ledger`."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from coursemine.sources.assembly import tally
from coursemine.sources.assembly.ledger import Ledger
from coursemine.sources.formats.table import ROW

_BATCH_EVENTS = 50_000
_NUMBERS: dict[str, Any] = {
    "score": pl.Float64,
    "maximum": pl.Float64,
    "passed": pl.Boolean,
    "attempt": pl.Float64,
}
_NUMBERS |= {"answers": pl.UInt32}


class Who(NamedTuple):
    person: str | None = None
    id: str | None = None
    email: str | None = None
    login: str | None = None
    name: str | None = None
    label: str | None = None
    role: str | None = None


class What(NamedTuple):
    action: str | None = None
    course: str | None = None
    course_name: str | None = None
    activity: str | None = None
    title: str | None = None
    stand_in_title: str | None = None
    kind: str | None = None
    reason: str | None = None


class Result(NamedTuple):
    score: float | None = None
    maximum: float | None = None
    passed: bool | None = None
    attempt: float | None = None
    answers: int | None = None  # from `Ledger.answered`


# The row, who, what, the time, the event's own id, and the result.
Event = tuple[int, Who, What, str | None, str | None, Result]

NOBODY = Who()
NO_RESULT = Result()


def left_out(row: int, reason: str = tally.BROKEN) -> Event:
    return row, NOBODY, What(reason=reason), None, None, NO_RESULT


def pour(events: Iterable[Event], ledger: Ledger) -> None:
    events = iter(events)
    while batch := list(islice(events, _BATCH_EVENTS)):
        rows, people, things, times, ids, results = zip(*batch, strict=True)
        columns = [
            pl.Series(ROW, rows, dtype=pl.UInt32),
            pl.Series("time", times, dtype=pl.String),
            pl.Series("event_id", ids, dtype=pl.String),
            *_columns(people, Who._fields),
            *_columns(things, What._fields),
            *_columns(results, Result._fields),
        ]
        attempt = pl.col("attempt").cast(pl.UInt32, strict=False)
        ledger.add(pl.DataFrame(columns).with_columns(attempt))


def last_word(iri: str | None) -> str:
    """The end of an address, which is where vocabularies keep the word."""
    text = (iri or "").rstrip("/")
    return text[max(text.rfind("/"), text.rfind("#"), text.rfind(":")) + 1 :]


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _columns(values: Sequence[tuple[Any, ...]], names: tuple[str, ...]) -> pl.DataFrame:
    """The tuples as a frame. Few are distinct, so only those are converted."""
    places: dict[tuple[Any, ...], int] = {}
    at = [places.setdefault(value, len(places)) for value in values]
    distinct = pl.DataFrame(
        pl.Series(name, cells, dtype=_NUMBERS.get(name, pl.String), strict=False)
        for name, cells in zip(names, zip(*places, strict=True), strict=True)
    )
    return distinct[pl.Series(at, dtype=pl.UInt32)]
