"""The answer to a question across courses."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from coursemine.analysis.question import Answer
from coursemine.language import _, ngettext
from coursemine.present import formats, phrases
from coursemine.present.charts.bars import bars
from coursemine.present.charts.base import MOST_ROWS
from coursemine.present.document import Exhibit, Table


def question_exhibits(
    answered: Sequence[Answer], rows: pl.DataFrame, total: Mapping[str, Any]
) -> list[Exhibit]:
    if not answered:
        return [Exhibit("total", _("The answer"), _("None of these courses can answer this."))]
    outcome = answered[0].outcome
    headings = {
        "n": (_("Out of"), "count"),
        "unknown": (_("Not known"), "count"),
        "mean": phrases.result_column(outcome),
    }
    table = Table(rows.with_columns(pl.col("unknown").replace(0, None)), headings)
    drawn = rows.drop_nulls("students").head(MOST_ROWS)
    drawn = drawn.select(
        name="course", value="students", text=pl.format("{} / {}", "students", "n")
    )
    chart = bars(drawn, _("Students")) if drawn.height > 1 else None
    sentence = formats.sentences(_count(answered, total), _overlap(total), _mean(answered, total))
    terms = ["withheld"] if outcome and rows["mean"].has_nulls() else []
    return [Exhibit("total", _("The answer"), sentence, table, chart, terms)]


def _count(answered: Sequence[Answer], total: Mapping[str, Any]) -> str:
    counts = {"students": formats.number(total["students"]), "n": formats.number(total["n"])}
    counts["everyone"] = phrases.students(total["n"])
    if not answered[0].items:
        return ngettext(
            "The course has {everyone}.",
            "The {count} courses have {n} enrolments.",
            len(answered),
            **counts,
        )
    return ngettext(
        "{students} of the {everyone} {did}.",
        "In {students} of the {n} enrolments in {count} courses, the student {did}.",
        len(answered),
        did=phrases.together(answered[0].items),
        **counts,
    )


def _overlap(total: Mapping[str, Any]) -> str | None:
    if total["different_students"] is None:
        return None
    return _(
        "Different students among them: {different}. Those who count in every course: {in_all}.",
        different=formats.number(total["different_students"]),
        in_all=formats.number(total["in_every_course"]),
    )


def _mean(answered: Sequence[Answer], total: Mapping[str, Any]) -> str | None:
    outcome = answered[0].outcome
    if not outcome:
        return None
    if total["mean"] is None:
        return _(
            "No overall mean is given: it would give away the marks of a few students, or the "
            "courses mark on different scales."
        )
    pooled = len(answered) > 1 and _("That takes the courses to mark on one scale.")
    mean = _(
        "Among the {count} of them with a result, {measure} is {result}.",
        count=formats.number(total["marked"]),
        measure=phrases.measure(outcome),
        result=phrases.result(outcome, total["mean"]),
    )
    return formats.sentences(mean, pooled)
