import html
import io
import re
from urllib.parse import urlencode

import openpyxl
import pypdf
import pytest
from django.urls import reverse
from openapi_spec_validator import validate

from coursemine.analyses import ANALYSES
from coursemine.web import accounts
from coursemine.web.courses.opened import OpenCourse, warehouse
from tests.readers import MASKED
from tests.web.site import text_of

ODD_NAMES = ["=1+1", "<b>x</b>", "a'; --"]
ASKED = {"compare": "?first=group:A", "advise": "?given=Ex1=low"}


def links(response, holding):
    found = re.findall(r'(?:href|src|srcset)="([^"]*)"', response.text)
    return [html.unescape(link) for link in dict.fromkeys(found) if holding in link]


def stored_table(site, path, lines):
    """The address of a course made of this table, and its teacher."""
    path.write_text("\n".join(lines))
    (made,) = warehouse().import_files(path, source=path.parent.name[-40:], course=path.stem)
    return f"/courses/{made.course.id}", site.client(site.account("teacher", made.course))


@pytest.mark.parametrize("topic", ANALYSES)
def test_each_page_has_a_sentence_and_a_table_for_each_chart_and_all_download(site, topic):
    client = site.client(site.account("teacher", None))
    query = ASKED.get(topic, f"?against={site.basics.id}" if topic == "outlook" else "")
    response = client.get(f"/courses/{site.java.id}/{topic}/{query}")
    assert response.status_code == 200
    assert not re.search(r"--[a-z]", text_of(response))
    for part in re.split(r'<(?:section class="card|li class="finding)"', response.text)[1:]:
        assert 'class="chart"' not in part or ("<p>" in part and "<table" in part)
    downloads = links(response, "/download/")
    assert len(downloads) >= (5 if "<table" in response.text else 3)
    # Drawing is slow, so one picture of each form stands for the others.
    forms = {re.sub(r".*/[^.]*", "", link.partition("?")[0]): link for link in downloads}
    for link in {*forms.values(), *(link for link in downloads if ".csv" in link)}:
        assert client.get(link).status_code == 200, link


def test_pages_of_a_course_with_almost_nothing_say_so(site, tmp_path):
    course, client = stored_table(site, tmp_path / "bare.csv", ["id,Ex1", "1,1", "2,0"])
    for page in [*ANALYSES, "settings", "add", *(f"use/{topic}" for topic in MASKED)]:
        response = client.get(f"{course}/{page}/")
        assert response.status_code == 200, page
        assert not re.search(r"--[a-z]", text_of(response)), page
    assert "Add the gradebook" in text_of(client.get(f"{course}/impact/"))


def test_a_population_of_nobody_breaks_no_page(site):
    for topic in ANALYSES:
        address = f"/courses/{site.java.id}/{topic}/?where=Ex1&where=!Ex1&first=Ex2&given=Ex1=low"
        assert site.client("teacher").get(address).status_code in (200, 400), topic


def test_the_page_its_download_and_the_api_agree_with_python_under_filters(site):
    client, query = site.client("teacher"), "?where=group:A&until=2009-11-30"
    expected = (
        OpenCourse.of(site.java.id).course.where("group:A").period(until="2009-11-30").usage()
    )
    page = client.get(f"/courses/{site.java.id}/usage/{query}")
    assert expected.population.description in text_of(page)
    (download,) = links(page, "all.json")
    assert client.get(download).text == expected.to_json()
    assert client.get(f"/api/v1/courses/{site.java.id}/usage{query}").text == expected.to_json()
    assert "where=group%3AA" in links(page, "/timeline/")[0]


@pytest.mark.parametrize(
    ("query", "told"),
    [
        ("usage/?where=Exx", "The nearest: Ex"),
        ("usage/?since=soon", "is not a date"),
        ("rules/?min_confidence=80", "“Least confidence” is a share from 0 to 1"),
        ("rules/?min_confidence=nan", "Least confidence: "),
        ("rules/?rule=Ex1", "with one arrow"),
        ("usage/?where=%00", "There is no"),
        ("core-group/?series=Ex1", "at least two activities"),
        ("fuzzy/?alpha=x", "x"),
    ],
)
def test_a_bad_parameter_is_explained_under_the_controls(site, query, told):
    response = site.client("teacher").get(f"/courses/{site.java.id}/{query}")
    assert response.status_code == 400
    assert told in text_of(response)
    assert 'id="asking"' in response.text


