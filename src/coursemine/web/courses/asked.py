"""What a request asks of a course: its parameters, and the course as its filters narrow it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from django.utils.functional import cached_property

from coursemine import analyses
from coursemine.api.course import Course
from coursemine.api.result import Result
from coursemine.errors import UnaskedError
from coursemine.language import _
from coursemine.parameters import OTHER_RUN, Parameter
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.web import parameters, tutors
from coursemine.web.courses.opened import OpenCourse, courses_of, versions_of
from coursemine.web.models import TEACHER
from coursemine.web.policy import Request

T = TypeVar("T")
_FILTERS = {parameter.key for parameter in parameters.FILTERS}


def courses_reached(request: Request, question: str) -> Sequence[StoredCourse]:
    """The other courses that a question may use.

    A question that names no other course gets none, so its answer can serve every teacher.
    """
    reaches_out = any(sign in question.lower() for sign in ("'against'", "/", "enrolled"))
    return courses_of(request.reader, TEACHER) if reaches_out else ()


@dataclass(frozen=True)
class Asked:
    opened: OpenCourse
    given: dict[str, Any]
    taught: Sequence[StoredCourse]  # the courses that the question may reach

    @classmethod
    def by(cls, request: Request, opened: OpenCourse, own: Sequence[Parameter]) -> "Asked":
        given = parameters.given([*parameters.FILTERS, *own], request)
        return cls(opened, given, courses_reached(request, repr(given)))

    def for_list(self, request: Request) -> "Asked":
        """The same, for an answer that has rows of single students."""
        where = [*self.given.get("where", ()), *tutors.own_students(request.reader, self.opened)]
        return replace(self, given=self.given | {"where": where}) if where else self

    def kept(self, name: Hashable, make: Callable[[], T], *, copies: int = 0) -> T:
        key = *self._narrowing, (name, repr(self.settings))
        return self.opened.kept(key, make, copies=copies)

    @cached_property
    def course(self) -> Course:
        """The course as the filters narrow it, shared by all pages with these filters."""
        if not self._narrowing:
            return self.opened.course
        counts_anew = self.taught or self.given.keys() & {"since", "until", "include_inactive"}
        return self.opened.kept(self._narrowing, self._filtered, copies=3 if counts_anew else 1)

    def answer(self, name: str) -> Result:
        """Run the named analysis.

        What is not given comes from the course's settings, or from what suits a page.
        """
        declared = analyses.named(name).parameters
        settings = {one.key: one.page_default for one in declared if one.page_default is not None}
        settings |= self.settings
        if OTHER_RUN.key in settings:
            settings[OTHER_RUN.key] = self._other_course()
        keys = {one.key for one in declared} - settings.keys()
        if "target" in keys:
            settings["target"] = self.opened.usual_target
        result = self.course.analyse(name, **settings)
        return replace(result, show=lambda: [*result.exhibits, *result.survey()])

    @property
    def settings(self) -> dict[str, Any]:
        """The parameters that are not filters."""
        return {k: v for k, v in self.given.items() if k not in _FILTERS}

    def _other(self) -> OpenCourse:
        if self.given.get("against") not in [course.id for course in self.taught]:
            raise UnaskedError(_("Choose another of your courses."))
        return OpenCourse.of(self.given["against"])

    def _other_course(self) -> Course:
        """The run to compare with.

        The same students are chosen, but dates mean nothing in another term.
        """
        return self._with_students(self._other().among(self.taught))

    @cached_property
    def _narrowing(self) -> tuple[Hashable, ...]:
        filters = {k: v for k, v in self.given.items() if k in _FILTERS}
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
