import html
import io
import re
from urllib.parse import parse_qs, urlsplit

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from coursemine.web.config import current
from coursemine.web.courses.opened import warehouse
from coursemine.web.who import names as kept
from coursemine.web.who.models import Permission, Use
from tests.web.site import confirm, send, text_of


@pytest.fixture
def allowed(site):
    site.client("administrator").post("/manage/names/", {"allow": "on"})
    yield
    site.client("administrator").post("/manage/names/")
    assert not Permission.objects.exists()


@pytest.fixture(autouse=True)
def no_rosters():
    yield
    kept.forget()


def ask(site, who="teacher", whom="all", query="", content=None, **more):
    rows = [f"=<b>{first}</b> {last},{email}" for first, last, email in names(site)]
    file = SimpleUploadedFile("list.csv", content or "\n".join(["Name,Email", *rows]).encode())
    fields = {"whom": whom, "roster": file, **more}
    return site.client(who).post(f"/courses/{site.java.id}/who/{query}", fields)


def names(site):
    return site.students.select("first", "last", "email").rows()


def test_it_is_off_until_the_administrator_allows_it(site, configured):
    before, response = Use.objects.count(), ask(site)
    assert (response.status_code, Use.objects.count()) == (403, before)
    assert "switched off" in text_of(response)
    assert "@" not in text_of(response)
    with configured(accounts=False):
        assert "@" in text_of(ask(site))


def test_it_is_for_the_courses_own_teacher_alone(site, allowed):
    for who in ("colleague", "designer", "provider", "student", "administrator"):
        assert ask(site, who).status_code == 403


def test_a_teacher_of_every_course_brings_their_own_roster(site, allowed):
    assert "@" in text_of(ask(site, site.account("teacher", None)))


def test_the_names_are_shown_as_text_and_only_the_use_is_kept(site, allowed):
    step = (
        warehouse()
        .course(site.java.id)
        .core_group()
        .rows.drop_nulls("left_core")
        .row(0, named=True)
    )
    response = ask(site, whom=f"at:{step['label']}")
    shown = [person for person in names(site) if f">{person[2]}<" in response.text]
    assert len(shown) == step["left_core"]
    first, last, email = shown[0]
    assert f"=&lt;b&gt;{first}&lt;/b&gt; {last}" in response.text
    assert response["Cache-Control"] == "no-store"
    log = text_of(site.client("administrator").get("/manage/names/"))
    assert site.accounts["teacher"].username in log
    assert f"left the core group of {step['series']}" in log.replace("“", "").replace("”", "")
    files = [path for path in current().home.rglob("*") if path.is_file()]
    assert not any(email.encode() in path.read_bytes() for path in files)


def test_filters_apply_and_a_download_is_logged_too(site, allowed):
    course, before = warehouse().course(site.java.id), Use.objects.count()
    item = course.usage().rows["activity"][0]
    response = ask(site, query=f"?where={item}", download="")
    sheet = openpyxl.load_workbook(io.BytesIO(response.content))["rows"]
    assert sheet.max_row - 1 == course.where(item).population.n < course.population.n
    assert sheet["A2"].data_type == "s"
    assert Use.objects.count() == before + 1


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        ({"whom": ""}, "Choose which"),
        ({"whom": "item:Nothing"}, "Nothing"),
        ({"content": b"%PDF-1.7"}, "lists nobody"),
        ({"roster": ""}, "Choose the file"),
    ],
)
def test_a_mistake_is_explained(site, allowed, sent, reason):
    response = ask(site, **sent)
    assert response.status_code == 400
    assert reason in text_of(response)


MIDTERM = "?until=2009-11-15"


def page(site, topic, who="teacher", query=MIDTERM):
    return site.client(who).get(f"/courses/{site.java.id}/{topic}{query}")


def first_on_the_list(site):
    return page(site, "attention/download/all.json").json()["rows"][0]


def test_a_roster_is_chosen_once_for_every_list_page_and_download(site, allowed):
    assert "@" not in text_of(page(site, "attention/"))
    ask(site)
    before, first = Use.objects.count(), first_on_the_list(site)
    for topic in ("findings/", "attention/", "students/", f"student/{first['student']}/"):
        assert html.escape(first["name"]) in page(site, topic).text
    assert f"'{first['name']}" in page(site, "students/download/all.csv").text
    assert "@" in text_of(ask(site, roster=""))
    assert Use.objects.count() == before + 7
    files = [path for path in current().home.rglob("*") if path.is_file()]
    assert not any(first["name"].encode() in path.read_bytes() for path in files)


