"""Moodle launches its non-editing teachers as instructors, and lists them as learners."""

import re

import pytest
from django.core.cache import cache

from coursemine.web import accounts
from coursemine.web.courses.opened import warehouse
from coursemine.web.lti import grants
from coursemine.web.lti.claims import SITE_ADMINISTRATOR
from coursemine.web.models import Account, CourseSettings
from coursemine.web.who.models import Permission
from tests.web.lms.platform import CLAIM, ROLE
from tests.web.site import text_of

TEACHER, TUTOR, UNGROUPED = (
    (str(user), "Staff", f"Member{user}", f"staff{user}@example.edu") for user in (900, 901, 902)
)


@pytest.fixture
def grouped(campus, people, tmp_path):
    """Six students in each of two groups, and a tutor in the first."""
    rows = [f"{p[1]},{p[2]},{p[3]},{'AB'[n // 6]}" for n, p in enumerate(people[:12])]
    rows = ["First name,Last name,Email address,Groups", *rows, f"{','.join(TUTOR[1:])},A"]
    (participants := tmp_path / "participants.csv").write_text("\n".join(rows))
    campus.enrol([*people[:12], TUTOR, UNGROUPED])
    campus.enrol([TEACHER], "Instructor")
    campus.enter(TEACHER[0])
    (imported,) = warehouse().import_files(participants, source=campus.source, course="Groups")
    campus.course = imported.course
    context = campus.platform.context_set.get()
    context.course_id = campus.course.id
    context.save()
    Permission.objects.create()
    yield campus
    Permission.objects.all().delete()


def enter(campus, person):
    return campus.enter(person[0], course="77", email=person[3])[0]


def addresses(client, campus):
    shown = client.post(f"/courses/{campus.course.id}/who/", {"whom": "all"}).text
    return {found for found in re.findall(r"[\w.]+@[\w.]+", shown) if "staff" not in found}


def may_change(client, course):
    return "Delete the course" in text_of(client.get(f"/courses/{course.id}/settings/"))


def test_a_tutor_learns_the_names_of_their_own_groups(grouped, people):
    everyone = [person[3] for person in people[:12]]
    teacher, tutor, ungrouped = (enter(grouped, person) for person in (TEACHER, TUTOR, UNGROUPED))
    assert addresses(teacher, grouped) == set(everyone)
    assert addresses(tutor, grouped) == set(everyone[:6])
    assert not addresses(ungrouped, grouped)
    download = tutor.get(f"/courses/{grouped.course.id}/students/download/all.csv").text
    assert [f"{p[1]} {p[2]}" in download for p in people[:12]] == [True] * 6 + [False] * 6
    rows = f"/api/v1/courses/{grouped.course.id}/students"
    groups = [
        {row["groups"][0] for row in one.get(rows).json()["rows"]} for one in (teacher, tutor)
    ]
    assert groups == [{"A", "B"}, {"A"}]
    assert "in none" in ungrouped.get(rows).text

    teacher.post(f"/courses/{grouped.course.id}/settings/", {"tutors_see_all_names": "on"})
    assert addresses(ungrouped, grouped) == set(everyone)


def test_a_tutor_changes_nothing(grouped):
    tutor, course = enter(grouped, TUTOR), grouped.course
    assert may_change(enter(grouped, TEACHER), course)
    assert not may_change(tutor, course)
    for page in ("settings", "delete", "add"):
        sent = {"sure": "on", "students_see_marks": "on"}
        assert tutor.post(f"/courses/{course.id}/{page}/", sent).status_code == 403
    assert not CourseSettings.objects.filter(course_id=course.id, students_see_marks=True)


def test_a_teacher_whom_moodle_makes_a_tutor_loses_the_rights(grouped):
    teacher = enter(grouped, TEACHER)
    grouped.lms.members[-1]["roles"] = ["Learner"]
    cache.delete(f"roster:{grouped.platform.context_set.get().pk}")
    enter(grouped, TUTOR)
    assert not may_change(teacher, grouped.course)
    assert not may_change(enter(grouped, TEACHER), grouped.course)


def test_so_does_one_who_had_not_launched_before(grouped):
    roster = f"roster:{grouped.platform.context_set.get().pk}"
    grouped.lms.members[-2]["roles"] = [f"{ROLE}Instructor"]
    cache.delete(roster)
    enter(grouped, TEACHER)
    grouped.lms.members[-2]["roles"] = ["Learner"]
    cache.delete(roster)
    assert not may_change(enter(grouped, UNGROUPED), grouped.course)


def test_without_a_roster_an_instructor_is_a_tutor_until_given_more(with_java):
    client, _address = with_java.enter("910")
    assert not may_change(client, with_java.course)
    account = Account.objects.get(username=grants.account_name(with_java.platform, "910"))
    accounts.give_role(account, "teacher", with_java.course.id)
    assert may_change(with_java.enter("910")[0], with_java.course)
    roles = {f"{CLAIM}roles": [f"{ROLE}Instructor", SITE_ADMINISTRATOR]}
    assert may_change(with_java.enter("911", **roles)[0], with_java.course)


def test_moodles_bare_404_is_explained(site, campus):
    campus.enrol([TEACHER], "Instructor")
    campus.lms.answers["/token"] = 404, {}, ""
    campus.enter()
    told = text_of(site.client("administrator").get("/manage/platforms/"))
    assert "curlsecurityblockedhosts and curlsecurityallowedport" in told
    assert "trust this server's certificate" in told
