"""From tables that span several courses to a part for each."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from coursemine.course.build import build
from coursemine.course.model import CourseData
from coursemine.language import Note
from coursemine.sources.assembly.tally import Tally
from coursemine.sources.options import ReadOptions


def by_course(
    options: ReadOptions,
    names: Mapping[Any, str | None],
    tables: Mapping[str, pl.DataFrame],
    tallies: Sequence[Tally],
    notes: Sequence[Note] = (),
    own_notes: Mapping[Any, Note] | None = None,
    **facts: Any,
) -> Iterator[CourseData]:
    """`tables` are as `build` takes them, with the column `course`; `names` names each course."""
    split = {name: _split(table) for name, table in tables.items()}
    notes = (*notes, *(note for tally in tallies for note in tally.notes()))
    for course, name in names.items():
        own = {key: parts.get((course,), tables[key].clear()) for key, parts in split.items()}
        yield build(
            options.pseudonyms,
            files=tuple(tally.account(course) for tally in tallies),
            notes=(*notes, own_notes[course]) if own_notes and course in own_notes else notes,
            **{"name": name, "lms_id": course} | own | facts,
        )


def _split(table: pl.DataFrame) -> dict[tuple[Any, ...], pl.DataFrame]:
    if table["course"].n_unique() == 1:  # no need for a copy
        return {(table["course"][0],): table}
    return table.partition_by("course", as_dict=True)


def telling(*actions: str) -> pl.Expr:
    """The column `tells`, the same for every activity."""
    return pl.lit(list(actions), pl.List(pl.String)).alias("tells")
