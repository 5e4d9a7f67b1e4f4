"""Who was counted, who was left out, and which rows were used."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.analysis import (
    Analysis,
    Answer,
    Chosen,
    Part,
    Population,
)
from coursemine.cohort.cohort import Cohort, once
from coursemine.course.linking.people import NO_ONE_SHARED, ON_ABSENCE
from coursemine.course.model import OWN_GROUPS, CourseData, FileAccount
from coursemine.course.schema import DAY_ZERO, IS_STUDENT
from coursemine.language import Note, _, later, ngettext
from coursemine.parameters import (
    SINCE,
    UNTIL,
)
from coursemine.render import formats
from coursemine.render.document import Exhibit, Table
from coursemine.render.words import word


@dataclass(frozen=True)
class Summary:
    course: str | None
    students: int
    people: int
    activities: int
    events: int
    never_active: int | None
    # People by the reason that they do not count: a role, "inactive", "other_run" or "narrowed".
    left_out: dict[str, int]

    def row(self) -> pl.DataFrame:
        row = {name: [value] for name, value in asdict(self).items() if name != "left_out"}
        return pl.DataFrame(row, schema_overrides={"course": pl.String, "never_active": pl.Int64})


@once
def summary(cohort: Cohort) -> Summary:
    data, records = cohort.data, cohort.records
    other_run = records.run.others if records.run else False
    people = data.people.with_columns(
        member=cohort.members, counted=records.counted, other_run=other_run
    )
    people = people.filter(pl.col("role") != "stand_in")
    reason = (
        pl.when("counted")
        .then(pl.lit("narrowed"))
        .when(IS_STUDENT, "other_run")
        .then(pl.lit("other_run"))
        .when(IS_STUDENT)
        .then(pl.lit("inactive"))
        .otherwise(pl.col("role").cast(pl.String))
    )
    left_out = people.filter(~pl.col("member")).group_by(reason.alias("reason")).len()
    return Summary(
        course=data.name,
        students=cohort.n,
        people=people.height,
        activities=len(records.activities.entries),
        events=int(cohort.uses["count"].cast(pl.Int64).sum()),
        never_active=_never_active(cohort),
        left_out=dict(left_out.sort("reason").rows()),
    )


def _never_active(cohort: Cohort) -> int | None:
    """How many students never came. None without a log of views that covers the whole course."""
    records, events = cohort.records, cohort.data.events
    seen = cohort.members & ~records.evidence.unseen
    has_views = any("viewed" in activity.tells for activity in records.activities.entries)
    is_narrow = (
        cohort.data.has_roster and events["activity"].n_unique() == 1 < cohort.data.items.height
    )
    if (
        not (has_views and records.evidence.shows_visits)
        or is_narrow
        or (cohort.n and not seen.any())
    ):
        return None
    return int((seen & ~records.among(cohort.uses["person"])).sum())


def account_exhibits(cohort: Cohort, summary: Summary) -> list[Exhibit]:
    return [_people(cohort, summary), _files(cohort)]


def course_notes(cohort: Cohort) -> list[str]:
    """The notes on a course's files.

    What a reader must know comes first. A remark that holds for many files is made once.
    """
    explained = cohort.records.evidence.unseen.any() or cohort.records.runs
    said = {NO_ONE_SHARED, OWN_GROUPS, *(ON_ABSENCE if explained else ())}
    alike = defaultdict(list)
    for note in (note for note in cohort.data.notes if note.template not in said):
        others = tuple(pair for pair in note.values.items() if pair[0] != "file")
        alike[note.template, others].append(note)
    return [*warnings(cohort), *map(_for_all, alike.values())]


def warnings(cohort: Cohort) -> list[str]:
    """Why the figures are not about everything that the files hold."""
    apart = [note for note in cohort.data.notes if note.template == NO_ONE_SHARED]
    unseen = int(cohort.records.evidence.unseen[cohort.enrolled.members].sum())
    limited = unseen and _(
        "The log seems limited to part of the class, such as one group. It has no trace of "
        "{students}, so their use is not known.",
        students=phrases.students(unseen),
    )
    part = str(cohort.records.own_groups or "")
    said = part, _for_all(apart) if apart else None, _other_runs(cohort), limited or None
    return list(filter(None, said))


def headline(cohort: Cohort) -> str | None:
    """That the marks did not join, if most did not. Nothing else matters as much."""
    data = cohort.data
    holders = data.people["role"].gather(data.marks["person"].unique())
    unmatched = int((holders == "unmatched").sum())
    if 2 * unmatched <= len(holders):
        return None
    apart = [note for note in data.notes if note.template == NO_ONE_SHARED]
    lost = _(
        "The marks could not be tied to the students: {count} of the {all} people with a mark "
        "match nobody in the course. So use cannot be compared with their marks.",
        count=unmatched,
        all=len(holders),
    )
    return formats.sentences(lost, apart and _for_all(apart))


def _other_runs(cohort: Cohort) -> str | None:
    run, runs = cohort.records.run, cohort.records.runs
    if not run:
        return None
    other = next(one for one in reversed(runs) if one is not run)
    bound, day = (UNTIL, other.end - timedelta(days=1)) if other.end else (SINCE, other.start)
    return _(
        "The log holds {count} classes, one after another. This is about the one that began in "
        "the week of {first}. For the one that began in the week of {other}, give {option}.",
        count=len(runs),
        first=phrases.day(cohort, run.first),
        other=phrases.day(cohort, other.first),
        option=format(bound, str(_moment(cohort.data, day))[:10]),
    )


def _for_all(notes: Sequence[Note]) -> str:
    first, *more = notes
    files = [str(note.values["file"]) for note in more if note != first]
    also = files and _("The same holds for {files}.", files=formats.listed(files, 3))
    return formats.sentences(str(first), also)


def file_rows(data: CourseData) -> list[dict[str, Any]]:
    return [
        {key: value for key, value in asdict(account).items() if key != "title"}
        | {"first_event": _moment(data, account.first_event)}
        | {"last_event": _moment(data, account.last_event)}
        for account in data.files
    ]


def _moment(data: CourseData, moment: datetime | None) -> str | int | None:
    """A moment in ISO 8601, or the number of its day where the calendar is not known."""
    if moment is None:
        return None
    if data.day_numbers:
        return (moment - DAY_ZERO).days
    return moment.replace(tzinfo=ZoneInfo(data.timezone) if data.timezone else None).isoformat()


def people_sentence(cohort: Cohort) -> str:
    found = summary(cohort)
    counted = _("Counted: {population}.", population=phrases.population(cohort))
    idle = found.never_active and ngettext(
        "{count} of them never used the course, and still counts.",
        "{count} of them never used the course, and still count.",
        found.never_active,
    )
    others = sum(found.left_out.values())
    left_out = others and ngettext(
        "{count} more person in the files is left out.",
        "{count} more people in the files are left out.",
        others,
    )
    return formats.sentences(counted, idle, left_out)


def _people(cohort: Cohort, summary: Summary) -> Exhibit:
    rows = [(_("counted"), summary.students)]
    rows += [(_("left out: {who}", who=word(why)), n) for why, n in summary.left_out.items()]
    return Exhibit(
        "people",
        _("People"),
        people_sentence(cohort),
        Table(pl.DataFrame(rows, ["who", "people"], orient="row")) if summary.left_out else None,
    )


def _files(cohort: Cohort) -> Exhibit:
    files = cohort.data.files
    rows = pl.DataFrame(
        [(one.file, _(one.kind), one.rows_read, one.rows_used, _reasons(one)) for one in files],
        {"file": str, "kind": str, "rows_read": int, "rows_used": int, "left_out": str},
        orient="row",
    )
    sentence = ngettext(
        "{used} of the {read} rows in {count} file were used.",
        "{used} of the {read} rows in {count} files were used.",
        len(files),
        used=formats.number(rows["rows_used"].sum()),
        read=formats.number(rows["rows_read"].sum()),
    )
    sentence = formats.sentences(sentence, _main_reason(files))
    return Exhibit("files", _("Files"), sentence, Table(rows), folded=len(files) > 3)


def _main_reason(files: Sequence[FileAccount]) -> str | None:
    reasons = sum((Counter(one.left_out) for one in files), Counter[str]())
    if not reasons:
        return None
    ((why, rows),) = reasons.most_common(1)
    return _(
        "The commonest reason for the others: {why} ({rows}).",
        why=_(why),
        rows=formats.number(rows),
    )


def _reasons(account: FileAccount) -> str | None:
    reasons = sorted(account.left_out.items(), key=lambda reason: -reason[1])
    return "; ".join(f"{_(why)}: {formats.number(rows)}" for why, rows in reasons) or None


def _answer(asked: Cohort) -> Answer:
    cohort = asked.enrolled
    found = summary(cohort)
    return Answer(
        found.row(),
        lambda: account_exhibits(cohort, found),
        beside={"files": file_rows(cohort.data), "left_out": found.left_out},
        population=Population.of(cohort),
    )


def _in_report(cohort: Cohort, _chosen: Chosen) -> Part:
    """The report's part, without the warnings, which stand before the findings."""
    return Part(_answer(cohort).show(), notes=course_notes(cohort)[len(warnings(cohort)) :])


ANALYSIS = Analysis(
    later("Who was counted"),
    later("Who was counted?"),
    "data",
    _answer,
    section="counted",
    in_report=_in_report,
    per_course=True,
)
