"""Questions from Moodle's summaries of them, which downloads, backups and the database share.

A choice question reads "text: option; option", in each student's own order. A response with
several options reads "option; option". Any of these texts may hold ": " or "; " itself.
"""

import os.path
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import polars as pl

from coursemine.course.schema import OPTION_BREAK, QUESTIONS
from coursemine.sources.assembly.answers import digest

# So many of a question's summaries are enough to tell its options apart.
SAMPLES = 16
_BETWEEN = "; "
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# Two options of four are neighbours in six shuffles once in 4,000 times.
_ENOUGH_ORDERS = 6
# Moodle writes the words of a true/false question in the language of each student.
_TRUE_FALSE = [
    pair.split("/")
    for pair in [
        "True/False",
        "Wahr/Falsch",
        "Verdadero/Falso",
        "Vrai/Faux",
        "Verdadeiro/Falso",
        "Vero/Falso",
        "Vertader/Fals",
        "Sant/Falskt",
        "Prawda/Fałsz",
        "Верно/Неверно",
        "Doğru/Yanlış",
        "Σωστό/Λάθος",
        "对/错",
    ]
] + [["Waar", "Niet waar"], ["Waar", "Onwaar"]]
_TRUTH = {word: side for pair in _TRUE_FALSE for side, word in enumerate(pair)}
_COLUMNS = {name: QUESTIONS[name] for name in ("question", "text", "options", "key", "multiple")}


@dataclass
class _Question:
    text: str | None
    options: list[str] | None = None
    multiple: bool | None = None
    # The options in a response or right answer, where that is not just its text.
    meanings: dict[str, list[str]] = field(default_factory=dict)

    def meaning(self, text: str) -> list[str]:
        return self.meanings.get(text, [text])


def identity(summary: str, right: str | None) -> str:
    """An id that is the same in whatever order the options came."""
    if not re.search(r"[;/]\s", summary):
        return digest(_plain(summary))
    # The right answer tells "3 minus 5" from "5 minus 3".
    words = (sorted(re.findall(r"\w+|[^\s;:]", text)) for text in (summary, right or ""))
    return digest(repr(list(words)))


def described(asked: pl.DataFrame, answers: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The questions, and the answers with each `response` in one form.

    `asked` has rows of `question`, `summary` and `right`; `answers` has `question` and `response`.
    """
    given = answers.group_by("question").agg(pl.col("response").drop_nulls().unique())
    samples = asked.group_by("question").agg(
        pl.col("summary", "right").drop_nulls().unique().sort().head(SAMPLES)
    )
    rows, meanings = [], []
    for name, summaries, rights, responses in samples.join(given, on="question").iter_rows():
        spelled = _spellings(summaries, rights, responses)
        question = _question(summaries, set(spelled.values()))
        keys = [question.meaning(spelled[right]) for right in rights]
        # A calculated question has another key for each student.
        key = keys[0] if keys and keys.count(keys[0]) == len(keys) else None
        rows.append((name, question.text, question.options, key, question.multiple))
        meanings += [
            (name, text, OPTION_BREAK.join(question.meaning(spelled[text]))) for text in responses
        ]
    forms = pl.DataFrame(
        meanings, dict.fromkeys(("question", "response", "form"), pl.String), orient="row"
    )
    answers = answers.join(forms, on=["question", "response"], how="left", maintain_order="left")
    questions = pl.DataFrame(rows, _COLUMNS, orient="row").sort("question")
    return questions, answers.with_columns(response="form").drop("form")


def _plain(text: str) -> str:
    return " ".join(text.split()).replace(" ; ", _BETWEEN)


def _spellings(summaries: list[str], rights: list[str], responses: list[str]) -> dict[str, str]:
    """Each text as the teacher wrote it. A spreadsheet makes TRUE of True, and 0.5 of 0.50."""
    listed = re.split(r"[:;] ", _plain(summaries[0]))[1:] if summaries else []
    own = [*listed, *map(_plain, rights)]
    numbers = {float(text): text for text in reversed(own) if _NUMBER.fullmatch(text)}

    def spelled(text: str) -> str:
        if text in listed:
            return text
        if _NUMBER.fullmatch(text):
            return numbers.get(float(text), text)
        return text.capitalize() if text.capitalize() in _TRUTH else text

    return {text: spelled(_plain(text)) for text in (*rights, *responses)}


def _question(summaries: list[str], said: set[str]) -> _Question:
    text = _plain(summaries[0]) if summaries else None
    for end in _ends_of_text(summaries):
        orders = [_plain(summary[end + 2 :]).split(_BETWEEN) for summary in summaries]
        pieces = {piece for one in said for piece in one.split(_BETWEEN)}
        is_list = len(orders[0]) > 1 and all(sorted(o) == sorted(orders[0]) for o in orders)
        if is_list and pieces <= set(orders[0]):
            return _choice(_plain(summaries[0][:end]), orders, said)
    if said and said <= _TRUTH.keys():
        pair = max(_TRUE_FALSE, key=lambda pair: len(said.intersection(pair)))
        return _Question(text, pair, False, {word: [pair[_TRUTH[word]]] for word in said})
    return _Question(text)


def _ends_of_text(summaries: list[str]) -> list[int]:
    """Where the question's text may end, the likeliest first: a paragraph ends in white space."""
    shared = os.path.commonprefix(summaries)  # noqa: RUF071 (these are texts, not paths)
    colons = [found.start() for found in re.finditer(": ", shared)]
    return sorted(colons, key=lambda at: (not shared[at - 1 : at].isspace(), -at))


def _choice(text: str, orders: list[list[str]], said: set[str]) -> _Question:
    """A choice question. It takes one option if no two responses overlap in its list."""
    responses = sorted((one.split(_BETWEEN) for one in said), key=lambda r: (-len(r), r))
    rests = [_without(order, responses) for order in orders]
    inside = _within_options(orders, responses)
    if all(rest is not None for rest in rests):
        unchosen = _joined(rests[0] or [], inside)
        return _Question(text, sorted(said.union(filter(None, unchosen))), False)
    meanings = {one: sorted(set(_joined(one.split(_BETWEEN), inside))) for one in said}
    return _Question(text, sorted(set(_joined(orders[0], inside))), True, meanings)


def _without(order: list[str], responses: list[list[str]]) -> list[str] | None:
    """The list with each response's stretch emptied. None if one has no stretch of its own."""
    rest = list(order)
    for pieces in responses:
        size = len(pieces)
        at = next((at for at in range(len(rest)) if rest[at : at + size] == pieces), None)
        if at is None:
            return None
        rest[at : at + size] = [""] * size
    return rest


def _within_options(orders: list[list[str]], responses: list[list[str]]) -> set[tuple[str, str]]:
    """The neighbouring pieces that never come apart, and so are one option."""
    lists = [*orders, *responses]
    alone = Counter(piece for pieces in lists for piece in pieces)
    together = Counter(pair for pieces in lists for pair in pairwise(pieces))
    chosen = {pair for pieces in responses for pair in pairwise(pieces)}
    return {
        (first, second)
        for (first, second), count in together.items()
        if count in (alone[first], alone[second])
        and (
            len(orders) >= _ENOUGH_ORDERS
            or ((first, second) in chosen and count == alone[first] == alone[second])
        )
    }


def _joined(pieces: Sequence[str], inside: set[tuple[str, str]]) -> list[str]:
    options = list(pieces[:1])
    for pair in pairwise(pieces):
        options[-1:] = (
            [options[-1] + _BETWEEN + pair[1]] if pair in inside else [options[-1], pair[1]]
        )
    return options
