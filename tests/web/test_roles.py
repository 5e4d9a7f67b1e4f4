"""What each role finds behind the routes that are open to it."""

import gettext
import re

import pytest

from coursemine import language
from coursemine.web import accounts
from coursemine.web.courses.opened import OpenCourse, forget_results
from coursemine.web.models import CourseSettings, Role, SavedAnalysis
from tests.readers import MASKED
from tests.web.site import text_of


@pytest.mark.parametrize(
    ("who", "told"),
    [
        ("teacher", "You teach Java (simulated) 65 students"),
        ("designer", "You design Java (simulated) Brought"),
        ("provider", "enrolments"),
        ("student", "Your progress in Java"),
        ("administrator", "Connect a Moodle site"),
        ("newcomer", "Ask your administrator for a role"),
        ("stranger", "Sign in"),
    ],
)
def test_each_starts_on_a_page_made_for_them(site, who, told):
    assert told in text_of(site.client(who).get("/", follow=True))


@pytest.mark.parametrize("topic", MASKED)
def test_a_designer_gets_no_mark_and_no_filter(site, topic):
    client, address = site.client("designer"), f"/courses/{site.java.id}/use/{topic}"
    # A question's rounded facility is for designers too.
    shown = text_of(client.get(f"{address}/")).replace("Share of the marks earned", "")
    assert not re.search(r"\bExam\b|passed|\bmark", shown)
    for form in (f"{address}/", f"{address}/download/all.csv", f"/api/v1{address}"):
        assert client.get(form).status_code == 200
        for query in ("where=passed:Exam", "until=2009-11-01", "include_inactive=on"):
            assert client.get(f"{form}?{query}").status_code == 400


def test_a_designer_sees_the_few_who_missed_something_nowhere(site):
    client, address = site.client("designer"), f"/courses/{site.java.id}/use/usage"
    assert "62" in text_of(site.client("teacher").get(f"/courses/{site.java.id}/usage/"))
    for form in ("/", "/download/usage.csv", "/download/usage.svg"):
        shown = text_of(client.get(address + form))
        assert ">60" in shown
        assert not re.search(r"\b62\b", shown)
    assert client.get(f"/courses/{site.java.id}/use/marks/").status_code == 404


def test_a_student_sees_their_own_record_and_marks_only_once_the_teacher_allows(site):
    client, address = site.client("student"), f"/api/v1/courses/{site.java.id}/me"
    (role,) = Role.objects.filter(account=site.accounts["student"])
    assert re.fullmatch(r"email:[0-9a-f]{24}", role.student_keys)
    data = OpenCourse.of(site.java.id).course.data
    person = data.aliases.filter(key=role.student_keys[6:])["person"].item()
    tried = data.attempts.filter(person=person).join(data.activities, on="activity")["name"]

    shown = client.get(address).json()
    assert {r["activity"] for r in shown["rows"] if r["done"] and r["kind"] == "quiz"} == set(tried)
    assert shown["marks"] == []

    settings = CourseSettings.objects.filter(course_id=site.java.id)
    settings.update(students_see_marks=True)
    marks = client.get(address).json()["marks"]
    settings.update(students_see_marks=False)
    assert sorted(row["mark"] for row in marks) == sorted(data.marks.filter(person=person)["value"])


def test_a_student_who_is_not_in_the_data_is_told_what_to_do(site):
    client = site.client(site.account("student", site.java, "nobody@example.edu"))
    assert "Ask your teacher" in text_of(client.get("/", follow=True))


def test_a_student_gets_advice_only_from_what_the_teacher_opened(site):
    client, address = site.client("student"), f"/api/v1/courses/{site.java.id}/me/advice"
    assert client.get(f"{address}?given=Clicks=high").json()["settings"]["for_student"]
    for query in ("given=Ex2=low", "given=Clicks=low, Ex2=low", "given=Ex1=low&where=Ex2"):
        assert client.get(f"{address}?{query}").status_code == 400
    elsewhere = site.client(site.account("student", site.basics, site.students["email"][0]))
    assert "has not opened" in text_of(elsewhere.get(f"/courses/{site.basics.id}/me/advice/"))


