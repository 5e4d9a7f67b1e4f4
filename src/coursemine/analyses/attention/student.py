"""One student beside their class: their weeks, their work and their marks."""

from datetime import timedelta

import numpy as np
import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.analysis import table
from coursemine.analyses.attention.sentences import mark_text
from coursemine.analyses.attention.standing import Standing, standing
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.days import in_days, moment_of
from coursemine.cohort.work import Piece
from coursemine.language import _
from coursemine.render import formats
from coursemine.render.charts.dots import weekly_curves
from coursemine.render.document import Exhibit, Style, Table

_LATE = timedelta(weeks=1)


def student_exhibits(cohort: Cohort, student: str) -> list[Exhibit]:
    now = standing(cohort)
    person = int(cohort.data.people.filter(pseudonym=student)["person"][0])
    return list(filter(None, (show(now, person) for show in (_weeks, _work, _marks))))


def _weeks(now: Standing, person: int) -> Exhibit:
    own, usual = now.lately[person], now.usual_lately
    ago = np.arange(len(own))[::-1]
    ends = [phrases.day(now.cohort, now.moment - timedelta(weeks=int(weeks))) for weeks in ago]
    names = {"own": _("This student"), "usual": _("Middle of the class")}
    rows = pl.DataFrame({"until": ends, "own": own, "usual": usual})
    number = max(now.week, 1) - ago
    drawn = pl.concat(
        rows.select(name=pl.lit(name), x=number, y=pl.col(key).cast(pl.Float64))
        for key, name in names.items()
    )
    columns: dict[str, tuple[str, Style]] = {key: (name, mark_text) for key, name in names.items()}
    sentence = _(
        "Active days in the weeks shown: {count}. The middle of the class has {usual}.",
        count=own.sum(),
        usual=mark_text(float(np.median(now.lately[now.enrolled].sum(axis=1)))),
    )
    if (first := now.first_seen[person]) > in_days(now.start + _LATE):
        day = phrases.day(now.cohort, moment_of(first), year=False)
        sentence = formats.sentences(sentence, _("They first came on {date}.", date=day))
    shown = Table(rows, {"until": (_("Seven days up to"), "text"), **columns})
    chart = weekly_curves(drawn, _("Active days a week")) if len(own) > 1 else None
    return Exhibit("weeks", _("Their weeks"), sentence, shown, chart)


def _work(now: Standing, person: int) -> Exhibit | None:
    owed = now.common_tasks if now.tasks.pieces else now.material
    rows = [
        {
            "activity": " / ".join(activity.label for activity in piece.activities),
            "state": _state(now, piece, person, is_missed=owed.missed[place, person]),
            "share": (piece.done & ~piece.unfinished)[piece.audience].mean(),
        }
        for place, piece in enumerate(owed.pieces)
        if piece.audience[person]
    ]
    if not rows:
        return None
    columns: dict[str, tuple[str, Style]] = {
        "state": (_("This student"), "text"),
        "share": (_("Done by"), "percent"),
    }
    sentence = _("What at least half of their class or group has done, the latest first.")
    shown = Table(table(rows[::-1], {"activity state": str, "share": float}), columns)
    return Exhibit("work", _("Their work"), sentence, shown)


def _state(now: Standing, piece: Piece, person: int, *, is_missed: bool) -> str:
    if not piece.done[person]:
        if is_missed:
            return _("not done")
        return _("not yet") if piece.set_for(now.joined)[person] else _("before they came")
    if piece.unfinished[person]:
        return _("begun, not finished")
    if np.isnan(piece.when[person]):
        return _("done")
    day = phrases.day(now.cohort, moment_of(piece.when[person]), year=False)
    text = _("done late, {date}", date=day) if piece.late[person] else _("done, {date}", date=day)
    credited = now.cohort.records.credited.filter(person=person).drop_nulls("time")["activity"]
    is_teams = any(activity.row in credited for activity in piece.activities)
    return _("{done}, by their team", done=text) if is_teams else text


def _marks(now: Standing, person: int) -> Exhibit | None:
    rows = [
        {"item": marks.item.label, "own": marks.values[person], "middle": marks.middle}
        for marks in now.marks
        if not np.isnan(marks.values[person])
    ]
    if not rows:
        return None
    columns: dict[str, tuple[str, Style]] = {
        "item": (_("Mark"), "text"),
        "own": (_("This student"), mark_text),
        "middle": (_("Middle of the class"), mark_text),
    }
    shown = Table(table(rows, {"item": str, "own middle": float}), columns)
    return Exhibit("marks", _("Their marks"), "", shown)
