"""A course's settings hold in every face, and each can be taken back."""

import pytest

import coursemine as cm
from coursemine.errors import SettingError, UnaskedError

A, B = "amuller3058@students.example.edu", "amuller2960@students.example.edu"


@pytest.fixture
def art(warehouse, table):
    rows = (f"s{n}@example.edu,{n % 2},{40 + n},{n}" for n in range(12))
    warehouse.import_files(table("a.csv", "Email,Ex1,Midterm exam,Oral", *rows), course="Art")
    return warehouse


def mark_of(warehouse):
    return warehouse.course(1).impact().settings["mark"]


def test_commands_python_sql_and_batch_agree(art, run, ask, tmp_path):
    run("set", "--course", "Art", "--name", "Art 1", "--mark", "Oral", "--pass-mark", "Or*=8")
    assert "Or*=8" in run("set", "--course", "Art 1").output
    assert ask("impact", "--course", "Art 1")["settings"]["mark"] == "Oral" == mark_of(art)
    assert art.course("Art 1").where("passed:Oral").population.n == 4
    assert art.sql("FROM marks WHERE passed").rows.height == 4
    overruled = ask("marks", "--course", "Art 1", "--pass-mark", "O*=10")["rows"]
    assert [row["passed"] for row in overruled if row["item"] == "Oral"] == [2]
    assert cm.analyse_all(tmp_path / "out", workers=1, reports=False).rows["mark"].item() == "Oral"
    run("set", "--course", "Art 1", "--mark", "", "--pass-mark", "Or*=")
    assert (mark_of(art), art.find(1).settings.pass_marks) == ("Midterm exam", {})


@pytest.mark.parametrize(("chosen", "expected"), [(None, "Final exam"), ("Oral", "Oral")])
def test_a_guessed_exam_is_guessed_again_and_a_chosen_one_stays(art, table, chosen, expected):
    art.set("Art", mark=chosen)
    rows = (f"s{n}@example.edu,{60 + n}" for n in range(12))
    art.import_files(table("b.csv", "Email,Final exam", *rows))
    assert mark_of(art) == expected


@pytest.mark.parametrize(
    ("wrong", "error"),
    [
        ({"mark": "Nothing"}, SettingError),
        ({"pass_marks": {"Nothing": 1}}, SettingError),
        ({"pass_marks": {"Oral": "many"}}, SettingError),
        ({"pass_marks": {"Oral": 600}}, UnaskedError),
        ({"timezone": "Mars/Olympus"}, SettingError),
        ({"staff": "nobody@example.edu"}, SettingError),
        ({"exam": "Oral"}, SettingError),
    ],
)
def test_a_wrong_setting_changes_nothing(art, wrong, error):
    before = art.stored()
    with pytest.raises(error):
        art.set("Art", name="New", **wrong)
    assert art.stored() == before


def test_staff_stay_out_of_later_files_until_that_is_taken_back(art, table):
    assert art.set("Art", staff=["s1@example.edu", "S2@example.edu"]).students == 10
    rows = (f"s{n}@example.edu,{n + 3}" for n in range(12))
    assert art.import_files(table("b.csv", "Email,Essay", *rows))[0].course.students == 10
    assert art.undo("Art").course.students == 10
    assert art.set("Art", roles={"s1@example.edu": ""}).students == 11
    art.forget(student="s2@example.edu")
    assert art.find("Art").settings.roles == {}


def test_a_zone_converts_times_that_have_one_and_names_those_that_have_none(warehouse, table):
    for course, ending, hour in (("Zoned", "Z", 11), ("Plain", "", 10)):
        rows = (f"s{n},Page,2025-03-03T10:0{n}:00{ending}" for n in range(6))
        warehouse.import_files(table("l.csv", "student,activity,time", *rows), course=course)
        changed = warehouse.set(course, timezone="Europe/Berlin")
        assert (changed.first_event.hour, changed.facts["timezone"]) == (hour, "Europe/Berlin")
        assert warehouse.set(course, timezone="").first_event.hour == 10


def test_a_wrong_tie_is_corrected_and_the_number_of_students_stays(warehouse, moodle):
    folder = moodle / "moodle-5.0/formal-basics"
    files = [folder / "log.csv", folder / "grades_real_comma.csv"]

    def figures(course):
        return course.population.n, course.impact("Exam").rows.select("activity", "mean").rows()

    right = figures(cm.read(*files, same_person={"60": A, "62": B}))
    (wrong,) = warehouse.import_files(files, same_person={"60": B, "62": A})
    assert figures(warehouse.course(1)) != right
    assert wrong.course.students == right[0]
    warehouse.import_files(files, same_person={"60": A, "62": B})
    assert figures(warehouse.course(1)) == right
    warehouse.undo(1)
    warehouse.set(1, same_person={"60": A})
    assert figures(warehouse.course(1)) == right

    warehouse.set(1, same_person={"60": B})
    (later,) = warehouse.import_files(folder / "backup_users_logs.mbz")
    assert later.course.students == right[0]
    assert any("was not used" in note for note in later.notes)
