"""Two groups, periods or runs side by side, and what an earlier run says about this one."""

from typing import Any

import polars as pl

from coursemine.analysis.cohort import Cohort
from coursemine.analysis.comparison import Comparison
from coursemine.analysis.outlook import Outlook
from coursemine.language import _, later, ngettext
from coursemine.present import formats, phrases
from coursemine.present.charts.base import MOST_ROWS
from coursemine.present.charts.dots import paired_shares
from coursemine.present.document import Exhibit, Table
from coursemine.present.words import word

_MEASURES = {
    "activities_used": later("Activities used per student"),
    "any_of_kind": later("Any {subject}"),
    "did_any": later("At least one of {subject}"),
    "did_all": later("All of {subject}"),
    "mean": later("Mean mark in {subject}"),
    "passed": later("Passed {subject}"),
}
_TOPICS = {"use": later("Use"), "core_group": later("Series"), "marks": later("Marks")}
_PATTERNS = {
    "away": later("have not been seen for two weeks"),
    "present": later("were seen in the last two weeks"),
    "none": later("have done none of {subject}"),
    "some": later("have done some of {subject}"),
    "all": later("have done all of {subject}"),
}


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


def outlook_sentences(found: Outlook) -> list[str]:
    return [_pattern_sentence(found, row) for row in found.rows.to_dicts()]


def runs_swapped(found: Outlook) -> str | None:
    text = _("The run given as the earlier one began after this one. Are the two swapped?")
    return text if found.began_later else None


def outlook_exhibits(found: Outlook) -> list[Exhibit]:
    title = _("What this pattern went with last time")
    if found.rows.is_empty():
        return [Exhibit("outlook", title, _("The two runs have no series or weeks to compare."))]
    rows = found.rows.with_columns(
        who=pl.Series([_pattern(row) for row in found.rows.to_dicts()]),
        sentence=pl.Series(outlook_sentences(found)),
    )
    worrying = rows.filter(pl.col("pattern").is_in(["away", "none"]), pl.col("students") > 0)
    week = found.week and _("This is week {number} of the term.", number=found.week)
    overall = found.overall.mean is not None and _(
        "Last time, among everyone, {measure} was {result}, and {absent} of {n} had no result.",
        measure=phrases.measure(found.outcome),
        result=phrases.result(found.outcome, found.overall.mean),
        absent=found.earlier_n - (found.overall.marked or 0),
        n=found.earlier_n,
    )
    columns = {
        "who": (_("Students who"), "text"),
        "students": (_("Now"), "count"),
        "earlier_students": (_("Last time"), "count"),
        "earlier_absent": (_("Of those, without a result"), "count"),
        "earlier_mean": phrases.result_column(found.outcome),
    }
    sentence = formats.sentences(week, *worrying["sentence"], overall)
    return [Exhibit("outlook", title, sentence, Table(rows.select(*columns), columns))]


def _pattern(row: dict[str, Any]) -> str:
    return _(_PATTERNS[row["pattern"]], subject=row["subject"])


def _pattern_sentence(found: Outlook, row: dict[str, Any]) -> str:
    counts = _(
        "Students who {did}: {count}. At this point last time it was {earlier}, and {absent} of "
        "those ended without a result.",
        count=row["students"],
        did=_pattern(row),
        earlier=row["earlier_students"],
        absent=row["earlier_absent"],
    )
    fared = row["earlier_mean"] is not None and _(
        "Among the other {count}, {measure} was {result}.",
        count=row["earlier_marked"],
        measure=phrases.measure(found.outcome),
        result=phrases.result(found.outcome, row["earlier_mean"]),
    )
    return formats.sentences(counts, fared)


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
