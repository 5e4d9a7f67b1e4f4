"""When students stop coming, after which activity, and how they fare."""

from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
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
from coursemine.analyses.impact.adjusting import differing_groups, stay_columns
from coursemine.analyses.phrases import with_week_names
from coursemine.analyses.statistics import shares_differ, slope
from coursemine.analyses.timeline import Timeline, timeline
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.leaving import last_seen, leaving
from coursemine.cohort.outcomes import Outcome, choose_outcome, passing
from coursemine.cohort.presence import presence
from coursemine.cohort.records import Mask
from coursemine.cohort.selection import Moment, Selection
from coursemine.cohort.weeks import visits, week_of_term, weeks
from coursemine.errors import SettingError
from coursemine.language import _, later, ngettext
from coursemine.parameters import (
    MARK,
    Parameter,
)
from coursemine.privacy.marks import partition_statistics
from coursemine.render import formats
from coursemine.render.charts.bars import columns
from coursemine.render.charts.base import DARK, GREY, ORANGE
from coursemine.render.document import ABOUT, Exhibit, Table, records
from coursemine.render.words import word

_FARED_COLUMNS = {"who": str, "students marked absent": int, "mean": float}
_WELL_AHEAD, _LEAST_SHARE = 1.5, 0.2
_DOUBT = 1000


@dataclass(frozen=True)
class DropOff:
    closing: date  # whoever was seen from this day on kept coming
    came: int
    groups: dict[str, Mask]  # stayed, stopped, paused, never_came
    p_value: float  # if nobody had left
    is_chosen: bool  # the user gave `closing`, and everyone who was not seen since has stopped
    weeks: pl.DataFrame  # week, stopped and paused (last seen in it), remaining (seen later)
    activities: pl.DataFrame  # activity, stopped (it was their last)
    fared: pl.DataFrame
    outcome: Outcome | None

    @property
    def stopped(self) -> Mask:
        return self.groups["stopped"]


@once
def drop_off(cohort: Cohort, outcome: Outcome | None, since: date | None = None) -> DropOff | None:
    """Who stopped coming, by week and by activity, and their marks.

    None where the files hold too few weeks to tell stopping from a pause, unless `since` is given.
    """
    records, left = cohort.records, leaving(cohort)
    closing = since or (left.closing if left else None)
    if closing is None or weeks(cohort).is_empty():
        return None
    came = records.among(visits(cohort)["person"])
    # Whoever was seen after the chosen period did not stop within it.
    end = cohort.selection.period(cohort.data)[1] or datetime.max
    seen = last_seen(cohort).filter(pl.col("time").dt.date() < closing, pl.col("time") <= end)
    silent = came & records.among(seen["person"])
    stopped = silent & left.stopped if left and not since else silent
    groups = {"stayed": came & ~silent, "stopped": stopped, "paused": silent & ~stopped}
    groups["never_came"] = cohort.members & ~came
    calendar = weeks(cohort).filter(pl.col("week") < closing)
    fared, by_rhythm = _fared(cohort, outcome, groups), left.p_value if left else 1.0
    return DropOff(
        closing,
        int(came.sum()),
        groups,
        _chance(cohort, outcome, groups, by_rhythm) if outcome else by_rhythm,
        since is not None,
        _by_week(calendar, seen, groups, int(came.sum())),
        _by_activity(cohort, stopped),
        fared.filter((pl.col("who") != "paused") | (pl.col("students") > 0)),
        outcome,
    )


def _chance(cohort: Cohort, outcome: Outcome, groups: dict[str, Mask], by_rhythm: float) -> float:
    """The p-value of three signs of leaving together.

    Where visits are sparse or the term is short, long silences alone say little. Then it shows in
    the silent having no result, or a worse one than others who came as often.
    """
    stopped, stayed = (np.isnan(outcome.values[groups[who]]) * 1.0 for who in ("stopped", "stayed"))
    lack_results = len(stayed) and 2 * stopped.sum() > len(stopped) and 2 * stayed.mean() < 1
    weeks_of = np.bincount(visits(cohort)["person"].to_numpy(), minlength=cohort.records.size)
    came, first = weeks_of[cohort.members].astype(np.float64) + 1, presence(cohort).stay()[0]
    fixed = [came, np.log(came), *stay_columns(first), *differing_groups(cohort, outcome)]
    silent = np.where(groups["never_came"], np.nan, groups["stopped"])[cohort.members]
    fit = slope(outcome.values[cohort.members] * outcome.good, silent, *fixed)
    by_absence = shares_differ(stopped, stayed) if lack_results else 1
    by_marks = fit.p_value / 2 if fit and fit.value < 0 else 1
    # Long spells of absence look like leaving, but those who come back for the exam do no worse.
    plain = slope(outcome.values[cohort.members] * outcome.good, silent)
    did_worse = plain and plain.value < 0 and plain.p_value < defaults.SIGNIFICANCE
    doubt = 1 if did_worse or by_absence < defaults.SIGNIFICANCE else _DOUBT
    return min(1.0, 2 * doubt * by_rhythm, 4 * by_absence, 4 * by_marks)


