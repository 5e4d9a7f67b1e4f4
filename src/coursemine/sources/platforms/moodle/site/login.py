"""Signing in to Moodle as a teacher: for a token, and for the pages that have no web service.

The password is sent to the given site's two login addresses, and nowhere else.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit
from zoneinfo import available_timezones

from coursemine.errors import InputError
from coursemine.language import _, later
from coursemine.sources.platforms.moodle.site.service import (
    RefusalError,
    Service,
    new_session,
    send,
)

if TYPE_CHECKING:
    import requests

_FORM, _PROFILE = "/login/index.php", "/user/edit.php"
_MOST_REDIRECTS = 5
OTHER_WAYS = later(
    "Ask Moodle's administrator for a web service token, or add the course's downloads instead."
)
_NO_SERVICE = later("This site has switched off the mobile web service, which the login needs.")
_REFUSALS = {
    "enablewsdescription": _NO_SERVICE,
    "servicenotavailable": _NO_SERVICE,
    "cannotcreatetoken": later("Moodle does not let this account make a token."),
}


class LoginError(InputError):
    """Moodle did not accept the name and password."""


class PageError(InputError):
    """Moodle did not give a page or a download."""


class Login:
    """A session at one site. Nothing that it sends goes to another."""

    def __init__(self, session: "requests.Session", url: str, user: str, password: str) -> None:
        self._session, self._url = session, url
        self._credentials = {"username": user, "password": password}
        self._settings: dict[str, str] = {}
        # Fetched first, so that what is not Moodle's own login never gets the password.
        self._form_token = self._read_form()
        self.service = Service(session, url, self._token())

    @property
    def timezone(self) -> str | None:
        """The zone of the teacher's clock, in which Moodle writes the times of downloads."""
        self.open()
        return _zone(self._settings.get("usertimezone", ""))

    @property
    def site_timezone(self) -> str | None:
        """The zone of those who chose none. Only the form of one's own profile names it."""
        with suppress(PageError):
            if found := re.search(r'<option value="99"[^>]*>[^<(]*\((.*?)\)', self.page(_PROFILE)):
                return _zone(found[1])
        return None

    def page(self, path: str, **query: object) -> str:
        return self._fetch(path, query).text

    def download(self, path: str, **query: object) -> bytes:
        """A report as CSV."""
        response = self._fetch(path, query | {"download": "csv"})
        if "csv" not in response.headers.get("Content-Type", ""):
            raise _not_given(path)
        return response.content

    def ask(self, function: str, *, group: int = 0, **arguments: object) -> Any:
        """Call a function as Moodle's own pages do. `group` is the one that they would show."""
        self.open()
        response = self._send(
            "POST",
            f"{self._url}/lib/ajax/service.php",
            params={"sesskey": self._settings["sesskey"], "group": group},
            json=[{"index": 0, "methodname": function, "args": arguments}],
        )
        try:
            return response.json()[0]["data"]
        except (ValueError, LookupError, TypeError):
            raise RefusalError(function, f"HTTP {response.status_code}") from None

    def sign_out(self) -> None:
        if key := self._settings.get("sesskey"):
            with suppress(InputError):
                self._send("POST", f"{self._url}/login/logout.php", data={"sesskey": key})

    def _read_form(self) -> str:
        response = self._followed(self._send("GET", self._url + _FORM))
        if found := re.search(r'name="logintoken"\s+value="([^"]*)"', response.text):
            return found[1]
        if response.is_redirect:
            problem = _(
                "The site's login leads to {place}. If that is Moodle's own address, give that "
                "one. If it is a single sign-on, coursemine cannot use it.",
                place=_place(response),
            )
        elif response.status_code >= 500:
            raise InputError(_("The site is down (status {status}).", status=response.status_code))
        else:
            problem = _(
                "There is no Moodle login form at {address}. Check the address. If the site has "
                "single sign-on only, coursemine cannot use it.",
                address=self._url + _FORM,
            )
        raise InputError(f"{problem} {_(OTHER_WAYS)}")

    def _token(self) -> str:
        # That is the name of the one service that every teacher may use.
        form = self._credentials | {"service": "moodle_mobile_app"}
        response = self._send("POST", f"{self._url}/login/token.php", data=form)
        try:
            answer = dict(json.loads(response.content))
        except (ValueError, TypeError):
            answer = {"errorcode": f"HTTP {response.status_code}"}
        if isinstance(token := answer.get("token"), str):
            return token
        code = str(answer.get("errorcode"))
        if code == "invalidlogin":
            problem = _(
                "Moodle did not accept this name and password, or the account is locked. If you "
                "sign in through your institution's own page (single sign-on), no password works "
                "here."
            )
            raise LoginError(f"{problem} {_(OTHER_WAYS)}")
        if code in _REFUSALS:
            raise InputError(f"{_(_REFUSALS[code])} {_(OTHER_WAYS)}")
        problem = _(
            "Moodle refused the login ({code}). Sign in there with your browser to see why.",
            code=code[:50],
        )
        raise InputError(problem)

    def open(self) -> None:
        """Sign in through the form, once."""
        if self._settings:
            return
        form = self._credentials | {"logintoken": self._form_token}
        self._followed(self._send("POST", self._url + _FORM, data=form))
        # The language holds for this session only. In others, the zone's name is translated.
        response = self._send("GET", f"{self._url}/user/preferences.php", params={"lang": "en"})
        if response.status_code != 200:
            problem = _(
                "Moodle asks for another step after the password, such as a second factor or a "
                "policy to accept, so the log cannot be fetched. Add the course's "
                "downloads instead."
            )
            raise InputError(problem)
        found = re.findall(r'"(sesskey|usertimezone)":"([^"]*)"', response.text)
        self._settings = {"sesskey": ""} | {name: text.replace("\\/", "/") for name, text in found}

    def _fetch(self, path: str, query: dict[str, object]) -> "requests.Response":
        self.open()
        response = self._send("GET", self._url + path, params=query)
        if response.status_code != 200:
            raise _not_given(path)
        return response

    def _followed(self, response: "requests.Response") -> "requests.Response":
        """Follow redirects within the site, and never with the form that was sent."""
        for _step in range(_MOST_REDIRECTS):
            if not (response.is_redirect and _target(response).startswith(f"{self._url}/")):
                break
            response = self._send("GET", _target(response))
        return response

    def _send(self, method: str, address: str, **sent: Any) -> "requests.Response":
        return send(self._session, method, address, urlsplit(address).path, **sent)


@contextmanager
def signed_in(url: str, user: str, password: str) -> Iterator[Login]:
    with new_session() as session:
        # Without https the site is on this machine, and a proxy could read the password.
        session.trust_env = url.startswith("https:")
        login = Login(session, url, user, password)
        try:
            yield login
        finally:
            login.sign_out()


def _zone(shown: str) -> str | None:
    zone = shown.replace(" ", "_")
    return zone if zone in available_timezones() else None


def _target(response: "requests.Response") -> str:
    return urljoin(response.url, response.headers["Location"])


def _place(response: "requests.Response") -> str:
    parts = urlsplit(_target(response))
    return f"{parts.scheme}://{parts.netloc}"


def _not_given(path: str) -> PageError:
    return PageError(_("Moodle did not give the page {path}", path=path))
