"""Calls to Moodle's REST web services."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from coursemine.errors import InputError
from coursemine.language import _
from coursemine.version import VERSION

if TYPE_CHECKING:
    import requests

ENDPOINT = "/webservice/rest/server.php"
CONNECT_SECONDS, ANSWER_SECONDS = 15, 300
PAUSE_SECONDS = 1.0
_ABOUT_THE_SITE = ("invalidtoken", "sitemaintenance", "dbconnectionfailed", "dmlreadexception")


class RefusalError(InputError):
    """Moodle answered that this one call is not allowed or not possible."""

    def __init__(self, function: str, code: str) -> None:
        self.code = code
        super().__init__(_("Moodle refused {function} ({code}).", function=function, code=code))


class BrokenAnswerError(InputError):
    """One call ended in an error page, as when PHP runs out of time or memory."""

    def __init__(self, problem: str, function: str, status: int) -> None:
        self.call = f"{function}: HTTP {status}"
        super().__init__(problem)


class Service:
    def __init__(self, session: "requests.Session", url: str, token: str) -> None:
        self._session, self._token = session, token
        self._url = url.rstrip("/").removesuffix(ENDPOINT) + ENDPOINT
        info = self.call("core_webservice_get_site_info")
        self.user: int = info["userid"]
        self.functions = {function["name"] for function in info["functions"]}

    def call(self, function: str, **parameters: object) -> Any:
        # In the body, the token stays out of the web server's log.
        form = {"wstoken": self._token, "wsfunction": function, "moodlewsrestformat": "json"}
        response = self._post(form | dict(_fields(parameters)))
        if not 200 <= response.status_code < 300:
            problem = _(
                "The site answered with status {status}. Check that it is up, that the address is "
                "exactly that of Moodle's front page, and that web services are enabled.",
                status=response.status_code,
            )
            raise BrokenAnswerError(problem, function, response.status_code)
        try:
            answer = json.loads(response.content)
        except ValueError:
            problem = _(
                "The site's answer is not JSON. Give the address of Moodle's front page, and have "
                "its administrator enable web services and the REST protocol."
            )
            raise BrokenAnswerError(problem, function, response.status_code) from None
        code = answer.get("errorcode") if isinstance(answer, dict) else None
        if code in _ABOUT_THE_SITE:
            problem = _(
                "Moodle turned the request down ({code}). Check that the site is up and that the "
                "token is still valid.",
                code=code,
            )
            raise InputError(problem)
        if code:
            raise RefusalError(function, code)
        return answer

    def _post(self, form: dict[str, str]) -> "requests.Response":
        """Post a form. Follows no redirect, which could hand the token to another server."""
        timeout = CONNECT_SECONDS, ANSWER_SECONDS
        try:
            return self._session.post(self._url, form, timeout=timeout, allow_redirects=False)
        except (OSError, ValueError) as error:
            raise unreachable(error, self._url) from None


@contextmanager
def connected(url: str, token: str) -> Iterator[Service]:
    with new_session() as session:
        yield Service(session, url, token)


def new_session() -> "requests.Session":
    """A session that names itself, and tries again after a pause while the site is too busy."""
    import requests
    from urllib3 import Retry

    from coursemine.trust import SystemTrust

    retries = Retry(
        total=3,
        connect=0,
        read=0,
        other=0,
        allowed_methods=None,  # every call only reads
        status_forcelist=(429, 503),
        backoff_factor=PAUSE_SECONDS,
        respect_retry_after_header=False,  # it may ask for hours
        raise_on_status=False,
    )
    session = requests.Session()
    for scheme in ("https://", "http://"):
        session.mount(scheme, SystemTrust(max_retries=retries))
    session.headers["User-Agent"] = f"coursemine/{VERSION}"
    # Otherwise a .netrc file's password would be sent along.
    session.auth = lambda request: request
    return session


def unreachable(error: Exception, url: str) -> InputError:
    from coursemine.trust import certificate_problem, first_cause

    problem = certificate_problem(error, urlsplit(url).netloc) or _(
        "The site could not be reached: {cause}. Check the address.", cause=first_cause(error)
    )
    return InputError(problem)


def _fields(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Lists and mappings as PHP reads them from a form: `options[0][name]`."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(inner, f"{name}[{key}]" if name else str(key))
    else:
        yield name, str(value)
