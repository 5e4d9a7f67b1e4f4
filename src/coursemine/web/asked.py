"""What a request asks of a course: its parameters, and the course as its filters narrow it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from django import forms
from django.utils.functional import cached_property

from coursemine.api.course import Course
from coursemine.language import _
from coursemine.warehouse.catalogue import StoredCourse
from coursemine.web import parameters
from coursemine.web.answers import UnaskedError
from coursemine.web.courses import OpenCourse, courses_of, versions_of
from coursemine.web.models import TEACHER
from coursemine.web.policy import Request

T = TypeVar("T")


def courses_reached(request: Request, question: str) -> Sequence[StoredCourse]:
    """A question that names no other course gets none, so its answer can serve every teacher."""
    reaches_out = any(sign in question.lower() for sign in ("'against'", "/", "enrolled"))
    return courses_of(request.reader, TEACHER) if reaches_out else ()


@dataclass(frozen=True)
class Asked:
    opened: OpenCourse
    given: dict[str, Any]
    taught: Sequence[StoredCourse]  # the courses that the question may reach

    @classmethod
    def by(cls, request: Request, opened: OpenCourse, form: type[forms.Form]) -> "Asked":
        given = parameters.given(form, request)
        return cls(opened, given, courses_reached(request, repr(given)))

    def kept(self, name: Hashable, make: Callable[[], T], *, copies: int = 0) -> T:
        key = *self._narrowing, (name, repr(self.settings))
        return self.opened.kept(key, make, copies=copies)

    @cached_property
    def course(self) -> Course:
        """One for all pages with these filters."""
        if not self._narrowing:
            return self.opened.course
        counts_anew = self.taught or self.given.keys() & {"since", "until", "include_inactive"}
        return self.opened.kept(self._narrowing, self._filtered, copies=3 if counts_anew else 1)

    @property
    def mark(self) -> str | None:
        return self.given.get("mark") or self.opened.exam

    @property
    def target(self) -> str:
        if target := self.given.get("target") or self.opened.usual_target:
            return str(target)
        raise UnaskedError(_("Choose the column that you want to explain."))

    @property
    def settings(self) -> dict[str, Any]:
        """The parameters that are not filters."""
        return {k: v for k, v in self.given.items() if k not in parameters.Filters.base_fields}

    def other(self) -> OpenCourse:
        if self.given.get("against") not in [course.id for course in self.taught]:
            raise UnaskedError(_("Choose another of your courses."))
        return OpenCourse.of(self.given["against"])

    def other_course(self) -> Course:
        """The same students are chosen, but dates mean nothing in another term."""
        return self._with_students(self.other().among(self.taught))

    @cached_property
    def _narrowing(self) -> tuple[Hashable, ...]:
        filters = {k: v for k, v in self.given.items() if k in parameters.Filters.base_fields}
        return ((repr(filters), versions_of(self.taught)),) if filters or self.taught else ()

    def _filtered(self) -> Course:
        course = self.opened.among(self.taught) if self.taught else self.opened.course
        if self.given.keys() & {"since", "until"}:
            course = course.period(self.given.get("since"), self.given.get("until"))
        return self._with_students(course)

    def _with_students(self, course: Course) -> Course:
        if "include_inactive" in self.given:
            course = course.counting(include_inactive=True)
        return course.where(*self.given["where"]) if "where" in self.given else course
