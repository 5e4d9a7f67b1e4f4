"""The web application, and the accounts that a shared server needs before anyone can sign in."""

from pathlib import Path
from typing import Any

import click

from coursemine.cli.options import home_option
from coursemine.cli.sync import seconds
from coursemine.errors import UnaskedError

_database_option = click.option(
    "--database",
    metavar="URL",
    envvar="COURSEMINE_DATABASE",
    help="Keep accounts in PostgreSQL instead of SQLite; or set COURSEMINE_DATABASE.",
)
_url_option = click.option(
    "--url",
    metavar="URL",
    envvar="COURSEMINE_URL",
    help="The https address at which users reach a shared server; or set COURSEMINE_URL.",
)


@click.command()
@click.option("--demo", is_flag=True, help="Load the example courses.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes any free one.",
)
@click.option(
    "--open",
    "open_browser",
    is_flag=True,
    help="Open the link in a browser, also if the server is running already.",
)
@click.option("--accounts", is_flag=True, help="Run a shared server, where people sign in.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@_url_option
@click.option(
    "--proxy",
    metavar="ADDRESS",
    default="127.0.0.1",
    show_default=True,
    help="The proxy whose X-Forwarded-For is believed.",
)
@_database_option
@click.option(
    "--max-upload",
    "max_upload_mb",
    type=click.IntRange(1),
    default=500,
    show_default=True,
    metavar="MB",
    help="The most that one upload may hold.",
)
@click.option(
    "--sync-every",
    "sync_seconds",
    metavar="TIME",
    callback=seconds,
    help="Sync the connections, such as every 15m.",
)
@home_option
def serve(demo: bool, open_browser: bool, home: Path | None, **chosen: Any) -> None:
    """Run the web application, and print the link that signs you in."""
    from coursemine.warehouse.storage.home import Home
    from coursemine.web.config import Config
    from coursemine.web.server import serve as run

    config = Config(home=Home.at(home).folder, **chosen)

    def announce(link: str) -> None:
        private = "" if config.accounts else " It signs you in, so keep it to yourself."
        click.echo(f"Open this link in your browser.{private}", err=True)
        click.echo(
            "Ctrl+C where the server was started stops it, as does `coursemine quit`.", err=True
        )
        click.echo(link)

    run(config, announce, click.launch if open_browser else None, demo=demo)


@click.command("quit")
@home_option
def quit_server(home: Path | None) -> None:
    """Stop the web application, wherever it was started."""
    from coursemine.warehouse.storage.home import Home
    from coursemine.web.config import Config
    from coursemine.web.instance import Instance

    stopped = Instance(Config(home=Home.at(home).folder)).stop()
    click.echo("The server has stopped." if stopped else "No server is running.", err=True)


@click.command()
@click.option("--remove", is_flag=True, help="Take the icon away again.")
@home_option
def launcher(remove: bool, home: Path | None) -> None:
    """Add an icon that starts the web application, on macOS or Linux."""
    from coursemine.desktop import launchers
    from coursemine.warehouse.storage.home import Home

    path = launchers.place()
    if remove:
        launchers.remove(path)
    else:
        launchers.make(path, Home.at(home).folder)
    click.echo(f"{'Removed' if remove else 'Wrote'} {path}", err=True)


@click.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="Manage sources and accounts, and use SQL.")
@click.option("--may-upload", is_flag=True, help="Bring courses, and so become their teacher.")
@click.option(
    "--role",
    type=click.Choice(["teacher", "tutor", "designer", "provider", "student"]),
    help="Give a role.",
)
@click.option("--course", metavar="NAME", help="The role's course, or 'all' for every course.")
@click.option(
    "--email", metavar="ADDRESS", help="A student's or tutor's address in the course's files."
)
@click.option("--yes", is_flag=True, help="Take an address that is not in the course's files yet.")
@_url_option
@_database_option
@home_option
def account(name: str, admin: bool, may_upload: bool, home: Path | None, **chosen: Any) -> None:
    """Make or extend an account of a shared server, and print a link that sets its password."""
    from coursemine.warehouse.storage.home import Home
    from coursemine.web.config import Config
    from coursemine.web.settings import prepare

    if bool(chosen["role"]) != bool(chosen["course"]):
        raise click.UsageError("Give --role together with --course.")
    shared = {key: chosen[key] for key in ("url", "database")}
    config = Config(home=Home.at(home).folder, accounts=True, **shared)
    prepare(config)
    from django.db import transaction

    from coursemine.web import accounts
    from coursemine.web.courses.opened import warehouse

    with transaction.atomic():
        found = accounts.extended_account(name, administrator=admin, may_upload=may_upload)
        if chosen["role"]:
            everywhere = chosen["course"] == "all"
            course = None if everywhere else warehouse().find(chosen["course"])
            try:
                accounts.give_role_by_identity(
                    found, chosen["role"], course, "email", chosen["email"], yes=chosen["yes"]
                )
            except UnaskedError as question:
                raise UnaskedError(f"{question}\nIf it is right, give --yes.") from None
    click.echo(f"This link sets the password of {name}. It works once, and for a week.", err=True)
    click.echo(config.address + accounts.invitation(found))


COMMANDS = [serve, quit_server, launcher, account]
