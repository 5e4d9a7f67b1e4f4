"""A student's own progress, told to that student."""

import polars as pl

from coursemine.analysis.cohort import Cohort
from coursemine.analysis.progress import Progress
from coursemine.language import _, ngettext
from coursemine.present import formats
from coursemine.present.charts.bars import columns, stacked_bars
from coursemine.present.charts.base import DARK, MOST_ROWS, ORANGE
from coursemine.present.document import Exhibit, Style, Table
from coursemine.present.topics.when import with_week_names

_Headings = dict[str, tuple[str, Style]]


def progress_exhibits(cohort: Cohort, found: Progress) -> list[Exhibit]:
    return [
        Exhibit("advice", _("What to do next"), advice(found)),
        *([_activities(found)] if found.activities.height else []),
        *([_weeks(cohort, found)] if found.weeks.height else []),
        *([_marks(found)] if found.marks.height else []),
    ]


def advice(found: Progress) -> str:
    if found.activities.is_empty():
        return _("Nothing is known yet about the use of this course. Come back later.")
    helpful = found.helpful and _(
        "Try {names}. In this class, that goes with better marks, though it may not cause them.",
        names=formats.names(found.helpful),
    )
    popular = found.popular and _(
        "Most of your classmates have used {names}, and you have not yet.",
        names=formats.names(found.popular),
    )
    if not (helpful or popular) and (found.typical is None or found.activities["done"].has_nulls()):
        return _("The data cannot tell what you should do next. Ask your teacher.")
    up_to_date = _("You have used everything that most of your classmates have. Keep going.")
    return formats.sentences(helpful, popular) or up_to_date


def _split(rows: pl.DataFrame, name: str, own: str) -> pl.DataFrame:
    drawn = pl.col("drawn")
    return rows.select(
        name=name, yes=pl.when(own).then(drawn), no=pl.when(~pl.col(own)).then(drawn)
    )


def _activities(found: Progress) -> Exhibit:
    rows = found.activities
    own = ngettext(
        "You have used {used} of {count} activity.",
        "You have used {used} of {count} activities.",
        rows.height,
        used=rows["done"].sum(),
    )
    typical = found.typical is not None and _(
        "A typical classmate has used {count}.", count=found.typical
    )
    headings: _Headings = {
        "done": (_("You used it"), formats.yes_or_no),
        "classmates": (_("Classmates"), "text"),
    }
    parts = {"yes": (_("You used it"), DARK), "no": (_("Not yet"), ORANGE)}
    drawn = _split(rows.drop_nulls("done").tail(MOST_ROWS), "activity", "done")
    chart = stacked_bars(drawn, parts, _("Classmates who used it"), found.classmates)
    return Exhibit(
        "activities",
        _("Your activities"),
        formats.sentences(own, typical),
        Table(rows.drop("drawn"), headings),
        chart if found.typical is not None and drawn.height else None,
    )


def _weeks(cohort: Cohort, found: Progress) -> Exhibit:
    rows = found.weeks
    sentence = ngettext(
        "You used the course in {came} of {count} week.",
        "You used the course in {came} of {count} weeks.",
        rows.height,
        came=rows["came"].sum(),
    )
    headings: _Headings = {
        "came": (_("You came"), formats.yes_or_no),
        "classmates": (_("Classmates"), "text"),
    }
    parts = {"yes": (_("You came"), DARK), "no": (_("You did not"), ORANGE)}
    drawn = _split(with_week_names(cohort, rows, short=True), "week", "came")
    chart = columns(drawn, _("Classmates who came"), found.classmates, parts)
    table = Table(with_week_names(cohort, rows).drop("drawn"), headings)
    return Exhibit(
        "weeks", _("Your weeks"), sentence, table, chart if found.typical is not None else None
    )


def _marks(found: Progress) -> Exhibit:
    headings: _Headings = {
        "item": (_("Item"), "text"),
        "mark": (_("Your mark"), lambda mark: formats.number(mark, 2)),
        "class_mean": (_("Mean of your classmates"), lambda mean: formats.number(mean, 1)),
    }
    sentence = _("A mean is shown where at least five classmates have a mark.")
    return Exhibit("marks", _("Your marks"), sentence, Table(found.marks, headings))