def test_every_findings_evidence_is_on_the_page_that_it_links_to(site):
    client = site.client(site.account("teacher", None))
    for course in warehouse().stored()[:4]:  # the examples
        overview = client.get(f"/courses/{course.id}/findings/").text
        for link in map(html.unescape, re.findall(r'href="([^"]*)">See the evidence', overview)):
            address, _sign, anchor = link.partition("#")
            assert f'id="{anchor or "rules"}"' in client.get(address).text, link


def test_a_teacher_sees_the_mean_of_29_but_not_the_mark_of_the_one(site, tmp_path):
    rows = [f"{n},{int(n > 0)},{n % 2},{13 if n == 0 else 77}" for n in range(30)]
    course, client = stored_table(site, tmp_path / "most.csv", ["id,X,Y,Exam", *rows])
    (row,) = (r for r in client.get(f"/api/v1{course}/impact").json()["rows"] if r["label"] == "X")
    assert (row["users"], row["mean"], row["mean_others"]) == (29, 77, None)
    question = "/question/?did=X&mark=Exam"
    for address in (f"{course}/marks/?where=X", f"{course}/marks/?where=!X", question):
        assert not re.search(r"\b13\.0", text_of(client.get(address))), address
    assert "29 of the 30 students" in text_of(client.get(question))


def test_odd_names_stay_text_everywhere(site, tmp_path):
    rows = [f"{n},{int(n < 20)},{int(n < 15)},{int(n < 10)},{n}" for n in range(30)]
    header = ",".join(["id", *ODD_NAMES, "Exam"])
    course, client = stored_table(site, tmp_path / "odd.csv", [header, *rows])
    for topic in ("usage", "rules", "impact", "use/usage"):
        page = client.get(f"{course}/{topic}/")
        assert "<b>" not in page.text
        assert all(name in text_of(page) for name in ODD_NAMES), topic
    for name in ODD_NAMES:
        assert client.get(f"{course}/usage/?{urlencode({'where': name})}").status_code == 200

    assert "&lt;b&gt;x&lt;/b&gt;" in client.get(f"{course}/usage/download/usage.svg").text
    assert "\n'=1+1," in client.get(f"{course}/usage/download/usage.csv").text
    book = openpyxl.load_workbook(
        io.BytesIO(client.get(f"{course}/usage/download/usage.xlsx").content)
    )
    assert [c.data_type for row in book.active for c in row if c.value == "=1+1"] == ["s"]
    pages = pypdf.PdfReader(io.BytesIO(client.get(f"{course}/report.pdf").content)).pages
    assert "<b>x</b>" in " ".join(page.extract_text() for page in pages)
    query = urlencode({"query": "SELECT activity FROM activities WHERE course = 'odd'"})
    listed = site.client("administrator").get(f"/manage/sql/?{query}")
    assert "<b>" not in listed.text
    assert all(name in text_of(listed) for name in ODD_NAMES)


@pytest.mark.parametrize(
    "query",
    [
        "usage?where=enrolled:Formal Basics 2007",
        "usage?where=ENROLLED:%23{other}",
        "usage?where=enrolled:Formal",
        "usage?where=enrolled:zzz",
        "rules?antecedents=%23{other}/Ex1",
        "impact?mark=%23{other}/passed:Exam",
        "compare?by=courses&against={other}",
        "outlook?against={other}",
    ],
)
def test_a_teacher_learns_nothing_of_a_course_that_is_not_theirs(site, query):
    address = f"/api/v1/courses/{site.java.id}/{query.format(other=site.basics_2007.id)}"
    site.client(site.account("teacher", None)).get(address)  # an answer that must not be reused
    response = site.client("teacher").get(address)
    assert response.status_code == 400
    assert "Basics" not in response.json()["error"].replace("“Formal Basics 2007”", "")


