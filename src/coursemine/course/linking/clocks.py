"""Putting the parts on one clock. A download has its maker's local times, and names no zone."""

from datetime import timedelta

import polars as pl

from coursemine.course import schema
from coursemine.course.linking.stack import Stack, is_combined
from coursemine.course.model import Snapshot
from coursemine.language import Note, later

SHIFTED = later(
    "The times in {file} are in another time zone than those of the other files, and were moved "
    "to match them."
)
FARTHEST_ZONES = timedelta(hours=26)
_HOUR = timedelta(hours=1)
_SAMPLE, _FEWEST_MATCHES, _FEWEST_CLOCK_TIMES = 2000, 5, 3
_TIMES = {
    "events": ["time"],
    "attempts": ["started", "finished"],
    "answers": ["started"],
    "posts": ["time"],
    "marks": ["time"],
    "extensions": ["due"],
    "versions": ["opens", "due"],
}
_SAME = ["person", "activity", "minute"]


def moments(stack: Stack) -> pl.DataFrame:
    """Each minute at which a part shows a person at an activity."""
    attempts = stack["attempts"].rename({"started": "time"})
    timed = [
        table.select("part", "person", "activity", minute=pl.col("time").dt.truncate("1m"))
        for table in (stack["events"], attempts, stack["posts"])
    ]
    return pl.concat(timed).drop_nulls("minute")


def set_clocks(stack: Stack) -> str | None:
    """Move every part to the clock of the one most likely to be the course's. Returns its zone."""
    zones = sorted({part.timezone for part in stack.parts if part.timezone})
    busy = _by_part(stack)
    order = sorted(busy, key=lambda part: _trust(stack, part, busy[part]), reverse=True)
    zone = next(
        filter(None, (stack.parts[part].timezone for part in order)), min(zones, default=None)
    )
    if zone and len(zones) > 1:
        _convert(stack, zone)
        busy = _by_part(stack)
    settled = [busy[part] for part in order[:1]]
    for part in order[1:]:
        exact = isinstance(stack.parts[part], Snapshot)
        offsets = None if exact else _offsets(busy[part], pl.concat(settled))
        if offsets is not None:
            _shift(stack, part, offsets)
            stack.notes.append(Note(SHIFTED, {"file": stack.file_of(part)}))
            busy[part] = _moved(busy[part], "minute", offsets)
        settled.append(busy[part])
    return zone


def _by_part(stack: Stack) -> dict[int, pl.DataFrame]:
    tables = (stack[name] for name in ("events", "attempts", "posts"))
    timed = {part for table in tables for part in table["part"].unique()}
    if len(timed) < 2:
        return {}
    busy = moments(stack).with_columns(pl.col("activity").cast(pl.Int64).fill_null(-1))
    return {int(key[0]): table for key, table in busy.partition_by("part", as_dict=True).items()}


def _trust(stack: Stack, part: int, busy: pl.DataFrame) -> tuple[float, ...]:
    """A rank of how likely the part's clock is to be the course's.

    Without a named zone, the students' own clock is the one by which they sleep at night.
    """
    data = stack.parts[part]
    at_night = busy.select(pl.col("minute").dt.hour().is_between(1, 6).mean()).item()
    is_log = not data.events["action"].is_in(schema.STATES).all()
    # UTC is what a source falls back on when it is not told the site's zone.
    local = data.timezone not in (None, "UTC")
    exact = isinstance(data, Snapshot)
    return local, exact, bool(data.timezone), is_log, is_combined(data), -at_night


def _convert(stack: Stack, zone: str) -> None:
    for number, part in enumerate(stack.parts):
        if part.timezone in (None, zone):
            continue
        for name, columns in _TIMES.items():
            rows = stack[name]
            for column in columns:
                zoned = pl.col(column).dt.replace_time_zone(
                    part.timezone, ambiguous="earliest", non_existent="null"
                )
                local = zoned.dt.convert_time_zone(zone).dt.replace_time_zone(None)
                ours = pl.when(pl.col("part") == number).then(local)
                rows = rows.with_columns(pl.coalesce(ours, column).alias(column))
            stack[name] = rows


