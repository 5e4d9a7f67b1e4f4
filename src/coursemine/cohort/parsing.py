"""Parsing what the user wrote, such as `!Ex2` or `any(Ex*)`, into items."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from coursemine.cohort import items
from coursemine.cohort.answer_items import ANSWER_VERBS, answer_items
from coursemine.cohort.items import Item
from coursemine.cohort.names import (
    Catalogue,
    Graded,
    N,
    fold,
    is_quoted,
    matches,
    parse_number,
    quote,
    split,
    unknown,
    unquote,
)
from coursemine.cohort.records import Records, Values
from coursemine.cohort.selection import Selection
from coursemine.errors import SettingError
from coursemine.language import _

_COMBINED = re.compile(r"(any|all)\s*\((.+)\)", re.IGNORECASE | re.DOTALL)
_COMPARED = re.compile(r"(.+?)\s*(>=|<=|>|<)\s*(-?[\d.,]+)", re.DOTALL)


def parse_list(records: Records, texts: str | Iterable[str]) -> list[Item]:
    """The items of comma-separated lists. A pattern stands for all that match it."""
    found: dict[str, Item] = {}
    for text in [texts] if isinstance(texts, str) else texts:
        parts = [text] if records.activities.find(text) else filter(None, split(text, ","))
        try:
            found |= {item.text: item for part in parts for item in _parse(records, part.strip())}
        except RecursionError:
            raise unknown(f"{text[:20]}…", []) from None
    return list(found.values())


def parse_one(records: Records, text: str) -> Item:
    """One item. A list stands for all of its items together."""
    found = parse_list(records, text)
    if not found:
        raise SettingError(_("An item is empty. Name an activity, such as Ex1."))
    if len(found) > 1 and len(split(text, ",")) == 1:
        raise SettingError(
            _("“{text}” matches several items. Write any({text}) or all({text}).", text=text)
        )
    return found[0] if len(found) == 1 else items.combined_item("all", found)


def _parse(records: Records, text: str) -> list[Item]:
    # A whole name comes first, so that most names with signs in them need no quotes.
    if activity := records.activities.find(unquote(text)):
        return [items.activity_item(records, activity)]
    if text.startswith("!"):
        return [~item for item in _parse(records, text[1:].strip())]
    if (match := _COMBINED.fullmatch(text)) and (parts := parse_list(records, match[2])):
        return [items.combined_item(match[1].lower(), parts, match[2].strip())]
    verb, _colon, name = text.partition(":")
    if found := _with_verb(records, verb.strip().lower(), name.strip()):
        return found
    if (match := _COMPARED.fullmatch(text)) and (item := records.graded.find(unquote(match[1]))):
        return [items.comparison_item(records, item, match[2], parse_number(match[3]))]
    readers = (_column_values, _measures, _elsewhere, _pattern)
    return next(filter(None, (read(records, text) for read in readers)))


def _measures(records: Records, text: str) -> list[Item]:
    from coursemine.cohort.measures import measure_items  # which needs a cohort, and so this module

    return measure_items(records, text)


def _with_verb(records: Records, verb: str, name: str) -> list[Item]:
    if not name:
        return []
    if verb in items.ACTIVITY_VERBS:
        chosen = _chosen(records.activities, name)
        telling = [a for a in chosen if records.can_tell(verb.replace("-", "_"), a)]
        return [items.activity_item(records, activity, verb) for activity in telling or chosen]
    if verb in items.MARK_VERBS:
        return [items.mark_item(records, item, verb) for item in _chosen(records.graded, name)]
    if verb in ANSWER_VERBS:
        return answer_items(records, verb, name)
    if verb == "group":
        if name == "*":
            return items.group_items(records)
        return [items.group_item(records, unquote(name))]
    if verb == "kind":
        known = items.activity_items(records)
        if found := [item for item in known if item.activity and item.activity.kind == fold(name)]:
            return found
        raise unknown(name, sorted({activity.kind for activity in records.activities.entries}))
    if verb == "enrolled":
        other = _other_course(records, unquote(name))
        values = np.nan_to_num(_carried(other, other.counted.astype(np.float64), records))
        text = f"enrolled:{quote(unquote(name))}"
        return [Item(text, values, verb, other.data.name or name, frozenset([text]))]
    return []


def _chosen(catalogue: Catalogue[N], name: str) -> list[N]:
    if "*" in name and not is_quoted(name) and (found := catalogue.matching(name)):
        return found
    return [catalogue.get(unquote(name))]


def _column_values(records: Records, text: str) -> list[Item]:
    """The items for a column's values.

    `column=value`, or a column's bare name: for its 1 beside 0, else for all of its values.
    """
    written, *rest = split(text, "=")
    columns = {fold(column): column for column in items.columns_of(records)}
    if column := columns.get(fold(unquote(written))):
        known = items.category_items(records, column)
        if not rest and {item.value for item in known} <= {"0", "1"}:
            return [item for item in known if item.value == "1"]
    elif (graded := _verdicts(records, unquote(written))) and rest in ([], ["0"], ["1"]):
        return [items.mark_item(records, graded, "failed" if rest == ["0"] else "passed")]
    elif rest and (graded := records.graded.find(unquote(written))):
        known = items.label_items(records, graded)
    elif rest in (["0"], ["1"]) and (activity := records.activities.find(unquote(written))):
        item = items.activity_item(records, activity)
        return [item if rest == ["1"] else ~item]
    else:
        return []
    value = unquote("=".join(rest)) if rest else "*"
    found = [item for item in known if item.value == value]
    if found := found or [item for item in known if matches(value, item.value)]:
        return found
    raise unknown(text, [item.text for item in known])


def _verdicts(records: Records, name: str) -> Graded | None:
    """The item of this name, if it says only who passed."""
    item = records.graded.find(name)
    rows = records.mark_rows(item) if item else None
    return (
        item if rows is not None and rows["passed"].count() > rows["value"].count() == 0 else None
    )


def _elsewhere(records: Records, text: str) -> list[Item]:
    """`Java/Ex1`: an item of another course. It is not known for those who do not take it."""
    course, *rest = split(text, "/")
    if not rest or not records.others:
        return []
    other = _other_course(records, unquote(course))
    return [
        replace(
            item,
            text=f"{'!' * item.negated}{course}/{item.text.removeprefix('!')}",
            values=_carried(other, item.values, records),
            topics=frozenset(f"{course}/{topic}" for topic in item.topics),
            course=other.data.name,
            activity=None,
        )
        for item in _parse(other, "/".join(rest))
    ]


def _pattern(records: Records, text: str) -> list[Item]:
    found = [] if is_quoted(text) else records.activities.matching(text)
    if known := [items.activity_item(records, a) for a in found if records.main_action(a)]:
        return known
    names = [activity.label for activity in records.activities.entries]
    names += [f"{verb}:{i.label}" for i in records.graded.entries for verb in ("marked", "passed")]
    names += [item.text for item in items.group_items(records)]
    raise unknown(unquote(text), names + items.columns_of(records))


def _other_course(records: Records, name: str) -> Records:
    if not records.others:
        raise SettingError(
            _("“{name}” is not among these files. Add its files, or import both.", name=name)
        )
    chosen = records.selection
    selection = Selection(include_inactive=chosen.include_inactive, everyone=chosen.everyone)
    return Records(records.others(name), selection)


def _carried(other: Records, values: Values, records: Records) -> Values:
    """The other course's values for the people of this one. A name alone links nobody."""
    ours, theirs = (
        course.data.aliases.filter(~pl.col("kind").is_in(["name", "label"]))
        for course in (records, other)
    )
    links = ours.join(theirs, on=["kind", "key"])
    here, there = links["person"].to_numpy(), links["person_right"].to_numpy()
    counted = other.counted[there]
    carried = np.full(records.size, np.nan)
    carried[here[counted]] = values[there[counted]]
    return records.settle(carried)
