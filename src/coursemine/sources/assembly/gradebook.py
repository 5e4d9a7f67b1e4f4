"""Marks in a table with a row for each student and a column for each graded item."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from coursemine.course.build import build
from coursemine.course.model import CourseData
from coursemine.errors import InputError
from coursemine.language import Note, _
from coursemine.sources.assembly.tally import Tally, used
from coursemine.sources.cells.names import as_ids, on_distinct, tidied, tidy
from coursemine.sources.cells.numbers import Numbers, read_numbers
from coursemine.sources.documents.table import ROW, Table
from coursemine.sources.options import ReadOptions

_PASSED = (
    "pass|passed|distinction|merit|complete|bestanden|aprobad[oa]|apt[oa]|aprovad[oa]|admise?"
    "|réussie?|validée?|geslaagd|voldoende|superato|godkänd|zaliczon[ey]"
)
_FAILED = (
    "fail|failed|not passed|incomplete|nicht bestanden|durchgefallen|suspens[oa]|no apt[oa]"
    "|reprovad[oa]|reprobad[oa]|ajournée?|échec|gezakt|onvoldoende|non superato|underkänd"
)
MAXIMUM_ROW = r"(?i)^(max(imum|\.)?( points| marks?| score| punkte)?|out of|points possible):?$"
SUMMARY_ROW = (
    r"(?i)^((class|overall|grand|course) )?(average|avg|mean|median|totals?|sum|count|min(imum)?"
    r"|std\.? ?dev|standard deviation|sd|durchschnitt|mittelwert|summe|gesamt|media|promedio"
    rf"|moyenne|média)( marks?| scores?)?:?$|{MAXIMUM_ROW}"
)
_FOOTNOTE = r"^\*|: |\s.*\s.*\d|\d.*\s.*\s|(\S+\s+){6}"
_LETTER = r"^[A-Fa-f][+*−-]?$"
NO_MARK = r"(?i)^(ex|exempt|excused|absent|abs|in progress|needs (grading|marking).*)$"


@dataclass(frozen=True)
class Graded:
    """A column of marks. The other fields are those of `schema.ITEMS`."""

    column: str
    name: str
    kind: str = "manual"
    maximum: float | None = None
    lms_id: str | None = None
    display: str | None = None
    # Any word in the column is a step of a scale.
    is_scale: bool = False


def read_gradebook(
    table: Table,
    rows: pl.DataFrame,
    graded: Sequence[Graded],
    options: ReadOptions,
    *,
    kind: str,
    people: pl.DataFrame,
    notes: Sequence[Note] = (),
    **more: Any,
) -> CourseData:
    """`rows` have a `reason` if they are no student's; `people` has a row for each of the rest."""
    tally = Tally(table.file, kind, rows.select(ROW, "reason"))
    students = used(rows)
    if students.is_empty():
        problem = _("This table lists no student. Download it again with wider filters.")
        raise InputError(problem, file=table.file)
    items, marks, notes = [], [], [*notes, *tally.notes()]
    for item in graded:
        numbers = read_numbers(students[item.column], options, file=table.file)
        found, left = marks_in(numbers, is_scale=item.is_scale)
        notes += left.notes(file=table.file, column=tidy(item.name), rows=students[ROW])
        marks.append(found.with_columns(person=students[ROW], item=pl.lit(item.column)))
        maximum = item.maximum or numbers.maximum
        items.append(asdict(item) | {"name": tidy(item.name), "maximum": maximum})
    if graded:
        more["items"] = pl.DataFrame(items, infer_schema_length=None).rename({"column": "item"})
        more["marks"] = pl.concat(marks).filter(
            pl.col("value").is_not_null() | pl.col("label").is_not_null()
        )
    people = people.with_columns(person=students[ROW], row=students[ROW])
    return build(
        options.pseudonyms,
        people=people if "role" in people else people.with_columns(role=pl.lit("student")),
        files=(tally.account(),),
        notes=tuple(notes),
        **more,
    )


def is_summary(names: Sequence[str | None]) -> pl.Expr:
    """Whether a row holds averages, maxima or a footnote. `names` are the identity columns."""
    named = pl.col([name for name in names if name] or ["0"])
    says_so = pl.any_horizontal(named.str.contains(SUMMARY_ROW) & (named != "Max"))
    is_labelled = says_so & (pl.sum_horizontal(named.is_not_null()) == 1)
    cells = pl.col(r"^\d+$")
    is_alone = pl.sum_horizontal(cells.is_not_null()) == 1
    is_footnote = is_alone & pl.any_horizontal(cells.str.contains(_FOOTNOTE))
    return (is_labelled | is_footnote).fill_null(False)


def marks_in(numbers: Numbers, *, is_scale: bool = False) -> tuple[pl.DataFrame, Numbers]:
    """Each cell's `value`, `label` and `passed`, and the words that are no mark.

    Words are marks only in a column without numbers: among numbers, `F` has no place in a mean.
    """
    words = numbers.words
    is_label = pl.repeat(False, len(words), eager=True)
    if not numbers.values.count():
        is_label = ~words.str.contains(NO_MARK) if is_scale else is_worded_mark(words)
    is_label = is_label.fill_null(False)
    labels = words.set(~is_label, None)
    marks = pl.DataFrame({"value": numbers.values, "label": labels, "passed": verdicts(labels)})
    return marks, Numbers(numbers.values, words.set(is_label, None))


def is_worded_mark(words: pl.Series) -> pl.Series:
    return verdicts(words).is_not_null() | words.str.contains(_LETTER)


def verdicts(words: pl.Series) -> pl.Series:
    """True for a word that says passed, false for one that says failed."""
    passed = words.str.contains(f"(?i)^({_PASSED})$")
    return passed.set(~passed & ~words.str.contains(f"(?i)^({_FAILED})$"), None)


def aliases(
    table: Table, rows: pl.DataFrame, **columns: str | Sequence[str | None] | None
) -> pl.DataFrame:
    """A column for each kind of alias, from the columns named for it that exist."""
    found = {"person": rows[ROW]}
    for kind, given in columns.items():
        parts = list(filter(None, [given] if isinstance(given, str) else given or ()))
        if parts:
            joined = rows.select(pl.concat_str(parts, separator=" ", ignore_nulls=True))
            found[kind] = on_distinct(
                joined.to_series(), lambda c: as_ids(tidied(c), file=table.file)
            )
    return pl.DataFrame(found)
