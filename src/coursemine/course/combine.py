"""Combining the parts that files hold into whole courses. A result is a valid part again."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

import polars as pl

from coursemine import meter
from coursemine.course import schema
from coursemine.course.build import conform
from coursemine.course.linking.activities import join_activities, merge_activities
from coursemine.course.linking.answers import merge_answers
from coursemine.course.linking.clocks import set_clocks
from coursemine.course.linking.events import (
    merge_attempts,
    merge_events,
    merge_extensions,
    merge_posts,
    without_deleted_attempts,
)
from coursemine.course.linking.marks import BEST_ATTEMPT, merge_marks
from coursemine.course.linking.membership import by_course, check_one_site, name_of
from coursemine.course.linking.people import PASSING_NOTES, join_people
from coursemine.course.linking.roles import NO_ROLES, NO_ROSTER, ONLY_ATTEMPTS
from coursemine.course.linking.stack import LONG_AGO, Stack, is_combined, newest, utc
from coursemine.course.model import (
    IN_UTC,
    NO_LOG_IN_BACKUP,
    NO_LOG_IN_SERVICES,
    ONLY_POSTS,
    CourseData,
    FileAccount,
)
from coursemine.errors import InputError
from coursemine.language import Note, _


def combine(
    parts: Iterable[CourseData], same_person: Iterable[tuple[str, str]] = ()
) -> list[CourseData]:
    """Join parts into one `CourseData` for each course, whatever their order.

    `same_person` holds pairs of aliases, hashed as in the parts, that belong to one person.
    """
    parts, pairs = list(parts), list(same_person)
    if len(parts) == 1 and not pairs:
        return parts
    with meter.step(_("Working out who is who…")):
        parts = _distinct(sorted(parts, key=fingerprint))
        check_one_site(parts)
        place = {part: number for number, part in enumerate(parts)}.__getitem__
        courses = [_merged(sorted(own, key=place), pairs) for own in meter.each(by_course(parts))]
    return sorted(courses, key=lambda c: (c.source, c.name or "", c.lms_id or ""))


def fingerprint(part: CourseData) -> tuple[object, ...]:
    """A part's content in brief. Sorted by it, ties go the same way however the parts arrive."""
    digests = [getattr(part, name).hash_rows().sum() for name in schema.TABLES]
    return not is_combined(part), _facts(part), digests


def _facts(part: CourseData) -> str:
    return repr([getattr(part, f.name) for f in fields(CourseData) if f.name not in schema.TABLES])


def _distinct(parts: list[CourseData]) -> list[CourseData]:
    def same(a: CourseData, b: CourseData) -> bool:
        tables = ((getattr(a, name), getattr(b, name)) for name in schema.TABLES)
        return _facts(a) == _facts(b) and all(ours.equals(theirs) for ours, theirs in tables)

    return [part for n, part in enumerate(parts) if not (n and same(parts[n - 1], part))]


def _merged(parts: Sequence[CourseData], same_person: list[tuple[str, str]]) -> CourseData:
    if len(parts) == 1 and not same_person:
        return parts[0]
    stack = Stack(parts)
    has_roster = join_people(stack, same_person)
    join_activities(stack)
    timezone = set_clocks(stack)
    merge_activities(stack)
    stack["events"] = without_deleted_attempts(stack["events"], stack["activities"])
    unknown = stack["gaps"]
    merge_events(stack)
    merge_attempts(stack, unknown)
    merge_answers(stack)
    merge_posts(stack)
    merge_extensions(stack)
    merge_marks(stack)
    latest = sorted(parts, key=lambda p: (utc(p.as_of or LONG_AGO), not is_combined(p)))[::-1]
    return CourseData(
        **_finished_tables(stack),
        source=parts[0].source,
        name=name_of(latest),
        lms_id=next((part.lms_id for part in latest if part.lms_id), None),
        timezone=timezone,
        offsets=stack.offsets,
        day_numbers=_day_numbers(parts),
        has_roster=has_roster,
        as_of=latest[0].as_of,
        files=_files(parts),
        notes=_notes(stack, timezone),
    )


def _finished_tables(stack: Stack) -> dict[str, Any]:
    categories = newest(stack["categories"], "person", "column").sort("value")
    stack["categories"] = categories.unique(["person", "column"], keep="last")
    # Each reading of the platform repeats the one before, so only the last is worth keeping.
    origin = pl.when(pl.col("basis") != "site").then("origin")
    order = ["as_of", "logged", "origin", "record", "role", "active", "row", "since"]
    claims = stack["claims"].sort(order, descending=[name == "since" for name in order])
    stack["claims"] = claims.filter(pl.struct("person", origin).is_last_distinct())
    stack.put_in_order("activity", "position", "lms_id", "name", "kind", "as_of", "activity")
    tables = {name: conform(name, stack[name]) for name in schema.TABLES}
    first = {"events": ["time"]}
    return {
        name: table.sort(list(dict.fromkeys(first.get(name, []) + _plain_columns(table))))
        for name, table in tables.items()
    }


def _plain_columns(table: pl.DataFrame) -> list[str]:
    return [name for name, dtype in table.schema.items() if not dtype.is_nested()]


def _day_numbers(parts: Sequence[CourseData]) -> bool:
    timed = [part for part in parts if part.events["time"].is_not_null().any()]
    if len({part.day_numbers for part in timed}) > 1:
        problem = _(
            "This file counts days from the start of the course, and the others have calendar "
            "dates. Use one kind only."
        )
        files = [account.file for part in timed if part.day_numbers for account in part.files]
        raise InputError(problem, file=min(files, default=None))
    return any(part.day_numbers for part in timed or parts)


def _files(parts: Sequence[CourseData]) -> tuple[FileAccount, ...]:
    accounts = {
        (a.file, a.kind, a.rows_read, a.rows_used, str(a.first_event), str(a.last_event)): a
        for part in parts
        for a in part.files
    }
    return tuple(accounts[key] for key in sorted(accounts))


def _notes(stack: Stack, timezone: str | None) -> tuple[Note, ...]:
    bases = set(stack["claims"]["basis"]) - {"trace"}
    settled = {*PASSING_NOTES, BEST_ATTEMPT}
    # A table of marks is no roster, but it confirms that those in the log are students.
    is_confirmed = bases or not (stack["people"]["role"] == "presumed").any()
    settled |= {NO_ROSTER} if is_confirmed else set()
    settled |= {ONLY_ATTEMPTS, ONLY_POSTS} if bases or stack["events"].height else set()
    settled |= {NO_ROLES} if bases - {"members"} else set()
    has_log = stack["activities"]["tells"].list.contains("viewed").any()
    settled |= {NO_LOG_IN_BACKUP, NO_LOG_IN_SERVICES} if has_log else set()
    settled |= {IN_UTC} if timezone != "UTC" else set()
    kept = [note for part in stack.parts for note in part.notes if note.template not in settled]
    notes = {(n.template, repr(sorted(n.values.items()))): n for n in kept + stack.notes}
    return tuple(notes[key] for key in sorted(notes))
