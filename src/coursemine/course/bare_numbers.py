"""Bare student numbers. Unrelated classes are numbered from 1, so they hold in one course only."""

import re
import string
from dataclasses import replace
from functools import lru_cache

import polars as pl

from coursemine.course import schema
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.language import later

OTHER_COURSE = later("of another course")
# The end of a pseudonym that means nothing in another course.
LOCAL = "-local"
# Readers take a longer number for an ID number, which holds on the whole site.
_DIGITS = 4
# A platform's user ids are small too, but hold on the whole site.
_KINDS = ["label", "number", "login", "name"]

# What stands before the number in a running code, such as `s3` or `Student 03`.
_WORDS = "st stu stud student user id nr no anon person participant learner pupil"
_WORDS += " schüler teilnehmer alumno estudiante"
_STARTS = (
    *string.ascii_lowercase,
    *(word + sign for word in ("s", "p", *_WORDS.split()) for sign in ("", " ", "_", "-")),
)
# A class that is numbered has some of these.
_FIRST_NUMBERS = [f"{n:0{width}}" for width in range(1, _DIGITS + 1) for n in range(1, 7)]
_FIRST_NUMBERS += [str(start + n) for start in (100, 1000) for n in range(1, 7)]


def bare_keys(pseudonyms: Pseudonyms) -> pl.Series:
    """The keys of all bare numbers, also with zeros in front. A key does not show what it hides."""
    return _bare_keys(pseudonyms.source, pseudonyms.key)


def running_codes(keys: pl.Series, pseudonyms: Pseudonyms, example: str = "") -> set[str]:
    """Those of the keys that are a word and a small number, in a class that is numbered so.

    Keys hide their text, so the usual words are tried, and that of the `example`.
    """
    source, key, present = pseudonyms.source, pseudonyms.key, set(keys)
    own = re.findall(rf"^([^\d@]+)\d{{1,{_DIGITS}}}$", example)
    firsts = _first_keys(source, key, _STARTS) | _first_keys(source, key, tuple(own))
    used = [start for start, first in firsts.items() if len(first & present) > 1]
    return {code for start in used for code in present.intersection(_bare_keys(source, key, start))}


@lru_cache(maxsize=8)
def _first_keys(source: str, key: bytes, starts: tuple[str, ...]) -> dict[str, set[str]]:
    of_each = Pseudonyms(source, key).of_each
    return {start: set(of_each([start + n for n in _FIRST_NUMBERS])) for start in starts}


@lru_cache(maxsize=16)
def _bare_keys(source: str, key: bytes, start: str = "") -> pl.Series:
    widths = range(1, _DIGITS + 1)
    numbers = [f"{start}{number:0{width}}" for width in widths for number in range(10**width)]
    return pl.Series(Pseudonyms(source, key).of_each(numbers))


def is_bare(pseudonyms: Pseudonyms) -> pl.Expr:
    """Whether an alias is a bare number."""
    return pl.col("kind").is_in(_KINDS) & pl.col("key").is_in(bare_keys(pseudonyms).implode())


def is_numbered(data: CourseData, pseudonyms: Pseudonyms) -> bool:
    """Whether nothing but a bare number tells who anybody is.

    A file that holds several courses numbers its students alike in all of them.
    """
    if data.aliases.is_empty() or not data.aliases["kind"].is_in(_KINDS).all():
        return False
    if any(OTHER_COURSE in account.left_out for account in data.files):
        return False
    return bool(data.aliases.select(is_bare(pseudonyms).all()).item())


def with_local_numbers(data: CourseData, pseudonyms: Pseudonyms) -> CourseData:
    """The course such that its bare numbers match nobody in another."""
    if not is_numbered(data, pseudonyms):
        return data
    own = pl.col("pseudonym").str.strip_suffix(LOCAL) + LOCAL
    labels = data.aliases.with_columns(kind=pl.lit("label", schema.ALIASES["kind"]))
    return replace(
        data,
        people=data.people.with_columns(pseudonym=own),
        aliases=labels.unique(maintain_order=True),
    )
