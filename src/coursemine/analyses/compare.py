"""Two groups, two periods or two runs of a course, side by side."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import Analysis, Answer, Population, settings_of, table
from coursemine.analyses.attention import is_running
from coursemine.analyses.core_group import CoreGroup
from coursemine.analyses.statistics import pairs_differ, shares_differ, slope
from coursemine.analyses.summary import course_notes
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item, by_kind, combined_item
from coursemine.cohort.names import Graded, fold
from coursemine.cohort.outcomes import usable_marks
from coursemine.cohort.records import Values
from coursemine.cohort.series import Series, find_series
from coursemine.cohort.weeks import first_week, teaching_span, weeks
from coursemine.errors import SettingError, UnaskedError
from coursemine.language import _, later, ngettext
from coursemine.mining.significance import adjust
from coursemine.parameters import OTHER_RUN, Parameter
from coursemine.privacy.marks import may_show
from coursemine.render import formats
from coursemine.render.charts.base import MOST_ROWS
from coursemine.render.charts.dots import paired_shares
from coursemine.render.document import Exhibit, Table
from coursemine.render.words import word

_COLUMNS = {
    "topic measure subject unit": str,
    "first second difference p_value": float,
    "first_count first_n second_count second_n": int,
}
_SERIES_COLUMNS = {"name first_verdict first_holds_to second_verdict second_holds_to": str}
_WEEK = timedelta(weeks=1)
_SIDES = ("first", "second")
_MEASURES = {
    "activities_used": later("Activities used per student"),
    "any_of_kind": later("Any {subject}"),
    "did_any": later("At least one of {subject}"),
    "did_all": later("All of {subject}"),
    "mean": later("Mean mark in {subject}"),
    "passed": later("Passed {subject}"),
}
_TOPICS = {"use": later("Use"), "core_group": later("Series"), "marks": later("Marks")}


@dataclass(frozen=True)
class Comparison:
    rows: pl.DataFrame
    series: pl.DataFrame
    same_students: bool
    unmatched: int  # activities that only one of the two has
    withheld: list[str]  # graded items whose marks would give away those of a few


def compare(first: Cohort, second: Cohort) -> Comparison:
    sides = _Sides(first, second)
    series = matching_series(first, second)
    activities = _matching_activities(first, second)
    free = [pair for pair in activities if not sides.differ_by(pair[0])]
    marks = {ours.label: _mark_rows(sides, ours, theirs) for ours, theirs in _matching_marks(sides)}
    rows = chain(_use(sides, free), _series_rows(sides, series), *marks.values())
    found = table(rows, _COLUMNS)
    corrected = adjust(found["p_value"].to_numpy(), "holm")
    return Comparison(
        found.with_columns(beyond_chance=pl.Series(corrected < defaults.SIGNIFICANCE)),
        table((_verdicts(sides, pair) for pair in series), _SERIES_COLUMNS),
        sides.paired,
        len(first.activities) + len(second.activities) - 2 * len(activities),
        [label for label, shown in marks.items() if not shown],
    )


def matching_series(
    first: Cohort, second: Cohort, shortest: int = defaults.SHORTEST_SERIES
) -> list[tuple[Series, Series]]:
    """The same series in both, cut to the activities that both have reached."""
    theirs = find_series(second)
    pairs = []
    for ours in find_series(first, shortest):
        alike = [series for series in theirs if _stem(series) == _stem(ours)]
        if len(alike) != 1:
            continue
        named = {fold(item.name): item for item in alike[0].items}
        both = [(item, named[fold(item.name)]) for item in ours.items if fold(item.name) in named]
        # Where a new run names its activities by new ids, their order still matches.
        both = both or list(zip(ours.items, alike[0].items, strict=False))
        if len(both) >= shortest:
            pairs.append((Series([a for a, _b in both]), Series([b for _a, b in both])))
    return pairs


def _matching_mark(item: Graded, first: Cohort, second: Cohort) -> Graded | None:
    """The second cohort's item of the same name, else the one in the same place among its like."""
    if found := second.records.graded.find(item.label):
        return found
    ours, theirs = (
        [other for other in cohort.records.graded.entries if _nameless(other) == _nameless(item)]
        for cohort in (first, second)
    )
    return theirs[ours.index(item)] if len(ours) == len(theirs) else None


