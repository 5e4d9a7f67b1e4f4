"""Putting the parts on one clock. A download has its maker's local times, and names no zone."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial, reduce
from itertools import groupby

import polars as pl

from coursemine.course import schema
from coursemine.course.linking.stack import Stack, is_combined
from coursemine.course.model import IN_UTC, CourseData, Snapshot
from coursemine.language import Note, later

SHIFTED = later(
    "The times in {file} are in another time zone than those of the other files, and were moved "
    "to match them."
)
FARTHEST_ZONES = timedelta(hours=26)
_HOUR = timedelta(hours=1)
_SAMPLE, _FEWEST_MATCHES, _FEWEST_CLOCK_TIMES = 2000, 5, 3
# Claims keep their own dates, which only say which of two is newer.
_TIMES = {
    name: [own for own, kind in columns.items() if kind == schema.TIME and own != "as_of"]
    for name, columns in schema.TABLES.items()
    if name not in ("people", "claims")
}
# Until activities are merged, their times are in `versions`.
_STACKED = {
    "versions" if name == "activities" else name: own for name, own in _TIMES.items() if own
}
Offsets = tuple[tuple[datetime, int], ...]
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
    """Move every part to the clock of the one most likely to be the course's. Returns its zone.

    If that is UTC, the downloads' own clock is remembered in `stack.offsets`. The times stay in
    UTC, so that later syncs meet them there, and `on_local_clock` moves them for analyses.
    """
    zones = sorted({part.timezone for part in stack.parts if part.timezone})
    busy = _by_part(stack)
    order = sorted(busy, key=lambda part: _trust(stack, part, busy[part]), reverse=True)
    zone = next(
        filter(None, (stack.parts[part].timezone for part in order)), min(zones, default=None)
    )
    if zone and len(zones) > 1:
        _convert(stack, zone)
        busy = _by_part(stack)
    in_utc = zone == "UTC" and any(n.template == IN_UTC for p in stack.parts for n in p.notes)
    known = next((part.offsets for part in stack.parts if part.offsets and in_utc), ())
    settled = [busy[part] for part in order[:1]]
    for part in order[1:]:
        data = stack.parts[part]
        exact = isinstance(data, Snapshot) or bool(in_utc and data.timezone)
        offsets = None if exact else _offsets(busy[part], pl.concat(settled))
        if offsets is None and known and not exact:
            offsets = _to_utc(known)
        if offsets is not None and offsets.height:
            _shift(stack, part, offsets)
            busy[part] = _moved(busy[part], "minute", offsets)
            learnt = _extended(known, offsets) if in_utc else None
            known = learnt or known
            # A forum's export is always in UTC, so moving it is no news.
            if not learnt and (data.events.height or data.attempts.height):
                stack.notes.append(Note(SHIFTED, {"file": stack.file_of(part)}))
        settled.append(busy[part])
    stack.offsets = known
    timed = [stack.parts[part].timezone for part in _timed(stack)]
    return None if in_utc and timed and not any(timed) else zone


def on_local_clock(data: CourseData, zone: str | None) -> CourseData:
    """The course with its times in this zone, or else on the clock of its downloads.

    Times of no known zone are taken to be in it.
    """
    if zone and data.timezone not in (None, zone) and not data.day_numbers:
        move = partial(_converted, old=data.timezone, new=zone)
    elif data.offsets and not zone:
        steps = pl.DataFrame(data.offsets, {"own": schema.TIME, "by": pl.Int64}, orient="row")
        move = partial(_moved, offsets=steps.with_columns(offset=pl.duration(minutes="by")))
    elif zone:
        move = partial(lambda rows, _column: rows)
    else:
        return data
    tables = {name: reduce(move, own, getattr(data, name)) for name, own in _TIMES.items() if own}
    notes = tuple(note for note in data.notes if note.template != IN_UTC)
    return replace(data, **tables, timezone=zone, offsets=(), notes=notes)


def _to_utc(known: Offsets) -> pl.DataFrame:
    """`_offsets` for a download that overlaps nothing, from those of earlier ones."""
    rows = [(at + timedelta(minutes=by), timedelta(minutes=-by)) for at, by in known]
    steps = pl.DataFrame(rows, {"own": schema.TIME, "offset": pl.Duration("ms")}, orient="row")
    return steps.with_columns(other="offset")


def _extended(known: Offsets, offsets: pl.DataFrame) -> Offsets | None:
    """The known offsets with those of a download, or None if it is of another zone."""
    steps = offsets.select(at=pl.col("own") + pl.col("offset"), by=-pl.col("offset")).sort("at")
    new = steps.with_columns(pl.col("by").dt.total_minutes()).rows()
    if known and abs(new[0][1] - known[0][1]) > _HOUR / timedelta(minutes=1):
        return None
    rows = sorted([*(row for row in known if not new[0][0] <= row[0] <= new[-1][0]), *new])
    return tuple(next(run) for _by, run in groupby(rows, key=lambda row: row[1]))


def _timed(stack: Stack) -> set[int]:
    tables = (stack[name] for name in ("events", "attempts", "posts"))
    return {part for table in tables for part in table["part"].unique()}


def _by_part(stack: Stack) -> dict[int, pl.DataFrame]:
    if len(_timed(stack)) < 2:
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
        move = partial(_converted, old=part.timezone, new=zone, where=pl.col("part") == number)
        for name, columns in _STACKED.items():
            stack[name] = reduce(move, columns, stack[name])


def _converted(
    rows: pl.DataFrame, column: str, old: str | None, new: str, where: pl.Expr | bool = True
) -> pl.DataFrame:
    zoned = pl.col(column).dt.replace_time_zone(old, ambiguous="earliest", non_existent="null")
    local = zoned.dt.convert_time_zone(new).dt.replace_time_zone(None)
    return rows.with_columns(pl.coalesce(pl.when(where).then(local), column).alias(column))


def _offsets(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame | None:
    """What to add to each of our minutes: no rows if the clocks agree, None if unknown.

    The offset differs by an hour in the weeks when only one of two places has summer time.
    """
    theirs = theirs.filter(pl.col("activity").is_in(ours["activity"].unique().implode()))
    if theirs.is_empty():
        return None
    if _agree(ours, theirs):
        return pl.DataFrame()
    ours = ours.select(_SAME).unique()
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
    return best if (best["offset"] != timedelta()).any() else best.clear()


def _agree(ours: pl.DataFrame, theirs: pl.DataFrame) -> bool:
    """Whether they have all of our rows from the time that both cover, going by a sample."""
    first, last = (pl.lit(end) for end in (theirs["minute"].min(), theirs["minute"].max()))
    shared = ours.filter(pl.col("minute").is_between(first, last, closed="none"))
    sample = shared.gather_every(shared.height // _SAMPLE + 1)
    near = theirs.filter(pl.col("minute").is_in(sample["minute"].implode()))
    is_enough = 2 * shared.height > min(ours.height, _SAMPLE)
    return is_enough and sample.join(near, on=_SAME, how="anti").is_empty()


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
    for name, columns in _STACKED.items():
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
