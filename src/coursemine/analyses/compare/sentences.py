"""A comparison in words, tables and charts."""

from typing import Any

import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.compare.rows import Comparison
from coursemine.cohort.cohort import Cohort
from coursemine.language import _, later, ngettext
from coursemine.render import formats
from coursemine.render.charts.base import MOST_ROWS
from coursemine.render.charts.dots import paired_shares
from coursemine.render.document import Exhibit, Table
from coursemine.render.words import word

_MEASURES = {
    "activities_used": later("Activities used per student"),
    "any_of_kind": later("Any {subject}"),
    "did_any": later("At least one of {subject}"),
    "did_all": later("All of {subject}"),
    "mean": later("Mean mark in {subject}"),
    "passed": later("Passed {subject}"),
}
_TOPICS = {"use": later("Use"), "core_group": later("Series"), "marks": later("Marks")}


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
