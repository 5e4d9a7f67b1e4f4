"""SQL, exports, and the five questions of docs/tables.md."""

import _thread
import json
import math
import re
import shlex
import signal
import threading
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from coursemine.errors import LimitError, SettingError
from coursemine.warehouse import parquet, sql, tables
from coursemine.warehouse.tables import NAMES
from tests import made_up
from tests.batch.courses import store
from tests.warehouse.expected import JAVA, contents

DOCS = (Path(__file__).parents[2] / "docs/tables.md").read_text(encoding="utf-8")
QUESTIONS = re.findall(r"```sh\n(coursemine .*?)\n```\n+```sql\n(.*?)```", DOCS, re.DOTALL)


def answers(truth, site):
    """For each question: the right answer, and where the command's JSON has it."""
    formal, java, _staff = truth["courses"]

    def who(course, name, did):
        activity = next(a for a in course["activities"] if a["name"] == name)
        return set(activity[did]["user_ids"]) - set(
            course["students_with_inactive_enrolment"]["user_ids"]
        )

    def cell(key, name, column):
        return lambda result: next(row[column] for row in result["rows"] if row[key] == name)

    tried = who(formal, "Ex6", "attempted") & who(formal, "Ex7", "attempted")
    marks = [mark for user, mark in formal["exam"]["marks"].items() if int(user) in tried]
    that_day = site.run(
        "SELECT DISTINCT userid FROM mdl_logstore_standard_log WHERE contextinstanceid = 38 AND "
        "target = 'course_module' AND action = 'viewed' AND realuserid IS NULL AND "
        "(to_timestamp(timecreated) AT TIME ZONE 'Europe/Berlin')::date = '2026-01-27'"
    )
    return [
        (3, lambda result: len(result["rows"])),
        (46, lambda result: result["population"]["n"]),
        (len(who(java, "Ex1", "finished")), cell("activity", "Ex1", "submitted")),
        (sum(marks) / len(marks), cell("item", "Exam", "mean")),
        (
            len(who(formal, "TrEx01", "viewed") & set(map(int, that_day.split()))),
            cell("activity", "TrEx01", "viewed"),
        ),
    ]


@pytest.mark.parametrize("number", range(5))
def test_the_papers_questions_with_and_without_sql(reference, final_site, truth, run, number):
    command, query = QUESTIONS[number]
    expected, pick = answers(truth, final_site)[number]
    assert expected > 0
    assert reference.sql(query).rows.item() == pytest.approx(expected)
    result = run(*shlex.split(command)[1:], "--format", "json", "--home", reference.home)
    assert pick(json.loads(result.stdout)) == pytest.approx(expected)


def test_every_table_and_column_is_documented(warehouse):
    for name in NAMES:
        (line,) = re.findall(rf"^\| `{name}` \|.*", DOCS, re.MULTILINE)
        columns = set(warehouse.sql(f"FROM {name}").rows.columns) - {"course_id", "course"}
        assert set(re.findall(r"`(\w+)`", line.split("|")[3])) == columns


@pytest.fixture
def logic(warehouse, table):
    file = table("a.csv", "id,=1+1,a'; --,Exam", *(f"s{n},1,{n % 2},{n + 50}" for n in range(6)))
    warehouse.import_files(file, course="@Logic")
    return warehouse


@pytest.mark.parametrize(
    "query",
    [
        "FROM read_text('{home}/key')",
        "FROM read_parquet('{home}/warehouse/courses/*/aliases-*')",
        "FROM '{home}/warehouse/courses/1/*.parquet'",
        "FROM glob('{home}/*')",
        "FROM aliases",
        "FROM query('COPY (SELECT 1) TO ''{home}/out''')",
        "COPY (SELECT 1) TO '{home}/out'",
        "ATTACH '{home}/out'",
        "SET enable_external_access = true",
        "CREATE TABLE t AS SELECT 1",
        "SELECT 1; SELECT 2",
        "SELEC 1",
        "",
    ],
)
def test_sql_only_reads_the_tables(logic, query):
    with pytest.raises(SettingError):
        logic.sql(query.format(home=logic.home.as_posix()))
    assert not (logic.home / "out").exists()


