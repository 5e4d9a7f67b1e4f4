"""Answers and due dates from other platforms and plain tables, and Moodle's awkward questions."""

import csv
from datetime import datetime

import pytest

import coursemine as cm
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.sources.platforms.moodle.site import records
from coursemine.sources.platforms.moodle.site.snapshot import snapshot
from tests.sources.samples import json_lines

DAY = 86_400
EITHER_GROUP = '{"op":"|","c":[{"type":"group","id":1},{"type":"group","id":2}]}'
NAMES = ["Ida Voss", "Jan Berg", "Kim Dahl", "Lea Fink", "Max Gorm", "Nia Holm"]


@pytest.fixture
def write(tmp_path):
    def written(name, rows):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            file.write(rows) if isinstance(rows, str) else csv.writer(file).writerows(rows)
        return tmp_path / name

    return written


def figures(*files, **options):
    rows = cm.read(*files, min_group=1, **options).questions().rows
    return rows.select("number", "question", "attempts", "facility").rows()


def options(*files):
    rows = cm.read(*files, min_group=1).questions().options
    return {
        (number, text): count for number, text, count in rows["number", "option", "count"].rows()
    }


def download(headers, cells, grades, out_of="2.00"):
    rows = [["Last name", "First name", "Status", "Started", "Completed", "Duration"]]
    rows[0] += [f"Grade/{out_of}", *headers]
    for name, own, grade in zip(NAMES, cells, grades, strict=False):
        times = ["13 March 2025 10:00 AM", "13 March 2025 10:05 AM", "5 mins"]
        rows.append([*name.split()[::-1], "Finished", *times, grade, *own])
    return rows


RESPONSES = [f"{kind} {n}" for n in (1, 2) for kind in ("Question", "Response", "Right answer")]


def test_options_may_hold_colons_and_semicolons_and_words_any_language(write):
    listed = ["Yes; it is", "Yes; but late", "No: never"]
    cells = [
        [
            *(
                f"Note: is it so?\n: {'; '.join(listed[at % 3 :] + listed[: at % 3])}",
                chosen,
                listed[0],
            ),
            *("Snow is white.", word, "Wahr" if word in ("Wahr", "Falsch") else "True"),
        ]
        for at, (chosen, word) in enumerate(
            [(listed[0], "True"), (listed[1], "Wahr"), (listed[0], "Falsch"), ("-", "False")]
        )
    ]
    file = write("C-Logic-responses.csv", download(RESPONSES, cells, [2, 1, 1, 0]))
    assert figures(file) == [(1, "Note: is it so?", 4, 0.5), (2, "Snow is white.", 4, 0.5)]
    assert options(file) == {
        (1, "Yes; it is"): 2,
        (1, "Yes; but late"): 1,
        (1, "No: never"): 0,
        (2, "True"): 2,
        (2, "False"): 2,
    }


def test_a_spreadsheet_may_have_respelled_numbers_and_truth(write):
    cells = [
        ["Half?: 0.50; 2; 0.25", "0.5" if at < 4 else "2.0", "0.5", "So?", "FALSE", "TRUE"]
        for at in range(6)
    ]
    file = write("C-Logic-responses.csv", download(RESPONSES, cells, [1, 1, 1, 1, 0, 0]))
    assert options(file) == {(1, "0.50"): 4, (1, "2"): 2, (1, "0.25"): 0} | {
        (2, "True"): 0,
        (2, "False"): 6,
    }


def test_what_the_totals_do_not_explain_has_no_mark(write):
    cells = [["Pick: a; b", "ab"[at % 2], "a", "Discuss.", f"Essay {at}", "-"] for at in range(6)]
    file = write("C-Logic-responses.csv", download(RESPONSES, cells, [1.9, 0.2, 1.3, 0.7, 1.1, 0]))
    assert figures(file) == [(1, "Pick", 6, 0.5), (2, "Discuss.", 0, None)]
    assert any("Add the quiz's Grades" in note for note in cm.read(file).questions().notes)
    assert "Essay" not in str(cm.read(file).data.answers.rows())


def test_a_typed_answer_is_kept_only_if_five_share_it_and_never_with_a_name(write):
    cells = [
        ["Who?", "With Ida Voss", "Nobody", "Sum?", "7" if at < 4 else "8", "8"] for at in range(6)
    ]
    file = write("C-Logic-responses.csv", download(RESPONSES, cells, [0, 0, 0, 0, 1, 1]))
    assert options(file) == {(1, "With …"): 6, (2, "8"): 2, (2, None): 4}


def test_a_dash_earns_nothing_and_an_essay_waits_for_its_mark(write):
    cells = [["0.33", "Requires grading", "-"], ["-", "0.33", "-"], ["0.17", "0.67", "-"]]
    headers = ["Q. 1 /0.33", "Q. 2 /0.67", "Q. 3 /0.00"]
    file = write(
        "C-Logic-grades.csv", download(headers, cells, ["Not yet graded", 0.33, 0.83], "1.00")
    )
    assert figures(file) == [(1, "Question 1", 3, 0.5), (2, "Question 2", 2, 0.75)]


