"""Calls to Moodle's REST web services."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from coursemine.errors import InputError
from coursemine.language import _

if TYPE_CHECKING:
    import requests

ENDPOINT = "/webservice/rest/server.php"
CONNECT_SECONDS, ANSWER_SECONDS = 15, 300
PAUSE_SECONDS = 1.0
_ABOUT_THE_SITE = ("invalidtoken", "sitemaintenance", "dbconnectionfailed", "dmlreadexception")


class SiteError(InputError):
    """The site cannot be reached or turns every call down, so no other course is tried."""


class RefusalError(InputError):
    """Moodle answered that this one call is not allowed or not possible."""

    def __init__(self, function: str, code: str) -> None:
        self.code = code
        super().__init__(_("Moodle refused {function} ({code}).", function=function, code=code))


class BrokenAnswerError(InputError):
    """One call took too long, or ended in an error page, as when PHP runs out of memory."""

    def __init__(self, problem: str, function: str, cause: str) -> None:
        self.call = f"{function}: {cause}"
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
        form |= dict(_fields(parameters))
        response = send(self._session, "POST", self._url, function, data=form)
        status = f"HTTP {response.status_code}"
        if not 200 <= response.status_code < 300:
            problem = _(
                "The site answered with status {status}. Check that it is up, that the address is "
                "exactly that of Moodle's front page, and that web services are enabled.",
                status=response.status_code,
            )
            raise BrokenAnswerError(problem, function, status)
        try:
            answer = json.loads(response.content)
        except ValueError:
            problem = _(
                "The site's answer is not JSON. Give the address of Moodle's front page, and have "
                "its administrator enable web services and the REST protocol."
            )
            raise BrokenAnswerError(problem, function, status) from None
        code = answer.get("errorcode") if isinstance(answer, dict) else None
        if code in _ABOUT_THE_SITE:
            problem = _(
                "Moodle turned the request down ({code}). Check that the site is up and that the "
                "token is still valid.",
                code=code,
            )
            raise SiteError(problem)
        if code:
            raise RefusalError(function, code)
        return answer

    def if_given(self, function: str, **parameters: object) -> dict[str, Any]:
        """The answer, or nothing if Moodle refuses it."""
        try:
            return dict(self.call(function, **parameters))
        except RefusalError:
            return {}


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
    SystemTrust(max_retries=retries).protect(session)
    return session


def send(
    session: "requests.Session", method: str, address: str, name: str, **sent: Any
) -> "requests.Response":
    """One request, called `name` in errors. A redirect could take a secret elsewhere."""
    from requests import ConnectTimeout

    from coursemine.trust import certificate_problem, first_cause

    timeout = CONNECT_SECONDS, ANSWER_SECONDS
    try:
        return session.request(method, address, timeout=timeout, allow_redirects=False, **sent)
    except (OSError, ValueError) as error:
        cause = first_cause(error)
        problem = certificate_problem(error, urlsplit(address).netloc) or _(
            "The site could not be reached: {cause}. Check the address.", cause=cause
        )
        is_slow = isinstance(cause, TimeoutError) and not isinstance(error, ConnectTimeout)
        if is_slow or isinstance(cause, ConnectionResetError):
            raise BrokenAnswerError(problem, name, str(cause)) from None
        raise SiteError(problem) from None


def is_refusal(answer: dict[str, Any]) -> bool:
    """Whether the answer is a refusal.

    Some functions refuse with an ordinary answer that holds warnings and nothing else.
    """
    return bool(answer.get("warnings")) and not any(answer[k] for k in answer.keys() - {"warnings"})


def _fields(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Lists and mappings as PHP reads them from a form: `options[0][name]`."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(inner, f"{name}[{key}]" if name else str(key))
    else:
        yield name, str(value)
