"""Crashes, full disks, several processes, the key, and damage."""

import multiprocessing
import os
import random
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import polars as pl
import pytest

from coursemine.api.warehouse import Warehouse
from coursemine.errors import WarehouseError
from coursemine.warehouse.storage import parquet
from coursemine.warehouse.storage.home import Home
from coursemine.warehouse.storage.store import Store
from tests.warehouse.test_version1 import format_1

LOG = "student,activity,time"


@pytest.fixture(scope="module")
def processes():
    """Children that start in no time, since the package is loaded once."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.warehouse.children"])
    return context


@pytest.fixture
def day(table):
    """A log of ten views on one day."""

    def write(number):
        rows = (f"s{n},Page,2025-03-{number:02} 10:{number + n + 10}:07" for n in range(10))
        return table(f"day{number}.csv", LOG, *rows)

    return write


def views(warehouse):
    return warehouse.course("Logic").data.events.height


def started(processes, name, *arguments):
    from tests.warehouse import children

    child = processes.Process(target=getattr(children, name), args=arguments)
    child.start()
    return child


def test_a_kill_at_any_moment_leaves_a_good_state(warehouse, day, processes):
    warehouse.import_files(day(1), course="Logic")
    days, chance = [day(number) for number in range(2, 15)], random.Random(1)
    for _round in range(6):
        busy = processes.Event()
        child = started(
            processes, "import_each", warehouse.home, days[views(warehouse) // 10 - 1 :], busy
        )
        assert busy.wait(60)
        time.sleep(chance.uniform(0, 0.1))
        child.kill()
        child.join()
        assert warehouse.check().ok
        assert views(warehouse) % 10 == 0
    warehouse.import_files(days, course="Logic")
    assert views(warehouse) == 140
    assert not strays(warehouse)


@pytest.mark.parametrize(("step", "kept"), [("write", 10), ("flush", 10), ("sweep", 20)])
def test_a_crash_just_before_or_after_the_commit(warehouse, day, processes, step, kept):
    warehouse.import_files(day(1), course="Logic")
    child = started(processes, "crash_in", step, warehouse.home, day(2))
    child.join()
    assert (child.exitcode, views(warehouse), warehouse.check().ok) == (9, kept, True)
    warehouse.import_files(day(2), course="Logic")
    assert views(warehouse) == 20


@pytest.mark.parametrize(("step", "is_done"), [("flush", False), ("sweep", True)])
def test_a_crash_during_undo_or_a_change_of_settings(warehouse, day, processes, step, is_done):
    for number in (1, 2):
        warehouse.import_files(day(number), course="Logic")
    for method, more in (("undo", {}), ("set", {"staff": ["s1"]})):
        child = started(processes, "crash_calling", step, warehouse.home, method, more)
        child.join()
        assert (child.exitcode, warehouse.check().ok) == (9, True)
    found = views(warehouse), len(warehouse.steps("Logic")), warehouse.find("Logic").students
    assert found == ((10, 1, 9) if is_done else (20, 2, 10))


@pytest.mark.parametrize("step", ["write", "flush", "sweep"])
def test_a_crash_during_the_upgrade_loses_nothing(tmp_path, processes, step):
    home = format_1(tmp_path / "old", exam="Exam", pass_marks={"Exam": "70"})
    child = started(processes, "crash_opening", step, home)
    child.join()
    with closing(sqlite3.connect(home / "warehouse/catalogue.sqlite")) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
    assert (child.exitcode, version) == (9, 2 if step == "sweep" else 1)
    opened = Warehouse(home)
    assert opened.check().ok
    assert opened.find("Simulated").settings.pass_marks == {"Exam": "70"}
    assert opened.sql("FROM events").rows.height == 231


def strays(warehouse):
    return parquet.strays(
        warehouse.home / "warehouse/courses", Store(Home(warehouse.home))._states()
    )


@pytest.mark.parametrize("command", ["courses", "check"])
def test_the_next_command_deletes_what_a_killed_erasure_left(
    warehouse, day, processes, run, command
):
    warehouse.import_files(day(1), course="Logic")
    child = started(processes, "crash_after_forgetting", warehouse.home, "s3")
    child.join()
    assert (child.exitcode, views(warehouse), bool(strays(warehouse))) == (9, 9, True)
    run(command, "--home", warehouse.home)
    assert not strays(warehouse)


def test_a_reader_leaves_the_new_files_of_a_writer_alone(warehouse, day):
    (imported,) = warehouse.import_files(day(1), course="Logic")
    store = Store(Home.at(warehouse.home))
    data = store.data(imported.course)
    with store.change() as change:
        change.put(imported.course, replace(data, events=data.events.head(4)))
        assert Warehouse(warehouse.home).check().ok
    assert views(warehouse) == 4


def test_check_names_a_file_that_no_course_uses_and_keeps_it(warehouse, day):
    warehouse.import_files(day(1), course="Logic")
    stray = warehouse.home / "warehouse/courses/1/events-old.parquet"
    stray.write_bytes(b"rows")
    (problem,) = warehouse.check().problems
    assert f"{stray} is no longer used" in problem
    assert stray.exists()


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
@pytest.mark.parametrize("room", [100, 6000], ids=["for a table", "for the catalogue"])
def test_a_full_disk_loses_nothing(warehouse, day, processes, room):
    warehouse.import_files(day(1), course="Logic")
    child = started(processes, "import_with_room", room, warehouse.home, day(2))
    child.join()
    assert (child.exitcode, views(warehouse), warehouse.check().ok) == (2, 10, True)
    warehouse.import_files(day(2), course="Logic")
    assert views(warehouse) == 20


def test_writers_take_turns_while_a_reader_keeps_working(warehouse, day, processes):
    days = [day(number) for number in range(1, 13)]
    events = [processes.Event() for _ in range(2)]
    children = [
        started(processes, "import_each", warehouse.home, days[n::2], events[n]) for n in (0, 1)
    ]
    assert events[0].wait(60)
    seen = []
    while any(child.is_alive() for child in children):
        seen += [views(warehouse), warehouse.sql("SELECT count(*) FROM events").rows.item()]
    assert [child.exitcode for child in children] == [0, 0]
    assert seen == sorted(seen)
    assert {count % 10 for count in seen} == {0}
    assert (views(warehouse), len(warehouse.stored())) == (120, 1)


def test_the_folders_name_is_no_pattern(day, tmp_path):
    warehouse = Warehouse(tmp_path / "term=[1] 100%25")
    warehouse.import_files(day(1), course="Logic")
    assert warehouse.sql("FROM events").rows.height == 10


def test_a_reader_whose_files_were_just_replaced_starts_over(warehouse, day, monkeypatch):
    warehouse.import_files(day(1), course="Logic")
    read = parquet.read

    def overtaken(*arguments):
        monkeypatch.setattr(parquet, "read", read)
        warehouse.forget(student="s3")
        return read(*arguments)

    monkeypatch.setattr(parquet, "read", overtaken)
    assert views(warehouse) == 9


def test_reading_makes_no_folder_and_needs_no_key(warehouse, day, tmp_path):
    assert warehouse.courses().rows.is_empty()
    assert warehouse.sql("FROM events").rows.is_empty()
    assert not warehouse.home.exists()
    warehouse.import_files(day(1), course="Logic")
    shutil.copytree(warehouse.home / "warehouse", tmp_path / "worker/warehouse")
    assert views(Warehouse(tmp_path / "worker")) == 10


@pytest.mark.parametrize(
    ("key", "problem"), [(None, "key is missing"), ("ab" * 32, "not the key"), ("", "not the key")]
)
def test_a_missing_or_different_key_never_makes_new_students(warehouse, day, key, problem):
    warehouse.import_files(day(1), course="Logic")
    path = warehouse.home / "key"
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600
    path.unlink() if key is None else path.write_text(key)
    for attempt in (
        lambda: warehouse.import_files(day(2), course="Logic"),
        lambda: warehouse.forget(student="s1"),
    ):
        with pytest.raises(WarehouseError, match=problem):
            attempt()
    assert problem in warehouse.check().problems[0]
    assert path.exists() == (key is not None)


def test_the_key_can_live_elsewhere(warehouse, day, tmp_path, monkeypatch):
    monkeypatch.setenv("COURSEMINE_KEY_FILE", str(tmp_path / "vault"))
    warehouse.import_files(day(1), course="Logic")
    assert (tmp_path / "vault").exists()
    assert not (warehouse.home / "key").exists()


@pytest.mark.parametrize("table_name", ["events", "aliases"])
@pytest.mark.parametrize("damage", ["changed", "missing"])
def test_damage_is_found_never_read_and_mended_by_replace(warehouse, day, damage, table_name):
    warehouse.import_files(day(1), course="Logic")
    (path,) = warehouse.home.rglob(f"{table_name}-*")
    pl.read_parquet(path).head(3).write_parquet(path) if damage == "changed" else path.unlink()
    assert "#1 Logic" in warehouse.check().problems[0]
    with pytest.raises(WarehouseError, match="missing or damaged"):
        warehouse.course("Logic")
    with pytest.raises(WarehouseError, match="missing or damaged"):
        warehouse.sql("SELECT count(*) FROM events")
    with pytest.raises(WarehouseError, match="missing or damaged"):
        warehouse.export(warehouse.home.with_name("export"))
    warehouse.import_files(day(1), course="Logic", replace=True)
    assert warehouse.check().ok


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100])
def test_a_lost_catalogue_does_not_cost_the_tables(warehouse, day, content):
    warehouse.import_files(day(1), course="Logic")
    files, path = (
        set(warehouse.home.rglob("*.parquet")),
        warehouse.home / "warehouse/catalogue.sqlite",
    )
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(WarehouseError):
        warehouse.import_files(day(2), course="Logic")
    assert not warehouse.check().ok
    assert set(warehouse.home.rglob("*.parquet")) == files


def test_a_newer_format_is_refused(warehouse, day):
    warehouse.import_files(day(1), course="Logic")
    with closing(sqlite3.connect(warehouse.home / "warehouse/catalogue.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(WarehouseError, match="Upgrade coursemine"):
        warehouse.courses()


def test_tables_of_another_release_are_conformed_to_the_schema(warehouse, day, monkeypatch):
    encode = parquet.encode

    def as_another_release(table):
        older = table.drop("attempt_id", "twins", strict=False).with_columns(retired=1)
        return encode(older.with_columns(pl.selectors.enum().cast(pl.String)))

    monkeypatch.setattr(parquet, "encode", as_another_release)
    warehouse.import_files(day(1), course="Logic")
    monkeypatch.setattr(parquet, "encode", encode)
    assert warehouse.course("Logic").usage().rows["viewed"].to_list() == [10]
    warehouse.import_files(day(3), course="Algebra")
    query = "SELECT course, count(*) FROM events GROUP BY ALL ORDER BY ALL"
    assert warehouse.sql(query).rows.rows() == [("Algebra", 10), ("Logic", 10)]
    warehouse.import_files(day(2), course="Logic")
    assert views(warehouse) == 20
