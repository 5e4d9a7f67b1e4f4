"""Fuzzy rules for one column of a table of students, ranked by entropy."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

from coursemine.analyses.analysis import (
    Analysis,
    Answer,
    Chosen,
    Part,
)
from coursemine.analyses.fuzzy import sentences
from coursemine.analyses.fuzzy.rules import Search, fuzzy_rules, label_rows, level_rows, overview
from coursemine.analyses.fuzzy.students import Columns, Layout
from coursemine.cohort.cohort import Cohort
from coursemine.errors import SettingError
from coursemine.language import _, later
from coursemine.parameters import (
    LIMITS,
    MAX_LENGTH,
    MIN_CONFIDENCE,
    MIN_COUNT,
    MIN_SUPPORT,
    PRUNE,
    TOP,
    Parameter,
)
from coursemine.render.document import Exhibit

_MOST_RULES, _MOST_ENTROPIES, _MOST_CURVES = 8, 5, 2


def _answer(cohort: Cohort, target: str, **settings: Any) -> Answer:
    layout, rest = layout_in(settings)
    students = Columns(cohort, target, layout).students()
    found = fuzzy_rules(students, Search(**rest), cohort)
    rows, explain = sentences.written(found), found.search.explain
    levels = level_rows(found, cohort.min_group)

    def show() -> list[Exhibit]:
        steps = sentences.step_exhibits(found, levels) if explain else []
        most = None if found.search.scores or explain else _MOST_ENTROPIES
        return [*steps, *sentences.fuzzy_exhibits(found), *sentences.entropy_exhibits(found, most)]

    used = asdict(replace(found.search, alpha=list(found.search.orders.values())))
    decision = None if found.decision is None else rows.row(found.decision, named=True)
    beside = {"decision": decision, "labels": label_rows(students)}
    return Answer(
        rows,
        show,
        {"target": students.target.name, **asdict(layout), **used},
        beside | ({"levels": levels} if explain else {}),
        sentences.notes(found),
        found.complete,
        lambda: sentences.curve_exhibits(found),
    )


def layout_in(settings: Mapping[str, Any]) -> tuple[Layout, dict[str, Any]]:
    """The layout, and the other settings. None stands for the default."""
    rest = {name: value for name, value in settings.items() if value is not None}
    return Layout(**{f.name: rest.pop(f.name) for f in fields(Layout) if f.name in rest}), rest


def _in_report(cohort: Cohort, chosen: Chosen) -> Part:
    """The report's part: rules that are more than chance. Empty if the data has no such columns."""
    if not (found := overview(cohort, chosen.outcome)):
        return Part()
    name = sentences.target_name(found.students)
    found = replace(found, rows=found.rows.filter("beyond_chance").head(_MOST_RULES))
    if found.rows.is_empty():
        nothing = _("No fuzzy rule leads to {name} more often than chance would.", name=name)
        return Part(lead=None if cohort.records.has_times else nothing)
    lead = _(
        "These fuzzy rules lead to {name}. They say what goes with it, not what causes it.",
        name=name,
    )
    exhibits = sentences.fuzzy_exhibits(found)
    if cohort.records.has_times:  # a log's report is long already
        return Part(exhibits, lead)
    exhibits += sentences.entropy_exhibits(found, _MOST_ENTROPIES)
    return Part(exhibits + sentences.curve_exhibits(found, _MOST_CURVES), lead)


def _labels(texts: Sequence[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for text in texts:
        column, _equals, written = text.rpartition("=")
        labels = [[part.strip() for part in label.split(":")] for label in written.split(",")]
        names = [label[0] for label in labels]
        if {len(label) for label in labels} not in ({1}, {2}) or len(set(names)) < len(names):
            raise SettingError(
                _("Give each label once, as Exam=weak,strong or Exam=fail:40,pass:50..70.")
            )
        placed = {label[0]: label[1].split("..") for label in labels if label[1:]}
        found[column.strip() or "*"] = placed or names
    return found


TARGET = Parameter(
    "target",
    label=later("What to explain"),
    help="What to explain: a column, a mark, or an item such as passed:Exam.",
    example="COLUMN",
    required=True,
)
# How a table's columns are read, for advice too.
READING = [
    Parameter(
        "sets",
        "pairs",
        later("Columns that are one thing"),
        "0/1 columns that are the values of one thing.",
        "NAME=A,B,C",
        option="set",
    ),
    Parameter("categories", "texts", help="Numbers that are only codes.", example="COLUMNS"),
    Parameter(
        "labels",
        "texts",
        help="A number's labels: Exam=weak,strong, or placed as Exam=fail:40,pass:50..70,top:90.",
        example="COLUMN=A,B",
        parse=_labels,
    ),
    replace(MIN_COUNT, help="Students for whom a rule must hold."),
    MAX_LENGTH,
]
_PARAMETERS = [
    TARGET,
    *READING,
    Parameter("columns", "texts", help="Use only these.", example="COLUMNS"),
    Parameter(
        "without",
        "texts",
        later("Leave out these columns"),
        "Leave these out, such as G1,G2.",
        "COLUMNS",
    ),
    Parameter(
        "max_values",
        "whole",
        later("Most values in a column (λ)"),
        "λ: leave out columns with more values.",
    ),
    Parameter(
        "min_scores",
        label=later("Score for each level (δ)"),
        help="δ: the score that each level needs.",
        example="3,1.5,0.5",
    ),
    Parameter(
        "alpha",
        label=later("Orders of the entropy (α)"),
        help="α: the orders of Rényi's entropy.",
        example="0.1,0.5",
    ),
    Parameter(
        "t_norm",
        label=later("How memberships combine"),
        help="product, minimum or lukasiewicz.",
        example="NAME",
        default=Search.t_norm,
        choices={
            "product": later("product"),
            "minimum": later("minimum"),
            "lukasiewicz": "Łukasiewicz",
        },
    ),
    MIN_SUPPORT,
    MIN_CONFIDENCE,
    TOP,
    replace(PRUNE, help="List every rule that meets the thresholds."),
    Parameter(
        "explain",
        "flag",
        later("Show each step"),
        "Show the memberships and each level's itemsets.",
    ),
    *LIMITS,
]
ANALYSIS = Analysis(
    later("Fuzzy rules"),
    later("Which kind of student ends up where?"),
    "explore",
    _answer,
    _PARAMETERS,
    lead=later(
        "Marks and counts become overlapping labels such as low, medium and high. The rules that "
        "leave the least doubt about the outcome come first."
    ),
    section="profiles",
    in_report=_in_report,
)
