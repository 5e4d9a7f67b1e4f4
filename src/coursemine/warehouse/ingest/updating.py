"""Bringing a stored course up to a snapshot.

A snapshot replaces what is stored of the site's present state. The history from its log stays.
"""

from dataclasses import replace
from datetime import timedelta

import polars as pl

from coursemine.course import schema
from coursemine.course.combine import combine
from coursemine.course.linking.stack import LONG_AGO, is_combined, utc
from coursemine.course.model import OF_ONE_SYNC, CourseData, Snapshot, with_standing_submissions
from coursemine.warehouse.erasure.forgotten import without

_ACTION = pl.col("action")
_WHAT = ["person", "activity", "action"]


def updated(stored: CourseData, snapshot: Snapshot) -> CourseData:
    """The stored course, brought up to the snapshot."""
    # `combine` lets the newer part win, and a sync is newer than anything that it finds stored.
    later = utc(stored.as_of or LONG_AGO) + timedelta(seconds=1)
    as_of = max(utc(snapshot.as_of or LONG_AGO), later)
    pairs = _Pairs(stored, snapshot)
    snapshot = replace(snapshot, as_of=as_of, events=pairs.without_logged_deeds())
    (data,) = combine([replace(pairs.what_stands(), lms_id=snapshot.lms_id), snapshot])
    return data


def without_extensions_and_posts(stored: CourseData, snapshot: Snapshot) -> CourseData:
    """The course without what a snapshot that comes with downloads has in full."""

    def among(activities: pl.DataFrame) -> pl.Expr:
        same = stored.activities.join(activities, on="lms_id", how="semi")
        return pl.col("activity").is_in(same["activity"].implode())

    known = among(snapshot.activities)
    forums = among(snapshot.activities.filter(pl.col("tells").list.contains("posted")))
    return replace(
        stored,
        extensions=stored.extensions.filter(~known),
        posts=stored.posts.filter(~forums),
    )


