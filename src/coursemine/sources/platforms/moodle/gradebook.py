"""Grades > Export: the active students, with a column for each graded item and way to show it."""

from datetime import UTC, datetime

import polars as pl

from coursemine.course.build import build
from coursemine.course.model import CourseData, FileAccount
from coursemine.language import Note, later
from coursemine.sources.cells.numbers import is_blank, read_numbers
from coursemine.sources.documents.table import ROW, Table
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.moodle.grade_headers import GradeItem, grade_items
from coursemine.sources.platforms.moodle.identities import (
    email_column,
    groups_column,
    groups_in,
    headed_names,
    identities,
    name_columns,
    profile_columns,
)
from coursemine.sources.platforms.moodle.log_columns import share

NOBODY_NAMED = later("no student is named")

_UNIX_TIME = r"^1\d{9}(\.0+)?$"
_SUSPENDED = ("Suspended", "gesperrt", "Suspendido", "Suspendu", "Suspenso")
# A longer text is a remark, not a step of a scale, and may name someone.
_LONGEST_LABEL = 40


def recognises(table: Table) -> bool:
    if len(table.columns) < 4 or len(name_columns(table)) < 2:
        return False
    items = grade_items(table, table.columns)
    english = any(display in item.columns for item in items for display in ("Real", "Letter"))
    if downloaded := _downloaded_column(table):
        return bool(items) or email_column(table, table.columns) == str(int(downloaded) - 1)
    # Without its last column, only the wording or the shape of the headers gives it away.
    typed = any(item.kind != "manual" for item in items)
    if typed and headed_names(table) and profile_columns(table):
        graded = [column for item in items for column in item.columns.values()]
        if {*graded, *_about_students(table)} >= set(table.columns):
            return True
    return (english and table.has("First name")) or (
        typed and email_column(table, table.columns) == "5"
    )


def read(table: Table, options: ReadOptions) -> list[CourseData]:
    everything, names = table.rows(), name_columns(table)
    items = grade_items(table, table.columns)
    graded = [column for item in items for column in item.columns.values()]
    downloaded = _downloaded_column(table)
    rest = [column for column in table.columns if column not in (*graded, downloaded)]
    # A column beyond the marks is the teacher's own, unless it plainly describes the student.
    moved = _about_students(table)
    before = [
        column
        for column in rest
        if not graded
        or _same_side(column, names[0], graded[0])
        or column in moved
        or share(everything[column], r"^\d{5,}$") > 0.9
    ]
    # A row that a teacher added, such as an average, has neither the stamp nor two names.
    named = pl.all_horizontal(pl.col(names).is_not_null())
    stamped = pl.col(downloaded).str.contains(_UNIX_TIME) if downloaded else pl.lit(False)
    rows = everything.filter(named | (stamped & pl.any_horizontal(pl.col(names).is_not_null())))
    people = identities(table, rows, names, before).with_columns(
        person="row", role=pl.lit("student"), active=_active(table, rows, before)
    )
    marks = _Marks(table, rows, options)
    described = [marks.add(number, item) for number, item in enumerate(items)]
    for column in (column for column in rest if column not in before):
        marks.add_own(len(described), column, described)
    unnamed = (
        {NOBODY_NAMED: everything.height - rows.height} if rows.height < everything.height else {}
    )
    part = build(
        options.pseudonyms,
        people=people,
        **(
            {"items": pl.DataFrame(described), "marks": pl.concat(marks.tables)}
            if described
            else {}
        ),
        groups=groups_in(table, rows),
        has_roster=True,
        as_of=_as_of(rows, downloaded),
        files=(
            FileAccount(
                table.file, later("Moodle gradebook"), everything.height, rows.height, unnamed
            ),
        ),
        notes=tuple(marks.notes),
    )
    return [part]


