"""The mark that use is compared with."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item, category_items, mark_item, mark_topic
from coursemine.cohort.names import Activity, Graded
from coursemine.cohort.parsing import parse_one
from coursemine.cohort.presence import DAY
from coursemine.cohort.records import Values
from coursemine.cohort.restating import is_cut_from_a_mark, parts_of
from coursemine.course.names import RESIT
from coursemine.course.schema import IS_STUDENT
from coursemine.errors import SettingError
from coursemine.language import _

_EXAM = re.compile(
    r"(?<![a-z])(exam(s|en|e|ination)?|esame|prova)(?![a-z])|klausur|prüfung|tentamen"
)
_FINAL = re.compile(r"(?<![a-z])final(?![a-z])")
_MIDTERM = re.compile(r"mid.?(term|sem)|zwischen|parcial|partiel")
_SIMILARITY = re.compile(r"similarity|plagiar|^turnitin$")
_REHEARSAL = re.compile(r"sample|mock|practi[cs]e|trial|probe|simulacro|blanc")
_MARK = re.compile(r"grade|mark|score|result|total|punkte|points|\bnot[ae]\b|calificaci")
_ASSESSED = ("quiz", "assignment")
_WORK = re.compile(
    r"submi[st]|homework|assignment|quiz|essay|abgabe|hausaufgabe|entrega|devoir|rendu"
)
_EXERCISE = re.compile(r"\d|test|\blab|pro[jy]e[ck]t|exerci|ejercicio|übung|report|particip")
_ABOUT_WORK = re.compile(r"\b(view|watch|read\b)|solution|feedback|lösung|soluci|corrig")


@dataclass(frozen=True)
class Outcome:
    """A number for each person. For pass or fail it is 100 or 0, so that a mean is a percentage."""

    text: str
    values: Values = field(compare=False)
    graded: Graded | None
    condition: Item | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return self.condition.name if self.condition else self.text

    @property
    def topics(self) -> frozenset[str]:
        """An item with one of these only restates the outcome."""
        if self.condition:
            return self.condition.topics
        return mark_topic(self.graded) if self.graded else frozenset()

    @property
    def is_yes_or_no(self) -> bool:
        return set(np.unique(self.values[~np.isnan(self.values)])) <= {0, 100}

    @property
    def good(self) -> int:
        """1 where more is better, and -1 where the outcome is such as failing."""
        item = self.condition
        return -1 if item and (item.verb in ("failed", "<", "<=")) != item.negated else 1

    @property
    def is_total(self) -> bool:
        return bool(self.graded and self.graded.kind in ("total", "subtotal"))

    @property
    def is_for_the_course(self) -> bool:
        """Whether this is a mark of the whole course, which mostly holds those for its work."""
        if not self.graded or self.graded.activity is not None:
            return False
        name = self.graded.name.casefold()
        return self.is_total or bool(_MARK.search(name) and not _EXAM.search(name))

    def is_running_total(self, cohort: Cohort) -> bool:
        """Whether this is a platform's total, which it adds up from the first mark on."""
        return self.is_total and not self.condition and bool(cohort.records.grade_of)

    def is_made_of(self, activity: Activity, cohort: Cohort) -> bool:
        """Whether doing the activity earns this mark, may earn a part of it, or restates it."""
        if self.condition and activity in (
            item.activity for item in (self.condition, *self.condition.parts)
        ):
            return True
        if not (graded := self.graded):
            return False
        if activity.row in _restating(cohort, graded):
            return True
        if self.is_for_the_course:
            is_work = activity.kind in (_ASSESSED if self.is_total else ["assignment"])
            return is_work or activity.row in cohort.records.grade_of or _is_named_work(activity)
        return graded.activity == activity.row or graded.name == activity.name

    def earned(self, cohort: Cohort) -> Values | None:
        """The day on which each member earned the mark, if the files tell.

        That is their last work on its activity, or else the time that the mark itself has.
        """
        if not self.graded:
            return None
        is_work = pl.col("action").is_in(["attempted", "submitted"])
        work = cohort.records.uses.filter(
            is_work, pl.col("activity") == pl.lit(self.graded.activity)
        )
        dated = work if work["time"].count() else cohort.records.mark_rows(self.graded)
        last = dated.drop_nulls("time").group_by("person").agg(DAY.max())
        days = np.full(cohort.records.size, np.nan)
        days[last["person"].to_numpy()] = last["time"].to_numpy()
        return days[cohort.members] if last.height else None


