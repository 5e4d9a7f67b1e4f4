"""The verdicts on a quiz and its questions, and their tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses.analysis import table
from coursemine.analyses.questions import together
from coursemine.analyses.questions.figures import FLAGS, Doubt, Figures, reliability
from coursemine.cohort.answers import (
    BLANK,
    Question,
    Quiz,
    answered_quizzes,
    quizzes,
    with_other_quizzes,
)
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.records import Mask
from coursemine.language import _, ngettext

# A quiz has two ways to be accused by chance: a wrong key, and a shared mistake.
_RISK = defaults.SIGNIFICANCE / 2.5
_NAME_LENGTH = 60
QUESTION_COLUMNS = {
    "quiz": str,
    "number": int,
    "question": str,
    "attempts": int,
    "facility discrimination": float,
    "flag drawn": str,
    "facility_low facility_high rest_correlation rest_low rest_high": float,
    "facility_strong facility_weak": float,
    "blank retried": int,
    "facility_before facility_after": float,
    "text": str,
}
_OPTION_COLUMNS = {
    "quiz": str,
    "number": int,
    "question option": str,
    "right": bool,
    "count": int,
    "share strong weak": float,
}
_QUIZ_COLUMNS = {
    "quiz": str,
    "questions attempts": int,
    "mean alpha": float,
    "flagged retried": int,
    "mean_before mean_after": float,
}


@dataclass(frozen=True)
class Review:
    """A quiz with the figures of its slots, and then of the questions that they drew."""

    quiz: Quiz
    figures: list[Figures]
    wrong_keys: dict[Question, Doubt]
    doubts: int  # the tests that `wrong_keys` were picked from
    pairs: list[together.Pair]
    smallest: int

    def is_shown(self, figures: Figures) -> bool:
        return figures.n >= self.smallest

    def flag(self, figures: Figures) -> str | None:
        """The question's flag. A random slot is no question, so it gets none."""
        if figures.question.draws or not self.is_shown(figures):
            return None
        return "check_key" if figures.question in self.wrong_keys else figures.lesser_flag

    def badness(self, figures: Figures) -> tuple[int, float]:
        """A key that sorts the worst question first."""
        flag, size = self.flag(figures), figures.rest_correlation
        return FLAGS.index(flag) if flag else len(FLAGS), 1 if size is None else size


@once
def reviews(cohort: Cohort, attempt: str) -> list[Review]:
    records, members = cohort.records, cohort.members.copy()
    # Answers are not set against use, so those of namesakes count under the records that hold them.
    for students, stand_ins in records.twins:
        members[stand_ins] = cohort.members[students].all()
    found = quizzes(records, members, answered_quizzes(records), attempt)
    return [_review(quiz, cohort.min_group) for quiz in with_other_quizzes(found, records.size)]


def _review(quiz: Quiz, smallest: int) -> Review:
    figures = [Figures(quiz, question) for question in (*quiz.slots, *quiz.drawn)]
    tested = [one for one in figures if one.n >= smallest and not one.question.draws]
    doubts = sum(len(one.doubts) for one in tested)
    wrong_keys = {}
    for one in tested:
        if sure := [doubt for doubt in one.doubts if doubt.p_value * doubts <= _RISK]:
            # The option that strong students prefer tells the teacher more than that they do badly.
            best = min(sure, key=lambda doubt: (doubt.option is None, doubt.p_value))
            wrong_keys[one.question] = Doubt(best.option, min(doubt.p_value for doubt in sure))
    sound = [one.question for one in tested if one.question not in wrong_keys]
    pairs = together.pairs(quiz, sound, max(smallest, defaults.MIN_GROUP), _RISK)
    return Review(quiz, figures, wrong_keys, doubts, pairs, smallest)


def surest_pairs(found: list[Review]) -> list[tuple[Review, together.Pair]]:
    pairs = ((review, pair) for review in found for pair in review.pairs)
    return sorted(pairs, key=lambda both: both[1].risk)


