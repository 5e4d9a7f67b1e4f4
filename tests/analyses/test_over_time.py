from datetime import date, datetime, timedelta

import pytest

from coursemine import SettingError
from tests.made_up import MONDAY, by, course, frame


def logged(n, visits, **more):
    """`visits` are student, activity and time."""
    events = frame(visits, person=int, activity=str, time=datetime)
    names = dict.fromkeys(events["activity"], ())
    return course(n, names, kind="file", events=events, **more)


def term(n, last_week, weeks=12, **more):
    used = {f"Ex{w + 1}": [s for s in range(n) if w <= last_week(s)] for w in range(weeks)}
    return course(n, used, weekly=True, **more)


def test_a_week_starts_on_monday_at_midnight():
    times = [datetime(2024, 10, 27, 2, 30)] * 2 + [datetime(2024, 10, 28, 0, 30)]
    rows = logged(1, [(0, "A", time) for time in times]).timeline().rows
    assert rows["week", "events"].rows() == [(date(2024, 10, 21), 2), (date(2024, 10, 28), 1)]


def test_a_stray_visit_does_not_stretch_the_term():
    visits = [(s, "A", MONDAY + timedelta(weeks=w)) for s in range(5) for w in (0, 2)]
    rows = logged(5, [*visits, (0, "A", MONDAY + timedelta(weeks=90))]).timeline().rows
    assert rows["in_term", "students"].rows() == [(True, 5), (True, 0), (True, 5), (False, 1)]


def test_drop_off_says_when_after_what_and_how_they_fared():
    exam = [30] * 5 + [None] * 5 + [70] * 29 + [None]
    made = term(40, lambda s: -1 if s == 39 else 3 if s < 10 else 11, marks={"Exam": exam})
    found = made.drop_off()
    assert found.rows.filter(found.rows["stopped"] > 0).rows() == [(date(2025, 10, 27), 10, 29, 0)]
    assert found.activities.rows() == [("Ex4", 10)]
    assert found.fared["who", "students", "absent", "mean"].rows() == [
        ("stayed", 29, 0, 70),
        ("stopped", 10, 5, 30),
        ("never_came", 1, 1, None),
    ]
    assert "drop_off" in made.findings().rows["kind"]


def test_a_short_log_tells_no_drop_off():
    with pytest.raises(SettingError, match="four weeks"):
        term(10, lambda s: s, weeks=3).drop_off()


def test_paths_follow_first_use_and_skip_ties():
    def visits(student, order):
        return [(student, name, MONDAY + timedelta(days=day)) for name, day in order]

    rows = [v for s in range(6) for v in visits(s, [("A", 0), ("B", 1), ("A", 2), ("C", 3)])]
    rows += [v for s in range(6, 12) for v in visits(s, [("A", 0), ("B", 1), ("C", 1)])]
    found = logged(12, rows).paths()
    assert found.rows.rows() == [(["A", "B", "C"], 6, 0.5)]
    assert found.steps.rows() == [("A", "B", 6, 0.5), ("B", "C", 6, 0.5)]


def test_two_groups_differ_only_beyond_chance():
    used = {"X": [*range(28), 40, 41], "Y": [*range(16), *range(30, 44)]}
    exam = [60 + s % 7 for s in range(60)]
    made = course(60, used, {"Exam": exam}, groups={"A": range(30), "B": range(30, 60)})
    rows = by(made.where("group:A").compare(made.where("group:B")), "subject")
    assert (rows["X"]["first_count"], rows["X"]["second_count"]) == (28, 2)
    assert [rows[name]["beyond_chance"] for name in ("X", "Y", "Exam")] == [True, False, False]
    with pytest.raises(SettingError, match="both sides"):
        made.compare(made.where("group:A"))


def test_two_periods_are_compared_student_by_student():
    visits = [(s, "A", MONDAY) for s in range(12)]
    visits += [(s, "A", MONDAY + timedelta(weeks=5)) for s in range(2)]
    made = logged(20, visits)
    row = by(made.period(until="2025-10-31").compare(made.period("2025-11-01")), "subject")["A"]
    assert row["p_value"] == pytest.approx(2 * 0.5**10)


def test_the_outlook_cuts_the_earlier_run_at_the_same_week():
    exam = [20] * 10 + [50] * 10 + [80] * 10
    earlier = term(30, lambda s: (0, 5, 11)[s // 10], marks={"Exam": exam})
    now = term(20, lambda s: 0 if s < 7 else 11, weeks=4)
    rows = by(now.outlook(earlier), "pattern")
    assert [rows["away"][key] for key in ("students", "earlier_students", "earlier_mean")] == [
        7,
        10,
        20,
    ]
    assert [rows["all"][key] for key in ("students", "earlier_students", "earlier_mean")] == [
        13,
        20,
        65,
    ]
