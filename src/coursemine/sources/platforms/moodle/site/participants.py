"""The people of a course whom Moodle's web services show to one account.

With separate groups, a non-editing teacher is shown their own groups only.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import polars as pl

from coursemine.errors import InputError
from coursemine.language import _
from coursemine.sources.platforms.moodle.site.records import table, title
from coursemine.sources.platforms.moodle.site.service import RefusalError, Service

_ONLY_ACTIVE = [{"name": "onlyactive", "value": 1}, {"name": "userfields", "value": "id,roles"}]


class Participants:
    def __init__(self, service: Service, course: dict[str, Any]) -> None:
        self._service, self._id = service, course["id"]
        self.users = {user["id"]: user for user in _enrolled(service, self._id)}
        self._roles = {
            user: {role["shortname"] for role in told.get("roles", [])}
            for user, told in self.users.items()
        }
        self.students = {user for user, roles in self._roles.items() if "student" in roles}
        self.is_taught = bool(self._roles.get(service.user, set()) - {"student"})
        # Pairs of a user and a group, with the group's name.
        self.memberships = {
            (user, group["id"]): title(group["name"])
            for user, told in self.users.items()
            for group in told.get("groups", [])
        }
        own = {g: name for (user, g), name in self.memberships.items() if user == service.user}
        fellows = {user for user, group in self.memberships if group in own}
        is_part = fellows == self.users.keys() and len(fellows) < course.get("enrolledusercount", 0)
        # By their ids, the groups to which the account is limited. Empty if it is shown everyone.
        self.own_groups = own if is_part else {}

    @property
    def views(self) -> list[int]:
        """The groups to ask Moodle for, one after the other. 0 stands for everyone."""
        return list(self.own_groups) or [0]

    @property
    def is_editor(self) -> bool:
        return self._listed_as_active is not None

    @cached_property
    def _listed_as_active(self) -> set[int] | None:
        """Moodle lists them only to an editing teacher."""
        with suppress(RefusalError):
            return {user["id"] for user in _enrolled(self._service, self._id, options=_ONLY_ACTIVE)}
        return None

    @cached_property
    def active(self) -> set[int]:
        """Those whose enrolment is neither suspended nor over."""
        if self._listed_as_active is not None:
            return self._listed_as_active
        function = "core_grades_get_gradable_users"
        if function not in self._service.functions:
            problem = _(
                "A non-editing teacher needs {function}, which this site does not offer. Add the "
                "course's downloads instead",
                function=function,
            )
            raise InputError(problem)
        answers = (
            self._service.call(function, courseid=self._id, groupid=group, onlyactive=1)
            for group in self.views
        )
        return {user["id"] for answer in answers for user in answer["users"]} & self.users.keys()

    def tables(self, authors: set[int], contacts: set[int]) -> dict[str, pl.DataFrame]:
        """`authors` wrote in the forums, and `contacts` are the teachers on the course's page.

        Authors who are not listed come without a name, so that their replies still count.
        """
        others = sorted(authors - self.users.keys())
        roles = [(user, user in self.students) for user, held in self._roles.items() if held]
        groups = ((user, name, group) for (user, group), name in self.memberships.items())
        return {
            "users": _users([*self.users.values(), *({"id": user} for user in others)]),
            "roles": table("roles", roles + [(user, False) for user in others if user in contacts]),
            "enrolments": table("enrolments", ((u, u in self.active, None) for u in self.users)),
            "groups": table("groups", groups),
        }


def members(service: Service, course: int) -> pl.DataFrame:
    return _users(_enrolled(service, course))


def _users(users: Sequence[dict[str, Any]]) -> pl.DataFrame:
    return table("users", map(_user_row, users))


def _enrolled(service: Service, course: int, **options: object) -> list[dict[str, Any]]:
    return list(service.call("core_enrol_get_enrolled_users", courseid=course, **options))


def _user_row(user: dict[str, Any]) -> Sequence[Any]:
    name = f"{user['firstname']} {user['lastname']}" if "lastname" in user else None
    known = (user.get(key) for key in ("email", "username", "idnumber"))
    return user["id"], name or user.get("fullname"), *known, False
