"""What differs between two versions of a course."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import polars as pl

from coursemine.course.linking.membership import students_of
from coursemine.course.model import CourseData
from coursemine.language import _, later

_ITEMS_NAMED = 5
# Roll numbers and ids of unrelated lists may meet by chance, so these decide first.
_TELLING = ["email", "name"]


@dataclass(frozen=True)
class Changes:
    students_added: int = 0
    students_gone: int = 0
    events_added: int = 0  # below 0 if some went
    attempts_added: int = 0
    marks_added: int = 0
    marks_replaced: int = 0
    marks_removed: int = 0
    items_added: Sequence[str] = field(default_factory=list)
    # The first and last day with an event, if that is not as before.
    period: Sequence[str] | None = None

    @classmethod
    def between(cls, before: CourseData | None, after: CourseData) -> "Changes":
        same = same_people(before, after) if before else {}
        old, new = _marks(before) if before else {}, _marks(after)
        old = {(same.get(person, -1 - person), item): mark for (person, item), mark in old.items()}
        had = {same.get(person, -1 - person) for person in students_of(before)} if before else set()
        has, known = students_of(after), set(before.items["name"]) if before else set()
        period = _period(after)
        attempts = after.attempts.height - (before.attempts.height if before else 0)
        return cls(
            students_added=len(has - had),
            students_gone=len(had - has),
            events_added=after.events.height - (before.events.height if before else 0),
            attempts_added=max(attempts, 0),
            marks_added=len(new.keys() - old.keys()),
            marks_replaced=sum(old.get(key, mark) != mark for key, mark in new.items()),
            marks_removed=len(old.keys() - new.keys()),
            items_added=[name for name in after.items["name"] if name and name not in known],
            period=None if before and _period(before) == period else period,
        )

    def then(self, following: "Changes") -> "Changes":
        """Both in a row."""
        counts = (own.name for own in fields(self) if own.name != "period")
        sums = {name: getattr(self, name) + getattr(following, name) for name in counts}
        return Changes(**sums, period=following.period or self.period)

    def __str__(self) -> str:
        counts = {
            later("students added: {count}"): self.students_added,
            later("students no longer counted: {count}"): self.students_gone,
            later("events added: {count}"): max(self.events_added, 0),
            later("events removed: {count}"): max(-self.events_added, 0),
            later("attempts added: {count}"): self.attempts_added,
            later("marks added: {count}"): self.marks_added,
            later("marks replaced: {count}"): self.marks_replaced,
            later("marks removed: {count}"): self.marks_removed,
        }
        said = [_(words, count=count) for words, count in counts.items() if count]
        if names := list(self.items_added):
            names[_ITEMS_NAMED:] = ["…"] * (len(names) > _ITEMS_NAMED)
            said.append(_("new graded items: {names}", names=", ".join(names)))
        if self.period:
            said.append(_("period: {first} to {last}", first=self.period[0], last=self.period[1]))
        return "; ".join(said) or _("no student, event or mark changed")


def same_people(one: CourseData, other: CourseData) -> dict[int, int]:
    """For the people of one version or part, their number in the other."""
    ours, theirs = (
        data.aliases.filter(pl.col("person").n_unique().over("key") == 1) for data in (one, other)
    )
    pairs = ours.join(theirs, on="key").sort(~pl.col("kind").is_in(_TELLING), "person", "key")
    found: dict[int, int] = {}
    for person, same in pairs.select("person", "person_right").iter_rows():
        found.setdefault(person, same)
    # Without any alias, people are known by their rows.
    if one.aliases.is_empty() and other.aliases.is_empty():
        return {person: person for person in one.people["person"]}
    return found


def _marks(data: CourseData) -> dict[tuple[int, str], tuple[float | None, str | None]]:
    names = data.items.select(pl.format("{} {}", pl.int_range(pl.len()).over("name"), "name"))
    rows = data.marks.with_columns(name=names.to_series().gather(data.marks["item"]))
    rows = rows.join(data.people.filter(role="unmatched"), on="person", how="anti")
    rows = rows.select("person", "name", "value", "label")
    return {(person, name): (value, label) for person, name, value, label in rows.iter_rows()}


def _period(data: CourseData) -> list[str] | None:
    days = data.events.select(first=pl.min("time"), last=pl.max("time")).row(0)
    return None if data.day_numbers or None in days else [f"{day:%Y-%m-%d}" for day in days]