def test_sql_has_limits(logic):
    cut = logic.sql("FROM range(1000000000000)", max_rows=5)
    assert (cut.rows.height, cut.complete) == (5, False)
    assert logic.sql("FROM range(5)", max_rows=5).complete
    with pytest.raises(LimitError, match=r"0\.1 seconds"):
        logic.sql("SELECT sum(hash(range)) FROM range(1000000000000)", max_seconds=0.1)


def test_ctrl_c_stops_a_query(logic, monkeypatch):
    run = sql._portable

    def pressed_meanwhile(relation):
        threading.Timer(0.2, _thread.interrupt_main).start()
        return run(relation)

    monkeypatch.setattr(sql, "_portable", pressed_meanwhile)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):  # or the query would run for hours
        logic.sql("SELECT sum(hash(range)) FROM range(1000000000000)", max_seconds=math.inf)
    signal.signal(signal.SIGINT, before)


def test_any_answer_can_be_written_in_every_format(logic):
    result = logic.sql(
        "SELECT sum(1) AS n, 1 AS n, 1.5 AS d, 0 / 0 AS nan, NULL AS nothing, INTERVAL 1 DAY AS i, "
        "[1, 2] AS list, {'a': 1} AS struct, now() AS t, DATE '2025-01-02' AS day, 'a'::BLOB AS b, "
        "MAP {1: 2} AS map, TIME '10:00' AS clock;"
    )
    row = json.loads(result.to_json())["rows"][0]
    assert [row[key] for key in ("n", "n_1", "d", "nan", "list")] == [1, 1, 1.5, None, [1, 2]]
    assert all(result.to_bytes(format) for format in ("table", "csv", "xlsx"))


def test_tables_that_come_in_several_pieces_are_whole(reference, monkeypatch, tmp_path):
    whole = contents(reference)
    monkeypatch.setattr(tables, "_COURSES_AT_ONCE", 1)
    assert contents(reference) == whole
    reference.export(tmp_path)
    assert pl.read_parquet(tmp_path / "events.parquet").height == len(whole["events"])


def test_a_query_opens_only_the_courses_that_can_matter(reference, monkeypatch):
    opened, read = set(), parquet.verified
    monkeypatch.setattr(parquet, "verified", lambda *what: opened.add(what[1].name) or read(*what))
    reference.sql(QUESTIONS[2][1])
    assert opened == {JAVA}


def test_events_are_not_held_in_memory_to_be_joined(warehouse, monkeypatch):
    data = made_up.course(20, {"A": range(20)}).data
    many = replace(data, events=data.events.sample(2_000_000, with_replacement=True, seed=0))
    store(warehouse, {"A course with a long name": many})
    monkeypatch.setitem(sql._SANDBOX, "memory_limit", "40MB")
    query = "SELECT count(*) FROM students JOIN events USING (course, student)"
    assert warehouse.sql(query).rows.item() == many.events.height
    assert warehouse.sql("SHOW TABLES").rows["name"].to_list() == sorted(NAMES)


def test_one_course_may_be_given_without_a_list(reference):
    assert reference.sql("SELECT course FROM courses", courses="Java").rows.item() == JAVA


def test_names_stay_text(logic):
    query = "SELECT count(*) FROM events WHERE activity = 'a''; --'"
    assert logic.sql(query).rows.item() == 3


def test_exports_hold_the_tables_of_sql(logic, tmp_path):
    for path in logic.export(tmp_path / "parquet"):
        assert pl.read_parquet(path).rows() == logic.sql(f"FROM {path.stem}").rows.rows()
    logic.export(tmp_path / "csv", "csv")
    activities = pl.read_csv(tmp_path / "csv/activities.csv")
    assert activities.select("course", "activity").row(0) == ("'@Logic", "'=1+1")
    with pytest.raises(SettingError, match="outside"):
        logic.export(logic.home / "warehouse/courses/1")


def test_courses_without_a_creation_date_are_left_out_aloud(logic):
    result = logic.courses(since="2025-01-01")
    assert result.rows.is_empty()
    assert "when they were created: 1" in result.notes[0]
