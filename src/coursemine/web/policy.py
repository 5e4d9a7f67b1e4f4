"""Who may do what. Pages, downloads and the API all pass `ROUTES`; a route not in it is closed."""

from collections.abc import Callable, Iterable

from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone
from django.utils.functional import cached_property

from coursemine.web.config import current
from coursemine.web.lti.models import Grant
from coursemine.web.models import DESIGNER, PROVIDER, STUDENT, TEACHER, TUTOR, Account, Role


class Reader:
    """Whoever is asking, with their roles."""

    def __init__(self, account: Account | None) -> None:
        self.account = account

    @cached_property
    def roles(self) -> list[Role]:
        """The current roles. One from a learning platform ends when its grant does."""
        valid = Q(grants=None) | Q(grants__until__gt=timezone.now())
        return list(Role.objects.filter(valid, account=self.account)) if self.account else []

    def has(self, name: str, course_id: int | None) -> bool:
        return course_id is not None and any(
            role.counts_as(name) and role.course_id in (course_id, None) for role in self.roles
        )

    def has_anywhere(self, name: str) -> bool:
        return any(role.counts_as(name) for role in self.roles)

    def student_keys(self, course_id: int) -> list[str]:
        own = (role for role in self.roles if (role.name, role.course_id) == (STUDENT, course_id))
        return [key for role in own for key in role.student_keys.split()]

    def may(self, route: str, course_id: int | None = None) -> bool:
        return ROUTES.get(route, nobody)(self, course_id)

    @property
    def signed_in(self) -> Account:
        assert self.account, "this route must not be open to anyone"
        return self.account


class Request(HttpRequest):
    """A request that has passed the gate."""

    reader: Reader


# The second argument is the `course_id` of the route's address, if it has one.
Rule = Callable[[Reader, int | None], bool]


def nobody(_reader: Reader, _course: int | None) -> bool:
    return False


def anyone(_reader: Reader, _course: int | None) -> bool:
    return True


def signed_in(reader: Reader, _course: int | None) -> bool:
    return reader.account is not None


def administrator(reader: Reader, _course: int | None) -> bool:
    return bool(reader.account and reader.account.is_superuser)


def manages_accounts(reader: Reader, course: int | None) -> bool:
    return administrator(reader, course) and current().accounts


def teaches(reader: Reader, course: int | None) -> bool:
    return reader.has(TEACHER, course)


def edits(reader: Reader, course: int | None) -> bool:
    """Whether they may change the course, which a tutor may not."""
    return any(role.name == TEACHER and role.course_id in (course, None) for role in reader.roles)


def teaches_any(reader: Reader, _course: int | None) -> bool:
    return reader.has_anywhere(TEACHER)


def uploads(reader: Reader, course: int | None) -> bool:
    return teaches_any(reader, course) or bool(reader.account and reader.account.may_upload)


def follows_upload(reader: Reader, course: int | None) -> bool:
    """Whether they may follow an upload, as may a teacher whose launched course has no data yet."""
    invited = Grant.objects.filter(account=reader.account, until__gt=timezone.now())
    return uploads(reader, course) or invited.filter(name__in=(TEACHER, TUTOR)).exists()


def is_own_course(reader: Reader, course: int | None) -> bool:
    """Whether the platform may be asked for the course's names on the reader's behalf.

    On a shared server, a role in every course does not make a course one's own.
    """
    own = any(role.counts_as(TEACHER) and role.course_id == course for role in reader.roles)
    return own or not current().accounts


def on_shared_server(_reader: Reader, _course: int | None) -> bool:
    return current().accounts


def owns_the_server(reader: Reader, course: int | None) -> bool:
    return signed_in(reader, course) and not current().accounts


def sees_use(reader: Reader, course: int | None) -> bool:
    """Whether they may see use: without marks, without filters, and with small counts hidden."""
    return any(reader.has(role, course) for role in (TEACHER, DESIGNER, PROVIDER))


def provides(reader: Reader, _course: int | None) -> bool:
    return reader.has_anywhere(PROVIDER)


def studies(reader: Reader, course: int | None) -> bool:
    return course is not None and bool(reader.student_keys(course))


def _all(rule: Rule, *routes: str) -> dict[str, Rule]:
    return dict.fromkeys(routes, rule)


def _with_data(*pages: str) -> Iterable[str]:
    """The routes of these pages with those of their downloads and API, which share their rule."""
    return (f"{page}{form}" for page in pages for form in ("", "-download", "-api"))


ROUTES: dict[str, Rule] = {
    **_all(anyone, "sign-in", "enter", "invitation", "language", "health", "openapi"),
    **_all(signed_in, "start", "sign-out", "account", "help", "saved", "courses-api"),
    **_all(signed_in, "cancel"),
    **_all(owns_the_server, "quit", "moodle-login"),
    **_all(uploads, "upload", "examples"),
    **_all(follows_upload, "upload-status", "upload-cancel"),
    **_all(teaches, *_with_data("course"), "report", "settings"),
    **_all(edits, "add-files", "delete-course"),
    **_all(teaches, "student"),
    **_all(teaches_any, *_with_data("question")),
    **_all(sees_use, *_with_data("use")),
    **_all(provides, *_with_data("totals")),
    **_all(provides, *_with_data("institution"), "institution-refresh"),
    **_all(studies, *_with_data("progress", "own-advice")),
    **_all(administrator, "sources", "stored-courses", *_with_data("sql")),
    **_all(on_shared_server, "lti-login", "lti-launch", "lti-keys", "lti-register"),
    **_all(on_shared_server, "sso-start", "sso-return"),
    **_all(signed_in, "lti-course", "sso-connect"),
    **_all(teaches, "who", "names"),
    **_all(manages_accounts, "lti-platforms", "sso-manage", "who-manage"),
    **_all(manages_accounts, "accounts", "one-account"),
}
