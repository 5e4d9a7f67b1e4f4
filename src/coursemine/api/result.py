"""What every analysis returns."""

import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from coursemine.analyses.analysis import Population
from coursemine.atomic import save
from coursemine.errors import SettingError
from coursemine.forking import refuses_forks
from coursemine.language import _
from coursemine.render.document import Exhibit, Table
from coursemine.render.spreadsheets import Sheet, csv_text, workbook
from coursemine.render.terminal import exhibits_text, screen_width

FORMATS = ("table", "csv", "json", "xlsx", "parquet")
TABLE_ROWS = 60


@refuses_forks
@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The result of an analysis.

    `rows` is the answer. Further tables are in `beside`, and are attributes too.
    """

    rows: pl.DataFrame
    population: Population
    settings: Mapping[str, Any] = field(default_factory=dict)
    beside: Mapping[str, Any] = field(default_factory=dict)
    complete: bool = True
    notes: Sequence[str] = ()
    show: Callable[[], Sequence[Exhibit]] | None = None
    # Charts that survey a long list. They are left out where no chart can be shown.
    survey: Callable[[], Sequence[Exhibit]] = list
    opening: Callable[[], Sequence[str | None]] = list

    @cached_property
    def exhibits(self) -> Sequence[Exhibit]:
        """The result in sentences, charts and readable tables."""
        return self.show() if self.show else [Exhibit("rows", "", "", Table(self.rows, raw=True))]

    @property
    def about(self) -> list[str]:
        """The course, the students and the period, as lines of a download."""
        return list(filter(None, [self.settings.get("course"), self.population.description]))

    def __getattr__(self, name: str) -> Any:
        if name in self.__dict__.get("beside", ()):
            return self.beside[name]
        raise AttributeError(name)

    def to_json(self) -> str:
        whole = {
            "population": asdict(self.population),
            "settings": self.settings,
            "complete": self.complete,
            "notes": list(self.notes),
            "rows": self.rows,
            **self.beside,
        }
        return "{" + ", ".join(f'"{key}": {_json(value)}' for key, value in whole.items()) + "}\n"

    def to_csv(self) -> str:
        return csv_text(self.rows)

    def to_xlsx(self) -> bytes:
        tables = {"rows": self.rows, **self.beside}
        sheets = [Sheet.of(name, t) for name, t in tables.items() if isinstance(t, pl.DataFrame)]
        about = [("population", self.population.description), ("complete", _json(self.complete))]
        about += [(name, _json(value)) for name, value in self.settings.items()]
        about += [("note", note) for note in self.notes]
        return workbook([*sheets, Sheet("about", ["name", "value"], about)])

    def to_text(self, most_rows: int | None = TABLE_ROWS) -> str:
        """The result for a terminal, whose width its tables fit."""
        return self._text(most_rows, screen_width())

    def _text(self, most_rows: int | None = None, width: int | None = None) -> str:
        heading = self.population.description
        return exhibits_text(heading, self._opened(), most_rows, width)

    def _opened(self) -> list[Exhibit]:
        first = [Exhibit("opening", "", text) for text in self.opening() if text]
        return [*first, *self.exhibits]

    def to_bytes(self, format: str) -> bytes:
        if format == "xlsx":
            return self.to_xlsx()
        if format == "parquet":
            self.rows.write_parquet(content := io.BytesIO())
            return content.getvalue()
        if format == "table":
            return self._text().encode()
        return (self.to_csv() if format == "csv" else self.to_json()).encode()

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .csv, .json, .xlsx, .parquet or .txt file."""
        save(path, self.to_bytes(format_of(path)))

    def notes_beyond(self, text: str) -> list[str]:
        """The notes that this text does not already hold."""
        said = " ".join(text.split())
        return [note for note in self.notes if note not in said]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.beside]

    def __repr__(self) -> str:
        text = self.to_text()
        return "\n".join([text, *self.notes_beyond(text)])

    def _repr_html_(self) -> str:
        from coursemine.render.html import result_html

        exhibits = self._opened()
        notes = self.notes_beyond(" ".join(exhibit.sentence for exhibit in exhibits))
        return result_html(self.population.description, [*exhibits, *self.survey()], notes)


def format_of(path: str | PathLike[str]) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".").replace("txt", "table")
    if suffix not in FORMATS:
        raise SettingError(
            _(
                "End the file's name in .csv, .json, .xlsx, .parquet or .txt, or give "
                "{setting.format}."
            )
        )
    return suffix


def _json(value: object) -> str:
    if isinstance(value, pl.DataFrame):
        # Polars writes NaN and infinity as null.
        return value.with_columns(cs.datetime().dt.to_string("iso:strict")).write_json()
    finite = json.loads(json.dumps(value, default=str), parse_constant=lambda _name: None)
    return json.dumps(finite, ensure_ascii=False)
