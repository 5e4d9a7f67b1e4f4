"""Whether a forum is alive, who only reads, and which threads got no answer."""

from datetime import datetime, timedelta
from typing import Any

import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.analysis import (
    Analysis,
    Answer,
    Chosen,
    Finding,
    Part,
    Told,
    table,
    worth_naming,
)
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.deadlines import known_until
from coursemine.cohort.items import activity_item
from coursemine.cohort.names import Activity
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.threads import posts, replies, threads
from coursemine.language import _, later, ngettext
from coursemine.parameters import Parameter
from coursemine.render import formats
from coursemine.render.charts.bars import columns
from coursemine.render.charts.base import DARK, LIGHT
from coursemine.render.document import Exhibit, Style, Table

_EDGES = Parameter("edges", "flag", help="List who answered whom, for network tools.")
# A younger thread may still get its answer.
_PATIENCE = timedelta(days=2)
_QUIET = timedelta(weeks=3)
_MOST_SHOWN, _MOST_WEEKS = 8, 60
_COLUMNS = {
    "forum": str,
    "threads posts student_posts posters readers viewers unanswered only_starter": int,
    "hours_to_reply": float,
    "last_post": pl.Datetime("ms"),
}


def _forums(cohort: Cohort) -> list[Activity]:
    return [one for one in cohort.records.activities.entries if one.kind == "forum"]


@once
def forums(cohort: Cohort) -> pl.DataFrame:
    return table([_row(cohort, forum) for forum in _forums(cohort)], _COLUMNS)


def _row(cohort: Cohort, forum: Activity) -> dict[str, Any]:
    records, row = cohort.records, dict[str, Any](forum=forum.label)
    written, begun = (rows(cohort).filter(activity=forum.row) for rows in (posts, threads))
    if records.can_tell("posted", forum):
        posted = records.did("posted", forum)
        row |= {"posters": cohort.count(posted), "posts": written.height}
        row |= {"student_posts": written["by_student"].sum(), "last_post": written["time"].max()}
    if records.can_tell("viewed", forum):
        viewed = records.did("viewed", forum)
        row["viewers"] = cohort.count(viewed)
        row["readers"] = cohort.count(viewed * (1 - posted)) if "posts" in row else None
    # A log that was limited to students has no sign of the teacher's announcements.
    if (row.get("posts") == 0 and _shows_staff(cohort)) or written["thread"].count():
        row |= {
            "threads": begun.height,
            "unanswered": begun.filter(replies=0).height,
            "only_starter": begun.filter(pl.col("replies") > 0, answered=False).height,
            "hours_to_reply": begun["hours_to_reply"].median(),
        }
    elif row.get("posts") == 0:
        row["posts"] = None
    return row


@once
def _shows_staff(cohort: Cohort) -> bool:
    people = cohort.data.people
    return bool((people["role"] == "staff").any())


