"""Connections to Moodle: registering one, and bringing the warehouse up to date from it."""

import logging
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import polars as pl

from coursemine import meter
from coursemine.addresses import is_loopback
from coursemine.api import login
from coursemine.course.pseudonyms import Pseudonyms, Remembering
from coursemine.errors import CoursemineError, InputError, SettingError, WarehouseError
from coursemine.language import _
from coursemine.sources import ReadOptions
from coursemine.sources.platforms.moodle.site import records, server, service, taught, web
from coursemine.sources.platforms.moodle.site.database import Database, Progress
from coursemine.sources.platforms.moodle.site.log_table import Bookmark
from coursemine.sources.platforms.moodle.site.login import LoginError
from coursemine.sources.platforms.moodle.site.snapshot import snapshot
from coursemine.warehouse.erasure import erasing, retention
from coursemine.warehouse.ingest import sites
from coursemine.warehouse.ingest.syncing import Arrival, Sync
from coursemine.warehouse.storage import connections
from coursemine.warehouse.storage.catalogue import Catalogue
from coursemine.warehouse.storage.change import Change
from coursemine.warehouse.storage.connections import Connection, SyncStatus
from coursemine.warehouse.storage.store import Store

_SECRET_OPTIONS = ("password", "wstoken", "token")
log = logging.getLogger("coursemine")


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
    if parts.scheme == "http" and not allow_http and not is_loopback(parts.hostname or ""):
        raise _plain_http()
    options = dict(parse_qsl(parts.query))
    secrets = [options.pop(name, None) for name in _SECRET_OPTIONS]
    account, at, place = parts.netloc.rpartition("@")
    query = f"?{urlencode(options)}" if options and parts.scheme in server.SCHEMES else ""
    address = f"{parts.scheme}://{account.partition(':')[0]}{at}{place}{parts.path}{query}"
    return address, next(filter(None, [unquote(parts.password or ""), *secrets]), None)


@contextmanager
def database_of(connection: Connection) -> Iterator[Database]:
    with ExitStack() as opened:
        password = connection.secret()
        try:
            link = opened.enter_context(
                server.connected(connection.url, password, connection.prefix)
            )
        except InputError as error:
            advice = _(
                "No password was given.\n"
                "Put it into the environment variable {name}, or give {setting.secret_file}.",
                name=connection.variable,
            )
            raise error if password else InputError(f"{error} {advice}") from None
        yield Database(link)


@contextmanager
def services_of(connection: Connection) -> Iterator[service.Service]:
    with ExitStack() as opened:
        if connection.login:
            link = opened.enter_context(login.session_of(connection)).service
        else:
            link = opened.enter_context(service.connected(connection.url, _token(connection)))
        web.require_functions(link)
        yield link


def try_out(connection: Connection) -> None:
    if connection.login:
        with login.session_of(connection) as session:
            session.open()
            return
    if not is_database(connection):
        with services_of(connection):
            return
    with database_of(connection) as database:
        if not connection.timezone:
            database.timezone()


def register(store: Store, connection: Connection) -> Connection:
    """Store a connection.

    One that takes another's place, as for a new password, keeps its source unless told.
    """
    with store.change() as change:
        before = connections.load(store.home).get(connection.name)
        if before and connection.seeks_source:
            connection = replace(connection, source=before.source, seeks_source=before.seeks_source)
        erasing.disconnect(change, [connection.name])
        connections.put(store.home, connection)
    return connection


def _token(connection: Connection) -> str:
    if token := connection.secret():
        return token.strip()
    problem = _(
        "Put the token into the environment variable {name}, or give {setting.secret_file}.",
        name=connection.variable,
    )
    raise SettingError(problem)


def _bad_address() -> SettingError:
    return SettingError(
        _(
            "Give an address such as mysql://USER@HOST/DATABASE, "
            "postgresql://USER@HOST/DATABASE or https://moodle.example.edu.\n"
            "Keep the password out of it: see {setting.secret_file}."
        )
    )


