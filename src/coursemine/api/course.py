"""A course, what the user chose to look at in it, and the questions that it answers."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Union

import polars as pl

from coursemine import analyses, defaults, meter
from coursemine.analyses.analysis import Answer, Population, settings_of
from coursemine.analyses.summary import course_notes
from coursemine.api.naming import Naming, names_of, no_names, roster_of, with_names
from coursemine.api.result import Result
from coursemine.atomic import save
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.names import unknown
from coursemine.cohort.records import OtherCourses
from coursemine.cohort.selection import Moment, Selection
from coursemine.course.build import with_graded_activities
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.course.schema import DAY_ZERO
from coursemine.errors import InputError, SettingError, UnaskedError
from coursemine.forking import refuses_forks
from coursemine.language import _, language
from coursemine.parameters import Parameter, setting
from coursemine.privacy.counts import mask, what_is_hidden, without_marks
from coursemine.render.document import Report
from coursemine.shell import command_line
from coursemine.warehouse.ingest.file_names import with_titles

if TYPE_CHECKING:
    from coursemine.analyses.advise.matching import Given
    from coursemine.api.roster import Roster

GivenRoster = Union["Roster", str, PathLike[str], None]
Items = str | Sequence[str]
Rows = Mapping[int, Mapping[str, Any]]  # by the number that each has in its file or frame
Profiles = str | PathLike[str] | pl.DataFrame | Sequence[Mapping[str, Any]] | Rows


@refuses_forks
class Course:
    """A course to analyse.

    Each way of narrowing returns a new course and leaves this one as it is.
    """

    def __init__(
        self,
        data: CourseData,
        others: OtherCourses | None = None,
        *,
        selection: Selection | None = None,
        origin: Sequence[str] = (),
        naming: Naming | None = None,
    ) -> None:
        """Wrap a course's data.

        `others` loads another course by name. `origin` is the command's words that load this.
        """
        self.data = with_graded_activities(with_titles(data))
        self.selection = selection or Selection()
        self._others, self._naming = others, naming
        self._origin = origin or ("--course", data.name or "")

    @cached_property
    def cohort(self) -> Cohort:
        return Cohort(self.data, self.selection, self._others)

    @cached_property
    def whole_class(self) -> Cohort:
        whole = Selection(pass_marks=self.selection.pass_marks)
        return self.cohort if self.selection == whole else Cohort(self.data, whole)

    @cached_property
    def whole_class_without_marks(self) -> Cohort:
        return Cohort(without_marks(self.data), Selection())

    @property
    def name(self) -> str | None:
        return self.data.name

    @property
    def population(self) -> Population:
        return Population.of(self.cohort)

    @property
    def notes(self) -> list[str]:
        """What the reader should know of the files."""
        return course_notes(self.cohort)

    def __repr__(self) -> str:
        return f"<Course {self.name or ''}: {self.population.description}>"

    def where(self, *items: str) -> Self:
        """Only the students for whom every item holds, such as "marked:Exam" or "group:A"."""
        narrowed = self._changed(where=(*self.selection.where, *items))
        narrowed.cohort = self.cohort.where(*items)  # an unknown item fails here, not later
        return narrowed

    def period(self, since: Moment | None = None, until: Moment | None = None) -> Self:
        """Only what happened on these days, both included. Marks are not limited by it."""
        return self._changed(since=since, until=until)

    def with_pass_marks(self, pass_marks: Mapping[str, float | str]) -> Self:
        """The course with these pass marks.

        Such as {"Exam": 50, "Ex*": "60%"}. Downloads do not hold the pass marks.
        """
        given = ((name, str(mark)) for name, mark in pass_marks.items())
        return self._changed(pass_marks=(*self.selection.pass_marks, *given))

    def counting(
        self,
        *,
        include_inactive: bool | None = None,
        everyone: bool | None = None,
        min_group: int | None = None,
    ) -> Self:
        """Also count inactive enrolments or staff, or change the smallest group that is shown."""
        given = {"include_inactive": include_inactive, "everyone": everyone, "min_group": min_group}
        return self._changed(**{name: value for name, value in given.items() if value is not None})

    def analyse(self, name: str, /, **settings: Any) -> Result:
        """The analysis that the command of this name runs. The methods below call it."""
        check_names([name], analyses.ANALYSES)
        analysis, cohort = analyses.named(name), self.cohort
        check_names(
            settings, [p.key for p in analysis.parameters] + ["executor"] * analysis.searches
        )
        for parameter in analysis.parameters:
            if settings.get(parameter.key) is not None:
                settings[parameter.key] = _taken(parameter, settings[parameter.key])
            elif parameter.required:
                raise UnaskedError(_("This needs a choice for {name}.", name=parameter))
        with meter.step(_("Working it out…")):
            answer = analysis.answer(cohort, **settings)
        nobody = None if cohort.n else _("No student is in the chosen population.")
        notes = [*(self.notes if answer.tells_of_files else []), nobody]
        return result_of(answer, cohort, Population.of(cohort), settings_of(cohort), notes)

    def findings(self, mark: str | None = None) -> Result:
        """At most ten things that stand out beyond chance, the most useful first."""
        return self.analyse("findings", mark=mark)

    def attention(
        self,
        against: "Course | None" = None,
        mark: str | None = None,
        *,
        until: Moment | None = None,
        names: bool = False,
        roster: GivenRoster = None,
    ) -> Result:
        """The students, the most urgent first. `against` is an earlier run, which has `mark`."""
        course = self if until is None else self._changed(until=until)
        result = course.analyse("attention", against=against, mark=mark)
        return self.named(result, roster) if names or roster else result

    def students(
        self, *, names: bool = False, roster: GivenRoster = None, **settings: Any
    ) -> Result:
        """A row for each student. The settings are `by_week`, `sessions`, `steps` and `gap`."""
        result = self.analyse("students", **settings)
        return self.named(result, roster) if names or roster else result

    def habits(self, mark: str | None = None) -> Result:
        """Whether habits go with marks. Beside the rows: `kinds` of student, and their `curves`."""
        return self.analyse("habits", mark=mark)

    def named(self, result: Result, roster: GivenRoster = None) -> Result:
        """A result with a `name` for each `student`: from the files, the connection or `roster`."""
        listed, pseudonyms = self.roster(roster)
        return with_names(result, names_of(self.data, [listed], pseudonyms))

    def roster(self, given: GivenRoster = None) -> tuple["Roster", Pseudonyms]:
        """The given roster or else the course's own, with the key that ties it to the students."""
        if not self._naming:
            raise no_names()
        return self._naming(roster_of(given))

    def summary(self) -> Result:
        """Who was counted. Beside the row: `files`, and `left_out` people by reason."""
        return self.analyse("summary")

    def usage(self) -> Result:
        """Students per activity. Beside the rows: `kinds` and `weeks`."""
        return self.analyse("usage")

    def timeline(self) -> Result:
        """Students per week. Beside the rows: `activity_weeks` and `hours`."""
        return self.analyse("timeline")

    def paths(self, items: Items = (), length: int = defaults.PATH_LENGTH) -> Result:
        """The commonest orders of first use. Beside the rows: `steps`."""
        return self.analyse("paths", items=items, length=length)

    def core_group(self, series: Items | None = None, mark: str | None = None) -> Result:
        """Whether the same students keep doing a series. Beside the rows: `series` and `marks`."""
        return self.analyse("core-group", series=series, mark=mark)

    def drop_off(self, mark: str | None = None) -> Result:
        """Students by their last week. Beside the rows: `activities` and `fared`."""
        return self.analyse("drop-off", mark=mark)

    def marks(self) -> Result:
        """Statistics of each graded item."""
        return self.analyse("marks")

    def questions(self, quiz: str | None = None, attempt: str = "first") -> Result:
        """Each quiz question's figures. Beside the rows: `quizzes`, `options` and `together`."""
        return self.analyse("questions", quiz=quiz, attempt=attempt)

    def forums(self) -> Result:
        """Posts, readers and unanswered threads. Beside the rows: `replies`, `threads`, `weeks`."""
        return self.analyse("forums")

    def deadlines(self) -> Result:
        """How many students handed in each piece of work on time, late or not at all."""
        return self.analyse("deadlines")

    def impact(self, mark: str | None = None, items: Items = ()) -> Result:
        """Marks of each activity's users and of the others. `mark` may be "passed:Exam"."""
        return self.analyse("impact", mark=mark, items=items)

    def fuzzy(self, target: str, **settings: Any) -> Result:
        """Rules for the target, ranked by entropy. Beside the rows: `decision` and `labels`.

        The paper's settings are `max_values` (λ), `min_scores` (δ) and `alpha`; `explain` adds
        `levels`. The others are those of the command.
        """
        return self.analyse("fuzzy", target=target, **settings)

    def fuzzy_columns(self) -> dict[str, list[str]]:
        """The columns that can be a target or be given, each with its labels."""
        from coursemine.analyses.fuzzy.students import all_variables

        return {variable.name: list(variable.labels) for variable in all_variables(self.cohort)}

    def advise(
        self, target: str, given: "Given", *, for_student: bool = False, **settings: Any
    ) -> Result:
        """The outcomes of students like this one: {"University": "U2"}, or "G2=14, higher=yes".

        Beside the rows: `advice` (null if the data cannot tell), `certainty`, `rule`, `sentence`
        and `validation`. `for_student` withholds every figure that tells of a small group.
        """
        return self.analyse(
            "advise", target=target, given=given, for_student=for_student, **settings
        )

    def advise_each(
        self, target: str, profiles: Profiles, *, encoding: str | None = None, **settings: Any
    ) -> Result:
        """A row of advice for each row of a file, a frame or a list. Beside them: `validation`."""
        return self.analyse(
            "advise", target=target, profiles=rows_in(profiles, encoding), **settings
        )

    def rules(
        self, rule: str | None = None, *, executor: Executor | None = None, **settings: Any
    ) -> Result:
        """Association rules, or just `rule`, such as "Ex3, !Ex1 -> Ex2", however rare it is.

        `antecedents` and `consequents` are the items allowed on each side, and the other settings
        are those of the command. An `executor`, such as a `cluster`, does the search.
        """
        return self.analyse("rules", rule=rule, executor=executor, **settings)

    def itemsets(self, items: Items = (), **settings: Any) -> Result:
        """Sets of items that many students have. The settings are those of the command."""
        return self.analyse("itemsets", items=items, **settings)

    def compare(self, other: "Course") -> Result:
        """This group, period or run beside another. Beside the rows: `series`."""
        return self.analyse("compare", against=other)

    def outlook(self, earlier: "Course", mark: str | None = None) -> Result:
        """What this term's patterns of use went with in an earlier run, which has `mark`."""
        return self.analyse("outlook", against=earlier, mark=mark)

    def document(
        self, mark: str | None = None, series: Items | None = None, address: str | None = None
    ) -> Report:
        """The report before it is written out. It names its `address`, or else its command."""
        from coursemine.api.report import report

        return report(self.cohort, mark, series, lambda chosen: address or self._command(chosen))

    def report(
        self, path: str | PathLike[str], mark: str | None = None, series: Items | None = None
    ) -> Path:
        """Write the report: one offline page (.html), a PDF, or all its tables as .xlsx."""
        from coursemine.api.report import report_bytes

        target = Path(path)
        with meter.step(_("Writing the report…")):
            save(target, report_bytes(lambda: self.document(mark, series), target.suffix))
        return target

    def _changed(self, **changes: Any) -> Self:
        selection = replace(self.selection, **changes)
        same: dict[str, Any] = {"origin": self._origin, "naming": self._naming}
        return type(self)(self.data, self._others, selection=selection, **same)

    def _command(self, options: Mapping[str, object]) -> str:
        """The command line that makes the same report."""
        chosen = asdict(self.selection)
        chosen["pass_marks"] = ["=".join(pair) for pair in chosen["pass_marks"]]
        chosen["language"] = language() != "en" and language()
        words = ["coursemine", "report", *self._origin]
        for key, given in {**chosen, **options}.items():
            for value in given if isinstance(given, list | tuple) else [given]:
                if value is not None and value is not False:
                    words += [getattr(setting, key).flag, *([] if value is True else [str(value)])]
        return command_line(words)


