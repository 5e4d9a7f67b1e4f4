"""A quiz's Statistics download. Teachers keep it beside the others, but it has no student's row."""

import re
from collections import Counter

from coursemine.course.model import CourseData
from coursemine.language import _, later
from coursemine.sources.assembly.tally import NotNeededError
from coursemine.sources.formats.table import ROW, Table
from coursemine.sources.options import ReadOptions

_STATISTICS = later("Moodle quiz statistics")
_REMARK = re.compile(r"[(（]\D+[)）]$")
_PERCENTAGE = re.compile(r"-?[\d.,]+\s?%")
# Above the questions' numbers, in most languages.
_QUESTION_NUMBER = re.compile(r"\w{0,3} ?(#|№|N[º°o]\.?)|#\w")


def read(table: Table, _options: ReadOptions) -> list[CourseData]:
    problem = _(
        "This download says too little about the students. Give the course's log or gradebook."
    )
    # It is several tables of different widths, so only its first rows can be cut into cells.
    rows = table.head.height
    raise NotNeededError(problem, file=table.file, kind=_STATISTICS, rows=rows, goes_on=True)


def recognises(table: Table) -> bool:
    """Whether the table is a quiz's statistics.

    Those have a row of percentages for each question, perhaps below one about the whole quiz.
    """
    if len(table.columns) < 6 or table.head.is_empty():
        return False
    first, *below = table.head.head(2).drop(ROW).fill_null("").rows()
    if sum(bool(_PERCENTAGE.fullmatch(cell)) for cell in first) < 3:
        return False
    if _QUESTION_NUMBER.fullmatch(table.header[0]):
        return first[0] == "1" and first[3].isdigit() and "@" not in "".join(first)
    has_more = any(_PERCENTAGE.fullmatch(cell) for row in below for cell in row)
    # Several figures are "for first attempts", in the same words.
    remarks = Counter(found[0] for header in table.header if (found := _REMARK.search(header)))
    is_repeated = 4 <= max(remarks.values(), default=0) <= len(table.columns) / 2
    return not has_more and is_repeated and "@" not in "".join(first)
