from itertools import combinations

import numpy as np
import polars as pl
import pytest

import coursemine as cm
from tests import made_up, quizzes


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture(scope="module")
def public(data):
    return data / "public/questions"


def accused(result):
    return {*result.rows.filter(flag="check_key")["quiz"], *result.together["quiz"]}


def test_sat12_reproduces_and_its_item_32_is_flagged(public, tmp_path):
    result = cm.read(public / "sat12.csv", public / "sat12_key.csv").questions()
    assert result.quizzes["alpha"].item() == pytest.approx(0.798, abs=5e-4)
    (row,) = result.rows.filter(flag="check_key").to_dicts()
    assert (row["number"], round(row["discrimination"], 3)) == (32, 0.037)
    assert "answered “3”" in result.to_text()

    (tmp_path / "key.csv").write_text(
        (public / "sat12_key.csv").read_text().replace("32,5", "32,3")
    )
    mended = cm.read(public / "sat12.csv", tmp_path / "key.csv").questions()
    assert round(mended.rows["discrimination"][-1], 3) == 0.203
    assert "check_key" not in mended.rows["flag"]


def test_without_a_key_the_strong_students_answer_is_taken_and_none_is_doubted(public):
    course = cm.read(public / "sat12.csv")
    result = course.questions()
    assert result.options.filter("right", number=32)["option"].item() == "3"
    assert "check_key" not in result.rows["flag"]
    assert any("no key was given" in note for note in result.notes)
    assert "question" not in course.findings().rows["kind"]


def test_the_pairs_in_fractions_share_skills(public):
    result = cm.read(public / "fractions.csv").questions()
    assert result.quizzes["alpha"].item() == pytest.approx(0.9388, abs=5e-5)
    skills = pl.read_csv(public / "fractions_skills.csv").drop("item").to_numpy()
    shared = {
        (a + 1, b + 1): (skills[a] & skills[b]).sum() / (skills[a] | skills[b]).sum()
        for a, b in combinations(range(20), 2)
    }
    found = [shared.pop(tuple(pair)) for pair in result.together["numbers"]]
    assert len(found) >= 5
    assert np.mean(found) > 1.5 * np.mean(list(shared.values()))


@pytest.mark.parametrize(
    ("students", "questions", "model"),
    [
        (40, 10, {}),
        (200, 12, {"slopes": (0, 0.8)}),
        (1500, 8, {"slopes": (1.5, 3.5), "guessing": 0}),
    ],
)
def test_ability_alone_seldom_gives_a_wrong_key_or_a_shared_mistake(
    random, students, questions, model
):
    made = [quizzes.choices(random, students, questions, **model) for _ in range(40)]
    assert len(accused(quizzes.course(made).questions())) <= 2


def test_a_wrong_key_and_a_misconception_are_found_and_go_with_the_exam(random):
    chosen = quizzes.with_misconception(random, quizzes.choices(random, 400, 12), [2, 6])
    marks = np.where(chosen[2] == 0, 70, 30)
    course = quizzes.course([quizzes.with_wrong_key(chosen, 9)], marks=marks)
    result = course.questions()
    assert result.rows.filter(flag="check_key")["number"].to_list() == [10]
    assert result.together.select("numbers", "options").rows() == [([3, 7], ["B", "B"])]
    assert course.rules("wrong:3 -> failed:Exam").rows["confidence"].item() == 1
    found = course.rules(antecedents="wrong:Quiz 1/*", consequents="failed:Exam", max_length=2)
    assert found.rows["antecedent"][0].to_list() == ["wrong:Quiz 1/3"]


def test_quizzes_of_one_question_are_judged_by_the_others(random):
    chosen = quizzes.choices(random, 400, 12)
    # Where even the strong only guess, no option stands out as the true one.
    easiest = (chosen == 0).sum(axis=1).argmax()
    chosen = quizzes.with_wrong_key(chosen, easiest)
    result = quizzes.course([row[None] for row in chosen]).questions()
    assert accused(result) == {f"Quiz {easiest + 1}"}
    assert result.rows["discrimination"].is_null().all()


def test_a_small_class_gets_intervals_and_a_tiny_one_no_figures():
    everyone_right = np.zeros((4, 40), dtype=int)
    flags = [
        quizzes.course([everyone_right[:, :size]]).questions().rows.row(0, named=True)
        for size in (4, 12, 40)
    ]
    assert [(row["facility"], row["flag"]) for row in flags] == [
        (None, None),
        (1, None),
        (1, "too_easy"),
    ]
    assert flags[1]["facility_low"] == pytest.approx(0.7575, abs=1e-4)
    assert flags[2]["discrimination"] is None


def test_a_question_of_pure_luck_is_weak_unless_all_of_them_are(random):
    sound, luck = quizzes.choices(random, 600, 8, slopes=(2, 2)), random.integers(2, size=(8, 600))
    rows = quizzes.course([np.vstack([sound, luck[:1]]), luck]).questions().rows
    weak = rows.filter(flag="weak").select("quiz", "number").rows()
    assert ("Quiz 1", 9) in weak
    assert "Quiz 2" not in dict(weak)


def test_another_attempt_can_count(tmp_path):
    tries = [(student, 1, "0") for student in range(6)] + [
        (student, 2, "1") for student in range(5)
    ]
    tries += [(0, 3, "0")]
    rows = [
        f"s{student},{attempt},Q{q},{right}" for student, attempt, right in tries for q in (1, 2)
    ]
    (tmp_path / "drill.csv").write_text("\n".join(["student,attempt,question,correct", *rows]))
    course = cm.read(tmp_path / "drill.csv")
    facilities = [
        course.questions(attempt=a).rows["facility"][0] for a in ("first", "last", "best")
    ]
    assert facilities == pytest.approx([0, 4 / 6, 5 / 6])
    retried = course.questions().rows.select("retried", "facility_before", "facility_after")
    assert retried.row(0) == (5, 0, 1)
    with pytest.raises(cm.SettingError):
        course.questions(attempt="second")
    with pytest.raises(cm.SettingError, match="nearest: drill"):
        course.questions(quiz="Drll")


def test_a_course_without_answers_says_where_they_are():
    course = made_up.course(8, {"Ex1": [0]})
    assert "Grades and Responses" in course.questions().to_text()
    assert "no use of a forum" in course.forums().to_text()
    assert "no due dates" in course.deadlines().to_text()
