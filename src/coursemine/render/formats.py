"""Numbers, dates and lists as a reader expects them."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cache, lru_cache
from itertools import zip_longest

from coursemine.course.schema import DAY_ZERO
from coursemine.language import _, language

MISSING = "–"
_SHORT_NAME = 20
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]+")


class About(float):
    """A figure that was rounded to protect a few students, written as "about 60 (55 to 65)".

    `within` is how far off it may be.
    """

    within: float

    def __new__(cls, value: float, within: float) -> "About":
        made = super().__new__(cls, value)
        made.within = within
        return made

    def __truediv__(self, divisor: float) -> "About":
        return About(float(self) / divisor, self.within / divisor)

    def written(self, write: Callable[[float], str]) -> str:
        value, low, high = (write(self + side * self.within) for side in (0, -1, 1))
        return _("about {number} ({low} to {high})", number=value, low=low, high=high)


def shortest(value: float, most_digits: int, *, signed: bool = False) -> str:
    digits = (at for at in range(most_digits) if round(value, at) == round(value, 9))
    return number(value, next(digits, most_digits), signed=signed)


def number(value: float | Decimal, digits: int = 0, *, signed: bool = False) -> str:
    if isinstance(value, About):
        return value.written(lambda plain: shortest(plain, digits + 1, signed=signed))
    rounded = round(float(value), digits)
    sign = "−" if rounded < 0 else "+" * (signed and rounded > 0)
    return sign + f"{abs(value):,.{digits}f}".translate(_separators(language()))


def count(value: float) -> str:
    """A count as text. A graded count keeps one decimal."""
    return number(value, 0 if float(value).is_integer() else 1)


def percent(share: float) -> str:
    """A share as a percentage. Rounding never turns "nearly all" into all, or "a few" into none."""
    if isinstance(share, About):
        return share.written(lambda plain: percent(min(max(plain, 0), 1)))
    whole = math.floor(share * 100 + 0.5)
    text = "<1" if share > 0 == whole else ">99" if share < 1 and whole == 100 else str(whole)
    return _("{number}%", number=text)


def chance(p_value: float) -> str:
    return f"<{number(0.001, 3)}" if p_value < 0.001 else number(p_value, 3)


def day(moment: date, *, day_numbers: bool = False, year: bool = True) -> str:
    moment = moment.date() if isinstance(moment, datetime) else moment
    if day_numbers:
        return _("day {number}", number=(moment - DAY_ZERO.date()).days)
    # Translators: date patterns, in the letters of Unicode's CLDR.
    return _date(moment, _("d MMM y") if year else _("d MMM"), language())


@lru_cache(maxsize=4096)
def _date(day: date, pattern: str, locale: str) -> str:
    from babel.dates import format_date

    return format_date(day, pattern, locale)


def weekdays() -> list[str]:
    from babel.dates import get_day_names

    names = get_day_names("abbreviated", locale=language())
    return [names[index] for index in range(7)]


def yes_or_no(holds: bool) -> str:
    return _("yes") if holds else _("no")


def name(text: str) -> str:
    """A name in quotes, unless it stands out from a sentence by itself, as Ex1 does."""
    blends_in = " " in text or (text.isalpha() and text.islower())
    return _("“{name}”", name=text) if blends_in else text


def names(texts: Iterable[str], most: int = 5) -> str:
    return listed([name(text) for text in texts], most)


def span(texts: Sequence[str], quoted: Callable[[str], str] = name) -> str:
    """The first and the last of some names, such as Ex1 … Ex7.

    Long names that differ only in a number are written once: Notes for week 1 … 12 in English.
    """
    first, last = (re.split(r"(\d+)", text) for text in (texts[0], texts[-1]))
    differing = [at for at, pair in enumerate(zip_longest(first, last)) if pair[0] != pair[1]]
    if len(texts[0]) > _SHORT_NAME and len(differing) == 1 and differing[0] % 2:
        first[differing[0]] += f" … {last[differing[0]]}"
        return quoted("".join(first))
    return " … ".join(dict.fromkeys([quoted(texts[0]), quoted(texts[-1])]))


def listed(parts: Sequence[str], most: int = 5) -> str:
    if len(parts) > most:
        parts = [*parts[: most - 1], _("{count} more", count=len(parts) - most + 1)]
    if len(parts) < 2:
        return "".join(parts)
    return _("{first} and {last}", first=", ".join(parts[:-1]), last=parts[-1])


def plain(text: str) -> str:
    """The text without control characters, which a terminal would obey and XML forbids."""
    return _CONTROL.sub(" ", text)


def sentences(*parts: object) -> str:
    """Joins the parts that are text, so that `condition and sentence` can stand for a part."""
    return " ".join(part for part in parts if part and isinstance(part, str))


def decimal_mark() -> str:
    return _separators(language()).get(ord("."), ".")


def unformatted(figure: str) -> str:
    """A number that `number` wrote, as Python reads it."""
    group = _separators(language()).get(ord(","), ",")
    return figure.replace(group, "").replace(decimal_mark(), ".").replace("−", "-")


@cache
def _separators(locale: str) -> dict[int, str]:
    if locale == "en":  # as Python writes them, with no wait for Babel
        return {}
    from babel.numbers import get_decimal_symbol, get_group_symbol

    return str.maketrans({".": get_decimal_symbol(locale), ",": get_group_symbol(locale)})
