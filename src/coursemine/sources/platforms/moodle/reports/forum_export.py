"""A forum's export: a row for each post. Its headers are the same in every language."""

import polars as pl

from coursemine.course.build import build
from coursemine.course.model import ONLY_POSTS, CourseData
from coursemine.errors import InputError
from coursemine.language import Note, _, later
from coursemine.sources.assembly import tally
from coursemine.sources.assembly.tally import NotNeededError
from coursemine.sources.formats.table import ROW, Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.moodle.reports.identities import activity_named_by
from coursemine.sources.values.names import as_ids
from coursemine.sources.values.times import read_times

KIND = later("Moodle forum export")
_IDS = {"post": "id", "thread": "discussion", "parent": "parent", "person": "userid"}
_FILTERED = later(
    "{file} lacks posts that others in it answer. If it was limited to some people, answered "
    "threads look unanswered: export the whole forum."
)


def recognises(table: Table) -> bool:
    return table.has("discussion", "parent", "userid", "created")


def read(table: Table, options: ReadOptions) -> list[CourseData]:
    if not table.has("id"):
        problem = _("This export lacks its column “id”. Give it as Moodle wrote it.")
        raise InputError(problem, file=table.file)
    headers = _IDS | {"time": "created", "name": "userfullname"}
    columns = {name: column for name, header in headers.items() if (column := table.column(header))}
    rows = pl.concat(table.batches(columns.values())).select(ROW, **columns)
    times = read_times(rows["time"], options, file=table.file, usual_order="dmy")
    rows = rows.with_columns(as_ids(rows[name], file=table.file) for name in _IDS)
    are_ids = pl.all_horizontal(pl.col(*_IDS).str.contains(r"^[0-9]{1,18}$")).fill_null(False)
    rows = rows.with_columns(time=times.values).with_columns(
        tally.reason(
            (~are_ids, tally.BROKEN),
            (pl.col("time").is_null(), tally.NO_TIME),
            (~pl.col("post").is_first_distinct(), tally.REPEATED),
        )
    )
    counted, posts = tally.Tally(table.file, KIND, rows), tally.used(rows)
    if posts.is_empty():
        problem = _("This forum's export holds no post that can be read.")
        raise NotNeededError(problem, file=table.file, kind=KIND, rows=rows.height)
    posts = posts.with_columns(pl.col("parent").replace("0", None))
    is_whole = posts["parent"].drop_nulls().is_in(posts["post"].implode()).all()
    part = build(
        options.pseudonyms,
        people=posts.unique("person", keep="first", maintain_order=True).with_columns(id="person"),
        activities=pl.DataFrame([_forum(table, posts, options) | {"tells": ["posted"]}]),
        posts=posts.with_columns(activity=0),
        # Unix times say nothing of the course's zone, and must not move a log's times to UTC.
        timezone=options.timezone,
        as_of=posts["time"].max(),
        files=(counted.account(),),
        notes=(
            *(*times.notes, *counted.notes(), Note(ONLY_POSTS)),
            *([] if is_whole else [Note(_FILTERED, {"file": table.file})]),
        ),
    )
    return [part]


def _forum(table: Table, posts: pl.DataFrame, options: ReadOptions) -> dict[str, object]:
    """The forum. Moodle gives every export one name, so other files know it by its times."""
    forum = activity_named_by(table.file, options) | {"kind": "forum"}
    if forum.get("guessed") and str(forum["name"]).casefold() in ("discussion", "forum"):
        first = posts["thread"].cast(pl.Int64).min()
        return forum | {"name": _("Forum of thread {number}", number=str(first)), "other_names": []}
    return forum
