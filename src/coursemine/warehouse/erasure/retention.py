"""Deleting what is older than the retention period.

Cutting a course's log at a date would leave wrong counts for those who are still in it. So whole
courses go once they have been idle that long, and so do people who left a course that long ago.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

import polars as pl

from coursemine.course.changes import same_people
from coursemine.course.linking.stack import utc
from coursemine.course.model import CourseData
from coursemine.course.schema import IS_ACTIVE_STUDENT
from coursemine.course.settings import PERSON_KEY
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.warehouse.erasure.forgotten import without
from coursemine.warehouse.erasure.traces import ready_to_lose, without_rare_values
from coursemine.warehouse.storage.catalogue import Catalogue, StoredCourse
from coursemine.warehouse.storage.change import Change
from coursemine.warehouse.storage.store import Store

_DAYS_IN = {"": 1, "d": 1, "w": 7, "m": 30.4375, "y": 365.25}


def days_of(period: str | int | None) -> int | None:
    """Read a period such as 90d, 18m or 3y. `off` is none."""
    if period is None or str(period).strip().lower() == "off":
        return None
    found = re.fullmatch(
        r"(\d{1,5}) ?(|d(?:ays?)?|w(?:eeks?)?|m(?:onths?)?|y(?:ears?)?)",
        str(period).strip().lower(),
    )
    days = round(int(found[1]) * _DAYS_IN[found[2][:1]]) if found else 0
    if not 0 < days <= 36_525:
        raise SettingError(_("Give a period such as 90d, 18m or 3y, up to 100 years, or “off”."))
    return days


@dataclass(frozen=True)
class Retention:
    days: int | None

    @classmethod
    def of(cls, catalogue: Catalogue) -> "Retention":
        return cls(catalogue.get("setting", "retention days"))

    @property
    def _cutoff(self) -> datetime:
        return utc(datetime.now(UTC)) - timedelta(days=self.days or 0)

    def may_touch(self, store: Store, course: StoredCourse) -> bool:
        """Whether the course may hold anything older than the period. No events are read."""
        if self.days is None:
            return False
        if course.first_event is None or course.first_event < self._cutoff:
            return True
        return (store.table(course, "attempts")["started"] < self._cutoff).any()

    def applied(
        self, course: StoredCourse, data: CourseData, now: CourseData | None = None
    ) -> CourseData | None:
        """What may be kept of a course, if anything. For an earlier state, `now` says who left."""
        if self.days is None:
            return data
        cutoff = self._cutoff
        traces = pl.concat(
            [data.events.select("person", "time"), data.attempts.select("person", time="started")]
        )
        last_seen = traces.drop_nulls().group_by("person").max()
        if data.day_numbers or last_seen.is_empty():
            return data if utc(course.created or course.updated or cutoff) >= cutoff else None
        if not (last_seen["time"] >= cutoff).any():
            return None
        stays = IS_ACTIVE_STUDENT | pl.col("role").is_in(["staff", "stand_in"])
        chosen = data.aliases.filter(PERSON_KEY.is_in(list(course.settings.roles)))["person"]
        stays |= pl.col("person").is_in(chosen.implode())
        if now:
            stays &= pl.col("person").is_in(list(same_people(data, now)))
        left = last_seen.filter(pl.col("time") < cutoff).join(
            data.people.filter(~stays), on="person"
        )
        gone = left["person"].to_list()
        return without_rare_values(data, without(ready_to_lose(data, gone), "person", gone))


def expiring(store: Store, retention: Retention) -> list[StoredCourse]:
    """The courses that `enforce` would remove."""

    def expired(courses: list[StoredCourse]) -> list[StoredCourse]:
        due = (course for course in courses if retention.may_touch(store, course))
        return [course for course in due if not retention.applied(course, store.data(course))]

    return store.reading(store.courses, expired)


def enforce(change: Change, retention: Retention) -> list[StoredCourse]:
    """Apply the period to every course. Returns those that were removed."""
    with_old = {
        step.before.id
        for step in change.catalogue.undoable()
        if step.before and step.before.revision and retention.may_touch(change.store, step.before)
    }
    due = [
        course
        for course in change.catalogue.courses()
        if course.id in with_old or retention.may_touch(change.store, course)
    ]
    return [course for course in due if not enforce_on(change, retention, course)]


def enforce_on(change: Change, retention: Retention, course: StoredCourse) -> StoredCourse | None:
    """Apply the period to a course and its earlier states. Returns what is left of it."""
    before = change.store.state(course)
    kept = retention.applied(course, before.data)
    if kept is None:
        change.catalogue.remove(course.id)
        return None
    change.rewrite_past(course.id, partial(retention.applied, now=kept))
    if kept is before.data:
        return course
    gone = set(before.data.aliases["key"]) - set(kept.aliases["key"])
    return change.put(replace(course, settings=course.settings.without(gone)), kept, before)


def enforce_daily(change: Change) -> None:
    retention, today = Retention.of(change.catalogue), datetime.now(UTC).date().isoformat()
    if retention.days and change.catalogue.get("setting", "retention enforced") != today:
        enforce(change, retention)
        change.catalogue.set("setting", "retention enforced", today)
