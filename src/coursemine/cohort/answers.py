"""Each quiz's answers as arrays, with one attempt for each student."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coursemine.cohort.answer_columns import answer_columns, quiz_name
from coursemine.cohort.names import Activity
from coursemine.cohort.records import Mask, Records, Values
from coursemine.course.schema import OPTION_BREAK

Codes = NDArray[np.int64]
# A credit is scaled in floating point, and Moodle keeps seven digits of a third.
FULL = 1 - 1e-5
# In place of a response's code. Any other negative code is a response that is not known.
BLANK = -2
_WHOSE = ["person", "activity"]
_ROUNDS = 5


@dataclass(frozen=True)
class Option:
    text: str
    chosen: Mask
    is_right: bool


@dataclass(frozen=True, eq=False)
class Question:
    """A question, or a slot that draws one at random. Arrays have a value for each student."""

    number: int | None  # None for a question that is drawn at random
    about: dict[str, Any]  # its row of `schema.QUESTIONS`, as far as the files have one
    given: Mask
    credit: Values  # NaN where it was not given, or is not marked
    marks: Values
    total: Values
    again: Values  # the credit for the same question in the next attempt
    codes: Codes
    texts: list[str]  # of the codes
    draws: int = 0  # the different questions that a random slot drew

    @property
    def name(self) -> str | None:
        return self.about.get("name") or self.about.get("text")

    @cached_property
    def rest(self) -> Values:
        """The marks for the other questions."""
        return np.round(self.total - np.nan_to_num(self.marks), 9)

    @cached_property
    def right(self) -> Values:
        return np.where(np.isnan(self.credit), np.nan, self.credit >= FULL)

    @cached_property
    def options(self) -> list[Option]:
        """What students chose or typed, and the options that nobody chose. Right ones first."""
        codes: dict[str, list[int]] = defaultdict(list)
        for code in np.flatnonzero(np.bincount(self.codes[self.codes >= 0])).tolist():
            for text in self.texts[code].split(OPTION_BREAK):
                codes[text].append(code)
        key = self.about.get("key") or []
        texts = {*codes, *(self.about.get("options") or [])} if codes else set()
        right, wrong, options = self.right == 1, self.right == 0, []
        for text in texts:
            chosen = np.zeros(len(self.codes), dtype=bool)
            for code in codes[text]:
                chosen |= self.codes == code
            earned, lost = (np.count_nonzero(chosen & side) for side in (right, wrong))
            is_told = earned + lost and not self.about.get("multiple")
            is_right = earned > lost if is_told else text in key
            options.append(Option(text, chosen, bool(is_right)))
        return sorted(
            options, key=lambda one: (not one.is_right, -np.count_nonzero(one.chosen), one.text)
        )


@dataclass(frozen=True, eq=False)
class Quiz:
    activity: Activity
    people: NDArray[np.intp]
    slots: list[Question]
    drawn: list[Question]
    score: Values  # the share of the marks that was earned
    next_score: Values  # the same in the next attempt
    key_is_guessed: bool
    lacks_maxima: bool  # so its questions are taken to count alike
    # For a quiz of one question: so many other quizzes stand in for the other questions.
    borrowed: int = 0

    @property
    def name(self) -> str:
        return self.activity.label

    @property
    def is_table(self) -> bool:
        """Whether it is only the numbered columns of a plain table."""
        return self.activity.kind == "table"

    @property
    def questions(self) -> list[Question]:
        """The real questions: those of fixed slots, and those that random slots drew."""
        return [slot for slot in self.slots if not slot.draws] + self.drawn


def answered_quizzes(records: Records) -> list[Activity]:
    """The quizzes whose answers the files hold, in course order."""
    rows = set(records.data.answers["activity"].unique())
    known = [activity for activity in records.activities.entries if activity.row in rows]
    if known or answer_columns(records, 0)[0].is_empty():
        return known
    name, row = quiz_name(records), records.data.activities.height
    return [Activity(row, name, name, None, "table", None, None, None, frozenset())]


def with_other_quizzes(found: list[Quiz], people: int) -> list[Quiz]:
    """The quizzes, with the scores in the others as the rest of each that has one question.

    Open edX and H5P make a quiz of every question.
    """
    sums, counts = np.zeros(people), np.zeros(people)
    scores = [np.nan_to_num(q.score - np.nansum(q.score) / len(q.people)) for q in found]
    for quiz, score in zip(found, scores, strict=True):
        sums[quiz.people] += score
        counts[quiz.people] += 1

    def completed(quiz: Quiz, score: Values) -> Quiz:
        (slot,) = quiz.slots
        rest = (sums[quiz.people] - score) / np.maximum(counts[quiz.people] - 1, 1)
        slot = replace(slot, total=np.nan_to_num(slot.marks) + rest)
        return replace(quiz, slots=[slot], borrowed=len(found) - 1)

    return [
        completed(quiz, score) if len(quiz.slots) == 1 and not quiz.drawn else quiz
        for quiz, score in zip(found, scores, strict=True)
    ]


def quizzes(
    records: Records, members: Mask, activities: list[Activity], attempt: str = "first"
) -> list[Quiz]:
    """The members' first, last or best finished attempts at these quizzes."""
    answers, questions = records.data.answers, records.data.questions
    if activities and activities[0].kind == "table":
        answers, questions = answer_columns(records, activities[0].row)
    elif records.attempts.height < records.data.attempts.height:  # a period or a class was chosen
        counted = records.attempts.select(*_WHOSE, attempt=pl.col("number").fill_null(1))
        answers = answers.join(counted, on=counted.columns, how="semi")
    answers = answers.filter(
        members[answers["person"].to_numpy()],
        pl.col("activity").is_in([activity.row for activity in activities]),
        pl.col("maximum").fill_null(1) > 0,
    )
    parts = answers.partition_by("activity", as_dict=True)
    about = questions.partition_by("activity", as_dict=True)
    return [
        _Sheet(parts[one.row,], about.get((one.row,), questions.clear()), attempt).quiz(one)
        for one in activities
        if (one.row,) in parts
    ]