def _by_week(
    calendar: pl.DataFrame, seen: pl.DataFrame, groups: dict[str, Mask], came: int
) -> pl.DataFrame:
    person = seen["person"].to_numpy()
    counted = (
        seen.with_columns(stopped=groups["stopped"][person], paused=groups["paused"][person])
        .group_by(week=pl.col("time").dt.truncate("1w").dt.date())
        .agg(pl.col("stopped", "paused").sum().cast(pl.Int64))
    )
    rows = calendar.select("week").join(counted, on="week", how="left").fill_null(0).sort("week")
    remaining = came - (pl.col("stopped") + pl.col("paused")).cum_sum()
    return rows.select("week", "stopped", remaining.alias("remaining"), "paused")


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
    last_weeks = found.weeks["stopped"] + found.weeks["paused"]
    if not last_weeks.sum():
        sentence = _("Every student who came was still coming in the closing weeks.")
        return [Exhibit("drop-off", title, sentence)]
    drawn = with_week_names(cohort, found.weeks, short=True).rename({"week": "name"})
    parts = {"stopped": (word("stopped"), DARK), "paused": (word("paused"), GREY)}
    parts = {who: looks for who, looks in parts.items() if found.weeks[who].sum()}
    sentence = formats.sentences(
        stopped_sentence(cohort, found), _paused(found), _worst_week(cohort, found)
    )
    exhibits = [
        Exhibit(
            "drop-off",
            title,
            sentence,
            Table(with_week_names(cohort, found.weeks).select("week", *parts, "remaining")),
            columns(drawn, _("Students last seen that week"), max(last_weeks), parts),
            [] if found.is_chosen else ["stopped"],
            folded=True,
        )
    ]
    if sentence := _last_activity(cohort, found) or "":
        table = Table(found.activities, {"stopped": (_("Stopped after it"), "count")})
        exhibits.append(
            Exhibit("last-activity", _("After which activity"), sentence, table, folded=True)
        )
    if found.outcome:
        fared = fared_sentence(cohort, found) or phrases.instead_of_a_result(cohort, found.outcome)
        fared = formats.sentences(_passes(cohort, found), fared)
        rows = found.fared.select("who", "mean", "students", "marked", "absent", ABOUT)
        table = Table(rows, {"mean": phrases.result_column(found.outcome)})
        exhibits.append(Exhibit("fared", _("How those who stopped fared"), fared, table))
    return exhibits


def too_short() -> str:
    return _("Telling who stopped from who paused takes a log of at least four weeks.")


def stopped_sentence(cohort: Cohort, found: DropOff) -> str:
    silent = int(found.stopped.sum() + found.weeks["paused"].sum())
    sentence = ngettext(
        "{count} of the {came} students who came has not been seen from {date} on.",
        "{count} of the {came} students who came have not been seen from {date} on.",
        silent,
        came=found.came,
        date=phrases.day(cohort, found.closing),
    )
    stopped = silent > found.stopped.sum() > 0 and _(
        "For {count} of them, that is longer than their own rhythm explains.",
        count=found.stopped.sum(),
    )
    return formats.sentences(sentence, stopped)


def _paused(found: DropOff) -> str | None:
    if found.is_chosen or found.p_value < defaults.SIGNIFICANCE:
        return None
    return _("Students who come irregularly leave silences like these without having left.")


def _stands_out(cohort: Cohort, counts: pl.Series) -> bool:
    """Whether the largest count is far enough ahead of the next to tell a teacher of it."""
    first, second = [*counts.top_k(2).sort(descending=True), 0, 0][:2]
    return bool(
        first >= max(cohort.min_group, _LEAST_SHARE * sum(counts)) and first >= _WELL_AHEAD * second
    )


