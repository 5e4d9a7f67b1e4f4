"""The names that a tutor may learn: those of their own groups."""

from collections.abc import Sequence

import polars as pl

from coursemine.analyses.progress import person_with
from coursemine.analyses.who import Matching, matched
from coursemine.api.roster import Roster
from coursemine.web.courses.opened import OpenCourse, warehouse
from coursemine.web.models import TEACHER, TUTOR
from coursemine.web.policy import Reader


def is_limited(reader: Reader, opened: OpenCourse) -> bool:
    held = {role.name for role in reader.roles if role.course_id in (opened.stored.id, None)}
    return TEACHER not in held and not opened.settings.tutors_see_all_names


def of_own_groups(
    reader: Reader, opened: OpenCourse, rosters: Sequence[Roster], *, from_platform: bool
) -> list[Roster]:
    """The rosters without anyone who shares no group with the tutor.

    If the course's data has the tutor in no group, the platform's list names nobody. A file of
    their own is then left whole: the platform put into it only whom they may see.
    """
    data = opened.course.data
    roles = (r for r in reader.roles if (r.name, r.course_id) == (TUTOR, opened.stored.id))
    tutor = person_with(data, [key for role in roles for key in role.student_keys.split()])
    own = data.groups.filter(pl.col("person").eq_missing(tutor))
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
