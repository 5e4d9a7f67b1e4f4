"""From whom work is due when Moodle restricts who may open it."""

import json

import pytest

from coursemine.api.course import Course
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.sources.platforms.moodle.site import records
from coursemine.sources.platforms.moodle.site.snapshot import snapshot

DAY = 86_400
A, B = ({"type": "group", "id": group} for group in (1, 2))
DATE, RESIT = {"type": "date", "d": ">=", "t": 1}, {"type": "grade", "id": 1, "max": 50}


def restricted(op, *rules):
    return records.audience(json.dumps({"op": op, "c": rules}), {7: [2, 3]})


@pytest.mark.parametrize(
    ("op", "rules", "groups"),
    [
        ("&", [DATE, {"type": "grade", "id": 1, "min": 50}, {"type": "group"}], []),
        ("|", [A, DATE], []),
        ("&", [A, DATE], [1]),
        ("|", [A, {"type": "grouping", "id": 7}], [1, 2, 3]),
        ("&", [{"type": "grouping", "id": 8}], [None]),
        ("&", [A, B], [None]),
        ("!&", [A], [None]),
        ("&", [RESIT], [None]),
        ("|", [A, {"type": "profile", "sf": "city", "op": "isequalto", "v": "Ulm"}], [None]),
        ("&", [DATE, {"op": "|", "c": [A, B]}], [None]),
    ],
)
def test_whom_a_restriction_lets_in(op, rules, groups):
    assert restricted(op, *rules) == groups


def test_nobody_is_said_to_have_missed_a_resit():
    users = range(1, 11)
    rows = {
        "users": [(user, f"N{user}", None, None, None, False) for user in users],
        "roles": [(user, True) for user in users],
        "enrolments": [(user, True, None) for user in users],
        "modules": [(9, "assign", "Resit", 0, None, "visible", False, False, "General", 2 * DAY)],
        "audiences": [(9, group) for group in restricted("&", RESIT)],
        "submissions": [(9, 1, DAY, 0), (9, 2, 3 * DAY, 0)],
    }
    tables = {name: records.table(name, own) for name, own in rows.items()}
    found = records.Records(id=1, name="C", short_name="C", created=1, as_of=9 * DAY, tables=tables)
    counts = Course(snapshot(found, Pseudonyms(), "UTC")).analyse("deadlines").rows
    assert counts.select("on_time", "late", "missing", "unknown").rows() == [(1, 1, 0, 8)]