class _Sheet:
    """One quiz's answers as matrices, with a row for each slot and a column for each student."""

    def __init__(self, rows: pl.DataFrame, questions: pl.DataFrame, attempt: str) -> None:
        self._rows = rows
        self._people, self._person = _ranked(rows["person"])
        self._numbers, self._slot = _ranked(rows["slot"])
        self._texts, responses = _coded(rows["response"])
        ids, asked = _coded(rows["question"])
        about = {row["question"]: row for row in questions.to_dicts()}
        self._about = [about.get(one, {}) for one in ids]
        is_blank = ~rows["answered"].fill_null(True).to_numpy()
        credit, maximum = rows["credit"].to_numpy(), rows["maximum"].fill_null(1).to_numpy()
        counted, following = self._attempts(attempt, np.nan_to_num(credit * maximum))
        self._cell = self._slot * len(self._people) + self._person
        self._given = self._matrix(counted, np.ones(rows.height, dtype=bool), False)
        self._credit = self._matrix(counted, credit, np.nan)
        self._codes = self._matrix(counted, np.where(is_blank, BLANK, responses), -1)
        self._asked = self._matrix(counted, asked, -1)
        is_same = self._matrix(following, asked, -1) == self._asked
        self._next = self._matrix(following, credit, np.nan)
        self._again = np.where(is_same, self._next, np.nan)
        # A slot's maximum is one for all, even where the files differ in their scale.
        self._maxima = np.bincount(self._slot, maximum) / np.bincount(self._slot)

    def _attempts(self, which: str, marks: Values) -> tuple[Mask, Mask]:
        """The rows of each student's chosen attempt, and of the one after it."""
        attempts, attempt = _ranked(self._rows["attempt"])
        shape, cell = (len(self._people), len(attempts)), self._person * len(attempts) + attempt
        made = np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape) > 0
        totals = np.bincount(cell, marks, made.size).reshape(shape).round(9)
        order = np.arange(len(attempts))
        merit = {"first": -order, "last": order, "best": totals}[which]
        chosen = np.where(made, merit, -np.inf).argmax(axis=1)
        later = made & (order > chosen[:, None])
        following = np.where(later.any(axis=1), later.argmax(axis=1), -1)
        return attempt == chosen[self._person], attempt == following[self._person]

    def _matrix(self, rows: Mask, values: NDArray[Any], empty: object) -> NDArray[Any]:
        matrix = np.full((len(self._numbers), len(self._people)), empty, dtype=values.dtype)
        matrix.put(self._cell[rows], values[rows])
        return matrix

    def quiz(self, activity: Activity) -> Quiz:
        # Moodle's downloads have a key, so what they leave unmarked cannot be guessed.
        guesses = not (self._rows["credit"].count() or self._rows["derived"].any())
        if guesses:
            self._credit = _by_consensus(self._codes, self._given)
        marks = self._credit * self._maxima[:, None]
        slots = list(self._slots(marks, np.nansum(marks, axis=0)))
        drawn = sorted(self._drawn(slots), key=lambda question: question.name or "")
        scores = self._score(self._credit), self._score(self._next)
        lacks_maxima = self._rows.filter("derived")["maximum"].has_nulls()
        return Quiz(activity, self._people, slots, drawn, *scores, guesses, lacks_maxima)

    def _score(self, credit: Values) -> Values:
        most = self._maxima @ ~np.isnan(credit)
        return self._maxima @ np.nan_to_num(credit) / np.where(most > 0, most, np.nan)

    def _slots(self, marks: Values, total: Values) -> Iterator[Question]:
        for at, number in enumerate(self._numbers.tolist()):
            asked = np.flatnonzero(np.bincount(self._asked[at] + 1)[1:])
            is_random = len(asked) > 1
            codes = self._codes[at]
            yield Question(
                number,
                self._about[asked[0]] if len(asked) == 1 else {},
                *(self._given[at], self._credit[at], marks[at], total, self._again[at]),
                np.minimum(codes, -1) if is_random else codes,
                self._texts,
                len(asked) * is_random,
            )

    def _drawn(self, slots: list[Question]) -> Iterator[Question]:
        random = np.array([slot.draws > 0 for slot in slots])
        asked, student = np.where(random[:, None], self._asked, -1), np.arange(len(self._people))
        marks = np.array([slot.marks for slot in slots])
        for code, count in zip(*np.unique(asked[asked >= 0], return_counts=True), strict=True):
            # A download shows each variant of a calculated question as a question of its own.
            if count > 1 or self._about[code].get("lms_id"):
                given, at = (asked == code).any(axis=0), (asked == code).argmax(axis=0)
                yield replace(
                    slots[0],
                    number=None,
                    about=self._about[code],
                    given=given,
                    credit=np.where(given, self._credit[at, student], np.nan),
                    marks=np.where(given, marks[at, student], np.nan),
                    again=np.where(given, self._again[at, student], np.nan),
                    codes=np.where(given, self._codes[at, student], -1),
                    draws=0,
                )


def _ranked(numbers: pl.Series) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The different numbers in order, and each cell's place among them."""
    distinct = numbers.unique().sort().to_numpy().astype(np.intp)
    return distinct, np.searchsorted(distinct, numbers.to_numpy())


def _coded(texts: pl.Series) -> tuple[list[str], Codes]:
    """The different texts in order, and each cell's place among them, or -1."""
    distinct = texts.drop_nulls().unique().sort()
    codes = texts.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1)
    return distinct.to_list(), codes.to_numpy()


def _by_consensus(codes: Codes, given: Mask) -> Values:
    """Credits by the response that most of the strong students gave. At first, all are strong."""
    strong, credit = np.ones(codes.shape[1], dtype=bool), np.full(codes.shape, np.nan)
    for _round in range(_ROUNDS):
        for at, row in enumerate(codes):
            if len(votes := np.bincount(row[strong & (row >= 0)])):
                credit[at] = np.where(given[at], row == votes.argmax(), np.nan)
        total = np.nansum(credit, axis=0)
        strong = total >= np.quantile(total, 0.75)
    return credit
