"""What can be asked of a course: its items, marks, series and columns, for lists to pick from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from coursemine.analyses.fuzzy.columns import labels_of
from coursemine.analyses.fuzzy.sentences import with_range
from coursemine.analyses.fuzzy.students import all_variables
from coursemine.analyses.phrases import phrase
from coursemine.api.course import Course
from coursemine.cohort import items
from coursemine.cohort.answer_items import listed_mistakes
from coursemine.cohort.answers import answered_quizzes
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item, combined_item
from coursemine.cohort.measures import usual_items
from coursemine.cohort.names import Graded
from coursemine.cohort.outcomes import choose_outcome, usable_marks
from coursemine.cohort.parsing import parse_one
from coursemine.cohort.series import Series, find_series
from coursemine.errors import SettingError
from coursemine.language import _, later

_HEADINGS = {
    "groups": later("Groups"),
    "series": later("Series"),
    "activities": later("Activities"),
    "first_tries": later("First tries"),
    "answers": later("Quiz questions"),
    "marks": later("Marks"),
    "habits": later("Habits"),
    "columns": later("Columns"),
}
_MOST_VALUES = 30


@dataclass(frozen=True)
class Choice:
    text: str  # as it is written in `where` or a rule
    name: str
    words: str  # completes "students who …"
    opposite: str
    is_activity: bool = False  # by its name alone


class Choices:
    """The lists to pick from. Each stays in the language in which it was first used."""

    def __init__(self, course: Course) -> None:
        self._course, self._cohort = course, course.cohort

    @cached_property
    def items(self) -> dict[str, list[Choice]]:
        """The items to pick from, under their headings."""
        found = {topic: list(map(_choice, some)) for topic, some in choices(self._cohort).items()}
        found["series"] = [choice for one in self._series for choice in _any_and_all(one)]
        return {_(heading): found[topic] for topic, heading in _HEADINGS.items() if found[topic]}

    @cached_property
    def activities(self) -> list[Choice]:
        return list(map(_choice, self._cohort.activities))

    @cached_property
    def quizzes(self) -> list[str]:
        """The quizzes whose answers are known."""
        return [quiz.label for quiz in answered_quizzes(self._cohort.records)]

    @cached_property
    def marks(self) -> list[Graded]:
        return usable_marks(self._cohort)

    @cached_property
    def yes_or_no(self) -> list[Choice]:
        """The items that can stand in for a mark, such as passing it."""
        return self.items.get(_(_HEADINGS["marks"]), [])

    @cached_property
    def exam(self) -> str | None:
        """The mark that analyses take when none is named."""
        outcome = choose_outcome(self._cohort, None)
        return outcome.graded.label if outcome and outcome.graded else None

    @cached_property
    def series(self) -> dict[str, list[str]]:
        return {one.name: [item.text for item in one.items] for one in self._series}

    @cached_property
    def _series(self) -> list[Series]:
        return find_series(self._cohort)

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """What fuzzy rules and advice can use, each with its labels."""
        return self._course.fuzzy_columns()

    @cached_property
    def ranges(self) -> dict[tuple[str, str], str]:
        """By column and label, the words for a number's label with its range."""
        labels = labels_of([one for one in all_variables(self._cohort) if one.partition])
        return {(label.variable.name, label.word): with_range(label) for label in labels}

    def beyond(self, texts: Iterable[str]) -> list[Choice]:
        """Of these items, those that `items` lacks, such as an `any(…)`. Opposites count as one."""
        listed = {choice.text for choice in self._listed.values()}
        plain = dict.fromkeys(text.removeprefix("!") for text in texts)
        return [self.described(text) for text in plain if text and text not in listed]

    @cached_property
    def _listed(self) -> dict[str, Choice]:
        """The listed choices by their text, and by the name that results give them."""
        listed = [choice for choices in self.items.values() for choice in choices]
        return {one.name: one for one in listed} | {one.text: one for one in listed}

    def described(self, text: str) -> Choice:
        """The choice for any item as written. One that this course lacks stands for itself."""
        if found := self._listed.get(text):
            return replace(found, text=text)
        if found := self._listed.get(text.removeprefix("!")):
            return Choice(text, text, found.opposite, found.words)
        try:
            return _choice(parse_one(self._cohort.records, text), text)
        except SettingError:
            return Choice(text, text, text, f"!{text}")


def _choice(item: Item, text: str | None = None) -> Choice:
    return Choice(text or item.text, item.shown, phrase(item), phrase(~item), item.is_bare)


def _any_and_all(series: Series) -> list[Choice]:
    items = (combined_item(verb, series.items) for verb in ("any", "all"))
    return [_choice(replace(item, name=series.name, parts=()), item.text) for item in items]


def choices(cohort: Cohort) -> dict[str, list[Item]]:
    """By topic: groups, activities, first_tries, answers, marks and columns."""
    records = cohort.records
    quizzes = [a for a in records.activities.entries if records.can_tell("first_try", a)]
    columns = (items.category_items(records, name) for name in items.columns_of(records))
    return {
        "groups": items.group_items(records),
        "activities": cohort.activities,
        "first_tries": [items.activity_item(records, quiz, "first-try") for quiz in quizzes],
        "answers": listed_mistakes(records),
        "marks": _mark_items(cohort),
        "habits": usual_items(records),
        "columns": [item for values in columns if len(values) <= _MOST_VALUES for item in values],
    }


def _mark_items(cohort: Cohort) -> list[Item]:
    found = []
    for graded in sorted(usable_marks(cohort), key=lambda item: item.activity is not None):
        for verb in ("marked", "passed"):
            try:
                found.append(items.mark_item(cohort.records, graded, verb))
            except SettingError:  # it has no pass mark
                continue
    return found
