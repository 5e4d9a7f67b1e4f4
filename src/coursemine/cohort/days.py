"""Each person's clicks in order of time, as days and as sessions."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.records import Mask, Values
from coursemine.course.schema import TIME
from coursemine.errors import SettingError
from coursemine.language import _

Whole = NDArray[np.int64]
DAY_MS = 86_400_000
_EPOCH = datetime(1970, 1, 1)
_UNIT_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "": 60}


def in_days(moment: datetime) -> float:
    """A moment in days since 1970, which is how arrays hold times."""
    return (moment - _EPOCH) / timedelta(days=1)


def moment_of(days: float) -> datetime:
    return _EPOCH + timedelta(milliseconds=round(days * DAY_MS))


def days_of(times: pl.Series) -> Values:
    days: Values = times.dt.epoch("ms").cast(pl.Float64).to_numpy() / DAY_MS
    return days


def times_of(days: Values) -> pl.Series:
    return (pl.Series(days, nan_to_null=True) * DAY_MS).round().cast(pl.Int64).cast(TIME)


def gap_of(gap: str | float | timedelta) -> timedelta:
    """The pause that ends a session, from text such as "30m" or a number of minutes."""
    if not isinstance(gap, timedelta):
        written = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *(s|m|min|h|)", str(gap).strip().lower())
        gap = timedelta(seconds=float(written[1]) * _UNIT_SECONDS[written[2]] if written else 0)
    if gap <= timedelta(0):
        raise SettingError(_("Give {setting.gap} as a length of time, such as 30m or 1h."))
    return gap


@dataclass(frozen=True)
class Clicks:
    """The members' timed uses, sorted by person and then by time."""

    size: int  # of an array with a value for each person
    person: Whole
    ms: Whole

    @cached_property
    def active_days(self) -> tuple[Whole, Whole]:
        """A person and a day for each day on which they came."""
        day = self.ms // DAY_MS
        fresh = self._after(day, 0)
        return self.person[fresh], day[fresh]

    @cached_property
    def seen(self) -> tuple[Values, Values]:
        """When each person was first and last seen."""
        first, last = np.full((2, self.size), np.nan)
        starts = np.flatnonzero(self._new_person)
        ends = np.roll(starts, -1) - 1
        first[self.person[starts]] = self.ms[starts] / DAY_MS
        last[self.person[ends]] = self.ms[ends] / DAY_MS
        return first, last

    @cached_property
    def has_clock(self) -> bool:
        """Whether the files tell the time of day, and not only the day."""
        return bool((self.ms % DAY_MS).any())

    def sessions(self, gap: timedelta) -> pl.DataFrame:
        """A row for each session: person, start, end, minutes and events."""
        starts = np.flatnonzero(self._after(self.ms, gap / timedelta(milliseconds=1)))
        events = np.diff(starts, append=len(self.ms))
        start, end = self.ms[starts], self.ms[starts + events - 1]
        columns = {"person": self.person[starts], "start": start, "end": end}
        found = pl.DataFrame(columns | {"minutes": (end - start) / 60_000, "events": events})
        return found.cast({"start": TIME, "end": TIME})

    def total(self, person: Whole, weights: Values | Mask | None = None) -> Values:
        return np.bincount(person, weights, self.size).astype(np.float64)

    @cached_property
    def _new_person(self) -> Mask:
        new: Mask = np.diff(self.person, prepend=-1) != 0
        return new

    def _after(self, times: Whole, pause: float) -> Mask:
        """The rows that begin a person's clicks, or follow a longer pause."""
        fresh = self._new_person.copy()
        fresh[1:] |= np.diff(times) > pause
        return fresh


@once
def clicks(cohort: Cohort) -> Clicks:
    uses = cohort.uses.select("person", "time").drop_nulls()
    person, ms = uses["person"].to_numpy().astype(np.int64), uses["time"].dt.epoch("ms").to_numpy()
    start, span = (ms.min(), int(np.ptp(ms))) if len(ms) else (0, 0)
    shift = span.bit_length()
    if shift + cohort.records.size.bit_length() > 63:
        order = np.lexsort([ms, person])
        return Clicks(cohort.records.size, person[order], ms[order])
    # Sorting one number is several times as fast as sorting by two.
    both = np.sort(person << shift | ms - start)
    return Clicks(cohort.records.size, both >> shift, (both & (1 << shift) - 1) + start)
