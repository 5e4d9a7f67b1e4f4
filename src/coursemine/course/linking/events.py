"""Events, attempts and posts of files that overlap: each counts once, and deleted ones stay so."""

from collections.abc import Iterator

import polars as pl

from coursemine.course import schema
from coursemine.course.linking.stack import Stack, newest

# Sources give times to the second, the minute or the day, or give none.
_GRAINS = ("1m", "1d")
# In a part with finer times, far fewer than this fall on a whole minute or on midnight.
_ROUND_SHARE = 0.2
_ROWS_AT_ONCE = 1_000_000
_WHOSE = ["person", "activity"]
_ACTION = pl.col("action")


def merge_events(stack: Stack) -> None:
    events = stack["events"].drop("fresh")
    # Two reports that differ on the time of a state do not tell of two events.
    is_state = pl.col("action").is_in(schema.STATES)
    done = _without_overruled(events.filter(is_state))
    merged = [_merged(events.filter(~is_state)), _largest(_slot(None), done, done, done.clear())]
    stack["events"] = pl.concat(merged).select(schema.EVENTS.names())
    gaps = stack["gaps"].select(schema.GAPS.names()).unique()
    if gaps.height:
        gaps = gaps.join(stack["events"], on=["person", "activity"], how="anti")
    stack["gaps"] = gaps


def _without_overruled(states: pl.DataFrame) -> pl.DataFrame:
    """The states without completions that a "not completed", as new or newer, overrules.

    A download calls a failed quiz completed even where a pass is required.
    """
    action, time = pl.col("action"), pl.col("time")
    denied = time.filter(action == "not_completed").max().over("person", "activity")
    return states.filter(~((action == "completed") & (time <= denied)).fill_null(False))


def _merged(events: pl.DataFrame) -> pl.DataFrame:
    """The events of several parts, each counted once.

    Finer times go first. Coarser ones add only what those leave unexplained.
    """
    if events["part"].n_unique() < 2:
        return events
    levels = events.select(_coarseness()).to_series()
    kept = events.clear()
    for level, grain in enumerate(("1ms", *_GRAINS, None)):
        rows = events.filter(levels == level)
        if rows.height:
            known = events.filter(levels <= level, pl.col("part").is_in(set(rows["part"].unique())))
            plain = rows.clear()
            if kept.is_empty() and known.height == rows.height:
                plain, rows = _by_agreement(rows)
                known = rows
            found = [_largest(_slot(grain), *own) for own in _in_slices(rows, known, kept)]
            kept = pl.concat([kept, plain, *found])
    return kept