class _Sides:
    def __init__(self, first: Cohort, second: Cohort) -> None:
        self.cohorts = first, second
        self.one_course = first.data is second.data
        self.paired = self.one_course and bool((first.members == second.members).all())
        if self.one_course and not self.paired and (first.members & second.members).any():
            raise SettingError(
                _(
                    "Some students are on both sides. Compare groups that share nobody, "
                    "such as group:A and !group:A."
                )
            )
        if not (first.n and second.n):
            raise SettingError(_("One of the two sides has no students."))

    def differ_by(self, item: Item) -> bool:
        """Whether the item is what tells the two groups apart, so that it is no result."""
        ours, theirs = ({one.text for one in cohort.conditions} for cohort in self.cohorts)
        return bool({item.text, (~item).text} & (ours ^ theirs))

    def row(self, what: tuple[str, str, str], unit: str, *values: Values) -> dict[str, Any]:
        """A row that compares one measure. `values` has an entry for each member of each side."""
        row: dict[str, Any] = dict(zip(("topic", "measure", "subject"), what, strict=True))
        known = [side[~np.isnan(side)] for side in values]
        for name, side in zip(_SIDES, known, strict=True):
            row[name] = side.mean() if len(side) else None
            row[f"{name}_n"] = len(side)
            row[f"{name}_count"] = int(side.sum()) if unit == "share" else None
        if all(map(len, known)):
            row["difference"] = row["first"] - row["second"]
            row["p_value"] = pairs_differ(*values) if self.paired else _chance(unit, *known)
        return row | {"unit": unit}

    def share(self, what: tuple[str, str, str], *items: Item) -> dict[str, Any]:
        sides = zip(self.cohorts, items, strict=True)
        return self.row(what, "share", *(item.values[cohort.members] for cohort, item in sides))


def _chance(unit: str, first: Values, second: Values) -> float | None:
    if unit == "share":
        return shares_differ(first, second)
    is_first = np.concatenate([np.ones(len(first)), np.zeros(len(second))])
    found = slope(np.concatenate([first, second]), is_first)
    return found.p_value if found else None


def _use(sides: _Sides, activities: list[tuple[Item, Item]]) -> Iterator[dict[str, Any]]:
    first, second = sides.cohorts
    if activities:
        # Only activities that both have, or a course with more of them would look busier.
        levels = (
            np.nansum(cohort.table(items), axis=0)
            for cohort, items in zip(sides.cohorts, zip(*activities, strict=True), strict=True)
        )
        yield sides.row(("use", "activities_used", ""), "mean", *levels)
    if not sides.one_course:
        ours, theirs = _any_of_each_kind(first), _any_of_each_kind(second)
        for kind in sorted(ours.keys() & theirs.keys()):
            yield sides.share(("use", "any_of_kind", kind), ours[kind], theirs[kind])
    for pair in activities:
        yield sides.share(("use", "used", pair[0].shown), *pair)


def _series_rows(sides: _Sides, series: list[tuple[Series, Series]]) -> Iterator[dict[str, Any]]:
    for pair in series:
        for verb in ("any", "all"):
            items = (combined_item(verb, one.items) for one in pair)
            yield sides.share(("core_group", f"did_{verb}", pair[0].name), *items)


def _matching_marks(sides: _Sides) -> Iterator[tuple[Graded, Graded]]:
    """The pairs of marks to compare. Two periods have none, since their marks are the same."""
    # No period cuts a total, which has yet to grow in a run that is not over.
    grows = not sides.one_course and any(
        is_running(run.period(None, None)) for run in sides.cohorts
    )
    for item in [] if sides.paired else usable_marks(sides.cohorts[0]):
        if grows and item.kind in ("total", "subtotal"):
            continue
        other = _matching_mark(item, *sides.cohorts)
        if not other or other not in usable_marks(sides.cohorts[1]):
            continue
        if not (item.maximum and other.maximum) or item.maximum == other.maximum:
            yield item, other


def _mark_rows(sides: _Sides, *items: Graded) -> list[dict[str, Any]]:
    pairs = list(zip(sides.cohorts, items, strict=True))
    marks = [cohort.records.marks(graded) for cohort, graded in pairs]
    passes = [cohort.records.passed(graded) for cohort, graded in pairs]
    rows = []
    for measure, unit, values in (("mean", "mean", marks), ("passed", "share", passes)):
        known = [c.known(v, c.members) for c, v in zip(sides.cohorts, values, strict=True)]
        if all(map(may_show, sides.cohorts, values, map(len, known))):
            rows.append(sides.row(("marks", measure, items[0].label), unit, *known))
    return rows


def _verdicts(sides: _Sides, pair: tuple[Series, Series]) -> dict[str, Any]:
    row: dict[str, Any] = {"name": pair[0].name}
    for name, cohort, series in zip(_SIDES, sides.cohorts, pair, strict=True):
        run = CoreGroup(cohort, series).run
        row |= {f"{name}_verdict": run.verdict, f"{name}_holds_to": run.holds_to}
    return row