def _offsets(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame | None:
    """What to add to each of our minutes, or None if the clocks agree or nothing overlaps.

    The offset differs by an hour in the weeks when only one of two places has summer time.
    """
    ours = ours.select(_SAME).unique()
    theirs = theirs.filter(pl.col("activity").is_in(ours["activity"].unique().implode()))
    if theirs.is_empty() or ours.join(theirs, on=_SAME, how="anti").is_empty():
        return None
    usual = _usual_offset(ours, theirs)
    if usual is None:
        return None
    matches = []
    for offset in (usual, usual - _HOUR, usual + _HOUR):
        shifted = ours.with_columns(pl.col("minute") + offset, own="minute")
        found = shifted.join(theirs, on=_SAME, how="semi")
        matches.append(found.select("own", offset=pl.lit(offset, pl.Duration("ms"))).unique())
    # A minute can match by chance at a wrong offset, but not most minutes of a day.
    day = pl.col("own").dt.date()
    votes = pl.concat(matches).with_columns(votes=pl.len().over(day, "offset"))
    minutes = ours.group_by(day=pl.col("minute").dt.date()).agg(all=pl.col("minute").n_unique())
    votes = votes.with_columns(day=day).join(minutes, on="day")
    clear = votes.filter(pl.col("votes") >= (pl.col("all") / 5).clip(3)).select("day", "offset")
    # The clocks change at night, so the offset of one day may also hold for part of the next.
    near = pl.concat(clear.with_columns(pl.col("day") + timedelta(days)) for days in (-1, 0, 1))
    sure = [votes.filter(offset=usual), votes.join(near.unique(), on=near.columns, how="semi")]
    best = pl.concat(sure).sort("own", "votes", pl.col("offset") == usual, "offset")
    best = best.group_by("own", maintain_order=True).agg(
        pl.last("offset"), other=pl.first("offset")
    )
    return best if (best["offset"] != timedelta()).any() else None


def _usual_offset(ours: pl.DataFrame, theirs: pl.DataFrame) -> timedelta | None:
    shared = pl.col("minute").is_between(
        pl.lit(theirs["minute"].min()) - FARTHEST_ZONES,
        pl.lit(theirs["minute"].max()) + FARTHEST_ZONES,
    )
    sample = ours.filter(shared).join(theirs, on=["person", "activity"], how="semi").sort(_SAME)
    sample = sample.gather_every(sample.height // _SAMPLE + 1)
    past = (pl.col("minute").dt.minute() % 15).alias("past")
    keys = ["person", "activity", "past"]
    others = theirs.with_columns(past).join(sample.with_columns(past), on=keys, how="semi")
    pairs = sample.with_columns(past).join(others.unique(_SAME), on=keys)
    offsets = pairs.select(offset=pl.col("minute_right") - pl.col("minute"))
    # The same time on the next day is a habit, not another zone.
    apart = pl.col("offset").abs()
    counts = offsets.filter(apart <= FARTHEST_ZONES, apart != 24 * _HOUR).group_by("offset").len()
    if counts.is_empty():
        return None
    usual: timedelta = counts.sort("len", -pl.col("offset").abs(), "offset")["offset"][-1]
    # Where a source knows only days and writes one time for all, any offset would seem to fit.
    matched = pairs.filter(pl.col("minute_right") - pl.col("minute") == usual)
    if matched["minute"].dt.time().n_unique() < _FEWEST_CLOCK_TIMES:
        return None
    # Downloads that merely touch share few rows, but chance alone gives no offset most matches.
    count = int(counts.filter((pl.col("offset") - usual).abs() <= _HOUR)["len"].sum())
    convincing = count >= _FEWEST_MATCHES and 2 * count > counts["len"].sum()
    return usual if convincing and 4 * count >= _within(sample, theirs, usual) else None


def _within(sample: pl.DataFrame, theirs: pl.DataFrame, offset: timedelta) -> int:
    """The most matches that there could be at this offset."""
    ours = sample["minute"] + offset
    return min(
        int(ours.is_between(theirs["minute"].min(), theirs["minute"].max()).sum()),
        int(theirs["minute"].is_between(ours.min(), ours.max()).sum()),
    )


def _shift(stack: Stack, part: int, offsets: pl.DataFrame) -> None:
    for name, columns in _TIMES.items():
        ours = stack[name].filter(pl.col("part") == part)
        moved = ours
        for column in columns:
            moved = _moved(moved, column, offsets)
        if name == "events":
            moved = moved.with_columns(pl.col("time") + _repeats(ours, offsets))
        stack[name] = pl.concat([stack[name].filter(pl.col("part") != part), moved])


def _repeats(events: pl.DataFrame, offsets: pl.DataFrame) -> pl.Series:
    """The shift that separates equal rows an hour apart, in the hour that autumn repeats."""
    rows = events.with_columns(own=pl.col("time").dt.truncate("1m"))
    rows = rows.join(offsets, on="own", how="left", maintain_order="left")
    again = ~pl.struct("person", "activity", "action", "time").is_first_distinct()
    gap = pl.when(again).then(pl.col("other") - pl.col("offset")).fill_null(timedelta())
    return rows.select(gap.cast(pl.Duration("ms"))).to_series()


def _moved(rows: pl.DataFrame, column: str, offsets: pl.DataFrame) -> pl.DataFrame:
    """The rows with their times shifted. One that matched nothing moves as the last that did."""
    before = offsets["own"].search_sorted(rows[column], side="right").cast(pl.Int64) - 1
    return rows.with_columns(rows[column] + offsets["offset"].gather(before.clip(0)))
