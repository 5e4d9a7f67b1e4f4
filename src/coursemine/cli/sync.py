"""The commands that connect the warehouse to Moodle."""

import logging
import re
import signal
import sys
import time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coursemine.cli.options import home_option, option_of, tell
from coursemine.cli.warehouse import opened
from coursemine.errors import CoursemineError, InputError
from coursemine.parameters import ALLOW_HTTP, PREFIX, SECRET_FILE

if TYPE_CHECKING:
    from coursemine.api.warehouse import Warehouse
    from coursemine.warehouse.storage.connections import Connection, SyncStatus

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@click.command()
@click.argument("name")
@click.argument("url")
@click.option(
    "--login",
    metavar="USER",
    help="Connect as this teacher, log included. The password is asked for, or read from "
    "COURSEMINE_PASSWORD.",
)
@click.option(
    "--key-ring",
    is_flag=True,
    help="Keep the login's password in the system's key ring. Otherwise it is not stored.",
)
@option_of(PREFIX)
@click.option(
    "--source",
    metavar="NAME",
    help="The site's name in the warehouse.  [default: the one that has its students, else NAME]",
)
@click.option("--timezone", metavar="ZONE", help="The site's zone, if not that of its settings.")
@click.option(
    "--course",
    "courses",
    metavar="ID",
    multiple=True,
    help="Only this course, by Moodle's id or short name.",
)
@click.option(
    "--secret-env",
    metavar="VARIABLE",
    help="Holds the password or token.  [default: COURSEMINE_SECRET_NAME]",
)
@option_of(SECRET_FILE)
@option_of(ALLOW_HTTP)
@click.option("--verify/--no-verify", default=True, help="Try the connection out first.")
@home_option
def connect(name: str, url: str, home: Path | None, **options: Any) -> None:
    """Register a Moodle site: a teacher's login, its database, or a web service.

    \b
        coursemine connect uni https://moodle.example.edu --login ada
        coursemine connect uni mysql://reader@db.example.edu/moodle --secret-file password
        coursemine connect uni https://moodle.example.edu --secret-env MOODLE_TOKEN
    """
    from coursemine.api.syncing import is_database
    from coursemine.course.model import NO_LOG_IN_SERVICES

    connection = opened(home).connect(name, url, password=_ask, **options)
    click.echo(f"Registered {name}. Now run `coursemine sync`.")
    if connection.saved_secret:
        tell(["The secret is now in a private file, but your shell's history may still hold it."])
    if not (is_database(connection) or connection.login):
        tell([NO_LOG_IN_SERVICES])


def _ask(connection: "Connection") -> str:
    return _password_of(f"{connection.login} at {connection.url}")


@cache
def _password_of(account: str) -> str:
    """Asked for once, so that `--every` can go on by itself. Empty if nobody is there to ask."""
    try:
        return str(click.prompt(f"Moodle password of {account}", hide_input=True, err=True))
    except click.Abort:
        if sys.stdin.isatty():
            raise
        return ""


def seconds(_context: click.Context, _option: click.Parameter, given: str | None) -> int | None:
    if given is None:
        return None
    if not (found := re.fullmatch(r"([1-9]\d{0,4}) ?([smhd])", given.strip())):
        raise click.BadParameter("write it as 30s, 15m, 6h or 1d")
    return int(found[1]) * _SECONDS_IN[found[2]]


@click.command()
@click.argument("names", nargs=-1)
@click.option("--every", metavar="TIME", callback=seconds, help="Keep running, such as every 15m.")
@click.option("--status", is_flag=True, help="Only show how the last syncs went.")
@home_option
def sync(names: tuple[str, ...], every: int | None, status: bool, home: Path | None) -> None:
    """Bring the warehouse up to date from its connections.

    If a connection or a course fails, the others go on, and the exit status is 2.
    """
    warehouse = opened(home)
    if status:
        known = warehouse.sync_status(*names)
        lines = [line for last in known for line in (_line(last), *last.failures)]
        click.echo("\n".join(lines) or "There is no connection yet.")
    elif every:
        _keep_syncing(warehouse, names, every)
    elif failures := _sync_once(warehouse, names):
        raise InputError("\n".join(failures))


def _sync_once(warehouse: "Warehouse", names: tuple[str, ...]) -> list[str]:
    results = warehouse.sync(*names, password=_ask)
    for result in results:
        if not result.error:
            click.echo(_line(result))
    return [line for one in results for line in ([_line(one)] if one.error else one.failures)]


def _keep_syncing(warehouse: "Warehouse", names: tuple[str, ...], seconds: int) -> None:
    log = logging.getLogger("coursemine")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as a service manager stops it
    try:
        failures = _sync_once(warehouse, names)  # a wrong name or folder ends it here
        while True:
            if any(last.login_refused for last in warehouse.sync_status(*names)):
                # A wrong password, tried again and again, would lock the account.
                raise InputError("\n".join(failures))
            for failure in failures:
                log.warning(failure)
            time.sleep(seconds)
            try:
                failures = _sync_once(warehouse, names)
            except CoursemineError as error:
                failures = [str(error)]
    except KeyboardInterrupt:
        log.info("Stopped.")


def _line(status: "SyncStatus") -> str:
    if status.last_attempt is None:
        return f"{status.connection}: never synced"
    start = f"{status.last_attempt.astimezone():%Y-%m-%d %H:%M:%S} {status.connection}"
    if status.error:
        return f"{start} failed: {status.error}"
    return f"{start}: {status.changed} of {status.courses} courses changed, in {status.seconds} s"


COMMANDS = [connect, sync]
