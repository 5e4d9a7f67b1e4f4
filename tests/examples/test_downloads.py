import csv
import re
from datetime import datetime

import openpyxl
import pytest

from coursemine.examples import downloads, paper_courses, write_course, write_examples

SIZE = {"students": 40, "activities": 12, "log_rows": 3_000}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return write_examples(tmp_path_factory.mktemp("examples"))


@pytest.fixture
def real(data):
    return data / "moodle" / "moodle-5.0" / "formal-basics"


def one(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def sheet(path):
    return list(openpyxl.load_workbook(path)["Grades"].values)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_files_are_named_as_moodle_names_them(folders):
    assert list(folders) == ["Formal Basics", "Java", "Formal Basics 2007", "Statistics"]
    *names, log = sorted(contents(folders["Java"]))
    quizzes = [f"Java-Ex{number}-grades.csv" for number in range(1, 8)]
    assert names == ["Java Grades.xlsx", *quizzes, "courseid_3_participants.csv"]
    assert re.fullmatch(r"logs_Java_201002\d\d-\d{4}\.csv", log)


def test_the_same_seed_gives_the_same_bytes(folders, tmp_path):
    for name, folder in write_examples(tmp_path).items():
        assert contents(folder) == contents(folders[name])
    first, again, other = (
        contents(write_course(tmp_path / name, **SIZE, seed=seed))
        for name, seed in [("first", 1), ("again", 1), ("other", 2)]
    )
    assert first == again != other


def test_batches_do_not_change_the_log(tmp_path, monkeypatch):
    whole = write_course(tmp_path / "whole", **SIZE, seed=1)
    monkeypatch.setattr(downloads, "_BATCH_ROWS", 700)
    assert contents(write_course(tmp_path / "batched", **SIZE, seed=1)) == contents(whole)
    times = [
        datetime.strptime(row[0], "%d/%m/%y, %H:%M:%S") for row in rows(one(whole, "logs_*"))[1:]
    ]
    assert len(times) == SIZE["log_rows"]
    assert times == sorted(times, reverse=True)


def test_the_files_tell_the_same_story(folders):
    for course in paper_courses():
        folder = folders[course.short_name]
        log = rows(one(folder, "logs_*"))
        header, *grades = sheet(one(folder, "*.xlsx"))
        roster = {row[2] for row in log if "assigned the role with id '5'" in row[6]}
        assert {f"{row[0]} {row[1]}" for row in grades} == roster
        assert len(rows(one(folder, "*participants.csv"))[1:]) == len(roster) + 1
        exam = {row[5]: row[header.index("Exam (Real)")] for row in grades if row[-3] != "-"}
        assert exam == dict(course.people.drop_nulls("exam").select("email", "exam").iter_rows())
        for quiz in course.activities.filter(kind="quiz")["name"]:
            attempts = rows(one(folder, f"*-{quiz}-grades.csv"))[1:-1]
            started = [r[1] for r in log if r[3:6:2] == [f"Quiz: {quiz}", "Quiz attempt started"]]
            assert [f"{row[1]} {row[0]}" for row in attempts] == started[::-1]
            assert all(float(row[7]) == sum(map(float, row[8:])) for row in attempts)
            best = {row[2]: float(row[7]) for row in sorted(attempts, key=lambda r: float(r[7]))}
            column = header.index(f"Quiz: {quiz} (Real)")
            assert {row[5]: row[column] for row in grades if row[column] != "-"} == best


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("logs_*", "log.csv"),
        ("*-Ex1-grades.csv", "quiz_Ex1.csv"),
        ("*participants.csv", "participants.csv"),
    ],
)
def test_headers_are_moodles_to_the_byte(folders, real, ours, theirs):
    header = one(folders["Java"], ours).read_bytes().split(b"\n")[0]
    assert header == (real / theirs).read_bytes().split(b"\n")[0]


def test_every_kind_of_log_row_occurs_in_a_real_log(folders, real):
    def shapes(path):
        return {
            (
                re.sub(r"\d+", "0", time),
                (actor == "-", affected == "-", actor == affected),
                context.split(":")[0],
                component,
                event,
                re.sub(r"\d+", "0", description),
            )
            for time, actor, affected, context, component, event, description, _, _ in rows(path)
        }

    assert shapes(one(folders["Java"], "logs_*")) - shapes(real / "log.csv") == set()


def test_quiz_cells_look_like_real_ones(folders, real):
    def shapes(paths):
        return {
            re.sub(r"\d+ \w+ \d{4}|\d+|[AP]M", "0", ",".join(row[3:]))
            for path in paths
            for row in rows(path)
        }

    assert shapes(folders["Java"].glob("*-grades.csv")) <= shapes(real.glob("quiz_Ex?.csv"))


def test_the_gradebook_has_real_columns_and_cell_types(folders, real):
    header, *grades = sheet(one(folders["Java"], "*.xlsx"))
    real_header, *real_grades = sheet(real / "grades_real.xlsx")
    assert list(header) == [name for name in real_header if name in header]
    for column, name in enumerate(header):
        real_types = {type(row[real_header.index(name)]) for row in real_grades}
        types = {float if type(row[column]) is int else type(row[column]) for row in grades}
        # The total is "-" for a student without any mark, and this real course has none such.
        assert types <= real_types | ({str} if name == "Course total (Real)" else set()), name
