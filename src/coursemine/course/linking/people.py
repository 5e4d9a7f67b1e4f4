"""One row for each person of a course, and the records that could not be tied to any."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl

from coursemine.course import schema
from coursemine.course.build import with_pseudonyms
from coursemine.course.linking import identity
from coursemine.course.linking.identity import LEFT_OUT, TWINS, Twins, join_by_name
from coursemine.course.linking.profiles import Profile, note_on, profiles_of, remaining
from coursemine.course.linking.roles import Rosters, last_word
from coursemine.course.linking.stack import Stack, newest
from coursemine.course.schema import STUDENT_ROLES
from coursemine.errors import InputError
from coursemine.language import Note, _, later

_FEW = 5
NO_ONE_SHARED = later(
    "{file} shares no student with the other files, by id, email address or name, so its marks and "
    "other rows are not joined. Use a file that names students as {other} does."
)
NOT_ON_ROSTER = later(
    "Records that fit nobody on the roster, and were left out: {count} (file and row: "
    "{places}).\n"
    "If a name has changed, join the two with {setting.same_person}."
)
NOT_IN_LOG = later(
    "Students who are counted, but were not found among those with activity: {count} (file "
    "and row: {places}).\n"
    "They never came, enrolled later or have another name there; in the last case, join the "
    "two with {setting.same_person}."
)
RENAMED = later(
    "Listed students who are not in the log: {count} (file and row: {places}). People in the "
    "log who are not listed: {others}. If one of them changed their name, what they used is "
    "counted one too low.\n"
    "Join the id in the log with the email address: {setting.same_person:60=ida@example.edu}."
)
INACTIVE = later(
    "Students who are missing from the newest gradebook or completion report, and count as "
    "inactive: {count} (file and row: {places}). Moodle leaves out suspended and expired "
    "enrolments, but the export may also have been limited to a group, or a name may have "
    "changed.\n"
    "{setting.include_inactive} counts them."
)
# A log of only some students, or of several classes, explains these better.
ON_ABSENCE = (NOT_IN_LOG, RENAMED, INACTIVE)
FILTERED = later(
    "The newest list of students lacks many who were listed before. It was taken as limited to a "
    "group, and they still count."
)


# These notes are worked out anew each time, since a later file can settle what they describe.
PASSING_NOTES = {
    identity.HALF_A_PAIR,
    identity.TWO_PEOPLE,
    TWINS,
    LEFT_OUT,
    NO_ONE_SHARED,
    NOT_ON_ROSTER,
    NOT_IN_LOG,
    RENAMED,
    INACTIVE,
    FILTERED,
}


def join_people(stack: Stack, same_person: Iterable[tuple[str, str]]) -> bool:
    """Number people across the parts and give them roles. Returns whether there is a roster."""
    profiles = identity.join_by_own_aliases(profiles_of(stack))
    stack.notes += identity.join_pairs(profiles, same_person)
    profiles = remaining(profiles)
    unsure = join_by_name(profiles, Rosters(profiles))
    profiles = remaining(profiles)

    tied = [twins.students + twins.stand_ins for twins in unsure.twins]
    apart, notes = unrelated(profiles, tied)
    related = [profile for profile in profiles if profile not in apart]
    rosters = Rosters(related)
    for profile in profiles:
        standing = ("unmatched", None) if profile in apart else rosters.standing(profile)
        profile.role, profile.active = standing
    leave_out_other_classes(related, set(stack["claims"].filter("fresh")["origin"]))
    unsure.give_roles(rosters)

    explained = set(unsure.left_out).union(*tied)
    plain = [profile for profile in related if profile not in explained]
    stack.notes += notes + unsure.notes() + notes_on_strangers(plain, rosters)
    _write(stack, profiles, unsure.twins)
    return bool(rosters.made)


def _write(stack: Stack, profiles: list[Profile], all_twins: list[Twins]) -> None:
    all_twins = sorted(all_twins, key=lambda twins: min(map(_signature, twins.stand_ins)))
    twins_of = {p: n for n, twins in enumerate(all_twins) for p in twins.students + twins.stand_ins}
    everyone = sorted(profiles, key=_signature) + [p for p in twins_of if not p.claims]
    number_of = {profile: number for number, profile in enumerate(everyone)}
    new = {old: number for profile, number in number_of.items() for old in profile.numbers}
    stack.renumber("person", [new.get(old) for old in range(stack["people"].height)])

    aliases = [(n, k, key) for p, n in number_of.items() for k in p.aliases for key in p.keys(k)]
    stack["aliases"] = pl.DataFrame(aliases, schema=schema.ALIASES, orient="row")
    columns = {name: schema.PEOPLE[name] for name in ("person", "role", "active", "twins")}
    rows = [(number, p.role, p.active, twins_of.get(p)) for p, number in number_of.items()]
    people = pl.DataFrame(rows, schema=columns, orient="row")
    stack["people"] = with_pseudonyms(people, stack["aliases"])

    stack["groups"] = _groups(stack)
    for twins in all_twins:
        if twins.all_stood_for:
            students = [number_of[profile] for profile in twins.students]
            stand_ins = [number_of[profile] for profile in twins.stand_ins]
            stack["groups"] = _with_shared_groups(stack["groups"], students, stand_ins)


def _signature(profile: Profile) -> tuple[list[str], list[tuple[str, int]]]:
    keys = [key for kind in schema.ALIAS_KINDS for key in sorted(profile.keys(kind))]
    return keys, sorted((claim.origin, claim.record) for claim in profile.claims)


def _groups(stack: Stack) -> pl.DataFrame:
    """Each person's newest groups. A full list that has groups also says who has left theirs."""
    with_groups = stack["claims"].join(stack["groups"], on=["part", "as_of"], how="semi")
    covered = with_groups.filter(pl.col("basis") != "trace").select("person", "as_of", "fresh")
    groups = newest(stack["groups"], "person", covered=covered)
    return groups.select(schema.GROUPS.names()).unique()


