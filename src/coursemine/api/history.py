"""A course's imports and syncs as a result."""

from collections.abc import Sequence

import polars as pl

from coursemine.analyses.analysis import Population
from coursemine.api.result import Result
from coursemine.language import _, ngettext
from coursemine.render.document import Exhibit, Table
from coursemine.warehouse.storage.catalogue import Step, StoredCourse

_COUNTS = ("students_added", "events_added", "marks_added", "marks_replaced", "marks_removed")
_ROWS = pl.Schema(
    {"time": pl.Datetime("ms", "UTC"), "course": pl.String(), "kind": pl.String()}
    | {"from": pl.String(), "changes": pl.String(), "can_undo": pl.Boolean()}
    | dict.fromkeys(_COUNTS, pl.Int64())
)


def listed(steps: Sequence[tuple[StoredCourse, Step]]) -> Result:
    told = [
        vars(step.changes)
        | {"time": step.time, "course": course.name, "kind": step.kind}
        | {"from": ", ".join(step.origin), "changes": str(step.changes)}
        | {"can_undo": step.before is not None}
        for course, step in sorted(steps, key=lambda pair: -pair[1].id)
    ]
    rows = pl.DataFrame([[row[name] for name in _ROWS] for row in told], _ROWS, orient="row")
    described = ngettext("{count} import or sync", "{count} imports and syncs", rows.height)
    shown = rows.with_columns(pl.col("time").dt.strftime("%Y-%m-%d %H:%M"))
    headings = {
        "time": (_("Time (UTC)"), "text"),
        "course": (_("Course"), "text"),
        "from": (_("Files or connection"), "text"),
        "changes": (_("What changed"), "text"),
    }
    table = Table(shown.select(*headings), headings)
    return Result(
        rows,
        Population(rows.height, described),
        show=lambda: [Exhibit("history", _("History"), described, table)],
    )
