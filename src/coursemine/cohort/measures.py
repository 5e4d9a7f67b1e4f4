"""The columns of the table of students as items, such as `Sessions>=10` or `Active days=low`."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from coursemine.cohort.cohort import class_of
from coursemine.cohort.days import in_days
from coursemine.cohort.habits import Habits, habits
from coursemine.cohort.items import COMPARISONS, Item
from coursemine.cohort.kinds import NO_KINDS, kinds
from coursemine.cohort.names import fold, matches, parse_number, unknown, unquote
from coursemine.cohort.records import Records, Values
from coursemine.cohort.selection import Selection
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.mining.fuzzy.memberships import Partition

NUMBERS: dict[str, Callable[[Habits], Values]] = {
    "Clicks": lambda found: found.clicks,
    "Active days": lambda found: found.active_days,
    "Active weeks": lambda found: found.active_weeks,
    "Posts": lambda found: found.posts,
    "Sessions": lambda found: found.sessions()[0],
    "Minutes": lambda found: found.sessions()[1],
    "Regularity": lambda found: found.regularity,
    "Cramming": lambda found: found.cramming,
    "Kept up": lambda found: found.kept_up,
    "Missed": lambda found: found.missed,
    "Late": lambda found: found.late,
}
_DAYS: dict[str, Callable[[Habits], Values]] = {
    "First seen": lambda found: np.floor(found.first_seen),
    "Last seen": lambda found: np.floor(found.last_seen),
}
KIND = "Kind"
NAMES = [*NUMBERS, *_DAYS, KIND]
_WRITTEN = re.compile(r"(.+?)(?:\s*(>=|<=|>|<|=)\s*(.+))?", re.DOTALL)
_SIGNS = {">=": "≥", "<=": "≤"}


def measure_items(records: Records, text: str) -> list[Item]:
    """The items that the text stands for. A bare name stands for all of the column's labels."""
    written = _WRITTEN.fullmatch(text)
    wanted = written and fold(unquote(written[1]).replace("_", " "))
    name = next((name for name in NAMES if fold(name) == wanted), None)
    if not written or not name:
        return []
    sign, value = written[2] or "=", unquote(written[3] or "*")
    if name == KIND:
        return _chosen(text, kind_items(records), value if sign == "=" else "")
    numbers = (NUMBERS | _DAYS)[name](habits(class_of(records)))
    if np.isnan(numbers).all():
        raise SettingError(_("The files cannot tell “{name}” of any student.", name=name))
    if sign == "=" and not re.match(r"[-+.\d]", value):
        return _chosen(text, _labelled(name, numbers), value)
    if name in _DAYS:
        moment = Selection(since=value).period(records.data)[0]
        limit = np.floor(in_days(moment)) if moment else np.nan
    else:
        limit = parse_number(value.removesuffix("%")) / (100 if value.endswith("%") else 1)
    holds = numbers == limit if sign == "=" else COMPARISONS[sign](numbers, limit)
    item = _item(name, value, np.where(np.isnan(numbers), np.nan, holds))
    # The sign is part of the name, since a comparison would be read as one of a mark.
    words = f"{name} {_SIGNS.get(sign, sign)} {value}"
    return [replace(item, text=f"{name}{sign}{value}", verb="has", name=words)]


def usual_items(records: Records) -> list[Item]:
    """The few that a list offers: the labels of the main habits, and the kinds."""
    if not records.has_times:
        return []
    found = habits(class_of(records))
    columns = {name: NUMBERS[name](found) for name in ("Active days", "Regularity", "Kept up")}
    varying = {name: own for name, own in columns.items() if np.unique(own[own >= 0]).size > 1}
    labelled = [item for name, own in varying.items() for item in _labelled(name, own)]
    return labelled + [item for item in kind_items(records) if item.value != NO_KINDS]


def kind_items(records: Records) -> list[Item]:
    whole = class_of(records)
    found = {kind.name: kind.students for kind in kinds(whole)} or {NO_KINDS: whole.members}
    known = np.any(list(found.values()), axis=0)
    return [_item(KIND, name, np.where(known, own, np.nan)) for name, own in found.items()]


def _labelled(name: str, numbers: Values) -> list[Item]:
    """Low, medium and high: each student has the fuzzy label that fits them best."""
    partition = Partition.by_quantiles(numbers)
    best = np.where(np.isnan(numbers), np.nan, partition.memberships(numbers).argmax(axis=0))
    return [
        _item(name, label, np.where(np.isnan(best), np.nan, best == place))
        for place, label in enumerate(partition.labels)
    ]


def _item(name: str, value: str, values: Values) -> Item:
    return Item(f"{name}={value}", values, "=", name, frozenset([f"{name}="]), value)


def _chosen(text: str, known: list[Item], value: str) -> list[Item]:
    if found := [item for item in known if matches(value, item.value)]:
        return found
    raise unknown(text, [item.text for item in known])
