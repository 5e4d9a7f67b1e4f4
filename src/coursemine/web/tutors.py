"""The names and rows that a tutor may see: those of their own groups."""

from collections.abc import Sequence

import polars as pl

from coursemine.analyses.progress import person_with
from coursemine.analyses.who import Matching, matched
from coursemine.api.roster import Roster
from coursemine.cohort.names import quote
from coursemine.errors import UnaskedError
from coursemine.language import _
from coursemine.web.courses.opened import OpenCourse, warehouse
from coursemine.web.models import TEACHER, TUTOR
from coursemine.web.policy import Reader


def is_limited(reader: Reader, opened: OpenCourse) -> bool:
    held = {role.name for role in reader.roles if role.course_id in (opened.stored.id, None)}
    return TEACHER not in held and not opened.settings.tutors_see_all_names


def own_students(reader: Reader, opened: OpenCourse) -> list[str]:
    """The conditions for lists of single students. A tutor's hold only their own groups."""
    if not is_limited(reader, opened):
        return []
    if not (own := _own_groups(reader, opened)["group"].sort().to_list()):
        if opened.course.data.groups["group"].n_unique() < 2:  # as in a tutor's own downloads
            return []
        problem = _(
            "A tutor sees the single students of their own groups, and this course's data has you "
            "in none. Ask the course's teacher."
        )
        raise UnaskedError(problem)
    items = [f"group:{quote(group)}" for group in own]
    return [f"any({', '.join(items)})"] if len(items) > 1 else items


def _own_groups(reader: Reader, opened: OpenCourse) -> pl.DataFrame:
    data = opened.course.data
    roles = (r for r in reader.roles if (r.name, r.course_id) == (TUTOR, opened.stored.id))
    tutor = person_with(data, [key for role in roles for key in role.student_keys.split()])
    return data.groups.filter(pl.col("person").eq_missing(tutor))


def of_own_groups(
    reader: Reader, opened: OpenCourse, rosters: Sequence[Roster], *, from_platform: bool
) -> list[Roster]:
    """The rosters without anyone who shares no group with the tutor.

    If the course's data has the tutor in no group, the platform's list names nobody. A file of
    their own is then left whole: the platform put into it only whom they may see.
    """
    data = opened.course.data
    own = _own_groups(reader, opened)
    if own.is_empty():
        return [] if from_platform else list(rosters)
    members = data.groups.join(own, on="group", how="semi")["person"]
    among = data.people["person"].is_in(members.implode()).to_numpy()
    pseudonyms = warehouse().pseudonyms(opened.stored.source)

    def narrowed(roster: Roster) -> Roster:
        rows = matched(Matching(data, roster.keys(pseudonyms)), among)
        # A namesake's row may be that of someone in another group.
        places = rows.filter(pl.col("match") != "namesakes")["position"].drop_nulls()
        return Roster(roster.people[places.unique().sort()])

    return list(map(narrowed, rosters))
