"""Requests to other servers: to named addresses only, and limited in time and size."""

import time
from collections.abc import Iterable
from typing import Any

import requests
from urllib3.exceptions import HTTPError

from coursemine.addresses import is_safe, web_parts
from coursemine.addresses import origin as origin_of
from coursemine.errors import CoursemineError, SettingError
from coursemine.language import _
from coursemine.trust import SystemTrust, certificate_problem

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
    parts = web_parts(address) if isinstance(address, str) else None
    if not (parts and is_safe(parts)):
        raise SettingError(
            _("“{text}” is not a full address that starts with https://.", text=str(address)[:200])
        )
    return origin_of(parts)


def not_understood(address: str) -> RemoteError:
    return RemoteError(_("The answer of {server} was not understood.", server=origin(address)))


def _body(raw: Any) -> bytes:
    """Read a body against a deadline. The time-out alone allows a byte at a time for ever."""
    deadline, body = time.monotonic() + SECONDS, bytearray()
    while block := raw.read1(1 << 16, decode_content=True):
        body += block
        if len(body) > MOST_BYTES or time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)
