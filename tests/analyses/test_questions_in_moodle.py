"""Questions, forums and deadlines of a real Moodle course, from each source that can tell them."""

import pytest

import coursemine as cm
from tests import statistics_course as checks

CHECK_UP, PRACTICE = "STATS-Check-up quiz", "STATS-Practice quiz"


@pytest.fixture(scope="module")
def folder(data):
    return data / "moodle-questions"


@pytest.fixture(scope="module")
def truth(folder):
    return checks.truth_in(folder)


@pytest.fixture(scope="module")
def backup(folder):
    return cm.read(folder / "backup.mbz", timezone="Europe/Berlin")


@pytest.fixture(scope="module")
def downloads(folder):
    return cm.read(*folder.glob("*.csv"), folder / "log.csv.gz")


def test_a_backup_gives_every_figure(backup, truth):
    checks.assert_everything(backup, truth)


def test_all_sources_at_once_count_nothing_twice(folder, truth):
    checks.assert_everything(cm.read(folder, timezone="Europe/Berlin"), truth)


def test_the_downloads_together_give_the_questions_and_the_forum(downloads, truth):
    for quiz in truth["quizzes"]:
        checks.assert_figures(downloads.questions(), quiz, drawn=True)
        checks.assert_options(downloads.questions(), quiz, named=False)
    checks.assert_forum(downloads, *truth["forums"])
    assert downloads.data.timezone is None
    assert downloads.data.posts["time"].min().isoformat() == "2026-10-13T11:05:28"


@pytest.mark.parametrize(
    ("file", "quiz", "has_text"),
    [
        (f"{CHECK_UP}-grades.csv", 0, False),
        (f"{CHECK_UP}-responses.csv", 0, True),
        (f"responses-only/{CHECK_UP}-responses.csv", 0, False),
        (f"lang-de/{CHECK_UP}-Bewertungen.csv", 0, False),
        (f"lang-de/{CHECK_UP}-Antworten.csv", 0, True),
        (f"{PRACTICE}-grades.csv", 1, False),
        (f"{PRACTICE}-responses.csv", 1, True),
    ],
)
def test_one_download_gives_moodles_figures(folder, truth, file, quiz, has_text):
    result = cm.read(folder / file).questions()
    checks.assert_figures(result, truth["quizzes"][quiz], drawn=has_text)
    if has_text:
        checks.assert_options(result, truth["quizzes"][quiz], named=False)
    assert result.rows.drop_nulls("flag").select("number", "flag").rows() == (
        [] if quiz else [(6, "check_key")]
    )
    assert has_text != any("do not name the questions" in note for note in result.notes)


@pytest.mark.parametrize("source", ["backup", "downloads"])
def test_what_was_planted_is_found_unprompted(request, source):
    course = request.getfixturevalue(source)
    found = course.findings().rows
    key, pair = found.filter(kind="question").select("items", "sentence").rows()
    assert key[0] == ["wrong:Check-up quiz/6"]
    assert "“If the null hypothesis is true, data this extreme occur 3% of the time”" in key[1]
    assert pair[0] == ["wrong:Check-up quiz/3", "wrong:Check-up quiz/7"]
    assert "13 of the 15 students who answered “More than 1/2, because tails is due”" in pair[1]
    assert "4 threads of the 18" in found.filter(kind="forum")["sentence"].item()
    assert course.questions().together["numbers"].to_list() == [[3, 7]]


def test_a_mistake_is_an_item(backup):
    assert backup.where("right:Check-up quiz/1").population.n == 46
    assert backup.where("wrong:Check-up quiz/median").population.n == 12
    assert backup.where("!right:Check-up quiz/1").population.n == 12
    assert backup.where("right:Practice quiz/Pool mean 1").population.n == 15
    (rule,) = backup.rules("wrong:Check-up quiz/3 -> wrong:Check-up quiz/7").rows.to_dicts()
    assert (rule["n"], rule["antecedent_count"], rule["count"]) == (58, 20, 16)
    assert "got question 3 of “Check-up quiz” wrong" in rule["sentence"]
    with pytest.raises(cm.SettingError, match="nearest: Check-up quiz/1"):
        backup.where("wrong:Check-up quiz/11")
    with pytest.raises(cm.SettingError, match="Name the quiz"):
        backup.where("wrong:3")


def test_a_period_knows_nothing_later(backup):
    early = backup.period(until="2026-11-03")
    report, quiz, project = early.deadlines().rows.to_dicts()
    assert (report["on_time"] + report["not_due"], report["late"] + report["missing"]) == (41, 19)
    assert (quiz["missing"], project["not_due"]) == (0, 60)
    assert early.questions().quizzes.select("quiz", "attempts").rows() == [
        ("Check-up quiz", quiz["on_time"])
    ]
    assert early.forums().rows["threads"].item() == 6


def test_a_designer_sees_rounded_figures_and_none_of_a_few(backup):
    rows = cm.MaskedCourse(backup).analyse("questions").rows.filter(quiz="Check-up quiz")
    shown = {row[0]: row[1:] for row in rows.drop("quiz", "question").rows()}
    assert shown[6] == (55, 0.3, -0.4, "check_key")
    # Only four students got it wrong.
    assert shown[4] == (55, None, None, None)


def test_no_post_and_no_rare_typed_answer_is_kept(folder):
    data = cm.read(folder).data
    kept = "".join(str(table.rows()) for table in (data.answers, data.questions, data.posts))
    assert "sigma" in kept
    assert not [text for text in ("modus", "Median of an even", "anyone help") if text in kept]


def test_namesakes_answers_count_beside_a_log(data):
    java = data / "moodle/moodle-5.0/java"
    files = [*java.glob("quiz_Ex1.csv"), *java.glob("log.csv*"), java / "grades_real_comma.csv"]
    joined, own = (
        cm.read(*given, include_inactive=True).questions(quiz="Ex1").rows["attempts", "facility"]
        for given in (files, [java / "backup_users_logs.mbz"])
    )
    assert joined.rows() == own.rows()
