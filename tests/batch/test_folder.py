import csv
import json
import re

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coursemine as cm
from coursemine.batch import results, task
from coursemine.batch.folder import Folder, report_path
from tests.batch.courses import leaving, store


@pytest.fixture
def courses(warehouse):
    return store(warehouse, {name: leaving(20, {2: 6}) for name in ("Java", "Logic", "Zoology")})


@pytest.fixture
def quick_reports(monkeypatch):
    monkeypatch.setattr(cm.Course, "document", lambda course, mark: course)
    monkeypatch.setattr(task, "report_html", lambda course: repr(course).encode())


def holds(folder, text):
    files = [path for path in folder.rglob("*") if path.is_file()]
    cells = [
        str(cell)
        for path in files
        if path.suffix == ".xlsx"
        for sheet in openpyxl.load_workbook(path)
        for row in sheet.values
        for cell in row
    ]
    found = [*cells, *(path.name + path.read_text("utf-8", "ignore") for path in files)]
    return any(text.lower() in one.lower() for one in found)


def test_the_index_links_to_the_report_that_the_course_gives(warehouse, batch, out, tmp_path):
    store(warehouse, {"Java": leaving(20, {2: 6})})
    result = batch(reports=True)
    (link,) = re.findall(r'href="(reports/[^"]*)"', (out / "index.html").read_text("utf-8"))
    own = warehouse.course(1).report(tmp_path / "own.html")

    def words(path):
        return re.sub(r"<[^>]*>", "", path.read_text("utf-8"))

    assert words(out / link) == words(own)
    assert json.loads((out / "tables.json").read_bytes())["rows"] == result.rows.to_dicts()
    assert {path.stem for path in (out / "tables").iterdir()} == {"courses", *result.beside}


def test_only_what_changed_is_analysed_again(warehouse, courses, batch, monkeypatch):
    first = batch()
    assert batch().to_json() == first.to_json()
    assert batch.analysed == []
    store(warehouse, {"Logic": leaving(30, {2: 6})})
    assert batch().rows.sort("course")["students"].to_list() == [20, 30, 20]
    assert batch.analysed == [2]
    batch(include_inactive=True)
    assert batch.analysed == [1, 2, 3]
    monkeypatch.setattr(results, "VERSION", "99")
    batch(include_inactive=True)
    assert batch.analysed == [1, 2, 3]


def test_a_result_that_speaks_of_another_course_follows_it(warehouse, courses, batch):
    assert batch(courses="Java", where="enrolled:Logic").rows["students"][0] == 20
    store(warehouse, {"Logic": leaving(12)})
    assert batch(courses="Java", where="enrolled:Logic").rows["students"][0] == 12


def test_reports_are_made_when_missing_and_kept_otherwise(
    courses, batch, out, quick_reports, monkeypatch
):
    batch()
    batch(reports=True)
    assert batch.analysed == [1, 2, 3]
    batch(courses="Java")
    assert len(list((out / "reports").iterdir())) == 3
    (out / "reports" / "1-java.html").unlink()
    (out / "reports" / "2-logic.html").write_text("")
    batch(reports=True)
    assert batch.analysed == [1, 2]
    monkeypatch.setattr(results, "language", lambda: "de")
    batch(reports=True, courses="Java")
    assert batch.analysed == [1]


def test_a_damaged_record_is_made_again(courses, batch, out):
    first = batch()
    (out / ".batch" / "2.json").write_bytes(b'{"course": "\xff\0\0')
    assert batch().to_json() == first.to_json()
    assert batch.analysed == [2]


@pytest.mark.parametrize("chosen", [(), "Java", "No such course"])
def test_a_forgotten_course_leaves_the_folder(
    warehouse, courses, batch, out, quick_reports, chosen
):
    batch(reports=True)
    assert holds(out, "Zoology")
    warehouse.forget(course="Zoology")
    if chosen == "No such course":
        with pytest.raises(cm.SettingError):
            batch(courses=chosen)
    else:
        batch(courses=chosen)
    assert not holds(out, "Zoology")
    assert (out / "reports" / "2-logic.html").exists()


