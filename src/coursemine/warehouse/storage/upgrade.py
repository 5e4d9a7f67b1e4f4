"""From format 1 to format 2, within the one transaction that also extends the catalogue."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace

from coursemine.course.bare_numbers import bare_keys
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.warehouse.erasure.forgotten import TOPIC, veil
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.warehouse.storage.change import Change


def upgrade(change: Change) -> None:
    """Nothing is dropped: what analyses no longer see stays among what was given."""
    for course in change.catalogue.courses():
        state = change.store.sound_state(course) if _may_look_different(change, course) else None
        if state:
            change.put(course, state.data)
    for source, people in change.catalogue.all(TOPIC).items():
        bare = set(map(veil, bare_keys(Pseudonyms(source, change.key))))
        ids = [course.id for course in change.catalogue.courses(source)]
        change.catalogue.set(TOPIC, source, [_with_courses(one, bare, ids) for one in people])
    accounts = change.store.home.folder / "web" / "accounts.sqlite"
    if accounts.exists():
        with closing(sqlite3.connect(accounts, timeout=20)) as db:
            columns = [
                name for _n, name, *_rest in db.execute("PRAGMA table_info(web_coursesettings)")
            ]
            query = "SELECT course_id, exam, pass_marks FROM web_coursesettings"
            rows = db.execute(query).fetchall() if "exam" in columns else []
        take_settings(change, [(key, exam, json.loads(marks)) for key, exam, marks in rows])


def take_settings(change: Change, rows: Iterable[tuple[int, str, Mapping[str, str]]]) -> None:
    """Move the exams and pass marks that the web application kept to their courses, once."""
    for course_id, exam, pass_marks in rows:
        course = change.catalogue.course(course_id)
        if not course or change.catalogue.get("settings taken", str(course_id)):
            continue
        own = course.settings
        settings = replace(
            own, mark=own.mark or exam or None, pass_marks={**pass_marks, **own.pass_marks}
        )
        change.catalogue.set("settings taken", str(course_id), True)
        if state := change.store.sound_state(course):
            change.put(replace(course, settings=settings), state.data, state)
        else:  # they take effect when it is imported again
            change.catalogue.save(replace(course, settings=settings))


def _may_look_different(change: Change, course: StoredCourse) -> bool:
    """Whether analyses now see less of the course: its remarks, or its bare numbers elsewhere."""
    small = change.store.outline(course, "groups", "categories")
    seen = course.settings.applied(small, Pseudonyms(course.source, change.key))
    return any(
        not getattr(small, name).equals(getattr(seen, name))
        for name in ("people", "groups", "categories")
    )


def _with_courses(person: list[list[str]], bare: set[str], ids: list[int]) -> list[list[str]]:
    """Format 1 erased a bare number in no course. It holds in every course stored so far."""
    tied = [[kind, f"{key}@{n}"] for kind, key in person if key in bare for n in ids]
    return person if any("@" in key for _kind, key in person) else sorted([*person, *tied])
