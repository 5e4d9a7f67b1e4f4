"""Building a course from a source's own rows. It is the only way in: no name or id gets past."""

from dataclasses import replace
from functools import cache
from typing import Any

import polars as pl

from coursemine.course import schema
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms

DEFAULTS: dict[str, dict[str, Any]] = {
    "people": {"role": "presumed"},
    "activities": {"kind": "activity", "tells": ["viewed"]},
    "events": {"action": "viewed", "count": 1},
    "attempts": {"state": "finished"},
    "answers": {"attempt": 1, "derived": False},
    "items": {"kind": "manual"},
}
_ACCENT = r"[\u0300-\u036f]"


def build(pseudonyms: Pseudonyms, **given: Any) -> CourseData:
    """Make a course from tables and facts named as in `CourseData`.

    `person`, `activity` and `item` may be any values that are unique in their own table. `people`
    has a column for each kind of alias that the source knows, such as `id` or `name`, in plain
    text or as lists of it. Tables and columns that are left out get their defaults.
    """
    tables = {name: given.pop(name) for name in schema.TABLES if name in given}
    keys = {key: tables[name][key] for key, name in schema.TABLE_OF.items() if name in tables}
    tables = {name: _renumbered(table, keys) for name, table in tables.items()}
    tables["aliases"] = _aliases(tables["people"], pseudonyms)
    tables["people"] = with_pseudonyms(tables["people"], tables["aliases"])
    given |= {name: conform(name, tables.get(name)) for name in schema.TABLES}
    return CourseData(source=pseudonyms.source, **given)


def conform(name: str, table: pl.DataFrame | None) -> pl.DataFrame:
    """Give a table exactly the columns and types of its schema."""
    columns = schema.TABLES[name]
    if table is None:
        return _empty(name).clone()
    if table.schema == columns:
        return table
    defaults = DEFAULTS.get(name, {})
    missing = columns.keys() - table.columns
    filled = table.with_columns(pl.lit(defaults.get(column)).alias(column) for column in missing)
    return filled.select(pl.col(column).cast(dtype) for column, dtype in columns.items())


def with_pseudonyms(people: pl.DataFrame, aliases: pl.DataFrame) -> pl.DataFrame:
    """Name each person by their most lasting alias that nobody else has."""
    holders = aliases.select("key", "person").unique()
    own = aliases.join(holders.filter(pl.col("key").is_duplicated()), on="key", how="anti")
    best = own.sort("kind", "key").unique("person", keep="first").select("person", pseudonym="key")
    named = people.drop("pseudonym", strict=False).join(
        best, on="person", how="left", maintain_order="left"
    )
    return named.with_columns(pl.col("pseudonym").fill_null(pl.format("row-{}", "person")))


@cache
def _empty(name: str) -> pl.DataFrame:
    return pl.DataFrame(schema=schema.TABLES[name])


def _renumbered(table: pl.DataFrame, keys: dict[str, pl.Series]) -> pl.DataFrame:
    return table.with_columns(
        pl.col(key).replace_strict(
            old, pl.int_range(len(old), dtype=schema.KEY, eager=True), return_dtype=schema.KEY
        )
        for key, old in keys.items()
        if key in table.columns
    )


def _aliases(people: pl.DataFrame, pseudonyms: Pseudonyms) -> pl.DataFrame:
    kinds = [kind for kind in schema.ALIAS_KINDS if kind in people.columns]
    if not kinds:
        return conform("aliases", None)
    cells = pl.concat(_of_kind(people, kind) for kind in kinds)
    cells = cells.filter(pl.col("value").str.strip_chars() != "")
    cells = pl.concat([cells, _other_spellings(cells)]).unique(maintain_order=True)
    keys = pl.Series("key", pseudonyms.of_each(cells["value"].to_list()), pl.String)
    return conform("aliases", cells.with_columns(keys))


def _of_kind(people: pl.DataFrame, kind: str) -> pl.DataFrame:
    cells = people.select("person", kind=pl.lit(kind), value=kind)
    several = cells["value"].dtype == pl.List
    return (cells.explode("value") if several else cells).cast({"value": pl.String})


def _other_spellings(cells: pl.DataFrame) -> pl.DataFrame:
    """Other spellings of the aliases, which another file may hold instead.

    They are made now because two spellings cannot be compared once hashed.
    """
    kind, value = pl.col("kind"), pl.col("value")
    # A spreadsheet drops the zeros before a number, and an exam office the accents.
    numbers = cells.filter(kind.is_in(["id", "number", "label"]), value.str.contains(r"^0+\d+$"))
    names = cells.filter(kind == "name").with_columns(value.str.normalize("NFD"))
    names = names.filter(value.str.contains(_ACCENT))
    # Many addresses are made of the student's number.
    emails = cells.filter(kind == "email", value.str.contains(r"^[a-zA-Z]{0,3}\d{5,}@"))
    emails = emails.with_columns(kind=pl.lit("label"))
    return pl.concat(
        [
            numbers.with_columns(value.str.replace(r"^0+(\d)", "${1}")),
            names.with_columns(value.str.replace_all(_ACCENT, "")),
            emails.with_columns(value.str.extract(r"^(\w+)@")),
            emails.with_columns(value.str.extract(r"(\d+)@")),
        ]
    )


def with_graded_activities(data: CourseData) -> CourseData:
    """The course with an activity for each graded one, if no file lists activities.

    Each tells who has a mark for it.

    This is for a finished course. In a part they would be matched against a later log's.
    """
    graded = pl.col("kind") == "activity"
    if not data.activities.is_empty() or data.items.filter(graded).is_empty():
        return data
    number = pl.when(graded).then(graded.cum_sum() - 1)
    items = conform("items", data.items.with_columns(activity=number))
    activities = items.filter(graded).select(
        "activity",
        "name",
        kind=pl.col("activity_kind").fill_null("activity"),
        position="activity",
        tells=pl.lit([], pl.List(pl.String)),
    )
    return replace(data, items=items, activities=conform("activities", activities))
