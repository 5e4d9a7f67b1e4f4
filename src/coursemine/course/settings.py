"""What a teacher says of a course, which its files do not.

Settings are kept apart from what the files gave, and applied to it. So each can be taken back.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime

import polars as pl

from coursemine.course import schema
from coursemine.course.bare_numbers import with_local_numbers
from coursemine.course.build import conform
from coursemine.course.combine import combine
from coursemine.course.linking.clocks import on_local_clock
from coursemine.course.linking.identity import several_fit
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.course.remarks import without_remarks

# A person's key in `roles`, such as "email:3fa9…".
PERSON_KEY = pl.format("{}:{}", "kind", "key")
# A teacher's word on a role has this date, so that no later download overrules it.
_OUTLASTING = datetime(9000, 1, 1)


@dataclass(frozen=True)
class Settings:
    name: str | None = None
    # The exam. Without one it is guessed, anew whenever marks arrive.
    mark: str | None = None
    # By an item's name or a pattern, such as {"Ex*": "60%"}.
    pass_marks: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    # "student" or "staff", by `PERSON_KEY`.
    roles: Mapping[str, str] = field(default_factory=dict)
    # Pairs of the keys of two aliases that are one person's.
    ties: Sequence[Sequence[str]] = field(default_factory=list)

    def applied(self, data: CourseData, pseudonyms: Pseudonyms) -> CourseData:
        """The course as analyses see it."""
        ties = [(a, b) for a, b in self.ties if max(holders(data, k).height for k in (a, b)) < 2]
        (data,) = combine([data, *self._correction(data)], ties)
        data = without_remarks(on_local_clock(data, self.timezone), pseudonyms)
        return replace(
            with_local_numbers(data, pseudonyms),
            name=self.name or data.name,
            exam=self.mark,
            pass_marks=self.pass_marks,
        )

    def tied(self, data: CourseData, pairs: Sequence[tuple[str, str]]) -> "Settings":
        """The settings with these ties, and without the earlier ones that they correct."""
        for number, pair in enumerate(pairs, 1):
            if any(holders(data, key).height > 1 for key in pair):
                raise several_fit(number)

        def ends(tie: Sequence[str]) -> set[tuple[str, str | None]]:
            """Each key with the kind of its partner. An id is tied to one email, and so on."""
            return {(a, next(iter(holders(data, b)["kind"]), None)) for a, b in (tie, tie[::-1])}

        taken = {end for pair in pairs for end in ends(pair)}
        kept = [tie for tie in self.ties if taken.isdisjoint(ends(tie))]
        return replace(self, ties=sorted(map(list, [*kept, *pairs])))

    def without(self, keys: Iterable[str]) -> "Settings":
        """The settings without any word of the people who have these aliases."""
        gone = set(keys)
        roles = {key: role for key, role in self.roles.items() if key.split(":")[1] not in gone}
        return replace(self, roles=roles, ties=[t for t in self.ties if gone.isdisjoint(t)])

    def reverted(self, before: "Settings", after: "Settings") -> "Settings":
        """The settings without the step from `before` to `after`. What was set since stays."""
        names = (own.name for own in fields(self))
        same = (name for name in names if getattr(self, name) == getattr(after, name))
        return replace(self, **{name: getattr(before, name) for name in same})

    def _correction(self, data: CourseData) -> list[CourseData]:
        """A part that gives people the roles that the teacher chose, if there are any."""
        if not self.roles:
            return []
        keyed = data.aliases.filter(PERSON_KEY.is_in(list(self.roles)), PERSON_KEY.is_unique())
        people = keyed.unique("person", maintain_order=True).select(
            "kind",
            "key",
            person=pl.int_range(pl.len(), dtype=schema.KEY),
            pseudonym="key",
            role=PERSON_KEY.replace_strict(self.roles, return_dtype=pl.String),
            active=True,
            since=pl.lit(_OUTLASTING),
        )
        tables = {name: conform(name, None) for name in schema.TABLES}
        tables |= {"people": conform("people", people), "aliases": conform("aliases", people)}
        part = replace(data, **tables, has_roster=False, files=(), notes=())  # type: ignore[arg-type]
        return [part] if people.height else []


def holders(data: CourseData, key: str) -> pl.DataFrame:
    """The aliases with this key, of the most lasting kind that has it."""
    return data.aliases.filter(key=key).filter(pl.col("kind") == pl.col("kind").min())
