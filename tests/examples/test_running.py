import coursemine as cm
from coursemine.analyses.attention import is_running
from coursemine.examples.running import running_course


def test_the_running_example_shows_what_was_planted():
    course, simulated = cm.example("Statistics"), running_course()
    assert is_running(course.cohort)
    assert course.notes == []
    kinds = course.findings().rows["kind"].to_list()
    assert {"drop_off", "question", "forum", "unused"} <= set(kinds)
    flagged = course.questions().rows.drop_nulls("flag")
    assert flagged.select("quiz", "number", "flag").rows() == [("Check-up", 4, "check_key")]
    counts = course.forums().rows.select("threads", "posts", "unanswered")
    assert counts.rows() == [(14, simulated.posts.height, 3)]
    students = simulated.people.filter("student")
    came = simulated.events.filter(action="viewed")
    (absent,) = students.join(came, on="user", how="anti").to_dicts()
    row = course.attention(names=True).rows.filter(name=f"{absent['first']} {absent['last']}")
    assert row["flagged"].item()
    assert row["reasons"].item()[0] == "Never seen in the course."
