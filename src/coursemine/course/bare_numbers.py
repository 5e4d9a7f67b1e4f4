"""Bare student numbers. Unrelated classes are numbered from 1, so they hold in one course only."""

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


def bare_keys(pseudonyms: Pseudonyms) -> pl.Series:
    """The keys of all bare numbers, also with zeros in front. A key does not show what it hides."""
    return _bare_keys(pseudonyms.source, pseudonyms.key)


@lru_cache(maxsize=8)
def _bare_keys(source: str, key: bytes) -> pl.Series:
    widths = range(1, _DIGITS + 1)
    numbers = [f"{number:0{width}}" for width in widths for number in range(10**width)]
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
