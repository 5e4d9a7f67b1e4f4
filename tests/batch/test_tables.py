from dataclasses import replace
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coursemine as cm
from coursemine.analyses.institution.digest import Digest, DropOffCounts, digest
from coursemine.analyses.institution.tables import Entry, institution
from coursemine.api.course import Course
from coursemine.examples import write_examples
from tests import made_up
from tests.batch.courses import leaving, store


def tables(smallest=5, **courses):
    entries = [
        Entry(number, name, "site", digest(Course(data).counting(min_group=smallest).cohort, None))
        for number, (name, data) in enumerate(courses.items())
    ]
    return institution(entries, smallest)


def test_totals_are_the_sums_of_the_courses():
    found = tables(
        a=leaving(40, {2: 6, 3: 5}, never=5, unused=["Old"]),
        b=leaving(60, {2: 7}, never=10, later=26),
    )
    assert found.totals.row(0, named=True) == {
        "courses": 2,
        "students": 100,
        "activities": 17,
        "unused": 1,
        "unused_share": 1 / 17,
        "never_came": 15,
        "never_came_share": 0.15,
        "stopped": 18,
        "stopped_share": 0.18,
        "few": [],
    }
    assert found.terms["term", "stopped"].rows() == [("2025H2", 11), ("2026H1", 7)]
    assert found.unused["course", "activity", "kind"].rows() == [("a", "Old", "quiz")]
    # The two courses are half a year apart, and meet in the weeks of their own terms.
    stopped = found.drop_off.filter(pl.col("stopped") > 0)
    assert stopped["term_week", "students", "stopped"].rows() == [(2, 100, 13), (3, 100, 5)]
    (quizzes,) = found.kinds.to_dicts()
    reach = ((2 * 35 + 29 + 5 * 24) / 40 + (2 * 50 + 6 * 43) / 60) / 17
    assert (quizzes["users"], quizzes["reach"]) == (85, round(reach, 2))


def test_each_course_agrees_with_its_own_analyses(warehouse, batch, tmp_path):
    for folder in write_examples(tmp_path / "downloads").values():
        warehouse.import_files(folder)
    result = batch(min_group=1)
    assert result.rows.height == 4
    for row in result.rows.to_dicts():
        course = warehouse.course(row["course_id"]).counting(min_group=1)
        own = {
            name: getattr(result, name).filter(course_id=row["course_id"])
            for name in ("series", "findings")
        }
        assert row["students"] == course.population.n
        assert row["activities"] == course.usage().rows.height
        assert row["stopped"] == course.drop_off().rows["stopped"].sum()
        assert row["flagged"] == course.attention().rows["flagged"].sum()
        verdicts = course.core_group().series["name", "verdict", "holds_to"]
        assert own["series"]["series", "verdict", "holds_to"].rows() == verdicts.rows()
        keys = ("kind", "items", "p_value")
        assert own["findings"][keys].rows() == course.findings().rows[keys].drop_nulls().rows()
    assert result.verdicts["series"].sum() == result.series.height


@pytest.mark.parametrize(
    "change",
    [{"kind": "label"}, {"state": "hidden"}, {"state": "deleted"}, {"opens": datetime(2031, 1, 1)}],
)
def test_what_could_not_be_opened_has_not_gone_unused(change):
    data = leaving(20, unused=["Old"])
    ((column, value),) = change.items()
    changed = pl.when(pl.col("name") == "Old").then(pl.lit(value)).otherwise(column)
    activities = data.activities.with_columns(
        changed.cast(data.activities[column].dtype).alias(column)
    )
    found = tables(a=replace(data, activities=activities, as_of=datetime(2026, 1, 1)))
    assert found.courses["activities", "unused"].row(0) == (8, 0)


def test_what_a_course_cannot_tell_is_null_and_is_in_no_share():
    no_roster = replace(leaving(50, {2: 10}), has_roster=False)
    no_times = made_up.course(30, {"A": range(10)}).data
    found = tables(a=leaving(50, {2: 10}, never=5), b=no_roster, c=no_times)
    assert found.courses["never_came", "stopped"].rows() == [(5, 10), (None, 10), (None, None)]
    assert found.totals["never_came_share", "stopped_share"].row(0) == (0.1, 0.2)


def test_a_tiny_course_is_listed_and_is_in_no_total():
    staffed = leaving(6)
    staff = staffed.people.with_columns(role=pl.lit("staff", staffed.people["role"].dtype))
    found = tables(a=leaving(20), b=leaving(3, {2: 1}), c=replace(staffed, people=staff))
    assert found.courses["students", "few"].rows() == [(20, []), (None, ["students"]), (0, [])]
    assert found.totals["courses", "students", "activities"].row(0) == (1, 20, 8)


