"""What a launch says about the course and the person, and which of it can be believed."""

import re
from collections.abc import Mapping
from typing import Any

from coursemine.web.lti.models import CANVAS, MOODLE
from coursemine.web.models import DESIGNER, STUDENT, TEACHER, TUTOR

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
ROSTER_CLAIM = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
ROSTER_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
CANVAS_FIELDS = {"canvas_user_id": "$Canvas.user.id"}

_MEMBERSHIP = "http://purl.imsglobal.org/vocab/lis/v2/membership#"
_ROLES = {"Instructor": TEACHER, "ContentDeveloper": DESIGNER, "Learner": STUDENT}
_ASSISTANT = "http://purl.imsglobal.org/vocab/lis/v2/membership/Instructor#TeachingAssistant"
SITE_ADMINISTRATOR = "http://purl.imsglobal.org/vocab/lis/v2/system/person#Administrator"
_TEST_USER = "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"
_CANVAS_ROSTER = re.compile(r"/api/lti/courses/(\d+)/names_and_roles$")

Claims = Mapping[str, Any]


def roles_of(given: object) -> set[str]:
    """Our names for the given roles in the course. Roles at the institution do not count."""
    if not isinstance(given, list) or _TEST_USER in given:
        return set()
    found = {_ROLES.get(str(role).removeprefix(_MEMBERSHIP)) for role in given}
    if _ASSISTANT in given:
        found = found - {TEACHER} | {TUTOR}
    return {role for role in found if role}


def text(claims: Claims, claim: str, field: str) -> str:
    group = claims.get(claim)
    value = group.get(field) if isinstance(group, dict) else None
    return str(value).strip() if isinstance(value, str | int) else ""


def roster_url(claims: Claims) -> str:
    return text(claims, ROSTER_CLAIM, "context_memberships_url")


def course_id(kind: str, claims: Claims) -> str | None:
    """The platform's course id. Never from a custom parameter, which a teacher can set."""
    if kind == MOODLE:
        return text(claims, f"{CLAIM}context", "id")
    found = _CANVAS_ROSTER.search(roster_url(claims)) if kind == CANVAS else None
    return found[1] if found else None


def identities(kind: str, claims: Claims) -> list[tuple[str, str]]:
    """Pairs of a kind of alias and its text, the most trusted first."""
    email = claims.get("email") if claims.get("email_verified") is not False else None
    number = text(claims, f"{CLAIM}lis", "person_sourcedid")
    if kind == MOODLE:  # where students may change their own ID number
        found = [("id", claims["sub"]), ("email", email)]
    elif kind == CANVAS:
        user = text(claims, f"{CLAIM}custom", "canvas_user_id")
        found = [("number", number), ("id", user if user.isdecimal() else None), ("email", email)]
    else:
        found = [("number", number), ("email", email)]
    return [(alias, value) for alias, value in found if isinstance(value, str) and value.strip()]
