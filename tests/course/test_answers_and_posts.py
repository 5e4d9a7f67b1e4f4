"""Answers, posts and due dates from several files count once, and follow the newest."""

from dataclasses import replace
from datetime import timedelta

from coursemine.course.model import Snapshot
from tests.course.making import day, one, quiz_report, site
from tests.course.seeing import assert_same, person

USERS = range(10, 18)
TRIES = [(user, number, day(number, 7 * user), 5.0) for user in USERS for number in (1, 2)]
QUIZ = {"activity": 0, "lms_id": "10", "name": "Ex1", "kind": "quiz", "tells": ["first_try"]}
FORUM = {"activity": 0, "lms_id": "11", "name": "Help", "kind": "forum", "tells": ["posted"]}


def answers(tries, **told):
    return [
        {"person": u, "activity": 0, "attempt": n, "started": t.replace(second=0), "slot": 1} | told
        for u, n, t, _score in tries
    ]


def grades(tries=TRIES, credit=0.5, **facts):
    return quiz_report(tries, file="grades.csv", answers=answers(tries, credit=credit), **facts)


def responses(tries=TRIES, **facts):
    told = answers(tries, question="a1", response="Mode", credit=0.0, derived=True)
    questions = [{"activity": 0, "question": "a1", "text": "Which?"}]
    return quiz_report(tries, file="responses.csv", answers=told, questions=questions, **facts)


def platform(tries=TRIES, **given):
    attempts = [{"person": u, "activity": 0, "number": n, "started": t} for u, n, t, _s in tries]
    return Snapshot.of(site(USERS, **{"activities": [QUIZ], "attempts": attempts} | given))


def test_marks_and_responses_of_two_downloads_make_one_answer():
    whole = one(grades(as_of=day(3)), responses(as_of=day(4)))
    told = whole.answers.select("credit", "derived", "question", "response")
    assert told.rows() == [(0.5, False, "a1", "Mode")] * len(TRIES)
    assert_same(one(whole, responses(as_of=day(4))), whole)


def test_a_later_download_of_regraded_attempts_wins():
    stored = one(grades(as_of=day(3)), responses(as_of=day(3)))
    assert set(one(stored, grades(credit=1.0, as_of=day(3))).answers["credit"]) == {1.0}


def test_answers_follow_their_attempt_whatever_its_number():
    only_last = [(user, 1, time, score) for user, number, time, score in TRIES if number == 2]
    whole = one(grades(as_of=day(4)), responses(only_last, as_of=day(3)))
    assert set(whole.answers.select("attempt", "response").rows()) == {(1, None), (2, "Mode")}


def test_answers_go_with_a_deleted_attempt():
    whole = one(grades(as_of=day(3)), platform(TRIES[2:]))
    assert whole.answers.height == len(TRIES) - 2
    assert person(whole, 10) not in whole.answers["person"]


def test_the_platforms_question_takes_the_place_of_a_downloads():
    early = TRIES[:8]
    questions = [{"activity": 0, "question": "7", "lms_id": "7", "name": "Spread"}]
    backup = platform(early, answers=answers(early, question="7"), questions=questions)
    whole = one(backup, responses(as_of=day(40)))
    assert whole.questions["name"].to_list() == ["Spread"]
    assert whole.answers["question"].to_list() == ["7"] * len(TRIES)


def test_answers_move_with_the_clock_of_their_file():
    abroad = [(u, n, time + timedelta(hours=6), score) for u, n, time, score in TRIES]
    whole = one(platform(), grades(abroad, as_of=day(3)))
    assert sorted(whole.answers["started"]) == sorted(time for _u, _n, time, _s in TRIES)


def test_due_dates_and_extensions_are_put_in_one_zone_and_can_be_taken_back():
    extensions = [{"person": 10, "activity": 0, "due": day(9)}]
    old = platform(activities=[QUIZ | {"due": day(8)}], extensions=extensions, timezone="UTC")
    whole = one(old, grades(timezone="Asia/Tokyo", as_of=day(3)))
    assert whole.activities["due"].item() == day(8, 9 * 60)
    assert whole.extensions["due"].item() == day(9, 9 * 60)
    later = one(whole, platform(as_of=day(40), timezone="UTC"))
    assert later.activities["due"].item() is None
    assert later.extensions.is_empty()


def test_posts_count_once_and_only_the_platform_takes_one_back():
    def forum(posts, **facts):
        rows = [{"person": 10, "activity": 0, "thread": "1", "post": post} for post in posts]
        return site(USERS, activities=[FORUM], posts=rows, **facts)

    whole = one(forum("12"), forum("23", as_of=day(32)))
    assert whole.posts["post"].to_list() == ["1", "2", "3"]
    now = replace(Snapshot.of(forum("13")), as_of=day(40))
    assert one(whole, now).posts["post"].to_list() == ["1", "3"]
