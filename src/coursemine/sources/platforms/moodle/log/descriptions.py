"""What a log's Description says. Moodle writes it in English, whatever the language of the rest.

A description is a fixed wording with values in quotes. Only the wordings, of which a log has a few
hundred, are matched against patterns. The values are then picked by their place.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from coursemine.sources.platforms.moodle.events import MEANING, of_description
from coursemine.sources.platforms.moodle.log.entries import TEXT

LOOKS_LIKE = r"(?i)^the user with (the )?id\b|with (the )?course module id\b"

_VALUES = 7
_ODD = np.uint64(0x9E3779B97F4A7C15)
_USER = r"user (?:with (?:the )?id )?#"
_PLACES = {
    "user": rf"^the {_USER}",
    "subject": rf"#.*?\b{_USER}",
    "course": r"\bcourse with (?:the )?id #",
    "activity": r"course module (?:with )?(?:the )?id (?:of )?#",
    "module": r"(?:the|for) #(?= activity)",
    "number": r"(?:attempt|role) with id #",
    "group": r"\bgroup with id #",
}
_MODULE = re.compile(r"\b(?:the|a|for) (\w+)(?: activity)? with (?:the )?course module id")


class _Wording(NamedTuple):
    """A wording's meaning, and the place among its values of each thing that it names."""

    meaning: str
    named_module: str | None
    user: int | None
    subject: int | None
    course: int | None
    activity: int | None
    module: int | None
    number: int | None
    group: int | None


_WORDINGS = pl.Schema(
    [("meaning", MEANING), ("named_module", TEXT), *((place, pl.UInt32()) for place in _PLACES)]
)


def read_descriptions(descriptions: pl.Series) -> pl.DataFrame:
    """For each description: `meaning`, and what it names of `_PLACES`."""
    pieces = _Pieces(_cut(descriptions))
    digests = pieces.digests_of_wordings()
    first = digests.arg_unique()
    known, kinds = _wordings(pieces.wordings(first))
    kinds = digests.replace_strict(digests[first], kinds)
    value = {name: pieces.values(known[name].gather(kinds)) for name in _PLACES}
    return pl.DataFrame(
        {
            "meaning": known["meaning"].gather(kinds),
            **{name: value[name].cast(TEXT) for name in ("user", "subject", "course", "activity")},
            "module": value["module"].cast(TEXT).fill_null(known["named_module"].gather(kinds)),
            **{name: value[name].cast(pl.Int64, strict=False) for name in ("number", "group")},
        }
    )


class _Pieces:
    """Descriptions cut at their quotes, so that wording and values take turns."""

    def __init__(self, rows: pl.Series) -> None:
        self._rows = rows
        self._all = self._rows.explode()
        self._counts = self._rows.list.len().to_numpy().astype(np.intp)
        self._starts = np.cumsum(self._counts) - self._counts

    def digests_of_wordings(self) -> pl.Series:
        """A hash of each row's wording. Joining it only to compare it would be much slower."""
        hashes, digests = self._all.hash().to_numpy(), self._counts.astype(np.uint64)
        for at in range(0, min(2 * _VALUES + 1, self._counts.max(initial=0)), 2):
            digests *= _ODD
            digests += np.where(at < self._counts, hashes.take(self._starts + at, mode="clip"), 0)
        return pl.Series(digests)

    def wordings(self, rows: pl.Series) -> pl.Series:
        fixed = (pl.first().list.get(2 * at, null_on_oob=True) for at in range(_VALUES + 1))
        joined = pl.concat_str(fixed, separator="'", ignore_nulls=True)
        return self._rows[rows].to_frame().select(joined).to_series()

    def values(self, places: pl.Series) -> pl.Series:
        """Each row's value in its place."""
        return self._all.gather(2 * places + 1 + pl.Series(self._starts, dtype=pl.UInt32))


def _wordings(texts: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    """The distinct `_Wording`s of these texts, and each text's row among them."""
    # A few wordings hold numbers without quotes, and would all be different.
    alike = texts.str.replace_all(r"\d+", "0")
    distinct = alike.unique()
    known = pl.DataFrame(list(map(_wording, distinct)), schema=_WORDINGS, orient="row")
    return known, alike.replace_strict(distinct, range(len(distinct)), return_dtype=pl.UInt32)


def _cut(descriptions: pl.Series) -> pl.Series:
    """The descriptions, cut at the plain quotes in which Moodle writes their values.

    Editors curl the quotes, and scripts that clean a log escape or drop some or all.
    """
    descriptions = descriptions.fill_null("")
    if not descriptions.head(50).str.contains("id '", literal=True).any():
        return _quoted_anew(descriptions).str.split("'")
    rows = descriptions.str.split("'")
    odd = (rows.list.len() % 2 == 0).arg_true()
    if odd.is_empty():
        return rows
    return descriptions.scatter(odd, _quoted_anew(descriptions[odd])).str.split("'")


def _quoted_anew(descriptions: pl.Series) -> pl.Series:
    bare = descriptions.str.replace_all(r"""['‘’"]|&(amp;)?(#0?39|#x27|apos|quot);""", "")
    quoted = bare.str.replace_all(r"\bid\s+(-?[\w*#?]+)", "id '${1}'")
    module = r"(viewed|created|updated|deleted) the (\w+) activity with"
    return quoted.str.replace(module, "${1} the '${2}' activity with")


@lru_cache(maxsize=4096)
def _wording(written: str) -> _Wording:
    text = re.sub(r"\s+", " ", written).lower().replace("#", "").replace("'", "#")
    found = {name: re.search(pattern, text) for name, pattern in _PLACES.items()}
    places = {name: m and text.count("#", 0, m.end()) - 1 for name, m in found.items()}
    module = _MODULE.search(text)
    named = module[1] if module else None
    if named != "quiz" and "role" not in text:
        places["number"] = None  # other modules number their attempts by themselves
    places = {name: at if at is None or at < _VALUES else None for name, at in places.items()}
    return _Wording(of_description(text), "h5pactivity" if named == "h5p" else named, **places)