def test_real_downloads_with_variants_and_random_slots(data):
    folder = data / "public/questions"
    grades = cm.read(folder / "moodle_grades_report.csv").questions()
    assert grades.rows["attempts"].to_list() == [272] * 9
    drawn = cm.read(folder / "moodle_responses_random_slots.csv").questions().rows
    assert drawn.filter(drawn="question")["attempts"].sum() == 4 * 102
    variants = cm.read(folder / "moodle_responses.csv")
    assert variants.questions().rows["attempts"][0] == 106
    assert not variants.data.answers["response"].count()


def test_canvas_leaves_both_cells_empty_where_a_question_was_not_drawn(write):
    header = ["name", "id", "section", "submitted", "attempt", "7: Read this", "0.0"]
    header += ["8: Leaf?", "2.0", "9: Root?", "2.0", "n correct", "n incorrect", "score"]
    cells = [("Oak", 2, "", ""), ("", "", r"Tap\, long", 1), ("", 0, "", ""), ("Elm", 0, "", "")]
    rows = [
        [name, at, "A", "2025-03-10 10:00:00 UTC", 1, "", 0, *own, 0, 0, 0]
        for at, (name, own) in enumerate(zip(NAMES, cells, strict=False))
    ]
    file = write("Trees Quiz Student Analysis Report.csv", [header, *rows])
    assert figures(file) == [(1, "Leaf?", 3, pytest.approx(1 / 3)), (2, "Root?", 1, 0.5)]
    assert cm.read(file, min_group=1).questions().rows["blank"].to_list() == [1, 0]


def statement(student, second, verb, target, result, parent=None):
    return {
        "actor": {"mbox": f"mailto:s{student}@uni.example"},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": target,
        "result": result,
        "context": {"contextActivities": {"parent": [parent] if parent else []}},
        "timestamp": f"2025-03-13T10:{second // 60:02}:{second % 60:02}Z",
    }


@pytest.mark.parametrize("with_totals", [True, False])
def test_xapi_answers_belong_to_the_attempt_that_they_precede(write, with_totals):
    quiz = {"id": "https://x.example/q", "definition": {"name": {"en": "Berries"}}}
    asked = {
        "type": "http://adlnet.gov/expapi/activities/cmi.interaction",
        "interactionType": "choice",
        "description": {"en": "<p>Which is red?</p>"},
        "choices": [
            {"id": str(n), "description": {"en": t}} for n, t in enumerate(["Goji", "Sloe", "Fig"])
        ],
        "correctResponsesPattern": ["0"],
    }
    question, statements = {"id": "https://x.example/q?sub=1", "definition": asked}, []
    for student, second, chosen in [(1, 0, "1"), (1, 100, "0"), (2, 0, "0"), (3, 0, "1")]:
        result = {"response": chosen, "score": {"raw": int(chosen == "0"), "max": 1}}
        statements.append(statement(student, second, "answered", question, result, quiz))
        statements += [statement(student, second + 30, "completed", quiz, result)] * with_totals
    file = write("lrs.jsonl", json_lines(statements))
    assert figures(file) == [(1, "Which is red?", 3, pytest.approx(1 / 3))]
    assert options(file) == {(1, "Goji"): 1, (1, "Sloe"): 2, (1, "Fig"): 0}
    marks = write("marks.csv", "email,Exam\ns1@uni.example,5\ns2@uni.example,7\ns3@uni.example,4\n")
    assert cm.read(file, marks, min_group=1).questions().rows["facility_after"].item() == 1


def test_open_edx_keeps_options_without_their_hints_and_no_typed_text(data):
    file = data / "public/openedx/problem_response_tracking.log.gz"
    course = cm.read(file, course="course-v1:OpenCraft+PRDemo1+2016")
    responses = set(course.data.answers["response"])
    assert {"Germany", "potato", "Indonesia", None} <= responses
    assert not [text for text in responses if text and ("hint" in text or "School" in text)]


WIDE = [["s1", "A", "b", "C", 61], ["s2", "A", "C", "", 40], ["s3", "D", "B", "C", 55]]
MARKED = [(1, "Q1", 3, pytest.approx(2 / 3)), (2, "Q2", 3, pytest.approx(2 / 3))]
MARKED += [(3, "Q3", 3, pytest.approx(2 / 3))]
HEADER = ["student", "Q1", "Q2", "Q3", "Exam"]


