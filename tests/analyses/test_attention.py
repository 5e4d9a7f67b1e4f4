from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import coursemine as cm
from coursemine.analyses.attention import is_running
from coursemine.analyses.attention.student import student_exhibits
from tests import classes, made_up
from tests.classes import at, by_person, events, keeping_up, without


def listed(course, **settings):
    rows = by_person(course, course.attention(**settings))
    return {person: row for person, row in rows.items() if row["flagged"]}


@pytest.mark.parametrize("seed", range(3))
def test_a_class_that_keeps_up_has_an_empty_list_on_any_day(seed):
    marks = {"Test": np.random.default_rng(seed).uniform(55, 100, 40)}
    course = classes.course(keeping_up(seed=seed), marks=marks)
    assert [listed(course, until=at(day)) for day in range(1 + seed, 42, 6)] == [{}] * 7
    assert "Nobody has fallen behind" in course.attention().to_text()


def test_those_who_left_come_first_with_facts_that_can_be_checked():
    rows = without(
        without(keeping_up(), [3], since=21), [5], activities=["Lab 4", "Lab 5", "Lab 6"]
    )
    course = classes.course(without(rows, [7]))
    found = listed(course, until=at(45).date())
    last = rows.filter(person=3)["time"].max()
    assert list(found) == [7, 3, 5]
    assert [row["rank"] for row in found.values()] == [1, 2, 3]
    assert found[7]["reasons"][0] == "Never seen in the course."
    assert found[3]["last_seen"].date() == last.date()
    assert found[3]["reasons"][0] == f"Not seen for {(at(45).date() - last.date()).days} days."
    assert found[5]["reasons"][-1] == "Missed “Lab 4”, “Lab 5” and “Lab 6”."
    assert found[3]["weeks"][-3:] == [0, 0, 0]
    assert course.attention().rows.height == 40


def test_it_says_who_is_new_and_who_has_come_back():
    rows = without(keeping_up(weeks=8), [1], since=7)
    rows = without(without(rows, [2], since=42), [3], since=28, until=49)
    late = [(3, f"Lab {number}", "submitted", at(50)) for number in (5, 6, 7)]
    course = classes.course(pl.concat([rows, events(late)]))
    found = by_person(course, course.attention(until=at(53)))
    assert [found[person]["change"] for person in range(4)] == [None, "still", "new", "back"]


@pytest.mark.parametrize("day", [22, 30, 38, 42, 44, 48])
def test_a_holiday_flags_nobody(day):
    later = pl.when(pl.col("time") >= at(21, 0)).then(pl.col("time") + timedelta(weeks=3))
    rows = keeping_up().with_columns(time=later.otherwise("time"))
    keen = [(person, None, "viewed", at(day)) for person in range(12) for day in range(22, 42, 3)]
    assert not listed(classes.course(pl.concat([rows, events(keen)])), until=at(day))


@pytest.mark.parametrize("dated", [True, False])
def test_late_joiners_owe_nothing_from_before_they_came(dated):
    since = [at(27 if person < 4 else -5) if dated else None for person in range(40)]
    people = pl.DataFrame({"person": range(40), "id": range(40), "role": "student", "since": since})
    course = classes.course(without(keeping_up(), range(4), until=28), people=people)
    assert not any(listed(course, until=at(day)) for day in (31, 36, 41))
    if dated:
        assert course.attention(until=at(20)).rows.height == 36


def test_someone_enrolled_all_along_does_owe_what_they_missed():
    people = pl.DataFrame({"person": range(40), "id": range(40), "role": "student", "since": at(0)})
    course = classes.course(without(keeping_up(), [0], until=28), people=people)
    assert list(listed(course)) == [0]


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize("size", [2, 4])
def test_group_work_flags_nobody(size, told):
    work = [
        (person, f"Project {number}", "team_submitted" if person % size else "submitted", at(day))
        for number, day in enumerate((10, 17, 24, 31))
        for person in range(0, 40, 1 if told else size)
    ]
    notes = keeping_up().filter(action="viewed")
    course = classes.course(pl.concat([notes, events(work)]))
    assert not any(row["reasons"] for row in course.attention().rows.to_dicts())


@pytest.mark.parametrize("named", [True, False])
def test_each_group_owes_only_its_own_version(named):
    group = pl.when(pl.col("person") < 28).then(pl.lit(" A")).otherwise(pl.lit(" B"))
    rows = keeping_up().with_columns(activity=pl.col("activity") + group)
    rows = without(rows, [30], activities=["Lab 3 B", "Lab 4 B", "Lab 5 B"])
    groups = {"A": range(28), "B": range(28, 40)} if named else None
    assert list(listed(classes.course(rows, groups=groups))) == [30]


def test_work_for_one_group_alone_is_not_missed_by_the_other():
    rows = without(keeping_up(), range(28, 40), activities=["Lab 3", "Lab 4", "Lab 5"])
    assert not listed(classes.course(rows, groups={"A": range(28), "B": range(28, 40)}))


