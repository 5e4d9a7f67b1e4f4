"""What Windows does otherwise. On other systems the tests imitate it."""

import errno
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from coursemine import atomic
from coursemine.api import examples

TABLE = "student,Ex1,Exam\nThị,1,7\nBo,0,3\nCy,1,9\n"


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := Path("class.csv")).write_text(TABLE, encoding="utf-8")
    return path


@contextmanager
def open_in_excel(path):
    """Hold the file so that no other program can open it."""
    if os.name == "nt":
        import _winapi

        handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, 0, 3, 0, 0)
        try:
            yield
        finally:
            _winapi.CloseHandle(handle)
        return
    usual = Path.open

    def refusing(file, *args, **options):
        if file.resolve() == path.resolve():
            raise OSError(errno.EBUSY, "Device or resource busy", str(file))
        return usual(file, *args, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "open", refusing)
        yield


def test_redirected_output_is_utf8_and_only_files_are_expanded(table):
    Path("any(Extra)").touch()
    words = ["students", "*.csv", "--names", "--where", "any(Ex*)"]
    done = subprocess.run(
        [sys.executable, "-m", "coursemine", *words],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert "Thị" in done.stdout.decode()
    assert "Bo" not in done.stdout.decode()


def test_a_file_that_is_open_in_excel_is_named_and_left_alone(table, run, monkeypatch):
    monkeypatch.setattr(atomic, "_PAUSES", [0])
    (workbook := Path("usage.xlsx")).write_bytes(b"earlier")
    for held in (workbook, table):
        with open_in_excel(held):
            told = run("usage", table, "-o", workbook, code=2).stderr
        assert f"{held}: It seems to be open in another program, such as Excel" in told
        assert workbook.read_bytes() == b"earlier"


def test_an_examples_file_may_still_be_open_when_its_folder_goes(monkeypatch):
    def read_and_hold(file, **options):
        course = usual(file, **options)
        held.enter_context(open_in_excel(file))
        return course

    usual = examples.read
    monkeypatch.setattr(examples, "read", read_and_hold)
    with ExitStack() as held:
        assert examples.example("Sixty students").population.n == 60


def test_a_file_that_is_open_for_a_moment_is_replaced(table, monkeypatch):
    (held := open_in_excel(table)).__enter__()
    monkeypatch.setattr(atomic.time, "sleep", lambda _seconds: held.__exit__(None, None, None))
    atomic.save(table, b"new")
    assert table.read_bytes() == b"new"
