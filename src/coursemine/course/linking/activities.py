"""One row for each activity of a course: by the platform's id, else by name and kind."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from coursemine.course import schema
from coursemine.course.linking.clocks import FARTHEST_ZONES, moments
from coursemine.course.linking.stack import Stack
from coursemine.course.names import comparable
from coursemine.language import Note, later

AMBIGUOUS = later(
    "More than one activity is called “{name}”, and {file} does not say which it means. What it "
    "tells of this activity was left out."
)
# Times alone name a quiz only when enough of them agree.
_FEWEST_MOMENTS = 5
Row = dict[str, Any]


@dataclass(eq=False)
class _Activity:
    """The versions of one activity that the parts hold."""

    versions: list[Row] = field(default_factory=list)

    def names(self) -> set[str]:
        sure = [version for version in self.versions if not version["guessed"]]
        names = [name for v in sure for name in (v["name"], *(v["other_names"] or []))]
        return set(map(comparable, names or [version["name"] for version in self.versions]))

    def can_be(self, row: Row) -> bool:
        kinds = {version["kind"] for version in self.versions} - {"activity"}
        same_kind = not kinds or row["kind"] in {"activity", *kinds}
        # One file lists an activity once. A combined part may hold it twice, not yet joined.
        return same_kind and all(_list_of(v) != _list_of(row) for v in self.versions)


class _Matcher:
    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.activities: list[_Activity] = []
        self._named: dict[str, list[_Activity]] = defaultdict(list)

    def add(self, row: Row, activity: _Activity | None = None) -> _Activity:
        if activity is None:
            self.activities.append(activity := _Activity())
        activity.versions.append(row)
        for name in activity.names():
            if activity not in self._named[name]:
                self._named[name].append(activity)
        return activity

    def place(self, row: Row, last_chance: bool) -> bool:
        """Join a row that has no id to its activity. False if several fit."""
        candidates = self._candidates(row)
        if len(candidates) > 1:
            candidates = self._narrowed(row, candidates)
        if len(candidates) > 1 and last_chance:
            values = {"name": row["name"], "file": self.stack.file_of(row["part"])}
            self.stack.notes.append(Note(AMBIGUOUS, values))
        if len(candidates) <= 1:
            self.add(row, *candidates)
        return len(candidates) <= 1

    def _candidates(self, row: Row) -> list[_Activity]:
        named = self._called(row["name"], row)
        if named or not row["guessed"]:
            return named
        quizzes = [activity for activity in self.activities if activity.can_be(row)]
        # A forum's export has no name to go by.
        fewest = 1 if row["kind"] == "forum" else _FEWEST_MOMENTS
        if len(self._moments.get(row["activity"], ())) >= fewest and (
            same := self._agreeing(row, quizzes)
        ):
            return same
        readings = (self._called(name, row) for name in row["other_names"] or [])
        return [a for a in next(filter(None, readings), []) if not self._contradicts(row, a)]

    def _called(self, name: str, row: Row) -> list[_Activity]:
        return [activity for activity in self._named[comparable(name)] if activity.can_be(row)]

    def _narrowed(self, row: Row, candidates: list[_Activity]) -> list[_Activity]:
        if same := self._agreeing(row, candidates):
            return same
        placed = [
            activity
            for activity in candidates
            if not any(version["lms_id"] for version in activity.versions)
            and any(v["position"] == row["position"] is not None for v in activity.versions)
        ]
        live = [a for a in candidates if all(v["state"] != "deleted" for v in a.versions)]
        return placed or live or candidates

    def _agreeing(self, row: Row, candidates: list[_Activity]) -> list[_Activity]:
        """The one candidate at which the same people were busy at the same times."""
        shares = sorted((self._share(row, a), number) for number, a in enumerate(candidates))
        second, best = [(0.0, 0), (0.0, 0), *shares][-2:]
        return [candidates[best[1]]] if best[0] > 0.5 and best[0] >= 2 * second[0] else []

    def _contradicts(self, row: Row, activity: _Activity) -> bool:
        timed = any(version["activity"] in self._moments for version in activity.versions)
        return timed and row["activity"] in self._moments and self._share(row, activity) == 0

    def _share(self, row: Row, activity: _Activity) -> float:
        ours = self._moments.get(row["activity"])
        numbers = [version["activity"] for version in activity.versions]
        theirs = [self._moments[number] for number in numbers if number in self._moments]
        if ours is None or not theirs:
            return 0.0
        # The minute past the quarter of an hour is the same in every time zone.
        pairs = ours.join(pl.concat(theirs), on=["person", "past"])
        near = (pl.col("minute") - pl.col("minute_right")).abs() <= FARTHEST_ZONES
        return pairs.filter(near).select("person", "minute").n_unique() / ours.height

    @cached_property
    def _moments(self) -> dict[int, pl.DataFrame]:
        busy = moments(self.stack).drop_nulls("activity").select("activity", "person", "minute")
        busy = busy.unique().with_columns(past=pl.col("minute").dt.minute() % 15)
        tables = busy.partition_by("activity", as_dict=True)
        return {int(key[0]): table for key, table in tables.items()}


def join_activities(stack: Stack) -> None:
    rows = sorted(stack["activities"].to_dicts(), key=_precedence)
    matcher = _Matcher(stack)
    by_id: dict[str, _Activity] = {}
    for row in rows:
        if row["lms_id"]:
            by_id[row["lms_id"]] = matcher.add(row, by_id.get(row["lms_id"]))
    unsure = [row for row in rows if not row["lms_id"] and not matcher.place(row, False)]
    # Of two activities with one name, the second is known once the first is.
    for row in unsure:
        matcher.place(row, True)

    new = {v["activity"]: n for n, a in enumerate(matcher.activities) for v in a.versions}
    stack.renumber("activity", [new.get(old) for old in range(len(rows))])
    stack["versions"] = stack["activities"]


def merge_activities(stack: Stack) -> None:
    """Make one row of each activity's versions. Their times must be on one clock by now."""
    versions = defaultdict(list)
    for row in sorted(stack["versions"].to_dicts(), key=_precedence):
        versions[row["activity"]].append(row)
    whole = stack.whole_parts
    merged = [_merged(versions[activity], whole) for activity in sorted(versions)]
    stack["activities"] = pl.DataFrame(merged, schema=schema.ACTIVITIES)


