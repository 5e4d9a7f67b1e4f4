import json
from datetime import datetime

import pytest

from coursemine.course.combine import combine
from coursemine.errors import InputError
from tests.sources import samples
from tests.sources.looking import (
    alias_kinds,
    kinds,
    marks,
    notes,
    read_text,
    stored_text,
    told,
    users,
)
from tests.sources.samples import json_lines, statement, thing


def test_xapi(tmp_path):
    [part] = read_text(tmp_path, json_lines(samples.STATEMENTS), timezone="Europe/London")
    assert (part.name, part.files[0].first_event) == ("Cells", datetime(2024, 4, 3, 9))
    assert kinds(part) == {"Slides": "file", "Übung": "quiz"}
    assert part.attempts["person", "number", "score", "passed"].sort("person", "number").rows() == [
        (0, 1, 4, False),
        (0, 2, 8, True),
        (1, 1, 9, True),
    ]
    assert marks(part) == {"Übung": [8, 9]}
    assert "Brandt" not in stored_text(part)


def test_xapi_leaves_out_voided_and_repeated_statements(tmp_path):
    views = [statement(who, "viewed", thing("Slides"), id=who) for who in "abbc"]
    void = statement("teacher", "voided", {"objectType": "StatementRef", "id": "c"})
    answer = json.dumps({"statements": [void, *views, {"actor": 3}], "more": ""})
    [part] = read_text(tmp_path, answer)
    assert users(part) == {"Slides": 2}
    assert part.files[0].left_out == {
        "not a use of an activity": 1,
        "repeats an earlier row": 1,
        "deleted": 1,
        "not readable": 1,
    }


def test_xapi_accounts_on_two_sites_are_two_people(tmp_path):
    actors = [{"account": {"homePage": site, "name": "7"}} for site in ("http://a", "http://b")]
    views = [statement("", "viewed", thing("Slides"), actor=actor) for actor in actors]
    [part] = read_text(tmp_path, json_lines(views))
    assert users(part) == {"Slides": 2}


def test_a_stream_without_any_use_says_why(tmp_path):
    with pytest.raises(InputError, match="not a use of an activity"):
        read_text(tmp_path, json_lines([statement("a", "login", thing("Site"))]))


def test_caliper(tmp_path):
    envelope = {"sensor": "https://example.edu/sensor", "data": samples.CALIPER_EVENTS}
    [part] = read_text(tmp_path, json.dumps(envelope, indent=2))
    assert part.people["role"].to_list() == ["student", "staff"]
    assert users(part, "viewed") == {"Slides": 1, "Übung": 1}
    assert part.attempts["person", "number", "score"].rows() == [(0, 1, 7.5)]
    assert part.files[0].left_out == {"not a use of an activity": 1, "repeats an earlier row": 1}


def test_open_edx(tmp_path):
    [part] = read_text(tmp_path, json_lines(samples.TRACKING_LOG))
    assert part.people["role"].to_list() == ["presumed", "presumed", "staff"]
    assert users(part) == {"Übung": 1, "video intro": 1}
    assert told(part)["Übung"] == {"attempted", "first_try"}
    assert part.attempts["number", "passed"].rows() == [(1, False), (2, True)]
    assert marks(part) == {"Course grade": [20], "Übung": [2]}


def test_a_broken_line_is_counted_but_a_cut_log_is_refused(tmp_path):
    lines = json_lines(samples.TRACKING_LOG)
    [part] = read_text(tmp_path, lines + '{"event_type": \n' + lines)
    assert "1 (row 9)" in notes(part)
    with pytest.raises(InputError, match=r"row 8: .* cut short"):
        read_text(tmp_path, lines[:-20])


def test_canvas_course_activity_joins_its_gradebook(tmp_path):
    [part] = read_text(tmp_path, samples.CANVAS_ACTIVITY)
    assert (part.name, part.lms_id) == ("Cells", "7")
    assert users(part, "viewed") == {"Übung (1)": 2, "Q & A": 1}
    assert users(part, "attempted")["Übung (1)"] == 1
    assert part.events["count"].sum() == 11
    [course] = combine([part, *read_text(tmp_path, samples.CANVAS_GRADEBOOK)])
    assert course.people["role"].to_list() == ["student"] * 3


def test_canvas_course_activity_has_student_numbers(tmp_path):
    header = "Student Id,Student SIS ID,Content Type,Content Name,Times Viewed,Start Date\n"
    [part] = read_text(tmp_path, header + "11,S0041,course.pages.page,Notes,2,2024-04-03\n")
    assert alias_kinds(part, "S0041") == {"number"}


def test_canvas_access_report(tmp_path):
    header = "User ID,Display Name,Category,Class,Title,Views,Participations,First Access"
    rows = [
        "11,Ann Lee,files,attachment,Slides.pdf,4,",
        "12,Bo Li,files,attachment,Slides.pdf,1,",
        "11,Ann Lee,quizzes,quizzes/quiz,Ex1,3,1",
        "12,Bo Li,quizzes,quizzes/quiz,Ex1,1,",
        "11,Ann Lee,home,course,Course Home,9,",
        "12,Bo Li,modules,,Course Modules,2,",
        "12,Bo Li,roster,teacher_enrollment,Dr Okafor,1,",
    ]
    text = "\n".join([header, *(f"{row},2024-04-03 10:15:00" for row in rows)])
    [part] = read_text(tmp_path, text)
    assert users(part, "viewed") == {"Slides.pdf": 2, "Ex1": 2}
    assert users(part, "attempted")["Ex1"] == 1
    assert "Okafor" not in stored_text(part)
