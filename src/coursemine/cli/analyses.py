"""The command of each listed analysis, made from what it declares."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from coursemine import analyses
from coursemine.cli.batch import scheduler_option
from coursemine.cli.options import (
    course_options,
    keep_inputs,
    load_course,
    load_courses,
    option_of,
    output_options,
    stacked,
    write,
)
from coursemine.cli.who import load_roster
from coursemine.parameters import MARK, OTHER_RUN, ROSTER

if TYPE_CHECKING:
    from coursemine.analyses.analysis import Analysis
    from coursemine.api.baskets import Baskets

_search_options = stacked(
    click.option(
        "--baskets", is_flag=True, help="The file lists one basket of items on each line."
    ),
    scheduler_option,
)
_name_options = stacked(
    click.option("--names", is_flag=True, help="Add each student's name. It is never stored."),
    option_of(ROSTER),
)
_other_course_option = click.option(
    "--against-course", metavar="NAME", help="The other run, by name."
)


def command_of(name: str) -> click.Command:
    from coursemine.api.naming import PER_STUDENT

    analysis = analyses.named(name)
    # The prefix keeps them apart from the options that every command has.
    own = {f"own_{one.key}": one for one in analysis.parameters if one.help}
    more = [_other_course_option] * any(one.kind == "course" for one in own.values())
    more += [_search_options] * analysis.searches + [_name_options] * (name in PER_STUDENT)

    @click.command(name, help=analyses.ANALYSES[name])
    @stacked(*(option_of(one, key) for key, one in own.items()), *more)
    @output_options
    @course_options
    def command(**options: Any) -> None:
        source = click.get_current_context().get_parameter_source
        given = [key for key in own if source(key) is not ParameterSource.DEFAULT]
        _run(name, analysis, {own[key].key: options[key] for key in given}, options)

    return command


def _run(
    name: str, analysis: "Analysis", settings: dict[str, Any], options: dict[str, Any]
) -> None:
    from coursemine.api.course import rows_in
    from coursemine.api.reading import for_each

    files = [one.key for one in analysis.parameters if one.kind == "file" and one.key in settings]
    inputs = [*options["files"], *settings.get(OTHER_RUN.key, ()), *map(settings.get, files)]
    output = options | {"files": [*inputs, *filter(None, [options.get("roster")])]}
    if options["output"]:
        keep_inputs(options["output"], output)
    settings |= {key: rows_in(settings[key], options["encoding"]) for key in files}
    if options.get("scheduler") is not None:
        from coursemine.batch.cluster import cluster

        context = click.get_current_context()
        settings["executor"] = context.with_resource(cluster(options["scheduler"]))
    if baskets := analysis.searches and _baskets(options):
        is_parquet = options["output"] and options["output"].suffix.lower() == ".parquet"
        if is_parquet and not settings.keys() & {"rule", "exactly"}:
            baskets.write(name, options["output"], **settings)
        else:
            write(baskets.analyse(name, **settings), output)
    elif analysis.per_course:
        write(for_each(load_courses(options), name), output)
    else:
        if settings.get(OTHER_RUN.key) or options.get("against_course"):
            settings[OTHER_RUN.key] = load_course(_of_other_run(settings, options))
            # A mark is the other run's, and this one may have none yet.
            options = options | ({"pass_marks": {}} if MARK in analysis.parameters else {})
        roster = options.get("roster") and load_roster(options["roster"], options)
        course = load_course(options)
        result = course.analyse(name, **settings)
        write(course.named(result, roster) if roster or options.get("names") else result, output)


def _of_other_run(settings: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that load the run to compare with.

    The same students are chosen, but dates mean nothing in another term.
    """
    files = settings.get(OTHER_RUN.key) or options["files"]
    changed = {"files": files, "course": options["against_course"], "since": None, "until": None}
    return {**options, **changed}


def _baskets(options: Mapping[str, Any]) -> "Baskets | None":
    from coursemine.api.baskets import Baskets, lists_numbers

    files = options["files"]
    if not options["baskets"] and not (len(files) == 1 and lists_numbers(files[0])):
        return None
    if len(files) != 1:
        raise click.UsageError("--baskets reads one file.")
    if any(options[name] for name in ("course", "where", "since", "until")):
        raise click.UsageError("Baskets have no students or times to choose from.")
    return Baskets(files[0], options["encoding"])
