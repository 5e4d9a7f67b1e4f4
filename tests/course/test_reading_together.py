"""What `read` makes of Moodle downloads that do not quite fit, or that stand alone."""

import pytest

import coursemine as cm
from coursemine.errors import InputError, SettingError


@pytest.fixture
def site(data):
    return data / "moodle/moodle-5.0"


def test_a_changed_name_is_told_of_until_it_is_joined(site):
    files = site / "midterm/formal-basics/grades_real_comma.csv", site / "formal-basics/log.csv"
    [note] = [note for note in cm.read(*files).notes if "one too low" in note]
    assert "grades_real_comma.csv: 15" in note
    assert "same_person=" in note
    email = files[0].read_text("utf-8").splitlines()[14].split(",")[5]
    assert not any("one too low" in n for n in cm.read(*files, same_person={"29": email}).notes)


def test_a_gradebook_alone_has_its_graded_activities(site):
    gradebook, log = site / "formal-basics/grades_real.xlsx", site / "formal-basics/log.csv"
    alone = cm.read(gradebook).data
    assert alone.activities["name"].to_list() == [*(f"Ex{n}" for n in range(1, 8)), "Homework 1"]
    linked = alone.items.join(alone.activities, on="activity")
    assert linked["name"].to_list() == linked["name_right"].to_list() != []
    assert not alone.activities["tells"].list.len().sum()
    assert cm.read(gradebook, log).data.activities.height == cm.read(log).data.activities.height


def test_only_yes_joins_the_files_of_different_courses(site):
    log, other = site / "formal-basics/log.csv", site / "java/grades_real_comma.csv"
    name = cm.read(log).name
    for course in (None, name):
        with pytest.raises(InputError, match="different courses"):
            cm.read(log, other, course=course)
    assert len(cm.read(log, other, course=name, yes=True).data.files) == 2
    both = cm.read(site / "formal-basics/grades_real.xlsx", other, course="Both", yes=True)
    assert both.name == "Both"
    with pytest.raises(SettingError, match="not one of these courses"):
        cm.read(log, other, course="Astronomy", yes=True)
    assert len(cm.read(log, site / "java/log.csv", course=name).data.files) == 1
