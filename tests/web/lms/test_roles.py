import logging
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.utils import timezone

from coursemine.web import accounts
from coursemine.web.config import current
from coursemine.web.courses.opened import warehouse
from coursemine.web.lti import grants
from coursemine.web.lti.models import Grant
from coursemine.web.models import Account, Role
from tests.web.lms.platform import CLAIM, ROSTER
from tests.web.site import confirm, outcome, send, text_of


def opens(client, course, page="usage"):
    return client.get(f"/api/v1/courses/{course.id}/{page}").status_code == 200


def account_of(campus, user):
    return Account.objects.get(username=grants.account_name(campus.platform, str(user)))


def counted(campus):
    return warehouse().course(campus.course.id).population.n


def test_each_role_lands_on_its_page(with_java, people):
    course = with_java.course
    teacher, address = with_java.enter()
    assert address == f"/courses/{course.id}/findings/"
    assert opens(teacher, course)
    designer, address = with_java.enter("901", "ContentDeveloper")
    assert address == f"/courses/{course.id}/use/usage/"
    student, address = with_java.enter(people[0][0], "Learner")
    assert address == f"/courses/{course.id}/me/"
    assert not opens(designer, course)
    assert not opens(student, course)


def test_a_student_gets_their_own_progress(site, with_java, people):
    def rows(client, course):
        return client.get(f"/api/v1/courses/{course.id}/me").json()["rows"]

    own = rows(site.client("student"), site.java)
    assert rows(with_java.enter(people[0][0], "Learner")[0], with_java.course) == own
    others = (rows(with_java.enter(p[0], "Learner")[0], with_java.course) for p in people[1:4])
    assert any(other != own for other in others)


def test_a_classmates_address_or_number_opens_nothing(with_java, people):
    user, _first, _last, email = people[1]
    claims = {"email": email, f"{CLAIM}lis": {"person_sourcedid": str(user)}}
    client, address = with_java.enter("5555", "Learner", **claims)
    assert "not in this course's data" in text_of(client.get(address))
    assert not opens(client, with_java.course, "me")


@pytest.mark.parametrize(
    "role",
    [
        "Mentor",
        "http://purl.imsglobal.org/vocab/lis/v2/institution/person#Instructor",
        "http://purl.imsglobal.org/vocab/lis/v2/system/person#Administrator",
    ],
)
def test_other_roles_open_nothing(site, with_java, role):
    response = with_java.launch(site.client(), "902", role)
    assert "opens nothing" in text_of(response)
    assert not Role.objects.filter(account=account_of(with_java, "902"))


def test_a_role_gives_nothing_in_another_course_or_platform(site, with_java, campus):
    elsewhere, _address = with_java.enter("903", course="78")
    same_ids, address = campus.enter("900", course=with_java.course.lms_id)
    assert address.startswith("/lti/courses/")
    assert not opens(elsewhere, with_java.course)
    assert not opens(same_ids, with_java.course)
    assert elsewhere.get(address).status_code == 404
    assert not opens(with_java.enter()[0], site.java)


@pytest.mark.parametrize("lowered", ["Learner", "Mentor"])
def test_a_lowered_role_ends_in_every_session(site, with_java, lowered):
    earlier, _address = with_java.enter("904")
    assert opens(earlier, with_java.course)
    with_java.launch(site.client(), "904", lowered)
    assert not opens(earlier, with_java.course)


def test_a_role_ends_without_the_platforms_word_and_nothing_is_left(site, with_java):
    client, _address = with_java.enter("905")
    account = account_of(with_java, "905")
    token = accounts.create_token(account, "test")
    program = site.client(headers={"Authorization": f"Bearer {token}"})
    assert opens(program, with_java.course)
    Grant.objects.filter(account=account).update(until=timezone.now())
    assert not opens(client, with_java.course)
    assert not opens(program, with_java.course)
    account.tokens.all().delete()
    Account.objects.filter(pk=account.pk).update(date_joined=timezone.now() - timedelta(days=1))
    grants.forget_expired()
    assert not Account.objects.filter(pk=account.pk)
    assert opens(site.client("teacher"), site.java)


def test_a_role_from_an_administrator_stays_and_a_lock_holds(site, with_java):
    with_java.enter("906", "Learner")
    account = account_of(with_java, "906")
    accounts.give_role(account, "teacher", with_java.course.id)
    with_java.enter("906")
    assert opens(with_java.enter("906", "Learner")[0], with_java.course)
    Account.objects.filter(pk=account.pk).update(is_active=False)
    assert "locked" in text_of(with_java.launch(site.client(), "906"))


def test_no_name_or_address_is_kept(campus, people, caplog):
    caplog.set_level(logging.DEBUG)
    campus.store()
    campus.enrol(people[1:])
    user, first, last, email = people[1]
    campus.enter(user, "Learner", email=email, name=f"{first} {last}")
    campus.enter()
    assert "/members" in campus.lms.requests
    sessions = repr([session.get_decoded() for session in Session.objects.all()])
    files = [path for path in current().home.rglob("*") if path.is_file()]
    kept = b"".join([*(path.read_bytes() for path in files), (sessions + caplog.text).encode()])
    for secret in (email, f"{first} {last}", "Quastenflosser"):
        assert secret.encode() not in kept


