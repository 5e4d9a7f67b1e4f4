"""The commands that fill, query and look after the warehouse."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coursemine.cli.options import (
    files_argument,
    home_option,
    option_of,
    options_of,
    output_options,
    reading_of,
    reading_options,
    tell,
    write,
)
from coursemine.parameters import PASS_MARKS, REMARKS, SAME_PERSON, SOURCE, SQL_LIMITS

if TYPE_CHECKING:
    from coursemine.api.warehouse import Warehouse
    from coursemine.warehouse.storage.catalogue import StoredCourse

_courses_option = click.option(
    "--course", "courses", metavar="NAME", multiple=True, help="Only this course; may be repeated."
)

_course_option = click.option("--course", metavar="NAME", required=True, help="A stored course.")


def opened(home: Path | None) -> "Warehouse":
    from coursemine.api.warehouse import Warehouse

    return Warehouse(home)


@click.command("import")
@files_argument(required=True)
@option_of(SOURCE)
@click.option("--course", metavar="NAME", help="The course that they belong to, new or stored.")
@click.option("--replace", is_flag=True, help="Drop what the course held before.")
@reading_options
@home_option
def import_(files: tuple[Path, ...], home: Path | None, **options: Any) -> None:
    """Add files to the warehouse."""
    placing = {name: options[name] for name in ("source", "course", "replace")}
    imported = opened(home).import_files(files, **placing, **reading_of(options))
    for one in imported:
        click.echo(f"{_counted(one.course)}{'' if one.changed else '; nothing new'}")
        if one.changed:
            _say(f"  {one.changes}", err=True)
    tell(dict.fromkeys(note for one in imported for note in one.notes))


@click.command()
@click.option("--course", metavar="NAME", help="Only this course.")
@output_options
@home_option
def history(course: str | None, home: Path | None, **options: Any) -> None:
    """The imports and syncs, with what each changed."""
    write(opened(home).history(course), options)


@click.command()
@_course_option
@home_option
def undo(course: str, home: Path | None) -> None:
    """Take back a course's last import or sync."""
    undone = opened(home).undo(course)
    for step in undone.steps:
        _say(f"Took back the {step.kind} of {', '.join(step.origin)} ({step.changes}).")
    click.echo(_counted(undone.course) if undone.course else "It had made the course, now gone.")


@click.command("set")
@_course_option
@click.option("--name", metavar="NEW", help="What to call it.")
@click.option("--mark", metavar="ITEM", help="The exam: the mark that analyses compare with.")
@option_of(PASS_MARKS)
@click.option("--timezone", metavar="ZONE", help="Its zone, such as Europe/Berlin.")
@click.option("--staff", metavar="WHO", multiple=True, help="An id or email not to count.")
@click.option("--student", "students", metavar="WHO", multiple=True, help="One to count.")
@option_of(SAME_PERSON)
@click.option("--yes", is_flag=True, help="Keep a pass mark that nobody reaches.")
@home_option
def set_(course: str, home: Path | None, **settings: Any) -> None:
    """Show or change a course's settings. An empty value clears one."""
    warehouse = opened(home)
    is_change = any(value or value == "" for value in settings.values())
    stored = warehouse.set(course, **settings) if is_change else warehouse.find(course)
    own, roles = stored.settings, list(stored.settings.roles.values())
    click.echo(_counted(stored))
    _say(f"Exam: {own.mark or 'guessed'}")
    _say(f"Pass marks: {', '.join(map('='.join, own.pass_marks.items())) or 'none set'}")
    _say(f"Time zone: {stored.facts.get('timezone') or 'not known'}")
    _say(f"Made staff: {roles.count('staff')}. Made students: {roles.count('student')}.")
    _say(f"Pairs of records that are one person: {len(own.ties)}")


@click.command()
@click.option("--since", metavar="DATE", help="Only courses created from this day on.")
@click.option("--until", metavar="DATE", help="Only courses created up to and including this day.")
@output_options
@home_option
def courses(since: str | None, until: str | None, home: Path | None, **options: Any) -> None:
    """The courses in the warehouse."""
    write(opened(home).courses(since, until), options)


@click.command()
@click.argument("query")
@_courses_option
@options_of(SQL_LIMITS)
@output_options
@home_option
def sql(query: str, courses: tuple[str, ...], home: Path | None, **options: Any) -> None:
    """Ask the warehouse in SQL. SHOW TABLES lists its tables, and - reads standard input."""
    query = sys.stdin.read() if query == "-" else query
    limits = {limit.key: options[limit.key] for limit in SQL_LIMITS}
    write(opened(home).sql(query, courses=courses, **limits), options)


@click.command()
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write to this folder.",
)
@click.option(
    "--format",
    type=click.Choice(["parquet", "csv"]),
    default="parquet",
    show_default=True,
    help="The kind of file.",
)
@_courses_option
@home_option
def export(output: Path, format: str, courses: tuple[str, ...], home: Path | None) -> None:
    """Write the warehouse's tables for a reporting tool."""
    for path in opened(home).export(output, format, courses=courses):
        click.echo(path)


@click.command()
@click.option("--student", metavar="WHO", help="A user id, email, ID number, login or full name.")
@click.option("--course", metavar="NAME", help="A whole course; or the course of the student.")
@click.option(
    "--source", metavar="NAME", help="A whole site; or the site of the student or course."
)
@click.option("--connection", metavar="NAME", help="A connection and its secret. Its courses stay.")
@option_of(REMARKS)
@home_option
def forget(home: Path | None, **what: Any) -> None:
    """Erase a student, a course or a source from the disk."""
    touched = opened(home).forget(**what)
    verb = "Removed from" if what["student"] or what["remarks"] else "Removed"
    for course in touched:
        click.echo(f"{verb} {_label(course)}")
    if what["connection"]:
        click.echo("Removed the connection.")
    else:
        tell(["Backups, exports and reports made earlier still hold this data."])


@click.command()
@click.argument("period", required=False)
@click.option("--yes", is_flag=True, help="Delete the courses that are already too old.")
@home_option
def retention(period: str | None, yes: bool, home: Path | None) -> None:
    """Show or set how long data is kept: 90d, 18m, 3y or off."""
    warehouse = opened(home)
    if period is not None:
        if not yes and (expiring := warehouse.expiring(period)):
            listed = "".join(f"\n  {_label(course)}" for course in expiring)
            raise click.UsageError(f"Add --yes to delete these courses now:{listed}")
        for course in warehouse.set_retention(period):
            click.echo(f"Removed {_label(course)}")
    days = warehouse.retention_days
    click.echo(f"Data is kept for {days:,} days." if days else "Data is kept until you remove it.")


@click.command()
@home_option
def check(home: Path | None) -> None:
    """Verify the warehouse and its key."""
    from coursemine.errors import WarehouseError

    warehouse = opened(home)
    found = warehouse.check()
    if not found.ok:
        raise WarehouseError("\n".join(found.problems))
    if not found.courses:
        click.echo(f"There are no courses in {warehouse.home}, so there is nothing to check.")
        return
    click.echo(f"The warehouse in {warehouse.home} is sound. Courses checked: {found.courses}.")
    tell(found.notes)


def _say(text: str, *, err: bool = False) -> None:
    from coursemine.render.formats import plain

    click.echo(plain(text), err=err)


def _counted(course: "StoredCourse") -> str:
    return f"{_label(course)}: {course.students:,} students, {course.events:,} events"


def _label(course: "StoredCourse") -> str:
    from coursemine.render.formats import plain

    return plain(f"#{course.id} {course.name} ({course.source})")


COMMANDS = [import_, history, undo, set_, courses, sql, export, forget, retention, check]
