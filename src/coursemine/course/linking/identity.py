"""Joining the records of one person, by what is certain and then by name. Nothing is guessed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from coursemine.course.linking.profiles import (
    OWN_KINDS,
    Profile,
    any_differ,
    holders,
    labelled_alike,
    note_on,
    remaining,
    settle_labels,
)
from coursemine.course.linking.roles import Rosters, own_role
from coursemine.course.schema import ALIAS_KINDS, STUDENT_ROLES
from coursemine.errors import SettingError
from coursemine.language import Note, _, later

HALF_A_PAIR = later(
    "Pair {number} of {setting.same_person} was not used, because one of the two is not in "
    "this course."
)
TWO_PEOPLE = later(
    "Pair {number} of {setting.same_person} was not used, because each of the two has an id and "
    "an address of their own. If they are two accounts of one person, give the two ids."
)
_CHANGES_EXPECTED = 2
TWINS = later(
    "Some students share a name, and the files cannot tell which of them did what (file and "
    "row: {places}). They count in all totals, but these rows are not set against their "
    "activity.\n"
    "To tell them apart, give the id in the log and the email address: "
    "{setting.same_person:60=ida@example.edu}."
)
LEFT_OUT = later(
    "Records that were left out, because several people have their name and it is not known "
    "whose they are: {count} (file and row: {places}).\n"
    "To tell them apart, give the id in the log and the email address: "
    "{setting.same_person:60=ida@example.edu}."
)


def join_by_own_aliases(profiles: list[Profile]) -> list[Profile]:
    profiles = _join_copies(profiles)
    settle_labels(profiles)
    for kind in OWN_KINDS:
        for sharing in holders(profiles, kind).values():
            join_if_alike(sharing, ["id"])
        profiles = remaining(profiles)
    for circle in labelled_alike(profiles):
        for sharing in holders(circle, "label").values():
            join_if_alike(sharing, ["id"])
    return remaining(profiles)


def join_if_alike(profiles: Iterable[Profile], kinds: Sequence[str]) -> bool:
    """Make one person of them all, unless any two are known to be different people."""
    profiles = remaining(profiles)
    if len(profiles) > 1 and any_differ(profiles, kinds):
        return False
    for other in profiles[1:]:
        profiles[0].absorb(other)
    return True


def join_pairs(profiles: list[Profile], pairs: Iterable[tuple[str, str]]) -> list[Note]:
    """Join the people who the user says are the same."""
    notes = []
    for number, pair in enumerate(pairs, 1):
        first, second = (_holder(profiles, key, number) for key in pair)
        if first and second and _are_two(first, second, pair):
            notes.append(Note(TWO_PEOPLE, {"number": number}))
        elif first and second and first is not second:
            first.absorb(second)
        elif bool(first) != bool(second):
            notes.append(Note(HALF_A_PAIR, {"number": number}))
    return notes


def _are_two(first: Profile, second: Profile, pair: tuple[str, str]) -> bool:
    """Whether an id is tied to an address, though both have an id and an address of their own."""
    both = [kind for kind in OWN_KINDS if first.keys(kind) and second.keys(kind)]
    kinds = {kind for kind in both if (first.keys(kind) | second.keys(kind)).intersection(pair)}
    return first is not second and len(kinds) > 1


def several_fit(number: int) -> SettingError:
    problem = _(
        "Pair {number} of {setting.same_person} fits more than one person. Use the id "
        "in the log and the email address, as in 60=ida@example.edu.",
        number=number,
    )
    return SettingError(problem)


def telling_kinds(profiles: list[Profile]) -> list[str]:
    """The aliases that tell namesakes apart.

    An exam office may list other emails or numbers than the platform does. Then a name with two
    emails is the rule, and no sign of two people.
    """
    verdicts: dict[str, Counter[bool]] = defaultdict(Counter)
    for sharing in holders(profiles, "name").values():
        for kind in OWN_KINDS:
            having = [profile for profile in sharing if profile.keys(kind)]
            split = len(having) == 2 and having[0].origins.isdisjoint(having[1].origins)
            several = len(having) == 1 and len(having[0].keys(kind)) > 1
            if having:
                verdicts[kind][split or several] += 1
    return [
        kind
        for kind in OWN_KINDS
        if verdicts[kind][True] <= max(_CHANGES_EXPECTED, verdicts[kind][False] // 2)
    ]


def _join_copies(profiles: list[Profile]) -> list[Profile]:
    """Join the profiles that come from the same record of the same file.

    A file that comes a second time brings the same people, even those without any alias.
    """
    first: dict[tuple[str, int], Profile] = {}
    for profile in profiles:
        records = {(claim.origin, claim.record) for claim in profile.claims}
        for other in {first[record] for record in records if record in first}:
            profile.absorb(other)
        first |= {(claim.origin, claim.record): profile for claim in profile.claims}
    return remaining(profiles)


def _holder(profiles: list[Profile], key: str, number: int) -> Profile | None:
    for kind in ALIAS_KINDS:
        found = [profile for profile in profiles if key in profile.keys(kind)]
        if len(found) > 1:
            raise several_fit(number)
        if found:
            return found[0]
    return None


@dataclass
class Twins:
    """Students of one name, and their records in files that do not say who is who."""

    students: list[Profile]
    stand_ins: list[Profile]

    @property
    def all_stood_for(self) -> bool:
        return len(self.stand_ins) == len(self.students)


@dataclass
class Namesakes:
    twins: list[Twins] = field(default_factory=list)
    left_out: list[Profile] = field(default_factory=list)

    def give_roles(self, rosters: Rosters) -> None:
        for profile in self.left_out:
            profile.role, profile.active = "unmatched", None
        for twins in self.twins:
            for student in twins.students:
                if twins.all_stood_for and rosters.lists(twins.stand_ins[0]):
                    student.role, student.active = "student", twins.stand_ins[0].active
                elif not student.claims:
                    student.role, student.active = twins.students[0].role, twins.students[0].active
            for stand_in in twins.stand_ins:
                stand_in.role = "stand_in"

    def notes(self) -> list[Note]:
        stand_ins = [profile for twins in self.twins for profile in twins.stand_ins]
        return note_on(TWINS, stand_ins) + note_on(LEFT_OUT, self.left_out)


def join_by_name(profiles: list[Profile], rosters: Rosters) -> Namesakes:
    """Join the records of each name that fits one person. Returns those that fit several."""
    kinds = telling_kinds(profiles)
    found = Namesakes()
    unsure = _join_plain_cases(profiles, kinds)
    for circle in unsure:
        _narrow_by_role(circle, kinds, rosters, found)
    return found


def _join_plain_cases(profiles: list[Profile], kinds: list[str]) -> list[list[Profile]]:
    """Join the namesakes who are plainly one person, and return the circles that remain.

    Someone with two names may need a second round.
    """
    while True:
        before, unsure = len(profiles), []
        for _name, sharing in sorted(holders(profiles, "name").items()):
            if not join_if_alike(sharing, kinds):
                circles = _circles(remaining(sharing), kinds)
                unsure += [circle for circle in circles if not join_if_alike(circle, kinds)]
        profiles = remaining(profiles)
        if len(profiles) == before:
            return unsure


def _circles(sharing: list[Profile], kinds: list[str]) -> list[list[Profile]]:
    """Split people of one name so that nobody could be someone of another circle."""
    circles: list[list[Profile]] = []
    for profile in sharing:
        near = [c for c in circles if not all(any_differ([profile, other], kinds) for other in c)]
        circles = [circle for circle in circles if circle not in near]
        circles.append([profile, *(other for circle in near for other in circle)])
    return circles


def _narrow_by_role(
    circle: list[Profile], kinds: list[str], rosters: Rosters, found: Namesakes
) -> None:
    circle = remaining(circle)
    logged = [profile for profile in circle if profile.keys("id")]
    records, vague = _distinct([profile for profile in circle if profile not in logged])
    students = [profile for profile in logged if own_role(profile) in STUDENT_ROLES]
    listed = [record for record in records if rosters.lists(record)]
    candidates = listed or records
    if not logged:
        found.left_out += circle if any(p.has_events for p in vague) else vague
        return
    found.left_out += vague
    if len(students) == len(candidates) == 1 and join_if_alike(students + candidates, kinds):
        join_if_alike([p for p in logged + records if p not in students + candidates], kinds)
    elif not students or (not listed and len(students) < min(len(records), len(logged))):
        found.left_out += records
    elif listed and (len(students) > len(listed) or len({rosters.active(r) for r in listed}) > 1):
        found.left_out += listed + [p for p in students if not rosters.lists(p)]
    elif candidates:
        never_came = [Profile() for _ in range(len(candidates) - len(students))]
        found.twins.append(Twins(students + never_came, candidates))


def _distinct(records: list[Profile]) -> tuple[list[Profile], list[Profile]]:
    """Split records into those that are surely different people, and those that may be any."""
    sure = [record for record in records if any(record.keys(kind) for kind in OWN_KINDS)]
    if not sure:
        files = defaultdict(list)
        for record in records:
            files[min(record.origins)].append(record)
        sure = max((files[origin] for origin in sorted(files)), key=len, default=[])
    return sure, [record for record in records if record not in sure]
