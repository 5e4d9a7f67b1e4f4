"""Courses at the edges, through every question and format."""

import json
import os
import stat
from contextlib import suppress
from pathlib import Path

import pytest

import coursemine as cm
from tests import hard_courses
from tests.hard_courses import EDGES

QUESTIONS = [
    *(cm.Course.summary, cm.Course.usage, cm.Course.timeline, cm.Course.marks, cm.Course.impact),
    *(cm.Course.core_group, cm.Course.drop_off, cm.Course.paths, cm.Course.findings),
    *(cm.Course.rules, cm.Course.itemsets),
    lambda course: course.fuzzy("Exam"),
    lambda course: course.advise("Exam", ["Ex1=1"]),
    lambda course: course.where("Ex1").compare(course.where("!Ex1")),
    lambda course: course.outlook(course),
]


def ask_everything(course, report):
    answered = 0
    for question in QUESTIONS:
        with suppress(cm.SettingError):
            result = question(course)
            json.loads(result.to_json(), parse_constant=pytest.fail)
            assert all(result.to_bytes(format) for format in ("table", "csv"))
            answered += 1
    assert answered >= 8
    assert course.report(report).stat().st_size


@pytest.mark.parametrize("edge", EDGES)
def test_every_question_gets_an_answer_or_a_reason(tmp_path, edge):
    write = hard_courses.table if edge == "no use" else hard_courses.downloads
    course = cm.read(*write(tmp_path, *EDGES[edge]))
    assert course.population.n == len(EDGES[edge][0])
    ask_everything(course, tmp_path / ("report.pdf" if edge == "odd names" else "report.html"))


def test_an_empty_population(tmp_path):
    course = cm.read(*hard_courses.downloads(tmp_path, *EDGES["negative marks"]))
    ask_everything(course.where("Exam>0"), tmp_path / "report.xlsx")


@pytest.fixture
def table(tmp_path):
    (path,) = hard_courses.table(tmp_path, *EDGES["constant marks"])
    return path


@pytest.mark.parametrize(("command", "name"), [("usage", "out.json"), ("report", "out.html")])
@pytest.mark.parametrize(
    ("stop", "code"),
    [(OSError(28, "No space left"), 2), (MemoryError, 2), (KeyboardInterrupt, 130)],
)
def test_a_failed_write_leaves_the_earlier_file(run, table, monkeypatch, command, name, stop, code):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise stop

    target = table.with_name(name)
    target.write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", write_half)
    run(command, table, "-o", target, code=code)
    assert target.read_text() == "earlier"
    assert set(table.parent.iterdir()) == {table, target}


@pytest.mark.skipif(os.name == "nt", reason="Windows has other permissions")
def test_a_replaced_file_stays_private_and_linked(run, table):
    target, link = table.with_name("private.json"), table.with_name("link.json")
    target.touch(mode=0o600)
    link.symlink_to(target)
    run("usage", table, "-o", link)
    assert json.loads(target.read_text())["population"]["n"] == 30
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_missing_folder_is_named_as_it_was_given(run, table):
    target = table.parent / "absent" / "out.csv"
    assert f"{target}: " in run("usage", table, "-o", target, code=2).stderr


def test_no_download_in_a_given_folder_is_overwritten(run, table):
    before = table.read_bytes()
    assert "being read" in run("usage", table.parent, "-o", table, code=2).stderr
    assert table.read_bytes() == before
    for _again in range(2):
        run("report", table.parent, "-o", table.with_name("report.html"))


def test_no_limit_is_null_in_json(ask, table):
    assert ask("rules", table, "--max-work", "inf")["settings"]["max_work"] is None


def test_a_count_given_as_support_is_offered_back_in_a_form_that_works(run, table):
    assert "--min-count 10," in run("rules", table, "--min-support", "10", code=2).stderr
    run("rules", table, "--top", 10**30, code=2)
