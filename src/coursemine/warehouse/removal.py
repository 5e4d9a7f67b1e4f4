"""Taking people, activities or graded items out of a course."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from coursemine.course import schema
from coursemine.course.model import CourseData


def without(data: CourseData, key: str, gone: Sequence[int]) -> CourseData:
    """Remove every row that refers to them, and close the gaps in the numbering."""
    if not gone:
        return data
    stays = ~pl.col(key).is_in(gone).fill_null(False)
    kept = getattr(data, schema.TABLE_OF[key]).filter(stays)[key]
    numbers = pl.int_range(len(kept), dtype=schema.KEY, eager=True)
    renumbered = pl.col(key).replace_strict(kept, numbers, default=None, return_dtype=schema.KEY)
    tables = {
        name: getattr(data, name).filter(stays).with_columns(renumbered)
        for name, columns in schema.TABLES.items()
        if key in columns
    }
    return replace(data, **tables)
