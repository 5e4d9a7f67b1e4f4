"""The stored course that seems to be an earlier run of another."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from coursemine.course.names import comparable
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.warehouse.storage.store import Store

_TERM = timedelta(days=90)
_MOST_OPENED = 20


def earlier_run(
    store: Store, course: StoredCourse, others: Iterable[StoredCourse]
) -> StoredCourse | None:
    """The latest with marks that began a term or more before, and has most of its activities."""
    if not (start := course.first_event):
        return None
    before = [
        other
        for other in others
        if other.first_event and start - other.first_event > _TERM and "marks" in other.tables
    ]
    before.sort(key=lambda other: other.first_event or datetime.min, reverse=True)
    own = _activities(store, course) if before else set()
    alike = (
        one for one in before[:_MOST_OPENED] if 2 * len(own & _activities(store, one)) > len(own)
    )
    return next(alike, None)


def _activities(store: Store, course: StoredCourse) -> set[str]:
    return set(map(comparable, store.outline(course).activities["name"]))
