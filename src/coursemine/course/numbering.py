"""The headers by which a table numbers the questions of a quiz."""

import re

FEWEST_QUESTIONS = 3
_QUESTION = re.compile(
    r"(?i)(?:q|qn|question|[ií]tem|frage|aufgabe|pregunta|quest[aã]o|domanda|vraag)"
    r"[\s._#-]*(\d{1,4})(?:\s*[(/:].*)?"
)


def question_number(header: str) -> int | None:
    """The number in a header such as Q3, Item.3 or Frage 3 (2 points)."""
    found = _QUESTION.fullmatch(header.strip())
    return int(found[1]) if found else None
