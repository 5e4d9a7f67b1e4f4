"""When students stop coming, after which activity, and how they fare."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import (
    RISK,
    Analysis,
    Answer,
    Chosen,
    Finding,
    Part,
    Told,
    mark_setting,
    table,
)
from coursemine.analyses.phrases import with_week_names
from coursemine.analyses.statistics import overlap_chance
from coursemine.analyses.timeline import Timeline, timeline
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.outcomes import Outcome, choose_outcome
from coursemine.cohort.records import Mask
from coursemine.cohort.weeks import visits, weeks
from coursemine.errors import SettingError
from coursemine.language import _, later, ngettext
from coursemine.parameters import (
    MARK,
)
from coursemine.privacy.marks import partition_statistics
from coursemine.render import formats
from coursemine.render.charts.bars import columns
from coursemine.render.charts.base import DARK, ORANGE
from coursemine.render.document import Exhibit, Table, records
from coursemine.render.words import word

_FARED_COLUMNS = {"who": str, "students marked absent": int, "mean": float}
_WELL_AHEAD = 1.5


@dataclass(frozen=True)
class DropOff:
    closing: date  # whoever was last seen before this Monday has stopped
    came: int
    stopped: Mask
    p_value: float  # of so many being away in every closing week, if weeks were independent
    weeks: pl.DataFrame  # week, stopped (last seen in it), remaining (seen in a later week)
    activities: pl.DataFrame  # activity, stopped (it was their last)
    fared: pl.DataFrame
    outcome: Outcome | None


@once
def drop_off(cohort: Cohort, outcome: Outcome | None) -> DropOff | None:
    """Who stopped coming, by week and by activity, and their marks.

    None where the files hold too few weeks to tell stopping from a pause.
    """
    calendar = weeks(cohort)
    closing = _closing_week(calendar.filter("in_term"))
    if closing is None:
        return None
    last_seen = visits(cohort).group_by("person").agg(pl.col("week").max())
    leavers = last_seen.filter(pl.col("week") < closing)
    came, stopped = (cohort.records.among(people["person"]) for people in (last_seen, leavers))
    away = last_seen.height - calendar.filter(pl.col("week") >= closing)["students"]
    groups = {"stayed": came & ~stopped, "stopped": stopped, "never_came": cohort.members & ~came}
    return DropOff(
        closing,
        last_seen.height,
        stopped,
        overlap_chance(last_seen.height, away.to_list(), leavers.height),
        _by_week(calendar.filter(pl.col("week") < closing), leavers, last_seen.height),
        _by_activity(cohort, stopped),
        _fared(cohort, outcome, groups),
        outcome,
    )


def _closing_week(term: pl.DataFrame) -> date | None:
    """The first of the term's closing weeks, or None if the term is too short.

    It is found by visits, not by weeks, so quiet weeks after the exam add nobody to the drop-off.
    """
    students = pl.col("students")
    before = (students.cum_sum() - students) / students.sum()
    opening = term.filter(before <= defaults.CLOSING_FROM)
    closing: date | None = opening["week"][-1] if term.height >= defaults.SHORTEST_TERM else None
    return closing


def _by_week(calendar: pl.DataFrame, leavers: pl.DataFrame, came: int) -> pl.DataFrame:
    counted = leavers.group_by("week").agg(stopped=pl.len().cast(pl.Int64))
    rows = calendar.select("week").join(counted, on="week", how="left").fill_null(0).sort("week")
    return rows.with_columns(remaining=came - pl.col("stopped").cum_sum())


def _by_activity(cohort: Cohort, stopped: Mask) -> pl.DataFrame:
    """How many stopped after each activity: the last that was new to them, if the times tell."""
    uses = cohort.uses.filter(stopped[cohort.uses["person"].to_numpy()])
    firsts = (
        uses.drop_nulls(["activity", "time"])
        .group_by("person", "activity")
        .agg(pl.col("time").min())
    )
    latest = firsts.filter(pl.col("time") == pl.col("time").max().over("person"))
    counted = latest.filter(pl.len().over("person") == 1).group_by("activity").len()
    rows = [
        {"activity": cohort.records.activities.by_row[activity].label, "stopped": count}
        for activity, count in counted.rows()
    ]
    found = table(rows, {"activity": str, "stopped": int})
    return found.sort("stopped", "activity", descending=[True, False])


def _fared(cohort: Cohort, outcome: Outcome | None, groups: dict[str, Mask]) -> pl.DataFrame:
    found = partition_statistics(cohort, outcome, list(groups.values()))
    rows = [
        {"who": who, "students": group.sum(), **marks.columns()}
        | {"absent": None if marks.marked is None else group.sum() - marks.marked}
        for (who, group), marks in zip(groups.items(), found, strict=True)
    ]
    return table(rows, _FARED_COLUMNS)


def drop_off_exhibits(cohort: Cohort, found: DropOff | None) -> list[Exhibit]:
    title = _("When students stop coming")
    if not found:
        return [Exhibit("drop-off", title, too_short())]
    if not found.stopped.any():
        sentence = _("Every student who came was still coming in the closing weeks.")
        return [Exhibit("drop-off", title, sentence)]
    if found.stopped.sum() < cohort.min_group:
        sentence = formats.sentences(stopped_sentence(cohort, found), fared_sentence(cohort, found))
        return [Exhibit("drop-off", title, sentence)]
    drawn = with_week_names(cohort, found.weeks, short=True).select(name="week", value="stopped")
    exhibits = [
        Exhibit(
            "drop-off",
            title,
            formats.sentences(stopped_sentence(cohort, found), _worst_week(cohort, found)),
            Table(with_week_names(cohort, found.weeks)),
            columns(drawn, _("Students last seen that week"), max(drawn["value"])),
        )
    ]
    if _stands_out(cohort, found.activities["stopped"]):
        name, count = found.activities.row(0)
        sentence = _(
            "The last new activity of those who stopped was most often {name} ({count} of them).",
            name=formats.name(name),
            count=count,
        )
        table = Table(found.activities, {"stopped": (_("Stopped after it"), "count")})
        exhibits.append(
            Exhibit("last-activity", _("After which activity"), sentence, table, folded=True)
        )
    if fared := fared_sentence(cohort, found):
        table = Table(found.fared, {"mean": phrases.result_column(found.outcome)})
        exhibits.append(Exhibit("fared", _("How those who stopped fared"), fared, table))
    return exhibits


def too_short() -> str:
    return _("Telling who stopped from who paused takes a log of at least four weeks.")


def stopped_sentence(cohort: Cohort, found: DropOff) -> str:
    return ngettext(
        "{count} of the {came} students who came has not been seen from {date} on.",
        "{count} of the {came} students who came have not been seen from {date} on.",
        int(found.stopped.sum()),
        came=found.came,
        date=phrases.day(cohort, found.closing),
    )


def _stands_out(cohort: Cohort, counts: pl.Series) -> bool:
    """Whether the largest count is far enough ahead of the next to tell a teacher of it."""
    first, second = [*counts.top_k(2).sort(descending=True), 0, 0][:2]
    return bool(first >= cohort.min_group and first >= _WELL_AHEAD * second)


def _worst_week(cohort: Cohort, found: DropOff) -> str | None:
    if not _stands_out(cohort, found.weeks["stopped"]):
        return None
    week, count = found.weeks.sort("stopped").select("week", "stopped").row(-1)
    return _(
        "The week that lost most, {count}, was that of {date}.",
        count=count,
        date=phrases.day(cohort, week),
    )


def fared_sentence(cohort: Cohort, found: DropOff) -> str | None:
    if not found.outcome:
        return None
    stayed, stopped, _never_came = records(found.fared)
    absent = (stopped["absent"] or stayed["absent"]) and ngettext(
        "{count} of the {stopped} who stopped has no result for {name}, "
        "against {others_absent} of the {others} who kept coming.",
        "{count} of the {stopped} who stopped have no result for {name}, "
        "against {others_absent} of the {others} who kept coming.",
        stopped["absent"],
        stopped=stopped["students"],
        name=formats.name(found.outcome.name),
        others_absent=stayed["absent"],
        others=stayed["students"],
    )
    means = None not in (stopped["mean"], stayed["mean"]) and _(
        "Among the {count} who stopped and have a result, {measure} is {result}, against {others}.",
        count=stopped["marked"],
        measure=phrases.measure(found.outcome),
        result=phrases.result(found.outcome, stopped["mean"]),
        others=phrases.result(found.outcome, stayed["mean"]),
    )
    instead = absent and phrases.instead_of_a_result(cohort, found.outcome)
    return formats.sentences(absent, instead, means) or None


def _returning_exhibits(cohort: Cohort, timeline: Timeline) -> list[Exhibit]:
    term = timeline.weeks.filter("in_term")
    if term.height < 3:
        return []
    sentence = _(
        "{share} of a week's students had also come the week before. {regulars} of the "
        "{students} came in at least three of every four weeks, holidays aside.",
        share=formats.percent(int(term["returning"][1:].sum()) / int(term["students"][1:].sum())),
        regulars=timeline.regulars,
        students=phrases.students(cohort.n),
    )
    drawn = with_week_names(cohort, term, short=True).select(
        "returning", name="week", other=pl.col("students") - pl.col("returning")
    )
    parts = {"returning": (_("Also the week before"), DARK), "other": (_("New, or back"), ORANGE)}
    chart = columns(drawn, _("Students, out of {n}", n=cohort.n), cohort.n, parts)
    table = Table(with_week_names(cohort, term).select("week", "students", "returning"))
    return [Exhibit("returning", _("From week to week"), sentence, table, chart)]


def _findings(cohort: Cohort, outcome: Outcome | None) -> list[Finding]:
    found = drop_off(cohort, outcome)
    if not found or found.p_value >= RISK["drop_off"] or found.stopped.sum() < cohort.min_group:
        return []
    return [Finding("drop_off", _tell, [], found.p_value, {"drop_off": found})]


def _tell(cohort: Cohort, finding: Finding) -> Told:
    found = finding.facts["drop_off"]
    sentence = formats.sentences(
        stopped_sentence(cohort, found),
        fared_sentence(cohort, found),
    )
    rows = found.fared.filter(pl.col("students") > 0).select("who", "students").rows()
    bars = [(word(who), count, str(count)) for who, count in rows]
    title = ngettext(
        "{count} student stopped coming",
        "{count} students stopped coming",
        int(found.stopped.sum()),
    )
    action = _("Next term, write to students as soon as they fall silent.")
    return Told(title, sentence, action, "drop-off", bars, lead=1)


def _answer(cohort: Cohort, mark: str | None = None) -> Answer:
    outcome = choose_outcome(cohort, mark)
    if not (found := drop_off(cohort, outcome)):
        raise SettingError(too_short())
    beside = {"activities": found.activities, "fared": found.fared}
    return Answer(
        found.weeks, lambda: drop_off_exhibits(cohort, found), mark_setting(outcome), beside
    )


def _in_report(cohort: Cohort, chosen: Chosen) -> Part:
    if not (cohort.activities and cohort.records.has_times):
        return Part()
    stopping = drop_off_exhibits(cohort, drop_off(cohort, chosen.outcome))
    return Part([*_returning_exhibits(cohort, timeline(cohort)), *stopping])


ANALYSIS = Analysis(
    later("Drop-off"),
    later("When do they stop coming?"),
    "students",
    _answer,
    [MARK],
    section="same-students",
    in_report=_in_report,
    findings=_findings,
)