class _Pairs:
    """A stored course beside a snapshot, whose rows find each other by the platform's ids."""

    def __init__(self, stored: CourseData, snapshot: Snapshot) -> None:
        self._stored, self._snapshot = stored, snapshot
        ours, theirs = (data.aliases.filter(kind="id") for data in (stored, snapshot))
        self._people = dict(theirs.join(ours, on="key").select("person", "person_right").rows())
        same = snapshot.activities.join(stored.activities, on="lms_id")
        self._activities = dict(same.select("activity", "activity_right").rows())
        self._covered = pl.lit(True)
        if snapshot.covered is not None:
            covered = [self._people[p] for p in snapshot.covered if p in self._people]
            self._covered = pl.col("person").is_in(covered)

    def without_logged_deeds(self) -> pl.DataFrame:
        """The snapshot's events, less the stand-ins for log rows that are stored already."""
        snapshot = self._snapshot
        deeds = snapshot.deeds.with_columns(self._as_stored(prefix="own_"))
        logged = deeds.join(
            self._stored.events,
            left_on=["own_person", "own_activity", "action"],
            right_on=_WHAT,
            how="semi",
        )
        logged = logged.filter(~_ACTION.is_in(schema.STATES))
        if snapshot.covered is not None:  # web services do not say who handed in a group's work
            own = self._stored.events.filter(action="submitted")
            own = own.select(own_person="person", own_activity="activity")
            teams = deeds.filter(action="team_submitted")
            logged = pl.concat([logged, teams.join(own, on=own.columns, how="semi")])
        return (
            snapshot.events.join(logged, on=[*_WHAT, "time"], how="anti")
            if snapshot.deeds.height
            else snapshot.events
        )

    def what_stands(self) -> CourseData:
        """The stored course without what the snapshot replaces."""
        stored = self._stored
        data = replace(
            stored,
            events=self._events(),
            attempts=stored.attempts.filter(~self._told("first_try")),
            activities=self._activities_now(),
            groups=self._groups(),
            notes=tuple(note for note in stored.notes if note.template not in OF_ONE_SYNC),
            gaps=stored.gaps.filter(~pl.col("activity").is_in(list(self._activities.values()))),
        )
        data = self._without_marks(data) if self._has_gradebook() else data
        unused = data.activities.filter(state="deleted").join(
            data.events, on="activity", how="anti"
        )
        unused = unused.join(data.items, on="activity", how="anti")
        return without(data, "activity", unused["activity"].to_list())

    def _as_stored(self, prefix: str = "") -> list[pl.Expr]:
        return [
            pl.col(key)
            .replace_strict(numbers, default=None, return_dtype=schema.KEY)
            .alias(prefix + key)
            for key, numbers in (("person", self._people), ("activity", self._activities))
        ]

    def _told(self, word: str, kind: str | None = None) -> pl.Expr:
        """Stored rows of which the snapshot knows whether they still hold."""
        telling = self._snapshot.activities.filter(
            pl.col("tells").list.contains(word), pl.col("state") != "deleted"
        )
        own = telling.filter(kind=kind) if kind else telling
        known = [self._activities[a] for a in own["activity"] if a in self._activities]
        return (self._covered & pl.col("activity").is_in(known)).fill_null(False)

    def _events(self) -> pl.DataFrame:
        snapshot, attempt = self._snapshot, pl.col("attempt_id")
        erased = self._told("first_try") & ~attempt.is_in(snapshot.attempt_ids).fill_null(True)
        tombstone = pl.lit("attempt_deleted", schema.ACTION)
        live = snapshot.activities.filter(pl.col("state") != "deleted")["lms_id"]
        deleted = self._stored.activities.filter(~pl.col("lms_id").is_in(live.implode()))[
            "activity"
        ]
        is_deleted = pl.col("activity").is_in(deleted.implode()).fill_null(False)
        all_handed_in = self._has_all_submissions()
        outdated = _ACTION.is_in(schema.COMPLETION) & (self._told("completed") | is_deleted)
        outdated |= (_ACTION == "team_submitted") & all_handed_in
        events = self._stored.events.filter(~outdated).with_columns(
            action=pl.when(erased & (_ACTION == "attempted")).then(tombstone).otherwise(_ACTION)
        )
        deeds = snapshot.deeds.with_columns(self._as_stored())
        return with_standing_submissions(events, deeds, all_handed_in)

    def _has_all_submissions(self) -> pl.Expr:
        """Rows for which the snapshot has every submission. Web services list only the newest."""
        told = self._told("submitted", "assignment")
        if self._snapshot.covered is None:
            return told
        logged = self._stored.activities.filter(pl.col("tells").list.contains("viewed"))
        return told & ~pl.col("activity").is_in(logged["activity"].implode()).fill_null(False)

    def _activities_now(self) -> pl.DataFrame:
        on_platform = pl.col("lms_id").is_not_null()
        gone = on_platform & ~pl.col("activity").is_in(list(self._activities.values()))
        return self._stored.activities.with_columns(
            pl.when(~on_platform).then(pl.col("position", "section", "opens", "due")),
            state=pl.when(gone)
            .then(pl.lit("deleted", schema.ACTIVITIES["state"]))
            .otherwise("state"),
        )

    def _groups(self) -> pl.DataFrame:
        """The stored groups that came from the teacher's own table."""
        stored = self._stored
        if not is_combined(stored):
            return stored.groups.clear() if isinstance(stored, Snapshot) else stored.groups
        return stored.groups.join(stored.claims.filter(basis="site"), on="as_of", how="anti")

    def _has_gradebook(self) -> bool:
        return self._snapshot.covered is None or not self._snapshot.items.is_empty()

    def _without_marks(self, data: CourseData) -> CourseData:
        """The course without the platform's marks. Those of the teacher's own table stay."""
        items = data.items.filter(pl.col("lms_id").is_not_null())
        marks = data.marks.filter(~(self._covered & pl.col("item").is_in(items["item"].implode())))
        # The web services give no pass mark for an item outside any activity.
        renewed = pl.col("lms_id").is_not_null()
        if self._snapshot.covered is not None:
            renewed &= pl.col("activity").is_not_null()
        data = replace(
            data, marks=marks, items=data.items.with_columns(pl.when(~renewed).then("pass_mark"))
        )
        gone = items.join(self._snapshot.items, on="lms_id", how="anti")
        return without(data, "item", gone["item"].to_list())
