"""A message names a parameter by key, and each face spells it. Users' words stay as typed."""

import re
from string import Formatter

import pytest

import coursemine as cm
from coursemine import analyses
from coursemine.language import _
from coursemine.parameters import setting, spelled_for
from coursemine.warehouse.storage.facts import restored_facts
from tests.language.test_catalogues import forms, texts
from tests.made_up import course

TEMPLATES = [form for text in texts() for form in forms(text.id)]
# Of commands that have no page, and of the rule engine by itself.
UNDECLARED = {"student", "connection", "home", "min_improvement"}


@pytest.fixture(autouse=True)
def declared():
    analyses.listed()


@pytest.mark.parametrize(
    ("face", "expected"),
    [
        ("command", 'None. Try --min-count 4. Or --pass-mark "Ex 1=50". Raise --max-work.'),
        ("python", 'None. Try min_count=4. Or with_pass_marks({"Ex 1": "50"}). Raise `max_work`.'),
        (
            "browser",
            "None. Try “Fewest students” = 4. Set the pass marks in the course's settings. "
            "The command line can run a larger search.",
        ),
        ("report", "None."),
    ],
)
def test_each_face_spells_a_parameter_in_its_own_way(face, expected):
    template = (
        "None.\nTry {setting.min_count:{count}}.\nOr {setting.pass_marks:{name}=50}.\n"
        "Raise {setting.max_work}."
    )
    with spelled_for(face):
        assert _(template, count=4, name="Ex 1") == expected


@pytest.mark.parametrize("name", ["min_count", "git --all", "{setting.mark}", "a\\n--top 3. Go"])
def test_a_users_words_stay_as_typed(run, downloads, name):
    said = run("usage", downloads["Java"], f"--where={name}", code=2).stderr
    assert f"“{name}”" in said
    report = course(6, {name: range(5), "B": range(2)}).document()
    assert any(name in exhibit.sentence for exhibit in report.exhibits)


def test_no_message_spells_an_option_itself():
    """But for the one that tells an administrator how to start the server."""
    assert [
        one
        for one in TEMPLATES
        if re.search(r"(?<![\w-])--(?!sync-every)[a-z]|\bm(in|ax)_[a-z]+\b(?![}:])", one)
    ] == []


def test_every_key_in_a_message_is_a_declared_parameter():
    fields = {
        field for one in TEMPLATES for _text, field, *_more in Formatter().parse(one) if field
    }
    keys = {field.removeprefix("setting.") for field in fields if field.startswith("setting.")}
    assert {key for key in keys if not getattr(setting, key).help} <= UNDECLARED


def test_python_is_told_its_own_spelling():
    with pytest.raises(cm.SettingError, match=re.escape('with_pass_marks({"Exam": "50"})')):
        course(5, {"X": [0]}, {"Exam": [1] * 5}).where("passed:Exam")


@pytest.mark.parametrize(
    "stored",
    [
        "{file} was read as {encoding}. If letters look wrong, give --encoding.",
        "{file}: the columns were taken as {columns}. If that is wrong, give --column.",
        "Pair {number} of --same-person was not used, because one of the two is not in this "
        "course.",
        "Students who withdrew are counted, but neither passed nor failed. To look at them, give "
        "--where final_result=Withdrawn; to leave them out, --where marked:final_result.",
    ],
)
def test_a_note_that_the_first_release_stored_becomes_todays(stored):
    (note,) = restored_facts({"notes": [{"template": stored, "values": {}}]})["notes"]
    assert note.template in TEMPLATES
