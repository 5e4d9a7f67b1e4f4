"""A zero needs evidence, and weaker evidence counts."""

import csv
import gzip

import pytest

import coursemine as cm
from tests.typed import STUDENTS, Log, gradebook, person, said, use, write


def test_a_log_without_submit_events_counts_the_signs_of_work(data):
    course = cm.read(data / "cases/no-submit-events")
    assert use(course, "submitted")["Herbarium"] == 5
    assert use(course, "attempted")["Leaf test"] == 4
    assert use(course)["Questions"] == 6


def test_a_review_is_an_attempt_and_reading_a_discussion_is_viewing_the_forum(tmp_path):
    log = Log(STUDENTS[:8]).view("quiz", STUDENTS[:6]).view("forum", STUDENTS[:2])
    for user in STUDENTS[:4]:
        did = f"has had their attempt with id '{user}' reviewed by the user with id '{user}'"
        did += " for the quiz with course module id '{}'"
        log.add(user, "quiz", "Quiz attempt reviewed", did)
    for user in STUDENTS[:6]:
        did = "has viewed the discussion with id '3' in the forum with course module id '{}'"
        log.add(user, "forum", "Discussion viewed", did)
    course = cm.read(log.save(tmp_path / "log.csv"))
    assert (use(course, "attempted")["Leaf test"], use(course)["Questions"]) == (4, 6)


def test_a_log_filtered_to_views_gives_the_true_count_or_none(data, site):
    filtered, whole = cm.read(data / "cases/views-only"), cm.read(site / "moodle-5.0/java/log.csv")
    for action in ("attempted", "submitted"):
        true = use(whole, action)
        known = {name: n for name, n in use(filtered, action).items() if n is not None}
        assert known == {name: true[name] for name in known}
        assert 0 not in known.values()
    assert use(filtered, "attempted")["Ex1"] == 53


def test_marks_beside_a_log_of_views_do_not_mean_that_nobody_did_the_work(tmp_path):
    log = Log(STUDENTS[:8]).view("assign", STUDENTS[:8]).view("quiz", STUDENTS[:8])
    marks = {user: [user - 490] * 2 for user in STUDENTS[:6]} | {506: "--", 507: "--"}
    book = gradebook(tmp_path / "grades.csv", ["Assignment: Essay", "Quiz: Leaf test"], marks)
    course = cm.read(log.save(tmp_path / "log.csv"), book)
    assert use(course, "submitted")["Essay"] in (None, 6)
    assert use(course, "attempted")["Leaf test"] in (None, 6)


def posts(course):
    return course.data.events.filter(action="posted")["count"].sum()


def test_a_published_log_counts_each_post_once(data):
    assert posts(cm.read(data / "public/courses/uef-learning-analytics/Events.xlsx")) == 2337


def test_content_posted_repeats_the_post(tmp_path):
    log, forum = Log(STUDENTS[:3]), "the forum with course module id '{}'"
    for user in STUDENTS[:3]:
        post = f"the post with id '{user}' in the discussion with id '3' in {forum}"
        log.add(user, "forum", "Post created", f"has created {post}")
        log.add(user, "forum", "Some content has been posted.", f"has posted content in {post}")
    assert posts(cm.read(log.save(tmp_path / "log.csv"))) == 3


def test_a_backup_without_logs_knows_only_what_its_tables_hold(data):
    course = cm.read(data / "cases/backup-without-logs")
    assert use(course, "submitted") == {"Leaf quiz": 3, "Peer questions": None}
    assert use(course, "students")["Peer questions"] is None
    assert set(use(course).values()) == {None}


@pytest.fixture(params=["downloaded", "typed"])
def only_opened(request, tmp_path):
    if request.param == "downloaded":
        return request.getfixturevalue("data") / "cases/no-student-used-but-viewed"
    log = Log(STUDENTS[:6]).view("assign", STUDENTS[:6]).submit(STUDENTS[:3])
    for row in log.rows[-3:]:
        row[3], row[6] = "Assignment: Lab", row[6].replace("'72'", "'80'")
    return log.save(tmp_path / "log.csv")


def test_work_that_was_opened_but_not_handed_in_is_not_called_unused(only_opened):
    text = said(cm.read(only_opened).usage())
    assert "6 students opened Essay, but nobody handed it in." in text
    assert "No student used" not in text


@pytest.mark.parametrize("language", ["en", "de"])
def test_a_gradebook_alone_shows_how_many_have_a_mark(data, language):
    usage = cm.read(data / f"cases/gradebook-usage-no-figures/{language}.csv").usage()
    assert usage.rows["marked"].to_list() == [6, 4]
    assert "1 100% assignment 6 6 " in said(usage)
    assert "2 67% assignment 4 4" in said(usage)


def test_the_log_of_one_tutorial_leaves_the_use_of_the_other_unknown(data, tmp_path):
    folder = data / "moodle-questions"
    with (folder / "participants.csv").open(encoding="utf-8-sig") as file:
        own = {" ".join(row[:2]) for row in csv.reader(file) if "Tutorial A" in row[-1]}
    with gzip.open(folder / "log.csv.gz", "rt", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    log = write(tmp_path / "log.csv", header, *(row for row in rows if row[1] in own))
    roster = folder / "participants.csv", folder / "grades.csv"
    course, whole = cm.read(log, *roster), cm.read(folder / "log.csv.gz", *roster)

    def syllabus(course):
        return course.usage().rows.filter(activity="Syllabus").select("users", "others").row(0)

    assert course.summary().population.n == 60
    assert syllabus(course) == syllabus(whole.where("group:Tutorial A"))
    assert any("no trace of 30 students, so their use is not known" in n for n in course.notes)
    assert set(use(course.where("group:Tutorial B")).values()) == {None}
    assert course.summary().rows["never_active"].item() == (
        whole.where("group:Tutorial A").summary().rows["never_active"].item()
    )


def test_a_group_that_the_log_leaves_out_did_not_stay_away(tmp_path):
    log = Log(STUDENTS[:7]).view("resource", STUDENTS[:5]).save(tmp_path / "log.csv")
    people = ([*person(user), "A" if user < 508 else "B"] for user in STUDENTS[:16])
    roster = write(tmp_path / "people.csv", "First name,Last name,Email address,Groups", *people)
    course = cm.read(log, roster)
    assert course.summary().rows.select("students", "never_active").row(0) == (16, 1)
    assert course.usage().rows.select("users", "others").row(0) == (5, 3)
