"""Data for a course that a learning platform has vouched for: its uploads and its class list."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from coursemine.api.roster import Roster
from coursemine.api.upload import Upload
from coursemine.course.build import build
from coursemine.course.model import CourseData, FileAccount
from coursemine.course.pseudonyms import Pseudonyms, Remembering
from coursemine.course.schema import IS_STUDENT
from coursemine.errors import InputError
from coursemine.language import _, later
from coursemine.warehouse.ingest.importing import Import, Wishes
from coursemine.warehouse.storage.catalogue import StoredCourse, latest_last
from coursemine.warehouse.storage.home import Home
from coursemine.warehouse.storage.store import Store

_SERVICE = "LTI"
_KIND = later("roster service")
# A list that has fewer of the stored students than this is another term's.
_SAME_CLASS = 0.5


def course_with(home: Path, source: str, lms_id: str) -> StoredCourse | None:
    with Store(Home.at(home)).catalogue() as view:
        found = view.known_as(source, lms_id)
    return latest_last(found)[-1] if found else None


@dataclass(frozen=True, kw_only=True)
class LmsUpload(Upload):
    """An upload to a course of a learning platform.

    The course gets the id and the title that the platform gave, whatever the files say.
    """

    lms_id: str | None
    title: str

    def _chosen(self, groups: list[list[CourseData]]) -> list[CourseData]:
        own = [g for g in groups if self.lms_id and any(p.lms_id == self.lms_id for p in g)]
        parts = super()._chosen(own or groups)
        if self.lms_id and any(part.lms_id not in (None, self.lms_id) for part in parts):
            problem = _(
                "These files are from another course than “{course}”. Download that course's own.",
                course=self.title,
            )
            raise InputError(problem)
        if self.lms_id and course_with(self.home, self.source, self.lms_id):
            raise InputError(
                _("This course has got data in the meantime. Open it again from the platform.")
            )
        return [replace(part, lms_id=self.lms_id, name=self.title) for part in parts]

    def _alike(self, parts: list[CourseData], pseudonyms: Remembering) -> None:
        return None


def take_class_list(home: Path, course_id: int, students: Roster, *, with_tutors: bool) -> bool:
    """Make the platform's list the newest word on who is a student. Whether anything changed.

    A list `with_tutors` may call staff students. Then it overrules no file that knows better.
    """
    store = Store(Home.at(home))
    course, data = store.course(course_id), store.load(course_id)
    if course.synced:
        return False
    pseudonyms = store.pseudonyms(course.source)
    people = students.people
    if with_tutors:
        people = people.filter(_surely_students(data, students.keys(pseudonyms)))
    part = _part(course, pseudonyms, people)
    if not _is_news(data, part):
        return False
    with store.change() as change:
        imported = Import(change, pseudonyms, [part], Wishes(yes=True)).add_to(
            store.course(course_id)
        )
    return bool(imported and imported.changed)


def _part(course: StoredCourse, pseudonyms: Pseudonyms, people: pl.DataFrame) -> CourseData:
    return build(
        pseudonyms,
        people=people.with_columns(person="row", role=pl.lit("student"), active=True),
        lms_id=course.lms_id,
        has_roster=True,
        as_of=datetime.now(UTC),
        files=(FileAccount(_SERVICE, _KIND, people.height, people.height),),
    )


def _surely_students(data: CourseData, listed: list[dict[str, str]]) -> pl.Series:
    def keys_of(who: pl.Expr) -> set[str]:
        return set(data.aliases.join(data.people.filter(who), on="person")["key"])

    lists = data.claims.filter(pl.col("basis").is_in(["roles", "list", "site"]))
    if (lists["file"] != _SERVICE).any():
        students = keys_of(IS_STUDENT)
        return pl.Series(
            [not students.isdisjoint(keys.values()) for keys in listed], dtype=pl.Boolean
        )
    staff = keys_of(pl.col("role") == "staff")
    return pl.Series([keys.get("id") not in staff for keys in listed], dtype=pl.Boolean)


def _is_news(data: CourseData, part: CourseData) -> bool:
    counted = data.people.filter(IS_STUDENT, pl.col("active").fill_null(True))
    pairs = data.aliases.join(counted, on="person").join(part.aliases, on="key")
    staying, known = pairs["person"].n_unique(), pairs["person_right"].n_unique()
    if not staying or staying < _SAME_CLASS * counted.height:
        return False
    return not data.has_roster or staying < counted.height or known < part.people.height