@refuses_forks
class MaskedCourse:
    """A course as a designer or provider may see it: its use, with no marks and no small counts.

    It is always the whole class over the whole time, since two narrowings could differ by one
    student. `students` is text, such as "23", "<5" or ">41". In a class of under five, `n` is 0.
    """

    def __init__(self, course: Course) -> None:
        self._cohort = course.whole_class_without_marks

    def analyse(self, name: str, /) -> Result:
        check_names([name], analyses.ANALYSES)
        if not (masked := analyses.named(name).masked):
            raise SettingError(_("Only the course's teachers can ask this."))
        cohort, size = self._cohort, mask(self._cohort.n)
        population = Population(size.count or 0, _("{count} students", count=size.text))
        settings = {"course": cohort.data.name}
        return result_of(masked(cohort), cohort, population, settings, [what_is_hidden()])

    def usage(self) -> Result:
        """Students per activity."""
        return self.analyse("usage")

    def timeline(self) -> Result:
        """Students per week. Beside the rows: `activity_weeks` and `hours`."""
        return self.analyse("timeline")

    def paths(self) -> Result:
        """At least how many students went from one activity to another."""
        return self.analyse("paths")

    def core_group(self) -> Result:
        """The verdict on each series."""
        return self.analyse("core-group")


def result_of(
    answer: Answer,
    cohort: Cohort,
    population: Population,
    settings: Mapping[str, Any],
    notes: Sequence[str | None] = (),
) -> Result:
    def dated(rows: Any) -> Any:
        """The rows with each week as the number of its first day, if the calendar is not known."""
        has_weeks = isinstance(rows, pl.DataFrame) and rows.schema.get("week") == pl.Date
        days = (pl.col("week") - DAY_ZERO.date()).dt.total_days()
        return rows.with_columns(days) if has_weeks and cohort.data.day_numbers else rows

    return Result(
        dated(answer.rows),
        answer.population or population,
        {**settings, **answer.settings},
        {name: dated(rows) for name, rows in answer.beside.items()},
        answer.complete,
        list(dict.fromkeys(filter(None, [*notes, *answer.notes]))),
        answer.show,
        answer.survey,
        answer.opening,
    )


