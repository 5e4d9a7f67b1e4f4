"""Rows and files that look like students, and are none."""

import json

import pytest
import xlsxwriter

from tests.sources.looking import marks, notes, read, read_text

STUDENTS = "Ida Voss,1,40\nJulia Rao,0,55\nLi Wei,1,70\n"


@pytest.mark.parametrize(
    "second",
    [
        "Units,0/1,points",
        "(text),(0/1),(%)",
        "Full name,Watched,Winter",
        "Weight,10%,90%",
        ",used,result",
        "Surname and given,yes/no,out of 100",
        "Nombre,Visto,Examen\n,(0/1),[0-100]",
    ],
)
def test_a_second_row_of_the_header_is_no_student(tmp_path, second):
    [part] = read_text(tmp_path, f"Name,Video,Exam\n{second}\n{STUDENTS}")
    assert (part.people.height, part.events.height) == (3, 2)
    assert marks(part) == {"Exam": [40, 55, 70]}
    assert part.files[0].left_out == {"not a student's row": len(second.splitlines())}


def test_units_in_a_table_that_names_nobody(tmp_path):
    [part] = read_text(tmp_path, "Video,Exam\n0/1,points\n1,40\n0,55\n1,70\n")
    assert part.people.height == 3


@pytest.mark.parametrize("first", ["Max,absent,absent", "Mark,1,30", "Unit Smith,ill,late", "Al,,"])
def test_a_first_student_without_marks_is_still_one(tmp_path, first):
    [part] = read_text(tmp_path, f"Name,Video,Exam\n{first}\n{STUDENTS}")
    assert part.people.height == 4


@pytest.mark.parametrize(
    "header",
    [
        "First name,Last name,Quiz: Ex1 (Real),Exam (Real)",
        "First Name,Last Name,Ex1 [Total Pts: 10 Score] |1,Exam [Total Pts: 99 Score] |2",
    ],
)
def test_a_second_header_in_a_gradebook(tmp_path, header):
    rows = "Vorname,Nachname,Test,Klausur\nIda,Voss,4,40\nLi,Wei,7,70\n"
    [part] = read_text(tmp_path, f"{header}\n{rows}")
    assert (part.people.height, part.files[0].rows_read) == (2, 3)


def test_json_in_a_folder_must_name_people(tmp_path):
    things = [{"id": n, "name": f"Group {n}", "size": 3 + n} for n in range(4)]
    for name in ("groups.json", "forums.json"):
        (tmp_path / name).write_text(json.dumps(things))
    students = [{"student": f"s{n}", "Exam": 40 + n} for n in range(3)]
    (tmp_path / "marks.json").write_text(json.dumps(students))
    [part] = read(tmp_path)
    assert marks(part) == {"Exam": [40, 41, 42]}
    assert notes(part).count("passed over") == 1
    assert "2 (forums.json, groups.json)" in notes(part)
    assert read(tmp_path / "groups.json")[0].people.height == 4


def test_saved_answers_of_web_services_under_other_names(data, tmp_path):
    folder = data / "moodle/moodle-5.0/formal-basics"
    for number, path in enumerate((folder / "webservice").iterdir()):
        (tmp_path / f"{number}{''.join(path.suffixes)}").write_bytes(path.read_bytes())
    [part] = read(tmp_path, folder / "participants.csv")
    assert f"table of students: {number + 1} (" in notes(part)


def test_the_context_other_is_a_deleted_activity(tmp_path):
    rows = "ida,Quiz: Ex1\nida,Other\nli,File: Notes\nli,Quiz: Ex1\n"
    [part] = read_text(tmp_path, f"user,Event context\n{rows}")
    states = dict(part.activities["name", "state"].rows())
    assert states == {"Ex1": None, "Other": "deleted", "Notes": None}
    [part] = read_text(tmp_path, "user,activity\nida,Video\nida,Other\n")
    assert not part.activities["state"].count()


def test_sheets_of_weights_and_statistics_are_no_students(tmp_path):
    sheets = {
        "Marks": [line.split(",") for line in f"Name,Video,Exam\n{STUDENTS}".splitlines()],
        "Boundaries": [["Grade", "From"], *zip("ABCDF", [70, 60, 50, 40, 0], strict=True)],
        "Statistics": [["Exercise", "Used"], *([f"Ex{n}", n] for n in range(30))],
        "Weights": [["Component", "Weight"], ["Homework", 60], ["Final exam", 40]],
    }
    with xlsxwriter.Workbook(tmp_path / "class.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    [part] = read(tmp_path / "class.xlsx")
    assert marks(part) == {"Exam": [40, 55, 70]}
    assert "3 (class.xlsx (Boundaries), class.xlsx (Statistics), " in notes(part)
