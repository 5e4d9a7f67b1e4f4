"""Requests to other servers: to named addresses only, and limited in time and size."""

import time
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import HTTPError

from coursemine.errors import CoursemineError, SettingError
from coursemine.language import _
from coursemine.trust import SystemTrust, certificate_problem
from coursemine.version import VERSION
from coursemine.web.config import is_loopback

SECONDS = 10.0
MOST_BYTES = 64 << 20


class RemoteError(CoursemineError):
    """A request failed. The message never quotes the answer, which may name people."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Guard(SystemTrust):
    """A transport that reaches only the servers of the given addresses, and follows no redirect."""

    def __init__(self, addresses: Iterable[str]) -> None:
        super().__init__()
        self._origins = set(map(origin, addresses))

    def protect(self, session: requests.Session) -> None:
        """Make this the session's only transport."""
        session.adapters.clear()
        session.mount("", self)
        session.headers["User-Agent"] = f"coursemine/{VERSION}"
        # Otherwise a .netrc file's password would replace the token.
        session.auth = lambda request: request

    def check(self, address: object) -> str:
        """The address's origin. Raises unless that is one of the allowed."""
        if (server := origin(address)) not in self._origins:
            raise RemoteError(
                _("{server} is not among the addresses that are registered.", server=server)
            )
        return server

    def send(self, request: Any, *args: Any, **options: Any) -> requests.Response:
        server = self.check(request.url)
        options |= {"timeout": SECONDS, "stream": True}
        try:
            with super().send(request, *args, **options) as response:
                # Refused here, because the session would read a redirect's body without any limit.
                if response.status_code >= 300:
                    problem = _(
                        "{server} refused the request (status {status}).",
                        server=server,
                        status=response.status_code,
                    )
                    raise RemoteError(problem, response.status_code)
                response._content = _body(response.raw)
        except (OSError, HTTPError) as error:
            raise RemoteError(
                certificate_problem(error, server)
                or _("{server} cannot be reached, or did not answer in time.", server=server)
            ) from None
        return response


class Outgoing(requests.Session):
    """A session behind a `Guard`."""

    def __init__(self, addresses: Iterable[str]) -> None:
        super().__init__()
        self.guard = Guard(addresses)
        self.guard.protect(self)

    def json(self, method: str, address: str, **options: Any) -> dict[str, Any]:
        """The JSON object that the address answers with."""
        try:
            found = self.request(method, address, **options).json()
        except ValueError:
            found = None
        if not isinstance(found, dict):
            raise not_understood(address)
        return found


def origin(address: object) -> str:
    """The scheme, host and port of an address. Refuses plain http, except to this machine."""
    try:
        parts = urlsplit(address if isinstance(address, str) else "")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise _not_an_address(address) from None
    safe = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(host))
    # Libraries disagree on where the host is in an address with these signs.
    if not (host and safe) or any(sign in parts.netloc for sign in "@\\ "):
        raise _not_an_address(address)
    usual = port in (None, 443 if parts.scheme == "https" else 80)
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{'' if usual else f':{port}'}"


def not_understood(address: str) -> RemoteError:
    return RemoteError(_("The answer of {server} was not understood.", server=origin(address)))


def _not_an_address(address: object) -> SettingError:
    return SettingError(
        _("“{text}” is not a full address that starts with https://.", text=str(address)[:200])
    )


def _body(raw: Any) -> bytes:
    """Read a body against a deadline. The time-out alone allows a byte at a time for ever."""
    deadline, body = time.monotonic() + SECONDS, bytearray()
    while block := raw.read1(1 << 16, decode_content=True):
        body += block
        if len(body) > MOST_BYTES or time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)