def _plain_http() -> SettingError:
    return SettingError(
        _(
            "Over http, others could read the token and the marks.\n"
            "Use https, or give {setting.allow_http}."
        )
    )


def status(catalogue: Catalogue, connection: Connection) -> SyncStatus:
    kind = "database" if is_database(connection) else "web services"
    kind = "login" if connection.login else kind
    known = {"connection": connection.name, "source": connection.source, "kind": kind}
    return SyncStatus(**catalogue.get("sync status", connection.name, {}) | known)


def sync(store: Store, connection: Connection) -> SyncStatus:
    """Bring a connection's courses up to date, in one transaction.

    A failure changes no course, and is told in the status.
    """
    with store.catalogue() as view:
        last = status(view, connection)
    attempt = replace(last, last_attempt=_now(), changed=0, failures=(), login_refused=False)
    started = time.monotonic()
    try:
        store.pseudonyms(connection.source)  # the key must be in place before any file is written
        with meter.step(_("Fetching the courses…")), store.change() as change:
            connection = _current(change, connection)
            courses, run = _read(change, connection)
            retention.enforce_daily(change)
            done = replace(
                attempt,
                source=connection.source,
                last_success=_now(),
                error=None,
                courses=courses,
                changed=run.changed,
                failures=[_without_secret(text, connection) for text in run.failures.values()],
                seconds=round(time.monotonic() - started, 1),
            )
            change.catalogue.set("sync status", connection.name, asdict(done))
        return done
    except CoursemineError as error:
        told = _without_secret(str(error), connection)
        failed = replace(attempt, error=told, login_refused=isinstance(error, LoginError))
    with suppress(WarehouseError), store.change() as change:  # the disk may be full
        change.catalogue.set("sync status", connection.name, asdict(failed))
    return failed


def _current(change: Change, connection: Connection) -> Connection:
    """The connection as now stored, with its source settled.

    It may have been forgotten while this sync awaited its turn.
    """
    (stored,) = connections.chosen(change.store.home, [connection.name])
    is_same = (stored.url, stored.login) == (connection.url, connection.login)
    connection = replace(stored, password=connection.password if is_same else None)
    sources = sites.shared_sources(change.catalogue.courses())
    if connection.seeks_source and sources and connection.source not in sources:
        found = sites.source_of(change.store, _site(connection), change.key, connection.source)
        connection = replace(connection, source=found)
        connections.put(change.store.home, connection)
    return connection


def survey(connection: Connection) -> tuple[pl.DataFrame, list[tuple[int, str]]]:
    """The site's enrolled people in plain text, and the id and name of each course."""
    if is_database(connection):
        with database_of(connection) as database:
            return database.survey()
    with services_of(connection) as link:
        return web.survey(link)


def _site(connection: Connection) -> sites.Site:
    users, courses = survey(connection)
    people = users.select("name", "email", person="user", id=pl.col("user").cast(pl.String))
    aliases = people.unpivot(index="person", variable_name="kind", value_name="key")
    return sites.Site(
        aliases.filter(pl.col("key") != "").with_columns(course_id=0),
        [(str(course_id), records.title(name)) for course_id, name in courses],
    )


def _read(change: Change, connection: Connection) -> tuple[int, Sync]:
    """Read the site, and return how many courses it has and what became of them."""
    is_first = status(change.catalogue, connection).last_success is None
    pseudonyms, reads_log = Remembering(connection.source, change.key), is_database(connection)
    run = Sync(change, connection.name, pseudonyms, reads_log=reads_log, is_first=is_first)
    wanted = _Wanted(connection, run)
    read = _from_database if is_database(connection) else _from_web
    courses = (_from_login if connection.login else read)(change, connection, run, wanted)
    wanted.warn_of_unmet()
    return courses, run


