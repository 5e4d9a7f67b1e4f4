"""An institution's tables in words and charts: findings, unused activities, drop-off and terms."""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

from coursemine.analyses.habits import HABITS
from coursemine.analyses.institution.tables import Institution
from coursemine.language import _, later, ngettext
from coursemine.render import formats
from coursemine.render.charts.bars import bars, columns, stacked_bars
from coursemine.render.charts.base import DARK, GREY, LIGHT, MOST_ROWS, ORANGE, Chart
from coursemine.render.document import Exhibit, Style, Table
from coursemine.render.words import word

_HEADINGS = {
    "term": (later("Half-year"), "text"),
    "term_week": (later("Week of the term"), "text"),
    "courses": (later("Courses"), "count"),
    "students": (later("Enrolments"), "count"),
    "unused": (later("Unused"), "count"),
    "unused_share": (later("Share unused"), "percent"),
    "reach": (later("Share of a class that uses one"), "percent"),
    "users": (later("Used at least one"), "count"),
    "users_share": (later("Share who did"), "percent"),
    "never_came": (later("Never came"), "count"),
    "never_came_share": (later("Share who never came"), "percent"),
    "stopped": (later("Stopped coming"), "count"),
    "stopped_share": (later("Share who stopped"), "percent"),
    "flagged": (later("Need attention"), "count"),
    "flagged_share": (later("Share who need attention"), "percent"),
    "concern": (later("Rank by concern"), "count"),
    "series": (later("Series"), "count"),
    "findings": (later("Findings"), "count"),
    "finding": (later("Finding"), "text"),
    "searched": (later("Out of"), "count"),
    "by_chance": (later("By chance, at most"), "number"),
    "at_least": (later("Real in at least"), "count"),
    "names": (later("Most often"), "text"),
    "mark": (later("Mark"), "text"),
    "problem": (later("What went wrong"), "text"),
}
_PATTERNS = {
    ("impact", "higher"): later("An activity ({kinds}) goes with higher marks"),
    ("impact", "lower"): later("An activity ({kinds}) goes with lower marks"),
    ("activity_level", "higher"): later("More active students have higher marks"),
    ("activity_level", "lower"): later("More active students have lower marks"),
    ("drop_off", ""): later("Students stop coming"),
    ("core_group", ""): later("The same students keep doing a series ({kinds})"),
    ("group", ""): later("Results differ between groups of students"),
    ("rule", "together"): later("Two activities ({kinds}) are used together"),
    ("keeping_up", ""): later("Keeping up early goes with doing well"),
}
_PATTERNS |= {("habit", name): words.title for name, words in HABITS.items()}
_VERDICTS = {
    "core_group": DARK,
    "nearly_everyone": LIGHT,
    "pick_and_choose": ORANGE,
    "too_few": GREY,
}
_COUNTS = ("students", "users", "never_came", "stopped", "flagged")
_MOST_COURSES = 10


class _Counts(Table):
    @property
    def numeric(self) -> list[bool]:
        """Which columns line up on the right. Counts do, even where "<5" has made them text."""
        return [
            key in _COUNTS or is_number
            for key, is_number in zip(self.keys, super().numeric, strict=True)
        ]


def institution_exhibits(found: Institution, smallest: int) -> list[Exhibit]:
    exhibits = [
        _most_concern(found.courses, smallest),
        _recurring(found.recurring),
        _kinds(found, smallest),
        _most_unused(found.courses),
        _verdicts(found.verdicts),
        _drop_off(found, smallest),
        _terms(found.terms, smallest),
    ]
    return [exhibit for exhibit in exhibits if exhibit]


def courses_exhibit(courses: pl.DataFrame, smallest: int) -> Exhibit:
    shown = courses.drop("course_id", "source", "report", strict=False)
    table = _table(shown, smallest, students=(_("Students"), "count"))
    sentence = _("The verdict is that on the course's most used series.")
    return Exhibit("courses", _("Every course"), sentence, table)


