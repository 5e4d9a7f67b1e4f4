"""Items: statements about a student that are true, false or not known."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coursemine.cohort.names import Activity, Graded, fold, quote, unknown
from coursemine.cohort.records import Records, Values
from coursemine.errors import SettingError
from coursemine.language import _

ACTIVITY_VERBS = ("used", "viewed", "attempted", "submitted", "completed", "posted", "first-try")
MARK_VERBS = ("passed", "failed", "marked")
COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_MARK_TOPIC = "marked:"


@dataclass(frozen=True, eq=False)
class Item:
    text: str  # as the user would write it in a rule
    values: Values  # one for each person
    verb: str
    name: str  # of the activity, graded item, group, column or course
    # Items that share a topic say the same thing twice, so no rule holds two of them.
    topics: frozenset[str]
    value: str = ""  # what a column equals, or a mark is compared with
    negated: bool = False
    parts: tuple["Item", ...] = ()
    course: str | None = None  # set where it speaks of another course
    activity: Activity | None = None

    @property
    def is_result(self) -> bool:
        """Whether it tells how well a student did, which is withheld for small groups."""
        graded = self.verb in ("passed", "failed", "first_try", "wrong", "right", *COMPARISONS)
        labelled = self.verb == "=" and any(_MARK_TOPIC in topic for topic in self.topics)
        return graded or labelled or any(part.is_result for part in self.parts)

    @property
    def is_bare(self) -> bool:
        """Whether this is an activity by its name alone."""
        return self.activity is not None and self.text == quote(self.name)

    @property
    def shown(self) -> str:
        """The text for a result: a name that stands alone needs no quotes."""
        bare = self.text.removeprefix("!") == quote(self.name) and not self.name.startswith("!")
        return "!" * self.negated + self.name if bare else self.text

    def __invert__(self) -> "Item":
        text = self.text.removeprefix("!") if self.negated else f"!{self.text}"
        return replace(self, text=text, values=1 - self.values, negated=not self.negated)


def activity_item(records: Records, activity: Activity, verb: str | None = None) -> Item:
    main = records.main_action(activity)
    action = verb.replace("-", "_") if verb else main
    if action is None or not records.can_tell(action, activity):
        raise SettingError(_cannot_tell(action, activity))
    name = quote(activity.label)
    text = name if action == main else f"{verb}:{name}"
    values = records.did(action, activity)
    return Item(text, values, action, activity.label, frozenset([text]), activity=activity)


def activity_items(records: Records) -> list[Item]:
    """Every activity by its bare name, in course order."""
    known = filter(records.main_action, records.activities.entries)
    return [activity_item(records, activity) for activity in known]


def by_kind(items: Sequence[Item]) -> dict[str, list[Item]]:
    kinds: dict[str, list[Item]] = {}
    for item in items:
        if item.activity:
            kinds.setdefault(item.activity.kind, []).append(item)
    return kinds


def mark_item(records: Records, item: Graded, verb: str) -> Item:
    values = records.marked(item) if verb == "marked" else records.passed(item)
    if np.isnan(values).all() and item.pass_mark is None:
        raise SettingError(_no_pass_mark(item.label))
    values = 1 - values if verb == "failed" else values
    return Item(f"{verb}:{quote(item.label)}", values, verb, item.label, mark_topic(item))


def comparison_item(records: Records, item: Graded, sign: str, limit: float) -> Item:
    marks = records.marks(item)
    values = records.settle(np.where(np.isnan(marks), np.nan, COMPARISONS[sign](marks, limit)))
    written = np.format_float_positional(limit, trim="-")
    text = f"{quote(item.label)}{sign}{written}"
    return Item(text, values, sign, item.label, mark_topic(item), written)


def group_items(records: Records) -> list[Item]:
    members = records.data.groups.group_by("group").agg("person").sort("group")
    items = []
    for name, people in zip(members["group"], members["person"], strict=True):
        text = f"group:{quote(name)}"
        values = records.settle(records.among(people).astype(np.float64))
        items.append(Item(text, values, "group", name, frozenset([text])))
    return items


def group_item(records: Records, name: str) -> Item:
    groups = group_items(records)
    found = [group for group in groups if fold(group.name) == fold(name)]
    # "A" finds "Group A", in whatever language the first word is.
    found = found or [group for group in groups if fold(group.name).endswith(f" {fold(name)}")]
    if len(found) != 1:
        raise unknown(name, [group.name for group in groups])
    return found[0]


def columns_of(records: Records) -> list[str]:
    return records.data.categories["column"].unique(maintain_order=True).to_list()


def category_items(records: Records, column: str) -> list[Item]:
    rows = records.data.categories.filter(pl.col("column") == column)
    # A mark's words, such as "withdrawn", are a category of the same name.
    marks = [mark_topic(item) for item in records.graded.entries if fold(item.name) == fold(column)]
    topics = frozenset([f"{column}="]).union(*marks)
    return value_items(records, column, rows.select("person", "value"), topics)


def kinds_of_student(records: Records) -> list[list[Item]]:
    """The groups, and the values of each category."""
    sets = [group_items(records), *(category_items(records, c) for c in columns_of(records))]
    return [members for members in sets if members]


def label_items(records: Records, item: Graded) -> list[Item]:
    """One item for each letter, step of a scale or number that was given as this mark."""
    number = pl.col("value").cast(pl.String).str.strip_suffix(".0")
    rows = records.mark_rows(item).select("person", value=pl.coalesce("label", number))
    return value_items(records, item.label, rows.drop_nulls(), mark_topic(item))


def value_items(
    records: Records, column: str, rows: pl.DataFrame, topics: frozenset[str]
) -> list[Item]:
    known = records.among(rows["person"])
    holders = rows.group_by("value").agg("person").sort("value")
    return [
        Item(
            f"{quote(column)}={quote(value)}",
            records.settle(np.where(known, records.among(people), np.nan)),
            "=",
            column,
            topics,
            value,
        )
        for value, people in zip(holders["value"], holders["person"], strict=True)
    ]


def combined_item(verb: str, parts: Sequence[Item], written: str | None = None) -> Item:
    """`any` or `all` of the parts. It is known once one part decides it, or all are known."""
    values = np.array([part.values for part in parts])
    deciding = 1.0 if verb == "any" else 0.0
    undecided = np.where(np.isnan(values).any(axis=0), np.nan, 1 - deciding)
    written = written or ", ".join(part.text for part in parts)
    return Item(
        f"{verb}({written})",
        np.where((values == deciding).any(axis=0), deciding, undecided),
        verb,
        written,
        frozenset().union(*(part.topics for part in parts)),
        parts=tuple(parts),
    )


def mark_topic(item: Graded) -> frozenset[str]:
    return frozenset([_MARK_TOPIC + item.label])


def _no_pass_mark(name: str) -> str:
    return _(
        "The files do not say which mark passes “{name}”.\n"
        "Give it as {setting.pass_marks:{name}=50}.",
        name=name,
    )


def _cannot_tell(action: str | None, activity: Activity) -> str:
    if action == "first_try" and action in activity.tells:
        return _no_pass_mark(activity.label)
    if action == "first_try":
        return _("First tries of “{name}” need the quiz's results file.", name=activity.label)
    return _(
        "The files cannot tell this about “{name}”. They can tell: {actions}.",
        name=activity.label,
        actions=", ".join(sorted(activity.tells)).replace("_", "-") or _("nothing"),
    )
