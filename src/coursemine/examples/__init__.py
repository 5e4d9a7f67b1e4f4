"""Simulated courses, written as the files that a teacher downloads from Moodle 5.0."""

from pathlib import Path

from coursemine.examples.downloads import write_downloads
from coursemine.examples.papers import paper_courses
from coursemine.examples.running import running_course
from coursemine.examples.scaled import simulate_course
from coursemine.examples.simulation import PASS_MARKS, SimulatedCourse

__all__ = [
    "PASS_MARKS",
    "SimulatedCourse",
    "example_courses",
    "paper_courses",
    "simulate_course",
    "write_course",
    "write_downloads",
    "write_examples",
]


def example_courses() -> list[SimulatedCourse]:
    """The papers' three courses, and one that is still running."""
    return [*paper_courses(), running_course()]


def write_examples(folder: str | Path) -> dict[str, Path]:
    """Write the example courses, and return the subfolder of each by its short name."""
    return {
        course.short_name: write_downloads(course, Path(folder) / course.short_name)
        for course in example_courses()
    }


def write_course(
    folder: str | Path, *, students: int, activities: int, log_rows: int, seed: int
) -> Path:
    """Write one course of the given size into the folder, and return the folder."""
    course = simulate_course(students=students, activities=activities, log_rows=log_rows, seed=seed)
    return write_downloads(course, Path(folder))
