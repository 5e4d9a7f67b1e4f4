"""Telling students from staff by a log alone, which has no column for it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from coursemine.course import schema
from coursemine.sources.platforms.moodle.events import ENROLMENT, ROLE_CHANGES, STAFF_ONLY, USE
from coursemine.sources.platforms.moodle.log.entries import counted, oldest_first

_GUEST_ID, _GUEST_NAME = "1", "Guest user"
# Moodle's own roles, unless the log shows that the site has others.
_USUAL_STUDENT, _USUAL_STAFF = 5, (1, 2, 3, 4)
# A log holds the whole history of roles only if few of those who came were never given one.
_MOST_VISITORS = 0.2


@dataclass(frozen=True)
class _Conduct:
    """Sets of users, by what they did."""

    everyone: set[str]
    came: set[str]
    staff: set[str]
    handed_in: set[str]


def people_of(entries: pl.DataFrame, *, has_ids: bool) -> tuple[pl.DataFrame, bool]:
    """Each user's `role` and `since`, and whether all of the course's students are among them."""
    conduct = _conduct(entries)
    held, since = _replayed(entries)
    # A guest can hand nothing in, so a user 1 who does was numbered by someone else.
    guests = {_GUEST_ID if has_ids else _GUEST_NAME} - conduct.handed_in
    learners = conduct.came - conduct.staff - guests
    unexplained = len(learners - held.keys())
    complete = bool(held) and bool((entries["meaning"] == "course_created").any())
    complete &= unexplained <= _MOST_VISITORS * len(learners) or unexplained == 1 < len(learners)
    student = _student_role(held, conduct, complete)
    complete &= student is not None

    def role(user: str) -> tuple[str, datetime | None]:
        roles = held.get(user, Counter())
        if user in guests and not roles:
            return "guest", None
        if student is not None and roles[student]:
            return "student", since[user]
        if any(complete or number in _USUAL_STAFF for number in +roles):
            return "staff", since[user] if complete else None
        if student in roles and user not in conduct.staff:
            return "former", since[user]
        if user in conduct.staff or (roles and complete):
            return "staff", None
        if complete:
            # Whoever can hand in work has the role, though it may have been given above the course.
            return ("student", first[user]) if user in conduct.handed_in else ("visitor", None)
        return "presumed", None

    first = dict(entries.lazy().group_by("user").agg(pl.min("time")).collect().iter_rows())
    users = sorted(conduct.everyone | held.keys(), key=lambda user: (len(user), user))
    columns = {"person": pl.String(), "role": schema.ROLE, "since": schema.TIME}
    return pl.DataFrame([(u, *role(u)) for u in users], schema=columns, orient="row"), complete


def _conduct(entries: pl.DataFrame) -> _Conduct:
    meaning = pl.col("meaning")
    to_others = (pl.col("subject") != pl.col("user")).fill_null(False)
    deeds = counted(
        entries,
        "user",
        "meaning",
        "impersonated",
        to_others.alias("to_others"),
        (pl.col("subject") == pl.col("user")).alias("to_self"),
    )
    deeds = deeds.drop_nulls("user")
    own = deeds.filter(~pl.col("impersonated") | (meaning == "logged_in_as"))

    def who(*conditions: pl.Expr) -> set[str]:
        return set(own.filter(*conditions)["user"].unique().to_list())

    came = who(meaning.is_in(USE))
    staff = who(meaning.is_in(STAFF_ONLY))
    staff |= who(meaning.is_in(ENROLMENT), pl.col("to_others"))
    # A student who rates a post changes a mark too, but has been in the course to do so.
    staff |= who(pl.col("to_others")) - came
    # Bookkeeping that a student sets off is about them. The calendar's is set off by editing.
    staff |= who(meaning == "automatic") - who(pl.col("to_self")) - came
    return _Conduct(set(deeds["user"].unique().to_list()), came, staff, who(meaning == "submitted"))


def _replayed(entries: pl.DataFrame) -> tuple[dict[str, Counter[int]], dict[str, datetime]]:
    """How often each user now holds each role that they ever had: once for each enrolment."""
    held: dict[str, Counter[int]] = defaultdict(Counter)
    since = {}
    changes = entries.filter(pl.col("meaning").is_in(ROLE_CHANGES)).drop_nulls(
        ["subject", "number"]
    )
    for user, role, meaning, time in (
        oldest_first(changes).select("subject", "number", "meaning", "time").rows()
    ):
        held[user][role] = max(held[user][role] + (1 if meaning == "role_given" else -1), 0)
        since[user] = time
    return dict(held), since


def _student_role(held: dict[str, Counter[int]], conduct: _Conduct, complete: bool) -> int | None:
    """The role of most of those who do not act as staff."""
    holders = Counter(role for user in held.keys() - conduct.staff for role in held[user])
    likeliest = max(holders, key=lambda role: (holders[role], role == _USUAL_STUDENT), default=None)
    learners = conduct.came - conduct.staff
    came = sum(likeliest in held.get(user, ()) for user in learners)
    if likeliest is not None and (2 * came > len(learners) or (complete and not learners)):
        return likeliest if learners or likeliest not in _USUAL_STAFF else None
    return _USUAL_STUDENT if any(_USUAL_STUDENT in roles for roles in held.values()) else None
