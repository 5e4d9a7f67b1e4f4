"""How many students handed in each piece of work on time, late or not at all."""

from datetime import datetime

import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.analysis import Analysis, Answer, Chosen, Finding, Part, Population, Told
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.deadlines import STATUS, deadlines
from coursemine.cohort.items import activity_item
from coursemine.cohort.outcomes import Outcome
from coursemine.language import _, later
from coursemine.render import formats
from coursemine.render.charts.bars import stacked_bars
from coursemine.render.charts.base import DARK, GREY, LIGHT, MOST_ROWS, ORANGE
from coursemine.render.document import Exhibit, Style, Table

# A finding needs this share of the students who were still there to be late or missing.
_MANY = 0.25
_LOOKS = {
    "on_time": (later("On time"), DARK),
    "late": (later("Late"), ORANGE),
    "missing": (later("Missing"), GREY),
    "not_due": (later("Not due yet"), LIGHT),
}


@once
def by_activity(cohort: Cohort) -> pl.DataFrame:
    """A row for each piece of work, the earliest first.

    `after_due` counts the late without regard to extensions, and `missing_present` those who did
    not hand in but came to the course again.
    """
    status, due, time = pl.col("status"), pl.col("due"), pl.col("handed_in")
    activities = cohort.data.activities.select("activity", "kind", usual="due")
    last_seen = cohort.uses.group_by("person").agg(last_seen=pl.max("time"))
    is_present = (status == "missing") & (pl.col("last_seen") > due)
    counts = (
        deadlines(cohort)
        .join(activities, on="activity")
        .join(last_seen, on="person", how="left")
        .group_by("activity", "kind")
        .agg(
            # Everyone in view may have their group's date, and not the class's.
            pl.coalesce(due.filter(due == pl.col("usual")).first(), due.mode().min()).alias("due"),
            pl.len().alias("students"),
            *((status == word).sum().alias(word) for word in STATUS.categories),
            unknown=status.null_count(),
            extended=pl.sum("extended"),
            after_due=(time > pl.coalesce("usual", due)).sum(),
            missing_present=is_present.sum(),
            days_late=(time.dt.date() - due.dt.date())
            .filter(status == "late")
            .dt.total_days()
            .median(),
        )
    )
    name = cohort.records.activities.labels("activity")
    return counts.sort("due", "activity").with_columns(name, row="activity")


def _headings(cohort: Cohort) -> dict[str, tuple[str, Style]]:
    def day(moment: datetime) -> str:
        return phrases.day(cohort, moment)

    return {word: (_(words), "count") for word, (words, _colour) in _LOOKS.items()} | {
        "due": (_("Due"), day),
        "days_late": (_("Usual delay in days"), formats.count),
        "unknown": (_("Not known"), "count"),
        "extended": (_("With an extension"), "count"),
    }


def _none() -> str:
    return _("These files hold no due dates. A backup or a connection to the database does.")


def _exhibit(cohort: Cohort) -> Exhibit:
    rows, title = by_activity(cohort), _("Deadlines")
    if rows.is_empty():
        return Exhibit("deadlines", title, _none())
    on_time, late, missing = (int(rows[word].sum()) for word in ("on_time", "late", "missing"))
    told = on_time + late + missing
    sentence = formats.sentences(
        told
        and _(
            "Of all the work that was due, {on_time} came on time, {late} came late and {missing} "
            "is missing.",
            on_time=formats.percent(on_time / told),
            late=formats.percent(late / told),
            missing=formats.percent(missing / told),
        ),
        _("Each student's own due date counts, and a group's work counts for all its members."),
    )
    used = [word for word in (*_LOOKS, "unknown", "extended") if rows[word].sum() or word == "late"]
    parts = {word: (_(words), colour) for word, (words, colour) in _LOOKS.items() if word in used}
    drawn = rows.tail(MOST_ROWS).rename({"activity": "name"})
    return Exhibit(
        "deadlines",
        title,
        sentence,
        Table(rows.select("activity", "kind", "due", *used, "days_late"), _headings(cohort)),
        stacked_bars(drawn, parts, _("Students, out of {n}", n=cohort.n), cohort.n),
    )


def _answer(asked: Cohort) -> Answer:
    cohort = asked.enrolled
    rows = by_activity(cohort).drop("row")
    notes = [_none() if rows.is_empty() else None]
    return Answer(rows, lambda: [_exhibit(cohort)], notes=notes, population=Population.of(cohort))


def _in_report(cohort: Cohort, _chosen: Chosen) -> Part:
    return Part([_exhibit(cohort.enrolled)] if by_activity(cohort.enrolled).height else [])


def _findings(asked: Cohort, _outcome: Outcome | None) -> list[Finding]:
    """The assignment that most of those who were still there did not hand in on time."""
    cohort = asked.enrolled
    behind = pl.col("late") + pl.col("missing_present")
    share = behind / (behind + pl.col("on_time"))
    # What fewer than half hand in is optional, or another group's.
    is_required = 2 * (pl.col("on_time") + pl.col("late")) >= behind + pl.col("on_time")
    # Where nearly all are late, the date was moved, or the times are those of the marking.
    is_kept = pl.col("on_time") >= 0.1 * pl.col("late")
    rows = by_activity(cohort).filter(
        is_required, is_kept, share >= _MANY, behind >= cohort.min_group, kind="assignment"
    )
    activities = cohort.records.activities.by_row
    return [
        Finding(
            "deadline", _tell, [activity_item(cohort.records, activities[row["row"]])], None, row
        )
        for row in rows.sort(share, descending=True, maintain_order=True).head(1).to_dicts()
    ]


def _tell(cohort: Cohort, finding: Finding) -> Told:
    row = finding.facts
    counts = {"late": row["late"], "missing": row["missing_present"], "on_time": row["on_time"]}
    sentence = _(
        "{name} was due on {date}. Of the {students} who were still active, {on_time} handed it "
        "in on time, {late} late and {missing} not at all.",
        name=formats.name(row["activity"]),
        date=phrases.day(cohort, row["due"]),
        students=phrases.students(sum(counts.values())),
        **counts,
    )
    return Told(
        _("Many missed a deadline"),
        sentence,
        _("Check whether the date clashed with other work, and try a reminder next time."),
        "deadlines",
        [(_(_LOOKS[word][0]), count, formats.number(count)) for word, count in counts.items()],
        lead=int(counts["missing"] > counts["late"]),
    )


ANALYSIS = Analysis(
    later("Deadlines"),
    later("Does work come in on time?"),
    "students",
    _answer,
    section="use",
    in_report=_in_report,
    findings=_findings,
)