class _Marks:
    def __init__(self, table: Table, rows: pl.DataFrame, options: ReadOptions) -> None:
        self.table, self.rows, self.options = table, rows, options
        self.tables: list[pl.DataFrame] = []
        self.notes: list[Note] = []

    def add(self, number: int, item: GradeItem) -> dict[str, object]:
        """Take the marks from the item's first column, which is the most exact. Returns its row."""
        (shown, column), *others = item.columns.items()
        display = self._display(shown)
        values = self._take(number, column, item.name, display)
        percent = next((c for shown, c in others if self._display(shown) == "percentage"), None)
        maximum = _maximum(values, self._values(percent)) if percent else None
        return {
            "item": number,
            "name": item.name,
            "kind": item.kind,
            "activity_kind": item.activity_kind,
            "display": display,
            "maximum": 100.0 if display == "percentage" else maximum,
        }

    def add_own(self, number: int, column: str, described: list[dict[str, object]]) -> None:
        """A column that the teacher added by hand counts if it holds marks."""
        name = self.table.header_of(column)
        if name and share(self.rows[column], r"^-$|^\d+([.,]\d+)?$") > 0.5:
            self._take(number, column, name, "points")
            described.append({"item": number, "name": name, "kind": "manual"})

    def _take(self, number: int, column: str, name: str, display: str) -> pl.Series:
        cells = self.rows[column].str.strip_prefix("'")
        numbers = read_numbers(cells, self.options, file=self.table.file)
        words = numbers.words
        if words.count() > numbers.values.count() or display == "letter":
            labels = words.set(words.str.len_chars() > _LONGEST_LABEL, None)
        else:
            labels = words.clear(len(words))
            self.notes += numbers.notes(file=self.table.file, column=name, rows=self.rows[ROW])
        marks = pl.DataFrame({"person": self.rows[ROW], "value": numbers.values, "label": labels})
        marked = pl.any_horizontal(pl.col("value", "label").is_not_null())
        self.tables.append(marks.filter(marked).with_columns(item=number))
        return numbers.values

    def _values(self, column: str) -> pl.Series:
        return read_numbers(self.rows[column], self.options, file=self.table.file).values

    def _display(self, shown: str) -> str:
        """Judged by all columns that have this word, since one item may have no marks at all."""
        columns = [
            c for c in self.table.columns if shown in self.table.header_of(c)[-len(shown) - 1 :]
        ]
        cells = pl.concat(self.rows[column].head(200) for column in columns)
        cells = cells.filter(~is_blank(cells))
        if shown == "Percentage" or share(cells, "%$") > 0.5:
            return "percentage"
        numeric = shown == "Real" or cells.is_empty() or share(cells, r"^-?[\d.,]+$") > 0
        return "points" if numeric and shown != "Letter" else "letter"


def _about_students(table: Table) -> list[str | None]:
    single = email_column(table, table.columns), groups_column(table), table.column(*_SUSPENDED)
    return [*name_columns(table), *profile_columns(table), *single]


def _same_side(column: str, other: str, divide: str) -> bool:
    return (int(column) < int(divide)) == (int(other) < int(divide))


def _maximum(points: pl.Series, percent: pl.Series) -> float | None:
    """The one round maximum that explains every percentage. A total's differs by student."""
    both = pl.DataFrame({"points": points, "percent": percent}).filter(pl.col("percent") > 0)
    both = both.drop_nulls()
    if both.is_empty():
        return None
    best, highest = both.sort("percent").row(-1)
    maximum: float = round(100 * best / highest, 1)
    error = (pl.col("percent") * maximum / 100 - pl.col("points")).abs()
    return maximum if both.select(error.max()).item() <= 0.006 + maximum / 10_000 else None


def _active(table: Table, rows: pl.DataFrame, before: list[str]) -> pl.Expr:
    """`Suspended` follows the columns that name the student, and holds one short word or none."""
    column = table.column(*_SUSPENDED)
    if not column and before and not table.has("First name"):
        cells = rows[before[-1]].drop_nulls()
        follows_email = before[-2:-1] == [email_column(table, before)]
        one_word = cells.n_unique() == 1 and share(cells, r"^\p{L}{1,4}$") == 1
        column = before[-1] if follows_email and one_word and len(cells) < rows.height else None
    return (
        pl.col("row").is_in(rows.drop_nulls(column)[ROW].implode()).not_()
        if column
        else pl.lit(True)
    )


def _downloaded_column(table: Table) -> str | None:
    """One time for all rows, give or take the seconds that the export took."""
    for column in reversed(table.columns):
        cells = table.head[column].drop_nulls()
        if share(cells, _UNIX_TIME) > 0.9 and cells.str.head(7).n_unique() <= 2:
            return column
    return table.column("Last downloaded from this course")


def _as_of(rows: pl.DataFrame, column: str | None) -> datetime | None:
    if not column:
        return None
    seconds = pl.col(column).filter(pl.col(column).str.contains(_UNIX_TIME)).cast(pl.Float64)
    latest = rows.select(seconds.max()).item()
    return datetime.fromtimestamp(latest, UTC) if latest else None