def test_one_groups_first_upload_is_no_version_of_anothers_second():
    """The first has a box for each of three groups, and in the second two of them share one."""
    boxes = {"Lab 1 (A)": (range(15), 3), "Lab 1 (B)": (range(15, 30), 3)}
    boxes |= {"Lab 1 (C)": (range(30, 45), 5), "Lab 2": (range(30), 10)}
    boxes |= {"Lab 2 (C)": (range(30, 45), 11)}
    work = [(p, name, "submitted", at(day)) for name, (who, day) in boxes.items() for p in who]
    visits = [(person, None, "viewed", at(day)) for person in range(46) for day in (0, 20)]
    course = classes.course(events(work + visits), 46)
    missed = {p: row["missed_work"] for p, row in by_person(course, course.attention()).items()}
    assert missed == {person: [] for person in range(45)} | {45: ["Lab 1 (A)", "Lab 2"]}


def test_a_group_that_only_its_uploads_show_owes_nothing_of_the_others():
    group = pl.when(pl.col("person") < 28).then(pl.lit(" A")).otherwise(pl.lit(" B"))
    rows = keeping_up().with_columns(activity=pl.col("activity") + group)
    rows = without(rows, range(28, 40), activities=["Lab 3 B", "Lab 4 B", "Lab 5 B"])
    assert not any(classes.course(rows).attention().rows["missed_work"].list.len())


def test_what_few_of_any_group_did_is_not_owed_by_a_student_without_a_group():
    extra = [(p, f"Extra {n}", "submitted", at(7 * n)) for n in range(4) for p in (0, 1, 20)]
    rows = pl.concat([keeping_up(), events(extra)])
    course = classes.course(rows, groups={"A": range(20), "B": range(20, 39)})
    assert not any(course.attention().rows["missed_work"].list.len())


def test_optional_material_flags_nobody():
    extra = [
        (person, name, action, at(3 * number))
        for number in range(12)
        for name, action, keen in (
            (f"Video {number}", "viewed", 30),
            (f"Lab x{number}", "submitted", 18),
        )
        for person in range(keen)
    ]
    assert not listed(classes.course(pl.concat([keeping_up(), events(extra)])))


def test_nothing_is_missed_before_ones_own_due_date():
    due = {f"Lab {number}": at(7 * number, 0) for number in range(1, 7)}
    rows = without(keeping_up(), [0, 1, 2], activities=["Lab 4", "Lab 5", "Lab 6"])
    own = [(p, f"Lab {n}", date) for p, date in ((1, at(60)), (2, None)) for n in (4, 5, 6)]
    extensions = pl.DataFrame(own, ["person", "activity", "due"], orient="row")
    course = classes.course(rows, due=due, extensions=extensions)
    assert list(listed(course, until=at(43))) == [0]


def test_work_that_earned_points_was_not_missed():
    labs = ["Lab 3", "Lab 4", "Lab 5"]
    items = pl.DataFrame({"item": labs, "name": labs, "activity": labs, "kind": "activity"})
    marks = {lab: [8, 0, *[8] * 38] for lab in labs}
    rows = without(keeping_up(), [0, 1], activities=labs)
    assert list(listed(classes.course(rows, marks=marks, items=items))) == [1]


def test_low_marks_count_now_and_undated_ones_never_in_a_replay():
    marks = {name: [12, *range(60, 99)] for name in ("Test 1", "Test 2")}
    course = classes.course(
        without(keeping_up(), [0], activities=["Notes 2", "Notes 5"]), marks=marks
    )
    assert listed(course)[0]["reasons"] == [
        "Has 2 low marks, such as 12 in “Test 2”, where the middle mark is 78.5."
    ]
    assert listed(course)[0]["change"] == "still"
    replay = course.attention(until=at(41))
    assert not replay.rows["flagged"].any()
    assert "do not date" in " ".join(replay.notes)


def test_the_list_stays_short_and_says_what_it_left_off():
    result = classes.course(without(keeping_up(), range(14), since=14)).attention()
    assert result.rows["flagged"].to_list() == [True] * 8 + [False] * 32
    assert "less urgent: 6." in result.exhibits[0].sentence


def test_a_filter_chooses_whom_to_list_and_not_with_whom_to_compare():
    course = classes.course(without(keeping_up(), range(5), since=14), groups={"A": range(5)})
    assert course.where("group:A").attention().rows["flagged"].to_list() == [True] * 5


def test_an_earlier_run_is_cut_at_the_same_point():
    before = without(without(keeping_up(weeks=10), range(6), since=7), range(6, 10), since=42)
    before = before.with_columns(pl.col("time") - timedelta(weeks=52))
    exam = [70, 20, 20, 20, 20, None, *[20] * 4, *[80] * 30]
    earlier = classes.course(before, marks={"Exam": exam}).with_pass_marks({"Exam": 50})
    result = classes.course(keeping_up(weeks=5)).attention(earlier.counting(min_group=1))
    assert result.earlier["students", "passed", "absent"].rows() == [(6, 1, 1), (34, 30, 0)]
    assert "6 students were on the list, and 1 of them passed Exam" in result.exhibits[-1].sentence