def _from_database(change: Change, connection: Connection, run: Sync, wanted: "_Wanted") -> int:
    saved = change.catalogue.get("sync progress", connection.name)
    progress = _restored(saved, run) if saved else Progress()
    with database_of(connection) as database:
        zone = connection.timezone or database.timezone()
        found = database.changes(progress, wanted, run.fail)
        run.store(_arrivals(found, run.pseudonyms, zone))
    change.catalogue.set("sync progress", connection.name, _to_save(progress, run))
    return len(progress.courses.keys() & run.courses.keys())


def _to_save(progress: Progress, run: Sync) -> dict[str, Any]:
    revisions = {lms_id: course.revision for lms_id, course in run.courses.items()}
    # A course that failed has missed log rows, so it is read from its start next time.
    read = {key: mark for key, mark in progress.courses.items() if key not in run.failures}
    courses = {key: [mark, revisions.get(key)] for key, mark in read.items()}
    return {"log": asdict(progress.bookmark), "courses": courses, "retention": run.retention.days}


def _restored(saved: Mapping[str, Any], run: Sync) -> Progress:
    """The progress that the last sync saved.

    What is left out here is read from its start: a replaced course, or one that may now stay.
    """
    progress = Progress(Bookmark(**saved["log"]))
    for lms_id, (fingerprint, revision) in saved["courses"].items():
        course = run.courses.get(lms_id)
        if course and course.synced:  # after an import, the tables must have their say again
            progress.courses[lms_id] = fingerprint if course.revision == revision else ""
        elif course is None and saved["retention"] == run.retention.days:
            progress.courses[lms_id] = fingerprint
            progress.dropped.add(lms_id)
    return progress


def _from_web(change: Change, connection: Connection, run: Sync, wanted: "_Wanted") -> int:
    before = change.catalogue.get("sync progress", connection.name, [])
    with services_of(connection) as link:
        found = list(web.read_courses(link, wanted, run.fail, {*before, *connection.courses}))
    taught_now = {*run.failures, *(str(course.id) for course in found)}
    change.catalogue.set("sync progress", connection.name, sorted(taught_now))
    if not found and not run.failures:
        log.warning(_("The token's owner teaches no course that could be read."))
    zone = connection.timezone or change.catalogue.timezone(connection.source)
    run.store(_arrivals(found, run.pseudonyms, zone))
    return len(found)


def _from_login(change: Change, connection: Connection, run: Sync, wanted: "_Wanted") -> int:
    """The web services give each course's present state, and its downloads the rest."""
    count = 0
    with login.session_of(connection) as session:
        web.require_functions(session.service)
        own = session.timezone
        zone = connection.timezone or change.catalogue.timezone(connection.source)
        zone = zone or session.site_timezone or own
        options = ReadOptions(pseudonyms=run.pseudonyms, timezone=own or zone)
        for found, downloads in taught.read_courses(session, wanted, run.fail, options):
            (arrival,) = _arrivals([found], run.pseudonyms, zone)
            run.store([replace(arrival, downloads=downloads)])
            count += 1
    if not count and not run.failures:
        log.warning(_("{user} teaches none of the chosen courses.", user=connection.login))
    return count


def _arrivals(
    found: Iterable[records.Records], pseudonyms: Pseudonyms, zone: str | None
) -> Iterable[Arrival]:
    for course in found:
        make = partial(snapshot, course, pseudonyms, zone)
        yield Arrival(str(course.id), records.title(course.name), make)


class _Wanted:
    """Says which of the site's courses to read."""

    def __init__(self, connection: Connection, run: Sync) -> None:
        self._chosen, self._run = set(connection.courses), run
        self._unmet = set(self._chosen)

    def __call__(self, lms_id: int, short_name: str) -> bool:
        names = {str(lms_id), short_name}
        self._unmet -= names
        is_chosen = not self._chosen or not self._chosen.isdisjoint(names)
        return is_chosen and not self._run.is_forgotten(str(lms_id))

    def warn_of_unmet(self) -> None:
        for name in sorted(self._unmet):
            log.warning(_("Moodle offers no course with the id or short name “{name}”.", name=name))


def _without_secret(text: str, connection: Connection) -> str:
    with suppress(SettingError):
        if secret := connection.secret():
            return re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
