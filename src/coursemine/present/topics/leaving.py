"""When students stop coming, after which activity, and how they fare."""

import polars as pl

from coursemine.analysis.cohort import Cohort
from coursemine.analysis.drop_off import DropOff
from coursemine.language import _, ngettext
from coursemine.present import formats, phrases
from coursemine.present.charts.bars import columns
from coursemine.present.document import Exhibit, Table
from coursemine.present.topics.when import with_week_names

_WELL_AHEAD = 1.5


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
    """One count is always the largest. A teacher should hear of it only if it is well ahead."""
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
    stayed, stopped = (
        found.fared.filter(who=who).row(0, named=True) for who in ("stayed", "stopped")
    )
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