@pytest.mark.parametrize("at", [0, 3])
def test_a_key_may_be_a_row_of_the_table(write, at):
    rows = [*WIDE[:at], ["Key", "A", "B", "C", ""], *WIDE[at:], ["s4", "", "", "", 20]]
    file = write("Test 1.csv", [HEADER, *rows])
    assert figures(file) == MARKED
    course = cm.read(file, min_group=1)
    assert course.marks().rows.select("item", "marked").rows() == [("Test 1", 3), ("Exam", 4)]
    (account,) = course.summary().files
    assert (account["rows_read"], account["rows_used"]) == (5, 4)


@pytest.mark.parametrize(
    "key", ["question,answer\nQ1,a\nQ2,b\nQ3,c\n", "item,key\n1,A\n2,B\n3,C\n", "Q1,Q2,Q3\nA,B,C\n"]
)
def test_a_key_may_be_a_file(write, key):
    assert figures(write("test.csv", [HEADER, *WIDE]), write("key.csv", key)) == MARKED
    with pytest.raises(cm.InputError, match="fits no table of answers"):
        cm.read(write("key.csv", key))


def test_a_table_may_have_a_row_for_each_answer(write):
    rows = [[row[0], "Test", f"Q{n}", row[n], "ABC"[n - 1]] for row in WIDE for n in (1, 2, 3)]
    header = ["student", "quiz", "question", "answer", "right answer"]
    assert figures(write("long.csv", [header, *rows])) == MARKED


def test_numbered_columns_without_a_key_stay_what_they_were(write):
    file = write("t.csv", "id,Q1,Q2,Q3\ns1,1,0,1\ns2,1,1,0\ns3,0,1,1\n")
    assert cm.read(file).usage().rows["activity"].to_list() == ["Q1", "Q2", "Q3"]
    assert figures(file) == MARKED
    points = write("p.csv", "id,Q1,Q2,Q3\ns1,10,4.5,2\ns2,5,0,1\ns3,0,0,0\n")
    assert [row[3] for row in figures(points)] == pytest.approx([0.5, 1 / 3, 0.5])


def test_canvas_data_has_each_students_own_due_date(write):
    def table(name, values):
        rows = [{"key": {"id": n}, "value": value} for n, value in enumerate(values, 1)]
        return write(f"{name}.jsonl", json_lines(rows))

    due, later, handed_in = (f"2025-03-{day}T12:00:00Z" for day in (10, 14, 12))
    own = [
        (due, handed_in, False),
        (later, handed_in, False),
        (due, None, False),
        (due, None, True),
    ]
    enrolment = {"type": "StudentEnrollment", "course_id": 1, "course_section_id": 1}
    essay = {"title": "Essay", "context_id": 1, "submission_types": "online_upload", "due_at": due}
    course = cm.read(
        table(
            "enrollments",
            [enrolment | {"user_id": n, "workflow_state": "active"} for n in range(5)],
        ),
        table("assignments", [essay]),
        table(
            "submissions",
            [
                {"assignment_id": 1, "user_id": n, "workflow_state": "submitted"}
                | {"cached_due_date": date, "submitted_at": time, "excused": excused}
                for n, (date, time, excused) in enumerate(own)
            ],
        ),
    )
    told = course.deadlines().rows.select(
        "due", "students", "on_time", "late", "missing", "extended"
    )
    assert told.rows() == [(datetime(2025, 3, 10, 12), 3, 1, 1, 1, 1)]


def test_a_group_override_and_a_restriction_follow_moodles_order():
    rows = {
        "users": [(user, f"S {user}", None, f"s{user}", None, False) for user in range(1, 6)],
        "roles": [(user, True) for user in range(1, 6)],
        "enrolments": [(user, True, None) for user in range(1, 6)],
        "groups": [(1, "A", 1), (2, "A", 1), (2, "B", 2), (3, "B", 2), (4, "B", 2)],
        "modules": [(9, "assign", "Essay", 0, None, "visible", False, False, "General", DAY)],
        "audiences": [(9, group) for group in records.audience(EITHER_GROUP)],
        "overrides": [
            (9, None, 1, 2 * DAY, records.override_rank(None, 2 * DAY, 1)),
            (9, None, 2, 3 * DAY, records.override_rank(None, 3 * DAY, 2)),
            (9, 3, None, 4 * DAY, records.override_rank(3, 4 * DAY, None)),
            (9, 4, None, 4 * DAY, records.override_rank(4, 4 * DAY, None)),
            (9, 4, None, 5 * DAY, records.EXTENSION),
        ],
    }
    tables = {name: records.table(name, own) for name, own in rows.items()}
    course = records.Records(id=1, name="C", short_name="C", created=1, as_of=DAY, tables=tables)
    own = snapshot(course, Pseudonyms(), "UTC").extensions.sort("person")["due"]
    assert own.dt.epoch("d").to_list() == [2, 2, 4, 5, None]
    # Of a quiz's group overrides the latest holds, and 0 is "never closes".
    assert sorted([DAY, 0, 2 * DAY], key=lambda due: records.override_rank(None, due, None)) == [
        0,
        2 * DAY,
        DAY,
    ]
