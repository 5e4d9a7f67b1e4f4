"""The tables of a course. What a source cannot tell is null, never 0 or false.

`person`, `activity` and `item` are row numbers of their own table, so they mean nothing outside
one course. Times are wall-clock times in the course's zone.

Sources leave `CLAIMS` and every `as_of` column empty. `combine` fills them, so that its result can
be joined with later files as if all had come at once.
"""

from datetime import datetime

import polars as pl

KEY = pl.UInt32()
TIME = pl.Datetime("ms")

# A source that knows only day numbers puts day 0 here, on a Monday.
DAY_ZERO = datetime(2001, 1, 1)

ROLE = pl.Enum(
    [
        "student",
        "presumed",  # did nothing that only staff can do, and no roster says otherwise
        "staff",
        "guest",
        "former",  # unenrolled or deleted
        "visitor",  # left traces, but is not on the roster
        "stand_in",  # a record of one of several namesakes; see `PEOPLE`
        "unmatched",  # a record that could not be tied to any student
    ]
)
STUDENT_ROLES = ["student", "presumed"]
IS_STUDENT = pl.col("role").is_in(STUDENT_ROLES)
IS_ACTIVE_STUDENT = IS_STUDENT & pl.col("active").fill_null(True)

ACTION = pl.Enum(
    [
        "viewed",
        "attempted",
        "submitted",
        "completed",
        "posted",
        "other",  # any other use by the person themselves, such as pausing a video
        "attempt_deleted",  # no use: it keeps an older download from bringing the attempt back
        "opened",  # a page within the activity, such as a chapter: a sign of viewing it
        "worked",  # a step of an attempt or a submission, such as an upload: a sign of making one
        "team_submitted",  # no use: another member handed in the group's work
        "not_completed",  # no use: the platform does not count what a download calls completed
    ]
)

OWN_USE = ["viewed", "attempted", "submitted", "posted", "other", "opened", "worked"]
# What a platform holds of a person, and no log shows.
COMPLETION = ["completed", "not_completed"]
STATES = [*COMPLETION, "team_submitted"]
# What the sources can tell of an activity. Without the word, its count is null.
TELLS = pl.Enum(["viewed", "attempted", "submitted", "completed", "posted", "first_try"])

# Namesakes who cannot be told apart share a number in `twins`. The students among them carry the
# log's events. Their rows in other files are people of their own, with the role `stand_in`: these
# count in totals, but are never crossed with one student's events.
PEOPLE = pl.Schema(
    {
        "person": KEY,
        "pseudonym": pl.String(),
        "role": ROLE,
        "active": pl.Boolean(),
        "twins": KEY,
        "row": pl.UInt32(),  # in the source's file, for notes to point to
        "since": TIME,  # when the role was given or taken
        "withdrew": TIME,  # when someone who still counts as a student left the course
    }
)

BASIS = pl.Enum(
    [
        "trace",  # the person appears in a file that is no roster
        "members",  # a list of everyone enrolled, without roles
        "roles",  # a log that holds every role ever given in the course
        "list",  # a list of the active students, such as a gradebook
        "site",  # the platform's own record of enrolments and roles
    ]
)

# What each file said of each person. Roles in a combined course follow from these rows alone.
CLAIMS = pl.Schema(
    {
        "person": KEY,
        "origin": pl.String(),  # the same for every copy of one file's list of people
        "record": KEY,  # the person's number in that list
        "file": pl.String(),
        "row": pl.UInt32(),
        "basis": BASIS,
        "logged": pl.Boolean(),  # the file holds use by this person
        "role": ROLE,
        "active": pl.Boolean(),
        "since": TIME,
        "withdrew": TIME,
        "as_of": TIME,
    }
)

# Keyed hashes by which a later file finds a person. A `label` may be any of the other kinds.
ALIAS_KINDS = ("id", "email", "number", "login", "name", "label")
ALIASES = pl.Schema({"person": KEY, "kind": pl.Enum(ALIAS_KINDS), "key": pl.String()})

GROUPS = pl.Schema({"person": KEY, "group": pl.String(), "as_of": TIME})

# The text columns of a student table.
CATEGORIES = pl.Schema({"person": KEY, "column": pl.String(), "value": pl.String(), "as_of": TIME})

ACTIVITIES = pl.Schema(
    {
        "activity": KEY,
        "lms_id": pl.String(),
        "name": pl.String(),  # without the platform's type prefix; not unique
        "kind": pl.String(),  # quiz, assignment, file, page, link, forum, ... or activity
        "position": pl.Int32(),  # in the course's own order
        "section": pl.String(),  # the heading above it on the course page
        "opens": TIME,
        "due": TIME,  # for everyone without a row in `EXTENSIONS`
        "state": pl.Enum(["visible", "hidden", "deleted"]),
        "tells": pl.List(TELLS),
        "other_names": pl.List(pl.String()),  # earlier names, or other readings of a guessed one
        "guessed": pl.Boolean(),  # the name is made up, or taken from a file's name
        "as_of": TIME,
    }
)

