"""Inside the quizzes: which questions work, and which mistakes are made together."""

from typing import Any

import polars as pl

from coursemine.analyses.analysis import Analysis, Answer, Chosen, Part, Population, table
from coursemine.analyses.questions import sentences
from coursemine.analyses.questions.figures import Figures
from coursemine.analyses.questions.findings import findings, is_a_quiz
from coursemine.analyses.questions.review import (
    Review,
    option_table,
    question_row,
    question_table,
    quiz_table,
    reviews,
    surest_pairs,
    title,
)
from coursemine.analyses.questions.together import FEWEST_SLOTS
from coursemine.cohort.answer_items import answer_item, no_answers
from coursemine.cohort.answers import answered_quizzes
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.names import Catalogue, unknown
from coursemine.defaults import MIN_GROUP
from coursemine.language import _, later
from coursemine.parameters import Parameter
from coursemine.privacy.counts import masked_columns
from coursemine.render import formats
from coursemine.render.document import Exhibit, Table

_QUIZ = Parameter("quiz", label=later("Quiz"), help="Only this quiz.", example="NAME")
_ATTEMPT = Parameter(
    "attempt",
    label=later("Which attempt"),
    help="Which of each student's finished attempts counts.",
    default="first",
    choices={"first": later("The first"), "last": later("The last"), "best": later("The best")},
)
_MOST_CHARTS, _MOST_IN_TEXT = 100, 5
_TOGETHER = {
    "quiz": str,
    "numbers": list[int],
    "sentence": str,
    "questions options items": list[str],
    "n antecedent_count consequent_count count": int,
    "expected confidence cosine lift p_value p_adjusted": float,
    "verdict": str,
}


def together_table(cohort: Cohort, found: list[Review]) -> pl.DataFrame:
    rows = []
    for review, pair in surest_pairs(found):
        mistakes, questions = (pair.first, pair.second), (pair.first.question, pair.second.question)
        items = (answer_item(cohort.records, review.quiz, one, "wrong") for one in questions)
        told = {
            "quiz": review.quiz.name,
            "numbers": [question.number for question in questions],
            "sentence": sentences.shared_mistake(review, pair),
            "questions": list(map(title, questions)),
            "options": [mistake.option.text for mistake in mistakes if mistake.option],
            "items": [item.text for item in items],
            "expected": pair.expected,
            "p_value": pair.p_value,
            "p_adjusted": pair.risk,
        }
        rows.append(pair.rule | told)
    return table(rows, _TOGETHER)


def _answer(asked: Cohort, quiz: str | None = None, attempt: str = _ATTEMPT.default) -> Answer:
    if attempt not in _ATTEMPT.choices:
        raise unknown(attempt, list(_ATTEMPT.choices))
    cohort = asked.enrolled
    found = reviews(cohort, attempt)
    if quiz:
        known = Catalogue(answered_quizzes(cohort.records))
        chosen = known.matching(quiz) or [known.get(quiz)]
        found = [review for review in found if review.quiz.activity in chosen]
    together, located = together_table(cohort, found), sentences.worst_first(found)
    flagged = min(_MOST_IN_TEXT, sum(review.flag(one) is not None for review, one in located))
    beside = {"quizzes": quiz_table(found), "options": option_table(found), "together": together}

    def show() -> list[Exhibit]:
        if not found:
            return [Exhibit("questions", _("Questions"), _why_none(cohort))]
        is_searched = any(len(review.quiz.slots) >= FEWEST_SLOTS for review, _one in located)
        return [
            sentences.overview(found),
            *(sentences.question_exhibit(*one) for one in located[:flagged]),
            *([sentences.together_exhibit(together)] if is_searched else []),
            *sentences.quiz_exhibits(found),
        ]

    def survey() -> list[Exhibit]:
        charts = [sentences.question_exhibit(*one) for one in located[flagged:_MOST_CHARTS]]
        cut = _(
            "These are the {count} worst questions. Choose a quiz to see all of its own.",
            count=_MOST_CHARTS,
        )
        return charts + [Exhibit("more", "", cut)] * (len(located) > _MOST_CHARTS)

    return Answer(
        question_table(found),
        show,
        {"quiz": quiz, "attempt": attempt},
        beside,
        list(sentences.notes(found)) if found else [_why_none(cohort)],
        survey=survey,
        population=Population.of(cohort),
    )


def _why_none(cohort: Cohort) -> str:
    if answered_quizzes(cohort.records):
        return _("None of these students has finished a quiz whose answers are known.")
    return no_answers()


def _in_report(cohort: Cohort, _chosen: Chosen) -> Part:
    found = [review for review in reviews(cohort.enrolled, "first") if is_a_quiz(review.quiz)]
    if not (located := sentences.worst_first(found)):
        return Part()
    keys = [(review, one) for review, one in located if one.question in review.wrong_keys]
    together = together_table(cohort, found)
    return Part(
        [
            sentences.overview(found),
            *(sentences.question_exhibit(*one) for one in keys),
            *([sentences.together_exhibit(together)] if together.height else []),
        ]
    )


def _masked(cohort: Cohort) -> Answer:
    """The answer for readers who do not teach the course: rounded, and never of a few students."""
    found = [review for review in reviews(cohort, "first") if not review.quiz.is_table]
    # In course order, since a place in a ranking would narrow down a hidden figure.
    located = [(review, one) for review in found for one in review.figures]
    columns = {"quiz": str, "number": int, "question": str, "at_least": int}
    rows = table(
        (_masked_row(*one) for one in located if one[1].n >= 2 * MIN_GROUP),
        columns | {"facility discrimination": float, "flag": str},
    )
    sentence = _(
        "Figures are rounded, and left out where fewer than "
        "{count} students got a question right, or fewer than {count} got it wrong.",
        count=MIN_GROUP,
    )
    if rows.is_empty():
        sentence = _("No question has marks for {count} or more students.", count=2 * MIN_GROUP)
    headings = sentences.headings() | masked_columns()
    headings["discrimination"] = _("Discrimination"), lambda value: formats.number(value, 1)
    shown = Table(rows, headings) if rows.height else None
    exhibit = Exhibit("questions", _("Questions"), sentence, shown, terms=["discrimination"])
    return Answer(rows, lambda: [exhibit])


def _masked_row(review: Review, figures: Figures) -> dict[str, Any]:
    row = question_row(review, figures)
    row["at_least"] = figures.n // MIN_GROUP * MIN_GROUP
    right = int((figures.question.right == 1).sum())
    if min(right, figures.n - right) < MIN_GROUP:
        return row | dict.fromkeys(["facility", "discrimination", "flag"])
    rounded = {key: row[key] and round(row[key], 1) for key in ("facility", "discrimination")}
    return row | rounded


ANALYSIS = Analysis(
    later("Questions"),
    later("Which quiz questions need a look?"),
    "results",
    _answer,
    [_QUIZ, _ATTEMPT],
    masked=_masked,
    section="results",
    in_report=_in_report,
    findings=findings,
)