def check_names(given: Iterable[str], known: Iterable[str]) -> None:
    """Raise an error for a name that is not known, with the nearest ones that are."""
    known = list(known)
    for name in set(given).difference(known):
        raise unknown(name, known)


def _taken(parameter: Parameter, value: Any) -> Any:
    if parameter.kind == "course":
        return value.cohort
    return rows_in(value) if parameter.kind == "file" else value


def rows_in(source: Profiles, encoding: str | None = None) -> Rows:
    if isinstance(source, Mapping):
        return source
    if not isinstance(source, str | PathLike):
        return dict(enumerate(source.to_dicts() if isinstance(source, pl.DataFrame) else source, 1))
    from coursemine.sources.formats.file import Finder
    from coursemine.sources.formats.table import Table
    from coursemine.sources.options import ReadOptions
    from coursemine.sources.reading import open_file

    with ExitStack() as archives:
        finder = Finder(archives)
        finder.add_paths([source])
        options = ReadOptions(encoding=encoding)
        opened = [document for file in finder.files for document in open_file(file, options)[0]]
        if len(opened) != 1 or not isinstance(table := opened[0], Table):
            problem = _("Give the profiles as one table, with a heading for each column.")
            raise InputError(problem, file=Path(source).name)
        return {row[-1]: dict(zip(table.header, row, strict=False)) for row in table.rows().rows()}
