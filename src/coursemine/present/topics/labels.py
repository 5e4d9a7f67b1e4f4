"""The labels of a student table: in words, and as the curves that define them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from coursemine.analysis.fuzzy.steps import label_rows
from coursemine.analysis.fuzzy.students import Students
from coursemine.analysis.fuzzy.variables import Label, Variable, labels_of
from coursemine.language import _, later, ngettext
from coursemine.mining.fuzzy.partition import Partition
from coursemine.present import formats, phrases
from coursemine.present.charts.curves import membership_curves
from coursemine.present.document import Exhibit, Table

_USUAL = {"low": later("low"), "medium": later("medium"), "high": later("high")}
_LEFT_OUT = {
    "constant": later("Left out, being constant among these students: {names}."),
    "values": later("Left out for having more values than --max-values allows: {names}."),
    "few": later("Left out, as they would tell of only a few students: {names}."),
    "part": later("Left out, as a total and its parts go together anyway: {names}."),
}


def label_word(label: Label) -> str:
    is_usual = label.variable.partition and label.word in _USUAL
    return _(_USUAL[label.word]) if is_usual else label.word


def phrase(label: Label) -> str:
    """Completes "students who …"."""
    name = formats.name(label.variable.name)
    if label.variable.partition and label.word in _USUAL:
        return _("are {label} in {name}", label=label_word(label), name=name)
    if label.variable.partition:
        return _("have {name} = {value}", name=name, value=label.word)
    item = label.variable.items[label.place]
    if item.verb == "has":
        return _("have {name}", name=formats.name(item.name))
    return phrases.phrase(item)


def readable(label: Label) -> str:
    """For a table: `Course=C2` as it stands, but a yes or no in words."""
    return phrase(label) if label.variable.column.is_yes_or_no else label.text


def target_name(students: Students) -> str:
    """A yes or no goes by what it is about: Exam, not passed:Exam."""
    column = students.target.column
    return formats.name(column.graded.label if column.graded else column.name)


def together(labels: Sequence[Label]) -> str:
    return formats.listed([phrase(label) for label in labels], len(labels))


def meaning(variable: Variable) -> str:
    """Such as "low up to 7; medium at 11; high from 15"."""
    cores = variable.partition.cores if variable.partition else ()
    parts = []
    for place, (start, end) in enumerate(cores):
        template = _("{label} at {start}") if start == end else _("{label} from {start} to {end}")
        if place in (0, len(cores) - 1):
            template = _("{label} from {start}") if place else _("{label} up to {end}")
        word = label_word(Label(variable, place))
        parts.append(template.format(label=word, start=_exact(start), end=_exact(end)))
    return "; ".join(parts)


def remarks(students: Students) -> list[str]:
    name = formats.name(students.target.name)
    notes = [
        _(_LEFT_OUT[reason], names=formats.names(names, 8))
        for reason, names in students.left_out.items()
    ]
    if students.named:
        notes.append(
            _(
                "No column is called {name}, so it was taken to be the 0/1 columns {columns}. "
                "If that is wrong, give --set.",
                name=name,
                columns=students.named,
            )
        )
    if students.without_target:
        notes.append(
            ngettext(
                "Not counted: {count} student without a value for {name}.",
                "Not counted: {count} students without a value for {name}.",
                students.without_target,
                name=name,
            )
        )
    return notes


def label_exhibits(students: Students, variables: Sequence[Variable]) -> list[Exhibit]:
    """One for each of these columns that holds numbers."""
    rows = label_rows(students)
    return [
        _curves(variable, variable.partition, rows.filter(column=variable.name), number)
        for number, variable in enumerate(variables, 1)
        if variable.partition
    ]


def label_table(rows: pl.DataFrame) -> Table:
    columns = {
        "column": (_("Column"), "text"),
        "label": (_("Label"), "text"),
        "membership": (_("Membership (1/d)"), "number"),
    }
    ends = {"full_from": (_("Fully from"), _exact), "full_to": (_("Fully up to"), _exact)}
    return Table(rows, columns | ends)


def _exact(value: float) -> str:
    digits = next((digits for digits in range(9) if round(value, digits) == value), 9)
    return formats.number(value, digits)


def _curves(variable: Variable, partition: Partition, rows: pl.DataFrame, number: int) -> Exhibit:
    name, words = variable.name, [label_word(label) for label in labels_of([variable])]
    start, end = partition.cores[0][1], partition.cores[-1][0]
    knots = np.unique(
        [*np.ravel(partition.cores), start - (end - start) / 4, end + (end - start) / 4]
    )
    knots = np.unique(np.maximum(knots, 0)) if start >= 0 else knots
    corners = pl.concat(
        pl.DataFrame({"name": word, "x": knots, "y": heights})
        for word, heights in zip(words, partition.memberships(knots), strict=True)
    )
    sentence = _(
        "{name} is fully “{first}” up to {start} and fully “{last}” from {end}. In between, a "
        "student counts partly for each of two neighbouring labels.",
        name=formats.name(name),
        first=words[0],
        last=words[-1],
        start=_exact(start),
        end=_exact(end),
    )
    table = label_table(
        rows.select("full_from", "full_to").insert_column(0, pl.Series("label", words))
    )
    title = _("The labels of {name}", name=formats.name(name))
    return Exhibit(f"labels-{number}", title, sentence, table, membership_curves(corners, name))
