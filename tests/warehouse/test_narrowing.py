import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coursemine.warehouse.narrowing import courses_seen

TABLES = ("students", "events", "marks")
ALL = frozenset({1, 2, 3})


@pytest.fixture(scope="module")
def db():
    with duckdb.connect(config={"threads": 1}) as db:
        db.execute("""CREATE TABLE courses AS
            FROM (VALUES (1, 'Java'), (2, 'Logic'), (3, 'Java 2')) AS _(course_id, course)""")
        for step, table in enumerate(TABLES, start=2):
            db.execute(f"""CREATE TABLE all_{table} AS SELECT course_id, course, range AS student
                FROM courses, range(8) WHERE (range + course_id) % {step} > 0""")
        yield db


def answer(db, query, seen):
    for table, ids in seen.items():
        rows = f"FROM all_{table} WHERE course_id IN {(0, -1, *ids)}"
        db.execute(f"CREATE OR REPLACE VIEW {table} AS {rows}")
    try:
        return db.execute(query).fetchall()
    except duckdb.BinderException:
        return "refused"


@pytest.mark.parametrize(
    ("query", "students", "events"),
    [
        (
            "FROM events JOIN students USING (course, student) WHERE course LIKE 'Java%'",
            {1, 3},
            {1, 3},
        ),
        (
            "FROM events e JOIN students s ON e.course_id = s.course_id WHERE s.course = 'Logic'",
            {2},
            {2},
        ),
        ("FROM events e JOIN students USING (student) WHERE e.course_id IN (1, 2)", ALL, {1, 2}),
        ("FROM students a, students b WHERE a.course_id = 1 AND b.course_id = 2", {1, 2}, set()),
        ("FROM events LEFT JOIN students USING (course) WHERE course = 'Java'", ALL, {1}),
        ("FROM events WHERE course = 'Java' OR student = 1", set(), ALL),
        (
            "FROM events WHERE course = 'Java' AND student > (SELECT min(student) FROM events)",
            set(),
            ALL,
        ),
        (
            "WITH t AS (SELECT course FROM events GROUP BY ALL) FROM t WHERE course = 'Java'",
            set(),
            {1},
        ),
        ("FROM (SELECT course FROM events LIMIT 3) WHERE course = 'Java'", set(), ALL),
        ("FROM events USING SAMPLE 3", set(), ALL),
        ("FROM query_table('events') WHERE course = 'Java'", ALL, ALL),
        ("WITH events AS (FROM students) FROM events WHERE course = 'Java'", ALL, ALL),
        ("FROM marks JOIN students USING (course), events WHERE course = 'Java'", {1}, ALL),
        ("SUMMARIZE events", ALL, ALL),
    ],
)
def test_what_a_query_can_see(db, query, students, events):
    seen = courses_seen(db, query, TABLES, ALL)
    assert (seen["students"], seen["events"]) == (students, events)


sources = st.sampled_from(
    [
        *TABLES * 3,
        "shared",
        "(SELECT course, student FROM events)",
        "(SELECT DISTINCT course_id, course, student FROM marks WHERE course_id > 1)",
        "(SELECT course, count(*) AS student FROM events GROUP BY ALL)",
        "(SELECT course, count(*) AS student FROM events GROUP BY ROLLUP (course))",
        "(SELECT course, count(*) OVER () AS student FROM marks)",
        "(SELECT course, student FROM events ORDER BY ALL LIMIT 7)",
        "(SELECT DISTINCT ON (student) course, student FROM events ORDER BY course)",
        "(SELECT 'Java' AS course, course_id, student FROM events)",
        "(SELECT 4 - course_id AS course_id, course, student FROM marks)",
        "(SELECT x.course, y.course_id, student FROM events x JOIN marks y USING (student))",
        "(SELECT course, student FROM events EXCEPT SELECT course, student FROM marks)",
        "(SELECT student FROM marks)",
        "(SELECT x.course, x.student FROM events x LEFT JOIN marks y USING (course, student))",
        "(SELECT y.course, x.student FROM events x LEFT JOIN marks y USING (course, student))",
        "(SELECT x.course_id, y.course, x.student FROM events x JOIN marks y USING (course_id))",
        "(SELECT course, student FROM events UNION ALL SELECT 'Java', student FROM marks)",
        "(SELECT x.course, max(y.student) AS student FROM events x, marks y GROUP BY ALL)",
        "(FROM events NATURAL JOIN marks)",
        "(SELECT course, x.student FROM marks x JOIN students USING (course), events)",
    ]
)
joins = st.sampled_from(["JOIN"] * 4 + ["LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "ANTI JOIN"])
links = st.sampled_from(
    [
        *("USING (course)", "USING (course, student)", "USING (course_id)", "USING (student)"),
        *("ON a.course = {0}.course", "ON a.course_id <> {0}.course_id", "ON {0}.course_id = 2"),
        "ON a.course = {0}.course OR a.student = {0}.student",
    ]
)
conditions = st.builds(
    str.format,
    st.sampled_from(
        [
            *("{0}course = 'Java'", "{0}course LIKE 'Java%'", "{0}course_id BETWEEN 2 AND 3"),
            *("{0}course IS NULL", "NOT {0}course_id = 1", "a.course = {0}course"),
            "({0}course = 'Logic' OR b.course = 'Java')",
            "a.student < (SELECT count(*) / 4 FROM shared)",
            "EXISTS (FROM marks m WHERE m.student = a.student + 1 AND {0}course = 'Java')",
        ]
    ),
    st.sampled_from(["", "a.", "b."]),
)


@settings(max_examples=300)
@given(
    sources,
    st.lists(st.tuples(joins, sources, links), min_size=1, max_size=3),
    st.lists(conditions, min_size=1, max_size=2),
)
def test_narrowing_never_changes_an_answer(db, first, joined, wanted):
    rest = (
        f"{how} {what} {name} {link.format(name)}"
        for name, (how, what, link) in zip("bcd", joined, strict=False)
    )
    query = f"""WITH shared AS (SELECT course, student FROM students)
        SELECT count(*), sum(a.student) FROM {first} a {" ".join(rest)}
        WHERE {" AND ".join(wanted)}"""
    whole = answer(db, query, dict.fromkeys(TABLES, ALL))
    assert answer(db, query, courses_seen(db, query, TABLES, ALL)) == whole
