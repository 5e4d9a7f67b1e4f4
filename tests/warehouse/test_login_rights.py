"""The login of a teacher whom Moodle shows less: a non-editing one, with separate groups."""

import re

import polars as pl
import pytest

from tests.warehouse.expected import FORMAL
from tests.warehouse.test_web_login import PASSWORD, connect, keep_only, lms  # noqa: F401

ROSTER, GRADEBOOK = "core_enrol_get_enrolled_users", "gradereport_user_get_grade_items"
GRADABLE = "core_grades_get_gradable_users"


def limit_to_group_a(site):
    """Answer as Moodle does to a non-editing teacher of Group A."""
    answers = site.recording.single
    answers[ROSTER][0]["groups"] = [group := {"id": 1, "name": "Group A"}]
    own = [user for user in answers[ROSTER] if 1 in [g["id"] for g in user.get("groups", [])]]
    answers[ROSTER] = [user | {"groups": [group]} for user in own]
    # Moodle names all who are active here, whatever the group.
    answers[GRADABLE] = {"users": answers[f"{ROSTER}_onlyactive"]}
    answers[f"{ROSTER}_onlyactive"] = {"errorcode": "nopermissions"}
    answers["core_webservice_get_site_info"]["functions"].append({"name": GRADABLE})
    site.recording.by_parameters = {
        key: answer
        for key, answer in site.recording.by_parameters.items()
        if key[0] != "core_course_get_course_module"
    }
    answers["mod_quiz_get_user_best_grade"] = {"gradetopass": 5}
    actors = re.compile("|".join(f"""The user with (the )?id '{u["id"]}'""" for u in own).encode())
    header, *rows = site.log.splitlines()
    site.log = b"\n".join(
        [header, *(row for row in rows if actors.match(row, row.find(b"The user")))]
    )


def synced(warehouse, site):
    connect(warehouse, site, verify=False)
    (status,) = warehouse.sync(password=PASSWORD)
    assert (status.error, status.failures) == (None, [])
    return warehouse.course(FORMAL)


def test_they_get_their_groups_figures_and_are_told_so(lms, warehouse):  # noqa: F811
    keep_only(lms, 3, 12)
    lms.recording.single["mod_forum_get_discussion_posts"]["posts"][0]["author"]["id"] = (
        9  # Group B
    )
    expected = synced(warehouse, lms).where("group:Group A")
    warehouse.forget(source="uni")
    limit_to_group_a(lms)
    course = synced(warehouse, lms)

    def figures(one):
        counts = one.usage().rows.filter(activity="Ex1")
        return [
            counts.select("viewed", "attempted", "first_try_passed").rows(),
            one.marks().rows.filter(item="Ex1").select("marked", "mean", "passed").rows(),
            one.analyse("questions").rows.select("attempts", "facility").rows(),
            one.analyse("forums").rows.select("student_posts", "unanswered").rows(),
        ]

    assert figures(course) == figures(expected)
    assert course.population.description == f"{expected.population.n} students of Group A"
    assert "only its own groups (Group A)" in course.notes[0]
    # The quiz's download lists the other group too.
    others = course.data.people.filter(pl.col("role") != "student")
    assert course.data.attempts.join(others, on="person").is_empty()
    assert course.data.posts.join(others, on="person")["role"].sort().to_list() == [
        "staff",
        "visitor",
    ]


@pytest.mark.parametrize(
    ("change", "told"),
    [({ROSTER: []}, "in none of the groups"), ({GRADABLE: {"errorcode": "x"}}, GRADABLE)],
)
def test_without_a_roster_the_course_fails(lms, warehouse, change, told):  # noqa: F811
    keep_only(lms)
    limit_to_group_a(lms)
    lms.recording.single |= change
    connect(warehouse, lms, verify=False)
    (failure,) = warehouse.sync(password=PASSWORD)[0].failures
    assert told in failure


@pytest.mark.parametrize("edits", [False, True])
def test_marks_that_moodle_withholds_are_no_absences(lms, warehouse, edits):  # noqa: F811
    keep_only(lms, 12, 13, 19)
    if not edits:
        limit_to_group_a(lms)
    reports = lms.recording.single[GRADEBOOK]["usergrades"]
    for cell in (cell for report in reports for cell in report["gradeitems"]):
        if cell["itemname"] == "Ex1" or cell.get("gradeishidden"):
            cell |= {"gradeishidden": True, "graderaw": None}
    (cells,) = (report["gradeitems"] for report in reports if report["userid"] == 6)
    next(cell for cell in cells if cell["itemtype"] == "course")["graderaw"] = None
    cells[:] = [cell for cell in cells if cell["itemname"] != "Homework 1"]
    items = synced(warehouse, lms).data.items.filter(pl.col("lms_id").is_not_null())["name"]
    # To an editing teacher, a hidden item without marks is one that is not marked yet.
    every = {"Ex1", "Ex2", "Homework 1", "Course total"}
    assert every & set(items) == (every if edits else {"Ex2"})
