"""A teacher's own Moodle login as a connection. Its password is in memory or the key ring."""

import logging
import os
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from coursemine import addresses, key_ring
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.sources.platforms.moodle.site import web
from coursemine.sources.platforms.moodle.site.login import Login, LoginError, signed_in
from coursemine.sources.platforms.moodle.site.records import title
from coursemine.warehouse.storage.connections import Connection

VARIABLE = "COURSEMINE_PASSWORD"
# The pages whose address a teacher may copy from their browser.
_PAGE = re.compile(r"/(my|login|course|mod|user|grade|report)(/.*)?$|/index\.php$")
Ask = Callable[[Connection], str]


def site_address(typed: str) -> str:
    """The address of Moodle's front page, from that of any of its usual pages."""
    typed = typed.strip()
    if not (parts := addresses.web_parts(typed if "://" in typed else f"https://{typed}")):
        problem = _("Give the address of your Moodle, such as https://moodle.example.edu.")
        raise SettingError(problem)
    if not addresses.is_safe(parts):
        raise SettingError(_("Over http, others could read your password. Use https."))
    return addresses.origin(parts) + _PAGE.sub("", parts.path).rstrip("/")


def with_passwords(chosen: Sequence[Connection], password: str | Ask | None) -> list[Connection]:
    """The connections, with the passwords of those logins that have no secret of their own.

    `password` is the password, or asks for it. One that is given or in the environment is used
    only if a single account needs one, so that it cannot reach another site. One that the key ring
    holds is not asked for.
    """
    needing = {(c.url, c.login): c for c in chosen if _needs_password(c)}
    given = password if isinstance(password, str) else os.environ.get(VARIABLE)
    known: dict[tuple[str, str | None], str] = {}
    if given and len(needing) == 1:
        known = dict.fromkeys(needing, given)
    elif callable(password):
        known = {account: _kept(one) or password(one) for account, one in needing.items()}
    return [replace(c, password=known.get((c.url, c.login), c.password)) for c in chosen]


def courses_of(url: str, user: str, password: str) -> dict[str, str]:
    """The names of the courses that this login teaches, by Moodle's id."""
    with signed_in(site_address(url), user, password) as session:
        taught = web.taught_courses(session.service)
    found = {str(course["id"]): title(course["fullname"]) for course in taught}
    if not found:
        raise SettingError(_("{user} teaches no course on this site.", user=user))
    return found


def for_key_ring(connection: Connection) -> Connection:
    """The connection, with a place in the key ring."""
    if not connection.login:
        raise SettingError(_("The key ring is for the password of a teacher's login."))
    key_ring.require()
    return replace(connection, key_ring=connection.key_ring or secrets.token_hex(4))


@contextmanager
def session_of(connection: Connection) -> Iterator[Login]:
    """A session. The key ring, if it was chosen, is left with the password that works."""
    assert connection.login
    given = connection.secret()
    kept = _kept(connection) if given or not connection.entry else connection.entry.read()
    if not (password := given or kept):
        problem = _(
            "This connection needs the Moodle password of {user}.\n"
            "Sync it by itself, and type the password or put it into {name}.",
            user=connection.login,
            name=VARIABLE,
        )
        raise SettingError(problem)
    try:
        with signed_in(site_address(connection.url), connection.login, password) as session:
            yield session
    except LoginError:
        if password == kept:  # tried again and again, it would lock the account
            connection.forget_password()
        raise
    if connection.entry and password != kept:
        try:
            connection.entry.write(password)
        except key_ring.KeyRingError as error:
            logging.getLogger("coursemine").warning(error)


def _kept(connection: Connection) -> str | None:
    with suppress(key_ring.KeyRingError):
        return connection.entry.read() if connection.entry else None
    return None


def _needs_password(connection: Connection) -> bool:
    named = connection.password or connection.secret_file or connection.secret_env
    return bool(connection.login and not (named or os.environ.get(connection.variable)))
