"""A column of text as numbers, with one decimal mark for the whole column."""

from dataclasses import dataclass

import polars as pl

from coursemine.errors import InputError
from coursemine.language import Note, _, later
from coursemine.sources.options import ReadOptions

# What people and programs write for nothing at all.
BLANKS = ("", "-", "--", "–", "—", ".", "na", "n/a", "#n/a", "nan", "null", "\\n")

_NUMBER = r"^[+-]?(\d+([.,]\d+)*[.,]?|[.,]\d+)([eE][+-]?\d{1,2})?$"
_WORDS_AMONG_MARKS = later(
    "{file}: cells in “{column}” that hold a word count as no mark: {count} ({words}; "
    "first in row {row})."
)


@dataclass(frozen=True)
class Numbers:
    values: pl.Series
    # The cells that hold something other than a number or a blank; null elsewhere.
    words: pl.Series
    # Of marks written as `7/10`.
    maximum: float | None = None

    def notes(self, *, file: str, column: str, rows: pl.Series) -> list[Note]:
        """Tell of the words. Remarks are not quoted, since they may name someone."""
        words = self.words.drop_nulls()
        if words.is_empty():
            return []
        common = words.str.to_lowercase().unique(maintain_order=True)
        shown = [word if _is_short_word(word) else "…" for word in common.head(5)]
        values: dict[str, str | int | float] = {
            "file": file,
            "column": column,
            "count": len(words),
            "words": ", ".join(dict.fromkeys(shown)),
            "row": rows.filter(self.words.is_not_null())[0],
        }
        return [Note(_WORDS_AMONG_MARKS, values)]


def read_numbers(cells: pl.Series, options: ReadOptions, *, file: str) -> Numbers:
    """Read `7.5`, `7,5`, `1 234,5`, `53.50 %` and `7/10`. Blanks and `-` are null; 0 is 0."""
    cells = cells.cast(pl.String)
    simple = cells.cast(pl.Float64, strict=False)
    if simple.is_finite().sum() == cells.count() and options.decimal_mark != ",":
        return Numbers(simple, cells.clear(len(cells)))
    distinct = cells.drop_nulls().unique()
    bare, maximum = _without_maximum(_bare(distinct))
    numerals = bare.set(~bare.str.contains(_NUMBER), None)
    mark = options.decimal_mark or _decimal_mark(numerals.drop_nulls(), file)
    numbers = _parsed(numerals, mark)
    is_word = numbers.is_null() & ~is_blank(distinct)
    return Numbers(
        cells.replace_strict(distinct, numbers, default=None, return_dtype=pl.Float64),
        cells.set(~cells.is_in(distinct.filter(is_word).implode()), None),
        maximum,
    )


def is_number(cells: pl.Series) -> pl.Series:
    return _bare(cells).str.replace(r"/\d+([.,]\d+)?$", "").str.contains(_NUMBER)


def is_blank(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase().is_in(BLANKS).fill_null(True)


def _bare(cells: pl.Series) -> pl.Series:
    # An apostrophe or ="…" keeps a spreadsheet from changing a cell.
    bare = cells.str.normalize("NFKC").str.replace_all(r"""^'|^="|"$|%$""", "").str.strip_chars()
    grouped = bare.str.contains(r"^\S?\d{1,3}([\s'’]\d{3})+([.,]\d+)?$")
    bare = bare.str.replace_all(r"[\s'’]", "").zip_with(grouped, bare)
    return bare.str.replace(r"\s*/\s*", "/").str.replace("−", "-").str.replace("٫", ".")


def _without_maximum(bare: pl.Series) -> tuple[pl.Series, float | None]:
    """Fractions are marks only if they all have the same maximum."""
    maxima = bare.str.extract(r"^[\d.,]+/(\d+([.,]\d+)?)$").drop_nulls().unique()
    if len(maxima) != 1:
        return bare, None
    return bare.str.strip_suffix(f"/{maxima[0]}"), float(maxima[0].replace(",", "."))


def _decimal_mark(numerals: pl.Series, file: str) -> str:
    for mark, other in (".,", ",."):
        with_mark = numerals.filter(numerals.str.contains(mark, literal=True))
        if (~with_mark.str.contains(_grouped(mark, other))).any():
            return mark
    grouped = numerals.filter(numerals.str.contains(",", literal=True))
    if grouped.is_empty() or grouped.str.count_matches(",").max() != 1:
        return "," if numerals.str.contains(r"\..*\.").any() else "."
    problem = _(
        "The comma in {value} may be a decimal mark or may separate thousands. "
        "Give --decimal-mark , or --decimal-mark . to say which.",
        value=grouped.sort()[0],
    )
    raise InputError(problem, file=file)


def _parsed(numerals: pl.Series, mark: str) -> pl.Series:
    """The other mark groups thousands where it can; elsewhere someone typed it as the decimal."""
    other = "," if mark == "." else "."
    grouped = numerals.str.contains(_grouped(other, mark)).fill_null(False)
    ungrouped = numerals.str.replace_all(other, "", literal=True).zip_with(grouped, numerals)
    numbers = ungrouped.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return numbers.set(numbers.is_infinite(), None)


def _grouped(between: str, decimal: str) -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}([{between}]\d{{3}})+([{decimal}]\d*)?$"


def _is_short_word(word: str) -> bool:
    return len(word) <= 15 and not any(sign.isspace() or sign == "@" for sign in word)
