"""Text that may be about one person: a value that few share, or one that holds somebody's name."""

import re
from collections.abc import Container
from dataclasses import replace

import polars as pl

from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms

# Stands for a remark. An empty cell would take its student out of every count of that column.
OTHER = "(other)"
FEWEST_STORED = 5
_FEWEST_SHOWN = 2
_NAME_WORDS = 5
_WORD = re.compile(r"[^\W_]+")
# A name or an address keeps the signs within it, but not those around it or a closing "'s".
_TOKEN = re.compile(r"[^\W_]+(?:(?:[-.@_+]|['’](?!s\b))[^\W_]+)*")
_VALUE = ["column", "value"]


def without_remarks(
    data: CourseData,
    pseudonyms: Pseudonyms,
    fewest: int = _FEWEST_SHOWN,
    kept: CourseData | None = None,
) -> CourseData:
    """The course with `OTHER` for each remark, and a code for each group named after a person.

    Values that `kept` has already stay as they are.
    """
    if data.categories.is_empty() and data.groups.is_empty():
        return data
    values = data.categories.group_by(_VALUE).agg(count=pl.n_unique("person"))
    groups = set(data.groups["group"])
    if kept:
        values = values.join(kept.categories, on=_VALUE, how="anti")
        groups -= set(kept.groups["group"])
    names = set(data.aliases.filter(pl.col("kind").is_in(["name", "email"]))["key"])
    labels = set(data.aliases.filter(kind="label")["key"])

    def holds_name(text: str) -> bool:
        # A label may be a name, and a name a number, but "Team 3" does not name student 3.
        words = sum(word.isalpha() for word in personal_words(text, pseudonyms, labels))
        return words > 1 or not all(map(str.isdecimal, personal_words(text, pseudonyms, names)))

    named = list(filter(holds_name, {*values["value"], *groups}))
    value = pl.col("value")
    remarks = values.filter((pl.col("count") < fewest) | value.is_in(named), value != OTHER)
    if remarks.height:
        is_remark = pl.struct(_VALUE).is_in(remarks.select(pl.struct(_VALUE)).to_series().implode())
        hidden = pl.when(is_remark).then(pl.lit(OTHER)).otherwise(value)
        data = replace(data, categories=data.categories.with_columns(value=hidden))
    if codes := {text: f"#{pseudonyms.of(text)[:6]}" for text in groups.intersection(named)}:
        data = replace(data, groups=data.groups.with_columns(pl.col("group").replace(codes)))
    return data


def personal_words(text: str, pseudonyms: Pseudonyms, keys: Container[str]) -> set[str]:
    """The words of a text that are, alone or in a row, one of these aliases."""
    runs = _runs(text)
    hashed = zip(runs, pseudonyms.of_each(runs), strict=True)
    return {word for run, key in hashed if key in keys for word in _WORD.findall(run)}


def _runs(text: str) -> list[str]:
    splits = {tuple(pattern.findall(text)) for pattern in (_WORD, _TOKEN)}
    return [
        " ".join(words[at:end])
        for words in splits
        for at in range(len(words))
        for end in range(at + 1, min(at + _NAME_WORDS, len(words)) + 1)
    ]
