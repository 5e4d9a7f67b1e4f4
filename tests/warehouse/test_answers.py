"""Answers, posts and due dates in the warehouse: synced, imported again, and erased."""

import gzip

import pytest

import coursemine as cm
from tests import statistics_course as checks
from tests.warehouse.conftest import Site

NAME = "Introduction to Statistics"
DAY = 86_400


class StatisticsSite(Site):
    def load(self, _folder):
        dump = gzip.decompress((self.moodle / "mariadb.sql.gz").read_bytes()).decode()
        self.database = self.server.load(dump)


@pytest.fixture
def folder(data):
    return data / "moodle-questions"


def test_the_database_gives_every_figure_and_follows_changes(mariadb, folder, warehouse):
    site = StatisticsSite(mariadb, folder)
    truth = checks.truth_in(folder)
    checks.assert_everything(site.synced(warehouse).course(NAME), truth)

    site.run("UPDATE mdl_logstore_standard_log SET id = id + 100000 ORDER BY id DESC LIMIT 400")
    warehouse.sync()
    checks.assert_figures(warehouse.course(NAME).questions(), truth["quizzes"][0], drawn=True)

    due = truth["assignments"][1]["due"]
    site.run(
        "DELETE FROM mdl_assign_user_flags; DELETE FROM mdl_forum_posts WHERE discussion = 5;"
        "INSERT INTO mdl_assign_overrides (assignid, groupid, sortorder, duedate) SELECT 2, id, "
        f"1, {due + 30 * DAY} FROM mdl_groups WHERE name LIKE 'Tutorial%';"
        "UPDATE mdl_quiz SET timeclose = 0;"
    )
    warehouse.sync()
    course = warehouse.course(NAME)
    assert course.deadlines().rows.select("activity", "late", "extended", "not_due").rows() == [
        ("Data report", 8, 0, 0),
        ("Team project", 0, 60, 8),
    ]
    assert course.forums().rows.select("threads", "unanswered").row(0) == (17, 3)


def test_downloads_that_come_one_by_one_join_and_go_with_their_student(folder, warehouse):
    files = ["forum.csv", "STATS-Check-up quiz-responses.csv", "log.csv.gz", "grades.csv"]
    for file in (*files, "STATS-Check-up quiz-grades.csv", "forum.csv"):
        warehouse.import_files(folder / file, course=NAME)
    course, truth = warehouse.course(NAME), checks.truth_in(folder)
    checks.assert_figures(course.questions(), truth["quizzes"][0], drawn=True)
    checks.assert_options(course.questions(), truth["quizzes"][0], named=False)
    checks.assert_forum(course, *truth["forums"])

    warehouse.forget(student="Umut Northam")
    left = warehouse.course(NAME).data
    assert left.answers["person"].n_unique() == 57
    assert "1" not in left.posts["post"]


QUESTION_TABLES = """
CREATE TABLE mdl_question AS SELECT 7 AS id, 'Leaf' AS name;
CREATE TABLE mdl_question_attempts AS
    SELECT 2 * id + slot AS id, uniqueid AS questionusageid, slot, 7 AS questionid,
        (slot - 1)::numeric(12, 7) AS maxmark,
        (ARRAY['informationitem', 'deferredfeedback'])[slot] AS behaviour,
        'Which?: Oak; Elm' AS questionsummary, 'Oak' AS rightanswer, 'Oak' AS responsesummary
    FROM mdl_quiz_attempts, generate_series(1, 2) AS slot;
CREATE TABLE mdl_question_attempt_steps AS
    SELECT id AS questionattemptid, step AS sequencenumber, 'gradedpartial' AS state,
        (step / 4.0)::numeric(12, 7) AS fraction
    FROM mdl_question_attempts, generate_series(0, 2) AS step;
"""


def test_postgresql_gives_each_answers_last_step_and_numbers_no_description(site, warehouse):
    site.run(QUESTION_TABLES)
    result = site.synced(warehouse).course("Java").questions()
    assert set(result.rows["number", "question", "facility"].rows()) == {(1, "Leaf", 0.5)}
    assert set(result.options["option", "share"].rows()) == {("Oak", 1), ("Elm", 0)}


def test_the_weekly_list_is_that_of_the_downloads(mariadb, folder, warehouse):
    stored = StatisticsSite(mariadb, folder).synced(warehouse).course("Statistics")
    files = [folder / name for name in ("log.csv.gz", "participants.csv", "backup.mbz")]
    read = cm.read(*files, timezone=stored.data.timezone)
    for until in ("2026-10-25", "2026-12-14"):
        ours, theirs = (one.attention(until=until).rows for one in (stored, read))
        assert sorted(ours["reasons"].to_list()) == sorted(theirs["reasons"].to_list())
