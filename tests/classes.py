"""A class that keeps up, and ways to make some of it fall behind."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from tests import made_up

START = datetime(2025, 10, 6)
TELLS = {"assignment": ["viewed", "submitted"], "file": ["viewed"]}


def at(day, hour=10):
    return START + timedelta(days=float(day), hours=float(hour))


def keeping_up(n=40, weeks=6, seed=0):
    """Events. Each week, everyone reads the notes, hands in the lab, and may come once more."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(n):
        for week in range(weeks):
            read, done, again = (
                7 * week + rng.integers(*days) for days in ((0, 3), (3, 7), (0, 7))
            )
            rows.append((person, f"Notes {week + 1}", "viewed", at(read, rng.uniform(8, 20))))
            rows.append((person, f"Lab {week + 1}", "submitted", at(done, rng.uniform(8, 20))))
            rows += [(person, None, "viewed", at(again))] * rng.integers(2)
    return events(rows)


def events(rows):
    return made_up.frame(rows, person=int, activity=str, action=str, time=datetime)


def without(rows, people, since=-99, until=999, activities=None):
    gone = pl.col("person").is_in(people) & pl.col("time").is_between(at(since, 0), at(until, 0))
    if activities:
        gone &= pl.col("activity").is_in(activities).fill_null(False)
    return rows.filter(~gone)


def course(rows, n=40, marks=None, *, due=None, **tables):
    names = rows["activity"].drop_nulls().unique().sort()
    kinds = ["assignment" if name.startswith(("Lab", "Project")) else "file" for name in names]
    listed = [(a, a, k, TELLS[k], (due or {}).get(a)) for a, k in zip(names, kinds, strict=True)]
    columns = {"activity": str, "name": str, "kind": str, "tells": list[str], "due": datetime}
    activities = made_up.frame(listed, **columns)
    return made_up.course(n, marks=marks, events=rows, activities=activities, **tables)


def by_person(course, result):
    """The rows of a result, by the number that each student has in the events."""
    number = dict(course.data.people.select("pseudonym", "person").rows())
    return {number[row["student"]]: row for row in result.rows.to_dicts()}


def with_days(days):
    """Events from each student's number of active days in each week."""
    return events(
        [
            (person, None, "viewed", at(7 * week + day))
            for (person, week), count in np.ndenumerate(days)
            for day in range(count)
        ]
    )
