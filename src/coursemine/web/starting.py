"""What a browser sees before the application has loaded, and after it has stopped.

These pages need no Django and no other file, because nothing could serve that file.
"""

import base64
import hashlib
import re
import threading
from collections.abc import Iterable
from html import escape
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from coursemine.errors import CoursemineError
from coursemine.language import LANGUAGES, _, language, translated

LANGUAGE_COOKIE = "coursemine_language"

_STYLE = (
    "body{margin:0;background:#f4f6f8;color:#25303b;font:1rem/1.5 system-ui,sans-serif}"
    "main{max-width:28rem;margin:18vh auto;padding:1.5rem 2rem;border:1px solid #dde2e7;"
    "border-radius:10px;background:#fff;overflow-wrap:anywhere}h1{margin:0;font-size:1.5rem}"
)
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
NOTICE_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'",
    "Cache-Control": "no-store",
}


def notice(title: str, text: str) -> bytes:
    return (
        f'<!doctype html><html lang="{language()}"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style>"
        f"<main><h1>{escape(title)}</h1><p>{escape(text)}</p></main></html>"
    ).encode()


def what_failed(failure: BaseException) -> str:
    if isinstance(failure, CoursemineError | OSError):
        return str(failure)
    return f"{type(failure).__name__}: {failure}"


class Starting:
    """Stands in for the application while that loads, and then passes every request on to it.

    Meanwhile the owner's link gives a page that reloads itself, and other requests wait.
    """

    def __init__(self, owner_path: str) -> None:
        self._owner_path = owner_path
        self._application: WSGIApplication | None = None
        self._problem = ""
        self._settled = threading.Event()
        self.failure_seen = threading.Event()

    def hand_over(self, application: WSGIApplication) -> None:
        self._application = application
        self._settled.set()

    def fail(self, failure: BaseException) -> None:
        self._problem = what_failed(failure)
        self._settled.set()

    def __call__(self, request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        is_owner = request["PATH_INFO"] == self._owner_path
        if not is_owner:
            self._settled.wait()
        is_settled = self._settled.is_set()
        if self._application:
            return self._application(request, respond)
        with translated(_language_of(request)):
            if not is_settled:
                respond("202 Accepted", [*NOTICE_HEADERS.items(), ("Refresh", "1")])
                advice = _("This page goes on by itself. The first start takes the longest.")
                return [notice(_("coursemine is starting…"), advice)]
            respond("503 Service Unavailable", [*NOTICE_HEADERS.items()])
            page = notice(_("coursemine could not start"), self._problem if is_owner else "")
        if is_owner:
            self.failure_seen.set()
        return [page]


def _language_of(request: WSGIEnvironment) -> str:
    chosen = re.findall(rf"\b{LANGUAGE_COOKIE}=(\w+)", request.get("HTTP_COOKIE", ""))
    accepted = re.findall(r"(?:^|,)\s*([a-z]+)", request.get("HTTP_ACCEPT_LANGUAGE", ""))
    return next((code for code in chosen + accepted if code in LANGUAGES), "en")