def _named(cohort: Cohort, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with their forum's name in place of its number."""
    forum = cohort.records.activities.labels("activity")
    return rows.select(forum.alias("forum"), pl.exclude("activity"))


def _weeks(cohort: Cohort) -> pl.DataFrame:
    week, on = pl.col("time").dt.truncate("1w").dt.date().alias("week"), ["activity", "week"]
    written = posts(cohort).drop_nulls("time").group_by("activity", week)
    counts = written.agg(
        posts=pl.len(),
        student_posts=pl.sum("by_student"),
        posters=pl.col("person").filter("by_student").n_unique(),
    )
    begun = threads(cohort).group_by("activity", week)
    waits = begun.agg(
        pl.median("hours_to_reply"), threads=pl.len(), unanswered=(pl.col("replies") == 0).sum()
    )
    is_known = pl.col("activity").is_in(waits["activity"].implode())
    return (
        counts.join(waits, on=on, how="left")
        .with_columns(pl.when(is_known).then(pl.col("threads", "unanswered").fill_null(0)))
        .sort(on)
    )


def _waiting(cohort: Cohort, forum: Activity) -> pl.DataFrame:
    """The students' threads that nobody else has answered."""
    return threads(cohort).filter(activity=forum.row, by_student=True, answered=False)


def _headings(cohort: Cohort) -> dict[str, tuple[str, Style]]:
    def day(moment: datetime) -> str:
        return phrases.day(cohort, moment)

    return {
        "forum": (_("Forum"), "text"),
        "threads": (_("Threads"), "count"),
        "posts": (_("Posts"), "count"),
        "student_posts": (_("By students"), "count"),
        "posters": (_("Students who post"), "count"),
        "readers": (_("Students who only read"), "count"),
        "viewers": (_("Viewed"), "count"),
        "unanswered": (_("Threads without a reply"), "count"),
        "hours_to_reply": (_("Usual wait for a reply"), _wait),
        "last_post": (_("Last post"), day),
        "thread": (_("Thread number"), "text"),
        "time": (_("Begun"), day),
        "replies": (_("Further posts by its starter"), "count"),
    }


def _wait(hours: float) -> str:
    if hours < 1:
        return _("under an hour")
    if hours < 48:
        return ngettext("{count} hour", "{count} hours", round(hours))
    return ngettext("{count} day", "{count} days", round(hours / 24))


def _exhibits(cohort: Cohort) -> list[Exhibit]:
    rows = forums(cohort)
    if not any(rows[column].count() for column in ("posters", "viewers")):
        return [Exhibit("forums", _("Forums"), _("These files show no use of a forum."))]
    listed = zip(_forums(cohort), rows.to_dicts(), strict=True)
    busy = sorted((one for one in listed if one[1]["posts"]), key=lambda one: -one[1]["posts"])
    alive = rows.filter(pl.col("posters") > 0).height
    sentence = _(
        "Forums in which students post: {count} of {forums}.", count=alive, forums=rows.height
    )
    if not rows["posters"].count():
        sentence = _("These files tell who opened a forum, but not who posted.")
    shown = Table(
        rows.drop("only_starter", *["viewers"] * bool(rows["readers"].count())), _headings(cohort)
    )
    exhibits, weeks = [Exhibit("forums", _("Forums"), sentence, shown)], _weeks(cohort)
    for forum, row in busy[:_MOST_SHOWN]:
        exhibits.append(_life(cohort, forum, row, weeks.filter(activity=forum.row)))
    for forum, _own in busy:
        if (waiting := _waiting(cohort, forum)).height:
            exhibits.append(_unanswered(cohort, forum, waiting))
    return exhibits


def _life(cohort: Cohort, forum: Activity, row: dict[str, Any], weeks: pl.DataFrame) -> Exhibit:
    wrote = _(
        "{count} of {students} posted.", count=row["posters"], students=phrases.students(cohort.n)
    )
    read = row["readers"] and ngettext(
        "{count} more only reads.", "{count} more only read.", row["readers"]
    )
    wait = row["hours_to_reply"] is not None and _(
        "Half of the answered threads had a reply after {wait} or sooner.",
        wait=_wait(max(1, row["hours_to_reply"])),
    )
    last, latest = row["last_post"], cohort.uses["time"].max()
    is_quiet = isinstance(latest, datetime) and last and latest - last > _QUIET
    quiet = is_quiet and _("Nobody has posted since {date}.", date=phrases.day(cohort, last))
    key, sentence = f"forum-{forum.row}", formats.sentences(wrote, read, wait, quiet)
    if weeks.is_empty():
        return Exhibit(key, forum.label, sentence)
    mondays = pl.date_range(weeks["week"][0], weeks["week"][-1], "1w", eager=True).alias("week")
    every = mondays.to_frame().join(weeks, on="week", how="left", maintain_order="left")
    drawn = phrases.with_week_names(cohort, every.tail(_MOST_WEEKS), short=True).select(
        "student_posts", name="week", others=pl.col("posts") - pl.col("student_posts")
    )
    parts = {"student_posts": (_("By students"), DARK), "others": (_("By staff and others"), LIGHT)}
    chart = columns(drawn, _("Posts"), max(weeks["posts"]), parts)
    shown = Table(phrases.with_week_names(cohort, weeks.drop("activity")), _headings(cohort))
    return Exhibit(key, forum.label, sentence, shown, chart)


def _without_reply(cohort: Cohort, forum: Activity, waiting: pl.DataFrame) -> str:
    begun = threads(cohort).filter(activity=forum.row, by_student=True).height
    alone = waiting.filter(replies=0).height
    where = {"forum": formats.name(forum.label), "threads": begun}
    none = alone and ngettext(
        "In {forum}, {count} thread of the {threads} that students began got no reply.",
        "In {forum}, {count} threads of the {threads} that students began got no reply.",
        alone,
        **where,
    )
    own = waiting.height - alone
    return formats.sentences(
        none,
        own
        and ngettext(
            "{count} thread has further posts only from its starter.",
            "{count} threads have further posts only from their starters.",
            own,
        ),
    )


def _unanswered(cohort: Cohort, forum: Activity, waiting: pl.DataFrame) -> Exhibit:
    where = _(
        "Titles are not stored. In Moodle, a thread's number ends its address: discuss.php?d=12."
    )
    return Exhibit(
        f"unanswered-{forum.row}",
        _("Threads without an answer in {forum}", forum=formats.name(forum.label)),
        formats.sentences(_without_reply(cohort, forum, waiting), where),
        Table(waiting.select("thread", "time", "replies"), _headings(cohort)),
    )


def _answer(cohort: Cohort, edges: bool = False) -> Answer:
    rows, answered = forums(cohort), _named(cohort, replies(cohort))
    listed = Table(answered, raw=True)
    sentence = _("Who answered whom, and how often, for network tools such as Gephi.")
    network = [Exhibit("replies", _("Replies"), sentence, listed, folded=True)]
    beside = {
        "replies": answered,
        "threads": _named(cohort, threads(cohort).drop("person")),
        "weeks": _named(cohort, _weeks(cohort)),
    }
    lacks_threads = rows.filter(pl.col("posts") > 0)["threads"].has_nulls()
    note = _("A log does not tell threads apart. The forum's export or a backup does.")
    return Answer(
        answered if edges else rows,
        lambda: network if edges else _exhibits(cohort),
        beside=beside,
        notes=[note if lacks_threads else None],
        survey=lambda: network if answered.height and not edges else [],
    )


def _in_report(cohort: Cohort, _chosen: Chosen) -> Part:
    if not forums(cohort)["threads"].sum():
        return Part()
    return Part([one for one in _exhibits(cohort) if not one.key.startswith("forum-")])


def _findings(cohort: Cohort, _outcome: Outcome | None) -> list[Finding]:
    if cohort.data.posts.is_empty():
        return []
    overdue = pl.col("time") <= known_until(cohort.records) - _PATIENCE
    found = []
    for forum in _forums(cohort):
        begun = threads(cohort).filter(activity=forum.row, by_student=True)
        waiting = _waiting(cohort, forum)
        # Where most of the class begins a thread and few are answered, posting is the task.
        is_task = 2 * begun["person"].n_unique() > cohort.n and 2 * waiting.height > begun.height
        if waiting.filter(overdue, replies=0).height and not is_task:
            item = activity_item(cohort.records, forum, "posted")
            facts = {"waiting": waiting, "begun": begun.height}
            found += [Finding("forum", _tell, [item], None, facts)] * worth_naming(item)
    return sorted(found, key=lambda finding: -finding.facts["waiting"].height)


def _tell(cohort: Cohort, finding: Finding) -> Told:
    forum, waiting = finding.items[0].activity, finding.facts["waiting"]
    assert forum
    counts = {
        _("No reply"): waiting.filter(replies=0).height,
        _("Answered"): finding.facts["begun"] - waiting.height,
    }
    return Told(
        _("Threads without an answer"),
        _without_reply(cohort, forum, waiting),
        _("Open these threads, and answer those that still matter."),
        f"unanswered-{forum.row}",
        [(name, count, formats.number(count)) for name, count in counts.items()],
    )


ANALYSIS = Analysis(
    later("Forums"),
    later("Do the forums work?"),
    "use",
    _answer,
    [_EDGES],
    section="use",
    in_report=_in_report,
    findings=_findings,
)
