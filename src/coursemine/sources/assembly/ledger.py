"""Collects a stream of events, from any platform, into a part for each course."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from coursemine.course import schema
from coursemine.course.model import CourseData
from coursemine.errors import InputError
from coursemine.language import Note, _
from coursemine.sources.assembly import results, tally
from coursemine.sources.assembly.repeats import pasted_again
from coursemine.sources.assembly.streamed_answers import Answer, streamed_answers
from coursemine.sources.assembly.tally import NotNeededError, by_course
from coursemine.sources.formats.table import ROW
from coursemine.sources.options import ReadOptions
from coursemine.sources.values.names import tidied, without_people
from coursemine.sources.values.times import TimeColumn

_KEYS = ("course", "person", "activity")
# What a row may say of its course, its person and its activity.
_FACTS = {
    "course": ("course_name",),
    "person": (*schema.ALIAS_KINDS, "role", "group"),
    "activity": ("title", "kind", "stand_in_title", "state"),
}
_KEPT = (ROW, "count", "also_count", "score", "maximum", "grade", "passed", "attempt", "answers")
_STRONGEST = {"quiz": "attempted", "assignment": "submitted", "forum": "posted"}


class Ledger:
    """Takes rows in batches, and keeps a few bytes of each.

    A row has `ROW`, `person`, `activity` (null for the course page) and `action` (null if it is
    only a mark). It may have `course`, `time` as text, `count`, a `reason` to leave it out, and
    a second action as `also` with `also_count`, an `event_id` by which repeats are known, a
    result (see `results`), and the columns of `_FACTS`.
    """

    def __init__(self, file: str, kind: str, options: ReadOptions, *, in_utc: bool = False) -> None:
        self._file, self._kind, self._options = file, kind, options
        self._times = TimeColumn(options, file=file, day_numbers=True, in_utc=in_utc)
        self._key = pl.Categorical(pl.Categories.random())
        self._withdrawn: list[str] = []
        self._answers: dict[tuple[Answer, ...], int] = {}
        self._rows: list[pl.DataFrame] = []
        self._facts: dict[str, pl.DataFrame] = {}

    def add(self, batch: pl.DataFrame) -> None:
        wanted = (*_KEYS, "action", "time", "reason", "title", "kind")
        batch = batch.with_columns(
            pl.lit(None, pl.String).alias(name) for name in wanted if name not in batch
        )
        self._times.add(batch["time"])
        batch = batch.with_columns(pl.col(*_KEYS, "reason").cast(self._key))
        for key, facts in _FACTS.items():
            columns = dict.fromkeys(["course", key, *(name for name in facts if name in batch)])
            # As text, a few names would keep the whole batch in memory.
            said = batch.select(*columns).unique(maintain_order=True).cast(self._key)
            known = pl.concat([self._facts.get(key, said), said])
            self._facts[key] = known.unique(maintain_order=True)
        numbers = [name for name in _KEPT if name in batch]
        actions = pl.col("^(action|also)$").cast(schema.ACTION)
        event_id = _hashed(pl.col("^event_id$"))
        timed = pl.col("time").is_not_null().alias("timed")
        self._rows.append(batch.select(*_KEYS, "reason", actions, event_id, timed, *numbers))

    def answered(self, *answers: Answer) -> int | None:
        """The number by which a row's `answers` refers to these."""
        return self._answers.setdefault(answers, len(self._answers)) if answers else None

    def withdraw(self, event_id: str) -> None:
        """Leave out the row with this `event_id`, whether it has come or is still to come."""
        self._withdrawn.append(event_id)

    def parts(self, notes: Sequence[Note] = (), **facts: Any) -> Iterator[CourseData]:
        times = self._times.finish()
        rows = pl.concat(self._rows).with_columns(time=times.values)
        self._rows.clear()
        if rows.is_empty():
            problem = _("This log has no rows. Download it again with wider filters.")
            raise InputError(problem, file=self._file)
        self._check_times(rows)
        people = self._known("person")
        activities = self._activities(people)
        if 0 < rows["course"].null_count() < rows.height:
            rows = self._in_courses(rows)
        rows = self._with_reasons(rows, activities)
        counted = tally.Tally(self._file, self._kind, rows)
        used = tally.used(rows)
        if used.is_empty():
            reasons = ", ".join(map(_, rows["reason"].unique().cast(pl.String).sort()))
            problem = _("No row shows a person using a course ({reasons}).", reasons=reasons)
            if rows["reason"].is_in([tally.NO_USE, tally.NO_COURSE]).all():
                raise NotNeededError(problem, file=self._file, kind=self._kind, rows=rows.height)
            raise InputError(problem, file=self._file)
        is_unreadable = pl.col("reason").is_in(tally.UNREADABLE).fill_null(False)
        readable = rows.select("course", "person", "reason").unique(maintain_order=True)
        readable = readable.filter(~is_unreadable)
        del rows
        tables = _people(_present(readable, people, "person"))
        tables |= _uses(used, _present(used, activities, "activity"))
        tables |= results.tables(used, tables["activities"])
        if self._answers:
            names = people.get_column("name", default=pl.Series(dtype=pl.String))
            tables |= streamed_answers(used, list(self._answers), tables.get("attempts"), names)
        return by_course(
            self._options,
            self._course_names(used),
            tables,
            [counted],
            (*notes, *times.notes),
            results.notes(tables, self._file),
            timezone=times.timezone,
            day_numbers=times.day_numbers,
            **facts,
        )

    def _check_times(self, rows: pl.DataFrame) -> None:
        timed = rows.select(ROW, "timed", "time").filter("timed")
        if timed["time"].null_count() * 2 > timed.height:
            problem = _(
                "Most of the times cannot be read.\n"
                "Give their form with {setting.time_format}, such as “%d/%m/%Y %H:%M”, or "
                "name another column with {setting.columns:time=HEADER}."
            )
            row = timed.filter(pl.col("time").is_null())[ROW][0]
            raise InputError(problem, file=self._file, row=row)

    def _known(self, key: str) -> pl.DataFrame:
        return self._facts[key].drop_nulls(key).with_columns(pl.exclude(_KEYS).cast(pl.String))

    def _activities(self, people: pl.DataFrame) -> pl.DataFrame:
        """The activities, with a `name` that is null where a person or address stood for it."""
        known = self._known("activity")
        said = pl.exclude("course", "activity").drop_nulls().first()
        known = known.group_by("activity", maintain_order=True).agg(said)
        stand_in = "stand_in_title" if "stand_in_title" in known else "title"
        titles = tidied(known.select(pl.coalesce("title", stand_in)).to_series())
        names = pl.concat([people[kind] for kind in schema.ALIAS_KINDS if kind in people])
        return known.with_columns(
            name=without_people(titles, names), guessed=pl.col("title").is_null()
        )

    def _in_courses(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows, with a missing course filled in by the only one that has the activity."""
        named = rows["course"].drop_nulls().unique()
        homes = rows.select("course", "activity").drop_nulls().unique()
        homes = homes.filter(pl.col("activity").is_unique()).rename({"course": "home"})
        only = pl.lit(named[0] if len(named) == 1 else None, self._key)
        course = pl.coalesce("course", "home", pl.when(pl.col("activity").is_not_null()).then(only))
        placed = rows.join(homes, on="activity", how="left", maintain_order="left")
        return placed.with_columns(course).drop("home")

    def _with_reasons(self, rows: pl.DataFrame, activities: pl.DataFrame) -> pl.DataFrame:
        stray = activities.filter(pl.col("name").is_null())["activity"]
        cases = [
            (pl.col("timed") & pl.col("time").is_null(), tally.NO_TIME),
            (pl.col("activity").is_in(stray.implode()), tally.STRAY),
            (pl.col("person").is_null(), tally.NO_PERSON),
            (pl.col("course").is_null() & pl.col("course").is_not_null().any(), tally.NO_COURSE),
        ]
        same = (name for name in (*_KEYS, "action", "time", "count", "score") if name in rows)
        if "event_id" not in rows and (again := pasted_again(rows.select(same))) is not None:
            cases.append((pl.lit(again), tally.REPEATED))
        if "event_id" in rows:
            event_id = pl.col("event_id")
            withdrawn = _hashed(pl.lit(pl.Series(self._withdrawn, dtype=pl.String)))
            cases.append((event_id.is_in(withdrawn.implode()), tally.DELETED))
            cases.append((event_id.is_not_null() & ~event_id.is_first_distinct(), tally.REPEATED))
        reasons = (pl.when(holds).then(pl.lit(why, self._key)) for holds, why in cases)
        return rows.with_columns(pl.coalesce("reason", *reasons))

    def _course_names(self, used: pl.DataFrame) -> dict[str | None, str | None]:
        known = self._known("course").drop_nulls()
        names = dict(known.rows()) if "course_name" in known else {}
        courses = used["course"].unique(maintain_order=True)
        return {course: names.get(course, course) for course in courses}


def _hashed(ids: pl.Expr) -> pl.Expr:
    return pl.when(ids.is_not_null()).then(ids.hash())


def _present(rows: pl.DataFrame, known: pl.DataFrame, key: str) -> pl.DataFrame:
    """What is known of those that each course's rows name. A role or group holds in one course."""
    present = rows.select("course", key).drop_nulls(key).unique(maintain_order=True)
    local = [name for name in ("role", "group") if name in known]
    everywhere = known.drop("course", *local, strict=False).unique(maintain_order=True)
    present = present.join(everywhere, on=key, how="left", maintain_order="left_right")
    if not local:
        return present
    here = known.select("course", key, *local).unique()
    return present.join(
        here, on=["course", key], how="left", nulls_equal=True, maintain_order="left"
    )


def _people(known: pl.DataFrame) -> dict[str, pl.DataFrame]:
    said = [pl.col(kind).drop_nulls().first() for kind in schema.ALIAS_KINDS if kind in known]
    if "role" in known:  # whoever is ever a student in the course is one
        said.append(pl.col("role").cast(schema.ROLE).min().fill_null("presumed"))
    tables = {"people": known.group_by("course", "person", maintain_order=True).agg(said)}
    if "group" in known:
        tables["groups"] = known.select("course", "person", "group").drop_nulls("group").unique()
    return tables


def _uses(used: pl.DataFrame, activities: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The events, and the activities with what this file can tell of each."""
    columns = [name for name in (*_KEYS, "action", "time", "count") if name in used]
    events = used.select(columns).drop_nulls("action")
    if "also" in used:
        also = used.with_columns(action="also", count="also_count").select(columns)
        events = pl.concat([events, also.drop_nulls("action")])
    seen = events.select("course", "activity", "action").unique().cast({"action": pl.String})
    done = seen.group_by("course", "activity").agg(done="action")
    activities = activities.join(
        done, on=["course", "activity"], how="left", nulls_equal=True, maintain_order="left"
    )

    def did(action: str) -> pl.Expr:
        return pl.col("done").list.contains(action).fill_null(False)

    by_use = (pl.when(did(action)).then(pl.lit(kind)) for kind, action in _STRONGEST.items())
    activities = activities.with_columns(kind=pl.coalesce("kind", *by_use, pl.lit("activity")))
    # An action that the file records for one activity, it records for all of that kind.
    told = {action: did(action).any().over("course", "kind") for action in _STRONGEST.values()}
    only_other = did("other") & (pl.col("done").list.len() == 1)
    told |= {"viewed": did("viewed").any().over("course", "kind") | did("opened") | only_other}
    told |= {"completed": did("completed")}
    tells = pl.concat_list(pl.when(holds).then(pl.lit(action)) for action, holds in told.items())
    return {"events": events, "activities": activities.with_columns(tells=tells.list.drop_nulls())}