def test_a_teacher_of_both_courses_can_cross_them_and_a_question_needs_each(site):
    both = site.client(site.account("teacher", None))
    offered = re.search(
        r'value="(enrolled:[^"]*Formal Basics \(simulated\) #\d+[^"]*)"',
        both.get(f"/courses/{site.java.id}/usage/").text,
    )
    crossed = both.get(
        f"/api/v1/courses/{site.java.id}/usage", {"where": html.unescape(offered[1])}
    )
    assert crossed.json()["population"]["n"] == 46
    question = f"/api/v1/question?course={site.java.id}&course={site.basics.id}"
    assert both.get(question).json()["total"]["in_every_course"] == 46
    assert site.client("teacher").get(question).status_code == 400
    assert "Basics" not in site.client("teacher").get("/question/").text


def test_settings_change_the_results_at_once_and_deleting_ends_the_course(site, tmp_path):
    rows = [f"{n},{n % 2},{n * 5}" for n in range(20)]
    course, client = stored_table(site, tmp_path / "mine.csv", ["id,Ex1,Exam", *rows])
    assert f'href="{course}/settings/">Open the settings' in client.get(f"{course}/marks/").text
    assert "is not a number" in text_of(client.post(f"{course}/settings/", {"pass:Exam": "half"}))
    client.post(f"{course}/settings/", {"pass:Exam": "70"})
    assert client.get(f"/api/v1{course}/marks").json()["rows"][0]["passed"] == 6

    assert client.post(f"{course}/delete/").status_code == 400
    client.post(f"{course}/delete/", {"sure": "on"})
    assert "mine" not in [stored.name for stored in warehouse().stored()]
    assert client.get(f"{course}/marks/").status_code == 403


def test_the_api_description_is_valid_and_each_of_its_paths_is_a_guarded_route(site):
    described = site.client().get("/api/v1/openapi.json").json()
    validate(described)
    for path in described["paths"]:
        assert site.client().get(f"/api/v1{path.format(course_id=1)}").status_code == 401, path


def test_a_saved_view_offers_its_own_title_when_it_is_saved_again(site):
    client = site.client(site.account("teacher", site.java))
    address = f"/courses/{site.java.id}/usage/?where=Ex1"
    client.post("/saved/", {"address": address, "title": "The keen ones"})
    assert 'name="title" value="The keen ones"' in client.get(address).text
    assert 'name="pin" checked' not in client.get(address).text
    assert "The keen ones" not in site.client("teacher").get(address).text


@pytest.mark.parametrize(
    ("query", "told"),
    [
        ("antecedents=Ex1&antecedents=Ex2&consequents=Ex3", "from any of the items ticked"),
        ("antecedents=Ex1&consequents=Ex3&rule=Ex5->Ex4", "just the rule that is typed"),
        ("antecedents=Ex1&consequents=Ex3&rule=Ex5->Ex4&exactly=on", "ticked as one rule. The"),
    ],
)
def test_the_explorer_says_which_question_it_answers(site, query, told):
    assert told in text_of(site.client("teacher").get(f"/courses/{site.java.id}/rules/?{query}"))


def test_a_period_without_attempts_asks_for_no_pass_mark(site):
    page = site.client("teacher").get(f"/courses/{site.java.id}/usage/?until=2009-10-08")
    assert "no attempts in this period" in text_of(page)
    assert "pass mark" not in text_of(page)


@pytest.mark.parametrize("topic", ["attention", "outlook"])
def test_the_run_before_is_one_click_away_for_a_teacher_of_both(site, topic):
    both = site.account("teacher", site.basics_2007)
    accounts.give_role(both, "teacher", site.basics.id)
    accounts.give_role(both, "teacher", site.java.id)
    later, earlier = sorted((site.basics, site.basics_2007), key=lambda c: c.first_event)[::-1]
    address = reverse("course", args=[later.id, topic])
    assert f"?against={earlier.id}" in site.client(both).get(address).text
    assert "the run before" not in site.client(both).get(f"{address}?against={earlier.id}").text
    assert "the run before" not in site.client(site.account("teacher", later)).get(address).text
    for other in (earlier, site.java):
        assert (
            "the run before"
            not in site.client(both).get(reverse("course", args=[other.id, topic])).text
        )
