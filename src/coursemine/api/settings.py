"""A course's settings as a user gives them: checked, and with people's identities hashed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from coursemine.cohort.cohort import Cohort
from coursemine.cohort.names import Catalogue, Graded, pass_mark_of
from coursemine.cohort.outcomes import choose_outcome, usable_marks
from coursemine.cohort.selection import Selection
from coursemine.course import schema
from coursemine.course.build import with_graded_activities
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.course.settings import Settings, holders
from coursemine.errors import SettingError, UnaskedError
from coursemine.language import _
from coursemine.sources.options import ReadOptions

_LONGEST_NAME = 200


@dataclass(frozen=True, kw_only=True)
class Said:
    """A change of settings. What is None stays as it is, and what is empty is cleared."""

    name: str | None = None
    mark: str | None = None
    pass_marks: Mapping[str, float | str | None] = field(default_factory=dict)
    timezone: str | None = None
    # By a person's id, email or name: "student", "staff", or empty for what the files say.
    roles: Mapping[str, str] = field(default_factory=dict)
    # A person's id with their email, or with nothing to untie them.
    same_person: Mapping[str, str] = field(default_factory=dict)

    def applied(self, settings: Settings, data: CourseData, pseudonyms: Pseudonyms) -> Settings:
        """The settings after this change. `data` is what the course was given."""
        ReadOptions(timezone=self.timezone or None)
        texts = {
            "name": self.name and " ".join(self.name.split())[:_LONGEST_NAME],
            "mark": self.mark,
            "timezone": self.timezone,
        }
        marks = {name: "" if n is None else str(n).strip() for name, n in self.pass_marks.items()}
        roles = dict(settings.roles)
        for identity, role in self.roles.items():
            own = _keys_of_person(identity, data, pseudonyms)
            roles = {key: old for key, old in roles.items() if key not in own} | {own[0]: role}
        loose = [_key(one, pseudonyms) for one, other in self.same_person.items() if not other]
        pairs = [
            (_key(one, pseudonyms), _key(other, pseudonyms))
            for one, other in self.same_person.items()
            if other
        ]
        return replace(
            settings,
            **{name: text or None for name, text in texts.items() if text is not None},
            pass_marks=_given({**settings.pass_marks, **marks}),
            roles=_given(roles),
            ties=settings.without(loose).ties,
        ).tied(data, pairs)

    def check(self, seen: CourseData, *, yes: bool) -> None:
        """Refuse an exam or a pass mark that the course, as analyses see it, cannot have."""
        cohort = Cohort(with_graded_activities(seen), Selection())
        if self.mark:
            choose_outcome(cohort, self.mark)
        given = {
            name: str(mark) for name, mark in self.pass_marks.items() if mark not in ("", None)
        }
        Cohort(cohort.data, Selection(pass_marks=tuple(given.items()))).records  # noqa: B018
        if not yes:
            check_reachable(given, highest_marks(cohort))


def highest_marks(cohort: Cohort) -> dict[Graded, float | None]:
    """The items that have marks, each with the highest that anybody has."""
    marks = {item: cohort.records.marks(item) for item in usable_marks(cohort)}
    return {i: None if np.isnan(own).all() else float(np.nanmax(own)) for i, own in marks.items()}


def has_only_letters(cohort: Cohort) -> bool:
    """Whether the students' marks are all letters or words, so that none has a mean."""
    labelled = cohort.data.marks.drop_nulls("label")["person"].to_numpy()
    return not usable_marks(cohort) and bool(cohort.members[labelled].any())


def check_reachable(pass_marks: Mapping[str, str], highest: Mapping[Graded, float | None]) -> None:
    """Ask about a pass mark that everybody or nobody would reach, such as 600 for 60%."""
    items = Catalogue(highest)
    for pattern, text in pass_marks.items():
        for item in items.matching(pattern):
            if text.strip().endswith("%") and not item.maximum and "*" in pattern:
                continue
            mark, most = pass_mark_of(text, item), item.maximum or highest[item]
            if mark < 0 or (most is not None and mark > most):
                problem = _(
                    "Is {mark} the pass mark of “{name}”? Its marks go from 0 to {most}.\n"
                    "Correct it, or keep it with {setting.yes}.",
                    mark=text,
                    name=item.label,
                    most=format(most or 0, "g"),
                )
                raise UnaskedError(problem)


def by_item(pass_marks: Mapping[str, str], marks: Iterable[Graded]) -> dict[str, str]:
    """The pass marks with each pattern written out, as a form shows them."""
    items = Catalogue(marks)
    ordered = sorted(pass_marks.items(), key=lambda pair: "*" not in pair[0])
    return {item.label: text for name, text in ordered for item in items.matching(name)}


def _given(texts: Mapping[str, str]) -> dict[str, str]:
    return {name: text for name, text in texts.items() if text}


def _key(identity: str, pseudonyms: Pseudonyms) -> str:
    """An identity's hash. A page names a stored person, whose id it cannot know, as "#HASH"."""
    text = str(identity).strip()
    return text[1:] if re.fullmatch(r"#[0-9a-f]{24}", text) else pseudonyms.of(text)


def _keys_of_person(identity: str, data: CourseData, pseudonyms: Pseudonyms) -> Sequence[str]:
    """The keys in `Settings.roles` of the one person who is meant, the most lasting first."""
    kind, _colon, value = str(identity).partition(":")
    if kind in schema.ALIAS_KINDS:
        key = _key(value, pseudonyms)
        found = data.aliases.filter(key=key, kind=kind)
        # A table's label becomes an id, an email or a name when another file shows which it is.
        found = found if found.height else holders(data, key)
    else:
        found = holders(data, _key(identity, pseudonyms))
    if found.height != 1:
        problem = _(
            "“{name}” fits {count} people of this course. Give one person's email or id.",
            name=identity,
            count=found.height,
        )
        raise SettingError(problem)
    own = data.aliases.unique(["kind", "key"], keep="none").filter(person=found["person"][0])
    return [f"{kind}:{key}" for kind, key in own.sort("kind", "key").select("kind", "key").rows()]
