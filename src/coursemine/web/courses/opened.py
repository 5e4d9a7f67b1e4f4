"""Opening the warehouse's courses with their teacher's settings, and caching them and results."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from typing import Any, TypeVar

from django.forms.models import model_to_dict
from django.http import Http404
from django.utils.functional import cached_property

from coursemine.api.choices import Choices
from coursemine.api.course import Course
from coursemine.api.released import released
from coursemine.api.warehouse import Warehouse
from coursemine.course.model import CourseData
from coursemine.errors import SettingError
from coursemine.language import language
from coursemine.warehouse.storage import names
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.web.config import current
from coursemine.web.models import CourseSettings
from coursemine.web.policy import Reader

T = TypeVar("T")
# What is kept is weighed in the events that it holds, at about 25 bytes each.
_MOST_EVENTS, _LEAST_WEIGHT = 30_000_000, 30_000
# However large a course is, its pages need its data and two views of it at once.
_MOST_WEIGHT = _MOST_EVENTS // 5
_FEW_COURSES = 30
Key = tuple[Hashable, ...]


class Cache:
    """A cache that forgets the least recently used.

    Threads that want the same thing wait for one to make it.

    A thing may refer to those whose keys begin its own, as a result does to its course. They are
    never forgotten before it, so its weight need not include theirs.
    """

    def __init__(self, most_weight: int) -> None:
        self._room = most_weight
        self._kept: OrderedDict[Key, tuple[Future[Any], int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Key, make: Callable[[], T], weight: int) -> T:
        fresh: Future[T] = Future()
        with self._lock:
            future, _weight = self._kept.setdefault(key, (fresh, weight))
            self._touch(key)
            if future is fresh:
                self._make_room()
        if future is fresh:
            return self._made(key, fresh, make)
        try:
            thing: T = future.result()
        except CancelledError:  # by whoever was making it
            return self.get(key, make, weight)
        return thing

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()

    def _made(self, key: Key, future: Future[T], make: Callable[[], T]) -> T:
        try:
            future.set_result(make())
        except BaseException as error:
            with self._lock:
                self._kept.pop(key, None)
            future.set_exception(error)
        return future.result()

    def _touch(self, key: Key) -> None:
        for length in range(len(key), 0, -1):
            if key[:length] in self._kept:
                self._kept.move_to_end(key[:length])

    def _make_room(self) -> None:
        total = sum(weight for _future, weight in self._kept.values())
        while total > self._room:
            total -= self._kept.popitem(last=False)[1][1]


_cache = Cache(_MOST_EVENTS)


def warehouse() -> Warehouse:
    return Warehouse(current().home)


def courses_of(reader: Reader, role: str) -> list[StoredCourse]:
    """The courses in which the reader has this role, by name."""
    ids = {one.course_id for one in reader.roles if one.counts_as(role)}
    if None in ids or len(ids) > _FEW_COURSES:
        found = [course for course in warehouse().stored() if ids & {None, course.id}]
    else:  # an institution's whole list takes longer to read than a page to make
        found = list(filter(None, map(_stored, ids)))
    return sorted(found, key=lambda course: (course.name.casefold(), course.id))


def versions_of(courses: Sequence[StoredCourse]) -> Hashable:
    """A cache key that changes whenever one of these courses or its settings do."""
    if not courses:
        return ()
    ids = {course.id for course in courses}
    said = [row for row in CourseSettings.objects.order_by("pk").values_list() if row[0] in ids]
    return hash((tuple((course.id, course.revision) for course in courses), repr(said)))


def kept(key: Hashable, make: Callable[[], T], events: int = 0) -> T:
    """What `make` returns, cached. `key` must hold all that it depends on but the language."""
    return _remembered(((key, language()),), make, events)


def forget_results() -> None:
    _cache.clear()


@dataclass(frozen=True)
class OpenCourse:
    """A stored course with its settings. It reaches no other course unless `among` names some."""

    stored: StoredCourse
    settings: CourseSettings

    @classmethod
    def of(cls, course_id: int) -> "OpenCourse":
        if not (stored := _stored(course_id)):
            raise Http404
        settings = CourseSettings.objects.filter(course_id=course_id).first()
        return cls(stored, settings or CourseSettings(course_id=course_id))

    def kept(self, key: Key, make: Callable[[], T], *, copies: int = 0) -> T:
        """What `make` returns, cached until the course or its settings change.

        The thing holds `copies` of the events.
        """
        return _remembered((*self._key, *key), make, copies * self.stored.events)

    @cached_property
    def _key(self) -> Key:
        return _version(self.stored), (repr(model_to_dict(self.settings)), language())

    @cached_property
    def course(self) -> Course:
        return self.kept((), lambda: self.among(()), copies=3)

    @cached_property
    def for_students(self) -> Course:
        """The course without the marks that the platform hides."""
        return self.kept(("released",), lambda: Course(released(self.course.data)), copies=3)

    @cached_property
    def choices(self) -> Choices:
        return self.kept(("choices",), lambda: Choices(self.course))

    @property
    def usual_target(self) -> str | None:
        """The exam. In a table without one, the last column."""
        columns = self.choices.columns
        exam = self.choices.exam
        is_table = columns and not self.course.cohort.records.has_times
        return exam if exam in columns else list(columns)[-1] if is_table else None

    @property
    def advice_columns(self) -> dict[str, list[str]]:
        """What a student may give to get advice. Empty unless the teacher opened it to them."""
        target, allowed = self.settings.advice_target, self.settings.advice_columns
        if not target:
            return {}
        choices = self.kept(("released", "choices"), lambda: Choices(self.for_students))
        columns = choices.columns.items() if target in choices.columns else ()
        return {name: labels for name, labels in columns if name in allowed and name != target}

    def among(self, others: Sequence[StoredCourse]) -> Course:
        """The course, with access to these others.

        Items such as `enrolled:Java` can name these courses, and learn of no others.
        """
        neighbours = [course for course in others if course.source == self.stored.source]

        def other(name: str) -> CourseData:
            return _data(names.find(neighbours, name))

        origin = ["--course", f"#{self.stored.id}"]
        return Course(_data(self.stored), other if neighbours else None, origin=origin)


def _stored(course_id: int) -> StoredCourse | None:
    try:
        return warehouse().find(course_id)
    except (SettingError, OverflowError):
        return None


def _data(stored: StoredCourse) -> CourseData:
    key = (_version(stored),)
    return _remembered(key, lambda: warehouse().course(stored.id).data, stored.events)


def _version(stored: StoredCourse) -> Hashable:
    return stored.id, stored.revision, repr(stored.facts)


def _remembered(key: Key, make: Callable[[], T], events: int) -> T:
    return _cache.get(key, make, min(max(events, _LEAST_WEIGHT), _MOST_WEIGHT))