def _with_shared_groups(
    groups: pl.DataFrame, students: list[int], stand_ins: list[int]
) -> pl.DataFrame:
    theirs = groups.filter(pl.col("person").is_in(stand_ins))
    shared = theirs.filter(pl.len().over("group") == len(stand_ins)).select("group").unique()
    lent = pl.DataFrame({"person": students}, {"person": schema.KEY}).join(shared, how="cross")
    return pl.concat(
        [groups, lent.join(groups, on=["person", "group"], how="anti")], how="diagonal"
    )


def unrelated(
    profiles: list[Profile], tied: list[list[Profile]]
) -> tuple[set[Profile], list[Note]]:
    """The people of files that have nobody in common with the rest. `tied` are namesakes."""
    main, *others = sorted(_islands(profiles, tied), key=_importance, reverse=True) or [[]]
    apart = [island for island in others if not _same_sort(island, main)]
    other = min(_files(main), default="")
    notes = [
        Note(NO_ONE_SHARED, {"file": file, "other": other})
        for island in apart
        for file in _files(island)
    ]
    return {profile for island in apart for profile in island}, notes


def leave_out_other_classes(profiles: list[Profile], new: set[str]) -> None:
    """Mark the unknown people of a table as unmatched, if they are most of its rows.

    A table may cover a whole year. Its unknown rows are students only where they are few.

    Raises `InputError` if a table among the `new` origins also lacks most of the log's students.
    """
    if not any(profile.has_events for profile in profiles):
        return
    logged = _logged_origins(profiles)
    rows = Counter(origin for profile in profiles for origin in profile.origins)
    unknown = [
        profile
        for profile in profiles
        if profile.origins.isdisjoint(logged) and all(c.basis == "trace" for c in profile.claims)
    ]
    unknown_rows = Counter(origin for profile in unknown for origin in profile.origins)
    students = sum(profile.has_events and profile.role in STUDENT_ROLES for profile in profiles)
    for origin in sorted(new.intersection(unknown_rows)):
        found = rows[origin] - unknown_rows[origin]
        if min(unknown_rows[origin], students - found) > max(found, _FEW):
            problem = _(
                "Only {found} of the {rows} students here are among the {students} in the other "
                "files, so any mean would be of a chance few. Either this is another class, or it "
                "writes names or ids differently. Add a column with those that the log has.",
                found=found,
                rows=rows[origin],
                students=students,
            )
            files = (c.file for profile in unknown for c in profile.claims if c.origin == origin)
            raise InputError(problem, file=next(files))
    for profile in unknown:
        if all(2 * unknown_rows[origin] > rows[origin] for origin in profile.origins):
            profile.role = "unmatched"


def notes_on_strangers(profiles: list[Profile], rosters: Rosters) -> list[Note]:
    logged = _logged_origins(profiles)
    students = [profile for profile in profiles if profile.role in STUDENT_ROLES]
    unseen = [p for p in students if logged and p.origins.isdisjoint(logged) and not p.keys("id")]
    dropped = [
        profile
        for profile in students
        if profile.active is False and (word := last_word(profile)) and word.active is not False
    ]
    unlisted = [p for p in profiles if p.role == "visitor"] + dropped
    others = sum(profile.has_events for profile in unlisted)
    return [
        *note_on(NOT_ON_ROSTER, [profile for profile in profiles if profile.role == "unmatched"]),
        *(note_on(RENAMED, unseen, others=others) if others else note_on(NOT_IN_LOG, unseen)),
        *note_on(INACTIVE, dropped),
        *([Note(FILTERED)] if rosters.filtered else []),
    ]


def _logged_origins(profiles: list[Profile]) -> set[str]:
    return {claim.origin for profile in profiles for claim in profile.claims if claim.logged}


def _islands(profiles: list[Profile], tied: list[list[Profile]]) -> list[list[Profile]]:
    """People in sets such that no file reaches from one set into another."""
    links = {frozenset(profile.origins) for profile in profiles}
    links |= {frozenset(o for profile in group for o in profile.origins) for group in tied}
    islands: list[frozenset[str]] = []
    for link in links:
        touched = [island for island in islands if island & link]
        islands = [island for island in islands if not island & link] + [link.union(*touched)]
    island_of = {origin: min(island) for island in islands for origin in island}
    people = defaultdict(list)
    for profile in profiles:
        people[island_of[profile.claims[0].origin]].append(profile)
    return [people[island] for island in sorted(people)]


def _importance(island: list[Profile]) -> tuple[int, bool, int]:
    rostered = any(claim.basis != "trace" for profile in island for claim in profile.claims)
    return sum(profile.has_events for profile in island), rostered, len(island)


def _same_sort(island: list[Profile], main: list[Profile]) -> bool:
    """Whether two sets of people come from the same sort of file.

    Two logs or two gradebooks share nobody when each was limited to a group.
    """
    kinds = [{kind for profile in people for kind in profile.aliases} for people in (island, main)]
    used = [any(profile.has_events for profile in people) for people in (island, main)]
    with_ids = "id" in kinds[0] and any(c.basis == "site" for p in island for c in p.claims)
    return bool(kinds[0] & kinds[1]) and (used[0] == used[1] or with_ids)


def _files(island: list[Profile]) -> set[str]:
    return {claim.file for profile in island for claim in profile.claims}