def _is_named_work(activity: Activity) -> bool:
    """Whether the name tells of work to hand in, where the file gives no kinds of activity."""
    name = activity.name.casefold()
    return activity.kind == "activity" and bool(_WORK.search(name) and not _ABOUT_WORK.search(name))


@once
def _restating(cohort: Cohort, graded: Graded) -> set[int]:
    """A table's 0/1 columns that are cut from a mark, or that add up to this one."""
    if cohort.records.has_times:
        return set()
    columns = {
        item.activity.row: item
        for item in cohort.activities
        if item.activity and item.activity.kind == "activity"
    }
    rows, marks = list(columns), cohort.records.marks(graded)[cohort.members]
    parts = {rows[place] for place in parts_of(marks, cohort.table(list(columns.values())))}
    return parts | {
        row
        for row, item in columns.items()
        if is_cut_from_a_mark(cohort, [item.values, 1 - item.values])
    }


def passing(cohort: Cohort, outcome: Outcome) -> Outcome | None:
    """Who passed, out of everyone: to leave is not to pass.

    None where the pass mark is not known, or most of the results are still to come.
    """
    item = outcome.condition
    if not item and outcome.graded and not np.isnan(cohort.records.passed(outcome.graded)).all():
        item = mark_item(cohort.records, outcome.graded, "passed")
    if not item or item.verb != "passed" or item.negated:
        return None
    if 2 * cohort.count_known(item.values, cohort.members) < cohort.n:
        return None
    return Outcome(f"{item.text} of all", np.nan_to_num(item.values) * 100, outcome.graded, item)


def choose_outcome(cohort: Cohort, mark: str | None) -> Outcome | None:
    """The named mark or yes-or-no item; without a name, the chosen exam, or one that is plain."""
    if not mark and cohort.data.exam:
        with suppress(SettingError):  # a later download may have renamed it
            return choose_outcome(cohort, cohort.data.exam)
    records = cohort.records
    graded = records.graded.find(mark) if mark else _main_mark(cohort, usable_marks(cohort))
    if graded and not np.isnan(records.marks(graded)).all():
        return Outcome(graded.label, records.marks(graded), graded)
    if graded and np.isnan(records.passed(graded)).all():
        raise SettingError(_no_numbers(cohort, graded))
    if graded:
        condition = mark_item(records, graded, "passed")
    elif mark:
        condition = parse_one(records, mark)
    else:
        return None
    graded = None if condition.activity else records.graded.find(condition.name)
    return Outcome(condition.text, condition.values * 100, graded, condition)


def is_a_mark(cohort: Cohort, item: Graded) -> bool:
    """Whether a number is a mark. In a plain table, it may as well be an age or a distance."""
    shown_as = cohort.data.items.filter(item=item.row)["display"].item()
    signs = item.activity, item.lms_id, item.maximum, item.pass_mark, shown_as
    patterns = _MARK, _EXAM, _FINAL, _MIDTERM, RESIT, _WORK, _EXERCISE
    return item.kind != "count" and (
        any(sign is not None for sign in signs)
        or any(pattern.search(item.name.casefold()) for pattern in patterns)
    )


