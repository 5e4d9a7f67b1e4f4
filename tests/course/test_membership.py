from dataclasses import replace

import pytest

from coursemine.course.combine import combine
from coursemine.course.linking.contradictions import Side, contradictions
from coursemine.course.linking.membership import by_course
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import InputError
from tests.course.making import gradebook, log, marks_table, name, one, part

LOGIC, JAVA = log(range(10, 40), roles={}), log(range(20, 50), roles={}, lms_id="3", name="Java")


def course_of(one_part, courses):
    (own,) = [group for group in by_course([*courses, one_part]) if one_part in group]
    return next((courses.index(other) for other in own if other in courses), None)


def test_a_single_part_is_returned_as_it_is():
    assert combine([LOGIC]) == [LOGIC] == combine([LOGIC, LOGIC])
    assert combine([]) == []


def test_courses_go_by_source_and_id_and_else_by_name():
    renamed, next_year = replace(LOGIC, name="Logic I"), replace(LOGIC, lms_id="9")
    elsewhere = log(range(10, 40), key=Pseudonyms("other", b"key"))
    assert course_of(renamed, [JAVA, LOGIC]) == 1
    assert course_of(replace(LOGIC, lms_id=None, name=" LOGIC"), [JAVA, LOGIC]) == 1
    assert course_of(next_year, [JAVA, LOGIC]) is None
    assert len(combine([LOGIC, renamed, next_year, elsewhere, JAVA])) == 4


def test_marks_join_the_course_that_has_their_students():
    assert course_of(gradebook(dict.fromkeys(range(20, 50))), [LOGIC, JAVA]) == 1
    assert course_of(marks_table(dict.fromkeys(range(10, 30), 1.0)), [LOGIC, JAVA]) == 0
    with pytest.raises(InputError, match="not clear which"):
        course_of(marks_table({"Student 208": 1.0}), [LOGIC, JAVA])


def test_marks_that_fit_two_courses_need_to_be_told_which():
    with pytest.raises(InputError, match=r"marks.csv: .* `course`"):
        combine([LOGIC, JAVA, marks_table(dict.fromkeys(range(20, 40), 1.0))])


def test_another_classs_roster_does_not_redefine_this_one():
    (reason,) = contradictions([Side.of(LOGIC), Side.of(gradebook(dict.fromkeys(range(20, 50))))])
    assert reason.startswith("grades.csv has another class: 10 of its 30 students")
    named = gradebook(dict.fromkeys(range(20, 50)), name="Logic")
    assert one(LOGIC, named).people.height == 40


def test_a_part_with_only_an_id_joins_one_with_only_a_name():
    members = part("p.csv", people=[{"name": name(user)} for user in range(10, 40)], lms_id="2")
    assert one(replace(LOGIC, lms_id=None), members).lms_id == "2"


def test_ids_that_come_with_other_names_are_from_another_site():
    def renamed(*users):
        return log(range(10, 40), names=lambda user: name(user + 100 * (user in users)), lms_id="7")

    assert len(combine([LOGIC, renamed(10, 11)])) == 2
    with pytest.raises(InputError, match="`source`"):
        combine([LOGIC, renamed(*range(10, 30))])
