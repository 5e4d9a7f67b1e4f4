"""Reading files into courses in memory, and a row for each of several. Nothing is stored."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from coursemine import sources
from coursemine.analyses.analysis import Population
from coursemine.api.course import Course, check_names
from coursemine.api.naming import of_files
from coursemine.api.result import Result
from coursemine.course.combine import combine
from coursemine.course.linking.contradictions import Side, contradictions
from coursemine.course.linking.membership import as_one_course, by_course
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms, Remembering
from coursemine.course.settings import Settings
from coursemine.errors import ContradictionError, SettingError
from coursemine.forking import check_not_forked
from coursemine.language import _, ngettext
from coursemine.warehouse.storage.names import among


def read(*files: sources.Given, course: str | None = None, **options: Any) -> Course:
    """One course from downloads of any kind, in any order. A folder or zip stands for its files.

    A data frame of Polars or pandas stands for the file that it would be saved as. `course` picks
    one where they hold several, and otherwise says that they all belong to it. The options are
    those of `read_all`.
    """
    courses = read_all(*files, course=course, **options)
    if len(courses) > 1:
        raise SettingError(
            _(
                "These files hold {count} courses.\nChoose one with {setting.course}: {names}.",
                count=len(courses),
                names=_names(one.data for one in courses),
            )
        )
    return courses[0]


def read_all(
    *files: sources.Given,
    course: str | None = None,
    same_person: Mapping[str, str] | None = None,
    pass_marks: Mapping[str, float | str] | None = None,
    include_inactive: bool = False,
    everyone: bool = False,
    min_group: int | None = None,
    yes: bool = False,
    **reading: Any,
) -> list[Course]:
    """Every course in the files.

    `same_person` ties records that the files cannot, such as {"60": "ida@example.edu"}. `reading`
    takes the fields of `sources.ReadOptions`, such as `timezone`, `encoding` and `date_order`.
    `yes` joins files though they seem to be of different courses.
    """
    check_not_forked()
    check_names(
        reading, [*(f.name for f in fields(sources.ReadOptions)), *(read_all.__kwdefaults__ or ())]
    )
    reading.setdefault("pseudonyms", Remembering())
    options = sources.ReadOptions(**reading)
    pairs = options.pseudonyms.ties(same_person)
    parts = sources.read(files, options)
    forced = _as_one_course(parts, course) if course else None
    if len(parts) > 1 and not yes:
        _check([parts] if forced else by_course(parts), options.pseudonyms)
    found = [Settings().applied(one, options.pseudonyms) for one in combine(forced or parts, pairs)]
    others = partial(named, found) if len(found) > 1 else None
    told = others or (forced and len(parts) > 1)
    names = (Path(file).name if isinstance(file, str | PathLike) else "TABLE" for file in files)
    words = [*names, *_words(reading, len(pairs)), *["--yes"] * yes]
    return [
        Course(
            data,
            others,
            origin=[*words, *(["--course", data.name or ""] if told else [])],
            naming=partial(of_files, data, options.pseudonyms),
        )
        .counting(include_inactive=include_inactive, everyone=everyone, min_group=min_group)
        .with_pass_marks(pass_marks or {})
        for data in ([named(found, course)] if course else found)
    ]


def _check(courses: list[list[CourseData]], pseudonyms: Pseudonyms) -> None:
    sides = (list(map(Side.of, own)) for own in courses)
    if found := [text for own in sides for text in contradictions(own, None, pseudonyms)]:
        problem = _(
            "These files seem to be of different courses. {reasons}\n"
            "Give those of one course, or join them anyway with {setting.yes}.",
            reasons=" ".join(found),
        )
        raise ContradictionError(problem)


def _as_one_course(parts: list[CourseData], name: str) -> list[CourseData] | None:
    """The parts as the one course of this name, or None if they hold courses to choose from."""
    if len(by_course([part for part in parts if part.name or part.lms_id])) > 1:
        return None
    if not any(part.name for part in parts):
        parts = [replace(part, name=name) for part in parts]
    return as_one_course(parts)


def named(courses: Sequence[CourseData], name: str) -> CourseData:
    return courses[among(courses, name)]


def for_each(courses: Sequence[Course], name: str) -> Result:
    """An analysis of one row, with a row for each course."""
    results = [course.analyse(name) for course in courses]
    if len(results) == 1:
        return results[0]
    rows = pl.concat(result.rows for result in results)
    n = sum(result.population.n for result in results)
    described = ngettext("{count} enrolment in all", "{count} enrolments in all", n)
    files = [
        {"course": course.name, **file}
        for course, result in zip(courses, results, strict=True)
        for file in result.beside.get("files", ())
    ]
    return Result(
        rows,
        Population(n, described),
        {**results[0].settings, "course": None},
        {"files": files},
        notes=list(dict.fromkeys(note for result in results for note in result.notes)),
    )


def _names(courses: Iterable[CourseData]) -> str:
    return "; ".join(course.name or course.lms_id or "?" for course in courses)


def _words(reading: Mapping[str, Any], ties: int) -> list[str]:
    """The reading options as on the command line. Ties between records would name people."""
    words = ["--same-person", "…"] * ties
    for name, value in reading.items():
        if name == "columns":
            words += (word for pair in value.items() for word in ("--column", "=".join(pair)))
        elif value is not None and name != "pseudonyms":
            words += ["--" + name.replace("_", "-"), str(value)]
    return words
