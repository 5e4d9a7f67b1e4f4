"""One row for each graded item, tied to its activity, and each student's newest mark."""

from collections import Counter, defaultdict
from datetime import timedelta
from typing import Any

import polars as pl

from coursemine.course import schema
from coursemine.course.linking.stack import Stack, newest
from coursemine.course.names import comparable
from coursemine.language import Note, later

BEST_ATTEMPT = later(
    "No gradebook gives a mark for some quizzes, so each student's best attempt is taken as the "
    "mark. The quiz may count attempts differently, and the teacher may have changed marks."
)
DISAGREEMENT = later(
    "Two files disagree on {count} of the marks for “{name}”, and no date says which is newer. "
    "Only one mark was taken. Leave out the older file or, if these are different things, rename "
    "one column."
)
# Exports made within this time show the same marks, so the most exact of them is taken.
_ONE_SITTING = timedelta(days=1)
_UNGRADED = ("file", "page", "link", "folder", "book", "label")
_DISPLAYS = ["best_attempt", "letter", "percentage", "points"]
Row = dict[str, Any]


def merge_marks(stack: Stack) -> None:
    rows = stack["items"].to_dicts()
    _link(rows, stack["activities"].to_dicts())
    items = _same_items(rows)
    factors: dict[int, float] = {}
    merged = []
    for number, versions in enumerate(items):
        item = _merged(versions, stack) | {"item": number}
        factors |= _usable(versions, item)
        merged.append(item)
    usable = pl.col("item").is_in(list(factors))
    factor = pl.col("item").replace_strict(factors, default=1.0, return_dtype=pl.Float64)
    value = pl.when(factor == 1).then("value").otherwise((pl.col("value") * factor).round(2))
    stack["marks"] = stack["marks"].filter(usable).with_columns(value=value)
    stack["items"] = stack["items"].filter(usable)
    new = {row["item"]: number for number, versions in enumerate(items) for row in versions}
    stack.renumber("item", [new[old] for old in range(len(rows))])
    stack["marks"] = _newest_marks(stack, merged)
    stack["items"] = pl.DataFrame(merged, schema=schema.ITEMS)
    if any(item["display"] == "best_attempt" for item in merged):
        stack.notes.append(Note(BEST_ATTEMPT))


def _link(items: list[Row], activities: list[Row]) -> None:
    """Tie an item to the one activity of its name, unless its file has two such items."""
    named = defaultdict(list)
    for activity in activities:
        former = [] if activity["guessed"] else activity["other_names"]
        for name in {comparable(activity["name"]), *former}:
            named[name].append(activity)
    loose = [item for item in items if item["kind"] == "activity" and item["activity"] is None]
    repeats = Counter(map(_loose_key, loose))
    for item in loose:
        fitting = [a for a in named[comparable(item["name"])] if _can_grade(item, a)]
        fitting = [a for a in fitting if a["state"] != "deleted"] or fitting
        if len(fitting) == 1 and repeats[_loose_key(item)] == 1:
            item["activity"] = fitting[0]["activity"]


def _loose_key(item: Row) -> tuple[int, str, str | None]:
    return item["part"], comparable(item["name"]), item["activity_kind"]


def _can_grade(item: Row, activity: Row) -> bool:
    if item["activity_kind"] and activity["kind"] != "activity":
        return bool(item["activity_kind"] == activity["kind"])
    return activity["kind"] not in _UNGRADED


def _same_items(rows: list[Row]) -> list[list[Row]]:
    """Group the versions of each item. Items that one part tells apart are never merged."""
    items: list[list[Row]] = []
    holders: dict[tuple[object, ...], list[Row]] = {}
    signs = {row["item"]: _signs(row) for row in rows}
    repeats = Counter((row["part"], sign) for row in rows for sign in signs[row["item"]])
    seen: Counter[tuple[object, ...]] = Counter()
    for row in sorted(rows, key=lambda row: (not row["lms_id"], row["fresh"], row["item"])):
        keys = []
        for sign in signs[row["item"]]:
            # Of several items with one name, the second is the second in every export.
            seen[row["part"], sign] += 1
            keys.append((sign, seen[row["part"], sign], repeats[row["part"], sign]))
        found = (holders[key] for key in keys if key in holders)
        versions = next((v for v in found if all(_can_be(row, other) for other in v)), None)
        if versions is None:
            items.append(versions := [])
        versions.append(row)
        for key in keys:
            holders.setdefault(key, versions)
    return items