def failed_exhibit(failed: pl.DataFrame) -> Exhibit:
    sentence = ngettext(
        "{count} course could not be analysed, and is in no table.",
        "{count} courses could not be analysed, and are in no table.",
        failed.height,
    )
    return Exhibit("failed", _("Courses that failed"), sentence, _table(failed.drop("course_id")))


def population(totals: Mapping[str, Any]) -> str:
    return ngettext(
        "{count} course, with {enrolments} enrolments",
        "{count} courses, with {enrolments} enrolments",
        totals["courses"],
        enrolments=formats.number(totals["students"]),
    )


def what_is_withheld(smallest: int) -> str | None:
    text = _(
        "Counts of fewer than {size} students are not shown. A dash stands for what a course's "
        "data cannot tell, or for a figure that would give such a count away. A total leaves out "
        "a count that it would give away, and courses with fewer than {size} students.",
        size=smallest,
    )
    return text if smallest > 1 else None


def pattern_titles(recurring: pl.DataFrame) -> pl.Series:
    titles = [
        _(_PATTERNS[kind, direction], kinds=formats.listed([*map(word, dict.fromkeys(about))]))
        for kind, about, direction in recurring.select("kind", "about", "direction").rows()
    ]
    return pl.Series("finding", titles, pl.String)


def _table(rows: pl.DataFrame, smallest: int = 0, **own: tuple[str, Style]) -> Table:
    """The rows as a readable table. A column with small counts becomes text, as in "<5"."""
    headings: dict[str, tuple[str, Style]] = {
        key: (_(heading), style) for key, (heading, style) in _HEADINGS.items()
    }
    headings |= own
    if "few" not in rows:
        return Table(rows, headings)
    for name in {name for names in rows["few"].to_list() for name in names} & {*rows.columns}:
        few = pl.col("few").list.contains(name)
        written = pl.when(few).then(pl.lit(f"<{smallest}")).otherwise(pl.col(name).cast(pl.String))
        rows = rows.with_columns(written.alias(name))
        headings[name] = (headings[name][0], "text")
    return _Counts(rows.drop("few"), headings)


def _recurring(rows: pl.DataFrame) -> Exhibit:
    title = _("Findings that recur")
    if rows.is_empty():
        sentence = _("No finding recurs more often than chance would make it among these courses.")
        return Exhibit("recurring", title, sentence)
    sentence = _(
        "Among many courses, some have a finding by luck. These recur beyond that, even allowing "
        "for everything that was searched in every course. They say what goes with what, not "
        "what causes what."
    )
    counts = ("courses", "searched", "by_chance", "at_least", "names")
    shown = rows.select(pattern_titles(rows), *counts)
    return Exhibit("recurring", title, sentence, _table(shown))


def _kinds(found: Institution, smallest: int) -> Exhibit | None:
    if found.kinds.is_empty():
        return None
    totals = found.totals.row(0, named=True)
    sentence = _(
        "Activities that no student used: {unused} of {activities} ({share}). Labels, and "
        "activities that are deleted, hidden or not yet open, do not count as unused.",
        unused=formats.number(totals["unused"]),
        activities=formats.number(totals["activities"]),
        share=formats.percent(totals["unused_share"]),
    )
    known = found.kinds.drop_nulls("reach").head(MOST_ROWS)
    rows = [
        (word(kind), 100 * reach, formats.percent(reach))
        for kind, reach in known["kind", "reach"].rows()
    ]
    drawn = pl.DataFrame(rows, {"name": str, "value": float, "text": str}, orient="row")
    chart = bars(drawn, _("Percent of a class that uses one activity, on average"))
    table = _table(found.kinds, smallest)
    title = _("Use by kind of activity")
    return Exhibit("kinds", title, sentence, table, chart if rows else None, ["use"])


def _most_unused(courses: pl.DataFrame) -> Exhibit | None:
    some = courses.filter(pl.col("unused") > 0)
    if some.is_empty():
        return None
    worst = some.sort("unused", descending=True, maintain_order=True).head(_MOST_COURSES)
    sentence = _(
        "Courses with an activity that no student used: {count}. These have the most.",
        count=formats.number(some.height),
    )
    share = (pl.col("unused") / pl.col("activities")).alias("unused_share")
    table = _table(worst.select("course", "term", "activities", "unused", share))
    return Exhibit("most-unused", _("Where activities go unused"), sentence, table)