def test_a_course_runs_until_its_class_goes_quiet_or_sits_the_exam():
    rows = keeping_up()
    examined = classes.course(rows, marks={"Exam": range(40)})
    straggler = pl.concat([rows, events([(0, None, "viewed", at(100))])])
    courses = (
        classes.course(rows),
        examined.period(None, at(30)),
        examined,
        classes.course(straggler),
    )
    assert [is_running(course.cohort) for course in courses] == [True, True, False, False]


def test_files_without_times_are_refused():
    course = made_up.course(10, {"A": range(5)})
    assert not is_running(course.cohort)
    with pytest.raises(cm.SettingError, match="no times"):
        course.attention()


@pytest.mark.parametrize("name", ["tartu", "lorraine", "sofia", "caronte"])
def test_changing_anything_after_the_date_changes_nothing(data, tmp_path, name):
    folder = data / "public/courses" / name
    log = pl.read_csv(folder / "events.csv.gz", infer_schema=False, encoding="utf8-lossy")
    results = pl.read_csv(folder / "results.csv", infer_schema=False)
    until = log["time"].sort()[log.height // 4][:10]
    is_past = pl.col("time").str.head(10) <= until
    future = log.filter(~is_past).head(3000).with_columns(pl.col("student").shuffle(1))
    newcomers = future.head(50).with_columns(student=pl.lit("9999"))
    other_marks = results.with_columns(pl.exclude("student").reverse())

    def rows(log, results):
        log.write_csv(tmp_path / "events.csv")
        results.write_csv(tmp_path / "results.csv")
        return cm.read(tmp_path).attention(until=until, names=True).rows.drop("student")

    true = rows(log, results)
    assert true["flagged"].any()
    assert true.equals(rows(log.filter(is_past), results))
    assert true.equals(rows(pl.concat([log.filter(is_past), future, newcomers]), other_marks))


def test_later_marks_withdrawals_and_categories_change_nothing_in_oulad(data, tmp_path):
    folder = data / "public/courses/oulad-AAA"

    def day(name):
        return pl.col(name).cast(pl.Int64, strict=False)

    changes = {
        "studentVle": lambda rows: rows.filter(day("date") <= 34),
        "studentAssessment": lambda rows: rows.with_columns(
            score=pl.when(day("date_submitted") > 34).then(pl.lit("1")).otherwise("score")
        ),
        "studentRegistration": lambda rows: rows.with_columns(
            date_unregistration=pl.when(day("date_unregistration") <= 34).then(
                "date_unregistration"
            )
        ),
        "studentInfo": lambda rows: rows.with_columns(
            pl.col("final_result", "gender", "age_band", "disability").reverse()
        ),
    }
    for file in folder.iterdir():
        name = file.name.partition(".")[0]
        rows = pl.read_csv(file, infer_schema=False)
        changes.get(name, lambda same: same)(rows).write_csv(tmp_path / f"{name}.csv")
    true, changed = (
        cm.read(files, course="2013J").attention(until=34, names=True).rows.drop("student")
        for files in (folder, tmp_path)
    )
    assert true.equals(changed)
    assert true.height == 368
    assert true["reasons"].list.join(" ").str.contains("middle mark").any()


def test_moodles_midterm_log_gives_what_a_replay_of_the_whole_does(data):
    folder = data / "moodle/moodle-5.0"
    then, whole = (
        cm.read(log).attention(until="2025-11-09").rows.drop("student")
        for log in (folder / "midterm/java/log.csv.gz", folder / "java/log.csv")
    )
    assert then["flagged"].any()
    assert then.equals(whole)


def test_a_full_list_keeps_who_hands_in_nothing_before_who_is_away_but_did_well():
    rows = without(keeping_up(), range(8), since=23, activities=["Notes 4", "Notes 5", "Notes 6"])
    rows = without(rows, range(8), since=28)
    rows = without(rows, [20], activities=[f"Lab {number}" for number in range(1, 7)])
    rows = without(rows, [20], activities=[f"Notes {number}" for number in range(1, 5)])
    assert 20 in listed(classes.course(rows))


def test_a_students_page_tells_a_begun_quiz_from_a_finished_one(data):
    course = cm.read(data / "moodle-questions/backup.mbz")
    pages = [student_exhibits(course.cohort, one) for one in course.attention().rows["student"]]
    work = pl.concat(
        exhibit.table.rows for page in pages for exhibit in page if exhibit.key == "work"
    )
    quiz = work.filter(activity="Practice quiz")
    assert (quiz["state"] == "begun, not finished").sum() == 3
    assert work.filter(activity="Team project")["state"].str.ends_with("by their team").sum() == 39
    assert quiz["share"].unique().to_list() == [pytest.approx(47 / 60)]


def test_a_students_page_says_that_they_came_late():
    course = classes.course(without(keeping_up(), [0], until=38))
    student = by_person(course, course.attention())[0]["student"]
    assert "They first came on" in student_exhibits(course.cohort, student)[0].sentence


def test_a_plain_log_says_that_it_lacks_those_who_never_came(tmp_path):
    log = tmp_path / "log.csv"
    keeping_up().rename({"person": "student"}).write_csv(log)
    assert "only those who came" in " ".join(cm.read(log).attention().notes)
