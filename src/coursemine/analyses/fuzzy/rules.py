"""Rules for the target, each with its entropy, and the decision among them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses.analysis import named, table
from coursemine.analyses.fuzzy.columns import Column, Label, labels_of, own_columns
from coursemine.analyses.fuzzy.evidence import Evidence, measured, shortlist
from coursemine.analyses.fuzzy.students import Columns, Layout, Students
from coursemine.analyses.rules.search import sharing_a_topic
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.restating import is_cut_from_a_mark
from coursemine.errors import LimitError, SettingError
from coursemine.language import _, later
from coursemine.mining.constraints import Constraints, least_count, listed, share, whole_or_none
from coursemine.mining.fuzzy import (
    Levels,
    Split,
    Thresholds,
    is_crisp,
    min_score_of,
    order_of,
    splits,
    t_norm_named,
)
from coursemine.mining.limits import MAX_MEGABYTES, MAX_WORK, Budget

Numbers = str | float | Sequence[str | float]
_WAY_OUT = later(
    "Raise {setting.min_count}, set a lower {setting.max_length}, or choose fewer columns."
)
_LABELS = {"column label item": str, "membership full_from full_to": float}
_LEVELS: dict[str, Any] = {
    "level": pl.Int64,
    "items": pl.List(pl.String),
    **dict.fromkeys(["count", "membership", "score"], pl.Float64),
    "kept": pl.Boolean,
}
_RESULT = re.compile(r"(?i)(final )?(class|outcome|result|status|target|label|grade)")
_MOST_WORK = 500_000_000  # a report does not wait for a long search


@dataclass(frozen=True)
class Search:
    min_scores: Numbers = ()
    alpha: Numbers = defaults.ALPHAS
    t_norm: str = "product"
    min_count: int | None = None
    min_support: float | None = None
    min_confidence: float = 0
    max_length: int | None = None
    top: int | None = None
    prune: bool = True
    explain: bool = False
    max_work: float = MAX_WORK
    max_megabytes: float = MAX_MEGABYTES

    @property
    def scores(self) -> list[float]:
        return [min_score_of(score) for score in _each(self.min_scores)]

    @property
    def orders(self) -> dict[str, float]:
        """Each α, under the text that stands for it in a result."""
        orders = {}
        for alpha in _each(self.alpha) or defaults.ALPHAS:
            order = order_of(alpha)
            orders[alpha if isinstance(alpha, str) else f"{order:.12g}"] = order
        return orders


@dataclass(frozen=True)
class FuzzyRules:
    students: Students
    search: Search  # with every threshold that was picked filled in
    labels: Sequence[Label]
    rows: pl.DataFrame  # each side lists places in `labels`
    decision: int | None  # a place in `rows`
    found: int  # the rules from which `rows` were chosen
    complete: bool  # false if the list was cut at its usual length
    thresholds: Thresholds


def fuzzy_rules(students: Students, search: Search, cohort: Cohort) -> FuzzyRules:
    min_group = cohort.min_group
    if not students.variables:
        raise SettingError(
            _(
                "No other column is left that could explain “{name}”.\n"
                "A column is left out if it is constant, is a part of the target, or has more "
                "values than {setting.max_values}.",
                name=students.target.name,
            )
        )
    labels = labels_of([*students.variables, students.target])
    values = np.array([label.variable.memberships[label.place] for label in labels])
    known = np.array([label.variable.known for label in labels])
    counts_given = search.min_count is not None or search.min_support is not None
    search = _settled(students, search, min_group, len(labels))
    thresholds = _thresholds(labels, search, 0 if counts_given else min_group)
    wanted = _constraints(students, labels, search, min_group if cohort.is_handed_on else 1)
    budget = Budget(search.max_work, search.max_megabytes, _WAY_OUT)
    levels = Levels(values, search.t_norm, wanted, budget)
    levels.grow(search.max_length, thresholds, for_rules=not search.explain)
    evidence = Evidence(levels, values, known, len(levels.sizes) - 1)
    found = _candidates(students, labels, search, evidence, thresholds)
    rows, decided = shortlist(found, bool(search.scores), search.prune, search.top)
    graded = not is_crisp(values)
    rows = measured(rows, search.orders, graded, search.t_norm == "product")
    complete = not search.prune or bool(search.top) or rows.height < defaults.MOST_FUZZY_RULES
    decision = rows["written"].index_of(decided) if decided else None
    return FuzzyRules(
        students, search, labels, rows.drop("written"), decision, found.height, complete, thresholds
    )


def _each(given: Numbers) -> list[Any]:
    if isinstance(given, str):
        return [part.strip() for part in given.split(",") if part.strip()]
    return listed(given)


def _settled(students: Students, search: Search, min_group: int, labels: int) -> Search:
    scores, n = search.scores, students.n
    if search.min_count is not None or search.min_support is not None:
        min_count = least_count(n, search.min_count, search.min_support)
    elif scores:
        min_count = None
    else:
        rarest = students.target.memberships.sum(axis=1).min() * defaults.OF_RAREST_OUTCOME
        min_count = max(min_group, math.ceil(round(min(n * defaults.FUZZY_SUPPORT, rarest), 6)))
    longest = defaults.MAX_LENGTH - (labels > defaults.MOST_LABELS_FOR_PAIRS)
    max_length = whole_or_none("max_length", search.max_length)
    if max_length == 1:
        raise SettingError(
            _("A rule has at least two items, so {setting.max_length} is 2 or more.")
        )
    return replace(
        search,
        min_scores=scores,
        t_norm=t_norm_named(search.t_norm),
        min_count=min_count,
        max_length=max_length or (len(scores) if len(scores) > 1 else longest),
        top=whole_or_none("top", search.top),
        prune=search.prune and not scores,
    )


def _thresholds(labels: Sequence[Label], search: Search, for_marks: int) -> Thresholds:
    sizes = np.array([len(label.variable.labels) for label in labels])
    is_mark = np.array([label.variable.column.is_mark for label in labels])
    min_counts = np.maximum(is_mark * float(for_marks), search.min_count or 0)
    return Thresholds(sizes, min_counts, search.scores or [0], record=search.explain)


def _constraints(
    students: Students, labels: Sequence[Label], search: Search, min_group: int
) -> Constraints:
    alike = sharing_a_topic([label.variable.column.topics for label in labels])
    is_outcome = np.array([label.variable is students.target for label in labels])
    return Constraints(
        "rules",
        search.min_count or 1,
        ~is_outcome,
        is_outcome,
        [*alike, *_revealing(labels, min_group)],
        share("min_confidence", search.min_confidence),
        0 if search.prune else None,
    )


def _revealing(labels: Sequence[Label], min_group: int) -> list[list[int]]:
    """Pairs that no rule may hold: a mark, and a label that all but a few students have.

    The mark's total minus the pair's count would tell of those few.
    """
    marks = [place for place, label in enumerate(labels) if label.variable.column.is_mark]
    lacking = [(label.variable.memberships[label.place] == 0).sum() for label in labels]
    nearly_all = [place for place, rest in enumerate(lacking) if 0 < rest < min_group]
    return [[mark, place] for mark in marks for place in nearly_all if place not in marks]


def _candidates(
    students: Students,
    labels: Sequence[Label],
    search: Search,
    evidence: Evidence,
    thresholds: Thresholds,
) -> pl.DataFrame:
    levels = evidence.levels
    found = [split for size in levels.sizes[1:] for split in splits(levels, size)]
    nothing = np.empty((0, 1), np.int32)
    found = [one for one in found if len(one.x)] or [Split(nothing, nothing, *np.empty((2, 0)))]
    # Each further column is one more try at improving a rule by luck.
    risk = defaults.SIGNIFICANCE / max(len(students.variables) - 1, 1)
    rows = pl.concat(
        _frame(one, evidence, thresholds, risk if search.prune else None) for one in found
    )
    items = named(pl.concat_list("antecedent", "consequent"), [label.text for label in labels])
    return rows.with_columns(written=items.list.sort().list.join("\n"))


def _frame(
    rules: Split, evidence: Evidence, thresholds: Thresholds, risk: float | None
) -> pl.DataFrame:
    """The rules as a table, with their counts.

    With a `risk`, only rules that make the outcome likelier than any shorter rule does.
    """
    sums = evidence.of(rules.left)
    own = np.arange(len(rules.x)), rules.right[:, 0] - evidence.levels.wanted.right.argmax()
    items = pl.List(pl.Int64)
    rows = pl.DataFrame(
        {
            "antecedent": pl.Series(rules.left).cast(items),
            "consequent": pl.Series(rules.right).cast(items),
            "n": sums.n[:, 0],
            "antecedent_count": rules.x,
            "consequent_count": sums.y[own],
            "count": rules.xy,
            "score": thresholds.scores(np.hstack([rules.left, rules.right]), rules.xy),
            "p_search": evidence.chance_in_search(sums)[own],
            "strength": sums.strength[own].round(6),
            "outcomes": sums.xy,
        }
    )
    if risk is None:
        return rows
    likelier = (sums.xy * sums.n - sums.x * sums.y)[own] > 1e-6
    return rows.filter(likelier & (evidence.chance_of_gain(rules.left)[own] < risk))


def label_rows(students: Students) -> pl.DataFrame:
    """Each label's 1/d and, for a number, where it holds fully. An open end is null."""
    rows = []
    for label in labels_of([*students.variables, students.target]):
        variable, place = label.variable, label.place
        row = {"column": variable.name, "label": label.word, "item": label.text}
        start, end = variable.partition.cores[place] if variable.partition else (None, None)
        ends = {
            "full_from": start if place else None,
            "full_to": end if place + 1 < len(variable.labels) else None,
        }
        rows.append(row | ends | {"membership": 1 / len(variable.labels)})
    return table(rows, _LABELS)