def _last_activity(cohort: Cohort, found: DropOff) -> str | None:
    if not _stands_out(cohort, found.activities["stopped"]):
        return None
    name, count = found.activities.row(0)
    return _(
        "The last new activity of those who stopped was most often {name} ({count} of them).",
        name=formats.name(name),
        count=count,
    )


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
    stayed, stopped, *_others = records(found.fared)
    if not stopped["students"]:
        return None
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
    return [Exhibit("returning", _("From week to week"), sentence, table, chart, folded=True)]


def _findings(cohort: Cohort, outcome: Outcome | None) -> list[Finding]:
    # Whoever stops has a lower running total by construction.
    found = drop_off(cohort, None if outcome and outcome.is_running_total(cohort) else outcome)
    if not found or found.p_value >= RISK["drop_off"] or found.stopped.sum() < cohort.min_group:
        return []
    return [Finding("drop_off", _tell, [], found.p_value, {"drop_off": found})]


def _tell(cohort: Cohort, finding: Finding) -> Told:
    found, stopped = finding.facts["drop_off"], int(finding.facts["drop_off"].stopped.sum())
    half = found.weeks.filter(2 * pl.col("stopped").cum_sum() >= stopped)["week"][0]
    week = week_of_term(cohort, half)
    sentence = formats.sentences(
        _(
            "{count} of the {came} students who came fell silent for longer than their own rhythm "
            "explains, half of them by week {week}.",
            count=stopped,
            came=found.came,
            week=week,
        ),
        _passes(cohort, found) or fared_sentence(cohort, found),
        _worst_week(cohort, found),
        _last_activity(cohort, found),
    )
    action = _(
        "Look at what the course asked of them up to week {week}. Write to anyone who has "
        "been silent for two weeks.",
        week=week,
    )
    rows = found.fared.filter(pl.col("students") > 0).select("who", "students").rows()
    bars = [(word(who), count, str(count)) for who, count in rows]
    title = ngettext("{count} student stopped coming", "{count} students stopped coming", stopped)
    return Told(title, sentence, action, "drop-off", bars, lead=1)


def _passes(cohort: Cohort, found: DropOff) -> str | None:
    """How many passed, out of all who stopped and all who kept coming."""
    shown = passing(cohort, found.outcome) if found.outcome else None
    if not shown or not shown.condition:
        return None
    masks = list(found.groups.values())
    stayed, stopped, *_others = partition_statistics(cohort, found.outcome, masks, shown.values)
    if stopped.mean is None or stayed.mean is None:
        return None
    return _(
        "Among those who stopped, {measure} is {result}, against {others} of those who kept "
        "coming.",
        measure=phrases.measure(shown),
        result=phrases.fared(shown, stopped),
        others=phrases.fared(shown, stayed),
    )


def _answer(
    cohort: Cohort, mark: str | None = None, not_seen_since: Moment | None = None
) -> Answer:
    outcome = choose_outcome(cohort, mark)
    since = Selection(since=not_seen_since).period(cohort.data)[0]
    if not (found := drop_off(cohort, outcome, since.date() if since else None)):
        raise SettingError(too_short())
    beside = {"activities": found.activities, "fared": found.fared}
    settings = mark_setting(outcome) | {"not_seen_since": not_seen_since}
    return Answer(found.weeks, lambda: drop_off_exhibits(cohort, found), settings, beside)


def _in_report(cohort: Cohort, chosen: Chosen) -> Part:
    if not (cohort.activities and cohort.records.has_times):
        return Part()
    stopping = drop_off_exhibits(cohort, drop_off(cohort, chosen.outcome))
    return Part([*stopping, *_returning_exhibits(cohort, timeline(cohort))])


_NOT_SEEN_SINCE = Parameter(
    "not_seen_since",
    label=later("Count as stopped whoever was not seen since"),
    help="Count as stopped whoever was not seen from this day on.",
    example="DATE",
)
ANALYSIS = Analysis(
    later("Drop-off"),
    later("When do they stop coming?"),
    "students",
    _answer,
    [MARK, _NOT_SEEN_SINCE],
    section="same-students",
    in_report=_in_report,
    findings=_findings,
)
