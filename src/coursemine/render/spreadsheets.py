"""Tables as CSV and as workbooks, in which text can never turn into a formula.

A frame is written for programs, with its keys and every digit. An exhibit is written for people,
with the headings, words and rounding that its page has.
"""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import polars as pl
import polars.selectors as cs

from coursemine.errors import LimitError
from coursemine.language import _
from coursemine.render import formats
from coursemine.render.document import Exhibit, Report, Table

_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
_NOT_IN_SHEET_NAMES = re.compile(r"[\[\]:*?/\\'\x00-\x1f]")
_MOST_SHEET_ROWS = 1_048_000
_NUMBER = re.compile(r"([+-]?)\d+(?:\.(\d+))?\s?(%?)")


@dataclass(frozen=True)
class Sheet:
    name: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Any]]
    above: Sequence[str] = ()  # lines of text over the table

    @classmethod
    def of(cls, name: str, frame: pl.DataFrame, above: Sequence[str] = ()) -> "Sheet":
        _refuse_too_long(frame.height)
        flat = _flat(frame)
        return cls(name, flat.columns, flat.rows(), above)


@dataclass(frozen=True)
class _Figure:
    """A number as a page shows it."""

    value: float
    digits: int
    is_share: bool
    is_signed: bool

    @property
    def pattern(self) -> str:
        """Its number format in a workbook."""
        digits = f"{0:.{self.digits}f}" + "%" * self.is_share
        return f"+{digits};-{digits};{digits}" if self.is_signed else digits

    def __str__(self) -> str:
        """Its text in a CSV, without what a spreadsheet would misread: grouping, + and −."""
        digits = f"{self.value * 100 if self.is_share else self.value:.{self.digits}f}"
        return digits.replace(".", formats.decimal_mark()) + "%" * self.is_share


def csv_text(rows: pl.DataFrame) -> str:
    """The rows as CSV, with an apostrophe before text that could pass for a formula.

    A spreadsheet reads a cell that starts with an apostrophe as text.
    """
    flat = _flat(rows).with_columns(cs.string().str.replace(_FORMULA_START, "'${1}"))
    flat.columns = [re.sub(_FORMULA_START, r"'\1", name) for name in flat.columns]
    return flat.write_csv(datetime_format="%Y-%m-%dT%H:%M:%S")


def exhibits_csv(exhibits: Sequence[Exhibit], about: Sequence[str]) -> str:
    """The exhibits' tables, one under the other, and then the lines `about` them.

    Where the decimal mark is a comma, spreadsheets expect semicolons between the cells.
    """
    tables = [(one.title, one.table) for one in exhibits if one.table and one.table.keys]
    if len(tables) == 1 and tables[0][1].raw:
        return csv_text(tables[0][1].rows)
    lines: list[Sequence[object]] = []
    for title, table in tables:
        lines += [[title]] if len(tables) > 1 else []
        lines += [table.headings, *_cells(table), []]
    lines += [[line] for line in about]
    text = io.StringIO()
    delimiter = ";" if formats.decimal_mark() == "," else ","
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        [re.sub(_FORMULA_START, r"'\1", cell) if isinstance(cell, str) else cell for cell in line]
        for line in lines
    )
    return text.getvalue()


def exhibits_workbook(exhibits: Sequence[Exhibit], about: Sequence[str]) -> bytes:
    """A sheet for each table, under its sentence and the lines `about` it."""
    said = [line for one in exhibits for line in (one.title, one.sentence) if line]
    return workbook(_sheets(exhibits, about) or [Sheet("", [], [], [*about, *said])])


def report_workbook(report: Report) -> bytes:
    found = [(one.title, one.sentence, one.action) for one in report.exhibits if one.evidence]
    first, about = report.sections[0], [report.title, report.subtitle]
    notes = [note for section in report.sections for note in section.notes]
    above = list(filter(None, [*about, report.headline, report.counted, *notes, first.lead]))
    findings = Sheet(first.title, [_("Finding"), _("In counts"), _("What to try")], found, above)
    return workbook([findings, *_sheets([e for e in report.exhibits if not e.evidence], about)])


def _sheets(exhibits: Sequence[Exhibit], about: Sequence[str]) -> list[Sheet]:
    sheets = []
    for exhibit in exhibits:
        if (table := exhibit.table) and table.keys:
            above = list(filter(None, [exhibit.title, *about, exhibit.sentence, exhibit.action]))
            sheets.append(
                Sheet.of(exhibit.title, table.rows, above)
                if table.raw
                else Sheet(exhibit.title, table.headings, _cells(table), above)
            )
    return sheets


def _cells(table: Table) -> list[list[str | _Figure]]:
    numeric = table.numeric
    return [
        [_figure(cell) if is_number else cell for cell, is_number in zip(row, numeric, strict=True)]
        for row in table.cells()
    ]


def _figure(cell: str) -> str | _Figure:
    """The number in a cell, unless it is in words, as "about 60" and "<1%" are."""
    if not (found := _NUMBER.fullmatch(formats.unformatted(cell))):
        return cell
    value, is_share = float(found[0].rstrip("%").strip()), bool(found[3])
    return _Figure(
        value / 100 if is_share else value, len(found[2] or ""), is_share, found[1] == "+"
    )


def workbook(sheets: Iterable[Sheet]) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    options = {
        "in_memory": True,
        "default_date_format": "yyyy-mm-dd hh:mm",
        "remove_timezone": True,
        "nan_inf_to_errors": True,
    }
    with xlsxwriter.Workbook(content, options) as book:
        bold = book.add_format({"bold": True})
        style = cache(lambda pattern: book.add_format({"num_format": pattern}))

        def write_figure(page: Any, row: int, column: int, cell: _Figure, *_style: Any) -> Any:
            return page.write_number(row, column, cell.value, style(cell.pattern))

        taken: set[str] = set()
        for sheet in sheets:
            _refuse_too_long(len(sheet.rows))
            page = book.add_worksheet(_sheet_name(sheet.name, taken))
            page.add_write_handler(str, type(page).write_string)
            page.add_write_handler(_Figure, write_figure)
            page.write_column(0, 0, sheet.above)
            top = len(sheet.above) + bool(sheet.above)
            page.write_row(top, 0, sheet.headings, bold)
            for number, row in enumerate(sheet.rows, start=top + 1):
                page.write_row(number, 0, row)
            for number, cell in enumerate(sheet.rows[0] if sheet.rows else ()):
                page.set_column(number, number, 32 if isinstance(cell, str) else 18)
    return content.getvalue()


def _flat(rows: pl.DataFrame) -> pl.DataFrame:
    lists = cs.list().cast(pl.List(pl.String)).list.join(", ")
    flat = rows.with_columns(lists, (cs.categorical() | cs.enum()).cast(pl.String))
    return flat.unnest(cs.struct(), separator=" ")


def _refuse_too_long(rows: int) -> None:
    if rows > _MOST_SHEET_ROWS:
        raise LimitError(_("{rows} rows do not fit in a workbook. Save them as CSV.", rows=rows))


def _sheet_name(title: str, taken: set[str]) -> str:
    """A sheet's name as Excel allows it: at most 31 characters, and not yet taken."""
    name = stem = _NOT_IN_SHEET_NAMES.sub("", title).strip()[:27] or "Sheet"
    number = 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem} {number}"
    taken.add(name.casefold())
    return name
