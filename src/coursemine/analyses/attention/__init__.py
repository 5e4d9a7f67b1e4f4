"""Who needs attention this week, and why."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.analysis import Analysis, Answer, Population, mark_setting
from coursemine.analyses.attention import sentences
from coursemine.analyses.attention.earlier import fared_then
from coursemine.analyses.attention.standing import Standing, replayed, standing
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.days import times_of
from coursemine.cohort.outcomes import is_examined
from coursemine.cohort.records import Mask
from coursemine.course.schema import DAY_ZERO
from coursemine.language import _, later
from coursemine.parameters import MARK, OTHER_RUN

_WEEK, _FRESH = timedelta(weeks=1), timedelta(days=30)
_LONGEST_LULL, _LONGEST_HOLIDAY = 3, 6  # weeks


def is_running(cohort: Cohort) -> bool:
    """Whether the course was still being taught when its files, or the chosen period, end."""
    if not cohort.records.has_times or cohort.whole.uses.is_empty():
        return False
    now = standing(cohort)
    lull = now.weeks[now.teaching].min(initial=_LONGEST_HOLIDAY)
    is_fresh = not cohort.data.day_numbers and datetime.now() - now.moment < _FRESH
    if is_fresh and lull == 0:
        return True
    return lull < (_LONGEST_HOLIDAY if is_fresh else _LONGEST_LULL) and not is_examined(now.cohort)


def pointer(cohort: Cohort) -> str | None:
    """That there is a list, for a reader of the findings in a running course."""
    if not is_running(cohort) or not (count := (standing(cohort).flagged & cohort.members).sum()):
        return None
    return _(
        "The course is running. May need attention: {count} of {students}. The command “attention” "
        "says who, and why.",
        count=count,
        students=phrases.students(int((standing(cohort).enrolled & cohort.members).sum())),
    )


def _over(cohort: Cohort) -> str | None:
    text = _(
        "Teaching seems to be over, so silence may mean little.\n"
        "For the list as it stood during the term, give {setting.until}."
    )
    return None if cohort.selection.until is not None or is_running(cohort) else text


def _rows(cohort: Cohort, now: Standing) -> pl.DataFrame:
    week_ago = max(now.moment, datetime.min + _WEEK) - _WEEK
    before = replayed(now.cohort, week_ago, undated_marks=cohort.selection.until is None)
    people = now.order[_chosen(cohort)[now.order]]
    is_back = before.flagged & ~now.worrying & (now.last_seen > before.now)
    change = np.select(
        [now.flagged & before.flagged, now.flagged, is_back], ["still", "new", "back"], ""
    )
    missed = [[piece.name for piece in now.missed_by(person)] for person in people]
    return pl.DataFrame(
        [
            cohort.data.people["pseudonym"].gather(people).alias("student"),
            pl.Series("rank", np.arange(1, len(people) + 1), pl.Int64),
            pl.Series("flagged", now.flagged[people]),
            pl.Series("reasons", [sentences.reasons(now, p) for p in people], pl.List(pl.String)),
            times_of(now.last_seen[people]).alias("last_seen"),
            pl.Series("change", change[people], pl.String).replace("", None),
            pl.Series("missed_work", missed, pl.List(pl.String)),
            pl.Series("weeks", now.lately[people].tolist(), pl.List(pl.Int64)),
        ]
    )


def _chosen(cohort: Cohort) -> Mask:
    """Who meets the user's conditions. They choose whom to list, not with whom to compare."""
    every = np.ones(cohort.records.size, dtype=bool)
    chosen: Mask = np.all([every, *(item.values == 1 for item in cohort.conditions)], axis=0)
    return chosen


def _answer(cohort: Cohort, against: Cohort | None = None, mark: str | None = None) -> Answer:
    now = standing(cohort)
    rows = _rows(cohort, now)
    unlisted = int((now.worrying & ~now.flagged & _chosen(cohort)).sum())
    earlier = fared_then(now, against, mark) if against else None
    who = phrases.of_own_groups(cohort, phrases.students(rows.height))
    if cohort.conditions:
        who = _("{students} who {did}", students=who, did=phrases.together(cohort.conditions))
    day = phrases.day(cohort, now.moment)
    return Answer(
        rows,
        lambda: sentences.exhibits(now, rows, unlisted, earlier),
        {
            "date": (now.moment - DAY_ZERO).days
            if cohort.data.day_numbers
            else now.moment.date().isoformat(),
            "week": now.week,
            "earlier": against and against.data.name,
            **mark_setting(earlier.outcome if earlier else None),
        },
        {"as_of": day, "usual_weeks": now.usual_lately.tolist()}
        | ({"earlier": earlier.rows} if earlier else {}),
        [_over(cohort), *sentences.notes(cohort, now)],
        population=Population(rows.height, _("{students}, as of {date}", students=who, date=day)),
    )


ANALYSIS = Analysis(
    later("Needs attention"),
    later("Who needs attention this week, and why?"),
    "students",
    _answer,
    [replace(OTHER_RUN, label=later("The earlier run")), MARK],
    lead=later(
        "Each student is compared with their classmates, from what was known on that day. The "
        "list is a reason to ask how they are. It cannot know why someone is away."
    ),
)
