"""A course in Moodle's own terms, and what the rows of its log mean.

The database, a backup and the web services all fill these records.
"""

import html
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import polars as pl

from coursemine.language import Note, _, later
from coursemine.sources.platforms.moodle.events import ENROLMENT, MEANING, USE, of_class

ID, TEXT, NUMBER, FLAG = pl.Int64(), pl.String(), pl.Float64(), pl.Boolean()
UNIX_TIME = pl.Int64()
SCHEMAS: dict[str, dict[str, pl.DataType]] = {
    "users": {"user": ID, "name": TEXT, "email": TEXT, "login": TEXT, "number": TEXT}
    | {"deleted": FLAG},
    "roles": {"user": ID, "is_student": FLAG},
    "enrolments": {"user": ID, "active": FLAG, "since": UNIX_TIME},
    "groups": {"user": ID, "group": TEXT, "group_id": ID},
    "modules": {"module": ID, "type": TEXT, "name": TEXT, "position": ID, "opens": UNIX_TIME}
    | {"state": TEXT, "tracked": FLAG, "needs_pass": FLAG, "section": TEXT, "due": UNIX_TIME},
    # The groups to which a module is restricted. A null stands for people who are not known.
    "audiences": {"module": ID, "group_id": ID},
    # A due date for a user or a group. Of several for one person, the lowest `rank` holds.
    "overrides": {"module": ID, "user": ID, "group_id": ID, "due": UNIX_TIME, "rank": ID},
    "quizzes": {"module": ID, "grade": NUMBER, "raw_maximum": NUMBER},
    "attempts": {"attempt": ID, "module": ID, "user": ID, "number": ID, "state": TEXT}
    | {"started": UNIX_TIME, "finished": UNIX_TIME, "raw": NUMBER},
    # Of finished attempts. `state` and `credit` are those of the last step.
    "answers": {"attempt": ID, "slot": ID, "question": ID, "maximum": NUMBER, "state": TEXT}
    | {"credit": NUMBER, "response": TEXT},
    # Some of the ways in which each question was put; see `summaries`.
    "asked": {"question": ID, "summary": TEXT, "right": TEXT},
    "questions": {"question": ID, "name": TEXT},
    # A group's own submission has the user 0.
    "submissions": {"module": ID, "user": ID, "time": UNIX_TIME, "group_id": ID},
    "posts": {"module": ID, "user": ID, "time": UNIX_TIME}
    | {"thread": ID, "post": ID, "parent": ID},
    "completions": {"module": ID, "user": ID, "state": ID, "time": UNIX_TIME},
    "items": {"item": ID, "name": TEXT, "type": TEXT, "module": ID, "maximum": NUMBER}
    | {"pass_mark": NUMBER, "scale": TEXT, "hidden": FLAG},
    "grades": {"item": ID, "user": ID, "value": NUMBER, "label": TEXT, "passed": FLAG},
    # The people whose use of a module the platform would not show.
    "unknown": {"module": ID, "user": ID},
}
# What reading raises on values that Moodle itself would not have written.
ODD_DATA = (
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    pl.exceptions.PolarsError,
)
# A callback that is given the id and name of a course that cannot be read, and why.
Fail = Callable[[str, str, Exception], None]
# Says by its id and short name whether a course is to be read.
Wanted = Callable[[int, str], bool]
# The state of a completion whose mark is below the pass mark.
FAILED = 3
# The behaviour of a description, which has a slot but is no question.
NO_QUESTION = "informationitem"
# A longer response is an essay, which no two students share.
LONGEST_RESPONSE = 2000
# The column in which each type of activity keeps its opening time.
OPENING_FIELDS = ("timeopen", "allowsubmissionsfromdate", "available", "submissionstart")
DUE_FIELDS = ("duedate", "timeclose")
# The rank of an assignment's extension, which beats every override.
EXTENSION = -2
_LATER_LANGUAGES = re.compile(
    r"(?<=</span>)(\s*<span[^>]*multilang[^>]*>.*?</span>)+"
    r"|(?<=\{mlang\})(\s*\{mlang \w.*?\{mlang\})+"
)
_MARKUP = re.compile(r"</?span\b[^>]*>|\{mlang[^}]*\}")
_KEPT = [*USE, "attempt_deleted", "preview"]
_COMPACT = pl.UInt32()
Rows = TypeVar("Rows", pl.DataFrame, pl.LazyFrame)


