"""Rows that a teacher added to a table are no students, and no student is taken for one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.looking import marks, read_text, users

GIVEN = ("Ann", "Bo", "Cem")
NAMES = [f"{given} {family}" for given in GIVEN for family in ("Lee", "Oz", "Wu", "Ng")]
NUMBERED = [f"{n + 70},{name}" for n, name in enumerate(NAMES)]
EXAM = [40 + 4 * n for n in range(12)]


def table(header="Name,Ex1,Exam", who=NAMES):
    rows = (f"{name},{n % 2},{EXAM[n]}".lstrip(",") for n, name in enumerate(who))
    return "\n".join([header, *rows, ""])


@pytest.mark.parametrize(
    "text",
    [
        table() + "Total used,6,\nClass mean,0.5,62\nPass rate,,75%\n",
        table() + 'Moyenne de la classe,"0,5",62\nÉcart-type,"0,5",14\nNote max,1,84\n',
        table() + "Highest,1,84\nLowest,0,40\nAverage score (%),50,62\nStDev,0.5,14\nN,12,12\n",
        table() + "Átlag,0.5,62\nSzórás,0.52,14.4\n",
        table() + "Kaikki opiskelijat,6,744\n",
        table("Ex1,Exam", [""] * 12) + "6,744\n0.5,62\n",
        table("Ex1,Exam", [""] * 12) + "0.50,62.0\n",
        table("ID,Name,Ex1,Exam", NUMBERED) + "Total,12 students,6,744\n",
        table()
        .replace("Ann Lee", "Group A,,\nAnn Lee")
        .replace("Bo Wu", "Average of A,1,50\nBo Wu"),
    ],
)
def test_added_rows_change_nothing(tmp_path, text):
    [part] = read_text(tmp_path, text)
    assert (part.people.height, users(part), marks(part)) == (12, {"Ex1": 6}, {"Exam": EXAM})
    assert list(part.files[0].left_out) == ["not a student's row"]


@pytest.mark.parametrize(
    "last", ["Min Park,1,62", "Max Sum,0,84", "Cher,1,84", "Average,0.5,62\nDev Rao,1,70"]
)
def test_a_last_student_is_still_one(tmp_path, last):
    [part] = read_text(tmp_path, table() + last)
    assert part.people.height == 13


def test_a_last_student_with_one_name_may_have_the_rounded_mean(tmp_path):
    rows = [f"{name},{mark}" for name, mark in zip(NAMES, [41, *EXAM[1:]], strict=True)]
    [part] = read_text(tmp_path, "\n".join(["Name,Exam", *rows, "Sukarno,62"]))
    assert part.people.height == 13


def test_names_that_were_all_struck_out(tmp_path):
    [part] = read_text(tmp_path, table(who=["-"] * 12))
    assert (part.people.height, part.aliases.height) == (12, 0)


def test_average_may_be_the_value_of_a_category(tmp_path):
    [part] = read_text(tmp_path, table("Level,Ex1,Exam", ["Low", "Average", "High"] * 4))
    assert part.people.height == 12


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(2, 6)), min_size=6, max_size=12))
def test_every_student_is_kept_whatever_their_marks(tmp_path_factory, cells):
    rows = [f"{name},{used},{mark}" for name, (used, mark) in zip(NAMES, cells, strict=False)]
    [part] = read_text(tmp_path_factory.mktemp("table"), "\n".join(["Name,Ex1,Exam", *rows]))
    assert part.people.height == len(rows)
