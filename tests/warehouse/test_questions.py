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

import duckdb
import polars as pl
import pytest

from coursemine.errors import LimitError, SettingError
from coursemine.warehouse.sql import running as sql
from coursemine.warehouse.sql import tables
from coursemine.warehouse.sql.tables import NAMES
from coursemine.warehouse.storage.home import Home
from coursemine.warehouse.storage.store import Store
from tests import made_up
from tests.batch.courses import store
from tests.warehouse.expected import JAVA

DOCS = (Path(__file__).parents[2] / "docs/tables.md").read_text(encoding="utf-8")
QUESTIONS = re.findall(r"```shell\n(coursemine .*?)\n```\n+```sql\n(.*?)```", DOCS, re.DOTALL)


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


@pytest.mark.parametrize(
    "source",
    [
        "FROM '{file}'",
        'FROM "{stem}".parquet',
        "FROM read_parquet('{file}')",
        "FROM read_blob('{file}')",
        "FROM system.main.READ_PARQUET(getvariable('people'))",
        "FROM parquet_metadata('{file}')",
        "FROM query_table('stored.people')",
        "FROM query('FROM stored.people')",
        "FROM histogram('stored.people', pseudonym)",
        "FROM stored.people",
        "FROM memory.stored.shared",
        "FROM step.students",
        "SUMMARIZE '{file}'",
        "SHOW '{file}'",
        'FROM (WITH "{file}" AS (SELECT 1) SELECT 1), "{file}"',
        "SELECT 1 ORDER BY (SELECT max(role) FROM stored.people)",
        "SELECT ('FROM stored.people').JSON_SERIALIZE_PLAN()",
        "FROM enable_logging()",
    ],
)
def test_a_query_cannot_open_the_files_behind_its_tables(logic, source):
    (file,) = logic.home.rglob("people-*")
    source = source.format(file=file.as_posix(), stem=file.with_suffix("").as_posix())
    with pytest.raises(SettingError, match="no file"):
        logic.sql(f"FROM students, ({source})")


def test_a_with_clause_cannot_write(logic):
    (file,) = logic.home.rglob("people-*")
    with pytest.raises(SettingError, match="read-only"):
        logic.sql(f"WITH w AS (COPY (SELECT 1) TO '{file}' (USE_TMP_FILE false)) FROM students")
    assert logic.check().ok


def test_duckdb_itself_keeps_the_aliases_shut(logic, monkeypatch):
    monkeypatch.setattr(sql.guard, "tables_named", lambda *_arguments: NAMES)
    (file,) = logic.home.rglob("aliases-*")
    with pytest.raises(SettingError, match="no file"):
        logic.sql(f"FROM '{file}'")


def test_a_condition_never_sees_the_rows_of_staff(warehouse):
    data = made_up.course(6, {"Page": range(6)}, {"Exam": [1, 2, 3, 4, 5, 666]}).data
    is_staff = pl.col("person") == data.marks.filter(value=666)["person"].item()
    role = pl.when(is_staff).then(pl.lit("staff", data.people["role"].dtype)).otherwise("role")
    store(warehouse, {"Logic": replace(data, people=data.people.with_columns(role=role))})
    for fails_on_staff in ("mark::TINYINT > 0", "if(mark > 5, error(mark::VARCHAR), true)"):
        assert warehouse.sql(f"FROM marks WHERE {fails_on_staff}").rows.height == 5


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("FROM MAIN.Students", 6),
        ("FROM students, unnest([1, 2])", 12),
        ("WITH RECURSIVE t(n) AS (SELECT 1 UNION SELECT n + 1 FROM t WHERE n < 3) FROM t", 3),
        ("PIVOT marks ON item IN ('Exam') USING max(mark) GROUP BY student", 6),
        ("FROM information_schema.tables WHERE table_schema = 'main'", len(NAMES)),
        ("SUMMARIZE students", 4),
        ("DESCRIBE students", 4),
        ("SHOW students", 4),
    ],
)
def test_ordinary_queries_are_not_refused(logic, query, rows):
    assert logic.sql(query).rows.height == rows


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


@pytest.mark.parametrize("condition", ["course = 'B'", "course LIKE '%B'", "course_id IN (2, 9)"])
def test_a_condition_on_the_course_skips_the_files_of_others(warehouse, condition):
    store(warehouse, dict.fromkeys("ABC", made_up.course(6, {"Page": range(6)}).data))
    stored = tables.Tables.of(Store(Home(warehouse.home)), warehouse.stored())
    with duckdb.connect() as db:
        stored.create(db, list(stored.files(["events"])))
        next(warehouse.home.glob("warehouse/courses/3/events-*")).write_bytes(b"unreadable")
        query = f"SELECT count(DISTINCT student) FROM events WHERE {condition} AND count > 0"
        assert db.execute(query).fetchall() == [(6,)]


def test_a_query_whose_files_were_just_replaced_starts_over(logic, table, monkeypatch):
    lock = sql._lock

    def overtaken(*arguments):
        monkeypatch.setattr(sql, "_lock", lock)
        logic.import_files(table("b.csv", "id,Oral", "s1,7", "s2,8"), course="@Logic")
        logic.forget(student="s3")  # until now, undo has kept the old files
        lock(*arguments)

    monkeypatch.setattr(sql, "_lock", overtaken)
    assert logic.sql("SELECT sum(mark) FROM marks WHERE item = 'Oral'").rows.item() == 15


def test_events_are_not_held_in_memory_to_be_joined(warehouse, monkeypatch):
    data = made_up.course(20, {"A": range(20)}).data
    many = replace(data, events=data.events.sample(2_000_000, with_replacement=True, seed=0))
    store(warehouse, {"A course with a long name": many})
    monkeypatch.setitem(sql._SETTINGS, "memory_limit", "40MB")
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


def test_an_export_that_fails_leaves_the_earlier_one(logic, tmp_path, monkeypatch):
    before = {path: path.read_bytes() for path in logic.export(tmp_path / "out")}

    def fails_last(table, path):
        table.limit(0).write_parquet(str(path / "nowhere" if path.stem == NAMES[-1] else path))

    monkeypatch.setattr(sql, "_write_parquet", fails_last)
    with pytest.raises(OSError, match="nowhere"):
        logic.export(tmp_path / "out")
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_csv_has_times_as_iso_8601_does(warehouse, table, tmp_path):
    log = table("log.csv", "student,activity,time", "s1,Page,2025-03-04 10:15:07")
    warehouse.import_files(log, course="Logic")
    warehouse.export(tmp_path / "csv", "csv")
    assert ",2025-03-04T10:15:07," in (tmp_path / "csv/events.csv").read_text(encoding="utf-8")


def test_courses_without_a_creation_date_are_left_out_aloud(logic):
    result = logic.courses(since="2025-01-01")
    assert result.rows.is_empty()
    assert "when they were created: 1" in result.notes[0]