def test_a_forgotten_student_leaves_even_a_course_that_is_not_chosen(
    warehouse, batch, out, quick_reports, tmp_path
):
    for name, first in [("Java", 100), ("Logic", 200)]:
        rows = [f"s{first + number}@example.org,{number % 2}" for number in range(21)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["email,Ex1", *rows]))
        warehouse.import_files(tmp_path / f"{name}.csv", course=name)
    batch(reports=True)
    warehouse.forget(student="s205@example.org")
    batch(courses="Java")
    assert [path.name for path in (out / "reports").iterdir()] == ["1-java.html"]
    assert Folder(out).saved() == {1}
    assert batch().rows["students"].to_list() == [21, 20]


def test_a_damaged_course_is_listed_and_tried_again(warehouse, courses, batch, out):
    (path,) = warehouse.home.glob("warehouse/courses/2/events-*")
    content = path.read_bytes()
    path.write_bytes(content[:50])
    result = batch()
    assert (result.rows["course"].to_list(), result.complete) == (["Java", "Zoology"], False)
    assert result.failed["course"].to_list() == ["Logic"]
    assert "missing or damaged" in (out / "index.html").read_text("utf-8")
    path.write_bytes(content)
    assert batch().complete
    assert batch.analysed == [2]


def test_a_fault_of_ours_loses_one_course(courses, batch, monkeypatch):
    digest = task.digest
    monkeypatch.setattr(
        task,
        "digest",
        lambda cohort, mark: digest(cohort, mark) if cohort.data.name != "Java" else 1 / 0,
    )
    result = batch()
    assert result.rows.height == 2
    assert "ZeroDivisionError" in result.failed["problem"][0]


def test_names_stay_text(warehouse, batch, out, quick_reports):
    names = ["=1+1", "<b>x</b>", "a'; --", "../../up", "CON", "数学", "\x1b[2Jclear"]
    store(warehouse, {name: leaving(10, unused=[name]) for name in names})
    result = batch(reports=True)
    assert sorted(result.rows["course"]) == sorted(names)
    assert len(list((out / "reports").iterdir())) == len(names)
    assert "<b>x" not in (out / "index.html").read_text("utf-8")
    assert "\x1b" not in result.to_text()
    with (out / "tables" / "unused.csv").open(encoding="utf-8-sig", newline="") as file:
        assert ("'=1+1", "'=1+1") in [(r["course"], r["activity"]) for r in csv.DictReader(file)]
    sheets = openpyxl.load_workbook(out / "tables.xlsx")
    assert not any(cell.data_type == "f" for sheet in sheets for row in sheet for cell in row)


@given(st.text())
def test_a_reports_name_is_safe_everywhere(name):
    assert re.fullmatch(r"reports/7-[a-z0-9-]{1,48}\.html", report_path(7, name))


def test_other_peoples_files_are_left_alone(warehouse, courses, batch, out, quick_reports):
    out.mkdir()
    (out / "index.html").write_text("mine")
    with pytest.raises(cm.SettingError, match="which no batch wrote"):
        batch()
    (out / "index.html").rename(out / "notes.html")
    batch(reports=True)
    own = [out / "notes.html", out / "reports" / "1-java copy.html", out / "tables" / "mine.csv"]
    for path in own:
        path.write_text("mine")
    warehouse.forget(course="Java")
    batch()
    assert [path.read_text() for path in own] == ["mine"] * 3


@pytest.mark.parametrize(
    "slip", [{"since": "30.11.2025"}, {"pass_marks": {"Exam": "half"}}, {"home": "nowhere"}]
)
def test_a_slip_is_refused_and_loses_no_result(courses, batch, out, slip):
    batch()
    with pytest.raises(cm.SettingError):
        batch(**slip)
    assert Folder(out).saved() == {1, 2, 3}
    assert (out / "index.html").exists()


def test_two_runs_do_not_share_a_folder(courses, batch, out):
    with Folder(out).held(), pytest.raises(cm.SettingError, match="Another batch"):
        batch()
