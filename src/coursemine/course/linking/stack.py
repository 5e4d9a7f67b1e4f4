"""The tables of several parts on top of each other, as the steps of `combine` work on them."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import polars as pl

from coursemine.course import schema
from coursemine.course.build import conform
from coursemine.course.model import CourseData, Snapshot
from coursemine.language import Note

LONG_AGO = datetime(1970, 1, 2)


class Stack:
    """The tables of several parts, concatenated.

    Every row knows its `part`, and keys are unique across parts until a step joins them.

    Once activities are joined, the table `versions` has what each part said of them.
    """

    def __init__(self, parts: Sequence[CourseData]) -> None:
        self.parts = parts
        self.notes: list[Note] = []
        self.offsets: tuple[tuple[datetime, int], ...] = ()
        dates = [utc(part.as_of) for part in parts if part.as_of]
        # A file without a date is taken as recent, but gives way to one that is known to be.
        undated = max(dates, default=LONG_AGO) - timedelta(milliseconds=1)
        layers = [_dated(part, utc(part.as_of) if part.as_of else undated) for part in parts]
        first = dict.fromkeys(schema.TABLE_OF, 0)
        for number, (part, tables) in enumerate(zip(parts, layers, strict=True)):
            for name, table in tables.items():
                tables[name] = table.with_columns(
                    *(pl.col(key) + first[key] for key in first if key in table.columns),
                    part=pl.lit(number, pl.UInt16),
                    fresh=not is_combined(part),
                )
            first = {key: first[key] + tables[name].height for key, name in schema.TABLE_OF.items()}
        self.tables = {name: pl.concat(layer[name] for layer in layers) for name in schema.TABLES}

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.tables[name]

    def __setitem__(self, name: str, table: pl.DataFrame) -> None:
        self.tables[name] = table

    def renumber(self, key: str, new: Sequence[int | None]) -> None:
        """Give number `n` the number `new[n]` everywhere. None takes it out, with all its rows."""
        numbers = pl.Series(key, new, dtype=schema.KEY)
        for name, table in self.tables.items():
            if key in table.columns:
                renumbered = table.with_columns(numbers.gather(table[key]))
                if numbers.has_nulls() and (name, key) != ("items", "activity"):
                    renumbered = renumbered.filter(
                        renumbered[key].is_not_null() | table[key].is_null()
                    )
                self.tables[name] = renumbered

    def put_in_order(self, key: str, *by: str) -> None:
        """Number the rows of the key's own table by their content, not by how they came in."""
        table = self[schema.TABLE_OF[key]]
        place = {old: new for new, old in enumerate(table.sort(by, nulls_last=True)[key])}
        self.renumber(key, [place.get(old) for old in range(max(place, default=-1) + 1)])

    @property
    def whole_parts(self) -> list[int]:
        """The parts that are the platform's record of everyone, so that what they lack is gone."""
        parts = enumerate(self.parts)
        return [n for n, part in parts if isinstance(part, Snapshot) and part.covered is None]

    def file_of(self, part: int) -> str:
        return ", ".join(self.parts[part].own_files)


def is_combined(part: CourseData) -> bool:
    return not part.claims.is_empty()


def utc(moment: datetime) -> datetime:
    """The moment in UTC, to compare with any other. One without a zone is out by hours at most."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def newest(rows: pl.DataFrame, *keys: str, covered: pl.DataFrame | None = None) -> pl.DataFrame:
    """Keep, for each key, the rows of the newest parts that speak of it.

    A part also speaks of the keys in `covered`: having no row for one of them says there is none.
    """
    recency = pl.col("as_of").dt.epoch("ms") * 2 + pl.col("fresh").cast(pl.Int64)
    layers = [rows.with_columns(real=True)] + ([] if covered is None else [covered])
    told = pl.concat(layers, how="diagonal")
    return told.filter("real", recency == recency.max().over(keys)).select(rows.columns)


def _dated(part: CourseData, as_of: datetime) -> dict[str, pl.DataFrame]:
    tables = {name: conform(name, getattr(part, name)) for name in schema.TABLES}
    if is_combined(part):
        # Undated groups were only lent to namesakes, and are worked out again.
        tables["groups"] = tables["groups"].drop_nulls("as_of")
    else:
        tables["claims"] = _claims(part, tables["people"])
    date = pl.col("as_of").fill_null(pl.lit(as_of, schema.TIME))
    return {
        name: table.with_columns(date) if "as_of" in table.columns else table
        for name, table in tables.items()
    }


def _claims(part: CourseData, people: pl.DataFrame) -> pl.DataFrame:
    file = min(part.own_files, default="")
    basis = _basis(part, people)
    listing = "\0".join([file, basis, *part.aliases.sort("person", "kind", "key")["key"]])
    use = part.events.filter(~pl.col("action").is_in([*schema.STATES, "submitted"]))
    seen = use.group_by("person").agg(seen=pl.col("time").min(), logged=True)
    claims = people.join(seen, on="person", how="left").with_columns(
        pl.col("logged").fill_null(False),
        origin=pl.lit(hashlib.sha256(listing.encode()).hexdigest()[:16]),
        record="person",
        file=pl.lit(file),
        basis=pl.lit(basis),
        # Date a presumed student from when first seen: an older roster could not list them.
        since=pl.when(pl.col("role") == "presumed").then("seen").otherwise("since"),
    )
    return conform("claims", claims)


def _basis(part: CourseData, people: pl.DataFrame) -> str:
    if isinstance(part, Snapshot):
        return "site"
    if not part.has_roster:
        return "trace"
    if people["since"].is_not_null().any():
        return "roles"
    if not (people["role"] == "student").any():
        return "members"
    beyond_the_active = ((people["role"] != "student") | ~people["active"]).any()
    return "site" if beyond_the_active and (part.aliases["kind"] == "id").any() else "list"