def test_a_course_without_data_takes_its_teachers_upload(site, campus, with_java, people):
    lms_id = with_java.course.lms_id
    student, waiting = campus.enter(people[0][0], "Learner", lms_id)
    assert "no data yet" in text_of(student.get(waiting))
    assert 'type="file"' not in student.post(waiting).text
    colleague, _address = campus.enter("901", course=lms_id)
    teacher, address = campus.enter(course=lms_id)
    assert f'action="{address}"' in teacher.get(address).text

    other = outcome(teacher, send(teacher, site.files("Formal Basics"), address))
    assert "from another course" in text_of(other)
    assert f'action="{address}"' in other.text

    course = warehouse().find(confirm(teacher, send(teacher, site.files(), address)))
    assert (course.source, course.lms_id) == (campus.source, lms_id)
    assert opens(teacher, course)
    assert opens(colleague, course)
    assert campus.enter(people[0][0], "Learner", lms_id)[1] == f"/courses/{course.id}/me/"
    campus.enter("900", "Learner", lms_id)
    assert not opens(teacher, course)


def test_another_kind_of_platform_is_tied_to_the_upload(site, new_campus, people):
    campus = new_campus("other")
    teacher, address = campus.enter(course="opaque")
    course = warehouse().find(confirm(teacher, send(teacher, site.files(), address)))
    assert course.lms_id is None
    assert campus.enter(course="opaque")[1] == f"/courses/{course.id}/findings/"
    assert campus.enter("x", "Learner", "opaque", email=people[0][3])[1].endswith("/me/")
    assert campus.enter(people[0][0], "Learner", "opaque")[1].startswith("/lti/")

    campus.manage(platform=campus.platform.pk, deployments="1 2", addresses=campus.lms.address)
    second = {f"{CLAIM}deployment_id": "2"}
    assert not opens(campus.enter("907", course="opaque", **second)[0], course)


def test_canvas_is_believed_by_its_roster_address_and_not_by_a_custom_field(new_campus, people):
    campus = new_campus("canvas")
    course = campus.store()
    custom = {"canvas_course_id": course.lms_id, "canvas_user_id": str(people[0][0])}
    claims = {f"{CLAIM}custom": custom}
    assert not opens(campus.enter("901", **claims)[0], course)
    address = f"{campus.lms.address}/api/lti/courses/{course.lms_id}/names_and_roles"
    claims[ROSTER] = {"context_memberships_url": address}
    assert opens(campus.enter("a-b", "Instructor", "4dde05", **claims)[0], course)
    assert opens(campus.enter("c-d", "Learner", "4dde05", **claims)[0], course, "me")


def test_the_roster_says_who_is_a_student(site, campus, people, tmp_path):
    table = tmp_path / "uses.csv"
    rows = [f"{p[3]},Ex1,2025-03-1{n % 9} 10:00" for n, p in enumerate(people[:20])]
    table.write_text("\n".join(["email,activity,time", *rows]))
    campus.enrol(people[1:30])
    campus.enrol(people[:1], "Instructor")
    campus.enrol([("900", "Tea", "Cher", "teacher@example.edu")], "Instructor")
    campus.enrol([("901", "Tu", "Tor", "tutor@example.edu")])  # launches as staff below
    campus.lms.members[0]["status"] = "Inactive"
    tutor, waiting = campus.enter("901")
    assert "no data yet" in text_of(tutor.get(waiting))
    teacher, address = campus.enter()
    campus.course = warehouse().find(confirm(teacher, send(teacher, [table], address)))
    usage = warehouse().course(campus.course.id).usage()
    assert (usage.population.n, usage.rows["students"][0]) == (28, 18)

    cache.clear()
    campus.enter()
    assert warehouse().find(campus.course.id).revision == campus.course.revision


def test_the_roster_does_not_overrule_the_teacher(site, new_campus, people):
    campus = new_campus("other")
    campus.enrol(people[1:])
    teacher, address = campus.enter()
    course_id = confirm(teacher, send(teacher, site.files(), address), staff=f"id:{people[1][0]}")
    assert warehouse().course(course_id).population.n == len(people) - 2


def test_moodles_tutors_do_not_become_students(campus, people):
    campus.store()
    before = counted(campus)
    campus.enrol([*people[2:], ("950", "Tu", "Tor", "tutor@example.edu")])
    campus.enter()
    assert counted(campus) == before - 2


@pytest.mark.parametrize("trouble", ["next term", "broken page", "elsewhere"])
def test_a_roster_that_cannot_be_trusted_changes_nothing(campus, new_campus, people, trouble):
    course, other = campus.store(), new_campus(None).lms
    campus.enrol(people[:5] if trouble == "next term" else people[2:])
    campus.lms.page_size = len(people) - 5
    if trouble == "broken page":
        campus.lms.answers[f"/members?from={len(people) - 5}"] = 500, {}, ""
    if trouble == "elsewhere":
        link = {"Link": f'<{other.address}/members>; rel="next"'}
        campus.lms.answers["/members"] = 200, link, {"members": campus.lms.members}
    campus.enter()
    assert "/members" in campus.lms.requests
    assert warehouse().find(course.id).revision == course.revision
    assert not other.requests


def test_the_roster_ends_a_role_that_it_has_shown(campus, people):
    course = campus.store()
    campus.enrol([("900", "A", "B", "a@example.edu")], "Instructor")
    (teacher, _address), (manager, _address) = campus.enter("900"), campus.enter("2")
    campus.lms.members = []
    cache.clear()
    campus.enter(people[0][0], "Learner")
    assert not opens(teacher, course)
    assert opens(manager, course)


def test_removing_a_deployment_or_platform_ends_its_roles(campus):
    course, pk = campus.store(), campus.platform.pk
    teacher, _address = campus.enter()
    campus.manage(platform=pk, deployments="2", addresses="")
    assert not opens(teacher, course)
    teacher, _address = campus.enter(**{f"{CLAIM}deployment_id": "2"})
    assert account_of(campus, "900").username in campus.manage(platform=pk, subject="900").text
    campus.manage(platform=pk, remove="")
    assert not opens(teacher, course)