def level_rows(found: FuzzyRules, min_group: int) -> pl.DataFrame:
    """Every candidate of every level. Small counts of marks that were not kept are withheld."""
    texts = np.array([label.text for label in found.labels], dtype=object)
    is_mark = np.array([label.variable.column.is_mark for label in found.labels])
    frames = [pl.DataFrame(schema=_LEVELS)]
    for sets, counts, kept in found.thresholds.seen:
        shown = np.where(is_mark[sets].any(axis=1) & ~kept & (counts < min_group), np.nan, counts)
        columns = (
            *(np.full(len(sets), sets.shape[1]), texts[sets].tolist(), shown),
            *(found.thresholds.memberships(sets), found.thresholds.scores(sets, shown), kept),
        )
        frames.append(pl.DataFrame(dict(zip(_LEVELS, columns, strict=True)), _LEVELS))
    rows = pl.concat(frames).fill_nan(None)
    return rows.cast({"count": found.rows.schema["count"]})


def overview(cohort: Cohort, outcome: Outcome | None) -> FuzzyRules | None:
    """Fuzzy rules with the usual settings, for the report.

    None where the data has no such columns, or too few students for them.
    """
    if not (target := outcome.text if outcome else _last_column(cohort)):
        return None
    try:
        columns = Columns(cohort, target, Layout())
        # Leave out single activities and groups, which the rest of the report is about.
        columns.all = [column for column in columns.all if not column.is_yes_or_no]
        if outcome:
            columns.all = [column for column in columns.all if not _is_a_result(cohort, column)]
        students = columns.students()
    except SettingError:
        return None
    if not students.variables:
        return None
    for max_length in (None, 2):
        try:
            search = Search(max_length=max_length, max_work=_MOST_WORK)
            return fuzzy_rules(students, search, cohort)
        except LimitError:
            continue
    return None


def _is_a_result(cohort: Cohort, column: Column) -> bool:
    """Whether the column is cut from a mark, as a letter is, so that its rules say nothing."""
    return bool(column.items) and is_cut_from_a_mark(cohort, [item.values for item in column.items])


def _last_column(cohort: Cohort) -> str | None:
    """The likely target of a table of students, in which the result usually stands last."""
    if cohort.records.has_times:
        return None
    columns = [column for column in own_columns(cohort, {}) if column.usual]
    columns = [column for column in columns if not column.is_yes_or_no]
    results = [column for column in columns if _RESULT.fullmatch(column.name)]
    return (results or columns)[-1].name if columns else None