def _list_of(row: Row) -> tuple[object, ...]:
    return (row["part"],) if row["fresh"] else (row["part"], row["as_of"], bool(row["lms_id"]))


def _precedence(row: Row) -> tuple[object, ...]:
    guessed = bool(row["guessed"])
    return guessed, row["fresh"], len(row["name"] or "") * guessed, row["part"], row["activity"]


def _merged(versions: list[Row], whole_parts: list[int]) -> Row:
    """One row from an activity's versions, with the newest value of each column.

    Files without ids spell names less exactly.
    """
    versions = sorted(
        versions,
        key=lambda v: (not v["guessed"], bool(v["lms_id"]), v["as_of"], v["fresh"], -v["part"]),
    )
    merged = {
        column: next((v[column] for v in reversed(versions) if v[column] is not None), None)
        for column in schema.ACTIVITIES
    }
    best = versions[-1]
    kinds = [version["kind"] for version in versions if version["kind"] != "activity"]
    alike = [version for version in versions if bool(version["guessed"]) == bool(best["guessed"])]
    names = [name for v in alike for name in (*(v["other_names"] or []), v["name"]) if name]
    others = {comparable(name): None for name in names if comparable(name)}
    others.pop(comparable(merged["name"]), None)
    told = {word for version in versions for word in version["tells"] or []}
    due = [v["due"] for v in versions if v["due"] or v["part"] in whole_parts]
    return merged | {
        "due": due[-1] if due else None,
        "kind": kinds[-1] if kinds else "activity",
        "state": "deleted" if any(v["state"] == "deleted" for v in versions) else merged["state"],
        "tells": [word for word in schema.TELLS.categories if word in told],
        "other_names": sorted(others, key=lambda name: (-len(name), name)),
        "guessed": bool(best["guessed"]),
        "as_of": best["as_of"],
    }
