"""The table that is mined: the target and the columns that may explain it, as memberships."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from coursemine.analyses.fuzzy.columns import (
    Column,
    Labelling,
    Variable,
    as_category,
    is_unnamed,
    named_set,
    own_columns,
    related_marks,
    use_columns,
    variable_of,
    yes_or_no,
)
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item
from coursemine.cohort.names import fold, matches, split, unknown, unquote
from coursemine.cohort.parsing import parse_one
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.mining.constraints import whole_or_none
from coursemine.mining.fuzzy import LABELS
from coursemine.privacy.marks import may_show

Names = str | Sequence[str]


@dataclass(frozen=True)
class Layout:
    """Which columns to use, and how to read them."""

    columns: Names = ()
    without: Names = ()
    sets: Mapping[str, Names] = field(default_factory=dict)
    categories: Names = ()
    labels: Mapping[str, Labelling] = field(default_factory=dict)  # by name or pattern
    max_values: int | None = None


@dataclass(frozen=True)
class Students:
    """The students with a value for the target, in an order that depends only on their values."""

    target: Variable
    variables: Sequence[Variable]
    left_out: Mapping[str, Sequence[str]]  # names of columns by reason
    without_target: int
    named: str | None  # the set of 0/1 columns that got the target's name

    @property
    def n(self) -> int:
        return len(self.target.known)


class Columns:
    """Finds the columns that the user names, and turns them into variables."""

    def __init__(self, cohort: Cohort, target: str, layout: Layout) -> None:
        self.cohort, self.layout = cohort, layout
        self.named: str | None = None
        self.all = own = own_columns(cohort, layout.sets)
        coded = self.matching(layout.categories)
        self.all = own = [as_category(cohort, one) if one in coded else one for one in own]
        if not (found := self.find(target)):
            self.all = own + use_columns(cohort)
        self.target = found or self._target(target.strip())
        self.all = own + use_columns(cohort, self.target)
        self._labelling = {
            column.name: labelling
            # A name beats a pattern.
            for pattern, labelling in sorted(layout.labels.items(), key=lambda p: "*" not in p[0])
            for column in self._numbers(pattern)
        }

    def find(self, text: str) -> Column | None:
        """The column with this name, or the one that has a 0/1 column of this name."""
        name = unquote(text)
        found = [column for column in self.all if column.name == name]
        found = found or [column for column in self.all if fold(column.name) == fold(name)]
        wanted = {fold(unquote(part)) for part in split(text, ",")}
        found = found or [column for column in self.all if wanted <= _members(column)]
        return next(iter(found), None)

    def get(self, text: str) -> Column:
        """A column, or any item as a yes or no."""
        if column := self.find(text):
            return column
        try:
            return self._of_item(parse_one(self.cohort.records, text))
        except SettingError:
            if any(sign in text for sign in ":=<>("):
                raise
        raise unknown(text, [column.name for column in self.all])

    def matching(self, written: Names) -> list[Column]:
        found = []
        for text in [written] if isinstance(written, str) else written:
            is_name = any(fold(column.name) == fold(text) for column in self.all)
            for part in [text] if is_name else filter(None, split(text, ",")):
                alike = [one for one in self.all if "*" in part and matches(part, one.name)]
                found += alike or [self.get(part)]
        return list({column.name: column for column in found}.values())

    def students(self, chosen: Sequence[Column] | None = None) -> Students:
        """The table to mine, with the layout's columns unless others are `chosen`."""
        target = self._checked_target()
        left_out: dict[str, list[str]] = {}
        variables = []
        for column in self._offered(left_out) if chosen is None else chosen:
            variable = self.variable(column)
            if reason := self._unusable(variable, target):
                left_out.setdefault(reason, []).append(column.name)
            elif variable:
                variables.append(variable)
        by_name = sorted(variables, key=lambda variable: variable.name)
        order = np.lexsort(np.vstack([one.memberships for one in (target, *by_name)]))
        order = order[target.known[order]]
        ordered = [variable.among(order) for variable in variables]
        unknown_count = self.cohort.n - len(order)
        return Students(target.among(order), ordered, left_out, unknown_count, self.named)

    def variable(self, column: Column) -> Variable | None:
        return variable_of(self.cohort, column, self._labelling.get(column.name, LABELS))

    def _target(self, text: str) -> Column:
        try:
            return self.get(text)
        except SettingError:
            # A table of 0/1 columns has no heading for a set, so the user's word can be it.
            unnamed = [column for column in self.all if is_unnamed(column)]
            names = [fold(name) for one in self.all for name in (one.name, *_members(one))]
            if len(unnamed) != 1 or not text or difflib.get_close_matches(fold(text), names):
                raise
        self.named = unnamed[0].name
        return named_set(self.cohort, text, unnamed[0].items)

    def _of_item(self, item: Item) -> Column:
        is_mark = item.is_result or any(part.verb == "marked" for part in (item, *item.parts))
        graded = self.cohort.records.graded.find(item.name) if is_mark else None
        return yes_or_no(item, graded=graded, is_mark=is_mark)

    def _numbers(self, pattern: str) -> Iterable[Column]:
        for column in self.matching([pattern]):
            if column.numbers is not None:
                yield column
            elif "*" not in pattern:
                raise SettingError(
                    _("“{name}” holds no numbers, so it needs no labels.", name=column.name)
                )

    def _offered(self, left_out: dict[str, list[str]]) -> list[Column]:
        asked, unwanted = self.matching(self.layout.columns), self.matching(self.layout.without)
        offered = asked or [column for column in self.all if column.usual]
        names = {column.name for column in unwanted}
        offered = [c for c in offered if c.name not in names and not c.topics & self.target.topics]
        others = [column for column in self.all if not column.topics & self.target.topics]
        parts = [] if asked else related_marks(self.cohort, self.target, others)
        if dropped := [column.name for column in offered if column in parts]:
            left_out["part"] = dropped
        return _with_sums([column for column in offered if column not in parts])

    def _checked_target(self) -> Variable:
        target, name = self.variable(self.target), self.target.name
        if not target:
            raise SettingError(
                _(
                    "“{name}” is constant: these students do not have two different values for it, "
                    "so there is nothing to explain. Choose another target.",
                    name=name,
                )
            )
        if reason := self._unusable(target, target):
            problems = {
                "values": _(
                    "“{name}” has {count} values, more than {setting.max_values} allows. Raise it.",
                    name=name,
                    count=len(target.labels),
                ),
                "few": _(
                    "The data cannot tell: fewer than {size} students have a mark for “{name}”.",
                    name=name,
                    size=self.cohort.min_group,
                ),
            }
            raise SettingError(problems[reason])
        return target

    def _unusable(self, variable: Variable | None, target: Variable) -> str | None:
        if not variable:
            return "constant"
        most = whole_or_none("max_values", self.layout.max_values)
        if most and len(variable.labels) > most:
            return "values"
        marks = variable.column.numbers if variable.is_graded_mark else None
        if marks is not None and not may_show(
            self.cohort, marks, self.cohort.count_known(marks, self.cohort.members)
        ):
            return "few"
        smallest = self.cohort.min_group if variable.column.is_mark else 1
        return "few" if (variable.known & target.known).sum() < smallest else None


def _members(column: Column) -> set[str]:
    return {
        fold(item.activity.label) for item in column.items if item.activity and not item.negated
    }


def _with_sums(columns: list[Column]) -> list[Column]:
    """The columns, with each total given every mark's topic: any mark may be a part of it."""
    marks = frozenset[str]().union(*(column.topics for column in columns if column.graded))
    return [
        replace(one, topics=marks) if one.graded and one.graded.kind == "total" else one
        for one in columns
    ]


def all_variables(cohort: Cohort) -> list[Variable]:
    """The columns in which enough students differ, as variables with the usual labels."""
    columns = own_columns(cohort, {}) + use_columns(cohort)
    found = filter(None, (variable_of(cohort, column, LABELS) for column in columns))
    return [variable for variable in found if variable.known.sum() >= cohort.min_group]
