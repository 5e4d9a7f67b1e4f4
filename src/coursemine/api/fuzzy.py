"""Fuzzy rules for one column, and advice drawn from them."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from os import PathLike
from typing import Any

import polars as pl

from coursemine.analysis.fuzzy.advice import Advice, Advised, advise
from coursemine.analysis.fuzzy.disclosure import (
    outcome_rows,
    outcome_table,
    validation_of,
    whole_counts,
)
from coursemine.analysis.fuzzy.profiles import Given, pairs_of
from coursemine.analysis.fuzzy.rules import Search, fuzzy_rules
from coursemine.analysis.fuzzy.steps import label_rows, level_rows
from coursemine.analysis.fuzzy.students import Columns, Layout, all_variables
from coursemine.analysis.tables import table
from coursemine.api.profiles import Profiles, read_profiles
from coursemine.api.result import Result
from coursemine.api.settings import check_names
from coursemine.api.view import View
from coursemine.present import formats
from coursemine.present.document import Exhibit
from coursemine.present.topics import advice as advising
from coursemine.present.topics import fuzzy as telling
from coursemine.present.topics.labels import remarks

_ADVICE_SETTINGS = ("sets", "categories", "labels", "min_count", "max_length")
_PROFILE_COLUMNS = {
    "row": int,
    "given rule": pl.List(pl.String),
    "outcome certainty": str,
    "count antecedent_count confidence confidence_low confidence_high overall": float,
    "sentence": str,
}


def fuzzy(course: View, target: str, **settings: Any) -> Result:
    check_names(settings, Layout, Search)
    layout, rest = _layout(settings)
    students = Columns(course.cohort, target, layout).students()
    found = fuzzy_rules(students, Search(**rest), course.cohort.min_group)
    rows, explain = telling.written(found), found.search.explain
    levels = level_rows(found, course.cohort.min_group)

    def show() -> list[Exhibit]:
        steps = telling.step_exhibits(found, levels) if explain else []
        entropies = telling.entropy_exhibits(found, None if found.search.scores or explain else 5)
        return [*steps, *telling.fuzzy_exhibits(found), *entropies]

    used = asdict(replace(found.search, alpha=list(found.search.orders.values())))
    return course._result(
        rows,
        show,
        {"target": students.target.name, **asdict(layout), **used},
        notes=telling.notes(found),
        complete=found.complete,
        survey=lambda: telling.curve_exhibits(found),
        decision=None if found.decision is None else rows.row(found.decision, named=True),
        labels=label_rows(students),
        **({"levels": levels} if explain else {}),
    )


def fuzzy_columns(course: View) -> dict[str, list[str]]:
    return {variable.name: list(variable.labels) for variable in all_variables(course.cohort)}


def advise_one(
    course: View, target: str, given: Given, for_student: bool, **settings: Any
) -> Result:
    check_names(settings, also=_ADVICE_SETTINGS)
    layout, rest = _layout(settings)
    columns = Columns(course.cohort, target, layout)
    found = advise(columns, [pairs_of(given)], for_student=for_student, **rest)
    (advice,), smallest = found.advice, course.cohort.min_group * for_student
    outcomes, validation = outcome_rows(found, advice, smallest), validation_of(found, smallest)
    rows, answer = outcome_table(found, outcomes), _answer(found, advice, outcomes)
    said = formats.sentences(answer["sentence"], advising.validation_sentence(validation))
    result = course._result(
        rows,
        lambda: advising.advice_exhibits(found, rows, said),
        _advice_settings(found, layout) | {"given": answer["given"], "for_student": for_student},
        notes=[*remarks(found.students), None if advice.tells else answer["sentence"]],
        advice=answer["outcome"],
        certainty=answer["certainty"],
        rule=answer["rule"],
        sentence=said,
        validation=validation,
    )
    # The import's notes, too, count small groups and point to rows.
    return replace(result, notes=[]) if for_student else result


def advise_each(
    course: View, target: str, profiles: str | PathLike[str] | Profiles, **settings: Any
) -> Result:
    check_names(settings, also=[*_ADVICE_SETTINGS, "encoding"])
    layout, rest = _layout(settings)
    columns = Columns(course.cohort, target, layout)
    read = read_profiles(profiles, columns, rest.pop("encoding", None))
    found = advise(columns, list(read.profiles.values()), strict=False, **rest)
    answers = (
        {"row": row} | _answer(found, advice, outcome_rows(found, advice, 0))
        for row, advice in zip(read.profiles, found.advice, strict=True)
    )
    rows = whole_counts(found, table(answers, _PROFILE_COLUMNS))
    validation = validation_of(found, 0)
    return course._result(
        rows,
        lambda: advising.profile_exhibits(found, rows, advising.validation_sentence(validation)),
        _advice_settings(found, layout),
        notes=[
            *remarks(found.students),
            read.note,
            advising.unread_note(found, list(read.profiles)),
        ],
        validation=validation,
    )


def _layout(settings: Mapping[str, Any]) -> tuple[Layout, dict[str, Any]]:
    """The layout, and the other settings. None stands for the default."""
    rest = {name: value for name, value in settings.items() if value is not None}
    return Layout(**{f.name: rest.pop(f.name) for f in fields(Layout) if f.name in rest}), rest


def _advice_settings(found: Advised, layout: Layout) -> dict[str, Any]:
    reading = {name: getattr(layout, name) for name in ("sets", "categories", "labels")}
    thresholds = {"min_count": found.min_count, "max_length": found.max_length}
    return {"target": found.students.target.name, **reading, **thresholds}


def _answer(found: Advised, advice: Advice, outcomes: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        **(outcomes[0] if advice.tells else {"outcome": None}),
        "given": [label.text for label in advice.given],
        "rule": [label.text for label in advice.rule],
        "certainty": advice.certainty if advice.tells else "cannot_tell",
        "sentence": advising.advice_sentence(found, advice, outcomes),
    }
