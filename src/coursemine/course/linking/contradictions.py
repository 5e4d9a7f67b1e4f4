"""Signs that files are of another course, or of another run, than those that they are to join."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import PurePath

import polars as pl

from coursemine.course.bare_numbers import is_numbered
from coursemine.course.changes import same_people
from coursemine.course.linking.membership import Known, is_log, students_of
from coursemine.course.linking.stack import utc
from coursemine.course.model import CourseData
from coursemine.course.names import RESIT, comparable
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.language import _

_FEW = 3
# A class changes less than this between two downloads, counting both those who came and who went.
_USUAL_CHANGE, _MOST_CHANGE = 0.15, 0.5
# No course pauses for longer. With other students, a much shorter pause is a new term.
_LONGEST_PAUSE, _BETWEEN_TERMS = timedelta(days=180), timedelta(days=14)
_TERM = timedelta(days=120)
# A teacher prepares a course long before it starts, and a student may look in long after.
_STRAY_EVENTS, _SAMPLE = 0.05, 50_000
_ROUNDING = 0.011
_ITEMS_NAMED = 3
# A mark that reading has named after its file or sheet, or a sheet after its workbook.
_SITTING = re.compile(r"(.+) \(.+\)")
# Moodle puts a course's short name into the names of its log and its gradebook.
_CODE = re.compile(
    r"logs_(.+)_\d{8}-\d{4}\b|(.+) \S+-\d{8}_\d{4}\b"
    r"|([A-Z]{2}[A-Z_-]*\d[A-Z\d_-]*) \w+\.(?:xlsx|ods)$"
)


@dataclass(eq=False)
class Side:
    """A part or a stored course, with what messages call it."""

    data: CourseData
    title: str
    codes: Collection[str] = field(default_factory=set)

    @classmethod
    def of(cls, part: CourseData, shown: Callable[[str], str] = str) -> "Side":
        """`shown` gives a file's real name."""
        files = [shown(file) for file in part.own_files]
        found = (_CODE.match(PurePath(file).name) for file in files)
        codes = {next(filter(None, code.groups())) for code in found if code}
        codes.update(filter(None, [getattr(part, "short_name", None)]))
        return cls(part, files[0] if files else "?", codes)

    @cached_property
    def graded(self) -> dict[str, dict[str, str]]:
        """The items that a teacher or a gradebook marked, by their names."""
        items = self.data.items.filter(
            pl.col("kind").is_in(["activity", "manual"]),
            pl.col("display").ne_missing("best_attempt"),
        )
        return {comparable(item["name"]): item for item in items.iter_rows(named=True)}

    @cached_property
    def period(self) -> tuple[datetime, datetime] | None:
        if self.data.day_numbers or not is_log(self.data):
            return None
        times = self.data.events["time"].drop_nulls()
        times = times.gather_every(len(times) // _SAMPLE + 1).sort()
        strays = int(_STRAY_EVENTS * len(times))
        return (times[strays], times[-1 - strays]) if len(times) else None

    def marks(self, title: str) -> dict[int, float]:
        rows = self.data.marks.filter(item=self.graded[title]["item"]).drop_nulls("value")
        return dict(rows.select("person", "value").iter_rows())


def contradictions(
    new: Sequence[Side], stored: Side | None = None, pseudonyms: Pseudonyms | None = None
) -> list[str]:
    """What speaks against these being one course, in sentences. `pseudonyms` are the parts'."""
    sides = [*filter(None, [stored]), *sorted(new, key=_order)]
    found = [*_periods(sides), *(_numbered_apart(new, pseudonyms) if pseudonyms else ())]
    for at, side in enumerate(sides[1:], 1):
        found += _against(side, sides[:at])
    return list(dict.fromkeys(found))


def _numbered_apart(sides: Sequence[Side], pseudonyms: Pseudonyms) -> Iterator[str]:
    """Files that number their students from 1, and each have a mark of their own under one name.

    With surer ids they would be two sittings. The sheets of a workbook and a resit still are.
    """
    first: dict[str, Side] = {}
    for side in sides if len(sides) > 1 else ():
        titles = [match for title in side.graded if (match := _SITTING.fullmatch(title))]
        if not titles or RESIT.search(side.title.casefold()):
            continue
        for match in titles if is_numbered(side.data, pseudonyms) else ():
            other = first.setdefault(match[1], side)
            if len({_SITTING.sub(r"\1", one.title) for one in (side, other)}) > 1:
                yield _(
                    "{file} and {other} know students only by small numbers, and give them "
                    "different marks under one heading.",
                    file=side.title,
                    other=other.title,
                )


def is_copy(one: Side, other: Side) -> bool:
    """Whether two are plainly of one course, though no id says so."""
    if contradictions([one], other):
        return False
    known = len(same_people(one.data, other.data))
    alike = _share_code(one, other) or _compared(one, other)[0] > _FEW
    return alike and 2 * known > one.data.people.height


def _order(side: Side) -> tuple[object, ...]:
    """Logs go first, since the other files are judged by them."""
    return not is_log(side.data), utc(side.data.as_of or datetime.max), side.title


def _against(side: Side, earlier: list[Side]) -> Iterator[str]:
    marked = [other for other in earlier if other.graded.keys() & side.graded.keys()]
    same, changed = _compared(side, marked[-1]) if marked else (0, 0)
    # Equal marks prove one course, whatever it is called by now.
    is_proven = same > max(changed, _FEW)
    coded = [other for other in earlier if other.codes and side.codes]
    has_code = any(_share_code(side, other) for other in coded)
    if coded and not (has_code or is_proven or _share_id(side, coded)):
        yield _(
            "{file} is named after the course {code}, and {other} after {other_code}.",
            file=side.title,
            code=min(side.codes),
            other=coded[0].title,
            other_code=min(coded[0].codes),
        )
    yield from _class(side, earlier, is_vouched=has_code or is_proven or _share_id(side, earlier))
    if has_code or is_proven:
        return
    if changed > max(same, _FEW):
        yield _(
            "{file} has other marks than {other} in {changed} of the {count} places where both "
            "have one.",
            file=side.title,
            other=marked[-1].title,
            changed=changed,
            count=same + changed,
        )
    yield from _items(side, earlier)


def _share_code(one: Side, other: Side) -> bool:
    """A copy's name may have a word more, and a file's name lacks some signs."""
    ours, theirs = ({re.sub(r"[\W_]", "", c.casefold()) for c in s.codes} for s in (one, other))
    return any(a.endswith(b) or b.endswith(a) for a in ours for b in theirs if a and b)


def _share_id(side: Side, others: list[Side]) -> bool:
    return any(side.data.lms_id and side.data.lms_id == other.data.lms_id for other in others)


def _compared(one: Side, other: Side) -> tuple[int, int]:
    """How many marks agree and how many differ. One that further work has raised does neither."""
    titles = one.graded.keys() & other.graded.keys()
    if one.data.as_of and other.data.as_of and utc(one.data.as_of) < utc(other.data.as_of):
        one, other = other, one
    people = same_people(one.data, other.data) if titles else {}
    same = changed = 0
    for title in titles:
        items = one.graded[title], other.graded[title]
        if len({item["display"] or "points" for item in items}) > 1:
            continue
        ours, theirs = one.marks(title), other.marks(title)
        pairs = [(m, theirs[people[p]]) for p, m in ours.items() if people.get(p) in theirs]
        may_rise = items[0]["kind"] == "activity"
        # A 0 often stands for a mark that is still to come.
        steps = [new - old for new, old in pairs if old]
        same += sum(abs(step) < _ROUNDING for step in steps)
        changed += sum(step <= -_ROUNDING or (step >= _ROUNDING and not may_rise) for step in steps)
    return same, changed


def _items(side: Side, earlier: list[Side]) -> Iterator[str]:
    """A gradebook none of whose activities the course has, and that lacks all of the course's."""
    own = {title: i["name"] for title, i in side.graded.items() if i["kind"] == "activity"}
    if not (own and side.data.has_roster):
        return
    known = {t for other in earlier for t, i in other.graded.items() if i["kind"] == "activity"}
    for activities in (other.data.activities for other in earlier):
        assessed = activities.filter(pl.col("kind").is_in(["quiz", "assignment"]))
        if assessed.height > 1 or known:
            known.update(map(comparable, activities["name"]))
    if known and known.isdisjoint(own):
        yield _(
            "{file} has marks for {names}, and for none of the activities in {other}.",
            file=side.title,
            names=", ".join(list(own.values())[:_ITEMS_NAMED]),
            other=earlier[0].title,
        )


def _class(side: Side, earlier: list[Side], *, is_vouched: bool) -> Iterator[str]:
    """A roster of another class. Lists of two groups share nobody, but are made at one time."""
    part = side.data
    if not part.has_roster:
        return
    course = Known(*(other.data for other in earlier))
    students, known = students_of(part), course.knows(part)
    dates = [utc(o.data.as_of) for o in earlier if o.data.has_roster and o.data.as_of]
    is_later = part.as_of and dates and min(abs(utc(part.as_of) - date) for date in dates) > _TERM
    if not (known or is_later):
        return
    is_whole = any(other.data.has_roster for other in earlier)
    most = _USUAL_CHANGE if is_whole and not is_vouched else _MOST_CHANGE
    new, (gone, of) = len(students - known), course.missing_from(part)
    changed = new > most * len(students) and gone > most * of
    if min(new, gone) > _FEW and (changed or (not is_vouched and _lacks_marks(part, earlier))):
        yield _(
            "{file} has another class: {new} of its {listed} students are not in {other}, and it "
            "lacks {gone} of the {known} there.",
            file=side.title,
            other=earlier[0].title,
            new=new,
            listed=len(students),
            gone=gone,
            known=of,
        )


def _lacks_marks(part: CourseData, earlier: list[Side]) -> bool:
    """Whether many who had handed in a quiz have no mark for it, though others have."""
    marked = _by_name_and_title(part, part.marks.join(part.items, on="item"))
    listed, graded = set(part.aliases["key"]), {title for _key, title in marked}
    due = set()
    for other in (side.data for side in earlier):
        before = pl.col("time") < utc(part.as_of) if part.as_of else True
        rows = other.events.filter(before, action="submitted")
        rows = rows.join(other.activities.filter(kind="quiz"), on="activity")
        pairs = _by_name_and_title(other, rows)
        due |= {(key, title) for key, title in pairs if key in listed and title in graded}
    return len(due - marked) > max(_FEW, _USUAL_CHANGE * len(due))


def _by_name_and_title(data: CourseData, rows: pl.DataFrame) -> set[tuple[str, str]]:
    pairs = rows.join(data.aliases.filter(kind="name"), on="person").select("key", "name").unique()
    return {(key, comparable(title)) for key, title in pairs.iter_rows()}


def _periods(sides: list[Side]) -> Iterator[str]:
    logs = [side for side in sides if is_log(side.data)]
    spans = [(*side.period, side) for side in logs if len(logs) > 1 and side.period]
    spans.sort(key=lambda span: span[0])
    for at, (start, end, side) in enumerate(spans[1:], 1):
        first, last, other = max(spans[:at], key=lambda span: span[1])
        if start - last <= _BETWEEN_TERMS:
            continue
        fewer = min(one.data.people.height for one in (side, other))
        is_new_class = fewer > _FEW and 2 * len(same_people(side.data, other.data)) < fewer
        if is_new_class or start - last > _LONGEST_PAUSE:
            yield _(
                "{file} is mostly of {months}, and {other} of {other_months}.",
                file=side.title,
                months=_months(start, end),
                other=other.title,
                other_months=_months(first, last),
            )


def _months(first: datetime, last: datetime) -> str:
    return f"{first:%Y-%m} – {last:%Y-%m}"
