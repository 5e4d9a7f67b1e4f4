"""The list in words. Each reason is a fact that the teacher can check."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.attention.earlier import Earlier
from coursemine.analyses.attention.standing import Standing
from coursemine.analyses.students import short
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.days import moment_of
from coursemine.cohort.work import Piece
from coursemine.course.linking.roles import NO_ROSTER
from coursemine.language import _, later, ngettext
from coursemine.render import formats
from coursemine.render.document import Exhibit, Style, Table

CHANGES = {"new": later("new"), "still": later("as last week"), "back": later("back")}
_WHO = {"flagged": later("on the list"), "others": later("not on the list")}
_BLOCKS = "·▁▂▃▄▅▆▇"
_MOST_NAMED, _FORTNIGHT = 3, 14


def reasons(now: Standing, person: int) -> list[str]:
    found = (tell(now, person) for tell in (_absence, _missed, _low_marks, _unopened, _late))
    return list(filter(None, found))


def _absence(now: Standing, person: int) -> str | None:
    if now.silent_weeks[person] and np.isnan(now.last_seen[person]):
        return _("Never seen in the course.")
    # A quiet fortnight flags nobody, but the teacher who writes to them should know of it.
    is_long = now.shows_visits and now.last_seen[person] < now.now - _FORTNIGHT
    if now.silent_weeks[person] or (is_long and now.worrying[person]):
        return _("Not seen for {count} days.", count=int(now.now) - int(now.last_seen[person]))
    if not now.comes_seldom[person]:
        return None
    days, usual, weeks = now.recent_days
    return ngettext(
        "Came on {count} day in the last {weeks} weeks; the middle of the class is {usual}.",
        "Came on {count} days in the last {weeks} weeks; the middle of the class is {usual}.",
        int(days[person]),
        weeks=weeks,
        usual=formats.count(usual),
    )


def _missed(now: Standing, person: int) -> str | None:
    missed = now.missed_by(person)
    if len(missed) <= _MOST_NAMED:
        return _("Missed {work}.", work=_named(missed)) if missed else None
    return _(
        "Missed {count} of {owed} pieces of work, most recently {work}.",
        count=len(missed),
        owed=now.common_tasks.counts[0][person],
        work=_named(missed[-2:]),
    )


def _named(pieces: Sequence[Piece]) -> str:
    return formats.names(piece.name for piece in pieces)


def _low_marks(now: Standing, person: int) -> str | None:
    low = [marks for marks in now.marks if marks.low[person]]
    if not low:
        return None
    latest = _(
        "{mark} in {name}, where the middle mark is {middle}",
        mark=mark_text(low[-1].values[person]),
        name=formats.name(low[-1].item.label),
        middle=mark_text(low[-1].middle),
    )
    return ngettext("Got {mark}.", "Has {count} low marks, such as {mark}.", len(low), mark=latest)


def mark_text(value: float) -> str:
    return formats.count(round(value, 1))


def _unopened(now: Standing, person: int) -> str | None:
    owed, missed = (int(counts[person]) for counts in now.material.counts)
    if not now.opens_little[person] or np.isnan(now.last_seen[person]):
        return None
    # In a log of handing in alone, this would repeat the missed work.
    if (owed, missed) == tuple(counts[person] for counts in now.tasks.counts):
        return None
    text = later("Opened {count} of the {owed} activities that most of the class has opened.")
    if any(piece.usual_time < now.joined[person] for piece in now.material.pieces):
        text = later("Opened {count} of the {owed} usual activities since they first came.")
    return _(text, count=owed - missed, owed=owed)


def _late(now: Standing, person: int) -> str | None:
    late = [piece for piece in now.tasks.pieces if piece.late[person]]
    return _("Was late with {work}.", work=_named(late)) if late else None


def _summary(now: Standing, rows: pl.DataFrame, unlisted: int) -> str:
    flagged, week = int(rows["flagged"].sum()), now.week
    new, back = (int((rows["change"] == change).sum()) for change in ("new", "back"))
    found = _(
        "May need attention: {count} of {students}.",
        count=flagged,
        students=phrases.students(rows.height),
    )
    return formats.sentences(
        week and _("This is week {number} of the term.", number=week),
        found if flagged else _("Nobody has fallen behind the class."),
        new and _("New on the list since a week ago: {count}.", count=new),
        back and _("Back at work since then: {count}.", count=back),
        unlisted
        and _(
            "Left off to keep it short, with such reasons but less urgent: {count}.",
            count=unlisted,
        ),
    )


def exhibits(
    now: Standing, rows: pl.DataFrame, unlisted: int, earlier: Earlier | None
) -> list[Exhibit]:
    columns: dict[str, tuple[str, Style]] = {
        "rank": (_("Rank"), "count"),
        "student": (_("Student"), short),
        "change": (_("On the list"), lambda change: _(CHANGES[change])),
        "last_seen": (_("Last seen"), partial(phrases.day, now.cohort, year=False)),
        "weeks": (_("Days a week"), _blocks),
        "reasons": (_("Why"), " ".join),
    }
    listed = Table(rows.filter("flagged").select(*columns), columns)
    found = [Exhibit("attention", _("Needs attention"), _summary(now, rows, unlisted), listed)]
    if (back := rows.filter(change="back")).height:
        sentence = _("They were on the list a week ago, and have been at work since.")
        table = Table(back.select("student", "last_seen", "weeks"), columns)
        found.append(Exhibit("back", _("Back at work"), sentence, table))
    return [*found, _earlier(earlier)] if earlier else found


def _blocks(days: Sequence[int]) -> str:
    return "".join(_BLOCKS[count] for count in days)


def _earlier(earlier: Earlier) -> Exhibit:
    flagged, others = earlier.rows.to_dicts()
    outcome = earlier.outcome
    figures = {"count": flagged["students"], "others": others["students"]}
    if not flagged["students"]:
        sentence = _("At the same point of the earlier run, nobody was on the list.")
    elif flagged["passed"] is not None and others["passed"] is not None:
        sentence = _(
            "At the same point of the earlier run, {count} students were on the list, and "
            "{passed} of them {did}. Of the other {others}, {others_passed} did.",
            passed=flagged["passed"],
            others_passed=others["passed"],
            did=phrases.phrase(outcome.condition)
            if outcome.condition
            else _("passed {name}", name=formats.name(outcome.name)),
            **figures,
        )
    else:
        absent = (flagged["absent"] or others["absent"]) and _(
            "Of those, {absent} ended without a result, against {others_absent} of the other "
            "{others}.",
            absent=flagged["absent"],
            others_absent=others["absent"],
            **figures,
        )
        means = None not in (flagged["mean"], others["mean"]) and _(
            "For those with a result, {measure} was {result}, against {others} for the others.",
            measure=phrases.measure(outcome),
            result=phrases.result(outcome, flagged["mean"]),
            others=phrases.result(outcome, others["mean"]),
        )
        held = _("At the same point of the earlier run, the list held {count}.", **figures)
        sentence = formats.sentences(held, absent, means)
    columns: dict[str, tuple[str, Style]] = {
        "who": (_("Who"), lambda who: _(_WHO[who])),
        "mean": phrases.result_column(outcome),
    }
    return Exhibit("earlier", _("How it went last time"), sentence, Table(earlier.rows, columns))


def notes(asked: Cohort, now: Standing) -> list[str | None]:
    undated = asked.selection.until is not None and asked.data.marks["time"].has_nulls()
    withdrawn = int((now.members & ~now.enrolled).sum())
    parallel = [piece for piece in now.tasks.pieces if piece.activities[1:]]
    last = np.fmax.reduce(now.last_seen, initial=np.nan)
    return [
        _("Marks that the files do not date are left out: they may be from after this day.")
        if undated
        else None,
        _("A log holds only those who came. Add a list of the class to see who never did.")
        if _is_log_alone(asked)
        else None,
        _("Students who had withdrawn by then are not listed: {count}.", count=withdrawn)
        if withdrawn
        else None,
        None
        if now.shows_visits
        else _("The files do not show who came when, so only work and marks count. Add the log."),
        _(
            "Nobody was seen after {date}. The time since then counts against nobody.",
            date=phrases.day(asked, moment_of(last)),
        )
        if now.now - last > 7
        else None,
        _(
            "Where each group has its own version of a piece of work, any of them counts, and the "
            "most used one is named: {work}.",
            work=_named(parallel),
        )
        if parallel
        else None,
        _("The list looks at the whole course so far, whatever the period's first day.")
        if asked.selection.since is not None
        else None,
    ]


def _is_log_alone(cohort: Cohort) -> bool:
    """Whether students may be missing, and no note of the reader says so."""
    data = cohort.data
    is_said = any(note.template == NO_ROSTER for note in data.notes)
    return data.marks.is_empty() and not (data.has_roster or is_said)
