"""The commands that write a report: `report`, and `demo` for an example course."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from coursemine.cli.options import course_options, keep_inputs, load_course, option_of, tell
from coursemine.parameters import MARK, SERIES

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.option(
    "-o",
    "--output",
    type=_FILE,
    default="coursemine-demo.html",
    show_default=True,
    help="The report on the Java course.",
)
@click.option(
    "--downloads",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also save the examples' files here, to try other commands on.",
)
def demo(output: Path, downloads: Path | None) -> None:
    """Run the main job on simulated courses: one that is running, and two from the papers."""
    from coursemine.api.examples import example
    from coursemine.examples import write_examples
    from coursemine.examples.papers import write_sixty_students
    from coursemine.examples.running import RUNNING
    from coursemine.render.words import word

    running = example(RUNNING)
    click.secho(running.name, bold=True)
    attention = running.attention(names=True)
    click.echo(replace(attention, show=lambda: attention.exhibits[:1]).to_text(most_rows=5))
    click.echo(replace(running.findings(), opening=list).to_text())
    courses = [example(name) for name in ("Formal Basics", "Java")]
    for course in courses:
        click.secho(course.name, bold=True)
        click.echo(course.findings().to_text())
        for series in course.core_group().series.to_dicts():
            click.echo(f"{series['name']}: {word(series['verdict'])}")
            click.echo(click.wrap_text(series["sentence"], 100) + "\n")
    click.echo(f"Wrote {courses[-1].report(output)}", err=True)
    if downloads:
        write_examples(downloads)
        write_sixty_students(downloads)


@click.command()
@click.option(
    "-o",
    "--output",
    type=_FILE,
    default="report.html",
    show_default=True,
    help="An offline page (.html), a PDF, or every table (.xlsx).",
)
@option_of(MARK)
@option_of(SERIES)
@course_options
def report(output: Path, mark: str | None, series: str | None, **options: Any) -> None:
    """Write a report on how students used the course."""
    keep_inputs(output, options)
    course = load_course(options)
    tell(course.notes)
    course.report(output, mark, series or None)
    click.echo(f"Wrote {output} ({course.population.description})", err=True)


COMMANDS = [demo, report]
