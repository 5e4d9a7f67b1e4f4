"""Reports > Logs, for a course or the whole site, also after a spreadsheet or script changed it."""

import re
from dataclasses import replace
from functools import partial

import polars as pl

from coursemine.course.model import CourseData
from coursemine.errors import InputError
from coursemine.language import Note, _, later
from coursemine.sources.formats.file import damaged
from coursemine.sources.formats.table import ROW, Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.moodle.events import of_name
from coursemine.sources.platforms.moodle.kinds import kind_in_any_language
from coursemine.sources.platforms.moodle.log.columns import (
    LogColumns,
    find_columns,
    is_address,
    letters,
    looks_like_a_log,
    type_of,
)
from coursemine.sources.platforms.moodle.log.descriptions import LOOKS_LIKE, read_descriptions
from coursemine.sources.platforms.moodle.log.entries import BETWEEN, MASKED, TEXT, read_entries
from coursemine.sources.platforms.moodle.log.parts import parts_of

_NO_ACTIONS = later(
    "{file} lacks the Description column, and its event names are in a language that is not "
    "known. It tells where people were, but not what they did."
)
_SAMPLE = 500


def recognises(table: Table) -> bool:
    if table.head.is_empty():
        return _lacks_header(table) or table.has("Event context", "Event name")
    return looks_like_a_log(table)


def read(table: Table, options: ReadOptions) -> list[CourseData]:
    if _lacks_header(table):
        table = table.without_header()
    if table.head.is_empty():
        problem = _("This log has no rows. Download it again with wider filters.")
        raise InputError(problem, file=table.file)
    columns = _as_chosen(_found_columns(table), table, options)
    if not columns.is_described and not (
        columns.context and (columns.component or columns.readable_events)
    ):
        problem = _("This log lacks the Description column. Give the download as Moodle wrote it.")
        raise InputError(problem, file=table.file)
    parse = partial(_parse, columns=columns)
    log = read_entries(
        table, options, later("Moodle log"), columns.time, parse, columns.needed, columns.clock
    )
    if columns.address and (last := log.last_row[columns.address].item()) and not is_address(last):
        raise damaged(table.file, log.last_row[ROW].item())
    if not columns.is_described and not columns.readable_events:
        note = Note(_NO_ACTIONS, {"file": table.file})
        log = replace(log, tells_actions=False, notes=(*log.notes, note))
    return parts_of(log, options)


def _found_columns(table: Table) -> LogColumns:
    """The columns, by a sample of a whole batch: the first rows are often one teacher's alone.

    Marks that were entered last can fill many batches with descriptions that name no place.
    """
    samples = (rows.gather_every(rows.height // _SAMPLE + 1) for rows in table.batches())
    found = (find_columns(table, sample) for sample in samples if sample.height)
    first = next(found)
    return next((one for one in found if not one.are_cut), first) if first.are_cut else first


def _lacks_header(table: Table) -> bool:
    return any(re.search(LOOKS_LIKE, cell) for cell in table.header)


def _as_chosen(columns: LogColumns, table: Table, options: ReadOptions) -> LogColumns:
    chosen = {role: table.column(header) for role, header in options.columns.items()}
    return replace(
        columns,
        name=chosen.get("student") or columns.name,
        context=chosen.get("activity") or columns.context,
        time=chosen.get("time") or columns.time,
    )


def _parse(batch: pl.DataFrame, columns: LogColumns) -> pl.DataFrame:
    texts = {"name": columns.name, "subject_name": columns.affected, "context": columns.context}
    named = [batch[column].alias(name) for name, column in texts.items() if column]
    if columns.aliases:
        named.append(
            batch.select(aliases=pl.concat_str(columns.aliases, separator=BETWEEN))["aliases"]
        )
    if columns.description:
        said = read_descriptions(batch[columns.description])
        if columns.is_described:
            return said.with_columns(named)
        named.append(said["user"])
    return _without_descriptions(batch, columns).with_columns(named)


def _without_descriptions(batch: pl.DataFrame, columns: LogColumns) -> pl.DataFrame:
    assert columns.context
    keys = [column for column in (columns.context, columns.component, columns.event) if column]
    distinct = batch.select(keys).unique()
    titles = distinct[columns.context].str.extract(r"^([^:]+): ").fill_null("")
    # A context is an activity if its type is a known one, or is the row's component.
    own = pl.lit(pl.Series([bool(kind_in_any_language(title.strip())) for title in titles]))
    is_component = pl.lit(False)
    if columns.component:
        is_component = type_of(pl.col(columns.context)) == letters(pl.col(columns.component))
    meaning = pl.when(is_component).then(pl.lit("viewed")).otherwise(pl.lit("other"))
    if columns.readable_events:
        names = distinct[keys[-1]].fill_null("")
        meaning = pl.lit(pl.Series([of_name(name) or "other" for name in names]))
    activity = pl.when(own | is_component).then(pl.lit(MASKED))
    distinct = distinct.with_columns(meaning=meaning, activity=activity)
    rows = batch.join(distinct, on=keys, how="left", nulls_equal=True, maintain_order="left")
    return rows.select("meaning", pl.col("activity").cast(TEXT))