def _signs(item: Row) -> list[tuple[str, object]]:
    """What an item may be known by, surest first."""
    signs: list[tuple[str, object]] = [("id", item["lms_id"])] if item["lms_id"] else []
    if item["activity"] is not None:
        signs.append(("activity", item["activity"]))
    if item["kind"] == "total" and (item["lms_id"] or item["display"]):
        signs.append(("total", None))
    name = comparable(item["name"])
    return [*signs, ("name and kind", (name, item["kind"], item["activity_kind"])), ("name", name)]


def _can_be(item: Row, other: Row) -> bool:
    if item["lms_id"] and other["lms_id"]:
        return bool(item["lms_id"] == other["lms_id"])
    told = [c for c in ("activity", "activity_kind") if None not in (item[c], other[c])]
    same_file = item["part"] == other["part"] and item["as_of"] == other["as_of"]
    return not same_file and all(item[column] == other[column] for column in told)


def _merged(versions: list[Row], stack: Stack) -> Row:
    def rank(item: Row) -> tuple[object, ...]:
        told = item["display"] != "best_attempt"
        return told, bool(item["lms_id"]), item["as_of"], item["fresh"], -item["part"]

    ranked = sorted(versions, key=rank, reverse=True)
    merged = {c: next((v[c] for v in ranked if v[c] is not None), None) for c in schema.ITEMS}
    # A percentage is always out of 100, which says nothing of the item's own scale.
    maxima = (v["maximum"] for v in ranked if v["maximum"] and v["display"] != "percentage")
    merged["maximum"] = next(maxima, None)
    merged["kind"] = next((v["kind"] for v in ranked if v["kind"] != "manual"), "manual")
    if merged["activity"] is not None and merged["display"] == "best_attempt":
        merged["name"] = stack["activities"]["name"][merged["activity"]]
    return merged


def _usable(versions: list[Row], item: Row) -> dict[int, float]:
    """Settle the item's scale. Returns the versions whose marks fit it, each with its factor."""

    def display(version: Row) -> int:
        scalable = version["display"] == "percentage" and item["maximum"]
        return _DISPLAYS.index("points" if scalable else version["display"] or "points")

    told = [version for version in versions if display(version)] or versions
    latest = max(version["as_of"] for version in told)
    recent = [version for version in told if version["as_of"] >= latest - _ONE_SITTING]
    best = max(map(display, recent))
    exact = [v for v in recent if display(v) == best and v["display"] != "percentage"]
    usable = [
        v for v in told if display(v) == best and (v in exact or not exact or v not in recent)
    ]
    item["as_of"] = max(version["as_of"] for version in usable)
    item["display"] = _DISPLAYS[best] if any(v["display"] for v in usable) else None
    if item["display"] == "percentage":
        item["maximum"] = 100.0
    return {
        version["item"]: item["maximum"] / 100 if version["display"] == "percentage" else 1.0
        for version in usable
    }


def _newest_marks(stack: Stack, items: list[Row]) -> pl.DataFrame:
    """Each student's newest mark for each item.

    A roster's empty cell takes back an earlier mark. That of a plain table does not.
    """
    listed = stack["claims"].filter(
        pl.col("basis").is_in(["list", "site"]), pl.col("active").fill_null(True), role="student"
    )
    covered = listed.select("person", "part", "as_of").join(stack["items"], on=["part", "as_of"])
    covered = covered.select("person", "item", "as_of", "fresh")
    marks = newest(stack["marks"], "person", "item", covered=covered)
    # A table without a date gives way to a gradebook beside it, but may have been a correction.
    undated = [number for number, part in enumerate(stack.parts) if not part.as_of]
    rivals = pl.concat([marks, stack["marks"].filter(pl.col("part").is_in(undated), "fresh")])
    values = rivals.group_by("person", "item").agg(pl.col("value").drop_nulls().n_unique())
    for item, count in values.filter(pl.col("value") > 1).group_by("item").len().rows():
        stack.notes.append(Note(DISAGREEMENT, {"name": items[item]["name"], "count": count}))
    fullest = marks.sort(pl.col("value").is_not_null(), pl.col("label").is_not_null(), "part")
    return fullest.unique(["person", "item"], keep="last")
