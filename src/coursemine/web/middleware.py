"""What every request passes: its language, the policy, and the headers of its answer."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import translation
from django_htmx.http import HttpResponseClientRefresh

from coursemine.errors import CoursemineError, WarehouseError
from coursemine.language import LANGUAGES, _, translated
from coursemine.parameters import spelled_for
from coursemine.web import accounts, pages
from coursemine.web.config import current
from coursemine.web.models import Account
from coursemine.web.policy import Reader, Request

Handler = Callable[[HttpRequest], HttpResponse]

CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def headers(handle: Handler) -> Handler:
    def with_headers(request: HttpRequest) -> HttpResponse:
        response = handle(request)
        response.setdefault("Content-Security-Policy", CONTENT_POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response

    return with_headers


def speaking(handle: Handler) -> Handler:
    """Middleware that answers in the request's language.

    Django's own messages, such as those of forms, come in the same language as ours.
    """

    def in_language(request: HttpRequest) -> HttpResponse:
        wanted = translation.get_language_from_request(request)
        code = wanted if wanted in LANGUAGES else "en"
        with translation.override(code), translated(code), spelled_for("browser"):
            response = handle(request)
        response["Content-Language"] = code
        return response

    return in_language


class Gate:
    def __init__(self, handle: Handler) -> None:
        self._handle = handle

    def __call__(self, request: Request) -> HttpResponse:
        request.reader = Reader(_account(request))
        return self._handle(request)

    def process_view(
        self, request: Request, _view: object, _args: object, kwargs: dict[str, Any]
    ) -> HttpResponse | None:
        route = request.resolver_match.view_name if request.resolver_match else ""
        if not request.reader.may(route, kwargs.get("course_id")):
            return pages.forbidden(request) if request.reader.account else _to_sign_in(request)
        limit, size = current().max_upload_mb, request.META.get("CONTENT_LENGTH") or "0"
        if int(size) > limit << 20:
            return pages.problem(request, 413, _("Too large"), pages.too_large(limit))
        return None

    def process_exception(self, request: Request, error: Exception) -> HttpResponse | None:
        if not isinstance(error, CoursemineError):
            return None
        status = 503 if isinstance(error, WarehouseError) else 400
        return pages.problem(request, status, _("That did not work"), pages.told(request, error))


def _account(request: HttpRequest) -> Account | None:
    """The account behind a request, by its session or its token.

    A token opens the API and nothing else. The API only reads.
    """
    if (token := _token(request)) is not None:
        return accounts.holder_of(token)
    return request.user if isinstance(request.user, Account) else None


def _token(request: HttpRequest) -> str | None:
    scheme, _space, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if pages.is_api(request) and scheme.lower() == "bearer" else None


def _to_sign_in(request: Request) -> HttpResponse:
    if pages.is_api(request):
        token, usual = _token(request), _("Send a token: Authorization: Bearer TOKEN.")
        refusal = pages.problem(request, 401, "", accounts.why_refused(token) if token else usual)
        refusal["WWW-Authenticate"] = "Bearer"
        return refusal
    if pages.is_partial(request):
        return HttpResponseClientRefresh()
    return redirect_to_login(request.get_full_path(), reverse("sign-in"))
