"""Every release must open `version1/`, so it is never made anew.

It holds a simulated course from which one student was forgotten, and a plain table. Its key
protects nobody.
"""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl
import pytest

from coursemine.api.warehouse import Warehouse
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.warehouse.erasure.forgotten import veil
from coursemine.warehouse.storage import parquet
from tests.warehouse.expected import stored_bytes


def format_1(home, exam="", pass_marks=None):
    """A copy of the fixture, with the web application's settings for its first course."""
    shutil.copytree(Path(__file__).with_name("version1"), home)
    (home / "key").chmod(0o600)
    (home / "web").mkdir()
    with closing(sqlite3.connect(home / "web/accounts.sqlite")) as db, db:
        db.execute("CREATE TABLE web_coursesettings (course_id, exam, pass_marks)")
        row = (exam, json.dumps(pass_marks or {}))
        db.execute("INSERT INTO web_coursesettings VALUES (1, ?, ?)", row)
    # As format 1 could: remarks about two students.
    remarks = {0: "ill in May", 1: "copied"}
    with catalogue(home) as db:
        entry = json.loads(db.execute("SELECT entry FROM courses WHERE id = 2").fetchone()[0])
        folder = home / "warehouse/courses"
        old = pl.read_parquet(
            parquet.path_of(folder, 2, "categories", entry["tables"]["categories"])
        )
        said = pl.col("person").replace_strict(remarks, default="ok", return_dtype=pl.String)
        content = parquet.encode(pl.concat([old, old.with_columns(column=pl.lit("S"), value=said)]))
        entry["tables"]["categories"] = digest = parquet.digest_of(content)
        parquet.write(parquet.path_of(folder, 2, "categories", digest), content)
        db.execute("UPDATE courses SET entry = ? WHERE id = 2", [json.dumps(entry)])
    return home


@contextmanager
def catalogue(home):
    with closing(sqlite3.connect(home / "warehouse/catalogue.sqlite")) as db, db:
        yield db


@pytest.fixture
def old(tmp_path):
    shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "old")
    (tmp_path / "old/key").chmod(0o600)
    return Warehouse(tmp_path / "old")


def test_it_gives_the_same_answers(old):
    assert old.check().ok
    course = old.course("Simulated")
    assert course.population.n == 13
    assert course.usage().rows["viewed"].to_list() == [4, 9, 6, 5, 5, 4]
    assert course.marks().rows.filter(item="Exam")["mean"].item() == 69.125
    assert old.course("Table").where("Track=A").population.n == 4
    sizes = {"students": 21, "groups": 13, "events": 231, "attempts": 16, "marks": 41}
    assert {name: old.sql(f"FROM {name}").rows.height for name in sizes} == sizes


def test_new_files_join_its_students_and_the_forgotten_one_stays_out(old, table):
    emails = ("wbru1004", "teic1007", "rfal1010", "zbir1001")
    marks = table("oral.csv", "Email,Oral", *(f"{email}@example.edu,7" for email in emails))
    (imported,) = old.import_files(marks, course="Simulated")
    assert imported.course.students == 13
    joined = "SELECT count(*) FROM marks JOIN groups USING (student) WHERE item = 'Oral'"
    assert old.sql(joined).rows.item() == 3
    forgotten = old.pseudonyms("uni").of("zbir1001@example.edu")
    assert forgotten not in old.course("Simulated").data.aliases["key"]


def test_it_opens_without_its_key_and_is_upgraded_once_that_is_back(tmp_path):
    home = format_1(tmp_path / "old", exam="Ex1")
    (home / "key").rename(home / "away")
    assert Warehouse(home).course("Simulated").population.n == 13
    assert Warehouse(home).history("Simulated").rows.is_empty()
    (home / "away").rename(home / "key")
    assert Warehouse(home).find("Simulated").settings.mark == "Ex1"


def test_the_browsers_settings_come_along(tmp_path):
    old = Warehouse(format_1(tmp_path / "old", pass_marks={"Exam": "70", "Gone": "1"}))
    marks = old.course("Simulated").marks().rows.filter(item="Exam")
    passed = old.sql("FROM marks WHERE item = 'Exam' AND mark >= 70").rows.height
    assert marks["passed"].item() == passed > 0
    assert old.find("Simulated").settings.name == "Simulated"


def test_old_remarks_are_not_shown_and_can_be_erased(tmp_path, run, table):
    old = Warehouse(format_1(tmp_path / "old"))
    values = "SELECT DISTINCT value FROM categories WHERE category = 'S' ORDER BY 1"
    assert old.sql(values).rows["value"].to_list() == ["(other)", "ok"]
    old.import_files(table("more.csv", "id,Oral", "x1,7"), course="Table")
    assert any(b"copied" in content for content in stored_bytes(old))
    assert "`forget` with --remarks" in run("check", "--home", old.home).stderr
    run("forget", "--remarks", "--home", old.home)
    assert not any(b"copied" in content for content in stored_bytes(old))
    old.undo("Table")
    assert old.check().notes == ()
    assert old.course("Table").where("Track=A").population.n == 4


def test_a_bare_number_that_it_erased_stays_erased_in_its_courses(tmp_path, table):
    home = format_1(tmp_path / "old")
    with catalogue(home) as db:
        source = json.loads(db.execute("SELECT entry FROM courses WHERE id = 2").fetchone()[0])
        site = Pseudonyms(source["source"], bytes.fromhex((home / "key").read_text()))
        record = json.dumps([[["label", veil(site.of("3"))]]])
        db.execute("REPLACE INTO records VALUES ('forgotten people', ?, ?)", (site.source, record))
    marks = table("m.csv", "Student,Oral", *(f"{n},{n}" for n in range(1, 9)))
    for course, count in (("Table", 7), ("Art", 8)):
        Warehouse(home).import_files(marks, course=course, source=site.source)
        stored = Warehouse(home).course(course).data
        assert stored.marks.filter(item=stored.items["name"].index_of("Oral")).height == count