def _matching_activities(first: Cohort, second: Cohort) -> list[tuple[Item, Item]]:
    theirs = {(fold(item.name), item.verb): item for item in second.activities}
    pairs = ((item, theirs.get((fold(item.name), item.verb))) for item in first.activities)
    return [(ours, other) for ours, other in pairs if other]


def _any_of_each_kind(cohort: Cohort) -> dict[str, Item]:
    kinds = by_kind(cohort.activities)
    return {kind: combined_item("any", kinds[kind]) for kind in kinds.keys() - {"activity"}}


def _stem(series: Series) -> tuple[str, str]:
    first = series.items[0]
    return first.verb, re.split(r"\d", fold(first.name))[0]


def _nameless(item: Graded) -> str:
    """The item's name without an id or a year, which change from run to run."""
    return fold(re.sub(r"\d{4,}", "", item.name))


def side_names(first: Cohort, second: Cohort) -> tuple[str, str]:
    names = [phrases.population(cohort) for cohort in (first, second)]
    if first.data is not second.data:
        courses = [first.data.name, second.data.name]
        if None in courses or courses[0] == courses[1]:
            courses = [_("This run"), _("The other run")]
        names = [f"{course} ({name})" for course, name in zip(courses, names, strict=True)]
    return names[0], names[1]


def comparison_exhibits(found: Comparison, sides: tuple[str, str]) -> list[Exhibit]:
    exhibits = [
        _topic(topic, rows, sides, _remark(topic, found, sides))
        for topic in _TOPICS
        if (rows := found.rows.filter(topic=topic)).height
    ]
    nothing = _("The two have no activity or mark in common, so there is nothing to compare.")
    return exhibits or [Exhibit("compare", _("Comparison"), nothing)]


def withheld_marks(found: Comparison) -> str | None:
    text = _(
        "Not compared, because it would give away the marks of a few students: {names}.",
        names=formats.names(found.withheld, 8),
    )
    return text if found.withheld else None


def _topic(topic: str, rows: pl.DataFrame, sides: tuple[str, str], remark: str) -> Exhibit:
    listed = rows.to_dicts()
    shown = pl.DataFrame(
        {
            "name": [_name(row) for row in listed],
            "one": [_figure(row, "first") for row in listed],
            "other": [_figure(row, "second") for row in listed],
            "sure": [
                _("beyond chance") if row["beyond_chance"] else _("could be chance")
                for row in listed
            ],
        }
    )
    rows = rows.hstack(shown)
    sure = rows.filter("beyond_chance").sort("p_value")
    sentence = _("Every difference here could be chance.")
    if sure.height:
        sentence = _(
            "Differences beyond chance: {count} of {total}. "
            "The clearest: {name}, {one} against {other}.",
            count=sure.height,
            total=rows.height,
            **sure.select("name", "one", "other").row(0, named=True),
        )
    shares = rows.filter(unit="share").drop_nulls("difference")
    shares = shares.sort(pl.col("difference").abs(), descending=True, maintain_order=True)
    drawn = shares.head(MOST_ROWS).select("name", "first", "second")
    headings = _("What"), *sides, _("Difference")
    return Exhibit(
        f"compare-{topic}",
        _(_TOPICS[topic]),
        formats.sentences(sentence, remark),
        Table(
            shown, {key: (text, "text") for key, text in zip(shown.columns, headings, strict=True)}
        ),
        paired_shares(drawn, sides, _("Share of students")) if drawn.height else None,
    )


def _remark(topic: str, found: Comparison, sides: tuple[str, str]) -> str:
    if topic == "use" and found.unmatched:
        return ngettext(
            "Left out: {count} activity that only one side has.",
            "Left out: {count} activities that only one side has.",
            found.unmatched,
        )
    if topic != "core_group":
        return ""
    return " ".join(
        _(
            "{series}: {first} for {one}; {second} for {other}.",
            series=row["name"],
            first=word(row["first_verdict"]),
            one=sides[0],
            second=word(row["second_verdict"]),
            other=sides[1],
        )
        for row in found.series.to_dicts()
    )


def _name(row: dict[str, Any]) -> str:
    subject: str = word(row["subject"]) if row["measure"] == "any_of_kind" else row["subject"]
    return _(_MEASURES[row["measure"]], subject=subject) if row["measure"] in _MEASURES else subject


def _figure(row: dict[str, Any], side: str) -> str:
    if row[side] is None:
        return formats.MISSING
    if row["unit"] == "mean":
        return formats.number(row[side], 1)
    count, n = row[f"{side}_count"], row[f"{side}_n"]
    return _("{count} of {n} ({share})", count=count, n=n, share=formats.percent(row[side]))


