"""A course as its students may know it: without the marks that the platform hides from them."""

from dataclasses import replace

import polars as pl

from coursemine.course.model import CourseData
from coursemine.course.schema import COMPLETION
from coursemine.warehouse.erasure.forgotten import without


def released(data: CourseData) -> CourseData:
    """The course without its hidden items, and without what would give their marks away.

    That is every total, and the scores and completion of the items' activities.
    """
    hidden = pl.col("hidden").fill_null(False)
    if data.items.filter(hidden).is_empty():
        return data
    gone = data.items.filter(hidden | pl.col("kind").is_in(["subtotal", "total"]))
    theirs = pl.col("activity").is_in(gone["activity"].drop_nulls().implode()).fill_null(False)
    told = pl.col("tells").list.eval(
        pl.element().filter(~pl.element().is_in(["first_try", "completed"]))
    )
    return replace(
        without(data, "item", gone["item"].to_list()),
        attempts=data.attempts.with_columns(pl.when(~theirs).then(pl.col("score", "passed"))),
        answers=data.answers.filter(~theirs),
        events=data.events.filter(~(theirs & pl.col("action").is_in(COMPLETION))),
        activities=data.activities.with_columns(
            tells=pl.when(theirs).then(told).otherwise("tells")
        ),
        notes=(),
    )