def title(question: Question) -> str:
    if question.draws:
        return ngettext("One of {count} question", "One of {count} questions", question.draws)
    name = question.name or _("Question {number}", number=question.number or "")
    return name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH - 1].rstrip() + "…"


def _place(figures: Figures) -> dict[str, Any]:
    question = figures.question
    return {"quiz": figures.quiz.name, "number": question.number, "question": title(question)}


def question_row(review: Review, figures: Figures) -> dict[str, Any]:
    question, smallest = figures.question, review.smallest
    drawn = "slot" if question.draws else "question" if question.number is None else None
    row = _place(figures) | {"attempts": figures.n, "drawn": drawn}
    row["text"] = question.about.get("text")
    if not review.is_shown(figures):
        return row
    retried = figures.marked & ~np.isnan(question.again)
    before = figures.facility_of(retried, smallest)
    low, high = figures.rest_interval or (None, None)
    return row | {
        "facility": figures.facility,
        "discrimination": figures.discrimination,
        "flag": review.flag(figures),
        "facility_low": figures.facility_interval[0],
        "facility_high": figures.facility_interval[1],
        "rest_correlation": figures.rest_correlation,
        "rest_low": low,
        "rest_high": high,
        "facility_strong": figures.facility_of(figures.thirds[0], smallest),
        "facility_weak": figures.facility_of(figures.thirds[2], smallest),
        "blank": int((question.codes == BLANK).sum()),
        "retried": int(retried.sum()),
        "facility_before": before,
        "facility_after": None if before is None else float(question.again[retried].mean()),
    }


def option_rows(review: Review, figures: Figures) -> Iterator[dict[str, Any]]:
    """What was chosen or typed. A last row without `option` has all responses that are not kept."""
    question, (strong, _middle, weak) = figures.question, figures.thirds
    if not (question.options and question.given.sum() >= review.smallest):
        return

    def share(chosen: Mask, group: Mask) -> float | None:
        size = np.count_nonzero(group)
        return np.count_nonzero(chosen & group) / size if size >= review.smallest else None

    is_keyed = figures.n > 0
    listed: list[tuple[str | None, bool | None, Mask]] = [
        (option.text, option.is_right if is_keyed else None, option.chosen)
        for option in question.options
    ]
    if (others := question.given & (question.codes == -1)).any():
        listed.append((None, None, others))
    for text, is_right, chosen in listed:
        yield _place(figures) | {
            "option": text,
            "right": is_right,
            "count": np.count_nonzero(chosen),
            "share": share(chosen, question.given),
            "strong": share(chosen, strong),
            "weak": share(chosen, weak),
        }


def quiz_row(review: Review) -> dict[str, Any]:
    quiz = review.quiz
    row = {"quiz": quiz.name, "questions": len(quiz.slots), "attempts": len(quiz.people)}
    if len(quiz.people) < review.smallest:
        return row
    retried = ~np.isnan(quiz.next_score + quiz.score)
    is_told = retried.sum() >= review.smallest
    return row | {
        "mean": None if np.isnan(quiz.score).all() else float(np.nanmean(quiz.score)),
        "alpha": reliability(quiz),
        "flagged": sum(review.flag(figures) is not None for figures in review.figures),
        "retried": int(retried.sum()),
        "mean_before": float(quiz.score[retried].mean()) if is_told else None,
        "mean_after": float(quiz.next_score[retried].mean()) if is_told else None,
    }


def question_table(found: list[Review]) -> pl.DataFrame:
    return table((question_row(r, one) for r in found for one in r.figures), QUESTION_COLUMNS)


def option_table(found: list[Review]) -> pl.DataFrame:
    rows = (row for r in found for one in r.figures for row in option_rows(r, one))
    return table(rows, _OPTION_COLUMNS)


def quiz_table(found: list[Review]) -> pl.DataFrame:
    return table(map(quiz_row, found), _QUIZ_COLUMNS)
