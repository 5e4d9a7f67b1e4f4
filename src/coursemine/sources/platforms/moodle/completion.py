"""Reports > Activity completion: the active students, with a state and a time for each activity."""

from collections import Counter
from itertools import chain

import polars as pl

from coursemine.course.build import build
from coursemine.course.model import CourseData, FileAccount
from coursemine.language import later
from coursemine.sources.cells.names import tidy
from coursemine.sources.cells.times import read_times
from coursemine.sources.documents.table import ROW, Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.moodle.identities import columns_moved, email_column, identities
from coursemine.sources.platforms.moodle.log_columns import letters, share

# Whether the pass grade was reached, or which teacher set the state.
_REMARK = r"\s*[(（].*"
# Written out, or as a spreadsheet counts days.
_TIME = r"\d\D.*\d:\d\d|\d\D+\d+\D+\d|^\d{5}[.,]\d+$"
_FEW = 6


def recognises(table: Table) -> bool:
    return _name_column(table) is not None and (bool(_pairs(table)) or _is_jumbled(table))


def read(table: Table, options: ReadOptions) -> list[CourseData]:
    rows, pairs, name = table.rows(), _pairs(table), _name_column(table)
    assert name
    if _is_jumbled(table):
        raise columns_moved(table)
    rest = [column for column in table.columns if column not in chain([name], *pairs)]
    rest = [c for c in rest if int(c) < int(pairs[0][0]) or c == email_column(table, rest)]
    people = identities(table, rows, [name], rest)
    cells = pl.concat(
        rows.select(person=ROW, activity=pl.lit(number), state=state, cell=time)
        for number, (state, time) in enumerate(pairs)
    )
    times = read_times(cells["cell"], options, file=table.file, usual_order="dmy")
    done = _completed(cells.with_columns(time=times.values))
    if done.is_empty() and 2 * cells["cell"].count() > max(cells.height // 4, _FEW):
        raise columns_moved(table)  # the times belong to other states
    names = [tidy(table.header_of(state)) for state, _time in pairs]
    activities = pl.DataFrame({"name": names}).with_row_index("activity")
    first, last = done.select(pl.min("time"), last=pl.max("time")).row(0)
    account = FileAccount(
        table.file, later("Moodle completion"), rows.height, rows.height, {}, first, last
    )
    part = build(
        options.pseudonyms,
        people=people.with_columns(person="row", role=pl.lit("student"), active=True),
        activities=activities.with_columns(position="activity", tells=["completed"]),
        events=done.with_columns(action=pl.lit("completed")),
        timezone=times.timezone,
        has_roster=True,
        as_of=last,
        files=(account,),
        notes=times.notes,
    )
    return [part]


def _name_column(table: Table) -> str | None:
    """Moodle gives it no header."""
    head = table.head
    worded = (c for c in table.columns if share(head[c], r"^\p{L}[^@]*$") > 0.5)
    varied = [c for c in worded if 2 * head[c].drop_nulls().n_unique() > head.height]
    return min(varied, key=lambda column: bool(table.header_of(column)), default=None)


def _is_jumbled(table: Table) -> bool:
    """Whether states and times are as many as in this report, but do not stand in pairs."""
    head = table.head
    repeats = Counter(table.header)
    times = [c for c in table.columns if repeats[table.header_of(c)] > 1]
    times = [c for c in times if share(head[c], _TIME) > 0.9]
    if len(times) < 2 or table.header_of(_name_column(table) or "0"):
        return False
    whole = [c for c in table.columns if head[c].count() == head.height]
    states = [c for c in whole if share(head[c], r"^\p{L}[^@]*$") == 1]
    states = [c for c in states if head.select(state=c).select(_state()).n_unique() <= 3]
    return len(states) >= len(times) and not {time for _s, time in _pairs(table)} >= set(times)


def _completed(cells: pl.DataFrame) -> pl.DataFrame:
    """The state that means completed always has a time, and its negation is it with a word more.

    A time alone is not enough, since it stays when a completion is taken back.
    """
    timed = cells.with_columns(_state()).filter(pl.col("cell").is_not_null().all().over("state"))
    states = set(timed["state"].drop_nulls())
    negations = {state for state in states for other in states if other in state and other != state}
    return timed.filter(pl.col("state").is_in(states - negations))


def _state() -> pl.Expr:
    return letters(pl.col("state").str.replace(_REMARK, "").str.normalize("NFKC"))


def _pairs(table: Table) -> list[tuple[str, str]]:
    """The columns of state and time, if the table has Moodle's headers for them."""
    head = table.head
    worded = [c for c in table.columns[:-1] if head[c].count() == head.height > 0]
    name = _name_column(table)
    pairs = [(state, str(int(state) + 1)) for state in worded if state != name]
    if name is None or table.header_of(name):
        # The names then have a header of someone's own, but that of the times still repeats.
        headers = Counter(table.header_of(time) for _state, time in pairs)
        pairs = [pair for pair in pairs if headers[table.header_of(pair[1])] > 1]
    pairs = [
        (state, time)
        for state, time in pairs
        if share(head[state], r"^\p{L}[^@]*$") == 1
        and (not head[time].count() or share(head[time], _TIME) > 0.9)
    ]
    if not pairs:
        return []
    cells = pl.concat(head.select(state=state, time=time) for state, time in pairs)
    commonest = cells.group_by(_state()).len()["len"].top_k(2).sum()
    return pairs if commonest > 0.9 * cells.height else []
