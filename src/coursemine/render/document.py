"""The parts of a result or report. Pages, PDF, workbook and terminal all draw on these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

import polars as pl
import polars.selectors as cs

from coursemine.language import _
from coursemine.render import formats
from coursemine.render.charts.base import Chart
from coursemine.render.words import COLUMNS, TERMS, word

_WRITERS: dict[str, Callable[[Any], str]] = {
    "text": lambda value: ", ".join(map(str, value)) if isinstance(value, list) else str(value),
    "word": word,
    "count": formats.number,
    "number": lambda value: formats.number(value, 2),
    "signed": lambda value: formats.number(value, 2, signed=True),
    "percent": formats.percent,
    "chance": formats.chance,
}
ABOUT = cs.ends_with("_about") & cs.float()
Style = str | Callable[[Any], str]


def about_columns(cells: Mapping[str, Sequence[object]]) -> list[pl.Series]:
    """Columns `KEY_about` with each `formats.About` cell's `within`, as a frame cannot hold it."""
    return [
        pl.Series(f"{key}_about", [getattr(cell, "within", None) for cell in column], pl.Float64)
        for key, column in cells.items()
        if formats.About in set(map(type, column))
    ]


def records(rows: pl.DataFrame) -> list[dict[str, Any]]:
    """The rows, with each rounded figure as `formats.About` again."""
    listed = rows.to_dicts()
    for key in (name.removesuffix("_about") for name in rows.select(ABOUT).columns):
        for row in listed:
            if row[f"{key}_about"] is not None and key in row:
                row[key] = formats.About(row[key], row[f"{key}_about"])
    return listed


@dataclass(frozen=True)
class Table:
    """A table for a reader.

    `columns` gives a heading and a style where the usual ones in `words` do not fit.
    """

    rows: pl.DataFrame
    columns: Mapping[str, tuple[str, Style]] = field(default_factory=dict)
    raw: bool = False  # the columns are the user's own, as from a query
    whole: bool = False  # every row is shown and printed, however many there are
    bars: str | None = None  # a column of shares, each of which is also drawn as a bar

    @property
    def keys(self) -> list[str]:
        """The columns to show. One that the files cannot fill at all is left out."""
        if self.raw:
            return self.rows.columns
        return [column.name for column in self.rows.drop(ABOUT) if column.count()]

    @property
    def headings(self) -> list[str]:
        return [self.heading(key) for key in self.keys]

    def heading(self, key: str) -> str:
        return self._column(key)[0]

    @property
    def numeric(self) -> list[bool]:
        return [self.rows.schema[key].is_numeric() for key in self.keys]

    @property
    def bar_column(self) -> int | None:
        return self.keys.index(self.bars) if self.bars and self.bars in self.keys else None

    def cells(self, most: int | None = None) -> list[list[str]]:
        styles = {key: self._column(key)[1] for key in self.keys}
        writers = {key: _WRITERS[s] if isinstance(s, str) else s for key, s in styles.items()}
        shown = self.rows.slice(0, most)
        return [
            [
                formats.MISSING if row[key] is None else formats.plain(write(row[key]))
                for key, write in writers.items()
            ]
            for row in (shown.to_dicts() if self.raw else records(shown))
        ]

    def cut_note(self, shown: int) -> str:
        return _(
            "The first {shown} of {rows} rows. The workbook (.xlsx) has them all.",
            shown=shown,
            rows=formats.number(self.rows.height),
        )

    def _column(self, key: str) -> tuple[str, Style]:
        if key in self.columns:
            return self.columns[key]
        if key in COLUMNS and not self.raw:
            return _(COLUMNS[key][0]), COLUMNS[key][1]
        return key, "{:.6g}".format if self.rows.schema[key].is_float() else "text"


@dataclass(frozen=True)
class Exhibit:
    """One point of a result: a sentence, with its table and chart. No chart lacks its table."""

    key: str
    title: str
    sentence: str
    table: Table | None = None
    chart: Chart | None = None
    terms: Sequence[str] = ()
    folded: bool = False  # the table is detail, shown on request, and not printed beside a chart
    evidence: str | None = None  # the key of the exhibit that backs this one
    action: str = ""  # of a finding: what to look at or try

    @property
    def is_printed(self) -> bool:
        """Whether paper has its table. The workbook has every one."""
        return bool(self.table and self.table.keys) and not (self.folded and self.chart)

    @property
    def explanations(self) -> list[tuple[str, str]]:
        return [(_(TERMS[term][0]), _(TERMS[term][1])) for term in self.terms]


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    exhibits: Sequence[Exhibit]
    lead: str = ""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    figures: Sequence[tuple[str, str]]  # headline numbers, each with its caption
    sections: Sequence[Section]  # the first has the findings, and shares the first page
    counted: str = ""  # who was counted, in a sentence or two
    headline: str | None = None  # what is so wrong with the files that it must be read first

    @property
    def exhibits(self) -> list[Exhibit]:
        return [exhibit for section in self.sections for exhibit in section.exhibits]

    def explanations(self, exhibit: Exhibit) -> list[tuple[str, str]]:
        """The exhibit's terms, without those that an earlier one explained."""
        earlier = takewhile(lambda other: other is not exhibit, self.exhibits)
        known = {entry for other in earlier for entry in other.explanations}
        return [entry for entry in exhibit.explanations if entry not in known]


@dataclass(frozen=True)
class Captioned(Exhibit):
    """An exhibit with remarks on its chart, which a terminal leaves out along with the chart."""

    without_chart: str = ""


def captioned(exhibit: Exhibit, *remarks: object) -> Exhibit:
    plain = Captioned(**vars(exhibit), without_chart=exhibit.sentence)
    return replace(plain, sentence=formats.sentences(exhibit.sentence, *remarks))