def test_a_total_leaves_out_a_small_count_and_no_large_one_is_hidden_for_it():
    courses = {"a": leaving(30, {2: 2}), "b": leaving(30, {3: 6}), "c": leaving(30, {4: 9})}
    found = tables(**courses)
    assert found.totals["stopped", "stopped_share"].row(0) == (15, 0.25)
    assert found.courses["course", "stopped"].rows() == [("c", 9), ("b", 6), ("a", None)]
    assert found.drop_off["stopped"][:4].to_list() == [0, 0, 6, 9]
    assert tables(1, **courses).totals["stopped"][0] == 17
    two_small = tables(**courses, d=leaving(30, {2: 4}))
    assert two_small.totals["stopped"][0] == 21


def test_courses_are_ranked_by_leavers_and_flagged_students_and_not_by_hidden_counts():
    counts = {"calm": (0, 0), "one": (1, 0), "four": (4, 0), "flagged": (5, 12), "left": (15, 0)}
    entries = [
        Entry(0, name, "site", Digest(60, drop_off=DropOffCounts(0, (left,)), flagged=flagged))
        for name, (left, flagged) in counts.items()
    ]
    found = institution([*entries, Entry(0, "a table", "site", Digest(60))], 5)
    assert found.courses["course", "concern", "flagged_share"].rows() == [
        ("flagged", 1, 0.2),
        ("left", 2, 0),
        ("four", 3, 0),
        ("one", 3, 0),
        ("calm", 5, 0),
        ("a table", None, None),
    ]


@pytest.mark.parametrize("few", [1, 4])
def test_an_average_does_not_give_the_few_users_of_an_activity_back(few):
    found = tables(a=made_up.course(30, {"A": range(20), "B": range(few)}).data)
    assert found.kinds["reach", "users"].row(0) == (0.38, 20)


counts = st.lists(st.integers(0, 7), min_size=1, max_size=4)


@given(
    st.lists(st.tuples(counts, st.integers(0, 7), st.sampled_from([1, 8])), min_size=1, max_size=6)
)
def test_no_table_shows_a_small_count_or_leaves_one_to_subtraction(courses):
    digests = [
        Digest(
            60,
            started=datetime(2025, month, 4).date(),
            drop_off=DropOffCounts(never, tuple(stopped)),
        )
        for stopped, never, month in courses
    ]
    entries = [Entry(number, str(number), "site", one) for number, one in enumerate(digests)]
    found, exact = institution(entries, 5), institution(entries, 1)
    for name in ("courses", "terms", "drop_off", "totals"):
        rows, true = getattr(found, name), getattr(exact, name)
        for column in {"never_came", "stopped"} & {*rows.columns}:
            assert not rows[column].is_between(1, 4).any()
            if name == "courses":
                assert (rows.sort("course")[column] == true.sort("course")[column]).all()
                assert rows[column].count() == (~true[column].is_between(1, 4)).sum()
            if (total := found.totals[column][0]) is not None:
                assert not 0 < total - rows[column].sum() < 5


def test_settings_reach_every_course(warehouse, batch):
    no_exam = made_up.course(20, {"A": range(10)}, {"Grade": [*range(20)]}).data
    store(warehouse, {"a": leaving(40, {2: 10}), "b": no_exam})
    result = batch(mark="passed:Exam", pass_marks={"Exam": 50})
    assert result.rows["mark"].to_list() == ["passed:Exam", "Grade"]
    assert "do not have the chosen mark" in result.notes[-1]
    narrowed = batch(where="Ex3")
    assert narrowed.rows["course", "students"].rows() == [("a", 30)]
    assert "There is no “Ex3”" in narrowed.failed["problem"][0]


def test_choosing_courses(warehouse, batch):
    store(warehouse, {name: leaving(10) for name in ("Java 1", "Java 2", "Logic")})
    store(warehouse, {"Java 3": leaving(10)}, source="other")

    def chosen(**settings):
        return batch(**settings).rows["course"].to_list()

    assert chosen(courses="java*") == ["Java 1", "Java 2", "Java 3"]
    assert chosen(courses=["Logic", 1]) == ["Java 1", "Logic"]
    assert chosen(source="other") == ["Java 3"]
    with pytest.raises(cm.SettingError, match="The nearest are"):
        chosen(courses="Logik*")
