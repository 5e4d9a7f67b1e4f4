import csv
import io
import os
from html.parser import HTMLParser

import numpy as np
import openpyxl
import polars as pl
import pypdf
import pytest

import coursemine as cm
from coursemine.render import formats
from tests.made_up import course, frame, from_matrix

HOSTILE = ["=1+1", "<b>x</b>", "a'; --", '#read("x") $y$ {z}', "bell\x07\x1b[31m"]


@pytest.fixture(scope="module")
def awkward():
    random = np.random.default_rng(0)
    did = random.random((80, 5)) < random.random((80, 1))
    marks = 40 + 20 * did[:, 1] + random.normal(0, 5, 80)
    return from_matrix(did, marks, HOSTILE, weekly=True, name="<i>Course</i>")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links, self.ids = set(), [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("href", "src", "xlink:href")]
        self.ids += [value for name, value in attrs if name == "id"]

    def handle_data(self, data):
        self.text.append(data)


def test_names_stay_text_in_the_page(awkward, tmp_path):
    page = Page(awkward.report(tmp_path / "report.html", series=list(map(repr, HOSTILE[:2]))))
    assert not page.tags & {"b", "i", "script", "link", "img"}
    assert set(HOSTILE[:4]) <= set(page.text)


def test_names_stay_text_in_the_pdf(awkward, tmp_path):
    pages = pypdf.PdfReader(awkward.report(tmp_path / "report.pdf")).pages
    text = "".join(page.extract_text() for page in pages)
    assert all(name in text for name in [*HOSTILE[:4], "coursemine report"])


def test_names_stay_text_in_spreadsheets_and_terminals(awkward, tmp_path):
    awkward.usage().save(tmp_path / "usage.xlsx")
    for path in (tmp_path / "usage.xlsx", awkward.report(tmp_path / "report.xlsx")):
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
        assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
        assert not [cell for cell in cells if cell.data_type == "f"]
    rows = list(csv.DictReader(io.StringIO(awkward.usage().to_csv())))
    assert [row["activity"] for row in rows[:3]] == ["'=1+1", *HOSTILE[1:3]]
    assert "\x1b" not in awkward.usage().to_text()


def test_the_report_is_whole_offline_and_in_order(tmp_path):
    java = cm.example("Java")
    document = java.document()
    keys = [
        "findings",
        "same-students",
        "results",
        "use",
        "together",
        "profiles",
        "counted",
        "method",
    ]
    assert [section.key for section in document.sections] == keys
    assert all(one.sentence and one.table for one in document.exhibits if one.chart)
    page = Page(java.report(tmp_path / "report.html"))
    assert len(page.ids) == len(set(page.ids))
    assert {link.removeprefix("#") for link in page.links} <= set(page.ids)


def test_the_report_says_how_to_make_it_again():
    made = course(9, {"A b": range(6)}, {"Exam": range(9)}).with_pass_marks({"Exam": 4})
    command = made.where("A b").document().sections[-1].exhibits[0].table.cells()[-1][1]
    assert command == (
        "coursemine report --course 'Made up' --where 'A b' --min-group 5 "
        "--pass-mark Exam=4 --mark Exam"
        if os.name != "nt"
        else 'coursemine report --course "Made up" --where "A b" --min-group 5 '
        '--pass-mark "Exam=4" --mark Exam'
    )


@pytest.mark.parametrize(
    "made",
    [
        course(1, {"Ex1": [0]}, {"Exam": [5]}, weekly=True),
        course(6, {"Ex1": [], "Ex2": [], "Ex3": []}),
        course(6, {f"Ex{i}": range(6) for i in range(1, 6)}, {"Exam": [7] * 6}, weekly=True),
        course(6, marks={"Exam": [None] * 6}),
        course(6, {"Ex1": range(6), "Ex2": [0], "Ex3": [0]}, {"Exam": range(6)}, weekly=True).where(
            "!Ex1"
        ),
    ],
    ids=["one student", "no events", "everybody everything", "no marks", "nobody"],
)
def test_a_bare_course_still_gets_a_report(made, tmp_path):
    assert "Nothing stands out" in made.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "nan" not in made.usage().to_json().lower()


def test_a_result_shows_itself_in_a_notebook(awkward):
    shown = awkward.rules(min_confidence=0.5)._repr_html_()
    assert "<svg" in shown
    assert "<b>x" not in shown


@pytest.mark.parametrize(
    ("share", "text"), [(0.996, ">99%"), (0.004, "<1%"), (0.125, "13%"), (1, "100%")]
)
def test_rounding_keeps_all_and_none_exact(share, text):
    assert formats.percent(share) == text


def test_the_public_names_all_load():
    assert all(getattr(cm, name) for name in cm.__all__)


def test_the_first_page_has_who_was_counted_the_findings_and_what_to_try(tmp_path):
    java = cm.example("Java")
    pages = pypdf.PdfReader(java.report(tmp_path / "report.pdf")).pages
    first, last = (" ".join(pages[at].extract_text().split()) for at in (0, -1))
    assert "Counted: 65 students" in first
    assert all(action in first for action in java.findings().rows["action"])
    assert "Who keeps up" not in first
    assert "To make it again" in last


def test_a_report_lists_every_activity_in_its_section_and_draws_one_series():
    names = [f"{kind} {number}" for number in range(1, 21) for kind in ("Video", "Notes", "Lab")]
    activities = frame(
        [(name, name, place, f"Week {place // 3 + 1}") for place, name in enumerate(names)],
        activity=str,
        name=str,
        position=int,
        section=str,
    ).with_columns(kind=pl.lit("file"), tells=["viewed"])
    did = np.random.default_rng(0).random((30, 60)) < 0.6
    made = from_matrix(did, names=names, activities=activities)
    exhibits = {one.key: one for one in made.document().exhibits}
    table = exhibits["usage"].table
    assert table.whole
    assert [row[:2] for row in table.cells()] == [
        [f"Week {place // 3 + 1}", name] for place, name in enumerate(names)
    ]
    assert exhibits["series"].table.rows.height == 3
    assert sum(key.startswith("series-") for key in exhibits) == 1
    users = made.analyse("usage", order="use").rows["users"].to_list()
    assert users == sorted(did.sum(axis=0), reverse=True)


@pytest.mark.parametrize("width", [40, 60, 80])
def test_a_table_fits_the_terminal_and_loses_no_figure(monkeypatch, width):
    did = np.random.default_rng(0).random((60, 4)) < 0.6
    names = [f"A rather long name for the reading of week {letter}" for letter in "ABCD"]
    result = from_matrix(did, range(60), names).impact()
    monkeypatch.setenv("COLUMNS", str(width))
    text = result.to_text()
    assert max(map(len, text.splitlines())) <= width
    assert all(cell in text.split() for row in result.exhibits[0].table.cells() for cell in row[1:])
    assert names[0] in result.to_bytes("table").decode()
