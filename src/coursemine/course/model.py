"""A pseudonymous course, the part of one that a file holds, and a platform's own record of one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

import polars as pl

from coursemine.course import schema
from coursemine.language import Note, later

# Sources give these notes, and `combine` drops them when another part has what is lacking.
IN_UTC = later(
    "Moodle did not say what the site's time zone is, so its times were read as UTC.\n"
    "Give {setting.timezone} for the right days and hours."
)
NO_LOG_IN_BACKUP = later("{file} was made without course logs, so it cannot tell who viewed what.")
ONLY_POSTS = later(
    "A forum's export lists only those who posted, and does not say who is staff. Add the "
    "gradebook or the log."
)
NO_LOG_IN_SERVICES = later(
    "Moodle's web services give no log. To see who viewed what, also import the course's log "
    "download."
)

# What one sync could not fetch. The next one says it again if it still holds.
OWN_GROUPS = later(
    "Moodle shows this account only its own groups ({groups}). All figures are about their "
    "students, and not about the whole class."
)
NOT_IN_SERVICES = later("The web services did not give {function}, so that part is not known.")
NO_DUE_DATE = later(
    "The due date of “{name}” is left out, because some students may have another and Moodle does "
    "not tell this account which."
)
NO_ANSWERS = later("The answers of “{name}” are not up to date, because Moodle did not give them.")
OF_ONE_SYNC = (OWN_GROUPS, NOT_IN_SERVICES, NO_DUE_DATE, NO_ANSWERS)


@dataclass(frozen=True)
class FileAccount:
    """What became of a file's rows: `rows_read` is `rows_used` plus all that were left out."""

    file: str
    kind: str
    rows_read: int
    rows_used: int
    left_out: Mapping[str, int] = field(default_factory=dict)
    first_event: datetime | None = None
    last_event: datetime | None = None
    # In the warehouse, where `file` is a keyed tag: as much of the name as is no person's.
    title: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class CourseData:
    """The tables of `schema`, and what is known about them."""

    people: pl.DataFrame
    aliases: pl.DataFrame
    groups: pl.DataFrame
    categories: pl.DataFrame
    activities: pl.DataFrame
    events: pl.DataFrame
    gaps: pl.DataFrame
    attempts: pl.DataFrame
    items: pl.DataFrame
    marks: pl.DataFrame
    claims: pl.DataFrame = field(default_factory=schema.CLAIMS.to_frame)
    extensions: pl.DataFrame = field(default_factory=schema.EXTENSIONS.to_frame)
    questions: pl.DataFrame = field(default_factory=schema.QUESTIONS.to_frame)
    answers: pl.DataFrame = field(default_factory=schema.ANSWERS.to_frame)
    posts: pl.DataFrame = field(default_factory=schema.POSTS.to_frame)

    source: str = "default"
    name: str | None = None
    lms_id: str | None = None
    timezone: str | None = None
    # Times count from `schema.DAY_ZERO`, and the calendar dates are not known.
    day_numbers: bool = False
    # Every active student is among `people`, those who never came too.
    has_roster: bool = False
    # When the source was read out of the platform. The newer of two parts wins a conflict.
    as_of: datetime | None = None
    files: tuple[FileAccount, ...] = ()
    notes: tuple[Note, ...] = ()
    # For times in UTC: the minutes by which the downloads' clock is ahead, from each moment on.
    offsets: tuple[tuple[datetime, int], ...] = ()
    # What the teacher chose. `Settings.applied` fills these in, and `combine` drops them.
    exam: str | None = None
    pass_marks: Mapping[str, str] = field(default_factory=dict)

    @property
    def own_files(self) -> list[str]:
        """The names of the part's files in order, without those that only lay beside them."""
        used = [account for account in self.files if account.rows_used] or self.files[:1]
        return sorted({account.file for account in used})


@dataclass(frozen=True, kw_only=True, eq=False)
class Snapshot(CourseData):
    """A platform's own record of a course.

    Unlike a download, which may be filtered, it also tells what no longer exists.

    Its times come from the platform's clock, so they are never moved to match another file's.
    """

    short_name: str | None = None
    created: datetime | None = None
    # The people whose attempts, marks and completions are all here, unless that is everyone.
    covered: list[int] | None = None
    attempt_ids: list[int] = field(default_factory=list)
    # What the platform's tables say was done. It is among `events` only where no log tells of it.
    deeds: pl.DataFrame = field(default_factory=schema.EVENTS.to_frame)

    @classmethod
    def of(cls, data: CourseData, **more: Any) -> "Snapshot":
        return cls(**{own.name: getattr(data, own.name) for own in fields(CourseData)} | more)


def with_standing_submissions(
    events: pl.DataFrame, deeds: pl.DataFrame, known: pl.Expr
) -> pl.DataFrame:
    """The events, with each submission that went back to being a draft turned into other use.

    `known` picks the events for which `deeds` has every submission.
    """
    work = pl.col("person").cast(pl.UInt64) * 2**32 + pl.col("activity")
    standing = deeds.filter(action="submitted").select(work).to_series().implode()
    undone = known & (pl.col("action") == "submitted") & ~work.is_in(standing)
    other = pl.lit("other", schema.ACTION)
    return events.with_columns(action=pl.when(undone).then(other).otherwise("action"))
