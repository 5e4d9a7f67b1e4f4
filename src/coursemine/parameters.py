"""What users can set: each parameter's type and words, and how each face spells it.

A message names a parameter by key, as `{setting.min_count}` or, with a value, as
`{setting.min_count:5}`. Lines after a message's first are advice, which a face leaves out where it
does not offer the parameter.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from string import Formatter
from typing import Any, Literal

from coursemine import defaults
from coursemine.errors import SettingError
from coursemine.language import _, later

Face = Literal["python", "command", "browser", "report"]
# `texts` and `pairs` may be repeated. A `course` is another course. An analysis gets a file's rows.
Kind = Literal["text", "texts", "two", "pairs", "whole", "number", "flag", "course", "file"]

_face: ContextVar[Face] = ContextVar("face", default="python")
_declared: dict[str, "Parameter"] = {}


@dataclass(frozen=True)
class Parameter:
    key: str  # the keyword in Python, and the name in a page's address
    kind: Kind = "text"
    label: str = ""  # in the browser; without a label, pages do not offer the parameter
    help: str = ""  # on the command line; without help, commands do not offer it
    example: str = ""  # how a value is written
    default: Any = None
    choices: Mapping[str, str] = field(default_factory=dict)  # each with its label
    least: int | None = None
    most: int | None = None
    required: bool = False
    # From repeated texts to the value, where the kind's own way does not do.
    parse: Callable[[Sequence[str]], Any] | None = None
    option: str = ""  # on the command line, if not named after the key
    python: str = ""  # in Python, if not a keyword; `{}` stands for the value
    # Pages have their own default and limits: they must be quick and short, and share a server.
    page_default: Any = None
    page_most: int | None = None
    page_advice: str = ""  # in place of advice that names it, where it is set on another page

    def __post_init__(self) -> None:
        if self.label or self.help:
            _declared.setdefault(self.key, self)

    @property
    def flag(self) -> str:
        return "--" + (self.option or self.key.replace("_", "-"))

    @property
    def turns_off(self) -> bool:
        return self.kind == "flag" and self.default is True

    @property
    def field_name(self) -> str:
        return self.option if self.turns_off else self.key

    def value_of(self, given: Any) -> Any:
        """Convert an option's or a field's content to what Python takes. None if not given."""
        if given is False or given in (None, "", [], ()):
            return None
        if self.parse or self.kind == "pairs":
            return self.parse(given) if self.parse else self._pairs(given)
        return not self.turns_off if self.kind == "flag" else given

    def _pairs(self, texts: Sequence[str]) -> dict[str, str]:
        if not all("=" in text for text in texts):
            raise SettingError(_("Write {name} as {form}.", name=self, form=self.example))
        # A graded item's name may hold "=", and so may the value of any other pair.
        cut = str.rsplit if self.key == "pass_marks" else str.split
        return {name.strip(): value.strip() for name, value in (cut(t, "=", 1) for t in texts)}

    def __format__(self, value: str) -> str:
        if face() == "command":
            is_plain = re.fullmatch(r"[\w@%+=:,./-]*", value)
            return f"{self.flag} {value}".rstrip() if is_plain else f'{self.flag} "{value}"'
        if face() == "python":
            return self._in_python(value)
        label = _("“{name}”", name=_(self.label or self.key.replace("_", " ")))
        return f"{label} = {value}" if value else label

    def _in_python(self, value: str) -> str:
        if self.kind == "flag":
            return f"{self.key}={not self.turns_off}"
        if value and self.kind not in ("whole", "number"):
            typed = self._pairs([value]) if self.kind == "pairs" else value
            value = json.dumps(typed, ensure_ascii=False)
        if self.python:
            return self.python.format(value or "…")
        return f"{self.key}={value}" if value else f"`{self.key}`"

    def is_named_in(self, message: object) -> bool:
        words = _(self.page_advice, name=self) if self.page_advice else format(self)
        return words in str(message)


class _Settings:
    def __getattr__(self, key: str) -> Parameter:
        return _declared.get(key) or Parameter(key)


setting = _Settings()


def face() -> Face:
    return _face.get()


@contextmanager
def spelled_for(chosen: Face) -> Iterator[None]:
    """Spell parameters for this face within the block, in this thread or task only."""
    token = _face.set(chosen)
    try:
        yield
    finally:
        _face.reset(token)


def with_settings(template: str, values: Mapping[str, object]) -> str:
    fact, *advice = template.split("\n")
    lines = [fact.format(setting=setting, **values), *(_advice(line, values) for line in advice)]
    return " ".join(filter(None, dict.fromkeys(lines)))


def _advice(line: str, values: Mapping[str, object]) -> str | None:
    fields = (name or "" for _text, name, _value, _conversion in Formatter().parse(line))
    named = [getattr(setting, name[8:]) for name in fields if name.startswith("setting.")]
    if named and face() == "report":
        return None
    if named and face() == "browser":
        if elsewhere := next((one for one in named if one.page_advice), None):
            return _(elsewhere.page_advice, name=elsewhere)
        if not any(one.label for one in named):
            return None
    return line.format(setting=setting, **values)


def _comma_separated(texts: Sequence[str]) -> str:
    return ",".join(texts)


_ON_UPLOAD = later("You can set this under {name} when you add files.")
_IN_FILTERS = later("You can set this under {name} in “Filters”.")
_LARGER = later("The command line can run a larger search.")

# Which students count, and in which period.
WHERE = Parameter(
    "where",
    "texts",
    later("Only students who"),
    "Only students with this item.",
    "ITEM",
    python="where({})",
    page_advice=_IN_FILTERS,
)
SINCE = Parameter(
    "since",
    label=later("From"),
    help="Only use from this day on.",
    example="DATE",
    python="period(since={})",
    page_advice=_IN_FILTERS,
)
UNTIL = Parameter(
    "until",
    label=later("Until"),
    help="Only use up to and including this day.",
    example="DATE",
    python="period(until={})",
    page_advice=_IN_FILTERS,
)
PASS_MARKS = Parameter(
    "pass_marks",
    "pairs",
    help="Such as Exam=50 or 'Ex*=60%'.",
    example="NAME=MARK",
    option="pass-mark",
    python="with_pass_marks({})",
    page_advice=later("Set the pass marks in the course's settings."),
)
INCLUDE_INACTIVE = Parameter(
    "include_inactive",
    "flag",
    later("Also count suspended and expired enrolments"),
    "Count suspended and expired enrolments.",
    page_advice=later("“Filters” can count them too."),
)
EVERYONE = Parameter("everyone", "flag", help="Count staff and visitors too.")
MIN_GROUP = Parameter(
    "min_group",
    "whole",
    help="Withhold the marks of smaller groups.",
    default=defaults.MIN_GROUP,
    least=1,
)
POPULATION = [WHERE, SINCE, UNTIL, PASS_MARKS, INCLUDE_INACTIVE, EVERYONE, MIN_GROUP]


def _reading(
    key: str, kind: Kind, label: str, help: str, example: str = "", **more: Any
) -> Parameter:
    return Parameter(key, kind, label, help, example, page_advice=_ON_UPLOAD, **more)


# How to read files.
SAME_PERSON = _reading(
    "same_person",
    "pairs",
    later("Records that are one person"),
    "Tie two records that the files cannot.",
    "ID=EMAIL",
)
READING = [
    _reading(
        "timezone", "text", later("Time zone"), "The course's zone, such as Europe/Berlin.", "ZONE"
    ),
    _reading(
        "encoding", "text", later("Text encoding"), "The files' encoding, such as cp1250.", "NAME"
    ),
    _reading(
        "date_order",
        "text",
        later("Order of dates"),
        "For dates that fit several.",
        choices={
            "dmy": later("day, month, year"),
            "mdy": later("month, day, year"),
            "ymd": later("year, month, day"),
        },
    ),
    _reading(
        "time_format", "text", later("Pattern of times"), "Such as '%d/%m/%y %H:%M'.", "PATTERN"
    ),
    _reading("year", "whole", later("First year"), "The year in which dates without one begin."),
    _reading(
        "decimal_mark",
        "text",
        later("Decimal mark"),
        "For numbers such as 1,234.",
        choices={".": later("point, as in 7.5"), ",": later("comma, as in 7,5")},
    ),
    _reading(
        "columns",
        "pairs",
        later("What the columns hold"),
        "What a table's column holds, such as student=Nr.",
        "ROLE=HEADER",
        option="column",
    ),
    _reading(
        "activity",
        "text",
        later("Quiz of a results file"),
        "The quiz that a results file belongs to.",
        "NAME",
    ),
    SAME_PERSON,
]
YES = Parameter("yes", "flag", help="Go on though the files seem to be of different courses.")
REMARKS = Parameter("remarks", "flag", help="The remarks that `check` tells of.")
SOURCE = _reading(
    "source", "text", later("Name of the other site"), "The site that the files are from.", "NAME"
)
COURSE = Parameter(
    "course",
    help="A course of the warehouse, or of the files.",
    example="NAME",
    page_advice=later("Upload one course's files at a time, or add them to that course."),
)

# What several analyses take. Each declares the rest itself.
MARK = Parameter(
    "mark",
    label=later("Compare with"),
    help="The mark to compare with, such as Exam or passed:Exam.",
    example="ITEM",
)
SERIES = Parameter(
    "series",
    "texts",
    later("Choose a series"),
    "The activities of a series, in order.",
    "A,B,C",
    parse=_comma_separated,
)
ITEMS = Parameter("items", "texts", help="Only these, such as 'Ex*'.", example="ITEMS")
OTHER_RUN = Parameter(
    "against", "course", later("The other course"), "The other run's folder, zip or file."
)
ROSTER = Parameter(
    "roster",
    "file",
    help="The participants, the gradebook, or any table of names. Files bring their own.",
    example="FILE",
)
MIN_COUNT = Parameter(
    "min_count", "whole", later("Fewest students"), "Students with all items.", page_most=10**9
)
MIN_SUPPORT = Parameter("min_support", "number", help="The same as a share, such as 0.1.")
MIN_CONFIDENCE = Parameter(
    "min_confidence", "number", later("Least confidence"), "The share for whom a rule must hold."
)
MAX_LENGTH = Parameter(
    "max_length",
    "whole",
    later("Most items in a rule"),
    "Items in a rule, the outcome included.",
    page_most=6,
)
NEGATE = Parameter(
    "negate",
    "flag",
    later("Also try the opposite of every item"),
    "Also use the opposite of each item.",
)
TOP = Parameter(
    "top",
    "whole",
    later("Most rules"),
    "Only the best so many.",
    least=1,
    most=10**9,
    page_most=5000,
)
PRUNE = Parameter(
    "prune",
    "flag",
    later("Every rule"),
    "Keep rules that add nothing to a shorter one.",
    default=True,
    option="all",
)
LIMITS = [
    Parameter(
        "max_work",
        "number",
        help="Raise the limit on a search's work.",
        example="STEPS",
        page_default=5_000_000_000,
        page_advice=_LARGER,
    ),
    Parameter(
        "max_megabytes",
        "number",
        help="Raise the limit on its result.",
        example="MB",
        page_default=200,
        page_advice=_LARGER,
    ),
]

# Results, SQL and connections.
FORMAT = Parameter(
    "format",
    help="By default a table, or what the file's name says.",
    choices=dict.fromkeys(["table", "csv", "json", "xlsx"], ""),
    python="to_bytes({})",
)
SQL_LIMITS = [
    Parameter(
        "max_rows",
        "whole",
        help="Give no more rows.",
        default=defaults.SQL_ROWS,
        least=1,
        page_advice=later("Narrow the query for the rest."),
    ),
    Parameter(
        "max_seconds",
        "number",
        help="Stop the query after this long.",
        default=defaults.SQL_SECONDS,
        page_advice=later("Narrow the query."),
    ),
]
PREFIX = Parameter(
    "prefix",
    label=later("Prefix of its tables"),
    help="Of the database's tables.",
    default="mdl_",
)
SECRET_FILE = Parameter(
    "secret_file",
    "file",
    help="A private file that holds the password or token.",
    example="FILE",
    page_advice=later("Write the password or the token into the address."),
)
ALLOW_HTTP = Parameter(
    "allow_http",
    "flag",
    help="Send the token unencrypted.",
    page_advice=later("Use https."),
)
