"""The bundled example courses, read through the ordinary import."""

import tempfile
from functools import cache, partial
from pathlib import Path

from coursemine.api.course import Course
from coursemine.api.naming import of_files
from coursemine.api.reading import read
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms, Remembering
from coursemine.errors import SettingError
from coursemine.examples import PASS_MARKS, example_courses, write_downloads
from coursemine.examples.papers import SIXTY_STUDENTS, write_sixty_students
from coursemine.forking import check_not_forked
from coursemine.language import _


def example(name: str = "Java") -> Course:
    """A simulated course from the papers: "Java", "Formal Basics" or "Formal Basics 2007".

    "Statistics" is one in its eighth week, with quiz answers and a forum. The pass marks of
    all are set. "Sixty students" is the table of the paper on fuzzy rules.
    """
    check_not_forked()
    if name == SIXTY_STUDENTS:
        with _scratch() as folder:
            return read(write_sixty_students(folder), course=name, columns={"student": "Student"})
    # One key for all of them, so that "enrolled:Java" finds the same students.
    simulated = cache(partial(_simulated, pseudonyms := Remembering()))
    naming = partial(of_files, simulated(name), pseudonyms)
    course = Course(simulated(name), simulated, origin=[name], naming=naming)
    return course.with_pass_marks(PASS_MARKS)


def _scratch() -> tempfile.TemporaryDirectory[str]:
    """Windows deletes no open file, and a server may quit while it is reading an example."""
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)


def _simulated(pseudonyms: Pseudonyms, name: str) -> CourseData:
    courses = {course.short_name: course for course in example_courses()}
    if name not in courses:
        names = ", ".join([*courses, SIXTY_STUDENTS])
        raise SettingError(_("The examples are: {names}.", names=names))
    with _scratch() as folder:
        return read(write_downloads(courses[name], Path(folder, name)), pseudonyms=pseudonyms).data
