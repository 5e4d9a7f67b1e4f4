"""Advice in words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from coursemine.analyses.advise.advice import Advice, Advised
from coursemine.analyses.fuzzy.columns import Label, labels_of
from coursemine.analyses.fuzzy.sentences import phrase, readable, together, with_range
from coursemine.analyses.phrases import head_count
from coursemine.language import _, later, ngettext
from coursemine.render import formats
from coursemine.render.charts.bars import small_bars
from coursemine.render.document import Exhibit, Style, Table

Rows = Sequence[Mapping[str, Any]]
_CERTAINTY = {
    "clear": later("That is more than chance."),
    "tentative": later("So few students could give this by chance, so take it as a hint."),
    "chance": later("That is no more than chance would give."),
    "divided": later("No outcome is clearly ahead."),
}
_ONE_ALIKE = later("Students who {left}: just one. Those who also {right}: {count}.")
_SEVERAL_ALIKE = later(
    "{count} of the {with_left} students who {left} also {right} ({confidence}, probably "
    "{low} to {high})."
)
_WORDS = {
    "clear": later("clear"),
    "tentative": later("tentative"),
    "cannot_tell": later("cannot tell"),
}


def advice_sentence(found: Advised, advice: Advice, outcomes: Rows) -> str:
    if not outcomes:
        return ngettext(
            "The data cannot tell: no outcome is held by {count} student with any part of this "
            "profile.",
            "The data cannot tell: no outcome is shared by {count} students with any part of this "
            "profile.",
            found.min_count,
        )
    first = outcomes[0]
    outcome = Label(found.students.target, first["place"])
    verdict = (
        _("The likeliest outcome is {outcome}.", outcome=readable(outcome))
        if advice.tells
        else _("The data cannot tell.")
    )
    evidence = _evidence(advice, first, phrase(outcome))
    dropped = [readable(label) for label in advice.given if label not in advice.rule]
    without = dropped and _(
        "Too few students match the whole profile, so this leaves out {names}.",
        names=formats.listed(dropped, 6),
    )
    return formats.sentences(verdict, evidence, _(_CERTAINTY[advice.certainty]), without)


def validation_sentence(validation: Mapping[str, Any] | None) -> str | None:
    if not validation:
        return None
    checked = _(
        "Tried on students that it had not seen, such advice was right for {accuracy} of them, "
        "against {baseline} for always naming the commonest outcome.",
        accuracy=formats.percent(validation["accuracy"]),
        baseline=formats.percent(validation["baseline"]),
    )
    return formats.sentences(
        checked, not validation["beats_baseline"] and _("That is not clearly better.")
    )


def advice_exhibits(found: Advised, rows: pl.DataFrame, sentence: str) -> list[Exhibit]:
    rows = _with_ranges(found, rows)
    shown = rows.drop_nulls("confidence").select("outcome", "confidence").rows()
    bars = [(outcome, share, formats.percent(share)) for outcome, share in shown]
    table = Table(rows.drop("antecedent_count"), _columns()) if rows.height else None
    return [Exhibit("advice", _title(found), sentence, table, small_bars(bars) if bars else None)]


def profile_exhibits(found: Advised, rows: pl.DataFrame, checked: str | None) -> list[Exhibit]:
    told = _(
        "Profiles for which the data can tell: {count} of {all}.",
        count=formats.number(rows["outcome"].count()),
        all=formats.number(rows.height),
    )
    shown = ("row", "rule", "outcome", "count", "antecedent_count", "confidence", "certainty")
    table = Table(_with_ranges(found, rows).select(shown), _columns())
    return [Exhibit("advice", _title(found), formats.sentences(told, checked), table)]


def unread_note(found: Advised, rows: Sequence[int]) -> str | None:
    pairs = list(zip(rows, found.advice, strict=True))
    names = dict.fromkeys(name for _row, advice in pairs for name in advice.unread)
    if not names:
        return None
    return _(
        "Values that no student has were taken as not known, in {names}. See the rows {rows}.",
        names=formats.names(names),
        rows=formats.listed([str(row) for row, advice in pairs if advice.unread]),
    )


def _with_ranges(found: Advised, rows: pl.DataFrame) -> pl.DataFrame:
    words = {label.word: with_range(label) for label in labels_of([found.students.target])}
    return rows.with_columns(pl.col("outcome").replace(words))


def _title(found: Advised) -> str:
    return _("Advice on {name}", name=formats.name(found.students.target.name))


def _evidence(advice: Advice, first: Mapping[str, Any], right: str) -> str:
    sides = {"with_left": formats.number(first["antecedent_count"]), "left": together(advice.rule)}
    if math.isnan(first["count"]):
        return _(
            "This is drawn from the {with_left} students who {left}. Their numbers are withheld, "
            "as they would tell of a few students.",
            **sides,
        )
    counts = _(
        _ONE_ALIKE if first["antecedent_count"] == 1 else _SEVERAL_ALIKE,
        count=head_count(first["count"], first["antecedent_count"]),
        right=right,
        confidence=formats.percent(first["confidence"]),
        low=formats.percent(first["confidence_low"]),
        high=formats.percent(first["confidence_high"]),
        **sides,
    )
    if math.isnan(first["overall"]):
        return counts
    overall = _("Among all students it is {share}.", share=formats.percent(first["overall"]))
    return formats.sentences(counts, overall)


def _columns() -> dict[str, tuple[str, Style]]:
    return {
        "row": (_("Row"), "text"),
        "rule": (_("Drawn from students with"), "text"),
        "outcome": (_("Outcome"), "text"),
        "confidence_low": (_("Probably from"), "percent"),
        "confidence_high": (_("Probably to"), "percent"),
        "overall": (_("Among all"), "percent"),
        "certainty": (_("Certainty"), lambda code: _(_WORDS[code])),
    }
