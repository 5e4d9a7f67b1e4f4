"""A course that was taught twice without a reset."""

from datetime import date, timedelta

import coursemine as cm
from tests.typed import START, STUDENTS, Log, use


def test_last_years_students_have_not_stopped_coming(data):
    both = cm.read(data / "cases/two-terms")
    this_year = cm.read(data / "moodle/moodle-5.0/java/log.csv")
    assert both.population.n == this_year.population.n == 65
    assert both.drop_off().rows.equals(this_year.drop_off().rows)
    assert any("2 classes" in note and 'period(until="2025-10-05")' in note for note in both.notes)
    earlier = both.period(until="2025-10-05")
    assert earlier.population.n == 65
    assert earlier.drop_off().rows["week"].max() < date(2025, 3, 1)


def weekly(path, *classes):
    """Each class is its students, and the weeks in which they open the notes."""
    log = Log()
    for students, weeks in classes:
        for week in weeks:
            log.now = START + timedelta(weeks=week)
            log.view("resource", students)
    return cm.read(log.save(path / "log.csv"))


def test_the_latest_class_is_counted_and_a_period_chooses_another(tmp_path):
    course = weekly(tmp_path, (STUDENTS[:12], range(10)), (STUDENTS[12:22], range(52, 62)))
    assert (course.population.n, use(course)) == (10, {"Notes": 10})
    assert course.drop_off().rows["stopped"].sum() == 0
    assert course.period(until="2025-12-31").population.n == 12


def test_students_who_leave_early_are_no_class_of_their_own(tmp_path):
    course = weekly(tmp_path, (STUDENTS[:12], range(4)), (STUDENTS[12:22], range(12)))
    assert course.population.n == 22
    assert course.drop_off().rows["stopped"].sum() == 12
