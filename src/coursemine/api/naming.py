"""Names for the rows of single students. They are matched in memory, and never stored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING

import polars as pl

from coursemine.api.result import Result
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms, Remembering
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.render.document import Exhibit
from coursemine.warehouse.storage import connections
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.warehouse.storage.store import Store

if TYPE_CHECKING:  # it brings every reader of files, which a stored course does not need
    from coursemine.api.roster import Roster

PER_STUDENT = ("attention", "students")
# From the user's roster, if any, to the roster to use and the key that ties it to the course.
Naming = Callable[["Roster | None"], tuple["Roster", Pseudonyms]]


def of_files(
    data: CourseData, pseudonyms: Pseudonyms, given: "Roster | None"
) -> tuple["Roster", Pseudonyms]:
    from coursemine.api.roster import Roster

    if not given and isinstance(pseudonyms, Remembering):
        given = Roster.remembered(data, pseudonyms)
    if not given:
        raise no_names()
    return given, pseudonyms


def of_stored(
    store: Store, course: StoredCourse, given: "Roster | None"
) -> tuple["Roster", Pseudonyms]:
    if not given and (connection := connection_of(store, course)):
        from coursemine.api.login import with_passwords

        known = with_passwords(list(connections.load(store.home).values()), None)
        given = connected(next(one for one in known if one.name == connection.name), course)
    if not given:
        raise no_names()
    return given, store.pseudonyms(course.source)


def no_names() -> SettingError:
    return SettingError(_("The warehouse holds no names.\nGive them with {setting.roster}."))


def connection_of(store: Store, course: StoredCourse) -> connections.Connection | None:
    known = connections.load(store.home).values() if (course.lms_id or "").isdecimal() else ()
    return next((one for one in known if one.source == course.source), None)


def connected(connection: connections.Connection, course: StoredCourse) -> "Roster":
    """Those whom the platform now lists in this course.

    The stored ids will not do: an upload could add any, and so learn the names of a whole site.
    """
    from coursemine.api.syncing import database_of, is_database, services_of
    from coursemine.sources.platforms.moodle.site.participants import members

    lms_id = int(course.lms_id or 0)
    if is_database(connection):
        with database_of(connection) as database:
            return _roster(database.members(lms_id))
    with services_of(connection) as link:
        return _roster(members(link, lms_id))


def taught(
    connection: connections.Connection, stored: Sequence[StoredCourse]
) -> dict[int, "Roster"]:
    """By their ids, the rosters of the stored courses that a login teaches, with one sign-in."""
    from coursemine.api.syncing import services_of
    from coursemine.sources.platforms.moodle.site.participants import members
    from coursemine.sources.platforms.moodle.site.web import taught_courses

    with services_of(connection) as link:
        own = {str(course["id"]): course["id"] for course in taught_courses(link)}
        return {
            course.id: _roster(members(link, own[course.lms_id]))
            for course in stored
            if course.source == connection.source and course.lms_id in own
        }


def _roster(users: pl.DataFrame) -> "Roster":
    from coursemine.api.roster import Roster

    return Roster.of(users.rename({"user": "id"}).to_dicts())


def roster_of(given: "Roster | str | PathLike[str] | None") -> "Roster | None":
    from coursemine.api.roster import Roster

    return Roster.read(given) if isinstance(given, str | PathLike) else given


def names_of(data: CourseData, rosters: Sequence["Roster"], pseudonyms: Pseudonyms) -> pl.DataFrame:
    """Each person's `student`, `name` and `email`, from the first roster that has them.

    Without a name, the email or the id stands for it. Namesakes get their name and no more.
    """
    from coursemine.analyses.who import Matching, matched

    everyone = data.people["person"].is_not_null().to_numpy()
    found = []
    for roster in rosters:
        rows = matched(Matching(data, roster.keys(pseudonyms)), everyone)
        listed = roster.people.select(pl.all().gather(rows["position"]))
        own = pl.when(rows["match"] != "namesakes")
        other = pl.coalesce("number", "login", "id", "label")
        found.append(listed.select("name", email=own.then("email"), id=own.then(other)))
    name, email, number = (pl.coalesce(one[key] for one in found) for key in found[0].columns)
    return data.people.select(
        student="pseudonym", name=pl.coalesce(name, email, number), email=email
    )


def with_names(result: Result, names: pl.DataFrame) -> Result:
    """The result with `name` beside each `student`, and in its place for a reader."""

    def named(rows: pl.DataFrame) -> pl.DataFrame:
        both = rows.join(names, on="student", how="left", maintain_order="left", suffix="_")
        place = rows.columns.index("student") + 1
        return both.select(*rows.columns[:place], "name", *rows.columns[place:])

    def readable(exhibit: Exhibit) -> Exhibit:
        table = exhibit.table
        if not table or "student" not in table.rows:
            return exhibit
        rows = named(table.rows).with_columns(name=pl.coalesce("name", "student")).drop("student")
        if "rank" not in rows:
            rows = rows.sort(pl.col("name").str.to_lowercase(), maintain_order=True)
        columns = {**table.columns, "name": (_("Name"), "text")}
        return replace(exhibit, table=replace(table, rows=rows, columns=columns))

    rows = named(result.rows)
    unnamed = rows.filter(pl.col("name").is_null())["student"].n_unique()
    note = _("Students who are not on the roster: {count}. They are not named.", count=unnamed)
    return replace(
        result,
        rows=rows,
        notes=[*result.notes, *[note] * bool(unnamed)],
        show=lambda: [readable(exhibit) for exhibit in result.exhibits],
    )
