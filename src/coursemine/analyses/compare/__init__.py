"""Two groups, two periods or two runs of a course, side by side."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from coursemine.analyses.analysis import Analysis, Answer, Population, settings_of
from coursemine.analyses.attention import is_running
from coursemine.analyses.compare.rows import compare
from coursemine.analyses.compare.sentences import comparison_exhibits, side_names, withheld_marks
from coursemine.analyses.summary import course_notes
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.weeks import first_week, teaching_span, weeks
from coursemine.errors import SettingError, UnaskedError
from coursemine.language import _, later
from coursemine.parameters import OTHER_RUN, Parameter

_WEEK = timedelta(weeks=1)


def _answer(cohort: Cohort, **chosen: Any) -> Answer:
    first, second = _chosen_sides(cohort, chosen)
    found, sides = compare(first, second), side_names(first, second)
    named = {"first": sides[0], "second": sides[1], "second_settings": settings_of(second)}
    n = first.n + (0 if found.same_students else second.n)
    return Answer(
        found.rows,
        lambda: comparison_exhibits(found, sides),
        settings_of(first) | named,
        {"series": found.series},
        [*course_notes(second), withheld_marks(found)],
        population=Population(n, _("{first}, against {second}", first=sides[0], second=sides[1])),
    )


def _chosen_sides(cohort: Cohort, chosen: Mapping[str, Any]) -> tuple[Cohort, Cohort]:
    """The two cohorts to compare.

    A page sends the fields of all three ways to compare, and `by` says which are meant.
    """
    since, until = cohort.selection.since, cohort.selection.until
    ways = chosen.keys() & {"groups", "periods", "against"}
    match chosen.get("by") or (ways.pop() if len(ways) == 1 else None), chosen:
        case "against" | "courses", {"against": other}:
            return _alike(cohort, other)
        case "courses", _others:
            raise UnaskedError(_("Choose another of your courses."))
        case "periods", {"periods": (one, other)}:
            return cohort.period(*_ends(one)), cohort.period(*_ends(other))
        case "periods", {"first_until": end, "second_since": start}:
            return cohort.period(since, end), cohort.period(start, until)
        case "periods", _others:
            raise UnaskedError(_("Say when the first period ends, and when the second starts."))
        case "groups", {"groups": (one, other)}:
            return cohort.where(one), cohort.where(other)
        case _by, {"first": one}:
            return cohort.where(one), cohort.where(chosen.get("second") or f"!{one}")
    raise UnaskedError(
        _(
            "Choose what to compare.\n"
            "Give one of {setting.groups}, {setting.periods} and {setting.against}."
        )
    )


def _alike(cohort: Cohort, other: Cohort) -> tuple[Cohort, Cohort]:
    """Two runs over the same weeks of their terms. One that is still running sets the end."""
    runs = cohort, other
    spans = [span for span in map(teaching_span, runs) if span]
    if len(spans) == 2 and not any(run.records.is_bounded for run in runs):
        ours, theirs = (last - first for first, last in spans)
        if ours + _WEEK < theirs and is_running(cohort):
            cohort = cohort.period(None, spans[0][1].date())
        elif theirs + _WEEK < ours and is_running(other):
            other = other.period(None, spans[1][1].date())
            return _cut_alike(other, cohort), other
    return cohort, _cut_alike(cohort, other)


def _cut_alike(cohort: Cohort, other: Cohort) -> Cohort:
    """The other run in the same weeks of its own term, unless it was given a period of its own."""
    ends = cohort.selection.period(cohort.data)
    has_own = other.data is cohort.data or any(other.selection.period(other.data))
    if has_own or not any(ends) or not other.records.has_times:
        return other
    runs = cohort.period(None, None), other
    if any(weeks(run).is_empty() for run in runs):
        raise SettingError(_("To compare a period of two runs, both need a log."))
    shift = first_week(runs[1]) - first_week(runs[0])
    return other.period(*(end and end + shift for end in ends))


def _ends(period: str) -> tuple[str | None, str | None]:
    since, dots, until = period.partition("..")
    if not dots:
        raise SettingError(_("Write a period as 2025-10-01..2025-11-30. Either end may be empty."))
    return since or None, until or None


_PARAMETERS = [
    Parameter(
        "groups",
        "two",
        help="Such as group:A group:B.",
        example="ITEM ITEM",
        page_advice=later("Choose the students to compare with the others."),
    ),
    Parameter(
        "periods", "two", help="Such as ..2025-11-30 2025-12-01..", example="FROM..TO FROM..TO"
    ),
    Parameter(
        "by",
        label=later("What to compare"),
        choices={
            "groups": later("Two groups"),
            "periods": later("Two periods"),
            "courses": later("Two courses"),
        },
    ),
    Parameter("first", label=later("Students who")),
    Parameter("second", label=later("Against those who")),
    Parameter("first_until", label=later("The first period ends on")),
    Parameter("second_since", label=later("The second starts on")),
    OTHER_RUN,
]
ANALYSIS = Analysis(
    later("Compare"),
    later("Do two groups, periods or runs differ?"),
    "results",
    _answer,
    _PARAMETERS,
)