def _by_agreement(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One copy of each day that is the same in all parts that have it, and the other days.

    A later download repeats most days, and comparing sums is far faster than comparing rows.
    """
    day = pl.col("time").dt.date().cast(pl.Int32).fill_null(0).alias("day")
    hashed = rows.select("part", day, hash=rows.drop("part").hash_rows())
    sums = hashed.group_by("day", "part").agg(pl.sum("hash"))
    days = sums.group_by("day").agg(pl.max("part"), versions=pl.n_unique("hash"))
    copy = dict(days.filter(versions=1).select("day", "part").rows())
    chosen = hashed["day"].replace_strict(copy, default=None, return_dtype=rows["part"].dtype)
    return rows.filter(rows["part"] == chosen), rows.filter(chosen.is_null())


def _in_slices(*tables: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, ...]]:
    """The tables, some people at a time: comparing takes far more memory than the rows do."""
    slices = max(table.height for table in tables) // _ROWS_AT_ONCE + 1
    for number in range(slices):
        yield tuple(table.filter(pl.col("person") % slices == number) for table in tables)


def _coarseness() -> pl.Expr:
    time, level = pl.col("time"), pl.lit(0, pl.UInt8)
    for number, grain in enumerate(_GRAINS, 1):
        is_round = time == time.dt.truncate(grain)
        coarse = is_round & (is_round.mean().over("part") > _ROUND_SHARE)
        level = pl.when(coarse).then(number).otherwise(level)
    return pl.when(time.is_null()).then(len(_GRAINS) + 1).otherwise(level)


def _slot(grain: str | None) -> pl.Expr:
    """Who did what and when as one number, which is much faster to compare than four."""
    slot = (pl.col("time").dt.truncate(grain).dt.epoch("ms") if grain else pl.lit(0)).cast(
        pl.Int128
    )
    for key in (pl.col("person"), pl.col("activity") + 1):
        slot = slot * 2**32 + key.fill_null(0)
    # Sources differ in how closely they name the lesser uses.
    action = pl.col("action").replace(["opened", "worked"], "other")
    return (slot * 2**8 + action.to_physical()).alias("slot")


def _largest(
    slot: pl.Expr, rows: pl.DataFrame, known: pl.DataFrame, kept: pl.DataFrame
) -> pl.DataFrame:
    """For each slot, rows of the part that knows the most events, less those already `kept`."""
    count = pl.col("count").cast(pl.Int64)
    totals = known.group_by(slot, "part").agg(
        total=count.sum(), ids=pl.col("attempt_id").count(), last=pl.col("time").max()
    )
    rows = rows.with_columns(slot)
    if known.height > rows.height:
        totals = totals.join(rows, on=["slot", "part"], how="semi")
    best = totals.sort("total", "ids", "last", "part").unique("slot", keep="last")
    chosen = rows.join(best.select("slot", "part", "total"), on=["slot", "part"])
    if kept.height:
        have = kept.group_by(slot).agg(have=count.sum())
        chosen = chosen.join(have, on="slot", how="left").sort("attempt_id", "count")
        before = count.cum_sum().over("slot") - count
        left = pl.col("total") - pl.col("have").fill_null(0) - before
        chosen = chosen.with_columns(count=pl.min_horizontal(count, left)).filter(count > 0)
    return chosen.with_columns(pl.col("count").cast(pl.UInt32)).select(kept.columns)


def without_deleted_attempts(events: pl.DataFrame, activities: pl.DataFrame) -> pl.DataFrame:
    """Take out the events of deleted attempts. The start of each stays, as `attempt_deleted`.

    A quiz report has no ids, so that start is how an older report is known to hold the attempt.
    """
    deleted = events.filter(_ACTION == "attempt_deleted")["attempt_id"].drop_nulls()
    if deleted.is_empty() and not _deleted_quizzes(activities):
        return events
    gone = pl.col("attempt_id").is_in(deleted.implode()).fill_null(False)
    # Deleting a quiz deletes its attempts without a word. They remain use of the course.
    of_deleted_quiz = pl.col("activity").is_in(_deleted_quizzes(activities)).fill_null(False)
    action = (
        pl.when(gone)
        .then(pl.lit("attempt_deleted", schema.ACTION))
        .when(of_deleted_quiz & _ACTION.is_in(["attempted", "submitted", "worked"]))
        .then(pl.lit("other", schema.ACTION))
        .otherwise(_ACTION)
    )
    kept = events.filter(~gone | _ACTION.is_in(["attempted", "attempt_deleted"]))
    return kept.with_columns(action=action)


def merge_attempts(stack: Stack, unknown: pl.DataFrame) -> None:
    """Merge the parts' attempts, so that each counts once.

    `unknown` has each part's gaps, where its having no attempt means nothing.
    """
    attempts = newest(stack["attempts"], *_WHOSE, covered=_covered(stack, unknown))
    fullest = attempts.group_by(*_WHOSE, "part").agg(pl.len(), scored=pl.col("score").count())
    fullest = fullest.sort("len", "scored", "part").unique(_WHOSE, keep="last")
    attempts = attempts.join(fullest, on=[*_WHOSE, "part"], how="semi")
    attempts = attempts.filter(~pl.col("activity").is_in(_deleted_quizzes(stack["activities"])))
    starts = stack["events"].filter(_ACTION.is_in(["attempted", "attempt_deleted"]))
    starts = starts.with_columns(minute=pl.col("time").dt.truncate("1m"))
    attempts = attempts.with_columns(minute=pl.col("started").dt.truncate("1m"))
    stack["attempts"] = _numbered_by_log(_without_deleted(attempts, starts), starts)


def _deleted_quizzes(activities: pl.DataFrame) -> list[int]:
    return activities.filter(state="deleted", kind="quiz")["activity"].to_list()


def _covered(stack: Stack, unknown: pl.DataFrame) -> pl.DataFrame:
    """The people and quizzes of which a part holds every attempt.

    The platform's own records hold every attempt. A report may have been filtered.
    """
    quizzes = stack["versions"].filter(pl.col("tells").list.contains("first_try"))
    people = stack["claims"].filter(basis="site", role="student").select("person", "part", "as_of")
    covered = people.join(quizzes, on=["part", "as_of"])
    told = covered.join(unknown, on=[*_WHOSE, "part"], how="anti")
    return told.select(*_WHOSE, "as_of", "fresh")


def _without_deleted(attempts: pl.DataFrame, starts: pl.DataFrame) -> pl.DataFrame:
    keys = [*_WHOSE, "minute"]
    deleted = starts.group_by(keys).agg(gone=(_ACTION == "attempt_deleted").all())
    marked = attempts.join(deleted, on=keys, how="left").sort("number")
    gone = pl.col("gone").fill_null(False)
    number = pl.col("number") - gone.cum_sum().over(_WHOSE)
    return marked.with_columns(number=number).filter(~gone)


def _numbered_by_log(attempts: pl.DataFrame, starts: pl.DataFrame) -> pl.DataFrame:
    """The attempts, numbered as in the log where that number is higher.

    A report limited to finished or best attempts lacks earlier ones, which the log shows.
    """
    keys = [*_WHOSE, "minute"]
    live = starts.filter(_ACTION == "attempted", pl.col("attempt_id").is_not_null())
    ranks = live.with_columns(logged=pl.col("minute").rank("min").over(_WHOSE))
    ranked = attempts.join(ranks.select(*keys, "logged").unique(), on=keys, how="left")
    return ranked.with_columns(number=pl.max_horizontal("number", "logged"))


def merge_posts(stack: Stack) -> None:
    """Keep each post once. An export may be filtered, so it adds to those known before it."""
    posts, versions = stack["posts"], stack["versions"]
    whole = versions.filter(
        pl.col("part").is_in(set(stack.whole_parts) & set(posts["part"].unique())),
        pl.col("tells").list.contains("posted"),
    )
    covered = posts.select("activity", "post").unique().join(whole, on="activity")
    posts = newest(posts, "post", covered=covered.select("post", "as_of", "fresh"))
    stack["posts"] = posts.sort("part").unique("post", keep="last")


def merge_extensions(stack: Stack) -> None:
    """Keep each activity's newest extensions. A source that has its due date has all of them."""
    dated = stack["versions"].filter(
        pl.col("due").is_not_null() | pl.col("part").is_in(stack.whole_parts)
    )
    covered = dated.select("activity", "as_of", "fresh")
    extensions = newest(stack["extensions"], "activity", covered=covered)
    stack["extensions"] = extensions.sort("part").unique(_WHOSE, keep="last")
