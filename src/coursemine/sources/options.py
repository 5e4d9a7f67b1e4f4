"""What a user can say about their files when the content does not settle it."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Literal, get_args

from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.parameters import Parameter, setting

DateOrder = Literal["dmy", "mdy", "ymd"]
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

# What a column of a table from no known platform can stand for.
COLUMN_ROLES = (
    "student",
    "activity",
    "time",
    "action",
    "count",
    "kind",
    "course",
    "role",
    "group",
    "item",
    "mark",
    "maximum",
    "attempt",
    "total",
)


@dataclass(frozen=True)
class ReadOptions:
    pseudonyms: Pseudonyms = field(default_factory=Pseudonyms)
    # The course's zone. Times with an offset are converted to it; others are taken to be in it.
    timezone: str | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    time_format: str | None = None
    # The year in which a column of dates without a year begins.
    year: int | None = None
    decimal_mark: str | None = None
    # Role to header.
    columns: Mapping[str, str] = field(default_factory=dict)
    # The quiz or assignment that a results file belongs to.
    activity: str | None = None

    def __post_init__(self) -> None:
        _check_timezone(self.timezone)
        _check_encoding(self.encoding)
        _check_choice(setting.date_order, self.date_order, DATE_ORDERS)
        _check_choice(setting.decimal_mark, self.decimal_mark, (".", ","))
        for role in self.columns:
            _check_choice(setting.columns, role, COLUMN_ROLES)
        if self.year is not None and not 1970 <= self.year <= 2100:
            raise SettingError(_("Give {setting.year} with four digits, such as 2024."))


def _check_choice(option: Parameter, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        problem = _(
            "{option} does not know “{value}”. Choose one of: {choices}",
            option=option,
            value=value,
            choices=" ".join(choices),
        )
        raise SettingError(problem)


def _check_timezone(name: str | None) -> None:
    # ZoneInfo would take europe/berlin where file names ignore capitals, and Polars would not.
    if name is not None and name not in _zones():
        problem = _("“{name}” is no time zone. Give one such as Europe/Berlin.", name=name)
        raise SettingError(problem)


@cache
def _zones() -> list[str]:
    return files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()


def _check_encoding(name: str | None) -> None:
    try:
        if name is not None:
            "".encode(codecs.lookup(name).name)
    except LookupError:
        problem = _("“{name}” is no text encoding. Give one such as cp1250.", name=name)
        raise SettingError(problem) from None
