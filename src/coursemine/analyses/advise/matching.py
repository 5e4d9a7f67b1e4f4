"""From what is known of a student to labels, and to the students who have those labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from coursemine.analyses.fuzzy.columns import Column, Variable
from coursemine.analyses.fuzzy.students import Columns, Students
from coursemine.cohort.names import fold, parse_number, split, unknown, unquote
from coursemine.cohort.records import Mask, Values
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.mining import Integers
from coursemine.mining.fuzzy import DECIMALS
from coursemine.mining.measures import confidence_low

Given = str | Sequence[str] | Mapping[str, Any]
_YES, _NO = ("1", "1.0", "yes", "true", "x"), ("0", "0.0", "no", "false")
UNKNOWN = -1
_STURDY = 3


def pairs_of(given: Given) -> list[tuple[str, str]]:
    """A profile as pairs of column and value.

    An item that stands alone holds; with `!` it does not. An empty value is not known.
    """
    if isinstance(given, Mapping):
        pairs = [(str(name), value) for name, value in given.items() if value is not None]
        return [(name, str(value).strip()) for name, value in pairs if value == value]
    parts: list[str] = []
    for text in [given] if isinstance(given, str) else given:
        for number, part in enumerate(split(text, ",")):
            is_decimals = number and part.isdigit() and parts[-1][-1:].isdigit()
            parts += [f"{parts.pop()}.{part}" if is_decimals else part]
    return [_pair(part) for part in parts if part]


def column_of(columns: Columns, name: str, value: str) -> tuple[Column, str | None]:
    """The column and its value. That is None where one 0/1 column of a set says "not this"."""
    # A set of 0/1 columns has no heading in the file, so its member says which is meant.
    holder = None if columns.find(name) else columns.find(value)
    if holder and any(item.verb == "has" for item in holder.items):
        return holder, value
    column = columns.get(name)
    if column.topics & columns.target.topics:
        raise SettingError(
            _("“{name}” is the target or a part of it, so it cannot be given.", name=name)
        )
    if fold(column.name) == fold(unquote(name)) or fold(value) not in _YES + _NO:
        return column, value
    members = [i for i in column.items if i.activity and fold(i.activity.label) == fold(name)]
    if not members or column.is_yes_or_no:
        return column, value
    return column, members[0].value or name if fold(value) in _YES else None


def label_of(variable: Variable, value: str) -> int:
    """The place of the value's label. A number gets the label where its membership is highest."""
    for labels, wanted in ((variable.labels, value), (map(fold, variable.labels), fold(value))):
        if wanted in (listed := list(labels)):
            return listed.index(wanted)
    if variable.partition:
        try:
            return int(variable.partition.memberships(parse_number(value)).argmax())
        except SettingError:
            pass
    elif variable.column.is_yes_or_no and fold(value) in _YES + _NO:
        return int(fold(value) in _NO)
    elif value.removesuffix(".0") in variable.labels:
        return list(variable.labels).index(value.removesuffix(".0"))
    raise unknown(f"{variable.name}={value}", variable.texts)


def _pair(text: str) -> tuple[str, str]:
    name, *value = split(text, "=")
    if value and not name.endswith(("<", ">")):
        return name, unquote("=".join(value))
    return (text[1:].strip(), "0") if text.startswith("!") else (text, "1")


@dataclass(frozen=True)
class Matches:
    used: Mask  # a row for each profile: the columns that it was matched on. None if too few
    counts: Values  # a column for each outcome

    @cached_property
    def leads(self) -> Mask:
        """Whether the lower bound of the commonest outcome is above the share of the next."""
        runner_up, most = np.sort(self.counts, axis=1)[:, -2:].T
        x, ahead = self.counts.sum(axis=1), np.array(self.used.any(axis=1))
        low = confidence_low(None, x[ahead], None, most[ahead])
        ahead[ahead] = low * x[ahead] > runner_up[ahead]
        return ahead


def strongest_labels(variable: Variable) -> Integers:
    return np.where(variable.known, variable.memberships.argmax(axis=0), UNKNOWN)


class Matcher:
    """Finds the students who match a whole profile, or else its most telling conditions.

    The likeliest outcome holds for `min_count` of them, and they leave out none or `min_rest` of
    the others. `longest` is the most conditions to use.
    """

    def __init__(self, students: Students, longest: int, min_count: int, min_rest: int) -> None:
        self.students, self.min_count = students, min_count
        self._longest, self._min_rest = longest, min_rest

    def best(self, profiles: Integers, among: Mask | None = None) -> Matches:
        """Each profile's match among these students. `profiles` has a row for each column."""
        variables, outcomes = self.students.variables, self.students.target.memberships
        rows = np.arange(self.students.n) if among is None else np.flatnonzero(among)
        order = sorted(
            range(len(variables)), key=lambda at: (-self._tells(at, rows), variables[at].name)
        )
        size = profiles.shape[1]
        found = Matches(np.zeros((size, len(variables)), bool), np.zeros((size, len(outcomes))))
        given = np.minimum((profiles != UNKNOWN).sum(axis=0), self._longest)
        # Profiles that begin alike share their students, so each such branch is counted once.
        branches = [_Branch(np.arange(size), rows, np.ones(len(rows)), [], 0)]
        while branches:
            branch = branches.pop()
            if branch.depth == len(order) or len(branch.used) == self._longest:
                continue
            column = order[branch.depth]
            for label in np.unique(profiles[column, branch.profiles]):
                alike = branch.profiles[profiles[column, branch.profiles] == label]
                passed_over = replace(branch, profiles=alike, depth=branch.depth + 1)
                if label == UNKNOWN:
                    branches.append(passed_over)
                elif narrower := self._narrowed(passed_over, column, label, given, found):
                    branches.append(narrower)
                elif not branch.used:  # a rare value must not hide the other conditions
                    branches.append(passed_over)
        return found

    def _narrowed(
        self, branch: "_Branch", column: int, label: int, given: Integers, found: Matches
    ) -> "_Branch | None":
        """The branch with one more condition, unless too few have it. Notes what it can answer."""
        weights = branch.weights * self.students.variables[column].memberships[label, branch.rows]
        rows, weights, used = branch.rows[weights > 0], weights[weights > 0], [*branch.used, column]
        counts = (self.students.target.memberships[:, rows] @ weights).round(DECIMALS)
        if counts.max() < self.min_count:
            return None
        if not 0 < round(self.students.n - counts.sum(), DECIMALS - 2) < self._min_rest:
            # A part of a profile is no exact match anyway, so it may as well have more students.
            is_sturdy = counts.max() >= _STURDY * self.min_count or not branch.used
            answered = branch.profiles[is_sturdy | (given[branch.profiles] == len(used))]
            found.counts[answered] = counts
            found.used[np.ix_(answered, used)] = True
        return replace(branch, rows=rows, weights=weights, used=used)

    def _tells(self, column: int, rows: Integers) -> float:
        """How much a column tells of the outcome: the G statistic, less what chance gives it."""
        labels = self.students.variables[column].memberships[:, rows]
        both = labels @ self.students.target.memberships[:, rows].T
        expected = np.outer(both.sum(axis=1), both.sum(axis=0)) / max(both.sum(), 1)
        seen = both > 0
        statistic = 2 * both[seen] @ np.log(both[seen] / expected[seen])
        return round(float(statistic - (len(both) - 1) * (both.shape[1] - 1)), DECIMALS - 2)


@dataclass(frozen=True)
class _Branch:
    profiles: Integers
    rows: Integers  # the students who have the conditions so far
    weights: Values  # and how far each has them
    used: list[int]
    depth: int  # the columns that were looked at