@dataclass(frozen=True, kw_only=True)
class Records:
    id: int
    name: str
    short_name: str | None
    created: int | None
    as_of: int
    tables: Mapping[str, pl.DataFrame]
    # As `uses` gives it. `None` where there is no log, which is not the same as an empty one.
    log: pl.DataFrame | None = None
    # The log comes as a download, so an activity that is not in it was not opened.
    log_follows: bool = False
    # The actions that the tables hold in full.
    tells: Sequence[str] = ("attempted", "submitted", "completed")
    # Modules that came without their users' data.
    blind: Sequence[int] = ()
    # The users whose data is all here, unless that is everyone.
    covered: Sequence[int] | None = None
    # Everyone who is enrolled is listed, so whoever else did some work has left.
    lists_all: bool = True
    notes: Sequence[Note] = ()

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.tables[name] if name in self.tables else table(name, [])


def table(name: str, rows: Iterable[Sequence[Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), schema=SCHEMAS[name], orient="row")


def title(text: str) -> str:
    """A name as Moodle shows it; of several languages, the first."""
    return html.unescape(_MARKUP.sub("", _LATER_LANGUAGES.sub("", text))).strip()


def item_name(item_type: str, name: str | None, category: str | None = None) -> str:
    if name:
        return title(name)
    return "Course total" if item_type == "course" else f"{title(category or 'Category')} total"


def is_active(status: int, method_status: int, start: int, end: int, now: int) -> bool:
    return not status and not method_status and start <= now and (not end or end > now)


def is_hidden(hidden: int, now: int) -> bool:
    """Read the column `hidden` of a grade or its item: 1, or the time until which it is hidden."""
    return hidden == 1 or hidden > now


def opening(own: int | None, availability: str | None) -> int | None:
    """The later of an activity's own opening time and a "from" date among its restrictions."""
    dates = []
    with suppress(*ODD_DATA):  # plugins and old releases leave anything
        rules = json.loads(availability or "")
        required = rules["c"] if rules["op"] == "&" else []
        dates = [int(r["t"]) for r in required if r.get("type") == "date" and r["d"] == ">="]
    return max([own or 0, *(date for date in dates if date < 2**32)]) or None


def date_among(module: Mapping[str, Any], fields: Sequence[str]) -> int | None:
    """One of the dates that the web services list for a module."""
    return next(
        (d["timestamp"] for d in module.get("dates", []) if d.get("dataid") in fields), None
    )


def audience(
    availability: str | None, groupings: Mapping[int, Sequence[int]] | None = None
) -> Sequence[int | None]:
    """The groups whose members alone may open an activity. Empty if it is meant for everyone.

    It is [None] if it is meant for some students, such as a resit, and no groups tell which.
    """
    with suppress(*ODD_DATA):
        rules = json.loads(availability or "")
        if not _singles_out(rules):
            return []
        singling = [rule for rule in rules["c"] if _singles_out(rule)]
        if rules["op"] == "|" or (rules["op"] == "&" and len(singling) == 1):
            with suppress(LookupError):
                return [group for rule in singling for group in _groups_in(rule, groupings or {})]
        return [None]
    return []


def _singles_out(rule: Mapping[str, Any]) -> bool:
    """Whether a restriction shuts some students out for good. A date or a prerequisite does not."""
    if "c" in rule:
        inner = [_singles_out(one) for one in rule["c"]]
        return any(inner) and (all(inner) or rule["op"] in ("&", "!|"))
    return {
        "group": "id" in rule,
        "grade": "max" in rule,
        "completion": rule.get("e") == FAILED,
    }.get(rule["type"], rule["type"] in ("grouping", "profile", "cohort", "role"))


def _groups_in(rule: Mapping[str, Any], groupings: Mapping[int, Sequence[int]]) -> Sequence[int]:
    """Raises `LookupError` for a rule about something else."""
    own = int(rule["id"])
    return {"group": {own: [own]}, "grouping": groupings}[rule["type"]][own]


def by_first(pairs: Iterable[Sequence[int]]) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for first, second in pairs:
        found.setdefault(first, []).append(second)
    return found


def override_rank(user: int | None, due: int, sortorder: int | None) -> int:
    """A user's override comes first. An assignment orders its groups'; a quiz takes the latest."""
    if user:
        return EXTENSION + 1
    return sortorder if sortorder is not None else due and 2**32 - due


def section_name(name: str | None, number: int) -> str:
    return title(name or "") or (_("Section {number}", number=number) if number else _("General"))


def positions(
    sequences: Iterable[Iterable[int]], inside: Mapping[int, list[int]]
) -> dict[int, int]:
    """Number the modules down the course page. `inside` has the modules of each subsection."""
    order = [m for sequence in sequences for top in sequence for m in inside.get(top, [top])]
    return {module: position for position, module in enumerate(order)}


COLUMNS: dict[str, Any] = {
    "eventname": pl.Categorical(),
    "edulevel": pl.Int8(),
    **dict.fromkeys(("userid", "relateduserid", "realuserid", "anonymous"), ID),
    **dict.fromkeys(("cmid", "objectid", "timecreated"), ID),
}


def with_meanings(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `meaning`, `of_attempt`, and the `type` of the module that wrote the row."""
    distinct = rows.select("eventname", "edulevel").unique("eventname")
    read = pl.DataFrame(
        [_reading(name or "", level) for name, level in distinct.iter_rows()],
        schema={"meaning": MEANING, "of_attempt": pl.Boolean, "type": pl.Categorical},
        orient="row",
    )
    known = read.with_columns(distinct["eventname"])
    return rows.join(known, on="eventname", how="left", maintain_order="left")


def uses(rows: Rows, *also: str) -> Rows:
    """People's own doings, in 21 bytes a row: `user`, `module`, `meaning`, `time`, `attempt`."""
    meaning = pl.col("meaning")
    # When an attempt's time runs out, Moodle's own account hands it in for the student.
    for_student = pl.col("of_attempt") & meaning.is_in(
        ["attempted", "submitted", "attempt_deleted"]
    )
    user = pl.when(for_student).then(pl.coalesce("relateduserid", "userid")).otherwise("userid")
    return rows.filter(meaning.is_in(_KEPT), pl.col("realuserid").is_null(), user > 0).select(
        *also,
        user=user.cast(_COMPACT),
        module=pl.col("cmid").cast(_COMPACT),
        meaning=meaning,
        time=pl.col("timecreated").cast(_COMPACT, strict=False),
        # A restore writes a negative id for an attempt that was not in the backup.
        attempt=pl.when("of_attempt").then("objectid").cast(_COMPACT, strict=False),
    )


def left_out(rows: pl.DataFrame) -> dict[str, int]:
    """How many rows are nobody's use, by reason."""
    meaning = pl.col("meaning")
    rules = {
        later("anonymous"): pl.col("anonymous") != 0,
        later("done while logged in as someone else"): pl.col("realuserid").is_not_null(),
        later("enrolments, roles and groups"): meaning.is_in(ENROLMENT),
        later("Moodle's own bookkeeping, such as grading"): meaning == "automatic",
        later("teaching and editing the course"): ~meaning.is_in(USE),
        later("no user is named"): pl.col("userid") <= 0,
    }
    reason = pl.coalesce(pl.when(rule).then(pl.lit(text)) for text, rule in rules.items())
    return dict(rows.group_by(reason=reason).len().drop_nulls().sort("reason").iter_rows())


def _reading(event_class: str, level: int | None) -> tuple[str, bool, str | None]:
    module = re.match(r"\\?mod_(\w+)", event_class)
    of_attempt = "mod_quiz\\event\\attempt_" in event_class
    return of_class(event_class, level), of_attempt, module and module[1]