def _verdicts(rows: pl.DataFrame) -> Exhibit | None:
    if rows.is_empty():
        return None
    counts = {
        verdict: pl.col("series").filter(pl.col("verdict") == verdict).sum()
        for verdict in _VERDICTS
    }
    total = rows.select(**counts, series=pl.sum("series")).row(0, named=True)
    sentence = _(
        "Series of activities, such as weekly self-tests: {series}. Done by a core group: "
        "{core_group}. Done by nearly everyone: {nearly_everyone}. Students pick and choose: "
        "{pick_and_choose}. Too few students to say: {too_few}.",
        **{name: formats.number(count) for name, count in total.items()},
    )
    kinds = rows.group_by("kind", maintain_order=True).agg(**counts, all=pl.sum("series"))
    drawn = kinds.with_columns(name=pl.Series([word(kind) for kind in kinds["kind"]]))
    parts = {verdict: (word(verdict), colour) for verdict, colour in _VERDICTS.items()}
    chart = stacked_bars(drawn, parts, _("Series"), max(drawn["all"]))
    title = _("Is it the same students each week?")
    return Exhibit("verdicts", title, sentence, _table(rows), chart, ["core_group"])


def _drop_off(found: Institution, smallest: int) -> Exhibit | None:
    if found.drop_off.is_empty():
        return None
    totals, title = found.totals.row(0, named=True), _("When students stop coming")
    sentence = _(
        "In {stopped} enrolments ({share}) the student stopped coming before the course's closing "
        "weeks. Weeks count from the start of each course's own term.",
        stopped=formats.number(totals["stopped"]),
        share=formats.percent(totals["stopped_share"]),
    )
    before = found.drop_off["term_week"][0] == 0 and _("Week 0 is the time before it.")
    chart = _weekly_chart(found.drop_off, smallest)
    table = _table(found.drop_off, smallest, stopped_share=(_("Share who stopped"), _fine_percent))
    return Exhibit("drop-off", title, formats.sentences(sentence, before), table, chart)


def _weekly_chart(weeks: pl.DataFrame, smallest: int) -> Chart | None:
    """A chart of drop-off by week of the term.

    Shares, since counts fall in late weeks merely because fewer courses last so long.
    """
    stand_in = pl.when(pl.col("stopped").is_null()).then(smallest / 2 / pl.col("students"))
    drawn = weeks.select(
        name=pl.col("term_week").cast(pl.String),
        value=1000 * pl.col("stopped_share"),
        hidden=1000 * stand_in,
    )
    parts = {"value": (word("stopped"), DARK), "hidden": (_("count not shown"), GREY)}
    most = math.ceil(drawn.select(pl.coalesce("value", "hidden").max()).item())
    title = _("Last seen that week, of 1,000")
    return (
        columns(drawn, title, most, parts if weeks["stopped"].has_nulls() else None)
        if most
        else None
    )


def _fine_percent(share: float) -> str:
    return _("{number}%", number=formats.number(100 * share, 1))


def _most_concern(courses: pl.DataFrame, smallest: int) -> Exhibit | None:
    ranked = courses.drop_nulls("concern")
    if ranked.height < 2:
        return None
    sentence = _(
        "These courses have the largest shares of students who stopped coming and who need "
        "attention. A small class gets here more easily by luck."
    )
    shares = ("stopped", "stopped_share", "flagged", "flagged_share")
    shown = ranked.head(_MOST_COURSES).select("course", "term", "students", *shares, "few")
    table = _table(shown, smallest, students=(_("Students"), "count"))
    return Exhibit("concern", _("Where to look first"), sentence, table)


def _terms(terms: pl.DataFrame, smallest: int) -> Exhibit | None:
    if terms["term"].is_null().all():
        return None
    sentence = _("Each course counts in the half-year in which its term began.")
    return Exhibit("terms", _("From one half-year to the next"), sentence, _table(terms, smallest))
