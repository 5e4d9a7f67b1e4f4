"""Nothing that a browser shows or downloads asks for a terminal, or speaks in notation."""

import io
import re

import openpyxl
import pytest

from coursemine.api.choices import Choices
from coursemine.errors import SettingError
from coursemine.web.courses import warehouse
from coursemine.web.offers import offer
from coursemine.web.one_rule import RuleInFull
from tests.language.test_catalogues import forms, texts
from tests.made_up import course, only
from tests.web.site import text_of

TERMINAL = re.compile(
    r"(?<![\w-])--[a-z]|(coursemine|give) (report|fuzzy|rules)\b|\b(min|max)_(?!allowed)"
)
# Only the command line says these, or they are for whoever starts the server.
NOT_IN_A_BROWSER = re.compile(r"--(format|sync-every|student|home)\b")


def test_every_option_in_a_message_has_its_field():
    messages = [form for text in texts() for form in forms(text.id)]
    left = [offer(SettingError(one)).text for one in messages if not NOT_IN_A_BROWSER.search(one)]
    assert [one for one in left if TERMINAL.search(one)] == []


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


@pytest.mark.parametrize(
    ("message", "offered"),
    [
        (
            "The largest has 4, so --min-count 4 would give one.",
            "The largest has 4, so “Fewest students” = 4 would give one.",
        ),
        (
            "Which? Give --decimal-mark , or --decimal-mark . to say which. Thanks.",
            "Which? You can set this under “Decimal mark”. Thanks.",
        ),
        (
            "Too much. To wait, raise max_work.",
            "Too much. The command line can run a larger search.",
        ),
        (
            "Pair 1 of --same-person was not used.",
            "Pair 1 of “Records that are one person” was not used.",
        ),
        ("Set a lower max_length.", "Set a lower “Most items in a rule”."),
        (
            "Nobody used “a'; --” or pre--mark. All set.",
            "Nobody used “a'; --” or pre--mark. All set.",
        ),
    ],
)
def test_options_become_fields(message, offered):
    assert offer(SettingError(message), on_page=True).text == offered


def test_a_rule_in_full_gives_its_four_counts_and_why_the_measures_disagree():
    made = course(100, {"A": range(10), "B": range(4, 30), "C": range(90), "D": range(9, 99)})
    in_words = Choices(made).described
    rare, common = (RuleInFull(only(made.rules(rule)), in_words) for rule in ("A -> B", "C -> D"))
    assert [row[1:] for row in rare.counts.rows.rows()] == [(6, 4, 10), (20, 70, 90), (26, 74, 100)]
    assert (rare.advice, common.advice) == ("Too few to say", "Keep")
    assert "Only 6 of the 30 students" in rare.disagreement
    assert "about 81 students in both, and there are 81" in common.disagreement


def test_a_column_that_is_called_like_a_setting_keeps_its_name():
    assert offer("Most used: max_length, by 9.").text == "Most used: max_length, by 9."