def _answer(cohort: Cohort, **chosen: Any) -> Answer:
    first, second = _chosen_sides(cohort, chosen)
    found, sides = compare(first, second), side_names(first, second)
    named = {"first": sides[0], "second": sides[1], "second_settings": settings_of(second)}
    n = first.n + (0 if found.same_students else second.n)
    return Answer(
        found.rows,
        lambda: comparison_exhibits(found, sides),
        settings_of(first) | named,
        {"series": found.series},
        [*course_notes(second), withheld_marks(found)],
        population=Population(n, _("{first}, against {second}", first=sides[0], second=sides[1])),
    )


def _chosen_sides(cohort: Cohort, chosen: Mapping[str, Any]) -> tuple[Cohort, Cohort]:
    """The two cohorts to compare.

    A page sends the fields of all three ways to compare, and `by` says which are meant.
    """
    since, until = cohort.selection.since, cohort.selection.until
    ways = chosen.keys() & {"groups", "periods", "against"}
    match chosen.get("by") or (ways.pop() if len(ways) == 1 else None), chosen:
        case "against" | "courses", {"against": other}:
            return _alike(cohort, other)
        case "courses", _others:
            raise UnaskedError(_("Choose another of your courses."))
        case "periods", {"periods": (one, other)}:
            return cohort.period(*_ends(one)), cohort.period(*_ends(other))
        case "periods", {"first_until": end, "second_since": start}:
            return cohort.period(since, end), cohort.period(start, until)
        case "periods", _others:
            raise UnaskedError(_("Say when the first period ends, and when the second starts."))
        case "groups", {"groups": (one, other)}:
            return cohort.where(one), cohort.where(other)
        case _by, {"first": one}:
            return cohort.where(one), cohort.where(chosen.get("second") or f"!{one}")
    raise UnaskedError(
        _(
            "Choose what to compare.\n"
            "Give one of {setting.groups}, {setting.periods} and {setting.against}."
        )
    )


def _alike(cohort: Cohort, other: Cohort) -> tuple[Cohort, Cohort]:
    """Two runs over the same weeks of their terms. One that is still running sets the end."""
    runs = cohort, other
    spans = [span for span in map(teaching_span, runs) if span]
    if len(spans) == 2 and not any(run.records.is_bounded for run in runs):
        ours, theirs = (last - first for first, last in spans)
        if ours + _WEEK < theirs and is_running(cohort):
            cohort = cohort.period(None, spans[0][1].date())
        elif theirs + _WEEK < ours and is_running(other):
            other = other.period(None, spans[1][1].date())
            return _cut_alike(other, cohort), other
    return cohort, _cut_alike(cohort, other)


def _cut_alike(cohort: Cohort, other: Cohort) -> Cohort:
    """The other run in the same weeks of its own term, unless it was given a period of its own."""
    ends = cohort.selection.period(cohort.data)
    has_own = other.data is cohort.data or any(other.selection.period(other.data))
    if has_own or not any(ends) or not other.records.has_times:
        return other
    runs = cohort.period(None, None), other
    if any(weeks(run).is_empty() for run in runs):
        raise SettingError(_("To compare a period of two runs, both need a log."))
    shift = first_week(runs[1]) - first_week(runs[0])
    return other.period(*(end and end + shift for end in ends))


def _ends(period: str) -> tuple[str | None, str | None]:
    since, dots, until = period.partition("..")
    if not dots:
        raise SettingError(_("Write a period as 2025-10-01..2025-11-30. Either end may be empty."))
    return since or None, until or None


_PARAMETERS = [
    Parameter(
        "groups",
        "two",
        help="Such as group:A group:B.",
        example="ITEM ITEM",
        page_advice=later("Choose the students to compare with the others."),
    ),
    Parameter(
        "periods", "two", help="Such as ..2025-11-30 2025-12-01..", example="FROM..TO FROM..TO"
    ),
    Parameter(
        "by",
        label=later("What to compare"),
        choices={
            "groups": later("Two groups"),
            "periods": later("Two periods"),
            "courses": later("Two courses"),
        },
    ),
    Parameter("first", label=later("Students who")),
    Parameter("second", label=later("Against those who")),
    Parameter("first_until", label=later("The first period ends on")),
    Parameter("second_since", label=later("The second starts on")),
    OTHER_RUN,
]
ANALYSIS = Analysis(
    later("Compare"),
    later("Do two groups, periods or runs differ?"),
    "results",
    _answer,
    _PARAMETERS,
)