def is_examined(cohort: Cohort) -> bool:
    """Whether many have the course's closing mark. A quiz that is the only mark so far is none."""
    outcome = choose_outcome(cohort, None)
    if not outcome or not outcome.graded or outcome.is_running_total(cohort):
        return False
    name = outcome.name.casefold()
    is_closing = (
        outcome.graded.activity is None
        or cohort.data.exam
        or any(pattern.search(name) for pattern in (_EXAM, _FINAL))
    )
    marked = cohort.count_known(outcome.values, cohort.members)
    return bool(is_closing and not _MIDTERM.search(name) and 3 * marked > cohort.n)


def words_instead(cohort: Cohort, outcome: Outcome) -> list[str]:
    """What the files say of those without a result, such as "Withdrawn", if they do of all."""
    absent = cohort.members & np.isnan(outcome.values)
    words = [
        i for i in category_items(cohort.records, outcome.name) if (i.values[absent] == 1).any()
    ]
    explained = sum((item.values[absent] == 1).sum() for item in words)
    return [item.value for item in words] if explained == absent.sum() >= cohort.min_group else []


def require_outcome(cohort: Cohort, mark: str | None) -> Outcome:
    if outcome := choose_outcome(cohort, mark):
        return outcome
    if names := ", ".join(item.label for item in usable_marks(cohort)):
        raise SettingError(
            _("Choose the mark with {setting.mark}. These files have: {names}.", names=names)
        )
    records = cohort.records
    if in_words := [item for item in records.graded.entries if cohort.count(records.marked(item))]:
        raise SettingError(_no_numbers(cohort, _main_mark(cohort, in_words) or in_words[-1]))
    students = cohort.data.people.filter(IS_STUDENT)["person"].implode()
    if cohort.data.marks.height and not cohort.data.marks["person"].is_in(students).any():
        raise SettingError(_("The marks in the files could not be tied to these students."))
    raise SettingError(_("None of these students has a mark. Add the gradebook or a marks table."))


@once
def usable_marks(cohort: Cohort) -> list[Graded]:
    records = cohort.records
    return [
        item
        for item in records.graded.entries
        if item.kind != "count"
        and (
            cohort.count_known(records.marks(item), records.counted)
            or cohort.count_known(records.passed(item), records.counted)
        )
    ]


def _main_mark(cohort: Cohort, usable: list[Graded]) -> Graded | None:
    """The exam that most students have, else a total. A resit is only ever the sole mark."""

    def named(pattern: re.Pattern[str], items: list[Graded]) -> list[Graded]:
        return [item for item in items if pattern.search(item.name.casefold())]

    usable = [item for item in usable if item not in named(_SIMILARITY, usable)]
    aside = named(_REHEARSAL, usable) + named(RESIT, usable)
    real = [item for item in usable if item not in aside]
    own = [item for item in real if item.activity is None]
    # In a long title, "final" is just a word.
    finals = [item for item in named(_FINAL, real) if item in own or len(item.name.split()) <= 3]
    preferences = (
        [item for item in named(_EXAM, own) if item.kind != "subtotal"],
        named(_EXAM, real),
        [item for item in finals if item.kind != "subtotal" and item in own],
        [item for item in finals if item.kind != "subtotal"],
        [item for item in real if item.kind == "total"],
        named(_MARK, own),
        usable if len(usable) == 1 else [],
    )
    candidates = next(filter(None, preferences), [])
    counted = cohort.records.counted
    having = {item: np.nansum(cohort.records.marked(item)[counted]) for item in candidates}
    common = [item for item in candidates if 2 * having[item] > max(having.values())] or candidates
    closing = named(_FINAL, common) or [i for i in common if i not in named(_MIDTERM, common)]
    return next(reversed(closing or common), None)


def _no_numbers(cohort: Cohort, item: Graded) -> str:
    labels = cohort.records.mark_rows(item)["label"].drop_nulls()
    if labels.is_empty():
        return _("Nobody has a mark for “{name}”.", name=item.label)
    return _(
        "The marks of “{name}” are words or letters.\n"
        "Export them as numbers, or ask about one of them: {setting.mark:{name}={label}}.",
        name=item.label,
        label=labels.mode().sort()[0],
    )