def test_saved_analyses_are_ones_own_and_go_with_the_role(site):
    account = site.account("teacher", site.java)
    client, address = site.client(account), f"/courses/{site.java.id}/usage/?where=group%3AA"
    assert client.post("/saved/", {"address": address, "title": "Mine", "pin": "on"}).url == address
    assert "Pinned Mine" in text_of(client.get("/"))
    assert "33 students" in text_of(client.get(address, headers={"X-Glance": "1"}))

    mine = SavedAnalysis.objects.get(account=account)
    assert site.client("teacher").post("/saved/", {"id": mine.pk, "delete": ""}).status_code == 404
    client.post("/saved/", {"id": mine.pk, "unpin": ""})
    assert "Mine" not in text_of(client.get("/"))
    assert "Mine" in text_of(client.get("/saved/"))
    Role.objects.filter(account=account).delete()
    assert "Mine" not in text_of(client.get("/saved/"))
    assert client.get(address).status_code == 403


@pytest.mark.parametrize(
    "address", ["https://example.org/question/", "//example.org/question/", "/totals/", "/account/"]
)
def test_only_an_analysis_that_one_may_open_can_be_saved(site, address):
    assert site.client("teacher").post("/saved/", {"address": address}).status_code == 400


class Marked(gettext.NullTranslations):
    """Stands in for a translation, so that the test does not depend on its wording."""

    def __init__(self, code):
        super().__init__()
        self._info = {"language": code}

    def gettext(self, message):
        return message.replace("Most used", f"Most used ({self._info['language']})")


def test_the_language_follows_the_browser_until_one_is_chosen_and_is_kept_apart(site, monkeypatch):
    monkeypatch.setattr(language, "_load", Marked)
    forget_results()
    client = site.client("teacher", headers={"Accept-Language": "de-AT,de;q=0.9"})
    address = f"/courses/{site.java.id}/usage/"
    english, german = site.client("teacher").get(address), client.get(address)
    assert client.post("/language/", {"language": "es", "next": "//example.org"}).url == "/"
    spanish = client.get(address)
    forget_results()
    for code, response in {"en": english, "de": german, "es": spanish}.items():
        assert f'<html lang="{code}">' in response.text
        assert f"Most used ({code})" in response.text
        assert ("written by a language model" in response.text) == (code != "en")


def test_an_administrator_makes_an_account_gives_it_a_role_and_locks_it(site):
    admin = site.client("administrator")
    page = admin.post("/manage/accounts/", {"name": "made.here"}).url
    assert "already exists" in text_of(admin.post("/manage/accounts/", {"name": "made.here"}))
    role = {"role": "student", "course": site.java.id}
    assert "needs one course, and their email" in text_of(admin.post(page, role))
    admin.post(page, role | {"kind": "id", "identity": site.students["user"][1]})
    link = re.search(r"/invitation/[^<]*", admin.post(page, {"invite": ""}).text)[0]

    client, password = site.client(), "a long enough phrase"
    assert (
        client.post(link, {"new_password1": "short", "new_password2": "short"}).status_code == 400
    )
    chosen = client.post(link, {"new_password1": password, "new_password2": password}, follow=True)
    assert "You have used" in text_of(chosen)
    assert site.client().get(link).status_code == 403

    token = re.search(r"cm_[\w-]+", client.post("/account/", {"token_name": "t"}).text)[0]
    assert token not in client.get("/account/").text
    admin.post(page, {"may_upload": "on"})
    assert client.get("/help/").status_code == 302
    assert accounts.holder_of(token) is None
    own = f"/manage/accounts/{site.accounts['administrator'].pk}/"
    assert "cannot lock yourself out" in text_of(admin.post(own, {"active": "on"}))


def test_signing_in_is_limited_and_leads_only_to_this_server(site):
    account = site.account()
    account.set_password("a long enough phrase")
    account.save()
    right = {"username": account.username, "password": "a long enough phrase"}
    assert site.client().post("/sign-in/?next=/help/", right).url == "/help/"
    assert site.client().post("/sign-in/?next=https://example.org/", right).url == "/"
    wrong = [site.client().post("/sign-in/", right | {"password": "no"}) for _try in range(6)]
    assert [response.status_code for response in wrong] == [400] * 5 + [429]
    assert site.client().post("/sign-in/", right, REMOTE_ADDR="127.0.0.2").status_code == 429


def test_a_form_from_elsewhere_and_a_strange_host_are_refused(site):
    client = site.client("teacher", enforce_csrf_checks=True)
    refused = client.post(f"/courses/{site.java.id}/delete/", {"sure": "on"})
    assert (refused.status_code, "has expired" in refused.text) == (403, True)
    assert client.get("/", headers={"Host": "example.org"}).status_code == 400


def test_the_private_link_opens_nothing_on_a_shared_server(site, configured):
    with configured(owner_token="known"):
        assert site.client().get("/enter/known/").status_code == 403
