"""The posts, threads and replies of a course's forums, as known at the period's end."""

import polars as pl

from coursemine.cohort.cohort import Cohort, once
from coursemine.course.schema import IS_STUDENT

_THREAD = ["activity", "thread"]
_TIME = pl.col("time")


@once
def _every_post(cohort: Cohort) -> pl.DataFrame:
    """All posts up to the period's end. A forum known only from a log has no ids for its own."""
    data, records = cohort.data, cohort.records
    logged = data.events.filter(action="posted").drop_nulls("activity")
    logged = logged.join(data.posts, on="activity", how="anti")
    logged = logged.select(pl.col("person", "activity", "time").repeat_by("count").explode())
    rows = pl.concat([data.posts.drop("as_of"), logged], how="diagonal")
    first, last = records.selection.period(data)
    rows = rows.filter(last >= _TIME) if last else rows
    authors, members = rows["person"].to_numpy(), cohort.enrolled.members
    is_student = records.among(data.people.filter(IS_STUDENT)["person"])
    # Staff answer every group, so only students are left out of a narrowed population.
    others = (records.counted & ~members) | (records.run.others if records.run else False)
    if records.own_groups:  # the other groups' students are then on no roster
        others |= records.among(data.people.filter(role="visitor")["person"])
    rows = rows.with_columns(by_student=(is_student & members)[authors], counts=~others[authors])
    return rows.with_columns(pl.col("counts") & (first <= _TIME)) if first else rows


def posts(cohort: Cohort) -> pl.DataFrame:
    """The period's posts, with `by_student`."""
    return _every_post(cohort).filter("counts").drop("counts")


@once
def threads(cohort: Cohort) -> pl.DataFrame:
    """The threads that were begun in the period, the oldest first.

    `replies` counts all further posts. A thread is `answered` once someone else has posted in it.
    """
    first = posts(cohort).drop_nulls("thread").filter(pl.col("parent").is_null())
    further = _every_post(cohort).drop_nulls("parent").join(first, on=_THREAD, suffix="_first")
    by_another = pl.col("person") != pl.col("person_first")
    wait = (_TIME - pl.col("time_first")).filter(by_another).min().dt.total_seconds() / 3600
    counts = further.group_by(_THREAD).agg(
        replies=pl.len(), answered=by_another.any(), hours_to_reply=wait
    )
    erased = pl.col("reply_erased").fill_null(False)
    return (
        first.join(counts, on=_THREAD, how="left")
        .select(
            *_THREAD,
            *("person", "time", "by_student"),
            pl.col("replies").fill_null(0) + erased,
            pl.col("answered").fill_null(False) | erased,
            pl.when(~erased).then("hours_to_reply"),
        )
        .sort("activity", "time", "thread")
    )


def replies(cohort: Cohort) -> pl.DataFrame:
    """An edge from each author to each other author whom they answered, by their pseudonyms."""
    answered = _every_post(cohort).select("activity", parent="post", other="person")
    pairs = posts(cohort).join(answered, on=["activity", "parent"])
    edges = pairs.filter(pl.col("person") != pl.col("other")).group_by(
        "activity", "person", "other"
    )
    counted = edges.agg(weight=pl.len())
    people = cohort.data.people
    roles = people["role"].cast(pl.String).replace("presumed", "student")
    ends = {"source": counted["person"], "target": counted["other"]}
    return counted.select(
        "activity",
        *(people["pseudonym"].gather(who).alias(end) for end, who in ends.items()),
        "weight",
        *(roles.gather(who).alias(f"{end}_role") for end, who in ends.items()),
    ).sort("activity", "weight", "source", "target", descending=[False, True, False, False])