def test_the_names_reach_no_other_teacher_no_report_and_no_program(site, allowed):
    ask(site)
    first = first_on_the_list(site)
    for topic in ("findings/", "attention/", "students/"):
        assert "&lt;b&gt;" in page(site, topic).text
        assert "&lt;b&gt;" not in page(site, topic, site.account("teacher", site.java)).text
    report = page(site, "report.html").text
    assert "&lt;b&gt;" not in report
    assert first["student"][:8] not in report
    api = site.client("teacher").get(f"/api/v1/courses/{site.java.id}/attention")
    assert "name" not in api.json()["rows"][0]


@pytest.mark.parametrize("who", ["designer", "provider", "student", "colleague"])
def test_no_limited_reader_gets_a_row_of_a_student(site, who):
    student = first_on_the_list(site)["student"]
    for topic in (
        "attention/",
        "students/",
        "use/attention/",
        "use/students/",
        f"student/{student}/",
    ):
        response = page(site, topic, who)
        assert response.status_code in (403, 404)


@pytest.mark.parametrize("how", ["button", "sign-out", "switch"])
def test_the_names_are_forgotten(site, allowed, how):
    ask(site)
    if how == "switch":
        site.client("administrator").post("/manage/names/")
        site.client("administrator").post("/manage/names/", {"allow": "on"})
    else:
        address = f"/courses/{site.java.id}/names/" if how == "button" else "/sign-out/"
        sent = site.client("teacher").post(address, {"forget": "", "next": "//elsewhere.example"})
        assert not sent["Location"].startswith("//")
    assert "name" not in first_on_the_list(site)


def test_no_roster_is_taken_while_names_are_switched_off(site):
    file = SimpleUploadedFile("list.csv", b"Name,Email\nIda,ida@example.edu")
    sent = site.client("teacher").post(f"/courses/{site.java.id}/names/", {"roster": file})
    assert sent.status_code == 403
    assert "switched off" in text_of(page(site, "attention/"))


def test_a_mail_goes_to_one_student_or_to_all_in_blind_copy(site, allowed):
    ask(site)
    links = re.findall(r'href="(mailto:[^"]+)"', page(site, "findings/").text)
    one, *_others, everyone = (urlsplit(html.unescape(link)) for link in links)
    fields = parse_qs(one.query)
    assert fields.keys() == {"subject", "body"}
    assert fields["body"][0].startswith(f"Hello {first_on_the_list(site)['name']},")
    assert not everyone.path
    assert one.path in parse_qs(everyone.query)["bcc"][0].split(",")


def test_the_overview_opens_with_the_list_only_while_the_course_runs(site):
    assert "Who needs attention on 15 Nov 2009?" in text_of(page(site, "findings/"))
    assert "Who needs attention on" not in text_of(page(site, "findings/", query=""))


def test_an_upload_brings_its_own_names(site, allowed):
    client = site.client(site.account(may_upload=True))
    course = confirm(client, send(client, site.files()), name="Again")
    rows = client.get(f"/courses/{course}/students/download/all.json").json()["rows"]
    client.post(f"/courses/{course}/delete/", {"sure": "on"})
    assert {row["name"] for row in rows} <= {
        f"{first} {last}" for first, last, _email in names(site)
    }


def test_the_students_page_offers_every_column_as_plain_data(site):
    links = re.findall(r'href="([^"]+data\.csv[^"]*)"', page(site, "students/").text)
    files = [site.client("teacher").get(html.unescape(link)).text for link in links]
    rows, sessions, steps = (file.partition("\n")[0].split(",") for file in files)
    assert {"student", "regularity", "Exam"} <= set(rows)
    assert "minutes" in sessions
    assert "previous_kind" in steps


def test_the_running_example_brings_its_invented_names(site, allowed):
    course = warehouse().find("examples:Statistics (simulated)")
    teacher = site.client(site.account("teacher", course))
    assert "Hana Altsen Never seen" in text_of(teacher.get(f"/courses/{course.id}/findings/"))
