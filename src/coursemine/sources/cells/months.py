"""The names of months, and of morning and afternoon, in any language that Babel knows."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache

# Loading every language takes a second, so the likely ones are tried first.
_LIKELY = "en de es fr pt it nl pl ca eu gl sv ru uk tr el ro lt cs fi da nb hu ar id"
_BETWEEN_WORDS = re.compile(r"[\s\d.,،/()'’:+-]+")
# Operating systems abbreviate this otherwise than Babel does.
_ALSO = {"de": {"mrz": 3}}


@dataclass(frozen=True)
class Language:
    months: dict[str, int]
    weekdays: frozenset[str]

    def month(self, word: str) -> int | None:
        """Also for a shortened name, and one with an ending, as in Basque."""
        if word in self.months:
            return self.months[word]
        if len(word) < 3 or word in self.weekdays:
            return None
        fits = {
            month
            for name, month in self.months.items()
            if name.startswith(word) or (len(name) > 4 and word.startswith(name))
        }
        return fits.pop() if len(fits) == 1 else None

    def month_in(self, words: tuple[str, ...]) -> int | None:
        """The last one, as a weekday may come first: `mar` is also Tuesday in Spanish."""
        return next(filter(None, map(self.month, reversed(words))), None)


def words_of(text: str) -> tuple[str, ...]:
    letters = unicodedata.normalize("NFKD", text.casefold())
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple(filter(None, _BETWEEN_WORDS.split(unaccented)))


def language_of(dates: Collection[tuple[str, ...]]) -> Language:
    """The language that explains the most of these dates, each given as its words."""
    long_words = {word for words in dates for word in words if len(word) > 2}
    best, best_score = _language("en"), (0, 0)
    for code in _codes():
        language = _language(code)
        score = (
            sum(language.month_in(words) is not None for words in dates),
            sum(word in language.weekdays or bool(language.month(word)) for word in long_words),
        )
        if score > best_score:
            best, best_score = language, score
        if best_score == (len(dates), len(long_words)):
            break
    return best


def half_of_day(text: str) -> str | None:
    """`am` or `pm`, if the text has a word for either."""
    found = _HALVES.search(text)
    return found.lastgroup if found else None


def without_half_of_day(text: str) -> str:
    return _HALVES.sub(" ", text)


_HALVES = re.compile(
    r"(?<![^\W\d])(?:(?P<am>a\.?\s?m|π\.?\s?μ|öö|ص|vorm|дп|fm|sa(?=\s*$)|오전|午前|上午)"
    r"|(?P<pm>p\.?\s?m|μ\.?\s?μ|ös|م|nachm|пп|em|ch(?=\s*$)|오후|午後|下午))(?![^\W\d])\.?",
    re.IGNORECASE,
)


def _codes() -> Iterator[str]:
    from babel import localedata

    yield from _LIKELY.split()
    every = sorted(localedata.locale_identifiers())
    yield from (code for code in every if re.fullmatch(r"[a-z]{2}(_Latn)?|fil", code))


@cache
def _language(code: str) -> Language:
    from babel import Locale

    locale = Locale.parse(code)
    forms = [(use, width) for use in ("format", "stand-alone") for width in ("abbreviated", "wide")]
    named: dict[str, set[int]] = {}
    for use, width in forms:
        for month, name in locale.months[use][width].items():
            if not re.search(r"\d", name):
                named.setdefault(words_of(name)[-1], set()).add(month)
    months = {name: min(fits) for name, fits in named.items() if len(fits) == 1}
    days = (name for use, width in forms for name in locale.days[use][width].values())
    return Language(
        months | _ALSO.get(code, {}), frozenset(word for day in days for word in words_of(day))
    )
