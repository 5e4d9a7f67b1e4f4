"""Who may use each route, written down apart from the policy so that the two check each other.

A new route fails the walk until it has a line here: an address to try, and the people (of
`site.PEOPLE`) who get in. `{java}` is the id of the course in which they have their roles.
"""

from tests.web.site import PEOPLE

EVERYONE = set(PEOPLE)
SIGNED_IN = EVERYONE - {"stranger"}
TEACHERS = {"teacher", "colleague"}
TEACHER, ADMINISTRATOR = {"teacher"}, {"administrator"}


def with_data(name, address, people, query=""):
    return {
        name: (f"{address}{query}", people),
        f"{name}-download": (f"{address}download/all.csv{query}", people),
        f"{name}-api": (f"/api/v1{address[:-1]}{query}", people),
    }


ROUTES = {
    "sign-in": ("/sign-in/", EVERYONE),
    "enter": ("/enter/wrong/", EVERYONE),
    "invitation": ("/invitation/1/wrong/", EVERYONE),
    "language": ("/language/", EVERYONE),
    "health": ("/health", EVERYONE),
    "openapi": ("/api/v1/openapi.json", EVERYONE),
    "start": ("/", SIGNED_IN),
    "sign-out": ("/sign-out/", SIGNED_IN),
    "account": ("/account/", SIGNED_IN),
    "saved": ("/saved/", SIGNED_IN),
    "help": ("/help/", SIGNED_IN),
    "courses-api": ("/api/v1/courses", SIGNED_IN),
    "upload": ("/upload/", TEACHERS),
    "moodle-login": ("/moodle/", set()),  # a shared server never asks for the password
    "quit": ("/quit/", set()),  # nobody stops a shared server from a page
    "examples": ("/examples/", TEACHERS),
    "cancel": ("/cancel/", SIGNED_IN),
    "upload-status": ("/upload/none/", TEACHERS),
    "upload-cancel": ("/upload/none/cancel/", TEACHERS),
    "add-files": ("/courses/{java}/add/", TEACHER),
    "settings": ("/courses/{java}/settings/", TEACHER),
    "delete-course": ("/courses/{java}/delete/", TEACHER),
    "report": ("/courses/{java}/report.xlsx", TEACHER),
    **with_data("course", "/courses/{java}/marks/", TEACHER),
    **with_data("use", "/courses/{java}/use/usage/", {"teacher", "designer", "provider"}),
    **with_data("progress", "/courses/{java}/me/", {"student"}),
    **with_data("own-advice", "/courses/{java}/me/advice/", {"student"}, "?given=Ex1=low"),
    **with_data("question", "/question/", TEACHERS),
    **with_data("totals", "/totals/", {"provider"}),
    **with_data("institution", "/institution/", {"provider"}),
    "institution-refresh": ("/institution/refresh/", {"provider"}),
    **with_data("sql", "/manage/sql/", ADMINISTRATOR, "?query=SELECT+1"),
    "who": ("/courses/{java}/who/", TEACHER),
    "names": ("/courses/{java}/names/", TEACHER),
    "student": ("/courses/{java}/student/none/", TEACHER),
    "lti-login": ("/lti/login/", EVERYONE),
    "lti-launch": ("/lti/launch/", EVERYONE),
    "lti-keys": ("/lti/keys/", EVERYONE),
    "lti-register": ("/lti/register/wrong/", EVERYONE),
    "lti-course": ("/lti/courses/0/", SIGNED_IN),
    "lti-platforms": ("/manage/platforms/", ADMINISTRATOR),
    "sso-start": ("/sso/start/", EVERYONE),
    "sso-return": ("/sso/return/", EVERYONE),
    "sso-connect": ("/sso/connect/", SIGNED_IN),
    "sso-manage": ("/manage/sign-in/", ADMINISTRATOR),
    "who-manage": ("/manage/names/", ADMINISTRATOR),
    "sources": ("/manage/", ADMINISTRATOR),
    "stored-courses": ("/manage/courses/", ADMINISTRATOR),
    "accounts": ("/manage/accounts/", ADMINISTRATOR),
    "one-account": ("/manage/accounts/1/", ADMINISTRATOR),
}
