"""Nothing that a browser shows or downloads asks for a terminal, or speaks in notation."""

import io
import re

import openpyxl

from coursemine.api.choices import Choices
from coursemine.web.courses.one_rule import RuleInFull
from coursemine.web.courses.opened import warehouse
from tests.made_up import course, only
from tests.web.site import text_of

TERMINAL = re.compile(
    r"(?<![\w-])--[a-z]|(coursemine|give) (report|fuzzy|rules)\b|\b(min|max)_(?!allowed)"
)


def test_downloads_name_fields_and_the_reports_address(site):
    (made,) = warehouse().import_files(site.files(), source="wording", course="No pass mark")
    client, address = (
        site.client(site.account("teacher", made.course)),
        f"/courses/{made.course.id}",
    )
    report = client.get(f"{address}/report.html?where=Ex1")
    shown = text_of(report).partition("How students used the course")[2]
    assert "first tries cannot be judged" in shown
    assert f"{address}/report.html?where=Ex1" in shown
    assert not TERMINAL.search(shown)
    for file in ("report.xlsx", "usage/download/all.xlsx", "marks/download/marks.xlsx"):
        book = openpyxl.load_workbook(io.BytesIO(client.get(f"{address}/{file}").content))
        cells = [str(cell.value) for sheet in book for row in sheet for cell in row]
        assert not re.search(r"--[a-z]", " ".join(cells)), file


def test_a_rule_is_told_in_words_with_its_four_counts(site):
    query = {"rule": "group:A, !Ex1 -> passed:Exam"}
    shown = text_of(site.client("teacher").get(f"/courses/{site.java.id}/rules/", query))
    assert "are in “Group A”, did not attempt Ex1 → passed Exam" in shown
    assert "Who are in “Group A” and did not attempt Ex1" in shown
    assert not re.search("group:|passed:", shown)


def test_a_choice_that_only_the_address_holds_stays_chosen(site):
    page = site.client("teacher").get(f"/courses/{site.java.id}/compare/?first=group:A")
    assert '<option value="group:A" selected>are in “Group A”' in page.text


def test_a_rule_in_full_gives_its_four_counts_and_why_the_measures_disagree():
    made = course(100, {"A": range(10), "B": range(4, 30), "C": range(90), "D": range(9, 99)})
    in_words = Choices(made).described
    rare, common = (RuleInFull(only(made.rules(rule)), in_words) for rule in ("A -> B", "C -> D"))
    assert [row[1:] for row in rare.counts.rows.rows()] == [(6, 4, 10), (20, 70, 90), (26, 74, 100)]
    assert (rare.verdict, common.verdict) == ("Too few to say", "Common anyway")
    assert "Only 6 of the 30 students" in rare.disagreement
    assert "about 81 students in both, and there are 81" in common.disagreement


def test_a_page_names_its_own_fields_and_orders_rules_as_the_command_does(site):
    teacher, address = site.client("teacher"), f"/courses/{site.java.id}/rules"
    assert "“Fewest students” = " in text_of(teacher.get(f"{address}/?min_count=999"))
    listed = teacher.get(f"/api/v1{address}").json()["rows"]
    rules = warehouse().course(site.java.id).rules().rows.head(len(listed))
    assert [row["sentence"] for row in listed] == rules["sentence"].to_list()
