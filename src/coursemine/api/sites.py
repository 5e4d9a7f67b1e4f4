"""Connections to Moodle: registering one, and bringing the warehouse up to date from it."""

import ipaddress
import logging
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import CoursemineError, SettingError, WarehouseError
from coursemine.language import _
from coursemine.sources.platforms.moodle_site import records, server, service, web
from coursemine.sources.platforms.moodle_site.database import Database, Progress
from coursemine.sources.platforms.moodle_site.log_table import Bookmark
from coursemine.sources.platforms.moodle_site.snapshot import snapshot
from coursemine.warehouse import retention
from coursemine.warehouse.catalogue import Catalogue
from coursemine.warehouse.connections import Connection, SyncStatus
from coursemine.warehouse.store import Change, Store
from coursemine.warehouse.syncing import Arrival, Sync

log = logging.getLogger("coursemine")

_SECRET_OPTIONS = ("password", "wstoken", "token")


def is_database(connection: Connection) -> bool:
    return urlsplit(connection.url).scheme in server.SCHEMES


def split_secret(url: str, *, allow_http: bool) -> tuple[str, str | None]:
    """The address without its password or token, and that secret. No message repeats either."""
    try:
        parts = urlsplit(re.sub(r"^(\w+)\+\w+:", r"\1:", url.strip()))  # as in mysql+pymysql://
        parts.port  # noqa: B018 (a port that is no number raises here)
    except ValueError:
        parts = urlsplit("")
    # A password with "/", "?" or "#" in it moves the "@" out of its place.
    broken = "@" in parts.path + parts.fragment + parts.query.partition("=")[0]
    if broken or parts.scheme not in (*server.SCHEMES, "https", "http"):
        raise _bad_address()
    if parts.scheme == "http" and not allow_http and not _is_local(parts.hostname or ""):
        raise _plain_http()
    options = dict(parse_qsl(parts.query))
    secrets = [options.pop(name, None) for name in _SECRET_OPTIONS]
    login, at, place = parts.netloc.rpartition("@")
    query = f"?{urlencode(options)}" if options and parts.scheme in server.SCHEMES else ""
    address = f"{parts.scheme}://{login.partition(':')[0]}{at}{place}{parts.path}{query}"
    return address, next(filter(None, [unquote(parts.password or ""), *secrets]), None)


def try_out(connection: Connection) -> None:
    if is_database(connection):
        with server.connected(connection.url, connection.secret(), connection.prefix) as link:
            database = Database(link)
            if not connection.timezone:
                database.timezone()
    else:
        with service.connected(connection.url, _token(connection)) as link_to_site:
            web.require_functions(link_to_site)


def status(catalogue: Catalogue, connection: Connection) -> SyncStatus:
    kind = "database" if is_database(connection) else "web services"
    known = {"connection": connection.name, "source": connection.source, "kind": kind}
    return SyncStatus(**catalogue.get("sync status", connection.name, {}) | known)


def sync(store: Store, connection: Connection) -> SyncStatus:
    """One transaction. A failure changes no course, and is told in the status."""
    with store.catalogue() as view:
        attempt = replace(status(view, connection), last_attempt=_now(), changed=0)
    started = time.monotonic()
    try:
        pseudonyms = store.pseudonyms(connection.source)
        with store.change() as change:
            read = _from_database if is_database(connection) else _from_web
            courses, changed = read(change, connection, pseudonyms)
            retention.enforce_daily(change)
            seconds = round(time.monotonic() - started, 1)
            done = replace(attempt, last_success=_now(), error=None, seconds=seconds)
            done = replace(done, courses=courses, changed=changed)
            change.catalogue.set("sync status", connection.name, asdict(done))
        return done
    except CoursemineError as error:
        failed = replace(attempt, error=_without_secret(str(error), connection))
    with suppress(WarehouseError), store.change() as change:  # the disk may be full
        change.catalogue.set("sync status", connection.name, asdict(failed))
    return failed


def _from_database(
    change: Change, connection: Connection, pseudonyms: Pseudonyms
) -> tuple[int, int]:
    saved = change.catalogue.get("sync progress", connection.name)
    run = Sync(change, connection.source, reads_log=True, is_first=saved is None)
    progress = Progress(Bookmark(**saved["log"])) if saved else Progress()
    progress.dropped = dropped = set()
    for lms_id, (fingerprint, revision) in saved["courses"].items() if saved else ():
        course = run.courses.get(lms_id)
        if course and course.synced:  # after an import, the tables must have their say again
            progress.courses[lms_id] = fingerprint if course.revision == revision else ""
        elif course is None and saved["retention"] == run.retention.days:
            progress.courses[lms_id] = fingerprint
            dropped.add(lms_id)
    with server.connected(connection.url, connection.secret(), connection.prefix) as link:
        database = Database(link)
        zone = connection.timezone or database.timezone()
        found = database.changes(progress, _wanted(connection, run))
        changed = run.store(_arrivals(found, pseudonyms, zone))
    revisions = {lms_id: course.revision for lms_id, course in run.courses.items()}
    courses = {key: [mark, revisions.get(key)] for key, mark in progress.courses.items()}
    saved = {"log": asdict(progress.bookmark), "courses": courses, "retention": run.retention.days}
    change.catalogue.set("sync progress", connection.name, saved)
    return len(courses.keys() & revisions.keys()), changed


def _from_web(change: Change, connection: Connection, pseudonyms: Pseudonyms) -> tuple[int, int]:
    is_first = status(change.catalogue, connection).last_success is None
    run = Sync(change, connection.source, reads_log=False, is_first=is_first)
    with service.connected(connection.url, _token(connection)) as link:
        found = list(web.read_courses(link, _wanted(connection, run)))
    if not found:
        log.warning(_("The token's owner teaches no course that could be read."))
    zone = connection.timezone or change.catalogue.timezone(connection.source)
    return len(found), run.store(_arrivals(found, pseudonyms, zone))


def _arrivals(
    found: Iterable[records.Records], pseudonyms: Pseudonyms, zone: str | None
) -> Iterable[Arrival]:
    for course in found:
        make = partial(snapshot, course, pseudonyms, zone)
        yield Arrival(str(course.id), records.title(course.name), make)


def _wanted(connection: Connection, run: Sync) -> Callable[[int, str], bool]:
    def wanted(lms_id: int, short_name: str) -> bool:
        chosen = not connection.courses or bool({str(lms_id), short_name} & {*connection.courses})
        return chosen and not run.is_forgotten(str(lms_id))

    return wanted


def _token(connection: Connection) -> str:
    if token := connection.secret():
        return token.strip()
    problem = _(
        "Put the token into the environment variable {name}, or give --secret-file.",
        name=connection.variable,
    )
    raise SettingError(problem)


def _without_secret(text: str, connection: Connection) -> str:
    with suppress(SettingError):
        if secret := connection.secret():
            return re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _bad_address() -> SettingError:
    return SettingError(
        _(
            "Give an address such as mysql://USER@HOST/DATABASE, postgresql://USER@HOST/DATABASE "
            "or https://moodle.example.edu. Keep the password out of it: see --secret-file."
        )
    )


def _plain_http() -> SettingError:
    return SettingError(
        _("Over http, others could read the token and the marks. Use https, or give --allow-http.")
    )


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
