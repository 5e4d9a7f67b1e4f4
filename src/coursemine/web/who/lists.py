"""Lists of single students on a teacher's pages: their names, mails and small charts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

from coursemine.analyses.students import short
from coursemine.api.naming import with_names
from coursemine.api.result import Result
from coursemine.language import _
from coursemine.render import formats
from coursemine.web.courses.opened import OpenCourse
from coursemine.web.policy import Request
from coursemine.web.who import names

# No sign that could start another address, or another header of the mail.
_ADDRESS = re.compile(r"[\w.+'%=-]+@[\w.-]+")
_LONGEST_LINK = 1900  # some mail programs cut off a longer one


def named(request: Request, opened: OpenCourse, result: Result, title: str) -> Result:
    """The result with the teacher's names, if they have brought any."""
    population = result.population
    found = names.shown(request.reader, opened, f"{title}: {population.description}", population.n)
    return result if found is None else with_names(result, found)


@dataclass(frozen=True)
class Person:
    label: str
    name: str | None = None
    email: str | None = None


class Listing:
    """What the templates need of the students in some rows. Names are looked up on first use."""

    def __init__(
        self, request: Request, opened: OpenCourse, question: str, students: Sequence[str]
    ) -> None:
        self._request, self._opened = request, opened
        self._question, self._students = question, students

    @cached_property
    def _known(self) -> dict[str, tuple[str | None, str | None]]:
        found = names.shown(self._request.reader, self._opened, self._question, len(self._students))
        return {} if found is None else {key: (name, email) for key, name, email in found.rows()}

    def person(self, student: str) -> Person:
        name, email = self._known.get(student, (None, None))
        has_letters = name and any(map(str.isalpha, name))
        label = name if name and has_letters else _("Student {code}", code=name or short(student))
        is_name = has_letters and name != email
        return Person(label, name if is_name else None, email if _is_address(email) else None)

    def addresses(self, rows: Sequence[dict[str, Any]]) -> list[str]:
        found = (self.person(row["student"]).email for row in rows)
        return list(dict.fromkeys(filter(None, found)))

    def mail_to(self, row: dict[str, Any]) -> str | None:
        """A link that opens a draft in the teacher's own mail program."""
        person = self.person(row["student"])
        if not person.email:
            return None
        greeting = _("Hello {name},", name=person.name) if person.name else _("Hello,")
        work = formats.names(row["missed_work"][-3:])
        catching_up = work and _("If you would like to catch up on {work}, I can help.", work=work)
        return self._mail(quote(person.email, safe="@"), greeting, catching_up)

    def mail_to_all(self, rows: Sequence[dict[str, Any]]) -> str | None:
        """The same for several, in blind copy, so that none learns who else is on the list."""
        addresses = self.addresses(rows)
        link = self._mail("", _("Hello,"), "", bcc=",".join(addresses))
        return link if len(addresses) > 1 and len(link) <= _LONGEST_LINK else None

    def _mail(self, to: str, greeting: str, more: str, **fields: str) -> str:
        course = " ".join(self._opened.stored.name.split())
        asking = _(
            "I wanted to ask how you are getting on with {course}. If anything is in the way, or "
            "something is unclear, just reply to this mail and we will find a way together.",
            course=course,
        )
        body = "\r\n\r\n".join(filter(None, [greeting, asking, more, _("Best wishes,")]))
        fields |= {"subject": _("How is {course} going?", course=course), "body": body}
        return f"mailto:{to}?{urlencode(fields, safe='@,', quote_via=quote)}"


def _is_address(text: str | None) -> bool:
    return bool(text and _ADDRESS.fullmatch(text))