EVENTS = pl.Schema(
    {
        "person": KEY,
        "activity": KEY,  # null for the course page
        "action": ACTION,
        "time": TIME,
        "count": pl.UInt32(),  # above 1 where a source adds up clicks
        "attempt_id": pl.Int64(),
    }
)

# Whether this person used this activity is not known, as for an empty cell.
GAPS = pl.Schema({"person": KEY, "activity": KEY})

ATTEMPTS = pl.Schema(
    {
        "person": KEY,
        "activity": KEY,
        "number": pl.UInt32(),  # 1 is the first try
        "state": pl.Enum(["finished", "open", "abandoned"]),
        "started": TIME,
        "finished": TIME,
        "score": pl.Float64(),  # on the scale of the activity's graded item
        "maximum": pl.Float64(),
        "passed": pl.Boolean(),  # only where the source itself says so
        "as_of": TIME,
    }
)

# A person's own due date, earlier or later than the activity's. Null frees them from any.
EXTENSIONS = pl.Schema({"person": KEY, "activity": KEY, "due": TIME, "as_of": TIME})

# The questions of a quiz. All of this is the teacher's text.
QUESTIONS = pl.Schema(
    {
        "activity": KEY,
        "question": pl.String(),  # unique within the quiz: `lms_id`, or else a digest of the text
        "lms_id": pl.String(),
        "name": pl.String(),
        "text": pl.String(),
        "options": pl.List(pl.String()),  # null where students type, or the source lists none
        "key": pl.List(pl.String()),  # what the quiz takes as right
        "multiple": pl.Boolean(),  # several options may be chosen
        "as_of": TIME,
    }
)

# Between the options of one response. No text holds it, since white space is collapsed.
OPTION_BREAK = "\n"

# A row for each question that a finished attempt was given, answered or not.
ANSWERS = pl.Schema(
    {
        "person": KEY,
        "activity": KEY,
        "attempt": pl.UInt32(),  # its `number` in `ATTEMPTS`
        "started": TIME,  # the attempt's start, by which files that number it differently agree
        "slot": pl.UInt32(),  # the place in the quiz, from 1; a random one draws several questions
        "question": pl.String(),  # null where the source knows only the slot
        "credit": pl.Float64(),  # the share of `maximum` that was earned
        "maximum": pl.Float64(),  # on one scale for the whole attempt
        "derived": pl.Boolean(),  # `credit` was worked out here, and not given by the source
        "answered": pl.Boolean(),
        "response": pl.String(),  # null also for typed text that too few students share
        "typed": pl.Boolean(),  # `response` is kept only because enough students share it
        "as_of": TIME,
    }
)

# Forum posts, without their text or title. `thread`, `post` and `parent` are the platform's ids.
POSTS = pl.Schema(
    {
        "person": KEY,
        "activity": KEY,
        "thread": pl.String(),
        "post": pl.String(),
        "parent": pl.String(),  # the post that this one answers; null for the first of a thread
        "time": TIME,
        "reply_erased": pl.Boolean(),  # of a thread's first post: its first answer was erased
        "as_of": TIME,
    }
)

ITEMS = pl.Schema(
    {
        "item": KEY,
        "lms_id": pl.String(),
        "name": pl.String(),
        # A `count` is a table's number of uses. It works as a number, but is no mark.
        "kind": pl.Enum(["activity", "manual", "subtotal", "total", "count"]),
        "activity": KEY,  # the activity whose grade this is
        "maximum": pl.Float64(),
        "pass_mark": pl.Float64(),
        "activity_kind": pl.String(),  # where the source has the item but not its activity
        # What the marks are, least telling first. Null counts as points.
        "display": pl.Enum(["best_attempt", "letter", "percentage", "points"]),
        "hidden": pl.Boolean(),  # from some or all students; null where the source does not say
        "as_of": TIME,
    }
)

# A student without a mark has no row.
MARKS = pl.Schema(
    {
        "person": KEY,
        "item": KEY,
        "value": pl.Float64(),
        "label": pl.String(),  # a letter, or a step of a scale
        "passed": pl.Boolean(),  # only where the source itself says so
        "time": TIME,  # when it was earned, where the source says so
        "as_of": TIME,
    }
)

TABLES = {
    "people": PEOPLE,
    "aliases": ALIASES,
    "claims": CLAIMS,
    "groups": GROUPS,
    "categories": CATEGORIES,
    "activities": ACTIVITIES,
    "events": EVENTS,
    "gaps": GAPS,
    "attempts": ATTEMPTS,
    "extensions": EXTENSIONS,
    "questions": QUESTIONS,
    "answers": ANSWERS,
    "posts": POSTS,
    "items": ITEMS,
    "marks": MARKS,
}
# The table whose rows each key numbers.
TABLE_OF = {"person": "people", "activity": "activities", "item": "items"}
