"""The options that commands share: which course to load, whom to count, and where results go."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from coursemine.language import LANGUAGES, translated
from coursemine.parameters import COURSE, FORMAT, POPULATION, READING, YES, Parameter
from coursemine.shell import files_matching

if TYPE_CHECKING:
    from coursemine.api.course import Course
    from coursemine.api.result import Result


F = TypeVar("F", bound=Callable[..., Any])
home_option = click.option(
    "--home",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The warehouse's folder; or set COURSEMINE_HOME.",
)


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def files_argument(*, required: bool) -> Callable[[F], F]:
    return click.argument(
        "files",
        nargs=-1,
        required=required,
        type=click.Path(path_type=Path),
        callback=lambda _context, _argument, given: files_matching(given),
    )


def option_of(parameter: Parameter, name: str | None = None) -> Callable[[F], F]:
    """The command-line option for a parameter.

    Its value is as Python takes it. If it is not given, that is its default, or empty.
    """
    kind, shown = parameter.kind, parameter.default
    empty = {"texts": (), "course": (), "pairs": {}, "flag": False}.get(kind)

    def value(_context: click.Context, _option: click.Parameter, given: Any) -> Any:
        found = parameter.value_of(files_matching(given) if kind == "course" else given)
        return found if found is not None else empty if shown is None else shown

    has_default = shown is not None and kind != "flag"
    return click.option(
        parameter.flag,
        name or parameter.key,
        type=_type_of(parameter),
        is_flag=kind == "flag",
        multiple=kind in ("texts", "pairs", "course"),
        nargs=2 if kind == "two" else 1,
        required=parameter.required and kind != "course",
        metavar=parameter.example or None,
        help=parameter.help + f"  [default: {shown}]" * has_default,
        callback=value,
    )


def options_of(parameters: Sequence[Parameter]) -> Callable[[F], F]:
    return stacked(*map(option_of, parameters))


def _type_of(parameter: Parameter) -> Any:
    if parameter.choices and not parameter.example:
        return click.Choice(list(parameter.choices))
    whole = int if parameter.least is None else click.IntRange(parameter.least, parameter.most)
    path = click.Path(path_type=Path)
    return {"whole": whole, "number": float, "course": path, "file": path}.get(parameter.kind)


def _use_language(context: click.Context, _option: click.Parameter, code: str) -> None:
    context.with_resource(translated(code))


language_option = click.option(
    "--language",
    type=click.Choice(list(LANGUAGES)),
    default="en",
    callback=_use_language,
    expose_value=False,
    help="The language of sentences and reports.",
)


reading_options = options_of([*READING, YES])


population_options = options_of(POPULATION)


course_options = stacked(
    files_argument(required=False),
    option_of(COURSE),
    population_options,
    reading_options,
    language_option,
    home_option,
)


def reading_of(options: Mapping[str, Any]) -> dict[str, Any]:
    return {parameter.key: options[parameter.key] for parameter in (*READING, YES)}


def load_course(options: Mapping[str, Any]) -> "Course":
    if not options["files"]:
        return selected(_stored(options), options)
    from coursemine.api.reading import read

    course = read(*options["files"], course=options["course"], **reading_of(options))
    return selected(course, options)


def load_courses(options: Mapping[str, Any]) -> list["Course"]:
    if options["course"] or not options["files"]:
        return [load_course(options)]
    from coursemine.api.reading import read_all

    return [selected(one, options) for one in read_all(*options["files"], **reading_of(options))]


def _stored(options: Mapping[str, Any]) -> "Course":
    if not options["course"]:
        raise click.UsageError(
            "Give the course's files, or --course NAME for one in the warehouse."
        )
    from coursemine.api.warehouse import Warehouse

    return Warehouse(options["home"]).course(options["course"])


def selected(course: "Course", options: Mapping[str, Any]) -> "Course":
    counting = {name: options[name] for name in ("include_inactive", "everyone", "min_group")}
    chosen = course.counting(**counting).with_pass_marks(options["pass_marks"])
    return chosen.period(options["since"], options["until"]).where(*options["where"])


output_options = stacked(
    option_of(FORMAT),
    click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write to this file.",
    ),
)


def write(result: "Result", options: Mapping[str, Any]) -> None:
    from coursemine.api.result import format_of
    from coursemine.atomic import save

    target, format = options["output"], options["format"]
    if target:
        keep_inputs(target, options)
        save(target, result.to_bytes(format or format_of(target)))
        tell(result.notes)
    elif format in (None, "table"):
        text = result.to_text()
        click.echo(text, nl=False)
        tell(result.notes_beyond(text))
    elif format == "xlsx":
        raise click.UsageError("A workbook needs a file: add -o FILE.xlsx.")
    else:
        click.echo(result.to_bytes(format), nl=False)
        tell(result.notes)


def tell(notes: Iterable[str]) -> None:
    from coursemine.render.formats import plain

    for note in notes:
        click.echo(f"Note: {plain(note)}", err=True)


def keep_inputs(target: Path, options: Mapping[str, Any]) -> None:
    inputs = options.get("files", ())
    if target.exists() and any(_reads(given, target) for given in inputs if given.exists()):
        raise click.UsageError(f"{target} is one of the files being read. Choose another name.")


def _reads(given: Path, file: Path) -> bool:
    from coursemine.sources.formats.file import DATA_SUFFIXES

    inside = file.resolve().is_relative_to(given.resolve())
    return file.samefile(given) or (inside and file.suffix.lower() in DATA_SUFFIXES)
