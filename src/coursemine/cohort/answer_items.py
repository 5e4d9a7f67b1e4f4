"""The items `wrong:Quiz/3` and `right:Quiz/3`, from each student's first finished attempt."""

import numpy as np

from coursemine.cohort.answers import Question, Quiz, answered_quizzes, quizzes
from coursemine.cohort.items import Item
from coursemine.cohort.names import (
    Catalogue,
    fold,
    is_quoted,
    matches,
    quote,
    split,
    unknown,
    unquote,
)
from coursemine.cohort.records import Records
from coursemine.errors import SettingError
from coursemine.language import _

ANSWER_VERBS = ("wrong", "right")
_MOST_LISTED = 300


def answer_items(records: Records, verb: str, text: str) -> list[Item]:
    """The items for `Quiz/3`, `Quiz/Name` or `Quiz/*`. With one quiz, the question is enough."""
    catalogue = Catalogue(answered_quizzes(records))
    if not catalogue.entries:
        raise SettingError(no_answers())
    *before, question = split(text, "/")
    name = "/".join(before)
    if not name and question != "*" and len(catalogue.entries) > 1:
        example = f"{verb}:{quote(catalogue.entries[0].label)}/3"
        raise SettingError(_("Name the quiz and its question, as in {example}.", example=example))
    chosen = [] if is_quoted(name) else catalogue.matching(name or "*")
    everyone = np.ones(records.size, dtype=bool)
    found = quizzes(records, everyone, chosen or [catalogue.get(unquote(name))])
    items = [
        answer_item(records, quiz, one, verb) for quiz in found for one in _called(quiz, question)
    ]
    if not items:
        raise unknown(text, [_written(quiz, one) for quiz in found for one in quiz.slots])
    return items


def listed_mistakes(records: Records) -> list[Item]:
    """A `wrong:` item for each question, for a list to pick from."""
    real = [quiz for quiz in answered_quizzes(records) if quiz.kind != "table"]
    found = quizzes(records, records.counted, real)
    questions = [(quiz, one) for quiz in found for one in _called(quiz, "*")]
    return [answer_item(records, *both, "wrong") for both in questions[:_MOST_LISTED]]


def no_answers() -> str:
    return _(
        "These files hold no answers to single questions. A quiz's Grades and Responses "
        "downloads do, and so does a backup."
    )


def answer_item(records: Records, quiz: Quiz, question: Question, verb: str) -> Item:
    """Right means full marks. It is not known for those who were not given the question."""
    values = np.full(records.size, np.nan)
    values[quiz.people] = question.right if verb == "right" else 1 - question.right
    written = _written(quiz, question)
    return Item(
        f"{verb}:{written}",
        records.settle(values),
        verb,
        quiz.name,
        frozenset([f"answer:{written}"]),
        str(question.number) if question.number is not None else question.name or "",
    )


def _written(quiz: Quiz, question: Question) -> str:
    own = question.number if question.number is not None else quote(question.name or "")
    return f"{quote(quiz.name)}/{own}"


def _called(quiz: Quiz, text: str) -> list[Question]:
    if text == "*":
        return [question for question in quiz.questions if not np.isnan(question.credit).all()]
    if numbered := [slot for slot in quiz.slots if str(slot.number) == text]:
        return numbered
    if is_quoted(text):
        return [one for one in quiz.questions if fold(one.name or "") == fold(unquote(text))]
    return [one for one in quiz.questions if one.name and matches(text, one.name)]
