"""The command that names the students behind a count."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coursemine.cli.options import (
    course_options,
    load_course,
    option_of,
    output_options,
    write,
)
from coursemine.parameters import ROSTER, SERIES

if TYPE_CHECKING:
    from coursemine.api.roster import Roster


def load_roster(file: Path | None, options: Mapping[str, Any]) -> "Roster | None":
    from coursemine.api.roster import Roster

    return Roster.read(file, options["encoding"]) if file else None


@click.command()
@click.option("--item", "items", metavar="ITEM", multiple=True, help="Such as '!Ex3'.")
@click.option(
    "--group",
    type=click.Choice(["left-core-group", "stopped", "never-came"]),
    help="A group that core-group or drop-off counts.",
)
@click.option("--at", metavar="ITEM", help="The step at which they left the core group.")
@option_of(SERIES)
@option_of(ROSTER)
@output_options
@course_options
def who(
    items: tuple[str, ...],
    group: str | None,
    at: str | None,
    series: str | None,
    roster: Path | None,
    **options: Any,
) -> None:
    """The names of the students behind a count. They are matched in memory, and never stored."""
    from coursemine.api import who as naming

    whom = naming.Whom(items, group or ("left-core-group" if at else None), at, series or None)
    listed = load_roster(roster, options)
    course = load_course(options)
    result = naming.who(course, whom, *course.roster(listed))
    if not listed:  # a row number would not say of which file
        result = replace(result, rows=result.rows.drop("row"))
    write(result, options | {"files": [*options["files"], *filter(None, [roster])]})


COMMANDS = [who]
