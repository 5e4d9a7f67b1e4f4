"""How many students did these things, and with what mean mark, across several courses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from coursemine.analysis.cohort import Cohort
from coursemine.analysis.items import Item
from coursemine.analysis.outcomes import Outcome, choose_outcome
from coursemine.analysis.parsing import parse_one
from coursemine.analysis.records import Mask
from coursemine.analysis.statistics import statistics
from coursemine.errors import SettingError


@dataclass(frozen=True)
class Answer:
    """For one course. With a `problem`, it cannot answer and counts in no total."""

    cohort: Cohort
    items: Sequence[Item] = ()
    chosen: Mask | None = None
    unknown: int = 0  # students of whom it is not known whether they did it all
    outcome: Outcome | None = None
    marked: int | None = None
    mean: float | None = None
    problem: str | None = None

    @property
    def students(self) -> int | None:
        if self.chosen is None:
            return None
        # Namesakes' records can be counted for one fact, but never crossed with another.
        alone = len(self.items) == 1 and not self.items[0].negated
        return max(int(self.chosen.sum()), self.cohort.count(self.items[0].values) if alone else 0)


def answer(cohort: Cohort, did: Sequence[str], mark: str | None) -> Answer:
    try:
        items = [parse_one(cohort.records, text) for text in did]
        outcome = choose_outcome(cohort, mark) if mark else None
    except SettingError as error:
        return Answer(cohort, problem=str(error))
    values = cohort.table(items)
    chosen, ruled_out = (values == 1).all(axis=0), (values == 0).any(axis=0)
    unknown, chosen = int((~chosen & ~ruled_out).sum()), cohort.widened(chosen)
    if not outcome:
        return Answer(cohort, items, chosen, unknown)
    found = statistics(cohort, outcome.values, chosen)
    return Answer(cohort, items, chosen, unknown, outcome, found.marked, found.mean)


def pooled_mean(answers: Sequence[Answer]) -> float | None:
    """None if the scales differ, or if a course's mean is withheld: the rest would give it away."""
    marked = [one for one in answers if one.marked]
    scales = {
        one.outcome.graded.maximum
        for one in marked
        if one.outcome and one.outcome.graded and not one.outcome.condition
    }
    if not marked or len(scales) > 1 or any(one.mean is None for one in marked):
        return None
    total = sum((one.mean or 0) * (one.marked or 0) for one in marked)
    return total / sum(one.marked or 0 for one in marked)


def different_students(answers: Sequence[Answer]) -> tuple[int, int] | None:
    """How many are chosen in any course, and in all. None where people cannot be linked."""
    if len({one.cohort.data.source for one in answers}) != 1:
        return None
    same: dict[object, object] = {}

    def root(key: object) -> object:
        while (parent := same.setdefault(key, key)) != key:
            key = parent
        return key

    people, kinds = [], []
    for number, one in enumerate(answers):
        assert one.chosen is not None
        own = _linking_aliases(one.cohort).filter(pl.col("person").is_in(one.chosen.nonzero()[0]))
        if own["person"].n_unique() != one.students:
            return None
        for person, kind, key in own.iter_rows():
            same[root((number, person))] = root(f"{kind}:{key}")
        people += [(number, person) for person in own["person"].unique()]
        kinds += [set(own["kind"])] if own.height else []
    if kinds and not set.intersection(*kinds):
        return None
    courses = Counter(student for student, _course in {(root(one), one[0]) for one in people})
    return len(courses), sum(count == len(answers) for count in courses.values())


def _linking_aliases(cohort: Cohort) -> pl.DataFrame:
    aliases = cohort.data.aliases.filter(~pl.col("kind").is_in(["name", "label"]))
    return aliases.filter(pl.len().over("kind", "key") == 1)
